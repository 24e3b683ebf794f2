//! `read` shows a pane's screen, also once the pane is down, and `keys` presses keys in it.

use serde_json::json;

use crate::rig::{Rig, golden_file, read, wait_for, wait_for_text, wait_for_value};

fn start(rig: &Rig, name: &str, script: &str) {
    rig.ok(&["run", "-d", "--name", name, "--", "sh", "-c", script]);
}

#[track_caller]
fn wait_until_shown(rig: &Rig, name: &str, text: &str) {
    wait_for_text(text, || rig.run(&["read", name]).out);
}

fn numbers(range: std::ops::RangeInclusive<u32>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

#[test]
fn the_screen_is_read_after_as_much_scrollback_as_is_asked_for_and_kept() {
    let rig = Rig::new();
    rig.write_settings("[panes]\nscrollback = 50\n");
    start(&rig, "a", "seq 1000; exec cat");
    wait_for_value(numbers(978..=1000), || rig.ok(&["read", "a"]));
    assert_eq!(rig.ok(&["read", "a", "--lines", "3"]), numbers(975..=1000));
    assert_eq!(
        rig.json(&["read", "a", "--lines", "99"]),
        json!({"pane": "a", "text": numbers(928..=1000), "saved": false})
    );
}

#[test]
fn no_sequence_is_read_but_styles_when_asked_for() {
    let rig = Rig::new();
    start(
        &rig,
        "a",
        r"printf '\033]8;;http://a/\007\033[31mred\033]8;;\007\033[0;44m\033[K\033]2;title\007'; exec cat",
    );
    wait_for_value("red\n", || rig.ok(&["read", "a"]));
    assert_eq!(rig.ok(&["read", "a", "--ansi"]), "\x1b[0;31mred\x1b[0m\x1b[0;44m\x1b[0m\x1b[0m\n");
}

#[test]
fn keys_arrive_as_the_program_has_asked_for_them_and_detach_nobody() {
    let rig = Rig::new();
    let keys = "\x1bOA\x1c\x03-x y\r";
    let script = format!(r"stty raw -echo; printf '\033[?1hready'; head -c {} >keys", keys.len());
    let mut window = rig.script("a", &script);
    window.see("ready");
    rig.ok(&["keys", "a", "Up", "C-\\", "C-c", "-x y", "Enter"]);
    assert_eq!(window.exit_code(), Some(0));
    assert!(!window.raw().contains("detached"));
    assert_eq!(read(rig.project.join("keys")), keys);
}

#[test]
fn a_prompt_that_is_pressed_is_a_turn_and_its_screen_outlasts_a_crash_and_no_close() {
    let rig = Rig::new();
    rig.detached("a", "amplifier");
    wait_until_shown(&rig, "a", ">");
    rig.ok(&["keys", "a", "hunter2", "Enter"]);
    rig.settle("a", json!({"turns": 1}));
    let is_saved = || rig.state_files_containing("ok: hunter2").iter().any(|path| path.contains("copies/_screens/"));
    wait_for("the screen to be saved", is_saved);

    rig.crash();
    rig.settle("a", json!({"state": "down"}));
    rig.run(&["read", "a"]).assert_out(0, "ok: hunter2");
    rig.run(&["keys", "a", "y"]).assert_err(1, "is down");
    rig.ok(&["close", "a"]);
    wait_for("the screen to be erased", || !is_saved());
}

#[test]
fn a_program_that_fails_at_once_leaves_its_error_until_that_is_forgotten() {
    let rig = Rig::new();
    start(&rig, "a", "echo no such $((6 * 7)); exit 3");
    rig.settle("a", json!({"state": "down"}));
    assert_eq!(rig.ok(&["read", "a"]), "no such 42\n");
    rig.run(&["explain", "a"]).assert_out(0, "no such 42");

    let saved = rig.state_files_containing("no such 42").remove(0);
    rig.write(saved.as_str(), golden_file("screen-1.json"));
    assert_eq!(rig.ok(&["read", "a"]), "last\n");
    assert_eq!(rig.ok(&["read", "a", "--lines", "5"]), "above\nlast\n");

    rig.ok(&["forget", "--all"]);
    rig.run(&["read", "a"]).assert_err(1, "no screen of it was saved");
}

#[test]
fn no_screen_is_saved_while_copies_are_off() {
    let rig = Rig::without_copies();
    start(&rig, "a", "echo no such $((6 * 7)); exit 3");
    rig.settle("a", json!({"state": "down"}));
    rig.run(&["read", "a"]).assert_err(1, "only while copies are on");
    assert_eq!(rig.state_files_containing("no such 42"), Vec::<String>::new());
}

#[test]
fn a_parked_pane_is_read_without_waking_also_after_a_reboot() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    wait_for("the pane to be parked", || rig.run(&["park", "a"]).code == 0);
    rig.run(&["read", "a"]).assert_out(0, "ok: a");
    rig.run(&["keys", "a", "y"]).assert_err(1, "is parked");
    rig.crash();
    rig.run(&["read", "a"]).assert_out(0, "ok: a");
    assert_eq!(rig.pane("a")["parked"], true);
}

#[test]
#[ignore = "needs tmux"]
fn an_adopted_tmux_pane_is_read_and_takes_keys_in_copy_mode_too() {
    let rig = Rig::with_adopted_tmux();
    rig.type_in_tmux("%0", "seq 100", "100");
    rig.tmux_agent_with_one_turn("%0", "claude");
    assert!(!rig.ok(&["read", "claude-1"]).contains("\n50\n"));
    rig.run(&["read", "claude-1", "--lines", "99999999999"]).assert_out(0, "\n50\n");

    rig.tmux(&["copy-mode", "-t", "%0"]);
    rig.ok(&["keys", "claude-1", "second #hold", "Enter"]);
    // A turn that is over before the pane is seen busy has no screen saved.
    rig.settle("claude-1", json!({"state": "busy"}));
    rig.end_held_turn();
    wait_until_shown(&rig, "claude-1", "ok: second");
    wait_for("the screen to be saved", || {
        rig.state_files_containing("ok: second").iter().any(|path| path.contains("copies/_screens/"))
    });
    rig.crash();
    rig.settle("claude-1", json!({"state": "down"}));
    rig.run(&["read", "claude-1"]).assert_out(0, "ok: second");
}
