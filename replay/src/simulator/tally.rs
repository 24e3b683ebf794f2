//! Counts of what happened in a number of worlds.

use std::collections::BTreeMap;

use paneward_engine::restore::Obstacle;
use paneward_engine::{Decision, DecisionKind};
use serde::{Serialize, Serializer};

use super::excuses::Excuse;
use super::faults::Fault;
use super::kept_turns::Exception;

const FNV_PRIME: u32 = 16_777_619;

/// The kind of a decision, and a detail that may be empty.
type Rule = (&'static str, &'static str);

/// How often a promise applied and was kept, and how often each exception applied instead.
#[derive(Debug, Default, Serialize)]
pub struct Kept {
    pub kept: u64,
    pub exceptions: BTreeMap<Exception, u64>,
}

impl Kept {
    pub(super) fn count(&mut self, exception: Option<Exception>) {
        match exception {
            Some(exception) => *self.exceptions.entry(exception).or_default() += 1,
            None => self.kept += 1,
        }
    }

    pub fn total(&self) -> u64 {
        self.kept + self.exceptions.values().sum::<u64>()
    }

    fn add(&mut self, other: Self) {
        self.kept += other.kept;
        for (exception, count) in other.exceptions {
            *self.exceptions.entry(exception).or_default() += count;
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Tally {
    pub worlds: u64,
    pub events: u64,
    /// The sum of the hashes of all decisions, so it does not depend on the order of the worlds.
    pub fingerprint: u32,
    /// How often each fault occurred.
    pub faults: BTreeMap<Fault, u64>,
    /// Decisions, by kind and by their evidence, outcome or verdict.
    #[serde(serialize_with = "serialize_rules")]
    pub rules: BTreeMap<Rule, u64>,
    /// Running panes that held a session when the faults had stopped, and those of them that were bound to it.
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
    /// Restores in which a pane got back all that it had lost, and those of them that were called OK.
    pub back_whole: u64,
    pub back_whole_and_ok: u64,
    /// Verdicts of OK on a pane that had lost something. One without an excuse fails its world instead.
    pub false_oks: BTreeMap<Excuse, u64>,
    /// Restores into a session that was open in a process which nothing showed to have it.
    pub unseen_second_writers: u64,
    pub repairs: u64,
    /// Turns that ended in a surely bound pane with copies on. They are kept if they are copied within a second.
    pub turns_to_copy: Kept,
    /// Restores of a pane with copies on. They are kept if every turn that had ended is back.
    pub panes_with_turns: Kept,
    /// Stores that were put back from a copy, the panes that were whole again in one, and those that were called OK.
    pub recoveries: u64,
    pub recovered_whole: u64,
    pub recovered_whole_and_ok: u64,
    /// Prompts that scripts sent, those reported as taken, and those of them whose turn had not begun.
    pub sends: u64,
    pub sends_taken: u64,
    pub sends_mistaken: u64,
}

pub(super) fn rule_name((kind, detail): Rule) -> String {
    if detail.is_empty() { kind.to_owned() } else { format!("{kind} {detail}") }
}

fn serialize_rules<S: Serializer>(rules: &BTreeMap<Rule, u64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(rules.iter().map(|(rule, count)| (rule_name(*rule), count)))
}

/// Returns `None` for the kinds of decision that are not counted.
fn rule_of(decision: &Decision) -> Option<Rule> {
    let rule = match &decision.kind {
        DecisionKind::SessionBound { evidence, .. } => ("session.bound", evidence.name()),
        DecisionKind::SessionWithdrawn { .. } => ("session.withdrawn", ""),
        DecisionKind::SessionAmbiguous { .. } => ("session.ambiguous", ""),
        DecisionKind::SessionShared { .. } => ("session.shared", ""),
        DecisionKind::TurnBlocked => ("turn.blocked", ""),
        DecisionKind::TurnEnded { outcome, .. } => ("turn.ended", outcome.name()),
        DecisionKind::SignalLost { .. } => ("signal.lost", ""),
        DecisionKind::SignalRestored => ("signal.restored", ""),
        DecisionKind::AgentLeft { .. } => ("agent.left", ""),
        DecisionKind::PaneDown { .. } => ("pane.down", ""),
        DecisionKind::PaneClosed => ("pane.closed", ""),
        DecisionKind::RestoreHeld { obstacle: Obstacle::NoIdentity, .. } => ("restore.held", "no_identity"),
        DecisionKind::RestoreHeld { obstacle: Obstacle::HeldBy(_), .. } => ("restore.held", "held_by"),
        DecisionKind::RestoreHeld { .. } => ("restore.held", "otherwise"),
        DecisionKind::RestoreEnded { verdict } => ("restore.ended", verdict.name()),
        DecisionKind::VerifyJudged { verdict } => ("verify.judged", verdict.name()),
        DecisionKind::WriteConflict { .. } => ("write.conflict", ""),
        DecisionKind::LinkFound { .. } => ("link.found", ""),
        DecisionKind::LedgerRefused { .. } => ("ledger.refused", ""),
        DecisionKind::LedgerRead { .. } => ("ledger.read", ""),
        DecisionKind::SendTaken { .. } => ("send.taken", ""),
        DecisionKind::SendFailed { .. } => ("send.failed", ""),
        _ => return None,
    };
    Some(rule)
}

fn hash_of(decision: &Decision) -> u32 {
    let json = serde_json::to_vec(decision).expect("it is plain data");
    let mut hash = 0_u32;
    for byte in json {
        hash = (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME);
    }
    hash
}

impl Default for Tally {
    /// Every fault and excuse is listed from the start, so that those that never occur show as 0.
    fn default() -> Self {
        Self {
            worlds: 0,
            events: 0,
            fingerprint: 0,
            faults: Fault::BACKGROUND.into_iter().chain(Fault::PLANNED).map(|fault| (fault, 0)).collect(),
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
            turns_to_copy: Kept::default(),
            panes_with_turns: Kept::default(),
            recoveries: 0,
            recovered_whole: 0,
            recovered_whole_and_ok: 0,
            sends: 0,
            sends_taken: 0,
            sends_mistaken: 0,
            false_oks: Excuse::ALL.into_iter().map(|excuse| (excuse, 0)).collect(),
        }
    }
}

impl Tally {
    pub(super) fn count_fault(&mut self, fault: Fault) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub(super) fn count_decision(&mut self, decision: &Decision) {
        self.fingerprint = self.fingerprint.wrapping_add(hash_of(decision));
        if let Some(rule) = rule_of(decision) {
            *self.rules.entry(rule).or_default() += 1;
        }
    }

    pub fn false_oks(&self) -> u64 {
        self.false_oks.values().sum()
    }

    /// More than 10 in a million worlds is a failure, whatever their excuses.
    pub fn has_too_many_false_oks(&self) -> bool {
        self.false_oks() > 10 * self.worlds.div_ceil(1_000_000)
    }

    /// The faults that never occurred.
    pub fn unreached(&self) -> Vec<Fault> {
        self.faults.iter().filter(|(_, count)| **count == 0).map(|(fault, _)| *fault).collect()
    }

    pub(super) fn add(&mut self, other: Self) {
        for (fault, count) in other.faults {
            *self.faults.entry(fault).or_default() += count;
        }
        for (rule, count) in other.rules {
            *self.rules.entry(rule).or_default() += count;
        }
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
        self.turns_to_copy.add(other.turns_to_copy);
        self.panes_with_turns.add(other.panes_with_turns);
        self.recoveries += other.recoveries;
        self.recovered_whole += other.recovered_whole;
        self.recovered_whole_and_ok += other.recovered_whole_and_ok;
        self.sends += other.sends;
        self.sends_taken += other.sends_taken;
        self.sends_mistaken += other.sends_mistaken;
        for (excuse, count) in other.false_oks {
            *self.false_oks.entry(excuse).or_default() += count;
        }
    }
}
