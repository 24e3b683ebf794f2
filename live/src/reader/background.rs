//! Reading the files that say which background job an agent's terminal shows.

use std::cmp::Reverse;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::viewer::{Attachment, JobSurvey, Shown, Viewer, read_attachment};
use paneward_engine::agents::{self, RegistryEntry, Role, Store, read_registry_entry};
use paneward_engine::{AgentKind, Location, Process, SessionId};
use paneward_support::files::{entries, read_small};

use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::files;
use crate::sys::RunningProcess;

/// A file that cannot be parsed for this long is not merely half written.
const WRITTEN_WITHIN: Duration = Duration::from_secs(2);

/// Where an agent records its background jobs and their viewers.
pub(super) struct BackgroundFiles {
    pub agent: AgentKind,
    pub home: Location,
    pub registry: Utf8PathBuf,
    pub attachments: Utf8PathBuf,
    pub clock: Clock,
}

fn is_running(process: Process) -> bool {
    RunningProcess::find(process).is_some()
}

impl BackgroundFiles {
    /// Whether this process shows a job.
    pub(super) fn has_attachment(&self, process: Process) -> bool {
        let Ok(Some(attachments)) = self.read_attachments() else { return false };
        attachments.iter().any(|attachment| attachment.viewer == process)
    }

    /// Lets `viewer`, which follows `process`, look at the files as they are now.
    pub(super) fn look(&self, viewer: &mut Viewer, process: Process, own_entry: Option<&RegistryEntry>) -> Shown {
        // A killed process leaves its files. They count only if the viewer has ended too, as in a power cut.
        let has_ended = !is_running(process);
        let (Ok(mut attachments), Ok(mut jobs)) = (self.read_attachments(), self.read_jobs()) else {
            return Shown::Nothing;
        };
        if let Some(attachments) = &mut attachments {
            attachments.retain(|attachment| has_ended || is_running(attachment.viewer));
        }
        jobs.retain(|job| has_ended || is_running(job.claim.process));
        jobs.sort_by_key(|job| Reverse(job.activity_since));

        viewer.look(&JobSurvey {
            now: self.clock.now(),
            own_entry,
            stored_successor: own_entry.and_then(|entry| self.stored_successor(entry)),
            jobs: &jobs,
            attachments: attachments.as_deref(),
        })
    }

    /// The attachments, once the agent has run any job. Before that, the watch would fall on its busy home.
    pub(super) fn attachments_watch(&self) -> Option<WatchSpec> {
        self.attachments.parent()?.is_dir().then(|| WatchSpec::all(self.attachments.clone()))
    }

    /// The log that a viewer's own job is going to write. `None` once that is there.
    pub(super) fn successor_watch(&self, own_entry: &RegistryEntry) -> Option<WatchSpec> {
        let (directory, job) = self.successors_place(own_entry)?;
        let spec = WatchSpec { directory, name: Some(job.to_owned()), lags: false };
        self.stored_successor(own_entry).is_none().then_some(spec)
    }

    /// The id of a job's first session starts with the job's own.
    fn stored_successor(&self, own_entry: &RegistryEntry) -> Option<SessionId> {
        let (directory, job) = self.successors_place(own_entry)?;
        let Store::Files(layout) = agents::profile(self.agent)?.store() else { return None };
        let (session, _entries) = files::conversations(layout, &[directory], job).pop()?;
        Some(session)
    }

    /// The folder and the id of the job that a viewer has handed its session to.
    fn successors_place<'a>(&self, own_entry: &'a RegistryEntry) -> Option<(Utf8PathBuf, &'a str)> {
        let Role::Viewer { job } = &own_entry.role else { return None };
        let folder = agents::session_folder(self.agent, &self.home, own_entry.claim.cwd.as_ref()?)?;
        (!job.is_empty()).then(|| (folder.folder.path().to_owned(), job.as_str()))
    }

    fn read_jobs(&self) -> Result<Vec<RegistryEntry>, BeingWritten> {
        let mut jobs = read_json_files(&self.registry, read_registry_entry)?;
        jobs.retain(|entry| matches!(entry.role, Role::Job { .. }));
        Ok(jobs)
    }

    /// `None` if the agent keeps none.
    fn read_attachments(&self) -> Result<Option<Vec<Attachment>>, BeingWritten> {
        if !self.attachments.is_dir() {
            return Ok(None);
        }
        let mut attachments = read_json_files(&self.attachments, read_attachment)?;
        for attachment in &mut attachments {
            attachment.started = self.clock.of_wall(attachment.started);
        }
        Ok(Some(attachments))
    }
}

/// A file is being rewritten in place. The rest of that write will cause another look.
struct BeingWritten;

/// Leaves out the files that `parse` does not understand.
fn read_json_files<T>(directory: &Utf8Path, parse: fn(&[u8]) -> Option<T>) -> Result<Vec<T>, BeingWritten> {
    let mut parsed = Vec::new();
    for path in entries(directory) {
        if path.extension() != Some("json") {
            continue;
        }
        let Some(bytes) = read_small(&path) else { continue };
        match parse(&bytes) {
            Some(contents) => parsed.push(contents),
            None if was_just_written(&path) => return Err(BeingWritten),
            None => {}
        }
    }
    Ok(parsed)
}

fn was_just_written(path: &Utf8Path) -> bool {
    let written_at = path.metadata().and_then(|metadata| metadata.modified());
    written_at.is_ok_and(|time| time.elapsed().unwrap_or_default() < WRITTEN_WITHIN)
}
