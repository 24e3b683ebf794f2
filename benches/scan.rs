//! The log scanner beside two baselines in the same run: counting lines, and parsing each line whole.

use divan::counter::BytesCount;
use divan::{Bencher, black_box};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{AgentKind, agents};
use serde_json::{Value, json};

/// Each name is an agent's, or begins with one and a comma.
const LOG_NAMES: [&str; 4] = ["amplifier", "amplifier, large payloads", "claude", "codex"];
const LOG_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 128 * 1024;

/// A log that repeats one recorded turn.
fn make_log(name: &str) -> Vec<u8> {
    let amplifier = include_str!("../tests/samples/amplifier/tool-turn/events.jsonl");
    let turn = match name {
        "amplifier" => amplifier.to_owned(),
        "amplifier, large payloads" => {
            // A real turn logs about 450 KB, nearly all of it requests to the model.
            let data = json!({"raw": "fn main() { println!(\"hello\"); }\n".repeat(12_000)});
            format!("{amplifier}{{\"schema\":{{\"ver\":\"1.0.0\"}},\"event\":\"llm:request\",\"data\":{data}}}\n")
        }
        "claude" => include_str!("../tests/samples/claude/tool-turn.jsonl").to_owned(),
        "codex" => include_str!("../tests/samples/codex/tool-turn.jsonl").to_owned(),
        _ => panic!("there is no log named {name}"),
    };
    turn.repeat(LOG_BYTES / turn.len()).into_bytes()
}

/// Measures the throughput of `count`, whose result keeps the compiler from leaving the work out.
fn measure(bencher: Bencher, log_name: &str, count: impl Fn(&[u8]) -> usize + Sync) {
    let log = make_log(log_name);
    bencher.counter(BytesCount::of_slice(&log)).bench(|| count(black_box(&log)));
}

#[divan::bench(args = LOG_NAMES, sample_count = 10)]
fn scanner(bencher: Bencher, log_name: &str) {
    let agent_name = log_name.split(',').next().expect("a first piece");
    let kind: AgentKind = agent_name.parse().expect("an agent's name");
    let agent = agents::profile(kind).expect("the agent has a profile");
    measure(bencher, log_name, |log| {
        let mut scanner = Scanner::new(agent, Context::default());
        let mut facts = 0;
        for chunk in log.chunks(CHUNK_BYTES) {
            scanner.feed(chunk, &mut |_fact, _time| facts += 1);
        }
        facts
    });
}

#[divan::bench(args = LOG_NAMES, sample_count = 10)]
fn count_lines(bencher: Bencher, log_name: &str) {
    measure(bencher, log_name, |log| memchr::memchr_iter(b'\n', log).count());
}

#[divan::bench(args = LOG_NAMES, sample_count = 10)]
fn parse_whole(bencher: Bencher, log_name: &str) {
    measure(bencher, log_name, |log| serde_json::Deserializer::from_slice(log).into_iter::<Value>().count());
}

fn main() {
    divan::main();
}
