//! Snapshots, and the verdict on each pane between two of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Messages;
use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::restore::Obstacle;
use crate::{AgentKind, Doubt, Engine, Evidence, Location, PaneName, SessionId, Time, What};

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
    /// Those that it once had, and that were gone already.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: u64,
    /// Why the rest of this cannot be relied on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: Option<Doubt>,
    /// The user had asked for another conversation, and none had been shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_have_left: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    #[serde(rename = "UNPROVEN")]
    Unproven,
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
            Self::Unproven => "UNPROVEN",
            Self::Ok => "OK",
        }
    }
}

/// Why a running pane would not be `OK` after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoIdentity,
    NothingResumable,
    NoLaunchRecord,
    HistoryLost,
    /// It would be resumed, with the verdict `UNPROVEN`.
    #[serde(untagged)]
    Unproven(Doubt),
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

    /// The reason for the verdict `UNPROVEN`.
    pub fn doubt(&self) -> Option<Doubt> {
        doubt(&self.before, self.after.as_ref()?).filter(|_| self.verdict == Verdict::Unproven)
    }

    /// The earlier snapshot has a conversation, and says nothing of its history.
    pub fn is_identity_only(&self) -> bool {
        self.before.says_nothing_of_history()
    }
}

impl PaneSnapshot {
    pub(crate) fn of(name: &PaneName, occupant: Option<&Occupant>, cwd: &Location, running: bool) -> Self {
        let fallback = occupant.and_then(Occupant::fallback_at_stake);
        let binding = occupant.and_then(Occupant::binding_at_stake);
        Self {
            name: name.clone(),
            agent: occupant.map_or(AgentKind::Shell, |occupant| occupant.agent),
            cwd: occupant.map_or(cwd, |occupant| &occupant.cwd).clone(),
            running,
            session: occupant.and_then(Occupant::session_at_stake).cloned(),
            evidence: binding.map(|binding| binding.evidence).or(fallback.map(|fallback| fallback.evidence)),
            untouched: occupant.is_some_and(Occupant::is_untouched),
            home: occupant.map(|occupant| occupant.home.clone()),
            messages: None,
            set_aside: None,
            missing: 0,
            unproven: occupant.and_then(Occupant::doubt),
            may_have_left: fallback.is_some_and(|fallback| fallback.doubt != Some(Doubt::DamagedRecord)),
        }
    }

    pub(crate) fn set_messages(&mut self, messages: Messages) {
        self.messages = Some(messages.loaded);
        self.set_aside = Some(messages.set_aside);
    }

    /// How many messages it must account for later.
    pub fn expected(&self) -> Option<u64> {
        Some(self.accounted_for()?.saturating_add(self.missing))
    }

    fn says_nothing_of_history(&self) -> bool {
        self.session.is_some() && self.messages.is_none() && self.unproven.is_none()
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
    } else if has_lost_history(before, after) {
        Verdict::HistoryLost
    } else if doubt(before, after).is_some() {
        Verdict::Unproven
    } else {
        Verdict::Ok
    }
}

fn has_lost_history(before: &PaneSnapshot, after: &PaneSnapshot) -> bool {
    let has_fewer = before.expected().zip(after.accounted_for()).is_some_and(|(had, has)| has < had);
    has_fewer || after.missing > 0
}

/// For two snapshots of the same conversation, which show no loss.
fn doubt(before: &PaneSnapshot, after: &PaneSnapshot) -> Option<Doubt> {
    if before.unproven.is_some() {
        return before.unproven;
    }
    before.session.as_ref()?;
    if [before, after].iter().any(|pane| pane.evidence.is_some_and(Evidence::is_guess)) {
        return Some(Doubt::Guessed);
    }
    if before.cwd.path() != after.cwd.path() {
        return Some(Doubt::OtherDirectory);
    }
    if before.says_nothing_of_history() {
        return after.unproven.filter(|doubt| doubt.is_about_identity());
    }
    after.unproven.or(after.messages.is_none().then_some(Doubt::Uncounted))
}

impl Pane {
    pub(crate) fn snapshot(&self) -> PaneSnapshot {
        let occupant = self.occupant.as_deref();
        // Its shell has yet to take the pane back.
        let has_been_killed = occupant.is_some_and(|occupant| occupant.is_retired() && occupant.may_be_cut_off);
        let is_up = self.is_running() && !self.is_on_trial() && !has_been_killed;
        let mut snapshot = PaneSnapshot::of(&self.name, occupant, &self.cwd, is_up);
        let Some(history) = occupant.filter(|_| snapshot.session.is_some()).map(|occupant| &occupant.history) else {
            return snapshot;
        };
        match history.latest {
            Some(messages) => {
                snapshot.set_messages(messages);
                snapshot.missing = history.expected().unwrap_or(0).saturating_sub(messages.accounted_for());
            }
            None => snapshot.unproven = snapshot.unproven.or(Some(Doubt::Uncounted)),
        }
        snapshot
    }
}

impl Engine {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            version: SNAPSHOT_VERSION,
            captured_at: self.now,
            panes: self.panes.values().filter(|pane| !pane.is_hidden()).map(|pane| pane.snapshot()).collect(),
        }
    }

    pub(crate) fn gap(&self, pane: &Pane) -> Option<Gap> {
        let snapshot = pane.snapshot();
        if snapshot.lacks_identity() {
            return Some(Gap::NoIdentity);
        }
        if !pane.is_running() {
            return None;
        }
        if pane.is_launch_unsaved {
            return Some(Gap::NoLaunchRecord);
        }
        let (occupant, session) = pane.active().zip(snapshot.session.as_ref())?;
        let history = &occupant.history;
        if history.has_lost_messages() {
            return Some(Gap::HistoryLost);
        }
        let is_unsaved = occupant.binding.is_some() && self.logs.get(session).is_none_or(|log| log.saved.is_none());
        if is_unsaved || history.latest.is_some_and(|messages| messages.held() == 0) {
            return Some(Gap::NothingResumable);
        }
        snapshot.unproven.map(Gap::Unproven)
    }
}

impl Step<'_> {
    pub(crate) fn capture(&mut self) {
        let panes = self.engine.panes.values().filter(|pane| !pane.is_hidden());
        let count = panes.clone().count();
        let gaps: Vec<_> = panes.filter_map(|pane| Some((pane.name.clone(), self.engine.gap(pane)?))).collect();
        for (name, gap) in &gaps {
            self.decide(name, What::CaptureGap { gap: *gap });
        }
        self.announce(None, What::CaptureTaken { panes: count, gaps: gaps.len() });
    }
}
