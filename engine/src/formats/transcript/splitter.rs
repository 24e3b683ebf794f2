//! Splits a transcript's bytes into records and damage.

use super::outline::{Damage, Record, Repair, TextLine, in_file};
use super::salvage::{first_fragment, salvage};
use crate::json::{Line, Lines, Tape, without_bom};

/// How many levels of a record are indexed. No outline looks deeper.
const DEPTH: usize = 5;

/// The number of a line that is too long to hold. It may be a valid record, so the transcript cannot be judged.
#[derive(Debug, PartialEq)]
pub struct LineTooLong(pub u64);

pub(super) enum Found<'a> {
    Record(&'a Record<'a>),
    Damage(&'a Damage),
    Text(&'a TextLine<'a>),
}

pub(super) struct Splitter {
    lines: Lines,
    reader: LineReader,
}

impl Splitter {
    pub(super) fn new(agent: &'static dyn Repair, wants_digests: bool) -> Self {
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = agent.allows_nan();
        Self { lines: Lines::default(), reader: LineReader { agent, tape, wants_digests, first_overlong_line: None } }
    }

    pub(super) fn feed(&mut self, bytes: &[u8], visit: &mut dyn FnMut(Found)) {
        self.lines.feed(bytes, &mut |line| self.reader.read(&line, visit));
    }

    pub(super) fn finish(&mut self, visit: &mut dyn FnMut(Found)) {
        self.lines.finish(&mut |line| self.reader.read(&line, visit));
    }

    pub(super) fn fed(&self) -> u64 {
        self.lines.fed()
    }

    /// Fails as soon as a line is too long, even if its end is yet to come.
    pub(super) fn check_lines(&self) -> Result<(), LineTooLong> {
        match self.reader.first_overlong_line.or(self.lines.unfinished_overlong_line()) {
            Some(line) => Err(LineTooLong(line)),
            None => Ok(()),
        }
    }
}

struct LineReader {
    agent: &'static dyn Repair,
    tape: Tape,
    wants_digests: bool,
    first_overlong_line: Option<u64>,
}

impl LineReader {
    fn read(&mut self, line: &Line, visit: &mut dyn FnMut(Found)) {
        let Some(bytes) = line.bytes else {
            self.first_overlong_line.get_or_insert(line.number);
            return;
        };
        if self.agent.is_plain_text() {
            let is_ended = line.end > line.start + bytes.len() as u64;
            return visit(Found::Text(&TextLine { bytes, is_ended, wants_digest: self.wants_digests }));
        }
        let content = without_bom(bytes);
        if content.trim_ascii().is_empty() {
            return;
        }
        let number = u32::try_from(line.number).unwrap_or(u32::MAX);
        let bom_bytes = bytes.len() - content.len();
        let content_start = line.start + bom_bytes as u64;
        let has_bom = bom_bytes > 0;
        let is_crlf = bytes.ends_with(b"\r");

        if let Some(json) = self.tape.parse(content)
            && json.is_object()
        {
            visit(Found::Record(&Record {
                json,
                line: number,
                range: line.start..line.start + bytes.len() as u64,
                is_salvaged: false,
                is_behind_damage: false,
                has_bom,
                is_crlf,
                wants_digest: self.wants_digests,
                origin: content_start,
            }));
            return;
        }

        // The line is damaged. That is reported first, and then each whole record within it.
        let spans = salvage(self.agent, &mut self.tape, content);
        let salvaged = spans.iter().map(|span| in_file(content_start, span)).collect();
        visit(Found::Damage(&Damage {
            line: number,
            range: line.start..line.end,
            salvaged,
            first_fragment: first_fragment(content, &spans).map(|at| content_start + at as u64),
            has_line_end: line.end > line.start + bytes.len() as u64,
        }));
        for span in spans {
            let range = in_file(content_start, &span);
            let is_behind_damage = !content[..span.start].trim_ascii().is_empty();
            if let Some(json) = self.tape.parse(&content[span]) {
                visit(Found::Record(&Record {
                    json,
                    line: number,
                    origin: range.start,
                    range,
                    is_salvaged: true,
                    is_behind_damage,
                    has_bom,
                    is_crlf,
                    wants_digest: self.wants_digests,
                }));
            }
        }
    }
}
