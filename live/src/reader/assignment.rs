//! What the followers of logs and of database rows share: which session to follow, and how facts are batched.

use paneward_engine::agents::Agent;
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{Batch, Fact, Secret, SessionFolder, SessionId, Time};

use crate::stores::real;

/// A batch is sent once it has this many facts, and a tail keeps about this many.
pub(super) const BATCH_FACTS: usize = 1024;

/// What the engine asked to have followed.
pub(super) struct Assignment {
    pub agent: &'static dyn Agent,
    pub place: SessionFolder,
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
