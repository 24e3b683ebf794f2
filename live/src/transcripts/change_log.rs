//! The log of paneward's changes to one transcript, which `undo` reads. It is a JSON file in the state directory.

use std::fs;
use std::io::ErrorKind;

use camino::Utf8PathBuf;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::CutBack;
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::{to_json, to_pretty_json};
use serde::{Deserialize, Serialize};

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
        let path = self.change_log_path(state);
        let bytes = match read_regular(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(Error::io(format!("read {path}"))(error)),
        };
        match serde_json::from_slice::<ChangeLog>(&bytes) {
            Ok(log) if log.version == VERSION => Ok(log.changes),
            _ => Err(Error::failed(
                format!("{path}, the record of earlier changes, is damaged or from a later paneward"),
                "upgrade paneward, or remove that record; the backups stay",
            )),
        }
    }

    pub(super) fn save_changes(&self, state: &StateDir, mut changes: Vec<ChangeRecord>) -> Result<(), Error> {
        state.secure()?;
        let too_old = changes.len().saturating_sub(MAX_CHANGES);
        changes.drain(..too_old);
        let text = to_pretty_json(&ChangeLog { version: VERSION, changes });

        let path = self.change_log_path(state);
        if let Some(directory) = path.parent() {
            fs::create_dir_all(directory).map_err(Error::io(format!("write {path}")))?;
        }
        write_atomically(&path, text.as_bytes()).map_err(Error::io(format!("write {path}")))?;
        Ok(())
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
        for change in self.changes(state).unwrap_or_default() {
            let mut id = [0; 8];
            blake3::Hasher::new().update(to_json(&change.backups()).as_bytes()).finalize_xof().fill(&mut id);
            let (id, is_rewind) = (u64::from_le_bytes(id), change.dropped_messages > 0);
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
