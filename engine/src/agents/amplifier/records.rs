//! Reads Amplifier's log, `events.jsonl`, for the starts and ends of turns.

use super::Amplifier;
use crate::formats::scan::{Context, Fields, PromptText, RecordParser, Shape, record_fields};
use crate::model::{Fact, Outcome, Prompt, SessionId, Time};

record_fields! {
    "ts" => TIMESTAMP,
    "schema" => SCHEMA {
        "ver" => SCHEMA_VERSION,
    },
    "event" => EVENT,
    "status" => STATUS,
    "session_id" => SESSION,
    "redaction" => REDACTION {
        "applied" => IS_REDACTED,
    },
    "data" => DATA {
        "parent_id" => PARENT,
        "prompt" => PROMPT,
        "status" => DATA_STATUS,
        "raw" => RAW {
            "working_dir" => WORKING_DIR,
            "project_dir" => PROJECT_DIR,
        },
    },
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant };

/// Only lifecycle events matter, and any record of an unknown version, because that version must be reported.
fn is_irrelevant(record: &Fields) -> bool {
    record.text(EVENT).is_some_and(|event| !is_lifecycle_event(&event))
        && record.text(SCHEMA_VERSION).is_some_and(|version| is_supported(&version))
}

fn is_lifecycle_event(event: &str) -> bool {
    ["session:", "prompt:", "orchestrator:"].iter().any(|prefix| event.starts_with(prefix))
}

fn is_supported(version: &str) -> bool {
    version.split('.').next() == Some("1")
}

impl RecordParser for Amplifier {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        let event = record.text(EVENT);
        if context.session.is_none() && (event.is_some() || record.has(SCHEMA_VERSION)) {
            context.session = record.text(SESSION).and_then(|id| SessionId::parse(&id));
        }
        if let Some(version) = record.text(SCHEMA_VERSION)
            && !is_supported(&version)
        {
            emit(Fact::unsupported("Amplifier log schema", &version));
            return;
        }
        let is_sub_agent = record.has(PARENT);
        match event.as_deref().unwrap_or_default() {
            "session:start" | "session:resume" | "session:fork" => emit(Fact::header(None, is_sub_agent, None)),
            // A sub-agent's turns are not the session's.
            _ if is_sub_agent => {}
            "session:config" => {
                let cwd = record.text(WORKING_DIR).or_else(|| record.text(PROJECT_DIR));
                emit(Fact::header(cwd, false, None));
            }
            "prompt:submit" => emit(Fact::Start(read_prompt(record, context))),
            "orchestrator:complete" => emit(Fact::End(read_outcome(record))),
            "prompt:complete" => emit(Fact::End(Outcome::Completed)),
            "session:end" => emit(Fact::End(Outcome::Interrupted)),
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(TIMESTAMP)?.parse().ok()
    }
}

fn read_prompt(record: &Fields, context: &mut Context) -> Prompt {
    let text = record.text(PROMPT);
    let is_redacted = record.is_true(IS_REDACTED) || text.as_ref().is_some_and(|text| text.contains("REDACTED"));
    let form = if is_redacted { PromptText::MaybeRewritten } else { PromptText::AsTyped };
    context.prompt(text.as_deref(), form)
}

fn read_outcome(record: &Fields) -> Outcome {
    let status = record.text(STATUS).or_else(|| record.text(DATA_STATUS));
    match status.as_deref() {
        Some("success") | None => Outcome::Completed,
        Some("cancelled") => Outcome::Interrupted,
        Some(_) => Outcome::Failed,
    }
}
