//! Damage to Gemini CLI's log of edits. `tests/real` checks the same kinds against the real agent.

use paneward_engine::AgentKind::Gemini;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{check_repair, diagnose, line_with, lines, nuls, repair, stretches, surviving_lines, zeroed};

const TWO_TURNS: &str = include_str!("../../../../tests/samples/gemini/two-turns.jsonl");
const TOOL: &str = include_str!("../../../../tests/samples/gemini/tool-turn.jsonl");
const COMPACT: &str = include_str!("../../../../tests/samples/gemini/compact.jsonl");
const REWIND: &str = include_str!("../../../../tests/samples/gemini/rewind.jsonl");
const INTERRUPT: &str = include_str!("../../../../tests/samples/gemini/interrupt-stream.jsonl");

/// The loaded, the set aside and the hidden.
fn counts(text: &str) -> [u64; 3] {
    let Messages { loaded, set_aside, hidden } = diagnose(Gemini, text.as_bytes()).messages;
    [loaded, set_aside, hidden]
}

fn second_prompt(text: &str) -> &str {
    line_with(text, &["\"pears\""], 0)
}

fn with(records: &[Value]) -> String {
    format!("{TWO_TURNS}{}", lines(records))
}

fn prompt(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]})
}

#[test]
fn what_an_edit_removes_is_set_aside() {
    assert_eq!(counts(COMPACT), [8, 8, 0]);
    assert_eq!(counts(REWIND), [4, 2, 0]);
    assert_eq!(counts(INTERRUPT), [4, 1, 0]);
}

#[test]
fn a_prompt_that_shares_its_record_with_the_context_is_hidden_until_a_repair() {
    let parts = json!([{"text": "<session_context>"}, {"text": "figs"}]);
    let joined = with(&[json!({"id": "joined", "type": "user", "content": parts})]);
    assert_eq!(counts(&joined), [4, 0, 1]);
    assert_eq!(repair(Gemini, joined.as_bytes()), with(&[prompt("joined", "figs")]));
}

#[test]
fn an_earlier_versions_list_takes_the_place_of_the_history() {
    let kept: Value = serde_json::from_str(second_prompt(TWO_TURNS)).unwrap();
    let list = [prompt("context", "<session_context>"), prompt("summary", "So far"), kept];
    assert_eq!(counts(&with(&[json!({"$set": {"messages": list}})])), [2, 3, 0]);
}

#[test]
fn a_rewind_follows_the_order_that_a_patch_has_set() {
    let reordered = json!({"$patch": {"orderIds": ["b", "a", "absent"]}});
    assert_eq!(counts(&with(&[prompt("a", "a"), prompt("b", "b"), reordered, json!({"$rewindTo": "a"})])), [5, 1, 0]);
}

#[test]
fn a_prompt_that_looks_like_a_command_is_not_loaded() {
    assert_eq!(counts(&with(&[prompt("a", "/usr/bin/cc crashes")])), [4, 1, 0]);
}

#[test]
fn other_line_ends_and_another_order_of_keys_change_nothing() {
    let sorted = |line| serde_json::from_str::<Value>(line).unwrap().to_string();
    let text: String = REWIND.lines().map(|line| sorted(line) + "\r\n\r\n").collect();
    assert_eq!(diagnose(Gemini, text.as_bytes()), diagnose(Gemini, REWIND.as_bytes()));
}

#[test]
fn without_a_header_that_parses_nothing_is_loaded() {
    let header = line_with(TWO_TURNS, &["projectHash"], 0);
    let lost = TWO_TURNS.replace(header, &nuls(header));
    assert_eq!(counts(&lost), [0, 0, 4]);
    assert!(check_repair(Gemini, &lost, &[Mode::DamagedHeader], 4).starts_with('{'));
    let compacted = COMPACT.replace(line_with(COMPACT, &["projectHash"], 0), "");
    let repaired = check_repair(Gemini, &compacted, &[Mode::DamagedHeader], 8);
    assert!(repaired.lines().last().unwrap().contains("01a2aca2"), "the id that it is known by must come last");
    let marked = format!("\u{feff}{TWO_TURNS}");
    assert_eq!(check_repair(Gemini, &marked, &[Mode::SwallowedRecord, Mode::DamagedHeader], 4), TWO_TURNS);
}

#[test]
fn a_record_that_shares_its_line_with_anything_is_hidden() {
    let prompt = second_prompt(TWO_TURNS);
    for line in [format!("\0\0{prompt}"), format!("{prompt}\0"), format!("{}{prompt}", &prompt[..20])] {
        let damaged = TWO_TURNS.replace(prompt, &line);
        assert_eq!(counts(&damaged), [3, 0, 1]);
        assert_eq!(check_repair(Gemini, &damaged, &[Mode::SwallowedRecord], 4), TWO_TURNS);
    }
}

#[test]
fn a_last_message_gets_its_line_end_and_a_torn_last_line_does_no_harm() {
    check_repair(Gemini, with(&[prompt("a", "a")]).trim_end(), &[Mode::SwallowedRecord], 5);
    for harmless in [TWO_TURNS.trim_end(), &format!("{TWO_TURNS}{{\"id\":\"01")] {
        assert!(diagnose(Gemini, harmless.as_bytes()).is_healthy());
    }
}

#[test]
fn a_rewind_to_a_message_that_is_not_read_hides_all_before_it() {
    let prompt = second_prompt(REWIND);
    let swallowed = REWIND.replace(prompt, &format!("\0{prompt}"));
    assert_eq!(counts(&swallowed), [2, 2, 2]);
    assert_eq!(check_repair(Gemini, &swallowed, &[Mode::SwallowedRecord], 4), REWIND);

    let lost = REWIND.replace(prompt, &nuls(prompt));
    assert_eq!(counts(&lost), [2, 0, 3]);
    check_repair(Gemini, &lost, &[Mode::LostRewindTarget], 5);
}

#[test]
fn a_result_whose_call_is_lost_is_removed_and_a_call_without_a_result_does_no_harm() {
    let without =
        |needle: &str| -> String { TOOL.split_inclusive('\n').filter(|line| !line.contains(needle)).collect() };
    assert!(!check_repair(Gemini, &without("toolCalls"), &[Mode::StrayToolResult], 3).contains("functionResponse"));
    assert!(diagnose(Gemini, without("functionResponse").as_bytes()).is_healthy());
}

#[test]
fn an_unknown_edit_or_type_of_message_makes_the_count_uncertain() {
    let is_certain = |record| diagnose(Gemini, with(&[record]).as_bytes()).is_count_certain();
    assert!(is_certain(json!({"$set": {"newStatistics": 1}})));
    assert!(!is_certain(json!({"$squash": 2})));
    assert!(!is_certain(json!({"$patch": {"keepIds": []}})));
    assert!(!is_certain(json!({"id": "a", "type": "summary", "content": ""})));
}

proptest! {
    #[test]
    fn after_a_power_cut_a_repair_loads_every_message_that_is_still_whole(stretches in stretches()) {
        let damaged = zeroed(TWO_TURNS, &stretches);
        let is_message = |line: &str| line.contains("apples") || line.contains("pears");
        let whole = surviving_lines(TWO_TURNS, &damaged).iter().filter(|(_, line)| is_message(line)).count() as u64;
        prop_assume!(whole > 0);
        prop_assert_eq!(diagnose(Gemini, &damaged).messages.held(), whole);
        prop_assert_eq!(counts(&repair(Gemini, &damaged)), [whole, 0, 0]);
    }
}
