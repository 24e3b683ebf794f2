//! Tells the turns of another program that has the same session open from the pane's own.
//!
//! Such turns are not announced. If one is the latest, a resume may load its branch and leave the pane's turns out.

use super::matching::Pair;
use crate::model::{Activity, Millis, Time};
use crate::state::{AgentRun, EARLY, FollowedLog, Landmark, Pane, SeenTurn, WINDOW};

/// An agent may come to rest this long before the records of its last turn are written.
const WRITTEN_WITHIN: Millis = 500;

/// Whether the agent, by its own record, has been at rest since before this turn began.
fn was_at_rest_during(pane: &Pane, run: &AgentRun, turn: &SeenTurn) -> bool {
    let Some(rested_since) = run.status.rested_since() else { return false };
    let has_rested_since_last_turn = pane.ended_turns.latest().is_some_and(|end| rested_since <= end.at);
    if has_rested_since_last_turn {
        return rested_since < turn.at - WRITTEN_WITHIN;
    }
    turn.is_dated && rested_since < turn.at - WINDOW
}

/// Notes whether the log's latest write came while the agent claimed to be idle, and had no line to act on.
pub(super) fn note_write(run: &mut AgentRun, written_at: Time) {
    // A window title does not show all the work that a claim does.
    let claims_to_rest = run.identity.claim().is_some_and(|claim| claim.activity == Some(Activity::Idle));
    let has_rested = claims_to_rest && run.status.since().is_some_and(|since| since < written_at - WRITTEN_WITHIN);
    run.messages.set_written_at_rest(has_rested && run.lines.unanswered().next().is_none());
}

/// How many of the latest turns are another program's, if the agent's status is up to date.
///
/// `pairs` matches the turns to the run's lines.
pub(super) fn count_foreign_turns(pane: &Pane, run: &AgentRun, turns: &[SeenTurn], pairs: &[Pair]) -> usize {
    let typed_turns = pairs.iter().find(|pair| pair.has_same_text).map_or(0, |latest| latest.turn + 1);
    turns[typed_turns..].iter().rev().take_while(|turn| was_at_rest_during(pane, run, turn)).count()
}

/// The time as of which the agent's status must be known before the log's latest turn is taken for another program's.
///
/// Claude Code logs a prompt a moment before it says that it is working, and the report of the key may be late too.
pub(crate) fn status_due(pane: &Pane, run: &AgentRun, log: &FollowedLog) -> Option<Time> {
    let turn = log.unclaimed().last()?;
    was_at_rest_during(pane, run, turn).then_some(turn.at + EARLY)
}

/// Notes whether the session's latest turn is another program's.
pub(super) fn note_last_writer(run: &mut AgentRun, is_foreign: bool) {
    if let Some(binding) = run.identity.binding_mut() {
        binding.set_foreign_last_turn(is_foreign);
    }
}

/// Notes who wrote a turn that is announced although the agent's status does not say whose it is.
pub(super) fn note_announced_turn(pane: &Pane, run: &mut AgentRun, turn: &SeenTurn, is_typed: bool) {
    if is_typed || !pane.shows_keys() {
        note_last_writer(run, false);
    } else if turn.is_branch && !turn.prompt.automatic {
        // The pane's own agent goes back to an earlier turn only on the user's keys.
        note_last_writer(run, true);
    }
}

/// For the first read after a restore: doubts a log that has branches, if it has gained turns since the pane's last.
///
/// `history` is the number of turns that came before the restored agent's own.
pub(super) fn check_turns_during_outage(run: &mut AgentRun, log: &FollowedLog, last_turn: &Landmark, history: usize) {
    let has_gained_turns = log.count_turns_up_to(last_turn, history).is_some_and(|known| known < history);
    if has_gained_turns && log.unclaimed()[..history].iter().any(|turn| turn.is_branch) {
        note_last_writer(run, true);
    }
}
