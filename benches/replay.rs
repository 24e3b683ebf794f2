//! What `explain --decision` and `races` cost, each as a ratio of CPU times to a replay in the same process.

use std::io::sink;

use camino::Utf8Path;
use clap::Parser;
use paneward_engine::{Engine, Event};
use paneward_replay::explain::explain_decision;
use paneward_replay::journal::{Journal, Limits};
use paneward_replay::races::Search;
use paneward_replay::{Entry, Source, command, corpus, simulator};
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 5;

#[derive(Parser)]
struct Simulate {
    #[command(flatten)]
    options: simulator::command::Options,
}

/// The CPU time of all threads, in seconds.
fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let now = || {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let start = now();
    work();
    now() - start
}

fn median(measure: impl Fn() -> f64) -> f64 {
    let mut figures: Vec<f64> = (0..ROUNDS).map(|_| measure()).collect();
    figures.sort_by(f64::total_cmp);
    figures[ROUNDS / 2]
}

fn simulate(seed: u64, events: u64, out: &Utf8Path) {
    let words = ["simulate", "--seed", &seed.to_string(), "--events", &events.to_string(), "--out", out.as_str()];
    simulator::command::run(&Simulate::parse_from(words).options, &mut sink()).expect("the corpus is written");
}

fn for_each_event(directory: &Utf8Path, mut visit: impl FnMut(Event)) {
    let mut visit_entry = |entry| {
        if let Entry::Step(event, _) = entry {
            visit(event);
        }
        Ok(())
    };
    corpus::entries(directory, &mut visit_entry).expect("the corpus is read");
}

fn replay_quietly(corpus: Option<&Utf8Path>, journal: &Utf8Path) {
    let options = command::Options { dir: corpus.map(Utf8Path::to_owned), quiet: true, ..Default::default() };
    assert!(command::run(&options, journal, &mut sink(), &mut sink()).expect("it replays"));
}

fn explain_the_last_decision(scratch: &Utf8Path) {
    let (corpus, directory) = (scratch.join("million"), scratch.join("journal"));
    simulate(1, 1_000_000, &corpus);
    let opened = Journal::open(&directory, "bench", Limits { segments: 1_000, ..Limits::default() }).expect("it opens");
    let (mut journal, mut engine) = (opened.journal, opened.engine);
    let mut steps = 0;
    for_each_event(&corpus, |event| {
        journal.step(&mut engine, event);
        steps += 1;
        if steps % 1_000 == 0 {
            journal.commit(&engine);
        }
    });
    journal.commit(&engine);

    let explain = || {
        let explanation = explain_decision(Source::Journal(&directory), engine.decided()).expect("it is on record");
        assert!(explanation.rule.is_some());
    };
    let ratio = median(|| cpu_seconds(explain) / cpu_seconds(|| replay_quietly(None, &directory)));
    println!("explain --decision, the last of {steps} events, over replaying them all {ratio:>6.2}");
}

fn try_delays(scratch: &Utf8Path, seed: u64) {
    let corpus = scratch.join(format!("thousand-{seed}"));
    simulate(seed, 1_000, &corpus);
    let mut events = Vec::new();
    for_each_event(&corpus, |event| events.push(event));

    let each_try = || {
        let mut tried = 0;
        // Preparing the search, and narrowing its findings down, are charged to the tries.
        let seconds = cpu_seconds(|| tried = Search::prepare(&corpus).expect("it loads").run(500, usize::MAX, 1).tried);
        seconds / tried as f64
    };
    let each_of_100 = |work: &dyn Fn()| cpu_seconds(|| (0..100).for_each(|_| work())) / 100.0;
    let step_all = || {
        let mut engine = Engine::default();
        events.iter().for_each(|event| drop(std::hint::black_box(engine.step(event.clone()))));
    };
    let over_replay = median(|| each_try() / each_of_100(&|| replay_quietly(Some(&corpus), scratch)));
    let over_engine = median(|| each_try() / each_of_100(&step_all));
    let count = events.len();
    println!(
        "races, seed {seed}, {count} events: each try over a replay {over_replay:.2}, over the engine alone {over_engine:.2}"
    );
}

fn main() {
    let scratch = tempfile::tempdir().expect("there is a temporary directory");
    let scratch = Utf8Path::from_path(scratch.path()).expect("its path is UTF-8");
    explain_the_last_decision(scratch);
    for seed in 1..=3 {
        try_delays(scratch, seed);
    }
}
