//! What is kept of each pane beside its launch record, so that a lost journal does not lose the pane.

use serde::{Deserialize, Serialize};

use super::{AgentKind, HolderId, Location, PaneName, SessionId, Time};

/// Stored in the journal by position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct PaneRecord {
    /// Empty if the name is not known.
    pub pane: PaneName,
    pub holder: HolderId,
    /// Since when the record has been true.
    pub at: Time,
    pub agent: AgentKind,
    pub cwd: Location,
    pub home: Option<Location>,
    pub session: Option<SessionId>,
    pub untouched: bool,
}
