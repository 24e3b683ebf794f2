//! The data of ledgers, which have a line whenever a session starts, dies or is finished.

use serde::{Deserialize, Serialize};

use super::{AgentKind, Location, PaneName, Time};

/// One record of a ledger, as an event holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(default)]
pub struct Fields {
    pub session_id: Option<String>,
    pub started_at: Option<String>,
    pub completed_at: Option<String>,
    pub raw_session_id: Option<String>,
    pub supersedes: Option<String>,
    pub abandoned: Option<bool>,
    pub synthetic: bool,
}

/// Why a record may not supersede the one that it names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    TargetNotAbandoned,
    NoSharedJoinKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Abandoned,
    Completed,
    /// A placeholder whose session already supersedes another placeholder.
    Merged,
}

/// One stretch of time that one session spent in one pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct SessionSpan {
    pub id: String,
    /// The session was unknown, so `id` is made up and the span is a placeholder.
    pub is_synthetic: bool,
    pub status: Status,
    pub agent: AgentKind,
    pub pane: PaneName,
    pub cwd: Location,
    pub since: Time,
    pub until: Option<Time>,
    pub turns: u64,
    pub is_restore: bool,
    /// The placeholder that turns out to have been this session.
    pub replaces: Option<String>,
}
