//! The dialog on a blocked pane's screen.

use std::time::Duration;

use paneward_engine::formats::screen::{CUT_MARK, PermissionDialog, Screen, text_of_rows};
use paneward_engine::{Millis, PaneState, PaneView, Time, agents};
use paneward_support::text::to_json;

use crate::panes::{self, PaneScreen, Styles};
use crate::{Error, StateDir, wall_time};

/// Of a dialog whose form is not known, this many rows at the bottom of the screen are given.
const UNKNOWN_DIALOG_ROWS: usize = 16;
/// An agent may say that it is blocked this long before it has drawn its dialog.
const DRAWN_WITHIN: Millis = 1_000;
const LOOK_EVERY: Millis = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    /// Another dialog has another id. So has the same text, when it is asked again after the agent has gone on, or after a
    /// key, which may have answered one dialog of several that look alike.
    pub id: String,
    pub text: String,
    /// `None` for a dialog of another kind, or in a form that is not known.
    pub permission: Option<PermissionDialog>,
    /// The key that completes a refusal which has been begun.
    pub(super) refusal_confirmation: Option<&'static str>,
    /// When the agent became blocked.
    pub(super) since: Time,
}

impl Ask {
    /// `None` unless the pane is blocked.
    pub fn of_pane(state: &StateDir, pane: &PaneView) -> Result<Option<Self>, Error> {
        let Some(&(since, PaneState::Blocked)) = pane.state_changes.last() else { return Ok(None) };
        let mut time_left = (since + DRAWN_WITHIN - wall_time()).min(DRAWN_WITHIN);
        loop {
            let drawn = panes::read_screen(state, pane, 0, Styles::Keep)?;
            let ask = Self::on_screen(state, pane, &drawn)?;
            if time_left <= 0 || ask.as_ref().is_none_or(|ask| ask.permission.is_some()) {
                return Ok(ask);
            }
            std::thread::sleep(Duration::from_millis(LOOK_EVERY.cast_unsigned()));
            time_left -= LOOK_EVERY;
        }
    }

    /// Like [`Self::of_pane`], for a screen that was read after `pane` was.
    pub fn on_screen(state: &StateDir, pane: &PaneView, drawn: &PaneScreen) -> Result<Option<Self>, Error> {
        let Some(&(since, PaneState::Blocked)) = pane.state_changes.last() else { return Ok(None) };
        let (agent, screen) = (agents::profile(pane.agent), Screen::parse(&drawn.text));
        let permission = agent.and_then(|agent| agent.permission_dialog(&screen));
        let refusal_confirmation = agent.and_then(|agent| agent.refusal_confirmation(&screen));
        let text = match &permission {
            Some(dialog) => dialog.text.clone(),
            None => {
                let rows = screen.rows();
                let (above, shown) = rows.split_at(rows.len().saturating_sub(UNKNOWN_DIALOG_ROWS));
                let text = text_of_rows(shown);
                if text_of_rows(above).is_empty() { text } else { format!("{CUT_MARK}\n{text}") }
            }
        };
        // The key keeps an id from giving away a command that can be guessed.
        let identity = to_json(&(&pane.holder, since, drawn.last_key_at, &text));
        let id = state.secret()?.digest_bytes(identity.as_bytes()).as_str().to_owned();
        Ok(Some(Self { id, text, permission, refusal_confirmation, since }))
    }
}
