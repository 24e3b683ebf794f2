//! Telling the user why a pane's host has not done what it was asked.

use std::io;

use paneward_engine::PaneView;
use paneward_support::text::quote;

use crate::pane_link::questions::is_unknown_request;
use crate::{Error, StateDir};

/// `ability` completes "it cannot …".
pub(super) fn explain_failure(state: &StateDir, pane: &PaneView, ability: &str, error: io::Error) -> Error {
    if state.holder(&pane.holder).has_connected_host() {
        return Error::failed(
            format!("pane {} is another program's, so it cannot {ability}", pane.name),
            "use that program",
        );
    }
    if is_unknown_request(&error) {
        return needs_restart(pane, ability);
    }
    let hint = format!("see `paneward explain {}`", quote(pane.name.as_str()));
    Error::failed(format!("the holder of pane {} does not answer: {error}", pane.name), hint)
}

/// A holder keeps running the release that started it.
pub(super) fn needs_restart(pane: &PaneView, ability: &str) -> Error {
    let name = quote(pane.name.as_str());
    let start = match &pane.resumes {
        Some(session) => format!("`paneward resume {} --name {name}`", quote(session.as_str())),
        None => "`paneward run`".into(),
    };
    Error::failed(
        format!("pane {} was started by an earlier release of paneward, so it cannot {ability}", pane.name),
        format!("restart it when it is idle: `paneward close {name}`, and then {start}"),
    )
}
