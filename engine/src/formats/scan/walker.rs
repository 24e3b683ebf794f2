//! Picks the wanted fields out of one line of JSON that arrives in pieces.
//!
//! The walker checks the grammar only of the objects that it looks into. Any other container is a payload, which it
//! skips by counting brackets and quotes, and never copies.
//!
//! Each method that reads bytes returns how many it has used.

use super::fields::{Field, Fields, MAX_VALUE_BYTES, Shape, Slot, ValueKind};
use crate::json::closing_quote;

/// Only this much of a key is kept. No wanted key is as long.
const MAX_KEY_BYTES: usize = 64;
/// Containers nested deeper are skipped, so that the stack is bounded.
const MAX_DEPTH: usize = 16;

/// What a whole line turned out to be.
pub(super) enum LineKind {
    Record,
    /// A blank line, or a record of no interest.
    Ignored,
    Malformed,
}

/// Where the walker is in the line's grammar.
#[derive(Clone, Copy, PartialEq)]
enum State {
    BeforeRecord,
    /// After `{` or `[`, where the container may close at once.
    FirstEntry,
    BeforeKey,
    InKey,
    BeforeColon,
    BeforeValue,
    /// In a string that is a value.
    InText,
    /// In a number, a boolean or null.
    InScalar,
    /// In a container that holds no wanted field.
    InPayload,
    /// In a string within such a container.
    InPayloadText,
    AfterValue,
    AfterRecord,
    /// The record is irrelevant, so the rest is not parsed. A line that does not end in `}` still counts as malformed.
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
    /// The containers that are being looked into, outermost first.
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

    /// Prepares for the next line.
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

    /// Reads a byte between keys and values. Returns 0 if the next state must see that byte too, and otherwise 1.
    fn read_punctuation(&mut self, byte: u8) -> usize {
        let in_array = self.stack.last().is_some_and(|frame| frame.is_array);
        let closer = if in_array { b']' } else { b'}' };
        match (self.state, byte) {
            // A byte-order mark, or the NULs that a power cut leaves.
            (State::BeforeRecord, 0 | 0xEF | 0xBB | 0xBF) | (State::AfterRecord, 0) => {}
            (State::BeforeRecord, b'{') => self.open(Frame { members: self.shape.fields, is_array: false }),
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
                // The container is skipped as a payload unless something is wanted from inside it.
                if !self.members.is_empty() && self.stack.len() < MAX_DEPTH {
                    self.open(Frame { members: self.members, is_array: byte == b'[' });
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

    /// Starts to look into a container.
    fn open(&mut self, frame: Frame) {
        self.stack.push(frame);
        self.state = State::FirstEntry;
    }

    /// Moves on to the next item of an array, or to the next key of an object.
    fn next_entry(&mut self) {
        if let Some(&Frame { members, is_array: true }) = self.stack.last() {
            self.slot = None;
            self.members = members;
            self.state = State::BeforeValue;
        } else {
            self.state = State::BeforeKey;
        }
    }

    /// Notes the kind of a value if it is wanted, and enters the `state` that reads it.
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
        match (self.state, self.slot) {
            (State::InKey, _) => append_up_to(&mut self.key, bytes, MAX_KEY_BYTES),
            (State::InText | State::InScalar, Some(slot)) => {
                append_up_to(&mut self.fields.value_mut(slot).raw, bytes, MAX_VALUE_BYTES);
            }
            _ => {}
        }
    }

    /// Reads a key, a value or a string in a payload, up to its closing quote.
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
            // Each wanted string may show that the rest of the record does not matter.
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
        let wanted = match self.stack.last() {
            Some(frame) => frame.members,
            None => &[],
        };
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

    /// Skips to the next string in a payload, or to the end of the payload.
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

/// Appends as much of `bytes` as keeps `buffer` within `limit`.
#[inline]
fn append_up_to(buffer: &mut Vec<u8>, bytes: &[u8], limit: usize) {
    let room = limit - buffer.len();
    buffer.extend_from_slice(&bytes[..bytes.len().min(room)]);
}
