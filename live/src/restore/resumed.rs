//! Finding out whether an agent that `resume` has started comes up in its session.

use std::time::{Duration, Instant};

use paneward_engine::restore::READY_WITHIN;
use paneward_engine::{Exit, PaneName, PaneState, PaneView, SessionId};

use crate::subscription::PaneSubscription;
use crate::{Error, StateDir};

/// An agent may put up its interface, and only then find that it cannot load its session.
const STAYS_READY_FOR: Duration = Duration::from_millis(400);

/// What has become of the agent.
#[derive(PartialEq)]
pub enum Resumed {
    /// It takes input, in the session that was asked for.
    Ready,
    /// It waits for the user, such as to trust its directory.
    AtDialog,
    /// It still runs, and has not become ready in time.
    NotReady,
    /// It takes input, in another session or a new one.
    Elsewhere,
    Exited(Option<Exit>),
}

/// Returns once the pane's agent is ready, needs the user or has ended, or once its time has run out.
pub fn await_resumed(state: &StateDir, pane: &PaneName, session: &SessionId) -> Result<Resumed, Error> {
    let deadline = Instant::now() + Duration::from_millis(READY_WITHIN.unsigned_abs());
    let mut subscription = PaneSubscription::new(state)?;
    let mut ready_at = None;
    loop {
        let status = subscription.status()?;
        let resumed = outcome(status.panes.iter().find(|view| view.name == *pane), session);
        let decided_at = match resumed {
            Resumed::AtDialog | Resumed::Exited(_) => return Ok(resumed),
            Resumed::Ready | Resumed::Elsewhere => *ready_at.get_or_insert_with(Instant::now) + STAYS_READY_FOR,
            Resumed::NotReady => deadline,
        };
        let Some(remaining) = decided_at.checked_duration_since(Instant::now()) else { return Ok(resumed) };
        subscription.wait(remaining)?;
    }
}

/// `view` is `None` for a pane that has closed.
fn outcome(view: Option<&PaneView>, session: &SessionId) -> Resumed {
    let Some(view) = view else { return Resumed::Exited(None) };
    if !view.running {
        Resumed::Exited(view.exit)
    } else if view.state == PaneState::Blocked {
        Resumed::AtDialog
    } else if !view.is_ready {
        Resumed::NotReady
    } else if view.session.as_ref() == Some(session) {
        Resumed::Ready
    } else {
        Resumed::Elsewhere
    }
}
