//! Reading a ledger file on all cores, without holding its lines in memory.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::ledger::{Entry, Ledger, Reading};
use paneward_support::Chunk;
use paneward_support::files::open_input;
use rayon::prelude::*;

use crate::Error;
use crate::stores::CHUNK_BYTES;

/// Each core takes a section this long at a time.
const SECTION_BYTES: u64 = 1 << 20;
/// So many sections are read before their entries are added to the ledger, which bounds the memory.
const SECTIONS_PER_BATCH: u64 = 16;
/// A read goes this far past its section, which usually completes the section's last line.
const OVERREAD_BYTES: u64 = 4096;

/// Is shown each record of a ledger, in order.
pub type EntryVisitor<'a> = &'a mut dyn FnMut(&Entry) -> Result<(), Error>;

/// A ledger that has been read. Only the position of each session's line is kept, and [`Self::record`] reads it again.
pub struct LedgerFile {
    path: Utf8PathBuf,
    /// `None` if the file does not exist.
    file: Option<File>,
    /// The file's length when it was opened. Whatever is appended later is left out.
    length: u64,
    pub ledger: Ledger<Range<u64>>,
    /// How many lines are not records.
    pub malformed: u64,
}

impl LedgerFile {
    /// A file that does not exist reads as an empty ledger.
    pub fn read(path: &Utf8Path, mut visit: Option<EntryVisitor>) -> Result<Self, Error> {
        let mut ledger = Ledger::default();
        let mut malformed = 0;
        let Some(file) = open_seekable(path).map_err(cannot_read(path))? else {
            return Ok(Self { path: path.to_owned(), file: None, length: 0, ledger, malformed });
        };
        let length = file.metadata().map_err(cannot_read(path))?.len();

        // A visitor sees unidentified records too, which takes more memory for each section.
        let keeps_unidentified = visit.is_some();
        let batch_bytes = if keeps_unidentified { SECTION_BYTES } else { SECTION_BYTES * SECTIONS_PER_BATCH };
        let reader = SectionReader { file: &file, length, keeps_unidentified };
        for batch in split_range(0..length, batch_bytes) {
            for section in reader.read_in_parallel(batch).map_err(cannot_read(path))? {
                malformed += section.malformed;
                ledger.unidentified += section.unidentified;
                for (entry, position) in section.entries {
                    if let Some(visit) = &mut visit {
                        visit(&entry)?;
                    }
                    ledger.push(entry, position);
                }
            }
        }
        Ok(Self { path: path.to_owned(), file: Some(file), length, ledger, malformed })
    }

    /// Reads the file again, and visits the bytes of each record that has no `session_id`.
    pub fn visit_unidentified<E: From<Error>>(&self, mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let Some(file) = &self.file else { return Ok(()) };
        if self.ledger.unidentified == 0 {
            return Ok(());
        }
        let mut lines = Lines::default();
        let mut tape = Tape::new(1);
        let mut buffer = Chunk::new(CHUNK_BYTES);
        loop {
            let bytes = read_up_to(file, &mut buffer, lines.fed()..self.length).map_err(cannot_read(&self.path))?;
            // `Lines` cannot be stopped within a chunk, so the first error is kept and later lines are passed over.
            let mut result = Ok(());
            let mut visit_line = |line: Line| {
                if result.is_ok()
                    && let Reading::Record(entry) = Entry::read(&line, &mut tape)
                    && !entry.is_identified()
                {
                    result = visit(line.content().unwrap_or_default());
                }
            };
            if bytes.is_empty() {
                lines.finish(&mut visit_line);
                return result;
            }
            lines.feed(bytes, &mut visit_line);
            result?;
        }
    }

    /// The JSON object on the line at this position, without the white space around it.
    pub fn record(&self, position: &Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; (position.end - position.start) as usize];
        if let Some(file) = &self.file {
            file.read_exact_at(&mut bytes, position.start).map_err(cannot_read(&self.path))?;
        }
        // The line is trimmed in place, because it may be too large to copy.
        let start = bytes.iter().position(|&byte| byte == b'{').unwrap_or(0);
        let end = bytes.iter().rposition(|&byte| byte == b'}').map_or(bytes.len(), |last| last + 1);
        bytes.truncate(end);
        bytes.drain(..start.min(end));
        Ok(bytes)
    }
}

fn cannot_read(path: &Utf8Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::io(format!("read {path}"))(cause)
}

/// `None` if the file does not exist. A pipe cannot be read twice, so it is copied to a temporary file.
fn open_seekable(path: &Utf8Path) -> io::Result<Option<File>> {
    let mut file = match open_input(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    if file.metadata()?.is_file() {
        return Ok(Some(file));
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    Ok(Some(copy))
}

/// Cuts a range into pieces of `piece_bytes`, of which the last may be shorter.
fn split_range(range: Range<u64>, piece_bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(piece_bytes as usize).map(move |start| start..end.min(start + piece_bytes))
}

/// Reads as much of the range as one call gives and the buffer holds.
fn read_up_to<'a>(file: &File, buffer: &'a mut [u8], range: Range<u64>) -> io::Result<&'a [u8]> {
    let wanted = (range.end - range.start).min(buffer.len() as u64) as usize;
    let count = file.read_at(&mut buffer[..wanted], range.start)?;
    Ok(&buffer[..count])
}

/// What the lines that start in one range of the file hold.
#[derive(Default)]
struct Section {
    entries: Vec<(Entry, Range<u64>)>,
    /// The unidentified records that are not among `entries`.
    unidentified: u64,
    malformed: u64,
}

struct SectionReader<'a> {
    file: &'a File,
    length: u64,
    /// An unidentified record may take 3 bytes in the file and far more as an [`Entry`]. Unless this is set, such
    /// records are only counted.
    keeps_unidentified: bool,
}

impl SectionReader<'_> {
    fn read_in_parallel(&self, batch: Range<u64>) -> io::Result<Vec<Section>> {
        let ranges: Vec<_> = split_range(batch, SECTION_BYTES).collect();
        ranges.into_par_iter().map(|range| self.read(range)).collect()
    }

    /// Reads the lines that start in the range, the last of which may end beyond it.
    fn read(&self, range: Range<u64>) -> io::Result<Section> {
        let mut section = Section::default();
        let mut tape = Tape::new(1);
        let mut add_line = |line: Line| {
            if !range.contains(&line.start) {
                return;
            }
            match Entry::read(&line, &mut tape) {
                Reading::Record(entry) if self.keeps_unidentified || entry.is_identified() => {
                    section.entries.push((entry, line.start..line.end));
                }
                Reading::Record(_) => section.unidentified += 1,
                Reading::Malformed => section.malformed += 1,
                _ => {}
            }
        };

        // The byte before the range shows whether a line starts right at the range's start.
        let mut lines = Lines::starting_at(range.start.saturating_sub(1));
        let mut buffer = Chunk::new(CHUNK_BYTES / 2);
        // `lines.whole()` is the start of the line that is not finished yet.
        while lines.fed() < range.end || range.contains(&lines.whole()) {
            let end = if lines.fed() < range.end { self.length.min(range.end + OVERREAD_BYTES) } else { self.length };
            let bytes = read_up_to(self.file, &mut buffer, lines.fed()..end)?;
            if bytes.is_empty() {
                lines.finish(&mut add_line);
                break;
            }
            lines.feed(bytes, &mut add_line);
        }
        Ok(section)
    }
}
