//! Why a pane cannot be called `OK` although nothing shows a loss.

use serde::{Deserialize, Serialize};

/// The reason that goes with the verdict `UNPROVEN`. Its JSON form is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// paneward's own record of the pane was lost or damaged.
    DamagedRecord,
    /// The binding rests on timing alone.
    Guessed,
    /// The user asked for another session, and nothing showed which.
    MayHaveLeft,
    /// The agent's store has another session that may have been this pane's.
    Rival,
    /// The agent's store could not be searched for such a session.
    Unsearched,
    /// The agent worked, and its log does not show that in a form that paneward can read.
    UnknownFormat,
    /// The messages could not be counted.
    Uncounted,
    /// The transcript was cut or replaced while it grew, so its count does not show what it lost.
    Rewritten,
    /// The agent runs in another directory than before.
    OtherDirectory,
    /// Another program has written turns to the session, and a resume may load those in place of the pane's own.
    SecondWriter,
    /// The earlier proof has another key, or the later snapshot was never checked against it.
    Uncompared,
    /// A snapshot gives a reason that only a later release knows.
    #[serde(other)]
    Other,
}

impl Doubt {
    /// Whether the doubt is about which session the pane holds, rather than about that session's messages.
    pub fn is_about_identity(self) -> bool {
        matches!(
            self,
            Self::DamagedRecord
                | Self::Guessed
                | Self::MayHaveLeft
                | Self::Rival
                | Self::Unsearched
                | Self::SecondWriter
        )
    }
}
