//! Everything that can happen to the engine.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use crate::ledger;
use crate::links::Worktree;
use crate::model::{Activity, Claim, Cursor, Key, Messages, Process, Write};
use crate::restore::{Obstacle, Survey};
use crate::verify::Snapshot;
use crate::{AgentKind, Fact, HolderId, Location, PaneName, PaneRecord, SessionFolder, SessionId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Time,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The engine's deadline has come.
    Tick,
    /// A new driver knows nothing of earlier requests, so the engine makes them again.
    DriverStarted,
    Host(HostEvent),
    /// A holder is gone and left no exit report.
    HolderLost {
        pane: PaneName,
        holder: HolderId,
    },
    /// A place's recently active conversations.
    Listed {
        place: SessionFolder,
        sessions: Vec<Sighting>,
        /// How many processes of this agent run there outside any pane, if the driver counted.
        outsiders: Option<u32>,
    },
    /// A conversation appeared, or stirred, in a watched place.
    Sighted {
        place: SessionFolder,
        sighting: Sighting,
    },
    Read(Batch),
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
    /// `None` if the conversation is too large to count, or cannot be read.
    Counted {
        session: SessionId,
        messages: Option<Messages>,
    },
    /// Every filing up to this number is stored.
    Filed(u64),
    Wrote(Vec<Write>),
    Located {
        directory: Location,
        worktree: Option<Worktree>,
    },
    LedgerLine(ledger::Fields),
    LedgerEnded,
    /// The answer to a search for rivals. `None` if the store could not be listed.
    Searched {
        pane: PaneName,
        since: Time,
        found: Option<Vec<Sighting>>,
    },
    /// A starting daemon has found this beside a launch record.
    RecordFound(PaneRecord),
    /// Steps are missing from the journal, or the key of its digests is lost.
    RecordsDamaged,
}

/// A report from whoever owns a pane's terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct HostEvent {
    pub pane: PaneName,
    pub holder: HolderId,
    /// Counts from 1 for each holder, so a report that is sent twice is taken once.
    pub n: u64,
    /// When it happened. That is earlier than the event's time if the daemon was away.
    pub at: Time,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Started {
        pid: u32,
        cwd: Location,
        shows_keys: bool,
    },
    /// An agent runs in the pane, as its program or started from it.
    Occupied(Occupancy),
    /// The agent ended, and the pane's own program goes on.
    Vacated,
    Key(Key),
    /// The agent's status escape sequence.
    Status(Activity),
    Exited {
        /// `None` if nobody saw how.
        exit: Option<Exit>,
        /// How long before the exit a key was last pressed.
        key_age: Option<crate::Millis>,
        /// The holder was sent SIGHUP or SIGTERM, as at a shutdown.
        hung_up: bool,
    },
    /// The agent has given its sign that it takes input.
    Ready,
    /// The agent was all that was tracked of the pane. It has ended, and its host lived on for at least this long.
    Left {
        outlived_by: crate::Millis,
    },
    /// The answer to a request to type. If it was typed, its submit is reported next, with the same time.
    Typed {
        ticket: u64,
        is_typed: bool,
    },
    Attention(crate::Attention),
    /// The agent was all that was tracked of the pane, and has ended. `Left` follows once its host has outlived it or died.
    Departed {
        /// Its terminal was still open.
        has_pane: bool,
    },
    /// Since the agent ended, the user has been seen to go on working in its shell or its tmux server.
    WentOn,
    /// Comes before `Vacated`, and says how long before the agent's end a key was last pressed.
    LastKey {
        age: crate::Millis,
    },
    /// The agent was running before its host reported it, so earlier keys are unknown.
    KeysMissed,
    /// No daemon has been there for some seconds.
    Unwatched,
    /// Whether the pane's latest launch record is on disk.
    LaunchSaved(bool),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Occupancy {
    pub agent: AgentKind,
    pub process: Process,
    pub cwd: Location,
    pub home: Location,
    /// The conversation that the command line names.
    pub session: Option<SessionId>,
    /// The command line asks for no earlier conversation.
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The status that a shell would show.
    pub fn status(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

/// A conversation as the file system dates it. Timestamps inside logs are never used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub session: SessionId,
    pub born: Option<Time>,
    pub modified: Time,
    /// Its log's length, or in a database its last record's position.
    pub size: u64,
}

/// The facts in one stretch of a followed log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    pub session: SessionId,
    /// Echoes the request, so that an answer to an earlier one can be discarded.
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
    pub malformed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Bind {
        pane: PaneName,
        session: SessionId,
    },
    Close {
        pane: PaneName,
    },
    Capture,
    /// Compares a snapshot with the present.
    Verify {
        #[serde(with = "as_json")]
        before: Snapshot,
    },
    /// Counts every running conversation's messages afresh.
    Recount,
    /// Judges these panes, or all, against what each was before it last went down.
    Review {
        panes: Vec<PaneName>,
    },
    /// Plans how each of these panes comes back.
    Restore {
        surveys: Vec<Survey>,
        is_dry_run: bool,
    },
    /// A planned launch is about to be made.
    Relaunch {
        pane: PaneName,
    },
    /// It could not be.
    Hold {
        pane: PaneName,
        obstacle: Obstacle,
    },
    Send {
        pane: PaneName,
        ticket: u64,
        is_command: bool,
    },
    /// The sender has left.
    Unsend {
        pane: PaneName,
        ticket: u64,
    },
    /// As `Relaunch`, where another host is to make the launch, and no lock shows whether it still may.
    HandOver {
        pane: PaneName,
    },
}

/// A binary format holds a snapshot as JSON text, so that it can gain keys without a new journal version.
mod as_json {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use super::Snapshot;

    pub fn serialize<S: Serializer>(snapshot: &Snapshot, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            snapshot.serialize(to)
        } else {
            serde_json::to_string(snapshot).map_err(ser::Error::custom)?.serialize(to)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Snapshot, D::Error> {
        if from.is_human_readable() {
            Snapshot::deserialize(from)
        } else {
            serde_json::from_str(&String::deserialize(from)?).map_err(de::Error::custom)
        }
    }
}
