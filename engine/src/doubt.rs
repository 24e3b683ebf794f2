//! Why a pane cannot be called `OK` although nothing shows a loss.

use serde::{Deserialize, Serialize};

use crate::Evidence;
use crate::pane::Occupant;

/// The reason that goes with the verdict `UNPROVEN`. Its JSON form is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// paneward's own record of the pane was lost or damaged.
    DamagedRecord,
    /// The binding rests on timing alone.
    Guessed,
    /// The user asked for another conversation, and nothing showed which.
    MayHaveLeft,
    /// The agent's store has another conversation that may have been this pane's.
    Rival,
    /// The agent's store could not be searched for such a conversation.
    Unsearched,
    /// The agent worked, and its log does not show that in a form that paneward can read.
    UnknownFormat,
    /// The messages could not be counted.
    Uncounted,
    /// The transcript was cut or replaced while it grew, so its count does not show what it lost.
    Rewritten,
    /// The agent runs in another directory than before.
    OtherDirectory,
    /// A snapshot gives a reason that only a later release knows.
    #[serde(other)]
    Other,
}

impl Doubt {
    /// It is about which conversation the pane holds, and not about what that conversation holds.
    pub fn is_about_identity(self) -> bool {
        matches!(self, Self::DamagedRecord | Self::Guessed | Self::MayHaveLeft | Self::Rival | Self::Unsearched)
    }
}

impl Evidence {
    /// Neither the agent, a matching prompt nor a count of processes has confirmed it.
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, Self::Enter | Self::Late)
    }
}

impl Occupant {
    pub(crate) fn doubt(&self) -> Option<Doubt> {
        self.identity_doubt().or_else(|| self.history_doubt())
    }

    /// It had a prompt, or the evidence that it had none is in doubt.
    pub(crate) fn may_have_had_work(&self) -> bool {
        !self.is_untouched() || self.identity_doubt().is_some()
    }

    pub(crate) fn identity_doubt(&self) -> Option<Doubt> {
        if self.has_damaged_record {
            return Some(Doubt::DamagedRecord);
        }
        if self.has_lost_fallback {
            return Some(Doubt::MayHaveLeft);
        }
        if let Some(fallback) = self.fallback_at_stake() {
            if fallback.doubt.is_some() {
                return fallback.doubt;
            }
            if self.prompted {
                return Some(Doubt::MayHaveLeft);
            }
        }
        if let Some(binding) = self.binding_at_stake() {
            // A command line is no evidence against the process's own word.
            let is_denied = binding.evidence == Evidence::Assigned && self.claims_no_conversation();
            if binding.is_guess() || is_denied {
                return Some(Doubt::Guessed);
            }
            if !self.ambiguous.is_empty() {
                return Some(Doubt::Rival);
            }
        }
        self.rival_search.doubt(self.is_retired())
    }

    fn history_doubt(&self) -> Option<Doubt> {
        self.session_at_stake()?;
        if self.has_unlogged_work {
            return Some(Doubt::UnknownFormat);
        }
        self.history.doubt(self.is_at_work())
    }
}
