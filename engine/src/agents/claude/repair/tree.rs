//! Builds the tree of a transcript's records, with a few numbers for each and none of its text.
//!
//! A node is known by its index, which is its order in the file. An id, of a record, a reply or a tool call, is known
//! by its number in [`Tree::ids`].
//!
//! An id may be written twice. If the second record hangs from one that came after the first, the session went on
//! through it, so it is a node of its own and *reuses* the id. Any other is a [`Repeat`] of the first.

use std::collections::BTreeMap;
use std::num::NonZeroI64;
use std::ops::Range;

use super::unknown::{unknown_in_bookkeeping, unknown_in_node};
use crate::agents::claude::records::may_have_own_log;
use crate::formats::interner::Interner;
use crate::formats::transcript::{Damage, Finding, MessageDigest, MessageHasher, Record, media_type_of, visit_blocks};
use crate::json::Json;
use crate::model::Time;

/// The key that marks a record which a repair has added.
pub(super) const REPAIR_MARK: &str = "paneward";
/// Stands for an absent number. An `Option` would make every node larger.
const NONE: u32 = u32::MAX;

/// What a node's record is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    User,
    ToolResult,
    Assistant,
    /// A report on a running tool, which is no part of the history.
    Progress,
    Other,
}

/// One record that has an id and a `parentUuid`, which may be null.
pub(super) struct Node {
    /// The record's offset in the file.
    pub start: u64,
    /// The record's time. `NonZeroI64` keeps the `Option` from making the node larger.
    millis: Option<NonZeroI64>,
    /// Where the parent's id is written, counted from `start`.
    parent_span: Range<u32>,
    pub line: u32,
    pub id: u32,
    parent_id: u32,
    /// For the model's record, the id of its reply. Each block of a reply has a record of its own.
    pub reply: u32,
    pub kind: Kind,
    /// The record counts as a message: it is the user's or the model's, and no repair added it.
    pub is_message: bool,
    /// The record holds nothing but tool calls or tool results.
    pub has_only_tool_blocks: bool,
    /// Damage before it on its line hides the record from the agent.
    pub is_swallowed: bool,
    /// The record cannot be the first of a session, so it is broken if it names no parent.
    pub needs_parent: bool,
    /// A compaction starts the history anew here. The parent id names the history that it replaced.
    pub is_compaction: bool,
}

impl Node {
    pub(super) fn time(&self) -> Option<Time> {
        self.millis.map(|millis| Time(millis.get()))
    }

    pub(super) fn parent_id(&self) -> Option<u32> {
        if self.parent_id == NONE { None } else { Some(self.parent_id) }
    }

    /// Where the parent's id is written in the file.
    pub(super) fn parent_range(&self) -> Range<u64> {
        self.start + u64::from(self.parent_span.start)..self.start + u64::from(self.parent_span.end)
    }
}

/// A node's record, written again. The agent takes the last copy that it sees for the node.
pub(super) struct Repeat {
    /// The index of the node that is repeated.
    pub original: usize,
    pub copy: Node,
    /// Where the copy ends, after its LF if it has a line to itself.
    pub end: u64,
    /// How many nodes came before the copy.
    pub nodes_before: usize,
}

/// What a `last-prompt` record says: which record the agent is to resume from.
pub(super) struct NamedLeaf {
    /// `None` if it is null, which means before the first record, or if a compaction has replaced the leaf.
    pub id: Option<u32>,
    /// The agent takes this leaf even if later records descend from it.
    pub is_explicit: bool,
    /// The user went back to this leaf.
    pub is_rewound: bool,
    /// No record of the tree follows.
    pub is_last: bool,
}

/// A tool call or a tool result within a record.
#[derive(Clone, Copy)]
pub(super) struct ToolBlock {
    node: u32,
    pub call_id: u32,
}

impl ToolBlock {
    pub(super) fn node(self) -> usize {
        self.node as usize
    }
}

/// A part of a damaged line that is not a record.
pub(super) struct Junk {
    pub range: Range<u64>,
    /// A salvaged record comes just before it, and needs a line end in its place.
    pub follows_record: bool,
}

/// An image that the API refuses.
pub(super) struct RefusedImage {
    pub node: usize,
    pub line: u32,
    /// Where its block is in the file.
    pub range: Range<u64>,
}

/// The outline of one transcript.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub ids: Interner,
    /// For each id, the last node that has it, or that makes the tool call with it.
    node_by_id: Vec<u32>,
    /// Each node of an id that several have, by that id and its index. All but the first say where their id is written.
    pub reused_ids: BTreeMap<(u32, usize), Option<Range<u64>>>,
    /// In the order of the file, like all of the lists here.
    pub repeats: Vec<Repeat>,
    pub calls: Vec<ToolBlock>,
    pub results: Vec<ToolBlock>,
    pub refused_images: Vec<RefusedImage>,
    /// For each compaction that has any, the earlier nodes that it keeps beside its summary.
    pub preserved: BTreeMap<usize, Vec<usize>>,
    /// The leaf that the latest `last-prompt` record names.
    pub named_leaf: Option<NamedLeaf>,
    pub damaged_lines: Vec<u32>,
    pub junk: Vec<Junk>,
    /// The first record that may change the history in an unknown way.
    pub unknown: Option<Finding>,
    /// Whether this is a sub-agent's own file. The first node decides.
    pub is_sidechain: Option<bool>,
    pub session: Option<String>,
    pub cwd: Option<String>,
    /// How many records there are, including those that are no node.
    pub records: usize,
    /// Where the last line ends, before its LF, if that line is an undamaged record.
    pub last_record_end: Option<u64>,
    pub digests: Vec<MessageDigest>,
}

/// Looking things up.
impl Tree {
    /// The last node that has this id, or that makes the tool call with this id.
    pub(super) fn node_of(&self, id: u32) -> Option<usize> {
        let node = *self.node_by_id.get(id as usize)?;
        if node == NONE { None } else { Some(node as usize) }
    }

    /// The parent that a node was written with. `None` if it names no parent, or one that is not in the file.
    pub(super) fn parent_of(&self, node: usize) -> Option<usize> {
        let id = self.nodes[node].parent_id()?;
        match self.reused_ids.range((id, 0)..(id, node)).next_back() {
            Some((&(_, earlier), _)) => Some(earlier),
            None => self.node_of(id),
        }
    }

    pub(super) fn kind_of(&self, node: usize) -> Kind {
        self.nodes[node].kind
    }

    pub(super) fn results_of(&self, node: usize) -> impl Iterator<Item = ToolBlock> {
        let first = self.results.partition_point(|result| result.node() < node);
        self.results[first..].iter().copied().take_while(move |result| result.node() == node)
    }

    /// Whether no record has the call that a result answers.
    pub(super) fn is_stray(&self, result: ToolBlock) -> bool {
        self.node_of(result.call_id).is_none()
    }

    /// Whether the agent gets another parent or another kind of record from a repeat than from its original.
    pub(super) fn is_changed_by(&self, repeat: &Repeat) -> bool {
        let original = &self.nodes[repeat.original];
        repeat.copy.parent_id != original.parent_id || repeat.copy.kind != original.kind
    }

    fn node_named(&self, id: &[u8]) -> Option<usize> {
        let id = self.ids.find(id)?;
        self.node_of(id).filter(|&node| self.nodes.get(node).is_some_and(|node| node.id == id))
    }
}

/// Reading the file.
impl Tree {
    /// A tree for the rest of the file. Its one node stands for this tree's last, and is no message.
    pub(super) fn continuation(&mut self) -> Self {
        let mut tree = Self {
            unknown: self.unknown.take(),
            is_sidechain: self.is_sidechain,
            records: self.records,
            digests: std::mem::take(&mut self.digests),
            ..Self::default()
        };
        let Some(last) = self.nodes.last() else { return tree };
        let id = tree.intern(self.ids.bytes(last.id));
        tree.node_by_id[id as usize] = 0;
        tree.nodes.push(Node {
            parent_span: 0..0,
            id,
            parent_id: NONE,
            reply: id,
            kind: Kind::Assistant,
            is_message: false,
            has_only_tool_blocks: false,
            needs_parent: false,
            is_compaction: false,
            ..*last
        });
        tree
    }

    /// Adds the next record of the file.
    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, id, parent, is_sidechain, subtype, version] =
            record.json.pick(["type", "uuid", "parentUuid", "isSidechain", "subtype", "version"]);
        self.records += 1;
        self.last_record_end = if record.is_salvaged { None } else { Some(record.range.end) };

        let earlier = id.bytes().and_then(|id| self.node_named(&id));
        // A repeat that lacks the key takes the place of its original all the same.
        if !id.is_string() || (!parent.is_present() && earlier.is_none()) {
            self.read_bookkeeping(record, kind);
            return;
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        let is_sub_agents_file = *self.is_sidechain.get_or_insert_with(|| {
            is_sidechain.is_true() && may_have_own_log(record.json.get("agentId").is_set(), version.text())
        });
        if is_sidechain.is_true() != is_sub_agents_file {
            return;
        }
        self.note_unknown(record, unknown_in_node(kind, subtype, version));
        if self.cwd.is_none() {
            self.session = record.json.get("sessionId").non_empty_text();
            self.cwd = record.json.get("cwd").non_empty_text();
        }

        let [message, compaction] = record.json.pick(["message", "compactMetadata"]);
        let content = message.get("content");
        let node = self.read_node(record, content);
        if !node.is_swallowed
            && node.kind != Kind::Progress
            && let Some(leaf) = &mut self.named_leaf
        {
            leaf.is_last = false;
        }
        match earlier {
            Some(original) if node.parent_id().and_then(|id| self.node_of(id)) <= Some(original) => {
                self.read_images(record, content, original);
                self.add_repeat(record, original, node);
            }
            _ => {
                let index = self.nodes.len();
                if let Some(earlier) = earlier {
                    self.reused_ids.entry((node.id, earlier)).or_default();
                    self.reused_ids.insert((node.id, index), Some(record.range_of(id)));
                }
                if node.is_compaction {
                    self.read_compaction(&node, compaction);
                }
                self.read_images(record, content, index);
                self.read_tool_blocks(content);
                if node.is_message && record.wants_digest {
                    let mut hasher =
                        MessageHasher::new(if node.kind == Kind::Assistant { "assistant" } else { "user" });
                    hasher.add(content);
                    self.digests.push(hasher.finish());
                }
                self.node_by_id[node.id as usize] = index as u32;
                self.nodes.push(node);
            }
        }
    }

    /// Notes a damaged line. All of it is junk, except the records that were salvaged from it.
    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damaged_lines.push(damage.line);
        self.last_record_end = None;
        let mut start = damage.range.start;
        let mut follows_record = false;
        for record in &damage.salvaged {
            self.junk.push(Junk { range: start..record.start, follows_record });
            start = record.end;
            follows_record = true;
        }
        self.junk.push(Junk { range: start..damage.range.end, follows_record });
    }

    fn read_node(&mut self, record: &Record, content: Json) -> Node {
        let [kind, id, parent, logical_parent, message, at, position, repair_mark, subtype] = record.json.pick([
            "type",
            "uuid",
            "parentUuid",
            "logicalParentUuid",
            "message",
            "timestamp",
            "turnPosition",
            REPAIR_MARK,
            "subtype",
        ]);
        let (mut has_result, mut has_call, mut has_other_block) = (false, false, false);
        for block in content.items() {
            match block.get("type").bytes().as_deref() {
                Some(b"tool_result") => has_result = true,
                Some(b"tool_use") => has_call = true,
                _ => has_other_block = true,
            }
        }
        let kind = match kind.bytes().as_deref() {
            Some(b"user") if has_result => Kind::ToolResult,
            Some(b"user") => Kind::User,
            Some(b"assistant") => Kind::Assistant,
            Some(b"progress") => Kind::Progress,
            _ => Kind::Other,
        };
        let is_compaction = !parent.is_set() && (logical_parent.is_set() || subtype.is("compact_boundary"));
        let is_after_first_turn = position.get("turnIndex").integer().is_some_and(|index| index > 1);
        let start = record.range.start;
        let parent_range = record.range_of(parent);
        let id = self.intern_id(id).unwrap_or(NONE);
        Node {
            start,
            millis: read_millis(at),
            parent_span: (parent_range.start - start) as u32..(parent_range.end - start) as u32,
            line: record.line,
            id,
            parent_id: self.intern_id(if is_compaction { logical_parent } else { parent }).unwrap_or(NONE),
            reply: self.intern_id(message.get("id")).unwrap_or(id),
            kind,
            is_message: matches!(kind, Kind::User | Kind::ToolResult | Kind::Assistant) && !repair_mark.is_present(),
            has_only_tool_blocks: (has_result || has_call) && !has_other_block,
            is_swallowed: record.is_behind_damage,
            needs_parent: matches!(kind, Kind::ToolResult | Kind::Assistant) || is_after_first_turn,
            is_compaction,
        }
    }

    fn add_repeat(&mut self, record: &Record, original: usize, copy: Node) {
        let end = record.range.end + u64::from(!record.is_salvaged);
        self.repeats.push(Repeat { original, copy, end, nodes_before: self.nodes.len() });
    }

    fn read_bookkeeping(&mut self, record: &Record, kind: Json) {
        if kind.is("last-prompt") && !record.is_behind_damage {
            self.read_named_leaf(record.json);
        }
        let unknown = unknown_in_bookkeeping(record.json, kind, |text| self.node_named(text.as_bytes()).is_some());
        self.note_unknown(record, unknown);
    }

    fn note_unknown(&mut self, record: &Record, what: Option<String>) {
        if let Some(what) = what {
            self.unknown.get_or_insert_with(|| Finding::unknown_record(record.line, what));
        }
    }

    fn read_named_leaf(&mut self, record: Json) {
        let [leaf, is_explicit, is_rewound] = record.pick(["leafUuid", "explicit", "rewound"]);
        let id = self.intern_id(leaf);
        let (is_explicit, is_rewound) = (is_explicit.is_true(), is_rewound.is_true());
        if id.is_some() || (is_explicit && leaf.is_present()) {
            self.named_leaf = Some(NamedLeaf { id, is_explicit, is_rewound, is_last: true });
        }
    }

    /// Notes which nodes a compaction keeps. Newer versions list them, and older ones name the first and the last.
    fn read_compaction(&mut self, compaction: &Node, metadata: Json) {
        if !compaction.is_swallowed
            && let Some(leaf) = &mut self.named_leaf
        {
            leaf.id = None;
        }
        let node_named = |id: Json| self.node_named(&id.bytes()?);
        let [list, segment] = metadata.pick(["preservedMessages", "preservedSegment"]);
        // The agent keeps none of them unless it finds them all.
        let preserved = if list.is_set() {
            list.get("uuids").items().map(node_named).collect()
        } else {
            let [first, last] = segment.pick(["headUuid", "tailUuid"]).map(node_named);
            first.zip(last).and_then(|(first, last)| self.chain_between(first, last))
        };
        if let Some(preserved) = preserved {
            self.preserved.insert(self.nodes.len(), preserved);
        }
    }

    /// The nodes from `last` up to its ancestor `first`. `None` if it is no ancestor.
    fn chain_between(&self, first: usize, last: usize) -> Option<Vec<usize>> {
        let mut chain = vec![last];
        let mut node = last;
        while node != first {
            node = self.parent_of(node).filter(|&parent| parent < node)?;
            chain.push(node);
        }
        Some(chain)
    }

    /// Notes the calls and results of the node that is about to be added.
    fn read_tool_blocks(&mut self, content: Json) {
        let node = self.nodes.len() as u32;
        for block in content.items() {
            let [kind, id, answered_id] = block.pick(["type", "id", "tool_use_id"]);
            if kind.is("tool_use")
                && let Some(call_id) = self.intern_id(id)
            {
                self.node_by_id[call_id as usize] = node;
                self.calls.push(ToolBlock { node, call_id });
            } else if kind.is("tool_result")
                && let Some(call_id) = self.intern_id(answered_id)
            {
                self.results.push(ToolBlock { node, call_id });
            }
        }
    }

    /// The API refuses an image whose data is not of the media type that it states. Claude Code sends it as it is.
    fn read_images(&mut self, record: &Record, content: Json, node: usize) {
        visit_blocks(record, content, "image", &mut |block, range| {
            let [kind, stated_type, data] = block.get("source").pick(["type", "media_type", "data"]);
            let is_valid = || media_type_of(&data.bytes().unwrap_or_default()).is_some_and(|real| stated_type.is(real));
            if kind.is("base64") && !is_valid() {
                self.refused_images.push(RefusedImage { node, line: record.line, range });
            }
        });
    }

    /// The number of an id. `None` if the value is not a string.
    fn intern_id(&mut self, id: Json) -> Option<u32> {
        Some(self.intern(&id.bytes()?))
    }

    pub(super) fn intern(&mut self, id: &[u8]) -> u32 {
        let number = self.ids.number(id);
        self.node_by_id.resize(self.ids.len(), NONE);
        number
    }
}

/// `None` if the timestamp is missing or does not parse. The record is still a node, so that is no error.
fn read_millis(timestamp: Json) -> Option<NonZeroI64> {
    let time: Time = timestamp.text()?.parse().ok()?;
    NonZeroI64::new(time.0)
}
