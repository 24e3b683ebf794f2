//! The `simulate` command.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroU64;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Engine;
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::{count, quote, to_json};
use rayon::prelude::*;
use serde_json::json;

use super::world::Sink;
use super::{Plan, Tally};
use crate::corpus::Recorder;
use crate::invariants::kind_of;
use crate::{Entry, Error};

/// Fewer worlds than this may miss a fault by chance.
const ENOUGH_FOR_EVERY_FAULT: u64 = 1_000;
/// Saved beside a corpus of one world.
const PLAN: &str = "world.json";

#[derive(clap::Args)]
pub struct Options {
    /// The first run's seed
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How many seeds to run, counting up from there
    #[arg(long, default_value = "1")]
    pub runs: NonZeroU64,
    /// Let world follow world on one engine, until each run has this many events
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub events: u64,
    /// Save the failure, or else the first run, as a corpus
    #[arg(long, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
    /// Run a saved world.json in place of a seed's world
    #[arg(long, value_name = "FILE", conflicts_with_all = ["runs", "events"])]
    pub world: Option<Utf8PathBuf>,
    #[arg(long)]
    pub json: bool,
}

struct Failure {
    seed: u64,
    plan: Plan,
    broken: String,
}

#[derive(Default)]
struct Summary {
    tally: Tally,
    /// For each kind of failure: how many runs had it, and the one with the lowest seed.
    failures: BTreeMap<String, (u64, Failure)>,
}

impl Summary {
    fn add_failures(&mut self, runs: u64, failure: Failure) {
        let kind = kind_of(&failure.broken).to_owned();
        let merged = match self.failures.remove(&kind) {
            Some((earlier_runs, earlier)) if earlier.seed < failure.seed => (earlier_runs + runs, earlier),
            Some((earlier_runs, _)) => (earlier_runs + runs, failure),
            None => (runs, failure),
        };
        self.failures.insert(kind, merged);
    }

    fn merge(mut self, other: Self) -> Self {
        self.tally.add(other.tally);
        for (runs, failure) in other.failures.into_values() {
            self.add_failures(runs, failure);
        }
        self
    }
}

/// One seed's worlds.
fn run_seed(seed: u64, first: Plan, events: u64, tally: &mut Tally, mut sink: Sink) -> Result<(), Failure> {
    let (mut engine, mut seeds, end) =
        (Engine::default(), fastrand::Rng::with_seed(!seed), tally.events.saturating_add(events));
    let mut plan = first;
    loop {
        if let Err(broken) = plan.run_on(&mut engine, events > 0, tally, sink.as_mut().map(|sink| &mut **sink as _)) {
            return Err(Failure { seed, plan, broken });
        }
        if tally.events >= end {
            return Ok(());
        }
        plan = Plan::of(seeds.u64(..));
    }
}

fn save(directory: &Utf8Path, seed: u64, plan: Plan, events: u64) -> Result<(), Error> {
    let (mut recorder, mut written) = (Recorder::create(directory, Engine::default())?, Ok(()));
    if events == 0 {
        let path = directory.join(PLAN);
        write_atomically(&path, format!("{}\n", to_json(&plan)).as_bytes()).map_err(Error::io("write", &path))?;
    }
    let mut sink = |entry: Entry| {
        if written.is_ok() {
            written = recorder.take(entry);
        }
    };
    // Whether it fails is known already.
    let _ = run_seed(seed, plan, events, &mut Tally::default(), Some(&mut sink));
    written.and_then(|()| recorder.finish())
}

fn load(path: &Utf8Path) -> Result<Plan, Error> {
    let bytes = read_regular(path).map_err(Error::io("read", path))?;
    let refuse = |problem: String| Error::NotAWorld { path: path.to_owned(), problem };
    let plan: Plan =
        serde_json::from_slice(paneward_engine::json::without_bom(&bytes)).map_err(|it| refuse(it.to_string()))?;
    plan.check().map(|()| plan).map_err(|problem| refuse(problem.into()))
}

/// Says whether every promise held.
pub fn run(options: &Options, out: &mut dyn Write) -> Result<bool, Error> {
    let given = options.world.as_deref().map(load).transpose()?;
    let plan = |seed| given.clone().unwrap_or_else(|| Plan::of(seed));

    let Summary { tally, failures } = (0..options.runs.get())
        .into_par_iter()
        .fold(Summary::default, |mut summary, run| {
            let seed = options.seed.wrapping_add(run);
            if let Err(failure) = run_seed(seed, plan(seed), options.events, &mut summary.tally, None) {
                summary.add_failures(1, failure);
            }
            summary
        })
        .reduce(Summary::default, Summary::merge);
    let failure = failures.values().map(|(_, first)| first).min_by_key(|failure| failure.seed);
    let failed_runs: u64 = failures.values().map(|(runs, _)| runs).sum();
    let corpus = options.out.clone().or(failure.as_ref().map(|it| unused_directory(it.seed)));
    match (&corpus, &failure) {
        (Some(directory), Some(Failure { seed, plan, broken })) if plan.run().is_err() => {
            save(directory, *seed, plan.shrunk(broken), 0)?;
        }
        (Some(directory), _) => {
            let seed = failure.as_ref().map_or(options.seed, |it| it.seed);
            save(directory, seed, plan(seed), options.events)?;
        }
        (None, _) => {}
    }
    let unreached = if tally.worlds >= ENOUGH_FOR_EVERY_FAULT { tally.unreached() } else { Vec::new() };
    let ok = failure.is_none() && unreached.is_empty() && !tally.has_too_many_false_oks();
    let mut print = || {
        if options.json {
            let failure = failure.as_ref().map(|it| json!({"seed": it.seed, "broken": it.broken}));
            let report = json!({"ok": ok, "failures": failed_runs, "failure": failure, "corpus": corpus, "unreached": unreached, "reached": tally});
            return writeln!(out, "{}", to_json(&report));
        }
        print_tally(&tally, out)?;
        unreached.iter().try_for_each(|fault| writeln!(out, "Never reached: {}", name(fault)))?;
        if failures.len() > 1 {
            writeln!(out, "Promises broken")?;
            for (kind, (runs, first)) in &failures {
                writeln!(out, "{runs:>12}  {kind}, first with seed {}", first.seed)?;
            }
        }
        match &failure {
            Some(Failure { seed, broken, .. }) => {
                let events = if options.events > 0 { format!(" --events {}", options.events) } else { String::new() };
                writeln!(out, "{} failed. The first broke a promise with {broken}", count(failed_runs, "run"))?;
                writeln!(out, "`paneward simulate --seed {seed}{events}` reproduces it.")?;
            }
            None if tally.has_too_many_false_oks() => {
                writeln!(out, "That is more than 10 false OKs in a million worlds.")?
            }
            None => writeln!(out, "Every promise held.")?,
        }
        corpus.iter().try_for_each(|it| writeln!(out, "`paneward replay {}` tells its story.", quote(it.as_str())))
    };
    print().map_err(Error::Print)?;
    Ok(ok)
}

fn unused_directory(seed: u64) -> Utf8PathBuf {
    let names = (1..).map(|n: u64| Utf8PathBuf::from(format!("failure-{seed}-{n}")));
    names.into_iter().find(|name| !name.exists()).unwrap_or_default()
}

fn name(fault: &super::tally::Fault) -> String {
    to_json(fault).replace('"', "").replace('_', " ")
}

fn print_tally(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let share =
        |part: u64, whole: u64| format!("{part} of {whole} ({:.2}%)", 100.0 * part as f64 / whole.max(1) as f64);
    writeln!(out, "Faults reached")?;
    tally.faults.iter().try_for_each(|(fault, times)| writeln!(out, "{times:>12}  {}", name(fault)))?;
    writeln!(out, "Rules reached")?;
    let rule = |kind: &str, detail: &str| format!("{kind} {detail}").trim_end().to_owned();
    tally.rules.iter().try_for_each(|((kind, detail), times)| writeln!(out, "{times:>12}  {}", rule(kind, detail)))?;
    writeln!(out, "\n{}, {}.", count(tally.worlds, "world"), count(tally.events, "event"))?;
    writeln!(out, "Panes bound when the faults stopped: {}", share(tally.panes_bound, tally.panes))?;
    writeln!(out, "Turns announced: {}", share(tally.turns_announced, tally.turns))?;
    writeln!(
        out,
        "Turn ends that were repeated, or were not the pane's: {}",
        share(tally.turns_misattributed, tally.turns)
    )?;
    writeln!(out, "Turns called interrupted because their host was lost: {}", tally.turns_ended_with_host)?;
    writeln!(out, "Wrong bindings that no evidence could tell: {}", share(tally.fooled, tally.bindings))?;
    writeln!(out, "Switches that no evidence could show: {}", tally.hidden_switches)?;
    writeln!(out, "Sent prompts reported as taken: {}", share(tally.sends_taken, tally.sends))?;
    writeln!(out, "Of those, taken for another turn: {}", share(tally.sends_mistaken, tally.sends_taken))?;
    writeln!(out, "Transcripts repaired by a restore: {}", tally.repairs)?;
    writeln!(
        out,
        "Restores beside a writer that nothing showed: {}",
        share(tally.unseen_second_writers, tally.verdicts)
    )?;
    writeln!(
        out,
        "Panes that came back whole and were called OK: {}",
        share(tally.back_whole_and_ok, tally.back_whole)
    )?;
    writeln!(out, "False OKs that no evidence could tell: {}", tally.false_oks())?;
    for (excuse, times) in &tally.false_oks {
        writeln!(out, "{times:>12}  {}", excuse.name())?;
    }
    Ok(())
}
