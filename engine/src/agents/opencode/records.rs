//! Reads the records that `records.sql` makes of OpenCode's rows, for the starts and ends of turns.
//!
//! One assistant row is one call to the model. It yields one record when it is created and another when it is
//! completed. Each record carries what it needs to know of its neighbours, so reading may start anywhere.

use super::OpenCode;
use crate::formats::scan::{Context, Fields, PromptText, RecordParser, Shape, Slot, record_fields};
use crate::model::{Fact, Outcome, Prompt, SessionId, Time};

record_fields! {
    "record" => RECORD,
    "at" => AT,
    // The id of the session in a header, and of the message in a call that began.
    "id" => ID,
    // The fields of a header.
    "directory" => DIRECTORY,
    "parent" => PARENT,
    "version" => VERSION,
    // The fields of a call that began.
    "prompt" => PROMPT,
    "text" => UNANSWERED_TEXT,
    "is_typed" => IS_TYPED,
    "is_first" => IS_FIRST,
    "is_absorbed" => IS_ABSORBED,
    "is_summary" => IS_SUMMARY,
    "after_summary" => AFTER_SUMMARY,
    // The fields of a call that was completed, which has `is_summary` too.
    "finish" => FINISH,
    "error" => ERROR,
    "goes_on" => GOES_ON,
    "is_refused" => IS_REFUSED,
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant: |_| false };

impl RecordParser for OpenCode {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        match record.text(RECORD).as_deref() {
            Some("header") => {
                context.session = record.text(ID).and_then(|id| SessionId::parse(&id));
                emit(Fact::header(record.text(DIRECTORY), record.has(PARENT), record.text(VERSION)));
                // The row is read again when the session is moved, and only a first header counts.
                if let Some(directory) = record.text(DIRECTORY) {
                    emit(Fact::Directory { cwd: directory.as_ref().into() });
                }
            }
            Some("began") => {
                context.turn = record.text(ID).map(String::from);
                read_beginning(record, context, emit);
            }
            Some("completed") => emit(read_completion(record)),
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.integer(AT).map(Time)
    }
}

/// Reads a boolean, which SQLite writes as 0 or 1.
fn flag(record: &Fields, slot: Slot) -> bool {
    record.integer(slot) == Some(1)
}

/// Reads the start of a call to the model. The first call for a typed prompt starts a turn.
fn read_beginning(record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
    // A prompt that was typed during a tool call is absorbed by the turn that is running.
    let answers_new_prompt = flag(record, IS_FIRST) && !flag(record, IS_ABSORBED) && !flag(record, IS_SUMMARY);
    if answers_new_prompt && flag(record, IS_TYPED) {
        emit(Fact::Start(context.prompt(record.text(PROMPT).as_deref(), PromptText::AsTyped)));
        if let Some(text) = record.text(UNANSWERED_TEXT) {
            context.note_prompt(Some(&text));
        }
        return;
    }
    // After an automatic compaction OpenCode prompts itself to go on.
    if answers_new_prompt && flag(record, AFTER_SUMMARY) {
        emit(Fact::Tentative(Prompt { automatic: true, ..Prompt::default() }));
    }
    emit(Fact::Progress);
}

/// Reads the end of a call to the model, which ends the turn unless another call follows.
fn read_completion(record: &Fields) -> Fact {
    match record.text(ERROR).as_deref() {
        Some("MessageAbortedError") => Fact::End(Outcome::Interrupted),
        Some(_) => Fact::End(Outcome::Failed),
        None if record.is(FINISH, "error") => Fact::End(Outcome::Failed),
        None if flag(record, IS_REFUSED) || !record.has(FINISH) => Fact::End(Outcome::Interrupted),
        None if flag(record, GOES_ON) || flag(record, IS_SUMMARY) => Fact::Progress,
        None => Fact::End(Outcome::Completed),
    }
}
