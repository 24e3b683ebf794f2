//! Diagnoses, repairs and rewinds a Gemini CLI transcript.
//!
//! The transcript is a `log` of edits to a list of messages, the `history`. Gemini CLI resumes by replaying it, and skips
//! each line that it cannot parse. The `diagnosis` compares that replay with one of all the whole records, and `rewrite`
//! plans the file in which the two agree.

mod diagnosis;
mod history;
mod log;
mod rewrite;

use super::transcript::NOTICE_TYPES;
use super::{Gemini, texts};
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, FoldingOutline, MessageDigest, NoRewind, Outline, Record, Repair, Rewind, TurnStart,
    rewind_by_truncating, text_of,
};
use crate::json::Json;
use crate::model::SessionId;
use log::Log;

impl Repair for Gemini {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<Log>::default()
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::<Log>::default())
    }

    /// A resume names the session again, renews the context, and restates the messages as it has loaded them.
    fn is_bookkeeping(&self, record: Json) -> bool {
        let [kind, content, set, patch] = record.pick(["type", "content", "$set", "$patch"]);
        NOTICE_TYPES.iter().any(|notice| kind.is(notice))
            || (kind.is("user")
                && text_of(content).is_some_and(|text| texts::is_context(&text))
                && part_after_context(content).is_none())
            || (set.is_object() && !set.get("messages").is_present())
            || (patch.is_object() && !patch.get("removeIds").is_present())
    }
}

/// The first part of a message that has text of the user's.
fn part_after_context(content: Json<'_>) -> Option<Json<'_>> {
    content.items().find(|part| part.get("text").non_empty_text().is_some_and(|text| !texts::is_context(text.trim())))
}

impl Outline for Log {
    fn add_record(&mut self, record: &Record) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.damage.push(damage.clone());
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn diagnose(&self, length: u64) -> Diagnosis {
        diagnosis::diagnose(self, length)
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        rewrite::plan(self, length, session)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        rewind_by_truncating(&self.diagnose(length), turns, keep)
    }
}

/// Nothing is folded, since an edit may name any message. A count parses only what was appended, and walks the rest.
impl FoldingOutline for Log {
    fn add_record(&mut self, record: &Record, _window: usize) {
        self.read_record(record);
    }

    fn add_damage(&mut self, damage: &Damage) {
        self.damage.push(damage.clone());
    }

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn count(&self, length: u64) -> Option<Diagnosis> {
        Some(diagnosis::diagnose(self, length))
    }
}
