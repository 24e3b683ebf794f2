//! Candidate pairs and their labels, which outlive the journal.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_engine::Time;
use paneward_engine::filing::Stamp;
use paneward_engine::links::{Gate, HORIZON, Match};
use rusqlite::{Connection, Transaction, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::write_reader::Cursor;
use crate::protocol::Home;
use crate::stores::database;
use crate::{Error, StateDir, wall_time};

const VERSION: i64 = 1;
/// Past this many, the oldest pairs without a label go.
const MAX_PAIRS: i64 = 200_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Same,
    Different,
}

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

    pub fn open(state: &StateDir) -> Result<Self, Error> {
        state.secure()?;
        let path = Self::path(state);
        database::refuse_special_files(&path).map_err(Error::database(&path))?;
        let store = Self { connection: Connection::open(&path).map_err(Error::database(&path))?, path };
        store.connection.busy_timeout(Duration::from_secs(10)).map_err(Error::database(&store.path))?;
        let version = store.change(|it| match it.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => it.execute_batch(include_str!("schema.sql")).map(|()| VERSION),
            version => Ok(version),
        })?;
        if version == VERSION {
            Ok(store)
        } else {
            Err(Error::usage(format!("{} has format version {version}", store.path), "upgrade paneward"))
        }
    }

    fn change<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T, Error> {
        let attempt = || {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            work(&transaction).and_then(|result| transaction.commit().map(|()| result))
        };
        attempt().map_err(|cause| Error::io(format!("use {}", self.path))(std::io::Error::other(cause)))
    }

    fn select<T, C: FromIterator<T>>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<C, Error> {
        self.connection
            .prepare(query)
            .and_then(|mut it| it.query_map(params, read)?.collect())
            .map_err(Error::database(&self.path))
    }

    /// Returns how many old pairs had to go to make room.
    pub(crate) fn add(&self, matches: &[(Stamp, Match)]) -> Result<usize, Error> {
        const ADD: &str =
            "INSERT INTO pairs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, NULL) ON CONFLICT DO UPDATE SET
            count = count + ?7, first = min(first, ?5), last = max(last, ?6),
            path = iif((?5, ?8) < (first, path), ?8, path),
            workspace = iif((?5, ?8) < (first, path), ?9, workspace),
            branch = iif((?5, ?8) < (first, path), ?10, branch)";
        self.change(|it| {
            let mut filed: Stamp = it.query_row("SELECT at, number FROM filed", [], |row| Ok((Time(row.get(0)?), row.get::<_, i64>(1)?.cast_unsigned())))?;
            for (stamp, Match { sessions: [a, b], agents, count, first, last, path, workspace, branch }) in matches {
                if *stamp > filed {
                    it.prepare_cached(ADD)?.execute(params![a, b, agents[0], agents[1], first.0, last.0, count.cast_signed(), path.as_str(), workspace.as_str(), branch])?;
                    filed = *stamp;
                }
            }
            it.execute("UPDATE filed SET at = ?1, number = ?2", [filed.0.0, filed.1.cast_signed()])?;
            it.execute("DELETE FROM pairs WHERE label IS NULL AND last < (SELECT last FROM pairs ORDER BY last DESC LIMIT 1 OFFSET ?1)", [MAX_PAIRS])
        })
    }

    /// The latest first.
    pub fn pairs(&self, session: Option<&str>, limit: u32) -> Result<Vec<Pair>, Error> {
        let query = "SELECT * FROM pairs WHERE ?1 IS NULL OR ?1 IN (a_session, b_session) ORDER BY last DESC, a_session, b_session LIMIT ?2";
        self.select(query, params![session, limit], |row| {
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

    /// Labels the one pair whose ids are, or start with, these two, in either order.
    pub fn label(&self, one: &str, other: &str, label: Label) -> Result<[String; 2], Error> {
        let query = "SELECT a_session, b_session FROM pairs
            WHERE instr(a_session, ?1) = 1 AND instr(b_session, ?2) = 1 OR instr(a_session, ?2) = 1 AND instr(b_session, ?1) = 1";
        let mut found: Vec<[String; 2]> = self.select(query, [one, other], |row| Ok([row.get(0)?, row.get(1)?]))?;
        let is_exact = |pair: &[String; 2]| *pair == [one, other] || *pair == [other, one];
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        let [[a, b]] = &found[..] else {
            return Err(Error::usage(
                format!("{one} and {other} match {} candidate pairs", found.len()),
                "`paneward link-candidates` lists them",
            ));
        };
        let label = if label == Label::Same { "same" } else { "different" };
        self.change(|it| {
            it.execute("UPDATE pairs SET label = ?3 WHERE a_session = ?1 AND b_session = ?2", [a, b, label])
        })?;
        Ok([a.clone(), b.clone()])
    }

    pub fn gate(&self) -> Result<Gate, Error> {
        let labels: Vec<bool> =
            self.select("SELECT label = 'different' FROM pairs WHERE label IS NOT NULL", [], |row| row.get(0))?;
        Ok(Gate::new(labels.len() as u64, labels.iter().filter(|is_wrong| **is_wrong).count() as u64))
    }

    /// Adds these to the homes that are swept, and returns them all.
    pub(crate) fn homes(&self, new: &[Home]) -> Result<Vec<Home>, Error> {
        self.change(|it| {
            new.iter().try_for_each(|home| {
                it.execute("INSERT OR IGNORE INTO homes VALUES (?1, ?2)", [&home.agent, home.path.as_str()]).map(drop)
            })
        })?;
        self.select("SELECT agent, path FROM homes", [], |row| {
            Ok(Home { agent: row.get(0)?, path: row.get::<_, String>(1)?.into() })
        })
    }

    pub(crate) fn cursors(&self) -> Result<BTreeMap<Utf8PathBuf, Cursor>, Error> {
        self.select("SELECT * FROM cursors", [], |row| {
            Ok((row.get::<_, String>(0)?.into(), Cursor { position: row.get(1)?, identity: row.get(2)? }))
        })
    }

    /// A cursor goes once all that it has passed is too old to be taken again.
    pub(crate) fn save_cursors(&self, moved: &[(Utf8PathBuf, Cursor)]) -> Result<(), Error> {
        self.change(|it| {
            for (path, cursor) in moved {
                it.execute(
                    "REPLACE INTO cursors VALUES (?1, ?2, ?3, ?4)",
                    params![path.as_str(), cursor.position, cursor.identity, wall_time().0],
                )?;
            }
            it.execute("DELETE FROM cursors WHERE read_at < ?1", [(wall_time() - 2 * HORIZON).0]).map(drop)
        })
    }
}
