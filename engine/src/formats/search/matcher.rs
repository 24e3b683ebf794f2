//! Decides whether a session has every term of a search, and picks a snippet that shows it.

use std::ops::Range;

use super::folding::fold_text;
use super::term::{Reach, Term};
use super::texts::{self, Text};
use crate::formats::transcript::Format;
use crate::json::Json;

const CHARS_BEFORE_MATCH: usize = 30;
const CHARS_AFTER_MATCH: usize = 70;

/// The kinds of file that a session has, by the terms that are sought in them.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Transcript,
    /// A log beside the transcript. It has the turns that the agent did not get to save.
    Events,
    /// A sub-agent's log, or the output of a tool.
    Tool,
}

impl Source {
    pub fn is_within(self, reach: Reach) -> bool {
        match self {
            Self::Transcript => true,
            Self::Events => reach != Reach::Keyword,
            Self::Tool => reach == Reach::SaidAndTools,
        }
    }
}

/// Takes the records of one session, until it [is complete](Self::is_complete).
pub struct Matcher<'a> {
    terms: &'a [Term],
    is_found: Vec<bool>,
    /// From the text that has the most terms, with their number.
    snippet: Option<(usize, String)>,
}

impl<'a> Matcher<'a> {
    pub fn new(terms: &'a [Term]) -> Self {
        Self { terms, is_found: vec![false; terms.len()], snippet: None }
    }

    /// The positions of the terms that have not been found.
    pub fn missing(&self) -> impl Iterator<Item = usize> {
        (0..self.terms.len()).filter(|&position| !self.is_found[position])
    }

    pub fn is_complete(&self) -> bool {
        self.missing().next().is_none()
    }

    pub fn take_record(&mut self, format: &dyn Format, record: Json, source: Source) {
        format.passages(record, &mut |passage| {
            let is_in_reach = |reach| source.is_within(reach) && (reach != Reach::Said || passage.kind.is_said());
            texts::of_passage(&passage, &mut |text| self.take(&text, is_in_reach));
        });
        if source.is_within(Reach::Keyword) && self.terms.iter().any(|term| term.reach == Reach::Keyword) {
            texts::of_message(format, record, &mut |text| self.take(&text, |reach| reach == Reach::Keyword));
        }
    }

    /// For a file of unknown format, in which every string counts.
    pub fn take_value(&mut self, value: Json, source: Source) {
        texts::of_value(value, &mut |text| self.take(&text, |reach| source.is_within(reach)));
    }

    pub fn take_plain_text(&mut self, text: &str, source: Source) {
        self.take(&Text::Plain(text), |reach| source.is_within(reach));
    }

    /// On one line. `None` if there are no terms.
    pub fn into_snippet(self) -> Option<String> {
        self.snippet.map(|(_terms, snippet)| snippet)
    }

    fn take(&mut self, text: &Text, is_in_reach: impl Fn(Reach) -> bool) {
        if !self.missing().any(|position| is_in_reach(self.terms[position].reach)) {
            return;
        }
        let text = text.decoded();
        let folded = fold_text(&text);
        let mut matches = Vec::new();
        for (term, is_found) in self.terms.iter().zip(&mut self.is_found) {
            if is_in_reach(term.reach)
                && let Some(range) = term.find_in_folded(&text, &folded)
            {
                *is_found = true;
                matches.push(range);
            }
        }
        let most_so_far = self.snippet.as_ref().map_or(0, |(terms, _snippet)| *terms);
        if matches.len() > most_so_far {
            self.snippet = Some((matches.len(), snippet(&text, &matches[0])));
        }
    }
}

/// The match and what surrounds it, with one space for each run of white space.
fn snippet(text: &str, found: &Range<usize>) -> String {
    let start = text[..found.start].char_indices().nth_back(CHARS_BEFORE_MATCH - 1).map_or(0, |(offset, _)| offset);
    let after = text[found.end..].char_indices().nth(CHARS_AFTER_MATCH);
    let end = after.map_or(text.len(), |(offset, _)| found.end + offset);
    let words: Vec<&str> = text[start..end].split_whitespace().collect();
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), words.join(" "), mark(end < text.len()))
}
