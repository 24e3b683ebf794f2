//! Which of a bound log's turns are the pane's own, and not history or somebody else's.

use crate::identity::{EARLY, LATE, Pair, Score, Typed, WINDOW, align};
use crate::lifecycle::STARTING;
use crate::log::{FILE_CLOCK_LAG, Log, SeenTurn};
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Activity, Engine, Evidence, SubmitKind, Time};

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
        (self.is(Activity::Working) || self.is(Activity::Blocked)) && !self.awaits_turn()
    }

    /// A prompt has been submitted, and its turn has not been seen.
    pub(crate) fn awaits_turn(&self) -> bool {
        self.unanswered().any(|typed| typed.submit.kind == SubmitKind::Prompt)
    }

    /// The log was written after its end, so somebody else may have gone on there.
    fn is_outlived_by(&self, log: &Log) -> bool {
        matches!(self.presence, Presence::Gone { at, .. } if log.modified > at + EARLY)
    }

    /// A stranger may have typed the same text. `history` is the number of turns before the first that was matched.
    fn weigh_first_prompt(&mut self, pane: &Pane, log: &Log, pairs: &[Pair], history: usize) {
        let has_several_open = self.has_several_open();
        let Some((binding, first)) = self.binding.as_mut().zip(pairs.last()) else { return };
        let is_only_match = pairs.iter().filter(|pair| pair.same_text).count() < 2;
        if binding.evidence != Evidence::Prompt || has_several_open || !is_only_match {
            return;
        }
        // An agent that started fresh cannot have a conversation with earlier turns, nor a second conversation.
        let started_fresh = self.fresh && !self.has_switched && pane.shows_keys;
        binding.is_doubtful =
            started_fresh && (history > 0 || !log.born_since(self.since) || self.since > self.started);

        let typed_at = self.typed[first.typed].at;
        let follows_enter = log.born_since(typed_at) && log.born <= Some(typed_at + WINDOW);
        if !follows_enter || !log.was_read_at_birth() {
            binding.fits_badly = true;
            binding.provisional_until = Some(typed_at + LATE);
        }
    }

    /// The pane's prompts reach no turn in its log, and somebody else's do, so its first prompt may have had a twin.
    pub(super) fn test_prompt_binding(&mut self, log: &Log) {
        let Some(binding) = &mut self.binding else { return };
        if binding.evidence != Evidence::Prompt || !self.has_unlogged_work || log.unclaimed.is_empty() {
            return;
        }
        let pairs = align(&self.typed, &log.unclaimed, false, Time(i64::MAX));
        if !pairs.iter().any(|pair| pair.same_text) {
            binding.is_doubtful = true;
        }
    }

    /// The conversation was born of a prompt that its first turn does not have, so that prompt was cut before it was read.
    pub(super) fn look_for_first_prompt(&mut self, turns: &[SeenTurn], pairs: &[Pair]) {
        let Some(born) = turns.first().and_then(|turn| turn.born) else { return };
        let Some(first) = pairs.iter().find(|pair| pair.turn == 0) else { return };
        let gave_birth = |typed: &Typed| {
            typed.submit.kind == SubmitKind::Prompt && (typed.at - FILE_CLOCK_LAG..=typed.at + LATE).contains(&born)
        };
        let is_typed_after_birth = self.typed[first.typed].at > born + FILE_CLOCK_LAG;
        if is_typed_after_birth && self.typed[..first.typed].iter().any(gave_birth) {
            self.history.may_have_been_cut();
        }
    }

    /// On the first read of a log, and when it is read anew: whether it may have lost its end unseen.
    fn look_for_cuts(&mut self, pane: &Pane, log: &Log, pairs: &[Pair], engine: &Engine) {
        if !self.saves_history_whole() {
            let earlier = pane.history_before_outage(self.session());
            self.history.look_for_landmark(log, earlier);
        }
        let is_manual = self.binding.as_ref().is_some_and(|binding| binding.evidence == Evidence::Manual);
        if is_manual || log.is_reattached() {
            return;
        }
        // No agent offers to resume a conversation without a turn.
        let is_resumed = pane.shows_keys && self.host_lost_at.is_none() && log.born < Some(self.since - WINDOW);
        let is_emptied =
            is_resumed && !log.has_turns && log.modified >= self.since && self.since > engine.last_start + STARTING;
        if is_emptied || log.lacks_first_prompt && log.modified >= self.started {
            self.prompted = true;
            self.history.may_have_been_cut();
        }
        let daemon_started = engine.last_start;
        let is_switch_found_at_start = self.has_switched
            && self.started < daemon_started
            && (daemon_started..=daemon_started + STARTING).contains(&self.since);
        let entered = if is_switch_found_at_start { engine.last_outage.max(self.started) } else { self.since };
        let unobserved_since = self.host_lost_at.unwrap_or(entered);
        if log.modified >= unobserved_since {
            self.history.owe_hidden_messages();
        }
        if !log.was_changed_unread(unobserved_since) {
            return;
        }
        // A cut takes the end off a log: a typed prompt then has no turn, or some turn has no end.
        let is_newborn = log.born_since(unobserved_since);
        let typed_prompts = self.typed.iter().filter(|typed| typed.submit.kind == SubmitKind::Prompt).count();
        let logged_prompts = pairs.iter().filter(|pair| log.unclaimed[pair.turn].prompt.digest.is_some()).count();
        let first_own = match pairs.last() {
            _ if is_newborn => 0,
            Some(earliest) => earliest.turn,
            None if self.host_lost_at.is_some() || !pane.shows_keys => log.unclaimed.len().saturating_sub(1),
            None => log.unclaimed.len(),
        };
        let own_turns = &log.unclaimed[first_own..];
        let is_partial = |turn: &SeenTurn| turn.lacks_end || turn.prompt.digest.is_none() && turn.outcome.is_some();
        // Some agents write bookkeeping as they open a conversation, so a change without a turn needs a second sign.
        let has_changed_long_after_birth = is_newborn && log.born < Some(log.modified - LATE);
        let has_sign_of_work = self.is_at_work() || has_changed_long_after_birth;
        let lacks_turn = own_turns.is_empty() && (has_sign_of_work || daemon_started > unobserved_since);
        if logged_prompts < typed_prompts || lacks_turn || own_turns.iter().any(is_partial) {
            self.prompted |= has_sign_of_work;
            self.history.may_have_been_cut();
        } else if log.counter.is_open() {
            self.history.await_end_of_turn();
        }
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
        if pairs.first().is_none_or(|latest| !latest.same_text) {
            // The latest turn's Enter may be yet to come.
            let without_latest = align(&occupant.typed, &log.unclaimed, newborn, self.now);
            if pairs.is_empty() || Score::of(&without_latest).text > Score::of(&pairs).text {
                pairs = without_latest;
            }
        }
        // A log that is read again holds turns that were announced, so a line's mere fitting shows nothing.
        let has_had_turn = occupant.binding.as_ref().is_some_and(|binding| binding.has_had_turn);
        let is_new = |pair: &&Pair| {
            !reattached || pair.same_text || !has_had_turn && log.born_since(occupant.typed[pair.typed].at)
        };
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
        let mut history = match pairs.last() {
            _ if binding.from_birth && newborn => 0,
            Some(earliest) => earliest.turn,
            None => count.saturating_sub(in_progress.into()),
        };
        if !reattached {
            occupant.weigh_first_prompt(pane, log, &pairs, history);
        }
        occupant.look_for_cuts(pane, log, &pairs, self.engine);
        // Holders send their keys again after damage, and the lost steps will have announced those turns.
        let is_announced = |pair: &&Pair| {
            occupant.typed[pair.typed].at <= self.engine.records_damaged_at
                && log.unclaimed[pair.turn].outcome.is_some()
        };
        if let Some(latest) = pairs.iter().find(is_announced).filter(|_| !reattached) {
            history = history.max(latest.turn + 1);
            occupant.typed.drain(..=latest.typed);
        }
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
