//! The screen's index: a database in which an agent repeats its logs for display, and notes how far it has read each.

use camino::Utf8PathBuf;
use paneward_engine::agents::ScreenIndex;

use super::transcript::Transcript;
use crate::stores::database;

/// Where the index expects a transcript's next record.
pub(super) struct IndexProgress {
    pub next_offset: u64,
    pub next_ordinal: u64,
}

impl Transcript {
    /// The path and the description of the index, if the agent keeps one.
    pub(super) fn screen_index(&self) -> Option<(Utf8PathBuf, &'static ScreenIndex)> {
        let index = self.layout()?.screen_index()?;
        Some((self.home()?.join(index.file), index))
    }

    /// `None` if the index has no row for this transcript, or cannot be read. The agent rebuilds it in both cases.
    pub(super) fn index_progress(&self) -> Option<IndexProgress> {
        let (path, index) = self.screen_index()?;
        let Ok(Some(connection)) = database::read_only(&path) else { return None };
        let progress = connection.query_row(index.progress, [self.file_id()?], |row| {
            let next_offset: i64 = row.get(0)?;
            let next_ordinal: i64 = row.get(1)?;
            Ok(IndexProgress { next_offset: next_offset.cast_unsigned(), next_ordinal: next_ordinal.cast_unsigned() })
        });
        progress.ok()
    }
}
