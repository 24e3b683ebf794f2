//! Following one conversation, in whichever kind of store.

use paneward_engine::agents::{Agent, Store};
use paneward_engine::scan::{Context, Scanner};
use paneward_engine::{Batch, Fact, Place, Secret, SessionId, Start, Time};

use super::rows::{Databases, Rows};
use super::tail::Tail;
use super::watches::Spot;
use crate::clock::Clock;
use crate::stores::real;

/// A batch is sent once it has this many facts, and a tail keeps about this many.
pub(super) const BATCH_FACTS: usize = 1024;

/// What the engine asked to have followed.
pub(super) struct Assignment {
    pub agent: &'static dyn Agent,
    pub place: Place,
    pub session: SessionId,
    pub attachment: Time,
    pub secret: Secret,
}

impl Assignment {
    pub(super) fn scanner(&self) -> Scanner {
        Scanner::new(
            self.agent,
            Context { secret: Some(self.secret.clone()), child: Some(false), ..Context::default() },
        )
    }

    /// An answer that says nothing but what it answers.
    pub(super) fn batch(&self) -> Batch {
        Batch { session: self.session.clone(), attachment: self.attachment, ..Batch::default() }
    }
}

pub(super) fn push_fact(facts: &mut Vec<Fact>, mut fact: Fact) {
    if let Fact::Header { cwd: Some(cwd), .. } = &mut fact {
        *cwd = real(cwd.path());
    }
    if fact != Fact::Progress || facts.last() != Some(&fact) {
        facts.push(fact);
    }
}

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

    pub(super) fn spots(&self) -> Vec<Spot> {
        match self {
            Self::Tail(tail) => tail.spots(),
            Self::Rows(rows) => Spot::of_database(rows.assignment.place.home.path()),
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
