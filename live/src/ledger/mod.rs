//! Reading a ledger file on all cores, and keeping paneward's own.

pub mod history;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::ledger::{Entry, Ledger, Reading};
use paneward_replay::Chunk;
use rayon::prelude::*;

use crate::Error;
use crate::stores::CHUNK_BYTES;

/// Each core takes a stretch this long at a time.
const STRETCH_BYTES: u64 = 1 << 20;
/// So many stretches are read before their entries are folded in, which bounds the memory.
const STRETCHES_PER_WAVE: u64 = 16;

/// Only where each line is, is kept. A line is read again when it is printed.
pub struct LedgerFile {
    path: Utf8PathBuf,
    file: Option<File>,
    pub ledger: Ledger<Range<u64>>,
    /// Filled only if that was asked for.
    pub unidentified: Vec<Range<u64>>,
    pub malformed: u64,
}

#[derive(Default)]
struct Stretch {
    entries: Vec<(Entry, Range<u64>)>,
    malformed: u64,
}

/// Reads the lines that start in a range.
fn read_stretch(file: &File, range: Range<u64>, length: u64) -> io::Result<Stretch> {
    let (mut lines, mut tape) = (Lines::starting_at(range.start.saturating_sub(1)), Tape::new(1));
    let (mut stretch, mut buffer) = (Stretch::default(), Chunk::new(CHUNK_BYTES / 2));
    let mut take = |line: Line| match range.contains(&line.start).then(|| Entry::read(&line, &mut tape)) {
        Some(Reading::Record(entry)) => stretch.entries.push((entry, line.start..line.end)),
        Some(Reading::Malformed) => stretch.malformed += 1,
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
    Ok(stretch)
}

fn open(path: &Utf8Path) -> io::Result<Option<File>> {
    let mut file = match File::open(path) {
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
    /// `visit` sees each record, in order. A file that does not exist is empty.
    pub fn read(
        path: &Utf8Path,
        keeps_unidentified: bool,
        visit: &mut dyn FnMut(&Entry) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let failed = || Error::io(format!("read {path}"));
        let mut read = Self {
            path: path.to_owned(),
            file: open(path).map_err(failed())?,
            ledger: Ledger::default(),
            unidentified: Vec::new(),
            malformed: 0,
        };
        let Some(file) = &read.file else { return Ok(read) };
        let length = file.metadata().map_err(failed())?.len();
        for wave in (0..length).step_by((STRETCH_BYTES * STRETCHES_PER_WAVE) as usize) {
            let starts: Vec<_> = (0..STRETCHES_PER_WAVE)
                .map(|index| wave + index * STRETCH_BYTES)
                .filter(|&start| start < length)
                .collect();
            let stretches = starts
                .into_par_iter()
                .map(|start| read_stretch(file, start..length.min(start + STRETCH_BYTES), length));
            for stretch in stretches.collect::<io::Result<Vec<_>>>().map_err(failed())? {
                read.malformed += stretch.malformed;
                for (entry, place) in stretch.entries {
                    visit(&entry)?;
                    read.unidentified.extend((keeps_unidentified && !entry.is_identified()).then(|| place.clone()));
                    read.ledger.push(entry, place);
                }
            }
        }
        Ok(read)
    }

    /// A record's own bytes.
    pub fn record(&self, place: &Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file
            .iter()
            .try_for_each(|file| file.read_exact_at(&mut bytes, place.start))
            .map_err(Error::io(format!("read {}", self.path)))?;
        let line = Line { bytes: Some(bytes.strip_suffix(b"\n").unwrap_or(&bytes)), number: 0, start: 0, end: 0 };
        Ok(line.content().unwrap_or_default().to_vec())
    }
}
