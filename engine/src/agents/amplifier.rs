//! Amplifier. No process names its conversation, so a fresh one is bound by what was typed and when.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::command_line::{Arguments, Takes};
use super::{Agent, Environment, Files, Launch, Layout, Store, Witness};
use crate::formats::scan::{Context, Field, Fields, RecordParser, Shape};
use crate::formats::transcript::sequence::{Sequence, is_reminder};
use crate::formats::transcript::{About, Format, Outline, Piece, Role, Said, first_of};
use crate::formats::writes::{Author, Requested, Surroundings};
use crate::json::Json;
use crate::model::{Fact, Outcome, SessionId, Time};

const TS: usize = 0;
const SCHEMA: usize = 1;
const VERSION: usize = 2;
const EVENT: usize = 3;
const STATUS: usize = 4;
const SESSION: usize = 5;
const REDACTION: usize = 6;
const REDACTED: usize = 7;
const DATA: usize = 8;
const PARENT: usize = 9;
const PROMPT: usize = 10;
const DATA_STATUS: usize = 11;
const RAW: usize = 12;
const WORKING_DIR: usize = 13;
const PROJECT_DIR: usize = 14;

static SHAPE: Shape = Shape {
    fields: &[
        Field::leaf("ts", TS),
        Field::branch("schema", SCHEMA, &[Field::leaf("ver", VERSION)]),
        Field::leaf("event", EVENT),
        Field::leaf("status", STATUS),
        Field::leaf("session_id", SESSION),
        Field::branch("redaction", REDACTION, &[Field::leaf("applied", REDACTED)]),
        Field::branch(
            "data",
            DATA,
            &[
                Field::leaf("parent_id", PARENT),
                Field::leaf("prompt", PROMPT),
                Field::leaf("status", DATA_STATUS),
                Field::branch(
                    "raw",
                    RAW,
                    &[Field::leaf("working_dir", WORKING_DIR), Field::leaf("project_dir", PROJECT_DIR)],
                ),
            ],
        ),
    ],
    irrelevant: |record| {
        let is_lifecycle = |event: &str| ["session:", "prompt:", "orchestrator:"].iter().any(|p| event.starts_with(p));
        record.text(EVENT).is_some_and(|event| !is_lifecycle(&event))
            && record.text(VERSION).is_some_and(|version| is_supported(&version))
    },
};

fn is_supported(version: &str) -> bool {
    version.split('.').next() == Some("1")
}

fn takes(option: &str) -> Takes {
    match option {
        "--resume" | "--bundle" | "-B" | "--provider" | "-p" | "--model" | "-m" | "--mode" | "--max-tokens"
        | "--output-format" => Takes::One,
        _ => Takes::Nothing,
    }
}

pub(super) struct Amplifier;

impl Agent for Amplifier {
    fn is_program(&self, name: &str) -> bool {
        name == "amplifier"
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        let args = Arguments::split(args, takes);
        let named = args.value(&["--resume"]);
        let (session, resumes, prompt) = match args.words[..] {
            _ if args.has(&["--help", "--version"]) => return None,
            [] => (named, named.is_some(), None),
            ["run", ref rest @ ..] => (named, named.is_some(), rest.first()),
            ["resume", ref rest @ ..] | ["session", "resume", ref rest @ ..] => (rest.first().copied(), true, None),
            ["continue", ref rest @ ..] => (None, true, rest.first()),
            _ => return None,
        };
        Some(Launch { session: session.map(Into::into), resumes, prompt: prompt.map(|&text| text.into()), cwd: None })
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        let options = Arguments::split(earlier, takes).options_after(&[], &["--resume", "--mode", "--output-format"]);
        // Only `run` takes options.
        let command = match (session.map(SessionId::as_str), options.is_empty()) {
            (None, true) => vec![],
            (None, false) => vec!["run", "--mode", "chat"],
            (Some(session), true) => vec!["resume", session],
            (Some(session), false) => vec!["run", "--resume", session, "--mode", "chat"],
        };
        command.into_iter().map(Into::into).chain(options).collect()
    }

    /// It turns bracketed paste on.
    fn ready_sign(&self) -> Option<&'static str> {
        Some("\x1b[?2004h")
    }

    fn tested_version(&self) -> &'static str {
        "0.1.1"
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            "AMPLIFIER_HOME",
            "ANTHROPIC_BASE_URL",
            "AZURE_OPENAI_API_VERSION",
            "AZURE_OPENAI_DEPLOYMENT",
            "AZURE_OPENAI_ENDPOINT",
            "OLLAMA_HOST",
            "OPENAI_BASE_URL",
        ]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["AMPLIFIER_", "ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "OLLAMA_"]
    }

    fn reads_credential(&self, name: &str, _settings: Environment) -> bool {
        matches!(name, "ANTHROPIC_API_KEY" | "AZURE_OPENAI_API_KEY" | "GEMINI_API_KEY" | "OPENAI_API_KEY")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        self.home(environment).map(|home| home.join("settings.yaml")).into_iter().collect()
    }

    /// `AMPLIFIER_HOME` does not move the conversations.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        Some(Utf8PathBuf::from(environment("HOME")?).join(".amplifier"))
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn witness(&self) -> Witness {
        Witness::None
    }

    /// Its `/clear` and `/fork` stay in the conversation.
    fn can_switch(&self) -> bool {
        false
    }

    fn saves_history_whole(&self) -> bool {
        true
    }
}

impl RecordParser for Amplifier {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let event = record.text(EVENT);
        if context.session.is_none() && (event.is_some() || record.has(VERSION)) {
            context.session = record.text(SESSION).and_then(|id| SessionId::parse(&id));
        }
        if let Some(version) = record.text(VERSION).filter(|version| !is_supported(version)) {
            return emit(Fact::unsupported("Amplifier log schema", &version));
        }
        let child = record.has(PARENT);
        match event.as_deref().unwrap_or_default() {
            "session:start" | "session:resume" | "session:fork" => emit(Fact::header(None, child, None)),
            _ if child => {}
            "session:config" => {
                emit(Fact::header(record.text(WORKING_DIR).or_else(|| record.text(PROJECT_DIR)), child, None));
            }
            "prompt:submit" => {
                let text = record.text(PROMPT);
                let redacted = record.is_true(REDACTED) || text.as_ref().is_some_and(|t| t.contains("REDACTED"));
                emit(Fact::Start(context.prompt(text.as_deref(), !redacted)));
            }
            "orchestrator:complete" => {
                emit(Fact::End(match record.text(STATUS).or_else(|| record.text(DATA_STATUS)).as_deref() {
                    Some("success") | None => Outcome::Completed,
                    Some("cancelled") => Outcome::Interrupted,
                    Some(_) => Outcome::Failed,
                }));
            }
            "prompt:complete" => emit(Fact::End(Outcome::Completed)),
            "session:end" => emit(Fact::End(Outcome::Interrupted)),
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TS)?.parse().ok()
    }
}

impl Layout for Amplifier {
    fn folders(&self) -> &'static [&'static str] {
        &["projects/*/sessions"]
    }

    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
        let slug = cwd.as_str().replace(['/', '\\'], "-").replace(':', "");
        home.join("projects").join(slug).join("sessions")
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse(entry)
    }

    fn entry_of(&self, session: &SessionId) -> Option<String> {
        Some(session.to_string())
    }

    fn is_child(&self, session: &SessionId) -> bool {
        session.as_str().contains('_')
    }

    fn files(&self, entry: &Utf8Path) -> Files {
        Files {
            log: entry.join("events.jsonl"),
            history: Some(entry.join("transcript.jsonl")),
            metadata: Some(entry.join("metadata.json")),
        }
    }

    fn fallback(&self, history: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(format!("{history}.backup").into())
    }

    fn with_prompt_count(&self, metadata: Json, prompts: usize) -> Option<Vec<Piece>> {
        let (object, count) = (metadata.span(), metadata.get("turn_count"));
        let (span, text) = match metadata.members().next() {
            _ if count.is_present() => (count.span(), prompts.to_string()),
            Some(_) => (object.start + 1..object.start + 1, format!(r#""turn_count": {prompts}, "#)),
            None => return None,
        };
        Some(vec![Piece::Keep(0..span.start as u64), Piece::New(text.into()), Piece::Keep(span.end as u64..u64::MAX)])
    }

    fn read_metadata(&self, bytes: &[u8]) -> Option<Fact> {
        #[derive(Deserialize)]
        struct Metadata {
            working_dir: Option<String>,
            parent_id: Option<String>,
        }
        let metadata: Metadata = serde_json::from_slice(crate::json::without_bom(bytes)).ok()?;
        Some(Fact::header(metadata.working_dir.map(Into::into), metadata.parent_id.is_some(), None))
    }
}

impl Format for Amplifier {
    fn owns(&self, record: Json) -> bool {
        let [role, content, calls, kind] = record.pick(["role", "content", "tool_calls", "type"]);
        role.is_string() && (content.is_present() || calls.is_present()) && !kind.is_present()
    }

    fn outline(&self) -> Box<dyn Outline> {
        Box::<Sequence>::default()
    }

    fn said<'a>(&self, record: Json<'a>) -> Option<Said<'a>> {
        let [role, content, event, data] = record.pick(["role", "content", "event", "data"]);
        // The log has a turn's reply before the transcript does.
        for (name, role, key) in
            [("prompt:submit", Role::User, "prompt"), ("prompt:complete", Role::Assistant, "response")]
        {
            if event.is(name) && !data.get("parent_id").is_set() {
                return Some(Said { role, content: data.get(key), whole: data });
            }
        }
        let role = match &*role.text()? {
            "user" if !is_reminder(content) => Role::User,
            "assistant" => Role::Assistant,
            _ => Role::Other,
        };
        Some(Said { role, content, whole: record })
    }

    fn describe(&self, record: Json, about: &mut About) {
        let [role, id, created, cwd, model, bundle, name, parent] =
            record.pick(["role", "session_id", "created", "working_dir", "model", "bundle", "name", "parent_id"]);
        if !role.is_present() {
            let known = [
                &mut about.session,
                &mut about.created,
                &mut about.cwd,
                &mut about.model,
                &mut about.bundle,
                &mut about.name,
            ];
            known
                .into_iter()
                .zip([id, created, cwd, model, bundle, name])
                .for_each(|(known, value)| first_of(known, value));
            about.is_child |= parent.is_set();
        }
    }

    fn allows_nan(&self) -> bool {
        true
    }
}

impl Author for Amplifier {
    fn logs(&self) -> &'static [&'static str] {
        &["projects/*/sessions/*/events.jsonl"]
    }

    fn session_of_log(&self, log: &Utf8Path) -> Option<String> {
        Some(log.parent()?.file_name()?.into())
    }

    fn needles(&self) -> &'static [&'static str] {
        &["\"tool:pre\"", "\"artifact:write\"", "\"working_dir\""]
    }

    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>> {
        let [event, at, data, in_metadata] = record.pick(["event", "ts", "data", "working_dir"]);
        let [tool, input, call, written, raw, parent] =
            data.pick(["tool_name", "tool_input", "tool_call_id", "path", "raw", "parent_id"]);
        first_of(&mut surroundings.cwd, if event.is("session:config") { raw.get("working_dir") } else { in_metadata });
        first_of(&mut surroundings.parent, parent);
        let path = if event.is("tool:pre") {
            let path = input.get("file_path").word().filter(|_| tool.is("write_file") || tool.is("edit_file"));
            surroundings.is_unresolved = path
                .as_ref()
                .is_some_and(|path| path.starts_with('~') || surroundings.cwd.is_none() && !path.starts_with('/'));
            path.filter(|_| !surroundings.is_unresolved)
        } else {
            // The same write again, with its absolute path.
            written.word().filter(|_| event.is("artifact:write") && std::mem::take(&mut surroundings.is_unresolved))
        };
        path.map(|path| Requested { path, at, call }).into_iter().collect()
    }
}
