//! The reports from a pane's latest holder. Each is taken once, and waits here until the pane is ready for it.
//!
//! A report waits while the log of a session that the agent has left is being read to its end.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::{HolderId, HostEvent, Report, Time};

/// Past this many waiting reports, all but a start or an end are dropped.
const MAX_WAITING_REPORTS: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Inbox {
    holder: HolderId,
    /// The `n` of the latest report that was taken.
    taken: u64,
    #[serde(rename = "ended")]
    has_ended: bool,
    #[serde(rename = "held")]
    waiting: VecDeque<HostEvent>,
    #[serde(default, rename = "last_read")]
    read_before_switch: Option<Time>,
}

impl Inbox {
    pub(super) fn of_dead_holder(holder: HolderId) -> Self {
        Self { holder, has_ended: true, ..Self::default() }
    }

    /// The holder whose reports are taken. It is ahead of the pane's own holder while its start waits here.
    pub(crate) fn holder(&self) -> &HolderId {
        &self.holder
    }

    /// Takes the reports of a new holder from now on. Those of the earlier one that still wait come first.
    pub(crate) fn open_for(&mut self, holder: HolderId) {
        self.holder = holder;
        self.taken = 0;
        self.has_ended = false;
        self.read_before_switch = None;
    }

    /// A pane record has shown that a later holder had the pane, and has ended too.
    pub(crate) fn correct_holder(&mut self, holder: HolderId) {
        self.holder = holder;
    }

    /// Whether the holder has made its last report.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn next_n(&self) -> u64 {
        self.taken.saturating_add(1)
    }

    pub(crate) fn has_taken(&self, event: &HostEvent) -> bool {
        self.holder == event.holder && event.n <= self.taken
    }

    /// Returns false for a report that is repeated, comes after the end, or is from another holder.
    pub(crate) fn take(&mut self, event: HostEvent) -> bool {
        if self.holder != event.holder || event.n <= self.taken || self.has_ended {
            return false;
        }
        self.taken = event.n;
        self.has_ended = matches!(event.report, Report::Exited { .. } | Report::Left { .. });
        let is_start = matches!(event.report, Report::Started { .. });
        if self.waiting.len() < MAX_WAITING_REPORTS || is_start || self.has_ended {
            self.waiting.push_back(event);
        }
        true
    }

    /// The reports that have not been applied yet, oldest first.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = &HostEvent> {
        self.waiting.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn pop(&mut self) -> Option<HostEvent> {
        self.waiting.pop_front()
    }

    /// If the next report leaves a session: the time of the forced read that it waits for.
    pub(crate) fn read_before_switch(&self) -> Option<Time> {
        self.read_before_switch
    }

    pub(crate) fn set_read_before_switch(&mut self, due: Option<Time>) {
        self.read_before_switch = due;
    }
}
