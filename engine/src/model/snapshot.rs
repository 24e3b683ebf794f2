//! What each pane holds at one moment. `capture` writes this as JSON, so its form is public and versioned.

use serde::{Deserialize, Serialize};

use super::{AgentKind, Doubt, Evidence, Location, Messages, PaneName, Proof, ProofCheck, SessionId, Time};

pub const SNAPSHOT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Snapshot {
    pub version: u32,
    pub captured_at: Time,
    pub panes: Vec<PaneSnapshot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct PaneSnapshot {
    pub name: PaneName,
    pub agent: AgentKind,
    pub cwd: Location,
    pub running: bool,
    /// Its agent was ended on purpose, and is resumed when the pane is woken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parked: bool,
    pub session: Option<SessionId>,
    pub evidence: Option<Evidence>,
    /// Started fresh under paneward's eyes, and no prompt was submitted since.
    #[serde(default)]
    pub untouched: bool,
    /// The agent's home directory.
    pub home: Option<Location>,
    /// The user and assistant messages that a resume would load.
    pub messages: Option<u64>,
    /// The messages that were compacted or rewound on record.
    pub set_aside: Option<u64>,
    /// The messages that the session once had, and that were gone already.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: u64,
    /// Why the other fields cannot be relied on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: Option<Doubt>,
    /// The user had asked for another session, and none had been shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_have_left: bool,
    /// What the session must begin with, and which earlier proofs it was checked against.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Option<ProofCheck>,
}

impl Snapshot {
    /// Each session's proof.
    pub fn proofs(&self) -> Vec<(SessionId, Proof)> {
        let proof_of = |pane: &PaneSnapshot| Some((pane.session.clone()?, pane.history.as_ref()?.proof.clone()));
        self.panes.iter().filter_map(proof_of).collect()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl PaneSnapshot {
    pub(crate) fn set_messages(&mut self, messages: Messages) {
        self.messages = Some(messages.loaded);
        self.set_aside = Some(messages.set_aside);
    }

    /// How many messages the session must account for in a later snapshot.
    pub fn expected(&self) -> Option<u64> {
        Some(self.accounted_for()?.saturating_add(self.missing))
    }

    /// The messages that are loaded or were set aside on record.
    pub fn accounted_for(&self) -> Option<u64> {
        Some(self.messages?.saturating_add(self.set_aside.unwrap_or(0)))
    }

    /// Whether the pane is as its user left it, and not down.
    pub(crate) fn is_running_or_parked(&self) -> bool {
        self.running || self.parked
    }

    /// Whether the session has lost the messages of its own proof, or those of the earlier snapshot's.
    pub(crate) fn lacks_history_of(&self, earlier: &Self) -> bool {
        let Some(check) = &self.history else { return false };
        let mut proofs = [self, earlier].into_iter().filter_map(|pane| Some(&pane.history.as_ref()?.proof));
        proofs.any(|proof| check.has(proof) == Some(false))
    }

    /// Whether both snapshots have proofs, and nothing says how the two compare.
    pub(crate) fn is_uncompared_with(&self, earlier: &Self) -> bool {
        match (&self.history, &earlier.history) {
            (Some(check), Some(earlier)) => check.has(&earlier.proof).is_none(),
            _ => false,
        }
    }

    /// Whether an agent was at work in an unknown session. Nothing that runs there later can be shown to be the same.
    pub fn lacks_identity(&self) -> bool {
        self.running && self.session.is_none() && self.agent != AgentKind::Shell && !self.untouched
    }

    /// Whether the snapshot names a session and says nothing of its messages, as one written by hand may.
    pub(crate) fn is_identity_only(&self) -> bool {
        self.session.is_some() && self.messages.is_none() && self.unproven.is_none()
    }

    pub(crate) fn has_guessed_binding(&self) -> bool {
        self.evidence.is_some_and(Evidence::is_guess)
    }

    pub(crate) fn has_inferred_binding(&self) -> bool {
        self.evidence.is_some_and(Evidence::is_inferred)
    }
}
