//! Diagnoses, repairs and rewinds a pi transcript.
//!
//! pi skips each line that it cannot parse, and loads the *path* from the last record back through each one's parent.
//! A lost record therefore takes all before it along, without a warning. A repair joins the path up again.

mod diagnosis;
mod path;
mod rewrite;
mod tree;

use super::Pi;
use super::transcript::BOOKKEEPING;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating,
};
use crate::json::Json;
use crate::model::SessionId;
use tree::Tree;

impl Repair for Pi {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Tree>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<Tree>::default())
    }

    /// An extension's own record may hold its work.
    fn is_bookkeeping(&self, record: Json) -> bool {
        record.get("type").text().is_some_and(|kind| kind != "custom" && BOOKKEEPING.contains(&&*kind))
    }
}

impl Outline for Tree {
    fn add_record(&mut self, record: &Record) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.damage.push(damage.clone());
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn diagnose(&self, _length: u64) -> Diagnosis {
        diagnosis::diagnose(self)
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        rewrite::plan(self, length, session)
    }

    fn rewind(&self, _length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind_by_truncating(&diagnosis::diagnose(self), turns, keep)
    }
}

/// The user can go back to any record, so none is folded. A count still parses only what was appended.
impl FoldingOutline for Tree {
    fn add_record(&mut self, record: &Record, _window: usize) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        Outline::add_damage(self, damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        Outline::take_digests(self)
    }

    fn count(&self, _length: u64) -> Option<Diagnosis> {
        Some(diagnosis::diagnose(self))
    }
}
