//! Damage to Codex's numbered records, which a repair must not move.

use paneward_engine::AgentKind::Codex;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::json;

use super::support::{check_repair, diagnose, line_with, nuls, repair, stretches, surviving_lines, zeroed};

const RESUMED: &str = include_str!("../../../../tests/samples/codex/resumed.jsonl");

fn all_messages() -> u64 {
    diagnose(Codex, RESUMED.as_bytes()).messages.loaded
}

fn second_prompt() -> &'static str {
    line_with(RESUMED, &["response_item", "user.text"], 1)
}

fn with_nuls_for(part: &str) -> String {
    RESUMED.replace(part, &nuls(part))
}

#[test]
fn damage_is_overwritten_in_place() {
    let header = RESUMED.lines().next().unwrap();
    let reply = line_with(RESUMED, &["response_item", "output_text"], 0);
    let context = line_with(RESUMED, &["turn_context"], 1);
    for (damaged, modes) in [
        (with_nuls_for(&format!("{context}\n")), &[Mode::SwallowedRecord, Mode::LostRecord][..]),
        (with_nuls_for(second_prompt()), &[Mode::LostRecord, Mode::LostMessage]),
        (with_nuls_for(reply), &[Mode::LostRecord, Mode::LostMessage]),
        (with_nuls_for(header), &[Mode::DamagedHeader]),
        (format!("\u{feff}{RESUMED}"), &[Mode::DamagedHeader]),
    ] {
        assert_eq!(check_repair(Codex, &damaged, modes, all_messages()).len(), damaged.len());
    }
}

#[test]
fn what_has_no_room_in_place_is_appended() {
    let unnumbered = json!({"type": "event_msg", "payload": {}});
    for (damaged, mode) in [
        (RESUMED.replace(&format!("{}\n", second_prompt()), ""), Mode::LostMessage),
        (format!("{RESUMED}{unnumbered}"), Mode::MissingOrdinal),
    ] {
        assert!(check_repair(Codex, &damaged, &[mode], all_messages()).starts_with(&damaged));
    }
}

#[test]
fn a_torn_last_line_is_no_fault() {
    check_repair(Codex, &format!("{RESUMED}{{\"timest"), &[], all_messages());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_repair_moves_no_record(stretches in stretches()) {
        let damaged = zeroed(RESUMED, &stretches);
        let repaired = repair(Codex, &damaged);
        for (offset, line) in surviving_lines(RESUMED, &damaged) {
            prop_assert!(repaired[offset..].starts_with(line));
        }
        let held_before = diagnose(Codex, &damaged).messages.held();
        prop_assert_eq!(diagnose(Codex, repaired.as_bytes()).messages.loaded, held_before);
        prop_assert_eq!(&repair(Codex, repaired.as_bytes()), &repaired);
    }
}
