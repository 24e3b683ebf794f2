//! Whether a running pane could be restored if its processes ended now.

use paneward_engine::restore::Obstacle;
use paneward_engine::{PaneView, Process};

use super::survey::Surveyor;
use crate::StateDir;
use crate::launch::Sources;
use crate::transcripts::Writers;

/// Runs a restore's survey as if the pane's `processes` had gone. `others` are all other panes.
///
/// Variables are not checked, because a parked holder keeps them.
pub(crate) fn rehearse(
    state: &StateDir,
    pane: &PaneView,
    others: &[PaneView],
    processes: &[Process],
) -> Result<(), Obstacle> {
    let surveyor = Surveyor {
        state,
        panes: others,
        writers: Writers::new(state, others).apart_from(processes),
        sources: Sources::default(),
        needs_secrets: false,
        command: None,
        directory: None,
    };
    surveyor.rehearse(pane)
}
