//! Shell completion of pane names.

use clap_complete::CompletionCandidate;
use paneward_live::{StateDir, client};

/// A shell sets this variable to ask paneward for completions.
pub const COMPLETE_VARIABLE: &str = "PANEWARD_COMPLETE";

/// The names of the panes. Completion starts no daemon, and offers nothing without one.
pub fn pane_names() -> Vec<CompletionCandidate> {
    let panes = StateDir::from_environment().map(|state| client::known_panes(&state)).unwrap_or_default();
    panes
        .iter()
        .map(|pane| {
            CompletionCandidate::new(pane.name.as_str())
                .help(Some(format!("{}, {}", pane.agent, pane.state.name()).into()))
        })
        .collect()
}
