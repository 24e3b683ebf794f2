//! Reading what an agent's process says of itself.

use std::collections::BTreeMap;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, SelfReport, Store, read_registry};
use paneward_engine::{AgentKind, Claim, Fact, LastClaim, Location, Process, SessionFolder, SessionId, Time};
use paneward_support::files::read_small;

use super::watches::WatchSpec;
use crate::StateDir;
use crate::clock::Clock;
use crate::stores::files::{self, Search};
use crate::stores::{Source, read_header};
use crate::sys::RunningProcess;

/// A claim names no more conversations than this.
const MAX_OPEN: usize = 32;

pub(super) struct Probe {
    place: SessionFolder,
    reads_locks: bool,
    /// The registry, or the directory of locks.
    directory: Utf8PathBuf,
    process: Process,
    last_claim: LastClaim,
    clock: Clock,
    /// The locks that it held at the last look, with their births, the latest taken last.
    held: Vec<(Option<SystemTime>, SessionId)>,
    /// For those whose header has been read, whether it is a sub-agent's.
    is_child: BTreeMap<SessionId, bool>,
    last: Option<Claim>,
}

pub(super) fn locked_session(lock: &Utf8Path) -> Option<SessionId> {
    SessionId::parse_uuid(lock.file_name()?.strip_suffix(".lock")?)
}

impl Probe {
    /// `None` for an agent whose processes say nothing.
    pub(super) fn new(
        agent: AgentKind,
        home: &Location,
        process: Process,
        last_claim: LastClaim,
        state: &StateDir,
        clock: Clock,
    ) -> Option<Self> {
        let (directory, reads_locks) = match agents::profile(agent)?.self_report() {
            SelfReport::None => return None,
            SelfReport::Registry(name) => (home.path().join(name), false),
            SelfReport::Plugin(_) => (state.plugin(agent), false),
            SelfReport::Locks(name) => (home.path().join(name), true),
        };
        let (place, held, is_child) = (agents::session_folder(agent, home, home)?, Vec::new(), BTreeMap::new());
        Some(Self { place, reads_locks, directory, process, last_claim, clock, held, is_child, last: None })
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let entry = self.last.as_ref().filter(|_| !self.reads_locks).map(|claim| entry_of(claim.process));
        vec![WatchSpec { directory: self.directory.clone(), name: entry, lags: self.reads_locks }]
    }

    /// The claim, if it has changed.
    pub(super) fn read(&mut self) -> Option<Claim> {
        let claim = match &self.last {
            Some(last) if self.reads_locks => self.claim_of(&RunningProcess::find(last.process)?)?,
            Some(last) => self.registered(last.process).or_else(|| self.left_behind(last.process, Time::default()))?,
            None => match RunningProcess::find(self.process) {
                // A launcher's child shares its terminal; a shared server, or an agent that runs as a tool, does not.
                Some(root) => {
                    let terminal = root.stdout();
                    root.tree().filter(|it| it.stdout() == terminal).find_map(|it| self.claim_of(&it))?
                }
                None => self.left_behind(self.last_claim.process, self.last_claim.at)?,
            },
        };
        Some(claim.clone()).filter(|new| self.last.replace(claim).as_ref() != Some(new))
    }

    fn claim_of(&mut self, process: &RunningProcess) -> Option<Claim> {
        if !self.reads_locks {
            return self.registered(process.id);
        }
        let directory = self.directory.canonicalize_utf8().ok()?;
        let locks = process.open_files().filter(|path| path.parent() == Some(&directory));
        let mut held: Vec<_> =
            locks.filter_map(|lock| Some((lock.metadata().ok()?.created().ok(), locked_session(&lock)?))).collect();
        // A lock that a killed process left behind is older than its taking.
        held.sort_by_key(|lock| (self.held.iter().position(|known| known == lock).unwrap_or(usize::MAX), lock.clone()));
        held.dedup();
        self.is_child.retain(|session, _| held.iter().any(|(_, open)| open == session));
        let is_alone = held.len() == 1;
        let newest_first = held.iter().rev().map(|(_, session)| session.clone());
        let open: Vec<_> =
            newest_first.filter(|session| is_alone || !self.is_sub_agent(session)).take(MAX_OPEN).collect();
        self.held = held;
        let (session, others) = open.split_first().filter(|(session, _)| self.is_child.get(session) != Some(&true))?;
        let (session, others) = (Some(session.clone()), others.to_vec());
        Some(Claim { process: process.id, session, others, cwd: None, activity: None, version: None })
    }

    fn is_sub_agent(&mut self, session: &SessionId) -> bool {
        if !self.is_child.contains_key(session)
            && let Some(Store::Files(layout)) = agents::profile(self.place.agent).map(|agent| agent.store())
            && let logs = Source::Logs(files::locate(layout, &self.place, session, Search::Nearby))
            && let Some(Fact::Header { child, .. }) = read_header(self.place.agent, &logs)
        {
            self.is_child.insert(session.clone(), child);
        }
        self.is_child.get(session) == Some(&true)
    }

    /// The last entry of a process that has ended, if that was written after `since`. A killed process leaves its entry
    /// in place, and paneward's plugin renames its own.
    fn left_behind(&self, process: Process, since: Time) -> Option<Claim> {
        if self.reads_locks || RunningProcess::find(process).is_some() {
            return None;
        }
        for name in [entry_of(process), format!("{}.last", process.pid)] {
            let path = self.directory.join(name);
            let Ok(written) = path.metadata().and_then(|metadata| metadata.modified()) else { continue };
            let claim = read_small(&path).and_then(|bytes| read_registry(&bytes));
            if let Some(claim) = claim
                && claim.process == process
                && self.clock.of_file(written) > since
            {
                return Some(claim);
            }
        }
        None
    }

    /// An entry that a killed process left behind names another start time.
    fn registered(&self, process: Process) -> Option<Claim> {
        read_registry(&read_small(&self.directory.join(entry_of(process)))?).filter(|claim| claim.process == process)
    }
}

fn entry_of(process: Process) -> String {
    format!("{}.json", process.pid)
}
