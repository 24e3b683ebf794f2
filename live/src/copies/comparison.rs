//! Telling how one of the agent's files differs from its stream in a copy.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use camino::Utf8Path;
use paneward_engine::formats::transcript::{Difference, Examiner, Reading, Repair, continues, difference};
use paneward_engine::json::{Line, Lines, Tape};
use paneward_support::files::open_regular;

use super::file::CopyFile;
use super::manifest::{Kind, short_hash};
use crate::stores::{self, CHUNK_BYTES};
use crate::transcripts::ExaminerWriter;

pub(super) enum Relation {
    /// The file has all that the copy has.
    Covers,
    /// The copy has all that the file has, and more.
    Behind,
    /// The file has lost something, and the agent has since written these lines, which carry on from the copy.
    Continues(File),
    /// Each has messages that the other lacks.
    Diverged,
}

pub(super) struct Comparison {
    pub relation: Relation,
    /// For a history: what the file holds, and what the copy does with any lines that continue it.
    pub readings: Option<(Reading, Reading)>,
}

/// How the store stands to the copy.
#[derive(Clone, Copy, Default)]
pub(super) struct Finding {
    /// How many messages would come from the copy.
    pub messages: u64,
    pub has_diverged: bool,
}

/// One of the agent's files, frozen, so that what is judged is what gets written.
pub(super) struct Snapshot(File);

impl Snapshot {
    pub(super) fn take(source: impl Read, directory: &Utf8Path) -> io::Result<Self> {
        let mut file = tempfile::tempfile_in(directory)?;
        io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, source), &mut file)?;
        Ok(Self(file))
    }

    pub(super) fn file(&self) -> &File {
        &self.0
    }

    pub(super) fn read(&self) -> io::Result<impl BufRead> {
        read_from_start(&self.0)
    }

    /// Whether it is empty or has zeros, as a file of text does after a power failure and never on purpose.
    pub(super) fn is_wiped(&self) -> io::Result<bool> {
        let through_first_zero = self.read()?.skip_until(0)? as u64;
        Ok(self.byte_before(through_first_zero)?.is_none_or(|byte| byte == 0))
    }

    /// `None` at the start, and beyond the end.
    pub(super) fn byte_before(&self, offset: u64) -> io::Result<Option<u8>> {
        let mut byte = [0];
        Ok((offset > 0 && self.0.read_at(&mut byte, offset - 1)? == 1).then_some(byte[0]))
    }
}

pub(super) fn read_from_start(mut file: &File) -> io::Result<impl BufRead> {
    file.rewind()?;
    Ok(BufReader::with_capacity(CHUNK_BYTES, file))
}

/// The file's bytes, as the agent reads them.
pub(super) fn open_plain(path: &Utf8Path, kind: Kind) -> io::Result<Box<dyn Read>> {
    if kind == Kind::File { Ok(Box::new(open_regular(path)?)) } else { Ok(Box::new(UpToDamage(stores::open(path)?))) }
}

/// Ends where a compressed file is cut or zeroed, so that it is judged like a plain one.
struct UpToDamage(Box<dyn Read>);

impl Read for UpToDamage {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            // An error that is not the system's is the decoder's.
            Err(error) if error.raw_os_error().is_none() => {
                self.0 = Box::new(io::empty());
                Ok(0)
            }
            result => result,
        }
    }
}

/// How many bytes the two have in common at their start.
pub(super) fn shared_length(mut one: impl BufRead, mut other: impl BufRead) -> io::Result<u64> {
    let mut shared = 0;
    loop {
        let (ours, theirs) = (one.fill_buf()?, other.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(shared + ours.iter().zip(theirs).take_while(|(our, their)| our == their).count() as u64);
        }
        one.consume(length);
        other.consume(length);
        shared += length as u64;
    }
}

/// Compares a file that does not begin with the whole of the stream `name`.
pub(super) fn compare(
    agent: &'static dyn Repair,
    copy: &CopyFile,
    name: &str,
    kind: Kind,
    source: &Snapshot,
) -> io::Result<Comparison> {
    let relation = match kind {
        Kind::History | Kind::SavedHistory => return compare_histories(agent, copy, name, kind, source),
        Kind::Log | Kind::ChildLog => match new_lines(copy, name, source)? {
            NewLines { lacks_some: false, .. } => Relation::Covers,
            NewLines { count: 0, .. } => Relation::Behind,
            NewLines { file, .. } => Relation::Continues(file),
        },
        Kind::File | Kind::ChildFile | Kind::Rows if looks_whole(copy, name, source)? => Relation::Covers,
        Kind::File | Kind::ChildFile | Kind::Rows | Kind::Base => Relation::Behind,
    };
    Ok(Comparison { relation, readings: None })
}

fn compare_histories(
    agent: &'static dyn Repair,
    copy: &CopyFile,
    name: &str,
    kind: Kind,
    source: &Snapshot,
) -> io::Result<Comparison> {
    let stored = read_history(agent, source.read()?)?;
    let copied = read_history(agent, copy.read(name))?;
    let mut difference = difference(&stored, &copied);
    if kind == Kind::History {
        let NewLines { file, count, lacks_some } = new_lines(copy, name, source)?;
        if difference == Difference::Covers {
            // Records that are no messages matter too, as a compaction does. Only a repair drops them on purpose.
            let is_repaired = stored.diagnosis.faults().count() < copied.diagnosis.faults().count();
            if count == 0 && lacks_some && !is_repaired && stored.digests.len() == copied.digests.len() {
                difference = Difference::Behind;
            }
        } else if count > 0 {
            let merged = read_history(agent, copy.read(name).chain(read_from_start(&file)?))?;
            if continues(&stored, &copied, &merged, count) {
                return Ok(Comparison { relation: Relation::Continues(file), readings: Some((stored, merged)) });
            }
        }
    }
    let relation = match difference {
        Difference::Covers => Relation::Covers,
        Difference::Behind => Relation::Behind,
        Difference::Diverged => Relation::Diverged,
    };
    Ok(Comparison { relation, readings: Some((stored, copied)) })
}

pub(super) fn read_history(agent: &'static dyn Repair, mut bytes: impl Read) -> io::Result<Reading> {
    let mut examiner = Examiner::with_digests(agent);
    io::copy(&mut bytes, &mut ExaminerWriter(&mut examiner))?;
    examiner.finish();
    let diagnosis =
        examiner.diagnose().map_err(|_| io::Error::other("a line is longer than 64 MiB, which is the limit"))?;
    Ok(Reading { digests: examiner.take_digests(), diagnosis })
}

/// Whether the file has a whole record that the stream `name` lacks.
pub(super) fn has_new_records(copy: &CopyFile, name: &str, source: &Snapshot) -> io::Result<bool> {
    Ok(new_lines(copy, name, source)?.count > 0)
}

/// The whole records of a log that its copy lacks.
struct NewLines {
    file: File,
    count: u64,
    /// The copy has records that the log lacks.
    lacks_some: bool,
}

fn new_lines(copy: &CopyFile, name: &str, source: &Snapshot) -> io::Result<NewLines> {
    let mut copied = BTreeSet::new();
    visit_records(copy.read(name), &mut |record| {
        copied.insert(short_hash(record));
        Ok(())
    })?;

    let mut out = BufWriter::new(tempfile::tempfile_in(copy.directory())?);
    let mut unseen = copied.clone();
    let mut count = 0;
    visit_records(source.read()?, &mut |record| {
        let hash = short_hash(record);
        unseen.remove(&hash);
        if copied.contains(&hash) {
            return Ok(());
        }
        count += 1;
        out.write_all(record)?;
        out.write_all(b"\n")
    })?;
    Ok(NewLines { file: out.into_inner()?, count, lacks_some: !unseen.is_empty() })
}

/// Visits each record that has its line end. An agent that goes on after zeros writes its record on their line.
fn visit_records(mut bytes: impl BufRead, visit: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut lines = Lines::default();
    let mut tape = Tape::new(0);
    let mut result = Ok(());
    while result.is_ok() {
        let chunk = bytes.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        lines.feed(chunk, &mut |line: Line| {
            let record = line.content().and_then(|content| content.rsplit(|&byte| byte == 0).next());
            if let Some(record) = record.filter(|record| result.is_ok() && tape.parse(record).is_some()) {
                result = visit(record);
            }
        });
        let length = chunk.len();
        bytes.consume(length);
    }
    result
}

/// Whether a file that the agent rewrites shows none of the signs of a cut or of a power failure.
fn looks_whole(copy: &CopyFile, name: &str, source: &Snapshot) -> io::Result<bool> {
    /// A larger file is judged without being parsed.
    const MAX_PARSED_BYTES: u64 = 1 << 20;
    const ZEROS: [u8; 8] = [0; 8];

    let length = source.file().metadata()?.len();
    if shared_length(copy.read(name), source.read()?)? == length {
        return Ok(false);
    }
    let mut tail = Vec::new();
    let mut file = source.file();
    file.seek(io::SeekFrom::Start(length.saturating_sub(MAX_PARSED_BYTES)))?;
    file.read_to_end(&mut tail)?;
    if name.ends_with(".json") && length <= MAX_PARSED_BYTES {
        let mut tape = Tape::new(0);
        tape.allows_nan = true;
        return Ok(tape.parse(paneward_engine::json::without_bom(&tail)).is_some());
    }
    Ok(!tail.ends_with(&ZEROS[..tail.len().min(ZEROS.len())]))
}
