//! The pane's session spans that are not final in the history yet.

use serde::{Deserialize, Serialize};

use crate::model::ledger::{SessionSpan, Status};
use crate::model::{PaneName, Time};

/// The span of the session that the pane is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(from = "(SessionSpan, bool)", into = "(SessionSpan, bool)")]
pub(crate) struct OpenSpan {
    pub span: SessionSpan,
    /// The binding is an inference that may yet be withdrawn, so the span's start has not been filed.
    pub is_inferred: bool,
}

impl From<(SessionSpan, bool)> for OpenSpan {
    fn from((span, is_inferred): (SessionSpan, bool)) -> Self {
        Self { span, is_inferred }
    }
}

impl From<OpenSpan> for (SessionSpan, bool) {
    fn from(open: OpenSpan) -> Self {
        (open.span, open.is_inferred)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Spans {
    open: Option<OpenSpan>,
    #[serde(rename = "fallen")]
    abandoned: Option<SessionSpan>,
    /// How many of the pane's turns belong to spans that are closed.
    filed_turns: u64,
}

impl Spans {
    pub(crate) fn open(&self) -> Option<&OpenSpan> {
        self.open.as_ref()
    }

    pub(crate) fn take_open(&mut self) -> Option<OpenSpan> {
        self.open.take()
    }

    pub(crate) fn begin(&mut self, span: SessionSpan, is_inferred: bool) {
        debug_assert!(self.open.is_none(), "a pane is in one session at a time");
        self.open = Some(OpenSpan { span, is_inferred });
        self.abandoned = None;
    }

    pub(super) fn rename_pane(&mut self, name: &PaneName) {
        for span in self.open.iter_mut().map(|open| &mut open.span).chain(&mut self.abandoned) {
            span.pane = name.clone();
        }
    }

    /// When the open span's agent ended, or `None` while it runs.
    pub(crate) fn set_end_of_open(&mut self, until: Option<Time>) {
        if let Some(open) = &mut self.open {
            open.span.until = until;
        }
    }

    /// The span that was filed when the pane went down, until the pane is in a session again.
    pub(crate) fn abandoned(&self) -> Option<&SessionSpan> {
        self.abandoned.as_ref()
    }

    pub(crate) fn set_abandoned(&mut self, span: Option<SessionSpan>) {
        self.abandoned = span;
    }

    /// How many of the pane's `ended_turns` no closed span counts.
    pub(crate) fn unfiled_turns(&self, ended_turns: u64) -> u64 {
        ended_turns.saturating_sub(self.filed_turns)
    }

    pub(crate) fn note_closed(&mut self, span: &SessionSpan, ended_turns: u64) {
        self.filed_turns = ended_turns;
        self.abandoned = (span.status == Status::Abandoned).then(|| span.clone());
    }
}
