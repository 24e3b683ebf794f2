//! Codex. A process that writes a conversation holds its lock open. By default that is a server
//! which all panes share, so those panes are bound by what was typed.

use camino::{Utf8Path, Utf8PathBuf};

use super::command_line::{Arguments, Takes};
use super::{Agent, Environment, Launch, Layout, ScreenIndex, Store, Witness};
use crate::formats::scan::{Context, Field, Fields, RecordParser, Shape};
use crate::formats::transcript::ordinals::{Ordinals, is_injected};
use crate::formats::transcript::{About, Format, Outline, Role, Said, first_of, text_of};
use crate::formats::writes::{Author, Requested, Surroundings, patched_paths};
use crate::json::Json;
use crate::model::{Fact, Millis, Outcome, Place, SessionId, Time};

const TIMESTAMP: usize = 0;
const TYPE: usize = 1;
const PAYLOAD: usize = 2;
const KIND: usize = 3;
const ID: usize = 4;
const CWD: usize = 5;
const VERSION: usize = 6;
const PARENT: usize = 7;
const THREAD_SOURCE: usize = 8;
const SOURCE: usize = 9;
const SUBAGENT: usize = 10;
const TURN: usize = 11;
const ERROR: usize = 12;
const LAST_MESSAGE: usize = 13;
const MESSAGE: usize = 14;
const PHASE: usize = 15;
const ITEM: usize = 16;
const ITEM_KIND: usize = 17;
const ITEM_CONTENT: usize = 18;
const ITEM_TEXT: usize = 19;

static SHAPE: Shape = Shape {
    fields: &[
        Field::leaf("timestamp", TIMESTAMP),
        Field::leaf("type", TYPE),
        Field::branch(
            "payload",
            PAYLOAD,
            &[
                Field::leaf("type", KIND),
                Field::leaf("id", ID),
                Field::leaf("cwd", CWD),
                Field::leaf("cli_version", VERSION),
                Field::leaf("parent_thread_id", PARENT),
                Field::leaf("thread_source", THREAD_SOURCE),
                Field::branch("source", SOURCE, &[Field::leaf("subagent", SUBAGENT)]),
                Field::leaf("turn_id", TURN),
                Field::leaf("error", ERROR),
                Field::leaf("last_agent_message", LAST_MESSAGE),
                Field::leaf("message", MESSAGE),
                Field::leaf("phase", PHASE),
                Field::branch(
                    "item",
                    ITEM,
                    &[
                        Field::leaf("type", ITEM_KIND),
                        Field::branch("content", ITEM_CONTENT, &[Field::leaf("text", ITEM_TEXT)]),
                    ],
                ),
            ],
        ),
    ],
    irrelevant: |record| match (record.text(TYPE).as_deref(), record.text(KIND).as_deref()) {
        (Some("event_msg"), Some("token_count")) => true,
        (Some("event_msg"), _) => record.text(ITEM_KIND).is_some_and(|kind| kind != "UserMessage"),
        (Some("response_item"), Some(kind)) => !is_call(kind),
        (Some("session_meta" | "response_item") | None, _) => false,
        _ => true,
    },
};

static SCREEN_INDEX: ScreenIndex = ScreenIndex {
    file: "thread_history_1.sqlite",
    progress: "SELECT next_rollout_byte_offset, next_rollout_ordinal FROM thread_history_projection_state WHERE thread_id = ?1",
    tables: &[
        ("thread_history_projection_state", "thread_id"),
        ("thread_turns", "thread_id"),
        ("thread_items", "thread_id"),
    ],
};

const DAY: Millis = 86_400_000;
const UUID_CHARS: usize = 36;
const SUBCOMMANDS: &str = "a agents app app-server apply archive cloud completion debug delete doctor e exec \
    exec-server features help login logout mcp mcp-server plugin queue remote-control review sandbox unarchive update";

fn is_call(kind: &str) -> bool {
    kind.ends_with("_call")
}

fn takes(option: &str) -> Takes {
    match option {
        "-i" | "--image" => Takes::Many,
        "-a"
        | "--ask-for-approval"
        | "--add-dir"
        | "-c"
        | "--config"
        | "-C"
        | "--cd"
        | "--disable"
        | "--enable"
        | "--env"
        | "--local-provider"
        | "-m"
        | "--model"
        | "-p"
        | "--profile"
        | "--remote"
        | "--remote-auth-token-env"
        | "-s"
        | "--sandbox" => Takes::One,
        _ => Takes::Nothing,
    }
}

/// `rollout-<time>-<id>[_<part>].jsonl[.zst]` → the id and the part.
fn split_name(entry: &str) -> Option<(&str, &str)> {
    let stem = entry.strip_suffix(".zst").unwrap_or(entry).strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    let (first, part) = stem.split_once('_').unwrap_or((stem, ""));
    Some((first.get(first.len().checked_sub(UUID_CHARS)?..)?, part))
}

fn read_header(record: &Fields) -> Fact {
    // No pane's screen shows a conversation of `codex exec` or of the MCP server.
    let child = record.has(PARENT)
        || record.has(SUBAGENT)
        || record.text(THREAD_SOURCE).as_deref() == Some("subagent")
        || matches!(record.text(SOURCE).as_deref(), Some("exec" | "mcp"));
    Fact::header(record.text(CWD), child, record.text(VERSION))
}

fn read_event(kind: &str, record: &Fields, context: &mut Context) -> Option<Fact> {
    let turn = record.text(TURN);
    let is_current = turn.as_deref().zip(context.turn.as_deref()).is_none_or(|(named, open)| named == open);
    Some(match kind {
        "task_started" | "turn_started" => {
            (context.turn, context.has_erred) = (turn.map(Into::into), false);
            Fact::Opening
        }
        "user_message" => Fact::Unmarked(context.prompt(record.text(MESSAGE).as_deref(), true)),
        "item_completed" if record.text(ITEM_KIND).as_deref() == Some("UserMessage") => {
            Fact::Unmarked(context.prompt(record.text(ITEM_TEXT).as_deref(), true))
        }
        "agent_message" if record.text(PHASE).as_deref() == Some("commentary") => Fact::Progress,
        "agent_message" => Fact::Answered,
        // Older versions log the error apart from the turn's end.
        "error" => {
            context.has_erred = true;
            return None;
        }
        "task_complete" | "turn_complete" if is_current => {
            let failed = record.has(ERROR) || context.has_erred && !record.has(LAST_MESSAGE);
            Fact::End(if failed { Outcome::Failed } else { Outcome::Completed })
        }
        "turn_aborted" if is_current => Fact::End(Outcome::Interrupted),
        _ => return None,
    })
}

pub(super) struct Codex;

impl Agent for Codex {
    fn is_program(&self, name: &str) -> bool {
        name == "codex" || name.starts_with("codex-x86_64-") || name.starts_with("codex-aarch64-")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        let args = Arguments::split(args, takes);
        let is_subcommand = |word: &str| word.starts_with("migrate-") || SUBCOMMANDS.split(' ').any(|it| it == word);
        let (session, resumes, prompt) = match args.words[..] {
            _ if args.has(&["-h", "--help", "-V", "--version"]) => return None,
            [word, ..] if is_subcommand(word) => return None,
            ["resume" | "fork", ref rest @ ..] if args.has(&["--last"]) => (None, true, rest.first()),
            ["resume", ref rest @ ..] => {
                (rest.first().filter(|id| SessionId::parse_uuid(id).is_some()), true, rest.get(1))
            }
            ["fork", ref rest @ ..] => (None, true, rest.get(1)),
            ref words => (None, false, words.first()),
        };
        Some(Launch {
            session: session.map(|&id| id.into()),
            resumes,
            prompt: prompt.map(|&text| text.into()),
            cwd: args.value(&["-C", "--cd"]).map(Into::into),
        })
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        let resume = session.map(|session| vec!["resume", session.as_str()]).unwrap_or_default();
        Arguments::split(earlier, takes).options_after(&resume, &["--last", "--all", "-i", "--image", "-C", "--cd"])
    }

    fn markers(&self) -> &'static [&'static str] {
        &[
            "CODEX_THREAD_ID",
            "CODEX_SESSION_ID",
            "CODEX_TOOL_CALL_ID",
            "CODEX_VERSION",
            "CODEX_CI",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
        ]
    }

    fn standalone_option(&self) -> Option<&'static str> {
        Some("--no-daemon")
    }

    fn tested_version(&self) -> &'static str {
        "0.177.3"
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            "CODEX_CA_CERTIFICATE",
            "CODEX_HOME",
            "CODEX_OSS_BASE_URL",
            "CODEX_OSS_PORT",
            "CODEX_SQLITE_HOME",
            "OPENAI_BASE_URL",
            "OPENAI_ORGANIZATION",
            "OPENAI_PROJECT",
        ]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["CODEX_", "OPENAI_", "AZURE_OPENAI_"]
    }

    fn reads_credential(&self, name: &str, _settings: Environment) -> bool {
        matches!(name, "CODEX_ACCESS_TOKEN" | "CODEX_API_KEY" | "OPENAI_API_KEY")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        self.home(environment).map(|home| home.join("config.toml")).into_iter().collect()
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let configured = environment("CODEX_HOME").map(Utf8PathBuf::from);
        configured.or_else(|| Some(Utf8PathBuf::from(environment("HOME")?).join(".codex")))
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn witness(&self) -> Witness {
        Witness::Locks("thread-writer-locks")
    }
}

impl RecordParser for Codex {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let fact = match (record.text(TYPE).as_deref(), record.text(KIND)) {
            // An old fork starts with its own header, and then copies its parent's.
            (Some("session_meta"), _) if context.session.is_none() => {
                context.session = record.text(ID).and_then(|id| SessionId::parse(&id));
                Some(read_header(record))
            }
            (Some("event_msg"), Some(kind)) => read_event(&kind, record, context),
            (Some("response_item"), Some(kind)) if is_call(&kind) => Some(Fact::Progress),
            _ => None,
        };
        fact.into_iter().for_each(emit);
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

impl Layout for Codex {
    fn folders(&self) -> &'static [&'static str] {
        &["sessions/*/*/*", "archived_sessions"]
    }

    fn folder(&self, home: &Utf8Path, _cwd: &Utf8Path) -> Utf8PathBuf {
        home.join("sessions")
    }

    /// Folders are named by the local date, in a time zone that is not known here.
    fn folders_at(&self, place: &Place, time: Time) -> Vec<Utf8PathBuf> {
        let date = |time: Time| time.to_string().split('T').next().unwrap_or_default().replace('-', "/");
        [time - DAY, time, time + DAY].map(|time| place.folder.path().join(date(time))).into()
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(split_name(entry)?.0)
    }

    fn entry_of(&self, _session: &SessionId) -> Option<String> {
        None
    }

    /// A rewind goes on in a new file, whose name adds a UUID that sorts by time.
    fn part<'a>(&self, entry: &'a str) -> &'a str {
        split_name(entry).map_or("", |(_, part)| part)
    }

    fn screen_index(&self) -> Option<&'static ScreenIndex> {
        Some(&SCREEN_INDEX)
    }

    /// A version 7 UUID starts with its time.
    fn began(&self, session: &SessionId) -> Option<Time> {
        let (time, rest) = session.as_str().split_at_checked(13)?;
        i64::from_str_radix(&time.replace('-', ""), 16).ok().filter(|_| rest.starts_with("-7")).map(Time)
    }
}

impl Format for Codex {
    fn owns(&self, record: Json) -> bool {
        let [kind, payload] = record.pick(["type", "payload"]);
        kind.is_string() && payload.is_object()
    }

    fn outline(&self) -> Box<dyn Outline> {
        Box::<Ordinals>::default()
    }

    fn said<'a>(&self, record: Json<'a>) -> Option<Said<'a>> {
        let [kind, payload] = record.pick(["type", "payload"]);
        let [role, content, output, input, arguments] =
            payload.pick(["role", "content", "output", "input", "arguments"]);
        let role = match role.text().as_deref() {
            _ if !kind.is("response_item") => return None,
            Some("user") if !text_of(content).is_some_and(|text| is_injected(&text)) => Role::User,
            Some("assistant") => Role::Assistant,
            Some(_) => return None,
            None => Role::Other,
        };
        let content = [content, output, input, arguments].into_iter().find(|value| value.is_set())?;
        Some(Said { role, content, whole: content })
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, at, payload] = record.pick(["type", "timestamp", "payload"]);
        let [id, began, cwd, model, git, parent] =
            payload.pick(["id", "timestamp", "cwd", "model", "git", "parent_thread_id"]);
        if kind.is("session_meta") {
            about.is_child |= about.session.is_none() && parent.is_set();
            first_of(&mut about.session, id);
            first_of(&mut about.created, began);
            first_of(&mut about.branch, git.get("branch"));
        }
        if kind.is("session_meta") || kind.is("turn_context") {
            first_of(&mut about.cwd, cwd);
            first_of(&mut about.model, model);
        }
        first_of(&mut about.created, at);
    }
}

impl Author for Codex {
    fn logs(&self) -> &'static [&'static str] {
        &["sessions/*/*/*/*", "archived_sessions/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        Some(split_name(log.file_name().filter(|name| name.ends_with(".jsonl"))?)?.0.into())
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"FileChange\"", "\"apply_patch\"", "\"session_meta\""]
    }

    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>> {
        let [kind, at, ordinal, payload] = record.pick(["type", "timestamp", "ordinal", "payload"]);
        let [item, name, input, call, cwd, git, parent] =
            payload.pick(["item", "name", "input", "call_id", "cwd", "git", "parent_thread_id"]);
        if kind.is("session_meta") && surroundings.cwd.is_none() {
            (surroundings.cwd, surroundings.branch, surroundings.parent) =
                (cwd.word(), git.get("branch").word(), parent.word());
        }
        let changes = item.get("changes").members().filter(|_| item.get("type").is("FileChange"));
        let changed = changes.flat_map(|(path, change)| [path, change.get("move_path")]).filter_map(Json::word);
        // Versions without ordinals have no such item.
        let patched = patched_paths(input).into_iter().filter(|_| name.is("apply_patch") && !ordinal.is_present());
        changed.chain(patched).map(|path| Requested { path, at, call }).collect()
    }
}
