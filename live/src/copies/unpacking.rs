//! Making a copy into a temporary home of its agent's, in which it can be read like any stored session.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Queries, Store};
use rusqlite::Connection;
use tempfile::TempDir;

use super::file::CopyFile;
use super::manifest::{Kind, Subject};
use super::rows::{create_tables, database_error, put_copied, schema_in};
use crate::Error;
use crate::transcripts::{History, Transcript};

/// How the name of a temporary home starts. One that a killed paneward has left is removed later.
pub(super) const UNPACKED_PREFIX: &str = "unpacked-";

/// A session whose files are removed when this is dropped.
pub(super) struct Unpacked {
    pub transcript: Transcript,
    /// The logs of sub-agents that are sessions of their own, if they were unpacked.
    pub child_logs: Vec<Utf8PathBuf>,
    _directory: TempDir,
}

impl Subject {
    /// The session as it would be in this home, whether or not it is there.
    pub(super) fn transcript_in(&self, home: &Utf8Path) -> io::Result<Transcript> {
        let profile = agents::profile(self.place.agent).ok_or_else(|| io::Error::other("it is of no agent"))?;
        let entry = if self.entry.as_str().is_empty() { home.to_owned() } else { home.join(&self.entry) };
        Ok(Transcript::new(self.place.agent, profile, &entry, Some(self.session.clone())))
    }

    /// `None` for a session in files.
    pub(super) fn queries(&self) -> Option<&'static Queries> {
        match agents::profile(self.place.agent)?.store() {
            Store::Database(queries) => Some(queries),
            Store::Files(_) => None,
        }
    }
}

impl Unpacked {
    /// A home without any file.
    pub(super) fn empty(copy: &CopyFile) -> io::Result<Self> {
        let directory = tempfile::Builder::new().prefix(UNPACKED_PREFIX).tempdir_in(copy.directory())?;
        let home = Utf8PathBuf::try_from(directory.path().join("home")).map_err(io::Error::other)?;
        Ok(Self { transcript: copy.subject().transcript_in(&home)?, child_logs: Vec::new(), _directory: directory })
    }

    /// Has the messages and the metadata, and no more than `max_bytes` of each file.
    pub(super) fn of(copy: &CopyFile, max_bytes: u64) -> io::Result<Self> {
        Self::unpack(copy, max_bytes, false)
    }

    /// Has the session's other logs too, those of its sub-agents, and the output of its tools.
    pub(super) fn with_logs(copy: &CopyFile) -> io::Result<Self> {
        Self::unpack(copy, u64::MAX, true)
    }

    fn unpack(copy: &CopyFile, max_bytes: u64, wants_logs: bool) -> io::Result<Self> {
        let mut unpacked = Self::empty(copy)?;
        if let Some(queries) = copy.subject().queries() {
            let connection = unpacked.create_database(&schema_in(copy)?)?;
            for table in queries.copied_tables {
                put_copied(&connection, copy, table)?;
            }
            connection.execute_batch("COMMIT").map_err(database_error)?;
            return Ok(unpacked);
        }

        let transcript = &unpacked.transcript;
        let home =
            transcript.entry.ancestors().nth(copy.subject().entry.components().count()).unwrap_or(&transcript.entry);
        let tool_outputs = transcript.layout().and_then(|layout| layout.tool_output_directory(&transcript.entry));
        for (name, info) in copy.infos() {
            let path = home.join(&info.folder).join(name);
            let is_tool_output = tool_outputs.as_ref().is_some_and(|directory| path.starts_with(directory));
            let is_log = wants_logs && (is_tool_output || matches!(info.kind, Kind::Log | Kind::ChildLog));
            if is_log && info.kind == Kind::ChildLog {
                unpacked.child_logs.push(path.clone());
            }
            if is_log || info.kind.is_history() || info.kind == Kind::Base || transcript.metadata() == Some(&path) {
                fs::create_dir_all(path.parent().unwrap_or(home))?;
                io::copy(&mut copy.read(name).take(max_bytes), &mut File::create(path)?)?;
            }
        }
        Ok(unpacked)
    }

    /// Returns a connection with an open transaction.
    pub(super) fn create_database(&self, schema: &[String]) -> io::Result<Connection> {
        let connection = Connection::open(&self.transcript.entry).map_err(database_error)?;
        let settings = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN";
        connection.execute_batch(settings).map_err(database_error)?;
        create_tables(&connection, schema)?;
        Ok(connection)
    }
}

/// What a copy holds. That is nothing if it has only files without messages.
pub(super) fn history_of(copy: &CopyFile) -> Result<History, Error> {
    let unpacked =
        Unpacked::of(copy, u64::MAX).map_err(Error::io(format!("unpack the copy in {}", copy.directory())))?;
    if unpacked.transcript.path().exists() { unpacked.transcript.history() } else { Ok(History::default()) }
}
