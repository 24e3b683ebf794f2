//! A pane's holder keeps its program running with no terminal or a stalled one, and a stopped holder harms no other.

use rustix::process::Signal;
use serde_json::Value;

use crate::rig::{Rig, read, signal, wait_for};

#[test]
fn a_detached_holder_answers_the_queries_that_agents_wait_for() {
    let rig = Rig::new();
    // The keyboard protocol, the cursor's position, the background colour and the device attributes.
    let queries = r"\033[?u\033[6n\033]11;?\007\033[c";
    let answers = "\x1b[?0u\x1b[1;3R\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[?62;22c";
    let script = format!("stty raw -echo; printf 'ab{queries}'; head -c {} >got", answers.len());
    assert_eq!(rig.ok(&["run", "-d", "--", "sh", "-c", &script]), "shell-1\n");
    rig.wait_until_gone("shell-1");
    assert_eq!(read(rig.project.join("got")), answers);
}

#[test]
fn a_client_that_stops_reading_holds_up_no_agent() {
    let rig = Rig::new();
    let window = rig.script("a", "echo waiting; until [ -e go ]; do sleep 0.1; done; seq 400000; touch done; cat");
    let stall = window.see("waiting").stall();
    rig.write("go", "");
    wait_for("the program to finish its output", || rig.project.join("done").exists());
    drop(stall);
    window.see("400000");
}

#[test]
fn a_stopped_holder_is_named_and_holds_up_no_other_pane() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    rig.detached("b", "claude");
    let holder = rig.holder("a");
    let hint = format!("kill -CONT {holder}");

    signal(holder, Signal::STOP);
    window.see(&hint);
    assert!(!window.is_raw());
    let mut second_window = rig.window(&["attach", "a"]);
    assert_eq!(second_window.exit_code(), Some(1));
    second_window.see(&hint);

    // A new daemon connects to the holder once the holder runs again.
    rig.ok(&["stop"]);
    assert_eq!(rig.ok(&["send", "b", "one", "--wait"]), "ok: one\n");
    signal(holder, Signal::CONT);
    wait_for("the terminal to be raw again", || window.is_raw());
    assert_eq!(rig.ok(&["send", "a", "two", "--wait"]), "ok: two\n");

    signal(holder, Signal::STOP);
    rig.run(&["close", "a", "b"]).assert_err(1, &hint);
    assert_eq!(rig.pane("b"), Value::Null);
    signal(holder, Signal::CONT);
    rig.wait_until_gone("a");
}
