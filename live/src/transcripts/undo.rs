//! Taking back the latest repair, rewind or recovery, unless the session has moved on since. Merely opening it does not count.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::change_log::{ChangeRecord, Step, Target};
use super::editor::TranscriptEditor;
use super::plan::commit_rows;
use super::put_back::{self, move_to_backup};
use super::row_change::{RowChange, RowEdit, RowSnapshot};
use super::screen_index::IndexProgress;
use super::staging::{StagedFile, cannot_change, cannot_change_rows, digest};
use super::transcript::Transcript;
use crate::stores::real;
use crate::{Error, wall_time};

pub struct Undone {
    pub action: String,
    /// The id of the change that was taken back.
    pub change: u64,
    /// Each file or database, and the backup that it came back from.
    pub restored: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// The files that the change had created.
    pub removed: Vec<Utf8PathBuf>,
}

impl Undone {
    pub fn is_recovery(&self) -> bool {
        self.action == put_back::ACTION
    }
}

/// A step that was made, and must be taken back.
struct Reversal {
    path: Utf8PathBuf,
    backup: Utf8PathBuf,
    /// The digest that the backup must have.
    backup_digest: String,
    /// The rows as they are now, if the step changed rows and not a file.
    rows: Option<RowSnapshot>,
    /// The agent has appended bookkeeping to the file since.
    was_opened: bool,
}

impl TranscriptEditor<'_> {
    pub fn undo(&self, transcript: &Transcript) -> Result<Undone, Error> {
        let _lock = self.lock(transcript)?;
        let mut changes = transcript.changes(self.state)?;
        while let Some(record) = changes.pop() {
            let change = record.id();
            let ChangeRecord { action, steps, .. } = record;
            let mut reversals = Vec::new();
            let mut removed = Vec::new();
            for step in steps {
                if step.target != Target::NewFile {
                    reversals.extend(reversal_of(step, transcript, &action)?);
                } else if step.path.exists() {
                    let present = digest(&step.path).map_err(Error::io(format!("read {}", step.path)))?;
                    if present != step.after && !transcript.has_only_been_opened(&step.path, &step.after)? {
                        return Err(has_moved_on(&action, &step.path));
                    }
                    removed.push(step.path);
                }
            }
            if reversals.is_empty() && removed.is_empty() {
                // This change was logged and never made, because its run was killed or refused.
                continue;
            }

            self.refuse_writers(transcript)?;
            let restored = reversals.iter().map(|reversal| (reversal.path.clone(), reversal.backup.clone())).collect();
            if !self.is_dry_run {
                clear_other_indexes(transcript, &reversals)?;
                restore_backups(reversals)?;
                // The copy that a file came from may be removed later, so the file is kept as a backup.
                for path in removed.iter().rev() {
                    move_to_backup(path, "undo").map_err(cannot_change(path))?;
                }
                transcript.save_changes(self.state, changes)?;
            }
            return Ok(Undone { action, change, restored, removed });
        }
        Err(Error::failed(
            format!("no repair, rewind or recovery of {} is on record", transcript.entry),
            "there is nothing to undo",
        ))
    }
}

/// `None` if the step has nothing to take back. Fails if its file or rows have changed since.
fn reversal_of(step: Step, transcript: &Transcript, action: &str) -> Result<Option<Reversal>, Error> {
    let rows = step.rows(transcript);
    let Step { target, path, backup, before, after } = step;
    let rows = match rows {
        Some(rows) if rows.database.exists() => Some(RowSnapshot::open(&rows).map_err(cannot_change_rows(&path))?),
        _ => None,
    };
    let present = match &rows {
        Some(rows) => rows.digest().map_err(cannot_change_rows(&path))?,
        // The index is gone, and the agent will rebuild it.
        None if target == Target::Index => return Ok(None),
        None => digest(&path).map_err(Error::io(format!("read {path}")))?,
    };

    if present == before {
        return Ok(None);
    }
    let was_opened = present != after && target == Target::File && transcript.has_only_been_opened(&path, &after)?;
    if present != after && target != Target::Index && !was_opened {
        return Err(has_moved_on(action, &path));
    }
    let Some(backup) = backup else { return Ok(None) };
    Ok(Some(Reversal { path, backup, backup_digest: before, rows, was_opened }))
}

fn has_moved_on(action: &str, path: &Utf8Path) -> Error {
    let change = if action == put_back::ACTION { "recovery" } else { action };
    Error::failed(
        format!("the conversation has moved on since its {change}: {path} has changed"),
        "undoing it would lose what came since; `paneward rewind --to TURN` goes back on purpose",
    )
}

/// An index that has no backup may have read the bookkeeping that the undo takes away, and would go on from there.
fn clear_other_indexes(transcript: &Transcript, reversals: &[Reversal]) -> Result<(), Error> {
    if !reversals.iter().any(|reversal| reversal.was_opened) {
        return Ok(());
    }
    for IndexProgress { rows, .. } in transcript.screen_indexes() {
        if !reversals.iter().any(|reversal| real(&reversal.path).path() == rows.database) {
            let version = RowSnapshot::open(&rows).and_then(|snapshot| snapshot.version());
            let version = version.map_err(cannot_change_rows(&rows.database))?;
            commit_rows(RowChange { rows, version, edit: RowEdit::Clear })?;
        }
    }
    Ok(())
}

/// A backup that has been read, and only needs to be put in place.
enum Restoration {
    File(StagedFile),
    Rows(RowChange),
}

impl Restoration {
    /// Also returns the backup's digest.
    fn of_file(backup: &Utf8Path, path: &Utf8Path) -> io::Result<(Self, String)> {
        let staged = StagedFile::copy_of(backup, path)?;
        let backup_digest = digest(staged.path())?;
        Ok((Self::File(staged), backup_digest))
    }

    /// Also returns the backup's digest.
    fn of_rows(backup: &Utf8Path, present: &RowSnapshot) -> rusqlite::Result<(Self, String)> {
        let backup = present.open_backup(backup)?;
        let backup_digest = backup.digest()?;
        Ok((Self::Rows(present.plan_restore(backup)?), backup_digest))
    }
}

/// Every backup is read and checked before any takes its place.
fn restore_backups(reversals: Vec<Reversal>) -> Result<(), Error> {
    let mut ready = Vec::new();
    for Reversal { path, backup, backup_digest, rows, was_opened } in reversals {
        // The bookkeeping may hold something that the user wants back, such as a new title.
        if was_opened {
            let copy = StagedFile::copy_of(&path, &path).map_err(cannot_change(&path))?;
            copy.keep_as_backup(path.as_str(), "undo", wall_time()).map_err(cannot_change(&path))?;
        }
        let prepared = match rows {
            Some(present) => Restoration::of_rows(&backup, &present).map_err(io::Error::other),
            None => Restoration::of_file(&backup, &path),
        };
        let (restoration, found_digest) = prepared.map_err(Error::io(format!("restore {backup}")))?;
        if found_digest != backup_digest {
            return Err(Error::failed(format!("{backup} has changed since it was written"), "nothing was undone"));
        }
        ready.push((path, restoration));
    }

    // The transcript goes last, as it does when a change is made.
    for (path, restoration) in ready.into_iter().rev() {
        match restoration {
            Restoration::File(staged) => staged.replace(&path).map_err(cannot_change(&path))?,
            Restoration::Rows(change) => commit_rows(change)?,
        }
    }
    Ok(())
}
