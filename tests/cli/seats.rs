//! Panes with a holder that are attached inside tmux, and how a pane calls for the user.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{BINARY, Rig, signal, wait_for, wait_for_text, wait_for_value};

/// Runs an agent named `api` in a second window, and has it answer one prompt.
fn run_in_second_window(rig: &Rig) {
    rig.tmux(&["rename-session", "work", ";", "new-window", "-d", "-n", "api"]);
    rig.type_in_tmux("%1", &format!("{BINARY} run --name api -- claude"), ">");
    rig.ok(&["send", "api", "one", "--wait"]);
    rig.settle("api", json!({"tmux": "work:1.0"}));
}

fn assert_is_attached_there(rig: &Rig) {
    rig.settle("api", json!({"tmux": "work:1.0"}));
    wait_for_text(">", || rig.tmux(&["capture-pane", "-p", "-t", "work:api"]));
    rig.type_in_tmux("work:api", "#recall", "history: one");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_returns_to_its_seat_whether_or_not_the_server_is_adopted() {
    for is_adopted in [true, false] {
        let rig = Rig::for_tmux();
        rig.tmux(&["new-session", "-d"]);
        if is_adopted {
            rig.ok(&["tmux", "adopt"]);
        }
        run_in_second_window(&rig);
        signal(rig.pid("api"), Signal::KILL);
        wait_for_value("sh", || rig.tmux(&["display", "-p", "-t", "%1", "#{pane_current_command}"]));
        rig.settle("api", json!({"state": "down", "tmux": null}));
        assert_eq!(rig.verdicts(&["restore"]), "api: OK");
        assert_is_attached_there(&rig);

        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "api: OK");
        assert_is_attached_there(&rig);
        assert_eq!(rig.tmux(&["show-options", "-gqv", "@paneward_command"]).is_empty(), !is_adopted);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_seat_outlasts_its_server_and_not_a_detach() {
    let rig = Rig::for_tmux();
    rig.tmux(&["new-session", "-d"]);
    run_in_second_window(&rig);
    rig.tmux(&["kill-server"]);
    rig.settle("api", json!({"tmux": null, "running": true}));
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "api: OK");
    assert_is_attached_there(&rig);

    rig.tmux(&["send-keys", "-t", "work:api", "C-\\"]);
    wait_for_text("[detached", || rig.tmux(&["capture-pane", "-p", "-t", "work:api"]));
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "api: OK");
    assert_eq!(rig.tmux(&["list-sessions"]), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_out_of_view_flags_its_window_and_one_in_view_is_read() {
    let rig = Rig::with_adopted_tmux();
    run_in_second_window(&rig);
    wait_for_value("1", || rig.tmux(&["display", "-p", "-t", "%1", "#{window_bell_flag}"]));
    rig.settle("api", json!({"unread": true}));

    let client = rig.tmux_client(&["attach"]);
    rig.type_in_tmux("%0", &format!("{BINARY} top"), "q quit");
    client.see("q quit").press("\r");
    wait_for_value("1", || rig.tmux(&["display", "-p", "-t", "%1", "#{window_active}"]));
    rig.settle("api", json!({"unread": false}));
    rig.ok(&["send", "api", "two", "--wait"]);
    assert_eq!(rig.pane("api")["unread"], false);
}

#[test]
fn by_default_a_pane_that_needs_the_user_rings_and_a_detach_marks_it_read() {
    let rig = Rig::new();
    let mut window = rig.agent("a", "claude");
    rig.ok(&["send", "a", "one", "--wait"]);
    wait_for("the bell", || window.raw().contains('\x07'));
    assert_eq!(rig.pane("a")["unread"], true);
    window.press("\x1c");
    assert_eq!(window.exit_code(), Some(0));
    rig.settle("a", json!({"unread": false}));
}
