//! What paneward can do for an agent, and why it cannot do the rest. `doctor` and the manual's table show this.

use serde::Serialize;

use super::agent::Agent;

/// Every agent has turns, `send`, `wait`, `reply` and `restore`. These are what agents differ in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// The agent's process names its conversation, which is otherwise inferred.
    Naming,
    Blocked,
    Answer,
    Background,
    /// Proof, copies, parking, `diagnose`, `repair` and `rewind`.
    Proof,
    Links,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "support", content = "why")]
pub enum Support {
    Yes,
    Partly(&'static str),
    No(&'static str),
}

/// A capability that an agent lacks, wholly or in part.
pub type Limit = (Capability, Support);

impl Capability {
    pub const ALL: [Self; 6] = [Self::Naming, Self::Blocked, Self::Answer, Self::Background, Self::Proof, Self::Links];

    pub fn title(self) -> &'static str {
        match self {
            Self::Naming => "Names its conversation",
            Self::Blocked => "Blocked",
            Self::Answer => "Answer",
            Self::Background => "Background work",
            Self::Proof => "Proof and repair",
            Self::Links => "Links",
        }
    }

    pub fn support_by(self, agent: &dyn Agent) -> Support {
        let limit = agent.limits().iter().find(|(capability, _support)| *capability == self);
        limit.map_or(Support::Yes, |&(_capability, support)| support)
    }
}

impl Support {
    pub fn word(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::Partly(_) => "partly",
            Self::No(_) => "no",
        }
    }

    pub fn why(self) -> Option<&'static str> {
        match self {
            Self::Yes => None,
            Self::Partly(why) | Self::No(why) => Some(why),
        }
    }
}
