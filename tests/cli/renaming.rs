//! `paneward rename`.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{Rig, read, signal, wait_for_value};

fn names(rig: &Rig) -> Vec<String> {
    rig.panes().iter().map(|pane| pane["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_pane_is_followed_and_restored_under_its_new_name() {
    let rig = Rig::new();
    let window = rig.agent("old", "claude");
    window.ask("new");
    window.press("#hold\r");
    rig.settle("old", json!({"turns": 1, "state": "busy"}));
    rig.ok(&["rename", "old", "new"]);
    // The first holder goes on reporting as `old`, beside the pane that has that name now.
    let other = rig.agent_with_one_turn("old", "amplifier");
    rig.end_held_turn();
    rig.settle("new", json!({"turns": 2, "state": "idle"}));
    assert_eq!(rig.json(&["wait", "new", "--after", "0"])["reply"], "ok: new");

    rig.ok(&["stop"]);
    let session = window.press("/clear\r").ask("again");
    rig.settle("new", json!({"turns": 3, "session": session}));
    rig.settle("old", json!({"turns": 1, "session": other}));
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "new: OK, old: OK");
    assert_eq!(rig.decided("pane.renamed", "from"), ["old"]);
    rig.assert_journal_replays();
}

#[test]
fn a_pane_that_has_yet_to_find_its_conversation_finds_it() {
    let rig = Rig::new();
    let window = rig.agent("a", "amplifier");
    rig.ok(&["rename", "a", "b"]);
    let session = window.ask("one");
    rig.settle("b", json!({"turns": 1, "session": session}));
}

#[test]
fn the_name_outlasts_a_lost_journal_and_a_stale_record() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    let record = rig.only_pane_directory().join("pane.json");
    rig.ok(&["rename", "a", "b"]);
    rig.ok(&["stop"]);
    rig.delete_journal();
    rig.settle("b", json!({"running": true, "turns": 1}));

    let stale = read(&record);
    rig.ok(&["rename", "b", "c"]);
    rig.crash();
    rig.write(&record, stale);
    assert_eq!(names(&rig), ["c"]);
}

#[test]
fn a_pane_that_is_down_or_parked_comes_back_under_its_new_name() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    rig.ok(&["park", "a"]);
    rig.ok(&["rename", "a", "b"]);
    window.press("x");
    rig.wait_for_decision("pane.woken");

    signal(rig.pid("b"), Signal::KILL);
    rig.settle("b", json!({"state": "down"}));
    rig.ok(&["rename", "b", "c"]);
    assert_eq!(rig.verdicts(&["restore"]), "c: OK");
}

#[test]
fn a_name_that_is_taken_or_bad_is_refused() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.detached("b", "cat");
    rig.run(&["rename", "a", "b"]).assert_err(2, "a pane is named b already");
    rig.run(&["rename", "a", "x\ty"]).assert_err(2, "cannot name a pane");
    rig.run(&["rename", "c", "d"]).assert_err(2, "no pane is named c");

    let mut sender = rig.command(&["send", "a", "#hold", "--wait"]).spawn().unwrap();
    rig.settle("a", json!({"state": "busy"}));
    rig.run(&["rename", "a", "c"]).assert_err(1, "sent a prompt");
    rig.end_held_turn();
    assert!(sender.wait().unwrap().success());
    assert_eq!(names(&rig), ["a", "b"]);
}

#[test]
#[ignore = "needs tmux"]
fn an_adopted_pane_shows_and_keeps_its_new_name() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.ok(&["rename", "claude-1", "billing"]);
    rig.ok(&["send", "billing", "#hold"]);
    wait_for_value("billing busy", || rig.tmux(&["display", "-p", "-t", "%0", "#{@paneward_name} #{@paneward_state}"]));
    rig.end_held_turn();
    rig.settle("billing", json!({"turns": 2}));
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "billing: OK");
}
