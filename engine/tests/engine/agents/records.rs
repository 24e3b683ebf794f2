//! Turns in logs that no sample shows, such as those of older versions.

use paneward_engine::{AgentKind, Fact, Outcome, Prompt, Time, TurnList};
use serde_json::{Value, json};

use crate::scan::scan;

fn facts(agent: AgentKind, records: &[Value]) -> Vec<Fact> {
    let log: String = records.iter().map(|record| format!("{record}\n")).collect();
    let (facts, _malformed) = scan(agent, log.as_bytes(), 64);
    facts
}

fn outcome_name(outcome: Option<Outcome>) -> &'static str {
    outcome.map_or("open", Outcome::name)
}

/// The outcome of each turn, as in `completed, open`.
fn outcomes(agent: AgentKind, records: &[Value]) -> String {
    let mut turns = TurnList::<Time>::default();
    for fact in facts(agent, records) {
        turns.push(fact, None);
    }
    let names: Vec<_> = turns.finish().iter().map(|turn| outcome_name(turn.outcome)).collect();
    names.join(", ")
}

#[test]
fn claude_logs_without_turn_markers() {
    let user = |text: &str| json!({"type": "user", "message": {"content": text}});
    let reply = |stop: &str| json!({"type": "assistant", "message": {"stop_reason": stop}});
    let of_sub_agent = |mut record: Value| {
        record["isSidechain"] = true.into();
        record
    };
    let command = user("<command-name>/x</command-name>");
    let cases = [
        (vec![user("a"), reply("end_turn"), user("b"), reply("tool_use")], "completed, open"),
        (vec![user("a"), reply("end_turn"), reply("tool_use"), user("b"), reply("end_turn")], "interrupted, completed"),
        (vec![command.clone(), user("<local-command-stdout>"), user("a"), reply("end_turn")], "completed"),
        (vec![user("a"), reply("end_turn"), command, reply("end_turn")], "completed, completed"),
        (vec![user("a"), reply("tool_use"), of_sub_agent(user("task")), of_sub_agent(reply("end_turn"))], "open"),
    ];
    for (records, wanted) in cases {
        assert_eq!(outcomes(AgentKind::Claude, &records), wanted, "{records:?}");
    }
}

/// A record as Claude Code wrote it before it marked turns or logged why a reply stops. Any other word is a user's text.
fn older_claude_record(word: &str) -> Value {
    let message = |kind: &str, content: Value| json!({"type": kind, "version": "2.1.39", "message": {"content": content, "stop_reason": null}});
    match word {
        "text" => message("assistant", json!([{"type": "text", "text": "ok"}])),
        "thought" => message("assistant", json!([{"type": "thinking", "thinking": "hm"}])),
        "call" => message("assistant", json!([{"type": "text", "text": "now"}, {"type": "tool_use", "id": "t"}])),
        "result" => message("user", json!([{"type": "tool_result", "tool_use_id": "t"}])),
        "hooks" => json!({"type": "system", "subtype": "stop_hook_summary"}),
        "warmup" => json!({"type": "user", "isSidechain": true, "version": "2.0.22", "message": {"content": "Warmup"}}),
        text => message("user", json!(text)),
    }
}

#[test]
fn claude_logs_without_stop_reasons() {
    for (words, wanted) in [
        ("a,text,b,text,call,result,text,c", "completed, completed, open"),
        ("a,text,call,b,thought,c,text", "interrupted, interrupted, open"),
        ("a,text,[Request interrupted by user]", "interrupted"),
        ("a,text,hooks", "completed"),
        ("a,text,hooks,Stop hook feedback: go on,call", "open"),
        ("a,text,<command-name>/exit,<local-command-stdout>", "completed"),
        ("a,<user-prompt-submit-hook>,text,Unknown skill: x,b", "completed, open"),
        ("a,call,result,<command-message>skill,text,b", "completed, open"),
        ("a,text,<task-notification>,<bash-notification>,text,b", "completed, completed, open"),
        ("a,call,result,<task-notification>,text,b", "completed, open"),
        ("warmup,a,text,b", "completed, open"),
    ] {
        let records: Vec<Value> = words.split(',').map(older_claude_record).collect();
        assert_eq!(outcomes(AgentKind::Claude, &records), wanted, "{words}");
    }
}

#[test]
fn a_later_claudes_reply_without_a_stop_reason_was_cut_off() {
    for (version, wanted) in [("1.0.128", "completed"), ("2.1.9", "completed"), ("2.1.40", "interrupted")] {
        let mut records = ["a", "text", "b"].map(older_claude_record);
        records[1]["version"] = json!(version);
        assert_eq!(outcomes(AgentKind::Claude, &records), format!("{wanted}, open"), "{version}");
    }
}

#[test]
fn claude_prompts_that_were_queued_together_are_one_turn() {
    let prompt = |origin: &str, parent: &str, turn: u32| json!({"type": "user", "parentUuid": parent, "turnOrigin": origin, "turnPosition": {"turnIndex": turn}});
    let end = [json!({"type": "assistant"}), json!({"type": "system", "subtype": "turn_duration"})];
    for (prompts, wanted) in [
        ([prompt("task_notification", "0", 1), prompt("task_notification", "1", 1)], "completed"),
        ([prompt("human", "0", 1), prompt("human", "1", 1)], "completed"),
        // The first was taken back with Esc.
        ([prompt("human", "0", 1), prompt("human", "0", 1)], "interrupted, completed"),
        ([prompt("human", "0", 1), prompt("human", "1", 2)], "interrupted, completed"),
    ] {
        assert_eq!(outcomes(AgentKind::Claude, &[prompts.clone(), end.clone()].concat()), wanted, "{prompts:?}");
    }
}

#[test]
fn codex_logs_of_bare_records() {
    let message = |role: &str, text: &str| json!({"type": "message", "role": role, "content": [{"text": text}]});
    let records = [
        json!({"id": "5973b6c0-94b8-487b-a530-2aeb6098ae0e", "timestamp": "2025-08-01T00:00:00Z"}),
        json!({"record_type": "state"}),
        message("user", "<environment_context></environment_context>"),
        message("user", "one"),
        message("assistant", "ok"),
        message("user", "two"),
        message("assistant", "first"),
        json!({"type": "function_call"}),
    ];
    assert_eq!(outcomes(AgentKind::Codex, &records), "completed, open");
}

#[test]
fn an_older_codexs_notice_of_a_compaction_answers_no_prompt() {
    let notice =
        json!({"type": "event_msg", "payload": {"type": "agent_message", "message": "Compact task completed"}});
    assert_eq!(outcomes(AgentKind::Codex, &[codex_record("user_message"), notice]), "open");
}

/// A record of Codex's from `TYPE`, or from `TYPE=TURN`.
fn codex_record(word: &str) -> Value {
    let (kind, turn) = match word.split_once('=') {
        Some((kind, turn)) => (kind, Some(turn)),
        None => (word, None),
    };
    let outer = if kind.ends_with("_call") { "response_item" } else { "event_msg" };
    json!({"type": outer, "payload": {"type": kind, "turn_id": turn}})
}

#[test]
fn codex_logs_of_older_versions() {
    for (events, wanted) in [
        ("user_message agent_message user_message agent_message function_call", "completed, open"),
        ("user_message function_call turn_aborted user_message agent_message", "interrupted, completed"),
        ("user_message task_started task_complete user_message task_started", "completed, open"),
        ("task_started user_message function_call user_message agent_message task_complete", "completed"),
        ("task_started user_message error task_complete task_started task_complete", "failed, completed"),
        ("turn_started=1 turn_started=2 turn_aborted=1 turn_complete=2", "interrupted, completed"),
    ] {
        let records: Vec<Value> = events.split(' ').map(codex_record).collect();
        assert_eq!(outcomes(AgentKind::Codex, &records), wanted, "{events}");
    }
}

#[test]
fn an_unknown_amplifier_version_is_named_whatever_its_events_are_called() {
    let record = json!({"schema": {"ver": "2.0.0\u{1b}[2J"}, "event": "turn/began"});
    let version = "Amplifier log schema 2.0.0".into();
    assert_eq!(facts(AgentKind::Amplifier, &[record]), [Fact::Unsupported { version }]);
}

#[test]
fn only_the_number_of_a_version_is_kept() {
    for (version, kept) in [("2.10-secret", "log 2.10"), ("secret", "log")] {
        assert_eq!(Fact::unsupported("log", version), Fact::Unsupported { version: kept.into() });
    }
}

/// Lists turns as `BEGAN OUTCOME ENDED`, where each fact is dated by its position.
fn list_turns(facts: Vec<Fact>) -> String {
    let mut list = TurnList::default();
    for (position, fact) in facts.into_iter().enumerate() {
        list.push(fact, Some(position));
    }
    let was_empty = list.is_empty();
    let turns = list.finish();
    assert_eq!(was_empty, turns.is_empty());

    let time = |at: Option<usize>| at.map_or("-".into(), |at| at.to_string());
    let mut described = Vec::new();
    for turn in turns {
        described.push(format!("{} {} {}", time(turn.began_at), outcome_name(turn.outcome), time(turn.ended_at)));
    }
    described.join(", ")
}

#[test]
fn a_listed_turn_runs_from_its_prompt_to_its_end_or_last_output() {
    use Fact::{Answered, End, Opening, Progress, Start, Tentative, Unmarked};
    let prompt = Prompt::default;
    let done = || End(Outcome::Completed);
    for (facts, wanted) in [
        (vec![Progress, done()], ""),
        (vec![Start(prompt()), Progress, done()], "0 completed 2"),
        (vec![Start(prompt()), Progress, Opening], "0 interrupted 1, 2 open -"),
        (vec![Opening, Start(prompt()), Answered], "0 interrupted -, 1 completed 2"),
        (vec![Unmarked(prompt()), Opening, Answered, Progress], "0 open -"),
        (vec![Tentative(prompt()), done(), Tentative(prompt()), Progress, done()], "2 completed 4"),
        (vec![Tentative(prompt()), End(Outcome::Failed)], "0 failed 1"),
    ] {
        assert_eq!(list_turns(facts), wanted);
    }
}

#[test]
fn a_codex_review_ends_under_another_turn_id_than_it_started() {
    let event = |kind: &str, turn: &str| json!({"type": "event_msg", "payload": {"type": kind, "turn_id": turn}});
    let mut entered = event("item_completed", "outer");
    entered["payload"]["item"] = json!({"type": "EnteredReviewMode"});
    let review = [entered, event("task_started", "inner"), event("task_complete", "outer")];
    assert_eq!(outcomes(AgentKind::Codex, &review), "completed");
    assert_eq!(outcomes(AgentKind::Codex, &review[1..]), "open");
}

#[test]
fn a_codex_side_conversation_is_no_panes_own() {
    let header = json!({"type": "session_meta", "payload": {"id": "S", "thread_source": "tui_side_chat"}});
    assert_eq!(facts(AgentKind::Codex, &[header]), [Fact::Header { cwd: None, child: true, version: None }]);
}

#[test]
fn claude_names_the_session_in_which_a_log_goes_on() {
    let id = "45b5a81d-eef5-4179-b0a6-b98ba506c6a1";
    let record = json!({"sessionId": "S", "type": "continued-in", "continuedInSessionId": id});
    assert_eq!(facts(AgentKind::Claude, &[record]), [Fact::ContinuedIn { session: id.into() }]);

    let without_id = json!({"type": "continued-in", "sessionId": "S"});
    assert!(matches!(facts(AgentKind::Claude, &[without_id])[..], [Fact::Unsupported { .. }]));
}

#[test]
fn a_claude_turn_is_a_branch_if_it_takes_the_number_of_one_that_had_a_reply() {
    let prompt = |number: u32| json!({"type": "user", "turnOrigin": "human", "turnPosition": {"turnIndex": number}});
    let reply = || json!({"type": "assistant"});
    let compaction = json!({"type": "system", "subtype": "compact_boundary"});
    let cases = [
        (vec![prompt(1), reply(), prompt(2), reply(), prompt(2)], true),
        (vec![prompt(1), reply(), prompt(2), reply(), prompt(3)], false),
        (vec![prompt(1), reply(), prompt(2), prompt(2)], false),
        (vec![prompt(1), reply(), compaction, prompt(1)], false),
    ];
    for (records, is_branch) in cases {
        assert_eq!(facts(AgentKind::Claude, &records).contains(&Fact::Branch), is_branch, "{records:?}");
    }
}
