//! paneward's decisions, as one pure reducer: [`Engine::step`] takes a timestamped [`Event`] and
//! returns [`Decision`]s and [`Request`]s. The answer to a request comes back as another event.
//!
//! Nothing here touches I/O, a clock, randomness, threads or hash order.
//! This crate is internal to paneward and has no stable API. ARCHITECTURE.md has its layers.

#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod agents;
pub mod formats;
pub mod input;
pub mod json;
pub mod ledger;
pub mod links;
mod model;
mod reducer;
mod rules;
pub mod sending;
mod state;
pub mod verify;

pub use formats::turns::{Turn, TurnList};
pub use model::{
    Activity, AgentKind, Amendment, Attention, Batch, Cause, Claim, Command, CopyRequest, Cursor, CustomName, Decision,
    DecisionKind, Digest, Doubt, Effects, Ended, EndedTurn, Event, Evidence, Exclusion, Exit, Fact, HolderId,
    HostEvent, Ignored, Input, Inspection, Key, LastClaim, Lateness, LaunchPrompt, Location, LockKind, LogView,
    Messages, Millis, Missed, Occupancy, Outcome, Overrun, PaneFact, PaneName, PaneRecord, PaneState, PaneView,
    PassedOver, PossiblePrompt, Process, Prompt, Proof, ProofCheck, Refusal, RemoteAction, Report, Request, Rule,
    Secret, SessionFact, SessionFolder, SessionId, SessionLock, SessionStat, Standing, Start, Submit, SubmitKind,
    Switch, Time, TurnPosition, Unannounced, Wait, Why, Write, filing, next_poll_after, parking, parse_span, restore,
};
pub use reducer::{Engine, RULES_VERSION};
pub use state::{OUTPUT_REPORTED_EVERY, REMEMBERED_FOR, SHELL_OUTLIVES, STATE_VERSION};
