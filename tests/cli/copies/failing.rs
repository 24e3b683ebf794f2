//! A damaged copy, and a full disk under the copier and under `recover`.

use std::fs;

use serde_json::json;

use super::before_prompt;
use crate::rig::{Rig, read};

#[test]
fn a_damaged_copy_is_named_and_not_put_back() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let (history, copy) = (rig.history_of(&session), rig.copy_of("claude", &session));
    rig.crash();
    let mut bytes = fs::read(&copy).unwrap();
    bytes[100] ^= 1;
    rig.write(&copy, bytes);
    let cut = before_prompt(&read(&history), "three").to_owned();
    rig.write(&history, &cut);

    assert!(rig.copies()[0]["error"].as_str().unwrap().contains("it is damaged"));
    rig.run(&["recover", &session]).assert_err(1, "it is damaged");
    assert_eq!(read(&history), cut);
    assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
    rig.ok(&["send", "a", "four", "--wait"]);
    let copy = &rig.copies()[0];
    assert_eq!(json!([copy["error"], copy["messages"]]), json!([null, 6]));
}

#[test]
fn recover_is_refused_while_the_agent_runs_even_if_nothing_is_missing() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    rig.run(&["recover", &session]).assert_err(1, "open in pane a");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_full_disk_under_the_copies_is_reported_and_made_up_for() {
    let rig = Rig::new();
    let script = r#"
        "$0" run -d --name a -- claude
        copies=$HOME/.local/state/paneward/copies
        mkdir -p "$copies"
        mount -t tmpfs -o size=64k none "$copies"
        "$0" send a one --wait
        "$0" copies
        cat /dev/zero >"$copies/filler" 2>/dev/null || true
        "$0" send a "x$(head -c 6000 /dev/urandom | base64 -w0)" --wait >/dev/null
        "$0" copies
        "$0" status | sed 's/^/status: /'
        "$0" doctor | sed 's/^/doctor: /'
        rm "$copies/filler"
        "$0" copies --json
        "$0" status --json"#;
    let out = rig.script_in_namespace(script);
    for command in ["status", "doctor"] {
        let is_report = |line: &str| line.starts_with(command) && line.contains("No space left");
        assert!(out.lines().any(is_report), "{out}");
    }
    assert!(out.contains(r#""messages":4,"bytes""#) && out.contains(r#""copy_failures":[]"#), "{out}");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_full_disk_under_the_agent_stops_recover_and_changes_nothing() {
    let rig = Rig::new();
    let script = r#"
        mkdir -p ~/.claude
        mount -t tmpfs -o size=256k none ~/.claude
        "$0" run -d --name a -- claude
        "$0" send a one --wait
        "$0" send a two --wait
        "$0" copies
        "$0" close a
        history=$(ls ~/.claude/projects/*/*.jsonl)
        session=$(basename "$history" .jsonl)
        cp "$history" whole
        truncate -s 100 "$history"
        cat /dev/zero >~/.claude/filler 2>/dev/null || true
        "$0" recover "$session" 2>&1 || echo "exit $?"
        head -c 100 whole | cmp - "$history"
        rm ~/.claude/filler
        "$0" recover "$session"
        cmp whole "$history""#;
    let out = rig.script_in_namespace(script);
    assert!(out.contains("which is as it was: No space left") && out.contains("exit 1\n"), "{out}");
}
