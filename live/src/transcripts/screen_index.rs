//! The screen's index: a database in which an agent repeats its logs for display, and notes how far it has read each.
//!
//! Its folder can be set, and so may differ from launch to launch. Every folder that may be in use is looked in.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::ScreenIndex;
use paneward_support::files::read_small;

use super::row_change::SessionRows;
use super::transcript::Transcript;
use crate::stores::{database, real};
use crate::{StateDir, closed_launches};

/// An index that has read some of a transcript.
pub(super) struct IndexProgress {
    pub rows: SessionRows,
    /// Where the index expects the transcript's next record.
    pub next_offset: u64,
    pub next_ordinal: u64,
}

impl Transcript {
    /// The indexes that have a row for this transcript. The agent rebuilds one that has none, or cannot be read.
    pub(super) fn screen_indexes(&self) -> Vec<IndexProgress> {
        let (Some(index), Some(home)) = (self.screen_index(), self.home()) else { return Vec::new() };
        let folders = [
            Some(home.to_owned()),
            folder_in_settings(index, home),
            std::env::var(index.folder_variable).ok().map(Utf8PathBuf::from),
            self.folder_of_last_launch(index),
        ];
        let paths: BTreeSet<_> = folders.into_iter().flatten().map(|folder| real(&folder.join(index.file))).collect();
        paths.iter().filter_map(|path| self.progress_in(index, path.path())).collect()
    }

    /// This transcript's rows in the index at `path`.
    pub(super) fn index_rows(&self, path: &Utf8Path) -> Option<SessionRows> {
        let tables = self.screen_index()?.tables;
        Some(SessionRows { database: path.to_owned(), tables, key: self.file_id()?.to_owned() })
    }

    fn screen_index(&self) -> Option<&'static ScreenIndex> {
        self.layout()?.screen_index()
    }

    fn folder_of_last_launch(&self, index: &ScreenIndex) -> Option<Utf8PathBuf> {
        let launch = closed_launches::load(&StateDir::from_environment().ok()?, self.session.as_ref()?)?;
        let (_, folder) = launch.stored_variables().find(|(name, _)| *name == index.folder_variable)?;
        Utf8PathBuf::try_from(launch.cwd().join(folder)).ok()
    }

    fn progress_in(&self, index: &ScreenIndex, path: &Utf8Path) -> Option<IndexProgress> {
        let rows = self.index_rows(path)?;
        let connection = database::read_only(path).ok()??;
        let (next_offset, next_ordinal): (i64, i64) =
            connection.query_row(index.progress, [&rows.key], |row| Ok((row.get(0)?, row.get(1)?))).ok()?;
        Some(IndexProgress {
            rows,
            next_offset: next_offset.cast_unsigned(),
            next_ordinal: next_ordinal.cast_unsigned(),
        })
    }
}

/// A relative path counts from the agent's home, and `~` is the user's.
fn folder_in_settings(index: &ScreenIndex, home: &Utf8Path) -> Option<Utf8PathBuf> {
    let (file, key) = index.folder_setting;
    let settings: toml::Table = toml::from_slice(&read_small(&home.join(file))?).ok()?;
    let folder = settings.get(key)?.as_str()?;
    match folder.strip_prefix("~/") {
        Some(below_user_home) => Some(Utf8PathBuf::from(std::env::var("HOME").ok()?).join(below_user_home)),
        None => Some(home.join(folder)),
    }
}
