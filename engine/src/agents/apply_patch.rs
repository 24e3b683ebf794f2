//! Reads the patch format of the `apply_patch` tool, which several agents offer to their models.

use crate::json::Json;

/// A line that starts with one of these names a file.
const FILE_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// The files that a patch changes. Empty if `patch` is not a string.
pub(super) fn patched_paths(patch: Json) -> Vec<String> {
    let mut paths = Vec::new();
    for line in patch.text().unwrap_or_default().lines() {
        if let Some(path) = FILE_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)) {
            paths.push(path.trim().to_owned());
        }
    }
    paths
}
