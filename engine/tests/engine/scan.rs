//! The scanner, compared with serde_json.

use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, Outcome, Prompt, Secret, agents};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

/// The facts and the number of malformed lines, when the log arrives in pieces of this size.
pub fn scan(agent: AgentKind, log: &[u8], piece_bytes: usize) -> (Vec<Fact>, u64) {
    let context = Context { secret: Some(Secret::default()), ..Context::default() };
    let mut scanner = Scanner::new(agents::profile(agent).expect("an agent"), context);
    let mut facts = Vec::new();
    for piece in log.chunks(piece_bytes) {
        scanner.feed(piece, &mut |fact, _| facts.push(fact));
    }
    (facts, scanner.take_malformed())
}

fn amplifier(log: &str) -> (Vec<Fact>, u64) {
    scan(AgentKind::Amplifier, log.as_bytes(), 4096)
}

const END: &str = r#"{"schema":{"ver":"1.0.0"},"event":"prompt:complete","data":{"parent_id":null}}"#;
const DONE: Fact = Fact::End(Outcome::Completed);

#[test]
fn a_partial_line_is_held_until_it_is_whole() {
    assert_eq!(amplifier(END), (vec![], 0));
    assert_eq!(amplifier(&format!("{END}\n")), (vec![DONE], 0));
}

#[test]
fn a_file_as_an_editor_or_a_power_cut_leaves_it_reads_like_a_clean_one() {
    assert_eq!(amplifier(&format!("\u{feff}{END}\r\n\r\n \t\n\0\0\0{END}\0\n")), (vec![DONE, DONE], 0));
}

#[test]
fn a_malformed_line_is_counted_and_skipped() {
    for cut in 1..END.len() {
        assert_eq!(amplifier(&format!("{}\n{END}\n", &END[..cut])), (vec![DONE], 1), "torn at {cut}");
        assert_eq!(amplifier(&format!("{}{END}\n", &END[..cut])).0, [], "glued at {cut}");
    }
}

#[test]
fn a_long_prompt_has_the_digest_of_what_was_typed() {
    let text = "naïve \"😀\"\n".repeat(100_000);
    let escaped = json!(text).to_string().replace('😀', r"\ud83d\ude00");
    let after_opening_quote = &escaped[1..];
    // The padding moves the cut at the size limit through every byte of an escape.
    for padding in 0..12 {
        let prompt = format!("\"{}{after_opening_quote}", " ".repeat(padding));
        let log = format!(r#"{{"event":"prompt:submit","data":{{"prompt":{prompt}}}}}"#) + "\n";
        assert_eq!(amplifier(&log).0, [crate::world::prompt(&text)]);
    }
}

#[test]
fn a_very_deeply_nested_value_is_skipped() {
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(amplifier(&format!("{{\"data\":{nested},\"event\":\"prompt:complete\"}}\n")), (vec![DONE], 0));
}

/// Values that are full of the keys and the punctuation that the scanner looks for.
fn payloads() -> impl Strategy<Value = Value> {
    let words = || select(&["event", "prompt:complete", "parent_id", "data", "prompt", "}\n{\"", "\\", "é]"][..]);
    let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), words().prop_map(Value::from)];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        let object = prop::collection::btree_map(words(), inner.clone(), 0..4).prop_map(|map| json!(map));
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), object]
    })
}

/// Records of Amplifier's, with their members in any order and with any white space.
fn lines() -> impl Strategy<Value = String> {
    let event = select(&["prompt:submit", "prompt:complete", "session:end", "tool:post"][..]);
    let prompt = ".{0,20}";
    let parent = prop::option::weighted(0.2, "x");
    let space = select(&["", " ", "\t "][..]);
    (event, prompt, parent, payloads(), space).prop_flat_map(|(event, prompt, parent, payload, space)| {
        let data = json!({"parent_id": parent, "prompt": prompt, "result": payload, "a": payload});
        let members = [("event", json!(event)), ("schema", json!({"ver": "1.2"})), ("data", data), ("x", payload)];
        let members = members.map(|(key, value)| format!("{space}\"{key}\"{space}:{space}{value}{space}"));
        Just(members.to_vec()).prop_shuffle().prop_map(|members| format!("{{{}}}\n", members.join(",")))
    })
}

/// What a line means, found with serde_json.
fn read_with_serde_json(line: &str) -> Option<Fact> {
    let record: Value = serde_json::from_str(line).unwrap();
    if !record["data"]["parent_id"].is_null() {
        return None;
    }
    let digest = Some(Secret::default().digest_text(record["data"]["prompt"].as_str()?.as_bytes()));
    match record["event"].as_str()? {
        "prompt:submit" => Some(Fact::Start(Prompt { digest, exact: true, automatic: false })),
        "prompt:complete" => Some(DONE),
        "session:end" => Some(Fact::End(Outcome::Interrupted)),
        _ => None,
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_scanner_agrees_with_serde_json_wherever_the_log_is_cut(
        lines in prop::collection::vec(lines(), 0..6),
        piece_bytes in 1..200_usize,
    ) {
        let facts: Vec<_> = lines.iter().filter_map(|line| read_with_serde_json(line)).collect();
        prop_assert_eq!(scan(AgentKind::Amplifier, lines.concat().as_bytes(), piece_bytes), (facts, 0));
    }
}
