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
pub mod formats;
mod history;
mod identity;
pub mod input;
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
pub use model::{
    Activity, AgentKind, Claim, Cursor, Digest, Fact, HolderId, Key, Location, Messages, Millis, Outcome, PaneName,
    Process, Prompt, Secret, SessionFolder, SessionId, Submit, SubmitKind, Switch, Time, TurnPosition, Write,
};
pub use pane_record::PaneRecord;
pub use reducer::{Effects, Engine, RULES_VERSION, Refusal};
pub use request::{LastClaim, Request, Start};
pub use view::{Ended, LogView, PaneState, PaneView};
