//! What is really so in a world. The engine sees it only through the daemon.
//!
//! Times are on the boot clock, unless their comment says otherwise.

use std::collections::{BTreeSet, VecDeque};

use paneward_engine::agents::Store;
use paneward_engine::formats::transcript::{CutBack, MessageDigest};
use paneward_engine::{
    Activity, Claim, Fact, Location, Messages, Millis, Occupancy, Outcome, PaneName, Process, SessionFolder, SessionId,
    Time, agents,
};

use super::copies::Copies;
use super::kept_turns::Exception;
use super::plan::{Actor, Ask};

// Indexes into the world's lists, from which nothing is ever removed.
pub(super) type UserIndex = usize;
pub(super) type SessionIndex = usize;
pub(super) type LineIndex = usize;
pub(super) type HostIndex = usize;
/// An index into the messages of one session.
pub(super) type MessageIndex = usize;

const WORKING_DIRECTORIES: [&str; 2] = ["/home/user/api", "/home/user/web"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MessageState {
    /// A resume would load the message.
    Loaded,
    /// A compaction has set the message aside, and the transcript says so.
    Compacted,
    /// The message is still in the file, behind damage that a repair can mend.
    Hidden,
    Gone,
}

/// Whether paneward must be able to put a message back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Custody {
    /// The message belongs to no turn that has ended.
    InOpenTurn,
    Excepted(Exception),
    Promised,
}

/// No two messages say the same, so a message's index stands for its content.
pub(super) struct Message {
    pub state: MessageState,
    pub digest: MessageDigest,
    /// The latest message that its author had in memory.
    pub parent: Option<MessageIndex>,
    /// The number of the log's last record once the message was written.
    pub record: usize,
    /// The line whose turn wrote it.
    pub line: LineIndex,
    pub custody: Custody,
    /// When the message last went missing.
    pub lost_at: Option<Time>,
    /// A count has included the message, and has made a proof of it.
    pub was_counted: bool,
    /// Another message has taken its place, and the log has as many records as before.
    pub was_exchanged: bool,
}

/// One line of a log.
#[derive(Clone)]
pub(super) struct Record {
    /// How many records the session had ever had before this one.
    pub number: usize,
    pub written_at: Time,
    /// The same, by the wall clock.
    pub timestamp: Time,
    pub fact: Fact,
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Message {
    /// Returns true unless the message has been lost or hidden.
    pub(super) fn is_intact(&self) -> bool {
        matches!(self.state, MessageState::Loaded | MessageState::Compacted)
    }
}

pub(super) struct Session {
    pub id: SessionId,
    pub folder: SessionFolder,
    pub cwd: Location,
    /// The session is a sub-agent's.
    pub is_child: bool,
    /// The agent writes the messages anew after each turn, to a file apart from the log.
    pub is_saved_whole: bool,
    /// The session's log.
    pub records: Vec<Record>,
    /// How many records have ever been written.
    pub records_written: usize,
    /// How many had been written up to the last one that an engine has been given.
    pub records_read: usize,
    pub copies: Copies,
    /// What recoveries have done to the chain of its messages.
    pub cut_backs: Vec<CutBack>,
    /// Every message that was ever stored, with what has become of it.
    pub messages: Vec<Message>,
    pub inode: u64,
    /// How often its files have been written.
    pub changes: u32,
    /// When the log was created, by the wall clock. `None` until the first record, and once it is deleted.
    pub born: Option<Time>,
    /// When the log was last written, by the wall clock.
    pub modified: Time,

    /// The log has been truncated or replaced, or a read of it has failed.
    pub is_damaged: bool,
    /// When a message last went missing or came back.
    pub messages_changed_at: Time,
    /// The daemon has read the log since the present agent opened the session.
    pub was_read: bool,
    /// The session lost messages before the daemon had read its log.
    pub was_cut_unread: bool,
    /// A restore has put something back from the copy.
    pub was_recovered: bool,
    /// A history has been written that does not carry on from all that the session had.
    pub has_forked: bool,
    /// The wall clock has jumped since the log was created, so the log's times mislead.
    pub is_misdated: bool,
    /// Two processes have had the session open at once, or one has worked in it while another pane was, or seemed to be, in it.
    pub is_shared: bool,
    /// A process has switched away from the session.
    pub was_left: bool,
    /// A user has asked to leave the session and has then cancelled, which no key shows.
    pub seemed_left: bool,
    /// When a binding to the session was last withdrawn.
    pub withdrawn_at: Time,
    /// A pane has been bound to the session in error.
    pub was_wrongly_bound: bool,
}

impl Session {
    /// A session in the user's folder, which has nothing on disk yet.
    pub(super) fn new(id: SessionId, user: &User) -> Self {
        Self {
            id,
            folder: user.folder.clone(),
            cwd: user.cwd.clone(),
            is_child: false,
            is_saved_whole: user.actor.model.rewrites_history(),
            records: Vec::new(),
            records_written: 0,
            records_read: 0,
            copies: Copies::default(),
            cut_backs: Vec::new(),
            messages: Vec::new(),
            inode: 1,
            changes: 0,
            born: None,
            modified: Time::default(),
            is_damaged: false,
            messages_changed_at: Time::default(),
            was_read: false,
            was_cut_unread: false,
            was_recovered: false,
            has_forked: false,
            is_misdated: false,
            is_shared: false,
            was_left: false,
            seemed_left: false,
            withdrawn_at: Time::default(),
            was_wrongly_bound: false,
        }
    }

    /// Returns true if the session's log is on disk.
    pub(super) fn exists(&self) -> bool {
        self.born.is_some()
    }

    pub(super) fn is_in_database(&self) -> bool {
        agents::profile(self.folder.agent).is_some_and(|profile| matches!(profile.store(), Store::Database(_)))
    }

    /// Returns true if the session has been on disk, even if it is deleted by now.
    pub(super) fn was_stored(&self) -> bool {
        self.records_written > 0
    }

    pub(super) fn append_record(&mut self, fact: Fact, now: Time, timestamp: Time) {
        self.records.push(Record { number: self.records_written, written_at: now, timestamp, fact });
        self.records_written += 1;
    }

    /// Adds a message that says what no other does.
    pub(super) fn append_message(
        &mut self,
        state: MessageState,
        parent: Option<MessageIndex>,
        record: usize,
        line: LineIndex,
    ) {
        let index = self.messages.len();
        let digest = MessageDigest::of_text(self.id.as_str(), &(index as u64).to_le_bytes());
        let custody = Custody::InOpenTurn;
        self.messages.push(Message {
            state,
            digest,
            parent,
            record,
            line,
            custody,
            lost_at: None,
            was_counted: false,
            was_exchanged: false,
        });
    }

    /// Returns true if this is a main session of an agent that runs in this directory and keeps its sessions there.
    pub(super) fn is_main_session_in(&self, folder: &SessionFolder, cwd: &Location) -> bool {
        self.folder == *folder && self.cwd == *cwd && !self.is_child
    }

    pub(super) fn count_messages(&self) -> Messages {
        let count = |state| self.messages.iter().filter(|message| message.state == state).count() as u64;
        Messages {
            loaded: count(MessageState::Loaded),
            set_aside: count(MessageState::Compacted),
            hidden: count(MessageState::Hidden),
        }
    }

    pub(super) fn intact_messages(&self) -> Vec<MessageIndex> {
        (0..self.messages.len()).filter(|message| self.messages[*message].is_intact()).collect()
    }

    pub(super) fn are_intact(&self, messages: &[MessageIndex]) -> bool {
        messages.iter().all(|message| self.messages[*message].is_intact())
    }

    pub(super) fn lacks_messages(&self) -> bool {
        !self.messages.iter().all(Message::is_intact)
    }
}

/// A submitted line, and the turn that it started, if any.
pub(super) struct Line {
    pub user: UserIndex,
    pub process: Process,
    pub session: SessionIndex,
    pub ask: Ask,
    /// When the user pressed Enter.
    pub entered: Time,
    /// The pane was bound to the line's session when the line was entered.
    pub was_bound: bool,
    /// Notifications could be late or lost when the line was entered.
    pub may_be_read_late: bool,
    /// When the turn's first record was written.
    pub began: Option<Time>,
    /// The model has produced some output in the turn.
    pub has_progressed: bool,
    pub outcome: Option<Outcome>,
    /// The pane lost its host before the turn ended, so it went down with the agent still at work.
    pub has_lost_host: bool,
    /// The engine has announced the turn's end at some time.
    pub was_announced: bool,
    /// The announcement was surely of this turn, and the journal has not lost it since.
    pub is_announced_in_journal: bool,
}

impl Line {
    pub(super) fn has_begun(&self) -> bool {
        self.began.is_some()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.outcome.is_some()
    }

    /// Returns true if the turn began no later than `span` after Enter.
    pub(super) fn began_within(&self, span: Millis) -> bool {
        self.began.is_some_and(|began| began - self.entered <= span)
    }
}

/// An agent's process.
pub(super) struct Run {
    pub process: Process,
    /// What the command line says.
    pub command_line: Occupancy,
    /// When the process started, by the wall clock.
    pub started: Time,
    /// The session that is on screen.
    pub session: SessionIndex,
    /// The messages that the agent found in that session, and those that it has written there.
    pub known_messages: Vec<MessageIndex>,
    /// The last message that the agent has in memory, whatever has become of it on disk.
    pub last_message: Option<MessageIndex>,
    /// The first message of the open turn, or of the next one.
    pub first_of_turn: MessageIndex,
    /// Every session that the process has been in, in the order in which it first opened them.
    pub opened: Vec<SessionIndex>,
    /// `None` until the agent takes input.
    pub activity: Option<Activity>,
    /// When the agent's session or activity last changed, by the wall clock.
    pub status_changed_at: Time,
    /// The line that the agent is working on, and then those that wait.
    pub lines: VecDeque<LineIndex>,
    /// A restore has put the agent into a session that this pane was never in.
    pub is_in_foreign_session: bool,
    /// The earlier session that the agent has been asked for, and is not in yet.
    pub loading: Option<SessionIndex>,
}

impl Run {
    pub(super) fn is_busy(&self) -> bool {
        !self.lines.is_empty()
            || self.loading.is_some()
            || matches!(self.activity, Some(Activity::Working | Activity::Blocked))
    }
}

/// What a pane had when its agent was ended against the user's will. A restore should bring it back.
pub(super) struct LostWork {
    pub session: SessionIndex,
    pub lost_at: Time,
    pub messages: Vec<MessageIndex>,
    /// For an idle agent whose terminal lives on: the work counts as lost only if the terminal dies before this time.
    pub only_if_host_dies_before: Option<Time>,
    /// The agent had opened the session, and had begun no turn there.
    pub was_only_opened: bool,
    /// Some daemon has been sent a report of that opening, or has looked at the process.
    pub was_opening_seen: bool,
}

/// An entry in an agent's registry of running processes.
pub(super) struct RegistryEntry {
    pub claim: Claim,
    /// By the wall clock.
    pub written_at: Time,
}

pub(super) struct User {
    pub actor: Actor,
    pub pane: PaneName,
    pub cwd: Location,
    /// Where the user's agent keeps its sessions.
    pub folder: SessionFolder,
    pub run: Option<Run>,
    /// The registry entry that the user's latest agent left behind.
    pub leftover_entry: Option<RegistryEntry>,
    /// The holder or watcher that is running for the pane.
    pub host: Option<HostIndex>,
    pub launches: u32,
    /// When the agent last started, or switched session.
    pub moved_at: Time,
    /// When the user last typed a command for another session.
    pub switch_asked_at: Time,
    /// Every session that the user's agents have been in.
    pub ever_held: BTreeSet<SessionIndex>,
    /// The user has switched to a session that was not new, or has seemed to.
    pub has_gone_back: bool,
    /// The user's latest agent was started in an earlier session.
    pub has_resumed: bool,
    /// The agent has opened an earlier session, and no turn has begun there.
    pub has_only_opened: bool,
    /// A daemon has been sent the report of that switch or launch, or has looked at the process since.
    pub was_opening_seen: bool,
    /// When the latest key was pressed whose report has reached a daemon.
    pub last_reported_key_at: Time,
    /// The user has asked for the pane to be closed.
    pub is_closing: bool,

    pub lost_work: Option<LostWork>,
    /// The user has seen a verdict other than OK since the pane lost something.
    pub knows_of_loss: bool,
    /// A restore has launched the agent, and has not said OK yet.
    pub has_unconfirmed_restore: bool,

    /// The session to which the engine has announced that the pane is bound.
    pub bound: Option<SessionIndex>,
    /// Every session to which the pane has been bound.
    pub ever_bound: BTreeSet<SessionIndex>,
    /// The present binding is wrong or stale, and no evidence could tell.
    pub is_fooled: bool,
    /// When `is_fooled` was last true.
    pub fooled_until: Time,
    /// When keys or journal steps that concern the pane were last lost.
    pub unrecorded_until: Time,
}

impl User {
    pub(super) fn new(index: UserIndex, actor: Actor, created_at: Time) -> Self {
        let kind = actor.model.kind();
        let home: Location = format!("/home/user/.{kind}").as_str().into();
        let cwd: Location = WORKING_DIRECTORIES[usize::from(actor.folder % 2)].into();
        Self {
            actor,
            pane: format!("p{index}").as_str().into(),
            folder: agents::session_folder(kind, &home, &cwd).expect("every model is of an agent"),
            cwd,
            run: None,
            leftover_entry: None,
            host: None,
            launches: 0,
            moved_at: created_at,
            switch_asked_at: created_at,
            ever_held: BTreeSet::new(),
            has_gone_back: false,
            has_resumed: false,
            has_only_opened: false,
            was_opening_seen: false,
            last_reported_key_at: Time::default(),
            is_closing: false,
            lost_work: None,
            knows_of_loss: false,
            has_unconfirmed_restore: false,
            bound: None,
            ever_bound: BTreeSet::new(),
            is_fooled: false,
            fooled_until: Time::default(),
            unrecorded_until: Time::default(),
        }
    }

    /// The user's run, if it is still that of this process.
    pub(super) fn run_of(&self, process: Process) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.process == process)
    }

    /// The session that the agent has on screen.
    pub(super) fn current_session(&self) -> Option<SessionIndex> {
        Some(self.run.as_ref()?.session)
    }

    /// The session that the agent has on screen, or else the one that the pane has lost.
    pub(super) fn latest_session(&self) -> Option<SessionIndex> {
        match &self.run {
            Some(run) => Some(run.session),
            None => Some(self.lost_work.as_ref()?.session),
        }
    }

    /// The line that the agent is working on, although its turn may not have begun.
    pub(super) fn current_line(&self) -> Option<LineIndex> {
        self.run.as_ref()?.lines.front().copied()
    }

    /// `None` if no agent runs, or if it takes no input yet.
    pub(super) fn activity(&self) -> Option<Activity> {
        self.run.as_ref()?.activity
    }

    /// Returns true if the agent has the session on screen, or has left it and keeps it open.
    pub(super) fn has_open(&self, session: SessionIndex) -> bool {
        let Some(run) = &self.run else { return false };
        run.session == session || (self.actor.model.keeps_sessions_open() && run.opened.contains(&session))
    }

    pub(super) fn was_fooled_since(&self, time: Time) -> bool {
        self.is_fooled || self.fooled_until >= time
    }

    pub(super) fn mark_opening_seen(&mut self) {
        self.was_opening_seen = true;
        if self.run.is_none()
            && let Some(lost_work) = &mut self.lost_work
            // What a later agent has opened says nothing of the one that lost the work.
            && self.moved_at <= lost_work.lost_at
        {
            lost_work.was_opening_seen = true;
        }
    }
}
