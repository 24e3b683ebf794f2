//! Builds the tree of a transcript's records, with a few numbers for each and none of its text.
//!
//! A node is known by its index, which is its order in the file. An id, of a record or of a tool call, is known by its
//! number in [`Tree::ids`].

use std::num::NonZeroI64;
use std::ops::Range;

use crate::formats::interner::Interner;
use crate::formats::transcript::{Damage, Record};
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
    pub kind: Kind,
    /// The record counts as a message: it is the user's or the model's, and no repair added it.
    pub is_message: bool,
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

/// What a `last-prompt` record says: which record the agent is to resume from.
pub(super) struct NamedLeaf {
    pub id: u32,
    /// The agent takes this leaf even if later records descend from it.
    pub is_explicit: bool,
    /// The user went back to this leaf.
    pub is_rewound: bool,
    /// How many nodes came before the `last-prompt` record.
    pub nodes_before: usize,
}

/// What is known of an id.
#[derive(Clone, Copy)]
struct IdUse {
    /// The node that has this id, or that makes the tool call with this id.
    node: u32,
    /// A tool result names this id.
    is_answered: bool,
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

/// The outline of one transcript.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub ids: Interner,
    /// Indexed by an id's number.
    id_uses: Vec<IdUse>,
    /// The tool calls in the order of the file. `results` and `damaged_lines` are in that order too.
    pub calls: Vec<ToolBlock>,
    pub results: Vec<ToolBlock>,
    /// The leaf that the latest `last-prompt` record names.
    pub named_leaf: Option<NamedLeaf>,
    pub damaged_lines: Vec<u32>,
    pub junk: Vec<Junk>,
    /// Whether this is a sub-agent's own file. The first node decides.
    pub is_sidechain: Option<bool>,
    pub session: Option<String>,
    pub cwd: Option<String>,
    /// How many records there are, including those that are no node.
    pub records: usize,
    /// Where the last line ends, before its LF, if that line is an undamaged record.
    pub last_record_end: Option<u64>,
}

impl Tree {
    /// The node that has this id, or that makes the tool call with this id.
    pub(super) fn node_of(&self, id: u32) -> Option<usize> {
        let node = self.id_uses.get(id as usize)?.node;
        if node == NONE { None } else { Some(node as usize) }
    }

    /// A node's parent. `None` if the node names no parent, or one that is not in the file.
    pub(super) fn parent_of(&self, node: usize) -> Option<usize> {
        self.node_of(self.nodes[node].parent_id()?)
    }

    pub(super) fn kind_of(&self, node: usize) -> Kind {
        self.nodes[node].kind
    }

    pub(super) fn is_answered(&self, call: ToolBlock) -> bool {
        self.id_uses[call.call_id as usize].is_answered
    }

    /// Whether no record has the call that a result answers.
    pub(super) fn is_stray(&self, result: ToolBlock) -> bool {
        self.node_of(result.call_id).is_none()
    }

    /// Adds the next record of the file. It becomes a node if it has a new id and belongs to this session.
    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, id, parent, logical_parent, is_sidechain, message, at, position, repair_mark, subtype] =
            record.json.pick([
                "type",
                "uuid",
                "parentUuid",
                "logicalParentUuid",
                "isSidechain",
                "message",
                "timestamp",
                "turnPosition",
                REPAIR_MARK,
                "subtype",
            ]);
        self.records += 1;
        self.last_record_end = if record.is_salvaged { None } else { Some(record.range.end) };
        if kind.is("last-prompt") && !record.is_behind_damage {
            self.read_named_leaf(record.json);
        }

        // Bookkeeping records are not part of the tree.
        if !id.is_string() || !parent.is_present() {
            return;
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        let is_sub_agents_file = *self.is_sidechain.get_or_insert(is_sidechain.is_true());
        if is_sidechain.is_true() != is_sub_agents_file {
            return;
        }
        let Some(id) = self.intern_id(id) else { return };
        let is_duplicate = self.node_of(id).is_some();
        if is_duplicate {
            return;
        }
        if self.cwd.is_none() {
            self.session = record.json.get("sessionId").non_empty_text();
            self.cwd = record.json.get("cwd").non_empty_text();
        }

        let has_result = self.read_tool_blocks(message.get("content"));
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
        let parent_id = self.intern_id(if is_compaction { logical_parent } else { parent });
        let node = Node {
            start,
            millis: read_millis(at),
            parent_span: (parent_range.start - start) as u32..(parent_range.end - start) as u32,
            line: record.line,
            id,
            parent_id: parent_id.unwrap_or(NONE),
            kind,
            is_message: matches!(kind, Kind::User | Kind::ToolResult | Kind::Assistant) && !repair_mark.is_present(),
            is_swallowed: record.is_behind_damage,
            needs_parent: matches!(kind, Kind::ToolResult | Kind::Assistant) || is_after_first_turn,
            is_compaction,
        };
        self.id_uses[id as usize].node = self.nodes.len() as u32;
        self.nodes.push(node);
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

    fn read_named_leaf(&mut self, record: Json) {
        let [leaf, is_explicit, is_rewound] = record.pick(["leafUuid", "explicit", "rewound"]);
        if let Some(id) = self.intern_id(leaf) {
            self.named_leaf = Some(NamedLeaf {
                id,
                is_explicit: is_explicit.is_true(),
                is_rewound: is_rewound.is_true(),
                nodes_before: self.nodes.len(),
            });
        }
    }

    /// Notes the calls and results of the node that is about to be added. Returns true if it has a result.
    fn read_tool_blocks(&mut self, content: Json) -> bool {
        let node = self.nodes.len() as u32;
        let mut has_result = false;
        for block in content.items() {
            let [kind, id, answered_id] = block.pick(["type", "id", "tool_use_id"]);
            if kind.is("tool_use")
                && let Some(call_id) = self.intern_id(id)
            {
                self.id_uses[call_id as usize].node = node;
                self.calls.push(ToolBlock { node, call_id });
            } else if kind.is("tool_result")
                && let Some(call_id) = self.intern_id(answered_id)
            {
                self.id_uses[call_id as usize].is_answered = true;
                self.results.push(ToolBlock { node, call_id });
                has_result = true;
            }
        }
        has_result
    }

    /// The number of an id. `None` if the value is not a string.
    fn intern_id(&mut self, id: Json) -> Option<u32> {
        let number = self.ids.number(&id.bytes()?);
        self.id_uses.resize(self.ids.len(), IdUse { node: NONE, is_answered: false });
        Some(number)
    }
}

/// `None` if the timestamp is missing or does not parse. The record is still a node, so that is no error.
fn read_millis(timestamp: Json) -> Option<NonZeroI64> {
    let time: Time = timestamp.text()?.parse().ok()?;
    NonZeroI64::new(time.0)
}
