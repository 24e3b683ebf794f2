//! Snapshot files.

use std::collections::BTreeSet;
use std::io::Read;

use camino::Utf8Path;
use paneward_engine::json::without_bom;
use paneward_engine::verify::{SNAPSHOT_VERSION, Snapshot};
use paneward_support::files::{open_input, write_atomically};
use paneward_support::text::to_pretty_json;
use serde::Deserialize;

use crate::Error;

const MAX_BYTES: usize = 16 << 20;

pub fn write(path: &Utf8Path, snapshot: &Snapshot) -> Result<(), Error> {
    write_atomically(path, (to_pretty_json(snapshot) + "\n").as_bytes()).map(drop).map_err(Error::io("write", path))
}

pub fn read(path: &Utf8Path) -> Result<Snapshot, Error> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Versioned {
        version: u32,
    }
    let refuse = |problem: String| Error::NotASnapshot { path: path.to_owned(), problem };
    let mut bytes = Vec::new();
    let read = open_input(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(error.to_string()))? > MAX_BYTES {
        return Err(refuse("it is larger than 16 MiB".into()));
    }
    let json = without_bom(&bytes);
    let Versioned { version } = serde_json::from_slice(json).map_err(|error| refuse(error.to_string()))?;
    if version != SNAPSHOT_VERSION {
        return Err(Error::TooNew { path: path.to_owned(), version });
    }
    let snapshot: Snapshot = serde_json::from_slice(json).map_err(|error| refuse(error.to_string()))?;
    let mut names = BTreeSet::new();
    match snapshot.panes.iter().find(|pane| !names.insert(&pane.name)) {
        Some(twin) => Err(refuse(format!("two panes are named {}", twin.name))),
        None => Ok(snapshot),
    }
}
