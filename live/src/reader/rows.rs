//! Following one conversation in a database from a remembered position.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Queries;
use paneward_engine::formats::scan::Scanner;
use paneward_engine::{Batch, Cursor, Fact, Time};

use super::assignment::{Assignment, BATCH_FACTS, push_fact};
use crate::clock::Clock;
use crate::stores::database::Database;

/// Attaching looks this many messages back.
const TAIL_MESSAGES: u32 = 500;

/// The databases that one round of reading has opened. None stays open while the reader waits,
/// so the agent is always the last to close its own.
#[derive(Default)]
pub(super) struct Databases(BTreeMap<Utf8PathBuf, Option<Database>>);

impl Databases {
    pub(super) fn get(&mut self, path: &Utf8Path, queries: &'static Queries) -> rusqlite::Result<Option<&Database>> {
        Ok(match self.0.entry(path.to_owned()) {
            Entry::Occupied(open) => open.into_mut().as_ref(),
            Entry::Vacant(slot) => slot.insert(Database::open(path, queries)?).as_ref(),
        })
    }
}

pub(super) struct Rows {
    pub assignment: Assignment,
    queries: &'static Queries,
    scanner: Scanner,
    /// `None` until the conversation exists.
    position: Option<u64>,
    has_sent_header: bool,
    is_first_read: bool,
}

impl Rows {
    pub(super) fn new(assignment: Assignment, queries: &'static Queries, cursor: Option<Cursor>) -> Self {
        let (scanner, position) = (assignment.scanner(), cursor.map(|cursor| cursor.offset));
        Self { assignment, queries, scanner, position, has_sent_header: false, is_first_read: true }
    }

    /// Sends what is new. An error says why the conversation can no longer be followed.
    pub(super) fn read(
        &mut self,
        clock: Clock,
        databases: &mut Databases,
        send: &mut dyn FnMut(Batch),
    ) -> Result<(), String> {
        let database =
            databases.get(self.assignment.place.home.path(), self.queries).map_err(|error| error.to_string())?;
        let read = database.map(|database| self.read_from(database, clock, send).map_err(|error| (database, error)));
        match read.unwrap_or(Ok(false)) {
            Ok(true) => {}
            Ok(false) if self.position.is_some() => return Err("its conversation was deleted".into()),
            Ok(false) if self.is_first_read => send(self.assignment.batch()),
            Ok(false) => {}
            Err((database, error)) => {
                let version = database.unknown_schema(&error).ok_or_else(|| error.to_string())?;
                let facts =
                    vec![Fact::unsupported(&format!("the database of {}", self.assignment.place.agent), &version)];
                send(Batch { from: self.position.unwrap_or(0), facts, ..self.assignment.batch() });
            }
        }
        self.is_first_read = false;
        Ok(())
    }

    /// Says whether the conversation exists.
    fn read_from(&mut self, database: &Database, clock: Clock, send: &mut dyn FnMut(Batch)) -> rusqlite::Result<bool> {
        let session = &self.assignment.session;
        let Some((header, born)) = database.header(session)? else { return Ok(false) };
        let mut from = self.position.map_or_else(|| database.position(session, TAIL_MESSAGES), Ok)?;
        let (mut facts, mut position, mut modified) = (Vec::new(), from, born);
        if !self.has_sent_header {
            self.scanner.feed(&header, &mut |fact, _| push_fact(&mut facts, fact));
        }
        let mut report = |facts: Vec<Fact>, position: u64, modified: Time| {
            send(Batch {
                from: std::mem::replace(&mut from, position),
                cursor: Some(Cursor { offset: position, inode: None, mark: None }),
                facts,
                born: Some(clock.of_wall(born)),
                modified: clock.of_wall(modified),
                live: !self.is_first_read,
                saved: Some(clock.of_wall(born)),
                ..self.assignment.batch()
            });
        };
        let (after, mut has_news) = (position, self.position.is_none());
        database.records(session, after, &mut |at_position, at, record| {
            if facts.len() >= BATCH_FACTS {
                report(std::mem::take(&mut facts), position, modified);
            }
            self.scanner.feed(record, &mut |fact, _| push_fact(&mut facts, fact));
            (position, modified, has_news) = (at_position, at, true);
        })?;
        if has_news {
            report(facts, position, modified);
            self.has_sent_header = true;
        }
        self.position = Some(position);
        Ok(true)
    }
}
