//! Seeded worlds that know the truth, and drive the real engine on virtual time.

mod agents;
pub mod command;
mod daemon;
mod excuses;
mod hosts;
mod liveness;
mod models;
mod outages;
mod plan;
mod projections;
mod reader;
mod restoring;
mod safety;
mod sending;
mod storage;
mod survey;
mod tally;
mod transcripts;
mod truth;
mod users;
mod verdicts;
mod world;

pub use excuses::Excuse;
use paneward_engine::{Engine, Event};
pub use plan::Plan;
pub use tally::Tally;
use world::{Sink, World};

use crate::Entry;
use crate::invariants::kind_of;
use crate::shrink::minimize;

impl Plan {
    /// The error is the first promise that the engine broke.
    fn run_on(&self, engine: &mut Engine, shares_engine: bool, tally: &mut Tally, sink: Sink) -> Result<(), String> {
        tally.worlds += 1;
        World::new(self, engine, shares_engine, tally, sink.map(|sink| sink as _)).live(self)
    }

    pub fn run(&self) -> Result<(), String> {
        self.run_into(&mut Tally::default())
    }

    pub fn run_into(&self, tally: &mut Tally) -> Result<(), String> {
        self.run_on(&mut Engine::default(), false, tally, None)
    }

    /// Also returns every event that the engine was given.
    pub fn run_recorded(&self, tally: &mut Tally) -> (Result<(), String>, Vec<Event>) {
        let mut events = Vec::new();
        let mut keep_event = |entry: Entry| {
            if let Entry::Step(event, _) = entry {
                events.push(event);
            }
        };
        let result = self.run_on(&mut Engine::default(), false, tally, Some(&mut keep_event));
        (result, events)
    }

    /// With the fewest faults and acts that still break the same promise.
    fn shrunk(&self, failure: &str) -> Self {
        let fails = |plan: Self| plan.run().is_err_and(|other| kind_of(&other) == kind_of(failure));
        let mut plan = self.clone();
        for _ in 0..2 {
            plan.weather =
                minimize(plan.weather.clone(), |weather| fails(Self { weather: weather.to_vec(), ..plan.clone() }));
            plan.acts = minimize(plan.acts.clone(), |acts| fails(Self { acts: acts.to_vec(), ..plan.clone() }));
        }
        plan
    }
}
