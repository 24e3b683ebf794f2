//! Damage to Qwen Code's chain of records. `tests/real` checks the same kinds against the real agent.

use paneward_engine::AgentKind::Qwen;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{check_repair, diagnose, line_with, nuls, repair, stretches, surviving_lines, zeroed};

const TWO_TURNS: &str = include_str!("../../../../tests/samples/qwen/two-turns.jsonl");
const COMPACT: &str = include_str!("../../../../tests/samples/qwen/compact.jsonl");
const REWIND: &str = include_str!("../../../../tests/samples/qwen/rewind.jsonl");

/// The loaded, the set aside and the hidden.
fn counts(text: &str) -> [u64; 3] {
    let Messages { loaded, set_aside, hidden } = diagnose(Qwen, text.as_bytes()).messages;
    [loaded, set_aside, hidden]
}

fn second_prompt(text: &str) -> &str {
    line_with(text, &["real_user"], 1)
}

fn with(line: &str, changes: Value) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record.to_string()
}

#[test]
fn what_a_compaction_or_a_rewind_takes_out_is_set_aside() {
    assert_eq!(counts(COMPACT), [2, 4, 0]);
    assert_eq!(counts(REWIND), [4, 2, 0]);
}

#[test]
fn another_layout_of_the_same_records_changes_nothing() {
    let sorted: String = TWO_TURNS.lines().map(|line| with(line, json!({})) + "\r\n\r\n").collect();
    let diagnosis = diagnose(Qwen, format!("\u{feff}{sorted}").as_bytes());
    assert_eq!((diagnosis.findings, diagnosis.messages.loaded), (vec![], 4));
}

#[test]
fn a_lost_link_hides_all_before_it() {
    let link = line_with(TWO_TURNS, &["attribution_snapshot"], 1);
    for damaged in [TWO_TURNS.replace(link, &nuls(link)), TWO_TURNS.replace(link, "")] {
        assert_eq!(counts(&damaged), [1, 0, 3]);
        check_repair(Qwen, &damaged, &[Mode::BrokenParentChain], 4);
    }
}

#[test]
fn a_lost_link_before_a_compaction_does_no_harm_and_one_after_it_hides_the_summary() {
    let early = COMPACT.replace(line_with(COMPACT, &["attribution_snapshot"], 1), "");
    assert!(diagnose(Qwen, early.as_bytes()).is_healthy());
    assert_eq!(counts(&early), [2, 4, 0]);

    let late = COMPACT.replace(line_with(COMPACT, &["slash_command"], 0), "");
    assert_eq!(counts(&late), [2, 0, 4]);
    assert_eq!(counts(&check_repair(Qwen, &late, &[Mode::BrokenParentChain], 2)), [2, 4, 0]);
}

#[test]
fn a_lost_record_that_a_rewind_went_back_to_brings_no_dropped_turn_back() {
    let damaged = REWIND.replace(line_with(REWIND, &["assistant_output"], 0), "");
    assert_eq!(counts(&check_repair(Qwen, &damaged, &[Mode::BrokenParentChain], 3)), [3, 2, 0]);
}

#[test]
fn a_record_is_found_behind_nuls_or_a_whole_record_but_not_behind_a_torn_one() {
    let prompt = second_prompt(TWO_TURNS);
    for before in ["\n\0\0\0", ""] {
        let harmless = TWO_TURNS.replace(&format!("\n{prompt}"), &format!("{before}{prompt}"));
        assert!(diagnose(Qwen, harmless.as_bytes()).is_healthy());
        assert_eq!(counts(&harmless), [4, 0, 0]);
    }
    let damaged = TWO_TURNS.replace(prompt, &format!("{}{prompt}", &prompt[..20]));
    assert_eq!(counts(&damaged), [1, 0, 3]);
    assert_eq!(check_repair(Qwen, &damaged, &[Mode::SwallowedRecord], 4), TWO_TURNS);
}

#[test]
fn a_torn_last_line_is_removed_before_it_swallows_the_next_record() {
    let damaged = format!("{TWO_TURNS}{{\"uuid\":\"01");
    assert_eq!(check_repair(Qwen, &damaged, &[Mode::MalformedLines], 4), TWO_TURNS);
    assert!(diagnose(Qwen, format!("{damaged}\n").as_bytes()).is_healthy());
}

#[test]
fn a_last_record_that_follows_an_earlier_reply_hides_the_later_turns() {
    let first_reply = line_with(TWO_TURNS, &["assistant_output"], 0);
    let parent = serde_json::from_str::<Value>(first_reply).unwrap()["uuid"].clone();
    let stale = with(line_with(TWO_TURNS, &["ui_telemetry"], 0), json!({"uuid": "late", "parentUuid": parent}));
    for last in [&stale, first_reply] {
        let damaged = format!("{TWO_TURNS}{last}");
        assert_eq!(counts(&damaged), [2, 0, 2]);
        check_repair(Qwen, &damaged, &[Mode::StaleLeaf], 4);
    }
}

#[test]
fn a_second_root_and_another_sessions_id_are_mended_in_place() {
    let prompt = second_prompt(TWO_TURNS);
    let changed = |changes| TWO_TURNS.replace(prompt, &with(prompt, changes));
    check_repair(Qwen, &changed(json!({"parentUuid": null})), &[Mode::BrokenParentChain], 4);
    let foreign = changed(json!({"sessionId": "other"}));
    assert_eq!(counts(&foreign), [0, 0, 4]);
    check_repair(Qwen, &foreign, &[Mode::ForeignRecord], 4);
}

#[test]
fn an_unknown_record_or_a_cycle_makes_the_count_uncertain() {
    let link = line_with(TWO_TURNS, &["ui_telemetry"], 1);
    let own_id = serde_json::from_str::<Value>(link).unwrap()["uuid"].clone();
    let is_certain =
        |changes| diagnose(Qwen, TWO_TURNS.replace(link, &with(link, changes)).as_bytes()).is_count_certain();
    assert!(is_certain(json!({"subtype": "new_statistics"})));
    assert!(!is_certain(json!({"subtype": "partial_compaction"})));
    assert!(!is_certain(json!({"type": "summary"})));
    assert!(!is_certain(json!({"version": "1.0.0"})));
    assert!(!is_certain(json!({"parentUuid": own_id})));
}

proptest! {
    #[test]
    fn after_a_power_cut_a_repair_loads_every_message_that_is_still_whole(stretches in stretches()) {
        let damaged = zeroed(TWO_TURNS, &stretches);
        let is_message = |line: &str| line.contains("real_user") || line.contains("assistant_output");
        let whole = surviving_lines(TWO_TURNS, &damaged).iter().filter(|(_, line)| is_message(line)).count() as u64;
        prop_assume!(whole > 0);
        prop_assert_eq!(diagnose(Qwen, &damaged).messages.held(), whole);
        prop_assert_eq!(counts(&repair(Qwen, &damaged)), [whole, 0, 0]);
    }
}
