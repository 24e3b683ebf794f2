//! `paneward top`, in a terminal of 80 by 24.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::Window;
use crate::rig::{Rig, signal, until};

fn top(rig: &Rig) -> Window {
    let mut command = std::process::Command::new("sh");
    command
        .args(["-c", "stty cols 80; exec \"$0\" top", crate::rig::BINARY])
        .envs(&rig.environment)
        .current_dir(&rig.project);
    let window = Window::open(&command, "");
    window.see("q quit");
    window
}

/// The mark, the name and the state of each row.
#[track_caller]
fn shows(window: &Window, wanted: &[&str]) {
    until(|| {
        let screen = window.screen().contents();
        let brief = |row: &str| {
            row.split_whitespace().take_while(|word| !word.starts_with(char::is_numeric)).collect::<Vec<_>>().join(" ")
        };
        let rows: Vec<_> = screen.lines().skip(2).take(wanted.len()).map(brief).collect();
        (rows != wanted).then_some(screen)
    });
}

#[test]
fn those_that_need_the_user_come_first_and_keys_act_on_them() {
    let rig = Rig::new().with("NO_COLOR", "1");
    let mut window = top(&rig);
    for (name, prompt) in [("a", "#hold"), ("b", "a \"title\""), ("c", "#ask")] {
        rig.ok(&["run", "-d", "--name", name, "--", "claude"]);
        rig.ok(&["send", name, prompt]);
    }
    shows(&window, &["! c claude blocked", "* b claude done", "a claude busy"]);
    window.see("a \"title\"").press("je").see("the agent's own process names it").press(" ").see("q quit");
    window.press("\r").see("ok: a \"title\"").press("\x1c").see("q quit");
    shows(&window, &["! c claude blocked", "a claude busy", "b claude idle"]);
    signal(rig.pane("b")["pid"].as_u64().unwrap(), Signal::KILL);
    window.press("/title\r");
    shows(&window, &["! b claude down", ""]);
    // The filter goes first, as a pane has no title between its start and its binding.
    window.press("/\x7f\x7f\x7f\x7f\x7f\rr").see("1 of 1 pane came back").press(" x").see("Close b").press("y");
    rig.settle("b", json!({"name": null}));
    assert!(!window.raw().contains("38;"));
    window.press("q");
    assert_eq!((window.exit_code(), window.is_raw(), window.screen().alternate_screen()), (Some(0), false, false));
}

#[test]
fn a_long_list_scrolls() {
    let rig = Rig::new();
    (0..30).for_each(|n| drop(rig.ok(&["run", "-d", "--name", &format!("p{n:02}"), "--", "cat"])));
    assert!(!top(&rig).see("30 panes").press("G").see("30/30").see("p29").screen().contents().contains("p00"));
}

#[test]
fn a_report_waits_while_the_user_types() {
    let rig = Rig::new().with("NO_COLOR", "1");
    for name in ["a", "b"] {
        rig.ok(&["run", "-d", "--name", name, "--", "claude"]);
        rig.ok(&["send", name, "hello", "--wait"]);
    }
    let window = top(&rig);
    // One write, so that the filter is open before either command ends.
    window.see("2 panes").press("gejxy/").see("1 pane").press("qx").see("Filter: qx_");
    window.press("\r").see("the agent's own process names it");
}
