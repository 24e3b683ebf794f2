//! Letting go of a holder that has ended.

use crate::model::{HolderId, Request};
use crate::state::Step;

/// Has the driver delete the holder's files, and ignores its reports from now on.
pub(crate) fn forget(step: &mut Step, holder: HolderId) {
    step.state.forgotten.add(holder.clone());
    step.request(Request::Forget(holder));
}
