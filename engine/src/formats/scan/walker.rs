//! Picks the wanted fields out of one line of JSON that arrives in pieces.
//!
//! The walker checks the grammar only of the objects that it looks into. Any other container is a payload, which it
//! skips by counting brackets and quotes, and never copies.
//!
//! Each method that reads bytes returns how many it has used.

use super::fields::{Field, Fields, MAX_VALUE_BYTES, Shape, Slot, ValueKind};
use crate::json::closing_quote;

/// No wanted key is longer.
const MAX_KEY_BYTES: usize = 64;
/// Containers nested deeper are skipped, so that the stack is bounded.
const MAX_DEPTH: usize = 16;

pub(super) enum LineKind {
    Record,
    /// A blank line, or a record of no interest.
    Ignored,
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
    /// In a container that holds no wanted field.
    InPayload,
    /// In a string within such a container.
    InPayloadText,
    AfterValue,
    AfterRecord,
    /// The record is of no interest; only whether it ends in `}` is still followed.
    Ignoring {
        ends_in_brace: bool,
    },
    /// The caller has asked for the rest of the line to be skipped.
    Skipping,
    /// The line is not JSON.
    Broken,
}

/// An open container that is being looked into.
#[derive(Clone, Copy)]
struct Frame {
    /// The fields that are wanted from it or, for an array, from its items.
    members: &'static [Field],
    is_array: bool,
}

pub(super) struct Walker {
    shape: &'static Shape,
    fields: Fields,
    state: State,
    stack: Vec<Frame>,
    /// The key that is being read.
    key: Vec<u8>,
    /// Where the current value is kept, if it is wanted.
    slot: Option<Slot>,
    /// The fields that are wanted from inside the current value.
    members: &'static [Field],
    /// How many containers are open within a payload.
    payload_depth: usize,
    /// The last piece ended on a backslash inside a string.
    is_escaped: bool,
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
            is_escaped: false,
        }
    }

    pub(super) fn fields(&self) -> &Fields {
        &self.fields
    }

    /// What the line is, if it ends here.
    pub(super) fn line_kind(&self) -> LineKind {
        match self.state {
            State::AfterRecord => LineKind::Record,
            State::BeforeRecord | State::Skipping | State::Ignoring { ends_in_brace: true } => LineKind::Ignored,
            _ => LineKind::Malformed,
        }
    }

    pub(super) fn skip_line(&mut self) {
        self.state = State::Skipping;
    }

    pub(super) fn reset(&mut self) {
        self.state = State::BeforeRecord;
        self.stack.clear();
        self.is_escaped = false;
        self.fields.clear();
    }

    /// Takes the next piece of the line, which must hold no line end.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(&byte) = bytes.first() {
            let used = match self.state {
                State::InKey | State::InText | State::InPayloadText => self.read_string(bytes),
                State::InPayload => self.skip_payload(bytes),
                State::InScalar => self.read_scalar(bytes),
                State::Ignoring { .. } => {
                    if let Some(&last) = bytes.trim_ascii_end().last() {
                        self.state = State::Ignoring { ends_in_brace: last == b'}' };
                    }
                    return;
                }
                State::Skipping | State::Broken => return,
                _ if byte.is_ascii_whitespace() => 1,
                _ => self.read_punctuation(byte),
            };
            bytes = &bytes[used..];
        }
    }

    /// Uses the byte, unless the next state must see it too.
    fn read_punctuation(&mut self, byte: u8) -> usize {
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
            (State::BeforeValue, b'"') => self.begin_value(ValueKind::Text, State::InText),
            (State::BeforeValue, b'{' | b'[') => {
                self.begin_value(ValueKind::Container, State::InPayload);
                self.payload_depth = 1;
                if !self.members.is_empty() && self.stack.len() < MAX_DEPTH {
                    self.open(self.members, byte == b'[');
                }
            }
            // `N` and `I` start Python's `NaN` and `Infinity`.
            (State::BeforeValue, b'-' | b'0'..=b'9' | b't' | b'f' | b'n' | b'N' | b'I') => {
                self.begin_value(ValueKind::Scalar, State::InScalar);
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
                self.slot = None;
                self.members = members;
                State::BeforeValue
            }
            _ => State::BeforeKey,
        };
    }

    fn begin_value(&mut self, kind: ValueKind, state: State) {
        if let Some(slot) = self.slot {
            let value = self.fields.value_mut(slot);
            if value.kind == ValueKind::Absent {
                value.kind = kind;
            } else {
                // The slot's first value wins.
                self.slot = None;
            }
        }
        self.state = state;
    }

    /// Copies bytes of a key or of a wanted value, up to the limit.
    fn keep(&mut self, bytes: &[u8]) {
        let (buffer, limit) = match (self.state, self.slot) {
            (State::InKey, _) => (&mut self.key, MAX_KEY_BYTES),
            (State::InText | State::InScalar, Some(slot)) => (&mut self.fields.value_mut(slot).raw, MAX_VALUE_BYTES),
            _ => return,
        };
        let room = limit - buffer.len();
        buffer.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn read_string(&mut self, bytes: &[u8]) -> usize {
        let Some(end) = closing_quote(bytes, &mut self.is_escaped) else {
            self.keep(bytes);
            return bytes.len();
        };
        self.keep(&bytes[..end]);
        self.state = match self.state {
            State::InKey => {
                self.select_field();
                State::BeforeColon
            }
            State::InPayloadText => State::InPayload,
            _ if self.slot.is_some() && (self.shape.is_irrelevant)(&self.fields) => {
                State::Ignoring { ends_in_brace: false }
            }
            _ => State::AfterValue,
        };
        end + 1
    }

    /// Looks up the key that has just been read among the fields that are wanted from the current object.
    #[inline]
    fn select_field(&mut self) {
        let wanted = self.stack.last().map_or(&[][..], |frame| frame.members);
        if let Some(field) = wanted.iter().find(|field| field.key.as_bytes() == self.key) {
            self.slot = Some(field.slot);
            self.members = field.members;
        } else {
            self.slot = None;
            self.members = &[];
        }
    }

    fn read_scalar(&mut self, bytes: &[u8]) -> usize {
        let end = bytes.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte));
        let used = end.unwrap_or(bytes.len());
        self.keep(&bytes[..used]);
        if end.is_some() {
            self.state = State::AfterValue;
        }
        used
    }

    fn skip_payload(&mut self, bytes: &[u8]) -> usize {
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
