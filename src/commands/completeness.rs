//! Telling the user when history or links may be incomplete.

use paneward_live::completeness::{self, Omission};
use paneward_live::ledger::losses::{self, Subject};
use paneward_live::{StateDir, wall_time};

use crate::error::Result;
use crate::output;

/// Has the daemon store all that is new of a subject, and warns of what is missing. Returns whether it is complete.
pub(super) fn catch_up(state: &StateDir, subject: Subject) -> Result<bool> {
    let completeness = completeness::catch_up(state, subject)?;
    let subject_name = match subject {
        Subject::History => "history",
        Subject::Links => "links",
    };
    for omission in &completeness.omissions {
        output::warn(&format!("{subject_name} may be incomplete: {}", describe_with_hint(state, omission)));
    }
    Ok(completeness.is_complete())
}

fn describe_with_hint(state: &StateDir, omission: &Omission) -> String {
    match omission {
        Omission::NotStoredYet => "the latest changes are not on file; see `paneward status`".into(),
        Omission::CannotCatchUp(error) => format!("{error}; mend that, and run this again"),
        Omission::LossesUnknown(error) => format!("{error}; {}", error.hint()),
        Omission::Lost(loss) => {
            let age = output::ago(wall_time() - loss.at);
            format!("{} ({age}); remove {} to accept that", loss.reason, losses::path(state))
        }
    }
}
