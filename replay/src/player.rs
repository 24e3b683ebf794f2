//! Feeds a recording to a fresh engine, and compares what it decides with what was decided.

use paneward_engine::{Decision, Engine, Event};
use paneward_support::text::to_json;

/// One item of a recording.
pub enum Entry {
    /// The engine starts again from this state.
    State(Box<Engine>),
    /// An input, and the decisions on record for it.
    Step(Event, Vec<Decision>),
    /// A line of narration.
    Note(String),
    /// Part of the recording could not be read.
    Fault(String),
}

#[derive(Debug, serde::Serialize)]
pub struct Difference {
    pub recorded: Option<Decision>,
    pub replayed: Option<Decision>,
    /// The latest inputs up to it, oldest first.
    pub inputs: Vec<Event>,
}

#[derive(Debug)]
pub struct Played {
    pub events: u64,
    pub decisions: u64,
    /// blake3 of the final state's JSON.
    pub digest: String,
    pub difference: Option<Difference>,
}

#[derive(Default)]
pub struct Player {
    pub engine: Engine,
    events: u64,
    decisions: u64,
    difference: Option<Difference>,
}

impl Player {
    pub fn step(&mut self, event: Event) -> Vec<Decision> {
        let decisions = self.engine.step(event).decisions;
        self.events += 1;
        self.decisions += decisions.len() as u64;
        decisions
    }

    /// Notes the first difference.
    pub fn compare(&mut self, recorded: &[Decision], replayed: &[Decision]) {
        let pairs = (0..recorded.len().max(replayed.len())).map(|index| (recorded.get(index), replayed.get(index)));
        if let Some((recorded, replayed)) = pairs.take_while(|_| self.difference.is_none()).find(|(a, b)| a != b) {
            self.difference =
                Some(Difference { recorded: recorded.cloned(), replayed: replayed.cloned(), inputs: Vec::new() });
        }
    }

    pub fn has_differed(&self) -> bool {
        self.difference.is_some()
    }

    pub fn finish(self) -> Played {
        let digest = blake3::hash(to_json(&self.engine).as_bytes()).to_string();
        Played { events: self.events, decisions: self.decisions, digest, difference: self.difference }
    }
}
