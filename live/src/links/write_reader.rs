//! Reading the new file writes from a source, and batching them into events for the engine.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Component, Utf8PathBuf};
use paneward_engine::links::HORIZON;
use paneward_engine::{Location, Write};

use super::cursor::{Cursor, ReadOutcome, WriteSink};
use super::sources::{Kind, Source};
use super::{database_writes, log_writes};
use crate::wall_time;

/// An event holds no more writes than this.
const BATCH_WRITES: usize = 1024;

pub(crate) struct SourceReader {
    pub cursors: BTreeMap<Utf8PathBuf, Cursor>,
    /// No more than this many bytes are read from the end of a log at a time.
    pub reach: u64,
}

impl SourceReader {
    /// Reads what the source has gained since its cursor. Each call of `send` is one event.
    pub(crate) fn read(&mut self, source: &Source, send: WriteSink) -> io::Result<ReadOutcome> {
        let oldest_wanted = wall_time() - HORIZON;
        let mut batch = Vec::new();
        let mut add_to_batch = |writes: Vec<Write>| {
            for mut write in writes {
                if write.at.is_some_and(|at| at < oldest_wanted) {
                    continue;
                }
                write.path = resolve_links(&write.path);
                write.cwd = write.cwd.as_ref().map(resolve_links);
                batch.push(write);
                if batch.len() >= BATCH_WRITES {
                    send_batch(&mut batch, send);
                }
            }
        };

        let old_cursor = self.cursors.get(&source.path).copied();
        let mut outcome = ReadOutcome::default();
        let new_cursor = match &source.kind {
            Kind::Log { session } => {
                log_writes::read(source, session, old_cursor, self.reach, &mut add_to_batch, &mut outcome)?
            }
            Kind::Database(queries) => {
                database_writes::read(source, queries, old_cursor.unwrap_or_default(), &mut add_to_batch, &mut outcome)
                    .map_err(io::Error::other)?
            }
        };
        send_batch(&mut batch, send);

        if let Some(cursor) = new_cursor {
            self.cursors.insert(source.path.clone(), cursor);
            outcome.has_moved = new_cursor != old_cursor;
        }
        Ok(outcome)
    }
}

/// Empties the batch into events of one session each, which bounds the pairs that one event can yield.
fn send_batch(batch: &mut Vec<Write>, send: WriteSink) {
    debug_assert!(batch.len() <= BATCH_WRITES, "a batch is sent as soon as it is full");
    batch.sort_by(|one, other| one.session.cmp(&other.session));
    for writes in batch.chunk_by(|one, other| one.session == other.session) {
        send(writes.to_vec());
    }
    batch.clear();
}

/// Resolves the symbolic links in as much of the path as exists. The file that was written may be gone.
fn resolve_links(location: &Location) -> Location {
    let path = location.path();
    for ancestor in path.ancestors() {
        if let Ok(mut resolved) = ancestor.canonicalize_utf8()
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            for component in rest.components() {
                if component == Utf8Component::ParentDir {
                    resolved.pop();
                } else {
                    resolved.push(component);
                }
            }
            return resolved.into();
        }
    }
    location.clone()
}
