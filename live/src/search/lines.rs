//! Reading those lines of a log that may matter, and noting the ones that cannot be read.

use std::ops::ControlFlow;

use camino::Utf8Path;
use memchr::memchr;
use paneward_engine::json::{Json, Line, Lines, Tape};
use paneward_support::text::count;

use crate::Error;
use crate::stores::RecordSink;
use crate::transcripts::{JSON_DEPTH, Transcript};

/// What takes the lines of one log.
pub(super) trait LineReader {
    /// Whether a line may matter. Most do not, and are never parsed.
    fn wants(&mut self, line: &[u8]) -> bool;

    /// `line` counts from 1.
    fn take_record(&mut self, record: Json, line: u64);

    /// Whether the log may have lines that are no JSON. Otherwise they are damage.
    fn is_plain_text(&self) -> bool {
        false
    }

    /// Takes such a line.
    fn take_text(&mut self, _text: &str) {}

    fn is_done(&self) -> bool {
        false
    }
}

/// Passes a stream to a reader. Fails at its end if a line that may matter could not be read, and the reader is not done.
pub(super) fn read_lines(
    path: &Utf8Path,
    stream: impl FnOnce(RecordSink) -> Result<(), Error>,
    reader: &mut impl LineReader,
) -> Result<(), Error> {
    let mut lines = Lines::default();
    let mut parser = Parser::new();
    stream(&mut |chunk| {
        lines.feed(chunk, &mut |line| parser.take(&line, true, reader));
        if reader.is_done() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    lines.finish(&mut |line| parser.take(&line, false, reader));
    match parser.first_fault {
        Some(fault) if !reader.is_done() => Err(fault.explain(path, parser.faults)),
        _ => Ok(()),
    }
}

/// Like [`read_lines`], for a session in a database.
pub(super) fn read_rows(transcript: &Transcript, reader: &mut impl LineReader) -> Result<(), Error> {
    let mut damaged_rows = 0;
    let stream = |sink: RecordSink| {
        transcript.stream(&mut |row| {
            // The query for the history gives null for data that does not parse.
            damaged_rows += u64::from(row.ends_with(b"\"data\":null}\n"));
            sink(row)
        })
    };
    read_lines(transcript.path(), stream, reader)?;
    if damaged_rows == 0 || reader.is_done() {
        return Ok(());
    }
    Err(damaged_rows_error(transcript.path(), damaged_rows))
}

pub(super) fn damaged_rows_error(database: &Utf8Path, rows: u64) -> Error {
    Error::failed(format!("{database} has {}", count(rows, "damaged row")), "see `paneward find --status broken`")
}

enum Fault {
    Zeroed { line: u64 },
    TooLong { line: u64 },
    Damaged { line: u64 },
}

impl Fault {
    fn explain(&self, path: &Utf8Path, faults: u64) -> Error {
        let (mut problem, hint) = match self {
            Self::TooLong { line } => (format!("line {line} of {path} is longer than 64 MiB"), "read it with grep"),
            Self::Zeroed { line } => {
                (format!("line {line} of {path} has been zeroed"), "`paneward recover` may have it")
            }
            Self::Damaged { line } => (format!("line {line} of {path} is damaged"), "see `paneward diagnose`"),
        };
        if faults > 1 {
            problem += &format!(", and {} cannot be read", count(faults - 1, "other line"));
        }
        Error::failed(problem, hint)
    }
}

struct Parser {
    tape: Tape,
    first_fault: Option<Fault>,
    faults: u64,
}

impl Parser {
    fn new() -> Self {
        let mut tape = Tape::new(JSON_DEPTH);
        tape.allows_nan = true;
        Self { tape, first_fault: None, faults: 0 }
    }

    /// A last line without its end may be one that the agent is still writing.
    fn take(&mut self, line: &Line, is_ended: bool, reader: &mut impl LineReader) {
        if reader.is_done() {
            return;
        }
        let Some(content) = line.content() else { return self.note(Fault::TooLong { line: line.number }) };
        // A power cut leaves zeros, in place of lines that may have mattered.
        if memchr(0, content).is_some() && !reader.is_plain_text() {
            self.note(Fault::Zeroed { line: line.number });
        }
        if content.is_empty() || !reader.wants(content) {
            return;
        }
        if let Some(record) = self.tape.parse(content).filter(|record| record.is_object()) {
            return reader.take_record(record, line.number);
        }
        // A crash can leave NULs and a whole record on one line, and one bad byte need not hide the rest of a record.
        let text = String::from_utf8_lossy(content);
        for stretch in text.split('\0').filter(|stretch| !stretch.is_empty()) {
            if let Some(record) = self.tape.parse(stretch.as_bytes()).filter(|record| record.is_object()) {
                reader.take_record(record, line.number);
            } else if reader.is_plain_text() {
                reader.take_text(stretch);
            } else if is_ended && !text.contains('\0') {
                self.note(Fault::Damaged { line: line.number });
            }
        }
    }

    fn note(&mut self, fault: Fault) {
        self.first_fault.get_or_insert(fault);
        self.faults += 1;
    }
}
