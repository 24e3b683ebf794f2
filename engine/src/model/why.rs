//! Why a decision was made, and why an input had no effect.
//!
//! The engine does not number events. A rule therefore names the facts that it used, and whoever feeds the engine knows
//! which event brought each of them.

use super::snapshot::PaneSnapshot;
use super::{Exclusion, PaneName, Rule, SessionId, Time};

/// The reason that a rule gives for one decision. The event of the step is always a cause too.
#[derive(Clone, Debug, PartialEq)]
pub struct Why {
    pub rule: Rule,
    /// What the rule used besides the facts in `Rule::rests_on`.
    pub causes: Vec<Cause>,
}

impl From<Rule> for Why {
    fn from(rule: Rule) -> Self {
        Self { rule, causes: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Pane(PaneName, PaneFact),
    Session(SessionId, SessionFact),
    /// A verdict compared what a pane was with what it is, if it still exists.
    Comparison(Box<(PaneSnapshot, Option<PaneSnapshot>)>),
}

/// Something that is known of a pane. Without a time, it is the latest of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PaneFact {
    /// The host's report that the pane has started.
    Start,
    /// The host's report of an agent.
    Agent,
    /// The line whose Enter was pressed at this time.
    Line(Time),
    /// An Enter or a Ctrl-C.
    Key,
    /// What the agent said that it is doing, or that it is ready.
    Status,
    /// What the agent's process said of its session.
    Claim,
    /// The report that the agent or the pane has ended.
    End,
    ForcedRead,
    /// The answer to a search for rivals.
    Search,
    /// A command of the user's that names the pane.
    Command,
    /// The decision that bound the pane, or that withdrew its binding.
    Binding,
    /// The decision that began its turn.
    TurnStart,
}

/// Something that is known of a session. Without a time, it is the latest of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SessionFact {
    /// Its appearance in a watched folder.
    Birth,
    /// The record that starts the turn which is dated to this time.
    TurnStart(Time),
    /// The record that ends the turn which is dated to this time.
    TurnEnd(Time),
    /// New records in its log.
    Records,
    /// Word that its log was cut, replaced or unreadable.
    Loss,
    /// A count of its messages, along with the count before that fell, if it has.
    Count,
}

/// Turns of a pane's log that a rule has chosen not to announce.
#[derive(Clone, Debug, PartialEq)]
pub struct Unannounced {
    pub pane: PaneName,
    pub session: SessionId,
    pub turns: usize,
    pub reason: PassedOver,
}

/// Why turns are not announced. All but `OtherWriter` are of turns that a log had when it was first read for the pane.
#[derive(Clone, Debug, PartialEq)]
pub enum PassedOver {
    /// No line of the pane's was waiting for a turn.
    NoLine,
    /// The pane's host does not report lines.
    NoKeys,
    /// The latest of them does not fit the pane's lines.
    Misfit(Exclusion),
    /// They came before the first turn that fits a line.
    BeforeOwnTurn,
    /// The log has been read for this pane before.
    ReadBefore,
    /// The steps that the journal has lost will have announced them.
    LostWithJournal,
    /// The pane's agent was at rest while they were written.
    OtherWriter,
}

/// Why an input had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    NoSuchPane,
    NoAgent,
    NotAsked,
    NotFollowed,
    NotWatched,
    RepeatedReport,
    OtherProcess,
    Refused,
}

impl Ignored {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoSuchPane => "there is no such pane",
            Self::NoAgent => "no agent runs in that pane",
            Self::NotAsked => "it answers no request that is in force, or repeats an answer",
            Self::NotFollowed => "that log is not followed",
            Self::NotWatched => "that folder is not watched",
            Self::RepeatedReport => "its `n` has been taken already, or its holder has ended or is not the pane's",
            Self::OtherProcess => "it is from another process than the pane's agent",
            Self::Refused => "the command is refused",
        }
    }
}
