//! The queries for Kilo's database. It has OpenCode's tables, and deletes more from them.

use camino::Utf8Path;

use crate::agents::opencode::store::{self as opencode, LATER_FORMAT, REMOVED, UNDONE, VERSIONS, records_query};
use crate::agents::store::Queries;

/// Kilo shows its progress in parts that it deletes again. Those are no change to the history.
const REMOVED_PARTS: &str = "
    SELECT json_object('record', 'removed_part') FROM event AS removal
    WHERE aggregate_id = ?1 AND type = 'message.part.removed.1' AND json_valid(data) AND (
        SELECT data ->> '$.part.synthetic' IS NOT 1 FROM event
        WHERE aggregate_id = ?1 AND type = 'message.part.updated.1' AND seq < removal.seq
            AND iif(json_valid(data), data ->> '$.part.id', NULL) = removal.data ->> 'partID'
        ORDER BY seq DESC LIMIT 1)";

pub(super) static QUERIES: Queries = Queries {
    records: records_query!(include_str!("replies.sql")),
    older_records: Some(opencode::QUERIES.records),
    history_notes: &[UNDONE, REMOVED, REMOVED_PARTS, LATER_FORMAT, VERSIONS],
    signature: Some(
        "SELECT 1 FROM sqlite_master WHERE name GLOB 'kilo_*' UNION ALL SELECT 1 FROM session WHERE version GLOB '7.*'",
    ),
    ..opencode::QUERIES
};

/// A worktree is `.kilo/worktrees/NAME` at the root of the repository that Kilo was started in.
pub(super) fn is_worktree_of(worktree: &Utf8Path, cwd: &Utf8Path) -> bool {
    let root = worktree.parent().and_then(|worktrees| worktrees.as_str().strip_suffix("/.kilo/worktrees"));
    root.is_some_and(|root| cwd.starts_with(root))
}
