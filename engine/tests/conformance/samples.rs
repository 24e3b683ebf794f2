//! Loads an agent's samples from `tests/samples/NAME/`, whether it keeps its sessions in files or in a database.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Agent, Queries, Store};
use paneward_engine::formats::transcript::{Edit, Piece};
use paneward_engine::{AgentKind, SessionId};
use rusqlite::{Connection, Params};
use serde::Deserialize;

/// One entry of an agent's `expected.json`.
#[derive(Deserialize)]
struct Expected {
    session: SessionId,
    turns: Vec<String>,
}

pub struct Sample {
    pub kind: AgentKind,
    pub agent: &'static dyn Agent,
    /// As in `claude/two-turns`.
    pub name: String,
    pub session: SessionId,
    /// The outcome of each turn.
    pub turns: Vec<String>,
    stored: Stored,
}

enum Stored {
    Files { log: Vec<u8>, transcript: Option<Vec<u8>>, metadata: Option<Vec<u8>> },
    Database(Connection, &'static Queries),
}

pub fn folder_of(agent: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/samples").join(agent)
}

fn expectations(kind: AgentKind) -> BTreeMap<String, Expected> {
    let path = folder_of(kind.name()).join("expected.json");
    let bytes = fs::read(&path).unwrap_or_else(|error| panic!("{kind} has no samples: cannot read {path}: {error}"));
    let expectations: BTreeMap<_, _> = serde_json::from_slice(&bytes).unwrap();
    assert!(!expectations.is_empty(), "{kind} has no samples: {path} lists none");
    expectations
}

/// Every sample of every agent.
pub fn all() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (kind, _) in agents::profiles() {
        for (name, expected) in expectations(kind) {
            samples.push(Sample::load(kind, &name, expected));
        }
    }
    samples
}

pub fn named(kind: AgentKind, name: &str) -> Sample {
    let Some(expected) = expectations(kind).remove(name) else { panic!("{kind} needs a sample called {name}") };
    Sample::load(kind, name, expected)
}

/// Each agent's sample of two plain turns.
pub fn two_turns() -> Vec<Sample> {
    agents::profiles().map(|(kind, _)| named(kind, "two-turns")).collect()
}

pub fn open_dump(path: &Utf8Path) -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch("PRAGMA foreign_keys = OFF").unwrap();
    connection.execute_batch(&fs::read_to_string(path).unwrap()).unwrap();
    connection
}

/// One column of a query's rows, as lines.
pub fn query_lines(connection: &Connection, sql: &str, parameters: impl Params, column: usize) -> Vec<u8> {
    let mut statement = connection.prepare(sql).unwrap();
    let mut rows = statement.query(parameters).unwrap();
    let mut lines = Vec::new();
    while let Some(row) = rows.next().unwrap() {
        lines.extend(row.get_ref(column).unwrap().as_bytes().unwrap());
        lines.push(b'\n');
    }
    lines
}

impl Sample {
    fn load(kind: AgentKind, name: &str, expected: Expected) -> Self {
        let agent = agents::profile(kind).unwrap();
        let path = folder_of(kind.name()).join(name);
        let stored = match agent.store() {
            Store::Database(queries) => Stored::Database(open_dump(&path.with_extension("sql")), queries),
            Store::Files(layout) => {
                let entry = if path.is_dir() { path } else { path.with_extension("jsonl") };
                let files = layout.files(&entry);
                Stored::Files {
                    log: fs::read(&files.log).unwrap_or_else(|error| panic!("cannot read {}: {error}", files.log)),
                    transcript: fs::read(files.history.as_ref().unwrap_or(&files.log)).ok(),
                    metadata: files.metadata.and_then(|path| fs::read(path).ok()),
                }
            }
        };
        Self { kind, agent, name: format!("{kind}/{name}"), session: expected.session, turns: expected.turns, stored }
    }

    /// The records in which turns are counted.
    pub fn log(&self) -> Vec<u8> {
        let session = self.session.as_str();
        match &self.stored {
            Stored::Files { log, .. } => log.clone(),
            Stored::Database(connection, queries) => [
                query_lines(connection, queries.header, [session], 0),
                query_lines(connection, queries.records, (session, -1), 2),
                query_lines(connection, queries.unanswered, [session], 0),
            ]
            .concat(),
        }
    }

    /// The records that a resume loads. `None` if the agent was killed before it saved any.
    pub fn transcript(&self) -> Option<Vec<u8>> {
        let session = self.session.as_str();
        match &self.stored {
            Stored::Files { transcript, .. } => transcript.clone(),
            Stored::Database(connection, queries) => {
                let header = query_lines(connection, queries.header, [session], 0);
                Some([header, query_lines(connection, queries.history, [session], 0)].concat())
            }
        }
    }

    pub fn metadata(&self) -> Option<&[u8]> {
        match &self.stored {
            Stored::Files { metadata, .. } => metadata.as_deref(),
            Stored::Database(..) => None,
        }
    }

    /// Changes the transcript, in memory only.
    pub fn apply(&mut self, edit: Edit) {
        match (&mut self.stored, edit) {
            (Stored::Files { transcript: Some(transcript), .. }, Edit::File(pieces)) => {
                let mut edited = Vec::new();
                for piece in pieces {
                    match piece {
                        Piece::Keep(range) => edited.extend(&transcript[range.start as usize..range.end as usize]),
                        Piece::New(bytes) => edited.extend(bytes),
                        Piece::Spaces(count) => edited.extend(vec![b' '; count as usize]),
                    }
                }
                *transcript = edited;
            }
            (Stored::Database(connection, _), Edit::Rows(statements)) => {
                for statement in statements {
                    connection.execute(statement.sql, [self.session.as_str(), &statement.argument]).unwrap();
                }
            }
            _ => panic!("the edit of {} does not fit its store", self.name),
        }
    }
}
