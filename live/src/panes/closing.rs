//! Closing panes, and waiting until their programs have ended.

use std::time::{Duration, Instant};

use paneward_engine::PaneName;

use crate::client::{self, Client, StoppedProcess, unexpected};
use crate::protocol::{Call, Reply, Status};
use crate::{Error, StateDir};

/// The wait is given up when no pane has ended for this long. A holder kills a program that ignores its hang-up well
/// before that.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// A pane that is no longer waited for. It still closes when its program ends.
#[derive(Debug, thiserror::Error)]
pub enum StuckPane {
    #[error("pane {pane} has not ended: its holder is stopped")]
    HolderStopped { pane: PaneName, holder: StoppedProcess },
    #[error("pane {pane} has not ended after 10 s")]
    StillRunning { pane: PaneName },
}

/// Returns once each pane is gone, or has been passed to `on_stuck`. If any name is unknown, no pane is closed.
pub fn close(state: &StateDir, names: &[PaneName], on_stuck: &mut dyn FnMut(StuckPane)) -> Result<(), Error> {
    let status = client::status(state)?;
    let mut open = names.to_vec();
    open.sort();
    open.dedup();
    for name in &open {
        status.pane(name)?;
    }
    Client::ask(state, &Call::Close(open.clone()))?;

    let mut last_progress = Instant::now();
    while !open.is_empty() {
        let still_open = await_closed(state, &open)?;
        if still_open.len() < open.len() {
            open = still_open;
            last_progress = Instant::now();
            continue;
        }
        open.clear();
        for pane in still_open {
            if let Some(holder) = stopped_holder(state, &status, &pane) {
                on_stuck(StuckPane::HolderStopped { pane, holder });
            } else if last_progress.elapsed() > GIVE_UP_AFTER {
                on_stuck(StuckPane::StillRunning { pane });
            } else {
                open.push(pane);
            }
        }
    }
    Ok(())
}

/// Waits a moment for these panes to go, and returns those that have not.
fn await_closed(state: &StateDir, panes: &[PaneName]) -> Result<Vec<PaneName>, Error> {
    let (_, reply) = Client::ask(state, &Call::AwaitClosed(panes.to_vec()))?;
    match reply {
        Reply::StillOpen(still_open) => Ok(still_open),
        reply => Err(unexpected(&reply)),
    }
}

fn stopped_holder(state: &StateDir, status: &Status, name: &PaneName) -> Option<StoppedProcess> {
    let pane = status.panes.iter().find(|pane| pane.name == *name)?;
    StoppedProcess::of_holder(state, &pane.holder)
}
