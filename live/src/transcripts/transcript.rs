//! A stored session's transcript: where its files are, and streaming its records.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Agent, Files, Layout, Relocation, Store};
use paneward_engine::{AgentKind, Location, PaneView, SessionFolder, SessionId};

use super::row_change::SessionRows;
use crate::Error;
use crate::stores::files::{self, Search};
use crate::stores::{self, RecordSink, Source, Stored, real};

/// Whether the agent misses a session that lies in the folder of another directory than its own.
pub(crate) fn reads_only_own_folder(agent: AgentKind) -> bool {
    agents::profile(agent).is_some_and(|profile| matches!(profile.relocation(), Relocation::Entry))
}

/// Where a session is taken from to be resumed. It was last in `own`, and `directory` is a moved project's new one.
pub(crate) fn place_to_resume_from(
    own: SessionFolder,
    session: &SessionId,
    directory: Option<&Utf8Path>,
) -> Option<SessionFolder> {
    match directory {
        // The session may have been moved already, by the user or by an earlier attempt.
        Some(directory) if reads_only_own_folder(own.agent) && Transcript::find(&own, session).is_none() => {
            agents::session_folder(own.agent, &own.home, &directory.to_owned().into())
        }
        _ => Some(own),
    }
}

/// One stored session.
#[derive(Clone)]
pub struct Transcript {
    pub agent: AgentKind,
    pub(crate) profile: &'static dyn Agent,
    /// `None` for a file whose path does not give the id.
    pub session: Option<SessionId>,
    /// The session's file, its directory or its database.
    pub entry: Utf8PathBuf,
    /// For a database, or a file that stands alone, only `log` is set.
    pub(super) files: Files,
}

impl Transcript {
    pub(crate) fn new(
        agent: AgentKind,
        profile: &'static dyn Agent,
        entry: &Utf8Path,
        session: Option<SessionId>,
    ) -> Self {
        let files = match profile.store() {
            Store::Files(layout) => layout.files(entry),
            Store::Database(_) => Files { log: entry.to_owned(), history: None, metadata: None },
        };
        Self { agent, profile, session, entry: entry.to_owned(), files }
    }

    pub fn of(stored: &Stored) -> Option<Self> {
        let profile = agents::profile(stored.agent)?;
        Some(Self::new(stored.agent, profile, stored.path(), Some(stored.session.clone())))
    }

    /// The transcript of the session that a pane holds.
    pub fn of_pane(pane: &PaneView) -> Option<Self> {
        let place = agents::session_folder(pane.agent, pane.home.as_ref()?, &pane.cwd)?;
        Self::find(&place, pane.session.as_ref()?)
    }

    /// `None` if the agent has stored nothing to resume under that id.
    pub(crate) fn in_place(place: &SessionFolder, session: &SessionId) -> Option<Self> {
        Self::find(place, session).filter(|transcript| transcript.path().exists())
    }

    /// Looks for the session's entry wherever an agent in that place would. The entry may have no history yet.
    pub(crate) fn find(place: &SessionFolder, session: &SessionId) -> Option<Self> {
        let profile = agents::profile(place.agent)?;
        let entry = match profile.store() {
            Store::Files(layout) => {
                let last_entry = |search| files::locate(layout, place, session, search).pop();
                match last_entry(Search::Nearby) {
                    Some(entry) => entry,
                    None if reads_only_own_folder(place.agent) => return None,
                    None => last_entry(Search::Everywhere)?,
                }
            }
            Store::Database(_) => place.home.path().to_owned(),
        };
        Some(Self::new(place.agent, profile, &entry, Some(session.clone())))
    }

    /// The file or database that a resume loads.
    pub fn path(&self) -> &Utf8Path {
        self.files.history.as_ref().unwrap_or(&self.files.log)
    }

    /// The file that the agent appends to as it works.
    pub(crate) fn log(&self) -> &Utf8Path {
        &self.files.log
    }

    pub(crate) fn metadata(&self) -> Option<&Utf8PathBuf> {
        self.files.metadata.as_ref()
    }

    /// Another session of the same agent.
    pub(crate) fn sibling(&self, entry: &Utf8Path, session: &SessionId) -> Self {
        Self::new(self.agent, self.profile, entry, Some(session.clone()))
    }

    /// Whether the agent has stored anything of the session. A database that cannot be read may have.
    pub(crate) fn is_stored(&self) -> bool {
        let (Store::Database(queries), Some(session)) = (self.profile.store(), &self.session) else {
            return self.entry.exists();
        };
        match stores::database::Database::open(&self.entry, queries) {
            Ok(Some(database)) => !matches!(database.header(session), Ok(None)),
            Ok(None) => false,
            Err(_) => true,
        }
    }

    /// `None` for a copy that lies outside any home.
    pub(crate) fn place(&self) -> Option<SessionFolder> {
        let folder = if self.is_in_database() { &self.entry } else { self.entry.parent()? };
        Some(SessionFolder {
            agent: self.agent,
            home: self.home()?.to_owned().into(),
            folder: folder.to_owned().into(),
        })
    }

    pub(crate) fn is_in(&self, home: &Location) -> bool {
        self.home().is_some_and(|own| real(own) == real(home.path()))
    }

    /// Whether the transcript is in the home that this process's environment gives, so that its id alone finds it.
    pub fn is_at_home(&self) -> bool {
        stores::own_home(self.agent).is_some_and(|home| self.is_in(&home))
    }

    /// `None` for a session in a database.
    pub(crate) fn layout(&self) -> Option<&'static dyn Layout> {
        match self.profile.store() {
            Store::Files(layout) => Some(layout),
            Store::Database(_) => None,
        }
    }

    pub fn is_in_database(&self) -> bool {
        self.layout().is_none()
    }

    /// `None` for a session in files.
    pub(super) fn rows(&self) -> Option<SessionRows> {
        let Store::Database(queries) = self.profile.store() else { return None };
        let key = self.session.as_ref()?.to_string();
        Some(SessionRows { database: self.entry.clone(), tables: queries.tables, key })
    }

    /// The agent's home, unless this is a copy that lies elsewhere.
    pub(crate) fn home(&self) -> Option<&Utf8Path> {
        match self.layout() {
            Some(layout) => files::home_of(layout, &self.entry),
            None => Some(&self.entry),
        }
    }

    /// The records that the session's turns are counted in, which need not be the ones that a resume loads.
    pub(crate) fn log_source(&self) -> Source {
        match &self.session {
            Some(session) if self.is_in_database() => Source::Rows(self.entry.clone(), session.clone()),
            _ => Source::Logs(vec![self.files.log.clone()]),
        }
    }

    /// Passes the records that a resume loads to the sink.
    pub(crate) fn stream(&self, sink: RecordSink) -> Result<(), Error> {
        match &self.session {
            Some(session) if self.is_in_database() => self.stream_rows(session, sink),
            _ => self.stream_file(sink),
        }
    }

    fn stream_file(&self, sink: RecordSink) -> Result<(), Error> {
        let path = self.path();
        match stores::stream_log(path, sink) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::failed(
                format!("{path} does not exist, so there is no history to resume"),
                "`paneward find` lists the conversations that have one",
            )),
            Err(error) => Err(Error::io(format!("read {path}"))(error)),
        }
    }

    fn stream_rows(&self, session: &SessionId, sink: RecordSink) -> Result<(), Error> {
        stores::with_database(Some(self.agent), &self.entry, |database| {
            let Some((header, _created)) = database.header(session)? else { return Ok(()) };
            if sink(&header).is_break() {
                return Ok(());
            }
            database.history(session, sink)
        })
    }
}
