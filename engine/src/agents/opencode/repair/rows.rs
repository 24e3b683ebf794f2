//! What is kept of a session's rows: a little of each message, and the flaws of those rows that have any.

use std::collections::BTreeMap;

use super::schema::{Fit, MESSAGE, PART, json_text};
use crate::formats::transcript::{MessageDigest, MessageHasher};
use crate::json::Json;

/// What a repair puts in the place of a part that it cannot recover.
pub(super) const NOTICE: &str = "[This part was damaged. paneward set it aside.]";

/// The fields of a message that decide what is loaded, and where a turn starts.
#[derive(Default)]
pub(super) struct MessageInfo {
    pub is_prompt: bool,
    pub is_reply: bool,
    /// For a reply, the prompt that it answers.
    pub parent: Option<String>,
    pub is_completed: bool,
    /// The model ended this reply by itself.
    pub has_finish: bool,
    /// No further reply follows this one in its turn.
    pub ends_turn: bool,
    /// It is the summary of a compaction that succeeded.
    pub is_summary: bool,
}

impl MessageInfo {
    fn read(data: Json) -> Self {
        let [role, parent, time, summary, finish, error] =
            data.pick(["role", "parentID", "time", "summary", "finish", "error"]);
        let is_completed = time.get("completed").is_set();
        let has_finish = finish.is_set() && !error.is_set();
        Self {
            is_prompt: role.is("user"),
            is_reply: role.is("assistant"),
            parent: parent.non_empty_text(),
            is_completed,
            has_finish,
            ends_turn: is_completed && !finish.is("tool-calls"),
            is_summary: summary.is_true() && has_finish,
        }
    }
}

/// The latest readable copy of a row in OpenCode's event log.
pub(super) struct LoggedCopy {
    pub fit: Fit,
    pub data: String,
    /// It was logged before its text or its tool had ended.
    pub is_draft: bool,
    /// A later event cannot be read, and may have been about the same row.
    pub may_be_outdated: bool,
}

/// A row that does not have its shape, or a part that is missing.
pub(super) struct Flaw {
    pub fit: Fit,
    /// The row is there, and its data is a JSON object.
    pub is_object: bool,
    /// The row's data with blanks for its faulty details, for a part that is only flawed.
    pub mended: Option<String>,
    pub copy: Option<LoggedCopy>,
}

impl Flaw {
    fn new(fit: Fit, data: Json) -> Self {
        Self { fit, is_object: data.is_object(), mended: None, copy: None }
    }
}

#[derive(Default)]
pub(super) struct Message {
    pub id: String,
    pub info: MessageInfo,
    pub flaw: Option<Flaw>,
    /// By the part's id.
    pub flawed_parts: BTreeMap<String, Flaw>,
    pub parts: usize,
    /// Some part holds what was said or done, or may have.
    has_content: bool,
    /// An earlier repair has replaced some part by the notice.
    has_notice: bool,
    /// The message asks for a compaction.
    pub is_compaction: bool,
    /// The first of the earlier messages that this compaction keeps.
    pub tail_start: Option<String>,
    part_digests: Vec<MessageDigest>,
    has_running_tool: bool,
}

impl Message {
    pub(super) fn read(id: String, data: Json) -> Self {
        let fit = MESSAGE.fit(data);
        let flaw = if fit == Fit::Sound { None } else { Some(Flaw::new(fit, data)) };
        Self { id, info: MessageInfo::read(data), flaw, ..Self::default() }
    }

    pub(super) fn add_part(&mut self, id: String, data: Json) {
        self.parts += 1;
        self.has_content |= is_content(data);
        self.note_compaction(data);
        let fit = PART.fit(data);
        if fit != Fit::Sound {
            let mended = if fit == Fit::Flawed { Some(PART.mend(data)) } else { None };
            self.flawed_parts.insert(id, Flaw { mended, ..Flaw::new(fit, data) });
        } else if data.get("text").is(NOTICE) {
            self.has_notice = true;
        }
    }

    /// Only what was said and done counts. OpenCode later adds synthetic parts to a prompt, and marks to a tool's part.
    pub(super) fn digest_part(&mut self, part: Json) {
        let [kind, text, is_synthetic, tool, state] = part.pick(["type", "text", "synthetic", "tool", "state"]);
        let mut hasher = MessageHasher::new(&kind.text().unwrap_or_default());
        if kind.is("text") && !is_synthetic.is_true() {
            hasher.add(text);
        } else if kind.is("tool") {
            self.has_running_tool |= is_draft(part);
            let [input, output, error] = state.pick(["input", "output", "error"]);
            for value in [tool, input, output, error] {
                hasher.add(value);
            }
        } else {
            return;
        }
        self.part_digests.push(hasher.finish());
    }

    pub(super) fn is_settled_reply(&self) -> bool {
        self.info.is_reply && self.info.is_completed && !self.has_running_tool
    }

    /// The parts of a reply that was cut short may be written after it is completed, so they are left out.
    pub(super) fn take_digest(&mut self) -> MessageDigest {
        let mut hasher = MessageHasher::new(if self.info.is_prompt { "user" } else { "assistant" });
        if self.info.is_prompt || self.info.has_finish {
            for digest in std::mem::take(&mut self.part_digests) {
                hasher.add_digest(digest);
            }
        }
        hasher.finish()
    }

    fn note_compaction(&mut self, part: Json) {
        if part.get("type").is("compaction") {
            self.is_compaction = true;
            self.tail_start = part.get("tail_start_id").non_empty_text();
        }
    }

    /// Whether the message should have content, and has none. Only the event log can say if it ever had.
    fn lacks_content(&self) -> bool {
        !self.has_content && (self.info.is_prompt || self.info.has_finish)
    }

    /// False if the message has lost content for good, apart from what its flaws may show. A finished reply may be
    /// empty, but OpenCode gives each at least the part that starts its step.
    pub(super) fn seems_whole(&self) -> bool {
        let has_lost_all_parts = self.lacks_content() && self.parts == 0 && self.flawed_parts.is_empty();
        !self.has_notice && !has_lost_all_parts
    }

    pub(super) fn is_suspect(&self) -> bool {
        self.flaw.is_some() || !self.flawed_parts.is_empty() || self.lacks_content()
    }

    /// Takes the logged copy of the message, or of one of its parts.
    pub(super) fn add_copy(&mut self, id: String, data: Json, may_be_outdated: bool) {
        let copy = |fit| Some(LoggedCopy { fit, data: json_text(data), is_draft: is_draft(data), may_be_outdated });
        if id == self.id {
            let Some(flaw) = &mut self.flaw else { return };
            flaw.copy = copy(MESSAGE.fit(data));
            if flaw.fit < Fit::Flawed {
                self.info = MessageInfo::read(data);
            }
        } else if let Some(flaw) = self.flawed_parts.get_mut(&id) {
            flaw.copy = copy(PART.fit(data));
            self.note_compaction(data);
        } else if self.lacks_content() && is_content(data) {
            let missing = Flaw { fit: Fit::Ruined, is_object: false, mended: None, copy: copy(PART.fit(data)) };
            self.flawed_parts.insert(id, missing);
        }
    }
}

/// Whether a part is anything but OpenCode's own bookkeeping.
fn is_content(part: Json) -> bool {
    let kind = part.get("type");
    !["step-start", "step-finish", "snapshot", "patch", "retry"].iter().any(|bookkeeping| kind.is(bookkeeping))
}

/// OpenCode logs a text as empty when it starts to stream, and a tool's part at each step.
fn is_draft(part: Json) -> bool {
    let [text, time, state] = part.pick(["text", "time", "state"]);
    let status = state.get("status");
    let is_streaming = text.is_set() && !time.get("end").is_set() && (time.is_set() || text.is(""));
    is_streaming || status.is("pending") || status.is("running")
}
