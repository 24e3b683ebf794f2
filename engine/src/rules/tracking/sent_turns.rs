//! Finds the turn that a script's prompt has started, so that the script reads that turn's reply and no other.

use super::matching::Pair;
use crate::model::{Cause, DecisionKind, Digest, PaneFact, Rule, Time, TurnPosition};
use crate::state::{AgentRun, FollowedLog, Pane, SeenTurn, Step, TypedLine};

/// A turn that a sent prompt has started.
pub(super) struct SentTurn {
    typed_at: Time,
    /// The digest that the turn must have when its reply is read.
    digest: Option<Digest>,
    has_other_text: bool,
    /// How many turns follow it among those that are being announced.
    later_turns: usize,
}

impl SentTurn {
    /// `is_only_typist` says that no other line can have started the turn, so other text means that the agent
    /// rewrote it. Otherwise the reply counts only if the turn has the sent text.
    pub(super) fn new(line: &TypedLine, turn: &SeenTurn, later_turns: usize, is_only_typist: bool) -> Self {
        let sent = &line.submit.digest;
        let logged = &turn.prompt.digest;
        let is_logged_as_rewritten = logged.is_some() && !turn.prompt.exact;
        let digest = if is_only_typist || is_logged_as_rewritten { logged } else { sent };
        Self {
            typed_at: line.at,
            digest: digest.clone(),
            has_other_text: turn.prompt.exact && logged != sent,
            later_turns,
        }
    }

    /// Where the turn is in `log`, which is the run's bound log.
    pub(super) fn position(&self, run: &AgentRun, log: &FollowedLog) -> Option<TurnPosition> {
        position(run, log, self.later_turns, self.digest.clone())
    }
}

/// Where a turn is in the run's bound log. `later_turns` follow it among those that are being announced.
pub(super) fn position(
    run: &AgentRun,
    log: &FollowedLog,
    later_turns: usize,
    digest: Option<Digest>,
) -> Option<TurnPosition> {
    Some(TurnPosition {
        place: log.folder().clone(),
        session: run.session()?.clone(),
        cursor: log.cursor()?.clone(),
        later_turns: u32::try_from(later_turns + log.unclaimed().len()).ok()?,
        digest,
    })
}

/// Which of these new turns a sent prompt has started, with its index.
///
/// `pairs` gives a line the latest turn that fits it. A prompt is sent to an idle agent, so it starts the
/// earliest: a later one may have been typed or queued with keys that were not seen.
pub(super) fn find(pane: &Pane, run: &AgentRun, turns: &[SeenTurn], pairs: &[Pair]) -> Option<(usize, SentTurn)> {
    let lines = run.lines.all();
    // A sent line is never plain, which tells it from a user's line of the same millisecond.
    let is_sent = |line: &TypedLine| !line.submit.plain && pane.sends.typed_at(line.at).is_some();
    let own_pair = pairs.iter().rfind(|pair| is_sent(&lines[pair.line]))?;
    let line = &lines[own_pair.line];

    let previous_paired_turn = pairs.iter().map(|pair| pair.turn).filter(|&turn| turn < own_pair.turn).max();
    let first_unpaired = previous_paired_turn.map_or(0, |turn| turn + 1);
    let candidates: Vec<usize> =
        (first_unpaired..=own_pair.turn).filter(|&index| !turns[index].prompt.automatic).collect();
    let with_same_text = candidates.iter().find(|&&index| turns[index].prompt.digest == line.submit.digest);
    let index = *with_same_text.or(candidates.first())?;

    let is_only_typist = pane.shows_keys() && candidates.len() == 1;
    Some((index, SentTurn::new(line, &turns[index], turns.len() - index - 1, is_only_typist)))
}

/// Tells the sender that its prompt has started the turn which ends as `seq`.
pub(super) fn note_taken(step: &mut Step, pane: &mut Pane, turn: &SentTurn, position: Option<TurnPosition>, seq: u64) {
    let Some(prompt) = pane.sends.typed_at(turn.typed_at) else { return };
    pane.sends.note_taken(prompt.ticket, seq, position, turn.has_other_text);
    let why = step.cite(Rule::SendMatched, || [Cause::Pane(pane.name().clone(), PaneFact::Line(turn.typed_at))]);
    step.decide(pane.name(), DecisionKind::SendTaken { seq }, why);
}
