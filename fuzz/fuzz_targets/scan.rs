//! No bytes make the scanner panic, and where they are cut into reads changes nothing.

#![no_main]

use paneward_engine::agents::Agent;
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
    for (_, agent) in AgentKind::with_profiles() {
        assert_eq!(scan(agent, log, 1 + log.len() % 7), scan(agent, log, usize::MAX));
    }
});
