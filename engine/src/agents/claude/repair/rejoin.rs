//! Plans the edit after which the agent loads the whole intended branch, which is the chain of records that the
//! session would have without its damage.
//!
//! A lost record gets a stand-in with its id, so that its child keeps its bytes. Any other child that needs a new
//! parent has only that id rewritten.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::branch::{IntendedBranch, rewound_leaf};
use super::tree::{REPAIR_MARK, Tree};
use crate::agents::claude::records::SYNTHETIC_MODEL;
use crate::formats::transcript::{Edit, Mode, Piece, Replacement};
use crate::model::SessionId;

const LOST_RESULT_TEXT: &str = "[The result of this call was lost. Whether it took effect is unknown.]";
const LOST_RECORD_TEXT: &str = "A record was lost here. paneward joined the history up again.";

/// The records that are missing between a node and its intended parent.
struct Gap {
    parent: usize,
    /// The id of the lost record that the child names as its parent.
    lost_id: Option<u32>,
    /// The ids of the calls whose results belong here.
    unanswered_calls: Vec<u32>,
}

/// The records that close a gap.
struct Bridge {
    records: Vec<Value>,
    /// The id that the child must name as its parent.
    last_id: String,
}

/// See [`crate::formats::transcript::Outline::repair`].
pub(super) fn plan(tree: &Tree, length: u64, session: Option<&SessionId>) -> Edit {
    let intended = IntendedBranch::of(tree);
    let session = session.map(SessionId::as_str).or(tree.session.as_deref());
    let mut replacements = Vec::new();

    for junk in &tree.junk {
        let pieces = if junk.follows_record { vec![Piece::text("\n")] } else { Vec::new() };
        replacements.push(Replacement { range: junk.range.clone(), pieces });
    }

    for (child, gap) in find_gaps(tree, &intended) {
        let node = &tree.nodes[child];
        let bridge = build_bridge(tree, child, &gap, session);
        replacements.push(Replacement::insertion(node.start, bridge.records.iter().map(line_of).collect()));
        if gap.lost_id.is_none() {
            let new_parent = Piece::text(json!(bridge.last_id).to_string());
            replacements.push(Replacement { range: node.parent_range(), pieces: vec![new_parent] });
        }
    }

    // The agent resumes from the record that a marker names as the leaf, so a new marker overrides any stale one. The
    // path starts at the branch's last record. A leaf that the user went back to stays.
    if let Some(&tip) = intended.path.first()
        && rewound_leaf(tree).is_none()
    {
        let mut pieces = Vec::new();
        let lacks_final_line_end = tree.last_record_end == Some(length);
        if lacks_final_line_end {
            pieces.push(Piece::text("\n"));
        }
        let tip_id = tree.ids.text(tree.nodes[tip].id);
        pieces.push(line_of(&json!({"type": "last-prompt", "leafUuid": tip_id, "sessionId": session})));
        replacements.push(Replacement::insertion(length, pieces));
    }
    Edit::replacing(length, replacements)
}

fn line_of(record: &Value) -> Piece {
    Piece::text(format!("{record}\n"))
}

/// The gaps, each under the node that follows it.
fn find_gaps(tree: &Tree, intended: &IntendedBranch) -> BTreeMap<usize, Gap> {
    let mut gaps = BTreeMap::new();
    let mut replaced_ids = BTreeSet::new();
    for found in &intended.breaks {
        let mut lost_id = None;
        // Several nodes may name the same lost record, and only one stand-in can have its id.
        if found.mode == Mode::BrokenParentChain
            && let Some(id) = tree.nodes[found.child].parent_id()
            && tree.node_of(id).is_none()
            && replaced_ids.insert(id)
        {
            lost_id = Some(id);
        }
        gaps.insert(found.child, Gap { parent: found.intended_parent, lost_id, unanswered_calls: Vec::new() });
    }
    for call in intended.unanswered_calls(tree) {
        if let Some(position) = call.result_belongs_before
            && let Some(&[child, parent]) = intended.path.get(position..position + 2)
        {
            let gap = gaps.entry(child).or_insert(Gap { parent, lost_id: None, unanswered_calls: Vec::new() });
            gap.unanswered_calls.push(call.call_id);
        }
    }
    gaps
}

/// Makes the records that go before `child`: the lost results, the lost calls, or else a notice of the loss.
fn build_bridge(tree: &Tree, child: usize, gap: &Gap, session: Option<&str>) -> Bridge {
    let child_id = tree.ids.text(tree.nodes[child].id);
    let mut records = Vec::new();
    for &call_id in &gap.unanswered_calls {
        records.push(lost_result(&tree.ids.text(call_id)));
    }
    records.extend(lost_calls(tree, child, &child_id));
    if records.is_empty() && gap.lost_id.is_some() {
        let notice =
            json!({"type": "system", "subtype": "informational", "level": "info", "content": LOST_RECORD_TEXT});
        records.push(notice);
    }

    // Chain the records, each to the one before it. The last takes the lost record's id, which the child names.
    let parent = &tree.nodes[gap.parent];
    let mut previous_id = tree.ids.text(parent.id);
    let count = records.len();
    for (index, record) in records.iter_mut().enumerate() {
        let id = match gap.lost_id {
            Some(lost_id) if index + 1 == count => tree.ids.text(lost_id),
            _ => derived_uuid(&format!("{previous_id} {child_id}")),
        };
        record["parentUuid"] = json!(previous_id);
        record["uuid"] = json!(id);
        record["isSidechain"] = json!(tree.is_sidechain == Some(true));
        record["timestamp"] = json!(parent.time().unwrap_or_default());
        record["sessionId"] = json!(session);
        record["cwd"] = json!(tree.cwd);
        record[REPAIR_MARK] = json!("repair");
        previous_id = id;
    }
    Bridge { records, last_id: previous_id }
}

/// A result for a call whose real result was lost.
fn lost_result(call_id: &str) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": call_id, "content": LOST_RESULT_TEXT, "is_error": true});
    json!({"type": "user", "message": {"role": "user", "content": [result]}})
}

/// A reply that makes the lost calls whose results `child` holds. Without it, the model would not get those results.
fn lost_calls(tree: &Tree, child: usize, child_id: &str) -> Option<Value> {
    let first_result = tree.results.partition_point(|result| result.node() < child);
    let mut calls = Vec::new();
    for &result in tree.results[first_result..].iter().take_while(|result| result.node() == child) {
        if tree.is_stray(result) {
            let call_id = tree.ids.text(result.call_id);
            calls.push(json!({"type": "tool_use", "id": call_id, "name": "unknown", "input": {}}));
        }
    }
    if calls.is_empty() {
        return None;
    }
    let message = json!({
        "id": format!("msg_{child_id}"),
        "type": "message",
        "role": "assistant",
        "model": SYNTHETIC_MODEL,
        "content": calls,
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    });
    Some(json!({"type": "assistant", "message": message}))
}

/// A UUID that depends only on `seed`, so that the same file always gets the same repair.
fn derived_uuid(seed: &str) -> String {
    let hex = blake3::hash(seed.as_bytes()).to_hex();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
