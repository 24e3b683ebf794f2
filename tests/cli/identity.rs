//! Faults that users of similar tools report, one test each.

use std::io::{Seek, SeekFrom, Write};

use serde_json::json;

use crate::rig::{ID, Rig, until};

#[test]
fn a_second_agent_run_as_a_tool_does_not_take_the_pane() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent("a", "claude").ask("#sub");
    rig.settle("a", json!({"turns": 1}));
    assert_eq!(rig.decided("session.bound", "session"), [ID]);
}

#[test]
fn clear_starts_a_new_conversation_and_the_pane_follows() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let first = window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    let second = window.press("/clear\r").ask("two");
    rig.settle("a", json!({"session": second, "turns": 2}));
    assert_eq!(rig.decided("session.bound", "session"), [first, second]);
}

#[test]
fn panes_on_one_shared_server_are_each_bound_to_their_own_or_to_none() {
    let rig = Rig::new();
    let [a, b] = ["a", "b"].map(|name| rig.agent(name, "codex"));
    let sessions = [a.press("go\r"), b.press("go\r")].map(|window| window.answered("go"));
    until(|| (rig.decided("session.ambiguous", "pane").len() < 2).then(|| "no ambiguity reported".into()));
    assert!(rig.decided("session.bound", "pane").is_empty());
    a.ask("only here");
    rig.settle("a", json!({"session": sessions[0], "turns": 2}));
    rig.settle("b", json!({"session": sessions[1], "turns": 1}));
}

#[test]
fn two_panes_that_continue_one_conversation_are_reported() {
    let rig = Rig::new();
    let session = rig.agent("earlier", "claude").ask("one");
    rig.ok(&["close", "earlier"]);
    let _a = rig.agent("a", "claude --continue");
    rig.settle("a", json!({"session": session}));
    let _b = rig.agent("b", "claude --continue");
    assert!(rig.ok(&["status"]).contains("Warning: b has the conversation of a open too"));
    assert_eq!(rig.decided("session.shared", "session"), [session]);
}

#[test]
fn identity_and_state_survive_ctrl_z_and_fg() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    let window = rig.window(&["run", "--name", "a"]);
    window.see("$").press("amplifier\r").see(">").press("#hold\r");
    rig.settle("a", json!({"session": ID, "state": "busy"}));
    window.press("\x1a").see("Stopped").press("echo not $((1 + 1))\r").see("not 2");
    rig.settle("a", json!({"agent": "amplifier", "session": ID, "state": "busy", "turns": 0}));
    window.press("touch go; fg\r").answered("#hold");
    window.ask("two");
    rig.settle("a", json!({"session": ID, "state": "idle", "turns": 2}));
}

#[test]
fn state_follows_the_log_and_not_the_screen() {
    let rig = Rig::new();
    let spinner = r"while :; do printf '\033]0;⠋ Working\007'; sleep 0.02; done & exec claude";
    let window = rig.window(&["run", "--name", "a", "--agent", "claude", "--", "sh", "-c", spinner]);
    window.see(">").ask("one");
    rig.settle("a", json!({"state": "idle", "turns": 1}));
    let silent = rig.agent("b", "amplifier");
    silent.press("#hold\r");
    rig.settle("b", json!({"state": "busy", "evidence": "prompt", "turns": 0}));
}

#[test]
fn a_sub_agent_that_finishes_does_not_end_the_turn() {
    for command in ["amplifier", "codex", "codex --no-daemon"] {
        let rig = Rig::new().with("STAND_IN_ID", ID);
        let window = rig.agent("a", command);
        window.press("#sub #hold\r");
        rig.settle("a", json!({"session": ID, "state": "busy", "turns": 0}));
        rig.write("go", "");
        rig.settle("a", json!({"session": ID, "state": "idle", "turns": 1}));
        assert_eq!(rig.decided("session.bound", "session"), [ID]);
    }
}

#[test]
fn esc_that_leaves_no_record_is_an_interruption() {
    let rig = Rig::new();
    rig.agent("a", "claude").press("#abort\r").see("aborted");
    rig.settle("a", json!({"state": "idle", "turns": 1}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["interrupted"]);
}

#[test]
fn a_question_that_the_log_does_not_show_is_blocked() {
    let rig = Rig::new();
    for name in ["claude", "codex"] {
        let window = rig.agent(name, name);
        window.press("#ask\r");
        rig.settle(name, json!({"state": "blocked"}));
        window.press("yes\r");
        rig.settle(name, json!({"state": "idle", "turns": 1}));
    }
}

#[test]
fn without_watches_it_polls_and_warns_once() {
    let rig = Rig::new().with("PANEWARD_POLL", "1");
    let windows = ["amplifier", "claude"].map(|agent| rig.agent(agent, agent));
    windows.iter().for_each(|window| drop(window.ask("one")));
    // Reading the journal directly forces no read, as a command would.
    let segment = rig.state().join("journal/00000001.journal");
    let ends = || String::from_utf8_lossy(&std::fs::read(&segment).unwrap()).matches("turn.ended").count();
    until(|| (ends() < 2).then(|| "polling found nothing".into()));
    assert_eq!(
        rig.decided("warning", "reason"),
        ["polling every 200 ms, as files cannot be watched: PANEWARD_POLL is set"]
    );
}

#[test]
fn attaching_to_a_log_of_19_gib_reads_only_its_ends() {
    let rig = Rig::new();
    let session = rig.agent("a", "amplifier").ask("one");
    rig.ok(&["close", "a"]);
    rig.ok(&["stop"]);
    let path = rig.amplifier_file(&session, "events.jsonl");
    let (records, mut log) = (std::fs::read(&path).unwrap(), std::fs::File::options().write(true).open(&path).unwrap());
    log.seek(SeekFrom::Start(19 << 30)).and_then(|_| log.write_all(&[b"\n", &records[..]].concat())).unwrap();

    rig.agent("a", &format!("amplifier resume {session}")).ask("two");
    rig.settle("a", json!({"session": session, "state": "idle", "turns": 1}));
    let figure = |file: &str, key: &str| -> u64 {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", rig.daemon())).unwrap();
        text.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    assert!(figure("io", "rchar:") < 16 << 20 && figure("status", "VmHWM:") < 64 << 10);
}

#[test]
fn attaching_again_restores_the_screen_and_its_modes() {
    let rig = Rig::new();
    let modes = r"\033[?1049h\033[?1003h\033[?1006h\033[?2004h\033[?1004h\033[>5u\033[>4;2m";
    let first = rig.script("a", &format!(r"printf '{modes}\033[5;9H\033[31mfull screen'; sleep 60"));
    let before = first.see("full screen").screen();
    first.press("\x1b[92;5u").see("[detached");
    assert!(!first.screen().alternate_screen() && first.raw().contains("\x1b[<u"));

    let second = rig.window(&["attach", "a"]);
    until(|| {
        ["\x1b[?1004h", "\x1b[>5u", "\x1b[>4;2m"]
            .iter()
            .find(|mode| !second.raw().contains(**mode))
            .map(|it| format!("no {it:?}"))
    });
    assert!(second.screen().alternate_screen());
    assert_eq!(second.screen().state_formatted(), before.state_formatted());
}
