//! What the engine asks of the outside world.

use crate::{AgentKind, Cursor, HolderId, Location, PaneName, Place, Process, SessionId, Time};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Answer with `Listed`, then with `Sighted` for each birth.
    WatchPlace(Place),
    UnwatchPlace(Place),
    /// Answer with `Read` at once (unless starting at a cursor with nothing new), then whenever
    /// there is news, or with `LogLost`.
    Follow {
        place: Place,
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
    },
    UnwatchProcess(PaneName),
    /// A forced read: report all that is new in the log, the process and the place (if it is
    /// watched), trusting no notification, then answer with `Checked`.
    Check {
        pane: PaneName,
        asked: Time,
        session: Option<SessionId>,
        place: Option<Place>,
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
