//! Reads a transcript into one node for each record that Qwen Code takes for a link of the conversation.

use std::ops::Range;

use crate::agents::Agent;
use crate::agents::qwen::Qwen;
use crate::agents::qwen::transcript::is_typed;
use crate::formats::interner::Interner;
use crate::formats::transcript::{Damage, Finding, MessageDigest, MessageHasher, Record, is_later_major};
use crate::json::Json;

/// Records of these subtypes stand beside the conversation, and are no links of it.
const SIDE_SUBTYPES: [&str; 3] = ["session_artifact_event", "session_artifact_snapshot", "session_sources_snapshot"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Prompt,
    Reply,
    /// A tool's result, or a prompt of the agent's own. The model gets it, but it is not counted.
    OtherInput,
    /// Holds the history that takes the place of all before it.
    Compaction,
    /// Goes back to its parent, on the user's command.
    Rewind,
    Bookkeeping,
}

pub(super) struct Node {
    /// This and `parent` are numbers in [`Tree::ids`].
    pub id: u32,
    pub parent: Option<u32>,
    pub kind: Kind,
    pub line: u32,
    pub line_start: u64,
    /// Part of another record comes before it on its line, so Qwen Code does not find it.
    pub is_swallowed: bool,
}

impl Node {
    pub(super) fn is_message(&self) -> bool {
        matches!(self.kind, Kind::Prompt | Kind::Reply)
    }
}

/// A value of a record that a repair may have to replace.
pub(super) struct Value {
    pub line: u32,
    pub range: Range<u64>,
}

#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub ids: Interner,
    /// For each number in `ids`, the first record with that id.
    node_of_id: Vec<Option<u32>>,
    /// The node of the last record that Qwen Code finds. That record may be a repeat.
    pub leaf: Option<usize>,
    /// The nodes after the first that have no parent and are no rewinds, each with its `null`.
    pub late_roots: Vec<(usize, Value)>,
    /// The session that the first record names.
    pub session: Option<String>,
    /// The session ids that differ from that one.
    pub foreign_sessions: Vec<Value>,
    pub damage: Vec<Damage>,
    pub unknown: Option<Finding>,
    pub records: usize,
    /// Where the last record ends, before any LF.
    pub records_end: u64,
    pub digests: Vec<MessageDigest>,
}

/// Whether a system record of this subtype changes what is loaded, or is named like one that does.
pub(super) fn may_change_history(subtype: &str) -> bool {
    ["compress", "compact", "rewind", "managed_session"].iter().any(|word| subtype.contains(word))
}

impl Tree {
    pub(super) fn node_of(&self, id: u32) -> Option<usize> {
        Some((*self.node_of_id.get(id as usize)?)? as usize)
    }

    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damage.push(damage.clone());
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        self.records += 1;
        self.records_end = record.range.end;
        let [id, parent, session, kind, subtype, message, payload, version] = record.json.pick([
            "uuid",
            "parentUuid",
            "sessionId",
            "type",
            "subtype",
            "message",
            "systemPayload",
            "version",
        ]);
        if let Some(version) = version.text().filter(|version| is_later_major(version, Qwen.tested_version())) {
            self.note_unknown(record, &version);
        }
        // Qwen Code skips a record without these.
        let (Some(id), Some(session_id)) = (id.bytes().filter(|id| !id.is_empty()), session.non_empty_text()) else {
            return;
        };
        if !parent.is_string() && parent.raw() != b"null" {
            return;
        }
        let Some(kind) = self.kind_of(record, kind, subtype, payload) else { return };
        if *self.session.get_or_insert_with(|| session_id.clone()) != session_id {
            self.foreign_sessions.push(Value { line: record.line, range: record.range_of(session) });
        }
        if SIDE_SUBTYPES.iter().any(|side| subtype.is(side)) {
            return;
        }

        let damage = self.damage.last().filter(|_| record.is_salvaged);
        let is_swallowed = damage.and_then(|damage| damage.first_fragment).is_some_and(|at| at < record.range.start);
        let line_start = damage.map_or(record.range.start, |damage| damage.range.start);
        let id = self.ids.number(&id);
        let parent_id = parent.bytes().filter(|id| !id.is_empty()).map(|id| self.ids.number(&id));
        self.node_of_id.resize(self.ids.len(), None);

        if self.node_of(id).is_none() {
            let index = self.nodes.len();
            self.node_of_id[id as usize] = Some(index as u32);
            self.nodes.push(Node { id, parent: parent_id, kind, line: record.line, line_start, is_swallowed });
            if parent_id.is_none() && index > 0 && kind != Kind::Rewind {
                self.late_roots.push((index, Value { line: record.line, range: record.range_of(parent) }));
            }
            if record.wants_digest && matches!(kind, Kind::Prompt | Kind::Reply | Kind::OtherInput) {
                let mut hasher = MessageHasher::new(if kind == Kind::Reply { "model" } else { "user" });
                hasher.add(message.get("parts"));
                self.digests.push(hasher.finish());
            }
        }
        if !is_swallowed {
            self.leaf = self.node_of(id);
        }
    }

    /// `None` for a type of record that Qwen Code skips.
    fn kind_of(&mut self, record: &Record, kind: Json, subtype: Json, payload: Json) -> Option<Kind> {
        let name = subtype.text().unwrap_or_default();
        Some(match &*kind.text()? {
            "user" | "assistant" if name == "realtime_message" => Kind::Bookkeeping,
            "user" if is_typed(subtype) => Kind::Prompt,
            "assistant" => Kind::Reply,
            "user" | "tool_result" => Kind::OtherInput,
            "system" if name == "rewind" => Kind::Rewind,
            "system" if name == "chat_compression" => {
                if payload.get("compressedHistory").is_set() {
                    Kind::Compaction
                } else {
                    Kind::Bookkeeping
                }
            }
            "system" => {
                if may_change_history(&name) {
                    self.note_unknown(record, &name);
                }
                Kind::Bookkeeping
            }
            other => {
                self.note_unknown(record, other);
                return None;
            }
        })
    }

    fn note_unknown(&mut self, record: &Record, what: &str) {
        self.unknown.get_or_insert_with(|| Finding::unknown_record(record.line, what.to_owned()));
    }
}
