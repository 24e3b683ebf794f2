//! What the engine asks of the outside world.

use crate::filing::{Filing, Stamp};
use crate::{
    AgentKind, Cursor, Decision, HolderId, Location, PaneName, PaneRecord, PaneState, Process, SessionFolder,
    SessionId, Time,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Answer with `Listed`, then with `Sighted` for each birth.
    WatchPlace(SessionFolder),
    UnwatchPlace(SessionFolder),
    /// Answer with `Read` at once (unless starting at a cursor with nothing new), then whenever
    /// there is news, or with `LogLost`.
    Follow {
        place: SessionFolder,
        session: SessionId,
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
        /// Listings of its place must say how many agents run there outside any pane.
        needs_outsiders: bool,
    },
    UnwatchProcess(PaneName),
    /// A forced read: report all that is new in the log, the process and the place (if it is
    /// watched), trusting no notification, then answer with `Checked`.
    Check {
        pane: PaneName,
        asked: Time,
        session: Option<SessionId>,
        place: Option<SessionFolder>,
    },
    /// Answer with `Counted`. Unless `afresh`, what was read for an earlier count may be trusted.
    Count {
        place: SessionFolder,
        session: SessionId,
        afresh: bool,
    },
    /// Answer with `Searched`: the conversations of `cwd` that were active since then, without sub-agents'.
    Search {
        pane: PaneName,
        place: SessionFolder,
        cwd: Location,
        since: Time,
    },
    /// Keep it beside the pane's launch record. A starting daemon reports it with `RecordFound`.
    Remember(Box<PaneRecord>),
    /// Store it, unless that stamp is stored already, and answer with `Filed`.
    File(Stamp, Box<Filing>),
    /// Answer with `Located`.
    Locate(Location),
    /// Have the pane's host type this ticket's text, unless something is half-written there.
    Type {
        holder: HolderId,
        agent: AgentKind,
        ticket: u64,
    },
    Alert {
        decision: Box<Decision>,
        holder: HolderId,
        is_focused: bool,
    },
    /// The pane's view has changed. Tell its host, for its status line, and whoever looks on.
    Show {
        holder: HolderId,
        state: PaneState,
    },
    /// End the pane's processes.
    HangUp(HolderId),
    /// Delete what is kept for a holder that has ended.
    Forget(HolderId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// The log's header and its latest records, however long it is.
    Tail,
    At(Cursor),
}

/// Which process last spoke for a pane, and when. Before any has, it is the pane's agent and its start.
///
/// A power cut may leave an entry that is older than what the journal has from the same process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LastClaim {
    pub process: Process,
    pub at: Time,
}
