//! The run itself: its process, its parts, and the changes that touch several parts at once.

use serde::{Deserialize, Serialize};

use super::ending::Ending;
use super::identity::{Fallback, Identity};
use super::launch::LaunchState;
use super::message_count::MessageCount;
use super::rivals::Rivals;
use super::session_use::SessionUse;
use super::signal::Signal;
use super::status::ReportedStatus;
use super::stored::StoredRun;
use super::turn_tracker::TurnTracker;
use super::typed_lines::TypedLines;
use super::unobserved::Unobserved;
use crate::agents::{self, SelfReport, Store};
use crate::model::{AgentKind, Location, Occupancy, PaneRecord, Process, SessionFolder, SessionId, Switch, Time};

/// Whether the agent's process is still there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    Here,
    /// The process ended at `at`. What it wrote is final once a forced read from `read_at` or later is answered.
    Gone {
        at: Time,
        read_at: Time,
    },
    /// The process ended at `at`, and its log has been read to the end. The run is kept only for a restore.
    Retired {
        at: Time,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(from = "StoredRun", into = "StoredRun")]
pub(crate) struct AgentRun {
    pub usage: SessionUse,
    pub identity: Identity,
    pub lines: TypedLines,
    pub turns: TurnTracker,
    pub status: ReportedStatus,
    pub signal: Signal,
    pub messages: MessageCount,
    pub rivals: Rivals,
    pub unobserved: Unobserved,
    pub ending: Ending,
    pub launch: LaunchState,

    pub(super) agent: AgentKind,
    pub(super) process: Process,
    pub(super) cwd: Location,
    pub(super) home: Location,
    pub(super) folder: Option<SessionFolder>,
    pub(super) started: Time,
    pub(super) presence: Presence,
    /// The count of a session that the run was bound to before, in case it is bound there again.
    pub(super) earlier_messages: Option<(SessionId, MessageCount)>,
}

impl AgentRun {
    pub(crate) fn new(occupancy: Occupancy, started: Time, shows_keys: bool) -> Self {
        Self {
            usage: SessionUse::new(started, occupancy.fresh, shows_keys),
            identity: Identity::default(),
            lines: TypedLines::default(),
            turns: TurnTracker::default(),
            status: ReportedStatus::default(),
            signal: Signal::default(),
            messages: MessageCount::default(),
            rivals: Rivals::default(),
            unobserved: Unobserved::default(),
            ending: Ending::default(),
            launch: LaunchState::default(),
            agent: occupancy.agent,
            process: occupancy.process,
            folder: agents::session_folder(occupancy.agent, &occupancy.home, &occupancy.cwd),
            cwd: occupancy.cwd,
            home: occupancy.home,
            started,
            presence: Presence::Here,
            earlier_messages: None,
        }
    }

    /// A retired run of which only a pane record is left. `None` if the record is of a shell.
    pub(crate) fn from_record(record: &PaneRecord) -> Option<Box<Self>> {
        if record.agent == AgentKind::Shell {
            return None;
        }
        let occupancy = Occupancy {
            agent: record.agent,
            process: Process { pid: 0, start: 0 },
            cwd: record.cwd.clone(),
            home: record.home.clone()?,
            session: None,
            fresh: record.untouched,
        };
        let mut run = Box::new(Self::new(occupancy, record.at, true));
        run.presence = Presence::Retired { at: record.at };
        run.usage.has_prompt = !record.untouched;
        run.unobserved.has_damaged_record = true;
        run.identity.fallback = Fallback::from_record(record);
        Some(run)
    }

    pub(crate) fn agent(&self) -> AgentKind {
        self.agent
    }

    pub(crate) fn process(&self) -> Process {
        self.process
    }

    pub(crate) fn cwd(&self) -> &Location {
        &self.cwd
    }

    /// The directory that a restore must bring the agent back in.
    pub(crate) fn expected_cwd(&self) -> &Location {
        self.launch.returns_to().unwrap_or(&self.cwd)
    }

    /// The agent's own directory, such as `~/.claude`.
    pub(crate) fn home(&self) -> &Location {
        &self.home
    }

    /// Where the agent keeps the sessions of its working directory.
    pub(crate) fn folder(&self) -> Option<&SessionFolder> {
        self.folder.as_ref()
    }

    /// Where the agent would keep the sessions of another directory.
    pub(crate) fn folder_in(&self, directory: &Location) -> Option<SessionFolder> {
        agents::session_folder(self.agent, &self.home, directory)
    }

    /// The agent has gone to another directory by itself.
    pub(crate) fn move_to(&mut self, directory: Location) {
        self.folder = self.folder_in(&directory);
        self.cwd = directory;
        self.launch.set_moved(true);
    }

    pub(crate) fn started(&self) -> Time {
        self.started
    }

    /// The session that the run is bound to.
    pub(crate) fn session(&self) -> Option<&SessionId> {
        self.identity.binding().map(|binding| binding.session())
    }

    pub(crate) fn presence(&self) -> Presence {
        self.presence
    }

    pub(crate) fn is_here(&self) -> bool {
        self.presence == Presence::Here
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.retired_at().is_some()
    }

    /// When the process of a retired run ended.
    pub(crate) fn retired_at(&self) -> Option<Time> {
        match self.presence {
            Presence::Retired { at } => Some(at),
            Presence::Here | Presence::Gone { .. } => None,
        }
    }

    /// Whether the process runs and names exactly one session or none, so that nothing need be inferred.
    pub(crate) fn has_live_clear_claim(&self) -> bool {
        self.identity.has_clear_claim() && self.is_here()
    }

    /// Whether the agent takes input, in the session that it is going to stay in.
    pub(crate) fn is_ready(&self) -> bool {
        let is_loading = self.identity.is_bound() && self.identity.claims_no_session();
        self.status.ready_at().is_some() && !self.identity.has_pending_claim() && !is_loading
    }

    /// Whether the agent is busy with a turn. A claim never shows the work of starting up, so it counts at any time.
    pub(crate) fn is_at_work(&self) -> bool {
        let has_status_by_claim = self.identity.claim().is_some_and(|claim| claim.activity.is_some());
        self.status.is_at_work() || (has_status_by_claim && self.status.is_busy())
    }

    /// Whether this kind of agent can change to another session without a restart.
    pub(crate) fn can_switch(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.can_switch())
    }

    /// Whether the agent has no status, so that only its screen shows when it works.
    pub(crate) fn shows_work_only_on_screen(&self) -> bool {
        let has_status = self.identity.claim().is_some() || self.status.activity().is_some();
        !has_status && agents::profile(self.agent).is_some_and(|profile| !profile.work_outputs().is_empty())
    }

    /// Whether, without keys, only the times at which the agent sets to work can show its session. An agent with a status
    /// in its title also shows work that is no turn, and may create a session long before the first.
    pub(crate) fn is_found_by_its_work(&self) -> bool {
        let has_title_status = agents::profile(self.agent).is_some_and(|profile| !profile.title_marks().is_empty());
        self.shows_work_only_on_screen() || (has_title_status && self.identity.claim().is_none())
    }

    /// Whether this kind of agent rewrites its whole history from memory, rather than appending to its log.
    pub(crate) fn saves_history_whole(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.saves_history_whole())
    }

    /// Whether this kind of agent logs a prompt before it says that it is at work.
    pub(crate) fn reports_work_late(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.reports_work_late())
    }

    /// Whether this kind of agent has a record for the end of a turn.
    pub(crate) fn logs_turn_ends(&self) -> bool {
        agents::profile(self.agent).is_none_or(|profile| profile.logs_turn_ends())
    }

    pub(crate) fn logs_dialogs(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.logs_dialogs())
    }

    pub(crate) fn rewinds_without_count(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.rewinds_without_count())
    }

    /// Whether this kind of agent works in the directory that its session's log names, wherever its process runs.
    pub(crate) fn keeps_directory_in_session(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| profile.keeps_directory_in_session())
    }

    /// Whether the agent understands a bracketed paste. Every built-in one does.
    pub(crate) fn takes_paste(&self) -> bool {
        !self.agent.is_custom() || self.status.interface_at().is_some()
    }

    /// Whether a session gets its id from a database, along with its first prompt. One that is named is then never blank.
    pub(crate) fn names_only_used_sessions(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| matches!(profile.store(), Store::Database(_)))
    }

    /// Whether this kind of agent names its session as soon as it has started.
    pub(crate) fn claims_at_start(&self) -> bool {
        agents::profile(self.agent).is_some_and(|profile| matches!(profile.self_report(), SelfReport::Registry(_)))
    }

    /// Takes the process and directories of a later report of the same agent, as when a wrapper has started it.
    pub(crate) fn update_process(&mut self, reported: Self) {
        debug_assert_eq!(self.agent, reported.agent, "another agent is another run");
        self.usage.is_fresh &= reported.usage.is_fresh;
        self.process = reported.process;
        self.cwd = reported.cwd;
        self.home = reported.home;
        self.folder = reported.folder;
        // What looked like a move may have been the wrapper's own `cd`, which a relaunch repeats.
        self.launch.set_moved(false);
    }

    /// Goes on from an earlier run of the very same process, whose host was away. Keys are seen again from `since`.
    pub(crate) fn continue_from(&mut self, earlier: &Self, since: Time) {
        self.usage = SessionUse {
            entered_at: since,
            is_fresh: earlier.usage.is_fresh && earlier.is_untouched(),
            has_prompt: earlier.usage.has_prompt,
            has_submit: true,
            has_switched: true,
        };
        self.unobserved.host_lost_at = earlier.retired_at();
        self.unobserved.has_missed_keys = true;
        self.unobserved.may_have_had_prompt = true;
        self.status.ready_at = earlier.status.ready_at;
        let had_unread_work = earlier.signal.has_unlogged_work || earlier.signal.may_have_lost_turn;
        self.signal.has_unlogged_work = had_unread_work && !earlier.identity.is_bound();
        self.signal.may_have_lost_turn = earlier.signal.may_have_lost_turn;
        self.identity.fallback = earlier.identity.fallback.clone();
        self.earlier_messages = earlier.count_for_return();
    }

    /// The process ended at `at`, and its log is to be read once more.
    pub(crate) fn note_gone(&mut self, at: Time, now: Time) {
        debug_assert!(!self.is_retired(), "a retired run has had its last read");
        // A read that was asked for in this same millisecond may have come before the exit.
        self.presence = Presence::Gone { at, read_at: now + 1 };
    }

    /// Drops what only a running agent needs.
    pub(crate) fn retire(&mut self, at: Time) {
        debug_assert!(!self.turns.is_open(), "an open turn is ended before its run is retired");
        self.presence = Presence::Retired { at };
        self.lines = TypedLines::default();
        self.identity.decidable_at = None;
        self.identity.pending = None;
        self.identity.shared = None;
    }

    /// Forgets what belonged to the session that the user has left, up to the command that left it.
    pub(crate) fn start_over(&mut self, now: Time) {
        let command = self.lines.drop_through_last_command();
        if command.is_some() {
            self.unobserved.host_lost_at = None;
        }
        self.usage.entered_at = command.as_ref().map_or(now, |command| command.at);
        self.usage.is_fresh = true;
        // An earlier session had a prompt, whatever is left of it by the time that it is read.
        let has_gone_back = command.is_some_and(|command| command.submit.switch == Some(Switch::ToEarlier));
        self.usage.has_prompt = self.lines.awaits_turn() || (has_gone_back && !self.identity.claims_no_session());
        self.usage.has_switched = true;
        // The turn that it is at work on may have been taken for one of the session that it has left.
        self.unobserved.may_have_had_prompt |= self.status.is_at_work();
    }

    /// The run has a new binding, so earlier doubts about its session no longer apply.
    pub(crate) fn clear_identity_doubts(&mut self) {
        self.identity.fallback = None;
        self.identity.may_have_left = false;
        self.identity.ambiguous.clear();
        self.rivals = Rivals::default();
        if let Some(binding) = self.identity.binding_mut() {
            binding.set_foreign_last_turn(false);
        }
    }

    /// Keeps the bound session's count if it shows a loss or a doubt. Call this before the binding changes.
    pub(crate) fn remember_message_count(&mut self) {
        self.earlier_messages = self.count_to_remember().or(self.earlier_messages.take());
    }

    /// Like [`Self::remember_message_count`], for an agent that may not have left its session at all.
    pub(crate) fn remember_message_count_for_return(&mut self) {
        self.earlier_messages = self.count_for_return();
    }

    fn count_to_remember(&self) -> Option<(SessionId, MessageCount)> {
        self.present_count().filter(|(_session, count)| count.may_have_lost_messages())
    }

    /// Only one count is kept, so one that shows a loss comes first.
    fn count_for_return(&self) -> Option<(SessionId, MessageCount)> {
        let earlier = self.earlier_messages.clone();
        let earlier_loss = earlier.clone().filter(|(_session, count)| count.may_have_lost_messages());
        self.count_to_remember().or(earlier_loss).or_else(|| self.present_count()).or(earlier)
    }

    fn present_count(&self) -> Option<(SessionId, MessageCount)> {
        Some((self.session()?.clone(), self.messages.clone()))
    }

    /// Starts the count of a newly bound session. Being bound anew does not excuse what that session has lost.
    pub(crate) fn start_message_count(&mut self, session: &SessionId) {
        self.messages = match self.earlier_messages.take_if(|(earlier, _count)| earlier == session) {
            Some((_session, count)) => count.into_rebound(),
            None => MessageCount::uncounted(),
        };
    }
}
