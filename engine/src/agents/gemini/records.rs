//! Reads Gemini CLI's log for the starts of turns, and for how they may end.
//!
//! The log is one of edits. A message comes again under its id as its tool calls go on, and other records remove
//! messages. A turn has happened even if its messages were removed, so those records do not matter here.

use super::{Gemini, texts};
use crate::formats::scan::{Context, Fields, Previous, PromptText, RecordParser, Shape, record_fields};
use crate::model::{Fact, Outcome, SessionId, Time};

record_fields! {
    "timestamp" => TIMESTAMP,
    "type" => TYPE,
    "content" => CONTENT {
        "text" => TEXT,
        "functionResponse" => RESPONSE,
    },
    "displayContent" => DISPLAYED {
        "text" => DISPLAYED_TEXT,
    },
    "model" => MODEL,
    "toolCalls" => CALLS {
        "status" => STATUS,
    },
    "$set" => SET {
        "sessionId" => RESUMED_SESSION,
        "messages" => MESSAGES {
            "content" => FIRST_CONTENT {
                "text" => FIRST_TEXT,
            },
        },
    },
    "$patch" => PATCH,
    "sessionId" => SESSION,
    "projectHash" => PROJECT,
    "kind" => KIND,
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant: |_| false };

impl RecordParser for Gemini {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let is_header = record.has(SESSION) && record.has(PROJECT);
        if is_header {
            context.child = Some(record.is(KIND, "subagent"));
            context.previous = Previous::Header;
            emit(Fact::header(None, record.is(KIND, "subagent"), None));
        }
        if is_header || (context.session.is_none() && record.has(RESUMED_SESSION)) {
            let id = record.text(SESSION).or_else(|| record.text(RESUMED_SESSION));
            context.session = id.and_then(|id| SessionId::parse(&id));
        }
        if record.has(PATCH) || record.has(RESUMED_SESSION) {
            context.is_in_copy = false;
        }
        // Earlier versions log the context only as the first of a whole list of messages.
        let fact = match record.text(TYPE).as_deref() {
            None => record.text(FIRST_TEXT).and_then(|text| read_directory(&text, context)),
            Some("user") => read_user(record, context),
            Some("gemini") => read_reply(record, context),
            Some(kind) => read_notice(kind, record, context),
        };
        if let Some(fact) = fact {
            emit(fact);
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

fn read_directory(text: &str, context: &Context) -> Option<Fact> {
    let directory = texts::directory_in(text)?;
    Some(Fact::header(Some(directory.into()), context.child == Some(true), None))
}

/// Gemini CLI changes its history by logging all of the new one, and then removing the old. That copy starts with the
/// context or with a summary.
fn read_user(record: &Fields, context: &mut Context) -> Option<Fact> {
    // Other agents have records of this type too.
    if record.has(RESPONSE) || !record.has(CONTENT) || record.has(SESSION) {
        return None;
    }
    let logged = record.text(CONTENT).or_else(|| record.text(TEXT));
    let text = logged.as_deref().unwrap_or_default();
    if text.starts_with(texts::CONTEXT_TAG) && context.previous == Previous::Header {
        return read_directory(text, context);
    }
    context.is_in_copy |= text.starts_with(texts::CONTEXT_TAG) || texts::is_summary(text);
    if context.is_in_copy || !texts::is_prompt(text) {
        return None;
    }
    context.previous = Previous::Prompt { parent: None };
    let typed = record.text(DISPLAYED_TEXT).or(logged);
    // Queued lines are joined, `@` names a file to insert, and a long paste is typed as a placeholder.
    let is_as_typed = typed.as_ref().is_some_and(|text| !text.contains(['\n', '@']));
    let form = if is_as_typed { PromptText::AsTyped } else { PromptText::MaybeRewritten };
    Some(Fact::Unmarked(context.prompt(typed.as_deref(), form)))
}

fn read_reply(record: &Fields, context: &mut Context) -> Option<Fact> {
    let text = record.text(CONTENT);
    // What a model has written is a string. Copies, and replies that Gemini CLI has made up, are lists.
    if text.is_none() && !record.has(MODEL) {
        return None;
    }
    context.is_in_copy = false;
    let has_text = text.map_or(record.has(TEXT), |text| !text.is_empty());
    let is_answer = has_text && !record.has(STATUS);
    context.previous = if is_answer { Previous::Text } else { Previous::Other };
    Some(if is_answer {
        Fact::Answered
    } else if record.is(STATUS, "cancelled") {
        Fact::Halted(Outcome::Interrupted)
    } else {
        Fact::Progress
    })
}

/// Commands log their notices too, so one that follows an answer says nothing about that turn.
fn read_notice(kind: &str, record: &Fields, context: &Context) -> Option<Fact> {
    let text = record.text(CONTENT).filter(|_| context.previous != Previous::Text)?;
    match kind {
        "info" if text == "Request cancelled." => Some(Fact::End(Outcome::Interrupted)),
        "error" if text.starts_with("[API Error") => Some(Fact::End(Outcome::Failed)),
        "error" => Some(Fact::Halted(Outcome::Failed)),
        _ => None,
    }
}
