//! Bringing a copy's streams up to date with an agent's files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};

use paneward_engine::formats::transcript::Repair;
use paneward_support::files::open_regular;

use super::comparison::{Relation, Snapshot, compare, open_plain, read_from_start, shared_length};
use super::file::CopyFile;
use super::manifest::{Cursor, Kind, Stamp, StreamInfo, short_hash};
use super::sources::SourceFile;
use crate::stores::CHUNK_BYTES;
use crate::stores::files::{is_absent, is_compressed};

/// No more of a log is copied for one commit, so that a long one does not hold up the others.
const SLICE_BYTES: u64 = 64 << 20;
/// A cursor's mark covers this many bytes.
const MARKED_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Progress {
    Done,
    /// More is left to copy.
    Unfinished,
    /// The store's history and the copy's have diverged. Nothing is to be committed.
    Diverged,
}

/// Writes what is new of these files, and commits nothing.
///
/// A file that cannot be opened does not keep the others from being copied. Its error is put in `skipped`.
pub(super) fn write(
    agent: &'static dyn Repair,
    copy: &mut CopyFile,
    files: &[SourceFile],
    skipped: &mut Option<io::Error>,
) -> io::Result<Progress> {
    let mut progress = Progress::Done;
    for source in files {
        let with_path = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", source.path));
        match open_regular(&source.path) {
            Ok(file) => progress = progress.max(FileSync { agent, copy, source, file }.write().map_err(with_path)?),
            Err(error) if is_absent(&error) => {}
            Err(error) => *skipped = Some(with_path(error)),
        }
        if progress == Progress::Diverged {
            break;
        }
    }
    Ok(progress)
}

struct FileSync<'a> {
    agent: &'static dyn Repair,
    copy: &'a mut CopyFile,
    source: &'a SourceFile,
    file: File,
}

impl FileSync<'_> {
    fn write(&mut self) -> io::Result<Progress> {
        let SourceFile { name, kind, path, .. } = self.source;
        let stamp = Stamp::of(&self.file.metadata()?);
        let known = self.copy.infos().get(name).cloned();
        if let Some(known) = known.as_ref().filter(|known| known.stamp == Some(stamp)) {
            self.finish(Some(stamp), known.cursor);
            return Ok(Progress::Done);
        }
        if let Some(length) = self.source.inherited_bytes {
            return self.write_base(length);
        }

        if kind.is_appended_to() && !is_compressed(path) {
            let copied = self.copy.len_of(name);
            if let Some(cursor) = known.and_then(|known| known.cursor)
                && is_valid(cursor, &self.file)?
            {
                return self.append_lines(cursor.offset, stamp);
            }
            if shared_length(self.copy.read(name), read_from_start(&self.file)?)? == copied {
                return self.append_lines(copied, stamp);
            }
        }
        self.write_changed(stamp)
    }

    /// The inherited bytes never change, so they are copied once.
    fn write_base(&mut self, length: u64) -> io::Result<Progress> {
        let SourceFile { name, kind, path, .. } = self.source;
        if self.copy.len_of(name) < length {
            self.copy.write(name, 0, open_plain(path, *kind)?.take(length))?;
        }
        self.finish(None, None);
        Ok(Progress::Done)
    }

    /// Appends the whole lines that the file has after `start`, or the next slice of them.
    fn append_lines(&mut self, start: u64, stamp: Stamp) -> io::Result<Progress> {
        let length = self.file.metadata()?.len();
        let limit = length.min(start + SLICE_BYTES);
        let is_finished = limit == length;
        let end = if is_finished { end_of_last_line(&self.file, start, limit)? } else { limit };
        let cursor = cursor_at(end, &self.file, &self.file)?;
        self.file.seek(SeekFrom::Start(start))?;
        let mut lines = (&self.file).take(end - start);
        self.copy.write(&self.source.name, self.copy.len_of(&self.source.name), &mut lines)?;
        if lines.limit() > 0 || !is_valid(cursor, &self.file)? {
            return Err(io::Error::other("it was cut while it was being copied"));
        }
        self.finish(is_finished.then_some(stamp), Some(cursor));
        Ok(if is_finished { Progress::Done } else { Progress::Unfinished })
    }

    /// For a file that was rewritten, or has lost something.
    fn write_changed(&mut self, stamp: Stamp) -> io::Result<Progress> {
        let SourceFile { name, kind, path, .. } = self.source;
        let snapshot = Snapshot::take(open_plain(path, *kind)?, self.copy.directory())?;
        let length = snapshot.file().metadata()?.len();
        let end = if kind.is_appended_to() { end_of_last_line(snapshot.file(), 0, length)? } else { length };
        let copied = self.copy.len_of(name);
        let shared = shared_length(self.copy.read(name), snapshot.read()?)?;

        let relation = if shared == copied {
            Relation::Covers
        } else {
            compare(self.agent, self.copy, name, *kind, &snapshot)?.relation
        };
        let is_followed = match relation {
            Relation::Diverged => return Ok(Progress::Diverged),
            // A last record that lacks its line end would be cut from the copy.
            Relation::Covers if end < length && shared < copied => false,
            Relation::Covers => {
                let (mut file, start) = (snapshot.file(), shared.min(end));
                file.seek(SeekFrom::Start(start))?;
                self.copy.write(name, start, BufReader::with_capacity(CHUNK_BYTES, file).take(end - start))?;
                true
            }
            Relation::Continues(lines) => {
                self.copy.write(name, copied, read_from_start(&lines)?)?;
                true
            }
            Relation::Behind => false,
        };
        let has_cursor = is_followed && kind.is_appended_to() && !is_compressed(path);
        let cursor = if has_cursor { Some(cursor_at(end, snapshot.file(), &self.file)?) } else { None };
        self.finish(Some(stamp), cursor);
        Ok(Progress::Done)
    }

    fn finish(&mut self, stamp: Option<Stamp>, cursor: Option<Cursor>) {
        let SourceFile { name, kind, folder, .. } = self.source;
        if self.copy.len_of(name) > 0 {
            self.copy.set_info(name, StreamInfo { kind: *kind, folder: folder.clone(), stamp, cursor });
        }
    }
}

/// Whether a log of the given kind has only grown since its stream was last written, as far as a glance can tell.
pub(super) fn has_only_grown(info: &StreamInfo, file: &File) -> io::Result<bool> {
    match info.cursor {
        Some(cursor) if info.kind != Kind::History => is_valid(cursor, file),
        _ => Ok(false),
    }
}

/// `contents` has the bytes of `file`.
fn cursor_at(offset: u64, contents: &File, file: &File) -> io::Result<Cursor> {
    let start = offset.saturating_sub(MARKED_BYTES);
    let mut marked = vec![0; (offset - start) as usize];
    contents.read_exact_at(&mut marked, start)?;
    Ok(Cursor { inode: file.metadata()?.ino(), offset, mark: short_hash(&marked) })
}

fn is_valid(cursor: Cursor, file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.len() >= cursor.offset && cursor_at(cursor.offset, file, file)? == cursor)
}

/// The offset after the last line end between `start` and `end`, or else `start`.
fn end_of_last_line(file: &File, start: u64, mut end: u64) -> io::Result<u64> {
    let mut chunk = vec![0; end.saturating_sub(start).min(CHUNK_BYTES as u64) as usize];
    while end > start {
        let from = end.saturating_sub(chunk.len() as u64).max(start);
        let chunk = &mut chunk[..(end - from) as usize];
        file.read_exact_at(chunk, from)?;
        if let Some(newline) = memchr::memrchr(b'\n', chunk) {
            return Ok(from + newline as u64 + 1);
        }
        end = from;
    }
    Ok(start)
}
