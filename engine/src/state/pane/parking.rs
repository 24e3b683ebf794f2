//! How far a pane is on its way into being parked, or out of it. That it is parked is a stage of its `Life`.

use serde::{Deserialize, Serialize};

use crate::model::parking::ParkRefusal;
use crate::model::{Millis, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ParkStage {
    /// Nothing is under way.
    #[default]
    None,
    /// Parking is wanted, and the agent may still be storing its latest turn.
    Wanted,
    /// The driver is looking at the pane's processes and files.
    Surveying { asked: Time },
    /// The survey found nothing. All that the agent has written by `until` is read before the order is given.
    Reading { until: Time },
    /// The holder has been told to end the agent. The pane had had this many turns.
    Ordered { turns: u64 },
    /// The holder is ending the agent.
    Ending { turns: u64 },
    /// A restore has started the parked pane again, and has yet to give its verdict.
    Waking,
}

/// Who wants a pane parked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ParkCause {
    /// `park N`.
    #[default]
    Named,
    /// `park --idle`, with this length of time.
    Idle(Millis),
    /// `[park] after`, with this length of time.
    Setting(Millis),
}

impl ParkCause {
    /// How long the pane must have been idle.
    pub(crate) fn idle_for(self) -> Millis {
        match self {
            Self::Named => 0,
            Self::Idle(span) | Self::Setting(span) => span,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub(crate) struct Parking {
    stage: ParkStage,
    cause: ParkCause,
    due: Option<Time>,
    refusal: Option<ParkRefusal>,
    refused_at: Option<Time>,
}

impl Parking {
    pub(crate) fn stage(&self) -> ParkStage {
        self.stage
    }

    pub(crate) fn cause(&self) -> ParkCause {
        self.cause
    }

    /// When the attempt to park is given up.
    pub(crate) fn due(&self) -> Option<Time> {
        self.due
    }

    /// Why the latest attempt did not park the pane.
    pub(crate) fn refusal(&self) -> Option<&ParkRefusal> {
        self.refusal.as_ref()
    }

    pub(crate) fn refused_at(&self) -> Option<Time> {
        self.refused_at
    }

    /// Whether an attempt to park the pane is under way.
    pub(crate) fn is_under_way(&self) -> bool {
        !matches!(self.stage, ParkStage::None | ParkStage::Waking)
    }

    pub(crate) fn is_ending(&self) -> bool {
        matches!(self.stage, ParkStage::Ending { .. })
    }

    pub(crate) fn is_waking(&self) -> bool {
        self.stage == ParkStage::Waking
    }

    pub(crate) fn begin(&mut self, cause: ParkCause, due: Time) {
        self.stage = ParkStage::Wanted;
        self.cause = cause;
        self.due = Some(due);
    }

    pub(crate) fn set_cause(&mut self, cause: ParkCause) {
        self.cause = cause;
    }

    pub(crate) fn note_survey_asked(&mut self, asked: Time) {
        self.stage = ParkStage::Surveying { asked };
    }

    pub(crate) fn note_survey_passed(&mut self, read_until: Time) {
        self.stage = ParkStage::Reading { until: read_until };
    }

    pub(crate) fn note_order(&mut self, turns: u64, due: Time) {
        self.stage = ParkStage::Ordered { turns };
        self.due = Some(due);
    }

    /// The holder has begun to end the agent, which cannot be called off. `turns` is the pane's count now.
    pub(crate) fn note_ending(&mut self, turns: u64) {
        let turns = if let ParkStage::Ordered { turns: at_order } = self.stage { at_order } else { turns };
        *self = Self { stage: ParkStage::Ending { turns }, cause: self.cause, ..Self::default() };
    }

    pub(crate) fn note_refusal(&mut self, refusal: ParkRefusal, now: Time) {
        if !self.is_waking() {
            self.stage = ParkStage::None;
        }
        self.due = None;
        self.refusal = Some(refusal);
        self.refused_at = Some(now);
    }

    pub(crate) fn finish(&mut self) {
        self.stage = ParkStage::None;
        self.due = None;
    }

    /// A new holder has started the pane's program.
    pub(super) fn note_start(&mut self, was_parked: bool) {
        // Whoever asked for the parking may have yet to learn that it cut a turn off.
        let refusal = self.refusal.take().filter(|_| was_parked);
        let stage = if was_parked { ParkStage::Waking } else { ParkStage::None };
        *self = Self { stage, refusal, ..Self::default() };
    }

    /// The driver that was asked is gone, and what it found may be out of date.
    pub(crate) fn forget_request(&mut self) {
        if matches!(self.stage, ParkStage::Surveying { .. } | ParkStage::Reading { .. }) {
            self.stage = ParkStage::Wanted;
        }
    }
}
