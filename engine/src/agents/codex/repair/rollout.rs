//! Reads a rollout for its holes, and for the messages that were lost in them.

use std::ops::Range;

use crate::agents::codex::transcript::is_injected;
use crate::formats::interner::hash;
use crate::formats::transcript::{Base, Damage, Record, keep_first};
use crate::json::Json;
use crate::model::{Messages, SessionId, Time};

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

/// Who a message is from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Speaker {
    User,
    Model,
}

/// A message as the screen got it. A prompt's echo follows the model's copy, and a reply's echo comes before it.
#[derive(Clone)]
pub(super) struct Echo {
    pub speaker: Speaker,
    /// Where the message's text is in the file, as a JSON string.
    pub text: Range<u64>,
    text_hash: u64,
    pub line: u32,
    pub ordinal: Option<u64>,
}

/// An echo whose copy for the model is missing.
#[derive(Clone)]
pub(super) struct LostMessage {
    pub echo: Echo,
    /// The index of the hole where the copy should have been.
    pub hole: usize,
}

/// The echo of a reply whose copy for the model is yet to come.
struct AwaitedReply {
    echo: Echo,
    /// The index of the hole just after the echo, if one there may have held the copy.
    hole_after: Option<usize>,
}

impl AwaitedReply {
    /// What is lost if the copy never comes. `None` if no hole explains its absence.
    fn as_lost(&self) -> Option<LostMessage> {
        Some(LostMessage { hole: self.hole_after?, echo: self.echo.clone() })
    }
}

/// The outline of one rollout.
#[derive(Default)]
pub(super) struct Rollout {
    pub holes: Vec<Hole>,
    lost: Vec<LostMessage>,
    awaited_reply: Option<AwaitedReply>,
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
    /// The counts of the messages that are in the file, and so without the lost ones.
    pub messages: Messages,
    pub records: usize,
    pub prompts: usize,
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

    /// The messages that are lost if the file ends here.
    pub(super) fn lost_messages(&self) -> Vec<LostMessage> {
        let mut lost = self.lost.clone();
        if let Some(awaited) = &self.awaited_reply {
            lost.extend(awaited.as_lost());
        }
        lost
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

    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damaged_line.get_or_insert(damage.line);
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, payload, ordinal, at] = record.json.pick(["type", "payload", "ordinal", "timestamp"]);
        // A negative ordinal counts as none.
        let ordinal = ordinal.integer().and_then(|ordinal| u64::try_from(ordinal).ok());
        let is_header = self.records == 0 && kind.is("session_meta");

        let hole = self.add_hole_before(record, ordinal, is_header);
        if let Some(awaited) = &mut self.awaited_reply
            && awaited.echo.line == self.last_record_line
        {
            awaited.hole_after = hole;
        }
        self.advance_past(record, ordinal, at);

        let [payload_type, item, message, cwd, thread] = payload.pick(["type", "item", "message", "cwd", "thread_id"]);
        keep_first(&mut self.cwd, cwd);
        keep_first(&mut self.session, thread);
        match (kind.bytes().as_deref(), payload_type.bytes().as_deref()) {
            _ if is_header => {
                self.has_header = true;
                self.base = read_base(payload.get("history_base"));
            }
            (Some(b"response_item"), Some(b"message")) => self.read_message(record, payload),
            (Some(b"event_msg"), Some(b"user_message")) if message.is_string() => {
                self.add_echo(Echo::new(record, Speaker::User, message, ordinal), hole);
            }
            (Some(b"event_msg"), Some(b"item_completed")) => {
                if let Some(echo) = Echo::of_item(record, item, ordinal) {
                    self.add_echo(echo, hole);
                }
            }
            (Some(b"compacted"), _) => self.compact(),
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

    /// Reads the model's copy of a message.
    fn read_message(&mut self, record: &Record, payload: Json) {
        let [role, content] = payload.pick(["role", "content"]);
        let text = first_text(content);
        if role.is("user") && !text.and_then(Json::text).is_some_and(|text| is_injected(&text)) {
            self.unechoed_prompt = text.map(hash_text);
            self.prompts += 1;
        } else if role.is("assistant") {
            // After a hole, this may be a later reply than the awaited one, so the texts must agree.
            if let Some(awaited) = &self.awaited_reply
                && (awaited.hole_after.is_none() || Some(awaited.echo.text_hash) == text.map(hash_text))
            {
                self.awaited_reply = None;
            }
        } else {
            return;
        }

        if record.is_salvaged {
            self.messages.hidden += 1;
        } else {
            self.messages.loaded += 1;
        }
        // An earlier repair appended this message, so the echo that it names is no longer lost.
        if let Some(echo_offset) = record.json.get(RECOVERS_KEY).integer() {
            self.stop_awaiting_reply();
            self.lost.retain(|lost| lost.echo.text.start != echo_offset.cast_unsigned());
        }
    }

    /// Pairs an echo with the model's copy.
    ///
    /// `hole_before` is the hole just before the echo, if a record may have been lost in it.
    fn add_echo(&mut self, echo: Echo, hole_before: Option<usize>) {
        self.stop_awaiting_reply();
        if echo.speaker == Speaker::Model {
            self.awaited_reply = Some(AwaitedReply { echo, hole_after: None });
            return;
        }
        let has_copy = self.unechoed_prompt.take() == Some(echo.text_hash);
        if !has_copy && let Some(hole) = hole_before {
            self.lost.push(LostMessage { echo, hole });
        }
    }

    /// The awaited copy can no longer come. It counts as lost if a hole explains that.
    fn stop_awaiting_reply(&mut self) {
        if let Some(awaited) = self.awaited_reply.take() {
            self.lost.extend(awaited.as_lost());
        }
    }

    /// A compaction replaces all messages so far, so even the lost ones are no longer needed.
    fn compact(&mut self) {
        self.stop_awaiting_reply();
        self.messages = Messages { set_aside: self.messages.held() + self.lost.len() as u64, ..Messages::default() };
        self.lost.clear();
        if let Some(base) = &mut self.base {
            base.is_compacted = true;
        }
    }
}

impl Echo {
    fn new(record: &Record, speaker: Speaker, text: Json, ordinal: Option<u64>) -> Self {
        Self { speaker, text: record.range_of(text), text_hash: hash_text(text), line: record.line, ordinal }
    }

    /// The echo in the item of an `item_completed` event. `None` unless the item is a message with text.
    fn of_item(record: &Record, item: Json, ordinal: Option<u64>) -> Option<Self> {
        let [item_type, content] = item.pick(["type", "content"]);
        let speaker = match &*item_type.bytes()? {
            b"UserMessage" => Speaker::User,
            b"AgentMessage" => Speaker::Model,
            _ => return None,
        };
        Some(Self::new(record, speaker, first_text(content)?, ordinal))
    }
}

/// Reads the part of a header that names the file which this one continues.
fn read_base(history_base: Json) -> Option<Base> {
    let [id, length] = history_base.pick(["thread_id", "end_byte_offset"]);
    Some(Base { id: SessionId::parse(&id.text()?)?, length: length.integer()?.cast_unsigned(), is_compacted: false })
}

fn first_text(content: Json) -> Option<Json> {
    content.items().map(|block| block.get("text")).find(|text| text.is_string())
}

fn hash_text(text: Json) -> u64 {
    hash(&text.bytes().unwrap_or_default())
}
