//! What one machine asks of another for a command with `--on`, and the answers. The server stores none of it.

use paneward_engine::{Millis, PaneName, RemoteAction, Time};
use serde::{Deserialize, Serialize};

use crate::names::Token;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Whether a bridge runs under the machine's name.
    Ping,
    /// Asks for the right to start one job soon.
    Lease { needs_control: bool },
    /// Starts the lease's job. If that has been done, this is like `Poll`.
    Run {
        lease: Token,
        /// The asker's login name.
        user: String,
        job: Job,
        /// How much of the asker's time-out was left when it got the lease.
        within: Option<Millis>,
    },
    /// Keeps the job alive, and asks for its output from this byte on.
    Poll { lease: Token, offset: usize },
    /// The asker has the result, or no longer wants it.
    Release { lease: Token },
}

impl Request {
    pub(crate) fn lease(&self) -> Option<&Token> {
        match self {
            Self::Run { lease, .. } | Self::Poll { lease, .. } | Self::Release { lease } => Some(lease),
            Self::Ping | Self::Lease { .. } => None,
        }
    }
}

/// A command for one pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub pane: PaneName,
    pub json: bool,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Send { text: String, raw: bool, wait: bool, through_blocked: bool, settled: bool },
    Wait { after: Option<u64>, through_blocked: bool, settled: bool },
    Read { lines: usize, ansi: bool },
    Reply { seq: Option<u64> },
    Answer { yes: bool, id: Option<String> },
}

impl Action {
    pub fn needs_control(&self) -> bool {
        !matches!(self, Self::Wait { .. })
    }

    /// Such a job is never asked for under a second lease.
    pub fn types_keys(&self) -> bool {
        matches!(self, Self::Send { .. } | Self::Answer { .. })
    }

    pub fn for_journal(&self) -> RemoteAction {
        match self {
            Self::Send { .. } => RemoteAction::Send,
            Self::Wait { .. } => RemoteAction::Wait,
            Self::Read { .. } => RemoteAction::Read,
            Self::Reply { .. } => RemoteAction::Reply,
            Self::Answer { yes: true, .. } => RemoteAction::AnswerYes,
            Self::Answer { yes: false, .. } => RemoteAction::AnswerNo,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Answer {
    Pong,
    Leased {
        lease: Token,
    },
    /// The job goes on. `turns` is its pane's, so that a wait which has to be made again is for the same turn.
    Running {
        turns: Option<u64>,
    },
    /// The job has ended, and this is its output from the byte that was asked for.
    Ended {
        #[serde(flatten)]
        output: Output,
        has_more: bool,
    },
    /// The machine is checking its server. Ask again.
    Later,
    /// The lease has expired or is used up, or the bridge has started again since. Its job may have run.
    UnknownLease,
    /// No job was started, and this lease will start none.
    Refused {
        reason: Refusal,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The machine has joined without `--allow-control`.
    WatchOnly,
    /// The machine's server lets anyone in.
    ServerIsOpen,
    TooManyJobs,
    /// The asker's time-out has passed.
    Late,
    Unreadable,
}

/// What the command has printed on the machine that ran it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// `None` if the command was cut off, so that it is unknown what it has done.
    pub code: Option<u8>,
    pub out: String,
    pub err: String,
}

/// A job that the gate has let through, as its process gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub job: Job,
    /// `USER@MACHINE`, to be journaled. `None` for a wait that is to give no text, which is no use of control.
    pub controlled_by: Option<String>,
    /// On the boot clock of the machine that runs the job.
    pub expires: Option<Time>,
}
