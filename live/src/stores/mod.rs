//! The agents' own stores: finding conversations, and reading one whole. Needs no daemon.

pub(crate) mod database;
pub(crate) mod files;
mod finder;
mod reading;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;

use camino::Utf8Path;
use paneward_engine::{AgentKind, Location};
use paneward_replay::files::open_regular;

pub use finder::{Scope, Source, Stored, find, resolve, resumable};
pub(crate) use finder::{is_database, list, only};
pub(crate) use reading::{CHUNK_BYTES, MAX_HEADER_BYTES, Take, open, read_header, stream, stream_log, with_database};
pub use reading::{Conversation, read_turns};

/// Metadata and registry files are a few hundred bytes.
const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// The variables that are UTF-8 and not empty.
pub(crate) fn readable(variables: impl IntoIterator<Item = (OsString, OsString)>) -> BTreeMap<String, String> {
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    variables.into_iter().filter_map(text).filter(|(_, value)| !value.is_empty()).collect()
}

/// The agent's home as this process's environment gives it.
pub fn own_home(agent: AgentKind) -> Option<Location> {
    let environment = readable(std::env::vars_os());
    Some(agent.profile()?.home(&|name| environment.get(name).cloned())?.into())
}

pub(crate) fn read_small(path: &Utf8Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = open_regular(path).ok()?.take(MAX_SMALL_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= MAX_SMALL_FILE_BYTES).then_some(bytes)
}

/// Without symbolic links, as a process's own directory is, so that the two can be compared.
pub(crate) fn real(path: &Utf8Path) -> Location {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned()).into()
}
