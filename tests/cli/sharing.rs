//! Any number of terminals can attach to a pane.

use std::io::Read;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::rig::{Rig, wait_for, wait_for_text};

#[test]
fn all_terminals_show_the_pane_and_all_but_a_read_only_one_type() {
    let rig = Rig::new();
    let first = rig.agent("a", "amplifier");
    let second = rig.window(&["attach", "a"]);
    let mut onlooker = rig.window(&["attach", "a", "--read-only"]);
    onlooker.see(">").press("unheard\r");
    second.see(">").ask("one");
    first.ask("two");
    onlooker.see("ok: one").see("ok: two").press("\x03").see("[detached");
    assert_eq!(onlooker.exit_code(), Some(0));
    rig.settle("a", json!({"turns": 2}));
    assert!(!first.raw().contains("unheard"));

    rig.window(&["attach", "a", "--exclusive"]).see("ok: two");
    first.see("[attached elsewhere");
    second.see("[attached elsewhere");
}

#[test]
fn the_pane_has_the_size_of_the_terminal_that_typed_last() {
    let rig = Rig::new();
    let first = rig.script("a", "echo ready; while read word; do echo $word $(stty size); done");
    first.see("ready").press("one\r").see("one 24 120");
    let second = rig.window(&["attach", "a"]);
    second.see("one 24 120").resize(10, 50);
    wait_for_text("\x1b[4;1H\x1b[K", || second.raw());
    first.press("two\r");
    second.see("two 24 120").press("three\r").see("three 10 50");
    first.see("three 10 50").press("four\r").see("four 24 120");
}

#[test]
fn a_terminal_that_stops_reading_holds_up_no_other() {
    let rig = Rig::new();
    let slow = rig.script("a", "echo waiting; read _; seq 400000; exec cat");
    let stall = slow.see("waiting").stall();
    let fast = rig.window(&["attach", "a"]);
    fast.see("waiting").press("\r").see("400000");
    drop(stall);
    slow.see("400000");
}

#[test]
fn attaching_gives_the_scrollback() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "sh", "-c", "seq 12000; echo END; exec cat"]);
    wait_for_text("END", || rig.ok(&["read", "a"]));
    let shown = rig.window(&["attach", "a"]).see("END").raw();
    let numbers: Vec<u32> = shown.lines().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(numbers, Vec::from_iter(1980..=12000));
}

#[test]
fn every_terminal_follows_a_pane_that_one_of_them_wakes() {
    let rig = Rig::new();
    let first = rig.agent("a", "claude");
    first.ask("one");
    wait_for("the pane to be parked", || rig.run(&["park", "a"]).code == 0);
    let onlooker = rig.window(&["attach", "a", "--read-only"]);
    onlooker.see("Parked").press("x");
    assert_eq!(rig.pane("a")["parked"], true);

    first.press("x");
    rig.settle("a", json!({"running": true}));
    rig.ok(&["send", "a", "two", "--wait"]);
    first.see("ok: two");
    onlooker.see("ok: two");
}

#[test]
fn a_holder_of_an_earlier_release_is_asked_for_nothing_that_it_would_get_wrong() {
    let rig = Rig::new();
    rig.detached("a", "cat");
    rig.settle("a", json!({"running": true}));
    // Such a holder closes a connection whose first message it does not know.
    let socket = rig.only_pane_directory().join("holder.sock");
    std::fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let _ = stream.unwrap().read(&mut [0; 1024]);
        }
    });

    rig.run(&["read", "a"]).assert_err(1, "earlier release");
    rig.run(&["keys", "a", "y"]).assert_err(1, "`paneward close a`");
    let mut onlooker = rig.window(&["attach", "a", "--read-only"]);
    assert_eq!(onlooker.exit_code(), Some(1));
    onlooker.see("earlier release");
}
