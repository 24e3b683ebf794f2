//! The records in a host's directory, from which a pane can be found again if the journal has lost it.

use paneward_engine::{Input, Occupancy, PaneName, PaneRecord, Report, Time};

use super::faults::Fault;
use super::schedule::Task;
use super::truth::{HostIndex, UserIndex};
use super::world::World;

/// A host's record of how its agent was launched.
pub(super) struct LaunchRecord {
    command_line: Occupancy,
    /// By the wall clock.
    written_at: Time,
}

/// What a starting daemon finds in one host's directory.
pub(super) struct HostDirectory {
    host: HostIndex,
    pane_record: Option<PaneRecord>,
}

impl World<'_> {
    /// The host records the launch of its agent. If the write fails, a later one works.
    pub(super) fn write_launch_record(&mut self, user: UserIndex) {
        let Some(host) = self.users[user].host else { return };
        let Some(run) = &self.users[user].run else { return };
        let record = LaunchRecord { command_line: run.command_line.clone(), written_at: self.wall_clock() };
        self.hosts[host].launch_record = Some(record);

        let failing_for = self.fault_delay(Fault::UnsavedLaunch, &[400, 2_500]);
        if failing_for > 0 {
            self.hosts[host].is_launch_saved = false;
            self.report(user, Report::LaunchSaved(false));
            self.schedule(failing_for, Task::RetryLaunchRecord(host));
        }
    }

    pub(super) fn retry_launch_record(&mut self, host: HostIndex) {
        if self.hosts[host].is_running {
            self.hosts[host].is_launch_saved = true;
            self.report(self.hosts[host].user, Report::LaunchSaved(true));
        }
    }

    /// A starting daemon reads the directories before the engine can ask for any record in them to be replaced.
    pub(super) fn read_host_directories(&self) -> Vec<HostDirectory> {
        let mut directories = Vec::new();
        for (index, host) in self.hosts.iter().enumerate() {
            if host.has_directory {
                directories.push(HostDirectory { host: index, pane_record: host.pane_record.as_deref().cloned() });
            }
        }
        directories
    }

    /// Gives the engine, oldest first, those records that tell it something new.
    pub(super) fn report_found_records(&mut self, directories: Vec<HostDirectory>) {
        let mut news = Vec::new();
        for HostDirectory { host, pane_record } in directories {
            let from_launch = || self.pane_record_from_launch(host);
            if let Some(record) = self.engine.news_of(&self.hosts[host].id, pane_record, from_launch) {
                news.push(record);
            }
        }
        news.sort_by_key(|record| record.at);
        for record in news {
            self.feed(Input::RecordFound(record));
        }
    }

    /// What a host's launch record says of its pane, which does not include the pane's name.
    fn pane_record_from_launch(&self, index: HostIndex) -> Option<PaneRecord> {
        let host = &self.hosts[index];
        if !host.is_launch_saved {
            return None;
        }
        let launch_record = host.launch_record.as_ref()?;
        let command_line = launch_record.command_line.clone();
        Some(PaneRecord {
            pane: PaneName::default(),
            holder: host.id.clone(),
            at: self.to_event_time(launch_record.written_at),
            agent: command_line.agent,
            cwd: command_line.cwd,
            home: Some(command_line.home),
            session: command_line.session,
            untouched: false,
        })
    }
}
