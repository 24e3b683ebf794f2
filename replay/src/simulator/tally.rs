//! What the worlds reached.

use std::collections::BTreeMap;

use paneward_engine::restore::Obstacle;
use paneward_engine::{Decision, What};
use serde::{Deserialize, Serialize};

use super::Excuse;

const FNV_PRIME: u32 = 16_777_619;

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
    FailedCount,
    SlowCount,
    FailedRead,
    FailedListing,
    UnsavedLaunch,
    SlowShutdown,
    LostConnection,
    CorruptRecord,
    FullDisk,
    LostJournal,
    DamagedJournal,
}

impl Fault {
    pub(super) const WEATHER: [Self; 13] = [
        Self::LateNotification,
        Self::LostNotification,
        Self::RepeatedNotification,
        Self::ReorderedNotification,
        Self::LateReport,
        Self::SlowListing,
        Self::PartialRecord,
        Self::ReusedPid,
        Self::FailedCount,
        Self::SlowCount,
        Self::FailedRead,
        Self::FailedListing,
        Self::UnsavedLaunch,
    ];
    const MISHAPS: [Self; 16] = [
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
        Self::SlowShutdown,
        Self::LostConnection,
        Self::CorruptRecord,
        Self::FullDisk,
        Self::LostJournal,
        Self::DamagedJournal,
    ];
}

#[derive(Debug, Serialize)]
pub struct Tally {
    pub worlds: u64,
    pub events: u64,
    /// Changes with any decision.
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
    /// Announced ends of a turn that was not the pane's or was announced before, where no evidence could tell.
    pub turns_misattributed: u64,
    /// Turns that were announced as interrupted when a host was lost, although the agent worked on.
    pub turns_ended_with_host: u64,
    /// Restores of a pane that ended in a verdict.
    pub verdicts: u64,
    /// Those in which a pane got back all that it was owed, and those of them that were called OK.
    pub back_whole: u64,
    pub back_whole_and_ok: u64,
    /// Verdicts of OK on a pane that had lost something. One without an excuse fails its world instead.
    pub false_oks: BTreeMap<Excuse, u64>,
    /// Restores into a conversation that was open in a process which nothing showed to have it.
    pub unseen_second_writers: u64,
    pub repairs: u64,
    /// Prompts that scripts sent, those reported as taken, and those of them whose turn had not begun.
    pub sends: u64,
    pub sends_taken: u64,
    pub sends_mistaken: u64,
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
            turns_ended_with_host: 0,
            turns_misattributed: 0,
            verdicts: 0,
            back_whole: 0,
            back_whole_and_ok: 0,
            unseen_second_writers: 0,
            repairs: 0,
            sends: 0,
            sends_taken: 0,
            sends_mistaken: 0,
            false_oks: Excuse::ALL.into_iter().map(|excuse| (excuse, 0)).collect(),
        }
    }
}

impl Tally {
    pub(super) fn fault(&mut self, fault: Fault) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub(super) fn decision(&mut self, decision: &Decision) {
        let json = serde_json::to_vec(decision).expect("it is plain data");
        let hash = json.iter().fold(0_u32, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(FNV_PRIME));
        self.fingerprint = self.fingerprint.wrapping_add(hash);
        let rule = match &decision.what {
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
            What::SendTaken { .. } => ("send.taken", ""),
            What::SendFailed { .. } => ("send.failed", ""),
            _ => return,
        };
        *self.rules.entry(rule).or_default() += 1;
    }

    pub fn false_oks(&self) -> u64 {
        self.false_oks.values().sum()
    }

    /// More than 10 in a million worlds is a failure, whatever their excuses.
    pub fn has_too_many_false_oks(&self) -> bool {
        self.false_oks() > 10 * self.worlds.div_ceil(1_000_000)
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
        self.turns_ended_with_host += other.turns_ended_with_host;
        self.turns_misattributed += other.turns_misattributed;
        self.verdicts += other.verdicts;
        self.back_whole += other.back_whole;
        self.back_whole_and_ok += other.back_whole_and_ok;
        self.unseen_second_writers += other.unseen_second_writers;
        self.repairs += other.repairs;
        self.sends += other.sends;
        self.sends_taken += other.sends_taken;
        self.sends_mistaken += other.sends_mistaken;
        for (excuse, count) in other.false_oks {
            *self.false_oks.entry(excuse).or_default() += count;
        }
    }
}
