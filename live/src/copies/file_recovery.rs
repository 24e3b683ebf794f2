//! Planning which of an agent's files come back from a copy, and with what in them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionFolder;
use paneward_engine::formats::transcript::{Reading, Repair};
use paneward_support::files::open_regular;

use super::comparison::{
    Comparison, Finding, Relation, Snapshot, compare, has_new_records, open_plain, read_history, shared_length,
};
use super::file::CopyFile;
use super::file_sync::has_only_grown;
use super::manifest::{Kind, StreamInfo};
use super::sources::own_files;
use crate::Error;
use crate::stores::CHUNK_BYTES;
use crate::stores::files::{folder_of, is_absent};
use crate::transcripts::{FileVersion, NewFile, Transcript, TranscriptEditor, reads_only_own_folder};

#[derive(Default)]
pub(super) struct FileRecovery {
    pub finding: Finding,
    files: Vec<PlannedFile>,
}

/// A file that gets a stream's bytes, and then those of `tail`.
struct PlannedFile {
    stream: String,
    kind: Kind,
    path: Utf8PathBuf,
    /// That of the file which was compared. `None` if there was none.
    version: Option<FileVersion>,
    tail: Option<File>,
}

struct Planner<'a> {
    agent: &'static dyn Repair,
    copy: &'a CopyFile,
    /// The session, if anything of it is left.
    found: Option<&'a Transcript>,
    prefers_copy: bool,
    plan: FileRecovery,
}

impl FileRecovery {
    /// `as_copied` is the session as it would be if nothing had moved.
    pub(super) fn plan(
        copy: &CopyFile,
        place: &SessionFolder,
        found: Option<&Transcript>,
        as_copied: &Transcript,
        prefers_copy: bool,
    ) -> Result<Self, Error> {
        let present = found.map(|found| own_files(place, found)).unwrap_or_default();
        let mut planner = Planner { agent: as_copied.repair()?, copy, found, prefers_copy, plan: Self::default() };
        let own_folder = folder_of(place);
        let present_folder = match found {
            Some(found) if found.entry.file_name() == as_copied.entry.file_name() => found.entry.parent(),
            _ => reads_only_own_folder(place.agent).then_some(&*own_folder),
        };
        for (name, info) in copy.infos() {
            let mut folder = place.home.path().join(&info.folder);
            // A session may move to another folder, and the files beside it go along.
            if let Some(present_folder) = present_folder
                && Some(&*folder) == as_copied.entry.parent()
            {
                folder = present_folder.to_owned();
            }
            let path =
                present.iter().find(|file| file.name == *name).map_or(folder.join(name), |file| file.path.clone());
            planner.plan_file(name, info, &path).map_err(Error::io(format!("compare {path} with its copy")))?;
        }

        let mut plan = planner.plan;
        if plan.finding.has_diverged && !prefers_copy {
            plan = Self { finding: Finding { has_diverged: true, ..Finding::default() }, files: Vec::new() };
        }
        // The history is the first step on record, and is the last to be put in place.
        plan.files.sort_by_key(|file| !file.kind.is_history());
        Ok(plan)
    }

    pub(super) fn paths(&self) -> Vec<Utf8PathBuf> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// Returns the backups.
    pub(super) fn carry_out(
        self,
        editor: &TranscriptEditor,
        copy: &CopyFile,
        transcript: &Transcript,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let mut files = Vec::new();
        for PlannedFile { stream, path, version, tail, .. } in self.files {
            let contents: Box<dyn Read> = match tail {
                Some(tail) => Box::new(copy.read(&stream).chain(tail)),
                None => Box::new(copy.read(&stream)),
            };
            files.push(NewFile { path, version, contents });
        }
        editor.put_back_files(transcript, files)
    }
}

impl Planner<'_> {
    fn plan_file(&mut self, name: &str, info: &StreamInfo, path: &Utf8Path) -> io::Result<()> {
        let kind = info.kind;
        let mut planned =
            PlannedFile { stream: name.to_owned(), kind, path: path.to_owned(), version: None, tail: None };
        match FileVersion::of(path) {
            Ok(version) => planned.version = Some(version),
            Err(error) if is_absent(&error) => {
                let copied =
                    if kind.is_history() { Some(read_history(self.agent, self.copy.read(name))?) } else { None };
                return self.add(planned, copied.map(|copied| (Reading::default(), copied)));
            }
            Err(error) => return Err(error),
        }
        if self.begins_with_stream(name, info, path)? {
            return Ok(());
        }

        let snapshot = Snapshot::take(open_plain(path, kind)?, self.copy.directory())?;
        if kind == Kind::Base {
            return self.plan_base(planned, &snapshot);
        }
        // Another session's file may have been changed on purpose.
        if matches!(kind, Kind::ChildLog | Kind::ChildFile) && !snapshot.is_wiped()? {
            return Ok(());
        }
        let Comparison { relation, readings } = compare(self.agent, self.copy, name, kind, &snapshot)?;
        match relation {
            Relation::Covers => return Ok(()),
            Relation::Behind => {}
            Relation::Continues(mut lines) => {
                lines.rewind()?;
                planned.tail = Some(lines);
            }
            Relation::Diverged if self.is_only_damaged(readings.as_ref()) => return Ok(()),
            Relation::Diverged => self.plan.finding.has_diverged = true,
        }
        self.add(planned, readings)
    }

    /// Whether the file has every message of the copy and more, and only needs a repair.
    fn is_only_damaged(&self, readings: Option<&(Reading, Reading)>) -> bool {
        readings.is_some_and(|(stored, copied)| stored.digests.starts_with(&copied.digests))
    }

    fn begins_with_stream(&self, name: &str, info: &StreamInfo, path: &Utf8Path) -> io::Result<bool> {
        let length = self.copy.len_of(name);
        // A log beside the history can be far longer than that, so it is not read whole.
        if info.cursor.is_some_and(|cursor| cursor.offset == length) && has_only_grown(info, &open_regular(path)?)? {
            return Ok(true);
        }
        let file = BufReader::with_capacity(CHUNK_BYTES, open_plain(path, info.kind)?);
        Ok(shared_length(self.copy.read(name), file)? == length)
    }

    /// The inherited bytes come back only if the session cannot do without, and the rest of that file stays.
    fn plan_base(&mut self, mut planned: PlannedFile, snapshot: &Snapshot) -> io::Result<()> {
        let length = self.copy.len_of(&planned.stream);
        let replaced = Snapshot::take(snapshot.read()?.take(length), self.copy.directory())?;
        if !self.has_lost_inherited(&planned.stream, &replaced)? {
            return Ok(());
        }
        // The other session may have gone on in the place of the inherited bytes.
        let splits_record = snapshot.byte_before(length)?.is_some_and(|byte| !b"\n\0".contains(&byte));
        if splits_record || has_new_records(self.copy, &planned.stream, &replaced)? {
            return Ok(());
        }
        let mut rest = snapshot.file().try_clone()?;
        rest.seek(SeekFrom::Start(length))?;
        planned.tail = Some(rest);
        self.add(planned, None)
    }

    /// `present` is what the other session's file now has in the place of the stream `name`.
    fn has_lost_inherited(&self, name: &str, present: &Snapshot) -> io::Result<bool> {
        if present.file().metadata()?.len() < self.copy.len_of(name) {
            return Ok(true);
        }
        let (stored, copied) =
            (read_history(self.agent, present.read()?)?, read_history(self.agent, self.copy.read(name))?);
        // A repair of the other session may have dropped what is at fault in the copy.
        let has_less = stored.digests.len() < copied.digests.len() || !stored.diagnosis.is_healthy();
        Ok(present.is_wiped()? || (has_less && copied.diagnosis.is_healthy()))
    }

    /// For a history, `readings` has what the file holds and what it would hold.
    fn add(&mut self, planned: PlannedFile, readings: Option<(Reading, Reading)>) -> io::Result<()> {
        if let Some((stored, after)) = readings {
            if !self.prefers_copy && self.has_better_fallback(&planned.path, &after)? {
                return Ok(());
            }
            self.plan.finding.messages += after.messages_lacking_in(&stored);
        }
        self.plan.files.push(planned);
        Ok(())
    }

    /// Whether the agent's own earlier copy holds more than paneward's. A repair then starts from that.
    fn has_better_fallback(&self, path: &Utf8Path, copied: &Reading) -> io::Result<bool> {
        let fallback = self.found.and_then(Transcript::layout).and_then(|layout| layout.fallback(path));
        let Some(file) = fallback.filter(|_| path.exists()).and_then(|fallback| open_regular(&fallback).ok()) else {
            return Ok(false);
        };
        let own = read_history(self.agent, file)?;
        Ok(own.digests.len() > copied.digests.len() && own.digests.starts_with(&copied.digests))
    }
}
