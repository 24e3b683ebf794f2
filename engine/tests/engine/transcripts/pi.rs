//! pi's transcripts.

use paneward_engine::AgentKind::Pi;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{check_repair, diagnose, line_with, lines, nuls, repair, stretches, surviving_lines, zeroed};

const TWO_TURNS: &str = include_str!("../../../../tests/samples/pi/two-turns.jsonl");
const TOOL_TURN: &str = include_str!("../../../../tests/samples/pi/write-file.jsonl");
const BRANCH: &str = include_str!("../../../../tests/samples/pi/branch.jsonl");

fn messages(text: &str) -> (u64, u64, u64) {
    let Messages { loaded, set_aside, hidden } = diagnose(Pi, text.as_bytes()).messages;
    (loaded, set_aside, hidden)
}

fn without_line(text: &str, needle: &str) -> String {
    text.replace(&format!("{}\n", line_with(text, &[needle], 0)), "")
}

fn header() -> Value {
    json!({"type": "session", "version": 3, "id": "s", "timestamp": "t", "cwd": "/"})
}

/// Prompts whose ids count from 1, each a child of the one before.
fn prompts(count: u32) -> Vec<Value> {
    let prompt = |number: u32| {
        let parent = (number > 1).then(|| (number - 1).to_string());
        let message = json!({"role": "user", "content": format!("text {number}")});
        json!({"type": "message", "id": number.to_string(), "parentId": parent, "timestamp": "t", "message": message})
    };
    [header()].into_iter().chain((1..=count).map(prompt)).collect()
}

#[test]
fn a_lost_record_hides_all_before_it() {
    let damaged = without_line(TWO_TURNS, "ok: apples");
    assert_eq!(messages(&damaged), (2, 0, 1));
    check_repair(Pi, &damaged, &[Mode::BrokenParentChain], 3);
}

#[test]
fn a_record_that_shares_its_line_is_lost_until_a_repair() {
    let reply = line_with(TWO_TURNS, &["ok: apples"], 0);
    for junk in ["\0\0\0", "{\"type\":\"mess", "\u{feff}"] {
        let damaged = TWO_TURNS.replace(reply, &format!("{junk}{reply}"));
        assert_eq!(messages(&damaged), (2, 0, 2), "{junk:?}");
        assert_eq!(check_repair(Pi, &damaged, &[Mode::SwallowedRecord], 4), TWO_TURNS);
    }
}

#[test]
fn what_pi_passes_over_is_no_fault() {
    let crlf = TWO_TURNS.replace('\n', "\r\n\r\n");
    for text in [crlf, format!("{TWO_TURNS}{{\"type\":\"mess"), format!("{TWO_TURNS}\0\0\0"), TWO_TURNS.trim().into()] {
        assert!(diagnose(Pi, text.as_bytes()).is_healthy(), "{text:?}");
        assert_eq!(messages(&text), (4, 0, 0));
    }
}

#[test]
fn without_a_readable_header_nothing_loads() {
    let first_line = TWO_TURNS.lines().next().unwrap();
    for damaged in [TWO_TURNS.replace(first_line, &nuls(first_line)), format!("\u{feff}{TWO_TURNS}")] {
        assert_eq!(messages(&damaged), (0, 0, 4));
        assert!(check_repair(Pi, &damaged, &[Mode::DamagedHeader], 4).starts_with(r#"{"type":"session","version":3,"#));
    }
}

#[test]
fn a_result_whose_call_is_lost_is_removed() {
    let damaged = without_line(TOOL_TURN, r#""toolCall""#);
    let repaired = check_repair(Pi, &damaged, &[Mode::BrokenParentChain, Mode::StrayToolResult], 2);
    assert!(!repaired.contains("toolResult"));
    // pi makes up a result that is missing.
    check_repair(Pi, &without_line(TOOL_TURN, r#""toolResult""#), &[Mode::BrokenParentChain], 3);
}

#[test]
fn a_last_line_that_is_no_new_record_does_not_become_the_end_of_the_history() {
    let repeated = format!("{TWO_TURNS}{}\n", line_with(TWO_TURNS, &["ok: apples"], 0));
    assert_eq!(messages(&repeated), (2, 0, 2));
    check_repair(Pi, &repeated, &[Mode::RepeatedRecord], 4);
    check_repair(Pi, &format!("{TWO_TURNS}{{}}\n"), &[Mode::MalformedLines], 4);
}

#[test]
fn a_cycle_is_opened() {
    let mut records = prompts(3);
    records[1]["parentId"] = "3".into();
    assert_eq!(messages(&lines(&records)), (0, 0, 3));
    check_repair(Pi, &lines(&records), &[Mode::BrokenParentChain], 3);
}

#[test]
fn a_branch_that_was_left_is_set_aside_and_may_be_damaged() {
    assert_eq!(messages(BRANCH), (4, 2, 0));
    let damaged = without_line(BRANCH, r#""text":"pears""#);
    assert!(diagnose(Pi, damaged.as_bytes()).is_healthy());
    assert_eq!(messages(&damaged), (4, 1, 0));
}

#[test]
fn a_compaction_keeps_the_rest_of_its_tail_if_the_start_of_that_is_lost() {
    let mut records = prompts(5);
    records.push(json!({"type": "compaction", "id": "c", "parentId": "5", "timestamp": "t", "firstKeptEntryId": "3"}));
    let whole = lines(&records);
    assert_eq!(messages(&whole), (3, 2, 0));
    assert!(diagnose(Pi, without_line(&whole, "text 2").as_bytes()).is_healthy());

    let damaged = without_line(&whole, "text 3");
    assert_eq!(messages(&damaged), (0, 2, 2));
    check_repair(Pi, &damaged, &[Mode::BrokenParentChain], 2);
}

#[test]
fn the_first_format_has_no_links() {
    let mut records = prompts(4);
    records[0].as_object_mut().unwrap().remove("version");
    for record in &mut records[1..] {
        record.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "parentId");
    }
    assert_eq!(messages(&without_line(&lines(&records), "text 2")), (3, 0, 0));
    records.push(json!({"type": "compaction", "timestamp": "t", "firstKeptEntryIndex": 4}));
    assert_eq!(messages(&lines(&records)), (1, 3, 0));
}

#[test]
fn a_later_format_or_an_unknown_record_makes_the_count_uncertain() {
    assert!(diagnose(Pi, TWO_TURNS.as_bytes()).is_count_certain());
    for (known, unknown) in [(r#""version":3"#, r#""version":4"#), ("thinking_level_change", "novel")] {
        assert!(!diagnose(Pi, TWO_TURNS.replace(known, unknown).as_bytes()).is_count_certain(), "{unknown}");
    }
}

proptest! {
    #[test]
    fn a_repair_loads_every_message_that_a_power_cut_has_left(stretches in stretches()) {
        let damaged = zeroed(TWO_TURNS, &stretches);
        let is_message = |line: &str| line.contains(r#""role":"user""#) || line.contains(r#""role":"assistant""#);
        let left = surviving_lines(TWO_TURNS, &damaged).iter().filter(|(_, line)| is_message(line)).count();
        prop_assume!(left > 0);
        prop_assert_eq!(messages(&repair(Pi, &damaged)), (left as u64, 0, 0));
    }
}
