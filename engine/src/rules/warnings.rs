//! Warnings about paneward itself, such as a limit that was passed.

use crate::model::{DecisionKind, Rule};
use crate::state::Step;

/// Gives the warning unless the present daemon has given it already.
pub(crate) fn warn_once(step: &mut Step, reason: &str) {
    if step.state.note_warning(reason) {
        step.announce(DecisionKind::Warning { reason: reason.into() }, Rule::LimitPassed);
    }
}
