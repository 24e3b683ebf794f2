//! Reading a pane's screen, whether a holder or tmux has it, or it has been saved.

use std::time::Duration;

use paneward_engine::{PaneState, PaneView, Time};
use paneward_support::text::quote;

use super::unanswered::explain_failure;
use crate::pane_link::questions;
use crate::saved_screen::ScreenFile;
use crate::screen_text::Styles;
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir};

pub struct PaneScreen {
    /// A line for each row, up to the last that is not blank. It is safe to print.
    pub text: String,
    /// For a screen that comes from the disk, how long ago it was saved.
    pub age: Option<Duration>,
    /// When a key was last pressed in the pane, if its host sees keys.
    pub last_key_at: Option<Time>,
}

/// The pane's screen, after at most `scrollback_rows` rows of its scrollback. This does not count as a visit.
pub fn read_screen(
    state: &StateDir,
    pane: &PaneView,
    scrollback_rows: usize,
    styles: Styles,
) -> Result<PaneScreen, Error> {
    let live = if pane.state == PaneState::Down {
        Err(none_saved(pane))
    } else if let Some(location) = TmuxLocation::of(state, &pane.holder) {
        location.capture(scrollback_rows)
    } else {
        let answer = questions::read_screen(&state.holder(&pane.holder), scrollback_rows);
        answer.map_err(|error| explain_failure(state, pane, "be read", error))
    };
    match live {
        Ok(screen) => Ok(PaneScreen {
            text: screen.printable(scrollback_rows, styles),
            age: None,
            last_key_at: screen.last_key_at,
        }),
        // A parked pane has no holder after a reboot.
        Err(error) if pane.state == PaneState::Down || pane.is_parked => {
            let (screen, age) = ScreenFile::of(state, &pane.holder).load().ok_or(error)?;
            Ok(PaneScreen { text: screen.printable(scrollback_rows, styles), age: Some(age), last_key_at: None })
        }
        Err(error) => Err(error),
    }
}

fn none_saved(pane: &PaneView) -> Error {
    let name = quote(pane.name.as_str());
    Error::failed(
        format!("pane {} is down, and no screen of it was saved", pane.name),
        format!("screens are saved only while copies are on; `paneward restore {name}` brings the pane back"),
    )
}
