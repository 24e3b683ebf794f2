//! Bringing back panes that are down.
//!
//! A restore has three stages. `survey` finds what is on disk for each pane. The engine decides from that which panes
//! to launch and which to hold, and `plan` collects its decisions. Then `launching` starts the agents, or `hand_over`
//! leaves that to another host. The engine judges the result.
//!
//! `forecast` runs the same `checks` on a pane that still runs, and `resuming` on a session that has no pane.
//! Both learn from `shortfall` what the verdict on a history would be. `rehearsal` surveys a pane that is about to be parked.

mod calls;
mod checks;
mod forecast;
mod hand_over;
mod launching;
mod lock;
mod plan;
mod rehearsal;
mod relocation;
mod resumed;
mod resuming;
mod shell_relaunch;
mod shortfall;
mod survey;
mod waiting;

pub use calls::{recounted_status, review};
pub use forecast::{Fate, Risk, forecast};
pub(crate) use hand_over::HostLaunch;
pub use launching::Restored;
pub use plan::{Options, Restore, Step};
pub(crate) use rehearsal::rehearse;
pub use resumed::{Resumed, await_resumed};
pub use resuming::{Reopened, ResumeError, ResumeNotice, ResumeRequest, resume};
pub use shell_relaunch::run_shell_relaunch;
pub use shortfall::Shortfall;
pub use waiting::WaitingFor;
