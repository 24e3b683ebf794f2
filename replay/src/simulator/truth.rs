//! What is really so. The engine sees it only through the daemon.

use std::collections::{BTreeSet, VecDeque};

use paneward_engine::{
    Activity, Claim, Fact, Location, Messages, Occupancy, Outcome, PaneName, Process, SessionFolder, SessionId, Time,
};

use super::plan::{Actor, Ask};

/// Indexes into the world's lists.
pub(super) type UserId = usize;
pub(super) type ConversationId = usize;
pub(super) type LineId = usize;
pub(super) type HostId = usize;
/// Counts the messages that were ever written to one conversation.
pub(super) type MessageId = usize;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MessageState {
    Loaded,
    Compacted,
    /// Still in the file, behind damage that a repair can mend.
    Hidden,
    Gone,
}

pub(super) struct Message {
    pub state: MessageState,
    pub author: UserId,
    /// The length of the log once it was written.
    pub log_length: usize,
}

pub(super) struct Conversation {
    pub session: SessionId,
    pub place: SessionFolder,
    pub cwd: Location,
    pub is_child: bool,
    pub records: Vec<Fact>,
    /// Every message that was ever stored, with what has become of it.
    pub messages: Vec<Message>,
    pub inode: u64,
    /// By the wall clock, as a file system has them. `None` until the first record.
    pub born: Option<Time>,
    pub modified: Time,
    /// Its log has been truncated or replaced, or a read of it has failed.
    pub is_damaged: bool,
    /// When a message last went missing or came back.
    pub messages_changed_at: Time,
    /// It lost messages before any reader had opened its log.
    pub was_cut_unread: bool,
    pub was_read: bool,
    /// How many messages had been written when it was last cut.
    pub written_before_cut: usize,
    /// The wall clock has jumped since its birth, so its times mislead.
    pub is_misdated: bool,
    /// Two processes have had it open at once.
    pub is_shared: bool,
    /// A process has switched away from it.
    pub was_left: bool,
    /// A user has asked to leave it, and has cancelled, which no key shows.
    pub seemed_left: bool,
    /// A pane has been bound to it in error.
    pub was_taken: bool,
}

impl Conversation {
    pub(super) fn count(&self) -> Messages {
        let count = |state| self.messages.iter().filter(|message| message.state == state).count() as u64;
        Messages {
            loaded: count(MessageState::Loaded),
            set_aside: count(MessageState::Compacted),
            hidden: count(MessageState::Hidden),
        }
    }

    /// A resume would load it, or it was set aside on record.
    pub(super) fn accounts_for(&self, message: MessageId) -> bool {
        matches!(self.messages[message].state, MessageState::Loaded | MessageState::Compacted)
    }

    pub(super) fn present_messages(&self) -> Vec<MessageId> {
        (0..self.messages.len()).filter(|message| self.accounts_for(*message)).collect()
    }

    pub(super) fn accounts_for_all(&self, messages: &[MessageId]) -> bool {
        messages.iter().all(|message| self.accounts_for(*message))
    }

    pub(super) fn lacks_messages(&self) -> bool {
        (0..self.messages.len()).any(|message| !self.accounts_for(message))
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
    /// Its pane lost its host before the turn ended, so the pane went down with the agent still at work.
    pub has_lost_host: bool,
    /// The journal has an announcement of its end.
    pub is_announced: bool,
    /// It was announced at some time, even if the journal has lost that since.
    pub was_announced: bool,
}

/// An agent's process.
pub(super) struct Run {
    pub process: Process,
    /// What its command line says.
    pub command_line: Occupancy,
    /// By the wall clock.
    pub started: Time,
    pub conversation: ConversationId,
    /// The messages that it found in that conversation, and those that it has written there.
    pub had: Vec<MessageId>,
    /// Every one that it has been in, in the order of their first opening.
    pub opened: Vec<ConversationId>,
    /// `None` until it takes input.
    pub activity: Option<Activity>,
    /// When what it says of itself last changed, by the wall clock.
    pub spoke_at: Time,
    /// The line that it is working on, and then those that wait.
    pub lines: VecDeque<LineId>,
    /// A restore has put it into a conversation that this pane was never in.
    pub is_in_foreign_conversation: bool,
}

/// The work that a pane had when its agent was ended against the user's will.
pub(super) struct Owed {
    pub conversation: ConversationId,
    pub messages: Vec<MessageId>,
    /// For an idle agent whose terminal lives on: it is owed only if that dies too, before this time.
    pub if_host_dies_before: Option<Time>,
    /// The agent had opened that conversation, and had begun no turn there.
    pub was_only_opened: bool,
    /// Some daemon has been sent a report of that, or has looked at its process.
    pub was_opening_seen: bool,
}

pub(super) struct User {
    pub actor: Actor,
    pub pane: PaneName,
    pub cwd: Location,
    pub place: SessionFolder,
    pub run: Option<Run>,
    /// The registry entry that its latest agent left behind, and when that was written by the wall clock.
    pub left_entry: Option<(Claim, Time)>,
    /// The holder or watcher that is running for its pane.
    pub host: Option<HostId>,
    pub launches: u32,
    /// When its agent last started, or switched conversation.
    pub moved_at: Time,
    /// Every conversation that its agents have been in.
    pub has_held: BTreeSet<ConversationId>,
    pub owed: Option<Owed>,
    /// The user has seen a verdict other than OK since the pane lost something.
    pub knows_of_loss: bool,
    /// The user has asked for the pane to be closed.
    pub is_closing: bool,
    /// A restore has launched it, and has not said OK yet.
    pub is_unconfirmed: bool,
    /// Its agent has opened an earlier conversation, and no turn has begun there.
    pub has_only_opened: bool,
    /// A daemon has been sent the report of that key or launch, or has looked at the process since.
    pub was_opening_seen: bool,
    /// What the engine has announced that it holds.
    pub bound: Option<ConversationId>,
    /// Every conversation that the engine has said so of.
    pub was_bound: BTreeSet<ConversationId>,
    /// Its present binding is wrong or stale, and no evidence could tell.
    pub is_fooled: bool,
    /// When that was last so.
    pub fooled_until: Time,
    /// It has switched to a conversation that was not new.
    pub has_gone_back: bool,
    /// When keys or steps that concern it last died unrecorded.
    pub unrecorded_until: Time,
}

impl User {
    /// The one that its agent is in, or else the one that the pane is owed.
    pub(super) fn latest_conversation(&self) -> Option<ConversationId> {
        match &self.run {
            Some(run) => Some(run.conversation),
            None => self.owed.as_ref().map(|owed| owed.conversation),
        }
    }

    pub(super) fn note_opening_seen(&mut self) {
        self.was_opening_seen = true;
        if let Some(owed) = self.owed.as_mut().filter(|_| self.run.is_none()) {
            owed.was_opening_seen = true;
        }
    }
}
