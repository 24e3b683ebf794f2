//! Plans a new transcript from the entries of the old one. Damage is left out, since only entries are copied.

use serde_json::{Value, json};

use super::entries::{ADDED_REPLY_TEXT, Call, Entries, Entry, Kind};
use crate::formats::transcript::{Edit, Piece, push_piece};

const LOST_RESULT_TEXT: &str =
    "The session was interrupted before this tool returned. Whether it took effect is unknown.";

/// Puts a result after each call, and a reply after each turn's last result.
pub(super) fn repair(entries: &Entries, length: u64) -> Edit {
    let mut file = NewFile { entries, old_length: length, pieces: Vec::new() };
    let mut groups = entries.call_groups().peekable();
    let mut ends_on_result = false;
    for (index, entry) in entries.list.iter().enumerate() {
        let answered_call = call_answered_by(entries, entry);
        // A misplaced result has been copied already, just after its call.
        if answered_call.is_some_and(|call| call.is_misplaced) {
            continue;
        }
        if ends_on_result && entry.kind == Kind::Prompt {
            file.add_reply();
        }
        file.copy(entry);
        ends_on_result = answered_call.is_some();

        let Some(group) = groups.next_if(|group| group.entry == index) else { continue };
        for call in group.calls.iter().filter(|call| call.is_faulty()) {
            match call.result() {
                Some(misplaced) => file.copy(&entries.list[misplaced]),
                None => file.add_result(call),
            }
            ends_on_result = true;
        }
    }
    if ends_on_result {
        file.add_reply();
    }
    Edit::File(file.pieces)
}

/// Keeps only the first `count` entries.
pub(super) fn keep_first_entries(entries: &Entries, length: u64, count: usize) -> Edit {
    let mut file = NewFile { entries, old_length: length, pieces: Vec::new() };
    for entry in &entries.list[..count] {
        file.copy(entry);
    }
    Edit::File(file.pieces)
}

/// The call that an entry is the result of, if that call needs a result entry.
fn call_answered_by<'a>(entries: &'a Entries, entry: &Entry) -> Option<&'a Call> {
    let Kind::Result(index) = entry.kind else { return None };
    let call = &entries.calls[index as usize];
    if entries.answering_block(call).is_none() { Some(call) } else { None }
}

/// The new transcript, built up line by line.
struct NewFile<'a> {
    entries: &'a Entries,
    old_length: u64,
    pieces: Vec<Piece>,
}

impl NewFile<'_> {
    /// Adds an entry of the old file, and a line end if it had none of its own.
    fn copy(&mut self, entry: &Entry) {
        let has_own_line_end = !entry.is_salvaged && entry.end < self.old_length;
        if has_own_line_end {
            push_piece(&mut self.pieces, Piece::Keep(entry.start..entry.end + 1));
        } else {
            push_piece(&mut self.pieces, Piece::Keep(entry.start..entry.end));
            self.add_line("");
        }
    }

    /// Adds a result which says that the real one was lost.
    fn add_result(&mut self, call: &Call) {
        // The id may hold a lone surrogate, which serde_json cannot write, so the record is put together as text.
        let id = self.entries.strings.json(call.id);
        let tool = self.entries.strings.json(call.tool);
        let content = Value::String(json!({"error": "unknown_error", "message": LOST_RESULT_TEXT}).to_string());
        self.add_line(&format!(r#"{{"role":"tool","tool_call_id":{id},"name":{tool},"content":{content}}}"#));
    }

    /// Adds a reply which says that the turn was interrupted.
    fn add_reply(&mut self) {
        let reply = json!({"role": "assistant", "content": [{"type": "text", "text": ADDED_REPLY_TEXT}]});
        self.add_line(&reply.to_string());
    }

    fn add_line(&mut self, text: &str) {
        let line_end = if self.entries.is_crlf { "\r\n" } else { "\n" };
        self.pieces.push(Piece::text(format!("{text}{line_end}")));
    }
}
