//! Damage to Claude Code's tree of records.

use paneward_engine::AgentKind::Claude;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{check_repair, diagnose, line_with, lines, nuls, repair, stretches, surviving_lines, zeroed};

const RESUMED: &str = include_str!("../../../../tests/samples/claude/resumed.jsonl");
const TOOL_TURN: &str = include_str!("../../../../tests/samples/claude/tool-turn.jsonl");

fn all_messages() -> u64 {
    diagnose(Claude, RESUMED.as_bytes()).messages.loaded
}

/// A `last-prompt` record that names the end of the first turn.
fn early_leaf() -> &'static str {
    line_with(RESUMED, &["leafUuid"], 0)
}

#[test]
fn history_comes_back_across_a_lost_record() {
    let turn_end = line_with(RESUMED, &["turn_duration"], 1);
    let damaged = RESUMED.replace(turn_end, &nuls(turn_end)) + early_leaf();
    let messages = diagnose(Claude, damaged.as_bytes()).messages;
    assert_eq!(messages, Messages { loaded: 2, set_aside: 0, hidden: all_messages() - 2 });

    let repaired = check_repair(Claude, &damaged, &[Mode::BrokenParentChain, Mode::StaleLeaf], all_messages());
    assert!(damaged.lines().filter(|line| !line.contains('\0')).all(|line| repaired.contains(line)));
}

#[test]
fn a_record_behind_damage_gets_its_own_line() {
    let prompt = line_with(RESUMED, &["turnOrigin"], 1);
    let damaged = RESUMED.replace(prompt, &format!("\0\0{prompt}"));
    check_repair(Claude, &damaged, &[Mode::SwallowedRecord], all_messages());
}

#[test]
fn an_early_leaf_is_a_fault_only_if_the_agent_obeys_it_and_the_user_did_not_choose_it() {
    let ignored = early_leaf();
    let explicit = ignored.replace('}', r#","explicit":true}"#);
    let rewound = explicit.replace('}', r#","rewound":true}"#);
    check_repair(Claude, &format!("{RESUMED}{ignored}\n{{\"type\":\"us\0\0"), &[], all_messages());
    check_repair(Claude, &format!("{RESUMED}{explicit}\n"), &[Mode::StaleLeaf], all_messages());
    check_repair(Claude, &format!("{RESUMED}{rewound}\n"), &[], 2);
}

fn node(id: &str, parent: Option<&str>, kind: &str, content: Value) -> Value {
    json!({"uuid": id, "parentUuid": parent, "type": kind, "message": {"content": content}})
}

/// A transcript of a prompt (`1`) and a tool call (`2`), and then these records.
fn after_a_call(rest: &[Value]) -> String {
    let call = json!([{"type": "tool_use", "id": "t"}]);
    lines(&[node("1", None, "user", json!("go")), node("2", Some("1"), "assistant", call)]) + &lines(rest)
}

fn result() -> Value {
    node("3", Some("2"), "user", json!([{"type": "tool_result", "tool_use_id": "t"}]))
}

fn reply() -> Value {
    node("4", Some("3"), "assistant", json!("done"))
}

fn next_prompt(parent: &str) -> Value {
    node("5", Some(parent), "user", json!("on"))
}

#[test]
fn a_prompt_that_follows_a_progress_record_gets_back_the_messages_that_it_bypassed() {
    let progress = node("p", Some("2"), "progress", json!(null));
    let forked = after_a_call(&[progress, result(), reply(), next_prompt("p")]);
    check_repair(Claude, &forked, &[Mode::ForkedByProgress], 5);
}

#[test]
fn a_record_that_is_its_own_parent_is_joined_to_the_one_before() {
    check_repair(Claude, &after_a_call(&[result(), reply(), next_prompt("5")]), &[Mode::BrokenParentChain], 5);
}

#[test]
fn an_unanswered_call_gets_a_result_unless_it_ends_the_session() {
    check_repair(Claude, &after_a_call(&[]), &[], 2);
    let repaired = check_repair(Claude, &after_a_call(&[next_prompt("2")]), &[Mode::MissingToolResults], 3);
    assert!(repaired.lines().nth(2).unwrap().contains(r#""tool_use_id":"t""#));
}

#[test]
fn a_tools_real_output_is_kept_although_its_call_is_lost() {
    let call = line_with(TOOL_TURN, &[r#""type":"tool_use""#, "parentUuid"], 0);
    let repaired = check_repair(Claude, &TOOL_TURN.replace(call, ""), &[Mode::BrokenParentChain], 3);
    assert_eq!(diagnose(Claude, repaired.as_bytes()).findings, []);
}

fn counts(text: &str) -> (u64, u64, u64) {
    let Messages { loaded, set_aside, hidden } = diagnose(Claude, text.as_bytes()).messages;
    (loaded, set_aside, hidden)
}

/// The records `1` to `6`, a minute apart.
fn three_turns() -> Vec<Value> {
    let mut records = Vec::new();
    for number in 1..=6 {
        let kind = if number % 2 == 1 { "user" } else { "assistant" };
        let parent = if number == 1 { None } else { Some((number - 1).to_string()) };
        let mut record = node(&number.to_string(), parent.as_deref(), kind, json!("text"));
        record["timestamp"] = json!(format!("2026-01-01T00:0{number}:00Z"));
        records.push(record);
    }
    records
}

fn three_turns_and(rest: &[Value]) -> String {
    lines(&three_turns()) + &lines(rest)
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

#[test]
fn a_repeated_record_is_counted_as_the_agent_loads_it_and_mended() {
    let third = || three_turns().swap_remove(2);
    let mut without_key = third();
    without_key.as_object_mut().unwrap().remove("parentUuid");
    for (repeat, loaded) in [
        (with(third(), "timestamp", json!("2026-01-01T01:00:00Z")), 3),
        (with(third(), "parentUuid", json!(null)), 4),
        (with(third(), "parentUuid", json!("3")), 4),
        (with(third(), "type", json!("system")), 5),
        (without_key, 4),
    ] {
        let damaged = three_turns_and(&[repeat]);
        assert_eq!(counts(&damaged), (loaded, 0, 6 - loaded));
        let repaired = check_repair(Claude, &damaged, &[Mode::RepeatedRecord], 6);
        assert!(repaired.starts_with(&lines(&three_turns())));
    }
    check_repair(Claude, &three_turns_and(&[third()]), &[], 6);
}

#[test]
fn a_prompt_that_reuses_an_id_gets_its_own_and_keeps_its_reply() {
    let damaged = three_turns_and(&[
        node("3", Some("6"), "user", json!("again")),
        node("7", Some("3"), "assistant", json!("ok")),
    ]);
    assert_eq!(counts(&damaged), (5, 0, 3));
    check_repair(Claude, &damaged, &[Mode::RepeatedRecord], 8);
}

fn call_of_one_reply(id: &str, parent: &str) -> Value {
    let mut record = node(id, Some(parent), "assistant", json!([{"type": "tool_use", "id": format!("call {id}")}]));
    record["message"]["id"] = json!("reply");
    record
}

fn result_of(call: &str, content: Value) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": format!("call {call}"), "content": content});
    node(&format!("result {call}"), Some(call), "user", json!([block]))
}

#[test]
fn a_call_behind_a_progress_record_is_part_of_its_reply() {
    let calls =
        [call_of_one_reply("a", "5"), node("p", Some("a"), "progress", json!(null)), call_of_one_reply("b", "p")];
    let start = lines(&three_turns()[..5]) + &lines(&calls);
    check_repair(Claude, &start, &[], 7);

    let end = [result_of("a", json!("done")), node("6", Some("result a"), "assistant", json!("ok"))];
    assert_eq!(counts(&(start.clone() + &lines(&[result_of("b", json!("done"))]) + &lines(&end))), (10, 0, 0));
    let lacks_result = start + &lines(&end);
    assert_eq!(counts(&lacks_result), (8, 0, 1));
    check_repair(Claude, &lacks_result, &[Mode::MissingToolResults], 9);
}

#[test]
fn a_result_that_is_written_late_goes_back_to_its_call() {
    let early_reply = node("r", Some("2"), "assistant", json!("meanwhile"));
    let in_chain = after_a_call(&[early_reply.clone(), with(result(), "parentUuid", json!("r")), reply()]);
    assert_eq!(counts(&in_chain), (4, 0, 1));
    check_repair(Claude, &in_chain, &[Mode::OrderingViolation], 5);
    check_repair(Claude, &after_a_call(&[early_reply, next_prompt("r"), result()]), &[Mode::StaleLeaf], 5);
}

#[test]
fn a_command_after_going_back_is_no_fault() {
    let command = with(node("7", Some("2"), "system", json!(null)), "subtype", json!("local_command"));
    check_repair(Claude, &three_turns_and(&[command]), &[], 2);
}

#[test]
fn a_sub_agent_at_the_start_of_an_old_transcript_does_not_hide_the_rest() {
    let warmup =
        with(with(node("w", None, "user", json!("Warmup")), "isSidechain", json!(true)), "version", json!("2.0.22"));
    assert_eq!(counts(&(lines(&[warmup]) + &lines(&three_turns()))), (6, 0, 0));
}

#[test]
fn what_a_compaction_preserves_is_loaded() {
    for kept in [
        json!({"preservedMessages": {"uuids": ["5", "6"]}}),
        json!({"preservedSegment": {"headUuid": "5", "tailUuid": "6"}}),
    ] {
        let boundary = with(node("b", None, "system", json!(null)), "subtype", json!("compact_boundary"));
        let summary = node("s", Some("b"), "user", json!("summary"));
        assert_eq!(counts(&three_turns_and(&[with(boundary, "compactMetadata", kept), summary])), (3, 4, 0));
    }
}

#[test]
fn an_image_that_the_api_refuses_is_replaced_by_a_notice() {
    let png = "iVBORw0KGgoAAAAN";
    let with_image = |media_type: &str, data: &str| {
        let image = json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}});
        three_turns_and(&[
            call_of_one_reply("a", "6"),
            result_of("a", json!([{"type": "text", "text": "kept"}, image])),
        ])
    };
    assert!(check_repair(Claude, &with_image("image/png", png), &[], 8).contains(png));
    for (media_type, data) in
        [("image/jpeg", png), ("image/png", ""), ("image/png", "PGh0bWw+"), ("image/png", &png[..15])]
    {
        let repaired = check_repair(Claude, &with_image(media_type, data), &[Mode::RefusedImage], 8);
        assert!(repaired.contains("kept") && !repaired.contains("base64"));
    }
}

#[test]
fn an_unknown_record_makes_the_count_uncertain_only_if_it_may_bear_on_the_history() {
    let system = || node("7", Some("6"), "system", json!(null));
    for (record, is_certain) in [
        (node("7", Some("6"), "checkpoint", json!(null)), false),
        (with(system(), "subtype", json!("trim_boundary")), false),
        (with(system(), "version", json!("3.0.0")), false),
        (json!({"type": "forget", "records": ["3"]}), false),
        (json!({"type": "turn", "message": {"role": "user"}}), false),
        (json!({"type": "moved", "sessionId": "own", "nextSessionId": "other"}), false),
        (with(system(), "version", json!("2.9.0")), true),
        (with(system(), "subtype", json!("weather")), true),
        (json!({"type": "weather", "sessionId": "own", "sky": "blue"}), true),
        (json!({"type": "file-history-snapshot", "messageId": "3"}), true),
    ] {
        let diagnosis = diagnose(Claude, three_turns_and(std::slice::from_ref(&record)).as_bytes());
        assert_eq!((diagnosis.is_count_certain(), diagnosis.is_healthy()), (is_certain, true), "{record}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_repair_reaches_every_message_that_survived(
        text in prop::sample::select(&[RESUMED, TOOL_TURN][..]),
        stretches in stretches(),
    ) {
        let damaged = zeroed(text, &stretches);
        let mut messages = surviving_lines(text, &damaged);
        messages.retain(|(_, line)| line.contains("\"parentUuid\"") && line.contains("\"role\""));
        prop_assume!(!messages.is_empty());

        let repaired = repair(Claude, &damaged);
        prop_assert_eq!(diagnose(Claude, repaired.as_bytes()).messages.loaded, messages.len() as u64);
        for (_, message) in messages {
            prop_assert!(repaired.lines().any(|line| line == message));
        }
    }
}
