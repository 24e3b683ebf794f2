//! What must hold of any run's decisions, whatever really happened.

use std::collections::BTreeMap;

use paneward_engine::{Decision, DecisionKind, Engine, PaneName, SessionId, Time};

/// What the decisions so far say about a pane.
#[derive(Clone, Default)]
struct Pane {
    seq: u64,
    /// `status` did not show the pane when the run started, so its count of turns is not known.
    is_seq_unknown: bool,
    is_in_turn: bool,
    session: Option<SessionId>,
}

/// Checks a run's decisions one by one. A failure reads "kind: details".
#[derive(Clone)]
pub(crate) struct Invariants {
    last_n: u64,
    last_at: Time,
    panes: BTreeMap<PaneName, Pane>,
}

/// The part of a failure before its details.
pub(crate) fn kind_of(failure: &str) -> &str {
    match failure.split_once(':') {
        Some((kind, _details)) => kind,
        None => failure,
    }
}

impl Invariants {
    /// For a run that starts from this state.
    pub(crate) fn of(engine: &Engine) -> Self {
        let mut panes = BTreeMap::new();
        for (name, _) in engine.holders() {
            panes.insert(name.clone(), Pane { is_seq_unknown: true, ..Pane::default() });
        }
        for view in engine.views() {
            let is_in_turn = view.turn_since.is_some();
            panes.insert(view.name, Pane { seq: view.turns, is_seq_unknown: false, is_in_turn, session: view.session });
        }
        Self { last_n: engine.decided(), last_at: engine.now(), panes }
    }

    /// `engine` is the state after the step that made the decision.
    pub(crate) fn check(&mut self, decision: &Decision, engine: &Engine) -> Result<(), String> {
        self.check_order(decision)?;
        let Some(name) = &decision.pane else { return Ok(()) };
        if let DecisionKind::SessionBound { session, .. } = &decision.kind {
            self.check_session_is_free(name, session, engine)?;
        }
        if let DecisionKind::PaneRenamed { from } = &decision.kind
            && let Some(pane) = self.panes.remove(from)
        {
            self.panes.insert(name.clone(), pane);
        }

        let pane = self.panes.entry(name.clone()).or_default();
        match &decision.kind {
            DecisionKind::SessionBound { session, .. } => pane.session = Some(session.clone()),
            DecisionKind::SessionWithdrawn { .. }
            | DecisionKind::AgentLeft { .. }
            | DecisionKind::PaneDown { .. }
            | DecisionKind::PaneParked => {
                pane.session = None;
                pane.is_in_turn = false;
            }
            DecisionKind::PaneClosed => *pane = Pane::default(),
            DecisionKind::TurnBegan => pane.is_in_turn = true,
            DecisionKind::TurnEnded { seq, .. } => pane.end_turn(name, *seq)?,
            _ => {}
        }
        Ok(())
    }

    /// Call this after each step. A deadline that has already passed would make the driver spin.
    pub(crate) fn check_timer(&self, engine: &Engine) -> Result<(), String> {
        match engine.deadline() {
            Some(deadline) if deadline <= engine.now() => Err(format!("a timer is stuck: at {deadline}")),
            _ => Ok(()),
        }
    }

    /// Decisions are numbered without gaps, and their times never go back.
    fn check_order(&mut self, decision: &Decision) -> Result<(), String> {
        let last_n = std::mem::replace(&mut self.last_n, decision.n);
        let last_at = std::mem::replace(&mut self.last_at, decision.at);
        if Some(decision.n) != last_n.checked_add(1) || decision.at < last_at {
            let Decision { n, at, .. } = decision;
            return Err(format!("decisions out of order: {n} at {at} follows {last_n} at {last_at}"));
        }
        Ok(())
    }

    /// No two running agents are bound to one session.
    fn check_session_is_free(&self, name: &PaneName, session: &SessionId, engine: &Engine) -> Result<(), String> {
        for (other_name, other) in &self.panes {
            if other_name != name
                && other.session.as_ref() == Some(session)
                && is_writing_to(engine, other_name, session)
                && is_writing_to(engine, name, session)
            {
                return Err(format!("two panes in one conversation: {name} and {other_name} are bound to {session}"));
            }
        }
        Ok(())
    }
}

/// A pane whose agent has ended keeps its session, but has no log that is followed.
fn is_writing_to(engine: &Engine, pane: &PaneName, session: &SessionId) -> bool {
    engine.view(pane).is_some_and(|view| view.log.is_some() && view.session.as_ref() == Some(session))
}

impl Pane {
    /// A turn ends only after it began, and turns are numbered without gaps.
    fn end_turn(&mut self, name: &PaneName, seq: u64) -> Result<(), String> {
        if !self.is_in_turn {
            return Err(format!("a turn ends that did not begin: in {name}"));
        }
        if !self.is_seq_unknown && Some(seq) != self.seq.checked_add(1) {
            return Err(format!("seq is out of order: {seq} follows {} in {name}", self.seq));
        }
        self.seq = seq;
        self.is_seq_unknown = false;
        self.is_in_turn = false;
        Ok(())
    }
}
