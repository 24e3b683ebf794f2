//! Damage to Amplifier's list of messages, and rewinding it together with its log.

use paneward_engine::AgentKind::Amplifier;
use paneward_engine::formats::transcript::{Mode, TurnStarts};
use paneward_engine::{Messages, agents};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::support::{apply, diagnose, examine, lines, repair};

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_listed_case_gets_its_diagnosis_and_is_changed_only_if_faulty() {
    for case in parse_lines(include_str!("../../../../tests/samples/repair.jsonl")) {
        let name = &case["name"];
        let text = lines(case["transcript"].as_array().unwrap());
        let found = diagnose(Amplifier, text.as_bytes());
        assert_eq!(json!(found.failure_modes()), case["failure_modes"], "{name}");
        assert_eq!(json!(found.ids(Mode::MissingToolResults)), case["orphaned_tool_ids"], "{name}");
        assert_eq!(json!(found.ids(Mode::OrderingViolation)), case["misplaced_tool_ids"], "{name}");
        assert_eq!(repair(Amplifier, text.as_bytes()) == text, found.is_healthy(), "{name}");
    }
}

#[test]
fn a_repair_keeps_unusual_json_and_salvages_records_beside_damage() {
    let unusual = "\u{feff}{\"role\": \"user\", \"content\": \"\\ud800\", \"n\": 1e3, \"x\": NaN} \r\n";
    let call = r#"{"role":"assistant","tool_calls":[{"id":"\udc00","name":"sh"}]}"#;
    let reply = r#"{"role":"assistant","content":"}\"{"}"#;
    let text = format!("{unusual}{call}\0\0\0{reply}\r\n[]\r\n{{\"role\":\"us{reply}\r\n{{\"ro");

    let found = diagnose(Amplifier, text.as_bytes());
    let faulty_lines: Vec<_> = found.findings.iter().map(|finding| finding.line.unwrap()).collect();
    assert_eq!(faulty_lines, [2, 2, 3, 4, 5]);
    assert_eq!(found.messages, Messages { loaded: 0, set_aside: 0, hidden: 4 });

    let repaired = repair(Amplifier, text.as_bytes());
    let added_result = r#"{"role":"tool","tool_call_id":"\udc00","name":"sh""#;
    assert!(repaired.starts_with(&format!("{unusual}{call}\r\n{added_result}")), "{repaired}");
    assert!(repaired.ends_with(&format!("{reply}\r\n{reply}\r\n")));
}

fn logged_turn(prompt: &str, status: &str) -> String {
    lines(&[
        json!({"event": "prompt:submit", "data": {"prompt": prompt}}),
        json!({"event": "orchestrator:complete", "status": status}),
    ])
}

#[test]
fn a_rewind_cuts_the_log_at_the_same_turn_although_one_failed_unsaved() {
    let log = [
        logged_turn("one", "success"),
        logged_turn("two", "error"),
        logged_turn("two", "success"),
        logged_turn("three", "success"),
    ];
    let mut starts = TurnStarts::new(agents::profile(Amplifier).unwrap());
    starts.feed(log.concat().as_bytes());
    let starts = starts.finish();
    let transcript = lines(&["one", "two", "three"].map(|prompt| json!({"role": "user", "content": prompt})));

    for (kept_turns, kept_prompts) in [(0, 0), (1, 1), (2, 1), (3, 2)] {
        let rewind = examine(Amplifier, transcript.as_bytes()).rewind(&starts, Some(kept_turns)).unwrap().unwrap();
        assert_eq!(rewind.log_cut, Some(log[..kept_turns].concat().len() as u64));
        assert_eq!(diagnose(Amplifier, &apply(transcript.as_bytes(), rewind.edit)).entries, kept_prompts);
    }
}

fn calling(ids: Vec<&str>) -> Value {
    let calls: Vec<Value> = ids.iter().map(|id| json!({"id": id})).collect();
    json!({"role": "assistant", "tool_calls": calls})
}

/// Any entry. There are few ids, so that calls and results often meet.
fn entry() -> impl Strategy<Value = Value> {
    let id = || prop::sample::select(&["a", "b", "c"][..]);
    prop_oneof![
        2 => Just(json!({"role": "user", "content": "go"})),
        1 => Just(json!({"role": "user", "content": "<system-reminder>"})),
        2 => Just(json!({"role": "assistant", "content": "ok"})),
        3 => prop::collection::vec(id(), 1..3).prop_map(calling),
        1 => id().prop_map(|id| json!({"role": "assistant", "content": [{"type": "tool_use", "id": id}]})),
        1 => id().prop_map(|id| json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id}]})),
        5 => id().prop_map(|id| json!({"role": "tool", "tool_call_id": id, "content": "out"})),
    ]
}

fn without_results(entries: &[Value]) -> Vec<&Value> {
    entries.iter().filter(|entry| entry["role"] != "tool").collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_repair_is_healthy_idempotent_and_keeps_every_message(mut entries in prop::collection::vec(entry(), 0..14)) {
        // The numbers tell original entries from each other, and from those that the repair adds.
        for (index, entry) in entries.iter_mut().enumerate() {
            entry["number"] = json!(index);
        }
        let repaired = repair(Amplifier, lines(&entries).as_bytes());
        prop_assert_eq!(&repair(Amplifier, repaired.as_bytes()), &repaired);

        let mut kept = parse_lines(&repaired);
        kept.retain(|entry| entry["number"].is_u64());
        prop_assert_eq!(without_results(&kept), without_results(&entries));
        // Only a result that a later one repeats may go.
        for (index, entry) in entries.iter().enumerate() {
            let is_kept_repeat = |later: &Value| later["tool_call_id"] == entry["tool_call_id"] && kept.contains(later);
            prop_assert!(kept.contains(entry) || entries[index + 1..].iter().any(is_kept_repeat));
        }
    }

    #[test]
    fn a_rewind_leaves_a_healthy_start(entries in prop::collection::vec(entry(), 0..14)) {
        let original = lines(&entries).into_bytes();
        let rewound = match examine(Amplifier, &original).rewind(&[], None).unwrap() {
            Some(rewind) => apply(&original, rewind.edit),
            None => original.clone(),
        };
        prop_assert!(original.starts_with(&rewound));
        prop_assert!(diagnose(Amplifier, &rewound).is_healthy());
    }
}
