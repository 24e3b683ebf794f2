//! What the user asks of the engine, and why it may refuse.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::restore::{Obstacle, Survey};
use super::snapshot::Snapshot;
use super::{Location, Millis, PaneName, Proof, RemoteAction, SessionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Binds a pane to the session that the user names.
    Bind { pane: PaneName, session: SessionId },
    /// Ends a pane for good.
    Close { pane: PaneName },
    /// Announces each pane that would not be `OK` after a restart.
    Capture,
    /// Compares a snapshot with the present.
    Verify {
        #[serde(with = "as_json")]
        #[schemars(with = "Snapshot")]
        before: Snapshot,
    },
    /// Counts every running session's messages afresh.
    Recount,
    /// Judges these panes, or all, against what each was before it last went down.
    Review { panes: Vec<PaneName> },
    /// Plans how each of these panes comes back.
    Restore { surveys: Vec<Survey>, is_dry_run: bool },
    /// A planned launch is about to be made.
    Relaunch { pane: PaneName },
    /// A planned launch could not be made.
    Hold { pane: PaneName, obstacle: Obstacle },
    /// Queues a prompt. The driver keeps its text under `ticket`.
    Send { pane: PaneName, ticket: u64, is_command: bool },
    /// Drops a queued prompt, because its sender has left.
    Unsend { pane: PaneName, ticket: u64 },
    /// Like `Relaunch`, but another host makes the launch. No lock shows whether that host is still going to.
    HandOver { pane: PaneName },
    /// A pane that is down is to come back in this directory, because its project has moved.
    Relocate { pane: PaneName, cwd: Location },
    /// Parks a pane. With `idle_for`, only if it has been idle for that long.
    Park { pane: PaneName, idle_for: Option<Millis> },
    /// Like `Recount`, for these panes only.
    RecountPanes { panes: Vec<PaneName> },
    /// Has later counts check these proofs, which are of a snapshot that is about to be verified.
    Expect { proofs: Vec<(SessionId, Proof)> },
    /// Gives a pane another name.
    Rename { pane: PaneName, to: PaneName },
    /// tmux shows the terminal of a pane that has a holder, or has stopped showing it.
    SetFocus { pane: PaneName, is_focused: bool },
    /// The user has seen the pane's latest turn.
    MarkRead { pane: PaneName },
    /// Another machine has asked for this, and it is about to be done. `by` is `USER@MACHINE`.
    NoteRemote { pane: PaneName, action: RemoteAction, by: String },
    /// `resume` has opened the session in this pane, although its history is not proven to be whole.
    NoteShortfall { pane: PaneName, session: SessionId },
}

impl Command {
    /// The one pane that the command names, if there is one.
    pub(super) fn pane(&self) -> Option<&PaneName> {
        match self {
            Self::Bind { pane, .. }
            | Self::Close { pane }
            | Self::Relaunch { pane }
            | Self::HandOver { pane }
            | Self::Park { pane, .. }
            | Self::Rename { pane, .. }
            | Self::SetFocus { pane, .. }
            | Self::MarkRead { pane }
            | Self::NoteRemote { pane, .. }
            | Self::NoteShortfall { pane, .. }
            | Self::Relocate { pane, .. }
            | Self::Hold { pane, .. }
            | Self::Send { pane, .. }
            | Self::Unsend { pane, .. } => Some(pane),
            Self::Capture
            | Self::Verify { .. }
            | Self::Recount
            | Self::Expect { .. }
            | Self::RecountPanes { .. }
            | Self::Review { .. }
            | Self::Restore { .. } => None,
        }
    }
}

/// Why a command or a new pane is turned down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    UnknownPane(PaneName),
    BadName(PaneName),
    NameInUse(PaneName),
    TooManyPanes(usize),
    NoAgent(PaneName),
    /// Another pane's own process names that session.
    HeldBy(PaneName),
    TooManySends(PaneName),
    /// Another pane has the name that a pane is to be given.
    NameTaken(PaneName),
    /// Some work is under way that knows the pane by its present name.
    CannotRenameNow(PaneName),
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
