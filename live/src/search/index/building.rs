//! Reading conversations into a new segment.

use std::io;

use camino::Utf8Path;
use paneward_engine::agents::Agent;
use paneward_engine::formats::search::Grams;
use paneward_engine::formats::usage::ModelCall;
use paneward_engine::json::Json;

use super::segment::{Entry, SegmentWriter};
use crate::Error;
use crate::search::catalog::{Conversation, Extent};
use crate::search::lines::{LineReader, read_lines};
use crate::search::logs::{Holds, is_plain_text};
use crate::search::metering::{CallReader, read_copied_rows};
use crate::search::progress::Progress;

/// A longer text would have most grams by chance, and so could be ruled out for no word.
const BLOCK_BYTES: usize = 256 << 10;

/// A conversation that is being written to at this moment is left out.
pub(super) fn build(directory: &Utf8Path, conversations: &[&Conversation], progress: &dyn Progress) -> io::Result<()> {
    let mut builder = Builder { writer: SegmentWriter::create(directory)?, grams: Grams::default(), failure: None };
    for conversation in conversations {
        progress.step();
        // The stamps are taken first, so that a write during the reading voids the entry.
        let (Some(messages), Some(everything)) =
            (conversation.stamp(Extent::Messages), conversation.stamp(Extent::Everything))
        else {
            continue;
        };
        if !messages.is_settled || !everything.is_settled {
            continue;
        }
        let calls = builder.read(conversation).inspect_err(|error| progress.skip(error));
        builder.end_block();
        if let Some(failure) = builder.failure {
            return Err(io::Error::other(failure));
        }
        let entry = Entry {
            session: conversation.session().clone(),
            path: conversation.path(),
            messages: messages.stamp,
            everything: everything.stamp,
            bytes: everything.bytes,
            has_fault: calls.is_err(),
            last_block: 0,
        };
        builder.writer.add_entry(entry, &calls.unwrap_or_default()).map_err(io::Error::other)?;
    }
    builder.writer.finish()
}

struct Builder {
    writer: SegmentWriter,
    grams: Grams,
    /// Why the segment cannot be written.
    failure: Option<rusqlite::Error>,
}

impl Builder {
    /// Adds the conversation's blocks, and returns its calls.
    fn read(&mut self, conversation: &Conversation) -> Result<Vec<ModelCall>, Error> {
        let Some(opened) = conversation.open(Extent::Everything)? else { return Ok(Vec::new()) };
        let transcript = &opened.transcript;
        let agent = transcript.profile;
        let mut calls = read_copied_rows(&opened)?;
        if transcript.is_in_database() {
            let mut reader = LogReader { builder: self, agent, calls: None };
            read_lines(transcript.path(), |sink| transcript.stream(sink), &mut reader)?;
        }
        for log in &opened.logs {
            let mut call_reader = CallReader::new(transcript.agent, log.holds);
            match (log.holds, &mut call_reader) {
                (Holds::Usage, Some(call_reader)) => log.read(call_reader)?,
                (Holds::Usage, None) => {}
                (_, call_reader) => log.read(&mut LogReader { builder: self, agent, calls: call_reader.as_mut() })?,
            }
            calls.extend(call_reader.into_iter().flat_map(CallReader::into_calls));
        }
        Ok(calls)
    }

    fn end_block_if_full(&mut self) {
        if self.grams.bytes() >= BLOCK_BYTES {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        if self.grams.bytes() > 0
            && let Err(error) = self.writer.add_block(&self.grams.take_tokens())
        {
            self.failure = Some(error);
        }
    }
}

struct LogReader<'a> {
    builder: &'a mut Builder,
    agent: &'static dyn Agent,
    calls: Option<&'a mut CallReader>,
}

impl LineReader for LogReader<'_> {
    fn wants(&mut self, _line: &[u8]) -> bool {
        true
    }

    fn take_record(&mut self, record: Json, line: u64) {
        if is_plain_text(self.agent) {
            self.builder.grams.add_value(record);
        } else {
            self.builder.grams.add_record(self.agent, record);
        }
        self.builder.end_block_if_full();
        if let Some(calls) = &mut self.calls {
            calls.take_record(record, line);
        }
    }

    fn take_text(&mut self, text: &str) -> bool {
        if is_plain_text(self.agent) {
            self.builder.grams.add_plain_text(text);
            self.builder.end_block_if_full();
        }
        is_plain_text(self.agent)
    }

    fn is_done(&self) -> bool {
        self.builder.failure.is_some()
    }
}
