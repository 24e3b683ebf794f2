//! No bytes make a reader of agents' records panic, and where they are cut into reads changes nothing.

#![no_main]

use paneward_engine::agents::{Agent, read_registry};
use paneward_engine::links::{Surroundings, WriteReader, authors};
use paneward_engine::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, Secret, Time};

fn scan(agent: &'static dyn Agent, log: &[u8], piece: usize) -> (Vec<(Fact, Option<Time>)>, u64) {
    let mut scanner = Scanner::new(agent, Context { secret: Some(Secret::default()), ..Context::default() });
    let mut facts = Vec::new();
    log.chunks(piece).for_each(|chunk| scanner.feed(chunk, &mut |fact, at| facts.push((fact, at))));
    scanner.finish(&mut |fact, at| facts.push((fact, at)));
    (facts, scanner.take_malformed())
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let _ = read_registry(log);
    for (name, author, _) in authors(&|_| None) {
        let (mut reader, mut surroundings) = (WriteReader::new(name, author), Surroundings::default());
        log.split(|byte| *byte == b'\n').for_each(|line| drop(reader.read(line, "session", 0, &mut surroundings)));
    }
    for (_, agent) in AgentKind::with_profiles() {
        assert_eq!(scan(agent, log, 1 + log.len() % 7), scan(agent, log, usize::MAX));
    }
});
