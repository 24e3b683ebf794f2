//! Reading a conversation for the terms of a search. Only the lines in which a term may be spelled are parsed.

use std::collections::BTreeMap;

use camino::Utf8Path;
use paneward_engine::AgentKind;
use paneward_engine::agents::Agent;
use paneward_engine::formats::search::{Matcher, Reach, Term};
use paneward_engine::json::Json;
use regex::bytes::Regex;

use super::catalog::{Extent, Opened};
use super::lines::{LineReader, read_rows};
use super::logs::Holds;
use crate::Error;
use crate::stores::with_database;

const MAX_TERMS: usize = 32;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    terms: &'a [Term],
    spellings: Vec<Regex>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(terms: &'a [Term]) -> Result<Self, Error> {
        if terms.len() > MAX_TERMS {
            return Err(Error::usage(format!("a search has at most {MAX_TERMS} words"), "quote a phrase as one"));
        }
        let compile = |term: &Term| Regex::new(&term.spellings()).expect("a term's pattern is valid and short");
        Ok(Self { terms, spellings: terms.iter().map(compile).collect() })
    }

    pub(super) fn extent(&self) -> Extent {
        if self.terms.iter().any(|term| term.reach == Reach::SaidAndTools) { Extent::Everything } else { Extent::Own }
    }

    /// A snippet, if the conversation has every term. Fails if a part that cannot be read may have the missing ones.
    pub(super) fn scan(&self, opened: &mut Opened) -> Result<Option<String>, Error> {
        let agent = opened.transcript.profile;
        let mut reader =
            TermReader { scanner: self, agent, matcher: Matcher::new(self.terms), holds: Holds::MessagesAndEvents };
        let mut result = opened.unlisted.take().map_or(Ok(()), Err);
        if opened.transcript.is_in_database() {
            result = result.and(read_rows(&opened.transcript, &mut reader));
        }
        for log in &opened.logs {
            if reader.turn_to(log.holds) {
                result = result.and(log.read(&mut reader));
            }
        }
        for sub_agent in &opened.sub_agents_in_rows {
            if reader.turn_to(Holds::SubAgent) {
                result = result.and(read_rows(sub_agent, &mut reader));
            }
        }
        if reader.is_done() { Ok(reader.matcher.into_snippet()) } else { result.map(|()| None) }
    }

    /// The sessions of a database in whose rows every term may be. One pass over all rows is the fastest way to tell.
    pub(super) fn candidates_in(&self, agent: AgentKind, database: &Utf8Path) -> Result<Vec<String>, Error> {
        let mut spelled: BTreeMap<String, Vec<bool>> = BTreeMap::new();
        let mut visit = |session: &str, row: &[u8]| {
            for (position, spelling) in self.spellings.iter().enumerate() {
                if spelling.is_match(row) {
                    spelled.entry(session.to_owned()).or_insert_with(|| vec![false; self.terms.len()])[position] = true;
                }
            }
        };
        with_database(Some(agent), database, |database| database.all_texts(&mut visit))?;
        Ok(spelled.into_iter().filter(|(_, terms)| !terms.contains(&false)).map(|(session, _)| session).collect())
    }
}

struct TermReader<'a> {
    scanner: &'a Scanner<'a>,
    agent: &'static dyn Agent,
    matcher: Matcher<'a>,
    /// What the log holds that is being read.
    holds: Holds,
}

impl TermReader<'_> {
    /// Prepares for another log, and returns whether a missing term is sought in that.
    fn turn_to(&mut self, holds: Holds) -> bool {
        self.holds = holds;
        self.matcher.missing().any(|position| holds.source().is_within(self.scanner.terms[position].reach))
    }
}

impl LineReader for TermReader<'_> {
    fn wants(&mut self, line: &[u8]) -> bool {
        self.matcher.missing().any(|position| self.scanner.spellings[position].is_match(line))
    }

    fn take_record(&mut self, record: Json, _line: u64) {
        if self.is_plain_text() {
            self.matcher.take_value(record, self.holds.source());
        } else {
            self.matcher.take_record(self.agent, record, self.holds.source());
        }
    }

    fn is_plain_text(&self) -> bool {
        self.holds.is_plain_text(self.agent)
    }

    fn take_text(&mut self, text: &str) {
        self.matcher.take_plain_text(text, self.holds.source());
    }

    fn is_done(&self) -> bool {
        self.matcher.is_complete()
    }
}
