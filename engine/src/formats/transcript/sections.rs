//! Sorts the passages of a session under the turns that they belong to, for reading.

use std::collections::BTreeSet;

use serde::Serialize;

use super::content::{MessageDigest, MessageHasher};
use super::format::Format;
use super::passage::PassageKind;
use super::turn_starts::TurnStart;
use crate::formats::title::to_title;
use crate::json::Json;
use crate::model::{Outcome, Time};

/// The start of a turn. Turns are numbered from 1, as `paneward turns` numbers them.
pub struct Heading {
    pub number: usize,
    pub began_at: Option<Time>,
    /// `None` if the turn is open, or the session has no log that would tell.
    pub outcome: Option<Outcome>,
}

#[derive(Serialize)]
pub struct Paragraph {
    pub kind: PassageKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub text: String,
}

pub enum Section {
    Heading(Heading),
    Paragraph(Paragraph),
}

/// Takes the records of one log in order.
pub struct Sections<'a> {
    format: &'a dyn Format,
    /// The turns that have not begun yet, with their positions, the latest first.
    coming: Vec<(i64, TurnStart)>,
    /// Without any known turn, each prompt starts one.
    counts_prompts: bool,
    number: usize,
    has_prompt: bool,
    /// A prompt that is not its turn's first. Some agents log the next turn's prompt before its start.
    undecided: Vec<Paragraph>,
    shown: BTreeSet<MessageDigest>,
}

impl<'a> Sections<'a> {
    /// `turns` has the position of each turn's start. `earlier_turns` are in the session's earlier logs.
    pub fn new(format: &'a dyn Format, mut turns: Vec<(i64, TurnStart)>, earlier_turns: usize) -> Self {
        turns.reverse();
        Self {
            format,
            counts_prompts: turns.is_empty(),
            coming: turns,
            number: earlier_turns,
            has_prompt: true,
            undecided: Vec::new(),
            shown: BTreeSet::new(),
        }
    }

    /// `position` is on the scale of the turns' positions, such as a line's number.
    pub fn take(&mut self, position: i64, record: Json, emit: &mut dyn FnMut(Section)) {
        let mut paragraphs = Vec::new();
        self.format.passages(record, &mut |passage| {
            let tool = passage.tool.and_then(Json::non_empty_text);
            paragraphs.push(Paragraph { kind: passage.kind, tool, text: passage.text() });
        });
        paragraphs.retain(|paragraph| paragraph.tool.is_some() || !paragraph.text.trim().is_empty());
        let is_prompt = paragraphs.iter().any(|paragraph| paragraph.kind == PassageKind::Prompt);

        let earlier_number = self.number;
        while let Some((start, turn)) = self.coming.pop_if(|(start, _turn)| *start <= position) {
            self.begin(&turn, is_prompt && start == position, emit);
        }
        if self.counts_prompts && is_prompt {
            self.begin(&TurnStart::default(), true, emit);
        }
        if let Some(id) = self.format.repeated_id(record) {
            let starts_turn = self.number > earlier_number;
            paragraphs.retain(|paragraph| self.shown.insert(digest(&id, paragraph)) || starts_turn);
        }
        if paragraphs.is_empty() {
            return;
        }

        self.flush(emit);
        if is_prompt && self.has_prompt {
            self.undecided = paragraphs;
        } else {
            self.has_prompt |= is_prompt;
            paragraphs.into_iter().map(Section::Paragraph).for_each(emit);
        }
    }

    /// Returns the number of the last turn.
    pub fn finish(mut self, emit: &mut dyn FnMut(Section)) -> usize {
        while let Some((_start, turn)) = self.coming.pop() {
            self.begin(&turn, false, emit);
        }
        self.flush(emit);
        self.number
    }

    /// `is_at_prompt` says that the record which starts the turn is its prompt.
    fn begin(&mut self, turn: &TurnStart, is_at_prompt: bool, emit: &mut dyn FnMut(Section)) {
        let is_its_prompt = |paragraph: &Paragraph| turn.prompt.as_deref() == Some(&to_title(&paragraph.text));
        self.has_prompt = !is_at_prompt && self.undecided.iter().any(is_its_prompt);
        if !self.has_prompt {
            self.flush(emit);
        }
        self.number += 1;
        emit(Section::Heading(Heading { number: self.number, began_at: turn.at, outcome: turn.outcome }));
        self.flush(emit);
    }

    fn flush(&mut self, emit: &mut dyn FnMut(Section)) {
        self.undecided.drain(..).map(Section::Paragraph).for_each(emit);
    }
}

/// A prompt is known by its text alone, since a copy of the history may give it a new id.
fn digest(id: &str, paragraph: &Paragraph) -> MessageDigest {
    let mut hasher = MessageHasher::new(if paragraph.kind == PassageKind::Prompt { "" } else { id });
    hasher.add_text(&[paragraph.kind as u8]);
    hasher.add_text(paragraph.text.as_bytes());
    hasher.finish()
}
