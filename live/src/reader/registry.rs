//! Reading what an agent says of itself in a registry, which has an entry `PID.json` for each process.

use camino::Utf8PathBuf;
use paneward_engine::agents::viewer::{Shown, Viewer};
use paneward_engine::agents::{RegistryEntry, Role, read_registry_entry};
use paneward_engine::{Activity, Claim, Input, LastClaim, PaneName, Process, Time};
use paneward_support::files::read_small;

use super::background::BackgroundFiles;
use super::claimants::{find_claimant, find_claimant_behind_tmux};
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::sys::RunningProcess;

pub(super) struct RegistryReader {
    directory: Utf8PathBuf,
    /// `None` for an agent that runs no sessions in the background.
    background: Option<BackgroundFiles>,
    /// The pane's agent. The process that makes the claims may be a descendant.
    process: Process,
    engines_last_claim: LastClaim,
    clock: Clock,
    /// The process that speaks for the pane, once it has been found.
    claimant: Option<Process>,
    /// The claimant's latest entry.
    entry: Option<RegistryEntry>,
    /// Set while the claimant only shows background jobs.
    viewer: Option<Viewer>,
    reported: Shown,
}

impl RegistryReader {
    pub(super) fn new(
        directory: Utf8PathBuf,
        background: Option<BackgroundFiles>,
        process: Process,
        engines_last_claim: LastClaim,
        clock: Clock,
    ) -> Self {
        Self {
            directory,
            background,
            process,
            engines_last_claim,
            clock,
            claimant: None,
            entry: None,
            viewer: None,
            reported: Shown::Nothing,
        }
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let directory = self.directory.clone();
        if let Some(claimant) = self.claimant
            && self.viewer.is_none()
        {
            return vec![WatchSpec { directory, name: Some(entry_name(claimant)), lags: false }];
        }
        let mut specs = vec![WatchSpec::all(directory)];
        if let Some(background) = &self.background {
            specs.extend(background.attachments_watch());
            specs.extend(self.entry.as_ref().and_then(|entry| background.successor_watch(entry)));
        }
        specs
    }

    /// What has changed since the last read.
    pub(super) fn read(&mut self, pane: &PaneName) -> Vec<Input> {
        let shown = self.look();
        if shown == Shown::Nothing || shown == self.reported {
            return Vec::new();
        }
        let mut inputs = Vec::new();
        if let Shown::Session { claim, activity_since } = &shown {
            if self.reported_claim() != Some(claim) {
                inputs.push(Input::Claimed { pane: pane.clone(), claim: claim.clone() });
            }
            if let Some(since) = activity_since
                && matches!(claim.activity, Some(Activity::Idle | Activity::Browsing | Activity::Background))
            {
                inputs.push(Input::Rested { pane: pane.clone(), since: self.clock.of_wall(*since) });
            }
        } else {
            inputs.push(Input::ClaimLost { pane: pane.clone() });
        }
        self.reported = shown;
        inputs
    }

    fn reported_claim(&self) -> Option<&Claim> {
        if let Shown::Session { claim, .. } = &self.reported { Some(claim) } else { None }
    }

    fn look(&mut self) -> Shown {
        self.claimant = self.claimant.or_else(|| self.find_claimant());
        let Some(claimant) = self.claimant else { return Shown::Nothing };
        // An entry is rewritten in place, so it may be unreadable for a moment.
        let present_entry = self.registered(claimant).or_else(|| self.left_behind(claimant, Time::default()));
        self.entry = present_entry.or(self.entry.take());

        let is_viewer = self.entry.as_ref().is_none_or(|entry| matches!(entry.role, Role::Viewer { .. }));
        if is_viewer && let Some(background) = &self.background {
            let last_claim = self.last_claim(claimant);
            let viewer = self.viewer.get_or_insert_with(|| Viewer::new(claimant, last_claim));
            return background.look(viewer, claimant, self.entry.as_ref());
        }
        self.viewer = None;
        match self.entry.clone() {
            Some(entry) => Shown::Session { claim: entry.claim, activity_since: entry.activity_since },
            None => Shown::Nothing,
        }
    }

    /// What the engine knows by now.
    fn last_claim(&self, process: Process) -> LastClaim {
        match self.reported_claim() {
            Some(claim) => LastClaim { process, session: claim.session.clone(), at: self.engines_last_claim.at },
            None => self.engines_last_claim.clone(),
        }
    }

    /// Looks for the process that speaks for the pane.
    fn find_claimant(&self) -> Option<Process> {
        let is_attached = |process| self.background.as_ref().is_some_and(|files| files.has_attachment(process));
        if let Some(root) = RunningProcess::find(self.process) {
            return find_claimant(root, |process| self.registered(process.id).is_some() || is_attached(process.id))
                .or_else(|| find_claimant_behind_tmux(self.process, &self.directory));
        }
        // A viewer's own entry does not change as its job goes on, so its age says nothing.
        let LastClaim { process, at, .. } = self.engines_last_claim;
        let was_viewer = self.registered(process).is_some_and(|entry| matches!(entry.role, Role::Viewer { .. }));
        (was_viewer || is_attached(process) || self.left_behind(process, at).is_some()).then_some(process)
    }

    fn registered(&self, process: Process) -> Option<RegistryEntry> {
        self.read_entry(&entry_name(process), process)
    }

    /// The last entry of a process that has ended, if that was written after `since`. A killed process leaves its entry
    /// in place, and paneward's plugin renames its own to `PID.last`.
    fn left_behind(&self, process: Process, since: Time) -> Option<RegistryEntry> {
        if RunningProcess::find(process).is_some() {
            return None;
        }
        for name in [entry_name(process), format!("{}.last", process.pid)] {
            if let Ok(metadata) = self.directory.join(&name).metadata()
                && let Ok(written_at) = metadata.modified()
                && self.clock.of_file(written_at) > since
                && let Some(entry) = self.read_entry(&name, process)
            {
                return Some(entry);
            }
        }
        None
    }

    /// `None` also for an entry that an earlier process with the same pid has left, since that has another start time.
    fn read_entry(&self, name: &str, process: Process) -> Option<RegistryEntry> {
        let entry = read_registry_entry(&read_small(&self.directory.join(name))?)?;
        if entry.claim.process == process { Some(entry) } else { None }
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

    /// An empty registry, and a reader of it for an agent that last spoke a minute ago and has ended.
    fn registry_and_reader() -> (tempfile::TempDir, RegistryReader) {
        let registry = tempfile::tempdir().unwrap();
        let directory = Utf8PathBuf::try_from(registry.path().to_owned()).unwrap();
        let clock = Clock::resume(Time::default(), &directory.join("clock"));
        let process = ended_process();
        let engines_last_claim = LastClaim { process, at: clock.now() - MINUTE, session: None };
        (registry, RegistryReader::new(directory, None, process, engines_last_claim, clock))
    }

    fn write_entry(reader: &RegistryReader, process: Process, extension: &str) {
        let entry = json!({"pid": process.pid, "procStart": process.start.to_string(), "sessionId": SESSION});
        std::fs::write(reader.directory.join(format!("{}.{extension}", process.pid)), entry.to_string()).unwrap();
    }

    #[test]
    fn the_entry_that_an_ended_agent_left_is_read_under_either_name_and_reported_once() {
        let pane = PaneName::from("a");
        for extension in ["json", "last"] {
            let (_registry, mut reader) = registry_and_reader();
            assert_eq!(reader.left_behind(ended_process(), Time::default()), None);

            write_entry(&reader, ended_process(), extension);
            let claim = reader.left_behind(ended_process(), Time::default()).unwrap().claim;
            assert_eq!(claim.process, ended_process());
            assert_eq!(claim.session, SessionId::parse(SESSION));
            assert_eq!(reader.read(&pane), [Input::Claimed { pane: pane.clone(), claim }]);
            assert_eq!(reader.read(&pane), []);
        }
    }

    #[test]
    fn a_prompt_interrupts_an_agents_rest_even_if_its_status_does_not_change() {
        let (_registry, mut reader) = registry_and_reader();
        let (pane, process) = (PaneName::from("a"), ended_process());
        let mut read_with_times = |status_updated_at: i64, prompted_at: i64| {
            let entry = json!({
                "pid": process.pid, "procStart": process.start.to_string(), "sessionId": SESSION,
                "status": "idle", "statusUpdatedAt": status_updated_at, "promptedAt": prompted_at,
            });
            std::fs::write(reader.directory.join(entry_name(process)), entry.to_string()).unwrap();
            match reader.read(&pane).pop() {
                Some(Input::Rested { since, .. }) => since,
                other => panic!("no rest is reported: {other:?}"),
            }
        };
        let first_rest = read_with_times(100_000, 40_000);
        let second_rest = read_with_times(100_000, 160_000);
        // The clocks are read anew for each conversion, which may move it by a moment.
        assert!((second_rest - first_rest - MINUTE).abs() < 1000);
    }

    #[test]
    fn an_entry_that_is_older_than_what_the_engine_knows_is_ignored() {
        let (_registry, reader) = registry_and_reader();
        write_entry(&reader, ended_process(), "json");
        assert!(reader.left_behind(ended_process(), reader.clock.now() - MINUTE).is_some());
        assert_eq!(reader.left_behind(ended_process(), reader.clock.now() + MINUTE), None);
    }

    #[test]
    fn a_running_process_has_left_nothing_behind() {
        let (_registry, reader) = registry_and_reader();
        write_entry(&reader, running_process(), "last");
        assert_eq!(reader.left_behind(running_process(), Time::default()), None);
    }

    #[test]
    fn the_entry_of_another_process_with_the_same_pid_is_passed_over() {
        let (_registry, reader) = registry_and_reader();
        write_entry(&reader, running_process(), "json");
        assert_eq!(reader.left_behind(ended_process(), Time::default()), None);

        write_entry(&reader, ended_process(), "last");
        assert!(reader.left_behind(ended_process(), Time::default()).is_some());
    }
}
