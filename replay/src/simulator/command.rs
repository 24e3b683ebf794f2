//! The `simulate` command: runs many seeds in parallel, and saves a failure as a corpus.

use std::io::Write;
use std::num::NonZeroU64;

use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use paneward_engine::Engine;
use paneward_engine::json::without_bom;
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::{quote, safe, to_json};
use rayon::prelude::*;
use serde_json::json;

use super::plan::Plan;
use super::report::{Failure, Summary};
use super::stories::{self, Story};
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
    /// Run a story that you have written, or a saved world.json, in place of a seed's world
    #[arg(long, value_name = "FILE", conflicts_with_all = ["runs", "events"])]
    pub world: Option<Utf8PathBuf>,
    /// Print the JSON Schema of a story
    #[arg(long, exclusive = true)]
    pub schema: bool,
    #[arg(long)]
    pub json: bool,
}

/// Runs the command. Returns true if every promise held.
pub fn run(options: &Options, out: &mut dyn Write) -> Result<bool, Error> {
    if options.schema {
        writeln!(out, "{}", Story::schema()).map_err(Error::Print)?;
        return Ok(true);
    }
    let mut saved_plan = None;
    if let Some(path) = &options.world {
        let bytes = read_regular(path).map_err(Error::io("read", path))?;
        let json = without_bom(&bytes);
        let not_a_world = |problem: String| Error::NotAWorld { path: path.to_owned(), problem };
        if !is_saved_plan(json) {
            let story: Story = serde_json::from_slice(json).map_err(|error| not_a_world(error.to_string()))?;
            let acted = stories::run(&story).map_err(not_a_world)?;
            return report_story(options, acted.entries, &acted.failures, out);
        }
        saved_plan = Some(parse_plan(json).map_err(not_a_world)?);
    }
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

/// A plan that a run has saved has `acts`, where a story has `story`.
fn is_saved_plan(json: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(json).is_ok_and(|world| world.get("acts").is_some())
}

fn parse_plan(json: &[u8]) -> Result<Plan, String> {
    let plan: Plan = serde_json::from_slice(json).map_err(|error| error.to_string())?;
    plan.validate()?;
    Ok(plan)
}

/// Saves a story's run if `--out` asks for that, and prints what failed. Returns true if nothing did.
fn report_story(
    options: &Options,
    entries: Vec<Entry>,
    failures: &[String],
    out: &mut dyn Write,
) -> Result<bool, Error> {
    if let Some(directory) = &options.out {
        let mut recorder = Recorder::create(directory, Engine::default())?;
        entries.into_iter().try_for_each(|entry| recorder.take(entry))?;
        recorder.finish()?;
    }
    let mut lines: Vec<String> = failures.iter().map(|failure| format!("Failed: {}.", safe(failure))).collect();
    match &options.out {
        _ if options.json => {
            lines = vec![to_json(&json!({"ok": failures.is_empty(), "failed": failures, "corpus": options.out}))]
        }
        None if failures.is_empty() => lines.push("Every expectation held.".into()),
        None => lines.push("With --out DIR, `paneward replay DIR` tells the story.".into()),
        Some(directory) => {
            let held = if failures.is_empty() { "Every expectation held. " } else { "" };
            lines.push(format!("{held}`paneward replay {}` tells the story.", quote(directory.as_str())));
        }
    }
    writeln!(out, "{}", lines.join("\n")).map_err(Error::Print)?;
    Ok(failures.is_empty())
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
