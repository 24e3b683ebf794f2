//! Recognising file writes in agents' records.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use memchr::memmem;

use crate::json::{Json, Tape};
use crate::model::{Location, Time, Write};

const DEPTH: usize = 6;
/// Indexing a value takes 12 bytes, so a line with more than this many is not read.
const MAX_VALUES: usize = 2 << 20;
/// A longer path is no file's.
const MAX_PATH_BYTES: usize = 4096;

/// What a log's earlier records have said.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub parent: Option<String>,
    /// The latest write was to a relative path, with no directory to resolve it against.
    pub is_unresolved: bool,
}

pub struct Requested<'a> {
    pub path: String,
    pub at: Json<'a>,
    pub call: Json<'a>,
}

/// Records that are rows of a database.
pub struct Rows {
    /// Below the home, with `*` for any one name. Empty if the home is the database.
    pub pattern: &'static str,
    /// Cursor, session, position, and the record as text or as zstd, for all after cursor `?1`. Nothing that is
    /// older than `?2` is needed.
    pub records: &'static str,
    /// The first record of session `?1`, as text or as zstd.
    pub header: Option<&'static str>,
}

/// An agent whose file writes are read. It need not be one that runs in panes.
pub trait Author: Sync {
    /// Its logs below its home, with `*` for any one name.
    fn logs(&self) -> &'static [&'static str];

    /// `None` for a file that is no log.
    fn session_of_log(&self, log: &Utf8Path) -> Option<String>;

    fn rows(&self) -> Option<&'static Rows> {
        None
    }

    /// A line that has none of these is not parsed.
    fn needles(&self) -> &'static [&'static str];

    /// The writes that a record requests. It also notes what the record says of its surroundings.
    fn requests<'a>(&self, record: Json<'a>, surroundings: &mut Surroundings) -> Vec<Requested<'a>>;
}

/// The files that an `apply_patch` text names.
pub(crate) fn patched_paths(patch: Json) -> Vec<String> {
    let path = |line: &str| {
        let headings = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
        headings.iter().find_map(|heading| line.strip_prefix(heading)).map(|path| path.trim().to_owned())
    };
    patch.text().unwrap_or_default().lines().filter_map(path).collect()
}

/// `..` stays, since only the file system knows where it leads.
fn absolute(path: &str, cwd: Option<&str>) -> Option<Location> {
    let joined = Utf8Path::new(cwd.unwrap_or_default()).join(path);
    let is_sound = !path.is_empty() && joined.is_absolute() && joined.as_str().len() <= MAX_PATH_BYTES;
    is_sound.then(|| joined.components().filter(|it| *it != Utf8Component::CurDir).collect::<Utf8PathBuf>().into())
}

/// Goes by the punctuation that comes before each value, and counts that in strings too.
fn has_too_many_values(line: &[u8]) -> bool {
    line.len() > MAX_VALUES && line.iter().filter(|byte| b",:[{".contains(byte)).count() > MAX_VALUES
}

pub struct WriteReader {
    name: &'static str,
    author: &'static dyn Author,
    tape: Tape,
    /// How many lines may have held a write, and could not be parsed.
    pub unreadable_lines: u64,
}

impl WriteReader {
    pub fn new(name: &'static str, author: &'static dyn Author) -> Self {
        let mut tape = Tape::new(DEPTH);
        tape.allows_nan = true;
        Self { name, author, tape, unreadable_lines: 0 }
    }

    pub fn read(&mut self, line: &[u8], session: &str, position: u64, surroundings: &mut Surroundings) -> Vec<Write> {
        let may_matter = self.author.needles().iter().any(|needle| memmem::find(line, needle.as_bytes()).is_some());
        if !may_matter {
            return Vec::new();
        }
        let record = if has_too_many_values(line) { None } else { self.tape.parse(line) };
        let Some(record) = record else {
            self.unreadable_lines += 1;
            return Vec::new();
        };
        let requests = self.author.requests(record, surroundings);
        let write = |(index, Requested { path, at, call }): (usize, Requested)| {
            let mark = blake3::hash(&[&index.to_le_bytes(), at.raw(), call.raw()].concat());
            Some(Write {
                agent: self.name.into(),
                session: session.into(),
                parent: surroundings.parent.clone().filter(|parent| parent != session),
                at: at.integer().map(Time).or_else(|| Time::parse_loosely(&at.text()?).ok()),
                path: absolute(&path, surroundings.cwd.as_deref())?,
                cwd: surroundings.cwd.as_deref().and_then(|cwd| absolute(cwd, None)),
                branch: surroundings.branch.clone().filter(|branch| branch != "HEAD"),
                mark: u32::from_le_bytes(*mark.as_bytes().first_chunk()?),
                position,
                is_reread: false,
            })
        };
        requests.into_iter().enumerate().filter_map(write).collect()
    }
}
