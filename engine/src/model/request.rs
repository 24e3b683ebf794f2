//! What the engine asks of the outside world.

use super::filing::{Filing, Stamp};
use super::parking::ParkOrder;
use super::{
    Activity, AgentKind, Amendment, Cursor, Decision, HolderId, Ignored, Location, Millis, PaneName, PaneRecord,
    PaneState, Process, Proof, SessionFolder, SessionId, Time, Unannounced, Why,
};

/// How long after [`Request::Poll`] the next look is due, once `elapsed` has passed. A quick agent writes at once, so the
/// first looks are close together.
pub fn next_poll_after(elapsed: Millis) -> Millis {
    const FIRST_POLLS: [Millis; 3] = [10, 30, 60];
    const INTERVAL: Millis = 100;
    FIRST_POLLS.into_iter().find(|due| *due > elapsed).unwrap_or(elapsed - elapsed % INTERVAL + INTERVAL)
}

/// All that one step puts out.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub decisions: Vec<Decision>,
    pub requests: Vec<Request>,
    /// The reason for each decision, in the same order. Only `Engine::step_with_reasons` fills this.
    pub reasons: Vec<Why>,
    /// Like `reasons`, this is filled only on request.
    pub unannounced: Vec<Unannounced>,
    /// Why the input had no effect, if it had none. Its time still counts.
    pub ignored: Option<Ignored>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Watch a folder. Answer with `Listed`, then with `Sighted` for each new session.
    WatchPlace(SessionFolder),
    UnwatchPlace(SessionFolder),
    /// Follow a log. Answer with `Read` at once (unless starting at a cursor with nothing new), then whenever the
    /// log grows, or with `LogLost`.
    Follow {
        place: SessionFolder,
        session: SessionId,
        /// Identifies this request. Each answer repeats it.
        attachment: Time,
        start: Start,
    },
    Unfollow(SessionId),
    /// Answer with `Claimed` whenever the agent's process says something new about itself.
    WatchProcess {
        pane: PaneName,
        agent: AgentKind,
        home: Location,
        process: Process,
        /// If that process has ended, answer with the registry entry that it left, unless that is older than this.
        last_claim: LastClaim,
        /// Listings of its folder must say how many agents run there outside any pane.
        needs_outsiders: bool,
    },
    UnwatchProcess(PaneName),
    /// A forced read: report all that is new in the log, the process and the folder (if it is
    /// watched), trusting no notification, then answer with `Checked`.
    Check {
        pane: PaneName,
        asked: Time,
        session: Option<SessionId>,
        place: Option<SessionFolder>,
    },
    /// For `span`, report what is new in the log, the process and the folder's list of sessions (if it is watched), as
    /// often as [`next_poll_after`] says. This replaces any earlier such request for the pane, and `UnwatchProcess` ends it.
    Poll {
        pane: PaneName,
        session: Option<SessionId>,
        place: Option<SessionFolder>,
        span: Millis,
    },
    /// Answer with `Examined`, or with `Counted` if there is no proof.
    Count {
        place: SessionFolder,
        session: SessionId,
        /// Nothing that was read for an earlier count may be trusted.
        afresh: bool,
        /// The earlier proofs to check the session against.
        proofs: Vec<Proof>,
    },
    /// Bring the session's copy up to date. There is no answer.
    Copy(Box<CopyRequest>),
    /// Answer with `Searched`: the sessions of `cwd` that were active since then, without sub-agents'.
    Search {
        pane: PaneName,
        place: SessionFolder,
        cwd: Location,
        since: Time,
    },
    /// Store the record beside the pane's launch record. A starting daemon reports it with `RecordFound`.
    Remember(Box<PaneRecord>),
    /// Store this beside the pane's launch record, in place of any earlier amendment.
    Amend(Box<Amendment>),
    /// Store the filing, unless that stamp is stored already, and answer with `Filed`.
    File(Stamp, Box<Filing>),
    /// Find this directory's git worktree, and answer with `Located`.
    Locate(Location),
    /// Have the pane's host type this ticket's text, unless something is half-written there.
    Type {
        holder: HolderId,
        agent: AgentKind,
        ticket: u64,
        /// False for a program that has not asked for bracketed paste, and would take its marks for text.
        takes_paste: bool,
    },
    /// Tell the user of this decision, as the settings ask.
    Alert {
        decision: Box<Decision>,
        holder: HolderId,
        is_focused: bool,
        /// False for the end of a turn that the user watched, or whose work goes on in the background.
        needs_user: bool,
    },
    /// The pane's view has changed. Tell its host, for its status line, and every subscriber.
    Show {
        holder: HolderId,
        state: PaneState,
    },
    /// End the pane's processes.
    HangUp(HolderId),
    /// Delete what is kept for a holder that has ended.
    Forget(HolderId),
    /// Look for all that speaks against parking the pane among its processes and files, and sync its copy. Answer with
    /// `SurveyedForParking`.
    SurveyForParking {
        pane: PaneName,
        asked: Time,
        agent: Process,
        /// The process that says which session the pane shows, if one does.
        claimant: Option<Process>,
    },
    /// Have the holder end the pane's processes, and stay. It reports `Parking` or `NotParked`.
    Park {
        holder: HolderId,
        order: ParkOrder,
    },
    /// Restore this parked pane.
    Wake(PaneName),
    /// Add this status to the log that paneward keeps for a custom agent.
    LogStatus {
        agent: AgentKind,
        process: Process,
        activity: Activity,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyRequest {
    pub place: SessionFolder,
    pub session: SessionId,
    /// What the pane's conversation is known to hold. It says which to prefer if the store and the copy have diverged.
    pub proof: Option<Proof>,
    /// The user has cleared the history in place since the last request, so what was copied is not to be put back.
    pub was_cleared: bool,
    /// What the pane had before its restore, if the conversation has come back without it.
    pub lost_proof: Option<Proof>,
    /// The pane has had a turn in the conversation, which accepts whatever that had lost before.
    pub has_had_turn: bool,
    /// A turn may have ended, so the copy does not wait for the next look at the store.
    pub is_urgent: bool,
    /// Keep looking at the store until told otherwise, since a notification may be lost or late, and a sub-agent's files
    /// are not followed.
    pub is_at_work: bool,
    /// Keep looking for this long in any case, since a turn may begin with no other sign.
    pub poll_for: Millis,
}

/// Where to start following a log.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// The log's header and its latest records, however long it is.
    Tail,
    At(Cursor),
}

/// Which process last spoke for a pane, and when. Before any has, it is the pane's agent and its start.
///
/// A power cut may leave an entry that is older than what the journal has from the same process.
#[derive(Clone, Debug, PartialEq)]
pub struct LastClaim {
    pub process: Process,
    pub at: Time,
    /// The session that the pane is bound to.
    pub session: Option<SessionId>,
}
