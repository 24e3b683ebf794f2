//! Telling when an agent is ready, if it may have said so before its pane had a watcher.
//!
//! Such an agent counts as ready once its cursor stands at a prompt. That is a guess from the screen, so it only
//! decides when a script may type, in place of a sign that will not come again.

use std::time::{Duration, Instant};

use paneward_engine::agents::{self, SelfReport};
use paneward_engine::formats::screen::Screen;
use paneward_engine::{AgentKind, Millis, Time};

use crate::pane_link::timer::Timer;
use crate::sys::boot_time;
use crate::tmux::server::Server;

const FIRST_LOOK_AFTER: Duration = Duration::from_millis(10);
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// An agent that is older than this is no longer starting, so its screen is looked at only after output.
const STARTS_WITHIN: Millis = 30_000;
/// An agent that is younger than this, and shows no prompt, has yet to give its sign.
const SIGN_NOT_BEFORE: Millis = 2_000;
/// The animation of a login screen must not keep tmux busy.
const LOOK_AFTER_OUTPUT: Duration = Duration::from_secs(1);

/// What a look at the screen has shown.
pub(super) enum Readiness {
    Ready,
    /// The agent will give its own sign, and the watcher will see it.
    SignToCome,
    /// The agent has started, and its registry says the rest.
    InterfaceUp,
    /// The agent has run for a while and shows no prompt, as at a dialog.
    NoPrompt,
    NotYet,
}

pub(super) struct MissedReadiness {
    /// On the boot clock.
    started_at: Time,
    /// The agent's registry says whether it is ready, however late that is read.
    has_registry: bool,
    /// An agent that reports a status may draw its prompt this long before it takes input.
    draws_early_by: Millis,
    ready_outputs: &'static [&'static str],
    prompt_test: Option<fn(&Screen) -> bool>,
    has_looked: bool,
    timer: Timer,
}

impl MissedReadiness {
    pub(super) fn new(kind: AgentKind, started_at: Time) -> Self {
        let profile = agents::profile(kind);
        let mut timer = Timer::default();
        // By then the watcher knows whether it gets the pane's output.
        timer.start(FIRST_LOOK_AFTER);
        Self {
            started_at,
            has_registry: profile.is_some_and(|profile| {
                matches!(profile.self_report(), SelfReport::Registry(_)) && profile.ready_outputs().is_empty()
            }),
            draws_early_by: profile.and_then(|profile| profile.first_status_within()).unwrap_or(0),
            ready_outputs: profile.map(|profile| profile.ready_outputs()).unwrap_or_default(),
            prompt_test: profile.and_then(|profile| profile.prompt_test()),
            has_looked: false,
            timer,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.timer.deadline()
    }

    pub(super) fn on_output(&mut self) {
        self.timer.start_unless_running(LOOK_AFTER_OUTPUT);
    }

    /// Looks at the screen if that is due. `sees_output` is false if the pane's pipe is the user's own.
    pub(super) fn advance(&mut self, server: &Server, pane: &str, sees_output: bool) -> Readiness {
        if !self.timer.take_expiry() {
            return Readiness::NotYet;
        }
        let age = boot_time() - self.started_at;
        if self.has_registry {
            if age >= SIGN_NOT_BEFORE {
                return Readiness::InterfaceUp;
            }
            self.timer.start(LOOK_EVERY);
            return Readiness::NotYet;
        }

        let is_first_look = !std::mem::replace(&mut self.has_looked, true);
        let has_prompt = match self.prompt_test {
            Some(test) => server.run(&["capture-pane", "-p", "-t", pane]).is_ok_and(|text| test(&Screen::parse(&text))),
            None => shows_prompt(server, pane, self.ready_outputs),
        };
        if has_prompt && age >= self.draws_early_by {
            return Readiness::Ready;
        }
        if !has_prompt && age < SIGN_NOT_BEFORE && is_first_look && sees_output {
            return Readiness::SignToCome;
        }
        if age < STARTS_WITHIN {
            self.timer.start(LOOK_EVERY);
        }
        if has_prompt || age < SIGN_NOT_BEFORE { Readiness::NotYet } else { Readiness::NoPrompt }
    }
}

/// Agents hide the cursor in a dialog, and have nothing in front of it while they load. One whose prompt has no mark
/// still shows its sign.
fn shows_prompt(server: &Server, pane: &str, ready_outputs: &[&str]) -> bool {
    if !server.run(&["display-message", "-p", "-t", pane, "#{cursor_flag}"]).is_ok_and(|flag| flag == "1") {
        return false;
    }
    if server.text_before_cursor(pane).is_some_and(|text| !text.trim().is_empty()) {
        return true;
    }
    // Above the cursor there may be what an earlier program has printed.
    let Ok(row) = server.run(&["display-message", "-p", "-t", pane, "#{cursor_y}"]) else { return false };
    let Ok(screen) = server.run(&["capture-pane", "-epN", "-S", &row, "-t", pane]) else { return false };
    ready_outputs.iter().any(|text| screen.contains(text))
}
