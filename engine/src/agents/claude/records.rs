//! Reads Claude Code's log for the starts and ends of turns.

use super::Claude;
use crate::formats::scan::{Context, Fields, PromptText, RecordParser, Shape, record_fields};
use crate::model::{Fact, Outcome, SessionId, Time};

record_fields! {
    "type" => TYPE,
    "subtype" => SUBTYPE,
    "timestamp" => TIMESTAMP,
    "sessionId" => SESSION,
    "parentUuid" => PARENT,
    "cwd" => CWD,
    "version" => VERSION,
    "isSidechain" => IS_SIDECHAIN,
    "nestedSession" => IS_NESTED,
    "turnOrigin" => TURN_ORIGIN,
    "turnPosition" => TURN_POSITION {
        "turnIndex" => TURN_NUMBER,
    },
    "continuedInSessionId" => SUCCESSOR,
    "isMeta" => IS_META,
    "isCompactSummary" => IS_SUMMARY,
    "queueTranscriptOnly" => IS_QUEUE_NOTICE,
    "isApiErrorMessage" => IS_API_ERROR,
    "message" => MESSAGE {
        "model" => MODEL,
        "stop_reason" => STOP_REASON,
        "content" => CONTENT {
            "text" => BLOCK_TEXT,
            "tool_use_id" => TOOL_RESULT,
        },
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

/// The model named in replies that Claude Code writes itself, to close a turn that was cut off.
pub(super) const SYNTHETIC_MODEL: &str = "<synthetic>";
/// How the record of a slash command or a `!` command starts.
const COMMAND_PREFIXES: &[&str] = &["<command-name>", "<command-message>", "<bash-input>"];
/// How a command's output starts, or the notice that Claude Code puts before it.
const COMMAND_OUTPUT_PREFIXES: &[&str] =
    &["<local-command-", "<bash-stdout>", "<bash-stderr>", "Caveat: The messages below"];

/// The type of the record that ends a log whose session has moved to a background process.
const CONTINUED_IN: &str = "continued-in";

/// Other bookkeeping can be skipped, once it has named its session.
fn is_irrelevant(record: &Fields) -> bool {
    record.has(SESSION) && record.text(TYPE).is_some_and(|kind| !is_message(&kind) && kind != CONTINUED_IN)
}

/// Whether records of this type are messages. Those of other types are bookkeeping.
fn is_message(kind: &str) -> bool {
    matches!(kind, "user" | "assistant" | "system")
}

impl RecordParser for Claude {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let Some(kind) = record.text(TYPE) else { return };
        if !is_message(&kind) {
            if kind == CONTINUED_IN {
                emit(read_continuation(record));
            }
            return;
        }
        // A fork starts with copies of its parent's records, so the last id is the file's own.
        if let Some(id) = record.text(SESSION)
            && context.session.as_ref().is_none_or(|known| known.as_str() != id)
        {
            context.session = SessionId::parse(&id);
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        let is_sidechain = record.is_true(IS_SIDECHAIN);
        let is_sub_agents_log = *context.child.get_or_insert(is_sidechain);
        if is_sidechain != is_sub_agents_log {
            return;
        }
        // Only the first message gives the session's directory, since later ones follow a tool's `cd`.
        if kind == "user" && !record.has(PARENT) {
            let is_child = is_sidechain || record.is_true(IS_NESTED);
            emit(Fact::header(record.text(CWD), is_child, record.text(VERSION)));
        }
        if starts_branch(&kind, record, context) {
            emit(Fact::Branch);
        }
        let fact = match &*kind {
            "user" => read_user(record, context),
            "assistant" => read_assistant(record),
            _ if record.is(SUBTYPE, "turn_duration") => Some(Fact::End(Outcome::Completed)),
            _ => None,
        };
        if let Some(fact) = fact {
            emit(fact);
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

fn read_continuation(record: &Fields) -> Fact {
    match record.text(SUCCESSOR).and_then(|id| SessionId::parse_uuid(&id)) {
        Some(session) => Fact::ContinuedIn { session },
        None => Fact::unsupported("a continuation without a session id", ""),
    }
}

/// Whether a record starts a turn with the number of one that has had a reply, or a lower one.
///
/// A prompt that was interrupted before any reply is taken back, and the next one rightly has its number.
fn starts_branch(kind: &str, record: &Fields, context: &mut Context) -> bool {
    if kind == "assistant" {
        context.replied_turn_number = context.turn_number;
        return false;
    }
    if record.is(SUBTYPE, "compact_boundary") {
        context.turn_number = None;
        context.replied_turn_number = None;
        return false;
    }
    if !record.has(TURN_ORIGIN) {
        return false;
    }
    context.turn_number = record.integer(TURN_NUMBER);
    let is_branch = context.turn_number.is_some() && context.turn_number <= context.replied_turn_number;
    if is_branch {
        context.replied_turn_number = None;
    }
    is_branch
}

/// Reads a record in the user's role. Many of those were not written by the user, such as tool results.
///
/// Newer versions mark a record that starts a turn with `turnOrigin`. In older ones, the text must tell.
fn read_user(record: &Fields, context: &Context) -> Option<Fact> {
    let origin = record.text(TURN_ORIGIN);
    if origin.is_none() && is_added_by_agent(record) {
        return None;
    }
    let logged = record.text(CONTENT).or_else(|| record.text(BLOCK_TEXT));
    let text = logged.as_deref().unwrap_or_default();
    // Commands and long pastes are logged inside tags.
    let form = if text.contains('<') { PromptText::MaybeRewritten } else { PromptText::AsTyped };
    let mut prompt = context.prompt(logged.as_deref(), form);

    if let Some(origin) = origin {
        prompt.automatic = origin != "human";
        return Some(Fact::Start(prompt));
    }
    prompt.automatic = text.starts_with("<task-notification>");
    if text.starts_with("[Request interrupted by user") {
        Some(Fact::End(Outcome::Interrupted))
    } else if starts_with_any(text, COMMAND_PREFIXES) {
        Some(Fact::Tentative(prompt))
    } else if starts_with_any(text, COMMAND_OUTPUT_PREFIXES) {
        None
    } else {
        Some(Fact::Unmarked(prompt))
    }
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Whether a record in the user's role is marked as Claude Code's own.
fn is_added_by_agent(record: &Fields) -> bool {
    record.has(TOOL_RESULT) || record.is_true(IS_META) || record.is_true(IS_SUMMARY) || record.is_true(IS_QUEUE_NOTICE)
}

fn read_assistant(record: &Fields) -> Option<Fact> {
    if record.is_true(IS_API_ERROR) {
        return Some(Fact::End(Outcome::Failed));
    }
    if record.is(MODEL, SYNTHETIC_MODEL) {
        return None;
    }
    match record.text(STOP_REASON).as_deref() {
        Some("end_turn" | "stop_sequence" | "refusal") => Some(Fact::Answered),
        _ => Some(Fact::Progress),
    }
}
