//! What the engine is weighing for a pane, and what it waits for. This answers "why not yet?".

use super::{Digest, Location, Millis, PaneName, SessionId, Submit, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    /// The submitted lines that no turn has been matched to, each with the time of its Enter.
    pub lines: Vec<(Time, Submit)>,
    /// The other sessions that are known in the pane's folder, while the pane is looking for its own.
    pub candidates: Vec<(SessionId, Standing)>,
    pub waits: Vec<Wait>,
}

/// How a session stands as a candidate for one pane.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Unread,
    /// This many turns have the text of a line, and this many began just after an Enter.
    Fits {
        by_text: u32,
        by_time: u32,
        is_tied: bool,
    },
    /// In a pane without keys: it was born since the agent started.
    Newborn {
        has_other_creator: bool,
    },
    RuledOut(Exclusion),
}

/// Why a session is not a pane's.
#[derive(Clone, Debug, PartialEq)]
pub enum Exclusion {
    HeldBy(PaneName),
    SubAgent,
    /// The agent's process lists the sessions that it has open, and this is none of them.
    NotOpen,
    OtherDirectory(Location),
    NothingTyped,
    NoNewTurn,
    /// The line asked for another session, and so started no turn.
    OnlySwitch,
    OtherText {
        logged: Option<Digest>,
        typed: Option<Digest>,
    },
    /// Its turn began this long before the Enter.
    TooEarly(Millis),
    /// Its turn is dated this long after the Enter, and nothing else connects the two.
    TooLate(Millis),
    /// A later line of the pane's has shown up in another session.
    Overtaken,
    FitsOtherPaneBetter,
    FitsWorseThan(SessionId),
    /// In a pane without keys: it is older than the agent.
    BornEarlier,
}

/// Something that the engine waits for.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// A sentence that will be true when the wait is over.
    pub outcome: &'static str,
    /// `None` for an answer of the driver's, which has no deadline.
    pub until: Option<Time>,
}
