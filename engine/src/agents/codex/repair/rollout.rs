//! Reads a rollout for its history, its holes, and the messages that were lost in them.

use std::ops::Range;

use super::bare::{BareKind, BareRecord, directory_in};
use super::digests;
use super::echo::{Echo, Speaker, first_text, hash_text};
use super::history::{Condition, History, Replay, Step};
use super::images::{InvalidImage, invalid_images};
use super::unknown::unknown_in;
use crate::agents::codex::transcript::is_injected;
use crate::formats::transcript::{Base, Damage, Finding, MessageDigest, Record, keep_first};
use crate::json::Json;
use crate::model::{SessionId, Time};

/// The key under which a message that a repair has appended gives the offset of its echo's text.
pub(super) const RECOVERS_KEY: &str = "paneward_recovers";

/// The bytes between two records, where they are more than a line end or where a record is missing.
pub(super) struct Hole {
    pub range: Range<u64>,
    /// The first damaged line, if there is damage.
    pub damaged_line: Option<u32>,
    /// The line of a record that shares its line with the damage.
    pub swallowed_line: Option<u32>,
    /// The ordinal of the record after the hole.
    pub next_ordinal: Option<u64>,
    /// The ordinals on its two sides show that a record is missing.
    pub skips_ordinal: bool,
}

/// An echo whose copy for the model is missing.
pub(super) struct LostMessage {
    pub echo: Echo,
    /// The index of the hole where the copy should have been.
    pub hole: usize,
    /// The index of its step in the history.
    pub step: usize,
}

/// The outline of one rollout.
#[derive(Default)]
pub(super) struct Rollout {
    pub holes: Vec<Hole>,
    lost: Vec<LostMessage>,
    /// The echo in the last record, if that is a reply's. The model's copy is to follow.
    last_reply_echo: Option<Echo>,
    /// The last of `lost` is a reply whose copy may yet come, since the hole after its echo may have held another record.
    awaits_reply: bool,
    /// The hash of the latest prompt, until its echo comes.
    unechoed_prompt: Option<u64>,

    /// The first damaged line since the last record.
    damaged_line: Option<u32>,
    /// Where the last record ends, before its LF.
    pub last_record_end: u64,
    pub last_record_line: u32,
    was_last_record_salvaged: bool,
    last_ordinal: Option<u64>,
    /// How many records without an ordinal have followed the last that has one.
    unnumbered_records: u64,

    pub has_header: bool,
    pub base: Option<Base>,
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub first_time: Option<Time>,
    pub last_time: Time,
    pub history: History,
    /// Each with the index of the step that holds it.
    images: Vec<(usize, InvalidImage)>,
    pub bare_records: Vec<BareRecord>,
    /// The first record that may change the history in an unknown way.
    pub unknown: Option<Finding>,
    is_in_turn: bool,
    pub records: usize,
    pub prompts: usize,
    pub digests: Vec<MessageDigest>,
}

impl Rollout {
    /// The ordinal that the next record should have. `None` if the file does not number its records.
    pub(super) fn next_ordinal(&self) -> Option<u64> {
        Some(self.last_ordinal? + 1 + self.unnumbered_records)
    }

    /// Whether the file numbers its records and its last record has no number, which Codex refuses.
    pub(super) fn lacks_last_ordinal(&self) -> bool {
        self.last_ordinal.is_some() && self.unnumbered_records > 0
    }

    /// The lost messages that a resume needs. One that was compacted is not needed, nor is a reply that was rolled back.
    pub(super) fn lost_messages<'a>(&'a self, replay: &'a Replay) -> impl Iterator<Item = &'a LostMessage> {
        self.lost
            .iter()
            .filter(|lost| replay.repaired.includes(lost.step) || replay.repaired.has_rolled_back(lost.step))
    }

    /// The invalid images that a resume would come across.
    pub(super) fn invalid_images<'a>(&'a self, replay: &'a Replay) -> impl Iterator<Item = &'a InvalidImage> {
        self.images.iter().filter(|(step, _)| replay.repaired.includes(*step)).map(|(_, image)| image)
    }

    pub(super) fn has_bare_header(&self) -> bool {
        self.bare_records.first().is_some_and(|first| matches!(first.kind, BareKind::Header))
    }

    /// The hole between the last record and the end of a file of `length` bytes.
    pub(super) fn final_hole(&self, length: u64) -> Option<Hole> {
        self.hole_before(length, None, None)
    }

    /// The hole between the last record and the offset `end`. The other arguments describe the record that starts
    /// there.
    fn hole_before(&self, end: u64, swallowed_line: Option<u32>, next_ordinal: Option<u64>) -> Option<Hole> {
        let skips_ordinal = match (next_ordinal, self.next_ordinal()) {
            (Some(found), Some(expected)) => found > expected,
            _ => false,
        };
        let swallowed_line = if self.was_last_record_salvaged { Some(self.last_record_line) } else { swallowed_line };
        let damaged_line = self.damaged_line.or(swallowed_line);
        if damaged_line.is_none() && !skips_ordinal {
            return None;
        }
        Some(Hole { range: self.last_record_end..end, damaged_line, swallowed_line, next_ordinal, skips_ordinal })
    }

    /// Folds the history if a turn has just begun. A lost message may yet be replaced, so it keeps its step.
    pub(super) fn fold_before_new_turn(&mut self, window: usize) {
        if self.lost.is_empty() && self.history.fold_before_new_turn(window) {
            self.images.clear();
        }
    }

    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damaged_line.get_or_insert(damage.line);
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, payload, ordinal, at] = record.json.pick(["type", "payload", "ordinal", "timestamp"]);
        // A negative ordinal counts as none.
        let ordinal = ordinal.integer().and_then(|ordinal| u64::try_from(ordinal).ok());
        let bare = if payload.is_present() { None } else { BareRecord::read(record, speaker_of(record.json)) };
        let is_bare_header = bare.as_ref().is_some_and(|bare| matches!(bare.kind, BareKind::Header));
        let is_header = self.records == 0 && (kind.is("session_meta") || is_bare_header);

        let hole = self.add_hole_before(record, ordinal, is_header);
        if let Some(echo) = self.last_reply_echo.take()
            && let Some(hole) = hole
        {
            self.add_lost(echo, hole);
            self.awaits_reply = true;
        }
        self.advance_past(record, ordinal, at);
        self.has_header |= is_header;
        if let Some(bare) = bare {
            self.read_bare(record, bare);
            return;
        }

        let [cwd, thread] = payload.pick(["cwd", "thread_id"]);
        keep_first(&mut self.cwd, cwd);
        keep_first(&mut self.session, thread);
        if self.unknown.is_none() {
            let unknown = unknown_in(kind, payload, self.is_in_turn);
            self.unknown = unknown.map(|what| Finding::unknown_record(record.line, what));
        }
        let condition = if record.is_salvaged || record.has_bom { Condition::Damaged } else { Condition::Whole };
        match kind.bytes().as_deref() {
            _ if is_header => self.base = read_base(payload.get("history_base")),
            Some(b"response_item") => self.read_item(record, payload, condition),
            Some(b"event_msg") => match Echo::of_event(record, payload, ordinal) {
                Some((echo, text)) => {
                    let digest = record.wants_digest.then(|| digests::of_echo(echo.speaker, text));
                    self.add_echo(Echo { digest, ..echo }, hole);
                }
                None => self.read_event(payload, condition),
            },
            Some(b"compacted") => self.read_compaction(record, payload, condition),
            _ => {}
        }
    }

    /// Notes any hole before a record. Returns the hole's index if a record may have been lost in it.
    fn add_hole_before(&mut self, record: &Record, ordinal: Option<u64>, is_header: bool) -> Option<usize> {
        // Codex cannot read a record after a byte-order mark either.
        let swallowed_line = if record.is_salvaged || record.has_bom { Some(record.line) } else { None };
        let hole = match self.hole_before(record.range_of(record.json).start, swallowed_line, ordinal) {
            Some(hole) => hole,
            // The header has been cut out of the file.
            None if self.records == 0 && !is_header => Hole {
                range: 0..record.range.start,
                damaged_line: None,
                swallowed_line: None,
                next_ordinal: ordinal,
                skips_ordinal: false,
            },
            None => return None,
        };
        // Without ordinals, any damage may have been a record.
        let may_have_held_record = hole.skips_ordinal || ordinal.is_none();
        self.holes.push(hole);
        if may_have_held_record { Some(self.holes.len() - 1) } else { None }
    }

    /// Makes `record` the last record.
    fn advance_past(&mut self, record: &Record, ordinal: Option<u64>, timestamp: Json) {
        self.records += 1;
        self.last_record_end = record.range.end;
        self.last_record_line = record.line;
        self.was_last_record_salvaged = record.is_salvaged;
        self.damaged_line = None;
        if ordinal.is_some() {
            self.last_ordinal = ordinal;
            self.unnumbered_records = 0;
        } else {
            self.unnumbered_records += 1;
        }
        if let Some(text) = timestamp.text()
            && let Ok(time) = text.parse()
        {
            self.first_time.get_or_insert(time);
            self.last_time = time;
        }
    }

    fn read_bare(&mut self, record: &Record, bare: BareRecord) {
        match bare.kind {
            BareKind::Header => keep_first(&mut self.session, record.json.get("id")),
            BareKind::State => {}
            BareKind::Item(_) => {
                self.cwd = self.cwd.take().or_else(|| directory_in(record.json));
                self.read_item(record, record.json, Condition::Damaged);
            }
        }
        self.bare_records.push(bare);
    }

    /// Reads one item of the model's input.
    fn read_item(&mut self, record: &Record, item: Json, condition: Condition) {
        let images = invalid_images(record, item);
        let speaker = speaker_of(item);
        if speaker.is_none() && record.wants_digest {
            self.digests.extend(digests::of_tool_item(item));
        }
        let step = match speaker {
            Some(speaker) => {
                let lost_before = self.lost.len();
                self.pair_with_echo(record, speaker, first_text(item.get("content")).map(hash_text));
                // A message that was taken for lost has its echo's place among the digests.
                if record.wants_digest && self.lost.len() == lost_before {
                    self.digests.push(digests::of_message(speaker, item));
                }
                self.history.push(Step::Message(speaker), condition)
            }
            None if images.is_empty() => return,
            None => self.history.push(Step::Item, condition),
        };
        self.images.extend(images.into_iter().map(|image| (step, image)));
    }

    fn pair_with_echo(&mut self, record: &Record, speaker: Speaker, text_hash: Option<u64>) {
        if speaker == Speaker::User {
            self.unechoed_prompt = text_hash;
            self.prompts += 1;
        } else if self.awaits_reply
            && let Some(found) = self.lost.pop_if(|lost| Some(lost.echo.text_hash) == text_hash)
        {
            self.history.note_replaced(found.step);
            self.awaits_reply = false;
        }
        // An earlier repair appended this message, so the echo that it names is no longer lost.
        if let Some(echo_offset) = record.json.get(RECOVERS_KEY).integer() {
            self.awaits_reply = false;
            for found in self.lost.extract_if(.., |lost| lost.echo.text.start == echo_offset.cast_unsigned()) {
                self.history.note_replaced(found.step);
            }
        }
    }

    /// Pairs an echo with the model's copy.
    ///
    /// `hole_before` is the hole just before the echo, if a record may have been lost in it.
    fn add_echo(&mut self, echo: Echo, hole_before: Option<usize>) {
        self.awaits_reply = false;
        if echo.speaker == Speaker::Model {
            self.last_reply_echo = Some(echo);
            return;
        }
        let has_copy = self.unechoed_prompt.take() == Some(echo.text_hash);
        if !has_copy && let Some(hole) = hole_before {
            self.add_lost(echo, hole);
        }
    }

    fn add_lost(&mut self, echo: Echo, hole: usize) {
        let step = self.history.push(Step::Message(echo.speaker), Condition::Damaged);
        self.digests.extend(echo.digest);
        self.lost.push(LostMessage { echo, hole, step });
    }

    fn read_event(&mut self, payload: Json, condition: Condition) {
        let [event, turns] = payload.pick(["type", "num_turns"]);
        match event.bytes().as_deref() {
            Some(b"task_started" | b"turn_started") => {
                self.is_in_turn = true;
                self.history.push(Step::TurnStart, condition);
            }
            Some(b"task_complete" | b"turn_complete" | b"turn_aborted") => self.is_in_turn = false,
            Some(b"thread_rolled_back") => {
                let prompts = turns.integer().and_then(|turns| u64::try_from(turns).ok()).unwrap_or(0);
                self.history.push(Step::Rollback { prompts }, condition);
            }
            _ => {}
        }
    }

    fn read_compaction(&mut self, record: &Record, payload: Json, condition: Condition) {
        self.awaits_reply = false;
        let items = payload.get("replacement_history");
        let messages = items.items().filter_map(speaker_of).count() as u64;
        let compaction = if items.is_set() { Step::Compaction { messages } } else { Step::UnlistedCompaction };
        let step = self.history.push(compaction, condition);
        if record.wants_digest {
            self.digests.push(digests::of_compaction(payload));
        }
        self.images.extend(invalid_images(record, items).into_iter().map(|image| (step, image)));
    }
}

/// Who an item is from. `None` unless it is a prompt or a reply.
fn speaker_of(item: Json) -> Option<Speaker> {
    let [kind, role, content] = item.pick(["type", "role", "content"]);
    let is_context = || first_text(content).and_then(Json::text).is_some_and(|text| is_injected(&text));
    match role.bytes().as_deref() {
        _ if !kind.is("message") => None,
        Some(b"user") if !is_context() => Some(Speaker::User),
        Some(b"assistant") => Some(Speaker::Model),
        _ => None,
    }
}

/// Reads the part of a header that names the file which this one continues.
fn read_base(history_base: Json) -> Option<Base> {
    let [id, length] = history_base.pick(["thread_id", "end_byte_offset"]);
    Some(Base { id: SessionId::parse(&id.text()?)?, length: length.integer()?.cast_unsigned(), is_compacted: false })
}
