//! A transcript whose records form a tree, of which the agent loads one branch: from a leaf up to the root.

mod branch;
mod mending;

use std::ops::Range;

use super::edit::truncate;
use super::records::{Damage, Record};
use super::{Diagnosis, Edit, Effect, Finding, Messages, Mode, NoRewind, Outline, Rewind, TurnStart};
use crate::formats::interner::Interner;
use crate::json::Json;
use crate::model::{SessionId, Time};

/// The key that marks a record which a repair has added.
const MARK: &str = "paneward";
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    User,
    ToolResult,
    Assistant,
    Progress,
    Other,
}

struct Node {
    start: u64,
    at: Option<std::num::NonZeroI64>,
    /// Where its parent's id is spelt, from `start`.
    parent_span: Range<u32>,
    line: u32,
    id: u32,
    parent: u32,
    kind: Kind,
    /// It is a message of the user's or the model's.
    is_message: bool,
    /// Damage hides it from the agent.
    is_swallowed: bool,
    /// Something must have come before it.
    needs_parent: bool,
    /// A compaction starts the history anew here, and `parent` is what that replaced.
    is_boundary: bool,
}

/// The leaf that the latest `last-prompt` names.
struct Leaf {
    id: u32,
    is_explicit: bool,
    is_rewound: bool,
    /// How many nodes came before it.
    after: usize,
}

/// What is known of an id, be it a record's or a tool call's.
#[derive(Clone, Copy)]
struct Named {
    node: u32,
    is_answered: bool,
}

#[derive(Default)]
pub(crate) struct Tree {
    nodes: Vec<Node>,
    ids: Interner,
    named: Vec<Named>,
    /// Node and call id, in the order of the file.
    calls: Vec<(u32, u32)>,
    results: Vec<(u32, u32)>,
    leaf: Option<Leaf>,
    damaged_lines: Vec<u32>,
    /// What is not a record on those lines, and whether a line end must take its place.
    junk: Vec<(Range<u64>, bool)>,
    /// Whether this is a sub-agent's own file.
    is_sidechain: Option<bool>,
    session: Option<String>,
    cwd: Option<String>,
    entries: usize,
    /// Where the last line ends, if that is a record's, without its LF.
    last_end: Option<u64>,
}

impl Tree {
    fn number(&mut self, id: Json) -> Option<u32> {
        let number = self.ids.number(&id.bytes()?);
        self.named.resize(self.ids.len(), Named { node: NONE, is_answered: false });
        Some(number)
    }

    fn node_of(&self, id: u32) -> Option<usize> {
        self.named.get(id as usize).filter(|named| named.node != NONE).map(|named| named.node as usize)
    }

    /// Notes its calls and results, and says whether it has a result.
    fn note_blocks(&mut self, content: Json) -> bool {
        let (node, results) = (self.nodes.len() as u32, self.results.len());
        for block in content.items() {
            let [kind, id, answers] = block.pick(["type", "id", "tool_use_id"]);
            if let Some(id) = kind.is("tool_use").then(|| self.number(id)).flatten() {
                self.named[id as usize].node = node;
                self.calls.push((node, id));
            } else if let Some(id) = kind.is("tool_result").then(|| self.number(answers)).flatten() {
                self.named[id as usize].is_answered = true;
                self.results.push((node, id));
            }
        }
        self.results.len() > results
    }

    fn count(&self, branch: &[bool]) -> u64 {
        self.nodes.iter().zip(branch).filter(|(node, is_on)| node.is_message && **is_on).count() as u64
    }
}

impl Outline for Tree {
    fn record(&mut self, record: &Record) {
        let [kind, id, parent, logical_parent, sidechain, message, at, position, mark, subtype] = record.json.pick([
            "type",
            "uuid",
            "parentUuid",
            "logicalParentUuid",
            "isSidechain",
            "message",
            "timestamp",
            "turnPosition",
            MARK,
            "subtype",
        ]);
        self.entries += 1;
        self.last_end = Some(record.range.end).filter(|_| !record.is_salvaged);
        if kind.is("last-prompt") && !record.is_behind_damage {
            let [leaf, explicit, rewound] = record.json.pick(["leafUuid", "explicit", "rewound"]);
            let (is_explicit, is_rewound, after) = (explicit.is_true(), rewound.is_true(), self.nodes.len());
            let leaf = self.number(leaf).map(|id| Leaf { id, is_explicit, is_rewound, after });
            self.leaf = leaf.or(self.leaf.take());
        }
        // Old versions wrote a sub-agent's records into its parent's file.
        if !id.is_string()
            || !parent.is_present()
            || *self.is_sidechain.get_or_insert(sidechain.is_true()) != sidechain.is_true()
        {
            return;
        }
        let Some(id) = self.number(id).filter(|&id| self.node_of(id).is_none()) else { return };
        if self.cwd.is_none() {
            [self.session, self.cwd] = record.json.pick(["sessionId", "cwd"]).map(Json::word);
        }
        let has_result = self.note_blocks(message.get("content"));
        let kind = match kind.bytes().as_deref() {
            Some(b"user") if has_result => Kind::ToolResult,
            Some(b"user") => Kind::User,
            Some(b"assistant") => Kind::Assistant,
            Some(b"progress") => Kind::Progress,
            _ => Kind::Other,
        };
        let is_boundary = !parent.is_set() && (logical_parent.is_set() || subtype.is("compact_boundary"));
        let span = record.range_of(parent);
        let node = Node {
            start: record.range.start,
            at: at.text().and_then(|at| at.parse::<Time>().ok()?.0.try_into().ok()),
            parent_span: (span.start - record.range.start) as u32..(span.end - record.range.start) as u32,
            line: record.line,
            id,
            parent: self.number(if is_boundary { logical_parent } else { parent }).unwrap_or(NONE),
            kind,
            is_message: matches!(kind, Kind::User | Kind::ToolResult | Kind::Assistant) && !mark.is_present(),
            is_swallowed: record.is_behind_damage,
            needs_parent: matches!(kind, Kind::ToolResult | Kind::Assistant)
                || position.get("turnIndex").integer() > Some(1),
            is_boundary,
        };
        self.named[id as usize].node = self.nodes.len() as u32;
        self.nodes.push(node);
    }

    fn damage(&mut self, damage: &Damage) {
        self.damaged_lines.push(damage.line);
        self.last_end = None;
        let mut from = damage.range.start;
        for (index, next) in damage.salvaged.iter().chain([&(damage.range.end..0)]).enumerate() {
            self.junk.push((from..next.start, index > 0));
            from = next.end;
        }
    }

    fn diagnose(&self, _length: u64) -> Diagnosis {
        let (meant, loaded) = (self.meant_branch(), self.loaded_branch());
        let both: Vec<_> = meant.nodes.iter().zip(&loaded).map(|(meant, loaded)| *meant && *loaded).collect();
        let held = self.nodes.iter().filter(|node| node.is_message).count() as u64;
        let (loaded, hidden) = (self.count(&loaded), self.count(&meant.nodes) - self.count(&both));
        let mut findings: Vec<_> = self
            .damaged_lines
            .iter()
            .map(|&line| Finding::new(Mode::MalformedLines, Effect::SelfMended, line))
            .collect();
        let on_branch = self.nodes.iter().zip(&meant.nodes).filter(|(node, is_on)| **is_on && node.is_swallowed);
        findings
            .extend(on_branch.map(|(node, _)| Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, node.line)));
        for link in &meant.links {
            let node = &self.nodes[link.child];
            // The lost record stood just before it.
            let line = node.line
                - u32::from(
                    link.mode == Mode::BrokenParentChain && self.damaged_lines.binary_search(&(node.line - 1)).is_ok(),
                );
            findings.push(Finding::new(link.mode, Effect::LosesHistory, line).about(self.ids.text(node.id)));
        }
        findings.extend(
            self.stale_leaf(&meant)
                .map(|leaf| Finding::new(Mode::StaleLeaf, Effect::LosesHistory, None).about(self.ids.text(leaf.id))),
        );
        for orphan in self.orphans(&meant) {
            let effect = if orphan.before.is_some() { Effect::LosesHistory } else { Effect::SelfMended };
            findings.push(
                Finding::new(Mode::MissingToolResults, effect, self.nodes[orphan.node].line)
                    .about(self.ids.text(orphan.id)),
            );
        }
        for &(node, id) in
            self.results.iter().filter(|&&(node, id)| meant.nodes[node as usize] && self.node_of(id).is_none())
        {
            findings.push(
                Finding::new(Mode::StrayToolResult, Effect::SelfMended, self.nodes[node as usize].line)
                    .about(self.ids.text(id)),
            );
        }
        if held == 0 {
            findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
        }
        findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));
        let prompts = self.nodes.iter().filter(|node| node.kind == Kind::User).count();
        let messages = Messages { loaded, set_aside: held - loaded - hidden, hidden };
        Diagnosis { findings, messages, entries: self.entries, prompts, ..Diagnosis::default() }
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        self.mend(length, session)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        truncate(&self.diagnose(length), turns, keep)
    }
}
