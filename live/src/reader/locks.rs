//! Telling which sessions a process is in from the lock files that it has open.

use std::collections::BTreeMap;
use std::time::SystemTime;

use camino::Utf8Path;
use paneward_engine::agents::{self, Store};
use paneward_engine::{Claim, Fact, SessionFolder, SessionId};

use crate::stores::files::{self, Search};
use crate::stores::{Source, read_header};
use crate::sys::RunningProcess;

/// A claim names no more sessions than this.
const MAX_OPEN: usize = 32;

pub(super) fn locked_session(lock: &Utf8Path) -> Option<SessionId> {
    SessionId::parse_uuid(lock.file_name()?.strip_suffix(".lock")?)
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Lock {
    /// `None` on a file system that keeps no creation time.
    created: Option<SystemTime>,
    session: SessionId,
}

pub(super) struct LockReader {
    folder: SessionFolder,
    /// The locks that the process held at the last look, in the order in which it took them.
    held: Vec<Lock>,
    /// For each held session whose header has been read, whether it is a sub-agent's.
    is_child: BTreeMap<SessionId, bool>,
}

impl LockReader {
    pub(super) fn new(folder: SessionFolder) -> Self {
        Self { folder, held: Vec::new(), is_child: BTreeMap::new() }
    }

    /// Claims the session whose lock the process took last, leaving out its sub-agents'. `None` if there is none.
    pub(super) fn claim_of(&mut self, process: &RunningProcess, directory: &Utf8Path) -> Option<Claim> {
        // The directory does not exist until the agent has taken its first lock.
        let directory = directory.canonicalize_utf8().ok()?;
        self.update_held(locks_open_in(process, &directory));

        // Reading a header costs a search of the store, so it is done only if there is a choice to make.
        let has_choice = self.held.len() > 1;
        let mut latest_first = Vec::new();
        for lock in self.held.clone().into_iter().rev() {
            if has_choice {
                self.read_header_once(&lock.session);
            }
            if !self.is_known_child(&lock.session) {
                latest_first.push(lock.session);
            }
            if latest_first.len() == MAX_OPEN {
                break;
            }
        }

        let (latest, others) = latest_first.split_first()?;
        Some(Claim {
            process: process.id,
            session: Some(latest.clone()),
            others: others.to_vec(),
            cwd: None,
            activity: None,
            version: None,
        })
    }

    fn update_held(&mut self, mut locks: Vec<Lock>) {
        // Locks that were held before keep their order, and new ones follow. Creation time alone would not do, since a
        // process can take a lock file that a killed one left long ago.
        locks.sort_by_key(|lock| {
            let earlier_position = self.held.iter().position(|known| known == lock);
            (earlier_position.unwrap_or(usize::MAX), lock.clone())
        });
        locks.dedup();
        self.is_child.retain(|session, _| locks.iter().any(|lock| lock.session == *session));
        self.held = locks;
    }

    fn read_header_once(&mut self, session: &SessionId) {
        if self.is_child.contains_key(session) {
            return;
        }
        let Some(agent) = agents::profile(self.folder.agent) else { return };
        let Store::Files(layout) = agent.store() else { return };
        let logs = Source::Logs(files::locate(layout, &self.folder, session, Search::Nearby));
        if let Some(Fact::Header { child, .. }) = read_header(self.folder.agent, &logs) {
            self.is_child.insert(session.clone(), child);
        }
    }

    fn is_known_child(&self, session: &SessionId) -> bool {
        self.is_child.get(session) == Some(&true)
    }
}

fn locks_open_in(process: &RunningProcess, directory: &Utf8Path) -> Vec<Lock> {
    let mut locks = Vec::new();
    for path in process.open_files() {
        // A file without metadata has been deleted, and is no lock any more.
        if path.parent() == Some(directory)
            && let Some(session) = locked_session(&path)
            && let Ok(metadata) = path.metadata()
        {
            locks.push(Lock { created: metadata.created().ok(), session });
        }
    }
    locks
}
