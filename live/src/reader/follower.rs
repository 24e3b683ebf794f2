//! Following one session, in whichever kind of store.

use paneward_engine::agents::Store;
use paneward_engine::{Batch, Start};

use super::assignment::Assignment;
use super::databases::Databases;
use super::rows::Rows;
use super::tail::Tail;
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::files::Search;

pub(super) enum Follower {
    Tail(Box<Tail>),
    Rows(Box<Rows>),
}

impl Follower {
    pub(super) fn new(assignment: Assignment, start: Start) -> Self {
        let cursor = match start {
            Start::At(cursor) => Some(cursor),
            Start::Tail => None,
        };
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
            Self::Rows(rows) => WatchSpec::of_database(rows.assignment.folder.home.path()),
        }
    }

    /// A change to any entry but the log itself may mean that the log has been created, has moved or has a new part.
    pub(super) fn may_have_moved(&self, changed_entry: Option<&str>) -> bool {
        match self {
            Self::Tail(tail) => tail.log().file_name() != changed_entry,
            Self::Rows(_) => false,
        }
    }

    /// Only a query could tell this of a database.
    pub(super) fn is_up_to_date(&self) -> bool {
        matches!(self, Self::Tail(tail) if tail.is_up_to_date())
    }

    pub(super) fn relocate(&mut self, search: Search) {
        match self {
            Self::Tail(tail) => tail.relocate(search),
            Self::Rows(_) => {}
        }
    }

    /// Sends what is new. An error says why the session can no longer be followed.
    pub(super) fn read(
        &mut self,
        clock: Clock,
        databases: &mut Databases,
        send: &mut dyn FnMut(Batch),
    ) -> Result<(), String> {
        match self {
            Self::Tail(tail) => {
                tail.read(clock, send).map_err(|error| format!("cannot follow {}: {error}", tail.log()))
            }
            Self::Rows(rows) => {
                let read = rows.read(clock, databases, send);
                read.map_err(|error| format!("cannot follow {}: {error}", rows.assignment.folder.home))
            }
        }
    }
}
