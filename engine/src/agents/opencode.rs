//! OpenCode. Its conversations are rows in one database, and only a plugin can say which is on screen.
//!
//! One assistant row is one model call. It yields a record when it is created and another when it
//! is completed, and each record carries what it needs of its neighbours, so reading may start anywhere.

use camino::{Utf8Path, Utf8PathBuf};

use super::command_line::{Arguments, Takes};
use super::{Agent, Environment, Launch, Plugin, Queries, Store, Witness};
use crate::formats::scan::{Context, Field, Fields, RecordParser, Shape};
use crate::formats::transcript::rows::{Remedies, Rows};
use crate::formats::transcript::{About, Format, Outline, Role, Said, first_of};
use crate::formats::writes::{self, Author, Requested, Surroundings, patched_paths};
use crate::json::Json;
use crate::model::{Fact, Outcome, Prompt, SessionId, Time};

const RECORD: usize = 0;
const AT: usize = 1;
const ID: usize = 2;
const DIRECTORY: usize = 3;
const PARENT: usize = 4;
const VERSION: usize = 5;
const PROMPT: usize = 6;
const IS_TYPED: usize = 7;
const IS_FIRST: usize = 8;
const IS_ABSORBED: usize = 9;
const IS_SUMMARY: usize = 10;
const AFTER_SUMMARY: usize = 11;
const FINISH: usize = 12;
const ERROR: usize = 13;
const GOES_ON: usize = 14;
const IS_REFUSED: usize = 15;

static SHAPE: Shape = Shape {
    fields: &[
        Field::leaf("record", RECORD),
        Field::leaf("at", AT),
        Field::leaf("id", ID),
        Field::leaf("directory", DIRECTORY),
        Field::leaf("parent", PARENT),
        Field::leaf("version", VERSION),
        Field::leaf("prompt", PROMPT),
        Field::leaf("is_typed", IS_TYPED),
        Field::leaf("is_first", IS_FIRST),
        Field::leaf("is_absorbed", IS_ABSORBED),
        Field::leaf("is_summary", IS_SUMMARY),
        Field::leaf("after_summary", AFTER_SUMMARY),
        Field::leaf("finish", FINISH),
        Field::leaf("error", ERROR),
        Field::leaf("goes_on", GOES_ON),
        Field::leaf("is_refused", IS_REFUSED),
    ],
    irrelevant: |_| false,
};

static QUERIES: Queries = Queries {
    sessions: "SELECT id, time_created,
            max(time_updated, coalesce((SELECT max(time_created) FROM message WHERE session_id = session.id), 0)),
            parent_id IS NOT NULL
        FROM session WHERE substr(id, 1, length(?1)) = ?1 ORDER BY time_updated DESC LIMIT ?2",
    header: "SELECT json_object('record', 'header', 'id', id, 'directory', directory, 'parent', parent_id,
            'version', version,
        'title', title, 'created', time_created), time_created
        FROM session WHERE id = ?1",
    position: "SELECT 2 * time_created + 1 FROM message WHERE session_id = ?1
        ORDER BY time_created DESC LIMIT 1 OFFSET ?2",
    records: include_str!("opencode/records.sql"),
    unanswered: "SELECT json_object('record', 'began', 'at', time_created, 'is_typed', 1, 'is_first', 1)
        FROM message
        WHERE id = (SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC LIMIT 1)
            AND iif(json_valid(data), data ->> 'role', NULL) = 'user'
            AND EXISTS (SELECT 1 FROM part WHERE message_id = message.id
                AND iif(json_valid(data), data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1, 0))
            AND NOT EXISTS (SELECT 1 FROM (
                    SELECT data FROM message WHERE session_id = ?1
                        AND iif(json_valid(data), data ->> 'role', NULL) = 'assistant'
                    ORDER BY time_created DESC, id DESC LIMIT 1)
                WHERE data ->> '$.time.completed' IS NULL OR data ->> '$.time.completed' > message.time_created)",
    history: include_str!("opencode/history.sql"),
    // After `/undo`, the next prompt deletes messages, and logs that.
    removed: "SELECT json_object('record', 'removed') FROM event WHERE aggregate_id = ?1 AND type = 'message.removed.1'",
    tables: &[("message", "session_id"), ("part", "session_id")],
    version: "SELECT version FROM session ORDER BY rowid DESC LIMIT 1",
};

static REMEDIES: Remedies = Remedies {
    recover_part: "UPDATE part SET data = coalesce((
        SELECT json_remove(data -> 'part', '$.id', '$.sessionID', '$.messageID') FROM event
        WHERE aggregate_id = ?1 AND type LIKE 'message.part.updated.%'
            AND iif(json_valid(data), data ->> '$.part.id', NULL) = ?2
        ORDER BY seq DESC LIMIT 1), data) WHERE id = ?2",
    recover_message: "UPDATE message SET data = coalesce((
        SELECT json_remove(data -> 'info', '$.id', '$.sessionID') FROM event
        WHERE aggregate_id = ?1 AND type LIKE 'message.updated.%'
            AND iif(json_valid(data), data ->> '$.info.id', NULL) = ?2
        ORDER BY seq DESC LIMIT 1), data) WHERE id = ?2",
    replace_part: "UPDATE part
        SET data = json_object('type', 'text', 'text', '[This part was damaged. paneward set it aside.]')
        WHERE session_id = ?1 AND id = ?2 AND (instr(CAST(data AS BLOB), x'00')
            OR iif(json_valid(data), json_type(data, '$.type'), NULL) IS NOT 'text')",
    cut: &[
        "DELETE FROM part WHERE message_id IN (SELECT id FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2))",
        "DELETE FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2)",
    ],
};

/// Parts have no index by time, so they are reached through the messages of the six hours before the cursor.
static WRITES: writes::Rows = writes::Rows {
    pattern: "",
    records: "SELECT part.time_updated, session.id, 0, json_object('id', part.id, 'at', part.time_created,
            'cwd', directory, 'parent', parent_id,
            'path', part.data ->> '$.state.input.filePath', 'patch', part.data ->> '$.state.input.patchText'), NULL
        FROM session CROSS JOIN message ON message.session_id = session.id CROSS JOIN part ON message_id = message.id
        WHERE message.time_created > max(?1 - 21600000, ?2) AND part.time_updated >= ?1
            AND iif(json_valid(part.data), part.data ->> 'tool', NULL) IN ('write', 'edit', 'multiedit', 'patch', 'apply_patch')",
    header: None,
};

static PLUGIN: Plugin = Plugin {
    files: &[("tui.json", r#"{"plugin": ["./paneward.js"]}"#), ("paneward.js", include_str!("opencode/plugin.js"))],
    variable: "OPENCODE_TUI_CONFIG",
    requires: |environment| Some(base(environment, "XDG_CONFIG_HOME", ".config")?.join("node_modules")),
};

const SUBCOMMANDS: &str = "acp agent attach auth completion db debug export github import mcp models plugin pr \
    providers run serve session stats uninstall upgrade web";

fn base(environment: Environment, variable: &str, below_home: &str) -> Option<Utf8PathBuf> {
    let default = || Some(Utf8PathBuf::from(environment("HOME")?).join(below_home));
    Some(environment(variable).map(Utf8PathBuf::from).or_else(default)?.join("opencode"))
}

fn takes(option: &str) -> Takes {
    match option {
        "--agent" | "--hostname" | "--log-level" | "--mdns-domain" | "-m" | "--model" | "--port" | "--prompt"
        | "-s" | "--session" => Takes::One,
        "--cors" => Takes::Many,
        _ => Takes::Nothing,
    }
}

/// SQLite has no booleans.
fn holds(record: &Fields, slot: usize) -> bool {
    record.integer(slot) == Some(1)
}

fn read_beginning(record: &Fields, context: &Context, emit: &mut dyn FnMut(Fact)) {
    let is_new = holds(record, IS_FIRST) && !holds(record, IS_ABSORBED) && !holds(record, IS_SUMMARY);
    if is_new && holds(record, IS_TYPED) {
        return emit(Fact::Start(context.prompt(record.text(PROMPT).as_deref(), true)));
    }
    // After an automatic compaction OpenCode prompts itself to go on.
    if is_new && holds(record, AFTER_SUMMARY) {
        emit(Fact::Tentative(Prompt { automatic: true, ..Prompt::default() }));
    }
    emit(Fact::Progress);
}

fn read_completion(record: &Fields) -> Fact {
    match record.text(ERROR).as_deref() {
        Some("MessageAbortedError") => Fact::End(Outcome::Interrupted),
        Some(_) => Fact::End(Outcome::Failed),
        None if holds(record, IS_REFUSED) || !record.has(FINISH) => Fact::End(Outcome::Interrupted),
        None if holds(record, GOES_ON) || holds(record, IS_SUMMARY) => Fact::Progress,
        None => Fact::End(Outcome::Completed),
    }
}

pub(super) struct OpenCode;

impl Agent for OpenCode {
    fn is_program(&self, name: &str) -> bool {
        matches!(name, "opencode" | ".opencode" | "opencode-ai")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        let args = Arguments::split(args, takes);
        let project = args.words.first();
        let is_subcommand = project.is_some_and(|word| SUBCOMMANDS.split(' ').any(|it| it == *word));
        let named = args.value(&["-s", "--session"]);
        (!is_subcommand && !args.has(&["-h", "--help", "-v", "--version"])).then(|| Launch {
            session: named.filter(|_| !args.has(&["--fork"])).map(Into::into),
            resumes: args.has(&["-s", "--session", "-c", "--continue"]),
            prompt: args.value(&["--prompt"]).filter(|_| named.is_none()).map(Into::into),
            cwd: project.map(|&path| path.into()),
        })
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        let resume = session.map(|session| vec!["--session", session.as_str()]).unwrap_or_default();
        Arguments::split(earlier, takes)
            .options_after(&resume, &["-s", "--session", "-c", "--continue", "--fork", "--prompt"])
    }

    fn markers(&self) -> &'static [&'static str] {
        &["AGENT=1", "OPENCODE", "OPENCODE_PID"]
    }

    /// From the hint below its prompt. Earlier input is discarded.
    fn ready_sign(&self) -> Option<&'static str> {
        Some("commands")
    }

    fn tested_version(&self) -> &'static str {
        "1.19.5"
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            "ANTHROPIC_BASE_URL",
            "AZURE_RESOURCE_NAME",
            "OPENAI_BASE_URL",
            "OPENCODE_CONFIG",
            "OPENCODE_CONFIG_DIR",
            "OPENCODE_DB",
            "OPENCODE_DISABLE_AUTOCOMPACT",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_CLAUDE_CODE",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_PERMISSION",
            "OPENCODE_TUI_CONFIG",
        ]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["OPENCODE_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "AWS_", "AZURE_"]
    }

    /// Its inline configuration may hold keys, and its permissions too.
    fn reads_credential(&self, name: &str, _settings: Environment) -> bool {
        let providers = [
            "ANTHROPIC",
            "AZURE",
            "DEEPSEEK",
            "GEMINI",
            "GOOGLE_GENERATIVE_AI",
            "GROQ",
            "MISTRAL",
            "OPENAI",
            "OPENCODE",
            "OPENROUTER",
            "XAI",
        ];
        let is_providers = name.strip_suffix("_API_KEY").is_some_and(|provider| providers.contains(&provider));
        is_providers || matches!(name, "AWS_BEARER_TOKEN_BEDROCK" | "OPENCODE_CONFIG_CONTENT")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        let directory = base(environment, "XDG_CONFIG_HOME", ".config").unwrap_or_default();
        let mut files = vec![directory.join("opencode.json"), directory.join("opencode.jsonc"), "opencode.json".into()];
        files.extend(environment("OPENCODE_CONFIG").map(Utf8PathBuf::from));
        files
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let data = base(environment, "XDG_DATA_HOME", ".local/share").unwrap_or_default();
        Some(data.join(environment("OPENCODE_DB").as_deref().unwrap_or("opencode.db"))).filter(|it| it.is_absolute())
    }

    fn store(&self) -> Store {
        Store::Database(&QUERIES)
    }

    fn witness(&self) -> Witness {
        Witness::Plugin(&PLUGIN)
    }
}

impl RecordParser for OpenCode {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        match record.text(RECORD).as_deref() {
            Some("header") => {
                context.session = record.text(ID).and_then(|id| SessionId::parse(&id));
                emit(Fact::header(record.text(DIRECTORY), record.has(PARENT), record.text(VERSION)));
            }
            Some("began") => read_beginning(record, context, emit),
            Some("completed") => emit(read_completion(record)),
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.integer(AT).map(Time)
    }
}

impl Format for OpenCode {
    /// Its records are made by the queries, and never found in a file.
    fn owns(&self, _record: Json) -> bool {
        false
    }

    fn outline(&self) -> Box<dyn Outline> {
        Box::new(Rows::new(&REMEDIES))
    }

    fn said<'a>(&self, record: Json<'a>) -> Option<Said<'a>> {
        let [role, data] = record.pick(["role", "data"]);
        let [kind, text, state, synthetic] = data.pick(["type", "text", "state", "synthetic"]);
        let role = match &*role.text()? {
            "user" if kind.is("text") && !synthetic.is_true() => Role::User,
            "assistant" if kind.is("text") => Role::Assistant,
            _ => Role::Other,
        };
        Some(Said { role, content: text, whole: if text.is_set() { text } else { state } })
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [kind, id, directory, title, created, parent, data] =
            record.pick(["record", "id", "directory", "title", "created", "parent", "data"]);
        if kind.is("header") {
            (about.session, about.cwd, about.is_child) = (id.word(), directory.word(), parent.is_set());
            about.created = created.integer().map(|at| Time(at).to_string());
            about.name = title.word().filter(|title| !title.starts_with("New session - "));
        }
        first_of(&mut about.model, data.get("model").get("modelID"));
    }
}

impl Author for OpenCode {
    fn logs(&self) -> &'static [&'static str] {
        &[]
    }

    fn session_of_log(&self, _log: &Utf8Path) -> Option<String> {
        None
    }

    fn rows(&self) -> Option<&'static writes::Rows> {
        Some(&WRITES)
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"path\""]
    }

    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>> {
        let [call, at, cwd, parent, path, patch] = record.pick(["id", "at", "cwd", "parent", "path", "patch"]);
        (surroundings.cwd, surroundings.parent) = (cwd.word(), parent.word());
        path.word().into_iter().chain(patched_paths(patch)).map(|path| Requested { path, at, call }).collect()
    }
}
