//! Splits a transcript's bytes into records and damage, and feeds both to the agent's outline.

use super::diagnosis::Diagnosis;
use super::edit::Edit;
use super::outline::{Damage, Outline, Record, Repair, in_file};
use super::rewind::{NoRewind, Rewind};
use super::salvage::salvage;
use super::turn_starts::TurnStart;
use crate::json::{Line, Lines, Tape, without_bom};
use crate::model::SessionId;

/// How many levels of a record are indexed. No outline looks deeper.
const DEPTH: usize = 5;

/// The number of a line that is too long to hold. It may be a valid record, so the transcript cannot be judged.
#[derive(Debug, PartialEq)]
pub struct LineTooLong(pub u64);

/// Reads one transcript, and then answers what is wrong with it and how to change it.
pub struct Examiner {
    lines: Lines,
    reader: LineReader,
}

impl Examiner {
    pub fn new(agent: &'static dyn Repair) -> Self {
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = agent.allows_nan();
        let reader = LineReader { agent, tape, outline: agent.new_outline(), first_overlong_line: None };
        Self { lines: Lines::default(), reader }
    }

    /// Takes the next bytes of the transcript, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.lines.feed(bytes, &mut |line| self.reader.read(&line));
    }

    /// Takes a last line that has no line end. A file that may still grow must not be finished.
    pub fn finish(&mut self) {
        self.lines.finish(&mut |line| self.reader.read(&line));
    }

    /// How many bytes have been fed.
    pub fn fed(&self) -> u64 {
        self.lines.fed()
    }

    /// See [`Outline::suspect_messages`].
    pub fn suspect_messages(&self) -> Vec<&str> {
        self.reader.outline.suspect_messages()
    }

    /// See [`Outline::diagnose`].
    pub fn diagnose(&self) -> Result<Diagnosis, LineTooLong> {
        match self.reader.first_overlong_line {
            Some(line) => Err(LineTooLong(line)),
            None => Ok(self.reader.outline.diagnose(self.fed())),
        }
    }

    /// See [`Outline::repair`].
    pub fn repair(&self, session: Option<&SessionId>) -> Edit {
        self.reader.outline.repair(self.fed(), session)
    }

    /// See [`Outline::rewind`].
    pub fn rewind(&self, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        self.reader.outline.rewind(self.fed(), turns, keep)
    }
}

/// Hands each line to the outline, as a record or as damage.
struct LineReader {
    agent: &'static dyn Repair,
    tape: Tape,
    outline: Box<dyn Outline>,
    first_overlong_line: Option<u64>,
}

impl LineReader {
    fn read(&mut self, line: &Line) {
        let Some(bytes) = line.bytes else {
            self.first_overlong_line.get_or_insert(line.number);
            return;
        };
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
            self.outline.add_record(&Record {
                json,
                line: number,
                range: line.start..line.start + bytes.len() as u64,
                is_salvaged: false,
                is_behind_damage: false,
                has_bom,
                is_crlf,
                origin: content_start,
            });
            return;
        }

        // The line is damaged. The outline hears of that first, and then of each whole record within it.
        let spans = salvage(self.agent, &mut self.tape, content);
        let salvaged = spans.iter().map(|span| in_file(content_start, span)).collect();
        self.outline.add_damage(&Damage { line: number, range: line.start..line.end, salvaged });
        for span in spans {
            let range = in_file(content_start, &span);
            let is_behind_damage = !content[..span.start].trim_ascii().is_empty();
            if let Some(json) = self.tape.parse(&content[span]) {
                self.outline.add_record(&Record {
                    json,
                    line: number,
                    origin: range.start,
                    range,
                    is_salvaged: true,
                    is_behind_damage,
                    has_bom,
                    is_crlf,
                });
            }
        }
    }
}
