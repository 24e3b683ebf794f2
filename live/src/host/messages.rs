//! The public protocol for other PTY hosts: one JSON object a line.

use paneward_engine::{AgentKind, Decision, Time};
use schemars::{JsonSchema, json_schema};
use serde::{Deserialize, Serialize};

use crate::PaneStatus;

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Envelope<T> {
    /// The protocol's version, which is 1.
    pub v: u32,
    /// Any value. It comes back in the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<serde_json::Value>,
    #[serde(flatten)]
    pub message: T,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum FromHost {
    /// A program has started on a PTY of the host's. Agents in it are found from its processes.
    Started {
        pane: String,
        /// Of the process that leads the PTY's session.
        pid: u32,
        /// Whether the host will report all `input`.
        #[serde(default)]
        shows_keys: bool,
        /// For a wrapper.
        #[schemars(with = "Option<String>")]
        agent: Option<AgentKind>,
    },
    /// What the user has typed, sent before the program gets it. It is digested, and not stored.
    Input {
        pane: String,
        text: String,
    },
    /// What the program has written. It is searched for status sequences, and not stored.
    Output {
        pane: String,
        text: String,
    },
    Focus {
        pane: String,
        focused: bool,
    },
    Exited {
        pane: String,
        code: Option<i32>,
        signal: Option<i32>,
        /// The host is shutting down.
        #[serde(default)]
        hung_up: bool,
    },
    /// Asks for every decision whose `n` is greater than `since`, past and to come.
    Subscribe {
        #[serde(default)]
        since: u64,
    },
    /// Asks for a `resume` for each of these panes that is down and can come back. A parked pane is not down.
    Restore {
        panes: Vec<String>,
    },
    /// Asks for a `status`.
    Status,
    /// Sets a pane's conversation, as `paneward bind` does.
    Bind {
        pane: String,
        /// The conversation's id, or any unique start of it.
        session: String,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ToHost {
    /// The answer to any message but `input`, `output`, `focus` and `status`.
    Ok,
    Error {
        error: String,
    },
    Decision {
        #[schemars(schema_with = "decision_schema")]
        decision: Decision,
    },
    /// Every pane, including those of other hosts.
    Status {
        /// Each as `paneward status --json` prints it.
        #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
        panes: Vec<PaneStatus>,
    },
    /// The decisions with `n` from `first` to `last` are not on record, and will not be sent.
    Gap {
        first: u64,
        last: u64,
    },
    /// The journal was found damaged while a subscription read it.
    Warning {
        warning: String,
    },
    /// Run this, and report it as `started` under the same name.
    Resume {
        pane: String,
        argv: Vec<String>,
        cwd: String,
        environment: std::collections::BTreeMap<String, String>,
        /// The launch had these too. Their values may be secrets, and must come from the host.
        environment_names: Vec<String>,
    },
    /// Write these keys to the pane, for `paneward send`. Do not report them as `input`.
    Type {
        pane: String,
        text: String,
        /// An RFC 3339 time. Drop the message if you come to it later, as the sender may have given up.
        #[schemars(with = "Option<String>")]
        #[serde(skip_serializing_if = "Option::is_none")]
        expires_at: Option<Time>,
    },
    /// End the pane's program, for `paneward close`.
    Close {
        pane: String,
    },
    Bell {
        pane: String,
    },
}

fn decision_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let kind = json_schema!({
        "description": "A pane is parked from `pane.parked` until its next `pane.started` or `pane.closed`.",
        "type": "string",
        "examples": ["turn.ended", "pane.down", "pane.parked", "park.refused", "pane.woken"],
    });
    json_schema!({
        "description": "As `paneward events --json` prints it.",
        "type": "object",
        "required": ["n", "at", "kind"],
        "properties": {"n": {"type": "integer"}, "at": {"type": "string"}, "kind": kind, "pane": {"type": "string"}},
    })
}

/// A line of paneward's host protocol, in either direction.
#[derive(JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only gives the schema its root")]
enum HostProtocol {
    FromHost(Envelope<FromHost>),
    ToHost(Envelope<ToHost>),
}

/// Reads one line from a host. Returns the id that the answer must carry, and the message or what is wrong with it.
pub(crate) fn parse(line: &[u8]) -> (Option<serde_json::Value>, Result<FromHost, String>) {
    let malformed = |error: serde_json::Error| format!("that is not a message of this protocol: {error}");
    match serde_json::from_slice::<Envelope<serde_json::Value>>(paneward_engine::json::without_bom(line)) {
        Ok(Envelope { v: VERSION, id, message }) => (id, serde_json::from_value(message).map_err(malformed)),
        Ok(Envelope { v, id, .. }) => (id, Err(format!("this paneward speaks version {VERSION}, not {v}"))),
        Err(error) => (None, Err(malformed(error))),
    }
}

/// The protocol's JSON Schema. The doc comments of the messages are its descriptions.
pub fn schema() -> String {
    paneward_support::text::to_pretty_json(&schemars::schema_for!(HostProtocol))
}
