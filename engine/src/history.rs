//! How many messages a pane's conversation must hold, so that a loss shows although the id is the same.
//!
//! The expected number never falls because a file did. Compactions and rewinds are on record, and are counted
//! as set aside.

use serde::{Deserialize, Serialize};

use crate::Messages;
use crate::doubt::Doubt;
use crate::landmark::Landmark;
use crate::log::Log;
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Engine, Outcome, Request, SessionId, SubmitKind, Time};

/// A prompt and its reply.
const MESSAGES_PER_TURN: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// The latest count. `None` if the store could not be counted.
    pub latest: Option<Messages>,
    /// The highest count, less what is `lost`.
    owed: Option<Messages>,
    /// How many messages were set aside at the latest readable count.
    set_aside: u64,
    /// When `owed` last rose.
    owed_since: Time,
    /// Messages that went missing before the agent wrote new ones, which do not make up for them.
    lost: u64,
    /// What the latest readable count lacked. It becomes `lost` unless it is put back before the agent works again.
    shortfall: u64,
    /// What the announced turns add up to, in case the agent dies before they are counted.
    announced: u64,
    /// The same with the prompts of other turns. An agent may take those back, so their lack is a doubt and no loss.
    begun: u64,
    /// Messages that damage has hidden since the first count, so that the pane never had them.
    hidden_before: Option<u64>,
    /// The open turn has a prompt of the user's.
    is_turn_prompted: bool,
    /// When the latest turn was submitted.
    pub last_turn_since: Time,
    /// A turn has been open since the latest count.
    has_worked: bool,
    /// The agent has ended or left, so it will store nothing more.
    is_final: bool,
    /// After a command that clears the history in place: how many more turns may begin before the store shows it.
    turns_to_clear: Option<u8>,
    /// The log was cut or replaced, and has not been counted since.
    is_log_replaced: bool,
    /// Messages may have been cut that no count had seen, or new ones may have made up for them.
    is_inconclusive: bool,
    pub landmark: Option<Landmark>,
    /// A log that was read anew lacked that turn. A rewind explains that once more messages than this are set aside.
    lacks_landmark: Option<u64>,
    /// The log was first read late, and ended in mid-turn. That was no cut if the turn goes on to end.
    awaits_end_of_turn: bool,
    /// The log has records that no readable count is known to include.
    has_uncounted_records: bool,
    /// It has grown since the latest count was asked for.
    has_grown_since_request: bool,
    /// Some count has been answered, if only with "unknown".
    pub is_counted: bool,
    pub is_counting: bool,
    /// The store has changed since the latest count was asked for.
    pub is_stale: bool,
    wants_fresh_count: bool,
}

impl History {
    /// For a conversation that has just been bound.
    pub(crate) fn uncounted() -> Self {
        Self { is_stale: true, ..Self::default() }
    }

    /// How many messages the conversation must account for. `None` if it was never counted.
    pub(crate) fn expected(&self) -> Option<u64> {
        let counted = self.owed?.accounted_for().saturating_add(self.lost);
        Some(if self.is_final { counted.max(self.announced) } else { counted })
    }

    /// Whether messages are gone that no repair can bring back.
    pub(crate) fn has_lost_messages(&self) -> bool {
        self.latest.zip(self.expected()).is_some_and(|(latest, expected)| latest.held() < expected)
    }

    pub(crate) fn doubt(&self, is_at_work: bool) -> Option<Doubt> {
        let Some(expected) = self.expected() else { return Some(Doubt::Uncounted) };
        let lacks_end_of_turn = self.awaits_end_of_turn && (self.is_final || !is_at_work);
        // A rewind takes turns out of the log, and is on record.
        let lacks_landmark = self.lacks_landmark.is_some_and(|set_aside| self.set_aside <= set_aside);
        if self.is_inconclusive || lacks_landmark || lacks_end_of_turn || self.is_final && expected < self.begun {
            return Some(Doubt::Rewritten);
        }
        None
    }

    /// `typed_at` is before the turn's first record, and `written_at` only before the latest that has been read.
    pub(crate) fn turn_began(&mut self, typed_at: Option<Time>, written_at: Option<Time>, is_prompted: bool) {
        let submitted = typed_at.or(written_at);
        // A count from after the turn's start may include that turn already.
        if submitted.is_some_and(|time| self.owed_since < time) && self.turns_to_clear.is_none() {
            let own_prompt = u64::from(typed_at.is_none());
            self.announced = self.announced.max(self.expected().unwrap_or(0).saturating_sub(own_prompt));
            self.begun = self.begun.max(self.announced);
        }
        self.is_inconclusive |= self.is_log_replaced;
        self.last_turn_since = submitted.unwrap_or(self.last_turn_since);
        self.is_turn_prompted = is_prompted;
        self.has_worked = true;
        self.turns_to_clear = self.turns_to_clear.and_then(|turns| turns.checked_sub(1));
    }

    pub(crate) fn turn_ended(&mut self, outcome: Outcome, is_saved_whole: bool) {
        // A log that is read anew may show a turn again.
        let is_prompted = std::mem::take(&mut self.is_turn_prompted) && !self.is_inconclusive;
        if is_prompted && outcome == Outcome::Completed {
            self.announced = self.announced.saturating_add(MESSAGES_PER_TURN);
            self.begun = self.begun.saturating_add(MESSAGES_PER_TURN);
        } else if is_prompted && !is_saved_whole {
            self.begun = self.begun.saturating_add(1);
        }
        // An end that the log does not show is taken for an interruption.
        self.is_inconclusive |= std::mem::take(&mut self.awaits_end_of_turn) && outcome == Outcome::Interrupted;
        // An agent that saves its whole history from memory has now put back whatever was cut.
        self.is_inconclusive &= !(is_saved_whole && outcome == Outcome::Completed);
    }

    /// The log is being read anew. `earlier` is the history from before an outage, if the pane has just come back.
    pub(crate) fn look_for_landmark(&mut self, log: &Log, earlier: Option<&Self>) {
        let known = earlier.filter(|_| self.landmark.is_none()).unwrap_or(self);
        let Some(landmark) = known.landmark.clone() else { return };
        match log.has_landmark(&landmark) {
            Some(true) => self.lacks_landmark = None,
            Some(false) => {
                let may_be_rewound = !landmark.is_displaced_in(log);
                self.lacks_landmark = Some(if may_be_rewound { known.set_aside } else { u64::MAX });
                self.landmark = Some(landmark);
            }
            None => {}
        }
    }

    /// A landmark that is missing stays the one to look for, in case the log is put back.
    pub(crate) fn note_last_turn(&mut self, log: &Log) {
        if self.lacks_landmark.is_none() && self.landmark != log.last_turn && log.last_turn.is_some() {
            self.landmark.clone_from(&log.last_turn);
        }
    }

    pub(crate) fn note_logged_end(&mut self) {
        self.awaits_end_of_turn = false;
    }

    /// The next turn has begun, and the open one has no end.
    pub(crate) fn note_unlogged_end(&mut self) {
        self.is_inconclusive |= std::mem::take(&mut self.awaits_end_of_turn);
    }

    pub(crate) fn may_have_been_cut(&mut self) {
        self.is_inconclusive = true;
    }

    /// The damage that hides them may be more recent than the agent's start.
    pub(crate) fn owe_hidden_messages(&mut self) {
        self.hidden_before = Some(0);
        self.is_stale |= self.latest.is_some_and(|messages| messages.hidden > 0);
    }

    pub(crate) fn await_end_of_turn(&mut self) {
        self.awaits_end_of_turn = true;
    }

    pub(crate) fn store_changed(&mut self, has_log_grown: bool) {
        self.is_stale = true;
        self.has_uncounted_records |= has_log_grown;
        self.has_grown_since_request |= has_log_grown;
    }

    /// The user has cleared the history of an agent that stores it only after its next turn.
    pub(crate) fn cleared_in_place(&mut self) {
        self.turns_to_clear = Some(1);
        self.announced = 0;
        self.begun = 0;
    }

    pub(crate) fn count_afresh(&mut self) {
        self.is_stale = true;
        self.wants_fresh_count = true;
    }

    pub(crate) fn agent_ended(&mut self) {
        self.is_final = true;
    }

    /// The agent is in the conversation after all, as when its host was only away.
    pub(crate) fn agent_found_again(&mut self) {
        self.is_final = false;
        // Turns may be announced again as the log is read anew.
        self.announced = 0;
        self.begun = 0;
        self.has_worked = true;
        self.is_stale = true;
    }

    /// The driver that was asked is gone.
    pub(crate) fn forget_request(&mut self) {
        self.is_stale |= std::mem::take(&mut self.is_counting);
    }

    /// The user accepts the conversation as it is now.
    pub(crate) fn accept_doubt(&mut self) {
        self.awaits_end_of_turn = false;
        self.lacks_landmark = None;
        self.begun = 0;
        self.is_inconclusive = false;
    }

    fn take_count(&mut self, messages: Messages, is_saved_whole: bool, now: Time) {
        self.set_aside = messages.set_aside;
        let mut owed = self.owed.map_or(0, Messages::accounted_for);
        if self.turns_to_clear.is_some() && messages.accounted_for() < owed && messages.hidden == 0 {
            self.owed = Some(messages);
            self.owed_since = now;
            self.lost = 0;
            self.turns_to_clear = None;
            return;
        }
        // An agent that saves its whole history from memory puts back what was cut.
        if self.shortfall > 0 && self.has_worked && !is_saved_whole {
            owed = owed.saturating_sub(self.shortfall);
            self.lost = self.lost.saturating_add(self.shortfall);
            self.owed = Some(Messages { loaded: owed, ..Messages::default() });
        }
        // Messages that damage has hidden since the first count are still owed, however many new ones there are.
        let hidden_before = self.hidden_before.map_or(messages.hidden, |hidden| hidden.min(messages.hidden));
        self.hidden_before = Some(hidden_before);
        let had = messages.held() - hidden_before;
        let has_grown = had > owed;
        if std::mem::take(&mut self.is_log_replaced) && has_grown && self.owed.is_some() {
            self.is_inconclusive = true;
        }
        self.shortfall = owed.saturating_sub(messages.held());
        if has_grown || self.owed.is_none() {
            self.owed = Some(Messages { loaded: had, ..Messages::default() });
            self.owed_since = now;
        }
    }
}

impl Occupant {
    pub(crate) fn saves_history_whole(&self) -> bool {
        crate::agents::profile(self.agent).is_some_and(|agent| agent.saves_history_whole())
    }

    /// Call it before the open turn and the typed lines are dropped.
    pub(crate) fn note_lost_log(&mut self, shows_keys: bool) {
        let may_have_worked = self.turn.is_some()
            || self.has_unlogged_work
            || self.is_at_work()
            || !shows_keys
            || self.typed.iter().any(|typed| typed.submit.kind != SubmitKind::Command);
        let is_log_the_history = !self.saves_history_whole();
        let history = &mut self.history;
        history.is_inconclusive |= may_have_worked || history.has_uncounted_records || history.owed.is_none();
        history.is_log_replaced |= is_log_the_history;
        history.count_afresh();
    }

    /// Call it before the binding changes.
    pub(crate) fn remember_history(&mut self) {
        let is_worth_keeping = self.history.has_lost_messages() || self.history.is_inconclusive;
        if let Some(session) = self.session().filter(|_| is_worth_keeping) {
            self.earlier_history = Some((session.clone(), self.history.clone()));
        }
    }

    /// Being bound anew does not excuse what a conversation has lost.
    pub(crate) fn start_history_of(&mut self, session: &SessionId) {
        self.history = match self.earlier_history.take_if(|(earlier, _)| earlier == session) {
            Some((_, history)) => History { is_stale: true, is_counting: false, announced: 0, begun: 0, ..history },
            None => History::uncounted(),
        };
    }

    fn counted(&mut self, messages: Option<Messages>, now: Time) {
        let is_saved_whole = self.saves_history_whole();
        let is_at_rest = self.presence == Presence::Here && self.turn.is_none() && self.lost.is_none();
        let awaits_turn = self.awaits_turn() || self.is_at_work();
        let history = &mut self.history;
        history.is_inconclusive |= history.is_log_replaced && awaits_turn;
        history.is_counting = false;
        history.is_counted = true;
        history.latest = messages;
        let Some(messages) = messages else { return };

        history.take_count(messages, is_saved_whole, now);
        history.has_worked = self.turn.is_some();
        history.has_uncounted_records = history.has_grown_since_request;
        // The count has read the very records that were announced. A turn may have had no reply, as when a hook refuses it.
        if is_at_rest && !is_saved_whole && !history.is_stale && history.shortfall == 0 {
            history.announced = history.announced.min(history.expected().unwrap_or(0));
            history.begun = history.announced;
        }
    }

    fn awaits_count_of(&self, session: &SessionId) -> bool {
        self.history.is_counting && self.counted_session() == Some(session)
    }

    fn counted_session(&self) -> Option<&SessionId> {
        self.session().or(self.fallback.as_ref().map(|fallback| &fallback.session))
    }
}

impl Engine {
    /// No count of messages, and no search for rival conversations, is outstanding.
    pub fn is_counted(&self) -> bool {
        let mut occupants = self.panes.values().flat_map(Pane::occupants);
        !occupants.any(|occupant| occupant.history.is_counting || occupant.rival_search.is_outstanding())
    }
}

impl Step<'_> {
    /// One count at a time for each pane, however fast its store changes.
    pub(crate) fn ask_for_count(&mut self, occupant: &mut Occupant) {
        if !occupant.history.is_stale || occupant.history.is_counting {
            return;
        }
        let Some(session) = occupant.counted_session().cloned() else { return };
        let place = self.engine.log(&session).map(|log| &log.place).or(occupant.place.as_ref());
        let Some(place) = place.cloned() else { return };

        let history = &mut occupant.history;
        history.is_stale = false;
        history.is_counting = true;
        history.has_grown_since_request = false;
        let afresh = std::mem::take(&mut history.wants_fresh_count);
        self.request(Request::Count { place, session, afresh });
    }

    /// Counts every pane's conversation from its start, trusting no notification.
    pub(crate) fn recount(&mut self) {
        for name in self.engine.panes.keys().cloned().collect::<Vec<_>>() {
            self.with_pane(&name, |_, pane| {
                let shows_keys = pane.shows_keys;
                if let Some(occupant) = &mut pane.occupant {
                    occupant.history.count_afresh();
                    occupant.search_while_running(shows_keys);
                }
            });
        }
    }

    pub(crate) fn counted(&mut self, session: &SessionId, messages: Option<Messages>) {
        // The answer may come after the agent has ended, or even after its pane has come back.
        let owner = self.engine.pane_of(session).and_then(|name| self.engine.panes.get(name));
        let awaits = |pane: &&Pane| pane.occupants().any(|occupant| occupant.awaits_count_of(session));
        let Some(pane) = owner.into_iter().chain(self.engine.panes.values()).find(awaits) else { return };

        self.with_pane(&pane.name.clone(), |step, pane| {
            if let Some(occupant) = pane.occupants_mut().find(|occupant| occupant.awaits_count_of(session)) {
                occupant.counted(messages, step.now);
            }
        });
    }
}
