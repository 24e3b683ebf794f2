//! Pressing keys in a pane, whether a holder or tmux has it.

use paneward_engine::PaneView;
use paneward_support::text::{quote, size};

use super::unanswered::explain_failure;
use crate::pane_link::questions;
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir};

/// The names and words of one call, in all.
const MAX_KEY_BYTES: usize = 64 * 1024;
/// At a dialog, the letters of these words could pick a choice.
const NEAR_MISSES: [(&str, &str); 5] =
    [("Esc", "Escape"), ("Return", "Enter"), ("Backspace", "BSpace"), ("Ctrl-C", "C-c"), ("Ctrl+C", "C-c")];

/// Keys are named as tmux names them, and any other word is typed as text. Returns once they are on their way to the
/// program, whatever it is doing.
pub fn press_keys(state: &StateDir, pane: &PaneView, keys: &[String]) -> Result<(), Error> {
    let name = quote(pane.name.as_str());
    if pane.is_parked {
        return Err(Error::failed(format!("pane {} is parked", pane.name), format!("`paneward wake {name}` first")));
    }
    if !pane.running {
        return Err(Error::failed(format!("pane {} is down", pane.name), format!("`paneward restore {name}` first")));
    }
    if keys.iter().map(|key| key.len() + 1).sum::<usize>() > MAX_KEY_BYTES {
        let problem = format!("the keys take more than {}", size(MAX_KEY_BYTES as u64));
        return Err(Error::usage(problem, "`paneward send` takes a long prompt"));
    }
    if let Some((word, key)) = NEAR_MISSES.iter().find(|(word, _)| keys.iter().any(|key| key == word)) {
        return Err(Error::usage(
            format!("{word} is no key's name, and would be typed as text"),
            format!("write {key}"),
        ));
    }
    if let Some(location) = TmuxLocation::of(state, &pane.holder) {
        return location.press(keys);
    }
    match questions::press(&state.holder(&pane.holder), keys) {
        Ok(true) => Ok(()),
        Ok(false) => {
            let problem = format!("pane {} takes no keys at the moment, and none was pressed", pane.name);
            Err(Error::failed(problem, format!("`paneward read {name}` shows what it is doing")))
        }
        Err(error) => Err(explain_failure(state, pane, "take keys from outside", error)),
    }
}
