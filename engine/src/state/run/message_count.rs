//! How many messages a run's session must hold, so that a loss shows although the session's id is the same.
//!
//! The expected number never falls because a file shrank. Compactions and rewinds are on record, and their messages
//! are counted as set aside. Where a count cannot show whether something was cut, the count is inconclusive.

use serde::{Deserialize, Serialize};

use super::copy_need::CopyNeed;
use super::expected_history::ExpectedHistory;
use crate::model::{Doubt, Messages, Outcome, Proof, ProofCheck, Time};
use crate::state::followed_log::FollowedLog;
use crate::state::landmark::Landmark;
use crate::state::tolerances::{EARLY, WINDOW};

/// What is known of a turn as it begins.
pub(crate) struct TurnStart {
    /// When its Enter was pressed, which is before its first record.
    pub typed_at: Option<Time>,
    /// A time before the latest of its records that has been read.
    pub written_after: Option<Time>,
    /// It has a prompt of the user's.
    pub has_prompt: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub(crate) struct MessageCount {
    #[serde(skip_serializing_if = "ExpectedHistory::is_unknown")]
    pub history: ExpectedHistory,
    #[serde(skip_serializing_if = "CopyNeed::is_idle")]
    pub copy: CopyNeed,
    latest: Option<Messages>,
    /// The highest count, less what is `lost`.
    #[serde(rename = "owed")]
    highest: Option<Messages>,
    /// How many messages were set aside at the latest readable count.
    set_aside: u64,
    /// The same, when the log was last known to be as it was read. `None` if it still is.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_aside_with_landmark: Option<u64>,
    /// When `highest` last rose.
    #[serde(rename = "owed_since")]
    highest_since: Time,
    /// Messages that went missing before the agent wrote new ones, which do not make up for them.
    lost: u64,
    /// What the latest readable count lacked. It becomes `lost` unless it is put back before the agent works again.
    shortfall: u64,
    /// What the completed turns add up to, in case the agent dies before they are counted.
    announced: u64,
    /// Like `announced`, plus the prompts of turns that did not complete. An agent may take such a prompt back, so its
    /// lack is a doubt and no loss.
    begun: u64,
    /// The fewest messages that damage has hidden at any count. The run never had those.
    hidden_before: Option<u64>,
    /// The open turn has a prompt of the user's.
    is_turn_prompted: bool,
    last_turn_since: Time,
    /// A turn has been open since the latest count.
    has_worked: bool,
    /// The agent has ended or left, so it will store nothing more.
    is_final: bool,
    /// After a command that clears the history in place: how many more turns may begin before the store shows it.
    turns_to_clear: Option<u8>,
    /// The log's latest write came while the agent was at rest.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_written_at_rest: bool,
    /// The log was cut or replaced, and has not been counted since.
    is_log_replaced: bool,
    /// The agent has run on without its host, and its session has not been counted since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_run_unobserved: bool,
    /// Messages may have been cut that no count had seen, or new ones may have made up for them.
    is_inconclusive: bool,
    /// The session lacked messages that it had when a pane last left it. The agent may never have loaded them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_changed_since_left: bool,
    landmark: Option<Landmark>,
    /// A log that was read anew lacked the landmark. A rewind explains that once more messages than this are set aside.
    lacks_landmark: Option<u64>,
    /// How far the log has been read.
    read_until: Option<u64>,
    /// The log was first read late, and ended in mid-turn. That was no cut if the turn goes on to end.
    awaits_end_of_turn: bool,
    /// The log was first read late, and lacked a typed prompt. That was no cut if a turn goes on to begin.
    awaits_start_of_turn: bool,
    /// The log has records that no readable count is known to include.
    has_uncounted_records: bool,
    /// The log has grown since the latest count was asked for.
    has_grown_since_request: bool,
    /// When the first of those records was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    uncounted_since: Option<Time>,
    /// The latest records were counted long after they were read, and no later read has shown that they were the same.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_counted_late: bool,
    /// A restore has repaired the store, or has put something back from the copy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_mended: bool,
    is_counted: bool,
    is_counting: bool,
    /// The store has changed since the latest count was asked for.
    is_stale: bool,
    /// The next count may trust nothing that was read for an earlier one.
    wants_fresh_count: bool,
}

/// What the session is expected to hold.
impl MessageCount {
    /// For a session that has just been bound.
    pub(crate) fn uncounted() -> Self {
        Self { is_stale: true, copy: CopyNeed::stale(), ..Self::default() }
    }

    /// For a session that is bound again. Its turns may be announced anew.
    pub(super) fn into_rebound(self) -> Self {
        let copy = CopyNeed::stale();
        Self { copy, is_stale: true, is_counting: false, is_final: false, announced: 0, begun: 0, ..self }
    }

    /// The latest count. `None` if the store could not be counted.
    pub(crate) fn latest(&self) -> Option<Messages> {
        self.latest
    }

    /// How many messages the session must account for. `None` if it was never counted.
    pub(crate) fn expected(&self) -> Option<u64> {
        let counted = self.highest?.accounted_for().saturating_add(self.lost);
        Some(if self.is_final { counted.max(self.announced) } else { counted })
    }

    /// What the next agent in this session should find there. An agent that works on without some messages settles that.
    pub(crate) fn proof_to_keep(&self) -> Option<&Proof> {
        self.history.proof().filter(|_| self.lost == 0)
    }

    /// Whether the agent has gone, and nothing says what its latest messages were.
    fn has_last_count_failed(&self) -> bool {
        self.is_final && self.has_uncounted_records && self.latest.is_none() && !self.history.is_unknown()
    }

    /// Whether messages are gone that no repair can bring back.
    pub(crate) fn has_lost_messages(&self) -> bool {
        match (self.latest, self.expected()) {
            (Some(latest), Some(expected)) => latest.held() < expected || self.history.is_broken(),
            _ => false,
        }
    }

    /// Whether damage hides messages that the run once had.
    pub(crate) fn has_newly_hidden_messages(&self) -> bool {
        self.latest.is_some_and(|latest| latest.hidden > self.hidden_before.unwrap_or(0))
    }

    /// Whether a new count sets more messages aside than the latest, although the agent has done nothing since.
    pub(crate) fn was_set_aside_at_rest(&self, messages: Messages) -> bool {
        self.was_written_at_rest && !self.has_worked && self.highest.is_some() && messages.set_aside > self.set_aside
    }

    /// Whether a log was replaced by one with the same messages, of which more are set aside. An agent's rewind only
    /// appends, and paneward's takes messages out.
    pub(crate) fn was_set_aside_by_replacement(&self, messages: Messages, check: &ProofCheck) -> bool {
        let Some(earlier) = self.latest else { return false };
        let was_whole = earlier.hidden == 0 && !self.has_lost_messages();
        let has_same_messages = self.history.proof() == Some(&check.proof);
        self.is_log_replaced && was_whole && has_same_messages && messages.set_aside > earlier.set_aside
    }

    pub(crate) fn is_inconclusive(&self) -> bool {
        self.is_inconclusive
    }

    pub(crate) fn may_have_lost_messages(&self) -> bool {
        self.has_lost_messages() || self.has_newly_hidden_messages() || self.is_inconclusive
    }

    pub(super) fn doubt(&self, is_at_work: bool) -> Option<Doubt> {
        if self.highest.is_none() {
            return Some(Doubt::Uncounted);
        }
        let is_up_to_date = !self.is_stale && !self.is_counting;
        let was_never_stored = self.highest.is_some_and(|highest| highest.held() == 0) && self.lost == 0;
        if is_up_to_date && self.announced > 0 && was_never_stored {
            return Some(Doubt::Uncounted);
        }
        if self.has_last_count_failed() {
            return Some(Doubt::Uncounted);
        }
        self.has_sign_of_cut(is_at_work).then_some(Doubt::Rewritten)
    }

    /// Whether a run that has ended has left a sign of a cut, whatever other doubt comes first.
    pub(super) fn may_have_been_cut(&self) -> bool {
        self.has_sign_of_cut(false)
    }

    fn has_sign_of_cut(&self, is_at_work: bool) -> bool {
        let expected = self.expected().unwrap_or(0);
        let lacks_end_of_turn = self.awaits_end_of_turn && (self.is_final || !is_at_work);
        // A rewind takes turns out of the log too, but sets their messages aside on record.
        let lacks_landmark = self.lacks_landmark.is_some_and(|set_aside| self.set_aside <= set_aside);
        // A broken proof shows that loss until it is put back, and the next run looks for the landmark again.
        let lacks_landmark = lacks_landmark && !self.history.is_broken();
        let lacks_prompt = self.awaits_start_of_turn || (self.is_final && expected < self.begun);
        self.is_inconclusive || self.has_changed_since_left || lacks_landmark || lacks_end_of_turn || lacks_prompt
    }

    pub(crate) fn was_mended(&self) -> bool {
        self.was_mended
    }

    pub(crate) fn note_mended(&mut self) {
        self.was_mended = true;
    }

    /// The user accepts the session as it is now.
    pub(crate) fn accept_doubt(&mut self) {
        self.awaits_start_of_turn = false;
        self.awaits_end_of_turn = false;
        self.lacks_landmark = None;
        self.begun = 0;
        self.is_inconclusive = false;
        self.has_changed_since_left = false;
    }

    pub(crate) fn set_changed_since_left(&mut self, has_changed: bool) {
        self.has_changed_since_left = has_changed;
    }
}

/// What the agent does.
impl MessageCount {
    /// When the latest turn was submitted.
    pub(crate) fn last_turn_since(&self) -> Time {
        self.last_turn_since
    }

    pub(crate) fn note_turn_start(&mut self, start: TurnStart) {
        if let Some(submitted) = start.typed_at.or(start.written_after) {
            self.last_turn_since = submitted;
            // A count from after the turn's start may include that turn already, so the turn is not added to it.
            if self.highest_since < submitted && self.turns_to_clear.is_none() {
                let prompt_already_counted = u64::from(start.typed_at.is_none());
                let before_turn = self.expected().unwrap_or(0).saturating_sub(prompt_already_counted);
                self.announced = self.announced.max(before_turn);
                self.begun = self.begun.max(self.announced);
            }
        }
        self.is_inconclusive |= self.is_log_replaced;
        self.awaits_start_of_turn = false;
        self.is_turn_prompted = start.has_prompt;
        self.has_worked = true;
        self.turns_to_clear = self.turns_to_clear.and_then(|turns| turns.checked_sub(1));
    }

    /// `is_saved_whole` says that the agent rewrites its whole history from memory as this turn ends. A completed
    /// turn adds at least `least_messages`.
    pub(crate) fn note_turn_end(&mut self, outcome: Outcome, is_saved_whole: bool, least_messages: u64) {
        self.copy.note_turn_end();
        // A log that is read anew may show a turn again, so an inconclusive count adds nothing.
        let adds_messages = std::mem::take(&mut self.is_turn_prompted) && !self.is_inconclusive;
        if adds_messages && outcome == Outcome::Completed {
            self.announced = self.announced.saturating_add(least_messages);
            self.begun = self.begun.saturating_add(least_messages);
        } else if adds_messages && !is_saved_whole {
            self.begun = self.begun.saturating_add(1);
        }
        // An end that the log does not show is taken for an interruption.
        if std::mem::take(&mut self.awaits_end_of_turn) && outcome == Outcome::Interrupted {
            self.is_inconclusive = true;
        }
        // Saving the whole history has put back whatever was cut.
        if is_saved_whole && outcome == Outcome::Completed {
            self.is_inconclusive = false;
        }
    }

    /// A turn has ended with no further record, so no count follows. The latest may include all of its work.
    pub(crate) fn note_end_without_record(&mut self, is_saved_whole: bool) {
        self.has_worked &= is_saved_whole || self.has_uncounted_records;
    }

    /// The user has cleared the history of an agent that stores it only after its next turn.
    pub(crate) fn note_cleared_in_place(&mut self) {
        self.turns_to_clear = Some(1);
        self.announced = 0;
        self.begun = 0;
    }

    /// The agent has deleted its latest turns on the user's word, and does not say how many. The count starts anew.
    pub(crate) fn note_rewind_without_count(&mut self) {
        self.highest = None;
        self.lost = 0;
        self.shortfall = 0;
        self.announced = 0;
        self.begun = 0;
        self.landmark = None;
        self.lacks_landmark = None;
        self.copy.note_cleared();
    }

    /// The agent has ended, or has left the session.
    pub(crate) fn note_agent_gone(&mut self) {
        self.is_final = true;
        // A count that has failed gets one more try.
        self.is_stale |= self.is_counted && self.latest.is_none() && !self.is_counting;
        self.set_aside_with_landmark.get_or_insert(self.set_aside);
    }

    /// The agent is in the session after all, as when it cancelled a switch.
    pub(crate) fn note_agent_back(&mut self) {
        self.is_final = false;
        // Turns may be announced again as the log is read anew.
        self.announced = 0;
        self.begun = 0;
        self.has_worked = true;
        self.is_stale = true;
        self.copy.note_change();
    }

    /// Also expects what a later run in the same session has found there, or had yet to count.
    pub(crate) fn expect_additions(&mut self, later: &Self) {
        let compared = self.history.proof().zip(later.history.latest_check());
        let is_other_history = compared.is_some_and(|(proof, check)| check.has(proof) == Some(false));
        if is_other_history || self.history.is_broken() || later.has_lost_messages() {
            return;
        }
        self.announced = self.announced.max(later.expected().unwrap_or(0));
        self.is_stale |= later.has_uncounted_records && later.highest.is_some();
    }

    /// Takes over the count of an earlier run of the same process. A count that is under way stays so.
    pub(crate) fn continue_from(&mut self, earlier: Self) {
        *self = Self { is_counting: self.is_counting, has_run_unobserved: true, ..earlier };
        self.note_agent_back();
    }
}

/// Signs that the log may have been cut.
impl MessageCount {
    pub(crate) fn note_possible_cut(&mut self) {
        self.is_inconclusive = true;
    }

    /// `may_have_worked` says that the log may have had records that were never read.
    pub(crate) fn note_lost_log(&mut self, may_have_worked: bool, is_log_the_history: bool) {
        let lacks_announced_turn = self.announced > self.expected().unwrap_or(0);
        // A history that is kept apart may have been cut with its log, and before the late count.
        let may_be_counted_after_cut = self.was_counted_late && !is_log_the_history;
        if may_have_worked || self.lacks_proof() || lacks_announced_turn || may_be_counted_after_cut {
            self.is_inconclusive = true;
        }
        self.is_log_replaced |= is_log_the_history;
        self.set_aside_with_landmark.get_or_insert(self.set_aside);
        self.want_fresh_count();
    }

    /// The log is being read anew. `before_outage` is the count of the pane's earlier run in the same session.
    pub(crate) fn look_for_landmark(&mut self, log: &FollowedLog, before_outage: Option<&Self>) {
        let known = match before_outage {
            Some(earlier) if self.landmark.is_none() => earlier,
            _ => &*self,
        };
        let Some(landmark) = known.landmark.clone() else { return };
        match log.has_landmark(&landmark) {
            Some(true) => self.lacks_landmark = None,
            Some(false) => {
                let may_be_rewound = !log.has_turn_in_place_of(&landmark);
                self.lacks_landmark = Some(if may_be_rewound {
                    known.set_aside_with_landmark.unwrap_or(known.set_aside)
                } else {
                    u64::MAX
                });
                self.landmark = Some(landmark);
            }
            None => {}
        }
    }

    /// The last turn that was read of the log.
    pub(crate) fn landmark(&self) -> Option<&Landmark> {
        self.landmark.as_ref()
    }

    /// Takes the log's last turn as the landmark. One that is missing stays, in case the log is put back.
    pub(crate) fn update_landmark(&mut self, log: &FollowedLog) {
        self.read_until = log.cursor().map(|cursor| cursor.offset).or(self.read_until);
        if self.lacks_landmark.is_none() && !log.is_lost() {
            self.set_aside_with_landmark = None;
        }
        if let Some(last_turn) = log.last_turn()
            && self.lacks_landmark.is_none()
            && self.landmark.as_ref() != Some(last_turn)
        {
            self.landmark = Some(last_turn.clone());
        }
    }

    /// Whether a log that has been read anew is no longer than it was.
    pub(crate) fn has_read_as_far_as(&self, log: &FollowedLog) -> bool {
        log.cursor().is_some_and(|cursor| Some(cursor.offset) <= self.read_until)
    }

    /// The log was first read in mid-turn, and may have been cut there.
    pub(crate) fn await_end_of_turn(&mut self) {
        self.awaits_end_of_turn = true;
    }

    /// The log was first read before its first turn, which may have been cut.
    pub(crate) fn await_start_of_turn(&mut self) {
        self.awaits_start_of_turn = true;
    }

    pub(crate) fn note_logged_end(&mut self) {
        self.awaits_end_of_turn = false;
    }

    /// The next turn has begun, and the open one has no end record.
    pub(crate) fn note_unlogged_end(&mut self) {
        self.is_inconclusive |= std::mem::take(&mut self.awaits_end_of_turn);
    }

    /// Expects the messages that damage hides too, because the damage may be more recent than the agent's start.
    pub(crate) fn expect_hidden_messages(&mut self) {
        self.hidden_before = Some(0);
        self.is_stale |= self.latest.is_some_and(|messages| messages.hidden > 0);
    }
}

/// Asking for counts, and taking them.
impl MessageCount {
    /// Whether any count has been answered, if only with "unknown".
    pub(crate) fn is_counted(&self) -> bool {
        self.is_counted
    }

    /// Whether the session has records that no count has included.
    fn lacks_proof(&self) -> bool {
        self.has_uncounted_records || self.highest.is_none()
    }

    /// Whether the latest records were counted so long after they were read that they may have been cut in between.
    pub(crate) fn was_counted_late(&self) -> bool {
        self.was_counted_late
    }

    /// Whether the driver has yet to answer a request to count.
    pub(crate) fn is_counting(&self) -> bool {
        self.is_counting
    }

    /// There is one count at a time, however fast the store changes.
    pub(crate) fn needs_count(&self) -> bool {
        self.is_stale && !self.is_counting
    }

    pub(crate) fn note_store_changed(&mut self, has_log_grown: bool, now: Time) {
        if has_log_grown {
            self.uncounted_since.get_or_insert(now);
            self.was_counted_late = false;
        }
        self.is_stale = true;
        // The copy does not wait for the count, which may be slow.
        self.copy.note_change();
        self.has_uncounted_records |= has_log_grown;
        self.has_grown_since_request |= has_log_grown;
    }

    pub(crate) fn set_written_at_rest(&mut self, was_written_at_rest: bool) {
        self.was_written_at_rest = was_written_at_rest;
    }

    pub(crate) fn want_fresh_count(&mut self) {
        self.is_stale = true;
        self.wants_fresh_count = true;
    }

    /// Returns whether the count must start afresh.
    pub(crate) fn note_request(&mut self, now: Time) -> bool {
        debug_assert!(!self.is_counting, "the answers to two counts could not be told apart");
        self.is_stale = false;
        self.is_counting = true;
        if self.highest.is_none() {
            self.uncounted_since.get_or_insert(now);
        }
        self.has_grown_since_request = false;
        std::mem::take(&mut self.wants_fresh_count)
    }

    /// The driver that was asked is gone, so the next one must be asked.
    pub(crate) fn forget_request(&mut self) {
        // The log is no longer followed, so nothing will show that the next count is of the records that were read.
        self.is_inconclusive |= self.is_final && self.is_counting && self.lacks_proof();
        self.is_stale |= std::mem::take(&mut self.is_counting);
        self.copy.note_change();
    }

    /// Takes the proof that comes with a count. Call this before [`Self::take_answer`].
    pub(crate) fn take_check(&mut self, check: ProofCheck) {
        let may_be_cleared = self.turns_to_clear.is_some();
        let was_broken = self.history.is_broken();
        if may_be_cleared && self.history.proof().is_some_and(|expected| check.has(expected) == Some(false)) {
            self.copy.note_cleared();
        }
        // The agent's deletion of some messages has left no proof that the others are the same, or are back.
        let is_unwitnessed = self.history.is_outdated_by(&check) && !was_broken;
        let is_revised = self.history.proof().is_some_and(|expected| expected.revisions < check.proof.revisions);
        self.history.take_check(check, may_be_cleared || is_unwitnessed);
        self.is_inconclusive |= is_unwitnessed || (is_revised && was_broken && !self.history.is_broken());
        // What was lost has been put back, so it is among the counted messages again.
        if was_broken
            && !self.history.is_broken()
            && let Some(highest) = &mut self.highest
        {
            highest.loaded = highest.loaded.saturating_add(std::mem::take(&mut self.lost));
            self.shortfall = 0;
        }
    }

    /// Takes the driver's answer, which is `None` if the store could not be counted.
    pub(crate) fn take_answer(&mut self, answer: Option<Messages>, agent: AgentAtCount, now: Time) {
        // What the agent is writing may make up for missing messages before its turn has been read.
        let may_lack_messages = self.is_log_replaced || (self.shortfall > 0 && !agent.saves_history_whole);
        self.is_inconclusive |= may_lack_messages && agent.may_be_writing;
        self.is_counting = false;
        self.is_counted = true;
        self.copy.note_change();
        self.latest = answer;
        // The agent's last records have no proof now, and whatever a later count finds may have taken their place.
        self.is_inconclusive |= answer.is_none() && agent.has_ended && self.lacks_proof();
        let Some(messages) = answer else { return };

        // The proof stays that of the lost history, so nothing would show the loss of what has been saved in its place.
        // Where an agent appends, a count that has fallen short goes on to expect both.
        let expects_only_lost_history = agent.saves_history_whole || (self.shortfall == 0 && self.lost == 0);
        self.is_inconclusive |=
            expects_only_lost_history && self.has_worked && !agent.is_in_turn && self.history.is_broken();
        self.check_delay_of_count(now);
        let is_first_count = self.highest.is_none();
        self.update_highest(messages, agent.saves_history_whole, now);
        // Turns of that time may have gone too, and no copy has those.
        let may_have_lost_messages = is_first_count || self.has_lost_messages();
        self.is_inconclusive |= std::mem::take(&mut self.has_run_unobserved) && may_have_lost_messages;
        self.has_worked = agent.is_in_turn;
        self.has_uncounted_records = self.has_grown_since_request;
        // This count has read the very records that were announced, so it overrules the sum of the turns. A turn may
        // have had no reply, as when a hook refuses it.
        if agent.is_at_rest && !agent.saves_history_whole && !self.is_stale && self.shortfall == 0 {
            self.announced = self.announced.min(self.expected().unwrap_or(0));
            // A session that the agent has left is no longer followed, so it may have been cut before this count.
            if !self.is_final {
                self.begun = self.announced;
            }
        }
    }

    /// A count is a proof of the records that were read only if the log was not replaced in between.
    fn check_delay_of_count(&mut self, now: Time) {
        // A replacement after the late count would have broken its proof, unless it changed nothing.
        self.is_inconclusive |= self.is_log_replaced && self.was_counted_late && !self.history.is_broken();
        let Some(read_at) = self.uncounted_since.take() else { return };
        self.was_counted_late = now - read_at > EARLY;
        // A log that its agent has left is no longer followed, so its replacement would not show.
        self.is_inconclusive |= self.is_final && now - read_at > WINDOW;
        self.uncounted_since = self.has_grown_since_request.then_some(read_at);
    }

    fn update_highest(&mut self, messages: Messages, is_saved_whole: bool, now: Time) {
        self.set_aside = messages.set_aside;
        let mut highest = self.highest.map_or(0, Messages::accounted_for);

        let shows_clearing =
            self.turns_to_clear.is_some() && messages.accounted_for() < highest && messages.hidden == 0;
        if shows_clearing {
            self.highest = Some(messages);
            self.highest_since = now;
            self.lost = 0;
            self.turns_to_clear = None;
            return;
        }

        // Working on makes a shortfall final, unless the agent saves its whole history and so puts it back.
        if self.shortfall > 0 && self.has_worked && !is_saved_whole {
            highest = highest.saturating_sub(self.shortfall);
            self.lost = self.lost.saturating_add(self.shortfall);
            self.highest = Some(Messages { loaded: highest, ..Messages::default() });
        }

        // Messages that damage has hidden since the first count are still expected, however many new ones there are.
        let hidden_before = self.hidden_before.map_or(messages.hidden, |hidden| hidden.min(messages.hidden));
        self.hidden_before = Some(hidden_before);
        let present = messages.held() - hidden_before;
        let has_grown = present > highest;

        // New messages in a log that was replaced may have made up for lost ones.
        if std::mem::take(&mut self.is_log_replaced) && has_grown && self.highest.is_some() {
            self.is_inconclusive = true;
        }
        self.shortfall = highest.saturating_sub(messages.held());
        if has_grown || self.highest.is_none() {
            self.highest = Some(Messages { loaded: present, ..Messages::default() });
            self.highest_since = now;
        }
    }
}

/// What the agent was doing when a count came in.
pub(crate) struct AgentAtCount {
    pub saves_history_whole: bool,
    pub is_in_turn: bool,
    pub has_ended: bool,
    /// It runs, its signal is good, and no turn is open.
    pub is_at_rest: bool,
    /// It has a prompt whose turn has not been seen, or says that it is at work.
    pub may_be_writing: bool,
}
