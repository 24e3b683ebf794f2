//! What is really so. The engine sees it only through the daemon.

use std::collections::{BTreeSet, VecDeque};

use paneward_engine::{
    Activity, Fact, HolderId, HostEvent, Location, Outcome, PaneName, Place, Process, SessionId, Time,
};

use super::plan::{Actor, Ask};

/// Indexes into the world's lists.
pub(super) type UserId = usize;
pub(super) type ConversationId = usize;
pub(super) type LineId = usize;

pub(super) struct Conversation {
    pub session: SessionId,
    pub place: Place,
    pub cwd: Location,
    pub is_child: bool,
    pub records: Vec<Fact>,
    pub inode: u64,
    /// By the wall clock, as a file system has them. `None` until the first record.
    pub born: Option<Time>,
    pub modified: Time,
    /// Its log has been truncated or replaced.
    pub is_damaged: bool,
    pub damaged_at: Time,
    /// The wall clock has jumped since its birth, so its times mislead.
    pub is_misdated: bool,
    /// Two processes have had it open at once.
    pub is_shared: bool,
    /// A process has switched away from it.
    pub was_left: bool,
    /// A pane has been bound to it in error.
    pub was_taken: bool,
    /// The count of messages that the engine was given last, before any damage.
    pub counted: u64,
}

impl Conversation {
    pub(super) fn messages(&self) -> u64 {
        self.records.iter().filter(|fact| fact.is_start() || matches!(fact, Fact::End(_))).count() as u64
    }
}

/// A submitted line, and the turn that it started, if any. Times are on the boot clock.
pub(super) struct Line {
    pub user: UserId,
    pub process: Process,
    pub conversation: ConversationId,
    pub ask: Ask,
    pub entered: Time,
    /// The pane was bound to its conversation then.
    pub was_bound: bool,
    /// Notifications could be late or lost then.
    pub may_be_read_late: bool,
    pub began: Option<Time>,
    pub has_progressed: bool,
    pub ended: Option<Outcome>,
    pub is_announced: bool,
}

/// An agent's process.
pub(super) struct Run {
    pub process: Process,
    pub conversation: ConversationId,
    /// Every one that it has been in, in the order of their first opening.
    pub opened: Vec<ConversationId>,
    /// `None` until it takes input.
    pub activity: Option<Activity>,
    /// The line that it is working on, and then those that wait.
    pub lines: VecDeque<LineId>,
}

pub(super) struct Holder {
    pub id: HolderId,
    pub reports: Vec<HostEvent>,
    /// How many of them the present daemon has been sent.
    pub sent: usize,
    pub has_ended: bool,
}

pub(super) struct User {
    pub actor: Actor,
    pub pane: PaneName,
    pub cwd: Location,
    pub place: Place,
    pub run: Option<Run>,
    pub holder: Option<Holder>,
    /// When its agent last started, or switched conversation.
    pub moved_at: Time,
    /// Every conversation that its agents have been in.
    pub has_held: BTreeSet<ConversationId>,
    /// The conversation that it was in when it was killed, until a restore is proven or the user moves on.
    pub owed: Option<ConversationId>,
    /// What the engine says that it holds.
    pub bound: Option<ConversationId>,
    /// Every conversation that the engine has said so of.
    pub was_bound: BTreeSet<ConversationId>,
    pub was_fooled: bool,
    /// It has switched to a conversation that was not new.
    pub has_gone_back: bool,
    /// Something that it did died with its holder or the machine.
    pub has_unrecorded_past: bool,
}
