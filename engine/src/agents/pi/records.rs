//! Reads pi's records for the starts and ends of turns. A message is logged whole, once it has ended.

use super::{FORMAT_VERSION, Pi};
use crate::formats::scan::{Context, Fields, PromptText, RecordParser, Shape, record_fields};
use crate::model::{Fact, Millis, Outcome, Prompt, SessionId, Time};

/// A prompt that was submitted within this long after a tool's result was still in time to join that turn.
const JOINS_WITHIN: Millis = 1_000;

record_fields! {
    "type" => TYPE,
    "id" => ID,
    "parentId" => PARENT,
    "timestamp" => AT,
    "version" => VERSION,
    "cwd" => CWD,
    "message" => _MESSAGE {
        "role" => ROLE,
        "stopReason" => STOP_REASON,
        "timestamp" => MADE_AT,
        "content" => CONTENT {
            "text" => TEXT,
            "arguments" => TOOL_ARGUMENTS,
        },
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant: |_| false };

impl RecordParser for Pi {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        if starts_branch(record, context) {
            emit(Fact::Branch);
        }
        match (record.text(TYPE).as_deref(), record.text(ROLE).as_deref()) {
            (Some("session"), _) if record.has(ID) => emit(read_header(record, context)),
            (Some("message"), Some("user")) => emit(read_prompt(record, context)),
            (Some("message"), Some("assistant")) => {
                context.tool_result_at = None;
                emit(read_reply(record));
            }
            (Some("message"), Some("toolResult")) => context.tool_result_at = record.integer(MADE_AT),
            // An extension's message may set the model to work.
            (Some("custom_message"), _) | (Some("message"), Some("custom" | "hookMessage")) => {
                emit(Fact::Tentative(Prompt { automatic: true, ..Prompt::default() }));
            }
            // pi takes a failed reply out of the history just before it tries again.
            (Some("context_edit"), _) if std::mem::take(&mut context.turn_has_error) => emit(Fact::Progress),
            _ => {}
        }
        if record.has(ROLE) {
            context.turn_has_error = record.is(STOP_REASON, "error") || record.is(STOP_REASON, "length");
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        Time::parse_loosely(&record.text(AT)?).ok()
    }
}

/// Whether the record follows another than the one before it, as after `/tree`.
fn starts_branch(record: &Fields, context: &mut Context) -> bool {
    let Some(id) = record.text(ID).filter(|_| !record.is(TYPE, "session")) else { return false };
    let is_branch = !context.last_record.is_empty() && !record.is(PARENT, &context.last_record);
    context.last_record.replace_range(.., &id);
    is_branch
}

fn read_header(record: &Fields, context: &mut Context) -> Fact {
    context.session = record.text(ID).and_then(|id| SessionId::parse(&id));
    match record.integer(VERSION) {
        Some(version) if version > FORMAT_VERSION => Fact::unsupported("pi's format", &version.to_string()),
        _ => Fact::header(record.text(CWD), false, None),
    }
}

fn read_prompt(record: &Fields, context: &mut Context) -> Fact {
    let text = record.text(TEXT).or_else(|| record.text(CONTENT));
    // pi puts a skill, or a file from its command line, in front of the text.
    let is_expanded = text.as_ref().is_some_and(|text| text.starts_with("<skill ") || text.starts_with("<file "));
    let prompt =
        context.prompt(text.as_deref(), if is_expanded { PromptText::MaybeRewritten } else { PromptText::AsTyped });
    // A prompt also follows a tool's result if pi was killed there, but was then submitted much later.
    match (context.tool_result_at, record.integer(MADE_AT)) {
        (Some(result_at), Some(submitted_at)) if submitted_at <= result_at.saturating_add(JOINS_WITHIN) => {
            Fact::Joining(prompt)
        }
        _ => Fact::Start(prompt),
    }
}

fn read_reply(record: &Fields) -> Fact {
    match record.text(STOP_REASON).as_deref() {
        Some("aborted") => Fact::End(Outcome::Interrupted),
        Some("error") => Fact::Halted(Outcome::Failed),
        // Some providers say "stop" although they have called a tool.
        _ if record.has(TOOL_ARGUMENTS) => Fact::Progress,
        Some("stop") => Fact::End(Outcome::Completed),
        // If the context was full, pi compacts it and tries again.
        Some("length") => Fact::Halted(Outcome::Completed),
        _ => Fact::Progress,
    }
}
