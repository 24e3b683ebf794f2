//! Reads a transcript into a list of entries, and pairs each tool call with its result.

use crate::agents::amplifier::transcript::is_reminder;
use crate::formats::interner::{Interner, hash};
use crate::formats::transcript::{Damage, MessageDigest, MessageHasher, Record, text_of};
use crate::json::Json;
use crate::model::{Digest, Secret};

/// The reply that a repair adds to a turn that ends on a tool result. It is not counted as a message.
pub(super) const ADDED_REPLY_TEXT: &str =
    "This turn was interrupted after its tool calls. paneward added this reply when it repaired the session.";
/// Stands for an absent index. An `Option` would make every call larger.
const NONE: u32 = u32::MAX;

/// What an entry is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A message that the user wrote.
    Prompt,
    Assistant,
    /// A tool's result, with the index of its call.
    Result(u32),
    Other,
}

/// One record of the transcript.
pub(super) struct Entry {
    /// Where the entry starts, including any blank lines before it.
    pub start: u64,
    /// Where the entry ends, before its LF.
    pub end: u64,
    pub line: u32,
    pub kind: Kind,
    /// The entry was found within a damaged line.
    pub is_salvaged: bool,
}

/// How a reply states a tool call.
#[derive(Clone, Copy, PartialEq)]
enum CallForm {
    /// The call is in the reply's `tool_calls`, and needs a result entry.
    Listed,
    /// The call is only a content block, so a `tool_result` block may answer it.
    Block,
}

/// One tool call of a reply.
pub(super) struct Call {
    entry: u32,
    /// The numbers in [`Entries::strings`] of the call's id and of the tool's name.
    pub id: u32,
    pub tool: u32,
    result_entry: u32,
    /// A prompt or another reply stands between the call and its result.
    pub is_misplaced: bool,
    form: CallForm,
}

impl Call {
    /// The index of the entry that makes the call.
    pub(super) fn entry(&self) -> usize {
        self.entry as usize
    }

    /// The index of the last entry that is this call's result.
    pub(super) fn result(&self) -> Option<usize> {
        if self.result_entry == NONE { None } else { Some(self.result_entry as usize) }
    }

    /// Whether the call's result is missing or misplaced.
    pub(super) fn is_faulty(&self) -> bool {
        self.result().is_none() || self.is_misplaced
    }
}

/// The calls of one reply that need a result entry. There is at least one.
pub(super) struct CallGroup<'a> {
    /// The index of the reply.
    pub entry: usize,
    pub calls: Vec<&'a Call>,
}

/// An entry that the user wrote.
pub(super) struct PromptEntry {
    pub entry: usize,
    /// See [`fingerprint`].
    pub fingerprint: u64,
}

/// What is known of a call's id.
#[derive(Clone, Copy)]
struct IdUse {
    /// The index of the latest call with this id.
    latest_call: u32,
    /// The index of the first entry with a `tool_result` block for this id.
    first_result_block: u32,
}

/// The outline of one transcript.
#[derive(Default)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub calls: Vec<Call>,
    pub prompts: Vec<PromptEntry>,
    /// The ids of calls and the names of tools.
    pub strings: Interner,
    /// Indexed by a number in `strings`.
    id_uses: Vec<IdUse>,
    /// The index of the latest prompt or reply.
    latest_message: u32,
    pub damaged_lines: Vec<u32>,
    /// Where the blank lines before the next entry start.
    next_start: u64,
    /// How many prompts and replies there are.
    pub messages: u64,
    /// How many entries are in the user's role, whoever wrote them.
    pub user_entries: usize,
    /// Some line ends with CR LF, so new lines should too.
    pub is_crlf: bool,
    pub digests: Vec<MessageDigest>,
}

/// A prompt's digest as a number, by which a message of the transcript is matched with a turn of the log.
pub(super) fn fingerprint(digest: &Digest) -> u64 {
    hash(digest.as_str().as_bytes())
}

impl Entries {
    /// The index of the entry whose `tool_result` block answers a call. Such a call needs no result entry.
    pub(super) fn answering_block(&self, call: &Call) -> Option<usize> {
        let entry = self.id_uses[call.id as usize].first_result_block;
        if call.form == CallForm::Block && entry != NONE { Some(entry as usize) } else { None }
    }

    /// The calls that need a result entry, grouped by reply, in the order of the file.
    pub(super) fn call_groups(&self) -> impl Iterator<Item = CallGroup<'_>> {
        self.calls.chunk_by(|call, next| call.entry == next.entry).filter_map(|calls_of_reply| {
            let calls: Vec<_> = calls_of_reply.iter().filter(|call| self.answering_block(call).is_none()).collect();
            Some(CallGroup { entry: calls.first()?.entry(), calls })
        })
    }

    /// Whether a group has a faulty call, or ends its turn without a reply.
    pub(super) fn has_fault(&self, group: &CallGroup) -> bool {
        self.result_without_reply(group).is_some() || group.calls.iter().any(|call| call.is_faulty())
    }

    /// The index of the prompt that an entry belongs to. Entries before the first prompt belong to the first.
    pub(super) fn prompt_of(&self, entry: usize) -> usize {
        self.prompts.partition_point(|prompt| prompt.entry <= entry).saturating_sub(1)
    }

    /// The index of a group's last result, if the turn ends there without a reply.
    pub(super) fn result_without_reply(&self, group: &CallGroup) -> Option<usize> {
        let has_result_in_place = group.calls.iter().any(|call| !call.is_faulty());
        let last_result = group.calls.iter().filter_map(|call| call.result()).max()?;
        let ends_turn = self.list.get(last_result + 1).is_none_or(|next| next.kind == Kind::Prompt);
        if ends_turn && has_result_in_place { Some(last_result) } else { None }
    }

    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damaged_lines.push(damage.line);
        self.next_start = damage.range.end;
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        let [role, content, calls, answered_id] = record.json.pick(["role", "content", "tool_calls", "tool_call_id"]);
        let index = self.list.len();
        let is_assistant = role.is("assistant");
        let is_user = role.is("user");
        if is_assistant {
            for call in calls.items() {
                self.read_call(call, CallForm::Listed);
            }
        }
        self.read_blocks(content, is_assistant);

        let kind = if is_assistant {
            Kind::Assistant
        } else if is_user && !answered_id.is_present() && !is_reminder(content) {
            Kind::Prompt
        } else if role.is("tool") {
            match self.read_result(answered_id) {
                Some(call) => Kind::Result(call),
                None => Kind::Other,
            }
        } else {
            Kind::Other
        };
        if kind == Kind::Prompt {
            let digest = Secret::default().digest_text(text_of(content).unwrap_or_default().as_bytes());
            self.prompts.push(PromptEntry { entry: index, fingerprint: fingerprint(&digest) });
        }
        if matches!(kind, Kind::Prompt | Kind::Assistant) {
            self.latest_message = index as u32;
            if !is_added_reply(content) {
                self.messages += 1;
            }
        }
        if record.wants_digest && kind != Kind::Other && !is_added_reply(content) {
            self.digests.push(digest_of(role, content, calls));
        }
        if is_user {
            self.user_entries += 1;
        }
        if record.is_crlf {
            self.is_crlf = true;
        }

        let end = record.range.end;
        let mut start = record.range.start;
        if !record.is_salvaged {
            start = self.next_start;
            self.next_start = end + 1;
        }
        self.list.push(Entry { start, end, line: record.line, kind, is_salvaged: record.is_salvaged });
    }

    /// Notes the calls and results among the content blocks of the entry that is about to be added.
    fn read_blocks(&mut self, content: Json, is_assistant: bool) {
        let entry = self.list.len() as u32;
        for block in content.items() {
            let [kind, use_id, call_id] = block.pick(["type", "tool_use_id", "tool_call_id"]);
            match kind.bytes().as_deref() {
                Some(b"tool_use" | b"tool_call") if is_assistant => self.read_call(block, CallForm::Block),
                Some(b"tool_result") => {
                    for id in [use_id, call_id] {
                        if let Some(id) = self.intern_id(id)
                            && self.id_uses[id].first_result_block == NONE
                        {
                            self.id_uses[id].first_result_block = entry;
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Notes one call of the entry that is about to be added.
    fn read_call(&mut self, call: Json, form: CallForm) {
        let entry = self.list.len() as u32;
        let [id, tool, function, name] = call.pick(["id", "tool", "function", "name"]);
        let Some(id) = self.intern_id(id) else { return };
        // A reply may have the same call both in `tool_calls` and as a block.
        let latest_with_id = self.calls.get(self.id_uses[id].latest_call as usize);
        if latest_with_id.is_some_and(|earlier| earlier.entry == entry) {
            return;
        }
        // Providers give the tool's name under different keys.
        let names = [tool, function.get("name"), name];
        let name = names.into_iter().find_map(Json::non_empty_text).unwrap_or_default();
        let tool = self.strings.number(name.as_bytes());
        self.id_uses[id].latest_call = self.calls.len() as u32;
        self.calls.push(Call { entry, id: id as u32, tool, result_entry: NONE, is_misplaced: false, form });
    }

    /// Makes the entry that is about to be added the result of the latest call with this id. Returns that call's index.
    fn read_result(&mut self, id: Json) -> Option<u32> {
        let id = self.strings.find(&id.bytes()?)?;
        let index = self.id_uses.get(id as usize)?.latest_call;
        let call = self.calls.get_mut(index as usize)?;
        call.result_entry = self.list.len() as u32;
        call.is_misplaced = self.latest_message > call.entry;
        Some(index)
    }

    /// The number of a call's id. `None` unless the id is a string that is not empty.
    fn intern_id(&mut self, id: Json) -> Option<usize> {
        let id = id.bytes().filter(|id| !id.is_empty())?;
        let number = self.strings.number(&id);
        self.id_uses.resize(self.strings.len(), IdUse { latest_call: NONE, first_result_block: NONE });
        Some(number as usize)
    }
}

/// Only the text and the calls' ids count. Amplifier may write the rest in another form after a resume.
fn digest_of(role: Json, content: Json, calls: Json) -> MessageDigest {
    let mut hasher = MessageHasher::new(&role.text().unwrap_or_default());
    hasher.add_text(text_of(content).unwrap_or_default().as_bytes());
    for call in calls.items() {
        hasher.add(call.get("id"));
    }
    hasher.finish()
}

/// Whether a reply is one that a repair has added.
fn is_added_reply(content: Json) -> bool {
    for block in content.items() {
        // Comparing the JSON text after the opening quote spares decoding every long reply.
        let after_quote = block.get("text").raw().get(1..).unwrap_or_default();
        if after_quote.starts_with(ADDED_REPLY_TEXT.as_bytes()) {
            return true;
        }
    }
    false
}
