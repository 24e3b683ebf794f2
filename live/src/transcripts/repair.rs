//! Repairing a transcript, and first the file that it continues if that is damaged.

use paneward_engine::formats::transcript::{Diagnosis, Mode};

use super::editor::{Operation, TranscriptEditor};
use super::examination::Examination;
use super::plan::{Action, Plan};
use super::staging::cannot_change;
use super::transcript::Transcript;
use crate::Error;

impl TranscriptEditor<'_> {
    pub fn repair(&self, transcript: &Transcript) -> Result<Operation, Error> {
        let mut _lock = self.lock(transcript)?;
        // This error waits until the version is needed, because `examine` words a missing file better.
        let mut version = transcript.version();
        let mut examination = transcript.examine()?;
        let mut operation = Operation::new(examination.diagnosis.clone());

        if examination.diagnosis.has(Mode::DamagedBase)
            && let Some(base) = examination.base.take()
        {
            self.refuse_writers_unless_dry_run(transcript)?;
            // The base may be in the same directory, and its repair takes that directory's lock.
            drop(_lock);
            let base_repair = self.repair(&base)?;
            _lock = self.lock(transcript)?;
            version = transcript.version();
            examination = transcript.examine()?;
            // After a dry run the base is still damaged on disk.
            if base_repair.after.as_ref().is_some_and(Diagnosis::is_healthy) {
                examination.diagnosis.findings.retain(|finding| finding.mode != Mode::DamagedBase);
            }
            operation.after = Some(examination.diagnosis.clone());
            operation.backups = base_repair.backups;
        }

        if examination.diagnosis.has(Mode::MissingBase) || examination.diagnosis.has(Mode::DamagedBase) {
            operation.after = Some(examination.diagnosis);
        } else if !examination.diagnosis.is_healthy() {
            operation.copied_from = examination.better_copy.as_ref().map(|copy| copy.path().to_owned());
            let plan = plan_repair(transcript, examination)?;
            let version = version.map_err(cannot_change(transcript.path()))?;
            self.apply(transcript, version, &plan, &mut operation)?;
        }
        Ok(operation)
    }
}

fn plan_repair(transcript: &Transcript, examination: Examination) -> Result<Plan, Error> {
    let Examination { mut examiner, diagnosis, better_copy, .. } = examination;
    let mut source = transcript.path().to_owned();
    if let Some(copy) = better_copy {
        examiner = copy.read_all()?;
        source = copy.path().to_owned();
    }
    let is_only_index_stale = diagnosis.failure_modes() == [Mode::StaleScreenIndex];
    let edit = if is_only_index_stale { None } else { Some(examiner.repair(transcript.session.as_ref())) };
    Ok(Plan {
        action: Action::Repair,
        edit,
        source,
        log_cut: None,
        clears_index: diagnosis.has(Mode::StaleScreenIndex),
    })
}
