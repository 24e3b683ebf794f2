//! Examines, damages and repairs transcripts for the tests of each agent.

use paneward_engine::formats::transcript::{Diagnosis, Edit, Examiner, Mode, Piece};
use paneward_engine::{AgentKind, agents};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

pub fn examine(agent: AgentKind, bytes: &[u8]) -> Examiner {
    let mut examiner = Examiner::new(agents::profile(agent).unwrap().repair().unwrap());
    for chunk in bytes.chunks(997) {
        examiner.feed(chunk);
    }
    examiner.finish();
    examiner
}

pub fn diagnose(agent: AgentKind, bytes: &[u8]) -> Diagnosis {
    examine(agent, bytes).diagnose().unwrap()
}

pub fn apply(bytes: &[u8], edit: Edit) -> Vec<u8> {
    let Edit::File(pieces) = edit else { panic!("{edit:?} is not the edit of a file") };
    let mut edited = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Keep(range) => edited.extend(&bytes[range.start as usize..range.end as usize]),
            Piece::New(new) => edited.extend(new),
            Piece::Spaces(count) => edited.extend(vec![b' '; count as usize]),
        }
    }
    edited
}

/// Repairs a transcript, and checks that the result is healthy.
#[track_caller]
pub fn repair(agent: AgentKind, bytes: &[u8]) -> String {
    let edit = examine(agent, bytes).repair(Some(&"01a2aca2-807a-7972-8e7f-d87442d6e0c3".into()));
    let repaired = String::from_utf8(apply(bytes, edit)).unwrap();
    let after = diagnose(agent, repaired.as_bytes());
    assert!(after.is_healthy() && after.messages.hidden == 0, "{after:?}\n{repaired}");
    repaired
}

/// Checks that a transcript has these faults, and that `loaded` messages load after a repair, which it returns.
#[track_caller]
pub fn check_repair(agent: AgentKind, damaged: &str, modes: &[Mode], loaded: u64) -> String {
    assert_eq!(diagnose(agent, damaged.as_bytes()).failure_modes(), modes);
    let repaired = repair(agent, damaged.as_bytes());
    assert_eq!(diagnose(agent, repaired.as_bytes()).messages.loaded, loaded);
    repaired
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Of the lines that contain all `needles`, the one at index `nth`.
pub fn line_with<'a>(text: &'a str, needles: &[&str], nth: usize) -> &'a str {
    text.lines().filter(|line| needles.iter().all(|needle| line.contains(needle))).nth(nth).unwrap()
}

/// As many NULs as `line` has bytes.
pub fn nuls(line: &str) -> String {
    "\0".repeat(line.len())
}

/// A few stretches of a file, each with its start and its length.
pub fn stretches() -> impl Strategy<Value = Vec<(Index, usize)>> {
    prop::collection::vec((any::<Index>(), 1..1500_usize), 1..4)
}

/// Overwrites stretches with NULs, as a power cut does.
pub fn zeroed(text: &str, stretches: &[(Index, usize)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (start, length) in stretches {
        let start = start.index(text.len());
        let end = text.len().min(start + length);
        bytes[start..end].fill(0);
    }
    bytes
}

/// The lines of `text` that are still whole in `damaged`, each with its offset.
pub fn surviving_lines<'a>(text: &'a str, damaged: &[u8]) -> Vec<(usize, &'a str)> {
    let mut survivors = Vec::new();
    let mut offset = 0;
    for line in text.split_terminator('\n') {
        if damaged[offset..].starts_with(line.as_bytes()) {
            survivors.push((offset, line));
        }
        offset += line.len() + 1;
    }
    survivors
}
