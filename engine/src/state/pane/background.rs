//! Work that an agent goes on with after its turn has ended: a sub-agent, or a command.

use serde::{Deserialize, Serialize};

use super::parts::Pane;
use crate::agents::{self, BackgroundWork};
use crate::model::{Activity, Millis, PaneState, Time};

/// An agent takes the result of such work in a turn of its own, which its log shows within this time.
const FOLLOW_UP_WITHIN: Millis = 2_000;

/// What subscribers were last told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Background {
    #[default]
    NeverSeen,
    Running,
    Ended(Time),
}

impl Background {
    pub(super) fn was_never_seen(&self) -> bool {
        *self == Self::NeverSeen
    }
}

impl Pane {
    /// `None` if that cannot be told.
    pub(crate) fn has_background_work(&self) -> Option<bool> {
        let Some(run) = self.active_run().filter(|run| run.is_here()) else { return Some(false) };
        let has_had_turn = self.ended_turns.latest().is_some_and(|end| end.at >= run.started());
        if !has_had_turn || run.turns.is_open() {
            return Some(false);
        }
        match agents::profile(run.agent())?.background_work() {
            BackgroundWork::Never => Some(false),
            BackgroundWork::Unreported => run.status.has_tasks(),
            BackgroundWork::Claimed => match run.identity.claim()?.activity? {
                Activity::Background => Some(true),
                // In a pane that is busy, the work is that of a turn which the log has yet to show.
                Activity::Working => Some(self.state() == PaneState::Idle),
                Activity::Blocked if self.outlasting_dialog_due().is_some() => Some(true),
                // The dialog hides whether it is a sub-agent's.
                Activity::Blocked => None,
                _ => Some(false),
            },
        }
    }

    /// Returns true if background work has begun or ended since the last call.
    pub(crate) fn note_background_work(&mut self, now: Time) -> bool {
        let is_running = self.has_background_work() == Some(true);
        if is_running == (self.background == Background::Running) {
            return false;
        }
        self.background = if is_running { Background::Running } else { Background::Ended(now) };
        true
    }

    /// Until when a turn may yet show that follows from work which has ended.
    pub(crate) fn follow_up_due(&self) -> Option<Time> {
        let Background::Ended(ended_at) = self.background else { return None };
        let has_followed = self.ended_turns.latest().is_some_and(|end| end.at >= ended_at);
        (self.state() == PaneState::Idle && !has_followed).then_some(ended_at + FOLLOW_UP_WITHIN)
    }
}
