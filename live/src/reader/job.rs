//! What the reader is asked, and what it answers.

use paneward_engine::{
    Activity, AgentKind, Input, LastClaim, Location, Millis, PaneName, Process, SessionFolder, SessionId, Start, Time,
};

/// All but `Reread` and `Sync` stand for a request of the engine's, whose documentation says how it is answered.
pub(crate) enum ReadJob {
    WatchFolder(SessionFolder),
    UnwatchFolder(SessionFolder),
    Follow {
        folder: SessionFolder,
        session: SessionId,
        attachment: Time,
        start: Start,
    },
    Unfollow(SessionId),
    WatchProcess {
        pane: PaneName,
        agent: AgentKind,
        home: Location,
        process: Process,
        last_claim: LastClaim,
        needs_outsiders: bool,
    },
    UnwatchProcess(PaneName),
    Check {
        pane: PaneName,
        asked: Time,
        session: Option<SessionId>,
        folder: Option<SessionFolder>,
    },
    Poll {
        pane: PaneName,
        session: Option<SessionId>,
        folder: Option<SessionFolder>,
        span: Millis,
    },
    LogStatus {
        agent: AgentKind,
        process: Process,
        activity: Activity,
    },
    /// The session's store has changed, and the notification of that may be lost or late.
    Reread(SessionId),
    /// Read every log and process, and then answer with [`Answer::Synced`].
    Sync,
}

pub(crate) enum Answer {
    Input(Input),
    Synced,
    /// A followed log may have changed, also in ways that are no news to the engine.
    LogChanged(SessionFolder, SessionId),
}
