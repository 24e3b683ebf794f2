//! `paneward top`, in a terminal of 80 by 24.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{BINARY, Rig, Window, signal, wait_for_value};

const HEADER_LINES: usize = 2;

fn open_top(rig: &Rig) -> Window {
    let window = Window::open(rig.external("sh").args(["-c", "stty cols 80; exec \"$0\" top", BINARY]), "");
    window.see("q quit");
    window
}

/// Waits until the first rows of the list have these marks, names, agents and states.
#[track_caller]
fn see_rows(window: &Window, wanted: &[&str]) {
    wait_for_value(wanted, || {
        let mut rows = Vec::new();
        for line in window.screen().contents().lines().skip(HEADER_LINES).take(wanted.len()) {
            // The columns from the first number on change with time.
            let words: Vec<_> =
                line.split_whitespace().take_while(|word| !word.starts_with(char::is_numeric)).collect();
            rows.push(words.join(" "));
        }
        rows
    });
}

#[test]
fn those_that_need_the_user_come_first_and_keys_act_on_them() {
    let rig = Rig::new().with("NO_COLOR", "1");
    let mut top = open_top(&rig);
    for (name, prompt) in [("a", "#hold"), ("b", "a \"title\""), ("c", "#ask")] {
        rig.detached(name, "claude");
        rig.ok(&["send", name, prompt]);
    }
    see_rows(&top, &["! c claude blocked", "* b claude done", "a claude busy"]);

    // Move down to `b` and explain it. Then attach to it and detach, which marks its turn as read.
    top.see("a \"title\"").press("je").see("the agent's own process names it").press(" ").see("q quit");
    top.press("\r").see("ok: a \"title\"").press("\x1c").see("q quit");
    see_rows(&top, &["! c claude blocked", "a claude busy", "b claude idle"]);

    // Filter by title.
    signal(rig.pid("b"), Signal::KILL);
    top.press("/title\r");
    see_rows(&top, &["! b claude down", ""]);

    // Clear the filter, since a restored pane has no title until it is bound. Then restore `b`, and close it.
    top.press("/\x7f\x7f\x7f\x7f\x7f\rr").see("1 of 1 pane came back");
    top.press(" x").see("Close b").press("y");
    rig.wait_until_gone("b");
    assert!(!top.raw().contains("38;"), "a colour was set");

    top.press("q");
    assert_eq!(top.exit_code(), Some(0));
    assert!(!top.is_raw());
    assert!(!top.screen().alternate_screen());
}

#[test]
fn a_long_list_scrolls() {
    let rig = Rig::new();
    for number in 0..30 {
        rig.detached(&format!("p{number:02}"), "cat");
    }
    let top = open_top(&rig);
    top.see("30 panes").press("G").see("30/30").see("p29");
    assert!(!top.screen().contents().contains("p00"));
}

#[test]
fn a_report_waits_while_the_user_types() {
    let rig = Rig::new().with("NO_COLOR", "1");
    for name in ["a", "b"] {
        rig.detached(name, "claude");
        rig.ok(&["send", name, "hello", "--wait"]);
    }
    let top = open_top(&rig);
    // Explain one pane, close the other and open the filter, in one write so that neither command has ended by then.
    top.see("2 panes").press("gejxy/").see("1 pane");
    top.press("qx").see("Filter: qx_");
    top.press("\r").see("the agent's own process names it");
}

#[test]
fn a_restore_that_fails_after_q_is_reported() {
    let rig = Rig::new();
    // With any argument, as in a resume, the wrapper fails after a while.
    let wrapper = rig.program("wrapper", r#"[ $# = 0 ] || { sleep 2; exit 1; }; exec claude "$@""#);
    rig.window(&["run", "--name", "a", "--agent", "claude", "--", wrapper.as_str()]).see(">").ask("one");
    rig.settle("a", json!({"turns": 1}));
    rig.crash();

    let mut top = rig.window(&["top"]);
    top.see("down").press("r");
    rig.settle("a", json!({"running": true}));
    top.press("q").see("NOT RESPAWNED");
    assert_eq!(top.exit_code(), Some(1));
}

#[test]
fn a_key_parks_a_pane_and_enter_wakes_it() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    let top = open_top(&rig);
    top.see("claude").press("p").see("a: parked").press(" ");
    rig.settle("a", json!({"parked": true}));
    top.see(" parked ").press("\r");
    rig.wait_for_decision("pane.woken");
}
