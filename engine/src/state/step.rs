//! One step in progress: the state, and what the rules have put out so far.

use super::pane::Pane;
use super::root::State;
use super::run::AgentRun;
use crate::model::{
    Cause, Decision, DecisionKind, Effects, Event, Ignored, PaneName, PassedOver, Request, Time, Unannounced, Why,
};

pub(crate) struct Step<'a> {
    pub state: &'a mut State,
    /// The time of the step's event.
    pub now: Time,
    effects: Effects,
    /// The panes that may have something to conclude, in reverse order of name. Most steps have one.
    dirty: Vec<PaneName>,
    wants_reasons: bool,
}

impl<'a> Step<'a> {
    /// Moves the state's time on to that of `event`.
    pub(crate) fn begin(state: &'a mut State, event: &Event, wants_reasons: bool) -> Self {
        state.daemon.note_event(event, state.now, state.timers.earliest());
        state.now = state.now.max(event.at);
        Self { now: state.now, state, effects: Effects::default(), dirty: Vec::new(), wants_reasons }
    }

    pub(crate) fn finish(self) -> Effects {
        debug_assert!(self.dirty.is_empty(), "a step ends only when every dirty pane has been settled");
        self.effects
    }

    /// Makes a decision about a pane. `why` is a `Rule`, or what [`Self::cite`] has made of one.
    pub(crate) fn decide(&mut self, pane: &PaneName, kind: DecisionKind, why: impl Into<Why>) {
        self.push_decision(Some(pane.clone()), kind, why.into());
    }

    /// Makes a decision that is about no single pane.
    pub(crate) fn announce(&mut self, kind: DecisionKind, why: impl Into<Why>) {
        self.push_decision(None, kind, why.into());
    }

    /// Adds facts to a reason. `causes` is called only if somebody has asked for reasons.
    pub(crate) fn cite<C: IntoIterator<Item = Cause>>(&self, why: impl Into<Why>, causes: impl FnOnce() -> C) -> Why {
        let mut why = why.into();
        if self.wants_reasons {
            why.causes.extend(causes());
        }
        why
    }

    /// Says why some turns are dropped, since no decision will.
    pub(crate) fn pass_over(&mut self, pane: &Pane, run: &AgentRun, turns: usize, reason: impl FnOnce() -> PassedOver) {
        if self.wants_reasons
            && turns > 0
            && let Some(session) = run.session().cloned()
        {
            self.effects.unannounced.push(Unannounced { pane: pane.name().clone(), session, turns, reason: reason() });
        }
    }

    /// Says that the step's input has no effect.
    pub(crate) fn ignore(&mut self, reason: Ignored) {
        self.effects.ignored = Some(reason);
    }

    fn push_decision(&mut self, pane: Option<PaneName>, kind: DecisionKind, why: Why) {
        if self.wants_reasons {
            self.effects.reasons.push(why);
        }
        self.state.decided = self.state.decided.saturating_add(1);
        self.effects.decisions.push(Decision { n: self.state.decided, at: self.now, pane, kind });
    }

    pub(crate) fn request(&mut self, request: Request) {
        self.effects.requests.push(request);
    }

    /// Has the reducer run every rule on this pane before the step ends.
    pub(crate) fn mark_dirty(&mut self, pane: PaneName) {
        if let Err(index) = self.dirty.binary_search_by(|other| pane.cmp(other)) {
            self.dirty.insert(index, pane);
        }
    }

    /// Dirty panes come in order of name, so that a replay settles them in the same order.
    pub(crate) fn next_dirty(&mut self) -> Option<PaneName> {
        self.dirty.pop()
    }

    /// Takes a pane out of the state while `change` runs, so that it may change both. The pane is then dirty.
    pub(crate) fn with_pane(&mut self, name: &PaneName, change: impl FnOnce(&mut Self, &mut Pane)) {
        let Some(mut loan) = self.state.panes.lend(name) else { return self.ignore(Ignored::NoSuchPane) };
        change(self, &mut loan.value);
        self.state.panes.take_back(loan);
        self.mark_dirty(name.clone());
    }

    /// Like [`Self::with_pane`], and takes the pane's active run out too. `change` is not called if there is none.
    pub(crate) fn with_run(&mut self, name: &PaneName, change: impl FnOnce(&mut Self, &mut Pane, &mut AgentRun)) {
        self.with_pane(name, |step, pane| {
            if pane.active_run().is_none() {
                step.ignore(Ignored::NoAgent);
            }
            pane.with_active_run(|pane, run| change(step, pane, run));
        });
    }
}
