//! Under `run` and `attach`, a program behaves as if it were directly in the user's terminal.

use rustix::process::Signal;

use crate::rig::{Rig, Window, read, signal, wait_for, wait_for_text};

/// Ctrl-\.
const DETACH: &str = "\x1c";
/// The same key in the kitty keyboard protocol.
const KITTY_DETACH: &str = "\x1b[92;5u";
const LEAVE_KITTY_KEYBOARD: &str = "\x1b[<u";

#[test]
fn the_exit_code_is_the_programs() {
    let rig = Rig::new();
    assert_eq!(rig.script("a", "exit 7").exit_code(), Some(7));
    assert_eq!(rig.script("b", "kill -9 $$").exit_code(), Some(137));
}

#[test]
fn what_was_typed_ahead_arrives() {
    let rig = Rig::new();
    let command = rig.command(&["run", "--", "sh", "-c", "read line; echo got $line"]);
    Window::open(&command, "early\r").see("got early");
}

#[test]
fn every_byte_passes_untouched() {
    let rig = Rig::new();
    // Control keys, a paste with the detach key in it, a mouse click, Shift-Enter and a focus report.
    let keys = "é\x03\x1a\r\x1b[200~a\r\x1c\x1b[201~\x1b[<0;3;4M\x1b[13;2u\x1b[I\x00\x7f";
    let mut window = rig.script("a", &format!("stty raw -echo; echo ready; head -c {} >keys", keys.len()));
    window.see("ready").press(keys);
    assert_eq!(window.exit_code(), Some(0));
    assert_eq!(read(rig.project.join("keys")), keys);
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
    // The alternate screen, mouse reports, bracketed paste, a hidden cursor and the kitty keyboard protocol.
    let modes = r"\033[?1049h\033[?1002h\033[?2004h\033[?25l\033[>5u";
    let mut window = rig.script("a", &format!("printf '{modes}ready'; read _; kill -9 $$"));
    assert!(window.see("ready").is_raw());
    window.press("\r");
    window.exit_code();

    wait_for("the modes to be reset", || {
        window.raw().ends_with(LEAVE_KITTY_KEYBOARD) || !window.screen().hide_cursor()
    });
    let screen = window.screen();
    assert!(!window.is_raw());
    assert!(!screen.alternate_screen());
    assert!(!screen.bracketed_paste());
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
    second.see("ok: one");
    signal(second.pid(), Signal::HUP);
    second.exit_code();

    let third = rig.window(&["attach", "a"]);
    assert_eq!(third.see("ok: one").ask("two"), session);
}

#[test]
fn the_detach_key_can_be_changed() {
    let rig = Rig::new().with("PANEWARD_DETACH_KEY", "ctrl-]");
    let window = rig.script("a", "stty raw -echo; echo ready; head -c 1 | od -An -tx1; sleep 60");
    window.see("ready").press(DETACH).see("1c");
    window.press("\x1d").see("[detached");
}

#[test]
fn attaching_again_restores_the_screen_and_its_modes() {
    let rig = Rig::new();
    let modes = r"\033[?1049h\033[?1003h\033[?1006h\033[?2004h\033[?1004h\033[>5u\033[>4;2m";
    let first = rig.script("a", &format!(r"printf '{modes}\033[5;9H\033[31mfull screen'; sleep 60"));
    let screen_before = first.see("full screen").screen();
    first.press(KITTY_DETACH).see("[detached");
    assert!(!first.screen().alternate_screen());
    assert!(first.raw().contains(LEAVE_KITTY_KEYBOARD));

    let second = rig.window(&["attach", "a"]);
    // The test's emulator keeps neither focus reports nor keyboard modes, so these are looked for in the bytes.
    for mode in ["\x1b[?1004h", "\x1b[>5u", "\x1b[>4;2m"] {
        wait_for_text(mode, || second.raw());
    }
    let screen = second.screen();
    assert!(screen.alternate_screen());
    assert_eq!(screen.contents(), screen_before.contents());
    assert_eq!(screen.cell(4, 8), screen_before.cell(4, 8));
    assert_eq!(screen.cursor_position(), screen_before.cursor_position());
    assert_eq!(screen.attributes_formatted(), screen_before.attributes_formatted());
    assert_eq!(screen.input_mode_formatted(), screen_before.input_mode_formatted());
}
