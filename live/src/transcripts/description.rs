//! Describing a session for a list: its directory, its dates and its title.

use std::io;
use std::os::unix::fs::FileExt;

use camino::Utf8Path;
use paneward_engine::formats::transcript::About;
use paneward_engine::json::{Tape, without_bom};
use paneward_engine::{Location, SessionId, Time};
use paneward_support::files::{open_regular, read_small};

use super::records::JSON_DEPTH;
use super::transcript::Transcript;
use crate::Error;
use crate::clock::from_system;
use crate::stores::{CHUNK_BYTES, MAX_HEADER_BYTES, files};

pub struct Description {
    pub transcript: Transcript,
    pub about: About,
    pub created: Option<Time>,
    /// The agent's files are gone, and paneward's copy was read in their place.
    pub is_only_copy: bool,
}

impl Description {
    /// The id that the transcript's path gives, or else the one in its records.
    pub fn session(&self) -> Option<SessionId> {
        self.transcript.session.clone().or_else(|| self.about.id())
    }

    /// The name of the project's folder. For an agent without such folders, a like name is made from the directory.
    pub fn project(&self) -> Option<String> {
        if let Some(layout) = self.transcript.layout()
            && let Some(pattern) = layout.folders_in_projects()
            // The pattern starts with the project's folder, and the entry is one level below the pattern.
            && let Some(name) = self.transcript.entry.iter().nth_back(pattern.split('/').count())
        {
            return Some(name.to_owned());
        }
        Some(self.about.cwd.as_ref()?.replace('/', "-"))
    }

    /// When the transcript's file last changed. `None` for a session in a database, or a file that is gone.
    pub fn modified(&self) -> Option<Time> {
        if self.transcript.is_in_database() {
            return None;
        }
        let metadata = self.transcript.path().metadata().ok()?;
        Some(from_system(metadata.modified().ok()?))
    }

    /// Adds the title, which may take more reading. A transcript that cannot be read goes without one.
    pub fn complete(mut self) -> Self {
        let transcript = &self.transcript;
        if let Err(error) = transcript.read_start(&mut self.about, About::is_complete) {
            tracing::debug!(%error, "cannot read a session's title");
        }
        // A name that the user gave the session later is near the end of its file.
        if !transcript.is_in_database()
            && !files::is_compressed(transcript.path())
            && let Ok(tail) = read_tail(transcript.path())
        {
            let mut tape = Tape::new(JSON_DEPTH);
            for line in tail.split(|&byte| byte == b'\n') {
                if let Some(record) = tape.parse(line) {
                    transcript.profile.describe(record, &mut self.about);
                }
            }
        }
        self
    }
}

impl Transcript {
    /// Reads only as much as the date and the directory take. [`Description::complete`] adds the title.
    pub fn describe(self) -> Result<Description, Error> {
        let mut about = About::default();
        match &self.files.metadata {
            Some(path) => self.read_metadata(path, &mut about)?,
            None if self.is_unwritten() => {}
            None => self.read_start(&mut about, |about| about.cwd.is_some() && about.created.is_some())?,
        }
        Ok(Description { created: about.created_at(), about, transcript: self, is_only_copy: false })
    }

    /// Whether the session has a directory, and no transcript in it yet.
    pub(crate) fn is_unwritten(&self) -> bool {
        self.files.history.as_ref().is_some_and(|history| matches!(history.try_exists(), Ok(false)))
    }

    /// The latest directory that the session has been moved to. This reads the whole transcript.
    pub(crate) fn moved_to(&self) -> Result<Option<Location>, Error> {
        let mut about = About::default();
        self.walk_records(u64::MAX, &mut |record| {
            self.profile.describe(record, &mut about);
            false
        })?;
        Ok(about.moved_to.as_deref().map(Location::from))
    }

    fn read_metadata(&self, path: &Utf8Path, about: &mut About) -> Result<(), Error> {
        // The agent may not have written this file yet. The session is then listed without its date.
        let Some(bytes) = read_small(path) else { return Ok(()) };
        let mut tape = Tape::new(1);
        tape.allows_nan = self.profile.allows_nan();
        match tape.parse(without_bom(&bytes)) {
            Some(metadata) if metadata.is_object() => {
                self.profile.describe(metadata, about);
                Ok(())
            }
            _ => Err(Error::failed(format!("{path} is not a JSON object"), "`paneward diagnose` still works on it")),
        }
    }

    /// Adds the first records to `about`, until `is_enough` says so.
    fn read_start(&self, about: &mut About, is_enough: fn(&About) -> bool) -> Result<(), Error> {
        self.walk_records(MAX_HEADER_BYTES, &mut |record| {
            about.take(self.profile, record);
            is_enough(about)
        })
    }
}

/// The last chunk of a file.
fn read_tail(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    let length = file.metadata()?.len();
    let start = length.saturating_sub(CHUNK_BYTES as u64);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    Ok(tail)
}
