//! Splits a log into lines as it arrives, and has the agent's parser read each record.

use memchr::memchr;

use super::parser::{Context, RecordParser};
use super::walker::{LineKind, Walker};
use crate::model::{Fact, SessionId, Time};

/// Turns the bytes of one log into facts.
pub struct Scanner {
    parser: &'static dyn RecordParser,
    walker: Walker,
    context: Context,
    fed_bytes: u64,
    /// How many of the fed bytes are in lines that have ended.
    whole_line_bytes: u64,
    malformed_lines: u64,
}

impl Scanner {
    pub fn new(parser: &'static dyn RecordParser, context: Context) -> Self {
        let walker = Walker::new(parser.shape());
        Self { parser, walker, context, fed_bytes: 0, whole_line_bytes: 0, malformed_lines: 0 }
    }

    /// Takes the next bytes of the log, cut anywhere. `emit` gets each fact with its record's own timestamp.
    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut dyn FnMut(Fact, Option<Time>)) {
        while let Some(rest) = self.feed_line(bytes, emit) {
            bytes = rest;
        }
    }

    /// Like [`Self::feed`], but stops at the first line end. Returns the bytes after that, or `None` if there is none.
    #[inline]
    pub fn feed_line<'a>(&mut self, bytes: &'a [u8], emit: &mut dyn FnMut(Fact, Option<Time>)) -> Option<&'a [u8]> {
        let Some(end) = memchr(b'\n', bytes) else {
            self.walker.feed(bytes);
            self.fed_bytes += bytes.len() as u64;
            return None;
        };
        self.walker.feed(&bytes[..end]);
        self.end_line(emit);
        self.fed_bytes += end as u64 + 1;
        self.whole_line_bytes = self.fed_bytes;
        Some(&bytes[end + 1..])
    }

    /// The start of the prompt in the latest line, if the context [keeps prompts](Context::keeps_prompts).
    pub fn take_prompt(&mut self) -> Option<String> {
        self.context.prompt_start.take()
    }

    /// Ignores the rest of the current line, as is needed when reading starts in the middle of a file.
    pub fn skip_line(&mut self) {
        self.walker.skip_line();
    }

    /// Takes a last line that has no line end. A log that may still grow must not be finished.
    pub fn finish(&mut self, emit: &mut dyn FnMut(Fact, Option<Time>)) {
        self.end_line(emit);
    }

    fn end_line(&mut self, emit: &mut dyn FnMut(Fact, Option<Time>)) {
        match self.walker.line_kind() {
            LineKind::Record => {
                let fields = self.walker.fields();
                let parser = self.parser;
                parser.read(fields, &mut self.context, &mut |fact| emit(fact, parser.timestamp(fields)));
            }
            LineKind::Malformed => self.malformed_lines += 1,
            LineKind::Ignored => {}
        }
        self.walker.reset();
    }

    /// How many bytes have been fed.
    pub fn fed(&self) -> u64 {
        self.fed_bytes
    }

    /// How many bytes have been fed, up to the end of the last whole line.
    pub fn whole(&self) -> u64 {
        self.whole_line_bytes
    }

    /// How many lines were malformed since the last call.
    pub fn take_malformed(&mut self) -> u64 {
        std::mem::take(&mut self.malformed_lines)
    }

    /// The id of the latest turn, in a format that gives turns ids.
    pub fn turn(&self) -> Option<&str> {
        self.context.turn.as_deref()
    }

    /// The session that the records so far have named.
    pub fn session(&self) -> Option<&SessionId> {
        self.context.session.as_ref()
    }
}
