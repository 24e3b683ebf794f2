//! Reads Codex's log for the starts and ends of turns.

use std::borrow::Cow;

use super::Codex;
use super::transcript::is_injected;
use crate::formats::scan::{Context, Fields, PromptText, RecordParser, Shape, Slot, record_fields};
use crate::model::{Fact, Outcome, SessionId, Time};

record_fields! {
    "timestamp" => TIMESTAMP,
    "type" => TYPE,
    "id" => BARE_ID,
    "role" => BARE_ROLE,
    "content" => BARE_CONTENT {
        "text" => BARE_TEXT,
    },
    "payload" => PAYLOAD {
        "type" => PAYLOAD_TYPE,
        "id" => ID,
        "cwd" => CWD,
        "thread_settings" => SETTINGS {
            "cwd" => SETTINGS_CWD,
        },
        "cli_version" => VERSION,
        "parent_thread_id" => PARENT,
        "thread_source" => THREAD_SOURCE,
        "source" => SOURCE {
            "subagent" => SUBAGENT,
        },
        "turn_id" => TURN,
        "error" => ERROR,
        "last_agent_message" => LAST_MESSAGE,
        "message" => MESSAGE,
        "phase" => PHASE,
        "item" => ITEM {
            "type" => ITEM_TYPE,
            "content" => ITEM_CONTENT {
                "text" => ITEM_TEXT,
            },
        },
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

/// Only the header, settings, events, tool calls and bare messages matter. A record whose type is not read yet may be one.
fn is_irrelevant(record: &Fields) -> bool {
    let Some(kind) = record.text(TYPE) else { return false };
    match &*kind {
        "session_meta" | "turn_context" => false,
        "event_msg" => {
            let is_other_item = |item: Cow<str>| !matches!(&*item, "UserMessage" | "EnteredReviewMode");
            record.is(PAYLOAD_TYPE, "token_count") || record.text(ITEM_TYPE).is_some_and(is_other_item)
        }
        "response_item" => record.text(PAYLOAD_TYPE).is_some_and(|payload_type| !is_tool_call(&payload_type)),
        "message" => false,
        kind => !is_tool_call(kind),
    }
}

fn is_tool_call(payload_type: &str) -> bool {
    payload_type.ends_with("_call")
}

impl RecordParser for Codex {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        match (record.text(TYPE).as_deref(), record.text(PAYLOAD_TYPE).as_deref()) {
            // In old versions a fork starts with its own header and then copies its parent's, so the first counts.
            (Some("session_meta"), _) if context.session.is_none() => {
                context.session = record.text(ID).and_then(|id| SessionId::parse(&id));
                emit(read_header(record));
            }
            (Some("turn_context"), _) => read_directory(record, CWD, emit),
            (Some("event_msg"), Some("thread_settings_applied")) => {
                read_directory(record, SETTINGS_CWD, emit);
            }
            (Some("event_msg"), Some(event)) => {
                if let Some(fact) = read_event(event, record, context) {
                    emit(fact);
                }
            }
            (Some("response_item"), Some(payload_type)) if is_tool_call(payload_type) => emit(Fact::Progress),
            (kind, _) if !record.has(PAYLOAD) => {
                if let Some(fact) = read_bare(kind, record, context) {
                    emit(fact);
                }
            }
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

fn read_header(record: &Fields) -> Fact {
    let is_sub_agent = record.has(PARENT) || record.has(SUBAGENT) || record.is(THREAD_SOURCE, "subagent");
    // No pane shows a session of `codex exec` or of the MCP server.
    let is_headless = record.is(SOURCE, "exec") || record.is(SOURCE, "mcp");
    // `/side` opens a fork in a panel. The pane's own conversation stays beside it.
    let is_side_chat = record.is(THREAD_SOURCE, "tui_side_chat");
    Fact::header(record.text(CWD), is_sub_agent || is_headless || is_side_chat, record.text(VERSION))
}

/// Reads a record of the earliest versions, which have no events, and no `payload` around the header or the items.
fn read_bare(kind: Option<&str>, record: &Fields, context: &mut Context) -> Option<Fact> {
    if context.session.is_none() {
        if kind.is_some() || !record.has(TIMESTAMP) {
            return None;
        }
        context.session = Some(SessionId::parse_uuid(&record.text(BARE_ID)?)?);
        return Some(Fact::header(None, false, None));
    }
    match (kind?, record.text(BARE_ROLE).as_deref()) {
        ("message", Some("user")) if !record.text(BARE_TEXT).is_some_and(|text| is_injected(&text)) => {
            Some(read_prompt(record, BARE_TEXT, context))
        }
        ("message", Some("assistant")) => Some(Fact::Answered),
        (kind, _) if is_tool_call(kind) => Some(Fact::Progress),
        _ => None,
    }
}

/// A session may be resumed in another directory, or moved to one. Each turn says where it runs.
fn read_directory(record: &Fields, slot: Slot, emit: &mut dyn FnMut(Fact)) {
    if let Some(directory) = record.text(slot) {
        emit(Fact::Directory { cwd: directory.as_ref().into() });
    }
}

/// Reads an `event_msg` record whose payload has the type `event`.
fn read_event(event: &str, record: &Fields, context: &mut Context) -> Option<Fact> {
    match event {
        "task_started" | "turn_started" => {
            context.turn = record.text(TURN).map(String::from);
            context.turn_has_error = false;
            Some(Fact::Opening)
        }
        "user_message" => Some(read_prompt(record, MESSAGE, context)),
        "item_completed" if record.is(ITEM_TYPE, "UserMessage") => Some(read_prompt(record, ITEM_TEXT, context)),
        // A review logs its sub-agent's start, and its own end.
        "item_completed" if record.is(ITEM_TYPE, "EnteredReviewMode") => {
            context.outer_turn = record.text(TURN).map(String::from);
            None
        }
        "agent_message" if record.is(PHASE, "commentary") => Some(Fact::Progress),
        // Older versions report a compaction as if the model had said this.
        "agent_message" if record.is(MESSAGE, "Compact task completed") => None,
        "agent_message" => Some(Fact::Answered),
        // Older versions log the error apart from the turn's end.
        "error" => {
            context.turn_has_error = true;
            None
        }
        "task_complete" | "turn_complete" if is_about_latest_turn(record, context) => {
            let has_failed = record.has(ERROR) || (context.turn_has_error && !record.has(LAST_MESSAGE));
            Some(Fact::End(if has_failed { Outcome::Failed } else { Outcome::Completed }))
        }
        "turn_aborted" if is_about_latest_turn(record, context) => Some(Fact::End(Outcome::Interrupted)),
        _ => None,
    }
}

/// Reads the prompt whose text is in `slot`.
fn read_prompt(record: &Fields, slot: Slot, context: &mut Context) -> Fact {
    Fact::Unmarked(context.prompt(record.text(slot).as_deref(), PromptText::AsTyped))
}

/// Whether a record names the latest turn, or none.
///
/// The end of one turn may be logged after the start of the next, and must not end that one.
fn is_about_latest_turn(record: &Fields, context: &Context) -> bool {
    match (record.text(TURN), &context.turn) {
        (Some(named), Some(latest)) => named == latest.as_str() || context.outer_turn.as_deref() == Some(&named),
        _ => true,
    }
}
