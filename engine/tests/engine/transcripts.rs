//! Diagnosis and repair, on bytes in memory.

use paneward_engine::AgentKind::{self, Amplifier, Claude, Codex};
use paneward_engine::formats::transcript::{Diagnosis, Edit, Examiner, Mode, Piece, TurnStarts};
use paneward_engine::{Messages, agents};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

const CLAUDE: &str = include_str!("../../../tests/samples/claude/resumed.jsonl");
const CLAUDE_TOOL: &str = include_str!("../../../tests/samples/claude/tool-turn.jsonl");
const CODEX: &str = include_str!("../../../tests/samples/codex/resumed.jsonl");

fn examine(agent: AgentKind, bytes: &[u8]) -> Examiner {
    let mut examiner = Examiner::new(agents::profile(agent).unwrap().repair().unwrap());
    bytes.chunks(997).for_each(|chunk| examiner.feed(chunk));
    examiner.finish();
    examiner
}

fn diagnose(agent: AgentKind, bytes: &[u8]) -> Diagnosis {
    examine(agent, bytes).diagnose().unwrap()
}

fn apply(bytes: &[u8], edit: Edit) -> Vec<u8> {
    let Edit::File(pieces) = edit else { panic!("a file's edit") };
    let render = |piece| match piece {
        Piece::Keep(range) => bytes[range.start as usize..range.end as usize].to_vec(),
        Piece::New(new) => new,
        Piece::Spaces(count) => vec![b' '; count as usize],
    };
    pieces.into_iter().flat_map(render).collect()
}

/// Checks that the result is healthy.
#[track_caller]
fn repair(agent: AgentKind, bytes: &[u8]) -> String {
    let repaired = apply(bytes, examine(agent, bytes).repair(Some(&"01a2aca2-807a-7972-8e7f-d87442d6e0c3".into())));
    let (text, after) = (String::from_utf8(repaired.clone()).unwrap(), diagnose(agent, &repaired));
    assert!(after.is_healthy() && after.messages.hidden == 0, "{after:?}\n{text}");
    text
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn line_with<'a>(text: &'a str, needles: &[&str], nth: usize) -> &'a str {
    text.lines().filter(|line| needles.iter().all(|needle| line.contains(needle))).nth(nth).unwrap()
}

fn nuls(line: &str) -> String {
    "\0".repeat(line.len())
}

/// Checks the modes, and that a repair brings back this many messages.
#[track_caller]
fn check(agent: AgentKind, damaged: &str, modes: &[Mode], loaded: u64) -> String {
    assert_eq!(diagnose(agent, damaged.as_bytes()).failure_modes(), modes);
    let repaired = repair(agent, damaged.as_bytes());
    assert_eq!(diagnose(agent, repaired.as_bytes()).messages.loaded, loaded);
    repaired
}

#[test]
fn amplifier_cases() {
    for case in
        include_str!("../../../tests/samples/repair.jsonl").lines().map(|it| serde_json::from_str::<Value>(it).unwrap())
    {
        let text = lines(case["transcript"].as_array().unwrap());
        let found = diagnose(Amplifier, text.as_bytes());
        let got =
            json!([found.failure_modes(), found.ids(Mode::MissingToolResults), found.ids(Mode::OrderingViolation)]);
        assert_eq!(
            got,
            json!([case["failure_modes"], case["orphaned_tool_ids"], case["misplaced_tool_ids"]]),
            "{}",
            case["name"]
        );
        assert_eq!(repair(Amplifier, text.as_bytes()) == text, found.is_healthy(), "{}", case["name"]);
    }
}

#[test]
fn amplifier_keeps_odd_spellings_and_salvages_records_beside_damage() {
    let odd = "\u{feff}{\"role\": \"user\", \"content\": \"\\ud800\", \"n\": 1e3, \"x\": NaN} \r\n";
    let (call, reply) = (
        r#"{"role":"assistant","tool_calls":[{"id":"\udc00","name":"sh"}]}"#,
        r#"{"role":"assistant","content":"}\"{"}"#,
    );
    let text = format!("{odd}{call}\0\0\0{reply}\r\n[]\r\n{{\"role\":\"us{reply}\r\n{{\"ro");
    let found = diagnose(Amplifier, text.as_bytes());
    assert_eq!(found.findings.iter().map(|it| it.line.unwrap()).collect::<Vec<_>>(), [2, 2, 3, 4, 5]);
    assert_eq!(found.messages, Messages { loaded: 0, set_aside: 0, hidden: 4 });
    let repaired = repair(Amplifier, text.as_bytes());
    assert!(
        repaired
            .starts_with(&format!("{odd}{call}\r\n{{\"role\":\"tool\",\"tool_call_id\":\"\\udc00\",\"name\":\"sh\"")),
        "{repaired}"
    );
    assert!(repaired.ends_with(&format!("{reply}\r\n{reply}\r\n")));
}

#[test]
fn claude_gets_its_history_back_across_a_gap() {
    let whole = diagnose(Claude, CLAUDE.as_bytes()).messages.loaded;
    let (end, first_leaf) = (line_with(CLAUDE, &["turn_duration"], 1), line_with(CLAUDE, &["leafUuid"], 0));
    let damaged = CLAUDE.replace(end, &nuls(end)) + first_leaf;
    assert_eq!(diagnose(Claude, damaged.as_bytes()).messages, Messages { loaded: 2, set_aside: 0, hidden: whole - 2 });
    let repaired = check(Claude, &damaged, &[Mode::BrokenParentChain, Mode::StaleLeaf], whole);
    assert!(damaged.lines().filter(|line| !line.contains('\0')).all(|line| repaired.contains(line)));

    let prompt = line_with(CLAUDE, &["turnOrigin"], 1);
    check(Claude, &CLAUDE.replace(prompt, &format!("\0\0{prompt}")), &[Mode::SwallowedRecord], whole);
    let pinned = first_leaf.replace('}', r#","explicit":true}"#);
    check(Claude, &format!("{CLAUDE}{pinned}\n"), &[Mode::StaleLeaf], whole);
    check(Claude, &format!("{CLAUDE}{}\n", pinned.replace('}', r#","rewound":true}"#)), &[], 2);
    check(Claude, &format!("{CLAUDE}{first_leaf}\n{{\"type\":\"us\0\0"), &[], whole);
}

fn node(id: &str, parent: Option<&str>, kind: &str, content: Value) -> Value {
    json!({"uuid": id, "parentUuid": parent, "type": kind, "message": {"content": content}})
}

#[test]
fn claude_chains_that_fork_loop_or_skip_a_result() {
    let call = json!([{"type": "tool_use", "id": "t"}]);
    let start = [node("1", None, "user", json!("go")), node("2", Some("1"), "assistant", call)];
    let after = |rest: &[Value]| lines(&[&start[..], rest].concat());
    let result = node("3", Some("2"), "user", json!([{"type": "tool_result", "tool_use_id": "t"}]));
    let reply = node("4", Some("3"), "assistant", json!("done"));
    let forked = [
        node("p", Some("2"), "progress", json!(null)),
        result.clone(),
        reply.clone(),
        node("5", Some("p"), "user", json!("on")),
    ];
    check(Claude, &after(&forked), &[Mode::ForkedByProgress], 5);
    check(Claude, &after(&[result, reply, node("5", Some("5"), "user", json!("on"))]), &[Mode::BrokenParentChain], 5);
    check(Claude, &after(&[]), &[], 2);
    let repaired = check(Claude, &after(&[node("5", Some("2"), "user", json!("on"))]), &[Mode::MissingToolResults], 3);
    assert!(repaired.lines().nth(2).unwrap().contains(r#""tool_use_id":"t""#));
}

#[test]
fn claude_gets_a_tool_s_real_output_although_its_call_is_lost() {
    let call = line_with(CLAUDE_TOOL, &[r#""type":"tool_use""#, "parentUuid"], 0);
    let repaired = check(Claude, &CLAUDE_TOOL.replace(call, ""), &[Mode::BrokenParentChain], 3);
    assert_eq!(diagnose(Claude, repaired.as_bytes()).findings, []);
}

#[test]
fn codex_is_mended_in_place() {
    let whole = diagnose(Codex, CODEX.as_bytes()).messages.loaded;
    let prompt = line_with(CODEX, &["response_item", "user.text"], 1);
    let reply = line_with(CODEX, &["response_item", "output_text"], 0);
    let (header, context) = (CODEX.lines().next().unwrap(), line_with(CODEX, &["turn_context"], 1));
    for (damaged, modes) in [
        (
            CODEX.replace(&format!("{context}\n"), &nuls(&format!("{context}\n"))),
            &[Mode::SwallowedRecord, Mode::LostRecord][..],
        ),
        (CODEX.replace(prompt, &nuls(prompt)), &[Mode::LostRecord, Mode::LostMessage]),
        (CODEX.replace(reply, &nuls(reply)), &[Mode::LostRecord, Mode::LostMessage]),
        (CODEX.replace(header, &nuls(header)), &[Mode::DamagedHeader]),
        (format!("\u{feff}{CODEX}"), &[Mode::DamagedHeader]),
    ] {
        assert_eq!(check(Codex, &damaged, modes, whole).len(), damaged.len());
    }
    for (damaged, modes) in [
        (CODEX.replace(&format!("{prompt}\n"), ""), [Mode::LostMessage]),
        (format!("{CODEX}{}", json!({"type": "event_msg", "payload": {}})), [Mode::MissingOrdinal]),
    ] {
        assert!(check(Codex, &damaged, &modes, whole).starts_with(&damaged));
    }
    check(Codex, &format!("{CODEX}{{\"timest"), &[], whole);
}

fn entry() -> impl Strategy<Value = Value> {
    let id = || prop::sample::select(&["a", "b", "c"][..]);
    prop_oneof![
        2 => Just(json!({"role": "user", "content": "go"})),
        1 => Just(json!({"role": "user", "content": "<system-reminder>"})),
        2 => Just(json!({"role": "assistant", "content": "ok"})),
        3 => prop::collection::vec(id(), 1..3).prop_map(|ids| json!({"role": "assistant", "tool_calls": ids.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()})),
        1 => id().prop_map(|id| json!({"role": "assistant", "content": [{"type": "tool_use", "id": id}]})),
        1 => id().prop_map(|id| json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id}]})),
        5 => id().prop_map(|id| json!({"role": "tool", "tool_call_id": id, "content": "out"})),
    ]
}

/// Overwrites stretches with NULs, as a power cut does.
fn zeroed(text: &str, stretches: &[(Index, usize)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    stretches
        .iter()
        .for_each(|(at, length)| bytes.iter_mut().skip(at.index(text.len())).take(*length).for_each(|byte| *byte = 0));
    bytes
}

fn survivors<'a>(text: &'a str, damaged: &'a [u8]) -> impl Iterator<Item = (usize, &'a str)> {
    let placed = text.lines().map(|line| (line.as_ptr() as usize - text.as_ptr() as usize, line));
    placed.filter(|(at, line)| damaged[*at..].starts_with(line.as_bytes()))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn amplifier_repair_is_healthy_idempotent_and_keeps_every_message(mut entries in prop::collection::vec(entry(), 0..14)) {
        entries.iter_mut().enumerate().for_each(|(n, entry)| entry["n"] = json!(n));
        let text = lines(&entries);
        let repaired = repair(Amplifier, text.as_bytes());
        prop_assert_eq!(&repair(Amplifier, repaired.as_bytes()), &repaired);
        let kept: Vec<Value> = repaired.lines().map(|line| serde_json::from_str(line).unwrap()).filter(|it: &Value| it["n"].is_u64()).collect();
        let messages = |all: &[Value]| all.iter().filter(|it| it["role"] != "tool").cloned().collect::<Vec<_>>();
        prop_assert_eq!(messages(&kept), messages(&entries));
        // Only a result that a later one repeats may go.
        for (n, entry) in entries.iter().enumerate().filter(|(_, entry)| !kept.contains(entry)) {
            prop_assert!(entries[n + 1..].iter().any(|later| later["tool_call_id"] == entry["tool_call_id"] && kept.contains(later)));
        }
    }

    #[test]
    fn amplifier_rewind_leaves_a_healthy_start(entries in prop::collection::vec(entry(), 0..14)) {
        let text = lines(&entries);
        let rewind = examine(Amplifier, text.as_bytes()).rewind(&[], None).unwrap();
        let rewound = rewind.map_or(text.clone().into_bytes(), |rewind| apply(text.as_bytes(), rewind.edit));
        prop_assert!(text.as_bytes().starts_with(&rewound) && diagnose(Amplifier, &rewound).is_healthy());
    }

    #[test]
    fn claude_repair_reaches_every_message_that_survived(
        text in prop::sample::select(&[CLAUDE, CLAUDE_TOOL][..]),
        stretches in prop::collection::vec((any::<Index>(), 1..1500_usize), 1..4),
    ) {
        let damaged = zeroed(text, &stretches);
        let messages = survivors(text, &damaged).filter(|(_, line)| line.contains("\"parentUuid\"") && line.contains("\"role\""));
        let messages: Vec<_> = messages.collect();
        prop_assume!(!messages.is_empty());
        let repaired = repair(Claude, &damaged);
        prop_assert_eq!(diagnose(Claude, repaired.as_bytes()).messages.loaded, messages.len() as u64);
        prop_assert!(messages.iter().all(|(_, line)| repaired.lines().any(|kept| kept == *line)));
    }

    #[test]
    fn codex_repair_moves_no_record(stretches in prop::collection::vec((any::<Index>(), 1..1500_usize), 1..4)) {
        let damaged = zeroed(CODEX, &stretches);
        let repaired = repair(Codex, &damaged);
        prop_assert!(survivors(CODEX, &damaged).all(|(at, line)| repaired[at..].starts_with(line)));
        prop_assert_eq!(diagnose(Codex, repaired.as_bytes()).messages.loaded, diagnose(Codex, &damaged).messages.held());
        prop_assert_eq!(&repair(Codex, repaired.as_bytes()), &repaired);
    }
}

#[test]
fn a_rewind_cuts_the_log_at_the_same_turn_although_one_failed_unsaved() {
    let event =
        |name: &str, status: &str, prompt: &str| json!({"event": name, "status": status, "data": {"prompt": prompt}});
    let turn =
        |prompt, status| lines(&[event("prompt:submit", "", prompt), event("orchestrator:complete", status, "")]);
    let log = [turn("one", "success"), turn("two", "error"), turn("two", "success"), turn("three", "success")];
    let mut starts = TurnStarts::new(agents::profile(Amplifier).unwrap());
    starts.feed(log.concat().as_bytes());
    let (starts, text) =
        (starts.finish(), lines(&["one", "two", "three"].map(|it| json!({"role": "user", "content": it}))));
    for (keep, messages) in [(0, 0), (1, 1), (2, 1), (3, 2)] {
        let rewind = examine(Amplifier, text.as_bytes()).rewind(&starts, Some(keep)).unwrap().unwrap();
        assert_eq!(rewind.log_cut, Some(log[..keep].concat().len() as u64));
        assert_eq!(diagnose(Amplifier, &apply(text.as_bytes(), rewind.edit)).entries, messages);
    }
}
