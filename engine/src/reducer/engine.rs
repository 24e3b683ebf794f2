//! [`Engine::step`], the one way in which the state changes.

use serde::{Deserialize, Serialize};

use super::{routing, timers};
use crate::model::{Decision, DecisionKind, Effects, Event};
use crate::rules::restore::proof;
use crate::rules::{alerts, history, lifecycle, pane_records, parking, polling, sending, views};
use crate::state::{Pane, State, Step};

/// Raised whenever the same inputs may lead to other decisions.
pub const RULES_VERSION: u32 = 5;

/// All that paneward knows. Its serde form is the versioned stored state. Its rkyv form is only a cache for one build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(transparent)]
pub struct Engine {
    pub(super) state: State,
}

impl Engine {
    pub fn step(&mut self, event: Event) -> Effects {
        self.take_step(event, false)
    }

    /// Like [`Self::step`], and gives the reason for each decision. The state and the decisions are the same.
    pub fn step_with_reasons(&mut self, event: Event) -> Effects {
        self.take_step(event, true)
    }

    fn take_step(&mut self, event: Event, wants_reasons: bool) -> Effects {
        let mut step = Step::begin(&mut self.state, &event, wants_reasons);
        routing::route(&mut step, event.input);
        for pane in step.state.timers.panes_due(step.now) {
            step.mark_dirty(pane);
        }
        settle_dirty_panes(&mut step);

        let mut effects = step.finish();
        for decision in &effects.decisions {
            effects.requests.extend(alerts::request_for(&self.state, decision));
        }
        effects
    }

    /// Keeps the state from falling behind a decision that was announced. That can happen only where the journal is
    /// damaged, or was written under other rules.
    pub fn honour(&mut self, decision: &Decision) {
        self.state.raise_decided(decision.n);
        let Some(name) = &decision.pane else { return };
        let Some(pane) = self.state.panes.get_mut(name) else { return };
        match decision.kind {
            DecisionKind::TurnEnded { seq, .. } => pane.ended_turns.raise_count(seq),
            // The pane's launch record has been deleted, so it could never be restored.
            DecisionKind::PaneClosed if pane.is_down_or_parked() => {
                self.state.panes.remove(name);
                self.state.timers.remove(name);
            }
            _ => {}
        }
    }
}

/// Settling one pane may make others dirty, as when it takes a session that they were weighing.
fn settle_dirty_panes(step: &mut Step) {
    while let Some(name) = step.next_dirty() {
        let Some(mut loan) = step.state.panes.lend(&name) else { continue };
        settle(step, &mut loan.value);
        if loan.value.is_closed() {
            step.state.panes.remove(&name);
        } else {
            step.state.panes.take_back(loan);
        }
    }
}

/// Runs every rule on a pane. Each may rely on those before it.
fn settle(step: &mut Step, pane: &mut Pane) {
    lifecycle::advance(step, pane);
    polling::update(step, pane);
    proof::advance(step, pane);
    parking::outcome::end_waking_if_due(step, pane);
    history::update(step, pane);
    pane_records::store_if_changed(step, pane);
    sending::advance(step, pane);
    views::show_change_of_state(step, pane);
    parking::attempt::advance(step, pane);
    timers::schedule(step, pane);

    debug_assert!(
        pane.active_run()
            .and_then(|run| run.session())
            .is_none_or(|session| step.state.pane_of(session) == Some(pane.name())),
        "a running agent's bound log is followed, and is owned by its pane"
    );
}
