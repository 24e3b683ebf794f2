//! How each agent, in each way that it can run, shows what it is doing.

use paneward_engine::{AgentKind, Fact, Outcome, Prompt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Amplifier,
    Claude,
    Codex,
    /// Codex as a client of a shared server, which holds the locks in its place.
    CodexOnServer,
    OpenCode,
    OpenCodeWithoutPlugin,
    // Seeds draw none of the models below. A test puts them into the plans that seeds give.
    Kilo,
    KiloWithoutPlugin,
    Qwen,
    Pi,
    PiWithoutPlugin,
    Copilot,
    Gemini,
}

/// Where an agent says whether it is working.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StatusChannel {
    None,
    /// In a file for each running process.
    Registry,
    /// In control sequences among its terminal output.
    Terminal,
    /// In its window title, which does not tell a finished turn from any other rest.
    Title,
}

impl Model {
    pub(super) fn kind(self) -> AgentKind {
        match self {
            Self::Amplifier => AgentKind::Amplifier,
            Self::Claude => AgentKind::Claude,
            Self::Codex | Self::CodexOnServer => AgentKind::Codex,
            Self::OpenCode | Self::OpenCodeWithoutPlugin => AgentKind::OpenCode,
            Self::Kilo | Self::KiloWithoutPlugin => AgentKind::Kilo,
            Self::Qwen => AgentKind::Qwen,
            Self::Pi | Self::PiWithoutPlugin => AgentKind::Pi,
            Self::Copilot => AgentKind::Copilot,
            Self::Gemini => AgentKind::Gemini,
        }
    }

    /// A look at the agent's process shows its session, through a registry entry or a lock.
    pub(super) fn names_its_session(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::OpenCode | Self::Kilo | Self::Pi | Self::Copilot | Self::Qwen)
    }

    /// paneward's own plugin keeps the agent's registry entry, and leaves it behind however the agent ends.
    pub(super) fn has_plugin(self) -> bool {
        matches!(self, Self::OpenCode | Self::Kilo | Self::Pi)
    }

    /// The agent has an entry in a registry, which stays if it is killed.
    pub(super) fn has_registry_entry(self) -> bool {
        self.status_channel() == StatusChannel::Registry || self == Self::Qwen
    }

    /// A new session has no id before its first prompt.
    pub(super) fn starts_without_session_id(self) -> bool {
        matches!(self, Self::OpenCode | Self::Kilo)
    }

    /// A session that the agent has left stays locked.
    pub(super) fn keeps_sessions_open(self) -> bool {
        matches!(self, Self::Codex | Self::Copilot)
    }

    pub(super) fn can_switch(self) -> bool {
        self != Self::Amplifier
    }

    /// The agent's history is a file apart from its log, and is written anew from memory after each turn.
    pub(super) fn rewrites_history(self) -> bool {
        self == Self::Amplifier
    }

    /// A line that is submitted in mid-turn starts a turn of its own afterwards, instead of steering the present one.
    pub(super) fn queues_lines(self) -> bool {
        !matches!(self, Self::Codex | Self::CodexOnServer)
    }

    pub(super) fn status_channel(self) -> StatusChannel {
        match self {
            Self::Claude | Self::OpenCode | Self::Kilo | Self::Pi => StatusChannel::Registry,
            Self::Codex | Self::CodexOnServer => StatusChannel::Terminal,
            Self::Amplifier
            | Self::OpenCodeWithoutPlugin
            | Self::KiloWithoutPlugin
            | Self::PiWithoutPlugin
            | Self::Copilot => StatusChannel::None,
            Self::Qwen | Self::Gemini => StatusChannel::Title,
        }
    }

    /// The records that the agent logs when a turn begins.
    pub(super) fn turn_start_records(self, prompt: Prompt) -> Vec<Fact> {
        match self {
            Self::Codex | Self::CodexOnServer => vec![Fact::Opening, Fact::Unmarked(prompt)],
            Self::Qwen | Self::Gemini => vec![Fact::Unmarked(prompt)],
            _ => vec![Fact::Start(prompt)],
        }
    }

    /// The records that the agent logs when a turn ends.
    pub(super) fn turn_end_records(self, outcome: Outcome) -> Vec<Fact> {
        match (self, outcome) {
            (Self::Claude | Self::Copilot, Outcome::Completed) => vec![Fact::Answered, Fact::End(outcome)],
            (Self::Amplifier | Self::Claude, _) => vec![Fact::End(outcome), Fact::End(Outcome::Completed)],
            (Self::Qwen | Self::Gemini, Outcome::Completed) => vec![Fact::Answered],
            (Self::Qwen, _) => vec![Fact::Halted(outcome)],
            (Self::Pi | Self::PiWithoutPlugin, Outcome::Failed) => vec![Fact::Halted(outcome)],
            _ => vec![Fact::End(outcome)],
        }
    }

    /// The agent logs the end of a turn even if it is interrupted before any output.
    pub(super) fn logs_early_interrupts(self) -> bool {
        !matches!(self, Self::Claude | Self::Qwen)
    }
}
