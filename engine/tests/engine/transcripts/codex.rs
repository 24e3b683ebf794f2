//! Damage to Codex's numbered records, which a repair must not move.

use paneward_engine::AgentKind::Codex;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::Mode;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{
    apply, check_repair, diagnose, examine, line_with, lines, nuls, repair, stretches, surviving_lines, zeroed,
};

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

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
}

fn event(kind: &str) -> Value {
    record("event_msg", json!({"type": kind}))
}

fn message(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

/// `work` goes between the prompt and the reply.
fn turn_with(prompt: &str, work: &[Value]) -> String {
    let echo = record("event_msg", json!({"type": "user_message", "message": prompt}));
    lines(&[event("task_started"), record("response_item", message("user", prompt)), echo])
        + &lines(work)
        + &lines(&[record("response_item", message("assistant", "ok")), event("task_complete")])
}

fn turn(prompt: &str) -> String {
    turn_with(prompt, &[])
}

fn two_turns() -> String {
    lines(&[record("session_meta", json!({}))]) + &turn("one") + &turn("two")
}

fn rollback(turns: u64) -> String {
    lines(&[record("event_msg", json!({"type": "thread_rolled_back", "num_turns": turns}))])
}

fn counts(text: &str) -> (u64, u64, u64) {
    let Messages { loaded, set_aside, hidden } = diagnose(Codex, text.as_bytes()).messages;
    (loaded, set_aside, hidden)
}

#[test]
fn rollbacks_and_compactions_set_messages_aside() {
    let kept = [message("user", "one"), message("user", "two"), message("user", "summary")];
    let compaction = record("compacted", json!({"message": "", "replacement_history": kept}));
    let compacted = lines(&[event("task_started"), compaction.clone(), event("task_complete")]);
    let steering = [record("response_item", message("user", "and this"))];
    for (rest, expected) in [
        (rollback(1) + &turn("three"), (4, 2, 0)),
        (rollback(9), (0, 4, 0)),
        (turn_with("three", &steering) + &rollback(1), (5, 2, 0)),
        (compacted.clone(), (3, 1, 0)),
        (lines(&[record("compacted", json!({"message": "summary"}))]), (3, 1, 0)),
        (compacted.clone() + &turn("three") + &rollback(1), (3, 3, 0)),
        // These rollbacks take the compaction back too.
        (compacted + &turn("three") + &rollback(2), (2, 4, 0)),
        (turn_with("three", &[compaction]) + &rollback(1), (4, 2, 0)),
    ] {
        assert_eq!(counts(&(two_turns() + &rest)), expected, "{rest}");
    }
}

#[test]
fn a_lost_prompt_is_rebuilt_so_that_a_rollback_takes_no_earlier_one() {
    let sound = two_turns() + &rollback(1);
    let prompt = line_with(&sound, &["response_item", "two"], 0);
    let damaged = sound.replace(prompt, &nuls(&format!("{prompt} and the length of a real record")));
    assert_eq!(counts(&damaged), (0, 2, 2));
    check_repair(Codex, &damaged, &[Mode::LostMessage], 2);
}

#[test]
fn an_image_that_the_api_refuses_is_overwritten_in_place() {
    let with_image = |url: &str| {
        let output = json!({"type": "function_call_output", "output": [{"type": "input_image", "image_url": url}]});
        two_turns() + &turn_with("look", &[record("response_item", output)])
    };
    for url in ["", "/home/user/Pictures/a screenshot with a long name.png"] {
        let damaged = with_image(url);
        let repaired = check_repair(Codex, &damaged, &[Mode::RefusedImage], 6);
        assert!(repaired.len() == damaged.len() && !repaired.contains("input_image"));
        check_repair(Codex, &(damaged + &rollback(1)), &[], 4);
    }
    // Codex itself leaves out the second.
    for url in ["data:image/png;base64,iVBORw0KGgoAAAAN", "data:image/png;base64,"] {
        assert!(check_repair(Codex, &with_image(url), &[], 6).contains(url));
    }
}

#[test]
fn bare_records_are_converted() {
    let context = message("user", "<environment_context>\n<cwd>/project</cwd>\n</environment_context>");
    let items = lines(&[json!({"record_type": "state"}), context, message("user", "one"), message("assistant", "ok")]);
    let bare = lines(&[json!({"id": "early", "timestamp": "2025-08-01T00:00:00Z"})]) + &items;
    assert_eq!(counts(&bare), (0, 0, 2));
    let converted = check_repair(Codex, &bare, &[Mode::BareRecords], 2);
    let header: Value = serde_json::from_str(converted.lines().next().unwrap()).unwrap();
    assert_eq!((&header["payload"]["id"], &header["payload"]["cwd"]), (&json!("early"), &json!("/project")));

    // An earlier release gave such a file a header, and nothing else.
    check_repair(Codex, &(lines(&[record("session_meta", json!({}))]) + &bare), &[Mode::BareRecords], 2);
}

#[test]
fn a_file_without_a_readable_message_is_not_given_a_header() {
    let foreign = lines(&[json!({"timestamp": "2027-01-01T00:00:00Z", "type": "entry", "said": "one"})]);
    let edit = examine(Codex, foreign.as_bytes()).repair(Some(&"01a2aca2-807a-7972-8e7f-d87442d6e0c3".into()));
    assert!(!diagnose(Codex, &apply(foreign.as_bytes(), edit)).is_healthy());
}

#[test]
fn an_unknown_record_makes_the_count_uncertain_only_if_it_may_bear_on_the_history() {
    let unknown_block = json!({"type": "message", "role": "user", "content": [{"type": "input_scent"}]});
    for (rest, is_certain) in [
        (lines(&[record("history_edit", json!({}))]), false),
        (lines(&[event("thread_forgotten")]), false),
        (turn_with("three", &[record("response_item", json!({"type": "memory"}))]), false),
        (turn_with("three", &[record("response_item", unknown_block)]), false),
        (lines(&[record("session_meta", json!({"cli_version": "1.0.0"}))]), false),
        (lines(&[record("session_meta", json!({"history_mode": "chunked"}))]), false),
        (lines(&[record("session_meta", json!({"cli_version": "0.900.0"}))]), true),
        (turn_with("three", &[event("weather")]), true),
        (lines(&[event("thread_settings_applied"), record("world_state", json!({}))]), true),
    ] {
        let diagnosis = diagnose(Codex, (two_turns() + &rest).as_bytes());
        assert_eq!((diagnosis.is_count_certain(), diagnosis.is_healthy()), (is_certain, true), "{rest}");
    }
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
