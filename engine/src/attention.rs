//! Which panes need the user, and which the user is looking at.

use serde::{Deserialize, Serialize};

use crate::pane::Pane;
use crate::reducer::Step;
use crate::{Decision, PaneState, PaneView, Request, What};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attention {
    Focused,
    Away,
    /// The user has been there, and may or may not stay.
    Visited,
}

impl Pane {
    pub(crate) fn attend(&mut self, attention: Attention) {
        self.is_unread &= attention == Attention::Away;
        self.is_focused = attention == Attention::Focused || self.is_focused && attention == Attention::Visited;
    }
}

impl PaneView {
    /// The most pressing is the least.
    pub fn urgency(&self) -> u8 {
        match self.state {
            PaneState::Blocked => 0,
            PaneState::Down => 1,
            _ if self.signal_lost.is_some() || !self.conflicts.is_empty() => 2,
            PaneState::Idle if self.is_unread => 3,
            PaneState::Busy => 4,
            PaneState::Idle => 5,
        }
    }
}

impl Step<'_> {
    /// A request is not made again after a restart, nor obeyed in a replay, so each alert fires once.
    pub(crate) fn alert(&mut self, decision: &Decision) {
        let is_news = matches!(
            decision.what,
            What::TurnEnded { .. } | What::TurnBlocked | What::SignalLost { .. } | What::WriteConflict { .. }
        );
        let name = decision.pane.as_ref().filter(|_| is_news);
        if let Some(pane) = name.and_then(|name| self.engine.panes.get(name)).filter(|pane| !pane.closing) {
            let is_focused = pane.is_focused && pane.is_running();
            self.request(Request::Alert {
                decision: Box::new(decision.clone()),
                holder: pane.holder.clone(),
                is_focused,
            });
        }
    }
}
