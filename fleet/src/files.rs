//! The fleet's JSON files in the state directory. Each has a version, and only its owner can read it.

use std::io::{self, ErrorKind, Read};

use camino::Utf8Path;
use paneward_live::Error;
use paneward_support::files::{open_input, open_regular, write_atomically};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    contents: &'a T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

pub(crate) enum Loaded<T> {
    Whole(T),
    Missing,
    Damaged,
}

pub(crate) fn load<T: DeserializeOwned>(path: &Utf8Path) -> Result<Loaded<T>, Error> {
    let mut bytes = Vec::new();
    match open_regular(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
        Ok(_length) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Loaded::Missing),
        Err(error) => return Err(Error::io(format!("read {path}"))(error)),
    }
    if serde_json::from_slice(&bytes).is_ok_and(|Header { version }| version > VERSION) {
        return Err(Error::failed(format!("{path} is from a later paneward"), "upgrade this one"));
    }
    // The parser's message is dropped, because it may quote a credential.
    Ok(serde_json::from_slice(&bytes).map_or(Loaded::Damaged, Loaded::Whole))
}

pub(crate) fn save(path: &Utf8Path, contents: &impl Serialize) -> Result<(), Error> {
    let text = paneward_support::text::to_json(&Versioned { version: VERSION, contents });
    write(path, &(text + "\n"))
}

pub(crate) fn write(path: &Utf8Path, text: &str) -> Result<(), Error> {
    write_atomically(path, text.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    Ok(())
}

pub(crate) fn remove(path: &Utf8Path) -> Result<(), Error> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(format!("remove {path}"))(error)),
        _ => Ok(()),
    }
}

/// The lines of a file that the user has named, without a byte-order mark, blank lines, or space at their ends.
pub(crate) fn read_lines(path: &Utf8Path) -> Result<Vec<String>, Error> {
    let unusable = |problem: String| Error::usage(problem, "name a text file of at most 1 MiB");
    let text = open_input(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
    let text = text.map_err(|error| unusable(format!("cannot read {path}: {error}")))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(unusable(format!("{path} is too large")));
    }
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}
