//! What the engine is weighing for a pane, and what it waits for. This answers "why not yet?".

use super::{Digest, Location, Millis, PaneName, SessionId, Submit, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    /// The submitted lines that no turn has been matched to, each with the time of its Enter.
    pub lines: Vec<(Time, Submit)>,
    /// The other sessions that are known in the pane's folder, while the pane is looking for its own.
    pub candidates: Vec<(SessionId, Standing)>,
    pub waits: Vec<Wait>,
    /// When the agent started whose lines and candidates these are. `None` if no agent runs.
    pub agent_started: Option<Time>,
    /// When the agent started that a verdict takes for what the pane was. After an outage, that is an earlier one.
    pub judged_agent_started: Option<Time>,
}

/// How a session stands as a candidate for one pane.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Unread,
    /// Its latest turn is so recent that the Enter which began it may be yet to be reported.
    TooRecent,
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
    /// Its turn began too long before the Enter.
    TooEarly(Overrun),
    /// Neither its turn nor its birth followed the Enter closely enough.
    TooLate(Lateness),
    /// Its log was written after the pane's agent had ended, so the turn that fits may be somebody else's.
    WrittenAfterEnd,
    /// A later line of the pane's has shown up in another session.
    Overtaken,
    FitsOtherPaneBetter,
    FitsWorseThan(SessionId),
    /// In a pane without keys: it is older than the agent.
    BornEarlier,
}

/// How far apart two things were in time, and how far apart they may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overrun {
    pub span: Millis,
    pub limit: Millis,
}

/// Why the time of a turn is no evidence that a line started it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lateness {
    pub missed: Missed,
    pub has_same_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missed {
    /// The session was born too long after the Enter.
    Birth(Overrun),
    /// The turn began too long after the Enter, and the session was not born of it.
    Turn(Overrun),
    /// The turn was not read as it was written, and the session was not born of the Enter.
    Undated,
}

/// Something that the engine waits for.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// A sentence that will be true when the wait is over.
    pub outcome: &'static str,
    /// `None` for an answer of the driver's, which has no deadline.
    pub until: Option<Time>,
}
