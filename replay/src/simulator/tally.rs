//! What the worlds reached.

use std::collections::BTreeMap;

use paneward_engine::What;
use paneward_engine::restore::Obstacle;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    LateNotification,
    LostNotification,
    RepeatedNotification,
    ReorderedNotification,
    LateReport,
    SlowListing,
    PartialRecord,
    ReusedPid,
    TruncatedLog,
    ReplacedLog,
    FailedResume,
    ClockJump,
    Suspend,
    AgentDeath,
    HolderDeath,
    DaemonDeath,
    MachineDeath,
    Shutdown,
}

impl Fault {
    pub(super) const WEATHER: [Self; 8] = [
        Self::LateNotification,
        Self::LostNotification,
        Self::RepeatedNotification,
        Self::ReorderedNotification,
        Self::LateReport,
        Self::SlowListing,
        Self::PartialRecord,
        Self::ReusedPid,
    ];
    const MISHAPS: [Self; 10] = [
        Self::TruncatedLog,
        Self::ReplacedLog,
        Self::FailedResume,
        Self::ClockJump,
        Self::Suspend,
        Self::AgentDeath,
        Self::HolderDeath,
        Self::DaemonDeath,
        Self::MachineDeath,
        Self::Shutdown,
    ];
}

#[derive(Debug, Serialize)]
pub struct Tally {
    pub worlds: u64,
    pub events: u64,
    /// Changes with any decision, filing or shown state, and with the time of any event.
    pub fingerprint: u32,
    pub faults: BTreeMap<Fault, u64>,
    /// Decisions, by kind and by their evidence, outcome or verdict.
    #[serde(serialize_with = "with_joined_keys")]
    pub rules: BTreeMap<(&'static str, &'static str), u64>,
    /// Running panes that held a conversation when the faults had stopped, and those of them that were bound to it.
    pub panes: u64,
    pub panes_bound: u64,
    pub bindings: u64,
    /// Wrong bindings that no evidence could have told from right ones.
    pub fooled: u64,
    /// Switches that left no sign of where they led, or that they were carried out.
    pub hidden_switches: u64,
    /// Turns that ended in a pane, and those of them that were announced.
    pub turns: u64,
    pub turns_announced: u64,
    /// Verdicts of OK that rested on a fooled inference, or on a past that died unrecorded.
    pub unknowable_losses: u64,
}

fn with_joined_keys<S: serde::Serializer>(rules: &BTreeMap<(&str, &str), u64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(
        rules.iter().map(|((kind, detail), count)| (format!("{kind} {detail}").trim_end().to_owned(), count)),
    )
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            worlds: 0,
            events: 0,
            fingerprint: 0,
            faults: Fault::WEATHER.into_iter().chain(Fault::MISHAPS).map(|fault| (fault, 0)).collect(),
            rules: BTreeMap::new(),
            panes: 0,
            panes_bound: 0,
            bindings: 0,
            fooled: 0,
            hidden_switches: 0,
            turns: 0,
            turns_announced: 0,
            unknowable_losses: 0,
        }
    }
}

impl Tally {
    pub(super) fn fault(&mut self, fault: Fault) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub(super) fn rule(&mut self, what: &What) {
        let rule = match what {
            What::SessionBound { evidence, .. } => ("session.bound", evidence.name()),
            What::SessionWithdrawn { .. } => ("session.withdrawn", ""),
            What::SessionAmbiguous { .. } => ("session.ambiguous", ""),
            What::SessionShared { .. } => ("session.shared", ""),
            What::TurnBlocked => ("turn.blocked", ""),
            What::TurnEnded { outcome, .. } => ("turn.ended", outcome.name()),
            What::SignalLost { .. } => ("signal.lost", ""),
            What::SignalRestored => ("signal.restored", ""),
            What::AgentLeft { .. } => ("agent.left", ""),
            What::PaneDown { .. } => ("pane.down", ""),
            What::PaneClosed => ("pane.closed", ""),
            What::RestoreHeld { obstacle: Obstacle::NoIdentity, .. } => ("restore.held", "no_identity"),
            What::RestoreHeld { obstacle: Obstacle::HeldBy(_), .. } => ("restore.held", "held_by"),
            What::RestoreHeld { .. } => ("restore.held", "otherwise"),
            What::RestoreEnded { verdict } => ("restore.ended", verdict.name()),
            What::VerifyJudged { verdict } => ("verify.judged", verdict.name()),
            What::WriteConflict { .. } => ("write.conflict", ""),
            What::LinkFound { .. } => ("link.found", ""),
            What::LedgerRefused { .. } => ("ledger.refused", ""),
            What::LedgerRead { .. } => ("ledger.read", ""),
            _ => return,
        };
        *self.rules.entry(rule).or_default() += 1;
    }

    pub fn unreached(&self) -> Vec<Fault> {
        self.faults.iter().filter(|(_, count)| **count == 0).map(|(fault, _)| *fault).collect()
    }

    pub(super) fn add(&mut self, other: Self) {
        other.faults.into_iter().for_each(|(fault, count)| *self.faults.entry(fault).or_default() += count);
        other.rules.into_iter().for_each(|(rule, count)| *self.rules.entry(rule).or_default() += count);
        self.worlds += other.worlds;
        self.events += other.events;
        self.fingerprint = self.fingerprint.wrapping_add(other.fingerprint);
        self.panes += other.panes;
        self.panes_bound += other.panes_bound;
        self.bindings += other.bindings;
        self.fooled += other.fooled;
        self.hidden_switches += other.hidden_switches;
        self.turns += other.turns;
        self.turns_announced += other.turns_announced;
        self.unknowable_losses += other.unknowable_losses;
    }
}
