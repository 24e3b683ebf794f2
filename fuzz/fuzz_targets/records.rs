//! No bytes make a reader of agents' records panic, and how they are cut into reads changes nothing.
//! The scanner skips and decodes any value as serde_json does.

#![no_main]

use paneward_engine::agents::{self, Agent, read_registry};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::search::{Grams, Matcher, Reach, Source, Term, TextClass, gram_tokens};
use paneward_engine::formats::transcript::Sections;
use paneward_engine::formats::usage::UsageLog;
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::json::Tape;
use paneward_engine::{AgentKind, Fact, Prompt, Secret, Time};
use serde_json::Value;

#[derive(Debug, PartialEq)]
struct Scanned {
    facts: Vec<(Fact, Option<Time>)>,
    malformed_lines: u64,
}

fn scan(agent: &'static dyn Agent, log: &[u8], chunk_bytes: usize) -> Scanned {
    let mut scanner = Scanner::new(agent, Context { secret: Some(Secret::default()), ..Context::default() });
    let mut facts = Vec::new();
    for chunk in log.chunks(chunk_bytes) {
        scanner.feed(chunk, &mut |fact, at| facts.push((fact, at)));
    }
    scanner.finish(&mut |fact, at| facts.push((fact, at)));
    Scanned { facts, malformed_lines: scanner.take_malformed() }
}

/// If `text` is JSON, puts it into an Amplifier record: twice where the scanner skips it, and once as the prompt.
fn check_value(text: &str) {
    let Ok(value) = serde_json::from_str::<Value>(text) else { return };
    let record = format!(r#"{{"x":{text},"data":{{"y":{text},"prompt":{text}}},"event":"prompt:submit"}}"#);
    let prompt = match value.as_str() {
        Some(prompt) => Prompt {
            exact: !prompt.contains("REDACTED"),
            digest: Some(Secret::default().digest_text(prompt.as_bytes())),
            automatic: false,
        },
        None => Prompt { exact: false, digest: None, automatic: false },
    };
    let expected = Scanned { facts: vec![(Fact::Start(prompt), None)], malformed_lines: 0 };
    let amplifier = agents::profile(AgentKind::Amplifier).unwrap();
    for chunk_bytes in [1 + text.len() % 131, usize::MAX] {
        assert_eq!(scan(amplifier, record.as_bytes(), chunk_bytes), expected);
    }
}

/// Whatever a search finds in a log, the index must not rule out.
fn check_reading(agent: &'static dyn Agent, log: &[u8]) {
    let text = String::from_utf8_lossy(log);
    let word: String = text.chars().rev().take(6).collect();
    let terms = [Term::new(&word, Reach::SaidAndTools)];
    let (mut matcher, mut grams, mut usage) = (Matcher::new(&terms), Grams::default(), UsageLog::default());
    let mut sections = Sections::new(agent, Vec::new(), 0);
    let mut tape = Tape::new(32);
    for line in log.split(|byte| *byte == b'\n') {
        let Some(record) = tape.parse(line) else { continue };
        matcher.take_record(agent, record, Source::Transcript);
        grams.add_record(agent, record);
        sections.take(0, record, &mut drop);
        if let Some(meter) = agent.meter() {
            meter.read_usage(record, &mut usage);
            meter.read_context(record);
        }
    }
    if matcher.is_complete() {
        let tokens = grams.take_tokens();
        assert!(gram_tokens(&terms[0], TextClass::Any).split_inclusive(' ').all(|token| tokens.contains(token)));
    }
}

fn check(log: &[u8]) {
    for line in String::from_utf8_lossy(log).lines() {
        check_value(line);
        check_value(&format!("\"{line}\""));
    }

    // These readers may return anything, as long as they do not panic.
    let _ = read_registry(log);
    for agent in agents::writing_agents(&|_variable| None) {
        let mut reader = WriteReader::new(agent.name, agent.parser);
        let mut context = WriteContext::default();
        for line in log.split(|byte| *byte == b'\n') {
            let _ = reader.read(line, "session", 0, &mut context);
        }
    }

    for (_, agent) in agents::profiles() {
        check_reading(agent, log);
        assert_eq!(scan(agent, log, 1 + log.len() % 7), scan(agent, log, usize::MAX));
    }
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| check(log));
