//! When an agent that has said that it is ready can be taken at its word.

use crate::agents;
use crate::model::{Millis, Time};
use crate::state::AgentRun;

/// An agent may report that it is idle, and only then open a dialog. That follows within this long.
const DIALOG_FOLLOWS_WITHIN: Millis = 400;

/// When an agent that is ready would have reported any dialog that belongs to its start. `None` until it is ready.
pub(crate) fn settled_at(run: &AgentRun) -> Option<Time> {
    let ready_at = run.status.ready_at()?;
    let reports_dialogs = agents::profile(run.agent()).is_some_and(|profile| profile.first_status_within().is_some());
    match run.status.interface_at() {
        Some(interface_at) if reports_dialogs => Some(ready_at.max(interface_at) + DIALOG_FOLLOWS_WITHIN),
        _ => Some(ready_at),
    }
}
