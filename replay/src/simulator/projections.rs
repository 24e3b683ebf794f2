//! File writes and ledger lines, and what the engine must make of them.

use std::collections::BTreeSet;

use paneward_engine::ledger::Fields;
use paneward_engine::links::WINDOW;
use paneward_engine::{Input, Location, Write};

use super::truth::ConversationId;
use super::world::World;

#[derive(Default)]
pub(super) struct Projections {
    writes: Vec<Write>,
    /// The sum of the counts that were announced.
    matches: u64,
    survivors: BTreeSet<String>,
}

fn is_match(one: &Write, other: &Write) -> bool {
    let is_close = one.at.zip(other.at).is_some_and(|(one, other)| (one - other).abs() <= WINDOW);
    one.session < other.session && one.agent != other.agent && one.path == other.path && is_close
}

impl World<'_> {
    pub(super) fn write_file(&mut self, conversation: ConversationId, file: u8) {
        let (position, it) = (self.next_serial(), &self.conversations[conversation]);
        let write = Write {
            agent: it.place.agent.to_string(),
            session: it.session.to_string(),
            // A time that is ahead of the engine's would be replaced.
            at: Some(self.engine.now()),
            path: format!("/home/user/shared/{:x}-{file}.rs", self.tag).as_str().into(),
            mark: position,
            position: position.into(),
            ..Write::default()
        };
        self.projections.writes.push(write.clone());
        self.feed(Input::Wrote(vec![write]));
    }

    pub(super) fn read_writes_again(&mut self) {
        if !self.projections.writes.is_empty() {
            self.feed(Input::Wrote(self.projections.writes.clone()));
        }
    }

    pub(super) fn judge_link(&mut self, sessions: &[String; 2], path: &Location, count: u64) {
        self.projections.matches += count;
        let of = |session| self.projections.writes.iter().filter(move |it| it.session == session && it.path == *path);
        if !of(sessions[0].as_str()).any(|one| of(&sessions[1]).any(|other| is_match(one, other))) {
            self.fail(format!("a false pair: {sessions:?} did not both write {path}"));
        }
    }

    pub(super) fn judge_links(&mut self) {
        let Projections { writes, matches, .. } = &self.projections;
        let real = writes.iter().flat_map(|one| writes.iter().filter(|other| is_match(one, other))).count() as u64;
        // Pairs are announced again when the journal has lost them.
        if real != *matches && !self.journal.has_lost_steps {
            self.fail(format!("writes are miscounted: {real} match, and {matches} were announced"));
        }
    }

    /// Each session leaves a stub for each crash, a twin of the first, and a marker that nothing attests.
    pub(super) fn read_ledger(&mut self) {
        let mut lines = Vec::new();
        self.projections.survivors.clear();
        for session in 0..self.dice.u8(1..5) {
            let (crashes, id) = (self.dice.u8(..3), |crash: u8| format!("s{session}-{crash}"));
            let line = |crash: u8| Fields {
                session_id: Some(id(crash)),
                started_at: Some(format!("2026-07-0{}T09:00:00Z", session + 1)),
                completed_at: Some(format!("2026-07-0{}T10:0{crash}:00Z", session + 1)),
                // A stub's successor takes its place, and then is the one to be superseded.
                supersedes: (crash == crashes && crash > 0).then(|| id(0)),
                abandoned: Some(crash < crashes),
                ..Fields::default()
            };
            lines.extend([line(crashes), line(crashes), line(0)]);
            if crashes > 1 {
                lines.push(Fields { session_id: Some(format!("twin{session}")), synthetic: true, ..line(0) });
            }
            let stranger =
                Fields { session_id: Some(format!("x{session}")), supersedes: Some(id(crashes)), ..Fields::default() };
            self.projections.survivors.extend([id(crashes), format!("x{session}")]);
            lines.push(stranger);
        }
        self.dice.shuffle(&mut lines);
        lines.into_iter().for_each(|fields| self.feed(Input::LedgerLine(fields)));
        self.feed(Input::LedgerEnded);
    }

    pub(super) fn judge_ledger(&mut self, sessions: &[String]) {
        let real = &self.projections.survivors;
        if sessions.len() != real.len() || sessions.iter().any(|session| !real.contains(session)) {
            self.fail(format!("a ledger is misread: it has {real:?}, not {sessions:?}"));
        }
    }
}
