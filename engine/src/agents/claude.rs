//! Claude Code. Its registry names the conversation and the activity of each running process.

use camino::{Utf8Path, Utf8PathBuf};

use super::command_line::{Arguments, Takes};
use super::{Agent, Environment, Launch, Layout, Store, Witness};
use crate::formats::scan::{Context, Field, Fields, RecordParser, Shape};
use crate::formats::transcript::tree::Tree;
use crate::formats::transcript::{About, Format, Outline, Role, Said, first_of, text_of};
use crate::formats::writes::{Author, Requested, Surroundings};
use crate::json::Json;
use crate::model::{Fact, Outcome, Prompt, SessionId, Time};

const TYPE: usize = 0;
const SUBTYPE: usize = 1;
const TIMESTAMP: usize = 2;
const SESSION: usize = 3;
const PARENT: usize = 4;
const CWD: usize = 5;
const SIDECHAIN: usize = 6;
const NESTED: usize = 7;
const TURN_ORIGIN: usize = 8;
const META: usize = 9;
const SUMMARY: usize = 10;
const NOTICE: usize = 11;
const API_ERROR: usize = 12;
const MESSAGE: usize = 13;
const MODEL: usize = 14;
const STOP_REASON: usize = 15;
const CONTENT: usize = 16;
const BLOCK_TEXT: usize = 17;
const TOOL_RESULT: usize = 18;
const VERSION: usize = 19;

static SHAPE: Shape = Shape {
    fields: &[
        Field::leaf("type", TYPE),
        Field::leaf("subtype", SUBTYPE),
        Field::leaf("timestamp", TIMESTAMP),
        Field::leaf("sessionId", SESSION),
        Field::leaf("parentUuid", PARENT),
        Field::leaf("cwd", CWD),
        Field::leaf("version", VERSION),
        Field::leaf("isSidechain", SIDECHAIN),
        Field::leaf("nestedSession", NESTED),
        Field::leaf("turnOrigin", TURN_ORIGIN),
        Field::leaf("isMeta", META),
        Field::leaf("isCompactSummary", SUMMARY),
        Field::leaf("queueTranscriptOnly", NOTICE),
        Field::leaf("isApiErrorMessage", API_ERROR),
        Field::branch(
            "message",
            MESSAGE,
            &[
                Field::leaf("model", MODEL),
                Field::leaf("stop_reason", STOP_REASON),
                Field::branch(
                    "content",
                    CONTENT,
                    &[Field::leaf("text", BLOCK_TEXT), Field::leaf("tool_use_id", TOOL_RESULT)],
                ),
            ],
        ),
    ],
    irrelevant: |record| record.has(SESSION) && record.text(TYPE).is_some_and(|kind| !is_conversation(&kind)),
};

/// A longer folder name is cut, and gets a hash of the path.
const MAX_FOLDER_UNITS: usize = 200;
const SUBCOMMANDS: &[&str] = &[
    "accept-program",
    "agents",
    "auth",
    "auto-mode",
    "config",
    "doctor",
    "gateway",
    "import",
    "install",
    "kill",
    "logs",
    "mcp",
    "plugin",
    "plugins",
    "purge",
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "update",
    "upgrade",
];

fn is_conversation(kind: &str) -> bool {
    matches!(kind, "user" | "assistant" | "system")
}

fn takes(option: &str) -> Takes {
    match option.trim_start_matches('-') {
        "add-dir" | "allowedTools" | "allowed-tools" | "betas" | "disallowedTools" | "disallowed-tools" | "file"
        | "mcp-config" | "tools" => Takes::Many,
        "cloud" | "d" | "debug" | "from-pr" | "prompt-suggestions" | "remote-control" | "r" | "resume" | "teleport"
        | "w" | "worktree" => Takes::Optional,
        "agent"
        | "agents"
        | "append-system-prompt"
        | "append-system-prompt-file"
        | "autocompact"
        | "debug-file"
        | "effort"
        | "environment"
        | "fallback-model"
        | "input-format"
        | "json-schema"
        | "max-budget-usd"
        | "max-turns"
        | "model"
        | "n"
        | "name"
        | "output-format"
        | "permission-mode"
        | "permission-prompts"
        | "plugin-dir"
        | "plugin-url"
        | "remote-control-session-name-prefix"
        | "session-id"
        | "setting-sources"
        | "settings"
        | "system-prompt"
        | "system-prompt-file"
        | "system-prompt-snapshot" => Takes::One,
        _ => Takes::Nothing,
    }
}

fn folder_name(cwd: &str) -> String {
    let keep = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let mut name: String = cwd.encode_utf16().map(|unit| keep(unit).map_or('-', char::from)).collect();
    if name.len() > MAX_FOLDER_UNITS {
        let hash = cwd.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        let remaining = std::iter::successors(Some(hash.unsigned_abs()), |rest| (*rest >= 36).then_some(rest / 36));
        let digits: Vec<char> = remaining.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        name.truncate(MAX_FOLDER_UNITS);
        name.push('-');
        name.extend(digits.iter().rev());
    }
    name
}

fn read_user(record: &Fields, context: &Context) -> Option<Fact> {
    let origin = record.text(TURN_ORIGIN);
    if origin.is_none() && (record.has(TOOL_RESULT) || [META, SUMMARY, NOTICE].iter().any(|&f| record.is_true(f))) {
        return None;
    }
    let text = record.text(CONTENT).or_else(|| record.text(BLOCK_TEXT));
    let starts = |prefixes: &[&str]| text.as_ref().is_some_and(|t| prefixes.iter().any(|p| t.starts_with(p)));
    // Commands and long pastes are logged inside tags.
    let prompt = Prompt {
        automatic: origin.as_ref().map_or(starts(&["<task-notification>"]), |origin| origin != "human"),
        ..context.prompt(text.as_deref(), text.as_ref().is_some_and(|text| !text.contains('<')))
    };
    if origin.is_some() {
        Some(Fact::Start(prompt))
    } else if starts(&["[Request interrupted by user"]) {
        Some(Fact::End(Outcome::Interrupted))
    } else if starts(&["<command-name>", "<command-message>", "<bash-input>"]) {
        Some(Fact::Tentative(prompt))
    } else if starts(&["<local-command-", "<bash-stdout>", "<bash-stderr>", "Caveat: The messages below"]) {
        None
    } else {
        Some(Fact::Unmarked(prompt))
    }
}

fn read_assistant(record: &Fields) -> Option<Fact> {
    if record.is_true(API_ERROR) {
        return Some(Fact::End(Outcome::Failed));
    }
    // Claude Code writes such replies itself, to close a turn that was cut off.
    if record.text(MODEL).as_deref() == Some("<synthetic>") {
        return None;
    }
    Some(match record.text(STOP_REASON).as_deref() {
        Some("end_turn" | "stop_sequence" | "refusal") => Fact::Answered,
        _ => Fact::Progress,
    })
}

pub(super) struct Claude;

impl Agent for Claude {
    fn is_program(&self, name: &str) -> bool {
        matches!(name, "claude" | "claude-code")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        let args = Arguments::split(args, takes);
        let prompt = args.words.first();
        if args.has(&["-h", "--help", "-v", "--version"]) || prompt.is_some_and(|word| SUBCOMMANDS.contains(word)) {
            return None;
        }
        // Anything but a whole id after `--resume` is a search in the picker.
        let resumed = args.value(&["-r", "--resume"]).filter(|_| !args.has(&["--fork-session"]));
        let session = args.value(&["--session-id"]).or(resumed).filter(|id| SessionId::parse_uuid(id).is_some());
        Some(Launch {
            session: session.map(Into::into),
            resumes: args.has(&["-r", "--resume", "-c", "--continue", "--from-pr", "--teleport"]),
            prompt: prompt.map(|&text| text.into()),
            cwd: None,
        })
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        let resume = session.map(|session| vec!["--resume", session.as_str()]).unwrap_or_default();
        let dropped = [
            "-r",
            "--resume",
            "-c",
            "--continue",
            "--session-id",
            "--fork-session",
            "--from-pr",
            "--teleport",
            "-p",
            "--print",
            "--input-format",
            "--output-format",
        ];
        Arguments::split(earlier, takes).options_after(&resume, &dropped)
    }

    fn markers(&self) -> &'static [&'static str] {
        &[
            "CLAUDECODE",
            "AI_AGENT",
            "CLAUDE_PID",
            "CLAUDE_EFFORT",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_SESSION_ATTENDED",
            "CLAUDE_CODE_CHILD_NOTES_DIR",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "GIT_EDITOR=true",
        ]
    }

    fn tested_version(&self) -> &'static str {
        "2.1.358"
    }

    fn longest_plain_paste(&self) -> Option<usize> {
        Some(350)
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_BEDROCK_BASE_URL",
            "ANTHROPIC_DEFAULT_HAIKU_MODEL",
            "ANTHROPIC_DEFAULT_OPUS_MODEL",
            "ANTHROPIC_DEFAULT_SONNET_MODEL",
            "ANTHROPIC_FOUNDRY_BASE_URL",
            "ANTHROPIC_FOUNDRY_RESOURCE",
            "ANTHROPIC_MODEL",
            "ANTHROPIC_SMALL_FAST_MODEL",
            "ANTHROPIC_VERTEX_BASE_URL",
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "API_TIMEOUT_MS",
            "BASH_DEFAULT_TIMEOUT_MS",
            "BASH_MAX_TIMEOUT_MS",
            "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_TERMINAL_TITLE",
            "CLAUDE_CODE_EFFORT_LEVEL",
            "CLAUDE_CODE_ENABLE_TELEMETRY",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            "CLAUDE_CODE_MAX_RETRIES",
            "CLAUDE_CODE_NO_FLICKER",
            "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
            "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH",
            "CLAUDE_CODE_SUBAGENT_MODEL",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_FOUNDRY",
            "CLAUDE_CODE_USE_VERTEX",
            "CLAUDE_CONFIG_DIR",
            "CLOUD_ML_REGION",
            "DISABLE_AUTOUPDATER",
            "DISABLE_BUG_COMMAND",
            "DISABLE_COST_WARNINGS",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_PROMPT_CACHING",
            "DISABLE_TELEMETRY",
            "MAX_MCP_OUTPUT_TOKENS",
            "MAX_THINKING_TOKENS",
            "MCP_TIMEOUT",
            "MCP_TOOL_TIMEOUT",
        ]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["ANTHROPIC_", "CLAUDE_", "DISABLE_", "AWS_", "CLOUD_ML_"]
    }

    fn reads_credential(&self, name: &str, settings: Environment) -> bool {
        match name {
            "ANTHROPIC_API_KEY"
            | "ANTHROPIC_AUTH_TOKEN"
            | "ANTHROPIC_CUSTOM_HEADERS"
            | "ANTHROPIC_FOUNDRY_API_KEY"
            | "CLAUDE_CODE_OAUTH_TOKEN" => true,
            "AWS_ACCESS_KEY_ID" | "AWS_BEARER_TOKEN_BEDROCK" | "AWS_SECRET_ACCESS_KEY" | "AWS_SESSION_TOKEN" => {
                settings("CLAUDE_CODE_USE_BEDROCK").is_some()
            }
            _ => false,
        }
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let configured = environment("CLAUDE_CONFIG_DIR").map(Utf8PathBuf::from);
        configured.or_else(|| Some(Utf8PathBuf::from(environment("HOME")?).join(".claude")))
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn witness(&self) -> Witness {
        Witness::Registry("sessions")
    }
}

impl RecordParser for Claude {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let Some(kind) = record.text(TYPE).filter(|kind| is_conversation(kind)) else { return };
        // A fork starts with copies of its parent's records, so the last id is the file's own.
        if let Some(id) = record.text(SESSION).filter(|id| context.session.as_ref().is_none_or(|s| s.as_str() != id)) {
            context.session = SessionId::parse(&id);
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        let sidechain = record.is_true(SIDECHAIN);
        if *context.child.get_or_insert(sidechain) != sidechain {
            return;
        }
        // Later records follow a tool's `cd`.
        if kind == "user" && !record.has(PARENT) {
            emit(Fact::header(record.text(CWD), sidechain || record.is_true(NESTED), record.text(VERSION)));
        }
        let fact = match &*kind {
            "user" => read_user(record, context),
            "assistant" => read_assistant(record),
            _ => (record.text(SUBTYPE).as_deref() == Some("turn_duration")).then_some(Fact::End(Outcome::Completed)),
        };
        fact.into_iter().for_each(emit);
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

impl Layout for Claude {
    fn folders(&self) -> &'static [&'static str] {
        &["projects/*"]
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        home.join("projects").join(folder_name(cwd.as_str()))
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(entry.strip_suffix(".jsonl")?)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(format!("{session}.jsonl"))
    }
}

impl Format for Claude {
    fn owns(&self, record: Json) -> bool {
        let [kind, session, parent] = record.pick(["type", "sessionId", "parentUuid"]);
        kind.is_string() && (session.is_string() || parent.is_present())
    }

    fn outline(&self) -> Box<dyn Outline> {
        Box::<Tree>::default()
    }

    fn said<'a>(&self, record: Json<'a>) -> Option<Said<'a>> {
        let [kind, message, meta, summary] = record.pick(["type", "message", "isMeta", "isCompactSummary"]);
        let [content, model] = message.pick(["content", "model"]);
        let is_own = |text: String| {
            ["<command-", "<local-command-", "<task-", "[Request interrupted"].iter().any(|it| text.starts_with(it))
        };
        let role = match &*kind.text()? {
            "user" if !meta.is_true() && !summary.is_true() && !text_of(content).is_none_or(is_own) => Role::User,
            "assistant" if !model.is("<synthetic>") => Role::Assistant,
            "user" | "assistant" => Role::Other,
            _ => return None,
        };
        Some(Said { role, content, whole: content })
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [id, session, at, cwd, branch, message, named, titled, sidechain] = record.pick([
            "uuid",
            "sessionId",
            "timestamp",
            "cwd",
            "gitBranch",
            "message",
            "customTitle",
            "aiTitle",
            "isSidechain",
        ]);
        about.name = named.word().or(about.name.take()).or_else(|| titled.word());
        if id.is_string() {
            about.is_child |= about.created.is_none() && sidechain.is_true();
            let known = [&mut about.session, &mut about.created, &mut about.cwd, &mut about.branch, &mut about.model];
            known
                .into_iter()
                .zip([session, at, cwd, branch, message.get("model")])
                .for_each(|(known, value)| first_of(known, value));
        }
    }
}

impl Author for Claude {
    fn logs(&self) -> &'static [&'static str] {
        &["projects/*/*", "projects/*/*/subagents/*"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        Some(log.file_name()?.strip_suffix(".jsonl")?.into())
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"tool_use\""]
    }

    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>> {
        let [kind, at, message, cwd, branch, session, sidechain] =
            record.pick(["type", "timestamp", "message", "cwd", "gitBranch", "sessionId", "isSidechain"]);
        (surroundings.cwd, surroundings.branch, surroundings.parent) =
            (cwd.word(), branch.word(), session.word().filter(|_| sidechain.is_true()));
        // Bookkeeping repeats whole messages.
        let is_reply = if kind.is_present() { kind } else { message.get("role") }.is("assistant");
        let request = |block: Json<'a>| {
            let [kind, call, name, input] = block.pick(["type", "id", "name", "input"]);
            let writes =
                matches!(name.text()?.to_lowercase().as_str(), "write" | "edit" | "multiedit" | "notebookedit");
            let path = input.pick(["file_path", "notebook_path", "path"]).into_iter().find_map(Json::word)?;
            (is_reply && writes && kind.is("tool_use")).then_some(Requested { path, at, call })
        };
        message.get("content").items().filter_map(request).collect()
    }
}
