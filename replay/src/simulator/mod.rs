//! Seeded worlds that know the truth, and drive the real engine on virtual time.

mod agents;
pub mod command;
mod daemon;
mod liveness;
mod models;
mod plan;
mod projections;
mod reader;
mod restoring;
mod safety;
mod tally;
mod truth;
mod users;
mod world;

use paneward_engine::Engine;
pub use plan::Plan;
pub use tally::Tally;
use world::{Sink, World};

use crate::invariants::kind_of;
use crate::shrink::minimize;

impl Plan {
    /// The error is the first promise that the engine broke.
    fn run_on(&self, engine: &mut Engine, tally: &mut Tally, sink: Sink) -> Result<(), String> {
        tally.worlds += 1;
        World::new(self, engine, tally, sink.map(|sink| sink as _)).live(self)
    }

    pub fn run(&self) -> Result<(), String> {
        self.run_into(&mut Tally::default())
    }

    pub fn run_into(&self, tally: &mut Tally) -> Result<(), String> {
        self.run_on(&mut Engine::default(), tally, None)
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
