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
    // The list's preview shows the reply too, so that is no sign of the attachment.
    top.press("\r");
    wait_for_value(false, || top.screen().contents().contains("q quit"));
    top.see("ok: a \"title\"").press("\x1c").see("q quit");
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
    top.see("claude").press("p");
    rig.settle("a", json!({"parked": true}));
    top.see(" parked ").press("\r");
    rig.wait_for_decision("pane.woken");
}

/// `top` ignores a key that comes just after an ask has appeared, so the key is pressed until `has_worked`.
fn press_until(top: &Window, key: &str, has_worked: impl Fn() -> bool) {
    crate::rig::wait_for("the key to be taken", || {
        top.press(key);
        (0..20).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            has_worked()
        })
    });
}

#[test]
fn a_pane_is_watched_prompted_answered_and_renamed() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    let top = open_top(&rig);
    top.see("1 pane").press("y").see("asks nothing");
    top.press("?").see("Allow what it asks").press(" ").see("q quit");
    // Outside a box, a paste is not a series of keys.
    top.press("\x1b[200~xy\x1b[201~s\x1b[200~one two\x1b[201~")
        .see("Prompt for a: one two_")
        .press("\r")
        .see("ok: one two");

    rig.write("command", "make it");
    top.press("s#permit\r").see("Asks: Bash command").see("make it");
    let keys = rig.project.join("keys");
    press_until(&top, "y", || keys.exists());
    rig.settle("a", json!({"turns": 2}));
    assert_eq!(crate::rig::read(&keys), "1 make it\n");

    let top = open_top(&rig);
    top.see("1 pane").press("Rbilling\r");
    see_rows(&top, &["* billing claude done"]);
}

#[test]
fn an_ask_that_does_not_fit_is_shown_whole_before_it_is_allowed() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.write("command", "echo\r\n ".repeat(16) + "the end");
    rig.ok(&["send", "a", "#permit"]);
    let top = open_top(&rig);
    top.see("and more");
    assert!(!top.screen().contents().contains("Do you want"));
    press_until(&top, "y", || top.screen().contents().contains("A PART IS NOT SHOWN"));
    top.see("Do you want");
}

#[test]
fn a_dialog_that_is_being_read_stays_chosen_when_another_pane_blocks() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.detached("b", "claude");
    let top = open_top(&rig);
    rig.ok(&["send", "b", "#ask"]);
    see_rows(&top, &["! b claude blocked", "a claude idle"]);
    rig.ok(&["send", "a", "#ask"]);
    see_rows(&top, &["! b claude blocked", "! a claude blocked"]);
    top.see("1/2").see("\nb  ");
}

#[test]
fn the_mouse_chooses_a_pane_and_presses_keys() {
    let rig = Rig::new();
    for name in ["a", "b"] {
        rig.ok(&["run", "-d", "--name", name, "--", "sh", "-c", &format!("echo screen of {name}; cat")]);
    }
    let mut top = open_top(&rig);
    top.see("screen of a").press("\x1b[<0;5;4M").see("screen of b").press("\x1b[<64;5;4M").see("screen of a");
    let screen = top.screen().contents();
    let column = screen.lines().last().unwrap().find("q quit").unwrap() + 1;
    top.press(&format!("\x1b[<0;{column};24M"));
    assert_eq!(top.exit_code(), Some(0));
    assert!(top.raw().contains("\x1b[?1000l"), "the mouse is still captured");
}
