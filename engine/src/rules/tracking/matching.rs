//! How well the lines that were submitted in a pane explain the turns of a session.

use crate::model::{Exclusion, Lateness, Millis, Missed, Overrun, Time};
use crate::state::{EARLY, LATE, Score, SeenTurn, TypedLine, WINDOW};

/// A line that may have started a turn. With a score of zero it may have, but that is no evidence.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    /// An index into the turns.
    pub turn: usize,
    /// An index into the lines.
    pub line: usize,
    pub has_same_text: bool,
    pub score: Score,
    /// By this time any other pane's key, and any other session, that fits as well will have shown itself.
    pub decidable_at: Time,
}

pub(super) fn total_score<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Score {
    let mut total = Score::default();
    for pair in pairs {
        total.text += pair.score.text;
        total.window += pair.score.window;
        total.late |= pair.score.late;
    }
    total
}

/// Pairs turns with lines, keeping their order. The result has the latest turn first.
///
/// It works back from the last turn, and stops at a turn that somebody else must have typed.
/// `is_newborn` says that the session was born after the agent entered it.
pub(super) fn align(lines: &[TypedLine], turns: &[SeenTurn], is_newborn: bool) -> Vec<Pair> {
    align_as_of(lines, turns, is_newborn, Time::NEVER)
}

/// Like [`align`], where keys are known only up to `horizon`. A turn whose key may still be reported is passed over.
pub(super) fn align_as_of(lines: &[TypedLine], turns: &[SeenTurn], is_newborn: bool, horizon: Time) -> Vec<Pair> {
    let by_text = pair_greedily(lines, turns, is_newborn, horizon, |pair| (pair.has_same_text, pair.score));
    let leaves_turns_unpaired = by_text.last().is_some_and(|earliest| earliest.turn > 0);
    if !leaves_turns_unpaired {
        return by_text;
    }
    // If a text was typed twice and edited the second time, pairing by text gives the later turn to the earlier line.
    let by_time = pair_greedily(lines, turns, is_newborn, horizon, |pair| pair.score.window);
    if by_time.len() > by_text.len() && total_score(&by_time) >= total_score(&by_text) { by_time } else { by_text }
}

/// Gives each turn the unused line with the highest `rank`, or of equal ones the latest.
fn pair_greedily<Rank: Ord>(
    lines: &[TypedLine],
    turns: &[SeenTurn],
    is_newborn: bool,
    horizon: Time,
    rank: fn(&Pair) -> Rank,
) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = Vec::new();
    for (turn_index, turn) in turns.iter().enumerate().rev() {
        if turn.prompt.automatic {
            continue;
        }
        let unused_lines = pairs.last().map_or(lines.len(), |pair| pair.line);
        let fits =
            (0..unused_lines).filter_map(|line_index| fit(lines, line_index, turns, turn_index, is_newborn).ok());
        let best = fits.max_by_key(rank);

        let key_may_be_unreported = pairs.is_empty() && turn.at + EARLY > horizon;
        match best {
            Some(pair) if !key_may_be_unreported || turn_index == 0 || pair.score.window > 0 => pairs.push(pair),
            _ if key_may_be_unreported => continue,
            _ => break,
        }
    }
    pairs
}

/// An error if that line cannot have started that turn.
pub(super) fn fit(
    lines: &[TypedLine],
    line_index: usize,
    turns: &[SeenTurn],
    turn_index: usize,
    is_newborn: bool,
) -> Result<Pair, Exclusion> {
    let line = &lines[line_index];
    let turn = &turns[turn_index];
    let has_same_text = line.submit.digest.is_some() && line.submit.digest == turn.prompt.digest;
    let has_surely_other_text = line.submit.plain && turn.prompt.exact && !has_same_text;
    if line.is_switch() {
        return Err(Exclusion::OnlySwitch);
    }
    if turn.at < line.at - EARLY {
        return Err(Exclusion::TooEarly(Overrun { span: line.at - turn.at, limit: EARLY }));
    }
    if has_surely_other_text {
        return Err(Exclusion::OtherText { logged: turn.prompt.digest.clone(), typed: line.submit.digest.clone() });
    }

    let follows_enter = |time: Time, within: Millis| (line.at - EARLY..=line.at + within).contains(&time);
    let is_born_within = |within: Millis| is_newborn && turn.born.is_some_and(|born| follows_enter(born, within));
    let is_in_window = is_born_within(WINDOW) || (turn.is_dated && follows_enter(turn.at, WINDOW));
    let is_late_birth = is_born_within(LATE) && !line.is_command();
    let may_be_queued = line.is_prompt() && (is_newborn || !turn.is_backlog);
    if !(has_same_text || is_in_window || is_late_birth || may_be_queued) {
        return Err(Exclusion::TooLate(lateness(line, turn, is_newborn)));
    }

    // The same text is evidence only at a time that fits, because people repeat prompts such as "continue".
    let may_be_as_recent = if turn.is_dated { is_newborn && follows_enter(turn.at, LATE) } else { turn.born.is_none() };
    let is_text_evidence = has_same_text && (is_in_window || is_born_within(LATE) || may_be_as_recent);
    let began = match turn.born {
        Some(born) if is_born_within(LATE) => born,
        _ => turn.at,
    };
    Ok(Pair {
        turn: turn_index,
        line: line_index,
        has_same_text,
        score: Score {
            text: is_text_evidence.into(),
            window: is_in_window.into(),
            late: is_late_birth && !is_in_window,
        },
        decidable_at: line.window_ends_at.max(began + EARLY),
    })
}

/// The limit that a turn has missed, if [`fit`] gives it no score with this line.
pub(super) fn lateness(line: &TypedLine, turn: &SeenTurn, is_newborn: bool) -> Lateness {
    let has_same_text = line.submit.digest.is_some() && line.submit.digest == turn.prompt.digest;
    let missed = match turn.born {
        Some(born) if is_newborn && born > line.at => {
            let limit = if line.is_command() && !has_same_text { WINDOW } else { LATE };
            Missed::Birth(Overrun { span: born - line.at, limit })
        }
        _ if turn.is_dated => {
            let limit = if is_newborn && has_same_text { LATE } else { WINDOW };
            Missed::Turn(Overrun { span: turn.at - line.at, limit })
        }
        _ => Missed::Undated,
    };
    Lateness { missed, has_same_text }
}
