//! How each agent, in each way that it runs, shows what it is doing.

use paneward_engine::{AgentKind, Fact, Outcome, Prompt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Amplifier,
    Claude,
    Codex,
    CodexOnServer,
    OpenCode,
    OpenCodeWithoutPlugin,
}

/// Where it says whether it is working.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Voice {
    None,
    Registry,
    StatusSequence,
}

impl Model {
    /// Those that do not name their conversation are the hard ones, and come up more often.
    pub(super) const ALL: [Self; 8] = [
        Self::Amplifier,
        Self::Amplifier,
        Self::Claude,
        Self::Codex,
        Self::CodexOnServer,
        Self::CodexOnServer,
        Self::OpenCode,
        Self::OpenCodeWithoutPlugin,
    ];

    pub(super) fn kind(self) -> AgentKind {
        match self {
            Self::Amplifier => AgentKind::Amplifier,
            Self::Claude => AgentKind::Claude,
            Self::Codex | Self::CodexOnServer => AgentKind::Codex,
            Self::OpenCode | Self::OpenCodeWithoutPlugin => AgentKind::OpenCode,
        }
    }

    pub(super) fn names_itself(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::OpenCode)
    }

    /// paneward's own plugin keeps its registry entry, and leaves it however the agent ends.
    pub(super) fn has_plugin(self) -> bool {
        self == Self::OpenCode
    }

    /// It has no id to name before the first prompt.
    pub(super) fn starts_nameless(self) -> bool {
        self == Self::OpenCode
    }

    /// A conversation that it has left stays locked.
    pub(super) fn keeps_conversations_open(self) -> bool {
        self == Self::Codex
    }

    pub(super) fn can_switch(self) -> bool {
        self != Self::Amplifier
    }

    /// Its history is a file apart from its log, which it writes anew from memory after each turn.
    pub(super) fn saves_history_whole(self) -> bool {
        self == Self::Amplifier
    }

    /// A line that is submitted in mid-turn starts a turn of its own afterwards, and does not steer.
    pub(super) fn queues(self) -> bool {
        !matches!(self, Self::Codex | Self::CodexOnServer)
    }

    pub(super) fn voice(self) -> Voice {
        match self {
            Self::Claude | Self::OpenCode => Voice::Registry,
            Self::Codex | Self::CodexOnServer => Voice::StatusSequence,
            Self::Amplifier | Self::OpenCodeWithoutPlugin => Voice::None,
        }
    }

    pub(super) fn opening(self, prompt: Prompt) -> Vec<Fact> {
        match self {
            Self::Codex | Self::CodexOnServer => vec![Fact::Opening, Fact::Unmarked(prompt)],
            _ => vec![Fact::Start(prompt)],
        }
    }

    /// `is_early`: the model has produced nothing yet.
    pub(super) fn ending(self, outcome: Outcome, is_early: bool) -> Vec<Fact> {
        match (self, outcome) {
            (Self::Claude, Outcome::Interrupted) if is_early => Vec::new(),
            (Self::Claude, Outcome::Completed) => vec![Fact::Answered, Fact::End(outcome)],
            (Self::Amplifier | Self::Claude, _) => vec![Fact::End(outcome), Fact::End(Outcome::Completed)],
            _ => vec![Fact::End(outcome)],
        }
    }
}
