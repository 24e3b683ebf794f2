//! Repairing and rewinding. Each change is staged and diagnosed, then backed up and put on record, and
//! only then made.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::ControlFlow;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::PaneView;
use paneward_engine::agents::Store;
use paneward_engine::formats::transcript::{Diagnosis, Edit, Examiner, Mode, NoRewind, Piece, Rewind};
use paneward_engine::json::Tape;
use paneward_support::files::read_small;

use super::Transcript;
use super::examination::Examined;
use super::row_change::RowChange;
use super::staging::{FileVersion, Staged, digest, render};
use super::undo::{Record, Step, Target};
use super::writers::Writers;
use crate::stores::{database, real};
use crate::{Error, StateDir, wall_time};

pub struct TranscriptEditor<'a> {
    pub state: &'a StateDir,
    /// As a running daemon knows them.
    pub panes: &'a [PaneView],
    pub is_dry_run: bool,
}

pub struct Operation {
    pub before: Diagnosis,
    /// `None` if there was nothing to do. If it is not healthy, nothing was changed.
    pub after: Option<Diagnosis>,
    /// The transcript's comes first.
    pub backups: Vec<Utf8PathBuf>,
    /// Turns kept and turns dropped, by a rewind.
    pub turns: Option<(usize, usize)>,
    /// The agent's own earlier copy, if the repair starts from that.
    pub copied_from: Option<Utf8PathBuf>,
}

struct Plan {
    action: &'static str,
    /// `None` if only the screen's index is at fault.
    edit: Option<Edit>,
    source: Utf8PathBuf,
    log_cut: Option<u64>,
    clears_index: bool,
}

/// A change that is ready to be made.
enum Ready {
    File { path: Utf8PathBuf, stamp: FileVersion, staged: Staged },
    Rows { path: Utf8PathBuf, change: RowChange },
}

pub(super) fn cannot_change(path: &Utf8Path) -> impl FnOnce(io::Error) -> Error {
    Error::io(format!("change {path}, which is as it was"))
}

pub(super) fn cannot_change_rows(path: &Utf8Path) -> impl FnOnce(rusqlite::Error) -> Error {
    move |cause| cannot_change(path)(io::Error::other(cause))
}

impl TranscriptEditor<'_> {
    pub fn refuse_writers(&self, transcript: &Transcript) -> Result<(), Error> {
        Writers::new(self.state, self.panes).refuse(transcript)
    }

    pub fn refuse_second_writer(&self, transcript: &Transcript) -> Result<(), Error> {
        let is_held =
            self.panes.iter().any(|pane| pane.running && pane.session.is_some() && pane.session == transcript.session);
        Writers::new(self.state, self.panes)
            .refuse_resume(transcript, !is_held && transcript.profile.standalone_option().is_some())
    }

    /// Keeps other runs of paneward away from this transcript's directory.
    pub(super) fn lock(&self, transcript: &Transcript) -> Result<File, Error> {
        let path = real(transcript.path());
        let directory = File::open(path.path().parent().unwrap_or(path.path())).map_err(cannot_change(path.path()))?;
        for _ in 0..300 {
            match directory.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(100)),
                locked => return locked.map(|()| directory).map_err(|error| cannot_change(path.path())(error.into())),
            }
        }
        Err(Error::failed(
            format!("another paneward has been changing files beside {path} for 30 s"),
            "try again when it is done",
        ))
    }

    pub fn repair(&self, transcript: &Transcript) -> Result<Operation, Error> {
        let (mut lock, mut stamp) = (self.lock(transcript)?, FileVersion::of(transcript.path()));
        let mut found = transcript.examine()?;
        let mut operation = Operation::on(found.diagnosis.clone());
        if let Some(base) = found.base.clone().filter(|_| found.diagnosis.has(Mode::DamagedBase)) {
            self.refuse_unless_dry(transcript)?;
            drop(lock);
            let Operation { after, backups, .. } = self.repair(&base)?;
            (lock, stamp) = (self.lock(transcript)?, FileVersion::of(transcript.path()));
            found = transcript.examine()?;
            found
                .diagnosis
                .findings
                .retain(|it| it.mode != Mode::DamagedBase || !after.as_ref().is_some_and(Diagnosis::is_healthy));
            (operation.after, operation.backups) = (Some(found.diagnosis.clone()), backups);
        }
        if found.diagnosis.has(Mode::MissingBase) || found.diagnosis.has(Mode::DamagedBase) {
            operation.after = Some(found.diagnosis);
        } else if !found.diagnosis.is_healthy() {
            let copy = found.better_copy.as_ref().map(|copy| copy.read(u64::MAX)).transpose()?;
            operation.copied_from = found.better_copy.map(|copy| copy.path().to_owned());
            let is_file_at_fault = found.diagnosis.failure_modes() != [Mode::StaleScreenIndex];
            let plan = Plan {
                action: "repair",
                edit: is_file_at_fault.then(|| copy.unwrap_or(found.examiner).repair(transcript.session.as_ref())),
                source: operation.copied_from.clone().unwrap_or(transcript.path().to_owned()),
                log_cut: None,
                clears_index: found.diagnosis.has(Mode::StaleScreenIndex),
            };
            self.operate(transcript, stamp.map_err(cannot_change(transcript.path()))?, &plan, &mut operation)?;
        }
        drop(lock);
        Ok(operation)
    }

    /// Keeps the first `keep` turns, or else those before the first fault.
    pub fn rewind(&self, transcript: &Transcript, keep: Option<usize>) -> Result<Operation, Error> {
        let (_lock, stamp) = (self.lock(transcript)?, FileVersion::of(transcript.path()));
        let found = transcript.examine()?;
        let earlier = transcript.earlier_turns()?;
        let keep = keep.map(|keep| {
            keep.checked_sub(earlier).ok_or_else(|| {
                let problem = format!(
                    "its first {earlier} turns are in an earlier file, from which the agent has itself rewound"
                );
                Error::failed(problem, format!("choose turn {earlier} or a later one"))
            })
        });
        let rewind = found.examiner.rewind(&transcript.turn_starts()?, keep.transpose()?).map_err(|why| match why {
            NoRewind::NoSuchTurn(total) => Error::usage(
                format!("the conversation's last turn is {}", total + earlier),
                "`paneward turns` lists them",
            ),
            NoRewind::WouldBeEmpty => Error::failed(
                format!("no turn would be left, and {} cannot resume an empty conversation", transcript.agent),
                "`paneward repair` keeps every turn",
            ),
            NoRewind::NeedsRepair => {
                Error::failed("the damage is in no turn that could be dropped", "use `paneward repair`")
            }
        })?;
        drop(found.examiner);
        let mut operation = Operation::on(found.diagnosis);
        let Some(Rewind { edit, kept_turns, dropped_turns, log_cut }) = rewind else { return Ok(operation) };
        if let Edit::File(pieces) = &edit
            && let [Piece::Keep(kept)] = &pieces[..]
            && let Some(fork) = transcript.dependent(kept.end)
        {
            let problem = format!("{} continues from a later turn, and would no longer open", fork.entry);
            return Err(Error::failed(problem, "choose a later turn, or go back inside the agent"));
        }
        operation.turns = Some((kept_turns + earlier, dropped_turns));
        let plan = Plan {
            action: "rewind",
            edit: Some(edit),
            source: transcript.path().to_owned(),
            log_cut,
            clears_index: transcript.index_progress().is_some(),
        };
        self.operate(transcript, stamp.map_err(cannot_change(transcript.path()))?, &plan, &mut operation)?;
        Ok(operation)
    }

    fn refuse_unless_dry(&self, transcript: &Transcript) -> Result<(), Error> {
        if self.is_dry_run { Ok(()) } else { self.refuse_writers(transcript) }
    }

    fn operate(
        &self,
        transcript: &Transcript,
        stamp: FileVersion,
        plan: &Plan,
        operation: &mut Operation,
    ) -> Result<(), Error> {
        self.refuse_unless_dry(transcript)?;
        let mut after = transcript.conclude(rehearse(transcript, plan)?)?.diagnosis;
        after.findings.retain(|finding| finding.mode != Mode::StaleScreenIndex);
        let (is_sound, prompts) = (after.is_healthy(), after.prompts);
        operation.after = Some(after);
        if self.is_dry_run || !is_sound {
            return Ok(());
        }

        let mut record = Record { action: plan.action.into(), steps: Vec::new(), dropped_messages: 0 };
        let ready = stage(transcript, stamp, plan, prompts, &mut record)?;
        self.refuse_writers(transcript)?;
        self.remember(transcript, &record)?;
        for change in &ready {
            if let Ready::File { path, stamp, .. } = change
                && FileVersion::of(path).ok().as_ref() != Some(stamp)
            {
                return Err(Error::failed(
                    format!("{path} changed while it was being read, and is left as it is"),
                    "quit the agent that writes it, and try again",
                ));
            }
        }
        // The transcript goes last, so that a run that is killed can be run again.
        for change in ready.into_iter().rev() {
            match change {
                Ready::File { path, staged, .. } => staged.replace(&path).map_err(cannot_change(&path))?,
                Ready::Rows { path, change } => change.commit().map_err(cannot_change_rows(&path))?,
            }
        }
        operation.backups.splice(..0, record.steps.iter().filter_map(|step| step.backup.clone()));
        let after = operation.after.insert(transcript.diagnose()?);
        if operation.turns.is_some() {
            self.note_dropped(transcript, operation.before.messages.held().saturating_sub(after.messages.held()));
        }
        Ok(())
    }
}

impl Operation {
    fn on(before: Diagnosis) -> Self {
        Self { before, after: None, backups: Vec::new(), turns: None, copied_from: None }
    }
}

/// Reads the transcript as it would be, and changes nothing.
fn rehearse(transcript: &Transcript, plan: &Plan) -> Result<Examiner, Error> {
    let mut examined = Examined(transcript.new_examiner()?);
    match (&plan.edit, transcript.profile.store(), &transcript.session) {
        (Some(Edit::File(pieces)), ..) => {
            render(&plan.source, pieces, &mut examined).map_err(Error::io(format!("read {}", plan.source)))?
        }
        (Some(Edit::Rows(statements)), Store::Database(queries), Some(session)) => {
            let mut attempt = || {
                let change = RowChange::begin(&plan.source, queries.tables, session.as_str())?;
                change.execute(statements)?;
                database::history(&change.connection, queries, session, &mut |line| {
                    examined.0.feed(line);
                    ControlFlow::Continue(())
                })
            };
            attempt().map_err(cannot_change_rows(&plan.source))?;
        }
        _ => return transcript.read(u64::MAX),
    }
    examined.0.finish();
    Ok(examined.0)
}

/// Writes the new files and the backups, the transcript's first.
fn stage(
    transcript: &Transcript,
    stamp: FileVersion,
    plan: &Plan,
    prompts: usize,
    record: &mut Record,
) -> Result<Vec<Ready>, Error> {
    let (path, files) = (transcript.path(), &transcript.files);
    let mut ready = Vec::new();
    match &plan.edit {
        Some(Edit::File(pieces)) => ready.push(stage_file(path, &plan.source, pieces, Some(stamp), record)?),
        Some(Edit::Rows(statements)) => {
            ready.extend(stage_rows(transcript, Target::Rows, |it| it.execute(statements), record)?)
        }
        None => {
            let before = digest(path).map_err(cannot_change(path))?;
            record.steps.push(Step {
                target: Target::File,
                path: path.to_owned(),
                backup: None,
                after: before.clone(),
                before,
            });
        }
    }
    if let Some(cut) = plan.log_cut {
        ready.push(stage_file(&files.log, &files.log, &[Piece::Keep(0..cut)], None, record)?);
    }
    if let Some((path, layout)) = files.metadata.as_ref().zip(transcript.layout()).filter(|_| plan.action == "rewind") {
        let mut bytes = read_small(path).unwrap_or_default();
        let bom = bytes.len() - paneward_engine::json::without_bom(&bytes).len();
        bytes[..bom].fill(b' ');
        if let Some(pieces) =
            Tape::new(1).parse(&bytes).and_then(|metadata| layout.with_prompt_count(metadata, prompts))
        {
            ready.push(stage_file(path, path, &pieces, None, record)?);
        }
    }
    if plan.clears_index {
        ready.extend(stage_rows(transcript, Target::Index, RowChange::clear, record)?);
    }
    Ok(ready)
}

fn stage_file(
    path: &Utf8Path,
    source: &Utf8Path,
    pieces: &[Piece],
    stamp: Option<FileVersion>,
    record: &mut Record,
) -> Result<Ready, Error> {
    // A symbolic link stays one.
    let path = real(path).path().to_owned();
    let attempt = || {
        let stamp = stamp.map_or_else(|| FileVersion::of(&path), Ok)?;
        let staged = Staged::from_pieces(&path, source, pieces)?;
        let backup = Staged::copy_of(&path, &path)?.keep_as_backup(path.as_str(), &record.action, wall_time())?;
        record.steps.push(Step {
            target: Target::File,
            path: path.clone(),
            before: digest(&backup)?,
            after: digest(&staged.0)?,
            backup: Some(backup),
        });
        Ok(Ready::File { path: path.clone(), stamp, staged })
    };
    attempt().map_err(cannot_change(&path))
}

fn stage_rows(
    transcript: &Transcript,
    target: Target,
    edit: impl FnOnce(&RowChange) -> rusqlite::Result<()>,
    record: &mut Record,
) -> Result<Option<Ready>, Error> {
    let Some((path, tables, key)) = target.rows_of(transcript) else { return Ok(None) };
    let attempt = || {
        let change = RowChange::begin(&path, tables, &key).map_err(io::Error::other)?;
        let (before, draft) =
            (change.digest().map_err(io::Error::other)?, Utf8PathBuf::from(format!("{path}.{key}.paneward-old")));
        let backup =
            Staged::write(draft.clone(), &path.metadata()?, |_| change.back_up(&draft).map_err(io::Error::other))?;
        let backup = backup.keep_as_backup(&format!("{path}.{key}"), &record.action, wall_time())?;
        let after = edit(&change).and_then(|()| change.digest()).map_err(io::Error::other)?;
        record.steps.push(Step { target, path: path.clone(), backup: Some(backup), before, after });
        Ok(Some(Ready::Rows { path: path.clone(), change }))
    };
    attempt().map_err(cannot_change(&path))
}
