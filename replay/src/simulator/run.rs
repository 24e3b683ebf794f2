//! Running a plan, and cutting a failing plan down.

use paneward_engine::{Engine, Event};

use super::plan::Plan;
use super::tally::Tally;
use super::world::{EngineUse, Sink, World};
use crate::Entry;
use crate::invariants::kind_of;
use crate::minimize::minimize;

impl Plan {
    /// Runs the plan on a new engine. The error describes the first promise that the engine broke.
    pub fn run(&self) -> Result<(), String> {
        self.run_into(&mut Tally::default())
    }

    /// Like [`Plan::run`], and adds what the world reached to `tally`.
    pub fn run_into(&self, tally: &mut Tally) -> Result<(), String> {
        self.run_on(&mut Engine::default(), EngineUse::Exclusive, tally, &mut None)
    }

    /// Like [`Plan::run_into`], and also returns every event that the engine was given.
    pub fn run_recorded(&self, tally: &mut Tally) -> (Result<(), String>, Vec<Event>) {
        let mut events = Vec::new();
        let mut keep_event = |entry: Entry| {
            if let Entry::Step(event, _) = entry {
                events.push(event);
            }
        };
        let result = self.run_on(&mut Engine::default(), EngineUse::Exclusive, tally, &mut Some(&mut keep_event));
        (result, events)
    }

    pub(super) fn run_on(
        &self,
        engine: &mut Engine,
        engine_use: EngineUse,
        tally: &mut Tally,
        sink: &mut Sink,
    ) -> Result<(), String> {
        tally.worlds += 1;
        // The world borrows the sink only while it runs, so that the caller can record the next world too.
        let borrowed_sink: Sink = match sink {
            Some(sink) => Some(&mut **sink),
            None => None,
        };
        World::new(self, engine, engine_use, tally, borrowed_sink).run(self)
    }

    /// Returns this plan with the fewest faults and acts that still break the same promise.
    pub(super) fn shrunk(&self, failure: &str) -> Self {
        let fails_alike = |plan: Self| plan.run().is_err_and(|other| kind_of(&other) == kind_of(failure));
        let mut plan = self.clone();
        // With fewer acts, more of the faults may turn out to be unneeded, hence the second round.
        for _ in 0..2 {
            plan.background_faults = minimize(plan.background_faults.clone(), |faults| {
                fails_alike(Self { background_faults: faults.to_vec(), ..plan.clone() })
            });
            plan.acts = minimize(plan.acts.clone(), |acts| fails_alike(Self { acts: acts.to_vec(), ..plan.clone() }));
        }
        plan
    }
}
