//! What is kept of each pane beside its launch record, so that a lost journal does not lose the pane.

use serde::{Deserialize, Serialize};

use crate::departure::SHELL_OUTLIVES;
use crate::doubt::Doubt;
use crate::history::History;
use crate::identity::Fallback;
use crate::pane::{Intake, Life, Occupant, Pane, Presence};
use crate::reducer::{MAX_PANES, Step};
use crate::{AgentKind, Engine, Evidence, HolderId, Location, Occupancy, PaneName, Process, Request, SessionId, Time};

/// Stored in the journal by position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct PaneRecord {
    /// Empty if the name is not known.
    pub pane: PaneName,
    pub holder: HolderId,
    /// Since when it has been true.
    pub at: Time,
    pub agent: AgentKind,
    pub cwd: Location,
    pub home: Option<Location>,
    pub session: Option<SessionId>,
    pub untouched: bool,
}

impl PaneRecord {
    fn describes(&self, holder: &HolderId, occupant: Option<&Occupant>) -> bool {
        let is_same_agent = match occupant {
            Some(occupant) => {
                self.agent == occupant.agent
                    && self.session.as_ref() == occupant.session_at_stake()
                    && self.untouched == occupant.is_untouched()
                    && self.cwd == occupant.cwd
            }
            None => self.agent == AgentKind::Shell,
        };
        is_same_agent && self.holder == *holder
    }

    /// This record of a shell is too old to say that the agent of that launch has left.
    fn predates(&self, launched: &Self) -> bool {
        launched.agent != AgentKind::Shell && self.at < launched.at + SHELL_OUTLIVES
    }

    /// An agent of which only this record is left.
    fn to_occupant(&self) -> Option<Box<Occupant>> {
        let occupancy = Occupancy {
            agent: self.agent,
            process: Process { pid: 0, start: 0 },
            cwd: self.cwd.clone(),
            home: self.home.clone().filter(|_| self.agent != AgentKind::Shell)?,
            session: None,
            fresh: self.untouched,
        };
        let mut occupant = Box::new(Occupant::new(occupancy, self.at, true));
        occupant.presence = Presence::Retired { at: self.at };
        occupant.prompted = !self.untouched;
        occupant.has_damaged_record = true;
        occupant.fallback = self.to_fallback();
        Some(occupant)
    }

    fn to_fallback(&self) -> Option<Fallback> {
        let session = self.session.clone()?;
        Some(Fallback { session, evidence: Evidence::Assigned, doubt: Some(Doubt::DamagedRecord) })
    }
}

impl Engine {
    /// What a starting daemon must report of a holder, if its files tell anything that the journal did not.
    /// `stored` is the pane's own record, and `launched` makes one from the holder's latest launch record.
    pub fn news_of(
        &self,
        holder: &HolderId,
        stored: Option<PaneRecord>,
        launched: impl FnOnce() -> Option<PaneRecord>,
    ) -> Option<PaneRecord> {
        let known = self.panes.values().find(|pane| pane.has_holder(holder));
        let record = match (stored, known) {
            (Some(stored), _) if self.is_news(&stored) => PaneRecord { holder: holder.clone(), ..stored },
            (_, None) => return launched(),
            (_, Some(pane)) => {
                // The holder may have died between an agent's launch record and the report of that agent.
                let is_lost = pane.life == (Life::Down { exit: None }) && pane.intake.held.is_empty();
                let record = pane.record.as_deref().filter(|record| is_lost && record.agent == AgentKind::Shell)?;
                let launched = launched().filter(|launched| record.predates(launched))?;
                return Some(PaneRecord { pane: pane.name.clone(), at: self.now, ..launched });
            }
        };
        // A full disk may have kept the record of an agent from being written.
        if record.agent == AgentKind::Shell
            && self.has_found_damage()
            && let Some(launched) = launched().filter(|launched| record.predates(launched))
        {
            return Some(PaneRecord { pane: record.pane, at: launched.at.max(record.at), ..launched });
        }
        Some(record)
    }

    fn is_news(&self, record: &PaneRecord) -> bool {
        let is_known = self.panes.get(&record.pane).is_some_and(|pane| pane.has_holder(&record.holder));
        !is_known || self.may_have_missed(record)
    }

    fn may_have_missed(&self, record: &PaneRecord) -> bool {
        record.at > self.last_outage || self.has_found_damage()
    }

    fn has_found_damage(&self) -> bool {
        self.records_damaged_at > Time::default() && self.records_damaged_at >= self.last_start
    }

    /// Every holder whose directory is still needed.
    pub fn has_holder(&self, holder: &HolderId) -> bool {
        self.panes.values().any(|pane| pane.has_holder(holder))
    }

    /// The latest holder of a pane, whether that is shown or not.
    pub fn holder_of(&self, pane: &PaneName) -> Option<&HolderId> {
        self.panes.get(pane).map(|pane| &pane.holder)
    }
}

impl Pane {
    fn has_holder(&self, holder: &HolderId) -> bool {
        self.holder == *holder || self.intake.holder == *holder
    }
}

impl Step<'_> {
    pub(crate) fn keep_record(&mut self, pane: &mut Pane) {
        if pane.life == Life::Closed || pane.found_record.is_some() {
            return;
        }
        let occupant = pane.occupant_to_restore();
        if pane.record.as_ref().is_some_and(|record| record.describes(&pane.holder, occupant)) {
            return;
        }
        let record = Box::new(PaneRecord {
            pane: pane.name.clone(),
            holder: pane.holder.clone(),
            at: self.now,
            agent: occupant.map_or(AgentKind::Shell, |occupant| occupant.agent),
            cwd: occupant.map_or(&pane.cwd, |occupant| &occupant.cwd).clone(),
            home: occupant.map(|occupant| occupant.home.clone()),
            session: occupant.and_then(Occupant::session_at_stake).cloned(),
            untouched: occupant.is_some_and(Occupant::is_untouched),
        });
        self.request(Request::Remember(record.clone()));
        pane.record = Some(record);
    }

    /// The missing steps may have shown another conversation, or a loss that a new count cannot.
    pub(crate) fn records_damaged(&mut self) {
        self.engine.records_damaged_at = self.now;
        for pane in self.engine.panes.values_mut() {
            for occupant in pane.occupants_mut() {
                occupant.has_damaged_record = true;
            }
        }
    }

    /// The record's holder has died, or has sent all its reports.
    pub(crate) fn record_found(&mut self, record: PaneRecord) {
        if self.engine.forgotten.contains(&record.holder) {
            // What is left of a damaged journal may close a pane that was never closed.
            if !self.engine.has_found_damage() || self.engine.panes.contains_key(&record.pane) {
                return self.request(Request::Forget(record.holder));
            }
            self.engine.forgotten.retain(|holder| *holder != record.holder);
        }
        if !self.engine.is_news(&record) {
            return;
        }
        let Some(namesake) = self.engine.panes.get(&record.pane) else {
            return self.add_recorded_pane(record);
        };
        // The journal may have lost the pane's return, with the holder that this record is of.
        let is_of_later_run =
            namesake.intake.ended && namesake.record.as_ref().is_none_or(|known| known.at < record.at);
        if namesake.has_holder(&record.holder) || is_of_later_run {
            return self.with_pane(&record.pane.clone(), |_, pane| pane.found_record = Some(Box::new(record)));
        }
        // Another run of the same pane is known. This one matters only if it had a conversation of its own.
        let known = namesake.occupant_to_restore().and_then(Occupant::session_at_stake);
        let had_other_work = match &record.session {
            Some(session) => Some(session) != known,
            None => record.agent != AgentKind::Shell && !record.untouched,
        };
        if had_other_work && self.engine.may_have_missed(&record) {
            self.add_recorded_pane(record);
        } else {
            self.forget(record.holder);
        }
    }

    fn add_recorded_pane(&mut self, record: PaneRecord) {
        if self.engine.panes.len() >= MAX_PANES {
            return self.warn_once("a pane that the journal has lost is not brought back, as there are too many panes");
        }
        let is_usable = record.pane.is_valid() && !self.engine.panes.contains_key(&record.pane);
        let wanted = is_usable.then(|| record.pane.clone());
        let Ok(name) = self.engine.name_pane(wanted, record.agent, &[]) else { return };

        let pane = self.engine.panes.get_or_insert_with(name.clone(), Pane::default);
        pane.name = name.clone();
        pane.occupant = record.to_occupant();
        pane.intake = Intake { holder: record.holder.clone(), ended: true, ..Intake::default() };
        pane.holder = record.holder;
        pane.cwd = record.cwd;
        pane.life = Life::Ending { exit: None, quit: false };
        self.stir(name);
    }

    pub(crate) fn update_from_record(&mut self, pane: &mut Pane, record: &PaneRecord) {
        if pane.holder != record.holder {
            // That holder's reports have shown that a later one took the pane over.
            if pane.is_running() || self.engine.forgotten.contains(&record.holder) {
                return;
            }
            let earlier = std::mem::replace(&mut pane.holder, record.holder.clone());
            self.forget(earlier);
            pane.intake.holder = record.holder.clone();
        } else if pane.life == Life::Closed {
            return;
        }
        if pane.life == Life::Closed {
            pane.life = Life::Ending { exit: None, quit: false };
            pane.closing = false;
        }
        let is_running = pane.is_running();
        let Some(mut occupant) = pane.occupant.take() else {
            if is_running {
                // The report of that agent is lost, so it may be running still.
                pane.departed = pane.departed.take().or_else(|| {
                    let mut occupant = record.to_occupant()?;
                    occupant.may_be_cut_off = true;
                    Some(occupant)
                });
            } else {
                pane.occupant = record.to_occupant();
            }
            return;
        };
        if occupant.agent != record.agent && occupant.is_retired() {
            pane.occupant = record.to_occupant().or(Some(occupant));
            return;
        }
        let is_confirmed = is_running && occupant.speaks_for_itself();
        let has_other_session = record.session.is_some() && record.session.as_ref() != occupant.session_at_stake();
        if has_other_session && occupant.agent == record.agent && !is_confirmed {
            if occupant.is_retired() {
                occupant.binding = None;
            } else {
                self.withdraw(pane, &mut occupant, "the journal has lost what came after".into());
            }
            occupant.history = History::default();
            occupant.fallback = record.to_fallback();
        }
        occupant.prompted |= !record.untouched;
        occupant.has_damaged_record |= !is_running;
        pane.occupant = Some(occupant);
    }
}
