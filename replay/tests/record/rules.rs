//! The engine's decisions are pinned for each `RULES_VERSION`, so that they cannot change while it stays the same.
//!
//! A journal is replayed under the rules that wrote it, and a daemon appends to one only if the versions are equal.
//! `PIN=1` adds the pins that are missing, as for a new version or a changed simulator. It never replaces one.

use std::fs::{self, OpenOptions};
use std::io::Write;

use paneward_engine::{Engine, Event, RULES_VERSION};
use paneward_replay::simulator::{Plan, Tally};

const PINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/rules/pins.txt");
/// The events of some simulated worlds, stored by position as in the journal. They do not change with the simulator.
const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/rules/inputs.bin");
const SIMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/simulator");

fn short(hash: blake3::Hash) -> String {
    hash.to_hex()[..16].to_owned()
}

fn may_add_pins() -> bool {
    std::env::var_os("PIN").is_some()
}

/// `Ok(false)` if these inputs have no pin under this version.
fn matches_pin(pins: &str, key: &str, fingerprint: &str) -> Result<bool, String> {
    match pins.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": ")) {
        Some(pinned) if pinned == fingerprint => Ok(true),
        Some(pinned) => {
            Err(format!("the decisions for \"{key}\" were {pinned} and are {fingerprint}: raise RULES_VERSION"))
        }
        None => Ok(false),
    }
}

fn check_pin(inputs: &str, fingerprint: &str) {
    let key = format!("rules {RULES_VERSION}, {inputs}");
    match matches_pin(&fs::read_to_string(PINS).unwrap(), &key, fingerprint) {
        Ok(true) => {}
        Ok(false) if may_add_pins() => {
            writeln!(OpenOptions::new().append(true).open(PINS).unwrap(), "{key}: {fingerprint}").unwrap();
        }
        Ok(false) => panic!("\"{key}\" has no pin: run this test with PIN=1"),
        Err(problem) => panic!("{problem}"),
    }
}

fn stored_inputs() -> Vec<Vec<Event>> {
    let config = bincode::config::standard();
    if may_add_pins() && !fs::exists(INPUTS).unwrap() {
        let worlds: Vec<_> = (0..100).map(|seed| Plan::of(seed).run_recorded(&mut Tally::default()).1).collect();
        fs::write(INPUTS, bincode::serde::encode_to_vec(&worlds, config).unwrap()).unwrap();
    }
    bincode::serde::decode_from_slice(&fs::read(INPUTS).unwrap(), config).unwrap().0
}

/// Holds whatever the simulator does.
pub fn check_stored_inputs() {
    let mut hasher = blake3::Hasher::new();
    for events in stored_inputs() {
        let mut engine = Engine::default();
        for event in events {
            serde_json::to_writer(&mut hasher, &engine.step(event).decisions).unwrap();
        }
    }
    check_pin("stored inputs", &short(hasher.finalize()));
}

/// Covers far more decisions, for as long as the simulator's source stays the same.
pub fn check_simulated_worlds(tally: &Tally) {
    let mut files: Vec<_> = fs::read_dir(SIMULATOR).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(&fs::read(file).unwrap());
    }
    let inputs = format!("{} worlds of simulator {}", tally.worlds, short(hasher.finalize()));
    check_pin(&inputs, &format!("{:08x}", tally.fingerprint));
}

#[test]
fn a_pin_holds_for_its_own_version_only() {
    let pins = "rules 3, stored inputs: aa\n";
    assert_eq!(matches_pin(pins, "rules 3, stored inputs", "aa"), Ok(true));
    assert!(matches_pin(pins, "rules 3, stored inputs", "bb").is_err());
    assert_eq!(matches_pin(pins, "rules 4, stored inputs", "bb"), Ok(false));
}
