//! One copy: named streams of bytes, in a file that is only appended to, or else replaced whole.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_support::files::{open_regular, open_regular_with};
use paneward_support::text::to_json;

use super::frames::{CopyError, Frame, Payload, Position, find_in_labels, read_frame, write_frame};
use super::manifest::{Label, Stamp, StreamInfo, Subject, stays_below};

/// A frame holds at most this much of a stream.
const BLOCK_BYTES: u64 = 1 << 20;
/// Frames of single turns compress badly. They are packed once they add a quarter to the file, and this much more.
const SLACK_BYTES: u64 = 4 << 10;

/// The part of a stream that is in one frame.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    /// How much of the frame the stream still has.
    length: u64,
    frame_length: u64,
    payload: Payload,
}

#[derive(Clone, Default)]
struct Stream(Vec<Extent>);

impl Stream {
    fn len(&self) -> u64 {
        self.0.last().map_or(0, |last| last.offset + last.length)
    }

    fn write_at(&mut self, offset: u64, length: u64, payload: Payload) {
        self.0.truncate(self.0.partition_point(|extent| extent.offset < offset));
        if let Some(last) = self.0.last_mut() {
            last.length = offset - last.offset;
        }
        self.0.push(Extent { offset, length, frame_length: length, payload });
    }
}

/// What a copy holds. It stays valid for as long as nothing else writes to the file.
pub(super) struct Index {
    subject: Subject,
    streams: BTreeMap<String, Stream>,
    infos: BTreeMap<String, StreamInfo>,
    committed: Position,
    /// The file's length after it was last written in one go.
    compact_length: u64,
    stamp: Option<Stamp>,
}

/// An open copy. Changes count once they are committed; after an error, the copy must be opened again.
pub(super) struct CopyFile {
    path: Utf8PathBuf,
    file: File,
    index: Index,
    /// `None` until something is written.
    end: Option<Position>,
    changed_infos: BTreeMap<String, StreamInfo>,
    is_subject_changed: bool,
}

/// Opening and reading.
impl CopyFile {
    /// Checks the whole file, unless `known` is its index already. `None` if nothing was ever committed there.
    pub(super) fn open(path: &Utf8Path, known: Option<Index>) -> Result<Option<Self>, CopyError> {
        let file = match open_regular(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = file.metadata()?;
        let index = match known.filter(|known| known.stamp == Some(Stamp::of(&metadata))) {
            Some(known) => Some(known),
            None => read_index(&file, metadata.len())?,
        };
        Ok(index.map(|index| Self::new(path, file, Index { stamp: Some(Stamp::of(&metadata)), ..index })))
    }

    /// Starts a copy in place of whatever is at the path.
    pub(super) fn create(path: &Utf8Path, subject: Subject) -> io::Result<Self> {
        let file =
            open_regular_with(path, File::options().read(true).write(true).create(true).truncate(true).mode(0o600))?;
        Ok(Self { is_subject_changed: true, ..Self::new(path, file, Index::empty(subject)) })
    }

    fn new(path: &Utf8Path, file: File, index: Index) -> Self {
        Self {
            path: path.to_owned(),
            file,
            index,
            end: None,
            changed_infos: BTreeMap::new(),
            is_subject_changed: false,
        }
    }

    pub(super) fn into_index(self) -> Index {
        self.index
    }

    pub(super) fn subject(&self) -> &Subject {
        &self.index.subject
    }

    /// The directory that the copy is in, which is the place for temporary files that hold its text.
    pub(super) fn directory(&self) -> &Utf8Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(super) fn infos(&self) -> &BTreeMap<String, StreamInfo> {
        &self.index.infos
    }

    pub(super) fn is_empty(&self) -> bool {
        self.index.streams.is_empty()
    }

    /// A stream that does not exist is empty.
    pub(super) fn len_of(&self, name: &str) -> u64 {
        self.index.streams.get(name).map_or(0, Stream::len)
    }

    pub(super) fn read(&self, name: &str) -> StreamReader<'_> {
        StreamReader::new(&self.file, self.index.streams.get(name).map_or(&[], |stream| &stream.0))
    }
}

/// Writing.
impl CopyFile {
    /// Cuts the stream to `offset`, and appends all of `bytes`.
    pub(super) fn write(&mut self, name: &str, mut offset: u64, mut bytes: impl Read) -> io::Result<()> {
        debug_assert!(offset <= self.len_of(name), "a stream has no holes");
        // A buffer that grows would end up twice as large. Pages that are never written take no memory.
        let mut block = Vec::with_capacity(BLOCK_BYTES as usize);
        loop {
            block.clear();
            let length = bytes.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? as u64;
            if length == 0 && offset == self.len_of(name) {
                return Ok(());
            }
            self.write_block(name, offset, length, &zstd::bulk::compress(&block, zstd::DEFAULT_COMPRESSION_LEVEL)?)?;
            offset += length;
        }
    }

    pub(super) fn set_info(&mut self, name: &str, info: StreamInfo) {
        if self.index.infos.get(name) != Some(&info) {
            self.index.infos.insert(name.to_owned(), info.clone());
            self.changed_infos.insert(name.to_owned(), info);
        }
    }

    pub(super) fn set_subject(&mut self, subject: Subject) {
        self.is_subject_changed |= self.index.subject != subject;
        self.index.subject = subject;
    }

    /// Makes all changes durable together.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        if self.end.is_none() && self.changed_infos.is_empty() && !self.is_subject_changed {
            return Ok(());
        }
        let is_first = self.index.committed.offset == 0;
        let subject = std::mem::take(&mut self.is_subject_changed).then(|| Box::new(self.index.subject.clone()));
        let label = Label::Commit { subject, streams: std::mem::take(&mut self.changed_infos), is_compact: is_first };
        let end = self.append(&label, &[])?.end;
        self.file.sync_data()?;
        if is_first {
            self.index.compact_length = end.offset;
            File::open(self.directory())?.sync_all()?;
        }
        self.index.committed = end;
        self.index.stamp = Some(Stamp::of(&self.file.metadata()?));
        self.end = None;
        Ok(())
    }

    /// Rewrites the file in large frames, once small ones and replaced bytes have made it much larger than it need be.
    pub(super) fn compact_if_due(self) -> io::Result<Self> {
        let Index { committed, compact_length, .. } = self.index;
        if committed.offset <= compact_length + compact_length / 4 + SLACK_BYTES || self.is_mostly_full_blocks() {
            return Ok(self);
        }
        let temporary = self.path.with_extension("new");
        let compacted = self.write_compacted(&temporary).and_then(|compacted| {
            std::fs::rename(&temporary, &self.path)?;
            File::open(self.directory())?.sync_all()?;
            Ok(Self { path: self.path.clone(), ..compacted })
        });
        if compacted.is_err() {
            // It may never have been made, and the next compaction replaces one that stays.
            let _ = std::fs::remove_file(&temporary);
        }
        compacted
    }

    /// The first copy of a long transcript takes many commits, and leaves nothing to pack.
    fn is_mostly_full_blocks(&self) -> bool {
        let extents = self.index.streams.values().flat_map(|stream| &stream.0);
        let packed: u64 = extents.filter(|extent| extent.is_full()).map(|extent| extent.payload.len()).sum();
        self.index.committed.offset <= packed + packed / 4
    }

    fn write_compacted(&self, path: &Utf8Path) -> io::Result<Self> {
        let mut compacted = Self::create(path, self.index.subject.clone())?;
        for (name, Stream(extents)) in &self.index.streams {
            for run in extents.chunk_by(|extent, next| !extent.is_full() && !next.is_full()) {
                match run {
                    [full] if full.is_full() => {
                        compacted.write_block(name, full.offset, full.length, &full.payload.read(&self.file)?)?;
                    }
                    _ => compacted.write(name, run[0].offset, StreamReader::new(&self.file, run))?,
                }
            }
        }
        for (name, info) in &self.index.infos {
            compacted.set_info(name, info.clone());
        }
        compacted.commit()?;
        Ok(compacted)
    }

    fn write_block(&mut self, name: &str, offset: u64, length: u64, compressed: &[u8]) -> io::Result<()> {
        let frame = self.append(&Label::Data { stream: name.to_owned(), offset, length }, compressed)?;
        self.index.streams.entry(name.to_owned()).or_default().write_at(offset, length, frame.payload);
        Ok(())
    }

    fn append(&mut self, label: &Label, payload: &[u8]) -> io::Result<Frame> {
        let start = match self.end {
            Some(end) => end,
            None => self.start_writing()?,
        };
        let frame = write_frame(&self.file, start, to_json(label).as_bytes(), payload)?;
        self.end = Some(frame.end);
        Ok(frame)
    }

    /// Takes away what an earlier writer has left uncommitted.
    fn start_writing(&mut self) -> io::Result<Position> {
        self.file = open_regular_with(&self.path, File::options().read(true).write(true))?;
        self.index.stamp = None;
        if self.file.metadata()?.len() > self.index.committed.offset {
            self.file.set_len(self.index.committed.offset)?;
            // A power cut could otherwise leave new frames followed by old ones.
            self.file.sync_data()?;
        }
        Ok(self.index.committed)
    }
}

impl Extent {
    fn is_full(&self) -> bool {
        self.length == BLOCK_BYTES
    }
}

impl Index {
    fn empty(subject: Subject) -> Self {
        let (streams, infos) = Default::default();
        Self { subject, streams, infos, committed: Position::default(), compact_length: 0, stamp: None }
    }
}

/// What the copy was first made of. This is quick for a copy of any size, since no payload is read or checked.
pub(super) fn first_subject(path: &Utf8Path) -> Option<Subject> {
    find_in_labels(&open_regular(path).ok()?, |label| match serde_json::from_slice(label).ok()? {
        Label::Commit { subject, .. } => Some(*subject?),
        Label::Data { .. } => None,
    })
}

fn read_index(file: &File, length: u64) -> Result<Option<Index>, CopyError> {
    let mut index: Option<Index> = None;
    let mut uncommitted = Vec::new();
    let mut start = Position::default();
    while let Some(frame) = read_frame(file, length, start)? {
        let damage = || CopyError::Damaged(start.offset);
        match serde_json::from_slice(&frame.label).map_err(|_| damage())? {
            Label::Data { stream, offset, length } => uncommitted.push((stream, offset, length, frame.payload)),
            Label::Commit { subject, streams, is_compact } => {
                let mut next = match (index.take(), subject) {
                    (Some(index), Some(subject)) => Index { subject: *subject, ..index },
                    (Some(index), None) => index,
                    (None, subject) => Index::empty(*subject.ok_or_else(damage)?),
                };
                for (name, offset, length, payload) in uncommitted.drain(..) {
                    let stream = next.streams.entry(name).or_default();
                    if offset > stream.len() || length > BLOCK_BYTES {
                        return Err(damage());
                    }
                    stream.write_at(offset, length, payload);
                }
                let is_safe = |(name, info): (&String, &StreamInfo)| stays_below(&info.folder.join(name));
                if !streams.iter().all(is_safe) || !stays_below(&next.subject.entry) {
                    return Err(damage());
                }
                next.infos.extend(streams);
                next.committed = frame.end;
                if is_compact {
                    next.compact_length = frame.end.offset;
                }
                index = Some(next);
            }
        }
        start = frame.end;
    }
    Ok(index)
}

/// Reads a stream, one frame at a time.
pub(super) struct StreamReader<'a> {
    file: &'a File,
    extents: std::slice::Iter<'a, Extent>,
    block: io::Cursor<Vec<u8>>,
}

impl<'a> StreamReader<'a> {
    fn new(file: &'a File, extents: &'a [Extent]) -> Self {
        Self { file, extents: extents.iter(), block: io::Cursor::default() }
    }
}

impl BufRead for StreamReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.block.fill_buf()?.is_empty()
            && let Some(extent) = self.extents.next()
        {
            let mut block = zstd::bulk::decompress(&extent.payload.read(self.file)?, extent.frame_length as usize)?;
            if block.len() as u64 != extent.frame_length {
                return Err(io::Error::new(ErrorKind::InvalidData, "a frame of the copy is shorter than it says"));
            }
            block.truncate(extent.length as usize);
            self.block = io::Cursor::new(block);
        }
        self.block.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.block.consume(amount);
    }
}

impl Read for StreamReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.block.read(buffer)
    }
}
