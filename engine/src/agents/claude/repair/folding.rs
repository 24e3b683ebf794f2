//! Counts a long transcript with a tree of only its latest records.
//!
//! Before a prompt that follows the last node, the tree is *folded*: its messages are counted, and a new tree starts
//! with a *stub* for that node. Any branch through the stub loads what was loaded then. A record that reaches behind the
//! stub in another way ends the count.

use super::diagnosis::count_messages;
use super::intended::Intended;
use super::loaded::{Loaded, lineage};
use super::tree::{Kind, NamedLeaf, Tree};
use super::unknown::is_harmless;
use crate::formats::hash_set::CompactHashSet;
use crate::formats::interner::hash;
use crate::formats::transcript::{Damage, Diagnosis, FoldingOutline, MessageDigest, Record};
use crate::json::Json;
use crate::model::Messages;

/// The stub's index, and the number of its id.
const STUB: usize = 0;
/// A `last-prompt` record may name any of this many ancestors of the stub.
const MAX_ANCESTORS: usize = 256;

#[derive(Default)]
pub(super) struct FoldingTree {
    tree: Tree,
    /// The messages before the stub, as they are if the branch goes through it. `None` until the first fold.
    folded: Option<Messages>,
    /// The hashes of all ids that were folded.
    folded_ids: CompactHashSet,
    /// The hashes of the ids of the stub and its nearest ancestors.
    stub_lineage: Vec<u64>,
    needs_folded_records: bool,
    /// After a fold that was not possible, the next is tried at this many nodes.
    retry_at: usize,
}

impl FoldingOutline for FoldingTree {
    fn add_record(&mut self, record: &Record, window: usize) {
        if self.needs_folded_records {
            return;
        }
        let size = self.tree.nodes.len();
        if size >= window.max(self.retry_at) && self.follows_last_node(record) {
            self.retry_at = if self.fold() { 0 } else { size * 2 };
        }
        if self.folded.is_none() {
            self.tree.read_record(record);
        } else if !self.take_leaf_behind_stub(record) {
            self.read_after_fold(record);
        }
    }

    fn add_damage(&mut self, _damage: &Damage) {}

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.tree.digests)
    }

    fn count(&self, _length: u64) -> Option<Diagnosis> {
        let messages = self.messages(&Intended::of(&self.tree), &Loaded::of(&self.tree))?;
        Some(Diagnosis { messages, findings: Vec::from_iter(self.tree.unknown.clone()), ..Diagnosis::default() })
    }
}

impl FoldingTree {
    fn messages(&self, intended: &Intended, loaded: &Loaded) -> Option<Messages> {
        let own = count_messages(&self.tree, intended, loaded);
        let Some(folded) = self.folded else { return Some(own) };
        // As a named leaf, the stub may stand for one of its ancestors.
        if self.needs_folded_records || loaded.named_start == Some(STUB) {
            return None;
        }
        match (intended.contains(STUB), loaded.nodes[STUB]) {
            (true, true) => Some(Messages {
                loaded: own.loaded + folded.loaded,
                set_aside: own.set_aside + folded.set_aside,
                hidden: own.hidden + folded.hidden,
            }),
            (false, false) => Some(Messages { set_aside: own.set_aside + folded.held(), ..own }),
            _ => None,
        }
    }

    /// Whether the record is a prompt whose parent is the last node.
    fn follows_last_node(&self, record: &Record) -> bool {
        let [kind, id, parent, message, is_sidechain] =
            record.json.pick(["type", "uuid", "parentUuid", "message", "isSidechain"]);
        let Some(last) = self.tree.nodes.last() else { return false };
        let is_result = message.get("content").items().any(|block| block.get("type").is("tool_result"));
        let is_new = id.bytes().is_some_and(|id| self.tree.ids.find(&id).is_none());
        let is_own = !record.is_behind_damage && Some(is_sidechain.is_true()) == self.tree.is_sidechain;
        let is_child = parent.bytes().is_some_and(|parent| *parent == *self.tree.ids.bytes(last.id));
        kind.is("user") && !is_result && is_new && is_own && is_child
    }

    /// Returns false if later records could still change how the present ones count.
    fn fold(&mut self) -> bool {
        let tree = &self.tree;
        let last = tree.nodes.len() - 1;
        let (intended, loaded) = (Intended::of(tree), Loaded::of(tree));
        let ends_at_last = loaded.leaf == Some(last) && intended.branch.path.first() == Some(&last);
        let awaits_result = |call_node: usize| intended.branch.is_in_last_reply(tree, call_node);
        let is_settled = ends_at_last
            && loaded.named_start.is_none()
            && loaded.nodes[last]
            && tree.kind_of(last) != Kind::Progress
            && !intended.pairing.unanswered_calls.iter().any(|call| awaits_result(call.node()))
            // The agent may load other records than those that a gap hides, and would pair their calls in other ways.
            && (0..=last).all(|node| !loaded.nodes[node] || intended.contains(node));
        let Some(messages) = self.messages(&intended, &loaded).filter(|_| is_settled) else { return false };

        let id_of = |node: usize| hash(tree.ids.bytes(tree.nodes[node].id));
        self.stub_lineage = lineage(tree, last).take(MAX_ANCESTORS).map(id_of).collect();
        // The agent may name a leaf before it writes that record.
        let named = tree.named_leaf.as_ref().and_then(|leaf| leaf.id);
        let awaited = named.filter(|&id| tree.node_of(id).is_none());
        let is_ancestor_named = named.and_then(|id| tree.node_of(id)).is_some_and(|node| {
            tree.nodes[node].id == named.unwrap_or_default() && tree.kind_of(node) != Kind::Progress
        });
        if named.is_some() && awaited.is_none() && !is_ancestor_named {
            return false;
        }
        for id in 0..tree.ids.len() as u32 {
            self.folded_ids.insert(hash(tree.ids.bytes(id)));
        }

        let mut next = self.tree.continuation();
        if self.tree.named_leaf.is_some() {
            let id = match awaited {
                Some(id) => Some(next.intern(self.tree.ids.bytes(id))),
                None => named.map(|_| STUB as u32),
            };
            next.named_leaf = Some(NamedLeaf { id, is_explicit: false, is_rewound: false, is_last: false });
        }
        self.tree = next;
        self.folded = Some(messages);
        true
    }

    /// Takes a `last-prompt` record that names an ancestor of the stub as if it named the stub.
    fn take_leaf_behind_stub(&mut self, record: &Record) -> bool {
        let [kind, leaf, is_explicit] = record.json.pick(["type", "leafUuid", "explicit"]);
        let names_ancestor = kind.is("last-prompt")
            && !record.is_behind_damage
            && !is_explicit.is_true()
            && leaf.bytes().is_some_and(|leaf| self.stub_lineage.contains(&hash(&leaf)));
        if names_ancestor {
            let id = Some(STUB as u32);
            self.tree.named_leaf = Some(NamedLeaf { id, is_explicit: false, is_rewound: false, is_last: true });
        }
        names_ancestor
    }

    fn read_after_fold(&mut self, record: &Record) {
        let (ids_before, nodes_before) = (self.tree.ids.len(), self.tree.nodes.len());
        self.tree.read_record(record);

        let [kind, id, compaction] = record.json.pick(["type", "uuid", "compactMetadata"]);
        let names_folded = |value: Json| value.any_text(&|text| self.is_folded(text.as_bytes()));
        let has_folded_id = (ids_before..self.tree.ids.len()).any(|id| self.is_folded(self.tree.ids.bytes(id as u32)));
        let repeats_stub = id.bytes().is_some_and(|id| *id == *self.tree.ids.bytes(STUB as u32));
        let is_other_record = self.tree.nodes.len() == nodes_before
            && !record.json.get("parentUuid").is_present()
            && !is_harmless(&kind.text().unwrap_or_default());
        self.needs_folded_records =
            has_folded_id || repeats_stub || names_folded(compaction) || (is_other_record && names_folded(record.json));
    }

    fn is_folded(&self, id: &[u8]) -> bool {
        self.folded_ids.contains(hash(id))
    }
}
