//! Which of a bound log's turns are the pane's own, and not history or somebody else's.

use crate::identity::{EARLY, Pair, Score, align};
use crate::log::{Log, SeenTurn};
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Activity, Evidence, SubmitKind, Time};

impl Log {
    pub(super) fn is_reattached(&self) -> bool {
        self.retries > 0 && self.cursor.is_some()
    }

    /// Until when the report of the Enter that started its first turn may be on its way.
    pub(super) fn key_due(&self) -> Option<Time> {
        Some(self.unclaimed.first()?.born? + EARLY)
    }

    /// Until when the latest turn waits for the record with its prompt.
    pub(super) fn prompt_due(&self) -> Option<Time> {
        self.unclaimed.last().filter(|_| self.counter.awaits_prompt()).map(|turn| turn.at + EARLY)
    }
}

impl Occupant {
    /// It is at work, and not on a line that waits for its turn.
    fn works_unprompted(&self) -> bool {
        let awaits_turn = self.unanswered().any(|typed| typed.submit.kind == SubmitKind::Prompt);
        (self.is(Activity::Working) || self.is(Activity::Blocked)) && !awaits_turn
    }

    /// The log was written after its end, so somebody else may have gone on there.
    fn is_outlived_by(&self, log: &Log) -> bool {
        matches!(self.presence, Presence::Gone { at, .. } if log.modified > at + EARLY)
    }

    /// How many of the log's new turns are its own.
    pub(crate) fn own_turns(&self, log: &Log, newborn: bool) -> usize {
        if !self.is_outlived_by(log) {
            return log.unclaimed.len();
        }
        let fit = |count: usize| {
            let pairs = align(&self.typed, &log.unclaimed[..count], newborn, Time(i64::MAX));
            let is_typed = pairs.first().is_some_and(|pair| pair.same_text || !self.typed[pair.typed].answered);
            is_typed.then(|| (Score::of(&pairs), pairs.len()))
        };
        (0..=log.unclaimed.len()).rev().max_by_key(|count| fit(*count)).unwrap_or(0)
    }
}

impl Step<'_> {
    /// On the first read of a conversation. False while the Enter of its first turn may yet be reported.
    pub(super) fn drop_history(&self, pane: &Pane, occupant: &mut Occupant, log: &mut Log) -> bool {
        let (newborn, reattached, count) = (log.born_since(occupant.since), log.is_reattached(), log.unclaimed.len());
        let mut pairs = align(&occupant.typed, &log.unclaimed, newborn, Time(i64::MAX));
        if pairs.is_empty() {
            // The latest turn's Enter may be yet to come.
            pairs = align(&occupant.typed, &log.unclaimed, newborn, self.now);
        }
        // A log that is read again holds turns that were announced, so a line's mere fitting shows nothing.
        let is_new = |pair: &&Pair| !reattached || pair.same_text || log.born_since(occupant.typed[pair.typed].at);
        pairs.truncate(pairs.iter().take_while(is_new).count());
        let is_explained =
            pairs.len() == count || pairs.first().is_some_and(|pair| pair.same_text && pair.turn + 1 == count);
        let may_hear_key = pane.shows_keys && occupant.presence == Presence::Here && log.key_due() > Some(pane.checked);
        let works_unprompted = occupant.works_unprompted();
        let Some(binding) = &mut occupant.binding else { return false };
        let was_resumed = binding.evidence == Evidence::Assigned && log.born <= Some(occupant.since);
        let is_named_late = newborn && !was_resumed && !binding.from_birth && binding.evidence > Evidence::Prompt;
        if is_named_late && may_hear_key && !is_explained {
            return false;
        }
        binding.caught_up = true;
        let is_own = if reattached {
            occupant.lost_a_turn && works_unprompted
        } else {
            binding.evidence == Evidence::Manual || works_unprompted
        };
        let in_progress = log.counter.is_open() && log.modified >= occupant.since && is_own;
        let history = match pairs.last() {
            _ if binding.from_birth && newborn => 0,
            Some(earliest) => earliest.turn,
            None => count.saturating_sub(in_progress.into()),
        };
        log.unclaimed.drain(..history);
        true
    }

    /// New turns confirm an inference or cast doubt on it. False while they must wait.
    pub(super) fn test_inference(&mut self, pane: &Pane, occupant: &mut Occupant, log: &Log) -> bool {
        // A prompt can be queued with a key other than Enter.
        let (is_explained, is_testable) =
            (occupant.works_unprompted(), pane.shows_keys && !occupant.is_outlived_by(log));
        let Some(binding) = occupant.binding.as_mut().filter(|it| it.evidence.is_inferred() && is_testable) else {
            return true;
        };
        if log.prompt_due() > Some(pane.checked) {
            return false;
        }
        let typed_turns = log.unclaimed.iter().filter(|turn| !turn.prompt.automatic).count();
        let pairs = align(&occupant.typed, &log.unclaimed, log.born_since(occupant.since), Time(i64::MAX));
        if !is_explained && pairs.len() < typed_turns {
            binding.doubt.get_or_insert(self.now + EARLY);
            return false;
        }
        binding.doubt = None;
        let was_typed = |turn: &SeenTurn| {
            turn.prompt.digest.is_some() && occupant.typed.iter().any(|typed| typed.submit.digest == turn.prompt.digest)
        };
        if log.unclaimed.iter().any(|turn| was_typed(turn) && !self.has_rival_typist(&log.place, turn)) {
            self.confirm(pane, occupant, Evidence::Prompt);
        }
        true
    }
}
