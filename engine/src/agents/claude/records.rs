//! Reads Claude Code's log for the starts and ends of turns.

use std::borrow::Cow;

use super::Claude;
use crate::formats::scan::{Context, Fields, Previous, PromptText, RecordParser, Shape, record_fields};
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
    "agentId" => AGENT,
    "nestedSession" => IS_NESTED,
    "turnOrigin" => TURN_ORIGIN,
    "turnPosition" => TURN_POSITION {
        "turnIndex" => TURN_NUMBER,
    },
    "continuedInSessionId" => SUCCESSOR,
    "isAbortedMidStream" => IS_ABORTED,
    "isMeta" => IS_META,
    "isCompactSummary" => IS_SUMMARY,
    "queueTranscriptOnly" => IS_QUEUE_NOTICE,
    "isApiErrorMessage" => IS_API_ERROR,
    "message" => MESSAGE {
        "model" => MODEL,
        "stop_reason" => STOP_REASON,
        "content" => CONTENT {
            "text" => BLOCK_TEXT,
            "id" => TOOL_CALL,
            "tool_use_id" => TOOL_RESULT,
        },
        "parts" => PARTS,
    },
    "systemPayload" => PAYLOAD,
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

/// The model named in replies that Claude Code writes itself, to close a turn that was cut off.
pub(super) const SYNTHETIC_MODEL: &str = "<synthetic>";
/// How the record of a slash command or a `!` command starts.
const COMMAND_PREFIXES: &[&str] = &["<command-name>", "<command-message>", "<bash-input>"];
/// How the texts start that older versions add without a mark, and that start no turn: what a command or a hook has
/// printed, and notes for the model.
const ASIDE_PREFIXES: &[&str] = &[
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<session-start-hook>",
    "<user-memory-input>",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below",
    "Stop hook feedback:",
    "Unknown skill: ",
    "Unknown slash command: ",
];
/// How the notices start with which background work and other agents prompt the model.
const NOTICE_PREFIXES: &[&str] =
    &["<task-notification>", "<bash-notification>", "<agent-notification>", "<teammate-message"];

/// The first version in which every finished reply has a stop reason.
const LOGS_STOP_REASONS_FROM: [u32; 3] = [2, 1, 40];
/// From this version on, no sub-agent's record is in its parent's file.
const LOGS_SUB_AGENTS_APART_FROM: [u32; 3] = [2, 1, 0];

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
        // Other agents have records of these types too, and some of them the same envelope.
        let lacks_envelope = kind == "user" && !record.has(MESSAGE) && !record.has(SESSION) && !record.has(TURN_ORIGIN);
        if lacks_envelope || record.has(PARTS) || record.has(PAYLOAD) {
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
        let is_sub_agents_log = *context
            .child
            .get_or_insert_with(|| is_sidechain && may_have_own_log(record.has(AGENT), record.text(VERSION)));
        if is_sidechain != is_sub_agents_log {
            return;
        }
        // Only the first message gives the session's directory, since later ones follow a tool's `cd`.
        if kind == "user" && !record.has(PARENT) {
            let is_child = is_sidechain || record.is_true(IS_NESTED);
            emit(Fact::header(record.text(CWD), is_child, record.text(VERSION)));
        }
        let joins_turn = kind == "user" && joins_turn(record, context);
        if starts_branch(&kind, record, context) {
            emit(Fact::Branch);
        }
        let fact = match &*kind {
            "user" => read_user(record, joins_turn, context),
            "assistant" => read_assistant(record),
            _ if record.is(SUBTYPE, "turn_duration") => Some(Fact::End(Outcome::Completed)),
            // Stop hooks run once the model has finished.
            _ if context.previous == Previous::Text && record.is(SUBTYPE, "stop_hook_summary") => Some(Fact::Answered),
            _ => None,
        };
        note_previous(&kind, record, fact.as_ref(), context);
        if let Some(fact) = fact {
            emit(fact);
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

/// Whether a sub-agent's record is of a version that gives each sub-agent a file. Earlier ones may start the parent's
/// file with the records of a sub-agent that warms the cache.
pub(super) fn may_have_own_log(has_agent_id: bool, version: Option<Cow<str>>) -> bool {
    has_agent_id || !version.is_some_and(|version| is_before(&version, LOGS_SUB_AGENTS_APART_FROM))
}

fn note_previous(kind: &str, record: &Fields, fact: Option<&Fact>, context: &mut Context) {
    context.previous = match fact {
        Some(Fact::Spoke) => Previous::Text,
        _ if record.has(TURN_ORIGIN) => Previous::Prompt { parent: record.text(PARENT).map(String::from) },
        _ if record.has(TOOL_RESULT) => Previous::ToolResult,
        // Hooks and skills add these within a turn. One after a prompt is of a command, which runs between turns.
        None if (kind == "system" || record.is_true(IS_META))
            && !matches!(context.previous, Previous::Prompt { .. }) =>
        {
            return;
        }
        _ => Previous::Other,
    };
}

/// Whether a prompt was queued with the one before it, and goes to the model with that.
///
/// A prompt that takes the place of an interrupted one has its number too, but also its parent.
fn joins_turn(record: &Fields, context: &Context) -> bool {
    let Previous::Prompt { parent } = &context.previous else { return false };
    let has_same_number = context.turn_number.is_some() && record.integer(TURN_NUMBER) == context.turn_number;
    has_same_number && record.text(PARENT).as_deref() != parent.as_deref()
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

/// A command as the user typed it, from the tags in which it is logged.
pub(super) fn typed_command(text: &str) -> Option<String> {
    if !text.starts_with("<command-") {
        return None;
    }
    let within = |open: &str, close: &str| Some(text.split_once(open)?.1.rsplit_once(close)?.0);
    let name = within("<command-name>", "</command-name>")?;
    let arguments = within("<command-args>", "</command-args>").unwrap_or_default();
    Some(format!("{name} {arguments}").trim_end().to_owned())
}

/// Reads a record in the user's role. Many of those were not written by the user, such as tool results.
///
/// Newer versions mark a record that starts a turn with `turnOrigin`. In older ones, the text must tell.
fn read_user(record: &Fields, joins_turn: bool, context: &mut Context) -> Option<Fact> {
    let origin = record.text(TURN_ORIGIN);
    if origin.is_none() && is_added_by_agent(record) {
        return None;
    }
    let logged = record.text(CONTENT).or_else(|| record.text(BLOCK_TEXT));
    let text = logged.as_deref().unwrap_or_default();
    // Commands and long pastes are logged inside tags.
    let form = if text.contains('<') { PromptText::MaybeRewritten } else { PromptText::AsTyped };
    let mut prompt = context.prompt(logged.as_deref(), form);
    if let Some(command) = typed_command(text) {
        context.note_prompt(Some(&command));
    }

    if let Some(origin) = origin {
        prompt.automatic = origin != "human";
        return Some(if joins_turn { Fact::Joining(prompt) } else { Fact::Start(prompt) });
    }
    prompt.automatic = starts_with_any(text, NOTICE_PREFIXES);
    if text.starts_with("[Request interrupted by user") {
        Some(Fact::End(Outcome::Interrupted))
    } else if starts_with_any(text, COMMAND_PREFIXES) {
        // After a tool's result, this is a skill or a command that the model has called.
        (context.previous != Previous::ToolResult).then_some(Fact::Tentative(prompt))
    } else if starts_with_any(text, ASIDE_PREFIXES) {
        None
    } else if prompt.automatic {
        Some(Fact::Joining(prompt))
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
        None if may_be_whole_answer(record) => Some(Fact::Spoke),
        _ => Some(Fact::Progress),
    }
}

/// Whether a reply without a stop reason may be finished. Older versions log each block before the reason is known.
/// In later ones, such a reply was cut off.
fn may_be_whole_answer(record: &Fields) -> bool {
    let is_text = record.has(BLOCK_TEXT) && !record.has(TOOL_CALL) && !record.is_true(IS_ABORTED);
    is_text && record.text(VERSION).is_some_and(|version| is_before(&version, LOGS_STOP_REASONS_FROM))
}

/// A version that is not made of numbers is before none.
fn is_before(version: &str, release: [u32; 3]) -> bool {
    let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
    numbers.is_ok_and(|numbers| numbers[..] < release[..])
}
