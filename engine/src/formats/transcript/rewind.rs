//! The plan of a rewind, which drops a session's last turns.

use super::diagnosis::Diagnosis;
use super::edit::{Edit, Piece};
use super::turn_starts::TurnStart;

/// The edit that drops the last turns of a session, and how many turns that leaves.
#[derive(Debug, PartialEq)]
pub struct Rewind {
    pub edit: Edit,
    pub kept_turns: usize,
    pub dropped_turns: usize,
    /// Where the first dropped turn starts in a log that is kept beside the transcript.
    pub log_cut: Option<u64>,
}

/// Why a session cannot be rewound.
#[derive(Debug, PartialEq)]
pub enum NoRewind {
    /// The session has only this many turns.
    NoSuchTurn(usize),
    /// The agent cannot resume a session without a turn.
    WouldBeEmpty,
    /// The fault is in no turn, so dropping turns would not remove it.
    NeedsRepair,
    /// Nothing says where in the file a turn starts.
    UnknownFormat,
}

/// Whether keeping `keep` of `total` turns drops any. It is an error to keep more turns than there are.
pub(crate) fn drops_turns(keep: usize, total: usize) -> Result<bool, NoRewind> {
    if keep > total { Err(NoRewind::NoSuchTurn(total)) } else { Ok(keep < total) }
}

/// Rewinds a log that is only ever appended to, by cutting it where a turn starts.
pub(crate) fn rewind_by_truncating(
    diagnosis: &Diagnosis,
    turns: &[TurnStart],
    keep: Option<usize>,
) -> Result<Option<Rewind>, NoRewind> {
    let kept_turns = match keep {
        Some(keep) => keep,
        None if diagnosis.is_healthy() => return Ok(None),
        None => first_faulty_turn(diagnosis, turns).ok_or(NoRewind::NeedsRepair)?,
    };
    if !drops_turns(kept_turns, turns.len())? {
        return Ok(None);
    }
    if kept_turns == 0 && diagnosis.base.is_none() {
        return Err(NoRewind::WouldBeEmpty);
    }
    Ok(Some(Rewind {
        edit: Edit::File(vec![Piece::Keep(0..turns[kept_turns].offset)]),
        kept_turns,
        dropped_turns: turns.len() - kept_turns,
        log_cut: None,
    }))
}

/// The index of the turn that holds the first faulty line. `None` if no turn holds it.
fn first_faulty_turn(diagnosis: &Diagnosis, turns: &[TurnStart]) -> Option<usize> {
    let first_faulty_line = diagnosis.faults().filter_map(|finding| finding.line).min()?;
    turns.iter().rposition(|turn| turn.line <= u64::from(first_faulty_line))
}
