//! Feeds a recording to a fresh engine, and compares what it decides with what was decided.

use paneward_engine::{Decision, Engine, Event};
use paneward_support::text::to_json;

/// The first place where a replay departs from its recording. `None` means that that side had no further decision.
#[derive(Debug, serde::Serialize)]
pub struct Difference {
    pub recorded: Option<Decision>,
    pub replayed: Option<Decision>,
    /// The latest inputs up to the difference, oldest first.
    pub inputs: Vec<Event>,
}

/// The result of a replay.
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

    /// Compares two lists of decisions. Only the first difference of the whole replay is kept.
    pub fn compare(&mut self, recorded: &[Decision], replayed: &[Decision]) {
        if self.has_differed() {
            return;
        }
        for index in 0..recorded.len().max(replayed.len()) {
            if recorded.get(index) != replayed.get(index) {
                self.difference = Some(Difference {
                    recorded: recorded.get(index).cloned(),
                    replayed: replayed.get(index).cloned(),
                    inputs: Vec::new(),
                });
                return;
            }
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
