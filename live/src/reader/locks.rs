//! Reading which sessions a process has locked, from the lock files that it has open.

use std::collections::BTreeMap;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Layout, OpenFiles, Store};
use paneward_engine::{Fact, Input, LockKind, PaneName, Process, SessionFolder, SessionId, SessionLock};

use super::claimants::find_claimant;
use super::tasks::Tasks;
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::files::{self, Search};
use crate::stores::{Source, read_header};
use crate::sys::RunningProcess;

/// Of each kind of lock, only this many of the latest are reported.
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
    directory: Utf8PathBuf,
    /// Set if a lock is a file in its session's own directory, which is in `directory`.
    open_files: Option<&'static OpenFiles>,
    folder: SessionFolder,
    /// The pane's agent. The process that holds the locks may be a descendant.
    process: Process,
    clock: Clock,
    /// The process that speaks for the pane, once it has been found.
    claimant: Option<Process>,
    /// The locks that the process held at the last look, in the order in which it took them.
    held: Vec<Lock>,
    /// The kind of each held session whose header has been read.
    logged_kinds: BTreeMap<SessionId, LockKind>,
    reported: Vec<SessionLock>,
    tasks: Tasks,
    reported_tasks: Option<bool>,
}

impl LockReader {
    pub(super) fn new(directory: Utf8PathBuf, folder: SessionFolder, process: Process, clock: Clock) -> Self {
        let (claimant, held, logged_kinds, reported, tasks, reported_tasks) = Default::default();
        let open_files = None;
        Self {
            directory,
            open_files,
            folder,
            process,
            clock,
            claimant,
            held,
            logged_kinds,
            reported,
            tasks,
            reported_tasks,
        }
    }

    pub(super) fn of_open_files(
        open_files: &'static OpenFiles,
        folder: SessionFolder,
        process: Process,
        clock: Clock,
    ) -> Self {
        Self { open_files: Some(open_files), ..Self::new(folder.folder.path().to_owned(), folder, process, clock) }
    }

    /// The locks, and their sessions' logs. A log's birth tells its kind, and a record follows each start and end of a task.
    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        // A lock file can be notified before it shows among the process's open files.
        let mut specs = vec![WatchSpec { directory: self.directory.clone(), name: None, lags: true }];
        if let Some(open_files) = self.open_files {
            let home = self.folder.home.path().to_owned();
            specs.push(WatchSpec { directory: home, name: Some(open_files.changes_with.to_owned()), lags: true });
            let unlogged = self.reported.iter().filter(|lock| lock.kind == LockKind::Unlogged);
            specs.extend(unlogged.map(|lock| WatchSpec::all(self.directory.join(lock.session.as_str()))));
            return specs;
        }
        let Some(layout) = self.layout() else { return specs };
        for lock in &self.reported {
            for directory in files::likely_folders(layout, &self.folder, Some(&lock.session)) {
                specs.push(WatchSpec { directory, name: Some(lock.session.to_string()), lags: false });
            }
        }
        specs
    }

    /// What has changed of the process's locks and tasks.
    pub(super) fn read(&mut self, pane: &PaneName) -> Vec<Input> {
        self.read_locks(pane).into_iter().chain(self.read_tasks(pane)).collect()
    }

    fn read_tasks(&mut self, pane: &PaneName) -> Option<Input> {
        // Such an agent's sub-agents have no logs of their own, so they would be missed.
        if self.open_files.is_some() {
            return None;
        }
        let claimant = RunningProcess::find(self.claimant?)?;
        let layout = self.layout()?;
        let is_sub_agent_log = |path: &Utf8PathBuf| {
            let session = path.file_name().and_then(|name| layout.session_of(name));
            session.is_some_and(|session| self.logged_kinds.get(&session) == Some(&LockKind::Child)) && path.is_file()
        };
        let sub_agent_logs: Vec<_> = claimant.open_files().filter(is_sub_agent_log).collect();
        let are_running = self.tasks.are_running(agents::profile(self.folder.agent)?, &claimant, &sub_agent_logs);
        let is_news = self.reported_tasks.replace(are_running) != Some(are_running);
        is_news.then(|| Input::Tasks { pane: pane.clone(), are_running })
    }

    /// The locks, if they have changed and there are any.
    fn read_locks(&mut self, pane: &PaneName) -> Option<Input> {
        // The directory does not exist until the agent has taken its first lock.
        let directory = self.directory.canonicalize_utf8().ok()?;
        if self.claimant.is_none() {
            let has_lock = |process: &RunningProcess| !locks_open_in(process, &directory, self.open_files).is_empty();
            self.claimant = find_claimant(RunningProcess::find(self.process)?, has_lock);
        }
        let claimant = RunningProcess::find(self.claimant?)?;
        self.update_held(locks_open_in(&claimant, &directory, self.open_files));

        let mut locks: Vec<SessionLock> = Vec::new();
        for lock in self.held.clone().into_iter().rev() {
            let kind = self.kind_of(&lock.session, &claimant);
            if locks.iter().filter(|later| later.kind == kind).count() < MAX_OPEN {
                let created = lock.created.map(|created| self.clock.of_file(created));
                locks.push(SessionLock { session: lock.session, kind, created });
            }
        }

        let is_same = |new: &SessionLock, old: &SessionLock| new.session == old.session && new.kind == old.kind;
        let is_unchanged =
            locks.len() == self.reported.len() && locks.iter().zip(&self.reported).all(|(new, old)| is_same(new, old));
        if locks.is_empty() || is_unchanged {
            return None;
        }
        self.reported.clone_from(&locks);
        Some(Input::Locked { pane: pane.clone(), process: claimant.id, locks })
    }

    fn update_held(&mut self, mut locks: Vec<Lock>) {
        // Locks that were held before keep their order, and new ones follow. Creation time alone would not do, since a
        // process can take a lock file that a killed one left long ago.
        locks.sort_by_key(|lock| {
            let earlier_position = self.held.iter().position(|known| known == lock);
            (earlier_position.unwrap_or(usize::MAX), lock.clone())
        });
        locks.dedup();
        self.logged_kinds.retain(|session, _| locks.iter().any(|lock| lock.session == *session));
        self.held = locks;
    }

    fn kind_of(&mut self, session: &SessionId, claimant: &RunningProcess) -> LockKind {
        if let Some(kind) = self.logged_kinds.get(session) {
            return *kind;
        }
        let Some(layout) = self.layout() else { return LockKind::Unlogged };
        let entries = files::locate(layout, &self.folder, session, Search::Nearby);
        let mut logs: Vec<_> = entries.iter().map(|entry| layout.files(entry).log).collect();
        if logs.is_empty() {
            // A log that is not in its usual folder is still among the process's open files.
            let is_its_log = |path: &Utf8PathBuf| {
                path.file_name().and_then(|name| layout.session_of(name)).as_ref() == Some(session)
            };
            logs.extend(claimant.open_files().filter(is_its_log));
        }
        let is_written = logs.iter().any(|log| log.metadata().is_ok_and(|metadata| metadata.len() > 0));
        let kind = match read_header(self.folder.agent, &Source::Logs(logs)) {
            Some(Fact::Header { child: true, .. }) => LockKind::Child,
            Some(Fact::Header { child: false, .. }) => LockKind::Main,
            // The header may be half written, or in a format that is not known, so it is read again next time.
            _ if is_written => return LockKind::Main,
            _ => return LockKind::Unlogged,
        };
        self.logged_kinds.insert(session.clone(), kind);
        kind
    }

    fn layout(&self) -> Option<&'static dyn Layout> {
        match agents::profile(self.folder.agent)?.store() {
            Store::Files(layout) => Some(layout),
            Store::Database(_) => None,
        }
    }
}

fn locks_open_in(process: &RunningProcess, directory: &Utf8Path, open_files: Option<&OpenFiles>) -> Vec<Lock> {
    let mut locks = Vec::new();
    for path in process.open_files() {
        let session = match open_files {
            Some(open_files) => open_files.session_of(&path, directory),
            None => locked_session(&path).filter(|_| path.parent() == Some(directory)),
        };
        // A file without metadata has been deleted, and is no lock any more.
        if let Some(session) = session
            && let Ok(metadata) = path.metadata()
        {
            locks.push(Lock { created: metadata.created().ok(), session });
        }
    }
    locks
}
