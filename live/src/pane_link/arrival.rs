//! Reporting that an agent has arrived in a pane.
//!
//! An [`Arrival`] is what the processes show. [`Arrival::prepare`] does the part that needs the disk, and
//! [`PreparedArrival::report`] then tells the daemon.

use camino::Utf8PathBuf;
use paneward_engine::agents::Launch;
use paneward_engine::{Key, Millis, Occupancy, Report, Secret, SessionId, Submit, SubmitKind, Time};

use super::record_saver::{RecordSaver, UnsavedRecords};
use super::reports::Reports;
use crate::launch::LaunchRecord;
use crate::process::{AgentProcess, Invocation};

/// An agent that has run this long before its pane is reported may have been typed into.
const REPORTED_WITHIN: Millis = 2_000;

/// What the daemon takes to be in the pane before the arrival.
pub(super) enum Predecessor {
    None,
    /// An agent that was presumed from the pane's command. The arrival is a closer look at the same agent.
    Presumed(Occupancy),
    /// Another agent, which no longer has the terminal.
    OtherAgent,
}

/// What is needed to work out and save an agent's launch record.
pub(super) struct RecordToSave {
    pub path: Utf8PathBuf,
    pub pane_pid: u32,
    pub pane_command: Invocation,
    /// Earlier records that are still unsaved.
    pub unsaved: UnsavedRecords,
}

pub(super) struct Arrival {
    pub found: AgentProcess,
    /// When the agent took the terminal, on the boot clock.
    pub since: Time,
    pub found_at: Time,
    pub predecessor: Predecessor,
    /// `None` if the pane's own launch record is the agent's.
    pub record: Option<RecordToSave>,
}

pub(super) struct PreparedArrival {
    occupancy: Occupancy,
    launch: Launch,
    since: Time,
    found_at: Time,
    predecessor: Predecessor,
    /// The records that could not be written, if a write was tried.
    failed_records: Option<UnsavedRecords>,
}

impl Arrival {
    /// Whether [`Self::prepare`] uses the disk: to save a record, to resolve the directory that the agent was told to
    /// move to, or to search its store for a session that is named by less than a whole id.
    pub(super) fn needs_disk(&self) -> bool {
        let launch = &self.found.launch;
        let has_partial_id = launch.session.as_deref().is_some_and(|id| SessionId::parse_uuid(id).is_none());
        self.record.is_some() || launch.cwd.is_some() || has_partial_id
    }

    /// Saves the agent's launch record, and works out where the agent runs and which session it was given.
    /// The record comes before any report, so that no agent is known that could not be restored.
    pub(super) fn prepare(self) -> PreparedArrival {
        let Self { found, since, found_at, predecessor, record } = self;
        let mut failed_records = None;
        if let Some(RecordToSave { path, pane_pid, pane_command, mut unsaved }) = record {
            unsaved.insert(path, LaunchRecord::of_agent(&found, pane_pid, Some(&pane_command)).to_bytes());
            failed_records = Some(unsaved.write());
        }
        let occupancy = found.occupancy();
        PreparedArrival { occupancy, launch: found.launch, since, found_at, predecessor, failed_records }
    }
}

impl PreparedArrival {
    pub(super) fn report(self, announcer: &Announcer, saver: &mut RecordSaver, reports: &mut Reports) {
        let Self { occupancy, launch, since, found_at, predecessor, failed_records } = self;
        if let Some(failed) = failed_records {
            saver.on_written(failed, reports);
        }
        match predecessor {
            Predecessor::Presumed(presumed) if presumed == occupancy && !launch.makes_worktree => {}
            Predecessor::Presumed(presumed) => {
                // The wrapper was told to resume, and has not passed that on.
                if presumed.session.is_some() && occupancy.fresh && occupancy.session.is_none() {
                    reports.add_at(since, Report::Vacated);
                }
                report_agent(occupancy, &launch, since, reports);
            }
            Predecessor::OtherAgent => {
                reports.add_at(found_at, Report::Vacated);
                announcer.announce(occupancy, &launch, since, reports);
            }
            Predecessor::None => announcer.announce(occupancy, &launch, since, reports),
        }
    }
}

fn report_agent(occupancy: Occupancy, launch: &Launch, since: Time, reports: &mut Reports) {
    reports.add_at(since, Report::Occupied(occupancy));
    if launch.makes_worktree {
        reports.add_at(since, Report::MakesWorktree);
    }
}

/// Makes the first reports of an agent that is new to the daemon.
pub(super) struct Announcer {
    pub secret: Secret,
    /// No key from before this is known.
    pub watched_since: Time,
}

impl Announcer {
    pub(super) fn announce(&self, occupancy: Occupancy, launch: &Launch, since: Time, reports: &mut Reports) {
        if self.watched_since - since > REPORTED_WITHIN {
            // What the agent did before its pane was watched is history.
            report_agent(occupancy, launch, self.watched_since, reports);
            reports.add_at(self.watched_since, Report::KeysMissed);
            return;
        }
        report_agent(occupancy, launch, since, reports);
        if let Some(prompt) = &launch.prompt {
            // A prompt on the command line counts only as a choice: its turn starts once the agent is up, and the word
            // may have been an option's value.
            let digest = Some(self.secret.digest_text(prompt.as_bytes()));
            let submit = Submit { kind: SubmitKind::Choice, digest, plain: false, switch: None };
            reports.add_at(since, Report::Key(Key::Submit(submit)));
        }
    }
}
