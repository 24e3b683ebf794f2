//! One segment of the index: an SQLite database `NAME.db`, and `NAME.list`, which says what that holds.
//!
//! The database has an FTS5 table with the tokens of each *block* of text, and a row with each entry's calls to models. The list is
//! written last. It has its own checksum and the database's stamp, so a change to either file voids the segment.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use bincode::config::{Configuration, standard};
use bincode::serde::{decode_from_slice, encode_to_vec};
use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionId;
use paneward_engine::formats::search::{Reach, Term, TextClass, gram_tokens};
use paneward_engine::formats::usage::ModelCall;
use paneward_support::files::read_regular;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::search::stamps::{Stamp, Stamper};
use crate::state_dir::new_token;
use crate::stores::database::{cannot_open, read_only};
use crate::stores::files::is_absent;

/// Raise this with any change to the tokens or the calls that are read from a conversation.
const FORMAT_VERSION: u32 = 2;
pub(super) const LIST: &str = "list";
const DATABASE: &str = "db";
const ENCODING: Configuration = standard();

/// No journal is needed, since a database counts only once its list is written.
const SCHEMA: &str = "
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    BEGIN;
    CREATE VIRTUAL TABLE blocks USING fts5(tokens, content = '', detail = none, columnsize = 0, tokenize = ascii);
    INSERT INTO blocks(blocks, rank) VALUES ('hashsize', 32000000);
    CREATE TABLE usage (calls BLOB);";

/// One conversation, as it was when it was read.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub session: SessionId,
    /// The conversation is gone once this file is.
    pub path: Utf8PathBuf,
    /// The stamps of its own files, and of all its files.
    pub own: Stamp,
    pub everything: Stamp,
    pub bytes: u64,
    /// A part of it could not be read. Each search reads it again, and reports that.
    pub has_fault: bool,
    /// Its blocks are those after the last of the entry before, up to this one.
    pub last_block: i64,
}

impl Entry {
    pub(super) fn is_gone(&self) -> bool {
        self.path.metadata().is_err_and(|error| is_absent(&error))
    }
}

#[derive(Serialize, Deserialize)]
struct List {
    database: Stamp,
    entries: Vec<Entry>,
}

/// Which characters fold alike depends on the version of Unicode.
fn version() -> String {
    format!("{FORMAT_VERSION} {} {:?}\n", env!("CARGO_PKG_VERSION"), char::UNICODE_VERSION)
}

pub(super) struct Segment {
    database: Utf8PathBuf,
    pub entries: Vec<Entry>,
}

impl Segment {
    /// `None` if either file is missing, damaged or of another version.
    pub(super) fn load(list: &Utf8Path) -> Option<Self> {
        let bytes = read_regular(list).ok()?;
        let (checksum, encoded) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if blake3::hash(encoded) != *checksum {
            return None;
        }
        let encoded = encoded.strip_prefix(version().as_bytes())?;
        let (List { database: stamp, entries }, _length) = decode_from_slice(encoded, ENCODING).ok()?;
        let database = list.with_extension(DATABASE);
        let is_intact = Stamper::default().stamp([database.as_path()]).ok()?.stamp == stamp;
        is_intact.then_some(Self { database, entries })
    }

    pub(super) fn files(&self) -> [Utf8PathBuf; 2] {
        [self.database.with_extension(LIST), self.database.clone()]
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        // Another search may be removing it too.
        let remove = |file| fs::remove_file(file).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) });
        self.files().into_iter().try_for_each(remove)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        read_only(&self.database)?.ok_or_else(|| cannot_open("the segment has been removed".into()))
    }

    /// For each entry, whether it may have all the terms.
    pub(super) fn may_match(&self, terms: &[Term]) -> rusqlite::Result<Vec<bool>> {
        let connection = self.connect()?;
        let mut statement = connection.prepare("SELECT rowid FROM blocks WHERE blocks MATCH ?1")?;
        let mut may_match = vec![true; self.entries.len()];
        for term in terms {
            let class = if term.reach == Reach::Said { TextClass::Said } else { TextClass::Any };
            let tokens = gram_tokens(term, class);
            if tokens.is_empty() {
                continue;
            }
            let mut has_term = vec![false; self.entries.len()];
            let mut rows = statement.query([tokens])?;
            while let Some(row) = rows.next()? {
                let block: i64 = row.get(0)?;
                if let Some(has_term) = has_term.get_mut(self.entries.partition_point(|entry| entry.last_block < block))
                {
                    *has_term = true;
                }
            }
            may_match.iter_mut().zip(has_term).for_each(|(may_match, has_term)| *may_match &= has_term);
        }
        Ok(may_match)
    }

    /// The calls of each entry.
    pub(super) fn calls(&self) -> rusqlite::Result<Vec<Vec<ModelCall>>> {
        let connection = self.connect()?;
        let mut statement = connection.prepare("SELECT calls FROM usage ORDER BY rowid")?;
        let decode = |row: &Row| match decode_from_slice(row.get_ref(0)?.as_blob()?, ENCODING) {
            Ok((calls, _length)) => Ok(calls),
            Err(error) => Err(FromSqlError::other(error).into()),
        };
        statement.query_map([], decode)?.collect()
    }
}

pub(super) struct SegmentWriter {
    database: Utf8PathBuf,
    file: File,
    connection: Connection,
    entries: Vec<Entry>,
    last_block: i64,
}

fn create_private(path: &Utf8Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

impl SegmentWriter {
    pub(super) fn create(directory: &Utf8Path) -> io::Result<Self> {
        let database = directory.join(new_token().map_err(io::Error::other)?).with_extension(DATABASE);
        let file = create_private(&database)?;
        let connection = Connection::open(&database).map_err(io::Error::other)?;
        connection.execute_batch(SCHEMA).map_err(io::Error::other)?;
        Ok(Self { database, file, connection, entries: Vec::new(), last_block: 0 })
    }

    /// Adds a block to the conversation that is being read.
    pub(super) fn add_block(&mut self, tokens: &str) -> rusqlite::Result<()> {
        self.last_block += 1;
        let mut statement = self.connection.prepare_cached("INSERT INTO blocks(rowid, tokens) VALUES (?1, ?2)")?;
        statement.execute(params![self.last_block, tokens]).map(drop)
    }

    /// Ends the conversation that is being read, and sets the entry's `last_block`.
    pub(super) fn add_entry(&mut self, entry: Entry, calls: &[ModelCall]) -> rusqlite::Result<()> {
        let calls = encode_to_vec(calls, ENCODING).map_err(FromSqlError::other)?;
        self.connection.prepare_cached("INSERT INTO usage VALUES (?1)")?.execute([calls])?;
        self.entries.push(Entry { last_block: self.last_block, ..entry });
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.connection.execute_batch("COMMIT").map_err(io::Error::other)?;
        self.connection.close().map_err(|(_connection, error)| io::Error::other(error))?;
        // After a power cut, a list must not vouch for a database that has not reached the disk.
        self.file.sync_all()?;
        let database = Stamper::default().stamp([self.database.as_path()])?.stamp;
        let list = encode_to_vec(List { database, entries: self.entries }, ENCODING).map_err(io::Error::other)?;
        let contents = [version().into_bytes(), list].concat();
        let mut file = create_private(&self.database.with_extension(LIST))?;
        file.write_all(&[blake3::hash(&contents).as_bytes(), &contents[..]].concat())
    }
}
