//! Reading what is new in a log or a database, for its file writes.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};

use camino::Utf8PathBuf;
use paneward_engine::Write;
use paneward_engine::formats::writes::{Rows, WriteContext, WriteReader};
use paneward_engine::json::without_bom;
use paneward_engine::json::{Line, Lines, MAX_LINE_BYTES};
use paneward_engine::links::HORIZON;
use paneward_support::Chunk;
use paneward_support::files::{open_regular, read_small, refuse_special_file};
use rusqlite::{OptionalExtension, params};

use super::git::resolve;
use super::sources::{Kind, Source};
use crate::clock::from_system;
use crate::stores::{self, CHUNK_BYTES, MAX_HEADER_BYTES, database, files};
use crate::wall_time;

/// An event holds no more writes than this.
const BATCH_WRITES: usize = 1024;

/// How far a source has been read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Cursor {
    pub position: i64,
    /// A log's inode, or a hash of how a database's files stood.
    pub identity: i64,
}

pub(crate) struct SourceReader {
    pub cursors: BTreeMap<Utf8PathBuf, Cursor>,
    /// No more than this is read from the end of a log at a time.
    pub reach: u64,
}

/// What came of reading one source.
#[derive(Default)]
pub(crate) struct ReadOutcome {
    pub has_moved: bool,
    /// Records that may have held a write, and are damaged or too large.
    pub unreadable_records: u64,
    /// What lay beyond the reader's reach.
    pub skipped_bytes: u64,
}

type Emit<'a> = &'a mut dyn FnMut(Vec<Write>);

/// Empties the batch into events of one session each, which bounds the pairs that one event can yield.
fn send_batch(batch: &mut Vec<Write>, send: Emit) {
    batch.sort_by(|one, other| one.session.cmp(&other.session));
    for of_session in batch.chunk_by(|one, other| one.session == other.session) {
        for writes in of_session.chunks(BATCH_WRITES) {
            send(writes.to_vec());
        }
    }
    batch.clear();
}

impl SourceReader {
    pub(crate) fn read(&mut self, source: &Source, send: Emit) -> io::Result<ReadOutcome> {
        let (mut batch, horizon) = (Vec::new(), wall_time() - HORIZON);
        let mut emit = |writes: Vec<Write>| {
            for write in writes.into_iter().filter(|write| write.at.is_none_or(|at| at >= horizon)) {
                batch.push(Write { path: resolve(&write.path), cwd: write.cwd.as_ref().map(resolve), ..write });
                if batch.len() >= BATCH_WRITES {
                    send_batch(&mut batch, send);
                }
            }
        };
        let known = self.cursors.get(&source.path).copied();
        let mut outcome = ReadOutcome::default();
        let moved = match &source.kind {
            Kind::Log(session) => self.read_log(source, session, known, &mut emit, &mut outcome)?,
            Kind::Rows(rows) => {
                read_rows(source, rows, known.unwrap_or_default(), &mut emit, &mut outcome).map_err(io::Error::other)?
            }
        };
        send_batch(&mut batch, send);
        if let Some(cursor) = moved {
            self.cursors.insert(source.path.clone(), cursor);
            outcome.has_moved = known != Some(cursor);
        }
        Ok(outcome)
    }

    fn read_log(
        &self,
        source: &Source,
        session: &str,
        known: Option<Cursor>,
        emit: Emit,
        outcome: &mut ReadOutcome,
    ) -> io::Result<Option<Cursor>> {
        let stat = match source.path.metadata() {
            Err(error) if files::is_absent(&error) => return Ok(None),
            stat => stat?,
        };
        if stat.is_dir() || wall_time() - from_system(stat.modified()?) > HORIZON {
            return Ok(None);
        }
        if !stat.is_file() {
            refuse_special_file(&source.path)?;
        }
        let (identity, length) = (stat.ino().cast_signed(), stat.len());
        let read_to = known
            .filter(|it| it.identity == identity)
            .map(|it| it.position.cast_unsigned())
            .filter(|&position| position <= length);
        if read_to == Some(length) {
            return Ok(None);
        }
        let start = read_to.unwrap_or(0).max(length.saturating_sub(self.reach));
        outcome.skipped_bytes = start - read_to.unwrap_or(0);
        let mut context = read_context(source, start > 0)?;
        let mut reader = WriteReader::new(source.agent, source.parser);
        let (file, mut lines, mut buffer) =
            (open_regular(&source.path)?, Lines::starting_at(start), Chunk::new(CHUNK_BYTES));
        let is_reread = known.is_some() && read_to.is_none();
        // Says whether the line could be read.
        let mut take = |line: Line| {
            let Some(content) = line.content() else { return false };
            let unreadable_before = reader.unreadable_lines;
            let writes = reader.read(content, session, line.start, &mut context);
            emit(writes.into_iter().map(|write| Write { is_reread, ..write }).collect());
            reader.unreadable_lines == unreadable_before
        };
        while lines.fed() < length
            && let count @ 1.. = file.read_at(&mut buffer, lines.fed())?
        {
            lines.feed(&buffer[..count], &mut |line| outcome.unreadable_records += u64::from(!take(line)));
        }
        // A last line without its end is read now if it is whole, and known again later.
        let position = lines.whole().cast_signed();
        lines.finish(&mut |line| _ = take(line));
        Ok(Some(Cursor { position, identity }))
    }
}

/// What a log's header says, or the metadata beside it.
fn read_context(source: &Source, skips_header: bool) -> io::Result<WriteContext> {
    let mut reader = WriteReader::new(source.agent, source.parser);
    let (mut context, mut lines) = (WriteContext::default(), Lines::default());
    if let Some(file) = source.parser.context_file(&source.path) {
        reader.read(without_bom(&read_small(&file).unwrap_or_default()), "", 0, &mut context);
    }
    if skips_header {
        stores::stream_log(&source.path, &mut |chunk| {
            lines.feed(chunk, &mut |line| {
                if context.cwd.is_none() {
                    reader.read(line.content().unwrap_or_default(), "", 0, &mut context);
                }
            });
            if context.cwd.is_some() || lines.fed() > MAX_HEADER_BYTES / 4 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
    }
    Ok(context)
}

/// A record that is stored as text in one column, or as zstd in the next. `None` if it cannot be unpacked.
fn record(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<Vec<u8>>> {
    let mut bytes = row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec();
    if let Ok(packed) = row.get_ref(column + 1)?.as_bytes() {
        let limit = MAX_LINE_BYTES as u64 + 1;
        let unpacked = zstd::Decoder::new(packed).and_then(|decoder| decoder.take(limit).read_to_end(&mut bytes));
        if unpacked.is_err() || bytes.len() > MAX_LINE_BYTES {
            return Ok(None);
        }
    }
    Ok(Some(bytes))
}

fn read_rows(
    source: &Source,
    queries: &Rows,
    mut cursor: Cursor,
    emit: Emit,
    outcome: &mut ReadOutcome,
) -> rusqlite::Result<Option<Cursor>> {
    let files = database::side_files(&source.path)
        .into_iter()
        .chain([source.path.clone()])
        .filter_map(|path| path.metadata().ok());
    let identity = files.fold(0_i64, |hash, file| {
        hash.wrapping_mul(31).wrapping_add(file.mtime() ^ file.mtime_nsec() << 32 ^ file.len().cast_signed())
    });
    let Some(connection) =
        (identity != cursor.identity).then(|| database::read_only(&source.path)).transpose()?.flatten()
    else {
        return Ok(None);
    };
    let mut reader = WriteReader::new(source.agent, source.parser);
    let mut sessions: BTreeMap<String, WriteContext> = BTreeMap::new();
    let mut select = connection.prepare(queries.records)?;
    let (mut rows, mut latest) = (select.query(params![cursor.position, (wall_time() - HORIZON).0])?, None);
    while let Some(row) = rows.next()? {
        let session: String = row.get(1)?;
        let is_new = !sessions.contains_key(&session);
        let context = sessions.entry(session.clone()).or_default();
        if let Some(query) = queries.header.filter(|_| is_new) {
            let header = connection.query_row(query, [&session], |row| record(row, 0)).optional()?;
            reader.read(&header.flatten().unwrap_or_default(), &session, 0, context);
        }
        match record(row, 3)? {
            Some(record) => emit(reader.read(&record, &session, row.get::<_, i64>(2)?.cast_unsigned(), context)),
            None => outcome.unreadable_records += 1,
        }
        latest = latest.max(Some(row.get(0)?));
    }
    outcome.unreadable_records += reader.unreadable_lines;
    // A commit shows a moment after its file has changed, so a database that has just changed is read again.
    let is_quiet = database::side_files(&source.path)
        .iter()
        .filter_map(|it| it.metadata().ok()?.modified().ok())
        .all(|at| wall_time() - from_system(at) > 1000);
    (cursor.position, cursor.identity) = (latest.unwrap_or(cursor.position), if is_quiet { identity } else { 0 });
    Ok(Some(cursor))
}
