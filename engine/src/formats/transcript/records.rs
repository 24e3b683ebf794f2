//! From a transcript's bytes to its records, those that share a line with damage too.

use std::ops::Range;

use super::{Diagnosis, Edit, Format, NoRewind, Outline, Rewind, TurnStart};
use crate::json::{Json, Line, Lines, Tape};
use crate::model::SessionId;

/// No outline looks further into a record.
const DEPTH: usize = 5;

pub struct Record<'a> {
    pub(super) json: Json<'a>,
    pub(super) line: u32,
    /// Its whole line, without the LF, unless it was salvaged.
    pub(super) range: Range<u64>,
    pub(super) is_salvaged: bool,
    /// Damage, or another record, comes before it on its line.
    pub(super) is_behind_damage: bool,
    pub(super) has_bom: bool,
    pub(super) is_crlf: bool,
    /// The offset that spans within `json` count from.
    origin: u64,
}

impl Record<'_> {
    pub(super) fn range_of(&self, value: Json) -> Range<u64> {
        self.origin + value.span().start as u64..self.origin + value.span().end as u64
    }
}

/// A line that is neither blank nor exactly one record.
pub struct Damage {
    pub(super) line: u32,
    /// With its LF.
    pub(super) range: Range<u64>,
    pub(super) salvaged: Vec<Range<u64>>,
}

/// The line's number. It may be a sound record, so it can be neither judged nor set aside.
#[derive(Debug, PartialEq)]
pub struct LineTooLong(pub u64);

pub struct Examiner {
    lines: Lines,
    reader: Reader,
}

struct Reader {
    format: &'static dyn Format,
    tape: Tape,
    outline: Box<dyn Outline>,
    too_long: Option<u64>,
}

impl Examiner {
    pub fn new(format: &'static dyn Format) -> Self {
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = format.allows_nan();
        Self { lines: Lines::default(), reader: Reader { format, tape, outline: format.outline(), too_long: None } }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.lines.feed(bytes, &mut |line| self.reader.take(&line));
    }

    /// A file that may still grow must not be finished.
    pub fn finish(&mut self) {
        self.lines.finish(&mut |line| self.reader.take(&line));
    }

    pub fn fed(&self) -> u64 {
        self.lines.fed()
    }

    pub fn diagnose(&self) -> Result<Diagnosis, LineTooLong> {
        self.reader.too_long.map_or_else(|| Ok(self.reader.outline.diagnose(self.fed())), |line| Err(LineTooLong(line)))
    }

    pub fn repair(&self, session: Option<&SessionId>) -> Edit {
        self.reader.outline.repair(self.fed(), session)
    }

    pub fn rewind(&self, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        self.reader.outline.rewind(self.fed(), turns, keep)
    }
}

impl Reader {
    fn take(&mut self, whole: &Line) {
        let Some(bytes) = whole.bytes else {
            self.too_long.get_or_insert(whole.number);
            return;
        };
        let (line, start) = (u32::try_from(whole.number).unwrap_or(u32::MAX), whole.start);
        let content = crate::json::without_bom(bytes);
        if content.trim_ascii().is_empty() {
            return;
        }
        let (has_bom, is_crlf) = (content.len() < bytes.len(), bytes.ends_with(b"\r"));
        let (range, origin) = (start..start + bytes.len() as u64, start + (bytes.len() - content.len()) as u64);
        if let Some(json) = self.tape.parse(content).filter(|json| json.is_object()) {
            let (is_salvaged, is_behind_damage) = (false, false);
            return self.outline.record(&Record {
                json,
                line,
                range,
                is_salvaged,
                is_behind_damage,
                has_bom,
                is_crlf,
                origin,
            });
        }
        let found = self.salvage(content);
        let place = |span: &Range<usize>| origin + span.start as u64..origin + span.end as u64;
        self.outline.damage(&Damage { line, range: start..whole.end, salvaged: found.iter().map(place).collect() });
        for span in found {
            let (range, is_behind_damage) = (place(&span), !content[..span.start].trim_ascii().is_empty());
            if let Some(json) = self.tape.parse(&content[span]) {
                let origin = range.start;
                self.outline.record(&Record {
                    json,
                    line,
                    range,
                    is_salvaged: true,
                    is_behind_damage,
                    has_bom,
                    is_crlf,
                    origin,
                });
            }
        }
    }

    /// The whole records between runs of NULs, and at either end of other damage.
    fn salvage(&mut self, line: &[u8]) -> Vec<Range<usize>> {
        let (mut found, mut start) = (Vec::new(), 0);
        for stretch in line.split(|&byte| byte == 0) {
            let (mut from, mut to) = (start, start + stretch.len());
            start = to + 1;
            while let Some(span) = self
                .tape
                .parse_start(&line[from..to])
                .map(Json::span)
                .filter(|it| self.is_record(&line[from..][it.clone()]))
            {
                found.push(from + span.start..from + span.end);
                from += span.end;
            }
            let from_the_end = found.len();
            while let Some(span) = last_object(&line[from..to]).filter(|it| self.is_record(&line[from..][it.clone()])) {
                found.push(from + span.start..from + span.end);
                to = from + span.start;
            }
            found[from_the_end..].reverse();
        }
        found
    }

    fn is_record(&mut self, bytes: &[u8]) -> bool {
        self.tape.parse(bytes).is_some_and(|json| self.format.owns(json))
    }
}

/// Where the object that ends `bytes` would start, going by its braces.
fn last_object(bytes: &[u8]) -> Option<Range<usize>> {
    let bytes = Some(bytes.trim_ascii_end()).filter(|bytes| bytes.ends_with(b"}"))?;
    let (mut depth, mut in_string) = (0, false);
    for (at, &byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 => {
                in_string = !in_string
            }
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at..bytes.len()),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}
