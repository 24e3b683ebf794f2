//! Shell completion of pane names.

use clap_complete::CompletionCandidate;
use paneward_live::{StateDir, client};

/// A shell sets this variable to ask paneward for completions.
pub const COMPLETE_VARIABLE: &str = "PANEWARD_COMPLETE";

/// Completion starts no daemon, and offers nothing without one.
pub fn pane_names() -> Vec<CompletionCandidate> {
    // An error would be printed into the line that the user is typing.
    let Ok(state) = StateDir::from_environment() else { return Vec::new() };
    let mut candidates = Vec::new();
    for pane in client::known_panes(&state) {
        let help = format!("{}, {}", pane.agent, pane.state.name());
        candidates.push(CompletionCandidate::new(pane.name.as_str()).help(Some(help.into())));
    }
    candidates
}
