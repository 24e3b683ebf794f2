//! Session ids, shortened for display.

use paneward_engine::SessionId;
use paneward_support::text::safe;

/// Enough of an id to tell it from its neighbours. One that starts with a time needs more.
pub fn short(session: &SessionId) -> String {
    let id = session.as_str();
    let is_random = id.get(8..15).is_some_and(|middle| middle.starts_with('-') && !middle.ends_with('7'));
    safe(id).chars().take(if is_random { 8 } else { 13 }).collect()
}
