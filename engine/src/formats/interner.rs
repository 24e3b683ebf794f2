//! Numbers strings in the order in which they are first seen, at a few bytes each beyond their own.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The table is only ever looked up, so its order cannot show.
#[derive(Default)]
pub(crate) struct Interner {
    table: HashTable<u32>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

pub(crate) fn hash(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

fn slice<'a>(text: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let index = number as usize;
    &text[index.checked_sub(1).map_or(0, |previous| ends[previous])..ends[index]]
}

impl Interner {
    pub(crate) fn number(&mut self, wanted: &[u8]) -> u32 {
        let Self { table, text, ends } = self;
        let known = |&number: &u32| slice(text, ends, number);
        match table.entry(hash(wanted), |number| known(number) == wanted, |number| hash(known(number))) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                text.extend_from_slice(wanted);
                ends.push(text.len());
                *entry.insert(ends.len() as u32 - 1).get()
            }
        }
    }

    pub(crate) fn find(&self, wanted: &[u8]) -> Option<u32> {
        self.table.find(hash(wanted), |&number| self.bytes(number) == wanted).copied()
    }

    pub(crate) fn bytes(&self, number: u32) -> &[u8] {
        slice(&self.text, &self.ends, number)
    }

    pub(crate) fn text(&self, number: u32) -> String {
        String::from_utf8_lossy(self.bytes(number)).into_owned()
    }

    /// As a JSON string that decodes to the same bytes, lone surrogates included.
    pub(crate) fn json(&self, number: u32) -> String {
        let (mut json, mut rest) = (String::new(), self.bytes(number));
        while let Some(chunk) = rest.utf8_chunks().next() {
            let quoted = serde_json::Value::from(chunk.valid()).to_string();
            json += &quoted[1..quoted.len() - 1];
            rest = match rest[chunk.valid().len()..] {
                [_, high, low, ref rest @ ..] => {
                    json += &format!("\\u{:04x}", 0xd000 | u32::from(high & 0x3f) << 6 | u32::from(low & 0x3f));
                    rest
                }
                _ => &[],
            };
        }
        format!("\"{json}\"")
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }
}
