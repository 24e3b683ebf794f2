//! A transcript of numbered records, into which other files point by byte offset. A repair overwrites
//! damage in place or appends, so that no offset moves.
//!
//! Each message is there twice: as the model's input, and as an echo for the screen. A lost one is rebuilt
//! from its echo.

use std::ops::Range;

use serde_json::json;

use super::edit::{splice, truncate};
use super::records::{Damage, Record};
use super::{Base, Diagnosis, Edit, Effect, Finding, Messages, Mode, NoRewind, Outline, Piece, Rewind, TurnStart};
use crate::formats::interner::hash;
use crate::json::Json;
use crate::model::{SessionId, Time};

/// The key under which a message that had to be appended names the offset of its echo.
const RECOVERS: &str = "paneward_recovers";

/// The bytes between two records, where they are more than a line end or a record is missing.
struct Hole {
    range: Range<u64>,
    /// The first damaged line, if there is damage.
    line: Option<u32>,
    /// The line of a record that shares it with the damage.
    swallows: Option<u32>,
    /// The ordinal of the record after it.
    next: Option<u64>,
    lost_a_record: bool,
}

/// A message as the screen got it.
struct Echo {
    is_user: bool,
    text: Range<u64>,
    print: u64,
    line: u32,
    ordinal: Option<u64>,
    /// Where the model's copy should have been.
    hole: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Ordinals {
    holes: Vec<Hole>,
    lost: Vec<Echo>,
    /// A reply whose copy for the model is yet to come.
    awaited: Option<Echo>,
    last_prompt: Option<u64>,
    /// The first damaged line since the last record.
    damaged: Option<u32>,
    /// Where the last record ends, its line, and whether damage shares that.
    end: u64,
    last_line: u32,
    was_salvaged: bool,
    last_ordinal: Option<u64>,
    /// The records after the last that has an ordinal.
    unnumbered: u64,
    has_header: bool,
    base: Option<Base>,
    session: Option<String>,
    cwd: Option<String>,
    times: Option<(Time, Time)>,
    messages: Messages,
    entries: usize,
    prompts: usize,
}

/// Codex gives the model its surroundings in the user's role.
pub(crate) fn is_injected(text: &str) -> bool {
    let tag = text.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag);
    tag.is_some_and(|tag| tag.contains('_') && text.trim_end().ends_with(&format!("</{tag}>")))
        || text.starts_with("# AGENTS.md instructions")
}

fn first_text(content: Json) -> Option<Json> {
    content.items().map(|block| block.get("text")).find(|text| text.is_string())
}

fn print(text: Json) -> u64 {
    hash(&text.bytes().unwrap_or_default())
}

impl Ordinals {
    /// The hole before a record, or before the end of the file.
    fn hole_before(&self, start: u64, swallows: Option<u32>, next: Option<u64>) -> Option<Hole> {
        let expected = self.last_ordinal.map(|last| last + 1 + self.unnumbered);
        let lost_a_record = next.zip(expected).is_some_and(|(next, expected)| next > expected);
        let swallows = self.was_salvaged.then_some(self.last_line).or(swallows);
        let line = self.damaged.or(swallows);
        (line.is_some() || lost_a_record).then_some(Hole {
            range: self.end..start,
            line,
            swallows,
            next,
            lost_a_record,
        })
    }

    fn message(&mut self, record: &Record, payload: Json) {
        let [role, content] = payload.pick(["role", "content"]);
        let text = first_text(content);
        let is_user = role.is("user") && !text.and_then(Json::text).is_some_and(|text| is_injected(&text));
        if is_user {
            self.last_prompt = text.map(print);
            self.prompts += 1;
        } else if role.is("assistant") {
            self.awaited.take_if(|echo| echo.hole.is_none() || Some(echo.print) == text.map(print));
        } else {
            return;
        }
        self.messages.loaded += 1;
        if let Some(offset) = record.json.get(RECOVERS).integer() {
            self.give_up_waiting();
            self.lost.retain(|echo| echo.text.start != offset.cast_unsigned());
        }
    }

    fn echo(&mut self, record: &Record, is_user: bool, text: Json, ordinal: Option<u64>, hole: Option<usize>) {
        self.give_up_waiting();
        let echo = Echo { is_user, text: record.range_of(text), print: print(text), line: record.line, ordinal, hole };
        if !is_user {
            self.awaited = Some(Echo { hole: None, ..echo });
        } else if self.last_prompt.take() != Some(echo.print) && hole.is_some() {
            self.lost.push(echo);
        }
    }

    fn give_up_waiting(&mut self) {
        self.lost.extend(self.awaited.take().filter(|echo| echo.hole.is_some()));
    }

    fn all_lost(&self) -> impl Iterator<Item = &Echo> {
        self.lost.iter().chain(self.awaited.iter().filter(|echo| echo.hole.is_some()))
    }

    fn tail(&self, length: u64) -> Option<Hole> {
        self.hole_before(length, None, None)
    }

    fn lacks_ordinal(&self) -> bool {
        self.last_ordinal.is_some() && self.unnumbered > 0
    }

    /// A byte-order mark or junk keeps Codex from the header as surely as its loss.
    fn is_header_hidden(&self) -> bool {
        !self.has_header || self.holes.first().is_some_and(|hole| hole.range.start == 0 && hole.swallows.is_some())
    }

    fn envelope(&self, at: Time, ordinal: Option<u64>, kind: &str) -> String {
        let ordinal = ordinal.map(|ordinal| format!(r#""ordinal":{ordinal},"#)).unwrap_or_default();
        format!(r#"{{"timestamp":"{at}",{ordinal}"type":"{kind}","#)
    }

    fn rebuilt_header(&self, session: Option<&SessionId>) -> Option<Vec<Piece>> {
        let (id, (at, _)) = (self.session.clone().or(session.map(ToString::to_string))?, self.times?);
        let mut header = json!({"id": id, "timestamp": at, "cwd": self.cwd.as_deref().unwrap_or("/"),
            "originator": "codex-tui", "cli_version": "0.0.0", "source": "cli"});
        if self.last_ordinal.is_some() {
            header["history_mode"] = json!("paginated");
        }
        let ordinal = self.holes.first().and_then(|hole| hole.next).map(|next| next.saturating_sub(1));
        Some(vec![Piece::text(format!(r#"{}"payload":{header}}}"#, self.envelope(at, ordinal, "session_meta")))])
    }

    /// A message that cannot be put back in its place is appended, and says so.
    fn rebuilt_message(&self, echo: &Echo, ordinal: Option<u64>, is_appended: bool) -> Vec<Piece> {
        let (role, kind) = if echo.is_user { ("user", "input_text") } else { ("assistant", "output_text") };
        let mut head = self.envelope(self.times.unwrap_or_default().1, ordinal, "response_item");
        if is_appended {
            head += &format!(r#""{RECOVERS}":{},"#, echo.text.start);
        }
        head += &format!(r#""payload":{{"type":"message","role":"{role}","content":[{{"type":"{kind}","text":"#);
        let notice = format!(
            r#",{{"type":"{kind}","text":"\n[Said earlier in this conversation, lost from its log, and recovered.]"}}"#
        );
        let tail = format!("}}{}]}}}}", if is_appended { notice.as_str() } else { "" });
        vec![Piece::text(head), Piece::Keep(echo.text.clone()), Piece::text(tail)]
    }
}

fn length_of(pieces: &[Piece]) -> u64 {
    pieces.iter().map(Piece::len).sum()
}

impl Outline for Ordinals {
    fn record(&mut self, record: &Record) {
        let [kind, payload, ordinal, at] = record.json.pick(["type", "payload", "ordinal", "timestamp"]);
        let ordinal = ordinal.integer().and_then(|ordinal| u64::try_from(ordinal).ok());
        let is_first = self.entries == 0;
        let mut hole = self.hole_before(
            record.range_of(record.json).start,
            (record.is_salvaged || record.has_bom).then_some(record.line),
            ordinal,
        );
        if is_first && !kind.is("session_meta") {
            hole.get_or_insert(Hole {
                range: 0..record.range.start,
                line: None,
                swallows: None,
                next: ordinal,
                lost_a_record: false,
            });
        }
        // Without ordinals, any damage may have been a record.
        let may_have_lost = hole.as_ref().is_some_and(|hole| hole.lost_a_record || ordinal.is_none());
        self.holes.extend(hole);
        let hole = may_have_lost.then(|| self.holes.len() - 1);
        if let Some(awaited) = self.awaited.as_mut().filter(|echo| echo.line == self.last_line) {
            awaited.hole = hole;
        }

        self.entries += 1;
        (self.end, self.last_line, self.was_salvaged, self.damaged) =
            (record.range.end, record.line, record.is_salvaged, None);
        (self.last_ordinal, self.unnumbered) =
            ordinal.map_or((self.last_ordinal, self.unnumbered + 1), |it| (Some(it), 0));
        if let Some(at) = at.text().and_then(|at| at.parse().ok()) {
            self.times = Some((self.times.map_or(at, |(first, _)| first), at));
        }
        let [subtype, item, message, cwd, thread] = payload.pick(["type", "item", "message", "cwd", "thread_id"]);
        super::first_of(&mut self.cwd, cwd);
        super::first_of(&mut self.session, thread);
        let loaded = self.messages.loaded;
        match (kind.bytes().as_deref(), subtype.bytes().as_deref()) {
            (Some(b"session_meta"), _) if is_first => {
                self.has_header = true;
                let [id, length] = payload.get("history_base").pick(["thread_id", "end_byte_offset"]);
                let base = id.text().and_then(|id| SessionId::parse(&id)).zip(length.integer());
                self.base = base.map(|(id, length)| Base { id, length: length.cast_unsigned(), is_compacted: false });
            }
            (Some(b"response_item"), Some(b"message")) => self.message(record, payload),
            (Some(b"event_msg"), Some(b"user_message")) if message.is_string() => {
                self.echo(record, true, message, ordinal, hole)
            }
            (Some(b"event_msg"), Some(b"item_completed")) => {
                let [kind, content] = item.pick(["type", "content"]);
                let text = first_text(content).filter(|_| kind.is("UserMessage") || kind.is("AgentMessage"));
                text.into_iter().for_each(|text| self.echo(record, kind.is("UserMessage"), text, ordinal, hole));
            }
            (Some(b"compacted"), _) => {
                self.give_up_waiting();
                let compacted = self.messages.held() + std::mem::take(&mut self.lost).len() as u64;
                self.messages = Messages { set_aside: compacted, ..Messages::default() };
                self.base.iter_mut().for_each(|base| base.is_compacted = true);
            }
            _ => {}
        }
        if record.is_salvaged && self.messages.loaded > loaded {
            self.messages.loaded -= 1;
            self.messages.hidden += 1;
        }
    }

    fn damage(&mut self, damage: &Damage) {
        self.damaged.get_or_insert(damage.line);
    }

    fn diagnose(&self, length: u64) -> Diagnosis {
        let mut findings = Vec::new();
        if self.entries == 0 {
            findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
        } else if self.is_header_hidden() {
            findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
        }
        for hole in
            self.holes.iter().chain(&self.tail(length)).filter(|hole| hole.range.start > 0 || !self.is_header_hidden())
        {
            findings.extend(hole.swallows.map(|line| Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, line)));
            match (hole.line, hole.lost_a_record) {
                (Some(line), true) => findings.push(Finding::new(Mode::LostRecord, Effect::LosesHistory, line)),
                (Some(line), false) if hole.swallows != Some(line) => {
                    findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, line))
                }
                (None, true) => findings.push(
                    Finding::new(Mode::LostRecord, Effect::SelfMended, None)
                        .about(format!("before ordinal {}", hole.next.unwrap_or(0))),
                ),
                _ => {}
            }
        }
        findings.extend(self.all_lost().map(|echo| Finding::new(Mode::LostMessage, Effect::LosesHistory, echo.line)));
        findings.extend(
            self.lacks_ordinal().then(|| Finding::new(Mode::MissingOrdinal, Effect::StopsAgent, self.last_line)),
        );
        let mut diagnosis = Diagnosis {
            findings,
            messages: Messages { hidden: self.messages.hidden + self.all_lost().count() as u64, ..self.messages },
            entries: self.entries,
            prompts: self.prompts,
            base: self.base.clone(),
            next_ordinal: self.last_ordinal.map(|last| last + 1 + self.unnumbered),
            ..Diagnosis::default()
        };
        if diagnosis.faults().any(|finding| finding.effect == Effect::StopsAgent) {
            diagnosis.load_nothing();
        }
        diagnosis
    }

    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        let mut fillings: Vec<Vec<Vec<Piece>>> = self.holes.iter().map(|_| Vec::new()).collect();
        if !self.has_header {
            fillings.iter_mut().take(1).for_each(|first| first.extend(self.rebuilt_header(session)));
        }
        let mut next_ordinal = self.last_ordinal.map(|last| last + self.unnumbered);
        let mut take_ordinal = || next_ordinal.as_mut().map(|ordinal| *ordinal += 1).and(next_ordinal);
        let mut appended = Vec::new();
        for echo in self.all_lost() {
            let index = echo.hole.unwrap_or_default();
            let ordinal = echo.ordinal.map(|it| if echo.is_user { it.saturating_sub(1) } else { it + 1 });
            let message = self.rebuilt_message(echo, ordinal, false);
            let needed: u64 = fillings[index].iter().chain([&message]).map(|record| length_of(record) + 1).sum();
            if self.holes[index].range.start + needed < self.holes[index].range.end {
                fillings[index].push(message);
            } else {
                appended.push(self.rebuilt_message(echo, take_ordinal(), true));
            }
        }
        if self.lacks_ordinal() && appended.is_empty() {
            let head = self.envelope(self.times.unwrap_or_default().1, take_ordinal(), "event_msg");
            appended.push(vec![Piece::text(head + r#""payload":{"type":"token_count","info":null}}"#)]);
        }

        let tail = self.tail(length).filter(|_| self.entries > 0);
        let holes = self.holes.iter().zip(fillings).chain(tail.iter().map(|hole| (hole, Vec::new())));
        let damaged = holes.filter(|(hole, records)| hole.line.is_some() || !records.is_empty());
        let mut splices: Vec<_> =
            damaged.map(|(hole, records)| (hole.range.clone(), fill(&hole.range, records))).collect();
        let unterminated = (self.end == length && !appended.is_empty()).then(Vec::new);
        let lines =
            unterminated.into_iter().chain(appended).flat_map(|record| record.into_iter().chain([Piece::text("\n")]));
        splices.push((length..length, lines.collect()));
        splice(length, splices)
    }

    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        truncate(&self.diagnose(length), turns, keep)
    }
}

/// Lines of these records, padded to the hole's length. Only a header that was cut out of the file is longer
/// than its hole, and then the offsets have moved already.
fn fill(hole: &Range<u64>, records: Vec<Vec<Piece>>) -> Vec<Piece> {
    let ends_previous_line = (hole.start > 0 && !hole.is_empty()).then(Vec::new);
    let lines = ends_previous_line.into_iter().chain(records);
    let mut pieces: Vec<_> = lines.flat_map(|record| record.into_iter().chain([Piece::text("\n")])).collect();
    let spare = Piece::Spaces((hole.end - hole.start).saturating_sub(length_of(&pieces)));
    // Trailing spaces on the line before, so that the file gains no blank line.
    pieces.insert(pieces.len().saturating_sub(1), spare);
    pieces
}
