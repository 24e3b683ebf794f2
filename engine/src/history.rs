//! How many messages a pane's conversation holds, so that a loss shows although the id is the same.

use serde::{Deserialize, Serialize};

use crate::pane::{Occupant, Presence};
use crate::reducer::Step;
use crate::transcript::Messages;
use crate::{Engine, Request, SessionId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct History {
    pub latest: Option<Messages>,
    /// What a restore must bring back.
    pub owed: Option<Messages>,
    /// Some count has been answered, if only with "unknown".
    pub is_counted: bool,
    pub is_counting: bool,
    /// The store has changed since the latest count was asked for.
    pub is_stale: bool,
    pub wants_fresh_count: bool,
    /// The last line submitted was a command, which may have cleared the history on purpose.
    pub follows_command: bool,
}

impl Engine {
    pub fn is_counted(&self) -> bool {
        !self.panes.values().filter_map(|pane| pane.occupant.as_ref()).any(|occupant| occupant.history.is_counting)
    }
}

impl Step<'_> {
    /// One count at a time for each pane, however fast its store changes.
    pub(crate) fn ask_for_count(&mut self, occupant: &mut Occupant) {
        let Some((session, log)) = occupant.session().and_then(|session| self.engine.logs.get_key_value(session))
        else {
            return;
        };
        let history = &mut occupant.history;
        if history.is_stale && !history.is_counting {
            let afresh = std::mem::take(&mut history.wants_fresh_count);
            (history.is_stale, history.is_counting) = (false, true);
            self.request(Request::Count { place: log.place.clone(), session: session.clone(), afresh });
        }
    }

    pub(crate) fn recount(&mut self) {
        for name in self.engine.panes.keys().cloned().collect::<Vec<_>>() {
            self.with_occupant(&name, |_, _, occupant| {
                (occupant.history.is_stale, occupant.history.wants_fresh_count) = (true, true)
            });
        }
    }

    pub(crate) fn counted(&mut self, session: &SessionId, messages: Option<Messages>) {
        let awaits = |occupant: &Occupant| occupant.history.is_counting && occupant.session() == Some(session);
        let owner = self.engine.pane_of(session).and_then(|name| self.engine.panes.get(name)).into_iter();
        // The answer may come after the agent has ended.
        let pane = owner.chain(self.engine.panes.values()).find(|pane| pane.occupant.as_deref().is_some_and(awaits));
        let Some(name) = pane.map(|pane| pane.name.clone()) else { return };
        self.with_pane(&name, |_, pane| {
            let Some(Occupant { history, presence, lost, .. }) = pane.occupant.as_deref_mut() else { return };
            (history.is_counting, history.is_counted, history.latest) = (false, true, messages);
            let has_grown = messages.map(Messages::accounted_for) >= history.owed.map(Messages::accounted_for);
            // An agent may rewrite its own store. Damage, or a change once it has gone, is a loss.
            let is_sound = |it: Messages| it.hidden == 0 && (it.loaded > 0 || history.follows_command);
            if has_grown || *presence == Presence::Here && lost.is_none() && messages.is_some_and(is_sound) {
                history.owed = messages;
            }
        });
    }
}
