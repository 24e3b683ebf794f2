//! Keeping each pane's records outside the journal, and deleting them only once nothing can need them.
//!
//! This file queues the work and retries it. `files` does it, and `recovery` reads the records back at a start.

mod files;
mod recovery;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use paneward_engine::{Amendment, Engine, HolderId, PaneName, PaneRecord, Secret};

pub(super) use self::recovery::find_news;
use crate::{StateDir, closed_launches, copies, last_proofs};

const RETRY_EVERY: Duration = Duration::from_secs(1);
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);

/// What the engine has asked for, and is not done yet.
#[derive(Default)]
pub(super) struct Records {
    unsaved: BTreeMap<HolderId, PaneRecord>,
    amendments: BTreeMap<HolderId, Amendment>,
    /// Holders whose directories are to be deleted.
    unwanted: BTreeSet<HolderId>,
    /// The name of each holder's pane, which its directory lacks while the disk is full.
    names: BTreeMap<HolderId, PaneName>,
    due_at: Option<Instant>,
    last_expired_at: Option<Instant>,
}

impl Records {
    pub(super) fn remember(&mut self, record: PaneRecord) {
        self.names.insert(record.holder.clone(), record.pane.clone());
        self.unsaved.insert(record.holder.clone(), record);
        self.due_at = Some(Instant::now());
    }

    pub(super) fn amend(&mut self, amendment: Amendment) {
        self.amendments.insert(amendment.holder.clone(), amendment);
        self.due_at = Some(Instant::now());
    }

    pub(super) fn forget(&mut self, holder: HolderId) {
        self.unsaved.remove(&holder);
        self.unwanted.insert(holder);
        self.due_at = Some(Instant::now());
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        Some(self.due_at?.saturating_duration_since(Instant::now()))
    }

    /// Does the work that is due. What fails is tried again later.
    pub(super) fn carry_out(&mut self, state: &StateDir, engine: &Engine, secret: &Secret, is_journal_written: bool) {
        if self.due_at.is_none_or(|due_at| due_at > Instant::now()) {
            return;
        }
        // Amendments come first, because the steps below copy launches.
        self.save_amendments(state, secret);
        // While the journal lacks its latest steps, a restart would bring back the holders that they made unwanted.
        if is_journal_written {
            self.retire_unwanted(state, engine);
        }
        self.save_unsaved(state);
        let is_done = self.unsaved.is_empty() && self.amendments.is_empty() && self.unwanted.is_empty();
        self.due_at = if is_done { None } else { Some(Instant::now() + RETRY_EVERY) };

        if self.last_expired_at.is_none_or(|time| time.elapsed() > EXPIRE_EVERY) {
            self.last_expired_at = Some(Instant::now());
            remove_expired_records(state, engine);
        }
    }

    fn save_amendments(&mut self, state: &StateDir, secret: &Secret) {
        for (holder, amendment) in std::mem::take(&mut self.amendments) {
            if let Err(error) = files::amend(state, &amendment, secret) {
                tracing::warn!(holder = holder.as_str(), %error, "cannot amend a launch record");
                self.amendments.insert(holder, amendment);
            }
        }
    }

    fn retire_unwanted(&mut self, state: &StateDir, engine: &Engine) {
        for holder in std::mem::take(&mut self.unwanted) {
            match files::retire(state, engine, &holder, self.names.get(&holder)) {
                Ok(()) => {
                    self.names.remove(&holder);
                }
                Err(error) => {
                    tracing::warn!(holder = holder.as_str(), %error, "cannot remove a holder's records");
                    self.unwanted.insert(holder);
                }
            }
        }
    }

    fn save_unsaved(&mut self, state: &StateDir) {
        for (holder, record) in std::mem::take(&mut self.unsaved) {
            let Err(error) = files::save(state, &record) else { continue };
            tracing::warn!(pane = %record.pane, %error, "cannot save a pane's record");
            // A holder's directory that is gone does not come back.
            if error.kind() != ErrorKind::NotFound {
                self.unsaved.insert(holder, record);
            }
        }
    }
}

fn remove_expired_records(state: &StateDir, engine: &Engine) {
    let mut open_sessions = BTreeSet::new();
    for pane in engine.views() {
        if let Some(session) = &pane.resumes {
            open_sessions.insert(session.to_string());
        }
    }
    let is_in_use = |session: &str| open_sessions.contains(session) || copies::has_copy(state, session);
    closed_launches::remove_expired(state, is_in_use);
    last_proofs::remove_others(state, |session| {
        is_in_use(session) || closed_launches::path(state, &session.into()).exists()
    });
}
