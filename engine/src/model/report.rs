//! What a pane's host reports. The host is a holder, a tmux watcher or a client of the host protocol.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::parking::ParkRefusal;
use super::{Activity, AgentKind, HolderId, Key, Location, Millis, PaneName, Process, SessionId, Time};

/// A report from whoever owns a pane's terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct HostEvent {
    pub pane: PaneName,
    pub holder: HolderId,
    /// Counts from 1 for each holder, so a report that is sent twice is taken once.
    pub n: u64,
    /// When it happened. That is earlier than the event's time if the daemon was away.
    pub at: Time,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The pane's program has started. This is every host's first report.
    Started {
        pid: u32,
        cwd: Location,
        /// The host reports the user's keys. tmux cannot.
        shows_keys: bool,
    },
    /// An agent runs in the pane, as its program or started from it.
    Occupied(Occupancy),
    /// The agent ended, and the pane's own program goes on.
    Vacated,
    Key(Key),
    /// The agent's status escape sequence.
    Status(Activity),
    /// The pane's program has ended.
    Exited {
        /// `None` if nobody saw how.
        exit: Option<Exit>,
        /// How long before the exit a key was last pressed.
        key_age: Option<Millis>,
        /// The holder was sent SIGHUP or SIGTERM, as at a shutdown.
        hung_up: bool,
    },
    /// The agent has given its sign that it takes input.
    Ready,
    /// In an adopted pane: the agent has ended, and its host lived on for at least this long.
    Left {
        outlived_by: Millis,
    },
    /// The answer to a request to type. If it was typed, its submit is reported next, with the same time.
    Typed {
        ticket: u64,
        is_typed: bool,
    },
    Attention(Attention),
    /// In an adopted pane: the agent has ended. `Left` follows once its host has outlived it or died.
    Departed {
        /// Its terminal was still open.
        has_pane: bool,
    },
    /// Since the agent ended, the user has been seen to go on working in its shell or its tmux server.
    WentOn,
    /// Comes before `Vacated`, and says how long before the agent's end a key was last pressed.
    LastKey {
        age: Millis,
    },
    /// The agent was running before its host reported it, so earlier keys are unknown.
    KeysMissed,
    /// No daemon has been there for some seconds.
    Unwatched,
    /// Whether the pane's latest launch record is on disk.
    LaunchSaved(bool),
    /// The agent has put up its interface. That may be a dialog, which must be answered before the agent is ready.
    InterfaceUp,
    /// The command line of the agent that was just reported has it make a worktree, and work there.
    MakesWorktree,
    /// The holder obeys an order to park, and is ending the pane's processes. No key reaches them from here on.
    Parking,
    /// The holder has not obeyed an order to park.
    NotParked(ParkRefusal),
    /// In an adopted pane: the output looks as if the agent has set to work. Unlike a status, this may be mistaken.
    WorkShown,
    /// In an adopted pane: the agent has drawn something. Further output waits up to five seconds for its report.
    Output,
}

/// An agent's process, as its host found it in the pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Occupancy {
    pub agent: AgentKind,
    pub process: Process,
    pub cwd: Location,
    /// The directory in which the agent keeps its sessions.
    pub home: Location,
    /// The session that the command line names.
    pub session: Option<SessionId>,
    /// The command line asks for no earlier session.
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The status that a shell would show.
    pub fn status(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

/// Whether the user is looking at a pane.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Attention {
    Focused,
    Away,
    /// The user has been there, and may or may not stay.
    Visited,
}
