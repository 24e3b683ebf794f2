//! Snapshots, and the verdict on each pane between two of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::restore::Obstacle;
use crate::transcript::Messages;
use crate::{AgentKind, Engine, Evidence, Location, PaneName, SessionId, Time, What};

pub const SNAPSHOT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub version: u32,
    pub captured_at: Time,
    pub panes: Vec<PaneSnapshot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneSnapshot {
    pub name: PaneName,
    pub agent: AgentKind,
    pub cwd: Location,
    pub running: bool,
    pub session: Option<SessionId>,
    pub evidence: Option<Evidence>,
    /// Started fresh under paneward's eyes, and no prompt was submitted since.
    #[serde(default)]
    pub untouched: bool,
    /// The agent's home directory.
    pub home: Option<Location>,
    /// The user and assistant messages that a resume would load.
    pub messages: Option<u64>,
    /// Those that were compacted or rewound on record.
    pub set_aside: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    #[serde(rename = "MISSING")]
    Missing,
    #[serde(rename = "NO CAPTURED IDENTITY")]
    NoCapturedIdentity,
    #[serde(rename = "FRESH")]
    Fresh,
    #[serde(rename = "RE-POINTED")]
    RePointed,
    #[serde(rename = "NOT RESPAWNED")]
    NotRespawned,
    #[serde(rename = "HISTORY LOST")]
    HistoryLost,
    #[serde(rename = "OK")]
    Ok,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "MISSING",
            Self::NoCapturedIdentity => "NO CAPTURED IDENTITY",
            Self::Fresh => "FRESH",
            Self::RePointed => "RE-POINTED",
            Self::NotRespawned => "NOT RESPAWNED",
            Self::HistoryLost => "HISTORY LOST",
            Self::Ok => "OK",
        }
    }
}

/// Why a running agent would not come back after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoIdentity,
    NothingResumable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub before: PaneSnapshot,
    pub after: Option<PaneSnapshot>,
    pub obstacle: Option<Obstacle>,
}

impl Judgement {
    /// The verdict rests on a binding that was only inferred.
    pub fn is_inferred(&self) -> bool {
        std::iter::once(&self.before).chain(&self.after).any(|pane| pane.evidence.is_some_and(Evidence::is_inferred))
    }
}

impl PaneSnapshot {
    pub(crate) fn of(name: &PaneName, occupant: Option<&Occupant>, cwd: &Location, running: bool) -> Self {
        let untouched = occupant.is_some_and(|occupant| occupant.is_untouched());
        let binding = occupant.and_then(Occupant::binding_at_stake);
        Self {
            name: name.clone(),
            agent: occupant.map_or(AgentKind::Shell, |occupant| occupant.agent),
            cwd: occupant.map_or(cwd, |occupant| &occupant.cwd).clone(),
            running,
            session: binding.map(|binding| binding.session.clone()),
            evidence: binding.map(|binding| binding.evidence),
            untouched,
            home: occupant.map(|occupant| occupant.home.clone()),
            messages: None,
            set_aside: None,
        }
    }

    pub(crate) fn holding(self, messages: Option<Messages>) -> Self {
        let messages = messages.filter(|_| self.session.is_some());
        Self { messages: messages.map(|it| it.loaded), set_aside: messages.map(|it| it.set_aside), ..self }
    }

    pub fn accounted_for(&self) -> Option<u64> {
        Some(self.messages?.saturating_add(self.set_aside.unwrap_or(0)))
    }

    /// Whatever runs there later, nothing can show it to be the same conversation.
    pub fn lacks_identity(&self) -> bool {
        self.running && self.session.is_none() && self.agent != AgentKind::Shell && !self.untouched
    }
}

/// Judges each pane that was running or had a session in `before`, in its order.
pub fn compare(before: &Snapshot, after: &Snapshot) -> Vec<Judgement> {
    let later: BTreeMap<_, _> = after.panes.iter().map(|pane| (&pane.name, pane)).collect();
    let judge = |before: &PaneSnapshot| {
        let after = later.get(&before.name).copied();
        Judgement { verdict: verdict(before, after), before: before.clone(), after: after.cloned(), obstacle: None }
    };
    before.panes.iter().filter(|pane| pane.running || pane.session.is_some()).map(judge).collect()
}

pub(crate) fn verdict(before: &PaneSnapshot, after: Option<&PaneSnapshot>) -> Verdict {
    let Some(after) = after else { return Verdict::Missing };
    let had_session = before.session.is_some();
    if before.lacks_identity() {
        Verdict::NoCapturedIdentity
    } else if had_session && after.session.is_none() {
        Verdict::Fresh
    } else if before.agent != after.agent || had_session && before.session != after.session {
        Verdict::RePointed
    } else if before.running && !after.running {
        Verdict::NotRespawned
    } else if before.accounted_for().zip(after.accounted_for()).is_some_and(|(before, after)| after < before) {
        Verdict::HistoryLost
    } else {
        Verdict::Ok
    }
}

impl Pane {
    pub(crate) fn snapshot(&self) -> PaneSnapshot {
        let occupant = self.occupant.as_deref();
        let messages = occupant.and_then(|it| if it.is_retired() { it.history.owed } else { it.history.latest });
        PaneSnapshot::of(&self.name, occupant, &self.cwd, self.is_running() && !self.is_on_trial()).holding(messages)
    }
}

impl Engine {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            version: SNAPSHOT_VERSION,
            captured_at: self.now,
            panes: self.panes.values().map(|pane| pane.snapshot()).collect(),
        }
    }

    pub(crate) fn gap(&self, pane: &Pane) -> Option<Gap> {
        let snapshot = pane.snapshot();
        if snapshot.lacks_identity() {
            return Some(Gap::NoIdentity);
        }
        let session = snapshot.session.filter(|_| pane.is_running() && pane.active().is_some())?;
        let is_saved = self.logs.get(&session).is_some_and(|log| log.saved.is_some());
        (!is_saved).then_some(Gap::NothingResumable)
    }
}

impl Step<'_> {
    pub(crate) fn capture(&mut self) {
        let panes = self.engine.panes.values();
        let gaps: Vec<_> = panes.filter_map(|pane| Some((pane.name.clone(), self.engine.gap(pane)?))).collect();
        for (name, gap) in &gaps {
            self.decide(name, What::CaptureGap { gap: *gap });
        }
        self.announce(None, What::CaptureTaken { panes: self.engine.panes.len(), gaps: gaps.len() });
    }
}
