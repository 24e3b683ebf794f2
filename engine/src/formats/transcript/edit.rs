//! Describes a change to a transcript as data, which the caller can rehearse before it applies it.

use std::ops::Range;

use super::outline::Damage;

/// A planned change to one session.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// The whole new file.
    File(Vec<Piece>),
    /// What to run against the agent's database, in order.
    Rows(Vec<Statement>),
}

/// One stretch of a new file.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// These bytes of the original. The range may run past its end.
    Keep(Range<u64>),
    New(Vec<u8>),
    /// This many spaces.
    Spaces(u64),
}

/// SQL that takes the session's id as `?1`, and `argument` as `?2`.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub sql: &'static str,
    pub argument: String,
}

/// A range of a file, and what takes its place. An empty range makes it an insertion.
pub(crate) struct Replacement {
    pub range: Range<u64>,
    pub pieces: Vec<Piece>,
}

impl Replacement {
    pub(crate) fn insertion(offset: u64, pieces: Vec<Piece>) -> Self {
        Self { range: offset..offset, pieces }
    }

    pub(crate) fn text(range: Range<u64>, text: impl Into<String>) -> Self {
        Self { range, pieces: vec![Piece::text(text)] }
    }

    /// Leaves only the whole records of a damaged line, each on a line of its own. No replacement is within a record.
    pub(crate) fn around_salvaged(damage: &Damage) -> Vec<Self> {
        let mut replacements = Vec::new();
        let (mut from, mut separator) = (damage.range.start, "");
        for record in &damage.salvaged {
            replacements.push(Self::text(from..record.start, separator));
            (from, separator) = (record.end, "\n");
        }
        replacements.push(Self::text(from..damage.range.end, separator));
        replacements
    }
}

impl Edit {
    /// The edit that makes these replacements in a file of `length` bytes, and keeps the rest. They must not overlap.
    pub(crate) fn replacing(length: u64, mut replacements: Vec<Replacement>) -> Self {
        replacements.sort_by_key(|replacement| (replacement.range.start, replacement.range.end));
        let mut pieces = Vec::new();
        let mut kept_from = 0;
        for replacement in replacements {
            debug_assert!(kept_from <= replacement.range.start, "replacements must not overlap");
            push_piece(&mut pieces, Piece::Keep(kept_from..replacement.range.start));
            for piece in replacement.pieces {
                push_piece(&mut pieces, piece);
            }
            kept_from = replacement.range.end;
        }
        push_piece(&mut pieces, Piece::Keep(kept_from..length));
        Self::File(pieces)
    }
}

impl Piece {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::New(text.into().into_bytes())
    }

    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::Keep(range) => range.end - range.start,
            Self::New(bytes) => bytes.len() as u64,
            Self::Spaces(count) => *count,
        }
    }
}

/// Appends a piece unless it is empty. Adjacent ranges are joined, so a run of untouched records is one piece.
pub(crate) fn push_piece(pieces: &mut Vec<Piece>, piece: Piece) {
    if piece.len() == 0 {
        return;
    }
    match (pieces.last_mut(), piece) {
        (Some(Piece::Keep(last)), Piece::Keep(next)) if last.end == next.start => last.end = next.end,
        (_, piece) => pieces.push(piece),
    }
}
