//! Suggesting sessions for a pane whose own is unknown, for the user to choose from.

use std::collections::BTreeSet;

use paneward_engine::verify::Judgement;
use paneward_engine::{AgentKind, Location, PaneView, SessionId};
use paneward_replay::text::Suggestion;

use crate::stores;

const MAX_SUGGESTIONS: usize = 3;

pub struct Suggester<'a> {
    /// The sessions that some pane is known to hold, which are never suggested.
    taken: BTreeSet<&'a SessionId>,
}

impl<'a> Suggester<'a> {
    pub fn for_panes(panes: &'a [PaneView]) -> Self {
        Self { taken: panes.iter().filter_map(|pane| pane.session.as_ref()).collect() }
    }

    /// A session counts as taken if a pane held it before or after.
    pub fn for_judgements(judgements: &'a [Judgement]) -> Self {
        let mut taken = BTreeSet::new();
        for judgement in judgements {
            taken.extend(&judgement.before.session);
            if let Some(after) = &judgement.after {
                taken.extend(&after.session);
            }
        }
        Self { taken }
    }

    /// The latest free sessions that were started in `cwd`. Without a `home`, the agent's usual one is searched.
    pub fn suggest(&self, agent: AgentKind, home: Option<&Location>, cwd: &Location) -> Vec<Suggestion> {
        let Some(home) = home.cloned().or_else(|| stores::own_home(agent)) else { return Vec::new() };
        let mut suggestions = Vec::new();
        for (session, active) in stores::resumable(agent, &home, cwd) {
            if !self.taken.contains(&session) {
                suggestions.push(Suggestion { session, active });
            }
            if suggestions.len() == MAX_SUGGESTIONS {
                break;
            }
        }
        suggestions
    }
}
