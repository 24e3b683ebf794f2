//! The two ways in which agents keep conversations.

use camino::{Utf8Path, Utf8PathBuf};

use crate::formats::transcript::Piece;
use crate::json::Json;
use crate::model::{Fact, Place, SessionId, Time};

#[derive(Clone, Copy)]
pub enum Store {
    Files(&'static dyn Layout),
    /// One SQLite database, whose rows the queries turn into log records.
    Database(&'static Queries),
}

/// The files of one conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Files {
    /// Appended to as things happen.
    pub log: Utf8PathBuf,
    /// What a resume loads, where that is not the log.
    pub history: Option<Utf8PathBuf>,
    /// Says whose conversation it is, where the log may be absent.
    pub metadata: Option<Utf8PathBuf>,
}

/// A conversation is an entry, a file or a directory, in one of the folders below the agent's home.
pub trait Layout: Sync {
    /// Every such folder. `*` stands for any one name.
    fn folders(&self) -> &'static [&'static str];

    /// The part of the home that conversations started in `cwd` go to.
    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf;

    /// The folders in which a conversation that is born at about this time may be put.
    fn folders_at(&self, place: &Place, _time: Time) -> Vec<Utf8PathBuf> {
        vec![place.folder.path().to_owned()]
    }

    /// The conversation that an entry holds, or holds a part of.
    fn session_of(&self, entry: &str) -> Option<SessionId>;

    /// The reverse, where the id alone gives the entry's name.
    fn entry_of(&self, session: &SessionId) -> Option<String>;

    /// Orders the entries of a conversation that has several. It goes on in the last.
    fn part<'a>(&self, _entry: &'a str) -> &'a str {
        ""
    }

    /// When the id was chosen, if it shows that.
    fn began(&self, _session: &SessionId) -> Option<Time> {
        None
    }

    /// Whether the id alone shows a sub-agent.
    fn is_child(&self, _session: &SessionId) -> bool {
        false
    }

    fn files(&self, entry: &Utf8Path) -> Files {
        Files { log: entry.to_owned(), history: None, metadata: None }
    }

    /// The copy that the agent loads when it cannot parse [`Files::history`].
    fn fallback(&self, _history: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// [`Files::metadata`] as it must be for a history with this many prompts.
    fn with_prompt_count(&self, _metadata: Json, _prompts: usize) -> Option<Vec<Piece>> {
        None
    }

    fn screen_index(&self) -> Option<&'static ScreenIndex> {
        None
    }

    /// Reads [`Files::metadata`].
    fn read_metadata(&self, _bytes: &[u8]) -> Option<Fact> {
        None
    }
}

/// Times are milliseconds since the epoch. A position is a number that orders a conversation's records.
pub struct Queries {
    /// Id, birth, last change and whether it is a sub-agent's, of at most `?2` conversations whose
    /// id starts with `?1`, the latest changed first.
    pub sessions: &'static str,
    /// The header record and the birth of conversation `?1`.
    pub header: &'static str,
    /// The position `?2` messages before the end of conversation `?1`.
    pub position: &'static str,
    /// Position, time and record, in order, for all of conversation `?1` after position `?2`.
    pub records: &'static str,
    /// A record for each prompt at the end of conversation `?1` that nothing has answered.
    pub unanswered: &'static str,
    /// A record for each message of conversation `?1`, each followed by one for each of its parts.
    pub history: &'static str,
    /// A record for each message that the agent has deleted from conversation `?1`. Older databases lack its table.
    pub removed: &'static str,
    pub tables: Tables,
    /// The agent's version, for the message when another query fails.
    pub version: &'static str,
}

/// The tables that hold a conversation's rows, each with the column that names it. Later ones refer to earlier ones.
pub type Tables = &'static [(&'static str, &'static str)];

/// A database in the agent's home that repeats its logs for the screen. The agent rebuilds rows that are missing.
pub struct ScreenIndex {
    pub file: &'static str,
    /// The next byte offset and the next ordinal that it expects of log `?1`.
    pub progress: &'static str,
    pub tables: Tables,
}
