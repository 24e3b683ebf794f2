//! A tally that folds earlier turns gives the counts and the digests of a full examination, or says that it cannot.

use paneward_engine::formats::transcript::{Examiner, NoTally, Tally};
use paneward_engine::{AgentKind, agents};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::support::lines;

/// Returns false if in the end the tally needs records that it had folded.
fn check(agent: AgentKind, text: &str, window: usize) -> bool {
    let repair = agents::profile(agent).unwrap().repair().unwrap();
    let mut examiner = Examiner::with_digests(repair);
    let mut tally = Tally::new(repair, window).unwrap();
    for line in text.split_inclusive('\n') {
        examiner.feed(line.as_bytes());
        tally.feed(line.as_bytes());
        let examined = examiner.diagnose().unwrap();
        match tally.count() {
            Ok(counted) => {
                assert_eq!(counted.messages, examined.messages, "after {line}in\n{text}");
                assert_eq!(counted.is_count_certain(), examined.is_count_certain(), "after {line}in\n{text}");
                assert_eq!(tally.take_digests(), examiner.take_digests());
            }
            Err(NoTally::NeedsFoldedRecords) => {}
            Err(error) => panic!("{error:?}"),
        }
    }
    tally.count().is_ok()
}

/// Each step is what happens, and how many records back it reaches.
fn claude_transcript(steps: &[(u8, usize)]) -> String {
    let mut records: Vec<Value> = Vec::new();
    let mut last = 0_usize;
    for (index, &(action, back)) in steps.iter().enumerate() {
        let id = |number: usize| if number == 0 { Value::Null } else { json!(format!("id{number}")) };
        let earlier = last.saturating_sub(back);
        let mut node = |kind: &str, parent: Option<Value>, content: Value| {
            last += 1;
            let time = format!("2026-07-25T09:{:02}:{:02}Z", last / 20, last % 20 * 3);
            let message = json!({"id": format!("reply{last}"), "content": content});
            let parent = parent.unwrap_or(id(last - 1));
            json!({"type": kind, "uuid": id(last), "parentUuid": parent, "timestamp": time, "message": message})
        };
        let text = json!(format!("text {index}"));
        let call = json!([{"type": "tool_use", "id": format!("call{index}")}]);
        let result = |of: usize| json!([{"type": "tool_result", "tool_use_id": format!("call{of}")}]);
        match action {
            0..=9 => records.extend([
                node("user", None, text.clone()),
                node("assistant", None, text),
                node("system", None, json!(0)),
            ]),
            10 | 11 => records.extend([node("assistant", None, call), node("user", None, result(index))]),
            12 => records.push(node("assistant", None, call)),
            13 => records.push(node("user", None, result(index.saturating_sub(back)))),
            14 => records.push(node("user", Some(id(earlier)), text)),
            15 => records.push(node("user", Some(json!("lost")), text)),
            16 => records.push(node("progress", Some(id(earlier)), text)),
            17 => records.extend(records.iter().rev().nth(back).cloned()),
            18 | 19 => records.push(json!({"type": "last-prompt", "leafUuid": id(earlier + 1)})),
            20 => records.push(
                json!({"type": "last-prompt", "leafUuid": id(earlier), "explicit": true, "rewound": back % 2 == 0}),
            ),
            21 => records.push(json!({"type": "novel", "about": id(earlier)})),
            _ => {
                let mut boundary = node("system", Some(Value::Null), json!(0));
                boundary["subtype"] = json!("compact_boundary");
                if back % 2 == 0 {
                    boundary["compactMetadata"] = json!({"preservedMessages": {"uuids": [id(earlier)]}});
                }
                records.extend([boundary, node("user", None, text)]);
            }
        }
    }
    lines(&records)
}

fn codex_rollout(steps: &[(u8, usize)]) -> String {
    let message = |role: &str| json!({"type": "message", "role": role, "content": [{"text": role}]});
    let event = |payload: Value| format!("{}\n", json!({"type": "event_msg", "payload": payload}));
    let item = |role: &str| format!("{}\n", json!({"type": "response_item", "payload": message(role)}));
    let compaction = |payload: Value| format!("{}\n", json!({"type": "compacted", "payload": payload}));
    let mut text = lines(&[json!({"type": "session_meta", "payload": {"id": "S"}})]);
    for &(action, back) in steps {
        text += &match action {
            0..=12 => {
                let turn = [event(json!({"type": "task_started"})), item("user"), item("assistant")];
                turn.concat() + &event(json!({"type": "task_complete"}))
            }
            13 | 14 => item("user"),
            15 => format!("\0\0{}", item("assistant")),
            16..=18 => event(json!({"type": "thread_rolled_back", "num_turns": back % 4})),
            19 => compaction(json!({"message": "summary"})),
            _ => compaction(json!({"replacement_history": vec![message("user"); back]})),
        };
    }
    text
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), ..Config::default() })]

    #[test]
    fn a_tally_agrees_with_an_examiner(steps in prop::collection::vec((0..23_u8, 0..7_usize), 0..16), window in 1..8_usize) {
        check(AgentKind::Claude, &claude_transcript(&steps), window);
        check(AgentKind::Codex, &codex_rollout(&steps), window);
    }
}

#[test]
fn usual_work_never_needs_folded_records_and_a_rewind_past_the_fold_does() {
    let usual = [(0, 0), (10, 0), (0, 0), (18, 2), (0, 0), (22, 1), (0, 0), (0, 0)];
    assert!(check(AgentKind::Claude, &claude_transcript(&usual), 1));
    assert!(!check(AgentKind::Claude, &claude_transcript(&[(0, 0), (0, 0), (0, 0), (14, 6)]), 1));
    assert!(check(AgentKind::Codex, &codex_rollout(&[(0, 0), (0, 0), (16, 1), (0, 0), (22, 2), (0, 0)]), 1));
    assert!(!check(AgentKind::Codex, &codex_rollout(&[(0, 0), (0, 0), (16, 2)]), 1));

    for (agent, sample) in [
        (AgentKind::Claude, include_str!("../../../../tests/samples/claude/resumed.jsonl")),
        (AgentKind::Claude, include_str!("../../../../tests/samples/claude/interrupt-early.jsonl")),
        (AgentKind::Claude, include_str!("../../../../tests/samples/claude/queued-prompt.jsonl")),
        (AgentKind::Codex, include_str!("../../../../tests/samples/codex/compact.jsonl")),
    ] {
        assert!(check(agent, sample, 1), "{sample}");
    }
}
