//! The first read of a session that continues another under a new id. Its log starts with a copy of the earlier one's
//! turns, which have been announced already. The last of those may be open still, and end here.

use super::matching::align;
use crate::model::{Outcome, Time};
use crate::state::{AgentRun, FollowedLog, Pane, WINDOW};

/// What became of the copied turns.
pub(super) enum CopiedTurns {
    /// They may not all have been written yet.
    Incomplete,
    /// They have been dropped. The turn that the pane had open has this outcome, if it has ended.
    Dropped(Option<Outcome>),
}

/// Until when the copy may still be being written. `None` if the bound session continues no other.
pub(crate) fn copy_due(run: &AgentRun) -> Option<Time> {
    let binding = run.identity.binding()?;
    binding.last_copied_turn()?;
    Some(binding.since() + WINDOW)
}

/// Drops the copied turns, so that they are not announced again. `None` if the bound session continues no other.
pub(super) fn drop_copied_turns(pane: &Pane, run: &mut AgentRun, log: &mut FollowedLog) -> Option<CopiedTurns> {
    let last_copied_turn = run.identity.binding()?.last_copied_turn()?;
    let turn_count = log.unclaimed().len();
    let pairs = align(run.lines.all(), log.unclaimed(), true);
    let first_typed_turn = pairs.iter().rfind(|pair| pair.has_same_text).map_or(turn_count, |pair| pair.turn);

    // A turn with the text of a waiting line is new, unless it is the only one that fits the copied turn.
    let found = log
        .count_turns_up_to(last_copied_turn, first_typed_turn)
        .or_else(|| log.count_turns_up_to(last_copied_turn, turn_count));
    if found.is_none() && run.is_here() && !pane.reads.has_passed(copy_due(run)) {
        return Some(CopiedTurns::Incomplete);
    }
    // Of a long log only the tail is read, which may start after the copied turns.
    let copied_count = match found {
        Some(count) => count,
        None if run.turns.is_open() || log.is_every_turn_unclaimed() => first_typed_turn,
        None => first_typed_turn.min(turn_count.saturating_sub(1)),
    };

    let lacks_copied_turn = found.is_none() && (log.is_every_turn_unclaimed() || !log.has_turns());
    let typed_prompts = run.lines.unanswered().filter(|line| line.is_prompt()).count();
    let lacks_typed_turn = !log.was_read_at_birth() && typed_prompts > turn_count - copied_count;
    if lacks_copied_turn || lacks_typed_turn {
        run.messages.note_possible_cut();
    }

    let binding = run.identity.binding_mut()?;
    binding.set_last_copied_turn(None);
    binding.note_caught_up();
    let outcome = log.take_unclaimed(copied_count).pop().and_then(|turn| turn.outcome);
    Some(CopiedTurns::Dropped(outcome))
}
