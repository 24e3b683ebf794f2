//! Diagnoses, repairs and rewinds a Codex transcript, which Codex calls a rollout.
//!
//! Records are numbered by their *ordinal*, so a lost one leaves a gap in the numbers. Forks and the index for the
//! screen point into the file by byte offset. A repair therefore overwrites damage in place or appends, and moves
//! nothing.
//!
//! Each message is logged twice: as the model's input, and as an *echo* for the screen. A lost one is rebuilt from its
//! echo.

mod bare;
mod diagnosis;
mod digests;
mod echo;
mod history;
mod images;
mod refill;
mod rollout;
mod unknown;

use super::Codex;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating,
};
use crate::json::Json;
use crate::model::SessionId;
use rollout::Rollout;

impl Repair for Codex {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Rollout>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<Rollout>::default())
    }

    fn is_bookkeeping(&self, record: Json) -> bool {
        let [kind, payload] = record.pick(["type", "payload"]);
        let is_event = |event: &str| kind.is("event_msg") && payload.get("type").is(event);
        ["thread_settings_applied", "thread_name_updated", "token_count"].into_iter().any(is_event)
    }
}

impl Outline for Rollout {
    fn add_record(&mut self, record: &Record) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.read_damage(damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn diagnose(&self, length: u64) -> Diagnosis {
        diagnosis::diagnose(self, length)
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        refill::plan(self, length, session)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind_by_truncating(&self.diagnose(length), turns, keep)
    }
}

impl FoldingOutline for Rollout {
    fn add_record(&mut self, record: &Record, window: usize) {
        self.read_record(record);
        self.fold_before_new_turn(window);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.read_damage(damage);
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn count(&self, length: u64) -> Option<Diagnosis> {
        (!self.history.needs_folded_steps()).then(|| diagnosis::diagnose(self, length))
    }
}
