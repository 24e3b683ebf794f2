//! Gives each distinct string a number, in the order in which the strings are first seen.
//!
//! All strings share one buffer, so each costs only a few bytes beyond its own length.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

#[derive(Default)]
pub(crate) struct Interner {
    /// The numbers, by the hash of their strings. The table is never iterated, so its order cannot leak out.
    table: HashTable<u32>,
    /// All strings, one after another.
    text: Vec<u8>,
    /// For each number, where its string ends in `text`.
    ends: Vec<usize>,
}

/// A hash that is the same in every run.
pub(crate) fn hash(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

fn string_at<'a>(text: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let index = number as usize;
    let start = if index == 0 { 0 } else { ends[index - 1] };
    &text[start..ends[index]]
}

impl Interner {
    /// The number of a string, which is added if it is new.
    pub(crate) fn number(&mut self, wanted: &[u8]) -> u32 {
        let Self { table, text, ends } = self;
        let string_of = |&number: &u32| string_at(text, ends, number);
        match table.entry(hash(wanted), |number| string_of(number) == wanted, |number| hash(string_of(number))) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let number = ends.len() as u32;
                text.extend_from_slice(wanted);
                ends.push(text.len());
                entry.insert(number);
                number
            }
        }
    }

    /// The number of a string, if it has one.
    pub(crate) fn find(&self, wanted: &[u8]) -> Option<u32> {
        self.table.find(hash(wanted), |&number| self.bytes(number) == wanted).copied()
    }

    pub(crate) fn bytes(&self, number: u32) -> &[u8] {
        string_at(&self.text, &self.ends, number)
    }

    /// The string, with replacement characters for whatever is not UTF-8.
    pub(crate) fn text(&self, number: u32) -> String {
        String::from_utf8_lossy(self.bytes(number)).into_owned()
    }

    /// The string as JSON that decodes to the same bytes, lone surrogates included.
    pub(crate) fn json(&self, number: u32) -> String {
        let mut escaped = String::new();
        let mut rest = self.bytes(number);
        while let Some(chunk) = rest.utf8_chunks().next() {
            let quoted = serde_json::Value::from(chunk.valid()).to_string();
            escaped += &quoted[1..quoted.len() - 1];

            // In a decoded JSON string, whatever is not UTF-8 is a lone surrogate of three bytes.
            let [_, high, low, after_surrogate @ ..] = &rest[chunk.valid().len()..] else { break };
            let surrogate = 0xd000 | (u32::from(high & 0x3f) << 6) | u32::from(low & 0x3f);
            escaped += &format!("\\u{surrogate:04x}");
            rest = after_surrogate;
        }
        format!("\"{escaped}\"")
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }
}
