//! Changes to a transcript, as data.

use std::ops::Range;

use super::{Diagnosis, TurnStart};

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// These bytes of the original, as far as it goes.
    Keep(Range<u64>),
    New(Vec<u8>),
    Spaces(u64),
}

impl Piece {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self::New(text.into().into_bytes())
    }

    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Keep(range) => range.end - range.start,
            Self::New(bytes) => bytes.len() as u64,
            Self::Spaces(count) => *count,
        }
    }
}

/// SQL that takes the conversation's id as `?1`, and `argument` as `?2`.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub sql: &'static str,
    pub argument: String,
    /// It uses a table that not every version has.
    pub may_fail: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// All of the new file.
    File(Vec<Piece>),
    Rows(Vec<Statement>),
}

/// Joins a range to the one before it, so that a run of untouched records is one piece.
pub(super) fn push(pieces: &mut Vec<Piece>, piece: Piece) {
    match (pieces.last_mut(), piece) {
        (_, piece) if piece.len() == 0 => {}
        (Some(Piece::Keep(last)), Piece::Keep(next)) if last.end == next.start => last.end = next.end,
        (_, piece) => pieces.push(piece),
    }
}

/// Replaces ranges that do not overlap, and keeps the rest.
pub(super) fn splice(length: u64, mut splices: Vec<(Range<u64>, Vec<Piece>)>) -> Edit {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut pieces, mut kept_from) = (Vec::new(), 0);
    for (range, new) in splices.into_iter().chain([(length..length, Vec::new())]) {
        [Piece::Keep(kept_from..range.start)].into_iter().chain(new).for_each(|piece| push(&mut pieces, piece));
        kept_from = range.end;
    }
    Edit::File(pieces)
}

#[derive(Debug, PartialEq)]
pub struct Rewind {
    pub edit: Edit,
    pub kept_turns: usize,
    pub dropped_turns: usize,
    /// Where the first dropped turn starts in a log that is kept beside the transcript.
    pub log_cut: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub enum NoRewind {
    /// The conversation has only this many turns.
    NoSuchTurn(usize),
    /// The agent cannot resume a conversation without a turn.
    WouldBeEmpty,
    /// The fault lies in no turn.
    NeedsRepair,
}

/// How many of `total` turns to keep. `None` if all.
pub(super) fn kept_turns(keep: usize, total: usize) -> Result<Option<usize>, NoRewind> {
    if keep > total { Err(NoRewind::NoSuchTurn(total)) } else { Ok(Some(keep).filter(|&keep| keep < total)) }
}

/// Rewinds a log that is only ever appended to.
pub(super) fn truncate(
    diagnosis: &Diagnosis,
    turns: &[TurnStart],
    keep: Option<usize>,
) -> Result<Option<Rewind>, NoRewind> {
    let keep = match keep {
        Some(keep) => keep,
        None if diagnosis.is_healthy() => return Ok(None),
        None => {
            let line = diagnosis.faults().filter_map(|finding| finding.line).min().ok_or(NoRewind::NeedsRepair)?;
            turns.iter().rposition(|turn| turn.line <= line.into()).ok_or(NoRewind::NeedsRepair)?
        }
    };
    match kept_turns(keep, turns.len())? {
        Some(0) if diagnosis.base.is_none() => Err(NoRewind::WouldBeEmpty),
        kept => Ok(kept.map(|kept_turns| Rewind {
            edit: Edit::File(vec![Piece::Keep(0..turns[kept_turns].offset)]),
            kept_turns,
            dropped_turns: turns.len() - kept_turns,
            log_cut: None,
        })),
    }
}
