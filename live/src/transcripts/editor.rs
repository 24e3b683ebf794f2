//! Making a change to a transcript safely, which repair and rewind have in common.
//!
//! A change is rehearsed and diagnosed, then staged, backed up and put on record, and only then made.

use std::fs::{File, TryLockError};
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_engine::PaneView;
use paneward_engine::formats::transcript::{Diagnosis, Mode};

use super::plan::{Action, Plan, StagedChange, Version};
use super::staging::cannot_change;
use super::transcript::Transcript;
use super::writers::Writers;
use crate::stores::{is_document, real};
use crate::{Error, StateDir};

/// Together these make the 30 s that the error names.
const LOCK_ATTEMPTS: u32 = 300;
const LOCK_RETRY_AFTER: Duration = Duration::from_millis(100);

pub struct TranscriptEditor<'a> {
    pub state: &'a StateDir,
    /// The panes, as a running daemon knows them.
    pub panes: &'a [PaneView],
    pub is_dry_run: bool,
}

/// The result of a repair or a rewind.
pub struct Operation {
    pub before: Diagnosis,
    /// The diagnosis with the change made. `None` if there was nothing to do. If it is not healthy, nothing was
    /// changed.
    pub after: Option<Diagnosis>,
    /// The transcript's own backup comes first.
    pub backups: Vec<Utf8PathBuf>,
    /// For a rewind, how many turns are kept and how many dropped.
    pub turns: Option<(usize, usize)>,
    /// The agent's own earlier copy, if the repair starts from that.
    pub copied_from: Option<Utf8PathBuf>,
}

impl Operation {
    pub(super) fn new(before: Diagnosis) -> Self {
        Self { before, after: None, backups: Vec::new(), turns: None, copied_from: None }
    }
}

impl TranscriptEditor<'_> {
    /// Fails if any process may write to the transcript.
    pub fn refuse_writers(&self, transcript: &Transcript) -> Result<(), Error> {
        Writers::new(self.state, self.panes).refuse(transcript)
    }

    /// Fails if resuming the session would give it a second writer.
    pub fn refuse_second_writer(&self, transcript: &Transcript) -> Result<(), Error> {
        let is_held_by_pane = transcript.session.is_some()
            && self.panes.iter().any(|pane| pane.running && pane.session == transcript.session);
        // An agent that has an option to run alone uses a shared server by default.
        let uses_server = !is_held_by_pane && transcript.profile.standalone_option().is_some();
        Writers::new(self.state, self.panes).refuse_resume(transcript, uses_server)
    }

    pub(super) fn refuse_writers_unless_dry_run(&self, transcript: &Transcript) -> Result<(), Error> {
        if self.is_dry_run { Ok(()) } else { self.refuse_writers(transcript) }
    }

    /// Keeps other runs of paneward away from the transcript's directory until the returned file is dropped.
    pub(super) fn lock(&self, transcript: &Transcript) -> Result<File, Error> {
        if is_document(transcript.path()) {
            let problem = format!("{} is in an earlier format, which paneward only reads", transcript.path());
            return Err(Error::failed(problem, "resume it once, and the agent converts it"));
        }
        let location = real(transcript.path());
        let path = location.path();
        let directory = File::open(path.parent().unwrap_or(path)).map_err(cannot_change(path))?;
        for _ in 0..LOCK_ATTEMPTS {
            match directory.try_lock() {
                Ok(()) => return Ok(directory),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_AFTER),
                Err(TryLockError::Error(error)) => return Err(cannot_change(path)(error)),
            }
        }
        Err(Error::failed(
            format!("another paneward has been changing files beside {path} for 30 s"),
            "try again when it is done",
        ))
    }

    /// Puts the change on record, makes it, and returns its backups.
    pub(super) fn commit(&self, transcript: &Transcript, staged: StagedChange) -> Result<Vec<Utf8PathBuf>, Error> {
        // Staging takes time, in which an agent may have started.
        self.refuse_writers(transcript)?;
        transcript.add_change(self.state, staged.record.clone())?;
        let backups = staged.record.backups();
        staged.commit()?;
        Ok(backups)
    }

    /// Carries out the plan if its result would be healthy, and fills in `operation`.
    ///
    /// `version` is that of the transcript before it was examined.
    pub(super) fn apply(
        &self,
        transcript: &Transcript,
        version: Version,
        plan: &Plan,
        operation: &mut Operation,
    ) -> Result<(), Error> {
        self.refuse_writers_unless_dry_run(transcript)?;
        let mut expected = transcript.finish_examination(plan.rehearse(transcript)?)?.diagnosis;
        // A rehearsal leaves the screen's index alone, and the real change clears it.
        expected.findings.retain(|finding| finding.mode != Mode::StaleScreenIndex);
        if self.is_dry_run || !expected.is_healthy() {
            operation.after = Some(expected);
            return Ok(());
        }

        let chain_before = transcript.history()?.chain;
        let staged = plan.stage(transcript, version, expected.prompts)?;
        operation.backups.splice(..0, self.commit(transcript, staged)?);

        let after = transcript.history()?;
        let dropped = match plan.action {
            Action::Rewind => operation.before.messages.held().saturating_sub(after.messages().held()),
            Action::Repair => 0,
        };
        let cut_back = chain_before.cut_back_to(&after.chain);
        if (dropped > 0 || cut_back.is_some())
            && let Err(error) = transcript.note_dropped(self.state, dropped, cut_back)
        {
            // The change is made. Without the note, `verify` errs towards reporting a loss.
            tracing::warn!(%error, "cannot note what a change has dropped");
        }
        operation.after = Some(after.diagnosis);
        Ok(())
    }
}
