//! The versioned JSON lines between paneward's commands and its daemon.

use std::io::{self, BufRead, Read, Write};

use camino::Utf8PathBuf;
use paneward_engine::sending::Send;
use paneward_engine::verify::{Judgement, Snapshot};
use paneward_engine::{AgentKind, Command, Decision, HolderId, PaneName, PaneView, Refusal, Time};
use serde::{Deserialize, Serialize};

use crate::Error;

pub(crate) const VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 32 << 20;

/// An agent's home directory, in which the daemon is asked to look for file writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    pub agent: String,
    pub path: Utf8PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope<T> {
    pub v: u32,
    pub call: T,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Status,
    /// Names a pane that is about to start. The name is kept for as long as this connection lasts.
    Reserve {
        name: Option<PaneName>,
        agent: AgentKind,
    },
    /// Answered once the holder's reports so far have been taken.
    Adopt(HolderId),
    Command(Command),
    /// Closes those of these panes that are open, with one write of the journal.
    Close(Vec<PaneName>),
    /// Answered with `StillOpen` once these panes are all gone, or else after a second.
    AwaitClosed(Vec<PaneName>),
    /// Answered with `Done` once no restore of the pane is under way, or else with `Pending` after some seconds.
    AwaitRestored(PaneName),
    /// Reads the file writes in these homes, from now on. Answered like `AwaitFiled`.
    Sweep(Vec<Home>),
    /// Answered with `Done` once history and links are stored, or else with `Pending`.
    AwaitFiled,
    /// From the answer on, every decision is sent, and `Changed` whenever a pane's view may have.
    Follow,
    /// Likewise. The prompt is withdrawn, if it is not typed yet, when this connection ends.
    Send {
        pane: PaneName,
        ticket: u64,
        text: String,
        /// The sender's deadline, on the boot clock. The prompt is not typed after it.
        #[serde(default)]
        expires: Option<Time>,
    },
    /// Withdraws a prompt if it is still waiting. Answered with `Send`, as it was just before.
    Withdraw {
        pane: PaneName,
        ticket: u64,
    },
    LatestDecision,
    /// As `Status`, of these panes or of all, without reading anything first.
    Peek(Vec<PaneName>),
    Stop,
}

impl Call {
    /// It is answered only once every conversation has been counted afresh, which takes as long as they are.
    pub(crate) fn needs_recount(&self) -> bool {
        matches!(
            self,
            Self::Command(Command::Capture | Command::Verify { .. } | Command::Review { .. } | Command::Recount)
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    Pending,
    Changed,
    Status(Status),
    Named(PaneName),
    /// A command's decisions, and the state after it.
    Decided {
        decisions: Vec<Decision>,
        snapshot: Snapshot,
    },
    Reviewed(Vec<Judgement>),
    Decision(Decision),
    /// The `n` of the latest decision.
    LatestDecision(u64),
    Send(Option<Send>),
    StillOpen(Vec<PaneName>),
    Refused(Refusal),
    Error(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub now: Time,
    pub journal_error: Option<String>,
    /// What this daemon has warned of since it started.
    pub warnings: Vec<String>,
    pub panes: Vec<PaneView>,
}

impl Status {
    pub fn pane(&self, name: &PaneName) -> Result<&PaneView, Error> {
        self.panes.iter().find(|pane| pane.name == *name).ok_or_else(|| Refusal::UnknownPane(name.clone()).into())
    }
}

pub(crate) fn write_line(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub(crate) fn read_line(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    match stream.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
        MAX_LINE_BYTES => Err(io::Error::new(io::ErrorKind::InvalidData, "a message is longer than 32 MiB")),
        _ if line.ends_with(b"\n") => Ok(line),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

pub(crate) fn parse_call(line: &[u8]) -> Result<Call, String> {
    let malformed = |error: serde_json::Error| format!("the daemon cannot read that call: {error}");
    match serde_json::from_slice::<Envelope<serde::de::IgnoredAny>>(line).map_err(malformed)?.v {
        VERSION => Ok(serde_json::from_slice::<Envelope<Call>>(line).map_err(malformed)?.call),
        other => Err(format!("the daemon speaks protocol {VERSION}, not {other}")),
    }
}
