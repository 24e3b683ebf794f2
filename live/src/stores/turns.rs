//! Listing the turns of a stored session, and working out whose log it is if that is not known.

use std::ops::ControlFlow;

use paneward_engine::agents::Store;
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, SessionId, Time, Turn, TurnList, agents};

use super::reading::{stream, unsupported_format};
use super::source::Source;
use crate::Error;
use crate::custom_agents::all_profiles;

/// A stored session's turns.
pub struct Conversation {
    pub agent: AgentKind,
    pub session: Option<SessionId>,
    pub turns: Vec<Turn>,
    /// How many lines could not be read.
    pub malformed: u64,
}

/// A reading of the log as one particular agent's.
struct Candidate {
    agent: AgentKind,
    scanner: Scanner,
    turns: TurnList,
    /// The log's format, if it is this agent's and paneward cannot read that format.
    unsupported: Option<String>,
}

impl Candidate {
    /// An empty chunk marks the end of a log.
    fn feed(&mut self, mut chunk: &[u8]) {
        let mut facts = Vec::new();
        if chunk.is_empty() {
            self.scanner.finish(&mut |fact, at| facts.push((fact, at)));
            self.take_line(&mut facts);
        }
        while let Some(rest) = self.scanner.feed_line(chunk, &mut |fact, at| facts.push((fact, at))) {
            self.take_line(&mut facts);
            chunk = rest;
        }
    }

    fn take_line(&mut self, facts: &mut Vec<(Fact, Option<Time>)>) {
        self.turns.note_prompt(self.scanner.take_prompt());
        for (fact, at) in facts.drain(..) {
            match fact {
                Fact::Unsupported { version } => self.unsupported = Some(version),
                fact => self.turns.push(fact, at),
            }
        }
    }

    fn recognizes_log(&self) -> bool {
        self.scanner.session().is_some() || self.unsupported.is_some() || !self.turns.is_empty()
    }
}

/// What to tell a user who has given a file that is no agent's log.
fn log_hint() -> String {
    let mut clauses = vec!["give a conversation's id, its directory or its log"];
    for (_kind, profile) in agents::profiles() {
        if let Store::Files(layout) = profile.store() {
            clauses.extend(layout.log_hint());
        }
    }
    clauses.join("; ")
}

/// Lists a session's turns in one pass. Without `agent`, every agent's scanner reads the log until one recognizes it.
pub fn read_turns(agent: Option<AgentKind>, source: &Source) -> Result<Conversation, Error> {
    let mut candidates = Vec::new();
    for (kind, profile) in all_profiles() {
        if agent.is_none_or(|wanted| wanted == kind) {
            let scanner = Scanner::new(profile, Context { keeps_prompts: true, ..Context::default() });
            candidates.push(Candidate { agent: kind, scanner, turns: TurnList::default(), unsupported: None });
        }
    }
    stream(agent, source, &mut |chunk| {
        for candidate in &mut candidates {
            candidate.feed(chunk);
        }
        if let Some(index) = candidates.iter().position(Candidate::recognizes_log) {
            candidates.swap(0, index);
            candidates.truncate(1);
        }
        ControlFlow::Continue(())
    })?;

    // An empty log is accepted if its agent is known.
    let is_match =
        |candidate: &Candidate| candidate.recognizes_log() || (agent.is_some() && candidate.scanner.fed() == 0);
    let Some(mut found) = candidates.into_iter().find(is_match) else {
        let owner = agent.map_or("an agent".into(), |agent| agent.to_string());
        return Err(Error::usage(
            format!("{} is not a log of {owner} that paneward can read", source.path()),
            log_hint(),
        ));
    };
    if let Some(version) = found.unsupported {
        return Err(unsupported_format(source.path(), &version));
    }
    Ok(Conversation {
        agent: found.agent,
        session: found.scanner.session().cloned(),
        malformed: found.scanner.take_malformed(),
        turns: found.turns.finish(),
    })
}
