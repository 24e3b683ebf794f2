//! What the engine remembers between steps.
//!
//! [`State`], [`Pane`] and [`AgentRun`] each group smaller parts. A part keeps its fields private, so a rule changes
//! it only through a method that says what has happened. Nothing here makes a decision or a request.

mod daemon_times;
mod folder_watch;
mod followed_log;
mod forgotten_holders;
mod landmark;
mod loan_map;
mod outbox;
mod pane;
mod released_sessions;
mod root;
mod run;
mod score;
mod snapshot_proofs;
mod step;
mod stored;
mod successor;
mod timer_queue;
mod tolerances;

pub(crate) use daemon_times::{DaemonTimes, STARTING};
pub(crate) use folder_watch::FolderWatch;
pub(crate) use followed_log::{FollowedLog, LogNews, Reading, SeenTurn};
pub(crate) use landmark::Landmark;
pub(crate) use pane::{Life, Pane, ParkCause, ParkStage};
pub(crate) use root::{MAX_PANES, State};
pub(crate) use run::{
    AgentAtCount, AgentRun, Binding, Fallback, MessageCount, OpenTurn, Presence, RivalScope, TurnStart, TypedLine,
};
pub(crate) use score::Score;
pub(crate) use step::Step;
pub use stored::STATE_VERSION;
pub(crate) use tolerances::{EARLY, FILE_CLOCK_LAG, LATE, WINDOW};
pub use tolerances::{OUTPUT_REPORTED_EVERY, REMEMBERED_FOR, SHELL_OUTLIVES};
