//! Diagnoses, repairs and rewinds Amplifier's `transcript.jsonl`.
//!
//! The transcript is a plain list of messages, called its `entries`. A model's API refuses it unless each tool call is
//! followed by its result, and the last result of a turn by a reply.

mod diagnosis;
mod entries;
mod rewind;
mod rewrite;

use super::Amplifier;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
};
use crate::json::Json;
use crate::model::SessionId;
use entries::Entries;

impl Repair for Amplifier {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Entries>::default()
    }

    /// Only the log of events has bookkeeping.
    fn is_bookkeeping(&self, record: Json) -> bool {
        record.get("event").text().is_some_and(|event| event.starts_with("session:") && event != "session:fork")
    }
}

impl Outline for Entries {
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

    fn repair(&self, length: u64, _session: Option<&SessionId>) -> Edit {
        rewrite::repair(self, length)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind::plan(self, length, turns, keep)
    }
}
