//! No bytes make a reader of agents' records panic, where they are cut into reads changes nothing, and the scanner
//! passes over and decodes any value as serde_json does.

#![no_main]

use paneward_engine::agents::{self, Agent, read_registry};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::{AgentKind, Fact, Prompt, Secret, Time};
use serde_json::Value;

fn scan(agent: &'static dyn Agent, log: &[u8], piece: usize) -> (Vec<(Fact, Option<Time>)>, u64) {
    let mut scanner = Scanner::new(agent, Context { secret: Some(Secret::default()), ..Context::default() });
    let mut facts = Vec::new();
    log.chunks(piece).for_each(|chunk| scanner.feed(chunk, &mut |fact, at| facts.push((fact, at))));
    scanner.finish(&mut |fact, at| facts.push((fact, at)));
    (facts, scanner.take_malformed())
}

fn agrees_with_serde_json(text: &str) {
    let Ok(value) = serde_json::from_str::<Value>(text) else { return };
    let line = format!(r#"{{"x":{text},"data":{{"y":{text},"prompt":{text}}},"event":"prompt:submit"}}"#);
    let digest = value.as_str().map(|prompt| Secret::default().digest_text(prompt.as_bytes()));
    let exact = value.as_str().is_some_and(|prompt| !prompt.contains("REDACTED"));
    let start = Fact::Start(Prompt { exact, digest, automatic: false });
    for piece in [1 + text.len() % 131, usize::MAX] {
        let scanned = scan(agents::profile(AgentKind::Amplifier).unwrap(), line.as_bytes(), piece);
        assert_eq!(scanned, (vec![(start.clone(), None)], 0));
    }
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    for line in String::from_utf8_lossy(log).lines() {
        agrees_with_serde_json(line);
        agrees_with_serde_json(&format!("\"{line}\""));
    }
    let _ = read_registry(log);
    for agent in agents::writing_agents(&|_| None) {
        let (mut reader, mut context) = (WriteReader::new(agent.name, agent.parser), WriteContext::default());
        log.split(|byte| *byte == b'\n').for_each(|line| drop(reader.read(line, "session", 0, &mut context)));
    }
    for (_, agent) in agents::profiles() {
        assert_eq!(scan(agent, log, 1 + log.len() % 7), scan(agent, log, usize::MAX));
    }
});
