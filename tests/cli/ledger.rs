//! `paneward ledger`: reading a file of session records, with one result for each session.

use insta::assert_snapshot;
use serde_json::Value;

use crate::rig::{BINARY, Rig, json_lines, output, sample};

const LEDGER: &str = "sessions.jsonl";
const MIB: usize = 1 << 20;

#[test]
fn each_sample_case_has_its_count_its_ids_and_its_refusals() {
    let rig = Rig::new();
    for case in json_lines(&sample("ledger.jsonl")) {
        let name = &case["name"];
        let mut text = String::new();
        for line in case["lines"].as_array().unwrap() {
            text += line.as_str().unwrap();
            text += "\n";
        }
        rig.write(LEDGER, text);
        assert_eq!(rig.ok(&["ledger", LEDGER, "--count"]).trim(), case["count"].to_string(), "{name}");

        // Some cases hold valid JSON that serde_json refuses. Only their count can be checked.
        if let Ok(found) = serde_json::from_str::<Value>(&rig.ok(&["ledger", LEDGER, "--json"])) {
            let records = found["records"].as_array().unwrap();
            let ids: Value = records.iter().map(|record| record["session_id"].clone()).collect();
            assert_eq!(ids, case["ids"], "{name}");
            assert_eq!(found["refused"], case["refused"], "{name}");
        }
    }
}

#[test]
fn what_it_prints() {
    let rig = Rig::new();
    let lines = [
        "\u{feff}{\"session_id\" : \"a\", \"n\": 1e999}\r",
        "",
        "null",
        "{\"x\":1}",
        r#"{"session_id":"b","supersedes":"a"}"#,
    ];
    rig.write(".orchestrator/metrics/sessions.jsonl", lines.join("\n"));
    assert_snapshot!(rig.transcript(&[
        "ledger",
        "ledger --keep-unidentified --json",
        "ledger --count --record corpus",
        "replay corpus",
        "ledger --repo nowhere --count",
        "ledger .orchestrator",
        "ledger corpus/events.jsonl/x",
    ]));
}

/// A line of exactly `length` bytes, for a session whose id is one digit.
fn padded_record(session: usize, length: usize) -> String {
    format!("{{\"session_id\":\"{session}\",\"x\":\"{}\"}}\n", "x".repeat(length - 26))
}

#[test]
fn lines_are_read_once_wherever_the_stretches_end() {
    let rig = Rig::new();
    // These lines end at, just before and well after the multiples of a MiB at which the file is split for reading.
    let mut text = String::new();
    for (session, length) in [MIB, 100, 3 * MIB, MIB - 101, 50, 60].into_iter().enumerate() {
        text += &padded_record(session, length);
    }
    rig.write(LEDGER, text.trim_end());
    // `assert_eq!` would print megabytes.
    assert!(rig.ok(&["ledger", LEDGER]) == text);

    let oversized = padded_record(2, 64 * MIB + 2);
    rig.write(LEDGER, [padded_record(1, 50), oversized, padded_record(3, 50)].concat());
    let ran = rig.run(&["ledger", LEDGER, "--count"]);
    assert_eq!(ran.out, "2\n");
    assert!(ran.err.contains("skipped 1 "), "{}", ran.err);
}

#[track_caller]
fn ledger_in_256_mib(rig: &Rig, args: &[&str]) -> Vec<u8> {
    let limit = format!("--data={}", 256 * MIB);
    let output = output(rig.external("prlimit").args([&limit, BINARY, "ledger", LEDGER]).args(args));
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
#[ignore = "slow: reads 200 MB of JSON in a debug build"]
fn wide_deep_and_tiny_records_fit_in_256_mib() {
    let rig = Rig::new();
    // The last top-level `session_id` counts, although it is escaped and lies among ten million keys.
    let filler = r#""a":0,"#.repeat(5_000_000);
    let wide = format!(r#"{{"session_id":"x",{filler}"session\u005fid":"a",{filler}"b":{{"session_id":"y"}}}}"#) + "\n";
    rig.write(LEDGER, format!("{{\"session_id\":\"a\"}}\n{wide}"));
    assert!(ledger_in_256_mib(&rig, &[]) == wide.as_bytes());

    // Sixty million brackets, first inside a string and then as nesting.
    for start in [r#"{"session_id":"\n"#, r#"{"a":"#] {
        rig.write(LEDGER, format!("{start}{}\"}}\n{{}}", "[".repeat(60_000_000)));
        assert_eq!(ledger_in_256_mib(&rig, &["--count"]), b"1\n");
    }

    let tiny = "{}\n".repeat(6_000_000);
    rig.write(LEDGER, &tiny);
    assert!(ledger_in_256_mib(&rig, &["--keep-unidentified"]) == tiny.as_bytes());
}
