//! The result of the `simulate` command, as text and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use camino::Utf8Path;
use paneward_support::text::{count, quote, to_json};
use serde_json::json;

use super::faults::Fault;
use super::plan::Plan;
use super::tally::{Tally, rule_name};
use crate::invariants::kind_of;

/// Fewer worlds than this may miss a fault by chance.
const ENOUGH_FOR_EVERY_FAULT: u64 = 1_000;

pub(super) struct Failure {
    /// The seed of the run, which may have had other worlds before the one that failed.
    pub seed: u64,
    /// The plan of the world that failed.
    pub plan: Plan,
    /// Describes the promise that was broken.
    pub broken: String,
}

/// The runs that broke one kind of promise.
struct FailureGroup {
    runs: u64,
    /// The failure with the lowest seed.
    first: Failure,
}

#[derive(Default)]
pub(super) struct Summary {
    pub tally: Tally,
    /// Several worlds ran on one engine, as `--events` asks.
    pub has_shared_engine: bool,
    failures_by_kind: BTreeMap<String, FailureGroup>,
}

impl Summary {
    pub(super) fn add_failure(&mut self, failure: Failure) {
        self.add_group(FailureGroup { runs: 1, first: failure });
    }

    fn add_group(&mut self, added: FailureGroup) {
        let kind = kind_of(&added.first.broken).to_owned();
        let Some(group) = self.failures_by_kind.get_mut(&kind) else {
            self.failures_by_kind.insert(kind, added);
            return;
        };
        group.runs += added.runs;
        if added.first.seed <= group.first.seed {
            group.first = added.first;
        }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.tally.add(other.tally);
        for group in other.failures_by_kind.into_values() {
            self.add_group(group);
        }
        self
    }

    /// The failure with the lowest seed.
    pub(super) fn first_failure(&self) -> Option<&Failure> {
        self.failures_by_kind.values().map(|group| &group.first).min_by_key(|failure| failure.seed)
    }

    fn failed_runs(&self) -> u64 {
        self.failures_by_kind.values().map(|group| group.runs).sum()
    }

    /// The faults that never occurred although there were enough worlds for them.
    fn unreached_faults(&self) -> Vec<Fault> {
        if self.tally.worlds < ENOUGH_FOR_EVERY_FAULT {
            return Vec::new();
        }
        let mut unreached = self.tally.unreached();
        // These faults replace the engine, so worlds that share one skip them.
        if self.has_shared_engine {
            unreached.retain(|fault| !matches!(fault, Fault::FullDisk | Fault::LostJournal | Fault::DamagedJournal));
        }
        unreached
    }

    pub(super) fn is_ok(&self) -> bool {
        self.failures_by_kind.is_empty() && self.unreached_faults().is_empty() && !self.tally.has_too_many_false_oks()
    }

    pub(super) fn print_json(&self, corpus: Option<&Utf8Path>, out: &mut dyn Write) -> io::Result<()> {
        let failure = self.first_failure().map(|failure| json!({"seed": failure.seed, "broken": failure.broken}));
        let report = json!({
            "ok": self.is_ok(),
            "failures": self.failed_runs(),
            "failure": failure,
            "corpus": corpus,
            "unreached": self.unreached_faults(),
            "reached": self.tally,
        });
        writeln!(out, "{}", to_json(&report))
    }

    /// `min_events` is the value of `--events`, which the command that reproduces a failure needs too.
    pub(super) fn print_text(&self, corpus: Option<&Utf8Path>, min_events: u64, out: &mut dyn Write) -> io::Result<()> {
        print_coverage(&self.tally, out)?;
        print_copies(&self.tally, out)?;
        print_rates(&self.tally, out)?;
        for fault in self.unreached_faults() {
            writeln!(out, "Never reached: {}", fault_name(fault))?;
        }
        if self.failures_by_kind.len() > 1 {
            writeln!(out, "Promises broken")?;
            for (kind, group) in &self.failures_by_kind {
                writeln!(out, "{:>12}  {kind}, first with seed {}", group.runs, group.first.seed)?;
            }
        }

        if let Some(Failure { seed, broken, .. }) = self.first_failure() {
            let events_option = if min_events > 0 { format!(" --events {min_events}") } else { String::new() };
            writeln!(out, "{} failed. The first broke a promise with {broken}", count(self.failed_runs(), "run"))?;
            writeln!(out, "`paneward simulate --seed {seed}{events_option}` reproduces it.")?;
        } else if self.tally.has_too_many_false_oks() {
            writeln!(out, "That is more than 10 false OKs in a million worlds.")?;
        } else {
            writeln!(out, "Every promise held.")?;
        }
        if let Some(corpus) = corpus {
            writeln!(out, "`paneward replay {}` tells its story.", quote(corpus.as_str()))?;
        }
        Ok(())
    }
}

/// The fault's serde name, as words.
fn fault_name(fault: Fault) -> String {
    to_json(&fault).replace('"', "").replace('_', " ")
}

fn share(part: u64, whole: u64) -> String {
    let percent = 100.0 * part as f64 / whole.max(1) as f64;
    format!("{part} of {whole} ({percent:.2}%)")
}

fn print_coverage(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "Faults reached")?;
    for (fault, times) in &tally.faults {
        writeln!(out, "{times:>12}  {}", fault_name(*fault))?;
    }
    writeln!(out, "Rules reached")?;
    for (rule, times) in &tally.rules {
        writeln!(out, "{times:>12}  {}", rule_name(*rule))?;
    }
    writeln!(out, "\n{}, {}.", count(tally.worlds, "world"), count(tally.events, "event"))
}

fn print_copies(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let promises = [
        ("Turns of bound panes that were copied within a second", &tally.turns_to_copy),
        ("Panes with copies that came back with every turn that had ended", &tally.panes_with_turns),
    ];
    for (label, promise) in promises {
        writeln!(out, "{label}: {}", share(promise.kept, promise.total()))?;
        for (exception, times) in &promise.exceptions {
            writeln!(out, "{times:>12}  {}", to_json(exception).replace('"', ""))?;
        }
    }
    writeln!(out, "Transcripts put back from a copy: {}", tally.recoveries)?;
    let called_ok = share(tally.recovered_whole_and_ok, tally.recovered_whole);
    writeln!(out, "Panes that a copy made whole and that were called OK: {called_ok}")
}

fn print_rates(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let rows = [
        ("Panes bound when the faults stopped", share(tally.panes_bound, tally.panes)),
        ("Turns announced", share(tally.turns_announced, tally.turns)),
        ("Turn ends that were repeated, or were not the pane's", share(tally.turns_misattributed, tally.turns)),
        ("Turns called interrupted because their host was lost", tally.turns_ended_with_host.to_string()),
        ("Wrong bindings that no evidence could tell", share(tally.fooled, tally.bindings)),
        ("Switches that no evidence could show", tally.hidden_switches.to_string()),
        ("Sent prompts reported as taken", share(tally.sends_taken, tally.sends)),
        ("Of those, taken for another turn", share(tally.sends_mistaken, tally.sends_taken)),
        ("Transcripts repaired by a restore", tally.repairs.to_string()),
        ("Restores beside a writer that nothing showed", share(tally.unseen_second_writers, tally.verdicts)),
        ("Panes that came back whole and were called OK", share(tally.back_whole_and_ok, tally.back_whole)),
        ("False OKs that no evidence could tell", tally.false_oks().to_string()),
    ];
    for (label, value) in rows {
        writeln!(out, "{label}: {value}")?;
    }
    for (excuse, times) in &tally.false_oks {
        writeln!(out, "{times:>12}  {}", excuse.name())?;
    }
    Ok(())
}
