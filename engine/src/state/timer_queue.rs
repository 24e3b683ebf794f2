//! When each pane must next be looked at, if no event concerns it sooner. `reducer::timers` works out those times.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::pane::Pane;
use crate::model::{PaneName, Time};

/// At most one entry for each pane, earliest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct TimerQueue(BTreeSet<(Time, PaneName)>);

impl TimerQueue {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn earliest(&self) -> Option<Time> {
        self.0.first().map(|(time, _pane)| *time)
    }

    pub(crate) fn panes_due(&self, now: Time) -> Vec<PaneName> {
        let due = self.0.iter().take_while(|(time, _pane)| *time <= now);
        due.map(|(_time, pane)| pane.clone()).collect()
    }

    /// Replaces the pane's entry. `None` removes it.
    pub(crate) fn set(&mut self, pane: &mut Pane, wake: Option<Time>) {
        let earlier = pane.replace_wake(wake);
        if earlier == wake {
            return;
        }
        if let Some(time) = earlier {
            self.0.remove(&(time, pane.name().clone()));
        }
        if let Some(time) = wake {
            self.0.insert((time, pane.name().clone()));
        }
    }

    pub(crate) fn remove(&mut self, name: &PaneName) {
        self.0.retain(|(_time, pane)| pane != name);
    }
}
