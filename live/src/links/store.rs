//! `links.sqlite`: the candidate pairs and their labels, which outlive the journal, and how far each source is read.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_engine::Time;
use paneward_engine::filing::Stamp;
use paneward_engine::links::{Gate, HORIZON, Match};
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::cursor::Cursor;
use crate::protocol::Home;
use crate::stores::database;
use crate::{Error, StateDir, wall_time};

const VERSION: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// Past this many, the oldest pairs without a label are removed.
const MAX_PAIRS: i64 = 200_000;

/// Inserts a pair, or merges a match into it. A pair's sample is its earliest match.
const ADD_MATCH: &str = "
    INSERT INTO pairs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, NULL)
    ON CONFLICT DO UPDATE SET
        count = count + ?7,
        first = min(first, ?5),
        last = max(last, ?6),
        path = iif((?5, ?8) < (first, path), ?8, path),
        workspace = iif((?5, ?8) < (first, path), ?9, workspace),
        branch = iif((?5, ?8) < (first, path), ?10, branch)";
const REMOVE_OLD_PAIRS: &str = "
    DELETE FROM pairs
    WHERE label IS NULL AND last < (SELECT last FROM pairs ORDER BY last DESC LIMIT 1 OFFSET ?1)";
const SELECT_PAIRS: &str = "
    SELECT * FROM pairs
    WHERE ?1 IS NULL OR ?1 IN (a_session, b_session)
    ORDER BY last DESC, a_session, b_session
    LIMIT ?2";
const SELECT_BY_PREFIXES: &str = "
    SELECT a_session, b_session FROM pairs
    WHERE (instr(a_session, ?1) = 1 AND instr(b_session, ?2) = 1)
       OR (instr(a_session, ?2) = 1 AND instr(b_session, ?1) = 1)";

/// The user's judgement of whether a pair's sessions are one piece of work.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Same,
    Different,
}

/// A pair as `link-candidates` prints it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pair {
    pub a_session: String,
    pub b_session: String,
    a_agent: String,
    b_agent: String,
    first_link_ts: Time,
    last_link_ts: Time,
    link_count: i64,
    sample_path: String,
    workspace_root: String,
    git_branch: Option<String>,
    label: Option<String>,
}

pub struct Store {
    path: Utf8PathBuf,
    connection: Connection,
}

impl Store {
    fn path(state: &StateDir) -> Utf8PathBuf {
        state.path().join("links.sqlite")
    }

    pub(crate) fn exists(state: &StateDir) -> bool {
        Self::path(state).exists()
    }

    /// Opens the store, and creates it if need be.
    pub fn open(state: &StateDir) -> Result<Self, Error> {
        state.secure()?;
        let path = Self::path(state);
        database::refuse_special_files(&path).map_err(Error::database(&path))?;
        let connection = Connection::open(&path).map_err(Error::database(&path))?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(Error::database(&path))?;
        let store = Self { path, connection };

        let version = store.in_transaction(|transaction| {
            let version: i64 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version != 0 {
                return Ok(version);
            }
            transaction.execute_batch(include_str!("schema.sql"))?;
            Ok(VERSION)
        })?;
        if version != VERSION {
            return Err(Error::usage(format!("{} has format version {version}", store.path), "upgrade paneward"));
        }
        Ok(store)
    }

    fn in_transaction<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T, Error> {
        let failed = |cause: rusqlite::Error| Error::io(format!("use {}", self.path))(std::io::Error::other(cause));
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)?;
        let result = work(&transaction).map_err(failed)?;
        transaction.commit().map_err(failed)?;
        Ok(result)
    }

    fn select<T, C: FromIterator<T>>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
        read_row: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<C, Error> {
        let mut statement = self.connection.prepare(query).map_err(Error::database(&self.path))?;
        let rows = statement.query_map(params, read_row).map_err(Error::database(&self.path))?;
        rows.collect::<rusqlite::Result<C>>().map_err(Error::database(&self.path))
    }

    /// Stores each match once, and returns how many old pairs were removed to make room.
    ///
    /// After a crash the engine hands over matches again. The table `filed` has the stamp of the last one stored.
    pub(crate) fn add(&self, matches: &[(Stamp, Match)]) -> Result<usize, Error> {
        self.in_transaction(|transaction| {
            let mut last_stored: Stamp = transaction.query_row("SELECT at, number FROM filed", [], |row| {
                let number: i64 = row.get(1)?;
                Ok((Time(row.get(0)?), number.cast_unsigned()))
            })?;
            for (stamp, found) in matches {
                if *stamp > last_stored {
                    add_match(transaction, found)?;
                    last_stored = *stamp;
                }
            }
            let (at, number) = last_stored;
            transaction.execute("UPDATE filed SET at = ?1, number = ?2", [at.0, number.cast_signed()])?;
            transaction.execute(REMOVE_OLD_PAIRS, [MAX_PAIRS])
        })
    }

    /// The pairs of one session or of all, the latest first.
    pub fn pairs(&self, session: Option<&str>, limit: u32) -> Result<Vec<Pair>, Error> {
        self.select(SELECT_PAIRS, params![session, limit], |row| {
            Ok(Pair {
                a_session: row.get(0)?,
                b_session: row.get(1)?,
                a_agent: row.get(2)?,
                b_agent: row.get(3)?,
                first_link_ts: Time(row.get(4)?),
                last_link_ts: Time(row.get(5)?),
                link_count: row.get(6)?,
                sample_path: row.get(7)?,
                workspace_root: row.get(8)?,
                git_branch: row.get(9)?,
                label: row.get(10)?,
            })
        })
    }

    /// Labels the one pair whose ids are, or start with, these two, in either order. Returns the pair's full ids.
    pub fn label(&self, one: &str, other: &str, label: Label) -> Result<[String; 2], Error> {
        let mut found: Vec<[String; 2]> =
            self.select(SELECT_BY_PREFIXES, [one, other], |row| Ok([row.get(0)?, row.get(1)?]))?;
        let is_exact = |pair: &[String; 2]| *pair == [one, other] || *pair == [other, one];
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        if found.len() != 1 {
            return Err(Error::usage(
                format!("{one} and {other} match {} candidate pairs", found.len()),
                "`paneward link-candidates` lists them",
            ));
        }

        let pair = found.remove(0);
        let label = match label {
            Label::Same => "same",
            Label::Different => "different",
        };
        self.in_transaction(|transaction| {
            let update = "UPDATE pairs SET label = ?3 WHERE a_session = ?1 AND b_session = ?2";
            transaction.execute(update, params![pair[0], pair[1], label])
        })?;
        Ok(pair)
    }

    /// How many pairs are labelled, and how many of those were wrongly paired.
    pub fn gate(&self) -> Result<Gate, Error> {
        let is_wrong: Vec<bool> =
            self.select("SELECT label = 'different' FROM pairs WHERE label IS NOT NULL", [], |row| row.get(0))?;
        let wrong = is_wrong.iter().filter(|&&is_wrong| is_wrong).count();
        Ok(Gate::new(is_wrong.len() as u64, wrong as u64))
    }

    /// Adds these to the homes that are searched for writes, and returns them all.
    pub(crate) fn homes(&self, new: &[Home]) -> Result<Vec<Home>, Error> {
        self.in_transaction(|transaction| {
            for home in new {
                transaction
                    .execute("INSERT OR IGNORE INTO homes VALUES (?1, ?2)", [&home.agent, home.path.as_str()])?;
            }
            Ok(())
        })?;
        self.select("SELECT agent, path FROM homes", [], |row| {
            let path: String = row.get(1)?;
            Ok(Home { agent: row.get(0)?, path: path.into() })
        })
    }

    pub(crate) fn cursors(&self) -> Result<BTreeMap<Utf8PathBuf, Cursor>, Error> {
        self.select("SELECT * FROM cursors", [], |row| {
            let path: String = row.get(0)?;
            Ok((path.into(), Cursor { position: row.get(1)?, identity: row.get(2)? }))
        })
    }

    /// Saves these cursors. An old cursor is removed once every write before it is too old to be counted again.
    pub(crate) fn save_cursors(&self, moved: &[(Utf8PathBuf, Cursor)]) -> Result<(), Error> {
        let now = wall_time();
        self.in_transaction(|transaction| {
            for (path, cursor) in moved {
                transaction.execute(
                    "REPLACE INTO cursors VALUES (?1, ?2, ?3, ?4)",
                    params![path.as_str(), cursor.position, cursor.identity, now.0],
                )?;
            }
            let expired_before = now - 2 * HORIZON;
            transaction.execute("DELETE FROM cursors WHERE read_at < ?1", [expired_before.0])?;
            Ok(())
        })
    }
}

fn add_match(transaction: &Transaction, found: &Match) -> rusqlite::Result<()> {
    transaction.prepare_cached(ADD_MATCH)?.execute(params![
        found.sessions[0],
        found.sessions[1],
        found.agents[0],
        found.agents[1],
        found.first.0,
        found.last.0,
        found.count.cast_signed(),
        found.path.as_str(),
        found.workspace.as_str(),
        found.branch,
    ])?;
    Ok(())
}
