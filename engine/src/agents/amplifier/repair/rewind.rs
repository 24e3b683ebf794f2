//! Plans a rewind, which must cut both the transcript and the log beside it at the same turn.
//!
//! The two need not agree. A turn that failed may have left no prompt in the transcript, and a prompt that steered a
//! running turn started no turn in the log. So prompts are first matched with turns by their text.

use super::entries::{Entries, PromptEntry, fingerprint};
use super::rewrite::keep_first_entries;
use crate::formats::transcript::{NoRewind, Rewind, TurnStart, drops_turns};

/// A prompt's turn is looked for among this many turns after the last one that matched.
const MAX_UNSAVED_TURNS: usize = 64;

/// Where both files are cut.
struct Cut {
    /// The index of the first prompt that is dropped.
    prompt: usize,
    /// The index of the log's first turn that is dropped. `None` leaves the log alone.
    turn: Option<usize>,
}

/// See [`crate::formats::transcript::Outline::rewind`].
pub(super) fn plan(
    entries: &Entries,
    length: u64,
    turns: &[TurnStart],
    keep: Option<usize>,
) -> Result<Option<Rewind>, NoRewind> {
    let turn_of_prompt = match_prompts_with_turns(&entries.prompts, turns);
    let cut = match keep {
        Some(keep) => cut_after_turns(keep, turns.len(), &turn_of_prompt)?,
        None => cut_before_first_fault(entries, &turn_of_prompt),
    };
    let Some(cut) = cut else {
        if keep.is_some() || entries.damaged_lines.is_empty() {
            return Ok(None);
        }
        // No turn is at fault, so only the damaged lines go.
        let edit = keep_first_entries(entries, length, entries.list.len());
        return Ok(Some(Rewind { edit, kept_turns: entries.prompts.len(), dropped_turns: 0, log_cut: None }));
    };

    let kept_entries = match entries.prompts.get(cut.prompt) {
        // Whatever comes before the first prompt goes with it.
        _ if cut.prompt == 0 => 0,
        Some(prompt) => prompt.entry,
        None => entries.list.len(),
    };
    // If the log is left alone, each prompt counts as one turn.
    let kept_turns = cut.turn.unwrap_or(cut.prompt);
    let total_turns = if cut.turn.is_some() { turns.len() } else { entries.prompts.len() };
    Ok(Some(Rewind {
        edit: keep_first_entries(entries, length, kept_entries),
        kept_turns,
        dropped_turns: total_turns - kept_turns,
        log_cut: cut.turn.map(|turn| turns[turn].offset),
    }))
}

/// The cut that keeps `keep` turns. `None` if that is all of them.
fn cut_after_turns(
    keep: usize,
    logged_turns: usize,
    turn_of_prompt: &[Option<usize>],
) -> Result<Option<Cut>, NoRewind> {
    let log_covers_transcript =
        matches!(turn_of_prompt.first(), Some(Some(_))) && matches!(turn_of_prompt.last(), Some(Some(_)));
    if !log_covers_transcript {
        // The log's turns cannot be relied on, so each prompt counts as one turn.
        if !drops_turns(keep, turn_of_prompt.len())? {
            return Ok(None);
        }
        return Ok(Some(Cut { prompt: keep, turn: turn_of_prompt[keep] }));
    }
    if !drops_turns(keep, logged_turns)? {
        return Ok(None);
    }
    let first_dropped = turn_of_prompt.iter().position(|turn| turn.is_some_and(|turn| turn >= keep));
    Ok(Some(Cut { prompt: first_dropped.unwrap_or(turn_of_prompt.len()), turn: Some(keep) }))
}

/// The cut before the first turn with a faulty call or without a reply. `None` if there is no such turn.
fn cut_before_first_fault(entries: &Entries, turn_of_prompt: &[Option<usize>]) -> Option<Cut> {
    let faulty = entries.call_groups().find(|group| entries.has_fault(group))?;
    let mut prompt = entries.prompt_of(faulty.entry);

    // A cut between a call and the block that answers it would make a new fault, so that call's turn goes too.
    for call in entries.calls.iter().rev() {
        let first_dropped_entry = entries.prompts.get(prompt).map_or(0, |prompt| prompt.entry);
        if let Some(answer) = entries.answering_block(call)
            && call.entry() < first_dropped_entry
            && answer >= first_dropped_entry
        {
            prompt = entries.prompt_of(call.entry());
        }
    }
    Some(Cut { prompt, turn: turn_of_prompt.get(prompt).copied().flatten() })
}

/// For each prompt of the transcript, the index of the log's turn that it started.
fn match_prompts_with_turns(prompts: &[PromptEntry], turns: &[TurnStart]) -> Vec<Option<usize>> {
    let fingerprints: Vec<Option<u64>> = turns.iter().map(|turn| turn.digest.as_ref().map(fingerprint)).collect();
    let mut turn_of_prompt = Vec::new();
    let mut first_unmatched_turn = 0;
    for (index, prompt) in prompts.iter().enumerate() {
        let has_same_text = |turn: usize| fingerprints.get(turn) == Some(&Some(prompt.fingerprint));
        let mut matching_turn = None;
        for turn in (first_unmatched_turn..turns.len()).take(MAX_UNSAVED_TURNS) {
            // A failed turn left no prompt if the same text was sent again, and the log has more turns left than the
            // transcript has prompts.
            let has_spare_turn = turns.len() - turn > prompts.len() - index;
            let was_retried = turns[turn].has_failed() && has_same_text(turn + 1) && has_spare_turn;
            if has_same_text(turn) && !was_retried {
                matching_turn = Some(turn);
                first_unmatched_turn = turn + 1;
                break;
            }
        }
        turn_of_prompt.push(matching_turn);
    }

    // A prompt that the log has redacted matches no turn. If the counts agree and no match contradicts it, prompts
    // and turns pair up in order.
    let is_one_to_one = turns.len() == prompts.len()
        && turn_of_prompt.iter().enumerate().all(|(index, turn)| turn.is_none_or(|turn| turn == index));
    if is_one_to_one { (0..turns.len()).map(Some).collect() } else { turn_of_prompt }
}
