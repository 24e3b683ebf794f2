//! Reading a ledger file on all cores, and keeping paneward's own.

pub mod history;
pub mod losses;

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
/// So many sections are read before their entries are folded in, which bounds the memory.
const SECTIONS_PER_BATCH: u64 = 16;

/// Is shown each record of a ledger, in order.
pub type EntryVisitor<'a> = &'a mut dyn FnMut(&Entry) -> Result<(), Error>;

/// Only where each session's line is, is kept. A line is read again when it is printed.
pub struct LedgerFile {
    path: Utf8PathBuf,
    file: Option<File>,
    /// What is appended during the reading is left out.
    length: u64,
    pub ledger: Ledger<Range<u64>>,
    pub malformed: u64,
}

#[derive(Default)]
struct Section {
    entries: Vec<(Entry, Range<u64>)>,
    /// Those that are not among `entries`.
    unidentified: u64,
    malformed: u64,
}

/// Reads the lines that start in a range. An unidentified record may take 3 bytes, far less than its entry does,
/// so it is only counted unless `keeps_unidentified`.
fn read_section(file: &File, range: Range<u64>, length: u64, keeps_unidentified: bool) -> io::Result<Section> {
    let (mut lines, mut tape) = (Lines::starting_at(range.start.saturating_sub(1)), Tape::new(1));
    let (mut section, mut buffer) = (Section::default(), Chunk::new(CHUNK_BYTES / 2));
    let mut take = |line: Line| match range.contains(&line.start).then(|| Entry::read(&line, &mut tape)) {
        Some(Reading::Record(entry)) if !keeps_unidentified && !entry.is_identified() => section.unidentified += 1,
        Some(Reading::Record(entry)) => section.entries.push((entry, line.start..line.end)),
        Some(Reading::Malformed) => section.malformed += 1,
        _ => {}
    };
    while lines.fed() < range.end || range.contains(&lines.whole()) {
        let wanted = if lines.fed() < range.end { range.end + 4096 } else { length }.min(length) - lines.fed();
        let room = buffer.len().min(usize::try_from(wanted).unwrap_or(usize::MAX));
        match file.read_at(&mut buffer[..room], lines.fed())? {
            0 => {
                lines.finish(&mut take);
                break;
            }
            count => lines.feed(&buffer[..count], &mut take),
        }
    }
    Ok(section)
}

fn open(path: &Utf8Path) -> io::Result<Option<File>> {
    let mut file = match open_input(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    if file.metadata()?.is_file() {
        return Ok(Some(file));
    }
    // A pipe cannot be read twice.
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy).map(|_| Some(copy))
}

impl LedgerFile {
    /// A file that does not exist is empty.
    pub fn read(path: &Utf8Path, mut visit: Option<EntryVisitor>) -> Result<Self, Error> {
        let failed = || Error::io(format!("read {path}"));
        let file = open(path).map_err(failed())?;
        let mut read = Self { path: path.to_owned(), file, length: 0, ledger: Ledger::default(), malformed: 0 };
        let Some(file) = &read.file else { return Ok(read) };
        let length = file.metadata().map_err(failed())?.len();
        read.length = length;
        // A visitor sees unidentified records too, which takes more memory for each section.
        let keeps_unidentified = visit.is_some();
        let sections_per_batch = if keeps_unidentified { 1 } else { SECTIONS_PER_BATCH };
        for batch in (0..length).step_by((SECTION_BYTES * sections_per_batch) as usize) {
            let starts: Vec<_> = (0..sections_per_batch)
                .map(|index| batch + index * SECTION_BYTES)
                .filter(|&start| start < length)
                .collect();
            let sections = starts
                .into_par_iter()
                .map(|start| read_section(file, start..length.min(start + SECTION_BYTES), length, keeps_unidentified));
            for section in sections.collect::<io::Result<Vec<_>>>().map_err(failed())? {
                read.malformed += section.malformed;
                read.ledger.unidentified += section.unidentified;
                for (entry, place) in section.entries {
                    if let Some(visit) = &mut visit {
                        visit(&entry)?;
                    }
                    read.ledger.push(entry, place);
                }
            }
        }
        Ok(read)
    }

    /// Reads the file again, and visits the bytes of each record that has no `session_id`.
    pub fn visit_unidentified<E: From<Error>>(&self, mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let Some(file) = self.file.as_ref().filter(|_| self.ledger.unidentified > 0) else { return Ok(()) };
        let (mut lines, mut tape, mut buffer) = (Lines::default(), Tape::new(1), Chunk::new(CHUNK_BYTES));
        loop {
            let room = (self.length - lines.fed()).min(buffer.len() as u64) as usize;
            let count =
                file.read_at(&mut buffer[..room], lines.fed()).map_err(Error::io(format!("read {}", self.path)))?;
            let mut result = Ok(());
            let mut take = |line: Line| {
                if result.is_ok()
                    && let Reading::Record(entry) = Entry::read(&line, &mut tape)
                    && !entry.is_identified()
                {
                    result = visit(line.content().unwrap_or_default());
                }
            };
            if count == 0 {
                lines.finish(&mut take);
                return result;
            }
            lines.feed(&buffer[..count], &mut take);
            result?;
        }
    }

    /// A record's own bytes.
    pub fn record(&self, place: &Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        if let Some(file) = &self.file {
            file.read_exact_at(&mut bytes, place.start).map_err(Error::io(format!("read {}", self.path)))?;
        }
        // A record is an object, and may be too large to copy.
        let start = bytes.iter().position(|&byte| byte == b'{').unwrap_or(0);
        let end = bytes.iter().rposition(|&byte| byte == b'}').map_or(bytes.len(), |last| last + 1);
        bytes.truncate(end);
        bytes.drain(..start.min(end));
        Ok(bytes)
    }
}
