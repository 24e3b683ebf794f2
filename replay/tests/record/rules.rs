//! The engine's decisions are pinned for each `RULES_VERSION`, so that they cannot change while it stays the same.
//!
//! A journal is replayed under the rules that wrote it, and a daemon appends to one only if the versions are equal.
//! `PIN=1 cargo test --test record worlds -- --ignored` adds the pins that are missing, as for a new version or a
//! changed simulator. No pin is ever replaced.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use paneward_engine::{Engine, Event, RULES_VERSION};
use paneward_replay::simulator::{Plan, Tally};

const PINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/rules/pins.txt");
/// The events of some simulated worlds, stored by position as in the journal. They do not change with the simulator.
const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/rules/inputs.bin");
const SIMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/simulator");

fn short_hex(hash: blake3::Hash) -> String {
    hash.to_hex()[..16].to_owned()
}

fn may_add_pins() -> bool {
    std::env::var_os("PIN").is_some()
}

#[derive(Debug, PartialEq)]
enum Pin<'a> {
    Matches,
    /// The same inputs gave this other fingerprint under the same version of the rules.
    Differs(&'a str),
    Missing,
}

/// Compares a fingerprint with the line of `pins` that begins with `key`.
fn compare_with_pin<'a>(pins: &'a str, key: &str, fingerprint: &str) -> Pin<'a> {
    let prefix = format!("{key}: ");
    match pins.lines().find_map(|line| line.strip_prefix(&prefix)) {
        Some(pinned) if pinned == fingerprint => Pin::Matches,
        Some(pinned) => Pin::Differs(pinned),
        None => Pin::Missing,
    }
}

fn check_pin(inputs: &str, fingerprint: &str) {
    let key = format!("rules {RULES_VERSION}, {inputs}");
    let pins = fs::read_to_string(PINS).unwrap();
    match compare_with_pin(&pins, &key, fingerprint) {
        Pin::Matches => {}
        Pin::Differs(pinned) => {
            panic!("the decisions for \"{key}\" were {pinned} and are {fingerprint}: raise RULES_VERSION")
        }
        Pin::Missing if may_add_pins() => {
            let mut file = OpenOptions::new().append(true).open(PINS).unwrap();
            writeln!(file, "{key}: {fingerprint}").unwrap();
        }
        Pin::Missing => panic!("\"{key}\" has no pin: run this test with PIN=1"),
    }
}

/// The events of each stored world. `PIN=1` records them if the file is missing.
fn stored_inputs() -> Vec<Vec<Event>> {
    let config = bincode::config::standard();
    if may_add_pins() && !fs::exists(INPUTS).unwrap() {
        let mut worlds = Vec::new();
        for seed in 0..100 {
            let (_, events) = Plan::of(seed).run_recorded(&mut Tally::default());
            worlds.push(events);
        }
        fs::write(INPUTS, bincode::serde::encode_to_vec(&worlds, config).unwrap()).unwrap();
    }
    let (worlds, _length) = bincode::serde::decode_from_slice(&fs::read(INPUTS).unwrap(), config).unwrap();
    worlds
}

/// Checks the decisions for the stored inputs. This pin holds however the simulator changes.
pub fn check_stored_inputs() {
    let mut hasher = blake3::Hasher::new();
    for events in stored_inputs() {
        let mut engine = Engine::default();
        for event in events {
            serde_json::to_writer(&mut hasher, &engine.step(event).decisions).unwrap();
        }
    }
    check_pin("stored inputs", &short_hex(hasher.finalize()));
}

fn hash_files_under(directory: &Path, hasher: &mut blake3::Hasher) {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_files_under(&path, hasher);
        } else {
            hasher.update(&fs::read(path).unwrap());
        }
    }
}

/// Checks the decisions of many simulated worlds. This pin covers far more, but only for one source of the simulator.
pub fn check_simulated_worlds(tally: &Tally) {
    let mut hasher = blake3::Hasher::new();
    hash_files_under(Path::new(SIMULATOR), &mut hasher);
    let inputs = format!("{} worlds of simulator {}", tally.worlds, short_hex(hasher.finalize()));
    check_pin(&inputs, &format!("{:08x}", tally.fingerprint));
}

#[test]
fn a_pin_holds_for_its_own_version_only() {
    let pins = "rules 3, stored inputs: aa\n";
    assert_eq!(compare_with_pin(pins, "rules 3, stored inputs", "aa"), Pin::Matches);
    assert_eq!(compare_with_pin(pins, "rules 3, stored inputs", "bb"), Pin::Differs("aa"));
    assert_eq!(compare_with_pin(pins, "rules 4, stored inputs", "bb"), Pin::Missing);
}
