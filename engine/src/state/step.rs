//! One step in progress: the state, and what the rules have put out so far.

use super::pane::Pane;
use super::root::State;
use super::run::AgentRun;
use crate::model::{Decision, DecisionKind, Effects, Event, PaneName, Request, Time};

pub(crate) struct Step<'a> {
    pub state: &'a mut State,
    /// The time of the step's event.
    pub now: Time,
    effects: Effects,
    /// The panes that may have something to conclude, in reverse order of name. Most steps have one.
    dirty: Vec<PaneName>,
}

impl<'a> Step<'a> {
    /// Moves the state's time on to that of `event`.
    pub(crate) fn begin(state: &'a mut State, event: &Event) -> Self {
        state.daemon.note_event(event, state.now);
        state.now = state.now.max(event.at);
        Self { now: state.now, state, effects: Effects::default(), dirty: Vec::new() }
    }

    pub(crate) fn finish(self) -> Effects {
        debug_assert!(self.dirty.is_empty(), "a step ends only when every dirty pane has been settled");
        self.effects
    }

    /// Makes a decision about a pane.
    pub(crate) fn decide(&mut self, pane: &PaneName, kind: DecisionKind) {
        self.push_decision(Some(pane.clone()), kind);
    }

    /// Makes a decision that is about no single pane.
    pub(crate) fn announce(&mut self, kind: DecisionKind) {
        self.push_decision(None, kind);
    }

    fn push_decision(&mut self, pane: Option<PaneName>, kind: DecisionKind) {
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
        if let Some(mut loan) = self.state.panes.lend(name) {
            change(self, &mut loan.value);
            self.state.panes.take_back(loan);
            self.mark_dirty(name.clone());
        }
    }

    /// Like [`Self::with_pane`], and takes the pane's active run out too. `change` is not called if there is none.
    pub(crate) fn with_run(&mut self, name: &PaneName, change: impl FnOnce(&mut Self, &mut Pane, &mut AgentRun)) {
        self.with_pane(name, |step, pane| pane.with_active_run(|pane, run| change(step, pane, run)));
    }
}
