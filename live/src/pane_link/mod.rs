//! The pane's end of its link to the daemon and to an attached terminal.
//!
//! A holder, a tmux watcher and a pane of another host all report through this code, so the daemon treats them alike.
//!
//! A holder calls this code from the thread that relays keys. So whatever may wait for the disk or the daemon runs as a
//! [`task::Task`], and the few functions that do block say so.

pub(crate) mod agent_detector;
mod arrival;
pub(crate) mod late_enter;
pub(crate) mod peer;
pub(crate) mod questions;
mod reconnection;
pub(crate) mod record_saver;
pub(crate) mod registration;
mod report_queues;
pub(crate) mod reports;
pub(crate) mod resume_recorder;
pub(crate) mod task;
pub(crate) mod timer;
pub(crate) mod title_status;
mod unsent_reports;
pub(crate) mod wire;

/// Set in every pane to its holder's id, so that a pane is not attached to itself.
pub(crate) const HOLDER_VARIABLE: &str = "PANEWARD_HOLDER";

/// Puts a terminal back in its usual modes, when it is not known which ones a program has set.
pub(crate) const RESET_ALL_MODES: &str = "\x1b[?2026l\x1b[<99u\x1b7\x1b[?1047l\x1b[r\x1b8\x1b[<99u\x1b[>4m\
    \x1b[?1;1000;1002;1003;1004;1005;1006;2004;2031l\x1b[?7;25h\x1b>\x1b[4l\x1b(B\x0f\x1b[m";
