//! The record of each change to a conversation, and taking the latest back.

use std::io::{self, ErrorKind};

use camino::Utf8PathBuf;
use paneward_engine::agents::{Store, Tables};
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::to_pretty_json;
use serde::{Deserialize, Serialize};

use super::editor::{cannot_change, cannot_change_rows};
use super::row_change::RowChange;
use super::staging::{Staged, digest};
use super::{Transcript, TranscriptEditor};
use crate::stores::real;
use crate::{Error, StateDir};

const VERSION: u32 = 1;
/// Older changes to one conversation can no longer be undone. Their backups stay.
const MAX_RECORDS: usize = 64;

#[derive(Serialize, Deserialize)]
struct History {
    version: u32,
    /// Oldest first.
    changes: Vec<Record>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub action: String,
    pub steps: Vec<Step>,
    pub dropped_messages: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub target: Target,
    pub path: Utf8PathBuf,
    /// `None` for a file that was not changed, and only shows whether the conversation has moved on.
    pub backup: Option<Utf8PathBuf>,
    /// BLAKE3 digests.
    pub before: String,
    pub after: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Target {
    File,
    Rows,
    /// The screen's index, which the agent rebuilds without the conversation's moving on.
    Index,
}

impl Target {
    /// The database, its tables, and the conversation's key in them.
    pub(super) fn rows_of(self, transcript: &Transcript) -> Option<(Utf8PathBuf, Tables, String)> {
        match (self, transcript.profile.store()) {
            (Self::Rows, Store::Database(queries)) => {
                Some((transcript.entry.clone(), queries.tables, transcript.session.as_ref()?.to_string()))
            }
            (Self::Index, _) => transcript
                .screen_index()
                .and_then(|(path, index)| Some((path, index.tables, transcript.file_id()?.to_owned()))),
            _ => None,
        }
    }
}

pub struct Undone {
    pub action: String,
    /// Each file or database, and the backup that it came back from.
    pub restored: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

impl Transcript {
    fn history_path(&self, state: &StateDir) -> Utf8PathBuf {
        let session = self.session.as_ref().filter(|_| self.layout().is_none());
        state.undo(&format!("{}\0{}", real(self.path()), session.map_or("", |session| session.as_str())))
    }

    fn changes(&self, state: &StateDir) -> Result<Vec<Record>, Error> {
        let path = self.history_path(state);
        let bytes = match read_regular(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            bytes => bytes.map_err(Error::io(format!("read {path}")))?,
        };
        let history = serde_json::from_slice::<History>(&bytes).ok().filter(|history| history.version == VERSION);
        let problem = format!("{path}, the record of earlier changes, is damaged or from a later paneward");
        Ok(history
            .ok_or_else(|| Error::failed(problem, "upgrade paneward, or remove that record; the backups stay"))?
            .changes)
    }

    /// The messages that `paneward rewind` has dropped, which are no loss.
    pub(super) fn rewound_messages(&self, state: &StateDir) -> u64 {
        self.changes(state).unwrap_or_default().iter().map(|record| record.dropped_messages).sum()
    }
}

impl TranscriptEditor<'_> {
    fn save(&self, transcript: &Transcript, mut changes: Vec<Record>) -> Result<(), Error> {
        self.state.secure()?;
        changes.drain(..changes.len().saturating_sub(MAX_RECORDS));
        let (path, text) =
            (transcript.history_path(self.state), to_pretty_json(&History { version: VERSION, changes }));
        let written = std::fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| write_atomically(&path, text.as_bytes()));
        written.map(drop).map_err(Error::io(format!("write {path}")))
    }

    pub(super) fn remember(&self, transcript: &Transcript, record: &Record) -> Result<(), Error> {
        self.save(transcript, [transcript.changes(self.state)?, vec![record.clone()]].concat())
    }

    pub(super) fn note_dropped(&self, transcript: &Transcript, messages: u64) {
        let Ok(mut changes) = transcript.changes(self.state) else { return };
        changes.last_mut().into_iter().for_each(|latest| latest.dropped_messages = messages);
        // Without the note, `verify` errs towards reporting a loss.
        let _ = self.save(transcript, changes);
    }

    pub fn undo(&self, transcript: &Transcript) -> Result<Undone, Error> {
        let _lock = self.lock(transcript)?;
        let mut changes = transcript.changes(self.state)?;
        while let Some(Record { action, steps, .. }) = changes.pop() {
            let mut pending = Vec::new();
            for step in steps {
                let rows = step.target.rows_of(transcript).filter(|(path, ..)| path.exists());
                let rows = rows
                    .map(|(path, tables, key)| RowChange::begin(&path, tables, &key))
                    .transpose()
                    .map_err(cannot_change_rows(&step.path))?;
                let present = match &rows {
                    Some(rows) => rows.digest().map_err(cannot_change_rows(&step.path))?,
                    None if step.target == Target::Index => continue,
                    None => digest(&step.path).map_err(Error::io(format!("read {}", step.path)))?,
                };
                if present != step.before && present != step.after && step.target != Target::Index {
                    let hint =
                        "undoing it would lose what came since; `paneward rewind --to TURN` goes back on purpose";
                    return Err(Error::failed(
                        format!("the conversation has moved on since its {action}: {} has changed", step.path),
                        hint,
                    ));
                }
                pending
                    .extend(step.backup.clone().filter(|_| present != step.before).map(|backup| (step, backup, rows)));
            }
            // Otherwise that change was never made, as its run was killed or refused.
            if !pending.is_empty() {
                self.refuse_writers(transcript)?;
                let restored = pending.iter().map(|(step, backup, _)| (step.path.clone(), backup.clone())).collect();
                if !self.is_dry_run {
                    put_back(pending)?;
                    self.save(transcript, changes)?;
                }
                return Ok(Undone { action, restored });
            }
        }
        Err(Error::failed(
            format!("no repair or rewind of {} is on record", transcript.entry),
            "there is nothing to undo",
        ))
    }
}

/// Every backup is read and checked before any takes its place.
fn put_back(steps: Vec<(Step, Utf8PathBuf, Option<RowChange>)>) -> Result<(), Error> {
    let mut ready = Vec::new();
    for (Step { path, before, .. }, backup, rows) in steps {
        let read = || match &rows {
            Some(rows) => Ok((rows.restore(&backup).and_then(|()| rows.digest()).map_err(io::Error::other)?, None)),
            None => Staged::copy_of(&backup, &path).and_then(|staged| Ok((digest(&staged.0)?, Some(staged)))),
        };
        let (restored, staged) = read().map_err(Error::io(format!("restore {backup}")))?;
        if restored != before {
            return Err(Error::failed(format!("{backup} has changed since it was written"), "nothing was undone"));
        }
        ready.push((path, staged, rows));
    }
    ready.into_iter().rev().try_for_each(|(path, staged, rows)| {
        staged.map_or(Ok(()), |staged| staged.replace(&path)).map_err(cannot_change(&path))?;
        rows.map_or(Ok(()), RowChange::commit).map_err(cannot_change_rows(&path))
    })
}
