//! What the rules need of one line.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::json::{Line, Tape};

const ABANDONED: &str = "abandoned";
/// Of a string that the rules use, as it is spelt. Each is copied, and kept for every session.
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

/// Its fields lie end to end in one allocation.
pub struct Entry {
    text: Box<[u8]>,
    ends: [u32; 5],
    /// `None` if it has no status.
    pub(super) is_abandoned: Option<bool>,
    pub(super) is_synthetic: bool,
}

pub enum Reading {
    Record(Entry),
    Blank,
    /// Also a value that is no object, and a line or a field past its limit.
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

    /// `None` unless it is set.
    pub(super) fn get(&self, field: Field) -> Option<&[u8]> {
        let start = (field as usize).checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Some(&self.text[start as usize..self.ends[field as usize] as usize]).filter(|text| !text.is_empty())
    }

    pub fn is_identified(&self) -> bool {
        self.get(Field::Id).is_some()
    }

    pub(super) fn abandoned_span(&self) -> Option<(&[u8], &[u8])> {
        self.get(Field::Started).zip(self.get(Field::Completed)).filter(|_| self.is_abandoned == Some(true))
    }

    /// The newest is the greatest.
    pub(super) fn recency(&self) -> impl Ord {
        (self.get(Field::Completed).or(self.get(Field::Started)), Reverse(self.get(Field::Id)))
    }
}

/// An entry as an event holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub struct Fields {
    pub session_id: Option<String>,
    pub started_at: Option<String>,
    pub completed_at: Option<String>,
    pub raw_session_id: Option<String>,
    pub supersedes: Option<String>,
    pub abandoned: Option<bool>,
    pub synthetic: bool,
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
    fn from(it: &Fields) -> Self {
        let texts = [&it.session_id, &it.started_at, &it.completed_at, &it.raw_session_id, &it.supersedes];
        Self {
            is_abandoned: it.abandoned,
            ..Self::new(texts.map(|text| text.as_deref().unwrap_or_default().as_bytes()), &[], it.synthetic)
        }
    }
}
