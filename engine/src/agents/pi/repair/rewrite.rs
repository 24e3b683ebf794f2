//! Plans the repair of a transcript. It removes damage and changes links, and writes no message.

use super::path;
use super::tree::{Header, Tree};
use crate::agents::pi::FORMAT_VERSION;
use crate::formats::transcript::{Edit, Replacement};
use crate::model::SessionId;

const BYTE_ORDER_MARK_BYTES: u64 = 3;

pub(super) fn plan(tree: &Tree, length: u64, session: Option<&SessionId>) -> Edit {
    let intended = path::intended(tree);
    let id_of = |index: usize| tree.nodes[index].id.map(|id| tree.ids.json(id));
    let mut replacements = Vec::new();
    if tree.header == Header::Missing
        && let Some(session) = session
    {
        replacements.push(Replacement::text(0..0, header(tree, session)));
    }
    replacements.extend(tree.damage.iter().flat_map(Replacement::around_salvaged));
    for &offset in &tree.byte_order_marks {
        replacements.push(Replacement::text(offset..offset + BYTE_ORDER_MARK_BYTES, ""));
    }
    for (index, node) in tree.nodes.iter().enumerate() {
        if !node.is_sound() || intended.stray_results.contains(&index) {
            replacements.push(Replacement::text(node.range.clone(), ""));
        }
    }
    for &(index, new_parent) in &intended.rejoined {
        let Some(parent) = &tree.nodes[index].parent else { continue };
        let id = new_parent.and_then(id_of).unwrap_or_else(|| "null".into());
        replacements.push(Replacement::text(parent.range.clone(), id));
    }
    if let Some((reference, index)) = intended.first_kept
        && let Some(id) = id_of(index)
    {
        replacements.push(Replacement::text(reference.range, id));
    }
    Edit::replacing(length, replacements)
}

/// No other record has the directory. Without one, pi works where it is started.
fn header(tree: &Tree, session: &SessionId) -> String {
    let version = if tree.is_linear { 1 } else { FORMAT_VERSION };
    let at = tree.first_time.as_deref().unwrap_or(r#""""#);
    format!(r#"{{"type":"session","version":{version},"id":"{session}","timestamp":{at}}}"#) + "\n"
}
