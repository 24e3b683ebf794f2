//! The facts that tracking's rules cite for their decisions, and their reasons for what they do not decide.

use super::matching::{Pair, fit, lateness};
use crate::model::{Cause, Exclusion, PaneFact, PaneName, PassedOver, SessionFact, SessionId};
use crate::state::{AgentRun, EARLY, FollowedLog, Pane, Score, SeenTurn, TypedLine};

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

/// Why turns of a first read are taken for history. `pairs` matches the others to the run's lines.
pub(super) fn of_history(pane: &Pane, run: &AgentRun, log: &FollowedLog, pairs: &[Pair]) -> PassedOver {
    if log.is_reattached() {
        return PassedOver::ReadBefore;
    }
    if !pairs.is_empty() {
        return PassedOver::BeforeOwnTurn;
    }
    if !pane.shows_keys() {
        return PassedOver::NoKeys;
    }
    match misfit(run.lines.all(), log.unclaimed(), log.born_since(run.usage.entered_at())) {
        Some(Exclusion::NothingTyped | Exclusion::NoNewTurn) => PassedOver::NoLine,
        Some(exclusion) => PassedOver::Misfit(exclusion),
        // A turn that fits a line is left unpaired only if the pane has read it before.
        None => PassedOver::ReadBefore,
    }
}

/// Why the latest prompted turn, from which matching works back, is no evidence for any line. `None` if it is some.
pub(super) fn misfit(lines: &[TypedLine], turns: &[SeenTurn], is_newborn: bool) -> Option<Exclusion> {
    if lines.is_empty() {
        return Some(Exclusion::NothingTyped);
    }
    let Some(turn) = turns.iter().rposition(|turn| !turn.prompt.automatic) else { return Some(Exclusion::NoNewTurn) };
    let fits = (0..lines.len()).filter_map(|line| fit(lines, line, turns, turn, is_newborn).ok());
    match fits.max_by_key(|pair| (pair.has_same_text, pair.score)) {
        Some(pair) if pair.score > Score::default() => None,
        Some(pair) => Some(Exclusion::TooLate(lateness(&lines[pair.line], &turns[turn], is_newborn))),
        None => {
            let nearest = lines.iter().rposition(|line| line.at - EARLY <= turns[turn].at).unwrap_or(0);
            fit(lines, nearest, turns, turn, is_newborn).err()
        }
    }
}
