//! What a driver may ask the engine between steps. Nothing here changes the state.

use super::Engine;
use crate::model::{
    AgentKind, Command, CopyRequest, EndedTurn, HolderId, HostEvent, Millis, PaneName, PaneRecord, PaneView, Process,
    Refusal, Request, SessionId, Time,
};
use crate::rules::restore::snapshots;
use crate::rules::{commands, pane_records, sending, views};
use crate::state::{EARLY, Pane};
use crate::verify::{Judgement, Snapshot};

/// Time and progress.
impl Engine {
    /// The time of the latest event.
    pub fn now(&self) -> Time {
        self.state.now()
    }

    /// When the driver must send a tick, if no other event comes first.
    pub fn deadline(&self) -> Option<Time> {
        self.state.timers.earliest()
    }

    /// The `n` of the latest decision.
    pub fn decided(&self) -> u64 {
        self.state.decided()
    }

    /// Whether there is no pane, and nothing is followed.
    pub fn is_empty(&self) -> bool {
        let state = &self.state;
        state.panes.is_empty() && state.logs.is_empty() && state.folders.is_empty() && state.timers.is_empty()
    }

    /// Whether no pane is waiting for a forced read, or for the last read of an agent that has ended.
    pub fn is_settled(&self) -> bool {
        let is_waiting = |pane: &Pane| pane.reads.is_under_way() || pane.active_run().is_some_and(|run| !run.is_here());
        !self.state.panes.values().any(is_waiting)
    }

    /// Whether no count of messages, and no search for rivals, is outstanding.
    pub fn is_counted(&self) -> bool {
        let mut runs = self.state.panes.values().flat_map(Pane::runs);
        !runs.any(|run| run.messages.is_counting() || run.rivals.is_searching())
    }

    /// Whether nothing waits to be located or filed.
    pub fn is_filed(&self) -> bool {
        self.state.outbox.is_empty() && self.state.links.unanswered().is_empty()
    }
}

/// Panes.
impl Engine {
    pub fn views(&self) -> Vec<PaneView> {
        self.state.visible_panes().map(|pane| views::view_of(&self.state, pane)).collect()
    }

    pub fn view(&self, name: &PaneName) -> Option<PaneView> {
        let pane = self.state.panes.get(name)?;
        if pane.is_hidden() { None } else { Some(views::view_of(&self.state, pane)) }
    }

    /// `None` unless the turn is one of the pane's latest.
    pub fn ended_turn(&self, pane: &PaneName, seq: u64) -> Option<&EndedTurn> {
        self.state.panes.get(pane)?.ended_turns.find(seq)
    }

    pub fn snapshot(&self) -> Snapshot {
        snapshots::of_all_panes(&self.state)
    }

    /// Judges these panes, or all if none is named, against what each was before it last went down.
    pub fn review(&self, names: &[PaneName]) -> Vec<Judgement> {
        snapshots::review(&self.state, names)
    }

    pub fn is_restoring(&self, name: &PaneName) -> bool {
        self.state.panes.get(name).is_some_and(|pane| pane.recovery.is_restoring())
    }

    /// The setting `[park] after`, as the engine was last told it.
    pub fn park_after(&self) -> Option<Millis> {
        self.state.park_after()
    }

    /// The running pane that is bound to a session.
    pub fn pane_of(&self, session: &SessionId) -> Option<&PaneName> {
        self.state.pane_of(session)
    }

    /// The sessions that panes hold, or would be restored with.
    pub fn held_sessions(&self) -> impl Iterator<Item = &SessionId> {
        let runs = self.state.panes.values().flat_map(Pane::runs);
        runs.filter_map(|run| run.session().or(run.session_at_stake()))
    }

    /// The copy to make of a session that no pane is bound to yet, if it has finished a turn whose very text was typed in
    /// a pane that is looking for its session. A binding can take longer than a copy may.
    pub fn copy_before_binding(&self, session: &SessionId) -> Option<CopyRequest> {
        let log = self.state.logs.get(session).filter(|log| log.owner().is_none() && !log.is_sub_agents())?;
        let seekers = self.state.folders.get(log.folder())?.seekers();
        let mut lines =
            seekers.iter().filter_map(|pane| self.state.active_run_in(pane)).flat_map(|run| run.lines.unanswered());
        let has_typed_turn = lines.any(|line| {
            log.unclaimed().iter().any(|turn| {
                let has_same_text = turn.prompt.digest.is_some() && turn.prompt.digest == line.submit.digest;
                let follows_enter = (line.at - EARLY..line.window_ends_at).contains(&turn.born.unwrap_or(turn.at));
                has_same_text && follows_enter && turn.outcome.is_some()
            })
        });
        has_typed_turn.then(|| CopyRequest {
            place: log.folder().clone(),
            session: session.clone(),
            proof: None,
            was_cleared: false,
            lost_proof: None,
            has_had_turn: false,
            is_urgent: true,
            is_at_work: false,
            poll_for: 0,
        })
    }

    /// Whether a command would be obeyed.
    pub fn admit(&self, command: &Command) -> Result<(), Refusal> {
        commands::admit(&self.state, command)
    }

    /// `stem`, or else the first of `stem-2`, `stem-3` and so on that is neither a pane's name nor among `promised`.
    pub fn free_name(&self, stem: &PaneName, promised: &[PaneName]) -> PaneName {
        commands::free_name(&self.state, stem, promised)
    }

    /// Names a new pane. `promised` has the names that were given to panes which have not reported yet.
    pub fn name_pane(
        &self,
        wanted: Option<PaneName>,
        agent: AgentKind,
        promised: &[PaneName],
    ) -> Result<PaneName, Refusal> {
        commands::name_pane(&self.state, wanted, agent, promised)
    }
}

/// Holders.
impl Engine {
    /// The holders that are believed to be alive, with their panes.
    pub fn holders(&self) -> impl Iterator<Item = (&PaneName, &HolderId)> {
        self.panes_with_live_holder().map(|pane| (pane.name(), pane.inbox.holder()))
    }

    fn panes_with_live_holder(&self) -> impl Iterator<Item = &Pane> {
        self.state.panes.values().filter(|pane| !pane.inbox.has_ended())
    }

    /// Whether this holder's directory is still needed.
    pub fn has_holder(&self, holder: &HolderId) -> bool {
        self.state.panes.values().any(|pane| pane.has_holder(holder))
    }

    /// The agents that are believed to be running, each after its pane and its holder.
    pub fn running_agents(&self) -> impl Iterator<Item = (&PaneName, &HolderId, Process)> {
        let panes = self.panes_with_live_holder();
        panes.filter_map(|pane| Some((pane.name(), pane.host.holder(), pane.active_run()?.process())))
    }

    /// The latest holder of a pane, even of a hidden one.
    pub fn holder_of(&self, pane: &PaneName) -> Option<&HolderId> {
        Some(self.state.panes.get(pane)?.host.holder())
    }

    /// The present name of the pane that a report is about. `None` if its holder is unknown.
    pub fn pane_reported_by(&self, event: &HostEvent) -> Option<&PaneName> {
        self.state.pane_with_holder(&event.pane, &event.holder)
    }

    /// Whether this report has been taken already, so that the driver need not journal it again.
    pub fn has_taken(&self, event: &HostEvent) -> bool {
        self.state.panes.get(&event.pane).is_some_and(|pane| pane.inbox.has_taken(event))
    }

    /// The requests that a holder may have missed while it had no connection.
    pub fn requests_missed_by(&self, holder: &HolderId) -> Vec<Request> {
        let Some(pane) = self.panes_with_live_holder().find(|pane| pane.host.holder() == holder) else {
            return Vec::new();
        };
        let mut requests = vec![pane.show_request()];
        requests.extend(sending::unanswered_request(pane));
        requests
    }

    /// What a starting daemon must report of a holder, if its files tell anything that the journal did not.
    ///
    /// `stored` is the pane's own record, and `launched` makes one from the holder's latest launch record.
    pub fn news_of(
        &self,
        holder: &HolderId,
        stored: Option<PaneRecord>,
        launched: impl FnOnce() -> Option<PaneRecord>,
    ) -> Option<PaneRecord> {
        pane_records::news_of(&self.state, holder, stored, launched)
    }
}
