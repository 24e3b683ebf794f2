//! A planned change to a transcript: rehearsing it, staging it with its backups, and committing it.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::formats::transcript::{Edit, Examiner, Piece, Statement};
use paneward_engine::json::{Tape, without_bom};
use paneward_support::files::read_small;

use super::change_log::{ChangeRecord, Step, Target};
use super::examination::ExaminerWriter;
use super::row_change::{RowChange, RowEdit, RowSnapshot, RowVersion, SessionRows};
use super::staging::{FileVersion, StagedFile, cannot_change, cannot_change_rows, digest, write_pieces};
use super::transcript::Transcript;
use crate::stores::real;
use crate::{Error, wall_time};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Repair,
    Rewind,
}

impl Action {
    /// The name in the change log and in the names of backups.
    fn name(self) -> &'static str {
        match self {
            Self::Repair => "repair",
            Self::Rewind => "rewind",
        }
    }
}

/// The state of a transcript that a plan is made for. The plan is carried out only if that is still its state.
pub(super) enum Version {
    File(FileVersion),
    Rows(RowVersion),
}

impl Transcript {
    pub(super) fn version(&self) -> io::Result<Version> {
        let Some(rows) = self.rows() else { return Ok(Version::File(FileVersion::of(self.path())?)) };
        let version = RowSnapshot::open(&rows).and_then(|snapshot| snapshot.version());
        Ok(Version::Rows(version.map_err(io::Error::other)?))
    }
}

pub(super) struct Plan {
    pub action: Action,
    /// `None` if only the screen's index is at fault.
    pub edit: Option<Edit>,
    /// What the edit is applied to: the transcript itself, or the agent's earlier copy of it.
    pub source: Utf8PathBuf,
    /// The length to cut the log to, for an agent whose log is not its transcript.
    pub log_cut: Option<u64>,
    pub clears_index: bool,
}

impl Plan {
    /// Reads the transcript as it would be after the edit, and changes nothing.
    pub(super) fn rehearse(&self, transcript: &Transcript) -> Result<Examiner, Error> {
        let mut examiner = transcript.new_examiner()?;
        match (&self.edit, transcript.rows()) {
            (Some(Edit::File(pieces)), _) => {
                write_pieces(&self.source, pieces, &mut ExaminerWriter(&mut examiner))
                    .map_err(Error::io(format!("read {}", self.source)))?;
            }
            (Some(Edit::Rows(statements)), Some(rows)) => {
                rehearse_rows(transcript, &rows, statements.clone(), &mut examiner)
                    .map_err(cannot_change_rows(&self.source))?;
            }
            _ => return transcript.read_all(),
        }
        examiner.finish();
        Ok(examiner)
    }

    /// Writes the new files and the backups, the transcript's first. `prompts` is how many the transcript will have.
    pub(super) fn stage(
        &self,
        transcript: &Transcript,
        version: Version,
        prompts: usize,
    ) -> Result<StagedChange, Error> {
        let mut staged = StagedChange::new(self.action.name());
        match (&self.edit, version, transcript.rows()) {
            (Some(Edit::File(pieces)), Version::File(version), _) => {
                staged.add_file(transcript.path(), &self.source, pieces, Some(version))?;
            }
            (Some(Edit::Rows(statements)), Version::Rows(version), Some(rows)) => {
                staged.add_rows(rows, Target::Rows, RowEdit::Execute(statements.clone()), Some(version))?;
            }
            _ => staged.note_unchanged(transcript.path())?,
        }
        if let Some(length) = self.log_cut {
            let log = &transcript.files.log;
            staged.add_file(log, log, &[Piece::Keep(0..length)], None)?;
        }
        if self.action == Action::Rewind
            && let Some(metadata) = &transcript.files.metadata
            && let Some(pieces) = metadata_edit(transcript, metadata, prompts)
        {
            staged.add_file(metadata, metadata, &pieces, None)?;
        }
        if self.clears_index {
            for index in transcript.screen_indexes() {
                staged.add_rows(index.rows, Target::Index, RowEdit::Clear, None)?;
            }
        }
        Ok(staged)
    }
}

/// Feeds the examiner the rows as the statements would leave them.
fn rehearse_rows(
    transcript: &Transcript,
    rows: &SessionRows,
    statements: Vec<Statement>,
    examiner: &mut Examiner,
) -> rusqlite::Result<()> {
    let snapshot = RowSnapshot::open(rows)?;
    snapshot.rehearse(&RowEdit::Execute(statements))?;
    transcript.examine_rows(&snapshot.connection, examiner)
}

/// The edit that makes the metadata file agree with this many prompts. A file that cannot be read is left alone.
fn metadata_edit(transcript: &Transcript, path: &Utf8Path, prompts: usize) -> Option<Vec<Piece>> {
    let mut bytes = read_small(path)?;
    // Spaces take the place of a byte-order mark, so that the offsets in the edit still fit the file.
    let mark_length = bytes.len() - without_bom(&bytes).len();
    bytes[..mark_length].fill(b' ');
    let mut tape = Tape::new(1);
    transcript.layout()?.with_prompt_count(tape.parse(&bytes)?, prompts)
}

/// A change whose backups exist, and that only needs to be committed. If it is dropped, nothing changes.
pub(super) struct StagedChange {
    pub record: ChangeRecord,
    parts: Vec<Part>,
}

enum Part {
    /// A file that does not exist has no version.
    File {
        path: Utf8PathBuf,
        version: Option<FileVersion>,
        replacement: StagedFile,
    },
    Rows(RowChange),
}

impl StagedChange {
    pub(super) fn new(action: &str) -> Self {
        Self { record: ChangeRecord::new(action), parts: Vec::new() }
    }

    /// Makes the change, unless one of the files has been written to since it was read.
    pub(super) fn commit(self) -> Result<(), Error> {
        for part in &self.parts {
            if let Part::File { path, version, .. } = part
                && !version.as_ref().map_or(!path.exists(), |version| version.is_current(path))
            {
                return Err(changed_meanwhile(path));
            }
        }
        // The transcript goes last, so that a run that is killed can be run again.
        for part in self.parts.into_iter().rev() {
            match part {
                Part::File { path, replacement, .. } => replacement.replace(&path).map_err(cannot_change(&path))?,
                Part::Rows(change) => commit_rows(change)?,
            }
        }
        Ok(())
    }

    /// Stages the replacement of `target` by these pieces of `source`. Without a `version`, the present one is taken.
    fn add_file(
        &mut self,
        target: &Utf8Path,
        source: &Utf8Path,
        pieces: &[Piece],
        version: Option<FileVersion>,
    ) -> Result<(), Error> {
        // A symbolic link is kept, and the file that it leads to is replaced.
        let target = real(target);
        self.try_add_file(target.path(), source, pieces, version).map_err(cannot_change(target.path()))
    }

    fn try_add_file(
        &mut self,
        path: &Utf8Path,
        source: &Utf8Path,
        pieces: &[Piece],
        version: Option<FileVersion>,
    ) -> io::Result<()> {
        let version = match version {
            Some(version) => version,
            None => FileVersion::of(path)?,
        };
        let replacement = StagedFile::from_pieces(path, source, pieces)?;
        self.add_staged_file(path, Some(version), replacement)
    }

    /// Backs up the file that `replacement` is to take the place of. It has no `version` if it does not exist.
    pub(super) fn add_staged_file(
        &mut self,
        path: &Utf8Path,
        version: Option<FileVersion>,
        replacement: StagedFile,
    ) -> io::Result<()> {
        let mut step = Step {
            target: Target::NewFile,
            path: path.to_owned(),
            backup: None,
            before: String::new(),
            after: digest(replacement.path())?,
        };
        if version.is_some() {
            let backup =
                StagedFile::copy_of(path, path)?.keep_as_backup(path.as_str(), &self.record.action, wall_time())?;
            step = Step { target: Target::File, before: digest(&backup)?, backup: Some(backup), ..step };
        }
        self.record.steps.push(step);
        self.parts.push(Part::File { path: path.to_owned(), version, replacement });
        Ok(())
    }

    /// Backs up the session's rows, and stages making them those of the database at `wanted`.
    pub(super) fn add_rows_from(&mut self, rows: &SessionRows, wanted: &Utf8Path) -> Result<(), Error> {
        let path = &rows.database;
        let snapshot = RowSnapshot::open(rows).map_err(cannot_change_rows(path))?;
        let wanted = snapshot.open_backup(wanted).map_err(cannot_change_rows(path))?;
        let before = snapshot.digest().map_err(cannot_change_rows(path))?;
        let after = wanted.digest().map_err(cannot_change_rows(path))?;
        let backup = back_up_rows(rows, &snapshot, &self.record.action).map_err(cannot_change(path))?;

        self.record.steps.push(Step { target: Target::Rows, path: path.clone(), backup: Some(backup), before, after });
        self.parts.push(Part::Rows(snapshot.plan_restore(wanted).map_err(cannot_change_rows(path))?));
        Ok(())
    }

    /// Backs up the session's rows, and stages their edit. Without a `version`, the present one is taken.
    pub(super) fn add_rows(
        &mut self,
        rows: SessionRows,
        target: Target,
        edit: RowEdit,
        version: Option<RowVersion>,
    ) -> Result<(), Error> {
        let path = &rows.database;
        let snapshot = RowSnapshot::open(&rows).map_err(cannot_change_rows(path))?;
        let present = snapshot.version().map_err(cannot_change_rows(path))?;
        if version.is_some_and(|version| version != present) {
            return Err(changed_meanwhile(path));
        }
        let before = snapshot.digest().map_err(cannot_change_rows(path))?;
        let backup = back_up_rows(&rows, &snapshot, &self.record.action).map_err(cannot_change(path))?;
        snapshot.rehearse(&edit).map_err(cannot_change_rows(path))?;
        let after = snapshot.digest().map_err(cannot_change_rows(path))?;

        self.record.steps.push(Step { target, path: path.clone(), backup: Some(backup), before, after });
        self.parts.push(Part::Rows(RowChange { rows, version: present, edit }));
        Ok(())
    }

    /// Records the digest of a file that is not changed, by which an undo can tell whether the session has moved on.
    fn note_unchanged(&mut self, path: &Utf8Path) -> Result<(), Error> {
        let before = digest(path).map_err(cannot_change(path))?;
        let after = before.clone();
        self.record.steps.push(Step { target: Target::File, path: path.to_owned(), backup: None, before, after });
        Ok(())
    }
}

/// Fails if the rows are no longer those that the change was planned on.
pub(super) fn commit_rows(change: RowChange) -> Result<(), Error> {
    let database = change.rows.database.clone();
    let is_made = change.commit().map_err(cannot_change_rows(&database))?;
    if is_made { Ok(()) } else { Err(changed_meanwhile(&database)) }
}

fn changed_meanwhile(path: &Utf8Path) -> Error {
    Error::failed(
        format!("{path} changed while it was being read, and is left as it is"),
        "quit the agent that writes it, and try again",
    )
}

/// Copies the rows to a small database beside the agent's, and returns its path.
fn back_up_rows(rows: &SessionRows, snapshot: &RowSnapshot, action: &str) -> io::Result<Utf8PathBuf> {
    let stem = format!("{}.{}", rows.database, rows.key);
    let temporary = Utf8PathBuf::from(format!("{stem}.paneward-old"));
    let staged = StagedFile::write(temporary.clone(), Some(&rows.database.metadata()?), |_file| {
        snapshot.back_up(&temporary).map_err(io::Error::other)
    })?;
    staged.keep_as_backup(&stem, action, wall_time())
}
