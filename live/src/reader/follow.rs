//! Following one conversation, in whichever kind of store.

use paneward_engine::agents::Store;
use paneward_engine::{Batch, Start};

use super::assignment::Assignment;
use super::rows::{Databases, Rows};
use super::tail::Tail;
use super::watches::WatchSpec;
use crate::clock::Clock;

pub(super) enum Follower {
    Tail(Box<Tail>),
    Rows(Box<Rows>),
}

impl Follower {
    pub(super) fn new(assignment: Assignment, start: Start) -> Self {
        let cursor = if let Start::At(cursor) = start { Some(cursor) } else { None };
        match assignment.agent.store() {
            Store::Files(layout) => Self::Tail(Box::new(Tail::new(assignment, layout, cursor))),
            Store::Database(queries) => Self::Rows(Box::new(Rows::new(assignment, queries, cursor))),
        }
    }

    pub(super) fn assignment(&self) -> &Assignment {
        match self {
            Self::Tail(tail) => &tail.assignment,
            Self::Rows(rows) => &rows.assignment,
        }
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        match self {
            Self::Tail(tail) => tail.watch_specs(),
            Self::Rows(rows) => WatchSpec::of_database(rows.assignment.place.home.path()),
        }
    }

    /// Sends what is new. An error says why the conversation can no longer be followed.
    pub(super) fn read(
        &mut self,
        clock: Clock,
        databases: &mut Databases,
        send: &mut dyn FnMut(Batch),
    ) -> Result<(), String> {
        match self {
            Self::Tail(tail) => {
                tail.read(clock, send).map_err(|error| format!("cannot follow {}: {error}", tail.files.log))
            }
            Self::Rows(rows) => {
                let read = rows.read(clock, databases, send);
                read.map_err(|error| format!("cannot follow {}: {error}", rows.assignment.place.home))
            }
        }
    }
}
