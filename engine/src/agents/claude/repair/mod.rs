//! Diagnoses, repairs and rewinds a Claude Code transcript.
//!
//! Each record names its parent, so the records form a `tree`. Claude Code resumes by loading one `branch` of it, from
//! a leaf up to the root, so one lost record can hide everything before it. The `diagnosis` compares the branch that
//! would be `loaded` with the one that was `intended`, and `rejoin` plans the records that close the gaps.

mod bookkeeping;
mod branch;
mod diagnosis;
mod folding;
mod intended;
mod loaded;
mod rejoin;
mod tree;
mod unknown;

use super::Claude;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating,
};
use crate::json::Json;
use crate::model::SessionId;
use folding::FoldingTree;
use tree::Tree;

impl Repair for Claude {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Tree>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<FoldingTree>::default())
    }

    fn is_bookkeeping(&self, record: Json) -> bool {
        bookkeeping::is_bookkeeping(record)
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
