//! A pane's turns. One ends only on the agent's word: silence causes a read, never an end.

use serde::{Deserialize, Serialize};

use super::signal::REATTACH_AFTER;
use crate::identity::{EARLY, Typed, WINDOW, align};
use crate::log::{FILE_CLOCK_LAG, Log, MAX_UNCLAIMED_TURNS, Reading, SeenTurn};
use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::sending::SentTurn;
use crate::{Activity, Batch, Ended, Evidence, Millis, Outcome, Submit, SubmitKind, Time, What};

/// How long the log may lag behind the agent's report that it is idle.
pub(super) const IDLE_GRACE: Millis = 2_000;
/// A turn this quiet gets a forced read.
const QUIET_TURN: Millis = 120_000;
/// Older lines that no turn has matched are forgotten.
const MAX_TYPED: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct OpenTurn {
    /// When it was submitted, or else when it was seen.
    pub since: Time,
    pub announced: Time,
    /// This pane's process is known to run it, and not a second writer of the same log.
    pub ours: bool,
    pub blocked: bool,
}

impl Occupant {
    pub(crate) fn reported(&mut self, activity: Activity, at: Time, shows_keys: bool) {
        // Where no key is seen, setting to work stands in for the Enter.
        let was_idle = self.is(Activity::Idle) || self.is(Activity::Finished);
        let is_logged = self.turn.is_some() || self.unexplained.as_ref().is_some_and(|turn| turn.at >= at - EARLY);
        if !shows_keys
            && was_idle
            && activity == Activity::Working
            && !is_logged
            && self.unanswered().all(|typed| typed.closes <= at)
        {
            let submit = Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None };
            self.typed.drain(..self.typed.len().saturating_sub(MAX_TYPED - 1));
            self.typed.push(Typed { submit, at, closes: at + WINDOW + 1, answered: false });
        }
        // Codex says "idle" a moment after "done", which takes nothing back.
        if !(self.is(activity) || activity == Activity::Idle && self.is(Activity::Finished)) {
            self.activity = Some((activity, at));
        }
        self.ready_at = self.ready_at.or((activity == Activity::Idle).then_some(at));
    }

    /// Lines that were followed by activity in the bound log have steered or joined a turn.
    fn mark_answered(&mut self, active: Time) {
        let is_named = self.binding.as_ref().is_some_and(|binding| binding.evidence > Evidence::Prompt);
        let is_anothers = !is_named && self.unexplained.as_ref().is_some_and(|turn| turn.prompt.exact);
        for typed in self.typed.iter_mut().filter(|typed| self.turn.is_some() || typed.at <= active) {
            if is_anothers && typed.submit.plain {
                // Worth a look elsewhere, but no lost signal if that finds nothing.
                typed.submit.kind = SubmitKind::Choice;
            } else {
                typed.answered = true;
            }
        }
    }

    /// When the open turn is over although its log has no end record.
    fn ends_unlogged(&self, log: &Log) -> Option<Time> {
        let turn = self.turn.as_ref()?;
        let [first, last] = self.interrupts;
        let idle_since = match self.activity {
            Some((Activity::Idle | Activity::Finished, since)) if turn.ours || log.counter.is_answered() => since,
            Some(_) => return None,
            None if log.counter.answer_may_be_last() => log.active,
            // Two Ctrl-C abandon a tool, and the agent says so only by saving its history.
            None => log.saved.filter(|&saved| first >= turn.since && saved >= last - FILE_CLOCK_LAG)?,
        };
        Some(idle_since.max(turn.announced).max(log.active) + IDLE_GRACE)
    }

    pub(crate) fn turn_timeouts(&self, pane: &Pane, log: Option<&Log>) -> impl Iterator<Item = Time> {
        let log = log.filter(|_| !self.is_retired());
        let heard = log.map_or(pane.checked, |log| log.modified.max(pane.checked));
        let retry = log.and_then(|log| if let Reading::Lost { retry } = log.reading { retry } else { None });
        let at_work =
            self.activity.filter(|(it, _)| matches!(it, Activity::Working | Activity::Blocked) && !self.is_retired());
        let busy_since = self.turn.as_ref().map(|turn| turn.announced).or(at_work.map(|(_, since)| since));
        let quiet = busy_since.map(|since| heard.max(since) + QUIET_TURN);
        let lines = self.unanswered().flat_map(|typed| [typed.closes, self.overdue(typed)]);
        let key = log.filter(|_| self.binding.as_ref().is_some_and(|it| !it.caught_up)).and_then(Log::key_due);
        lines.chain(
            [retry, quiet, key, log.and_then(Log::prompt_due), log.and_then(|log| self.ends_unlogged(log))]
                .into_iter()
                .flatten(),
        )
    }
}

impl Step<'_> {
    pub(crate) fn submitted(&mut self, pane: &mut Pane, occupant: &mut Occupant, submit: Submit, at: Time) {
        // That answers a dialog, or searches in a picker. If the dialog had closed unseen, the log will show its text.
        // A sent prompt went to an agent at rest, so a dialog that seems as old is one that it caused.
        if occupant.was_blocked_at(at) && !pane.sent_at(at) {
            let is_kept = submit.kind == SubmitKind::Prompt && submit.plain && occupant.typed.len() < MAX_TYPED;
            return occupant.typed.extend(is_kept.then_some(Typed { submit, at, closes: at, answered: true }));
        }
        occupant.submitted = true;

        occupant.prompted |= submit.kind == SubmitKind::Prompt;
        // Its turn may have been written and cut already.
        let log = occupant.session().and_then(|session| self.engine.log(session));
        if submit.kind == SubmitKind::Prompt && log.is_some_and(|log| log.is_lost()) {
            occupant.history.may_have_been_cut();
        }
        let answered = occupant.turn.is_some();
        let typed = Typed { submit, at, closes: (at + WINDOW).max(self.now) + 1, answered };
        let started = occupant.unexplained.take();
        if !align(std::slice::from_ref(&typed), started.as_slice(), false, self.now).is_empty() {
            occupant.turn.iter_mut().for_each(|turn| turn.ours = true);
            if let Some(turn) = &started {
                let log = occupant.session().and_then(|session| Some((session, self.engine.log(session)?)));
                let sent = SentTurn::new(&typed, turn, log, 0, pane.shows_keys);
                self.note_taken(pane, sent, pane.seq + u64::from(answered));
            }
            return;
        }
        if occupant.typed.len() >= MAX_TYPED {
            occupant.typed.remove(0);
        }
        occupant.typed.push(typed);
        // A new prompt may bring a lost log back.
        let log = occupant.session().and_then(|session| self.engine.logs.get_mut(session));
        if let Some(log) = log.filter(|log| log.reading == Reading::Lost { retry: None }) {
            (log.reading, log.retries) = (Reading::Lost { retry: Some(self.now + REATTACH_AFTER[0]) }, 1);
        }
    }

    pub(crate) fn log_read(&mut self, batch: Batch) {
        let (session, attachment) = (batch.session.clone(), batch.attachment);
        let Some(log) = self.engine.logs.get_mut(&session).filter(|log| log.expects(&batch)) else { return };
        let has_grown = !batch.facts.is_empty();
        let news = log.take(batch, self.now);
        if let Some(version) = news.unsupported {
            if let Some(owner) = log.owner.clone() {
                self.with_occupant(&owner, |_, _, occupant| occupant.has_unlogged_work = true);
            }
            return self.log_lost(&session, attachment, format!("{version} is not a format that paneward can read"));
        }
        match log.owner.clone() {
            Some(owner) => self.with_occupant(&owner, |step, pane, occupant| {
                occupant.history.store_changed(has_grown);
                if news.lacks_first_prompt && occupant.binding.as_ref().is_some_and(|binding| binding.caught_up) {
                    occupant.prompted = true;
                    occupant.history.may_have_been_cut();
                }
                if news.is_end_logged {
                    occupant.history.note_logged_end();
                } else if news.ended == Some(Outcome::Interrupted) {
                    occupant.history.note_unlogged_end();
                }
                news.ended.into_iter().for_each(|outcome| step.end_turn(pane, occupant, outcome));
            }),
            None => {
                log.unclaimed.drain(..log.unclaimed.len().saturating_sub(MAX_UNCLAIMED_TURNS));
                let place = log.place.clone();
                self.stir_armed(&place);
            }
        }
    }

    pub(crate) fn advance_turns(&mut self, pane: &mut Pane, occupant: &mut Occupant) {
        if let Some(mut loan) = occupant.session().and_then(|id| self.engine.logs.lend(id)) {
            let log = &mut *loan.value;
            match log.reading {
                Reading::Lost { retry: Some(time) } if time <= pane.checked => {
                    log.restart(self.now);
                    log.follow(&loan.key).into_iter().for_each(|request| self.request(request));
                    occupant.binding.iter_mut().for_each(|it| (it.caught_up, it.from_birth) = (false, false));
                }
                Reading::Following | Reading::FromEnd => self.take_turns(pane, occupant, log),
                Reading::Lost { .. } | Reading::Starting => {}
            }
            self.engine.logs.take_back(loan);
        }
        self.follow_activity(pane, occupant);
    }

    fn follow_activity(&mut self, pane: &Pane, occupant: &mut Occupant) {
        let (blocked, working) = (occupant.is(Activity::Blocked), occupant.is(Activity::Working));
        let Some(turn) = &mut occupant.turn else { return };
        turn.ours |= blocked || working;
        // Idle after a dialog is a refusal, and the turn's end follows.
        if blocked != turn.blocked && (blocked || working) {
            turn.blocked = blocked;
            self.decide(&pane.name, if blocked { What::TurnBlocked } else { What::TurnResumed });
        }
    }

    /// Announces the log's new turns, as far as they are this pane's.
    fn take_turns(&mut self, pane: &mut Pane, occupant: &mut Occupant, log: &mut Log) {
        let newborn = log.born_since(occupant.since);
        let Some(binding) = &mut occupant.binding else { return };
        (binding.read, binding.is_blank) = (true, !log.has_turns);
        occupant.prompted |= log.has_turns;
        let reattached = log.is_reattached();
        let is_decided = if !binding.caught_up && (log.has_content() || reattached) {
            self.drop_history(pane, occupant, log)
        } else {
            self.test_inference(pane, occupant, log)
        };
        if !is_decided {
            return;
        }
        occupant.history.note_last_turn(log);
        if pane.shows_keys {
            occupant.test_prompt_binding(log);
        }
        if reattached || !log.unclaimed.is_empty() && !occupant.misses_ends {
            log.retries = 0;
            self.regain_signal(pane, occupant);
        }
        let own = log.unclaimed.drain(..occupant.own_turns(log, newborn)).collect();
        self.announce_turns(pane, occupant, log, own, newborn);
        occupant.mark_answered(log.active);
        if occupant.ends_unlogged(log).is_some_and(|time| time <= pane.checked) {
            match log.counter.cut_off().unwrap_or(Outcome::Interrupted) {
                Outcome::Interrupted if occupant.is(Activity::Finished) => {
                    let reason = format!("{} finished a turn, and its log shows no end", occupant.describe(Some(log)));
                    (occupant.turn, occupant.misses_ends) = (None, true);
                    occupant.has_unlogged_work = true;
                    self.lose_signal(pane, occupant, reason);
                }
                outcome => self.end_turn(pane, occupant, outcome),
            }
        }
    }

    fn announce_turns(
        &mut self,
        pane: &mut Pane,
        occupant: &mut Occupant,
        log: &Log,
        turns: Vec<SeenTurn>,
        newborn: bool,
    ) {
        let pairs = align(&occupant.typed, &turns, newborn, Time(i64::MAX));
        occupant.look_for_first_prompt(&turns, &pairs);
        let mut sent = pane.find_sent_turn(occupant, log, &turns, &pairs);
        let count = turns.len();
        if let Some((binding, pair)) = occupant.binding.as_mut().zip(pairs.iter().find(|pair| pair.same_text)) {
            binding.last_match = Some(occupant.typed[pair.typed].at);
        }
        // A second prompt in the same conversation is no coincidence.
        if let Some(binding) = occupant.binding.as_mut().filter(|binding| binding.has_had_turn)
            && pairs.iter().any(|pair| pair.same_text)
        {
            binding.clear_doubt();
        }
        for (index, turn) in turns.into_iter().enumerate() {
            pane.abandon_unended_sends();
            let typed_at = pairs.iter().find(|pair| pair.turn == index).map(|pair| occupant.typed[pair.typed].at);
            let since = typed_at.unwrap_or(turn.at);
            let line = pairs.iter().find(|pair| pair.turn == index).map(|pair| &occupant.typed[pair.typed].submit);
            let is_prompted = line.is_some_and(|line| line.kind == SubmitKind::Prompt)
                || turn.prompt.digest.is_some() && !turn.prompt.automatic;
            // The messages of somebody else's turn do not make up for a loss.
            if typed_at.is_none() && pane.shows_keys && occupant.history.has_lost_messages() {
                occupant.history.may_have_been_cut();
            }
            let is_dated = turn.dated && index + 1 == count;
            occupant.history.turn_began(typed_at, is_dated.then_some(turn.at - WINDOW), is_prompted);
            occupant.turn = Some(OpenTurn { since, announced: self.now, ours: typed_at.is_some(), blocked: false });
            // Where no line was ever submitted, the turn is a second writer's.
            if let Some(binding) = occupant.binding.as_mut().filter(|_| occupant.submitted) {
                binding.has_had_turn = true;
            }
            self.decide(&pane.name, What::TurnBegan);
            if let Some((_, sent)) = sent.take_if(|(sent_index, _)| *sent_index == index) {
                self.note_taken(pane, sent, pane.seq + 1);
            }
            turn.outcome.into_iter().for_each(|outcome| self.end_turn(pane, occupant, outcome));
            occupant.unexplained = Some(turn).filter(|_| typed_at.is_none());
        }
        occupant.typed.drain(..pairs.first().map_or(0, |latest| latest.typed + 1));
    }

    /// The agent has switched conversation. A turn that it left unanswered may run on unseen.
    pub(crate) fn abandon_turn(&mut self, pane: &mut Pane, occupant: &mut Occupant) {
        let log = occupant.session().and_then(|session| self.engine.logs.get(session));
        if log.is_some_and(|log| log.counter.is_answered()) {
            self.cut_turn_off(pane, occupant);
        }
        occupant.turn = None;
    }

    /// The agent has ended, so an open turn will get no end record.
    pub(crate) fn cut_turn_off(&mut self, pane: &mut Pane, occupant: &mut Occupant) {
        let log = occupant.session().and_then(|session| self.engine.logs.get_mut(session));
        let mut outcome = None;
        if let Some(log) = log.filter(|log| log.unclaimed.is_empty()) {
            outcome = log.counter.cut_off();
            log.lacks_last_end |= outcome == Some(Outcome::Interrupted);
        }
        self.end_turn(pane, occupant, outcome.unwrap_or(Outcome::Interrupted));
    }

    fn end_turn(&mut self, pane: &mut Pane, occupant: &mut Occupant, outcome: Outcome) {
        if let Some(turn) = occupant.turn.take() {
            (pane.seq, occupant.interrupts) = (pane.seq.saturating_add(1), Default::default());
            self.decide(&pane.name, What::TurnEnded { seq: pane.seq, outcome });
            occupant.may_have_lost_turn = false;
            let is_saved_whole = occupant.saves_history_whole() && (turn.ours || !pane.shows_keys);
            occupant.history.turn_ended(outcome, is_saved_whole);
            pane.is_unread = !pane.is_focused;
            pane.last_end = Some(Ended { n: self.engine.decided(), at: self.now, outcome });
            if outcome != Outcome::Interrupted && std::mem::take(&mut occupant.misses_ends) {
                self.regain_signal(pane, occupant);
            }
        }
    }
}
