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
mod digest;
mod doubt;
mod event;
pub mod filing;
mod history;
mod identity;
mod interner;
pub mod json;
pub mod keys;
mod landmark;
pub mod ledger;
mod lifecycle;
pub mod links;
mod log;
mod names;
mod pane;
mod pane_record;
mod quitting;
mod reducer;
mod released;
mod request;
pub mod restore;
mod rivals;
pub mod scan;
pub mod sending;
mod shelf;
pub mod signs;
mod time;
pub mod transcript;
mod turns;
pub mod verify;
mod view;

pub use agents::AgentKind;
pub use attention::Attention;
pub use decision::{Decision, Evidence, Outcome, What};
pub use departure::{REMEMBERED_FOR, SHELL_OUTLIVES};
pub use digest::{Digest, Secret};
pub use doubt::Doubt;
pub use event::{
    Activity, Batch, Claim, Command, Cursor, Event, Exit, HostEvent, Input, Key, Occupancy, Process, Report, Sighting,
    Submit, SubmitKind, Switch,
};
pub use names::{HolderId, Location, PaneName, Place, SessionId};
pub use pane_record::PaneRecord;
pub use reducer::{Effects, Engine, RULES_VERSION, Refusal};
pub use request::{Request, Start};
pub use time::{Millis, Time};
pub use turns::{Fact, Prompt, Turn, TurnList};
pub use view::{Ended, LogView, PaneState, PaneView};
