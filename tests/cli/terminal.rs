//! Under `run`, a program must feel as if nothing were there.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::Window;
use crate::rig::{Rig, signal, until};

const DETACH: &str = "\x1c";

#[test]
fn the_exit_code_is_the_programs() {
    let rig = Rig::new();
    assert_eq!(rig.script("a", "exit 7").exit_code(), Some(7));
    assert_eq!(rig.script("b", "kill -9 $$").exit_code(), Some(137));
}

#[test]
fn what_was_typed_ahead_arrives() {
    let rig = Rig::new();
    Window::open(&rig.command(&["run", "--", "sh", "-c", "read line; echo got $line"]), "early\r").see("got early");
}

#[test]
fn every_byte_passes_untouched() {
    let rig = Rig::new();
    let keys = "é\x03\x1a\r\x1b[200~a\r\x1c\x1b[201~\x1b[<0;3;4M\x1b[13;2u\x1b[I\x00\x7f";
    let mut window = rig.script("a", &format!("stty raw -echo; echo ready; head -c {} >keys", keys.len()));
    window.see("ready").press(keys);
    assert_eq!(window.exit_code(), Some(0));
    assert_eq!(std::fs::read_to_string(rig.project.join("keys")).unwrap(), keys);
}

#[test]
fn resizing_and_ctrl_c_reach_the_program() {
    let rig = Rig::new();
    let mut window = rig.script("a", "trap 'stty size' WINCH; stty size; while :; do sleep 0.05; done");
    window.see("24 120").resize(30, 90);
    window.see("30 90").press("\x03");
    assert_eq!(window.exit_code(), Some(130));
}

#[test]
fn modes_are_put_back_after_a_program_that_was_killed() {
    let rig = Rig::new();
    let mut window =
        rig.script("a", r"printf '\033[?1049h\033[?1002h\033[?2004h\033[?25l\033[>5uready'; read _; kill -9 $$");
    assert!(window.see("ready").is_raw());
    window.press("\r");
    window.exit_code();
    until(|| (!window.raw().ends_with("\x1b[<u") && window.screen().hide_cursor()).then(|| window.raw()));
    let screen = window.screen();
    assert!(!window.is_raw() && !screen.alternate_screen() && !screen.bracketed_paste());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
}

#[test]
fn detaching_or_closing_the_terminal_leaves_the_agent_running() {
    let rig = Rig::new();
    let mut first = rig.agent("a", "claude");
    let session = first.ask("one");
    first.press(DETACH).see("[detached; `paneward attach a` returns]");
    assert_eq!(first.exit_code(), Some(0));

    let mut second = rig.window(&["attach", "a"]);
    signal(second.see("ok: one").pid(), Signal::HUP);
    second.exit_code();

    let third = rig.window(&["attach", "a"]);
    assert_eq!(third.see("ok: one").ask("two"), session);
    rig.window(&["attach", "a"]).see("ok: two");
    third.see("[attached elsewhere");
}

#[test]
fn the_detach_key_can_be_changed() {
    let rig = Rig::new().with("PANEWARD_DETACH_KEY", "ctrl-]");
    let window = rig.script("a", "stty raw -echo; echo ready; head -c 1 | od -An -tx1; sleep 60");
    window.see("ready").press(DETACH).see("1c").press("\x1d").see("[detached");
}

#[test]
fn a_detached_holder_answers_the_queries_that_agents_wait_for() {
    let rig = Rig::new();
    let wanted = "\x1b[?0u\x1b[1;3R\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[?62;22c";
    let script =
        format!(r"stty raw -echo; printf 'ab\033[?u\033[6n\033]11;?\007\033[c'; head -c {} >got", wanted.len());
    assert_eq!(rig.ok(&["run", "-d", "--", "sh", "-c", &script]), "shell-1\n");
    rig.settle("shell-1", json!({"name": null}));
    assert_eq!(std::fs::read_to_string(rig.project.join("got")).unwrap(), wanted);
}
