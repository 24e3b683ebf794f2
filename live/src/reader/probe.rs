//! Reading an agent's claim: what its process says about the session that it is in.
//!
//! An agent says so either in a registry, which has an entry `PID.json` for each process, or by holding a lock file
//! open.

use camino::Utf8PathBuf;
use paneward_engine::agents::{self, SelfReport, read_registry};
use paneward_engine::{AgentKind, Claim, LastClaim, Location, Process, Time};
use paneward_support::files::read_small;

use super::locks::LockReader;
use super::watches::WatchSpec;
use crate::StateDir;
use crate::clock::Clock;
use crate::sys::RunningProcess;

enum Method {
    Registry,
    Locks(LockReader),
}

pub(super) struct Probe {
    method: Method,
    /// The registry, or the directory of locks.
    directory: Utf8PathBuf,
    /// The pane's agent. The process that makes the claims may be a descendant.
    process: Process,
    /// What the engine knew when it asked for this probe.
    engines_last_claim: LastClaim,
    clock: Clock,
    reported: Option<Claim>,
}

impl Probe {
    /// `None` for an agent whose processes say nothing.
    pub(super) fn new(
        agent: AgentKind,
        home: &Location,
        process: Process,
        engines_last_claim: LastClaim,
        state: &StateDir,
        clock: Clock,
    ) -> Option<Self> {
        let self_report = agents::profile(agent)?.self_report();
        let directory = match self_report {
            SelfReport::None => return None,
            SelfReport::Registry(name) | SelfReport::Locks(name) => home.path().join(name),
            SelfReport::Plugin(_) => state.plugin(agent),
        };
        let method = match self_report {
            SelfReport::Locks(_) => Method::Locks(LockReader::new(agents::session_folder(agent, home, home)?)),
            _ => Method::Registry,
        };
        Some(Self { method, directory, process, engines_last_claim, clock, reported: None })
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let directory = self.directory.clone();
        let spec = match self.method {
            Method::Registry => {
                let name = self.reported.as_ref().map(|claim| entry_name(claim.process));
                WatchSpec { directory, name, lags: false }
            }
            // A lock file can be notified before it shows among the process's open files.
            Method::Locks(_) => WatchSpec { directory, name: None, lags: true },
        };
        vec![spec]
    }

    /// The claim, if it has changed.
    pub(super) fn read(&mut self) -> Option<Claim> {
        let claim = match self.reported.as_ref().map(|claim| claim.process) {
            Some(claimant) => self.later_claim(claimant)?,
            None => self.first_claim()?,
        };
        if self.reported.as_ref() == Some(&claim) {
            return None;
        }
        self.reported = Some(claim.clone());
        Some(claim)
    }

    /// Looks for the process that speaks for the pane.
    fn first_claim(&mut self) -> Option<Claim> {
        let Some(root) = RunningProcess::find(self.process) else {
            return self.left_behind(self.engines_last_claim.process, self.engines_last_claim.at);
        };
        // A launcher's child shares its terminal. A shared server, or an agent that runs as a tool, does not.
        let terminal = root.stdout();
        for process in root.tree() {
            if process.stdout() == terminal
                && let Some(claim) = self.claim_of(&process)
            {
                return Some(claim);
            }
        }
        None
    }

    fn later_claim(&mut self, claimant: Process) -> Option<Claim> {
        match self.method {
            Method::Registry => self.registered(claimant).or_else(|| self.left_behind(claimant, Time::default())),
            Method::Locks(_) => self.claim_of(&RunningProcess::find(claimant)?),
        }
    }

    fn claim_of(&mut self, process: &RunningProcess) -> Option<Claim> {
        match &mut self.method {
            Method::Registry => self.registered(process.id),
            Method::Locks(locks) => locks.claim_of(process, &self.directory),
        }
    }

    fn registered(&self, process: Process) -> Option<Claim> {
        self.read_entry(&entry_name(process), process)
    }

    /// The last entry of a process that has ended, if that was written after `since`. A killed process leaves its entry
    /// in place, and paneward's plugin renames its own to `PID.last`.
    fn left_behind(&self, process: Process, since: Time) -> Option<Claim> {
        if matches!(self.method, Method::Locks(_)) || RunningProcess::find(process).is_some() {
            return None;
        }
        for name in [entry_name(process), format!("{}.last", process.pid)] {
            if let Ok(metadata) = self.directory.join(&name).metadata()
                && let Ok(written_at) = metadata.modified()
                && self.clock.of_file(written_at) > since
                && let Some(claim) = self.read_entry(&name, process)
            {
                return Some(claim);
            }
        }
        None
    }

    /// `None` also for an entry that an earlier process with the same pid has left, since that has another start time.
    fn read_entry(&self, name: &str, process: Process) -> Option<Claim> {
        let claim = read_registry(&read_small(&self.directory.join(name))?)?;
        if claim.process == process { Some(claim) } else { None }
    }
}

fn entry_name(process: Process) -> String {
    format!("{}.json", process.pid)
}

#[cfg(test)]
mod tests {
    use paneward_engine::{Millis, SessionId};
    use serde_json::json;

    use super::*;

    const SESSION: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";
    const MINUTE: Millis = 60_000;

    fn running_process() -> Process {
        RunningProcess::new(std::process::id()).unwrap().id
    }

    /// No running process has this pid together with this start time.
    fn ended_process() -> Process {
        let running = running_process();
        Process { start: running.start + 1, ..running }
    }

    /// An empty registry, and a probe of it for an agent that last spoke a minute ago and has ended.
    fn registry_and_probe() -> (tempfile::TempDir, Probe) {
        let registry = tempfile::tempdir().unwrap();
        let directory = Utf8PathBuf::try_from(registry.path().to_owned()).unwrap();
        let clock = Clock::resume(Time::default(), &directory.join("clock"));
        let process = ended_process();
        let engines_last_claim = LastClaim { process, at: clock.now() - MINUTE };
        (registry, Probe { method: Method::Registry, directory, process, engines_last_claim, clock, reported: None })
    }

    fn write_entry(probe: &Probe, process: Process, extension: &str) {
        let entry = json!({"pid": process.pid, "procStart": process.start.to_string(), "sessionId": SESSION});
        std::fs::write(probe.directory.join(format!("{}.{extension}", process.pid)), entry.to_string()).unwrap();
    }

    #[test]
    fn the_entry_that_an_ended_agent_left_is_read_under_either_name_and_reported_once() {
        for extension in ["json", "last"] {
            let (_registry, mut probe) = registry_and_probe();
            assert_eq!(probe.left_behind(ended_process(), Time::default()), None);

            write_entry(&probe, ended_process(), extension);
            let claim = probe.left_behind(ended_process(), Time::default()).unwrap();
            assert_eq!(claim.process, ended_process());
            assert_eq!(claim.session, SessionId::parse(SESSION));
            assert_eq!(probe.read(), Some(claim));
            assert_eq!(probe.read(), None);
        }
    }

    #[test]
    fn an_entry_that_is_older_than_what_the_engine_knows_is_ignored() {
        let (_registry, probe) = registry_and_probe();
        write_entry(&probe, ended_process(), "json");
        assert!(probe.left_behind(ended_process(), probe.clock.now() - MINUTE).is_some());
        assert_eq!(probe.left_behind(ended_process(), probe.clock.now() + MINUTE), None);
    }

    #[test]
    fn a_running_process_has_left_nothing_behind() {
        let (_registry, probe) = registry_and_probe();
        write_entry(&probe, running_process(), "last");
        assert_eq!(probe.left_behind(running_process(), Time::default()), None);
    }

    #[test]
    fn the_entry_of_another_process_with_the_same_pid_is_passed_over() {
        let (_registry, probe) = registry_and_probe();
        write_entry(&probe, running_process(), "json");
        assert_eq!(probe.left_behind(ended_process(), Time::default()), None);

        write_entry(&probe, ended_process(), "last");
        assert!(probe.left_behind(ended_process(), Time::default()).is_some());
    }
}
