//! The facts that tracking's rules cite for their decisions.

use super::matching::Pair;
use crate::model::{Cause, PaneFact, PaneName, SessionFact, SessionId};
use crate::state::{AgentRun, Pane, SeenTurn, TypedLine};

pub(super) fn line(pane: &PaneName, line: &TypedLine) -> Cause {
    Cause::Pane(pane.clone(), PaneFact::Line(line.at))
}

/// A fact of the session that the run is bound to, if it is bound.
pub(super) fn of_session(run: &AgentRun, fact: SessionFact) -> Option<Cause> {
    Some(Cause::Session(run.session()?.clone(), fact))
}

/// The line and the turn of each pair.
pub(super) fn of_pairs(
    pane: &Pane,
    lines: &[TypedLine],
    session: &SessionId,
    turns: &[SeenTurn],
    pairs: &[Pair],
) -> Vec<Cause> {
    let mut causes = Vec::new();
    for pair in pairs {
        causes.push(line(pane.name(), &lines[pair.line]));
        causes.push(Cause::Session(session.clone(), SessionFact::TurnStart(turns[pair.turn].at)));
    }
    causes
}
