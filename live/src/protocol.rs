//! The versioned JSON lines between paneward's commands and its daemon.

use std::io::{self, BufRead, Read, Write};

use camino::Utf8PathBuf;
use paneward_engine::sending::QueuedPrompt;
use paneward_engine::verify::{Judgement, Snapshot};
use paneward_engine::{
    AgentKind, Command, Decision, EndedTurn, HolderId, PaneName, PaneView, Refusal, SessionId, Time,
};
use serde::de::IgnoredAny;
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

/// A call as it is sent.
#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope<T> {
    /// The protocol's version.
    pub v: u32,
    pub call: T,
}

/// What a client asks of the daemon. Any call may be answered with `Refused` or `Error`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// Answered with `Status`, once the daemon has read all that is on disk.
    Status,
    /// Names a pane that is about to start. The name is kept for as long as this connection lasts.
    Reserve {
        name: Option<PaneName>,
        agent: AgentKind,
        /// Without a `name`, one is made of this rather than of `agent`.
        #[serde(default)]
        stem: Option<PaneName>,
    },
    /// Has the daemon connect to a holder. Answered once the holder's reports so far have been taken.
    Adopt(HolderId),
    /// Journals a warning, which `status` then shows.
    Warn(String),
    /// Passes a command to the engine. Answered with `Decided`, or for a review with `Reviewed`.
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
    /// Answered with `Done` once every copy that is due has been tried. These sessions are not copied any more.
    FlushCopies(Vec<SessionId>),
    /// Subscribes: from then on the daemon sends each `Decision`, and `Changed` when a pane's view may have changed.
    Follow,
    /// Queues a prompt, and subscribes like `Follow`. If this connection ends before the prompt is typed, the prompt
    /// is withdrawn.
    Send {
        pane: PaneName,
        /// A random number that identifies the prompt, so that a repeated call queues it only once.
        ticket: u64,
        text: String,
        /// The sender's deadline, on the boot clock. The prompt is not typed after it.
        #[serde(default)]
        expires: Option<Time>,
    },
    /// Withdraws a prompt if it is still waiting. Answered with `Send`, as it was just before.
    Withdraw { pane: PaneName, ticket: u64 },
    /// Answered with `LatestDecision`.
    LatestDecision,
    /// Like `Status`, for these panes or for all if none is named, and without reading anything first.
    Peek(Vec<PaneName>),
    /// Like a review of these panes or of all, without counting or journaling anything. Answered with `Reviewed`.
    PeekVerdicts(Vec<PaneName>),
    /// Answered with `EndedTurn`, which is empty unless the turn is one of the pane's latest.
    EndedTurn { pane: PaneName, seq: u64 },
    /// Ends the fleet's bridge, and starts one if the machine is in a fleet now.
    RestartBridge,
    /// Ends the daemon, which may exit before it answers.
    Stop,
}

impl Call {
    /// Whether the daemon counts every session's messages afresh before it answers, which is slow for long sessions.
    pub(crate) fn needs_recount(&self) -> bool {
        matches!(
            self,
            Self::Command(Command::Capture | Command::Verify { .. } | Command::Review { .. } | Command::Recount)
        )
    }
}

/// What the daemon sends to a client. Each [`Call`] says which replies it can have.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    Pending,
    Changed,
    Status(Status),
    /// The name that `Reserve` has kept.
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
    Send(Option<QueuedPrompt>),
    EndedTurn(Option<EndedTurn>),
    StillOpen(Vec<PaneName>),
    Refused(Refusal),
    Error(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    /// The daemon's pid.
    pub pid: u32,
    /// The time on the daemon's clock, which the times in `panes` are on.
    pub now: Time,
    /// Why the journal cannot be written, if it cannot.
    pub journal_error: Option<String>,
    /// What this daemon has warned of since it started.
    pub warnings: Vec<String>,
    /// Why conversations are not being copied.
    #[serde(default)]
    pub copy_failures: Vec<String>,
    pub panes: Vec<PaneView>,
}

impl Status {
    pub fn pane(&self, name: &PaneName) -> Result<&PaneView, Error> {
        match self.panes.iter().find(|pane| pane.name == *name) {
            Some(pane) => Ok(pane),
            None => Err(Refusal::UnknownPane(name.clone()).into()),
        }
    }
}

pub(crate) fn write_line(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub(crate) fn read_line(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    let length = stream.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == MAX_LINE_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a message is longer than 32 MiB"));
    }
    if !line.ends_with(b"\n") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(line)
}

/// The error is the text of the [`Reply::Error`] to answer with.
pub(crate) fn parse_call(line: &[u8]) -> Result<Call, String> {
    let malformed = |error: serde_json::Error| format!("the daemon cannot read that call: {error}");
    // The version is read first, as a call of another version need not parse.
    let header: Envelope<IgnoredAny> = serde_json::from_slice(line).map_err(malformed)?;
    if header.v != VERSION {
        return Err(format!("the daemon speaks protocol {VERSION}, not {}", header.v));
    }
    let envelope: Envelope<Call> = serde_json::from_slice(line).map_err(malformed)?;
    Ok(envelope.call)
}
