//! `paneward ledger` and `paneward history`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::rig::{BINARY, ID, Rig, project_file, steady};
use crate::stored_turns::sample;

#[test]
fn cases() {
    let rig = Rig::new();
    for case in sample("ledger.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        rig.write(
            "l",
            case["lines"]
                .as_array()
                .unwrap()
                .iter()
                .map(|line| format!("{}\n", line.as_str().unwrap()))
                .collect::<String>(),
        );
        assert_eq!(rig.ok(&["ledger", "l", "--count"]).trim(), case["count"].to_string(), "{}", case["name"]);
        // Some records hold what serde_json refuses.
        if let Ok(found) = serde_json::from_str::<Value>(&rig.ok(&["ledger", "l", "--json"])) {
            let ids: Value =
                found["records"].as_array().unwrap().iter().map(|record| record["session_id"].clone()).collect();
            assert_eq!((&ids, &found["refused"]), (&case["ids"], &case["refused"]), "{}", case["name"]);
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

#[test]
fn lines_are_read_once_wherever_the_stretches_end() {
    let rig = Rig::new();
    let line = |n: usize, length: usize| format!("{{\"session_id\":\"{n}\",\"x\":\"{}\"}}\n", "x".repeat(length - 26));
    let text: String = [1 << 20, 100, 3 << 20, (1 << 20) - 101, 50, 60]
        .into_iter()
        .enumerate()
        .map(|(n, length)| line(n, length))
        .collect();
    rig.write("l", text.trim_end());
    assert!(rig.ok(&["ledger", "l"]) == text);
    rig.write("l", line(1, 50) + &line(2, (64 << 20) + 2) + &line(3, 50));
    let ran = rig.run(&["ledger", "l", "--count"]);
    assert!(ran.out == "2\n" && ran.err.contains("skipped 1 "));
}

#[test]
fn wide_deep_and_tiny_records_fit_in_256_mib() {
    let rig = Rig::new();
    let capped = |arguments: &[&str]| {
        let mut command = std::process::Command::new("prlimit");
        command.args([&format!("--data={}", 256 << 20), BINARY, "ledger", "l"]).args(arguments);
        let output = command.current_dir(&rig.project).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let filler = r#""a":0,"#.repeat(5_000_000);
    let wide = format!(r#"{{"session_id":"x",{filler}"session\u005fid":"a",{filler}"b":{{"session_id":"y"}}}}"#) + "\n";
    rig.write("l", format!("{{\"session_id\":\"a\"}}\n{wide}"));
    assert!(capped(&[]) == wide.as_bytes());
    for start in [r#"{"session_id":"\n"#, r#"{"a":"#] {
        rig.write("l", format!("{start}{}\"}}\n{{}}", "[".repeat(60_000_000)));
        assert_eq!(capped(&["--count"]), b"1\n");
    }
    let tiny = "{}\n".repeat(6_000_000);
    rig.write("l", &tiny);
    assert!(capped(&["--keep-unidentified"]) == tiny.as_bytes());
}

#[test]
fn a_history_with_an_unreadable_line_is_a_finding() {
    let rig = Rig::new();
    rig.write(rig.state().join("history.jsonl").as_str(), "{\"session_id\":\n");
    let ran = rig.run(&["history", "--json"]);
    assert!(ran.code == 1 && ran.out == "[]\n" && ran.err.contains("skipped 1 line"), "{}", ran.err);
}

fn history(rig: &Rig) -> Value {
    let records = rig.json(&["history"]);
    records
        .as_array()
        .expect("a list")
        .iter()
        .map(|it| json!([it["session"], it["status"], it["turns"], it["restores"]]))
        .collect()
}

#[test]
fn a_conversation_that_crashed_three_times_counts_once() {
    let (_steady, rig) = (steady(), Rig::new().with("STAND_IN_ID", ID));
    rig.agent("a", "claude").ask("0");
    for n in 1..=3 {
        rig.settle("a", json!({"turns": n}));
        rig.crash();
        assert_eq!(history(&rig), json!([[ID, "abandoned", n, n - 1]]));
        rig.ok(&["restore"]);
        rig.window(&["attach", "a"]).see(">").ask(&n.to_string());
    }
    assert_eq!(history(&rig), json!([[ID, "running", 4, 3]]));
    rig.ok(&["close", "a"]);
    assert_eq!(history(&rig), json!([[ID, "completed", 4, 3]]));
    assert!(rig.ok(&["history"]).contains("1326337c  claude  completed"));
}

#[test]
fn a_stub_is_superseded_for_good_once_its_conversation_is_known() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    for name in ["a", "b"] {
        let mute = rig.window(&["run", "--name", name, "--agent", "amplifier", "--", "sh", "-c", "echo ready; cat"]);
        mute.see("ready").press("no trace\r").see("trace");
        rig.ok(&["status"]);
        rig.crash();
        assert_eq!(history(&rig)[0], json!([null, "abandoned", 0, 0]));
        rig.write(rig.amplifier_file(ID, "transcript.jsonl").as_str(), crate::repair::BROKEN);
        rig.ok(&["bind", name, ID]);
        std::fs::remove_dir_all(rig.home.join(".amplifier")).unwrap();
        assert_eq!(history(&rig), json!([[ID, "abandoned", 0, 0]]));
    }
}

#[test]
fn a_history_of_version_1_opens_and_one_that_cannot_be_written_disturbs_nothing() {
    let rig = Rig::new();
    let path = rig.write(
        rig.state().join("history.jsonl").as_str(),
        std::fs::read(project_file("replay/tests/golden/history-1.jsonl")).unwrap(),
    );
    assert_eq!(history(&rig), json!([[ID, "completed", 2, 1]]));
    std::fs::remove_file(&path).and_then(|()| std::fs::create_dir(&path)).unwrap();
    rig.agent("a", "claude").ask("one");
    rig.agent("b", "claude").ask("one");
    rig.settle("b", json!({"turns": 1}));
    assert_eq!(rig.decided("warning", "reason").len(), 1);
}
