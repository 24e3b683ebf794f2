//! The whole state, and the lookups that cross its parts.

use std::collections::BTreeMap;

use super::daemon_times::DaemonTimes;
use super::folder_watch::FolderWatch;
use super::followed_log::FollowedLog;
use super::forgotten_holders::ForgottenHolders;
use super::loan_map::LoanMap;
use super::outbox::Outbox;
use super::pane::Pane;
use super::released_sessions::ReleasedSessions;
use super::run::AgentRun;
use super::snapshot_proofs::SnapshotProofs;
use super::timer_queue::TimerQueue;
use crate::ledger::MAX_REPLAYED_ENTRIES;
use crate::links::Links;
use crate::model::ledger::Fields;
use crate::model::{Evidence, HolderId, Millis, PaneName, SessionFolder, SessionId, Time};

pub(crate) const MAX_PANES: usize = 4096;
/// Many agents that end together cause only one look at the panes without keys in this time.
const KEYLESS_LOOKS_APART: Millis = 1_000;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct State {
    /// The pane that a rule is working on is on loan, so a lookup here finds only the others.
    pub panes: LoanMap<PaneName, Pane>,
    pub logs: LoanMap<SessionId, FollowedLog>,
    pub folders: BTreeMap<SessionFolder, FolderWatch>,
    pub forgotten: ForgottenHolders,
    pub released: ReleasedSessions,
    pub snapshot_proofs: SnapshotProofs,
    pub daemon: DaemonTimes,
    pub links: Links,
    pub outbox: Outbox,
    pub timers: TimerQueue,

    pub(super) now: Time,
    pub(super) decided: u64,
    pub(super) looked_at_keyless_panes: Time,
    /// The lines so far of a ledger that is being read as events.
    pub(super) ledger_lines: Vec<Fields>,
    /// The warnings that the present daemon has given.
    pub(super) warned: Vec<String>,
    /// The setting `[park] after`.
    pub(super) park_after: Option<Millis>,
}

/// The running pane that is bound to a session.
pub(crate) struct Owner<'a> {
    pub pane: &'a PaneName,
    pub evidence: Evidence,
}

impl State {
    /// The time of the latest event. It never goes back.
    pub(crate) fn now(&self) -> Time {
        self.now
    }

    /// The `n` of the latest decision.
    pub(crate) fn decided(&self) -> u64 {
        self.decided
    }

    pub(crate) fn raise_decided(&mut self, n: u64) {
        self.decided = self.decided.max(n);
    }

    /// How long a pane is idle before it is parked unasked. `None` if that is never.
    pub(crate) fn park_after(&self) -> Option<Millis> {
        self.park_after
    }

    pub(crate) fn set_park_after(&mut self, after: Option<Millis>) {
        self.park_after = after;
    }

    /// The panes that the user is shown, by name.
    pub(crate) fn visible_panes(&self) -> impl Iterator<Item = &Pane> {
        self.panes.values().filter(|pane| !pane.is_hidden())
    }

    /// The pane that a holder runs. It is `likely` unless it has been renamed.
    pub(crate) fn pane_with_holder(&self, likely: &PaneName, holder: &HolderId) -> Option<&PaneName> {
        let mut panes = self.panes.get(likely).into_iter().chain(self.panes.values());
        panes.find(|pane| pane.has_holder(holder)).map(Pane::name)
    }

    pub(crate) fn active_run_in(&self, pane: &PaneName) -> Option<&AgentRun> {
        self.panes.get(pane)?.active_run()
    }

    /// The running pane that is bound to a session, even if that pane is on loan.
    pub(crate) fn pane_of(&self, session: &SessionId) -> Option<&PaneName> {
        self.logs.get(session)?.owner()
    }

    /// The running pane that is bound to a session, unless that pane is on loan.
    pub(crate) fn owner_of(&self, session: &SessionId) -> Option<Owner<'_>> {
        let pane = self.panes.get(self.pane_of(session)?)?;
        let evidence = pane.active_run()?.identity.evidence()?;
        Some(Owner { pane: pane.name(), evidence })
    }

    pub(crate) fn bound_log(&self, run: &AgentRun) -> Option<&FollowedLog> {
        self.logs.get(run.session()?)
    }

    pub(crate) fn bound_log_mut(&mut self, run: &AgentRun) -> Option<&mut FollowedLog> {
        self.logs.get_mut(run.session()?)
    }

    pub(crate) fn folder_watch_of(&self, run: &AgentRun) -> Option<&FolderWatch> {
        self.folders.get(run.folder()?)
    }

    /// Each candidate of a folder, with its log.
    pub(crate) fn candidate_logs<'a>(
        &'a self,
        watch: &'a FolderWatch,
    ) -> impl Iterator<Item = (&'a SessionId, &'a FollowedLog)> {
        watch.candidates().iter().filter_map(|session| Some((session, self.logs.get(session)?)))
    }

    /// The agents that keep their sessions in a folder, except the one whose pane is on loan.
    pub(crate) fn runs_in<'a>(&'a self, watch: &'a FolderWatch) -> impl Iterator<Item = &'a AgentRun> {
        watch.members().iter().filter_map(|pane| self.active_run_in(pane))
    }

    /// Changes the name wherever the state has it. The pane must be settled afterwards.
    pub(crate) fn rename_pane(&mut self, from: &PaneName, to: &PaneName) {
        debug_assert!(!self.panes.contains_key(to), "a pane gets only a name that is free");
        let Some(mut pane) = self.panes.remove(from) else { return };
        self.timers.set(&mut pane, None);
        pane.rename(to);
        self.panes.get_or_insert_with(to.clone(), || *pane);
        for watch in self.folders.values_mut() {
            watch.rename_pane(from, to);
        }
        for log in self.logs.values_mut() {
            log.rename_pane(from, to);
        }
    }

    /// Forgets every other pane with its folder and logs, and all that belongs to no pane.
    pub(crate) fn retain_panes(&mut self, keeps: impl Fn(&PaneName) -> bool) {
        let others: Vec<PaneName> = self.panes.keys().filter(|name| !keeps(name)).cloned().collect();
        for name in &others {
            self.panes.remove(name);
            self.timers.remove(name);
        }
        self.folders.retain(|_folder, watch| watch.members().iter().all(&keeps));
        let is_kept = |log: &FollowedLog| log.owner().map_or(self.folders.contains_key(log.folder()), &keeps);
        let other_logs: Vec<SessionId> =
            self.logs.iter().filter(|(_, log)| !is_kept(log)).map(|(session, _)| session.clone()).collect();
        for session in &other_logs {
            self.logs.remove(session);
        }
        self.links = Links::default();
        self.outbox.waiting.clear();
        self.ledger_lines.clear();
    }

    /// Whether the panes without keys may be looked at now. If so, the next look must wait for a while.
    pub(crate) fn allow_look_at_keyless_panes(&mut self) -> bool {
        if self.now - self.looked_at_keyless_panes < KEYLESS_LOOKS_APART {
            return false;
        }
        self.looked_at_keyless_panes = self.now;
        true
    }

    /// Returns false if the present daemon has given this warning already.
    pub(crate) fn note_warning(&mut self, reason: &str) -> bool {
        if self.warned.iter().any(|earlier| earlier == reason) {
            return false;
        }
        self.warned.push(reason.into());
        true
    }

    pub(crate) fn forget_warnings(&mut self) {
        self.warned.clear();
    }

    /// Returns false if the line is dropped because the ledger is too long.
    pub(crate) fn add_ledger_line(&mut self, fields: Fields) -> bool {
        if self.ledger_lines.len() >= MAX_REPLAYED_ENTRIES {
            return false;
        }
        self.ledger_lines.push(fields);
        true
    }

    pub(crate) fn take_ledger_lines(&mut self) -> Vec<Fields> {
        std::mem::take(&mut self.ledger_lines)
    }
}
