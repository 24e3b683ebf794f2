//! `paneward turns`, on recordings of the real agents.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::rig::{Rig, sample};

/// A session's id, and the outcome of each of its turns.
#[derive(Debug, PartialEq, Deserialize)]
struct Outcomes {
    session: String,
    turns: Vec<String>,
}

/// The true outcomes of an agent's recordings, by the recording's name.
fn expected_outcomes(agent: &str) -> BTreeMap<String, Outcomes> {
    serde_json::from_str(&sample(&format!("{agent}/expected.json"))).expect("JSON")
}

/// What `paneward turns` finds for a session id or a path.
#[track_caller]
fn found_outcomes(rig: &Rig, target: &str) -> Outcomes {
    let found = rig.json(&["turns", target]);
    let mut turns = Vec::new();
    for turn in found["turns"].as_array().expect("a list of turns") {
        turns.push(turn["outcome"].as_str().expect("an outcome").to_owned());
    }
    Outcomes { session: found["session"].as_str().expect("a session id").to_owned(), turns }
}

/// The same records with sorted keys, more spaces, CRLF, blank lines and a byte order mark.
fn reformatted(log: &str) -> String {
    let mut lines = Vec::new();
    for line in log.lines() {
        // A recording of a killed agent may end in a torn line.
        if let Ok(record) = serde_json::from_str::<Value>(line) {
            lines.push(format!("{record:#}").replace('\n', " "));
        }
    }
    format!("\u{feff}{}", lines.join("\r\n\r\n"))
}

/// The same records, each followed by one of an unknown type whose payload looks like a turn's end.
fn with_unknown_records(log: &str) -> String {
    let unknown = r#"{"type": "novel", "event": "novel", "payload": {"type": "task_complete"}}"#;
    log.replace('\n', &format!("\n{unknown}\n"))
}

#[test]
fn every_recorded_log_has_its_outcomes_however_it_was_saved() {
    let rig = Rig::new();
    for (agent, suffix) in [
        ("amplifier", "/events.jsonl"),
        ("claude", ".jsonl"),
        ("codex", ".jsonl"),
        ("copilot", "/events.jsonl"),
        ("pi", ".jsonl"),
    ] {
        for (name, expected) in expected_outcomes(agent) {
            let log = sample(&format!("{agent}/{name}{suffix}"));
            for variant in [&log, &reformatted(&log), &with_unknown_records(&log)] {
                let path = rig.write("log", variant);
                assert_eq!(found_outcomes(&rig, path.as_str()), expected, "{agent}/{name}");
            }
        }
    }
}

#[test]
fn every_recorded_database_has_its_outcomes_in_its_wal_and_at_rest() {
    for (name, expected) in expected_outcomes("opencode") {
        let rig = Rig::new();
        let writer = rig.opencode_store(&name);
        writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM message").unwrap();
        assert_eq!(found_outcomes(&rig, &expected.session), expected, "{name}, beside an open transaction");

        drop(writer);
        assert_eq!(found_outcomes(&rig, &expected.session[..12]), expected, "{name}");
        assert_eq!(rig.home.join(".local/share/opencode").read_dir().unwrap().count(), 1, "reading left files");
    }
}

#[test]
fn a_row_that_is_not_json_is_passed_over() {
    let rig = Rig::new();
    let expected = &expected_outcomes("opencode")["two-turns"];
    let writer = rig.opencode_store("two-turns");
    writer.execute("UPDATE part SET data = '{'", []).unwrap();
    writer.execute("UPDATE message SET data = '' WHERE data ->> 'role' = 'user'", []).unwrap();
    assert_eq!(found_outcomes(&rig, &expected.session), *expected);
}

#[test]
fn a_codex_conversation_is_found_compressed_archived_or_in_parts() {
    let rig = Rig::new();
    let codex = rig.home.join(".codex");
    let expected = expected_outcomes("codex");

    let archived = &expected["two-turns"];
    let compressed = zstd::encode_all(sample("codex/two-turns.jsonl").as_bytes(), 0).unwrap();
    let file = format!("archived_sessions/rollout-2026-12-25T09-57-34-{}.jsonl.zst", archived.session);
    let path = rig.write(codex.join(file), compressed);
    assert_eq!(found_outcomes(&rig, &archived.session), *archived);
    assert_eq!(found_outcomes(&rig, path.as_str()), *archived);

    // After a rewind, a session goes on in a second file, whose name ends in a second id.
    let rewound = &expected["rewind"].session;
    let stem = format!("rollout-2026-12-25T10-03-14-{rewound}");
    rig.write(codex.join(format!("sessions/2026/12/25/{stem}.jsonl")), sample("codex/rewind-base.jsonl"));
    let second_file = format!("sessions/2026/12/26/{stem}_{}.jsonl", archived.session);
    rig.write(codex.join(second_file), sample("codex/rewind.jsonl"));
    assert_eq!(found_outcomes(&rig, &rewound[..8]).turns, ["completed"; 3]);
}
