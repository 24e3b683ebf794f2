//! How well the lines submitted in a pane explain the turns of a conversation.

use serde::{Deserialize, Serialize};

use crate::log::SeenTurn;
use crate::{Millis, Submit, SubmitKind, Time};

/// A turn may be dated this much before the Enter that started it.
pub(crate) const EARLY: Millis = 250;
/// And, as a rule, no more than this after it.
pub(crate) const WINDOW: Millis = 2_000;
/// On a slow machine, a birth may take this long.
pub(crate) const LATE: Millis = 30_000;

/// A submitted line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Typed {
    pub submit: Submit,
    pub at: Time,
    /// The first moment after its window, or after its report if that came late.
    pub closes: Time,
    /// It went to a turn in progress. It may yet start a queued turn.
    pub answered: bool,
}

/// Counts of matches, ordered by how much they prove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Score {
    pub text: u32,
    pub window: u32,
    pub late: bool,
}

impl Score {
    pub(crate) fn of<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Self {
        pairs.into_iter().fold(Self::default(), |sum, pair| Self {
            text: sum.text + pair.score.text,
            window: sum.window + pair.score.window,
            late: sum.late || pair.score.late,
        })
    }

    pub(super) fn is_zero(self) -> bool {
        self == Self::default()
    }
}

/// A submitted line that explains a turn. With a score of zero it could, but proves nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub turn: usize,
    pub typed: usize,
    pub same_text: bool,
    pub score: Score,
    /// By this time any rival's key and any rival conversation will have shown itself.
    pub ripe: Time,
}

/// Pairs turns with lines in order, from the last turn back, and stops at a turn that somebody
/// else must have typed. A turn later than `horizon` is excused, as its key may still be reported.
/// `newborn` says that the conversation was born after the agent started.
pub(crate) fn align(typed: &[Typed], turns: &[SeenTurn], newborn: bool, horizon: Time) -> Vec<Pair> {
    let by_text = pair_off(typed, turns, newborn, horizon, |pair| (pair.same_text, pair.score));
    // A text that was typed twice draws the later turn to the earlier line, if the later line was edited.
    let is_short = by_text.last().is_some_and(|earliest| earliest.turn > 0);
    let by_time = is_short.then(|| pair_off(typed, turns, newborn, horizon, |pair| pair.score.window));
    by_time
        .filter(|by_time| by_time.len() > by_text.len() && Score::of(by_time) >= Score::of(&by_text))
        .unwrap_or(by_text)
}

fn pair_off<Rank: Ord>(
    typed: &[Typed],
    turns: &[SeenTurn],
    newborn: bool,
    horizon: Time,
    rank: fn(&Pair) -> Rank,
) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = Vec::new();
    for (index, turn) in turns.iter().enumerate().rev().filter(|(_, turn)| !turn.prompt.automatic) {
        let unused = &typed[..pairs.last().map_or(typed.len(), |pair| pair.typed)];
        let fits = unused
            .iter()
            .enumerate()
            .filter_map(|(line, typed)| Some(Pair { turn: index, typed: line, ..fit(typed, turn, newborn)? }));
        let is_young = pairs.is_empty() && turn.at + EARLY > horizon;
        match fits.max_by_key(rank) {
            Some(pair) if !is_young || index == 0 || pair.score.window > 0 => pairs.push(pair),
            _ if is_young => {}
            _ => break,
        }
    }
    pairs
}

fn fit(typed: &Typed, turn: &SeenTurn, newborn: bool) -> Option<Pair> {
    let Submit { kind, digest, plain, switch } = &typed.submit;
    let same_text = digest.is_some() && *digest == turn.prompt.digest;
    if switch.is_some() || turn.at < typed.at - EARLY || *plain && turn.prompt.exact && !same_text {
        return None;
    }
    let within = |time: Time, span: Millis| (typed.at - EARLY..=typed.at + span).contains(&time);
    let born_within = |span: Millis| newborn && turn.born.is_some_and(|born| within(born, span));
    let window = born_within(WINDOW) || turn.dated && within(turn.at, WINDOW);
    let late = born_within(LATE) && *kind != SubmitKind::Command;
    let could_be_then = if turn.dated { newborn && within(turn.at, LATE) } else { turn.born.is_none() };
    let text = same_text && (window || born_within(LATE) || could_be_then);
    let could_be_queued = *kind == SubmitKind::Prompt && (newborn || !turn.backlog);
    (same_text || window || late || could_be_queued).then(|| Pair {
        turn: 0,
        typed: 0,
        same_text,
        score: Score { text: text.into(), window: window.into(), late: late && !window },
        ripe: typed.closes.max(turn.born.filter(|_| born_within(LATE)).unwrap_or(turn.at) + EARLY),
    })
}
