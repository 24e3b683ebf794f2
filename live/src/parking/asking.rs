//! Asking the engine to park panes, and waiting for what it decides.

use std::time::Duration;

use paneward_engine::parking::ParkRefusal;
use paneward_engine::{Command, Millis, PaneName};

use super::waking::await_parking;
use crate::sys::RunningProcess;
use crate::{Error, StateDir, client};

pub struct ParkResult {
    pub pane: PaneName,
    pub result: Result<(), NotParked>,
}

pub struct NotParked {
    pub refusal: ParkRefusal,
    /// The name of the process that the refusal is about, which the journal does not keep.
    pub program: Option<String>,
}

/// Parks the named panes, or if none is named, each that is idle. With `idle_for`, a pane must have been idle for that
/// long. Returns once each is parked or refused. If any name is unknown, no pane is parked.
pub fn park(state: &StateDir, names: &[PaneName], idle_for: Option<Duration>) -> Result<Vec<ParkResult>, Error> {
    let status = client::status(state)?;
    for name in names {
        status.pane(name)?;
    }
    let is_wanted =
        |name: &PaneName, is_running: bool| if names.is_empty() { is_running } else { names.contains(name) };
    let wanted: Vec<PaneName> =
        status.panes.into_iter().filter(|pane| is_wanted(&pane.name, pane.running)).map(|pane| pane.name).collect();

    let idle_for = idle_for.map(|span| Millis::try_from(span.as_millis()).unwrap_or(Millis::MAX));
    for pane in &wanted {
        match client::decide(state, Command::Park { pane: pane.clone(), idle_for }) {
            // The pane has closed meanwhile, which shows below.
            Ok(_) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }

    let views = await_parking(state, &wanted)?;
    let mut results = Vec::new();
    for pane in wanted {
        let refusal = match views.iter().find(|view| view.name == pane) {
            // Without a refusal, a pane that runs has been parked, and woken already.
            Some(view) if view.is_parked || view.running => view.not_parked.clone(),
            Some(_) | None => Some(ParkRefusal::Down),
        };
        let result = match refusal {
            Some(refusal) if names.is_empty() && refusal.is_no_candidate() => continue,
            Some(refusal) => Err(NotParked { program: program_of(&refusal), refusal }),
            None => Ok(()),
        };
        results.push(ParkResult { pane, result });
    }
    Ok(results)
}

fn program_of(refusal: &ParkRefusal) -> Option<String> {
    let ParkRefusal::UserProcess { pid } = refusal else { return None };
    RunningProcess::new(*pid)?.name()
}
