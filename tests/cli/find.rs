//! Searching the agents' stores.

use insta::assert_snapshot;
use serde_json::json;

use crate::repair::BROKEN;
use crate::rig::{ID, Rig, steady};
use crate::stored_turns::{opencode_store, sample};

fn home() -> Rig {
    let rig = Rig::new();
    let amplifier = |project: &str, id: &str, metadata: &str, transcript: &[u8]| {
        let directory = rig.home.join(format!(".amplifier/projects/{project}/sessions/{id}"));
        rig.write(directory.join("metadata.json").as_str(), metadata);
        rig.write(directory.join("transcript.jsonl").as_str(), transcript);
    };
    let said = format!("{}\n", json!({"role": "user", "content": "Say \"HÉ\""}));
    amplifier(
        "-home-x",
        "east",
        r#"{"created": "2026-07-01T10:00:00+09:00", "working_dir": "/home/x"}"#,
        BROKEN.as_bytes(),
    );
    amplifier("-home-x", "utc", r#"{"created": "2026-07-01T02:00:00", "name": "named"}"#, said.as_bytes());
    amplifier("-home-y", "undated", "{}", b"\xff\n");
    amplifier("-home-y", "unreadable", "[]", b"");
    rig.write(rig.amplifier_file("first-turn", "events.jsonl").as_str(), "");
    rig.write(
        rig.home.join(format!(".claude/projects/-home-user-project/{ID}.jsonl")).as_str(),
        sample("claude/slash-command.jsonl"),
    );
    let rollout = ".codex/archived_sessions/rollout-2026-12-25T09-57-40-01a2aca2-807a-7972-8e7f-d87442d6e0c3.jsonl";
    rig.write(rig.home.join(rollout).as_str(), sample("codex/tool-turn.jsonl"));
    opencode_store(&rig).execute_batch(&sample("opencode/write-file.sql")).expect("the sample loads");
    rig
}

#[test]
fn each_filter_keeps_what_it_should() {
    let rig = home();
    let root = rig.home.join(".amplifier/projects");
    for (filter, wanted) in [
        ("--agent amplifier", "utc east undated"),
        (&format!("--sessions-root {root} --limit 2"), "utc east"),
        ("--project -home-x", "utc east"),
        ("--project /home/x", "utc east"),
        ("--project /home/user", "ses_d53 01a2aca 1326337"),
        ("--before 2026-07-01T02:00:00Z", "east"),
        ("--after 2026-07-01 --before 2026-07-02", "utc east"),
        ("--status broken", "east undated"),
        ("--keyword \"hé\"", "utc"),
        ("--keyword role", ""),
        ("--keyword EXEC_COMMAND", "01a2aca"),
        ("--keyword notes.txt --status healthy", "ses_d53"),
    ] {
        let found = rig.json(&[&["find"], &filter.split(' ').collect::<Vec<_>>()[..]].concat());
        let ids: Vec<String> = found
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["session"].as_str().unwrap().chars().take(7).collect())
            .collect();
        assert_eq!(ids.join(" "), wanted, "{filter}");
    }
}

#[test]
fn what_it_prints() {
    let _steady = steady();
    let mut settings = insta::Settings::clone_current();
    settings.add_filter("  +", "  ");
    let _widths = settings.bind_to_scope();
    assert_snapshot!(home().transcript(&[
        "find",
        "find --limit 1 --json",
        "find --after yesterday",
        "find --limit -1",
        "info 01a2"
    ]));
}

#[test]
fn a_list_that_the_limit_cuts_short_says_so() {
    let rig = home();
    for (limit, has_more) in [("0", true), ("2", true), ("3", false)] {
        let ran = rig.run(&["find", "--agent", "amplifier", "--limit", limit]);
        assert_eq!((ran.code, ran.err.contains("More conversations match")), (0, has_more), "{}", ran.err);
    }
}
