//! Reading the file writes that an agent's database has gained.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use camino::Utf8Path;
use paneward_engine::Millis;
use paneward_engine::formats::writes::{Rows, WriteContext, WriteReader};
use paneward_engine::json::MAX_LINE_BYTES;
use paneward_engine::links::HORIZON;
use rusqlite::{OptionalExtension, params};

use super::cursor::{Cursor, ReadOutcome, WriteSink};
use super::sources::Source;
use crate::clock::from_system;
use crate::stores::database;
use crate::wall_time;

/// A commit can become visible this long after its file has changed.
const COMMIT_DELAY: Millis = 1000;

/// Reads the rows after the cursor. Returns the new cursor, or `None` if the database is absent or has not changed.
pub(super) fn read(
    source: &Source,
    queries: &Rows,
    cursor: Cursor,
    sink: WriteSink,
    outcome: &mut ReadOutcome,
) -> rusqlite::Result<Option<Cursor>> {
    let fingerprint = fingerprint_files(&source.path);
    if fingerprint == cursor.identity {
        return Ok(None);
    }
    let Some(connection) = database::read_only(&source.path)? else { return Ok(None) };

    let mut reader = WriteReader::new(source.agent, source.parser);
    let mut contexts: BTreeMap<String, WriteContext> = BTreeMap::new();
    let mut latest_position = None;
    let oldest_wanted = wall_time() - HORIZON;
    let mut select = connection.prepare(queries.records)?;
    let mut rows = select.query(params![cursor.position, oldest_wanted.0])?;
    while let Some(row) = rows.next()? {
        let position: i64 = row.get(0)?;
        let session: String = row.get(1)?;
        let is_new_session = !contexts.contains_key(&session);
        let context = contexts.entry(session.clone()).or_default();
        if is_new_session && let Some(query) = queries.header {
            let header = connection.query_row(query, [&session], |row| unpack_record(row, 0)).optional()?;
            reader.read(&header.flatten().unwrap_or_default(), &session, 0, context);
        }
        match unpack_record(row, 3)? {
            Some(record) => {
                let offset: i64 = row.get(2)?;
                sink(reader.read(&record, &session, offset.cast_unsigned(), context));
            }
            None => outcome.unreadable_records += 1,
        }
        latest_position = latest_position.max(Some(position));
    }
    outcome.unreadable_records += reader.unreadable_lines;

    // Without its fingerprint in the cursor, the database is read again next time.
    let identity = if has_just_changed(&source.path) { 0 } else { fingerprint };
    Ok(Some(Cursor { position: latest_position.unwrap_or(cursor.position), identity }))
}

/// A hash of the sizes and times of those of the database's files that exist.
fn fingerprint_files(path: &Utf8Path) -> i64 {
    let mut hash = 0_i64;
    for file in database::side_files(path).into_iter().chain([path.to_owned()]) {
        if let Ok(metadata) = file.metadata() {
            let of_file = metadata.mtime() ^ (metadata.mtime_nsec() << 32) ^ metadata.len().cast_signed();
            hash = hash.wrapping_mul(31).wrapping_add(of_file);
        }
    }
    hash
}

fn has_just_changed(path: &Utf8Path) -> bool {
    for file in database::side_files(path) {
        if let Ok(modified) = file.metadata().and_then(|metadata| metadata.modified())
            && wall_time() - from_system(modified) <= COMMIT_DELAY
        {
            return true;
        }
    }
    false
}

/// A record that is stored as text in one column, or as zstd in the next. `None` if it cannot be unpacked.
fn unpack_record(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<Vec<u8>>> {
    // Whichever column is not used holds NULL, which is not bytes.
    let mut record = row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec();
    if let Ok(compressed) = row.get_ref(column + 1)?.as_bytes() {
        let limit = MAX_LINE_BYTES as u64 + 1;
        let unpacked = zstd::Decoder::new(compressed).and_then(|decoder| decoder.take(limit).read_to_end(&mut record));
        if unpacked.is_err() || record.len() > MAX_LINE_BYTES {
            return Ok(None);
        }
    }
    Ok(Some(record))
}
