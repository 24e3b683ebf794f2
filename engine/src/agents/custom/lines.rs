//! A transcript of unknown format. Each of its lines counts as a message, and is proven by its bytes.

use super::Custom;
use crate::formats::transcript::{
    About, Damage, Diagnosis, Edit, Effect, Finding, FoldingOutline, Format, Message, MessageDigest, Mode, NoRewind,
    Outline, Record, Repair, Rewind, TextLine, TurnStart,
};
use crate::json::Json;
use crate::model::{Messages, SessionId};

impl Format for Custom {
    fn owns(&self, _record: Json) -> bool {
        false
    }

    fn message<'a>(&self, _record: Json<'a>) -> Option<Message<'a>> {
        None
    }

    fn describe(&self, _record: Json, _about: &mut About) {}
}

impl Repair for Custom {
    fn is_plain_text(&self) -> bool {
        true
    }

    fn new_outline(&self) -> Box<dyn Outline> {
        Box::new(Lines::default())
    }

    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        Some(Box::new(Lines::default()))
    }
}

#[derive(Default)]
struct Lines {
    count: u64,
    digests: Vec<MessageDigest>,
    /// How many of the file's bytes the counted lines hold.
    counted_bytes: u64,
}

impl Lines {
    fn add(&mut self, line: &TextLine) {
        // A line without its end may still grow, and zeros are what a power cut leaves.
        if !line.is_ended || line.bytes.contains(&0) {
            return;
        }
        self.count += 1;
        self.counted_bytes += line.bytes.len() as u64 + 1;
        if line.wants_digest {
            self.digests.push(MessageDigest::of_text("line", line.bytes));
        }
    }

    /// Bytes that no line accounts for are not proven, so they make the count uncertain.
    fn diagnosis(&self, length: u64) -> Diagnosis {
        let uncounted = (length > self.counted_bytes).then(|| Finding::new(Mode::UnknownRecord, Effect::Unknown, None));
        Diagnosis {
            findings: uncounted.into_iter().collect(),
            messages: Messages { loaded: self.count, ..Messages::default() },
            entries: self.count as usize,
            ..Diagnosis::default()
        }
    }
}

impl Outline for Lines {
    fn add_text_line(&mut self, line: &TextLine) {
        self.add(line);
    }

    fn add_record(&mut self, _record: &Record) {}

    fn add_damage(&mut self, _damage: &Damage) {}

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn diagnose(&self, length: u64) -> Diagnosis {
        self.diagnosis(length)
    }

    fn repair(&self, length: u64, _session: Option<&SessionId>) -> Edit {
        Edit::replacing(length, Vec::new())
    }

    fn rewind(&self, _length: u64, _turns: &[TurnStart], _keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        Err(NoRewind::UnknownFormat)
    }
}

impl FoldingOutline for Lines {
    fn add_text_line(&mut self, line: &TextLine) {
        self.add(line);
    }

    fn add_record(&mut self, _record: &Record, _window: usize) {}

    fn add_damage(&mut self, _damage: &Damage) {}

    fn take_digests(&mut self) -> Vec<MessageDigest> {
        std::mem::take(&mut self.digests)
    }

    fn count(&self, length: u64) -> Option<Diagnosis> {
        Some(self.diagnosis(length))
    }
}
