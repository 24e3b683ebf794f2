//! `paneward find`: searching the agents' stores.

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{BROKEN_TRANSCRIPT, ID, Rig, hide_times_and_pids, sample, words};

fn store_amplifier_session(rig: &Rig, project: &str, session: &str, metadata: &str, transcript: impl AsRef<[u8]>) {
    let directory = rig.home.join(format!(".amplifier/projects/{project}/sessions/{session}"));
    rig.write(directory.join("metadata.json"), metadata);
    rig.write(directory.join("transcript.jsonl"), transcript);
}

/// A home with sessions of every agent, some of them damaged.
fn rig_with_sessions() -> Rig {
    let rig = Rig::new();
    let east = r#"{"created": "2026-07-01T10:00:00+09:00", "working_dir": "/home/x"}"#;
    store_amplifier_session(&rig, "-home-x", "east", east, BROKEN_TRANSCRIPT);
    let utc = r#"{"created": "2026-07-01T02:00:00", "name": "named"}"#;
    let prompt = json!({"role": "user", "content": "Say \"HÉ\""});
    store_amplifier_session(&rig, "-home-x", "utc", utc, format!("{prompt}\n"));
    store_amplifier_session(&rig, "-home-y", "undated", "{}", b"\xff\n");
    store_amplifier_session(&rig, "-home-y", "unreadable", "[]", "");
    rig.write(rig.amplifier_file("first-turn", "events.jsonl"), "");

    let claude = format!(".claude/projects/-home-user-project/{ID}.jsonl");
    rig.write(rig.home.join(claude), sample("claude/slash-command.jsonl"));
    let codex = ".codex/archived_sessions/rollout-2026-12-25T09-57-40-01a2aca2-807a-7972-8e7f-d87442d6e0c3.jsonl";
    rig.write(rig.home.join(codex), sample("codex/tool-turn.jsonl"));
    rig.opencode_store("write-file");
    rig
}

#[test]
fn each_filter_keeps_what_it_should() {
    let rig = rig_with_sessions();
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
        let found = rig.json(&words(&format!("find {filter}")));
        let mut short_ids: Vec<String> = Vec::new();
        for entry in found.as_array().unwrap() {
            short_ids.push(entry["session"].as_str().unwrap().chars().take(7).collect());
        }
        assert_eq!(short_ids.join(" "), wanted, "{filter}");
    }
}

#[test]
fn what_it_prints() {
    let _filters = hide_times_and_pids();
    // The columns' widths depend on the sessions' ages.
    let mut settings = insta::Settings::clone_current();
    settings.add_filter("  +", "  ");
    let _width_filter = settings.bind_to_scope();
    assert_snapshot!(rig_with_sessions().transcript(&[
        "find",
        "find --limit 1 --json",
        "find --after yesterday",
        "find --limit -1",
        "info 01a2"
    ]));
}

#[test]
fn a_list_that_the_limit_cuts_short_says_so() {
    let rig = rig_with_sessions();
    for (limit, has_more) in [("0", true), ("2", true), ("3", false)] {
        let ran = rig.run(&["find", "--agent", "amplifier", "--limit", limit]);
        assert_eq!(ran.code, 0, "{}", ran.err);
        assert_eq!(ran.err.contains("More conversations match"), has_more, "{}", ran.err);
    }
}
