//! Finds, in agents' records, the tool calls that write files.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use memchr::memmem;

use crate::json::{Json, Tape};
use crate::model::{Location, Time, Write};

/// How many levels of a record are indexed. No parser looks deeper.
const DEPTH: usize = 6;
/// Indexing a value takes 12 bytes, so a line with more values than this is not read.
const MAX_VALUES: usize = 2 << 20;
/// A longer path is ignored, since no file can have it.
const MAX_PATH_BYTES: usize = 4096;

/// Finds the file writes in one agent's records.
///
/// This capability is optional. Without it, the agent's sessions get no links and its panes no conflicts.
pub trait WriteParser: Sync {
    /// The patterns of the agent's logs below its home, with `*` for any one name.
    fn logs(&self) -> &'static [&'static str];

    /// The session that a file belongs to. `None` for a file that is no log.
    fn session_of_log(&self, log: &Utf8Path) -> Option<String>;

    /// A JSON file to read before the log, because it may say what the log does not, such as the directory.
    fn context_file(&self, _log: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// The folder with the logs of a session's sub-agents, if they are kept apart from other sessions' logs.
    fn sub_agent_folder(&self, _log: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    /// How to read the agent's records from a database, if it keeps any there.
    fn rows(&self) -> Option<&'static Rows> {
        None
    }

    /// Strings of which every line that matters contains at least one. Other lines are not parsed, which saves time.
    fn needles(&self) -> &'static [&'static str];

    /// The writes that a record asks for. What the record says about its session goes into `context`.
    fn requested_writes<'a>(&self, record: Json<'a>, context: &mut WriteContext) -> Vec<RequestedWrite<'a>>;
}

/// The queries for records that are rows of a database.
pub struct Rows {
    /// The pattern of the databases below the home, with `*` for any one name. Empty if the home is the database.
    pub pattern: &'static str,
    /// Selects the cursor, the session, the position, the record as text and the record as zstd, for all rows after
    /// cursor `?1`. Rows older than the time `?2` may be left out.
    pub records: &'static str,
    /// Selects the first record of session `?1`, as text and as zstd.
    pub header: Option<&'static str>,
}

/// What the earlier records of a log have said about its session.
#[derive(Clone, Default)]
pub struct WriteContext {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// For a sub-agent, the session that it works for.
    pub parent: Option<String>,
    /// The path of the latest write could not be made absolute, so a later record may have to supply it.
    pub has_unresolved_path: bool,
}

/// A write as a record states it.
pub struct RequestedWrite<'a> {
    /// Absolute, or relative to [`WriteContext::cwd`].
    pub path: String,
    /// The time, in milliseconds or in ISO 8601.
    pub at: Json<'a>,
    /// The id of the tool call.
    pub call: Json<'a>,
}

/// Reads the lines of one agent's logs for writes.
pub struct WriteReader {
    agent: &'static str,
    parser: &'static dyn WriteParser,
    tape: Tape,
    /// How many lines may have held a write, and could not be parsed.
    pub unreadable_lines: u64,
}

impl WriteReader {
    pub fn new(agent: &'static str, parser: &'static dyn WriteParser) -> Self {
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = true;
        Self { agent, parser, tape, unreadable_lines: 0 }
    }

    /// The writes in one line, which is at `position` in the log of `session`.
    pub fn read(&mut self, line: &[u8], session: &str, position: u64, context: &mut WriteContext) -> Vec<Write> {
        let may_matter = self.parser.needles().iter().any(|needle| memmem::find(line, needle.as_bytes()).is_some());
        if !may_matter {
            return Vec::new();
        }
        let record = if has_too_many_values(line) { None } else { self.tape.parse(line) };
        let Some(record) = record else {
            self.unreadable_lines += 1;
            return Vec::new();
        };

        let mut writes = Vec::new();
        for (index, request) in self.parser.requested_writes(record, context).iter().enumerate() {
            let Some(path) = absolute(&request.path, context.cwd.as_deref()) else { continue };
            writes.push(Write {
                agent: self.agent.into(),
                session: session.into(),
                parent: context.parent.clone().filter(|parent| parent != session),
                at: read_time(request.at),
                path,
                cwd: context.cwd.as_deref().and_then(|cwd| absolute(cwd, None)),
                // A detached head is logged as the branch `HEAD`.
                branch: context.branch.clone().filter(|branch| branch != "HEAD"),
                mark: mark_of(index, request),
                position,
                is_reread: false,
            });
        }
        writes
    }
}

/// Whether a line may have more than [`MAX_VALUES`] values. It counts the punctuation that comes before each value,
/// including any inside strings, so it may overestimate.
fn has_too_many_values(line: &[u8]) -> bool {
    line.len() > MAX_VALUES && line.iter().filter(|byte| b",:[{".contains(byte)).count() > MAX_VALUES
}

/// Resolves a path against `cwd`. Any `..` stays, since only the file system knows where it leads.
fn absolute(path: &str, cwd: Option<&str>) -> Option<Location> {
    let joined = Utf8Path::new(cwd.unwrap_or_default()).join(path);
    if path.is_empty() || !joined.is_absolute() || joined.as_str().len() > MAX_PATH_BYTES {
        return None;
    }
    let normal: Utf8PathBuf = joined.components().filter(|component| *component != Utf8Component::CurDir).collect();
    Some(normal.into())
}

/// Reads milliseconds or ISO 8601. `None` for anything else, since a write counts even without its time.
fn read_time(time: Json) -> Option<Time> {
    match time.integer() {
        Some(millis) => Some(Time(millis)),
        None => Time::parse_loosely(&time.text()?).ok(),
    }
}

/// Computes [`Write::mark`] for the write at `index` among those of its record.
fn mark_of(index: usize, request: &RequestedWrite) -> u32 {
    let hash = blake3::hash(&[&index.to_le_bytes(), request.at.raw(), request.call.raw()].concat());
    let [first, second, third, fourth, ..] = *hash.as_bytes();
    u32::from_le_bytes([first, second, third, fourth])
}
