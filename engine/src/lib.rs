//! paneward's decisions, as one pure reducer: [`Engine::step`] takes a timestamped [`Event`] and
//! returns [`Decision`]s and [`Request`]s. The answer to a request comes back as another event.
//!
//! Nothing here touches I/O, a clock, randomness, threads or hash order.
//! This crate is internal to paneward and has no stable API.

#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod agents;
mod attention;
mod decision;
mod departure;
mod doubt;
mod event;
pub mod filing;
mod formats;
mod history;
mod identity;
mod input;
pub mod json;
mod landmark;
pub mod ledger;
mod lifecycle;
mod linking;
pub mod links;
mod log;
mod model;
mod pane;
mod pane_record;
mod quitting;
mod reducer;
mod released;
mod request;
pub mod restore;
mod rivals;
pub mod sending;
mod shelf;
mod turns;
pub mod verify;
mod view;

pub use attention::Attention;
pub use decision::{Decision, Evidence, What};
pub use departure::{REMEMBERED_FOR, SHELL_OUTLIVES};
pub use doubt::Doubt;
pub use event::{Batch, Command, Event, Exit, HostEvent, Input, Occupancy, Report, Sighting};
pub use formats::turns::{Turn, TurnList};
pub use formats::{scan, transcript};
pub use input::{keys, output_signals as signs};
pub use model::{
    Activity, AgentKind, Claim, Cursor, Digest, Fact, HolderId, Key, Location, Millis, Outcome, PaneName, Place,
    Process, Prompt, Secret, SessionId, Submit, SubmitKind, Switch, Time,
};
pub use pane_record::PaneRecord;
pub use reducer::{Effects, Engine, RULES_VERSION, Refusal};
pub use request::{Request, Start};
pub use view::{Ended, LogView, PaneState, PaneView};

// The other crates call these lookups as methods. The engine calls them through `agents`, so that its imports show
// what depends on the agents.
impl AgentKind {
    pub fn profile(self) -> Option<&'static dyn agents::Agent> {
        agents::profile(self)
    }

    pub fn with_profiles() -> impl Iterator<Item = (Self, &'static dyn agents::Agent)> {
        agents::profiles()
    }

    pub fn command(self, session: Option<&SessionId>) -> Option<Vec<String>> {
        agents::command(self, session)
    }
}

impl Place {
    pub fn of(agent: AgentKind, home: &Location, cwd: &Location) -> Option<Self> {
        agents::place_of(agent, home, cwd)
    }
}

impl Default for signs::Signs {
    fn default() -> Self {
        Self::new(agents::ready_signs())
    }
}
