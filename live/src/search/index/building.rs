//! Reading conversations into a new segment.

use std::io;
use std::time::SystemTime;

use camino::Utf8Path;
use paneward_engine::agents::Agent;
use paneward_engine::formats::search::Grams;
use paneward_engine::formats::usage::ModelCall;
use paneward_engine::json::Json;

use super::segment::{Entry, SegmentWriter};
use crate::Error;
use crate::search::catalog::{Conversation, Extent};
use crate::search::lines::{LineReader, read_rows};
use crate::search::logs::Holds;
use crate::search::metering::{CallReader, check_events_exist, read_copied_rows};
use crate::search::progress::Progress;
use crate::search::stamps::Stamper;

/// A longer text would have most grams by chance, and so could be ruled out for no word.
const BLOCK_BYTES: usize = 256 << 10;

/// A conversation that is being written to at this moment is left out.
pub(super) fn build(directory: &Utf8Path, conversations: &[&Conversation], progress: &dyn Progress) -> io::Result<()> {
    let mut builder = Builder { writer: SegmentWriter::create(directory)?, grams: Grams::default(), failure: None };
    for conversation in conversations {
        progress.step();
        let mut stamper = Stamper::default();
        let started = SystemTime::now();
        // The stamps are taken first, so that a write during the reading voids the entry.
        let (Some(own), Some(everything)) =
            (conversation.stamp(Extent::Own, &mut stamper), conversation.stamp(Extent::Everything, &mut stamper))
        else {
            continue;
        };
        if !everything.is_settled_at(started) {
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
            own: own.stamp,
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
        let Some(mut opened) = conversation.open(Extent::Everything)? else { return Ok(Vec::new()) };
        let agent = opened.transcript.profile;
        let mut failure = opened.unlisted.take();
        let mut calls = read_copied_rows(&opened, &mut |error| failure = Some(error));
        failure.map_or(Ok(()), Err)?;
        if opened.transcript.is_in_database() {
            for session in opened.sub_agents_in_rows.iter().chain([&opened.transcript]) {
                read_rows(
                    session,
                    &mut LogReader { builder: self, agent, holds: Holds::MessagesAndEvents, calls: None },
                )?;
            }
        }
        for log in &opened.logs {
            let call_reader = CallReader::new(opened.transcript.agent, log.holds);
            let mut reader = LogReader { builder: self, agent, holds: log.holds, calls: call_reader };
            log.read(&mut reader)?;
            calls.extend(reader.calls.into_iter().flat_map(CallReader::into_calls));
        }
        check_events_exist(&opened)?;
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
    holds: Holds,
    calls: Option<CallReader>,
}

impl LineReader for LogReader<'_> {
    fn wants(&mut self, _line: &[u8]) -> bool {
        true
    }

    fn take_record(&mut self, record: Json, line: u64) {
        if self.is_plain_text() {
            self.builder.grams.add_value(record, self.holds.source());
        } else {
            self.builder.grams.add_record(self.agent, record);
        }
        self.builder.end_block_if_full();
        if let Some(calls) = &mut self.calls {
            calls.take_record(record, line);
        }
    }

    fn is_plain_text(&self) -> bool {
        self.holds.is_plain_text(self.agent)
    }

    fn take_text(&mut self, text: &str) {
        self.builder.grams.add_plain_text(text, self.holds.source());
        self.builder.end_block_if_full();
    }

    fn is_done(&self) -> bool {
        self.builder.failure.is_some()
    }
}
