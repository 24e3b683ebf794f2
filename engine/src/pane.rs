//! What the engine knows of one pane, and of the agent in it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::identity::{Binding, Fallback, Pending, Typed};
use crate::ledger::Bookkeeping;
use crate::log::SeenTurn;
use crate::quitting::KeyWithOtherPurpose;
use crate::restore::Recovery;
use crate::rivals::{RivalSearch, Scope};
use crate::sending::Send;
use crate::turns::OpenTurn;
use crate::{
    Activity, AgentKind, Claim, Ended, Evidence, Exit, HolderId, HostEvent, Location, Occupancy, PaneName, PaneRecord,
    PaneState, Process, SessionFolder, SessionId, Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Pane {
    pub name: PaneName,
    pub holder: HolderId,
    pub pid: u32,
    pub cwd: Location,
    pub shows_keys: bool,
    pub life: Life,
    /// `paneward close` was asked for.
    pub closing: bool,
    /// The number of turns that have ended.
    pub seq: u64,
    /// `None` in a shell.
    pub occupant: Option<Box<Occupant>>,
    /// The agent that its shell has outlived, while a shutdown may yet show that nobody quit it.
    #[serde(default)]
    pub departed: Option<Box<Occupant>>,
    /// What is kept of it outside the journal.
    #[serde(default)]
    pub record: Option<Box<PaneRecord>>,
    /// What a starting daemon has found there. It waits for the holder's reports to be applied.
    #[serde(default)]
    pub found_record: Option<Box<PaneRecord>>,
    /// Its holder could not write its launch record.
    #[serde(default)]
    pub is_launch_unsaved: bool,
    #[serde(default)]
    pub last_end: Option<Ended>,
    /// When it entered each of its latest states.
    #[serde(default)]
    pub spells: VecDeque<(Time, PaneState)>,
    #[serde(default)]
    pub recovery: Recovery,
    #[serde(default)]
    pub books: Bookkeeping,
    #[serde(default)]
    pub sends: Vec<Send>,
    #[serde(default)]
    pub is_focused: bool,
    /// A turn has ended since the user was last there.
    #[serde(default)]
    pub is_unread: bool,
    pub intake: Intake,
    /// All that was on disk at this time has been seen. Every timeout is judged against it, never
    /// against the clock, so that a lost notification cannot pass for silence.
    pub checked: Time,
    /// A forced read that is still to be answered.
    pub checking: Option<Time>,
    /// When a forced read is wanted, because a shutdown may have begun.
    #[serde(default)]
    pub look_due: Option<Time>,
    /// This pane's entry among the engine's timers.
    pub wake: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Life {
    #[default]
    Running,
    /// The process has exited, and its log is being read to the end.
    Ending {
        exit: Option<Exit>,
        quit: bool,
    },
    Down {
        exit: Option<Exit>,
    },
    Closed,
    /// Its agent has ended in an adopted pane, and its host has yet to outlive it.
    Departed {
        has_pane: bool,
    },
}

/// The stream of reports from the pane's latest holder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Intake {
    pub holder: HolderId,
    pub taken: u64,
    pub ended: bool,
    /// Reports that wait for the last read of a conversation that its agent has left.
    pub held: VecDeque<HostEvent>,
    /// The first of them leaves a conversation, and waits for a read asked at this time.
    #[serde(default)]
    pub last_read: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    Here,
    /// It ended at `at`, and what it wrote is final once a read asked at `read_at` is answered.
    Gone {
        at: Time,
        read_at: Time,
    },
    /// Only its identity is kept, for a restore.
    Retired {
        at: Time,
    },
}

/// One run of an agent in a pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Occupant {
    pub agent: AgentKind,
    pub process: Process,
    pub cwd: Location,
    pub home: Location,
    pub place: Option<SessionFolder>,
    #[serde(default)]
    pub started: Time,
    /// When it started, or last left a conversation. One born earlier has a history.
    pub since: Time,
    pub presence: Presence,

    /// Its conversation started empty, under paneward's eyes.
    pub fresh: bool,
    /// A prompt has gone into that conversation.
    pub prompted: bool,
    /// Some line has been submitted, which for all that is known was a prompt.
    pub submitted: bool,
    /// It has been in another conversation, or in none.
    pub has_switched: bool,

    pub binding: Option<Binding>,
    pub claim: Option<Claim>,
    #[serde(default)]
    pub claimed_at: Time,
    pub pending: Option<Pending>,
    /// A conversation that it has opened and that another pane holds.
    pub shared: Option<(SessionId, Evidence)>,
    /// The conversations that the evidence cannot tell apart.
    pub ambiguous: Vec<SessionId>,
    /// When waiting may have made a match safe to act on.
    pub ripens: Option<Time>,
    #[serde(default)]
    pub inferred_at: Time,

    /// Submitted lines that no turn has been matched to yet, oldest first.
    pub typed: Vec<Typed>,
    /// The latest turn, if no submit explained it: that report may still be on its way.
    pub unexplained: Option<SeenTurn>,
    /// The last two presses of Ctrl-C, oldest first.
    pub interrupts: [Time; 2],
    pub activity: Option<(Activity, Time)>,
    /// When it first reported that it was idle. Earlier lines went to a picker or a dialog, or nowhere.
    pub ready_at: Option<Time>,
    pub turn: Option<OpenTurn>,
    /// Why turns cannot be followed at present.
    pub lost: Option<String>,
    /// A turn was open when its log was lost.
    #[serde(default)]
    pub lost_a_turn: bool,
    /// The trouble is that its log shows no ends, so a new turn does not show that it is over.
    pub misses_ends: bool,
    #[serde(default)]
    pub history: History,
    /// It ended in mid-turn.
    #[serde(default)]
    pub was_cut_off: bool,
    /// Nothing shows that it did not.
    #[serde(default)]
    pub may_be_cut_off: bool,
    /// Its log has been lost since a turn last ended.
    #[serde(default)]
    pub may_have_lost_turn: bool,
    /// A key ended it.
    #[serde(default)]
    pub was_quit: bool,
    /// The latest reported key, if that cannot have quit it.
    #[serde(default)]
    pub key_with_other_purpose: Option<KeyWithOtherPurpose>,
    /// When the latest reported key was pressed, if that was an Enter on an empty line.
    #[serde(default)]
    pub last_choice_at: Option<Time>,
    /// Another pane has taken the conversation that it was told to leave, and nothing has shown where it went.
    #[serde(default)]
    pub has_lost_fallback: bool,
    /// What was known of the conversation that it was bound to before, in case it is bound there again.
    #[serde(default)]
    pub earlier_history: Option<(SessionId, History)>,
    /// When its earlier host was lost, if another has reported the same process and it has not switched since.
    #[serde(default)]
    pub host_lost_at: Option<Time>,
    /// Only its host is known to have gone.
    #[serde(default)]
    pub may_outlive_host: bool,
    /// What the search after its end looked for.
    #[serde(default)]
    pub last_search: Option<Scope>,
    /// The conversation that a restore brings back while no other is bound.
    #[serde(default)]
    pub fallback: Option<Fallback>,
    #[serde(default)]
    pub rival_search: RivalSearch,
    /// It has run for a while with no host to report its keys.
    #[serde(default)]
    pub has_missed_keys: bool,
    /// No daemon has looked at its process since its host noticed that there was none.
    #[serde(default)]
    pub was_unwatched: bool,
    /// It has done work that its log does not show in a form that can be read.
    #[serde(default)]
    pub has_unlogged_work: bool,
    /// What paneward had on record of it was lost or damaged.
    #[serde(default)]
    pub has_damaged_record: bool,
}

impl Occupant {
    pub(crate) fn new(occupancy: Occupancy, since: Time, shows_keys: bool) -> Self {
        Self {
            agent: occupancy.agent,
            process: occupancy.process,
            place: crate::agents::session_folder(occupancy.agent, &occupancy.home, &occupancy.cwd),
            cwd: occupancy.cwd,
            home: occupancy.home,
            started: since,
            since,
            presence: Presence::Here,
            fresh: occupancy.fresh,
            prompted: false,
            // Where keys are not shown, any may have been pressed.
            submitted: !shows_keys,
            has_switched: false,
            binding: None,
            claim: None,
            claimed_at: Time::default(),
            pending: None,
            shared: None,
            ambiguous: Vec::new(),
            ripens: None,
            inferred_at: Time::default(),
            typed: Vec::new(),
            unexplained: None,
            interrupts: [Time::default(); 2],
            activity: None,
            ready_at: None,
            turn: None,
            lost: None,
            lost_a_turn: false,
            misses_ends: false,
            history: History::default(),
            was_cut_off: false,
            may_be_cut_off: false,
            may_have_lost_turn: false,
            was_quit: false,
            key_with_other_purpose: None,
            last_choice_at: None,
            has_lost_fallback: false,
            earlier_history: None,
            host_lost_at: None,
            may_outlive_host: false,
            last_search: None,
            fallback: None,
            rival_search: RivalSearch::Clear,
            has_missed_keys: false,
            was_unwatched: false,
            has_unlogged_work: false,
            has_damaged_record: false,
        }
    }

    pub(crate) fn is_retired(&self) -> bool {
        matches!(self.presence, Presence::Retired { .. })
    }

    pub(crate) fn session(&self) -> Option<&SessionId> {
        self.binding.as_ref().map(|binding| &binding.session)
    }

    /// Its process says so, which is more than saying nothing.
    pub(crate) fn claims_no_conversation(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.session.is_none())
    }

    /// Its process names the conversations that it has open, and not which of them is on screen.
    pub(crate) fn has_several_open(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| !claim.others.is_empty())
    }

    pub(crate) fn is(&self, activity: Activity) -> bool {
        self.activity.is_some_and(|(current, _)| current == activity)
    }

    /// By its own report. Some agents are busy as they start, before they take a prompt.
    pub(crate) fn is_at_work(&self) -> bool {
        self.ready_at.is_some() && (self.is(Activity::Working) || self.is(Activity::Blocked))
    }

    pub(crate) fn was_blocked_at(&self, time: Time) -> bool {
        self.activity.is_some_and(|(activity, since)| activity == Activity::Blocked && since <= time)
    }

    /// It has nothing to lose in a crash.
    pub(crate) fn is_untouched(&self) -> bool {
        if self.fallback.is_some() {
            return false;
        }
        let is_named = self.claim.is_some() && !self.is_unread();
        let shows_none = self.binding.is_none() && self.claims_no_conversation();
        !self.prompted && self.ambiguous.is_empty() && (shows_none || self.fresh && (is_named || !self.submitted))
    }

    /// Only the first read of its conversation will tell whether that is blank, as it is after `/clear`.
    pub(crate) fn may_be_untouched(&self) -> bool {
        !self.prompted && self.fresh && self.claim.is_some() && self.is_unread()
    }

    fn is_unread(&self) -> bool {
        self.binding.as_ref().is_some_and(|binding| !binding.read)
    }

    /// `None` while there is no conversation to lose.
    pub(crate) fn binding_at_stake(&self) -> Option<&Binding> {
        self.binding.as_ref().filter(|_| !self.is_untouched())
    }

    pub(crate) fn fallback_at_stake(&self) -> Option<&Fallback> {
        self.fallback.as_ref().filter(|_| self.binding.is_none())
    }

    /// The conversation that a restore would bring back.
    pub(crate) fn session_at_stake(&self) -> Option<&SessionId> {
        match self.binding_at_stake() {
            Some(binding) => Some(&binding.session),
            None => self.fallback_at_stake().map(|fallback| &fallback.session),
        }
    }

    /// Submitted lines that nothing in the bound log has followed.
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = &Typed> {
        self.typed.iter().filter(|typed| !typed.answered)
    }
}

impl Pane {
    pub(crate) fn is_running(&self) -> bool {
        self.life == Life::Running
    }

    /// The agent, unless only its identity is left.
    pub(crate) fn active(&self) -> Option<&Occupant> {
        self.occupant.as_deref().filter(|occupant| !occupant.is_retired())
    }
}
