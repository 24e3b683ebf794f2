//! Reading a conversation from its copy, as if it were in its agent's store.

use std::io;

use camino::Utf8PathBuf;
use paneward_engine::{AgentKind, Location, SessionFolder, SessionId};

use super::file::{CopyFile, first_subject};
use super::folder::{Folder, Version};
use super::unpacking::Unpacked;
use crate::stores::MAX_HEADER_BYTES;
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

pub(crate) struct CopiedSession(Folder);

/// A copy's files, which are removed when this is dropped.
pub(crate) struct OpenCopy {
    unpacked: Unpacked,
    /// Where the session was, and would be put back.
    pub original: Transcript,
    place: SessionFolder,
    session: SessionId,
}

impl OpenCopy {
    pub(crate) fn transcript(&self) -> &Transcript {
        &self.unpacked.transcript
    }

    pub(crate) fn child_logs(&self) -> &[Utf8PathBuf] {
        &self.unpacked.child_logs
    }

    /// The session, if the agent still has it. That may be in another home than the one that is searched.
    pub(crate) fn find_stored(&self) -> Option<Transcript> {
        let is_whole =
            |found: &Transcript| found.is_stored() && found.path().metadata().is_ok_and(|file| file.len() > 0);
        Transcript::in_place(&self.place, &self.session).filter(is_whole)
    }
}

impl CopiedSession {
    pub(crate) fn all(state: &StateDir) -> Vec<Self> {
        Folder::all(state).into_iter().map(Self).collect()
    }

    /// Those whose id starts with `prefix`. An exact id wins over longer ones.
    pub(crate) fn matching(state: &StateDir, prefix: &str) -> Vec<Self> {
        Folder::matching(state, prefix).into_iter().map(Self).collect()
    }

    pub(crate) fn agent(&self) -> AgentKind {
        self.0.agent
    }

    pub(crate) fn session(&self) -> &SessionId {
        &self.0.session
    }

    /// The file of the current copy, which need not exist.
    pub(crate) fn path(&self) -> Utf8PathBuf {
        self.0.path_of(Version::Current)
    }

    /// The agent's home that the copy was made of. `None` if that cannot be read, which opening the copy then reports.
    pub(crate) fn home(&self) -> Option<Location> {
        Some(first_subject(&self.path())?.place.home)
    }

    /// Unpacks enough to describe the session. `None` if the copy has no messages.
    pub(crate) fn open_start(&self) -> Result<Option<OpenCopy>, Error> {
        self.open_with(|copy| Unpacked::of(copy, MAX_HEADER_BYTES))
    }

    /// Unpacks every log. `None` if the copy has no messages.
    pub(crate) fn open(&self) -> Result<Option<OpenCopy>, Error> {
        self.open_with(Unpacked::with_logs)
    }

    fn open_with(&self, unpack: fn(&CopyFile) -> io::Result<Unpacked>) -> Result<Option<OpenCopy>, Error> {
        let folder = &self.0;
        let _lock = folder.lock()?;
        let Some(copy) = folder.read(Version::Current)? else {
            let unusable =
                || Error::failed(format!("the copy {} holds nothing", self.path()), "`paneward forget` removes it");
            return if self.path().exists() { Err(unusable()) } else { Ok(None) };
        };
        let unpacked = unpack(&copy).map_err(folder.cannot("unpack"))?;
        if !unpacked.transcript.path().exists() {
            return Ok(None);
        }
        let place = &copy.subject().place;
        Ok(Some(OpenCopy {
            unpacked,
            original: copy.subject().transcript_in(place.home.path()).map_err(folder.cannot("read"))?,
            place: place.clone(),
            session: folder.session.clone(),
        }))
    }
}
