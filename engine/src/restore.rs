//! Bringing panes back: the plan, and the proof. Asking for a conversation does not show that it came back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::pane::{Life, Occupant, Pane};
use crate::reducer::Step;
use crate::transcript::Messages;
use crate::verify::{Judgement, PaneSnapshot, Verdict, verdict};
use crate::{Engine, Evidence, Exit, Location, Millis, PaneName, SessionId, Time, What};

/// An agent gets this long from its launch to take input.
pub const READY_WITHIN: Millis = 30_000;
/// Panes that went down this close together went down in one outage.
const ONE_OUTAGE: Millis = 60_000;

/// What is on disk for a pane that is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub pane: PaneName,
    /// The conversation that was looked at.
    pub session: Option<SessionId>,
    pub obstacle: Option<Obstacle>,
    pub needs_repair: bool,
    /// Once repaired.
    pub messages: Option<Messages>,
}

/// Why a pane has not come back. Stored in the journal by position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NoIdentity,
    HeldBy(PaneName),
    NoLaunchRecord,
    MissingDirectory(Location),
    MissingProgram(String),
    MissingSecrets(Vec<String>),
    MissingConversation,
    EmptyConversation,
    Unrepairable,
    /// What the system said.
    Failed(String),
    Exited(Option<Exit>),
    NotReady,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Recovery {
    /// The last moment at which it is known to have run.
    pub down_at: Option<Time>,
    /// What it was before it went down, until its return is beyond doubt.
    pub earlier: Option<Box<Earlier>>,
    /// A restore is under way, and has until then.
    pub due: Option<Time>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Earlier {
    occupant: Option<Box<Occupant>>,
    cwd: Location,
    /// A restore has started it, and it has yet to show that it is up.
    is_on_trial: bool,
    was_restored: bool,
    /// The first count after its return. Later turns do not make up for a loss.
    came_back_with: Option<Messages>,
}

impl Occupant {
    /// It takes input, in the conversation that it is going to be in.
    pub(crate) fn is_ready(&self) -> bool {
        let is_loading = self.binding.is_some() && self.claims_no_conversation();
        self.ready_at.is_some() && self.pending.is_none() && !is_loading
    }
}

impl Pane {
    /// As it was before it last went down, or as it is if it never did.
    pub(crate) fn before(&self) -> PaneSnapshot {
        let (occupant, cwd) =
            self.recovery.earlier.as_ref().map_or((&self.occupant, &self.cwd), |it| (&it.occupant, &it.cwd));
        let owed = occupant.as_ref().and_then(|occupant| occupant.history.owed);
        PaneSnapshot::of(&self.name, occupant.as_deref(), cwd, true).holding(owed)
    }

    pub(crate) fn is_on_trial(&self) -> bool {
        self.recovery.earlier.as_ref().is_some_and(|earlier| earlier.is_on_trial)
    }

    /// A ready agent's process is asked once more, in case it has opened another conversation than it was told to.
    pub(crate) fn proof_due(&self) -> Option<Time> {
        let is_assigned =
            |it: &&Occupant| it.binding.as_ref().is_some_and(|binding| binding.evidence < Evidence::Process);
        Some(self.active().filter(|it| self.is_on_trial() && is_assigned(it))?.ready_at? + 1)
    }

    fn judgement(&self) -> Judgement {
        let (before, mut after) = (self.before(), self.snapshot());
        let first = self.recovery.earlier.as_ref().and_then(|earlier| earlier.came_back_with);
        if let Some(first) = first.filter(|first| Some(first.accounted_for()) < after.accounted_for()) {
            after = after.holding(Some(first));
        }
        if self.is_on_trial() && self.occupant.is_none() {
            after = PaneSnapshot { running: false, ..before.clone() };
        }
        let obstacle = self.recovery.obstacle.clone();
        Judgement { verdict: verdict(&before, Some(&after)), before, after: Some(after), obstacle }
    }

    pub(crate) fn note_return(&mut self) {
        let is_on_trial = self.recovery.due.is_some() || self.recovery.obstacle == Some(Obstacle::NotReady);
        let earlier = Earlier {
            occupant: self.occupant.clone(),
            cwd: self.cwd.clone(),
            is_on_trial,
            was_restored: is_on_trial,
            came_back_with: None,
        };
        self.recovery = Recovery { earlier: Some(Box::new(earlier)), due: self.recovery.due, ..Recovery::default() };
    }

    /// A return that failed leaves the pane as it was, to be tried again.
    pub(crate) fn note_fall(&mut self, exit: Option<Exit>, at: Time) {
        self.recovery.down_at = Some(at);
        self.recovery.obstacle = None;
        let has_failed = |earlier: &Earlier| {
            let had_work = earlier.occupant.as_ref().is_some_and(|it| !it.is_untouched());
            let (owed, now) = (earlier.occupant.as_deref().and_then(Occupant::session), self.occupant.as_deref());
            let binding = now.and_then(|it| it.binding.as_ref());
            let has_work = binding
                .is_some_and(|it| it.has_had_turn || it.read && !it.is_blank && Some(&it.session) != owed)
                || !had_work && now.is_some_and(|it| it.prompted);
            !has_work
                && (earlier.is_on_trial || earlier.was_restored && had_work && binding.is_some_and(|it| it.is_blank))
        };
        if let Some(earlier) = self.recovery.earlier.take().filter(|earlier| has_failed(earlier)) {
            (self.occupant, self.cwd) = (earlier.occupant, earlier.cwd);
            self.recovery.obstacle = earlier.is_on_trial.then_some(Obstacle::Exited(exit));
        }
    }

    /// From here on, a change of conversation is the user's own.
    pub(crate) fn accept_return(&mut self) {
        let is_counted = self.occupant.as_ref().is_none_or(|it| it.binding.is_none() || it.history.is_counted);
        if self.recovery.earlier.is_some()
            && self.recovery.due.is_none()
            && is_counted
            && self.judgement().verdict == Verdict::Ok
        {
            self.recovery.earlier = None;
        }
    }
}

impl Engine {
    /// Of these panes, or of all.
    pub fn review(&self, names: &[PaneName]) -> Vec<Judgement> {
        self.panes
            .values()
            .filter(|pane| names.is_empty() || names.contains(&pane.name))
            .map(|pane| pane.judgement())
            .collect()
    }

    pub fn is_restoring(&self, name: &PaneName) -> bool {
        self.panes.get(name).is_some_and(|pane| pane.recovery.due.is_some())
    }

    /// Whether a pane went down as the daemon last did, or since.
    pub(crate) fn fell_in_latest_outage(&self, pane: &Pane) -> bool {
        pane.recovery.down_at.is_some_and(|at| at >= self.last_outage - ONE_OUTAGE)
    }
}

impl Step<'_> {
    pub(crate) fn plan_restore(&mut self, surveys: Vec<Survey>, dry_run: bool) {
        let mut planned: BTreeMap<SessionId, PaneName> = BTreeMap::new();
        for survey in surveys {
            let Some(pane) = self.engine.panes.get(&survey.pane).filter(|pane| matches!(pane.life, Life::Down { .. }))
            else {
                continue;
            };
            let (before, cut_off) =
                (pane.before(), pane.occupant.as_ref().is_some_and(|occupant| occupant.was_cut_off));
            let holder =
                before.session.as_ref().and_then(|session| self.engine.pane_of(session).or(planned.get(session)));
            let is_blank = survey.messages.is_some_and(|messages| messages.accounted_for() == 0);
            let obstacle = match holder {
                _ if before.lacks_identity() => Some(Obstacle::NoIdentity),
                _ if before.session != survey.session => {
                    Some(Obstacle::Failed("it was bound anew during the restore".into()))
                }
                Some(other) => Some(Obstacle::HeldBy(other.clone())),
                None => survey.obstacle.or(is_blank.then_some(Obstacle::EmptyConversation)),
            };
            match obstacle {
                Some(obstacle) if dry_run => self.decide(&survey.pane, What::RestoreHeld { obstacle, dry_run }),
                Some(obstacle) => self.with_pane(&survey.pane, |step, pane| step.hold(pane, obstacle)),
                None => {
                    planned.extend(before.session.clone().map(|session| (session, survey.pane.clone())));
                    self.decide(
                        &survey.pane,
                        What::RestorePlanned { session: before.session, repair: survey.needs_repair, cut_off, dry_run },
                    );
                }
            }
        }
    }

    pub(crate) fn relaunch(&mut self, pane: &mut Pane) {
        if !pane.is_running() {
            (pane.recovery.due, pane.recovery.obstacle) = (Some(self.now + READY_WITHIN), None);
        }
    }

    pub(crate) fn hold(&mut self, pane: &mut Pane, obstacle: Obstacle) {
        if !pane.is_running() || pane.is_on_trial() {
            (pane.recovery.due, pane.recovery.obstacle) = (None, Some(obstacle.clone()));
            self.decide(&pane.name, What::RestoreHeld { obstacle, dry_run: false });
        }
    }

    /// Follows a pane's return until it is proven, or its time is up.
    pub(crate) fn advance_recovery(&mut self, pane: &mut Pane) {
        let (is_running, is_asked) = (pane.is_running(), pane.proof_due().is_none_or(|due| due <= pane.checked));
        if let Some(earlier) = pane.recovery.earlier.as_mut().filter(|_| is_running) {
            let is_up = |it: &Occupant| {
                it.is_ready()
                    && (it.binding.is_none() || it.history.is_counted && !it.history.is_counting)
                    && !it.is_retired()
            };
            if is_asked
                && pane.occupant.as_deref().map_or(earlier.occupant.is_none(), is_up)
                && std::mem::take(&mut earlier.is_on_trial)
            {
                pane.recovery.obstacle = None;
            }
            earlier.came_back_with = earlier.came_back_with.or(pane.occupant.as_ref().and_then(|it| it.history.latest));
        }
        let has_ended = if is_running {
            !pane.is_on_trial()
        } else {
            pane.recovery.obstacle.is_some() || pane.life == Life::Closed
        };
        let seen = if pane.active().is_some() { pane.checked } else { self.now };
        if pane.recovery.due.take_if(|due| has_ended || *due <= seen).is_some() {
            if !has_ended {
                pane.recovery.obstacle = Some(Obstacle::NotReady);
            }
            if let Some(obstacle) = pane.recovery.obstacle.clone() {
                self.decide(&pane.name, What::RestoreHeld { obstacle, dry_run: false });
            }
            self.decide(&pane.name, What::RestoreEnded { verdict: pane.judgement().verdict });
        }
        let is_confirmed = |it: &Occupant| {
            it.binding.as_ref().is_some_and(|binding| binding.evidence == Evidence::Process || binding.has_had_turn)
        };
        if pane.occupant.as_ref().is_none_or(|it| is_confirmed(it) || it.binding.is_none()) {
            pane.accept_return();
        }
    }

    pub(crate) fn announce_verdicts(&mut self, judgements: &[Judgement]) {
        for Judgement { verdict, before, .. } in judgements {
            self.decide(&before.name, What::VerifyJudged { verdict: *verdict });
        }
        self.announce(
            None,
            What::VerifyDone { ok: judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok) },
        );
    }
}
