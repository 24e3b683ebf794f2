//! Following one session in a database from a remembered position.

use paneward_engine::agents::Queries;
use paneward_engine::formats::scan::Scanner;
use paneward_engine::{Batch, Cursor, Fact, Time};

use super::assignment::{Assignment, BATCH_FACTS, push_fact};
use super::databases::Databases;
use crate::clock::Clock;
use crate::stores::database::Database;

/// Without a cursor, reading starts this many messages before the end.
const TAIL_MESSAGES: u32 = 500;

pub(super) struct Rows {
    pub assignment: Assignment,
    queries: &'static Queries,
    scanner: Scanner,
    /// `None` until the session exists.
    position: Option<u64>,
    /// What was last sent of the session's own row, which changes when the session moves to another directory.
    sent_header: Option<Vec<Fact>>,
    /// The time of the latest record that was sent, on the wall clock.
    modified: Option<Time>,
    is_first_read: bool,
}

/// Records that have been read and not sent.
struct Unsent {
    from: u64,
    to: u64,
    facts: Vec<Fact>,
    /// The time of the latest record, on the wall clock.
    modified: Time,
}

impl Rows {
    pub(super) fn new(assignment: Assignment, queries: &'static Queries, cursor: Option<Cursor>) -> Self {
        Self {
            scanner: assignment.scanner(),
            assignment,
            queries,
            position: cursor.map(|cursor| cursor.offset),
            sent_header: None,
            modified: None,
            is_first_read: true,
        }
    }

    /// Sends what is new. An error says why the session can no longer be followed.
    pub(super) fn read(
        &mut self,
        clock: Clock,
        databases: &mut Databases,
        send: &mut dyn FnMut(Batch),
    ) -> Result<(), String> {
        let path = self.assignment.folder.home.path();
        match databases.get(path, self.queries).map_err(|error| error.to_string())? {
            None => self.on_no_session(send)?,
            Some(database) => match self.read_if_present(database, clock, send) {
                Ok(true) => {}
                Ok(false) => self.on_no_session(send)?,
                Err(error) => {
                    let Some(version) = database.unknown_schema(&error) else { return Err(error.to_string()) };
                    send(self.unknown_schema_batch(&version));
                }
            },
        }
        self.is_first_read = false;
        Ok(())
    }

    fn on_no_session(&self, send: &mut dyn FnMut(Batch)) -> Result<(), String> {
        if self.position.is_some() {
            return Err("its conversation was deleted".into());
        }
        // The engine waits for a first answer, even an empty one.
        if self.is_first_read {
            send(self.assignment.empty_batch());
        }
        Ok(())
    }

    fn unknown_schema_batch(&self, version: &str) -> Batch {
        let fact = Fact::unsupported(&format!("the database of {}", self.assignment.folder.agent), version);
        Batch { from: self.position.unwrap_or(0), facts: vec![fact], ..self.assignment.empty_batch() }
    }

    /// Returns whether the session exists.
    fn read_if_present(
        &mut self,
        database: &Database,
        clock: Clock,
        send: &mut dyn FnMut(Batch),
    ) -> rusqlite::Result<bool> {
        let session = self.assignment.session.clone();
        let Some((header, born)) = database.header(&session)? else { return Ok(false) };
        let start = match self.position {
            Some(position) => position,
            None => database.position(&session, TAIL_MESSAGES)?,
        };

        let mut unsent = Unsent { from: start, to: start, facts: Vec::new(), modified: self.modified.unwrap_or(born) };
        let mut header_facts = Vec::new();
        self.scanner.feed(&header, &mut |fact, _time| push_fact(&mut header_facts, fact));
        let is_header_new = self.sent_header.as_ref() != Some(&header_facts);
        if is_header_new {
            unsent.facts.clone_from(&header_facts);
        }
        // That the session exists is news in itself, and so is a change to its row.
        let mut has_news = self.position.is_none() || (is_header_new && self.sent_header.is_some());
        database.records(&session, start, &mut |position, time, record| {
            if unsent.facts.len() >= BATCH_FACTS {
                send(self.take_batch(&mut unsent, born, clock));
            }
            self.scanner.feed(record, &mut |fact, _time| push_fact(&mut unsent.facts, fact));
            unsent.to = position;
            unsent.modified = time;
            has_news = true;
        })?;

        if has_news {
            send(self.take_batch(&mut unsent, born, clock));
            self.sent_header = Some(header_facts);
            self.modified = Some(unsent.modified);
        }
        self.position = Some(unsent.to);
        Ok(true)
    }

    fn take_batch(&self, unsent: &mut Unsent, born: Time, clock: Clock) -> Batch {
        let from = unsent.from;
        unsent.from = unsent.to;
        Batch {
            from,
            cursor: Some(Cursor { offset: unsent.to, inode: None, mark: None }),
            facts: std::mem::take(&mut unsent.facts),
            born: Some(clock.of_wall(born)),
            modified: clock.of_wall(unsent.modified),
            live: !self.is_first_read,
            saved: Some(clock.of_wall(born)),
            ..self.assignment.empty_batch()
        }
    }
}
