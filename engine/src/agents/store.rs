//! The two ways in which agents keep sessions.

use camino::{Utf8Path, Utf8PathBuf};

use crate::formats::transcript::Piece;
use crate::json::Json;
use crate::model::{Fact, SessionFolder, SessionId, Time};

/// How one agent keeps its sessions.
#[derive(Clone, Copy)]
pub enum Store {
    /// Files in folders below the agent's home.
    Files(&'static dyn Layout),
    /// One SQLite database, whose rows the queries turn into log records.
    Database(&'static Queries),
}

/// The files of one session.
#[derive(Clone, Debug, PartialEq)]
pub struct Files {
    /// The file that the agent appends to as things happen.
    pub log: Utf8PathBuf,
    /// The file that a resume loads, for a session that has a directory to itself. It may be the log.
    pub history: Option<Utf8PathBuf>,
    /// A file that describes the session, for an agent whose log may be absent.
    pub metadata: Option<Utf8PathBuf>,
}

/// Reads a small file for a [`Layout`]. `None` if it is missing or cannot be read.
pub type ReadFile<'a> = &'a dyn Fn(&Utf8Path) -> Option<Vec<u8>>;

/// How an agent lays out its files. Each session is an *entry*, which is a file or a directory, in one of the
/// *folders* below the agent's home.
pub trait Layout: Sync {
    /// The patterns of all folders, relative to the home. `*` stands for any one name.
    fn folders(&self) -> &'static [&'static str];

    /// For an agent with a directory for each project, the pattern of the folders relative to the one that holds them.
    fn folders_in_projects(&self) -> Option<&'static str> {
        None
    }

    /// The part of the home that sessions started in `cwd` go to. If only the agent's files say which that is, this path
    /// stands for it until [`Self::resolve_folder`].
    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf;

    /// Where a [`Self::folder`] is on disk, or would be made now.
    fn resolve_folder(&self, _home: &Utf8Path, folder: &Utf8Path, _read: ReadFile) -> Utf8PathBuf {
        folder.to_owned()
    }

    /// The folders in which a session that is created at about this time may be put.
    fn folders_at(&self, sessions: &SessionFolder, _time: Time) -> Vec<Utf8PathBuf> {
        vec![sessions.folder.path().to_owned()]
    }

    /// The session that an entry holds, or holds a part of.
    fn session_of(&self, entry: &str) -> Option<SessionId>;

    /// For an entry whose name has only the start of its session's id: that start. [`Self::read_id`] gives the rest.
    fn id_start_of<'a>(&self, _entry: &'a str) -> Option<&'a str> {
        None
    }

    /// The id that the first bytes of a log give. It is needed only with [`Self::id_start_of`].
    fn read_id(&self, _log: &[u8]) -> Option<SessionId> {
        None
    }

    /// As much of an id as the names of the session's entries have.
    fn id_in_name<'a>(&self, session: &'a SessionId) -> &'a str {
        session.as_str()
    }

    /// The name of a session's entry, if the id alone gives it.
    fn entry_of(&self, session: &SessionId) -> Option<String>;

    /// A key that orders the entries of a session that has several. It is empty for the first entry, and the agent
    /// writes to the last.
    fn part<'a>(&self, _entry: &'a str) -> &'a str {
        ""
    }

    /// When the session was created, if its id encodes a time.
    fn began(&self, _session: &SessionId) -> Option<Time> {
        None
    }

    /// Whether an entry is one JSON document with a list of `messages`, as an earlier version of the agent wrote it.
    fn is_document(&self, _entry: &str) -> bool {
        false
    }

    /// Whether the agent creates a log as it starts, and may delete that while it has no turn. Such a session is born
    /// with its first turn, as other agents' sessions are.
    fn has_blank_logs(&self) -> bool {
        false
    }

    /// Whether the id alone shows that the session is a sub-agent's.
    fn is_child(&self, _session: &SessionId) -> bool {
        false
    }

    /// The files of the session at `entry`.
    fn files(&self, entry: &Utf8Path) -> Files {
        Files { log: entry.to_owned(), history: None, metadata: None }
    }

    /// The directory with the session's further files, which are copied with it. It need not exist.
    fn side_directory(&self, _entry: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// The directory below which the session's sub-agents have their logs, if they have no entries of their own.
    fn sub_agent_directory(&self, _entry: &Utf8Path, _session: &SessionId) -> Option<Utf8PathBuf> {
        None
    }

    /// The directory with the output of tools that was too long for the transcript, as files of text.
    fn tool_output_directory(&self, _entry: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// A file, and its contents, that must exist before the agent resumes an entry which was moved to the folder of
    /// `directory`.
    fn directory_marker(&self, _entry: &Utf8Path, _directory: &Utf8Path) -> Option<(Utf8PathBuf, String)> {
        None
    }

    /// Whether a sub-agent's session may have an entry of its own under this id, or without one, under any.
    fn may_be_child_entry(&self, _session: Option<&SessionId>) -> bool {
        false
    }

    /// For an error message, a clause that says which file of a session's directory is the log.
    /// `None` if an entry is itself the log.
    fn log_hint(&self) -> Option<&'static str> {
        None
    }

    /// The copy that the agent loads when it cannot parse [`Files::history`].
    fn fallback(&self, _history: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// Edits [`Files::metadata`] to agree with a history that has this many prompts.
    fn with_prompt_count(&self, _metadata: Json, _prompts: usize) -> Option<Vec<Piece>> {
        None
    }

    /// The agent's index of its logs, if it keeps one. An edit of a log must clear that log's rows there.
    fn screen_index(&self) -> Option<&'static ScreenIndex> {
        None
    }

    /// Reads [`Files::metadata`] as a [`Fact::Header`].
    fn read_metadata(&self, _bytes: &[u8]) -> Option<Fact> {
        None
    }
}

/// The SQL that reads an agent's database. A record is a JSON object, which the agent's parser reads like a line of a
/// log.
///
/// Times are milliseconds since the epoch. A position is a number that orders a session's records.
#[derive(Clone, Copy)]
pub struct Queries {
    /// The id, the creation time, the time of the last change, and whether it is a sub-agent's, for at most `?2`
    /// sessions whose id starts with `?1`. The one that changed last comes first.
    pub sessions: &'static str,
    /// The header record and the creation time of session `?1`.
    pub header: &'static str,
    /// The position `?2` messages before the end of session `?1`.
    pub position: &'static str,
    /// Position, time and record, in order, for all of session `?1` after position `?2`.
    pub records: &'static str,
    /// Takes the place of `records` in a database from before one of that query's tables existed.
    pub older_records: Option<&'static str>,
    /// A record for each prompt at the end of session `?1` that nothing has answered.
    pub unanswered: &'static str,
    /// A record for each message of session `?1`, each followed by one for each of its parts.
    pub history: &'static str,
    /// The session's id and the stored JSON of every row that has text, in any order.
    pub texts: &'static str,
    /// The session's id and the data of every message, in any order. The agent's meter reads that data.
    pub messages: &'static str,
    /// The data of each message of session `?1`, the latest first.
    pub latest_messages: &'static str,
    /// Further records that bear on what session `?1` loads. Not every version of the agent has these queries' tables.
    pub history_notes: &'static [&'static str],
    /// Records with the agent's logged copies of some messages of session `?1`, and of their parts. `?2` is a JSON array
    /// of the messages' ids. Not every version of the agent keeps such a log.
    pub copies: &'static str,
    /// The ids of the rows of session `?1` that the agent has deleted on record. Rows that refer to one went with it.
    pub deleted_rows: &'static str,
    /// The tables that hold a session's rows. Later tables refer to earlier ones.
    pub tables: &'static [Table],
    /// A `WITH` clause that defines `family(id)`: session `?1`, and those of its sub-agents.
    pub family: &'static str,
    /// All that the agent needs to resume a session in a new database. No table here may hold a credential.
    pub copied_tables: &'static [CopiedTable],
    /// The agent's version, for the message when another query fails.
    pub version: &'static str,
    /// For an agent that has another's tables: selects a row only in a database of its own.
    pub signature: Option<&'static str>,
}

/// A table of an agent's database, each of whose rows belongs to one session.
pub struct Table {
    pub name: &'static str,
    /// The column that holds the session's id.
    pub key_column: &'static str,
}

/// A table of which paneward copies the rows that belong to a session. It must have a primary key.
pub struct CopiedTable {
    pub name: &'static str,
    /// Selects those rows. It may use [`Queries::family`].
    pub condition: &'static str,
    /// An integer that rises whenever a row is changed.
    pub version_column: &'static str,
    /// An expression that is false for a damaged row.
    pub is_whole: &'static str,
    /// The rows say which tables there are, so they are put only into a new database.
    pub describes_schema: bool,
    /// The column that names a row's session, if a sub-agent's row that disappears is a loss. Such a table has an `id`.
    pub session_column: Option<&'static str>,
}

/// A database from which the agent draws a session's history on the screen. The agent fills it
/// from its logs, and rebuilds rows that are missing.
pub struct ScreenIndex {
    /// The database's name in its folder, which is the home unless one of the next two names another.
    pub file: &'static str,
    pub folder_variable: &'static str,
    /// A TOML file in the home, and a key in it.
    pub folder_setting: (&'static str, &'static str),
    /// Selects the next byte offset and the next ordinal that the index expects of log `?1`.
    pub progress: &'static str,
    /// The tables that hold a log's rows. Later tables refer to earlier ones.
    pub tables: &'static [Table],
}
