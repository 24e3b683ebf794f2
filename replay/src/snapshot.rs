//! Reading and writing the snapshot files of `capture` and `verify`.

use std::collections::BTreeSet;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::json::without_bom;
use paneward_engine::verify::{SNAPSHOT_VERSION, Snapshot};
use paneward_support::files::{open_input, refuse_special_file, write_atomically};
use paneward_support::text::to_pretty_json;
use serde::Deserialize;

use crate::Error;

const MAX_BYTES: usize = 16 << 20;

/// The one field that every version of a snapshot has.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Versioned {
    version: u32,
}

pub fn write(path: &Utf8Path, snapshot: &Snapshot) -> Result<(), Error> {
    let text = to_pretty_json(snapshot) + "\n";
    let target = file_to_replace(path).map_err(Error::io("write", path))?;
    write_atomically(&target, text.as_bytes()).map_err(Error::io("write", path))?;
    Ok(())
}

/// A rename replaces whatever has the name. So a link is followed, and a device or a FIFO is refused.
fn file_to_replace(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    if !path.exists() {
        return Ok(path.to_owned());
    }
    refuse_special_file(path)?;
    path.canonicalize_utf8()
}

pub fn read(path: &Utf8Path) -> Result<Snapshot, Error> {
    let refuse = |problem: String| Error::NotASnapshot { path: path.to_owned(), problem };

    let file = open_input(path).map_err(|error| refuse(error.to_string()))?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| refuse(error.to_string()))?;
    if bytes.len() > MAX_BYTES {
        return Err(refuse("it is larger than 16 MiB".into()));
    }

    let json = without_bom(&bytes);
    let Versioned { version } = serde_json::from_slice(json).map_err(|error| refuse(error.to_string()))?;
    if version != SNAPSHOT_VERSION {
        return Err(Error::TooNew { path: path.to_owned(), version });
    }
    let snapshot: Snapshot = serde_json::from_slice(json).map_err(|error| refuse(error.to_string()))?;

    let mut names = BTreeSet::new();
    for pane in &snapshot.panes {
        if !names.insert(&pane.name) {
            return Err(refuse(format!("two panes are named {}", pane.name)));
        }
    }
    Ok(snapshot)
}
