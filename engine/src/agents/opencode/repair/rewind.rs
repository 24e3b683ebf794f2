//! Finds the message from which a rewind deletes.

use std::collections::BTreeMap;

use super::rows::Message;
use crate::formats::transcript::{Edit, NoRewind, Rewind, Statement, TurnStart, drops_turns};

/// These delete message `?2` and all after it, with their parts.
const DELETE_FROM_MESSAGE: [&str; 2] = [
    "DELETE FROM part WHERE message_id IN (SELECT id FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2))",
    "DELETE FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2)",
];

/// See [`crate::formats::transcript::Outline::rewind`]. `first_fault` is the index of the first damaged message.
pub(super) fn plan(
    messages: &[Message],
    index_by_id: &BTreeMap<String, usize>,
    first_fault: Option<usize>,
    turns: &[TurnStart],
    keep: Option<usize>,
) -> Result<Option<Rewind>, NoRewind> {
    let mut turn_starts = Vec::new();
    for turn in turns {
        turn_starts.push(first_message_of(turn, messages, index_by_id).ok_or(NoRewind::NeedsRepair)?);
    }
    // A turn whose replies are all damaged is not among `turns`, so a fault is traced to its prompt instead.
    let faulty_prompt = first_fault.map(|fault| (0..=fault).rfind(|&index| is_prompt(messages, index)).unwrap_or(0));

    let first_dropped = match keep {
        None => faulty_prompt,
        Some(keep) => {
            drops_turns(keep, turns.len())?;
            let is_after_kept_turns = |prompt: &usize| turn_starts[..keep].iter().all(|start| start < prompt);
            faulty_prompt.filter(is_after_kept_turns).into_iter().chain(turn_starts.get(keep).copied()).min()
        }
    };
    let Some(first_dropped) = first_dropped else { return Ok(None) };

    let kept_turns = turn_starts.iter().filter(|&&start| start < first_dropped).count();
    let unlisted_turns = usize::from(!turn_starts.contains(&first_dropped));
    let statements = DELETE_FROM_MESSAGE.map(|sql| Statement { sql, argument: messages[first_dropped].id.clone() });
    Ok(Some(Rewind {
        edit: Edit::Rows(statements.into()),
        kept_turns,
        dropped_turns: turns.len() - kept_turns + unlisted_turns,
        log_cut: None,
    }))
}

/// A turn has the id of its first reply, whose parent is the turn's first message. Without a reply it has its prompt's.
fn first_message_of(turn: &TurnStart, messages: &[Message], index_by_id: &BTreeMap<String, usize>) -> Option<usize> {
    let index = *index_by_id.get(turn.id.as_ref()?)?;
    let prompt = messages[index].info.parent.as_ref().and_then(|parent| index_by_id.get(parent));
    Some(prompt.copied().unwrap_or(index))
}

/// A message whose role is lost is a prompt if a reply answers it, or if the turn before it had ended.
fn is_prompt(messages: &[Message], index: usize) -> bool {
    let message = &messages[index];
    if message.info.is_prompt || message.info.is_reply {
        return message.info.is_prompt;
    }
    let is_answered = messages[index..].iter().any(|later| later.info.parent.as_ref() == Some(&message.id));
    is_answered || messages[..index].last().is_some_and(|previous| previous.info.ends_turn)
}
