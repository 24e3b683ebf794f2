//! The agents' own stores: finding conversations, and reading one whole. Needs no daemon.

pub(crate) mod database;
pub(crate) mod files;
mod finder;
mod reading;
mod source;

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8Path;
pub use finder::{Scope, Stored, find, resolve, resumable};
pub(crate) use finder::{is_database, list, only};
use paneward_engine::{AgentKind, Location, agents};
pub(crate) use reading::{
    CHUNK_BYTES, MAX_HEADER_BYTES, RecordSink, open, read_header, stream, stream_log, with_database,
};
pub use reading::{Conversation, read_turns};
pub use source::Source;

/// The variables that are UTF-8 and not empty.
pub(crate) fn readable(variables: impl IntoIterator<Item = (OsString, OsString)>) -> BTreeMap<String, String> {
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    variables.into_iter().filter_map(text).filter(|(_, value)| !value.is_empty()).collect()
}

/// The agent's home as this process's environment gives it.
pub fn own_home(agent: AgentKind) -> Option<Location> {
    let environment = readable(std::env::vars_os());
    Some(agents::profile(agent)?.home(&|name| environment.get(name).cloned())?.into())
}

/// Without symbolic links, as a process's own directory is, so that the two can be compared.
pub(crate) fn real(path: &Utf8Path) -> Location {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned()).into()
}
