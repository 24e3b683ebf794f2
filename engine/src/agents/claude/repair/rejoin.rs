//! Plans the edit after which the agent loads the whole intended branch, which is the chain of records that the
//! session would have without its damage.
//!
//! A lost record gets a stand-in with its id, so that its child keeps its bytes. Any other record that needs a new
//! parent or a new id has only that rewritten.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::{Value, json};

use super::intended::{Intended, is_rewound};
use super::tree::{Kind, REPAIR_MARK, Tree};
use crate::agents::claude::records::SYNTHETIC_MODEL;
use crate::formats::transcript::{Edit, Piece, REMOVED_IMAGE_TEXT, Replacement};
use crate::model::SessionId;

const LOST_RESULT_TEXT: &str = "[The result of this call was lost. Whether it took effect is unknown.]";
const LOST_RECORD_TEXT: &str = "A record was lost here. paneward joined the history up again.";

/// See [`crate::formats::transcript::Outline::repair`].
pub(super) fn plan(tree: &Tree, length: u64, session: Option<&SessionId>) -> Edit {
    let intended = Intended::of(tree);
    let mut plan = Plan {
        tree,
        intended: &intended,
        session: session.map(SessionId::as_str).or(tree.session.as_deref()),
        new_ids: BTreeMap::new(),
        new_parents: BTreeMap::new(),
        replacements: Vec::new(),
    };
    plan.remove_junk();
    plan.rename_reused_ids();
    plan.close_gaps();
    plan.rewrite_parents();
    let removed = plan.remove_repeats(length);
    plan.remove_images(&removed);
    plan.name_leaf(length);
    Edit::replacing(length, plan.replacements)
}

struct Plan<'a> {
    tree: &'a Tree,
    intended: &'a Intended,
    session: Option<&'a str>,
    /// The nodes that get another id, and those that get another parent's id.
    new_ids: BTreeMap<usize, String>,
    new_parents: BTreeMap<usize, String>,
    replacements: Vec<Replacement>,
}

impl Plan<'_> {
    /// The id that a node has after the repair.
    fn id_of(&self, node: usize) -> String {
        self.new_ids.get(&node).cloned().unwrap_or_else(|| self.tree.ids.text(self.tree.nodes[node].id))
    }

    fn replace(&mut self, range: Range<u64>, value: &Value) {
        self.replacements.push(Replacement { range, pieces: vec![Piece::text(value.to_string())] });
    }

    fn remove_junk(&mut self) {
        for junk in &self.tree.junk {
            let pieces = if junk.follows_record { vec![Piece::text("\n")] } else { Vec::new() };
            self.replacements.push(Replacement { range: junk.range.clone(), pieces });
        }
    }

    /// Gives an id of its own to each node that has taken the id of one on the branch.
    fn rename_reused_ids(&mut self) {
        let tree = self.tree;
        for (&(id, node), id_range) in &tree.reused_ids {
            if let Some(id_range) = id_range
                && self.intended.has_reused_id(tree, id)
            {
                let new_id = derived_uuid(&format!("{} {}", tree.ids.text(id), id_range.start));
                self.replace(id_range.clone(), &json!(new_id));
                self.new_ids.insert(node, new_id);
            }
        }
        for child in (0..tree.nodes.len()).filter(|&child| !tree.nodes[child].is_compaction) {
            if let Some(new_id) = tree.parent_of(child).and_then(|parent| self.new_ids.get(&parent)) {
                self.new_parents.insert(child, new_id.clone());
            }
        }
    }

    /// Walks the path from its root, and puts before each node the records that are missing there.
    fn close_gaps(&mut self) {
        let tree = self.tree;
        let path = &self.intended.branch.path;
        let broken: BTreeSet<usize> = self.intended.breaks.iter().map(|found| found.child).collect();
        let mut lost_results = self.lost_results();
        let mut replaced_ids = BTreeSet::new();
        // The reply that only results and progress have followed so far.
        let mut open_reply = None;

        for (position, &child) in path.iter().enumerate().rev() {
            if let Some(&parent) = path.get(position + 1) {
                let mut records = lost_results.remove(&position).unwrap_or_default();
                records.extend(self.lost_calls(child, open_reply));
                // Several nodes may name the same lost record, and only one stand-in can have its id.
                let named_id = tree.nodes[child].parent_id();
                let lost_id = named_id.filter(|&id| tree.node_of(id).is_none() && replaced_ids.insert(id));
                if broken.contains(&child) || !records.is_empty() {
                    self.bridge(parent, child, records, lost_id);
                }
            }
            match tree.kind_of(child) {
                Kind::Assistant => open_reply = Some(tree.nodes[child].reply),
                Kind::User => open_reply = None,
                _ => {}
            }
        }
        for result in &self.intended.late_results {
            if let Some(call) = tree.node_of(result.call_id) {
                self.new_parents.insert(result.node(), self.id_of(call));
            }
        }
    }

    /// A result for each unanswered call, under the position in the path that it belongs before: the first after the
    /// call's reply and that reply's other results.
    fn lost_results(&self) -> BTreeMap<usize, Vec<Value>> {
        let (tree, branch) = (self.tree, &self.intended.branch);
        let mut reply_ends = BTreeMap::new();
        for (position, &node) in branch.path.iter().enumerate() {
            if tree.kind_of(node) == Kind::Assistant {
                reply_ends.entry(tree.nodes[node].reply).or_insert(position);
            }
        }
        let mut results: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
        for call in &self.intended.pairing.unanswered_calls {
            let is_past_results =
                |position: &usize| !matches!(tree.kind_of(branch.path[*position]), Kind::ToolResult | Kind::Progress);
            if !branch.is_in_last_reply(tree, call.node())
                && let Some(&reply_end) = reply_ends.get(&tree.nodes[call.node()].reply)
                && let Some(position) = (0..reply_end).rfind(is_past_results)
            {
                results.entry(position).or_default().push(lost_result(&tree.ids.text(call.call_id)));
            }
        }
        results
    }

    /// A reply that makes the lost calls whose results `child` holds. Without it, the model would not get those
    /// results. It joins `open_reply`, so that it does not separate that reply from its own results.
    fn lost_calls(&self, child: usize, open_reply: Option<u32>) -> Option<Value> {
        let tree = self.tree;
        let mut calls = Vec::new();
        for result in tree.results_of(child).filter(|&result| tree.is_stray(result)) {
            let call_id = tree.ids.text(result.call_id);
            calls.push(json!({"type": "tool_use", "id": call_id, "name": "unknown", "input": {}}));
        }
        if calls.is_empty() {
            return None;
        }
        let message = json!({
            "id": open_reply.map_or_else(|| format!("msg_{}", self.id_of(child)), |reply| tree.ids.text(reply)),
            "type": "message",
            "role": "assistant",
            "model": SYNTHETIC_MODEL,
            "content": calls,
            "stop_reason": "tool_use",
            "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        Some(json!({"type": "assistant", "message": message}))
    }

    /// Joins `child` to `parent` through these records. The last takes `lost_id`, which the child names.
    fn bridge(&mut self, parent: usize, child: usize, mut records: Vec<Value>, lost_id: Option<u32>) {
        let tree = self.tree;
        if records.is_empty() && lost_id.is_some() {
            let notice =
                json!({"type": "system", "subtype": "informational", "level": "info", "content": LOST_RECORD_TEXT});
            records.push(notice);
        }
        let mut previous_id = self.id_of(parent);
        let count = records.len();
        for (index, record) in records.iter_mut().enumerate() {
            let id = match lost_id {
                Some(lost_id) if index + 1 == count => tree.ids.text(lost_id),
                _ => derived_uuid(&format!("{previous_id} {}", self.id_of(child))),
            };
            record["parentUuid"] = json!(previous_id);
            record["uuid"] = json!(id);
            record["isSidechain"] = json!(tree.is_sidechain == Some(true));
            record["timestamp"] = json!(tree.nodes[parent].time().unwrap_or_default());
            record["sessionId"] = json!(self.session);
            record["cwd"] = json!(tree.cwd);
            record[REPAIR_MARK] = json!("repair");
            previous_id = id;
        }
        self.replacements.push(Replacement::insertion(tree.nodes[child].start, records.iter().map(line_of).collect()));
        if lost_id.is_none() {
            self.new_parents.insert(child, previous_id);
        }
    }

    fn rewrite_parents(&mut self) {
        for (node, parent_id) in self.new_parents.clone() {
            self.replace(self.tree.nodes[node].parent_range(), &json!(parent_id));
        }
    }

    /// Removes each repeat that the agent would take for something else than the node. Returns where they are.
    fn remove_repeats(&mut self, length: u64) -> Vec<Range<u64>> {
        let mut removed = Vec::new();
        for repeat in &self.tree.repeats {
            let node = repeat.original;
            let is_rewritten = self.new_parents.contains_key(&node) || self.new_ids.contains_key(&node);
            if is_rewritten || (self.intended.contains(node) && self.tree.is_changed_by(repeat)) {
                let range = repeat.copy.start..repeat.end.min(length);
                removed.push(range.clone());
                self.replacements.push(Replacement { range, pieces: Vec::new() });
            }
        }
        removed
    }

    fn remove_images(&mut self, removed: &[Range<u64>]) {
        for image in &self.tree.refused_images {
            let is_removed = removed.iter().any(|repeat| repeat.contains(&image.range.start));
            if self.intended.contains(image.node) && !is_removed {
                self.replace(image.range.clone(), &json!({"type": "text", "text": REMOVED_IMAGE_TEXT}));
            }
        }
    }

    /// The agent resumes from the record that the last marker names, so a new marker overrides any stale one. A leaf
    /// that the user went back to stays.
    fn name_leaf(&mut self, length: u64) {
        let Some(&tip) = self.intended.branch.path.first() else { return };
        let mut marker = json!({"type": "last-prompt", "leafUuid": self.id_of(tip), "sessionId": self.session});
        if is_rewound(self.tree) {
            if !self.new_ids.contains_key(&tip) {
                return;
            }
            marker["explicit"] = json!(true);
            marker["rewound"] = json!(true);
        }
        let mut pieces = Vec::new();
        let lacks_final_line_end = self.tree.last_record_end == Some(length);
        if lacks_final_line_end {
            pieces.push(Piece::text("\n"));
        }
        pieces.push(line_of(&marker));
        self.replacements.push(Replacement::insertion(length, pieces));
    }
}

fn line_of(record: &Value) -> Piece {
    Piece::text(format!("{record}\n"))
}

/// A result for a call whose real result was lost.
fn lost_result(call_id: &str) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": call_id, "content": LOST_RESULT_TEXT, "is_error": true});
    json!({"type": "user", "message": {"role": "user", "content": [result]}})
}

/// A UUID that depends only on `seed`, so that the same file always gets the same repair.
fn derived_uuid(seed: &str) -> String {
    let hex = blake3::hash(seed.as_bytes()).to_hex();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
