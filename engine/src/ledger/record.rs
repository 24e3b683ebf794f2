//! A line of paneward's own ledger, which `paneward history` shows. Its JSON form is public and versioned.

use serde::{Deserialize, Serialize};

use crate::model::filing::Stamp;
use crate::model::ledger::{SessionSpan, Status};
use crate::model::{AgentKind, Location, Millis, PaneName, Time};

/// One line. Its figures are the sums over all of the session's spans so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub schema_version: u32,
    pub session_id: String,
    pub status: Status,
    pub agent: AgentKind,
    pub project: Location,
    pub pane: PaneName,
    pub started_at: Time,
    /// `None` while the session runs.
    pub completed_at: Option<Time>,
    pub duration_ms: Millis,
    pub turns: u64,
    pub restores: u64,
    #[serde(rename = "_synthetic_session_id", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_synthetic: bool,
    /// The id of the placeholder that this record is or supersedes. Readers join the two on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<String>,
    /// The stamp of the filing that wrote this line, so that a repeated filing adds nothing.
    pub filing: Stamp,
}

impl Record {
    pub const VERSION: u32 = 1;

    /// The lines that a span adds, given the session's latest line.
    pub fn after(earlier: Option<Self>, span: SessionSpan, filing: Stamp) -> Vec<Self> {
        let replaced = span.replaces.clone();
        let mut record = Self::of_span(span, filing);
        if let Some(earlier) = earlier {
            if earlier.filing >= filing {
                return Vec::new();
            }
            record.add(earlier);
        }

        let mut lines = Vec::new();
        // `supersedes` holds one id, so a second placeholder gets its own `merged` line.
        if let Some(placeholder) = replaced
            && record.supersedes.as_ref() != Some(&placeholder)
        {
            lines.push(Self { session_id: placeholder, status: Status::Merged, supersedes: None, ..record.clone() });
        }
        lines.push(record);
        lines
    }

    fn of_span(span: SessionSpan, filing: Stamp) -> Self {
        let own_placeholder = span.is_synthetic.then(|| span.id.clone());
        Self {
            schema_version: Self::VERSION,
            session_id: span.id,
            status: span.status,
            agent: span.agent,
            project: span.cwd,
            pane: span.pane,
            started_at: span.since,
            completed_at: span.until,
            duration_ms: span.until.map_or(0, |until| until - span.since),
            turns: span.turns,
            restores: span.is_restore.into(),
            is_synthetic: span.is_synthetic,
            raw_session_id: span.replaces.clone().or(own_placeholder),
            supersedes: span.replaces,
            filing,
        }
    }

    fn add(&mut self, earlier: Self) {
        self.started_at = self.started_at.min(earlier.started_at);
        self.duration_ms = self.duration_ms.saturating_add(earlier.duration_ms);
        self.turns = self.turns.saturating_add(earlier.turns);
        self.restores = self.restores.saturating_add(earlier.restores);
        if let Some(placeholder) = earlier.supersedes {
            self.raw_session_id = Some(placeholder.clone());
            self.supersedes = Some(placeholder);
        }
    }
}
