//! A pane's last screen on disk, for when the pane is down.
//!
//! A screen has what the user typed and was told. So it is kept among the copies, only while they are on, and only for as
//! long as its holder's directory.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::HolderId;
use paneward_support::files::{entries, read_small};
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::StateDir;
use crate::config::Copies;
use crate::screen_text::ScreenText;

const VERSION: u32 = 1;
/// Enough for the start of a long error.
pub(crate) const SAVED_SCROLLBACK_ROWS: usize = 200;
/// A screen is saved this long after a turn has ended or blocked, by when the agent has drawn that.
pub(crate) const SAVE_AFTER: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    screen: ScreenText,
}

#[derive(Clone)]
pub(crate) struct ScreenFile {
    folder: Utf8PathBuf,
    path: Utf8PathBuf,
    holder_directory: Utf8PathBuf,
}

/// The folders beside it are named after agents, and no agent's name starts like this.
fn folder(state: &StateDir) -> Utf8PathBuf {
    state.path().join("copies/_screens")
}

impl ScreenFile {
    pub(crate) fn of(state: &StateDir, holder: &HolderId) -> Self {
        let holder_directory = state.holder(holder).0;
        let folder = folder(state);
        // The directory's name is the id in a form that is safe in a path.
        let path = folder.join(holder_directory.file_name().unwrap_or_default());
        Self { folder, path, holder_directory }
    }

    /// Blocks. A pane works without a saved screen, so a failure is only logged.
    pub(crate) fn save(&self, screen: ScreenText) {
        if let Err(error) = self.try_save(screen) {
            tracing::warn!(%error, path = %self.path, "cannot save a pane's screen");
        }
    }

    fn try_save(&self, screen: ScreenText) -> io::Result<()> {
        if !Copies::load().is_ok_and(|copies| copies.enabled) || !self.holder_directory.exists() {
            // An earlier screen would pass for the last one.
            return self.remove();
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        // The file is not synced, as nothing depends on it. What a kill leaves of it goes with the holder's directory.
        let mut file = NamedTempFile::new_in(&self.holder_directory)?;
        file.write_all(to_json(&Stored { version: VERSION, screen }).as_bytes())?;
        file.persist(&self.path)?;
        Ok(())
    }

    /// The screen, and how long ago it was saved. `None` if it is missing, damaged or of another version.
    pub(crate) fn load(&self) -> Option<(ScreenText, Duration)> {
        let stored: Stored = serde_json::from_slice(&read_small(&self.path)?).ok()?;
        let age = self.path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (stored.version == VERSION).then_some((stored.screen, age))
    }

    /// Once the holder's directory is gone, no later save can put the file back.
    pub(crate) fn remove(&self) -> io::Result<()> {
        remove_if_present(&self.path)
    }
}

/// Removes the screens of holders that are gone, which a daemon that died in between may have left.
pub(crate) fn remove_orphans(state: &StateDir) -> io::Result<()> {
    for path in entries(&folder(state)) {
        if !state.holders().join(path.file_name().unwrap_or_default()).exists() {
            remove_if_present(&path)?;
        }
    }
    Ok(())
}

fn remove_if_present(path: &Utf8Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        removed => removed,
    }
}
