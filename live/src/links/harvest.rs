//! Reading what is new in a log or a database, for its file writes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};

use camino::Utf8PathBuf;
use paneward_engine::json::{Line, Lines, MAX_LINE_BYTES};
use paneward_engine::links::{HORIZON, Rows, Surroundings, Write, WriteReader};
use paneward_engine::scan::without_bom;
use paneward_replay::Chunk;
use rusqlite::{OptionalExtension, params};

use super::git::resolve;
use super::shelf::{Kind, Source};
use crate::clock::from_system;
use crate::stores::{self, CHUNK_BYTES, MAX_HEADER_BYTES, database, read_small};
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

pub(crate) struct Harvester {
    pub cursors: BTreeMap<Utf8PathBuf, Cursor>,
    /// No more than this is read from the end of a log at a time.
    pub reach: u64,
}

type Emit<'a> = &'a mut dyn FnMut(Vec<Write>);

impl Harvester {
    /// Says whether its cursor has moved.
    pub(crate) fn read(&mut self, source: &Source, send: Emit) -> io::Result<bool> {
        let (mut batch, horizon) = (Vec::new(), wall_time() - HORIZON);
        let mut emit = |writes: Vec<Write>| {
            let recent = writes.into_iter().filter(|write| write.at.is_none_or(|at| at >= horizon));
            batch.extend(recent.map(|write| Write {
                path: resolve(&write.path),
                cwd: write.cwd.as_ref().map(resolve),
                ..write
            }));
            if batch.len() >= BATCH_WRITES {
                send(std::mem::take(&mut batch));
            }
        };
        let known = self.cursors.get(&source.path).copied();
        let moved = match &source.kind {
            Kind::Log(session) => self.read_log(source, session, known, &mut emit)?,
            Kind::Rows(rows) => {
                read_rows(source, rows, known.unwrap_or_default(), &mut emit).map_err(io::Error::other)?
            }
        };
        if !batch.is_empty() {
            send(batch);
        }
        self.cursors.extend(moved.map(|cursor| (source.path.clone(), cursor)));
        Ok(moved.is_some_and(|moved| Some(moved) != known))
    }

    fn read_log(
        &self,
        source: &Source,
        session: &str,
        known: Option<Cursor>,
        emit: Emit,
    ) -> io::Result<Option<Cursor>> {
        let stat = source
            .path
            .metadata()
            .ok()
            .filter(|it| it.is_file() && it.modified().is_ok_and(|at| wall_time() - from_system(at) <= HORIZON));
        let Some((identity, length)) = stat.map(|stat| (stat.ino().cast_signed(), stat.len())) else { return Ok(None) };
        let read_to = known
            .filter(|it| it.identity == identity)
            .map(|it| it.position.cast_unsigned())
            .filter(|&position| position <= length);
        if read_to == Some(length) {
            return Ok(None);
        }
        let start = read_to.unwrap_or(0).max(length.saturating_sub(self.reach));
        let mut reader = WriteReader::new(source.agent, source.author);
        let mut surroundings = read_surroundings(source, &mut reader, start > 0)?;
        let (file, mut lines, mut buffer) =
            (File::open(&source.path)?, Lines::starting_at(start), Chunk::new(CHUNK_BYTES));
        let mut take = |line: Line| {
            let writes = reader.read(line.content().unwrap_or_default(), session, line.start, &mut surroundings);
            emit(
                writes
                    .into_iter()
                    .map(|write| Write { is_reread: known.is_some() && read_to.is_none(), ..write })
                    .collect(),
            );
        };
        while lines.fed() < length
            && let count @ 1.. = file.read_at(&mut buffer, lines.fed())?
        {
            lines.feed(&buffer[..count], &mut take);
        }
        // A last line without its end is read now if it is whole, and known again later.
        let position = lines.whole().cast_signed();
        lines.finish(&mut take);
        Ok(Some(Cursor { position, identity }))
    }
}

/// What a log's header says, or the metadata beside it.
fn read_surroundings(source: &Source, reader: &mut WriteReader, skips_header: bool) -> io::Result<Surroundings> {
    let (mut surroundings, mut lines) = (Surroundings::default(), Lines::default());
    let metadata = read_small(&source.path.with_file_name("metadata.json")).unwrap_or_default();
    reader.read(without_bom(&metadata), "", 0, &mut surroundings);
    if skips_header {
        stores::stream_log(&source.path, &mut |chunk| {
            lines.feed(chunk, &mut |line| {
                if surroundings.cwd.is_none() {
                    reader.read(line.content().unwrap_or_default(), "", 0, &mut surroundings);
                }
            });
            if surroundings.cwd.is_some() || lines.fed() > MAX_HEADER_BYTES / 4 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
    }
    Ok(surroundings)
}

/// A record that is stored as text in one column, or as zstd in the next.
fn record(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Vec<u8>> {
    let mut bytes = row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec();
    if let Ok(packed) = row.get_ref(column + 1)?.as_bytes() {
        // What cannot be unpacked is passed over, like a malformed line.
        let _ =
            zstd::Decoder::new(packed).and_then(|decoder| decoder.take(MAX_LINE_BYTES as u64).read_to_end(&mut bytes));
    }
    Ok(bytes)
}

fn read_rows(source: &Source, queries: &Rows, mut cursor: Cursor, emit: Emit) -> rusqlite::Result<Option<Cursor>> {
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
    let mut reader = WriteReader::new(source.agent, source.author);
    let mut sessions: BTreeMap<String, Surroundings> = BTreeMap::new();
    let mut select = connection.prepare(queries.records)?;
    let (mut rows, mut latest) = (select.query(params![cursor.position, (wall_time() - HORIZON).0])?, None);
    while let Some(row) = rows.next()? {
        let session: String = row.get(1)?;
        let is_new = !sessions.contains_key(&session);
        let surroundings = sessions.entry(session.clone()).or_default();
        if let Some(query) = queries.header.filter(|_| is_new) {
            let header = connection.query_row(query, [&session], |row| record(row, 0)).optional()?;
            reader.read(&header.unwrap_or_default(), &session, 0, surroundings);
        }
        emit(reader.read(&record(row, 3)?, &session, row.get::<_, i64>(2)?.cast_unsigned(), surroundings));
        latest = latest.max(Some(row.get(0)?));
    }
    // A commit shows a moment after its file has changed, so a database that has just changed is read again.
    let is_quiet = database::side_files(&source.path)
        .iter()
        .filter_map(|it| it.metadata().ok()?.modified().ok())
        .all(|at| wall_time() - from_system(at) > 1000);
    (cursor.position, cursor.identity) = (latest.unwrap_or(cursor.position), if is_quiet { identity } else { 0 });
    Ok(Some(cursor))
}
