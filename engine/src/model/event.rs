//! Everything that can happen to the engine.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::ledger::Fields;
use super::links::Worktree;
use super::parking::ParkRefusal;
use super::{
    Claim, Command, Cursor, Fact, HolderId, HostEvent, Location, Messages, Millis, PaneName, PaneRecord, Process,
    ProofCheck, SessionFolder, SessionId, SessionLock, Time, Write,
};

/// An input, with the time at which the driver fed it to the engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Event {
    pub at: Time,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The engine's deadline has come.
    Tick,
    /// A new driver knows nothing of earlier requests, so the engine makes them again.
    DriverStarted,
    /// A report from a pane's host.
    Host(HostEvent),
    /// A holder is gone and left no exit report.
    HolderLost {
        pane: PaneName,
        holder: HolderId,
    },
    /// The answer to `WatchPlace`: the folder's recently active sessions.
    Listed {
        place: SessionFolder,
        sessions: Vec<SessionStat>,
        /// How many processes of this agent run there outside any pane, if the driver counted.
        outsiders: Option<u32>,
    },
    /// A session appeared or changed in a watched folder.
    Sighted {
        place: SessionFolder,
        sighting: SessionStat,
    },
    /// New records of a followed log.
    Read(Batch),
    /// A followed log was cut, replaced or deleted, or cannot be read.
    LogLost {
        session: SessionId,
        attachment: Time,
        reason: String,
    },
    /// What a process in the pane says of itself.
    Claimed {
        pane: PaneName,
        claim: Claim,
    },
    /// Everything that was on disk for this pane at time `asked` has now been reported.
    Checked {
        pane: PaneName,
        asked: Time,
    },
    Command(Command),
    /// Something that the user should know about the driver itself.
    Warning(String),
    /// An answer to `Count` that has no proof. `None` if the session cannot be read.
    Counted {
        session: SessionId,
        messages: Option<Messages>,
    },
    /// Every filing up to this number is stored.
    Filed(u64),
    /// File writes that were found in agents' logs.
    Wrote(Vec<Write>),
    /// The answer to `Locate`.
    Located {
        directory: Location,
        worktree: Option<Worktree>,
    },
    /// One record of a ledger that is being read as events.
    LedgerLine(Fields),
    LedgerEnded,
    /// The answer to a search for rivals. `None` if the store could not be listed.
    Searched {
        pane: PaneName,
        since: Time,
        found: Option<Vec<SessionStat>>,
    },
    /// A starting daemon has found this pane record beside a launch record.
    RecordFound(PaneRecord),
    /// Steps are missing from the journal, or the key of its digests is lost.
    RecordsDamaged,
    /// The locks that a process in the pane holds, the latest first.
    Locked {
        pane: PaneName,
        process: Process,
        locks: Vec<SessionLock>,
    },
    /// The pane's agent runs, and nothing says any longer which session its terminal shows.
    ClaimLost {
        pane: PaneName,
    },
    /// By its own record, the pane's agent has done no work since this time.
    Rested {
        pane: PaneName,
        since: Time,
    },
    /// The setting `[park] after` has this value now.
    ParkAfter(Option<Millis>),
    /// The answer to `SurveyForParking`. Without a refusal, the pane's copy is up to date.
    SurveyedForParking {
        pane: PaneName,
        asked: Time,
        refusal: Option<ParkRefusal>,
    },
    /// The answer to `Count`.
    Examined {
        session: SessionId,
        messages: Messages,
        check: Box<ProofCheck>,
    },
    /// Whether the pane's agent has a sub-agent in a turn, or a command running, as seen from outside it.
    Tasks {
        pane: PaneName,
        are_running: bool,
    },
}

impl Input {
    /// The one pane that the input names, if there is one.
    pub fn pane(&self) -> Option<&PaneName> {
        self.subject().0
    }

    /// The one session that the input is about, if it names no pane.
    pub fn session(&self) -> Option<&SessionId> {
        self.subject().1
    }

    /// For an answer to `Count`: the session, and its messages if they could be counted.
    pub fn count(&self) -> Option<(&SessionId, Option<Messages>)> {
        match self {
            Self::Counted { session, messages } => Some((session, *messages)),
            Self::Examined { session, messages, .. } => Some((session, Some(*messages))),
            _ => None,
        }
    }

    fn subject(&self) -> (Option<&PaneName>, Option<&SessionId>) {
        match self {
            Self::Host(HostEvent { pane, .. })
            | Self::RecordFound(PaneRecord { pane, .. })
            | Self::HolderLost { pane, .. }
            | Self::Claimed { pane, .. }
            | Self::Checked { pane, .. }
            | Self::Searched { pane, .. }
            | Self::Locked { pane, .. }
            | Self::ClaimLost { pane }
            | Self::Tasks { pane, .. }
            | Self::SurveyedForParking { pane, .. }
            | Self::Rested { pane, .. } => (Some(pane), None),
            Self::Command(command) => (command.pane(), None),
            Self::Read(Batch { session, .. })
            | Self::Sighted { sighting: SessionStat { session, .. }, .. }
            | Self::LogLost { session, .. }
            | Self::Examined { session, .. }
            | Self::Counted { session, .. } => (None, Some(session)),
            Self::Tick
            | Self::DriverStarted
            | Self::Listed { .. }
            | Self::Warning(_)
            | Self::Filed(_)
            | Self::ParkAfter(_)
            | Self::Wrote(_)
            | Self::Located { .. }
            | Self::LedgerLine(_)
            | Self::LedgerEnded
            | Self::RecordsDamaged => (None, None),
        }
    }
}

/// A session as the file system dates it. Timestamps inside logs are never used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct SessionStat {
    pub session: SessionId,
    pub born: Option<Time>,
    pub modified: Time,
    /// Its log's length, or in a database its last record's position.
    pub size: u64,
}

/// The facts in one stretch of a followed log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(default)]
pub struct Batch {
    pub session: SessionId,
    /// The `attachment` of the `Follow` request, so that an answer to an earlier one can be discarded.
    pub attachment: Time,
    /// Where the stretch starts.
    pub from: u64,
    /// Where it ends. `None` while the log does not exist.
    pub cursor: Option<Cursor>,
    pub facts: Vec<Fact>,
    pub born: Option<Time>,
    /// The log's last write: no record in it is later.
    pub modified: Time,
    /// Read as it was written, so `modified` dates these records.
    pub live: bool,
    /// When the history that a resume would load was last saved, if there is any.
    pub saved: Option<Time>,
    /// How many lines could not be parsed.
    pub malformed: u64,
}
