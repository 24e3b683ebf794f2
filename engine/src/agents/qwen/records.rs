//! Reads Qwen Code's log for the starts of turns, and for how they may end.

use super::Qwen;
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
    "provenance" => PROVENANCE,
    "isSidechain" => IS_SIDECHAIN,
    "message" => MESSAGE {
        "parts" => PARTS {
            "text" => TEXT,
            "functionCall" => CALL,
        },
    },
    "toolCallResult" => RESULT {
        "status" => STATUS,
    },
    "systemPayload" => PAYLOAD {
        "uiEvent" => EVENT {
            "event.name" => EVENT_NAME,
            "prompt_id" => PROMPT_ID,
        },
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

pub(super) const RESPONSE_EVENT: &str = "qwen-code.api_response";
pub(super) const ERROR_EVENT: &str = "qwen-code.api_error";

/// The frequent bookkeeping records can be skipped. None of them is a log's first record.
fn is_irrelevant(record: &Fields) -> bool {
    record.is(SUBTYPE, "attribution_snapshot")
        || record.is(SUBTYPE, "file_history_snapshot")
        || record.is(EVENT_NAME, "qwen-code.tool_call")
}

/// Whether a request with this prompt id is a turn's, as in `SESSION########3`. Early versions have a random id.
///
/// A sub-agent's id is `SESSION#AGENT#3`, and those of side queries, such as for a summary, start with a name. An event's
/// `subagent_name` does not tell, since the turn that a sub-agent's notice starts has one too.
pub(super) fn is_request_of_turn(prompt_id: &str) -> bool {
    prompt_id.contains("########") || prompt_id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl RecordParser for Qwen {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        if !record.has(PARTS) && !record.has(PAYLOAD) {
            return;
        }
        let Some(kind) = record.text(TYPE) else { return };
        if context.session.is_none() {
            context.session = record.text(SESSION).and_then(|id| SessionId::parse(&id));
        }
        if !record.has(PARENT) && !record.is(SUBTYPE, "rewind") {
            emit(Fact::header(record.text(CWD), record.is_true(IS_SIDECHAIN), record.text(VERSION)));
        }
        // Speech in the voice mode goes to another model.
        if record.is(SUBTYPE, "realtime_message") {
            return;
        }
        let fact = match &*kind {
            "user" => {
                context.previous = Previous::Prompt { parent: None };
                Some(read_user(record, context))
            }
            "assistant" => Some(read_assistant(record, context)),
            "tool_result" => {
                context.previous = Previous::ToolResult;
                // The model goes on if the user has cancelled only one of several calls.
                record.is(STATUS, "cancelled").then_some(Fact::Halted(Outcome::Interrupted))
            }
            _ if record.is(SUBTYPE, "rewind") => Some(Fact::Branch),
            _ => read_event(record, context),
        };
        if let Some(fact) = fact {
            emit(fact);
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

fn read_user(record: &Fields, context: &mut Context) -> Fact {
    context.turn_has_error = false;
    let text = record.text(TEXT);
    // Queued lines are joined, `@` names a file to insert, and reminders come in tags.
    let is_as_typed = text.as_ref().is_some_and(|text| !text.contains(['\n', '@', '<']));
    let mut prompt =
        context.prompt(text.as_deref(), if is_as_typed { PromptText::AsTyped } else { PromptText::MaybeRewritten });
    match record.text(SUBTYPE).as_deref() {
        None => Fact::Unmarked(prompt),
        Some("mid_turn_user_message") => Fact::Joining(prompt),
        // A notice of background work, a scheduled prompt, or the next step towards a goal.
        Some(_) => {
            prompt.automatic = true;
            Fact::Joining(prompt)
        }
    }
}

/// A reply that was cut short looks like a whole one, except that no event for the response comes before it. The
/// versions without `provenance` log only whole replies.
fn read_assistant(record: &Fields, context: &Context) -> Fact {
    let is_cut_short = context.previous != Previous::Other && record.has(PROVENANCE);
    if is_cut_short {
        Fact::Halted(if context.turn_has_error { Outcome::Failed } else { Outcome::Interrupted })
    } else if record.has(CALL) {
        Fact::Progress
    } else {
        Fact::Answered
    }
}

/// An error is logged for each attempt, so it ends the turn only if no response follows.
fn read_event(record: &Fields, context: &mut Context) -> Option<Fact> {
    if !record.text(PROMPT_ID).is_none_or(|id| is_request_of_turn(&id)) {
        return None;
    }
    match &*record.text(EVENT_NAME)? {
        RESPONSE_EVENT => {
            context.previous = Previous::Other;
            context.turn_has_error = false;
            None
        }
        ERROR_EVENT => {
            context.turn_has_error = true;
            Some(Fact::Halted(Outcome::Failed))
        }
        _ => None,
    }
}
