//! A story's JSON. The comments on its fields are the descriptions in its schema.

use std::collections::BTreeMap;

use paneward_engine::Millis;
use schemars::JsonSchema;
use serde::Deserialize;

use super::expectation::Expectation;
use crate::simulator::faults::Fault;
use crate::text::parse_span;

/// A test for `paneward simulate --world`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Story {
    /// For editors. It is not read.
    #[serde(default, rename = "$schema")]
    _schema: String,
    /// What the story shows. It opens the corpus's story.
    #[serde(default)]
    pub about: String,
    /// The panes, by name. Each agent starts when the story does.
    pub panes: BTreeMap<String, Member>,
    /// Agents that run outside paneward, by name.
    #[serde(default)]
    pub strangers: BTreeMap<String, Member>,
    /// What happens, in order of time.
    pub story: Vec<Line>,
    /// What paneward must have decided once everything has come to rest.
    #[serde(default)]
    pub expect: Vec<Expectation>,
    /// Faults that occur by chance throughout.
    #[serde(default)]
    pub faults: Vec<Fault>,
    /// Picks the small delays that the story does not spell out, and when those faults occur.
    #[serde(default)]
    pub seed: u64,
}

/// A length of time such as "200ms", "1.5s" or "2m".
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Span(pub Millis);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match parse_span(&text)? {
            span @ 0..=86_400_000 => Ok(Self(span)),
            _ => Err(format!("{text:?} is not between 0 and a day")),
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = r#"an agent such as "claude", or an object with `agent` and any of `seat`, `directory` and `starts`"#
)]
pub(crate) enum Member {
    Agent(Agent),
    Detailed(Details),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Details {
    pub agent: Agent,
    #[serde(default)]
    pub seat: Seat,
    /// Which of two working directories it runs in: 0 or 1.
    #[serde(default)]
    pub directory: u8,
    /// When it starts, if not at once.
    pub starts: Option<Span>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Agent {
    Amplifier,
    Claude,
    Codex,
    CodexOnServer,
    Opencode,
    OpencodeWithoutPlugin,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Seat {
    /// The agent is the pane's program.
    #[default]
    Pane,
    /// It is started from the pane's shell.
    Shell,
    /// It runs in an adopted tmux pane, which shows no keys.
    Tmux,
}

/// One thing that happens. It has exactly one of `types`, `does` and `outage`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Line {
    /// The time since the story began.
    pub at: Span,
    /// A pane or a stranger. It may be left out for what concerns every pane.
    pub who: Option<String>,
    /// A prompt, followed by Enter. Equal texts are equal prompts.
    pub types: Option<String>,
    /// How the prompt is entered.
    pub how: Option<Entering>,
    /// From Enter to the turn's first record. The default is 40ms.
    pub delay: Option<Span>,
    /// How long the turn or the outage lasts. The default is 400ms for a turn, and 5s for an outage.
    pub lasts: Option<Span>,
    pub does: Option<Deed>,
    /// What dies.
    pub outage: Option<Outage>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entering {
    Plain,
    Pasted,
    /// So much that the keys do not give the text which the agent logs.
    Edited,
    /// By `paneward send`.
    Sent,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deed {
    /// Ctrl-C, in mid-turn.
    Interrupt,
    /// Switches to a new conversation.
    New,
    /// Switches to the earliest other conversation of its directory.
    Resume,
    Quit,
    /// `paneward close`.
    Close,
    /// `paneward restore`, for every pane.
    Restore,
    /// `paneward verify`, for every pane.
    Verify,
    /// Its log loses its second half.
    CutLog,
    /// Its log is replaced by a copy.
    ReplaceLog,
    /// A damaged record hides its later messages.
    DamageLog,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outage {
    Agent,
    Holder,
    Daemon,
    /// A power cut.
    Machine,
    /// The machine, with a hang-up for every pane first.
    Shutdown,
}

impl Member {
    pub(super) fn details(self) -> Details {
        match self {
            Self::Agent(agent) => Details { agent, seat: Seat::default(), directory: 0, starts: None },
            Self::Detailed(details) => details,
        }
    }
}

impl Story {
    pub(crate) fn schema() -> String {
        paneward_support::text::to_pretty_json(&schemars::schema_for!(Self))
    }
}
