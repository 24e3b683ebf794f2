//! Replays a transcript twice over: as Gemini CLI reads it, and with every record that is whole.

use std::ops::Range;

use super::history::History;
use super::part_after_context;
use crate::agents::gemini::transcript::NOTICE_TYPES;
use crate::agents::gemini::{Gemini, texts};
use crate::formats::interner::Interner;
use crate::formats::transcript::{Damage, Finding, MessageDigest, MessageHasher, Record, Repair, text_of};
use crate::json::{Json, Tape};

/// The levels of a message that are read: down to the id of a part's call.
const MESSAGE_DEPTH: usize = 4;
const PATCH_KEYS: [&str; 6] = ["updates", "removeIds", "orderIds", "id", "content", "toolCalls"];

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    Prompt,
    /// A prompt that starts with `/` or `?`. A resume takes it for a command, and leaves it out.
    CommandLikePrompt,
    /// A prompt that shares its record with the context. A resume drops that record whole.
    PromptBehindContext,
    Reply,
    /// The context, a notice or a tool's result. An id that only an edit names is of this kind too.
    #[default]
    Other,
}

/// Where a whole record is.
pub(super) struct Place {
    pub line: u32,
    pub range: Range<u64>,
}

#[derive(Default)]
pub(super) struct Log {
    ids: Interner,
    /// Indexed by a number in `ids`.
    pub kinds: Vec<Kind>,
    pub loaded: History,
    pub intended: History,
    /// Gemini CLI finds a session id, and a project's hash.
    pub has_id: bool,
    pub has_project: bool,
    /// Some whole record is a header, even if Gemini CLI cannot parse its line.
    pub has_whole_header: bool,
    /// The session that any whole record names.
    pub session: Option<String>,
    pub damage: Vec<Damage>,
    /// The lines with a record that matters, and that Gemini CLI skips.
    pub swallowing_lines: Vec<u32>,
    /// Where each line starts that has nothing wrong with it but a byte-order mark.
    pub marks: Vec<u64>,
    /// The rewinds to a message that is lost.
    pub blind_rewinds: Vec<Place>,
    /// The contexts that share a record with a prompt, each with that message's number.
    contexts_before_prompts: Vec<(u32, Place)>,
    /// The tool results whose call is lost, each with its message's number.
    results_without_call: Vec<(u32, Place)>,
    call_ids: Interner,
    /// The latest message has calls, or their results.
    is_in_calls: bool,
    /// The last record, unless that is bookkeeping or shares its line.
    pub last_record: Option<Place>,
    /// How many of the two ends of a document have been read. See [`crate::json::DocumentLines`].
    pub document_ends: usize,
    pub unknown: Option<Finding>,
    pub records: usize,
    pub digests: Vec<MessageDigest>,
}

impl Log {
    /// The results without a call that a resume would send. The model's API refuses those.
    pub(super) fn stray_results(&self) -> impl Iterator<Item = &Place> {
        self.results_without_call.iter().filter(|(message, _)| self.intended.has(*message)).map(|(_, place)| place)
    }

    /// The contexts that would make a resume drop a prompt.
    pub(super) fn contexts_hiding_prompts(&self) -> impl Iterator<Item = &Place> {
        self.contexts_before_prompts.iter().filter(|(message, _)| self.intended.has(*message)).map(|(_, place)| place)
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        self.records += 1;
        let matters = !Gemini.is_bookkeeping(record.json);
        let place = Place { line: record.line, range: record.range.clone() };
        self.last_record = (matters && !record.is_salvaged).then_some(place);
        if is_skipped(record) && matters && self.swallowing_lines.last() != Some(&record.line) {
            self.swallowing_lines.push(record.line);
        }
        if record.has_bom && !record.is_salvaged {
            self.marks.push(record.range.start);
        }

        // Gemini CLI tells the kinds of records apart in this order.
        let [rewind, patch, id, set, session, project, messages] =
            record.json.pick(["$rewindTo", "$patch", "id", "$set", "sessionId", "projectHash", "messages"]);
        self.document_ends += usize::from(messages.is_string());
        if let Some(target) = self.number(rewind) {
            self.read_rewind(record, target, rewind);
        } else if patch.is_object() {
            self.read_patch(record, patch);
        } else if id.is_string() {
            self.read_message(record, record.json, true);
        } else if set.is_object() {
            if set.get("messages").raw().starts_with(b"[") {
                self.edit(record, |history| history.truncate(0));
            }
            self.read_metadata(record, set);
        } else if session.is_string() && project.is_string() {
            self.has_whole_header = true;
            self.read_metadata(record, record.json);
        } else if let Some(key) =
            record.json.members().filter_map(|(key, _)| key.text()).find(|key| key.starts_with('$'))
        {
            self.note_unknown(record, &key);
        }
    }

    fn read_rewind(&mut self, record: &Record, target: u32, target_id: Json) {
        if self.intended.has(target) {
            self.intended.rewind_to(target);
            self.add_digest(record, "rewind", &[target_id]);
        } else {
            self.blind_rewinds.push(Place { line: record.line, range: record.range.clone() });
        }
        if !is_skipped(record) {
            self.loaded.rewind_to(target);
        }
    }

    /// An update only restates a message or shortens a tool's output, so it changes no count.
    fn read_patch(&mut self, record: &Record, patch: Json) {
        let [removed_ids, ordered_ids] = patch.pick(["removeIds", "orderIds"]);
        let removed: Vec<u32> = removed_ids.items().filter_map(|id| self.number(id)).collect();
        let ordered: Vec<u32> = ordered_ids.items().filter_map(|id| self.number(id)).collect();
        if !removed.is_empty() {
            self.edit(record, |history| history.remove(&removed));
            self.add_digest(record, "removal", &[removed_ids]);
        }
        if !ordered.is_empty() {
            self.edit(record, |history| history.move_to_end(&ordered));
        }
        if let Some(key) = patch.members().filter_map(|(key, _)| key.text()).find(|key| !PATCH_KEYS.contains(&&**key)) {
            self.note_unknown(record, &key);
        }
    }

    fn read_metadata(&mut self, record: &Record, metadata: Json) {
        let [session, project, messages] = metadata.pick(["sessionId", "projectHash", "messages"]);
        let session = session.non_empty_text();
        self.has_id |= session.is_some() && !is_skipped(record);
        self.has_project |= project.non_empty_text().is_some() && !is_skipped(record);
        self.session = self.session.take().or(session);
        for listed in messages.items() {
            // The record's own index does not reach into these.
            if let Some(message) = Tape::new(MESSAGE_DEPTH).parse(listed.raw()) {
                self.read_message(record, message, false);
            }
        }
    }

    /// A message that `is_own_record` brings news even if its id is known. One in a list is then only restated.
    fn read_message(&mut self, record: &Record, message: Json, is_own_record: bool) {
        let [id, kind, content, calls] = message.pick(["id", "type", "content", "toolCalls"]);
        let Some(number) = self.number(id) else { return };
        self.edit(record, |history| history.add(number));

        let text = text_of(content).filter(|_| kind.is("user")).unwrap_or_default();
        let text = text.trim();
        let result = content.items().map(|part| part.get("functionResponse")).find(|result| result.is_present());
        let new_kind = match &*kind.text().unwrap_or_default() {
            "gemini" => Kind::Reply,
            "user" if texts::is_context(text) => return self.read_context(record, number, message, is_own_record),
            "user" if result.is_some() => Kind::Other,
            "user" if text.starts_with(['/', '?']) => Kind::CommandLikePrompt,
            "user" => Kind::Prompt,
            notice if NOTICE_TYPES.contains(&notice) => return,
            other => return self.note_unknown(record, other),
        };
        let has_known_call = |result: Json| result.get("id").bytes().is_none_or(|id| self.call_ids.find(&id).is_some());
        if is_own_record && !self.is_in_calls && result.is_some_and(|result| !has_known_call(result)) {
            self.results_without_call.push((number, Place { line: record.line, range: record.range.clone() }));
        }
        self.is_in_calls = self.note_calls(content, calls) || (self.is_in_calls && result.is_some());

        let earlier_kind = std::mem::replace(&mut self.kinds[number as usize], new_kind);
        if is_own_record || earlier_kind != new_kind {
            self.add_digest(record, "message", &[kind, content, calls]);
        }
    }

    /// Gemini CLI joins the context and the first prompt when it logs a history anew, as for `/chat resume`.
    fn read_context(&mut self, record: &Record, number: u32, message: Json, is_own_record: bool) {
        let [kind, content, calls] = message.pick(["type", "content", "toolCalls"]);
        let Some((first, prompt)) = content.items().next().zip(part_after_context(content)) else { return };
        if !is_own_record {
            return self.note_unknown(record, "a prompt within the context");
        }
        self.kinds[number as usize] = Kind::PromptBehindContext;
        let context = record.range_of(first).start..record.range_of(prompt).start;
        self.contexts_before_prompts.push((number, Place { line: record.line, range: context }));

        // The digest is that of the repaired record, so that a proof holds through the repair.
        let repaired = [b"[", &content.raw()[prompt.span().start - content.span().start..]].concat();
        if let Some(repaired) = Tape::new(MESSAGE_DEPTH).parse(&repaired) {
            self.add_digest(record, "message", &[kind, repaired, calls]);
        }
    }

    /// Returns whether a message has any call. A copy has its calls among its parts.
    fn note_calls(&mut self, content: Json, calls: Json) -> bool {
        let mut has_call = false;
        for call in content.items().map(|part| part.get("functionCall")).chain(calls.items()) {
            has_call |= call.is_present();
            if let Some(id) = call.get("id").bytes() {
                self.call_ids.number(&id);
            }
        }
        has_call
    }

    fn edit(&mut self, record: &Record, change: impl Fn(&mut History)) {
        change(&mut self.intended);
        if !is_skipped(record) {
            change(&mut self.loaded);
        }
    }

    /// `None` unless the id is a string.
    fn number(&mut self, id: Json) -> Option<u32> {
        let number = self.ids.number(&id.bytes()?);
        self.kinds.resize(self.ids.len(), Kind::default());
        Some(number)
    }

    fn add_digest(&mut self, record: &Record, what: &str, values: &[Json]) {
        if record.wants_digest {
            let mut hasher = MessageHasher::new(what);
            for &value in values {
                hasher.add(value);
            }
            self.digests.push(hasher.finish());
        }
    }

    fn note_unknown(&mut self, record: &Record, what: &str) {
        self.unknown.get_or_insert_with(|| Finding::unknown_record(record.line, what.to_owned()));
    }
}

/// Gemini CLI parses a line whole or not at all, and does not expect a byte-order mark.
fn is_skipped(record: &Record) -> bool {
    record.is_salvaged || record.has_bom
}
