//! The file work of diagnosing and changing stored conversations. The engine says what is wrong and what to write.

mod description;
mod editor;
mod examination;
mod locate;
mod message_counter;
mod replies;
mod row_change;
mod search;
mod staging;
mod undo;
mod writers;

use camino::{Utf8Path, Utf8PathBuf};
pub use description::Description;
pub use editor::{Operation, TranscriptEditor};
pub use locate::locate;
pub(crate) use message_counter::MessageCounter;
use paneward_engine::agents::{self, Agent, Files, Layout, Store};
use paneward_engine::{AgentKind, SessionId};
pub use search::{Filter, Progress, search};
pub use undo::Undone;
pub(crate) use writers::Writers;

use crate::Error;
use crate::stores::{self, RecordSink, Source, Stored, files};

/// One stored conversation.
#[derive(Clone)]
pub struct Transcript {
    pub agent: AgentKind,
    profile: &'static dyn Agent,
    /// As its path gives it.
    pub session: Option<SessionId>,
    /// Its file, its directory or its database.
    pub entry: Utf8PathBuf,
    /// For a file that stands alone, only `log` is set.
    files: Files,
}

impl Transcript {
    fn new(agent: AgentKind, profile: &'static dyn Agent, entry: &Utf8Path, session: Option<SessionId>) -> Self {
        let files = match profile.store() {
            Store::Files(layout) => layout.files(entry),
            Store::Database(_) => Files { log: entry.to_owned(), history: None, metadata: None },
        };
        Self { agent, profile, session, entry: entry.to_owned(), files }
    }

    pub fn of(stored: &Stored) -> Option<Self> {
        Some(Self::new(stored.agent, agents::profile(stored.agent)?, stored.path(), Some(stored.session.clone())))
    }

    /// What a resume loads.
    pub fn path(&self) -> &Utf8Path {
        self.files.history.as_ref().unwrap_or(&self.files.log)
    }

    fn layout(&self) -> Option<&'static dyn Layout> {
        if let Store::Files(layout) = self.profile.store() { Some(layout) } else { None }
    }

    /// The agent's home, unless this is a copy that lies elsewhere.
    fn home(&self) -> Option<&Utf8Path> {
        self.layout().map_or(Some(&self.entry), |layout| files::home_of(layout, &self.entry))
    }

    /// Its id alone finds it.
    pub fn is_at_home(&self) -> bool {
        stores::own_home(self.agent)
            .zip(self.home())
            .is_some_and(|(own, home)| stores::real(own.path()) == stores::real(home))
    }

    /// The log that its turns are counted in.
    fn source(&self) -> Source {
        match (self.layout(), &self.session) {
            (None, Some(session)) => Source::Rows(self.entry.clone(), session.clone()),
            _ => Source::Logs(vec![self.files.log.clone()]),
        }
    }

    /// Passes on its records in pieces.
    fn stream(&self, take: RecordSink) -> Result<(), Error> {
        let Source::Rows(path, session) = self.source() else {
            return stores::stream_log(self.path(), take).map_err(|cause| match cause.kind() {
                std::io::ErrorKind::NotFound => Error::failed(
                    format!("{} does not exist, so there is no history to resume", self.path()),
                    "`paneward find` lists the conversations that have one",
                ),
                _ => Error::io(format!("read {}", self.path()))(cause),
            });
        };
        stores::with_database(Some(self.agent), &path, |database| match database.header(&session)? {
            Some((header, _)) if take(&header).is_continue() => database.history(&session, take),
            _ => Ok(()),
        })
    }
}
