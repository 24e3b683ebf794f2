//! What the engine concludes. The JSON form of these types is public.

use serde::{Deserialize, Serialize};

use super::ledger::Reason;
use super::parking::ParkRefusal;
use super::restore::Obstacle;
use super::sending::Stop;
use super::verdict::{Gap, Verdict};
use super::{AgentKind, Evidence, Exit, Location, Outcome, PaneName, RemoteAction, SessionId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// Counts from 1, and never repeats.
    pub n: u64,
    pub at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pane: Option<PaneName>,
    #[serde(flatten)]
    pub kind: DecisionKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum DecisionKind {
    #[serde(rename = "pane.started")]
    PaneStarted { pid: u32 },
    /// `exit` is null if the holder died too.
    #[serde(rename = "pane.down")]
    PaneDown { exit: Option<Exit> },
    #[serde(rename = "pane.closed")]
    PaneClosed,
    #[serde(rename = "agent.started")]
    AgentStarted { agent: AgentKind },
    #[serde(rename = "agent.left")]
    AgentLeft { agent: AgentKind },
    #[serde(rename = "session.bound")]
    SessionBound { session: SessionId, evidence: Evidence },
    #[serde(rename = "session.withdrawn")]
    SessionWithdrawn { session: SessionId, reason: String },
    #[serde(rename = "session.ambiguous")]
    SessionAmbiguous { candidates: Vec<SessionId> },
    /// The pane's agent opened a session that the pane `with` holds.
    #[serde(rename = "session.shared")]
    SessionShared { session: SessionId, with: PaneName },
    #[serde(rename = "turn.began")]
    TurnBegan,
    #[serde(rename = "turn.blocked")]
    TurnBlocked,
    #[serde(rename = "turn.resumed")]
    TurnResumed,
    #[serde(rename = "turn.ended")]
    TurnEnded { seq: u64, outcome: Outcome },
    #[serde(rename = "signal.lost")]
    SignalLost { reason: String },
    #[serde(rename = "signal.restored")]
    SignalRestored,
    #[serde(rename = "capture.gap")]
    CaptureGap { gap: Gap },
    #[serde(rename = "capture.taken")]
    CaptureTaken { panes: usize, gaps: usize },
    #[serde(rename = "verify.judged")]
    VerifyJudged { verdict: Verdict },
    #[serde(rename = "verify.done")]
    VerifyDone { ok: bool },
    /// Without a `session`, the pane starts afresh.
    #[serde(rename = "restore.planned")]
    RestorePlanned { session: Option<SessionId>, repair: bool, cut_off: bool, dry_run: bool },
    #[serde(rename = "restore.held")]
    RestoreHeld { obstacle: Obstacle, dry_run: bool },
    #[serde(rename = "restore.ended")]
    RestoreEnded { verdict: Verdict },
    #[serde(rename = "write.conflict")]
    WriteConflict { with: PaneName, path: Location },
    #[serde(rename = "link.found")]
    LinkFound { sessions: [String; 2], path: Location, count: u64 },
    #[serde(rename = "ledger.refused")]
    LedgerRefused { by: String, target: String, reason: Reason },
    #[serde(rename = "ledger.read")]
    LedgerRead { sessions: Vec<String>, unidentified: u64 },
    /// A sent prompt has started a turn, whose `turn.ended` will have this `seq`.
    #[serde(rename = "send.taken")]
    SendTaken { seq: u64 },
    #[serde(rename = "send.failed")]
    SendFailed { reason: Stop },
    #[serde(rename = "warning")]
    Warning { reason: String },
    /// The pane's agent has been ended, and is resumed when the pane is woken.
    #[serde(rename = "pane.parked")]
    PaneParked,
    #[serde(rename = "park.refused")]
    ParkRefused { reason: ParkRefusal },
    /// A parked pane runs again.
    #[serde(rename = "pane.woken")]
    PaneWoken { verdict: Verdict },
    /// The decision's pane has the new name.
    #[serde(rename = "pane.renamed")]
    PaneRenamed { from: PaneName },
    /// Another machine has asked for this. `by` is `USER@MACHINE`.
    #[serde(rename = "remote.asked")]
    RemoteAsked { action: RemoteAction, by: String },
}
