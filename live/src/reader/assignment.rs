//! What the followers of logs and of database rows share: which session to follow, and how facts are batched.

use paneward_engine::agents::Agent;
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{Batch, Fact, Secret, SessionFolder, SessionId, Time};

use crate::stores::real;

/// A batch is sent once it has this many facts. The first read of a long log keeps about this many.
pub(super) const BATCH_FACTS: usize = 1024;

/// What the engine asked to have followed.
pub(super) struct Assignment {
    pub agent: &'static dyn Agent,
    pub folder: SessionFolder,
    pub session: SessionId,
    /// Each answer repeats this, so that the engine can tell it from an answer to an earlier request.
    pub attachment: Time,
    pub secret: Secret,
}

impl Assignment {
    pub(super) fn scanner(&self) -> Scanner {
        let context = Context { secret: Some(self.secret.clone()), child: Some(false), ..Context::default() };
        Scanner::new(self.agent, context)
    }

    pub(super) fn empty_batch(&self) -> Batch {
        Batch { session: self.session.clone(), attachment: self.attachment, ..Batch::default() }
    }
}

/// Adds a fact to a batch. Its directory is resolved, and a run of `Progress` becomes one.
pub(super) fn push_fact(facts: &mut Vec<Fact>, mut fact: Fact) {
    if let Fact::Header { cwd: Some(cwd), .. } | Fact::Directory { cwd } = &mut fact {
        *cwd = real(cwd.path());
    }
    let is_repeated_progress = fact == Fact::Progress && facts.last() == Some(&Fact::Progress);
    if !is_repeated_progress {
        facts.push(fact);
    }
}
