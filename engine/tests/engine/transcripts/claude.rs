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
