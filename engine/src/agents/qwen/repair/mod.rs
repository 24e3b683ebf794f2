//! Diagnoses, repairs and rewinds a Qwen Code transcript.
//!
//! Each record names its parent, so the records form a `tree`. Qwen Code resumes by loading the chain from the file's
//! last record up to the root, and stops at the first parent that it cannot find. The `diagnosis` compares the chain
//! that it would load with the one that was intended, both from `chains`, and `rejoin` plans what closes the gaps.

mod chains;
mod diagnosis;
mod rejoin;
mod tree;

use super::Qwen;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating,
};
use crate::json::Json;
use crate::model::SessionId;
use tree::Tree;

impl Repair for Qwen {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Tree>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<Tree>::default())
    }

    fn is_bookkeeping(&self, record: Json) -> bool {
        let [kind, subtype] = record.pick(["type", "subtype"]);
        kind.is("system") && !tree::may_change_history(&subtype.text().unwrap_or_default())
    }
}

impl Outline for Tree {
    fn add_record(&mut self, record: &Record) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.read_damage(damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn diagnose(&self, _length: u64) -> Diagnosis {
        diagnosis::diagnose(self)
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        rejoin::plan(self, length, session)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind_by_truncating(&self.diagnose(length), turns, keep)
    }
}

/// Nothing is folded, since a rewind may go back to any record. A count parses only what was appended, and walks the rest.
impl FoldingOutline for Tree {
    fn add_record(&mut self, record: &Record, _window: usize) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.read_damage(damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn count(&self, _length: u64) -> Option<Diagnosis> {
        Some(diagnosis::diagnose(self))
    }
}
