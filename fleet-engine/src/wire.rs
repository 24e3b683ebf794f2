//! What a machine publishes: its decisions, and a summary of its panes. `docs/formats.md` describes the JSON.

use paneward_engine::{Outcome, PaneName, PaneState, PaneView, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::names::Token;

/// Every message has this as `v`. A new key needs no new version.
pub const VERSION: u32 = 1;
/// A server takes 1 MiB by default.
pub const MAX_MESSAGE_BYTES: usize = 768 << 10;
pub const MAX_DECISION_BYTES: usize = 64 << 10;
/// A bridge has at most this many decisions on their way that the server has not acknowledged.
pub const WINDOW: usize = 512;
/// Of a text in a pane's summary.
const MAX_TEXT_CHARS: usize = 200;
/// A JSON reader that keeps numbers as doubles holds this exactly.
const MAX_N: u64 = 1 << 53;

/// Why a message is not used. No text quotes the message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unreadable {
    TooLarge,
    Malformed,
    LaterVersion,
    TooManyMachines,
}

impl Unreadable {
    /// Completes a sentence whose subject is the message.
    pub fn words(self) -> &'static str {
        match self {
            Self::TooLarge => "is too large",
            Self::Malformed => "is not in paneward's format",
            Self::LaterVersion => "is from a later paneward; upgrade this one",
            Self::TooManyMachines => "is from one machine too many",
        }
    }
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    v: u32,
    #[serde(flatten)]
    body: &'a T,
}

#[derive(Deserialize)]
struct Header {
    v: u32,
}

pub fn encode(body: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { v: VERSION, body }).expect("a message is an object with text keys")
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Unreadable> {
    if text.len() > MAX_MESSAGE_BYTES {
        return Err(Unreadable::TooLarge);
    }
    // The version is read first, as a message of another version need not parse.
    match serde_json::from_str(text) {
        Ok(Header { v: VERSION }) => serde_json::from_str(text).map_err(|_| Unreadable::Malformed),
        Ok(Header { v }) if v > VERSION => Err(Unreadable::LaterVersion),
        _ => Err(Unreadable::Malformed),
    }
}

/// A decision as its machine's `events --json` prints it. It may be of a kind that this paneward does not know.
pub type DecisionJson = Map<String, Value>;

/// A decision, with what a reader needs to tell one that is late from one that is lost.
#[derive(Clone, Debug, PartialEq)]
pub struct DecisionMessage {
    pub epoch: Token,
    /// The `n` of the decision that was sent before this one. The machine no longer had those in between.
    pub after: u64,
    /// The server had acknowledged everything up to this `n` when the decision was sent.
    pub acked: u64,
    pub n: u64,
    pub at: Time,
    pub decision: DecisionJson,
}

#[derive(Deserialize)]
struct DecisionFields {
    epoch: Token,
    after: u64,
    acked: u64,
    decision: DecisionJson,
}

impl DecisionMessage {
    /// `decision` is JSON from the journal, which is passed on unparsed.
    pub fn encode(epoch: &Token, after: u64, acked: u64, decision: &str) -> String {
        format!(r#"{{"v":{VERSION},"epoch":"{epoch}","after":{after},"acked":{acked},"decision":{decision}}}"#)
    }

    pub fn decode(text: &str) -> Result<Self, Unreadable> {
        let DecisionFields { epoch, after, acked, decision } = decode(text)?;
        let n = decision.get("n").and_then(Value::as_u64);
        let at = decision.get("at").and_then(Value::as_str).and_then(|text| text.parse().ok());
        let has_kind = decision.get("kind").and_then(Value::as_str).is_some_and(|kind| kind != "gap");
        match (n, at) {
            (Some(n), Some(at)) if has_kind && acked <= after && after < n && n <= MAX_N => {
                Ok(Self { epoch, after, acked, n, at, decision })
            }
            _ => Err(Unreadable::Malformed),
        }
    }
}

/// A machine's value in the bucket. It is written at each change and every few seconds, so it is the heartbeat too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Tells this machine from another that wants its name.
    pub id: Token,
    /// Tells this run of the bridge from that of a copy of the machine.
    pub run: Token,
    pub epoch: Option<Token>,
    /// The server has acknowledged the epoch's decisions up to this `n`.
    pub sent: u64,
    /// When this was sent, on the server's clock as the bridge reckons it. A server that has stalled stores it later.
    pub sent_at: Option<Time>,
    /// Whether the machine can be driven.
    pub control: bool,
    pub panes: Vec<PaneSummary>,
    /// How many further panes did not fit in the message.
    pub omitted: u64,
}

impl Summary {
    /// Leaves the last panes out, if the message would be larger than `max_bytes`.
    pub fn encode(mut self, max_bytes: usize) -> String {
        loop {
            let text = encode(&self);
            if text.len() <= max_bytes.min(MAX_MESSAGE_BYTES) || self.panes.is_empty() {
                return text;
            }
            let excess = self.panes.len().div_ceil(8);
            self.panes.truncate(self.panes.len() - excess);
            self.omitted += excess as u64;
        }
    }

    pub fn decode(text: &str) -> Result<Self, Unreadable> {
        let summary: Self = decode(text)?;
        let is_bounded = summary.sent <= MAX_N && summary.panes.iter().all(PaneSummary::is_bounded);
        if is_bounded { Ok(summary) } else { Err(Unreadable::TooLarge) }
    }
}

/// A pane, without its path and without any text of its conversation or its screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneSummary {
    pub name: String,
    pub agent: String,
    /// The last part of its directory.
    pub project: String,
    pub state: PaneState,
    pub running: bool,
    pub parked: bool,
    pub session: Option<String>,
    pub evidence: Option<String>,
    pub turns: u64,
    pub unread: bool,
    pub last_outcome: Option<Outcome>,
    pub background: Option<bool>,
    pub signal_lost: Option<String>,
    /// The pane and another on its machine write the same file.
    pub has_conflict: bool,
}

impl PaneSummary {
    pub fn of(pane: &PaneView) -> Self {
        let shorten = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect();
        Self {
            name: pane.name.to_string(),
            agent: pane.agent.to_string(),
            project: shorten(pane.cwd.path().file_name().unwrap_or("/")),
            state: pane.state,
            running: pane.running,
            parked: pane.is_parked,
            session: pane.session.as_ref().map(|session| shorten(session.as_str())),
            evidence: pane.evidence.map(|evidence| evidence.name().to_owned()),
            turns: pane.turns,
            unread: pane.is_unread,
            last_outcome: pane.last_outcome(),
            background: pane.background,
            signal_lost: pane.signal_lost.as_deref().map(shorten),
            has_conflict: !pane.conflicts.is_empty(),
        }
    }

    fn is_bounded(&self) -> bool {
        let optional = [&self.session, &self.evidence, &self.signal_lost];
        let mut texts = [&self.agent, &self.project].into_iter().chain(optional.into_iter().flatten());
        self.name.chars().count() <= PaneName::MAX_CHARS && texts.all(|text| text.chars().count() <= MAX_TEXT_CHARS)
    }
}
