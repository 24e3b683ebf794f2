//! Finding a session by the name of its pane. This needs no daemon.

use camino::Utf8Path;
use paneward_engine::SessionId;
use paneward_support::text::quote;

use crate::ledger::history;
use crate::stores::Scope;
use crate::{Error, StateDir};

/// The session of the open pane with this name, or else the last one of a closed pane.
///
/// `None` if `name` means something else. A file of that name comes before any pane, and the start of an id before a
/// closed pane.
pub fn session_named(state: &StateDir, name: &str) -> Result<Option<SessionId>, Error> {
    if name.is_empty() || Utf8Path::new(name).is_file() {
        return Ok(None);
    }
    let records = state.holder_ids().into_iter().filter_map(|holder| state.holder(&holder).pane_record());
    if let Some(record) = records.filter(|record| record.pane.as_str() == name).max_by_key(|record| record.at) {
        let hint = format!("see `paneward explain {}`", quote(name));
        let unknown = || Error::usage(format!("pane {name} has no known conversation"), hint);
        return record.session.ok_or_else(unknown).map(Some);
    }

    // `history` reports a file that cannot be read. Here, an id must work in spite of it.
    let (records, _unreadable) = history::read(state).unwrap_or_default();
    let last = records.iter().filter(|record| record.pane.as_str() == name).max_by_key(|record| record.filing);
    let Some(last) = last.filter(|record| !record.is_synthetic) else { return Ok(None) };
    let starts_an_id = Scope::default().list(name).flatten().any(|sessions| !sessions.is_empty());
    Ok(if starts_an_id { None } else { SessionId::parse(&last.session_id) })
}
