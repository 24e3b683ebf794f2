//! paneward's own ledger: a line whenever a conversation starts, dies or is finished in a pane.

use serde::{Deserialize, Serialize};

use crate::filing::Filing;
use crate::identity::Binding;
use crate::pane::{Life, Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::verify::PaneSnapshot;
use crate::{AgentKind, Location, Millis, PaneName, SessionId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Abandoned,
    Completed,
    /// A stub that belongs to a conversation which supersedes another stub already.
    Merged,
}

/// One stretch of one conversation in one pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Stint {
    pub id: String,
    pub is_synthetic: bool,
    pub status: Status,
    pub agent: AgentKind,
    pub pane: PaneName,
    pub cwd: Location,
    pub since: Time,
    pub until: Option<Time>,
    pub turns: u64,
    pub is_restore: bool,
    /// The stub that turns out to have been this conversation.
    pub replaces: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Bookkeeping {
    /// With whether it rests on an inference, and so is not on file yet.
    open: Option<(Stint, bool)>,
    /// What was filed when it went down.
    fallen: Option<Stint>,
    /// The pane's turns that belong to earlier stints.
    filed_turns: u64,
}

impl Bookkeeping {
    pub(crate) fn open_turns(&self, seq: u64) -> u64 {
        seq.saturating_sub(self.filed_turns)
    }
}

/// A line of the ledger, which sums up every stint so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub schema_version: u32,
    pub session_id: String,
    pub status: Status,
    pub agent: AgentKind,
    pub project: Location,
    pub pane: PaneName,
    pub started_at: Time,
    /// `None` while it runs.
    pub completed_at: Option<Time>,
    pub duration_ms: Millis,
    pub turns: u64,
    pub restores: u64,
    #[serde(rename = "_synthetic_session_id", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_synthetic: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<String>,
    /// Of the filing that wrote it, so that one which is repeated adds nothing.
    pub filing: (Time, u64),
}

impl Record {
    pub const VERSION: u32 = 1;

    /// The lines that a stint adds, given the conversation's latest line.
    pub fn after(earlier: Option<Self>, stint: Stint, filing: (Time, u64)) -> Vec<Self> {
        let sum = |figure: fn(&Self) -> u64| earlier.as_ref().map_or(0, figure);
        let stub = earlier.as_ref().and_then(|earlier| earlier.supersedes.clone()).or(stint.replaces.clone());
        let record = Self {
            schema_version: Self::VERSION,
            status: stint.status,
            agent: stint.agent,
            project: stint.cwd,
            pane: stint.pane,
            started_at: earlier.as_ref().map_or(stint.since, |earlier| earlier.started_at.min(stint.since)),
            completed_at: stint.until,
            duration_ms: earlier
                .as_ref()
                .map_or(0, |it| it.duration_ms)
                .saturating_add(stint.until.map_or(0, |until| until - stint.since)),
            turns: sum(|it| it.turns).saturating_add(stint.turns),
            restores: sum(|it| it.restores).saturating_add(stint.is_restore.into()),
            is_synthetic: stint.is_synthetic,
            raw_session_id: stub.clone().or(stint.is_synthetic.then(|| stint.id.clone())),
            session_id: stint.id,
            supersedes: stub,
            filing,
        };
        // A record has one marker.
        let second_stub = stint.replaces.filter(|stub| Some(stub) != record.supersedes.as_ref());
        let merged = second_stub.map(|session_id| Self {
            session_id,
            status: Status::Merged,
            supersedes: None,
            ..record.clone()
        });
        let is_new = earlier.is_none_or(|earlier| earlier.filing < filing);
        merged.into_iter().chain([record]).filter(|_| is_new).collect()
    }
}

impl Pane {
    fn stint(&self, id: String, since: Time) -> Option<Stint> {
        let occupant = self.agent_at_stake()?;
        let (agent, pane, cwd) = (occupant.agent, self.name.clone(), occupant.cwd.clone());
        Some(Stint {
            id,
            is_synthetic: false,
            status: Status::Running,
            agent,
            pane,
            cwd,
            since,
            until: None,
            turns: 0,
            is_restore: false,
            replaces: None,
        })
    }
}

impl Step<'_> {
    pub(crate) fn keep_books(&mut self, pane: &mut Pane) {
        self.note_end_of_agent(pane);
        let binding = pane.agent_at_stake().and_then(|occupant| occupant.binding_at_stake());
        let is_inferred = binding.is_some_and(|binding| binding.evidence.is_inferred());
        let is_down = matches!(pane.life, Life::Down { .. });
        let is_unchanged = |((stint, was_inferred), binding): (&(Stint, bool), &Binding)| {
            stint.id == binding.session.as_str() && *was_inferred == is_inferred && !is_down
        };
        if pane.books.open.as_ref().zip(binding).is_some_and(is_unchanged) {
            return;
        }
        let snapshot = PaneSnapshot::of(&pane.name, pane.agent_at_stake(), &pane.cwd, true);
        let session = snapshot.session.as_ref().map(SessionId::as_str);
        match pane.books.open.take() {
            Some((stint, _)) if is_down => self.close_stint(pane, stint, Status::Abandoned),
            // An inference that was withdrawn was never this pane's conversation.
            Some((stint, true)) if Some(&*stint.id) != session && pane.active().is_some() && stint.until.is_none() => {}
            Some((stint, _)) if Some(&*stint.id) != session => self.close_stint(pane, stint, Status::Completed),
            Some((stint, true)) if !is_inferred => self.open_stint(pane, stint, false),
            open => pane.books.open = open,
        }
        let since = pane.agent_at_stake().map_or(self.now, |occupant| occupant.since);
        let has_ended = pane.agent_at_stake().is_some_and(Occupant::is_retired);
        match (session, &pane.books.fallen) {
            _ if pane.books.open.is_some() || pane.is_on_trial() || pane.life == Life::Closed => {}
            (Some(_), Some(_)) if matches!(pane.life, Life::Ending { .. }) || has_ended && !is_down => {}
            _ if !is_down && pane.occupant.as_ref().is_some_and(|occupant| occupant.may_be_untouched()) => {}
            (Some(session), fallen) if !is_down => {
                let is_restore = fallen.as_ref().is_some_and(|fallen| fallen.id == session);
                let stint = pane.stint(session.into(), since).map(|stint| Stint { is_restore, ..stint });
                stint.into_iter().for_each(|stint| self.open_stint(pane, stint, is_inferred));
            }
            (Some(session), Some(stub)) if stub.is_synthetic => {
                let stint =
                    Stint { id: session.into(), is_synthetic: false, replaces: Some(stub.id.clone()), ..stub.clone() };
                self.file(Filing::Stint(stint.clone()));
                pane.books.fallen = Some(stint);
            }
            (_, None) if is_down && (session.is_some() || snapshot.lacks_identity()) => {
                let stint = pane.stint(session.map_or(format!("synthetic-{}", pane.holder), Into::into), since);
                let stint = stint.map(|stint| Stint { is_synthetic: session.is_none(), ..stint });
                stint.into_iter().for_each(|stint| self.close_stint(pane, stint, Status::Abandoned));
            }
            (None, Some(_)) if !is_down && pane.occupant.is_some() => pane.books.fallen = None,
            _ => {}
        }
    }

    /// An agent may end long before its pane does. One that was cut off is not going to finish.
    fn note_end_of_agent(&mut self, pane: &mut Pane) {
        if !matches!(pane.life, Life::Running | Life::Departed { .. }) {
            return;
        }
        let Some(occupant) = pane.agent_at_stake() else { return };
        let session = occupant.session_at_stake().cloned();
        let was_cut_off = occupant.was_cut_off && !occupant.was_quit && !pane.closing;
        let ended_at = match occupant.presence {
            Presence::Retired { at } => Some(at),
            _ => None,
        };
        let Some((stint, _)) = &mut pane.books.open else { return };
        if session.is_some_and(|session| session.as_str() == stint.id) {
            stint.until = ended_at;
            if was_cut_off && let Some((stint, _)) = pane.books.open.take() {
                self.close_stint(pane, stint, Status::Abandoned);
            }
        }
    }

    fn open_stint(&mut self, pane: &mut Pane, mut stint: Stint, is_inferred: bool) {
        if !is_inferred {
            self.file(Filing::Stint(Stint { until: None, ..stint.clone() }));
            stint.is_restore = false;
        }
        (pane.books.open, pane.books.fallen) = (Some((stint, is_inferred)), None);
    }

    fn close_stint(&mut self, pane: &mut Pane, stint: Stint, status: Status) {
        // Of a power cut, only the last moment before it is known.
        let was_lost = pane.life == Life::Down { exit: None } && self.engine.last_outage > stint.since;
        let until = stint.until.unwrap_or(if was_lost { self.engine.last_outage } else { self.now });
        let stint = Stint { status, until: Some(until), turns: pane.books.open_turns(pane.seq), ..stint };
        pane.books.filed_turns = pane.seq;
        pane.books.fallen = (status == Status::Abandoned).then(|| stint.clone());
        self.file(Filing::Stint(stint));
    }
}
