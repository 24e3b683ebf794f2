//! How many messages a pane's conversation must hold, so that a loss shows although the id is the same.
//!
//! The expected number never falls because a file did. Compactions and rewinds are on record, and are counted
//! as set aside.

use serde::{Deserialize, Serialize};

use crate::doubt::Doubt;
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::transcript::Messages;
use crate::{Engine, Request, SessionId, Time};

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
    /// When `owed` last rose.
    owed_since: Time,
    /// Messages that went missing before the agent wrote new ones, which do not make up for them.
    lost: u64,
    /// What the latest readable count lacked. It becomes `lost` unless it is put back before the agent works again.
    shortfall: u64,
    /// What the announced turns add up to, in case the agent dies before they are counted.
    announced: u64,
    /// The open turn has a prompt of the user's.
    is_turn_prompted: bool,
    /// When the latest turn was submitted.
    pub last_turn_since: Time,
    /// A turn has been open since the latest count.
    has_worked: bool,
    /// The agent has ended, so it will store nothing more.
    is_final: bool,
    /// After a command that clears the history in place: how many more turns may begin before the store shows it.
    turns_to_clear: Option<u8>,
    /// The log was cut or replaced, and has not been counted since.
    is_log_replaced: bool,
    /// That count was higher than before, so new messages may hide lost ones.
    is_inconclusive: bool,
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

    pub(crate) fn doubt(&self) -> Option<Doubt> {
        if self.is_inconclusive {
            return Some(Doubt::Rewritten);
        }
        self.owed.is_none().then_some(Doubt::Uncounted)
    }

    /// `submitted` is no later than the turn's first record, if that is known.
    pub(crate) fn turn_began(&mut self, submitted: Option<Time>, is_prompted: bool) {
        // A count from after the turn's start may include that turn already.
        if submitted.is_some_and(|time| self.owed_since < time) && self.turns_to_clear.is_none() {
            self.announced = self.announced.max(self.expected().unwrap_or(0));
        }
        self.last_turn_since = submitted.unwrap_or(self.last_turn_since);
        self.is_turn_prompted = is_prompted;
        self.has_worked = true;
        self.turns_to_clear = self.turns_to_clear.and_then(|turns| turns.checked_sub(1));
    }

    pub(crate) fn turn_completed(&mut self) {
        if std::mem::take(&mut self.is_turn_prompted) {
            self.announced = self.announced.saturating_add(MESSAGES_PER_TURN);
        }
    }

    /// The user has cleared the history of an agent that stores it only after its next turn.
    pub(crate) fn cleared_in_place(&mut self) {
        self.turns_to_clear = Some(1);
        self.announced = 0;
    }

    pub(crate) fn log_lost(&mut self, is_log_the_history: bool) {
        self.is_stale = true;
        self.wants_fresh_count = true;
        self.is_log_replaced |= is_log_the_history;
    }

    pub(crate) fn agent_ended(&mut self) {
        self.is_final = true;
    }

    /// The same process goes on, after its host was away.
    pub(crate) fn agent_found_again(&mut self) {
        self.is_final = false;
        self.has_worked = true;
        self.is_stale = true;
    }

    /// The driver that was asked is gone.
    pub(crate) fn forget_request(&mut self) {
        self.is_stale |= std::mem::take(&mut self.is_counting);
    }

    /// The user accepts the conversation as it is now.
    pub(crate) fn accept_doubt(&mut self) {
        self.is_inconclusive = false;
    }

    fn take_count(&mut self, messages: Messages, is_saved_whole: bool, now: Time) {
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
        let has_grown = messages.accounted_for() > owed;
        if std::mem::take(&mut self.is_log_replaced) && has_grown && self.owed.is_some() {
            self.is_inconclusive = true;
        }
        self.shortfall = owed.saturating_sub(messages.held());
        if has_grown || self.owed.is_none() {
            self.owed = Some(messages);
            self.owed_since = now;
        }
    }
}

impl Occupant {
    pub(crate) fn saves_history_whole(&self) -> bool {
        self.agent.profile().is_some_and(|agent| agent.saves_history_whole())
    }

    fn counted(&mut self, messages: Option<Messages>, now: Time) {
        let is_saved_whole = self.saves_history_whole();
        let is_at_rest = self.presence == Presence::Here && self.turn.is_none() && self.lost.is_none();
        let history = &mut self.history;
        history.is_counting = false;
        history.is_counted = true;
        history.latest = messages;
        let Some(messages) = messages else { return };

        history.take_count(messages, is_saved_whole, now);
        history.has_worked = self.turn.is_some();
        // The count has read the very records that were announced. A turn may have had no reply, as when a hook refuses it.
        if is_at_rest && !is_saved_whole && !history.is_stale && history.shortfall == 0 {
            history.announced = history.announced.min(history.expected().unwrap_or(0));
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
        let afresh = std::mem::take(&mut history.wants_fresh_count);
        self.request(Request::Count { place, session, afresh });
    }

    /// Counts every pane's conversation from its start, trusting no notification.
    pub(crate) fn recount(&mut self) {
        for name in self.engine.panes.keys().cloned().collect::<Vec<_>>() {
            self.with_pane(&name, |_, pane| {
                let shows_keys = pane.shows_keys;
                if let Some(occupant) = &mut pane.occupant {
                    occupant.history.is_stale = true;
                    occupant.history.wants_fresh_count = true;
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
