//! One line of a ledger, reduced to the fields that decide which records survive.

use std::cmp::Reverse;

use crate::json::{Line, Tape};
use crate::model::ledger::Fields;

const ABANDONED: &str = "abandoned";
/// The limit for each string that is kept, as it is spelt in the line. One copy is kept for every session.
const MAX_FIELD_BYTES: usize = 1 << 20;
const KEYS: [&str; 7] =
    ["session_id", "started_at", "completed_at", "raw_session_id", "supersedes", "status", "_synthetic_session_id"];

#[derive(Clone, Copy)]
pub(super) enum Field {
    Id,
    Started,
    Completed,
    RawId,
    Supersedes,
}

/// One record. Its fields lie end to end in one allocation, because a ledger may have millions of records.
pub struct Entry {
    text: Box<[u8]>,
    ends: [u32; 5],
    /// `None` if the record has no status.
    pub(super) is_abandoned: Option<bool>,
    pub(super) is_synthetic: bool,
}

/// What a line turned out to be.
pub enum Reading {
    Record(Entry),
    Blank,
    /// Not JSON, not an object, or with a line or a field past its limit.
    Malformed,
}

impl Entry {
    fn new(fields: [&[u8]; 5], status: &[u8], is_synthetic: bool) -> Self {
        let mut end = 0;
        let ends = fields.map(|field| {
            end += field.len() as u32;
            end
        });
        Self {
            text: fields.concat().into(),
            ends,
            is_abandoned: (!status.is_empty()).then(|| status == ABANDONED.as_bytes()),
            is_synthetic,
        }
    }

    pub fn read(line: &Line, tape: &mut Tape) -> Reading {
        let record = match line.content() {
            Some([]) => return Reading::Blank,
            content => content.and_then(|content| tape.parse_members(content, &KEYS)),
        };
        let Some(record) = record else { return Reading::Malformed };
        let [texts @ .., synthetic] = record.pick(KEYS);
        if texts.iter().any(|text| text.is_string() && text.raw().len() > MAX_FIELD_BYTES) {
            return Reading::Malformed;
        }
        let [id, started, completed, raw, supersedes, status] = texts.map(|text| text.bytes().unwrap_or_default());
        Reading::Record(Self::new([&id, &started, &completed, &raw, &supersedes], &status, synthetic.is_true()))
    }

    /// `None` if the field is missing or empty.
    pub(super) fn get(&self, field: Field) -> Option<&[u8]> {
        let index = field as usize;
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        let text = &self.text[start as usize..self.ends[index] as usize];
        if text.is_empty() { None } else { Some(text) }
    }

    pub fn is_identified(&self) -> bool {
        self.get(Field::Id).is_some()
    }

    /// The start and end of an abandoned record.
    pub(super) fn abandoned_span(&self) -> Option<(&[u8], &[u8])> {
        if self.is_abandoned != Some(true) {
            return None;
        }
        Some((self.get(Field::Started)?, self.get(Field::Completed)?))
    }

    /// Whether both records have this field, with the same value.
    pub(super) fn shares(&self, field: Field, other: &Self) -> bool {
        self.get(field).is_some() && self.get(field) == other.get(field)
    }

    /// A key by which the newest record sorts last. Of two that are as new, the smaller id does.
    pub(super) fn recency(&self) -> impl Ord {
        (self.get(Field::Completed).or(self.get(Field::Started)), Reverse(self.get(Field::Id)))
    }
}

impl From<&Entry> for Fields {
    fn from(entry: &Entry) -> Self {
        let text = |field| entry.get(field).map(|text| String::from_utf8_lossy(text).into_owned());
        Self {
            session_id: text(Field::Id),
            started_at: text(Field::Started),
            completed_at: text(Field::Completed),
            raw_session_id: text(Field::RawId),
            supersedes: text(Field::Supersedes),
            abandoned: entry.is_abandoned,
            synthetic: entry.is_synthetic,
        }
    }
}

impl From<&Fields> for Entry {
    fn from(fields: &Fields) -> Self {
        let texts =
            [&fields.session_id, &fields.started_at, &fields.completed_at, &fields.raw_session_id, &fields.supersedes];
        Self {
            is_abandoned: fields.abandoned,
            ..Self::new(texts.map(|text| text.as_deref().unwrap_or_default().as_bytes()), &[], fields.synthetic)
        }
    }
}
