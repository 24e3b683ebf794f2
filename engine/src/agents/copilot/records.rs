//! Reads Copilot's events for the starts and ends of turns.
//!
//! What Copilot calls a turn is one call to the model, with the tools that it asks for. A prompt may have several.

use super::{Copilot, FORMAT_VERSION};
use crate::formats::scan::{Context, Fields, Previous, PromptText, RecordParser, Shape, record_fields};
use crate::model::{Fact, Outcome, Prompt, SessionId, Time};

/// The tools that do nothing but ask the user.
const ASKING_TOOLS: [&str; 2] = ["ask_user", "exit_plan_mode"];
/// These types hold most of a log's bytes.
const BULKY_TYPES: [&str; 4] =
    ["tool.execution_complete", "system.message", "session.usage_record", "model.messages_snapshot"];

record_fields! {
    "type" => TYPE,
    "timestamp" => AT,
    "agentId" => SUB_AGENT,
    "data" => _DATA {
        "parentToolCallId" => PARENT_CALL,
        // The fields of a session's start, resumption or move.
        "sessionId" => SESSION,
        "version" => VERSION,
        "copilotVersion" => AGENT_VERSION,
        "context" => _CONTEXT {
            "cwd" => CWD,
        },
        "cwd" => NEW_CWD,
        // The fields of a message.
        "content" => CONTENT,
        "delivery" => DELIVERY,
        "source" => SOURCE,
        "isAutopilotContinuation" => IS_CONTINUATION,
        "toolRequests" => _TOOL_REQUESTS {
            "toolCallId" => REQUESTED_CALL,
        },
        // The fields of a tool's start, a permission, and the end of an autopilot's task.
        "toolName" => TOOL,
        "resolvedByHook" => IS_RESOLVED_BY_HOOK,
        "result" => _RESULT {
            "kind" => RESULT_KIND,
        },
        "success" => IS_SUCCESS,
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

fn is_irrelevant(record: &Fields) -> bool {
    record.text(TYPE).is_some_and(|kind| BULKY_TYPES.contains(&&*kind))
}

impl RecordParser for Copilot {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let Some(kind) = record.text(TYPE) else { return };
        let fact = match &*kind {
            // A sub-agent's events are in the same log. Only its dialogs are the user's concern.
            "permission.requested" | "permission.completed" => read_permission(&kind, record, context),
            _ if record.has(SUB_AGENT) || record.has(PARENT_CALL) => None,
            "session.start" => Some(read_header(record, context)),
            "session.resume" | "session.context_changed" => record
                .text(CWD)
                .or_else(|| record.text(NEW_CWD))
                .map(|cwd| Fact::Directory { cwd: cwd.as_ref().into() }),
            "user.message" => Some(read_prompt(record, context)),
            // The model may be set to work on the result of a command or a sub-agent in the background.
            "system.notification" => Some(Fact::Tentative(automatic_prompt())),
            _ => read_work(&kind, record, context),
        };
        if kind == "session.resume" || matches!(fact, Some(Fact::End(_))) {
            context.previous = Previous::Other;
            context.is_in_model_call = false;
        }
        if let Some(fact) = fact {
            emit(fact);
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        Time::parse_loosely(&record.text(AT)?).ok()
    }
}

fn automatic_prompt() -> Prompt {
    Prompt { automatic: true, ..Prompt::default() }
}

fn read_header(record: &Fields, context: &mut Context) -> Fact {
    context.session = record.text(SESSION).and_then(|id| SessionId::parse(&id));
    match record.integer(VERSION) {
        Some(version) if version > FORMAT_VERSION => Fact::unsupported("Copilot's format", &version.to_string()),
        _ => Fact::header(record.text(CWD), false, record.text(AGENT_VERSION)),
    }
}

/// Whether a message in the user's role has this `source` because the user has typed it.
pub(super) fn is_users(source: Option<&str>) -> bool {
    source.is_none_or(|source| source == "user" || source.starts_with("command"))
}

fn read_prompt(record: &Fields, context: &mut Context) -> Fact {
    if record.is_true(IS_CONTINUATION) || !is_users(record.text(SOURCE).as_deref()) {
        return Fact::Joining(automatic_prompt());
    }
    let text = record.text(CONTENT);
    // A long paste is saved as a file, which the prompt then names.
    let has_placeholder =
        text.as_ref().is_some_and(|text| text.contains("<pasted_content") || text.contains("[Paste #"));
    let logged = if has_placeholder { PromptText::MaybeRewritten } else { PromptText::AsTyped };
    let prompt = context.prompt(text.as_deref(), logged);
    // Earlier versions do not say how a prompt was delivered.
    let is_steering = match record.text(DELIVERY) {
        Some(delivery) => delivery == "steering",
        None => context.previous == Previous::ToolResult,
    };
    if is_steering { Fact::Joining(prompt) } else { Fact::Start(prompt) }
}

/// Reads an event of the main agent's work on a prompt.
fn read_work(kind: &str, record: &Fields, context: &mut Context) -> Option<Fact> {
    match kind {
        "assistant.turn_start" => {
            context.previous = Previous::Other;
            context.is_in_model_call = true;
            context.open_requests = 0;
            Some(Fact::Progress)
        }
        "assistant.message" if record.has(REQUESTED_CALL) => {
            context.previous = Previous::ToolResult;
            Some(Fact::Progress)
        }
        "assistant.message" => {
            context.previous = Previous::Text;
            Some(Fact::Answered)
        }
        // An autopilot ends its work with a tool.
        "session.task_complete" if record.is_true(IS_SUCCESS) => {
            context.previous = Previous::Text;
            Some(Fact::Answered)
        }
        "assistant.turn_end" => {
            context.is_in_model_call = false;
            (context.previous == Previous::Text).then_some(Fact::End(Outcome::Completed))
        }
        "tool.execution_start" if ASKING_TOOLS.iter().any(|tool| record.is(TOOL, tool)) => Some(Fact::Asking(true)),
        "abort" => Some(Fact::End(Outcome::Interrupted)),
        // An error that stops the work follows the end of its call.
        "session.error" if !context.is_in_model_call => Some(Fact::End(Outcome::Failed)),
        _ => None,
    }
}

/// Tools that run side by side may each have a request.
fn read_permission(kind: &str, record: &Fields, context: &mut Context) -> Option<Fact> {
    if kind == "permission.requested" {
        context.open_requests = context.open_requests.saturating_add(1);
        return (!record.is_true(IS_RESOLVED_BY_HOOK)).then_some(Fact::Asking(true));
    }
    context.open_requests = context.open_requests.saturating_sub(1);
    // The turn does not go on after a request is cancelled.
    (context.open_requests == 0 && !record.is(RESULT_KIND, "cancelled")).then_some(Fact::Asking(false))
}
