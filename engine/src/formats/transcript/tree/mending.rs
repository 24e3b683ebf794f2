//! Joining the tree up again. A lost record gets a stand-in with its id, so that its child keeps its bytes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{MARK, NONE, Tree};
use crate::formats::transcript::edit::splice;
use crate::formats::transcript::{Edit, Mode, Piece};
use crate::model::{SessionId, Time};

const NO_RESULT: &str = "[The result of this call was lost. Whether it took effect is unknown.]";
const NO_RECORD: &str = "A record was lost here. paneward joined the history up again.";

/// What must come between a record and its parent.
#[derive(Default)]
struct Joint {
    parent: usize,
    /// The child names a parent that is gone.
    lost: Option<u32>,
    unanswered: Vec<u32>,
}

/// The same for the same input, so that a repair is a function of the file.
fn derived_uuid(seed: &str) -> String {
    let hex = blake3::hash(seed.as_bytes()).to_hex();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

impl Tree {
    pub(super) fn mend(&self, length: u64, session: Option<&SessionId>) -> Edit {
        let meant = self.meant_branch();
        let session = session.map(ToString::to_string).or(self.session.clone());
        let mut joints: BTreeMap<usize, Joint> = BTreeMap::new();
        let mut bridged = std::collections::BTreeSet::new();
        for link in &meant.links {
            let is_gone = |&id: &u32| link.mode == Mode::BrokenParentChain && id != NONE && self.node_of(id).is_none();
            let lost = Some(self.nodes[link.child].parent).filter(|id| is_gone(id) && bridged.insert(*id));
            joints.insert(link.child, Joint { parent: link.parent, lost, unanswered: Vec::new() });
        }
        for orphan in self.orphans(&meant) {
            if let Some(&[child, parent]) = orphan.before.and_then(|place| meant.path.get(place..place + 2)) {
                joints.entry(child).or_insert(Joint { parent, ..Joint::default() }).unanswered.push(orphan.id);
            }
        }

        let line_end = |is_needed: bool| vec![Piece::text(if is_needed { "\n" } else { "" })];
        let mut splices: Vec<_> =
            self.junk.iter().map(|(range, ends_line)| (range.clone(), line_end(*ends_line))).collect();
        for (&index, joint) in &joints {
            let child = &self.nodes[index];
            let (records, parent) = self.join(index, joint, session.as_deref());
            splices.push((child.start..child.start, records.iter().map(|it| Piece::text(format!("{it}\n"))).collect()));
            if joint.lost.is_none() {
                let span =
                    child.start + u64::from(child.parent_span.start)..child.start + u64::from(child.parent_span.end);
                splices.push((span, vec![Piece::text(json!(parent).to_string())]));
            }
        }
        if let Some(&tip) = meant.path.first().filter(|_| self.pinned_on_purpose().is_none()) {
            let leaf =
                json!({"type": "last-prompt", "leafUuid": self.ids.text(self.nodes[tip].id), "sessionId": session});
            let mut last = line_end(self.last_end == Some(length));
            last.push(Piece::text(format!("{leaf}\n")));
            splices.push((length..length, last));
        }
        splice(length, splices)
    }

    /// The records to put before a child, and the id that is to be its parent.
    fn join(&self, child: usize, joint: &Joint, session: Option<&str>) -> (Vec<Value>, String) {
        let results = joint.unanswered.iter().map(|&id| {
            let result = json!({"type": "tool_result", "tool_use_id": self.ids.text(id), "content": NO_RESULT, "is_error": true});
            json!({"type": "user", "message": {"role": "user", "content": [result]}})
        });
        let mut records: Vec<_> = results.collect();
        // Without its call, a tool's real output would not reach the model.
        let own_results = self.results[self.results.partition_point(|&(node, _)| (node as usize) < child)..].iter();
        let strays =
            own_results.take_while(|&&(node, _)| node as usize == child).filter(|&&(_, id)| self.node_of(id).is_none());
        let calls: Vec<_> = strays
            .map(|&(_, id)| json!({"type": "tool_use", "id": self.ids.text(id), "name": "unknown", "input": {}}))
            .collect();
        let own_id = self.ids.text(self.nodes[child].id);
        if !calls.is_empty() {
            let message = json!({"id": format!("msg_{own_id}"), "type": "message", "role": "assistant", "model": "<synthetic>",
                "content": calls, "stop_reason": "tool_use", "usage": {"input_tokens": 0, "output_tokens": 0}});
            records.push(json!({"type": "assistant", "message": message}));
        }
        if records.is_empty() && joint.lost.is_some() {
            records.push(json!({"type": "system", "subtype": "informational", "level": "info", "content": NO_RECORD}));
        }

        let (mut parent, count) = (self.ids.text(self.nodes[joint.parent].id), records.len());
        let at = self.nodes[joint.parent].at.map(|at| Time(at.get()));
        for (index, record) in records.iter_mut().enumerate() {
            let lost = joint.lost.filter(|_| index + 1 == count).map(|id| self.ids.text(id));
            let id = lost.unwrap_or_else(|| derived_uuid(&format!("{parent} {own_id}")));
            let common = [
                ("parentUuid", json!(std::mem::replace(&mut parent, id.clone()))),
                ("uuid", json!(id)),
                ("isSidechain", json!(self.is_sidechain == Some(true))),
                ("timestamp", json!(at.unwrap_or_default())),
                ("sessionId", json!(session)),
                ("cwd", json!(self.cwd)),
                (MARK, json!("repair")),
            ];
            common.into_iter().for_each(|(key, value)| record[key] = value);
        }
        (records, parent)
    }
}
