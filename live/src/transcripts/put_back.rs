//! Writing what has come from a copy into an agent's store, with backups and a record for `undo`.

use std::fs::{self, DirBuilder};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::formats::transcript::Chain;

use super::change_log::Target;
use super::editor::TranscriptEditor;
use super::plan::StagedChange;
use super::row_change::RowEdit;
use super::staging::{FileVersion, StagedFile, cannot_change, sync_directory_of};
use super::transcript::Transcript;
use super::writers::refuse_open_for_writing;
use crate::stores::real;
use crate::{Error, wall_time};

/// The name in the change log and in the names of backups.
pub(super) const ACTION: &str = "recover";

pub(crate) struct NewFile<'a> {
    pub path: Utf8PathBuf,
    /// That of the file which is to be replaced. `None` if there is to be none.
    pub version: Option<FileVersion>,
    pub contents: Box<dyn Read + 'a>,
}

impl TranscriptEditor<'_> {
    /// Returns the backups. The first file is the last to be put in place.
    pub(crate) fn put_back_files(
        &self,
        transcript: &Transcript,
        files: Vec<NewFile>,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        self.refuse_writers(transcript)?;
        for path in files.iter().map(|file| &*file.path).chain([transcript.path()]) {
            create_directory_of(real(path).path()).map_err(cannot_change(path))?;
        }
        let _lock = self.lock(transcript)?;

        let mut staged = StagedChange::new(ACTION);
        for NewFile { path, version, mut contents } in files {
            let path = real(&path);
            let path = path.path();
            // The file that a fork continues belongs to another session, whose agent may be running.
            if version.is_some() && !path.starts_with(transcript.entry.with_extension("")) {
                refuse_open_for_writing(path)?;
            }
            let replacement = StagedFile::filled(path, |out| io::copy(&mut contents, out).map(drop));
            replacement.and_then(|file| staged.add_staged_file(path, version, file)).map_err(cannot_change(path))?;
        }
        for index in transcript.screen_indexes() {
            staged.add_rows(index.rows, Target::Index, RowEdit::Clear, None)?;
        }
        self.commit(transcript, staged)
    }

    /// Notes that a recovery has put messages in front of those that the store had, so that their proofs still hold.
    pub(crate) fn note_joined(&self, transcript: &Transcript, before: &Chain) -> Result<(), Error> {
        let _lock = self.lock(transcript)?;
        match before.cut_back_to(&transcript.history()?.chain) {
            Some(cut_back) => transcript.note_dropped(self.state, 0, Some(cut_back)),
            None => Ok(()),
        }
    }

    /// Makes the session's rows those of the database at `wanted`, if there is one, and returns the backups.
    ///
    /// `prepare` first makes the agent's database fit to take them, and returns any backups of its own.
    pub(crate) fn put_back_rows(
        &self,
        transcript: &Transcript,
        wanted: Option<&Utf8Path>,
        prepare: impl FnOnce() -> io::Result<Vec<Utf8PathBuf>>,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let Some(rows) = transcript.rows() else { return Ok(Vec::new()) };
        self.refuse_writers(transcript)?;
        create_directory_of(&rows.database).map_err(cannot_change(&rows.database))?;
        let _lock = self.lock(transcript)?;

        let other_backups = prepare().map_err(Error::io(format!("prepare {}", rows.database)))?;
        let Some(wanted) = wanted else { return Ok(other_backups) };
        let mut staged = StagedChange::new(ACTION);
        staged.add_rows_from(&rows, wanted)?;
        Ok([self.commit(transcript, staged)?, other_backups].concat())
    }
}

/// Renames a file as a backup that is made before this action.
pub(crate) fn move_to_backup(path: &Utf8Path, action: &str) -> io::Result<Utf8PathBuf> {
    let backup = StagedFile::existing(path)?.keep_as_backup(path.as_str(), action, wall_time())?;
    fs::remove_file(path)?;
    Ok(backup)
}

fn create_directory_of(path: &Utf8Path) -> io::Result<()> {
    let Some(directory) = path.parent().filter(|directory| !directory.exists()) else { return Ok(()) };
    create_directory_of(directory)?;
    // With `recursive`, it is no error if another pane's recovery has just made it.
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    sync_directory_of(directory)
}
