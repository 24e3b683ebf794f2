//! Diagnoses, repairs and rewinds a Copilot log.
//!
//! Copilot replays its events in order. It passes over a line that it cannot parse without a warning, and then writes
//! the log anew without that line, so a whole record that shares it is lost for good. It refuses a log without its
//! header, or with a message that lacks a field.

mod events;

use super::Copilot;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating,
};
use crate::json::Json;
use crate::model::SessionId;
use events::Events;

impl Repair for Copilot {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Events>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<Events>::default())
    }

    fn is_bookkeeping(&self, record: Json) -> bool {
        let kinds = ["session.model_change", "session.resume", "session.shutdown", "session.usage_checkpoint"];
        kinds.into_iter().any(|kind| record.get("type").is(kind))
    }
}

impl Outline for Events {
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
        self.diagnosis()
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        self.plan_repair(length, session)
    }

    fn rewind(&self, _length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind_by_truncating(&self.diagnosis(), turns, keep)
    }
}

/// Nothing is kept of a sound record, so there is nothing to fold.
impl FoldingOutline for Events {
    fn add_record(&mut self, record: &Record, _window: usize) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.read_damage(damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        Outline::take_digests(self)
    }

    fn count(&self, _length: u64) -> Option<Diagnosis> {
        Some(self.diagnosis())
    }
}
