//! The log scanner beside two peers in the same run: counting lines, and parsing each line whole.

use divan::counter::BytesCount;
use divan::{Bencher, black_box};
use paneward_engine::AgentKind;
use paneward_engine::formats::scan::{Context, Scanner};
use serde_json::json;

const LOGS: [&str; 4] = ["amplifier", "amplifier, large payloads", "claude", "codex"];
const LOG_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 128 * 1024;

fn log(name: &str) -> Vec<u8> {
    let amplifier = include_str!("../tests/samples/amplifier/tool-turn/events.jsonl");
    let turn = match name {
        "amplifier" => amplifier.to_owned(),
        "claude" => include_str!("../tests/samples/claude/tool-turn.jsonl").to_owned(),
        "codex" => include_str!("../tests/samples/codex/tool-turn.jsonl").to_owned(),
        // A real turn logs about 450 KB, nearly all of it requests to the model.
        _ => {
            let data = json!({"raw": "fn main() { println!(\"hello\"); }\n".repeat(12_000)});
            format!("{amplifier}{{\"schema\":{{\"ver\":\"1.0.0\"}},\"event\":\"llm:request\",\"data\":{data}}}\n")
        }
    };
    turn.repeat(LOG_BYTES / turn.len()).into_bytes()
}

fn measure(bencher: Bencher, name: &str, count: impl Fn(&[u8]) -> usize + Sync) {
    let log = log(name);
    bencher.counter(BytesCount::of_slice(&log)).bench(|| count(black_box(&log)));
}

#[divan::bench(args = LOGS, sample_count = 10)]
fn scanner(bencher: Bencher, name: &str) {
    let agent = name
        .split(',')
        .next()
        .and_then(|kind| paneward_engine::agents::profile(kind.parse::<AgentKind>().ok()?))
        .expect("an agent");
    measure(bencher, name, |log| {
        let (mut scanner, mut facts) = (Scanner::new(agent, Context::default()), 0);
        log.chunks(CHUNK_BYTES).for_each(|chunk| scanner.feed(chunk, &mut |_, _| facts += 1));
        facts
    });
}

#[divan::bench(args = LOGS, sample_count = 10)]
fn count_lines(bencher: Bencher, name: &str) {
    measure(bencher, name, |log| memchr::memchr_iter(b'\n', log).count());
}

#[divan::bench(args = LOGS, sample_count = 10)]
fn parse_whole(bencher: Bencher, name: &str) {
    measure(bencher, name, |log| serde_json::Deserializer::from_slice(log).into_iter::<serde_json::Value>().count());
}

fn main() {
    divan::main();
}
