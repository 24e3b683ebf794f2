//! The log of paneward's changes to one transcript, which `undo` reads. It is a JSON file in the state directory.

use std::fs;
use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Messages;
use paneward_engine::formats::transcript::CutBack;
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::{to_json, to_pretty_json};
use serde::{Deserialize, Serialize};

use super::put_back;
use super::row_change::SessionRows;
use super::transcript::Transcript;
use crate::stores::real;
use crate::{Error, StateDir};

const VERSION: u32 = 1;
/// Older changes to one session can no longer be undone. Their backups stay.
const MAX_CHANGES: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct ChangeLog {
    version: u32,
    /// Oldest first.
    pub changes: Vec<ChangeRecord>,
    /// The stems of changes that have left the log. `forget` must still find their backups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier_stems: Vec<Utf8PathBuf>,
}

impl ChangeLog {
    /// What the names of all backups start with. The first is the transcript's own.
    pub(super) fn stems(&self) -> Vec<Utf8PathBuf> {
        let of_changes = self.changes.iter().flat_map(|change| &change.steps).map(Step::stem);
        self.earlier_stems.iter().cloned().chain(of_changes).collect()
    }
}

/// One repair, rewind or recovery. It is logged before it is made, so it may never have happened.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ChangeRecord {
    pub action: String,
    pub steps: Vec<Step>,
    /// How many messages a rewind has dropped.
    pub dropped_messages: u64,
    /// What the change did to the chain that proves the session, if it dropped or altered a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_back: Option<CutBack>,
}

impl ChangeRecord {
    pub(super) fn new(action: &str) -> Self {
        Self { action: action.to_owned(), steps: Vec::new(), dropped_messages: 0, cut_back: None }
    }

    pub(super) fn backups(&self) -> Vec<Utf8PathBuf> {
        self.steps.iter().filter_map(|step| step.backup.clone()).collect()
    }

    /// Tells the change from any other by the names of its backups. Their directory may move with the session.
    pub(super) fn id(&self) -> u64 {
        let backups = self.backups();
        let names: Vec<_> = backups.iter().map(|backup| backup.file_name()).collect();
        let mut id = [0; 8];
        blake3::Hasher::new().update(to_json(&names).as_bytes()).finalize_xof().fill(&mut id);
        u64::from_le_bytes(id)
    }
}

/// The part of a change that concerns one file or database.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub target: Target,
    pub path: Utf8PathBuf,
    /// `None` for a file that was not changed, and only shows whether the session has moved on.
    pub backup: Option<Utf8PathBuf>,
    /// The BLAKE3 digest of the file or the rows before the change.
    pub before: String,
    /// The same digest after the change.
    pub after: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Target {
    File,
    /// The session's rows in the agent's database.
    Rows,
    /// The session's rows in the screen's index. The agent rebuilds those even if the session does not move on.
    Index,
    /// A file that did not exist before.
    NewFile,
}

impl Step {
    /// What the name of its backup starts with. The backup of rows is named after their session.
    fn stem(&self) -> Utf8PathBuf {
        let parts = self.backup.as_ref().and_then(|backup| backup.as_str().rsplit_once(".bak-pre-"));
        parts.map_or(self.path.clone(), |(stem, _)| stem.into())
    }

    /// The rows that this step has changed. `None` for a file.
    pub(super) fn rows(&self, transcript: &Transcript) -> Option<SessionRows> {
        match self.target {
            Target::File | Target::NewFile => None,
            Target::Rows => transcript.rows(),
            Target::Index => transcript.index_rows(&self.path),
        }
    }
}

impl Transcript {
    /// A file is known by its path, and a session in a database by that path and its id.
    fn change_log_path(&self, state: &StateDir) -> Utf8PathBuf {
        let id = match &self.session {
            Some(session) if self.is_in_database() => session.as_str(),
            _ => "",
        };
        // A file that is about to be put back must get the key that it will have once it exists.
        let path = match (self.path().exists(), self.path().parent(), self.path().file_name()) {
            (false, Some(directory), Some(name)) => real(directory).path().join(name).into(),
            _ => real(self.path()),
        };
        state.undo(&format!("{path}\0{id}"))
    }

    /// The logged changes, oldest first.
    pub(super) fn changes(&self, state: &StateDir) -> Result<Vec<ChangeRecord>, Error> {
        Ok(load(&self.change_log_path(state))?.changes)
    }

    pub(super) fn save_changes(&self, state: &StateDir, mut changes: Vec<ChangeRecord>) -> Result<(), Error> {
        state.secure()?;
        let too_old = changes.len().saturating_sub(MAX_CHANGES);
        changes.drain(..too_old);

        let path = self.change_log_path(state);
        let mut log = ChangeLog { version: VERSION, changes, earlier_stems: Vec::new() };
        for stem in load(&path)?.stems() {
            if !log.stems().contains(&stem) {
                log.earlier_stems.push(stem);
            }
        }
        save(&path, &log)
    }

    /// Renames the session's directory, and has the log follow, so that `undo` and the proof still know the changes.
    pub(crate) fn move_to(&self, state: &StateDir, target: &Utf8Path) -> Result<(), Error> {
        let old_path = self.change_log_path(state);
        let mut log = load(&old_path)?;
        let old_entry = real(&self.entry);
        // An entry is a directory, and a rename does not replace one that has files.
        fs::rename(&self.entry, target).map_err(Error::io(format!("move {} to {target}", self.entry)))?;
        if !old_path.exists() {
            return Ok(());
        }

        let new_entry = real(target);
        let steps = log.changes.iter_mut().flat_map(|change| &mut change.steps);
        let paths = steps.flat_map(|step| [Some(&mut step.path), step.backup.as_mut()]).flatten();
        for path in paths.chain(&mut log.earlier_stems) {
            if let Ok(rest) = path.strip_prefix(old_entry.path()) {
                *path = new_entry.path().join(rest);
            }
        }
        let moved = Self::new(self.agent, self.profile, target, self.session.clone());
        save(&moved.change_log_path(state), &log)?;
        fs::remove_file(&old_path).map_err(Error::io(format!("remove {old_path}")))
    }

    pub(super) fn add_change(&self, state: &StateDir, change: ChangeRecord) -> Result<(), Error> {
        let mut changes = self.changes(state)?;
        changes.push(change);
        self.save_changes(state, changes)
    }

    /// Notes what the latest change has dropped.
    pub(super) fn note_dropped(&self, state: &StateDir, messages: u64, cut_back: Option<CutBack>) -> Result<(), Error> {
        let mut changes = self.changes(state)?;
        if let Some(latest) = changes.last_mut() {
            latest.dropped_messages = messages;
            latest.cut_back = cut_back;
        }
        self.save_changes(state, changes)
    }

    /// The changes that have dropped or altered messages, oldest first.
    pub(crate) fn edits(&self, state: &StateDir) -> Vec<Edited> {
        let mut edits = Vec::new();
        let changes = self.changes(state).unwrap_or_default();
        // A recovery only adds what the copy has, and so never outdates that.
        for change in changes.into_iter().filter(|change| change.action != put_back::ACTION) {
            let (id, is_rewind) = (change.id(), change.dropped_messages > 0);
            edits.extend(change.cut_back.map(|cut_back| Edited { id, is_rewind, cut_back }));
        }
        edits
    }

    /// What paneward's own changes have dropped, which is no loss. If that cannot be read, it counts as lost.
    pub(crate) fn dropped(&self, state: &StateDir) -> Dropped {
        let mut dropped = Dropped::default();
        match self.changes(state) {
            Ok(changes) => {
                for change in changes {
                    dropped.messages += change.dropped_messages;
                    dropped.cut_backs.extend(change.cut_back);
                }
            }
            Err(error) => tracing::debug!(%error, "cannot tell how many messages were rewound"),
        }
        dropped
    }
}

/// A log that does not exist is empty.
fn load(path: &Utf8Path) -> Result<ChangeLog, Error> {
    let bytes = match read_regular(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(ChangeLog { version: VERSION, changes: Vec::new(), earlier_stems: Vec::new() });
        }
        Err(error) => return Err(Error::io(format!("read {path}"))(error)),
    };
    match serde_json::from_slice::<ChangeLog>(&bytes) {
        Ok(log) if log.version == VERSION => Ok(log),
        _ => Err(Error::failed(
            format!("{path}, the record of earlier changes, is damaged or from a later paneward"),
            "upgrade paneward, or remove that record; the backups stay",
        )),
    }
}

fn save(path: &Utf8Path, log: &ChangeLog) -> Result<(), Error> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory).map_err(Error::io(format!("write {path}")))?;
    }
    write_atomically(path, to_pretty_json(log).as_bytes()).map_err(Error::io(format!("write {path}")))?;
    Ok(())
}

/// A change of paneward's that has dropped or altered messages.
pub(crate) struct Edited {
    /// Tells the change from any other.
    pub id: u64,
    pub is_rewind: bool,
    pub cut_back: CutBack,
}

#[derive(Default)]
pub(crate) struct Dropped {
    messages: u64,
    /// Oldest first.
    pub cut_backs: Vec<CutBack>,
}

impl Dropped {
    pub(crate) fn add_to(&self, messages: Messages) -> Messages {
        Messages { set_aside: messages.set_aside + self.messages, ..messages }
    }
}
