//! What must hold of any run's decisions, whatever really happened.

use std::collections::BTreeMap;

use paneward_engine::{Decision, Engine, PaneName, SessionId, Time, What};

#[derive(Default)]
struct Pane {
    seq: u64,
    /// `status` did not show the pane when the run started, so its count of turns is not known.
    is_seq_unknown: bool,
    is_in_turn: bool,
    session: Option<SessionId>,
}

pub(crate) struct Invariants {
    n: u64,
    at: Time,
    panes: BTreeMap<PaneName, Pane>,
}

/// A failure reads "its kind: its details".
pub(crate) fn kind_of(failure: &str) -> &str {
    failure.split_once(':').map_or(failure, |(kind, _)| kind)
}

impl Invariants {
    pub(crate) fn of(engine: &Engine) -> Self {
        let mut panes = BTreeMap::new();
        for (name, _) in engine.holders() {
            panes.insert(name.clone(), Pane { is_seq_unknown: true, ..Pane::default() });
        }
        for view in engine.views() {
            let is_in_turn = view.turn_since.is_some();
            panes.insert(view.name, Pane { seq: view.turns, is_seq_unknown: false, is_in_turn, session: view.session });
        }
        Self { n: engine.decided(), at: engine.now(), panes }
    }

    /// `engine` is as it is after the step that made the decision.
    pub(crate) fn check(&mut self, decision: &Decision, engine: &Engine) -> Result<(), String> {
        let (n, at) = (std::mem::replace(&mut self.n, decision.n), std::mem::replace(&mut self.at, decision.at));
        if Some(decision.n) != n.checked_add(1) || decision.at < at {
            return Err(format!("decisions out of order: {} at {} follows {n} at {at}", decision.n, decision.at));
        }
        let Some(name) = &decision.pane else { return Ok(()) };
        // An agent that has ended keeps its identity, and no longer writes.
        let is_in = |name, session| {
            engine.view(name).is_some_and(|it| it.log.is_some() && it.session.as_ref() == Some(session))
        };
        if let What::SessionBound { session, .. } = &decision.what
            && let Some((other, _)) = self
                .panes
                .iter()
                .find(|(other, it)| *other != name && it.session.as_ref() == Some(session) && is_in(other, session))
            && is_in(name, session)
        {
            return Err(format!("two panes in one conversation: {name} and {other} are bound to {session}"));
        }
        let pane = self.panes.entry(name.clone()).or_default();
        match &decision.what {
            What::SessionBound { session, .. } => pane.session = Some(session.clone()),
            What::SessionWithdrawn { .. } | What::AgentLeft { .. } => (pane.session, pane.is_in_turn) = (None, false),
            What::PaneDown { .. } => (pane.session, pane.is_in_turn) = (None, false),
            What::PaneClosed => *pane = Pane::default(),
            What::TurnBegan => pane.is_in_turn = true,
            What::TurnEnded { .. } if !pane.is_in_turn => {
                return Err(format!("a turn ends that did not begin: in {name}"));
            }
            What::TurnEnded { seq, .. } if pane.is_seq_unknown => {
                *pane = Pane { seq: *seq, session: pane.session.take(), ..Pane::default() };
            }
            What::TurnEnded { seq, .. } if Some(*seq) != pane.seq.checked_add(1) => {
                return Err(format!("seq is out of order: {seq} follows {} in {name}", pane.seq));
            }
            What::TurnEnded { seq, .. } => (pane.seq, pane.is_in_turn) = (*seq, false),
            _ => {}
        }
        Ok(())
    }

    /// After a step. A deadline that has passed would make the driver spin.
    pub(crate) fn check_timer(&self, engine: &Engine) -> Result<(), String> {
        match engine.deadline().filter(|deadline| *deadline <= engine.now()) {
            Some(deadline) => Err(format!("a timer is stuck: at {deadline}")),
            None => Ok(()),
        }
    }
}
