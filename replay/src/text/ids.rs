//! Session ids, shortened for display.

use paneward_engine::SessionId;
use paneward_support::text::safe;

/// The start of an id, long enough to tell it from its neighbours.
pub fn short(session: &SessionId) -> String {
    let id = session.as_str();
    let length = if is_random_uuid(id) { 8 } else { 13 };
    safe(id).chars().take(length).collect()
}

/// A UUID's version is its fifteenth character. Version 7 starts with a time, which neighbouring ids share.
fn is_random_uuid(id: &str) -> bool {
    id.get(8..15).is_some_and(|middle| middle.starts_with('-') && !middle.ends_with('7'))
}
