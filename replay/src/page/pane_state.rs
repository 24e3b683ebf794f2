//! How a pane is shown in its lane, and under the cursor.

use paneward_engine::{AgentKind, Engine, PaneName, PaneState};
use paneward_support::text::{count, safe};
use serde::Serialize;

use crate::text::{Labels, clock, describe_gap, describe_standing, describe_submit, describe_wait, short};

/// A pane's description names at most this many candidates.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Band {
    Shell,
    /// An agent whose session is not known.
    Unbound,
    Idle,
    /// Enter was pressed, and no turn has been announced for it.
    Submitted,
    Turn,
    Blocked,
    Lost,
    Down,
}

/// The band, and a description with one fact on each line. `None` if there is no such pane.
pub(super) fn of(engine: &Engine, name: &PaneName, labels: &Labels) -> Option<(Band, String)> {
    let view = engine.view(name)?;
    let band = match view.state {
        PaneState::Down => Band::Down,
        _ if view.signal_lost.is_some() => Band::Lost,
        PaneState::Blocked => Band::Blocked,
        PaneState::Busy if view.turn_since.is_some() => Band::Turn,
        PaneState::Busy => Band::Submitted,
        PaneState::Idle if view.agent == AgentKind::Shell => Band::Shell,
        PaneState::Idle if view.session.is_none() => Band::Unbound,
        PaneState::Idle => Band::Idle,
    };
    let session = match (&view.session, view.evidence) {
        (Some(session), Some(evidence)) => format!("{} ({})", short(session), evidence.name()),
        _ => "no conversation".into(),
    };
    let mut lines = vec![format!("{}, {}, {session}, {}", view.agent, view.state.name(), count(view.turns, "turn"))];
    lines.extend(view.signal_lost.map(|reason| format!("Signal lost: {reason}")));

    let inspection = engine.inspect(name);
    // A count or a read that is under way leaves a gap for a moment.
    let awaits_answer = inspection.waits.iter().any(|wait| wait.until.is_none());
    lines.extend(view.gap.filter(|_| !awaits_answer).map(|gap| format!("At risk: {}", describe_gap(gap))));
    if let Some((at, submit)) = inspection.lines.last() {
        lines.push(format!("No turn yet for {} at {}", describe_submit(submit, labels), clock(*at)));
        for (session, standing) in inspection.candidates.iter().take(MAX_CANDIDATES) {
            lines.push(format!("{} {}", short(session), describe_standing(standing, labels)));
        }
    }
    lines.extend(inspection.waits.first().map(|wait| format!("Waits {}", describe_wait(wait))));
    Some((band, lines.iter().map(|line| safe(line)).collect::<Vec<_>>().join("\n")))
}
