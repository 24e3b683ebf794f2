//! `usage`: each call counts once, for the right conversation.

use serde_json::{Value, json};

use super::{id, prompt, record};
use crate::rig::Rig;

/// Each row as "key input output cache_read cache_write cost". They are the same once the index has them.
#[track_caller]
fn rows(rig: &Rig, args: &str) -> Vec<String> {
    let args: Vec<&str> = ["usage"].into_iter().chain(args.split(' ')).collect();
    let rows = rig.json(&args);
    rig.ok(&["index"]);
    assert_eq!(rig.json(&args), rows);
    let words = |row: &Value| {
        let values = ["key", "input", "output", "cache_read", "cache_write", "cost"].map(|key| row.get(key));
        values.into_iter().flatten().map(Value::to_string).collect::<Vec<_>>().join(" ").replace('"', "")
    };
    rows.as_array().unwrap().iter().map(words).collect()
}

fn call(number: usize, message: &str, output: u64) -> String {
    let usage = json!({"input_tokens": 1, "output_tokens": output, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 10});
    record(number, "assistant", json!({"id": message, "model": "opus", "content": [], "usage": usage}))
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The mock models report 10 tokens in and 5 out for each call.
#[test]
fn the_recordings_count_each_call_of_the_mock_model_once() {
    for (recording, calls, cost) in [
        ("amplifier/tool-turn", 2, ""),
        ("claude/two-turns", 2, ""),
        ("codex/compact", 3, ""),
        ("gemini/tool-turn", 2, ""),
        ("kilo/two-turns", 2, " 0.0"),
        ("opencode/subagent", 3, " 0.0"),
        ("pi/two-turns", 2, " 0.0"),
        ("qwen/two-turns", 2, ""),
    ] {
        let rig = Rig::new();
        let session = rig.store_sample(recording);
        assert_eq!(
            rows(&rig, "--by conversation"),
            [format!("{session} {} {} 0 0{cost}", 10 * calls, 5 * calls)],
            "{recording}"
        );
    }
}

#[test]
fn a_count_in_a_string_is_read_as_a_number() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "hi"), call(1, "a", 7).replace(r#""output_tokens":7"#, r#""output_tokens":"8""#)]);
    assert_eq!(rows(&rig, "--by agent"), ["claude 1 8 100 10"]);
}

#[test]
fn blocks_forks_sub_agents_and_running_costs_of_claude_code() {
    let rig = Rig::new();
    let cost = |total: f64| {
        lines(&[json!({"type": "cost-state", "startTime": 1, "modelUsage": {"opus": {"costUSD": total}}})])
    };
    let original =
        [prompt(1, "hi"), call(1, "a", 1), call(1, "a", 7), cost(0.5), cost(0.5), call(1, "b", 2), cost(0.75)];
    let path = rig.store(1, &original);
    rig.write(path.with_extension("").join("subagents/agent-x.jsonl"), call(1, "c", 3));
    let copied = call(2, "a", 7).replacen('{', &format!("{{\"requestSessionId\":\"{}\",", id(1)), 1);
    let own = call(2, "d", 4).replace("07-01", "07-02").replace("opus", "haiku");
    rig.store(2, &[prompt(2, "hi").replace("/src/app", "/src/lib"), copied, own, cost(0.6)]);

    assert_eq!(
        rows(&rig, "--by conversation"),
        [format!("{} 3 12 300 30 0.75", id(1)), format!("{} 1 4 100 10", id(2))]
    );
    assert_eq!(rows(&rig, "--by day"), ["2026-07-01 3 12 300 30 0.75", "2026-07-02 1 4 100 10"]);
    assert_eq!(rows(&rig, "--by project"), ["/src/app 3 12 300 30 0.75", "/src/lib 1 4 100 10"]);
    assert_eq!(rows(&rig, "--by model --after 2026-07-02"), ["haiku 1 4 100 10"]);
    assert_eq!(rows(&rig, "--by agent --project /src/lib"), ["claude 1 4 100 10"]);
    assert_eq!(rows(&rig, "--by agent --agent codex"), [""; 0]);
}

#[test]
fn running_totals_forks_and_sub_agents_of_earlier_codex() {
    let rig = Rig::new();
    let usage = |calls: u64| json!({"input_tokens": 100 * calls, "cached_input_tokens": 60 * calls, "output_tokens": 5 * calls});
    let count = |calls: u64| {
        let info = json!({"total_token_usage": usage(calls), "last_token_usage": usage(1)});
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    };
    let turn = |id: &str| json!({"type": "turn_context", "payload": {"turn_id": id, "model": "gpt"}});
    let store = |number: usize, parent: Option<String>, records: &[Value]| {
        let began = format!("2026-07-0{number}T00:00:00Z");
        let header = json!({"type": "session_meta", "payload": {"id": id(number), "timestamp": began, "parent_thread_id": parent}});
        let path = format!(".codex/sessions/2026/07/01/rollout-2026-07-01T00-00-00-{}.jsonl", id(number));
        rig.write(rig.home.join(path), lines(&[header]) + &lines(records));
    };
    let original = [turn("a"), count(1), count(1), turn("b"), count(1), count(2)];
    store(1, None, &original);
    store(2, None, &[&original[..], &[turn("c"), count(3)]].concat());
    store(3, Some(id(1)), &[turn("d"), count(1)]);
    assert_eq!(rows(&rig, "--by conversation"), [format!("{} 120 15 180 0", id(1)), format!("{} 40 5 60 0", id(2))]);
}

#[test]
fn copilots_summaries_count_only_where_its_calls_are_not_logged() {
    let rig = Rig::new();
    let usage =
        json!({"model": "m", "inputTokens": 100, "cacheReadTokens": 60, "cacheWriteTokens": 30, "outputTokens": 5});
    let event = |id: &str, kind: &str, data: Value| json!({"id": id, "type": kind, "data": data});
    let shutdown = |id: &str| event(id, "session.shutdown", json!({"modelMetrics": {"m": {"usage": usage}}}));
    let log =
        [shutdown("a"), shutdown("b"), event("c", "session.usage_record", json!({"usage": usage})), shutdown("d")];
    rig.write(rig.home.join(format!(".copilot/session-state/{}/events.jsonl", id(1))), lines(&log));
    assert_eq!(rows(&rig, "--by model"), ["m 30 15 180 90"]);
}

#[test]
fn totals_that_may_be_too_low_say_so_and_fail() {
    let rig = Rig::new();
    let path = rig.store(1, &[call(1, "a", 2), "{\"usage\": {\"input_tok\n".into(), call(1, "b", 2)]);
    for _before_and_after_indexing in 0..2 {
        let ran = rig.run(&["usage", "--json"]);
        ran.assert_out(1, r#""output":4"#);
        ran.assert_err(1, &format!("line 2 of {path} is damaged"));
        rig.ok(&["index"]);
    }
}

#[test]
fn only_a_terminal_gets_bars() {
    let rig = Rig::new();
    rig.store(1, &[call(1, "a", 1_234_456), call(1, "b", 617_172).replace("07-01", "07-02")]);
    assert!(!rig.ok(&["usage"]).contains('█'));
    let window = rig.window(&["usage"]);
    window.see("total");
    let screen = window.screen().contents();
    let cells: Vec<usize> = screen.lines().map(|line| line.matches('█').count()).collect();
    assert_eq!(cells[1..3], [16, 8], "{screen}");
    assert!(screen.contains("1.2M") && screen.contains("617k"), "{screen}");
}

#[test]
fn a_line_that_is_torn_before_its_usage_and_a_lost_log_of_events_are_named() {
    let rig = Rig::new();
    let path = rig.store(2, &["{\"type\": \"assistant\", \"mess\n".into(), " \r\n".into(), call(2, "b", 2)]);
    let session = rig.home.join(".amplifier/projects/-src-app/sessions").join(id(1));
    rig.write(session.join("transcript.jsonl"), "{\"role\": \"user\", \"content\": \"hi\"}\n");
    for _before_and_after_indexing in 0..2 {
        let ran = rig.run(&["usage", "--json"]);
        ran.assert_out(1, r#""output":2"#);
        ran.assert_err(1, &format!("line 1 of {path} is damaged"));
        ran.assert_err(1, &format!("{session}/events.jsonl is missing"));
        assert!(!ran.err.contains("other line"), "{}", ran.err);
        rig.ok(&["index"]);
    }
}
