//! The engine's state as `status` and `explain` show it.

use serde::{Deserialize, Serialize};

use crate::identity::Typed;
use crate::links::Conflict;
use crate::pane::{Life, Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::restore::Obstacle;
use crate::sending::Send;
use crate::verify::Gap;
use crate::{
    Activity, AgentKind, Engine, Evidence, Exit, HolderId, Location, Outcome, PaneName, Request, SessionId, SubmitKind,
    Time,
};

/// A pane remembers this many changes of state.
const MAX_SPELLS: usize = 64;

/// A pane's latest `turn.ended`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Ended {
    pub n: u64,
    pub at: Time,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneState {
    Idle,
    Busy,
    /// Waiting for the user in mid-turn.
    Blocked,
    Down,
}

impl PaneState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Blocked => "blocked",
            Self::Down => "down",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneView {
    pub name: PaneName,
    pub holder: HolderId,
    pub agent: AgentKind,
    pub cwd: Location,
    pub home: Option<Location>,
    pub running: bool,
    pub pid: Option<u32>,
    pub exit: Option<Exit>,
    pub state: PaneState,
    pub turns: u64,
    /// When the open turn began. A pane that is busy without one has only seen an Enter.
    pub turn_since: Option<Time>,
    pub activity: Option<Activity>,
    pub session: Option<SessionId>,
    pub evidence: Option<Evidence>,
    pub bound_at: Option<Time>,
    /// The conversation that a restore would bring back. It may be one that the user has asked to leave.
    #[serde(default)]
    pub resumes: Option<SessionId>,
    pub untouched: bool,
    pub gap: Option<Gap>,
    pub signal_lost: Option<String>,
    pub ambiguous: Vec<SessionId>,
    /// The pane that holds the conversation which this pane's agent has open too.
    pub shares_with: Option<PaneName>,
    pub log: Option<LogView>,
    pub last_end: Option<Ended>,
    /// When it entered each of its latest states, oldest first.
    pub spells: Vec<(Time, PaneState)>,
    /// Why the latest restore did not bring it back.
    pub obstacle: Option<Obstacle>,
    /// With panes that are running.
    pub conflicts: Vec<Conflict>,
    /// Turns that its conversation's line in the history does not count yet.
    pub unfiled_turns: u64,
    pub sends: Vec<Send>,
    pub is_ready: bool,
    pub is_unread: bool,
    pub is_restoring: bool,
    /// Another host has been told to resume it.
    #[serde(default)]
    pub is_handed_over: bool,
    pub fell_in_latest_outage: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogView {
    /// `None` while it does not exist.
    pub bytes_read: Option<u64>,
    pub malformed: u64,
}

impl Pane {
    pub(crate) fn state(&self) -> PaneState {
        let occupant = self.occupant.as_ref().filter(|occupant| occupant.presence == Presence::Here);
        let may_be_running = |occupant: &Occupant, typed: &Typed| {
            typed.closes > self.checked || typed.submit.kind == SubmitKind::Prompt && occupant.is(Activity::Working)
        };
        match occupant.map(|occupant| (occupant, &occupant.turn)) {
            _ if !self.is_running() => PaneState::Down,
            Some((_, Some(turn))) if turn.blocked => PaneState::Blocked,
            Some((_, Some(_))) => PaneState::Busy,
            Some((occupant, None)) if occupant.unanswered().any(|typed| may_be_running(occupant, typed)) => {
                PaneState::Busy
            }
            _ => PaneState::Idle,
        }
    }
}

impl Step<'_> {
    pub(crate) fn note_state(&mut self, pane: &mut Pane) {
        let state = pane.state();
        if pane.spells.back().is_none_or(|(_, last)| *last != state) {
            pane.spells.drain(..pane.spells.len().saturating_sub(MAX_SPELLS - 1));
            pane.spells.push_back((self.now, state));
            self.request(Request::Show { holder: pane.holder.clone(), state });
        }
    }
}

impl Engine {
    pub fn views(&self) -> Vec<PaneView> {
        self.panes.values().filter(|pane| !pane.is_hidden()).map(|pane| self.view_of(pane)).collect()
    }

    pub fn view(&self, name: &PaneName) -> Option<PaneView> {
        self.panes.get(name).filter(|pane| !pane.is_hidden()).map(|pane| self.view_of(pane))
    }

    /// No pane is waiting for a forced read, or for the last read of an agent that has gone.
    pub fn is_settled(&self) -> bool {
        let is_leaving = |pane: &Pane| pane.active().is_some_and(|occupant| occupant.presence != Presence::Here);
        !self.panes.values().any(|pane| pane.checking.is_some() || is_leaving(pane))
    }

    fn view_of(&self, pane: &Pane) -> PaneView {
        let (occupant, active) = (pane.occupant.as_ref(), pane.active());
        let binding = occupant.and_then(|occupant| occupant.binding.as_ref());
        let log = active.and_then(|occupant| self.logs.get(occupant.session()?));
        PaneView {
            name: pane.name.clone(),
            holder: pane.holder.clone(),
            agent: occupant.map_or(AgentKind::Shell, |occupant| occupant.agent),
            cwd: occupant.map_or(&pane.cwd, |occupant| &occupant.cwd).clone(),
            home: occupant.map(|occupant| occupant.home.clone()),
            running: pane.is_running(),
            pid: pane.is_running().then_some(pane.pid),
            exit: if let Life::Down { exit } | Life::Ending { exit, .. } = pane.life { exit } else { None },
            state: pane.state(),
            turns: pane.seq,
            turn_since: active.and_then(|occupant| Some(occupant.turn.as_ref()?.since)),
            activity: active.and_then(|occupant| Some(occupant.activity?.0)),
            session: binding.map(|binding| binding.session.clone()),
            evidence: binding.map(|binding| binding.evidence),
            bound_at: binding.map(|binding| binding.since),
            resumes: occupant.and_then(|occupant| occupant.session_at_stake()).cloned(),
            untouched: occupant.is_some_and(|occupant| occupant.is_untouched()),
            gap: self.gap(pane),
            signal_lost: active.and_then(|occupant| occupant.lost.clone()),
            ambiguous: active.map(|occupant| occupant.ambiguous.clone()).unwrap_or_default(),
            shares_with: active.and_then(|occupant| Some(self.owner(&occupant.shared.as_ref()?.0)?.0.clone())),
            last_end: pane.last_end,
            spells: pane.spells.iter().copied().collect(),
            obstacle: pane.recovery.obstacle.clone(),
            conflicts: self
                .links
                .conflicts_of(&pane.name)
                .filter(|it| pane.is_running() && self.panes.get(&it.with).is_some_and(|pane| pane.is_running()))
                .collect(),
            unfiled_turns: pane.books.open_turns(pane.seq),
            sends: pane.sends.clone(),
            is_ready: active.is_some_and(Occupant::is_ready),
            is_unread: pane.is_unread,
            is_restoring: pane.recovery.due.is_some(),
            is_handed_over: pane.is_handed_over(),
            fell_in_latest_outage: self.fell_in_latest_outage(pane),
            log: log.map(|log| LogView {
                bytes_read: log.cursor.as_ref().map(|cursor| cursor.offset),
                malformed: log.malformed,
            }),
        }
    }
}
