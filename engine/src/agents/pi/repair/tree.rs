//! What is kept of a transcript's records: how they are linked, and what each does to the history.

use std::ops::Range;

use crate::agents::pi::FORMAT_VERSION;
use crate::agents::pi::transcript::{BOOKKEEPING, HISTORY_CHANGES};
use crate::formats::interner::Interner;
use crate::formats::transcript::{Damage, Finding, MessageDigest, MessageHasher, Record};
use crate::json::Json;

/// The number that [`Tree::ids`] gives the id of a record or of a tool call.
pub(super) type Id = u32;

/// A record's mention of another, and where that is in the file.
#[derive(Clone)]
pub(super) struct Reference {
    pub id: Id,
    pub range: Range<u64>,
}

pub(super) enum Kind {
    Prompt,
    Reply {
        calls: Vec<Id>,
    },
    ToolResult {
        call: Id,
    },
    /// Its summary replaces all that comes before the first record that it keeps.
    Compaction {
        first_kept: Option<Reference>,
    },
    /// It takes an earlier message out of the history.
    Omission {
        target: Id,
    },
    /// It has the id of the node at this index.
    Repeat(usize),
    /// It is an object, and none of pi's records.
    Foreign,
    /// It is a message without a body, on which pi fails.
    Empty,
    Other,
}

/// A record other than the header.
pub(super) struct Node {
    pub kind: Kind,
    pub id: Option<Id>,
    pub parent: Option<Reference>,
    pub line: u32,
    pub range: Range<u64>,
    /// pi cannot parse the record's line.
    pub is_swallowed: bool,
}

impl Node {
    pub(super) fn is_message(&self) -> bool {
        matches!(self.kind, Kind::Prompt | Kind::Reply { .. })
    }

    /// Whether a repair keeps the record, whatever is around it.
    pub(super) fn is_sound(&self) -> bool {
        !matches!(self.kind, Kind::Repeat(_) | Kind::Foreign | Kind::Empty)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Header {
    #[default]
    Missing,
    Swallowed,
    Readable,
}

#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub ids: Interner,
    /// By id, the index of the first node that has it.
    first_with_id: Vec<Option<usize>>,
    pub header: Header,
    /// The format is the first one, in which records have no ids and each follows the one before.
    pub is_linear: bool,
    /// The time of the first node, as JSON.
    pub first_time: Option<String>,
    pub damage: Vec<Damage>,
    /// The offset of each byte-order mark that starts an otherwise sound line.
    pub byte_order_marks: Vec<u64>,
    pub unknown: Option<Finding>,
    pub digests: Vec<MessageDigest>,
}

impl Tree {
    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, id, parent, version, at] = record.json.pick(["type", "id", "parentId", "version", "timestamp"]);
        let is_first = self.nodes.is_empty() && self.header == Header::Missing;
        let is_swallowed = record.is_salvaged || record.has_bom;
        let mut range = record.range.clone();
        if record.has_bom && !record.is_salvaged {
            self.byte_order_marks.push(range.start);
            range.start = record.range_of(record.json).start;
        }
        if kind.is("session") && id.is_string() {
            if is_first {
                self.header = if is_swallowed { Header::Swallowed } else { Header::Readable };
                self.read_version(version.integer().unwrap_or(1), record.line);
            }
            return;
        }
        if is_first {
            self.is_linear = !id.is_present();
        }
        if self.first_time.is_none() && at.is_string() {
            self.first_time = Some(String::from_utf8_lossy(at.raw()).into_owned());
        }

        let index = self.nodes.len();
        let id = if self.is_linear { Some(self.id_of_position(index as i64 + 1)) } else { self.id_of(id) };
        let kind = match id.map(|id| self.register(id, index)) {
            Some(first) if first != index => Kind::Repeat(first),
            Some(_) => self.read_kind(record, kind),
            None => Kind::Foreign,
        };
        let parent = self.reference(record, parent);
        self.nodes.push(Node { kind, id, parent, line: record.line, range, is_swallowed });
    }

    fn read_version(&mut self, version: i64, line: u32) {
        self.is_linear = version < 2;
        if version > FORMAT_VERSION {
            self.unknown = Some(Finding::unknown_record(line, format!("version {version}")));
        }
    }

    fn id_of(&mut self, value: Json) -> Option<Id> {
        Some(self.ids.number(&value.bytes().filter(|text| !text.is_empty())?))
    }

    /// The first format names a record by its position, with the header at 0.
    fn id_of_position(&mut self, position: i64) -> Id {
        self.ids.number(format!("#{position}").as_bytes())
    }

    fn reference(&mut self, record: &Record, value: Json) -> Option<Reference> {
        Some(Reference { id: self.id_of(value)?, range: record.range_of(value) })
    }

    /// Returns the index of the first node with this id.
    fn register(&mut self, id: Id, index: usize) -> usize {
        self.first_with_id.resize(self.ids.len(), None);
        *self.first_with_id[id as usize].get_or_insert(index)
    }

    pub(super) fn first_with(&self, id: Id) -> Option<usize> {
        *self.first_with_id.get(id as usize)?
    }

    fn read_kind(&mut self, record: &Record, kind: Json) -> Kind {
        let [message, first_kept, position, target, replacement] =
            record.json.pick(["message", "firstKeptEntryId", "firstKeptEntryIndex", "targetId", "replacement"]);
        match kind.text().as_deref() {
            Some("message") => self.read_message(message, record.wants_digest),
            Some("compaction") => match position.integer() {
                Some(position) if self.is_linear => {
                    let id = self.id_of_position(position);
                    Kind::Compaction { first_kept: Some(Reference { id, range: 0..0 }) }
                }
                _ => Kind::Compaction { first_kept: self.reference(record, first_kept) },
            },
            Some("context_edit") if replacement.raw() == b"null" => {
                self.id_of(target).map_or(Kind::Other, |target| Kind::Omission { target })
            }
            Some(other) if BOOKKEEPING.contains(&other) || HISTORY_CHANGES.contains(&other) => Kind::Other,
            other => {
                let what = other.unwrap_or("no type").to_owned();
                self.unknown.get_or_insert_with(|| Finding::unknown_record(record.line, what));
                Kind::Other
            }
        }
    }

    fn read_message(&mut self, message: Json, wants_digest: bool) -> Kind {
        let [role, content, call] = message.pick(["role", "content", "toolCallId"]);
        let Some(role) = role.text() else { return Kind::Empty };
        let kind = match &*role {
            "user" => Kind::Prompt,
            "assistant" => {
                let calls = content.items().filter(|block| block.get("type").is("toolCall"));
                Kind::Reply { calls: calls.map(|block| self.call_id(block.get("id"))).collect() }
            }
            "toolResult" => Kind::ToolResult { call: self.call_id(call) },
            _ => return Kind::Other,
        };
        if wants_digest {
            let mut hasher = MessageHasher::new(&role);
            hasher.add(content);
            self.digests.push(hasher.finish());
        }
        kind
    }

    /// Some providers give their calls no ids.
    fn call_id(&mut self, value: Json) -> Id {
        self.ids.number(&value.bytes().unwrap_or_default())
    }
}
