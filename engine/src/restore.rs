//! Bringing panes back: the plan, and the proof. Asking for a conversation does not show that it came back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Messages;
use crate::history::History;
use crate::pane::{Life, Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::verify::{Judgement, PaneSnapshot, Verdict, verdict};
use crate::{
    Doubt, Engine, Evidence, Exit, Location, Millis, PaneName, Process, REMEMBERED_FOR, SessionId, Time, What,
};

/// An agent gets this long from its launch to take input.
pub const READY_WITHIN: Millis = 30_000;
/// Panes that went down this close together went down in one outage.
const ONE_OUTAGE: Millis = REMEMBERED_FOR;
/// A wrapper's agent is found among its processes, in whatever directory it has moved to, this long after it is ready.
const SIGHTED_WITHIN: Millis = 2_000;

/// What is on disk for a pane that is down.
/// The engine plans from it, and from what it knows of the pane itself.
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
    /// Another host has been told to resume it, and has not reported yet.
    HandedOver,
    /// Its command cannot be made again from what was recorded.
    NeedsCommand(CommandFault),
}

/// Stored in the journal by position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandFault {
    /// It held a credential, which was not stored.
    Secret,
    /// It ran under a wrapper that is not known to pass a resume option on.
    Wrapper,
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
    /// That restore has left the launch to another host.
    #[serde(default)]
    pub is_handed_over: bool,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Earlier {
    occupant: Option<Box<Occupant>>,
    cwd: Location,
    /// A restore has started it, and it has yet to show that it is up.
    is_on_trial: bool,
    was_restored: bool,
    /// Its new holder has reported neither an agent nor a key.
    #[serde(default)]
    is_unused: bool,
    /// The first count after its return. Later turns do not make up for a loss.
    came_back_with: Option<Messages>,
    /// A turn began before that count, and may have made up for a loss.
    #[serde(default)]
    has_worked_uncounted: bool,
}

impl Earlier {
    fn note_first_count(&mut self, occupant: &Occupant) {
        let owed = self.occupant.as_deref().and_then(Occupant::session_at_stake);
        let Some(binding) = occupant.binding.as_ref().filter(|binding| Some(&binding.session) == owed) else { return };
        if self.came_back_with.is_none() {
            self.has_worked_uncounted = binding.has_had_turn || occupant.awaits_turn();
            self.came_back_with = occupant.history.latest;
        }
    }
}

impl Occupant {
    /// The pane is taken back to this run, but a later one may have done work that nobody saw.
    fn inherit_doubts(&mut self, later: &Self) {
        if later.session_at_stake() == self.session_at_stake() && later.history.doubt(false) == Some(Doubt::Rewritten) {
            self.history.may_have_been_cut();
        }

        // That work may also be in another conversation, or may be yet to come if only the later run's host is known
        // to have gone.
        self.inherit_search(later);
    }

    /// It takes input, in the conversation that it is going to be in.
    pub(crate) fn is_ready(&self) -> bool {
        let is_loading = self.binding.is_some() && self.claims_no_conversation();
        self.ready_at.is_some() && self.pending.is_none() && !is_loading
    }
}

impl Pane {
    /// Every run of an agent that it remembers, oldest first.
    pub(crate) fn occupants(&self) -> impl Iterator<Item = &Occupant> {
        let earlier = self.recovery.earlier.as_ref().and_then(|earlier| earlier.occupant.as_deref());
        [earlier, self.departed.as_deref(), self.occupant.as_deref()].into_iter().flatten()
    }

    pub(crate) fn occupants_mut(&mut self) -> impl Iterator<Item = &mut Occupant> {
        let earlier = self.recovery.earlier.as_mut().and_then(|earlier| earlier.occupant.as_deref_mut());
        [earlier, self.departed.as_deref_mut(), self.occupant.as_deref_mut()].into_iter().flatten()
    }

    /// The agent that a restore would bring back if the pane went down now.
    pub(crate) fn occupant_to_restore(&self) -> Option<&Occupant> {
        match &self.recovery.earlier {
            Some(earlier) if self.has_failed_to_return(earlier) => earlier.occupant.as_deref(),
            _ => self.agent_at_stake(),
        }
    }

    /// The run from before the pane went down, if that was this very process.
    pub(crate) fn agent_before_outage(&self, process: Process) -> Option<&Occupant> {
        self.recovery.earlier.as_ref()?.occupant.as_deref().filter(|occupant| occupant.process == process)
    }

    /// What was known of this conversation before the pane went down, if it was in it then.
    pub(crate) fn history_before_outage(&self, session: Option<&SessionId>) -> Option<&History> {
        let earlier = self.recovery.earlier.as_ref()?.occupant.as_deref()?;
        (earlier.session_at_stake() == session).then_some(&earlier.history)
    }

    /// As it was before it last went down, or as it is if it never did.
    pub(crate) fn before(&self) -> PaneSnapshot {
        let (occupant, cwd) = match &self.recovery.earlier {
            Some(earlier) => (earlier.occupant.as_deref(), &earlier.cwd),
            None if self.killed_agent().is_some() => (self.agent_at_stake(), &self.cwd),
            None => (self.occupant.as_deref(), &self.cwd),
        };
        let mut snapshot = PaneSnapshot::of(&self.name, occupant, cwd, true);
        if snapshot.session.is_some() {
            snapshot.messages = occupant.and_then(|occupant| occupant.history.expected());
        }
        snapshot
    }

    pub(crate) fn is_handed_over(&self) -> bool {
        self.recovery.is_handed_over && self.recovery.due.is_some()
    }

    pub(crate) fn is_on_trial(&self) -> bool {
        self.recovery.earlier.as_ref().is_some_and(|earlier| earlier.is_on_trial)
    }

    /// A ready agent is looked at once more: it may have opened another conversation, or its log may have changed.
    pub(crate) fn proof_due(&self) -> Option<Time> {
        let occupant = self.active().filter(|_| self.is_on_trial())?;
        let earlier = self.recovery.earlier.as_ref()?.occupant.as_deref();
        if earlier.is_some_and(|earlier| earlier.cwd != occupant.cwd) {
            return Some(occupant.ready_at? + SIGHTED_WITHIN);
        }
        Some(occupant.ready_at? + 1)
    }

    fn judgement(&self) -> Judgement {
        let (before, mut after) = (self.before(), self.snapshot());
        let first = self.recovery.earlier.as_ref().and_then(|earlier| earlier.came_back_with);
        if let Some(first) = first.filter(|first| Some(first.accounted_for()) < after.accounted_for()) {
            after.set_messages(first);
        }
        if self.recovery.earlier.as_ref().is_some_and(|earlier| earlier.has_worked_uncounted) {
            after.unproven = after.unproven.or(Some(Doubt::Uncounted));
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
            is_unused: true,
            came_back_with: None,
            has_worked_uncounted: false,
        };
        self.recovery = Recovery { earlier: Some(Box::new(earlier)), due: self.recovery.due, ..Recovery::default() };
    }

    pub(crate) fn note_use(&mut self) {
        if let Some(earlier) = &mut self.recovery.earlier {
            earlier.is_unused = false;
        }
    }

    /// Whether the user has worked in the pane since its return.
    fn has_new_work(&self, earlier: &Earlier) -> bool {
        let Some(occupant) = self.agent_at_stake() else { return false };
        let had_work = earlier.occupant.as_ref().is_some_and(|earlier| !earlier.is_untouched());
        let owed = earlier.occupant.as_deref().and_then(Occupant::session_at_stake);
        let has_used_binding = occupant.binding.as_ref().is_some_and(|binding| {
            binding.has_had_turn || binding.read && !binding.is_blank && Some(&binding.session) != owed
        });
        has_used_binding || !had_work && !occupant.is_untouched()
    }

    /// A restore has not proven it, and nobody has worked there since. Another crash must not turn that into `OK`.
    fn has_failed_to_return(&self, earlier: &Earlier) -> bool {
        if self.has_new_work(earlier) {
            return false;
        }
        if earlier.is_on_trial || earlier.is_unused {
            return true;
        }
        let Some(before) = earlier.occupant.as_deref().filter(|before| before.may_have_had_work()) else {
            return false;
        };
        let binding = self.occupant.as_ref().and_then(|occupant| occupant.binding.as_ref());
        let is_blank = binding.is_some_and(|binding| binding.is_blank);
        let is_same = binding.is_some_and(|binding| Some(&binding.session) == before.session_at_stake());
        earlier.was_restored && (is_blank || is_same || before.is_untouched())
    }

    /// A return that failed leaves the pane as it was, to be tried again.
    pub(crate) fn note_fall(&mut self, exit: Option<Exit>, at: Time) {
        self.recovery.down_at = Some(at);
        self.recovery.obstacle = None;
        let Some(mut earlier) = self.recovery.earlier.take() else { return };
        if self.has_failed_to_return(&earlier) {
            if let Some((before, since)) = earlier.occupant.as_deref_mut().zip(self.occupant.as_deref()) {
                before.inherit_doubts(since);
            }
            (self.occupant, self.cwd) = (earlier.occupant, earlier.cwd);
            self.recovery.obstacle = earlier.is_on_trial.then_some(Obstacle::Exited(exit));
        }
    }

    /// The user has left the agent that was restored, so there is nothing more to prove of it.
    pub(crate) fn give_up_proof(&mut self) {
        if !self.is_on_trial() && self.recovery.due.is_none() {
            self.recovery.earlier = None;
        }
    }

    /// The user has asked for another conversation. A loss stays on record, and a mere doubt does not.
    pub(crate) fn accept_switch(&mut self) {
        if self.recovery.earlier.is_some() && self.judgement().verdict == Verdict::Unproven {
            self.give_up_proof();
        }
    }

    /// The user vouches for the conversation of a pane that could not be proven.
    pub(crate) fn accept_doubt(&mut self, session: &SessionId) {
        if self.is_running() && self.before().session.as_ref() == Some(session) {
            self.accept_switch();
        }
        if let Some(occupant) = &mut self.occupant {
            occupant.history.accept_doubt();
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
            .filter(|pane| !pane.is_hidden() && (names.is_empty() || names.contains(&pane.name)))
            .map(|pane| pane.judgement())
            .collect()
    }

    pub fn is_restoring(&self, name: &PaneName) -> bool {
        self.panes.get(name).is_some_and(|pane| pane.recovery.due.is_some())
    }

    /// The pane that another host is about to resume into this conversation.
    fn handed_over_for(&self, session: &SessionId) -> Option<&PaneName> {
        let is_resuming = |pane: &&Pane| {
            pane.is_handed_over() && pane.occupant.as_deref().and_then(Occupant::session_at_stake) == Some(session)
        };
        self.panes.values().find(is_resuming).map(|pane| &pane.name)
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
            if pane.is_handed_over() {
                self.decide(&survey.pane, What::RestoreHeld { obstacle: Obstacle::HandedOver, dry_run });
                continue;
            }
            let (before, cut_off) =
                (pane.before(), pane.occupant.as_ref().is_some_and(|occupant| occupant.was_cut_off));
            let holder = before.session.as_ref().and_then(|session| {
                self.engine.pane_of(session).or(planned.get(session)).or_else(|| self.engine.handed_over_for(session))
            });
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

    pub(crate) fn relaunch(&mut self, pane: &mut Pane, is_handed_over: bool) {
        if !pane.is_running() {
            if let Some(occupant) = &mut pane.occupant {
                occupant.search_again();
            }
            pane.recovery.is_handed_over = is_handed_over;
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
                    && it.presence == Presence::Here
            };
            let is_searched = earlier.occupant.as_ref().is_none_or(|it| !it.rival_search.is_outstanding());
            if is_asked
                && is_searched
                && pane.occupant.as_deref().map_or(earlier.occupant.is_none(), is_up)
                && std::mem::take(&mut earlier.is_on_trial)
            {
                pane.recovery.obstacle = None;
            }
            if let Some(occupant) = &pane.occupant {
                earlier.note_first_count(occupant);
            }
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
