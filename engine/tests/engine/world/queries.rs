//! What a test can ask about the engine's state and decisions.

use paneward_engine::filing::Filing;
use paneward_engine::ledger::SessionSpan;
use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Decision, DecisionKind, HostEvent, Input, PaneView, Request};

use super::World;

/// A decision in a word or two. Returns `None` for the start of a pane or an agent.
fn summarize(kind: &DecisionKind) -> Option<String> {
    match kind {
        DecisionKind::PaneStarted { .. } | DecisionKind::AgentStarted { .. } => None,
        DecisionKind::SessionBound { session, evidence } => Some(format!("{session} by {}", evidence.name())),
        DecisionKind::TurnEnded { seq, outcome } => Some(format!("{seq} {}", outcome.name())),
        _ => {
            let json = serde_json::to_value(kind).unwrap();
            let (_subject, event) = json["kind"].as_str()?.split_once('.')?;
            Some(event.to_owned())
        }
    }
}

impl World {
    pub fn view(&self, pane: &str) -> PaneView {
        self.engine.view(&pane.into()).expect("the pane is open")
    }

    /// Every report of a host that the engine has been given.
    pub fn host_events(&self) -> Vec<HostEvent> {
        let mut host_events = Vec::new();
        for event in &self.events {
            if let Input::Host(host_event) = &event.input {
                host_events.push(host_event.clone());
            }
        }
        host_events
    }

    pub fn decisions_of(&self, pane: &str) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(move |decision| decision.pane.as_ref().is_some_and(|name| name.as_str() == pane))
    }

    /// The pane's decisions in brief, such as `S by prompt, began, 1 completed, down`.
    ///
    /// A binding shows its session and evidence, and the end of a turn its number and outcome. Any other decision shows
    /// the second half of its kind: `began` is `turn.began`, and `lost` is `signal.lost`.
    pub fn summary(&self, pane: &str) -> String {
        let summaries: Vec<String> = self.decisions_of(pane).filter_map(|decision| summarize(&decision.kind)).collect();
        summaries.join(", ")
    }

    /// What `verify` would say of the pane.
    pub fn judgement(&self, pane: &str) -> Judgement {
        self.engine.review(&[pane.into()]).remove(0)
    }

    pub fn verdict(&self, pane: &str) -> Verdict {
        self.judgement(pane).verdict
    }

    /// The verdict on pane `a`, such as `OK`. In place of `UNPROVEN`, it gives the doubt, such as `Rival`.
    pub fn verdict_or_doubt(&self) -> String {
        let judgement = self.judgement("a");
        match judgement.doubt() {
            Some(doubt) => format!("{doubt:?}"),
            None => judgement.verdict.name().to_owned(),
        }
    }

    /// How many messages the session of pane `a` must have.
    pub fn expected_messages(&self) -> Option<u64> {
        self.judgement("a").before.messages
    }

    /// What the engine has filed for its ledger so far. A span is one stay of an agent in a session.
    pub fn filed_spans(&self) -> Vec<SessionSpan> {
        let mut spans = Vec::new();
        for request in &self.requests {
            if let Request::File(_, filing) = request
                && let Filing::Span(span) = &**filing
            {
                spans.push(span.clone());
            }
        }
        spans
    }
}
