//! `paneward turns`, on recordings of the real agents.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::Value;

use crate::rig::{Rig, project_file};

#[derive(Debug, PartialEq, Deserialize)]
struct Expected {
    session: String,
    turns: Vec<String>,
}

fn samples(agent: &str) -> BTreeMap<String, Expected> {
    let bytes = fs::read(project_file(&format!("tests/samples/{agent}/expected.json"))).expect("the samples");
    serde_json::from_slice(&bytes).expect("JSON")
}

pub fn sample(path: &str) -> String {
    fs::read_to_string(project_file("tests/samples").join(path)).expect("the sample")
}

#[track_caller]
fn read(rig: &Rig, target: &str) -> Expected {
    let found = rig.json(&["turns", target]);
    let text = |value: &Value| value.as_str().expect("text").to_owned();
    let turns = found["turns"].as_array().into_iter().flatten().map(|turn| text(&turn["outcome"]));
    Expected { session: text(&found["session"]), turns: turns.collect() }
}

pub fn opencode_store(rig: &Rig) -> rusqlite::Connection {
    let path = rig.write(rig.home.join(".local/share/opencode/opencode.db").as_str(), "");
    let database = rusqlite::Connection::open(path).expect("a database");
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")
        .expect("a WAL");
    database
}

#[test]
fn every_recorded_log_has_its_outcomes_however_it_was_saved() {
    let rig = Rig::new();
    for (agent, file) in [("amplifier", "/events.jsonl"), ("claude", ".jsonl"), ("codex", ".jsonl")] {
        for (name, expected) in samples(agent) {
            let text = sample(&format!("{agent}/{name}{file}"));
            let sorted = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let respaced = sorted.map(|record| format!("{record:#}").replace('\n', " ")).collect::<Vec<_>>();
            let novel = "\n{\"type\": \"novel\", \"event\": \"novel\", \"payload\": {\"type\": \"task_complete\"}}\n";
            for saved in [text.clone(), format!("\u{feff}{}", respaced.join("\r\n\r\n")), text.replace('\n', novel)] {
                assert_eq!(read(&rig, rig.write("log", saved).as_str()), expected, "{agent}/{name}");
            }
        }
    }
}

#[test]
fn every_recorded_database_has_its_outcomes_in_its_wal_and_at_rest() {
    for (name, expected) in samples("opencode") {
        let rig = Rig::new();
        let writer = opencode_store(&rig);
        writer.execute_batch(&sample(&format!("opencode/{name}.sql"))).unwrap();
        writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM message").unwrap();
        assert_eq!(read(&rig, &expected.session), expected, "{name}, beside an open transaction");
        drop(writer);
        assert_eq!(read(&rig, &expected.session[..12]), expected, "{name}");
        assert_eq!(rig.home.join(".local/share/opencode").read_dir().unwrap().count(), 1, "reading left files");
    }
}

#[test]
fn a_row_that_is_not_json_is_passed_over() {
    let rig = Rig::new();
    let (writer, expected) = (opencode_store(&rig), &samples("opencode")["two-turns"]);
    writer.execute_batch(&sample("opencode/two-turns.sql")).unwrap();
    writer
        .execute_batch("UPDATE part SET data = '{'; UPDATE message SET data = '' WHERE data ->> 'role' = 'user'")
        .unwrap();
    assert_eq!(read(&rig, &expected.session), *expected);
}

#[test]
fn a_codex_conversation_is_found_compressed_archived_or_in_parts() {
    let (rig, samples) = (Rig::new(), samples("codex"));
    let store = |path: String, bytes: Vec<u8>| rig.write(rig.home.join(".codex").join(path).as_str(), bytes);
    let (plain, rewound) = (&samples["two-turns"], &samples["rewind"].session);
    let packed = zstd::encode_all(sample("codex/two-turns.jsonl").as_bytes(), 0).unwrap();
    let path = store(format!("archived_sessions/rollout-2026-12-25T09-57-34-{}.jsonl.zst", plain.session), packed);
    assert_eq!([read(&rig, &plain.session), read(&rig, path.as_str())].each_ref(), [plain; 2]);

    let name = format!("rollout-2026-12-25T10-03-14-{rewound}");
    store(format!("sessions/2026/12/25/{name}.jsonl"), sample("codex/rewind-base.jsonl").into());
    store(format!("sessions/2026/12/26/{name}_{}.jsonl", plain.session), sample("codex/rewind.jsonl").into());
    assert_eq!(read(&rig, &rewound[..8]).turns, ["completed"; 3]);
}
