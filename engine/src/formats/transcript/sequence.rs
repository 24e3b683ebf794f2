//! A transcript that is a plain list of messages, in which each tool call must be followed by its result.

use serde_json::json;

use super::edit::{kept_turns, push};
use super::records::{Damage, Record};
use super::{
    Diagnosis, Edit, Effect, Finding, Incomplete, Messages, Mode, NoRewind, Outline, Piece, Rewind, TurnStart, text_of,
};
use crate::formats::interner::Interner;
use crate::json::Json;
use crate::model::{Digest, Secret, SessionId};

const NO_RESULT: &str = "The session was interrupted before this tool returned. Whether it took effect is unknown.";
const NO_REPLY: &str =
    "This turn was interrupted after its tool calls. paneward added this reply when it repaired the session.";
/// A message is sought among this many turns after the last that matched.
const MAX_UNSAVED_TURNS: usize = 64;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A real user message.
    Prompt,
    Assistant,
    /// The result of this call.
    Result(u32),
    Other,
}

struct Entry {
    /// With the blank lines before it, and without its LF.
    start: u64,
    end: u64,
    line: u32,
    kind: Kind,
    is_salvaged: bool,
}

struct Call {
    entry: u32,
    id: u32,
    name: u32,
    last_result: u32,
    is_misplaced: bool,
    /// Spelt only as a content block, which another block may answer.
    is_block: bool,
}

#[derive(Default)]
pub(crate) struct Sequence {
    entries: Vec<Entry>,
    calls: Vec<Call>,
    words: Interner,
    /// For each id, the latest call with it.
    latest: Vec<u32>,
    /// For each id, the first entry with a block that answers it.
    answered_by_block: Vec<u32>,
    /// The latest real user message or assistant entry.
    interruption: u32,
    damaged_lines: Vec<u32>,
    /// Where the blank lines before the next entry start.
    next_start: u64,
    /// Each real user message's entry, and a hash of its text.
    prompts: Vec<(u32, u64)>,
    messages: u64,
    user_entries: usize,
    is_crlf: bool,
}

pub(crate) fn is_reminder(content: Json) -> bool {
    let texts = content.items().map(|block| block.get("text")).chain([content]);
    texts.filter_map(Json::text).any(|text| text.trim_start().starts_with("<system-reminder>"))
}

fn fingerprint(digest: &Digest) -> u64 {
    crate::formats::interner::hash(digest.as_str().as_bytes())
}

impl Sequence {
    fn number(&mut self, id: Json) -> Option<usize> {
        let number = self.words.number(&id.bytes().filter(|id| !id.is_empty())?);
        self.latest.resize(self.words.len(), NONE);
        self.answered_by_block.resize(self.words.len(), NONE);
        Some(number as usize)
    }

    fn call(&mut self, call: Json, is_block: bool) {
        let entry = self.entries.len() as u32;
        let [id, tool, function, name] = call.pick(["id", "tool", "function", "name"]);
        let Some(id) = self.number(id) else { return };
        if self.calls.get(self.latest[id] as usize).is_none_or(|earlier| earlier.entry != entry) {
            let name = [tool, function.get("name"), name].into_iter().find_map(Json::word).unwrap_or_default();
            self.latest[id] = self.calls.len() as u32;
            let name = self.words.number(name.as_bytes());
            self.calls.push(Call { entry, id: id as u32, name, last_result: NONE, is_misplaced: false, is_block });
        }
    }

    fn result(&mut self, id: Json) -> Option<Kind> {
        let index = *self.latest.get(self.words.find(&id.bytes()?)? as usize)?;
        let call = self.calls.get_mut(index as usize)?;
        (call.last_result, call.is_misplaced) = (self.entries.len() as u32, self.interruption > call.entry);
        Some(Kind::Result(index))
    }

    fn counts(&self, call: &Call) -> bool {
        !call.is_block || self.answered_by_block[call.id as usize] == NONE
    }

    /// Each assistant entry's calls.
    fn groups(&self) -> impl Iterator<Item = Vec<&Call>> {
        let groups = self.calls.chunk_by(|a, b| a.entry == b.entry);
        groups
            .map(|calls| calls.iter().filter(|call| self.counts(call)).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    }

    /// The last result of a turn that no reply follows.
    fn incomplete(&self, calls: &[&Call]) -> Option<usize> {
        let answered = calls.iter().filter(|call| call.last_result != NONE);
        let last = answered.clone().map(|call| call.last_result as usize).max()?;
        let is_cut_off = self.entries.get(last + 1).is_none_or(|next| next.kind == Kind::Prompt);
        (is_cut_off && answered.clone().any(|call| !call.is_misplaced)).then_some(last)
    }

    fn first_fault(&self) -> Option<u32> {
        let is_faulty = |calls: &Vec<&Call>| {
            self.incomplete(calls).is_some() || calls.iter().any(|call| call.last_result == NONE || call.is_misplaced)
        };
        self.groups().find(is_faulty).map(|calls| calls[0].entry)
    }

    fn line_end(&self) -> &'static str {
        if self.is_crlf { "\r\n" } else { "\n" }
    }

    fn keep(&self, entry: &Entry, length: u64, pieces: &mut Vec<Piece>) {
        let has_own_lf = !entry.is_salvaged && entry.end < length;
        push(pieces, Piece::Keep(entry.start..entry.end + u64::from(has_own_lf)));
        push(pieces, Piece::text(if has_own_lf { "" } else { self.line_end() }));
    }

    fn synthetic_result(&self, call: &Call) -> Piece {
        let content = json!({"error": "unknown_error", "message": NO_RESULT}).to_string();
        let (id, name) = (self.words.json(call.id), self.words.json(call.name));
        Piece::text(format!(
            r#"{{"role":"tool","tool_call_id":{id},"name":{name},"content":{}}}{}"#,
            json!(content),
            self.line_end()
        ))
    }

    /// For each real user message, the turn of the log that it started. A turn that failed may have left no
    /// message, and a message that steered a turn started none.
    fn align(&self, turns: &[TurnStart]) -> Vec<Option<usize>> {
        let digests: Vec<_> = turns.iter().map(|turn| turn.digest.as_ref().map(fingerprint)).collect();
        let mut next = 0;
        let mut find = |index: usize, print: u64| {
            let is_same = |turn: usize| digests.get(turn) == Some(&Some(print));
            let has_spare = |turn: usize| turns.len() - turn > self.prompts.len() - index;
            let is_retried = |turn: usize| turns[turn].has_failed && is_same(turn + 1) && has_spare(turn);
            let turn = (next..turns.len()).take(MAX_UNSAVED_TURNS).find(|&turn| is_same(turn) && !is_retried(turn))?;
            next = turn + 1;
            Some(turn)
        };
        let by_text: Vec<_> = self.prompts.iter().enumerate().map(|(index, &(_, print))| find(index, print)).collect();
        // Prompts may be redacted in the log.
        let is_one_to_one =
            turns.len() == self.prompts.len() && by_text.iter().enumerate().all(|(n, it)| it.is_none_or(|it| it == n));
        if is_one_to_one { (0..turns.len()).map(Some).collect() } else { by_text }
    }

    /// Which real user message is the first to go, and the log's turn at which to cut.
    fn cut_for(
        &self,
        turns: &[TurnStart],
        aligned: &[Option<usize>],
        keep: usize,
    ) -> Result<Option<(usize, Option<usize>)>, NoRewind> {
        let is_logged = |prompt: Option<&Option<usize>>| prompt.is_some_and(Option::is_some);
        if !is_logged(aligned.first()) || !is_logged(aligned.last()) {
            return Ok(kept_turns(keep, aligned.len())?.map(|keep| (keep, aligned[keep])));
        }
        let first_to_go = aligned.iter().position(|turn| turn.is_some_and(|turn| turn >= keep));
        Ok(kept_turns(keep, turns.len())?.map(|keep| (first_to_go.unwrap_or(aligned.len()), Some(keep))))
    }
}

impl Outline for Sequence {
    fn record(&mut self, record: &Record) {
        let [role, content, calls, answers] = record.json.pick(["role", "content", "tool_calls", "tool_call_id"]);
        let (index, role) = (self.entries.len() as u32, role.bytes().unwrap_or_default());
        let is_assistant = *role == *b"assistant";
        if is_assistant {
            calls.items().for_each(|call| self.call(call, false));
        }
        for block in content.items() {
            let [kind, use_id, call_id] = block.pick(["type", "tool_use_id", "tool_call_id"]);
            match kind.bytes().as_deref() {
                Some(b"tool_use" | b"tool_call") if is_assistant => self.call(block, true),
                Some(b"tool_result") => {
                    for id in [use_id, call_id] {
                        self.number(id)
                            .into_iter()
                            .for_each(|id| self.answered_by_block[id] = self.answered_by_block[id].min(index));
                    }
                }
                _ => {}
            }
        }
        let kind = match &*role {
            b"assistant" => Kind::Assistant,
            b"user" if !answers.is_present() && !is_reminder(content) => Kind::Prompt,
            b"tool" => self.result(answers).unwrap_or(Kind::Other),
            _ => Kind::Other,
        };
        if kind == Kind::Prompt {
            let digest = Secret::default().digest_text(text_of(content).unwrap_or_default().as_bytes());
            self.prompts.push((index, fingerprint(&digest)));
        }
        if matches!(kind, Kind::Prompt | Kind::Assistant) {
            self.interruption = index;
            self.messages += u64::from(
                !content
                    .items()
                    .any(|block| block.get("text").raw().get(1..=NO_REPLY.len()) == Some(NO_REPLY.as_bytes())),
            );
        }
        self.user_entries += usize::from(*role == *b"user");
        self.is_crlf |= record.is_crlf;
        let Record { line, is_salvaged, ref range, .. } = *record;
        let start = if is_salvaged { range.start } else { std::mem::replace(&mut self.next_start, range.end + 1) };
        self.entries.push(Entry { start, end: range.end, line, kind, is_salvaged });
    }

    fn damage(&mut self, damage: &Damage) {
        self.damaged_lines.push(damage.line);
        self.next_start = damage.range.end;
    }

    fn diagnose(&self, _length: u64) -> Diagnosis {
        let messages = Messages { loaded: self.messages, ..Messages::default() };
        let mut diagnosis =
            Diagnosis { messages, entries: self.entries.len(), prompts: self.user_entries, ..Diagnosis::default() };
        for calls in self.groups() {
            let line = self.entries[calls[0].entry as usize].line;
            for call in calls.iter().filter(|call| call.last_result == NONE || call.is_misplaced) {
                let mode = if call.is_misplaced { Mode::OrderingViolation } else { Mode::MissingToolResults };
                diagnosis.findings.push(Finding::new(mode, Effect::StopsAgent, line).about(self.words.text(call.id)));
            }
            if let Some(after_index) = self.incomplete(&calls) {
                let after_line = self.entries[after_index].line;
                diagnosis.findings.push(Finding::new(Mode::IncompleteAssistantTurn, Effect::StopsAgent, after_line));
                diagnosis.incomplete_turns.push(Incomplete { after_line, after_index, missing: "assistant_response" });
            }
        }
        for &line in &self.damaged_lines {
            diagnosis.findings.push(Finding::new(Mode::MalformedLines, Effect::LosesHistory, line));
            diagnosis.load_nothing();
        }
        diagnosis
    }

    fn repair(&self, length: u64, _session: Option<&SessionId>) -> Edit {
        let reply = json!({"role": "assistant", "content": [{"type": "text", "text": NO_REPLY}]});
        let reply = Piece::text(format!("{reply}{}", self.line_end()));
        let (mut pieces, mut groups) = (Vec::new(), self.groups().peekable());
        let mut ends_on_result = false;
        for (index, entry) in self.entries.iter().enumerate() {
            let answered = if let Kind::Result(call) = entry.kind { Some(&self.calls[call as usize]) } else { None };
            let answered = answered.filter(|call| self.counts(call));
            if answered.is_some_and(|call| call.is_misplaced) {
                continue;
            }
            if ends_on_result && entry.kind == Kind::Prompt {
                pieces.push(reply.clone());
            }
            self.keep(entry, length, &mut pieces);
            ends_on_result = answered.is_some();
            for call in groups.next_if(|calls| calls[0].entry as usize == index).into_iter().flatten() {
                match self.entries.get(call.last_result as usize) {
                    None => pieces.push(self.synthetic_result(call)),
                    Some(result) if call.is_misplaced => self.keep(result, length, &mut pieces),
                    Some(_) => continue,
                }
                ends_on_result = true;
            }
        }
        pieces.extend(ends_on_result.then_some(reply));
        Edit::File(pieces)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        let aligned = self.align(turns);
        let prompt_before = |entry: u32| self.prompts.partition_point(|&(prompt, _)| prompt <= entry).saturating_sub(1);
        let (prompt, turn) = match (keep, self.first_fault()) {
            (Some(keep), _) => match self.cut_for(turns, &aligned, keep)? {
                Some(cut) => cut,
                None => return Ok(None),
            },
            (None, Some(fault)) => {
                let mut prompt = prompt_before(fault);
                // A call whose answer would go is a fault in its turn.
                for call in self.calls.iter().rev().filter(|call| !self.counts(call)) {
                    let cut = self.prompts.get(prompt).map_or(0, |&(entry, _)| entry);
                    if call.entry < cut && self.answered_by_block[call.id as usize] >= cut {
                        prompt = prompt_before(call.entry);
                    }
                }
                (prompt, aligned.get(prompt).copied().flatten())
            }
            (None, None) if self.damaged_lines.is_empty() => return Ok(None),
            (None, None) => (self.prompts.len(), None),
        };
        let is_all = prompt == 0 && (keep.is_some() || self.first_fault().is_some());
        let end =
            if is_all { 0 } else { self.prompts.get(prompt).map_or(self.entries.len(), |&(entry, _)| entry as usize) };
        let mut pieces = Vec::new();
        self.entries[..end].iter().for_each(|entry| self.keep(entry, length, &mut pieces));
        let kept_turns = turn.unwrap_or(prompt);
        let dropped_turns = turn.map_or(self.prompts.len() - prompt, |turn| turns.len() - turn);
        Ok(Some(Rewind {
            edit: Edit::File(pieces),
            kept_turns,
            dropped_turns,
            log_cut: turn.map(|turn| turns[turn].offset),
        }))
    }
}
