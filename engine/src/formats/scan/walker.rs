//! Picks the wanted fields out of one line of JSON that arrives in pieces.
//!
//! It checks the grammar only of the objects that it looks into. A payload is passed over by
//! counting brackets and quotes, and is never copied.

use super::Shape;
use super::fields::{Field, Fields, Kind, MAX_VALUE_BYTES};
use crate::json::closing_quote;

/// No wanted key is longer.
const MAX_KEY_BYTES: usize = 64;
/// Containers nested deeper are passed over, so that the stack is bounded.
const MAX_DEPTH: usize = 16;

pub(super) enum Verdict {
    Record,
    /// A blank line, or a record of no interest.
    Nothing,
    Malformed,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    BeforeRecord,
    /// After `{` or `[`, where the container may close at once.
    FirstEntry,
    BeforeKey,
    InKey,
    BeforeColon,
    BeforeValue,
    InText,
    InScalar,
    InPayload,
    InPayloadText,
    AfterValue,
    AfterRecord,
    /// The record is of no interest; only whether it ends in `}` is still followed.
    Ignoring {
        closed: bool,
    },
    Skipping,
    Broken,
}

#[derive(Clone, Copy)]
struct Frame {
    members: &'static [Field],
    is_array: bool,
}

pub(super) struct Walker {
    shape: &'static Shape,
    fields: Fields,
    state: State,
    stack: Vec<Frame>,
    key: Vec<u8>,
    /// Where the current value goes, and what is wanted from inside it.
    slot: Option<usize>,
    members: &'static [Field],
    payload_depth: usize,
    /// The last piece ended on a backslash inside a string.
    escaped: bool,
}

impl Walker {
    pub(super) fn new(shape: &'static Shape) -> Self {
        Self {
            shape,
            fields: Fields::new(shape.fields),
            state: State::BeforeRecord,
            stack: Vec::new(),
            key: Vec::new(),
            slot: None,
            members: &[],
            payload_depth: 0,
            escaped: false,
        }
    }

    pub(super) fn fields(&self) -> &Fields {
        &self.fields
    }

    pub(super) fn verdict(&self) -> Verdict {
        match self.state {
            State::AfterRecord => Verdict::Record,
            State::BeforeRecord | State::Skipping | State::Ignoring { closed: true } => Verdict::Nothing,
            _ => Verdict::Malformed,
        }
    }

    pub(super) fn skip(&mut self) {
        self.state = State::Skipping;
    }

    pub(super) fn reset(&mut self) {
        self.state = State::BeforeRecord;
        self.stack.clear();
        self.escaped = false;
        for slot in &mut self.fields.0 {
            slot.kind = Kind::Absent;
            slot.raw.clear();
        }
    }

    /// `bytes` holds no line end.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(&byte) = bytes.first() {
            let used = match self.state {
                State::InKey | State::InText | State::InPayloadText => self.string(bytes),
                State::InPayload => self.payload(bytes),
                State::InScalar => self.scalar(bytes),
                State::Ignoring { .. } => {
                    if let Some(&last) = bytes.trim_ascii_end().last() {
                        self.state = State::Ignoring { closed: last == b'}' };
                    }
                    return;
                }
                State::Skipping | State::Broken => return,
                _ if byte.is_ascii_whitespace() => 1,
                _ => self.token(byte),
            };
            bytes = &bytes[used..];
        }
    }

    /// Takes one byte of structure, or none if the next state must see it.
    fn token(&mut self, byte: u8) -> usize {
        let in_array = self.stack.last().is_some_and(|frame| frame.is_array);
        let closer = if in_array { b']' } else { b'}' };
        match (self.state, byte) {
            // A byte-order mark, or the NULs that a power cut leaves.
            (State::BeforeRecord, 0 | 0xEF | 0xBB | 0xBF) | (State::AfterRecord, 0) => {}
            (State::BeforeRecord, b'{') => self.open(self.shape.fields, false),
            (State::FirstEntry | State::AfterValue, _) if byte == closer => {
                self.stack.pop();
                self.state = if self.stack.is_empty() { State::AfterRecord } else { State::AfterValue };
            }
            (State::FirstEntry, _) => {
                self.next_entry();
                return 0;
            }
            (State::AfterValue, b',') => self.next_entry(),
            (State::BeforeKey, b'"') => {
                self.key.clear();
                self.state = State::InKey;
            }
            (State::BeforeColon, b':') => self.state = State::BeforeValue,
            (State::BeforeValue, b'"') => self.begin_value(Kind::Text, State::InText),
            (State::BeforeValue, b'{' | b'[') => {
                self.begin_value(Kind::Container, State::InPayload);
                self.payload_depth = 1;
                if !self.members.is_empty() && self.stack.len() < MAX_DEPTH {
                    self.open(self.members, byte == b'[');
                }
            }
            (State::BeforeValue, b'-' | b'0'..=b'9' | b't' | b'f' | b'n' | b'N' | b'I') => {
                self.begin_value(Kind::Scalar, State::InScalar);
                return 0;
            }
            _ => self.state = State::Broken,
        }
        1
    }

    fn open(&mut self, members: &'static [Field], is_array: bool) {
        self.stack.push(Frame { members, is_array });
        self.state = State::FirstEntry;
    }

    fn next_entry(&mut self) {
        self.state = match self.stack.last() {
            Some(&Frame { members, is_array: true }) => {
                (self.slot, self.members) = (None, members);
                State::BeforeValue
            }
            _ => State::BeforeKey,
        };
    }

    fn begin_value(&mut self, kind: Kind, state: State) {
        self.slot = self.slot.filter(|&slot| self.fields.0[slot].kind == Kind::Absent);
        if let Some(slot) = self.slot {
            self.fields.0[slot].kind = kind;
        }
        self.state = state;
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (buffer, limit) = match (self.state, self.slot) {
            (State::InKey, _) => (&mut self.key, MAX_KEY_BYTES),
            (State::InText | State::InScalar, Some(slot)) => (&mut self.fields.0[slot].raw, MAX_VALUE_BYTES),
            _ => return,
        };
        buffer.extend_from_slice(&bytes[..bytes.len().min(limit - buffer.len())]);
    }

    fn string(&mut self, bytes: &[u8]) -> usize {
        let Some(end) = closing_quote(bytes, &mut self.escaped) else {
            self.keep(bytes);
            return bytes.len();
        };
        self.keep(&bytes[..end]);
        self.state = match self.state {
            State::InKey => {
                let members = self.stack.last().map_or(&[][..], |frame| frame.members);
                let field = members.iter().find(|field| field.key.as_bytes() == self.key);
                self.slot = field.map(|field| field.slot);
                self.members = field.map_or(&[], |field| field.members);
                State::BeforeColon
            }
            State::InPayloadText => State::InPayload,
            _ if self.slot.is_some() && (self.shape.irrelevant)(&self.fields) => State::Ignoring { closed: false },
            _ => State::AfterValue,
        };
        end + 1
    }

    fn scalar(&mut self, bytes: &[u8]) -> usize {
        let end = bytes.iter().position(|b| !b.is_ascii_alphanumeric() && !b"+-.".contains(b));
        let used = end.unwrap_or(bytes.len());
        self.keep(&bytes[..used]);
        if end.is_some() {
            self.state = State::AfterValue;
        }
        used
    }

    fn payload(&mut self, bytes: &[u8]) -> usize {
        for (index, byte) in bytes.iter().enumerate() {
            match byte {
                b'"' => self.state = State::InPayloadText,
                b'{' | b'[' => self.payload_depth += 1,
                b'}' | b']' if self.payload_depth > 1 => self.payload_depth -= 1,
                b'}' | b']' => self.state = State::AfterValue,
                _ => continue,
            }
            if self.state != State::InPayload {
                return index + 1;
            }
        }
        bytes.len()
    }
}
