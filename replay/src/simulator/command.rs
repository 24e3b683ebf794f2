//! The `simulate` command: runs many seeds in parallel, and saves a failure as a corpus.

use std::io::Write;
use std::num::NonZeroU64;

use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use paneward_engine::Engine;
use paneward_engine::json::without_bom;
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::to_json;
use rayon::prelude::*;

use super::plan::Plan;
use super::report::{Failure, Summary};
use super::tally::Tally;
use super::world::{EngineUse, Sink};
use crate::corpus::Recorder;
use crate::{Entry, Error};

/// The plan is saved under this name in the corpus of a single world.
const PLAN_FILE: &str = "world.json";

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

/// Runs the command. Returns true if every promise held.
pub fn run(options: &Options, out: &mut dyn Write) -> Result<bool, Error> {
    let saved_plan = options.world.as_deref().map(load_plan).transpose()?;
    let saved_plan = saved_plan.as_ref();

    let mut summary = run_all_seeds(options, saved_plan);
    summary.has_shared_engine = options.events > 0;
    let corpus = save_result(options, saved_plan, summary.first_failure())?;
    let printed = if options.json {
        summary.print_json(corpus.as_deref(), out)
    } else {
        summary.print_text(corpus.as_deref(), options.events, out)
    };
    printed.map_err(Error::Print)?;
    Ok(summary.is_ok())
}

fn load_plan(path: &Utf8Path) -> Result<Plan, Error> {
    let bytes = read_regular(path).map_err(Error::io("read", path))?;
    let not_a_world = |problem: String| Error::NotAWorld { path: path.to_owned(), problem };
    let plan: Plan = serde_json::from_slice(without_bom(&bytes)).map_err(|error| not_a_world(error.to_string()))?;
    plan.validate().map_err(|problem| not_a_world(problem.into()))?;
    Ok(plan)
}

fn first_plan(seed: u64, saved_plan: Option<&Plan>) -> Plan {
    match saved_plan {
        Some(plan) => plan.clone(),
        None => Plan::of(seed),
    }
}

fn run_all_seeds(options: &Options, saved_plan: Option<&Plan>) -> Summary {
    let add_run = |mut summary: Summary, run_number: u64| {
        let seed = options.seed.wrapping_add(run_number);
        let plan = first_plan(seed, saved_plan);
        if let Some(failure) = run_seed(seed, plan, options.events, &mut summary.tally, None) {
            summary.add_failure(failure);
        }
        summary
    };
    (0..options.runs.get()).into_par_iter().fold(Summary::default, add_run).reduce(Summary::default, Summary::merge)
}

/// Runs `plan`, and then further worlds on the same engine until they have had `min_events` events or one fails.
fn run_seed(seed: u64, mut plan: Plan, min_events: u64, tally: &mut Tally, mut sink: Sink) -> Option<Failure> {
    let mut engine = Engine::default();
    let engine_use = if min_events > 0 { EngineUse::Shared } else { EngineUse::Exclusive };
    let mut further_seeds = Rng::with_seed(!seed);
    let events_at_end = tally.events.saturating_add(min_events);
    loop {
        if let Err(broken) = plan.run_on(&mut engine, engine_use, tally, &mut sink) {
            return Some(Failure { seed, plan, broken });
        }
        if tally.events >= events_at_end {
            return None;
        }
        plan = Plan::of(further_seeds.u64(..));
    }
}

/// Saves the failure as a corpus, or else the first run if `--out` asks for that. Returns the corpus's directory.
fn save_result(
    options: &Options,
    saved_plan: Option<&Plan>,
    failure: Option<&Failure>,
) -> Result<Option<Utf8PathBuf>, Error> {
    let directory = match (&options.out, failure) {
        (Some(directory), _) => directory.clone(),
        (None, Some(failure)) => unused_directory(failure.seed),
        (None, None) => return Ok(None),
    };
    // A world can be cut down only if it also fails without those that ran before it on its engine.
    if let Some(failure) = failure
        && failure.plan.run().is_err()
    {
        record_run(&directory, failure.seed, failure.plan.shrunk(&failure.broken), 0)?;
    } else {
        let seed = failure.map_or(options.seed, |failure| failure.seed);
        record_run(&directory, seed, first_plan(seed, saved_plan), options.events)?;
    }
    Ok(Some(directory))
}

fn unused_directory(seed: u64) -> Utf8PathBuf {
    let mut number: u64 = 1;
    loop {
        let directory = Utf8PathBuf::from(format!("failure-{seed}-{number}"));
        if !directory.exists() {
            return directory;
        }
        number += 1;
    }
}

/// Runs a seed again, and records it as a corpus.
fn record_run(directory: &Utf8Path, seed: u64, plan: Plan, min_events: u64) -> Result<(), Error> {
    let mut recorder = Recorder::create(directory, Engine::default())?;
    if min_events == 0 {
        let path = directory.join(PLAN_FILE);
        let json = format!("{}\n", to_json(&plan));
        write_atomically(&path, json.as_bytes()).map_err(Error::io("write", &path))?;
    }

    let mut written = Ok(());
    let mut write_entry = |entry: Entry| {
        if written.is_ok() {
            written = recorder.take(entry);
        }
    };
    // The first run of this seed has already shown whether it fails.
    run_seed(seed, plan, min_events, &mut Tally::default(), Some(&mut write_entry));
    written?;
    recorder.finish()
}
