//! The daemon is frozen, or a pane's records cannot be written or read. No pane may vanish unannounced, or pass for
//! running.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{BINARY, Rig, output, signal, wait_for_text};

impl Rig {
    /// Waits until the only pane's host has saved a report of this kind for a later daemon.
    fn wait_for_saved_report(&self, kind: &str) {
        let saved_reports = self.only_pane_directory().join("unheard.json");
        wait_for_text(kind, || fs::read_to_string(&saved_reports).unwrap_or_default());
    }
}

#[test]
fn a_prompt_that_a_frozen_daemon_never_took_shows_that_its_turn_is_gone() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let transcript = rig.claude_transcript(&window.ask("first"));
    rig.settle("a", json!({"turns": 1}));
    let first_turn = fs::read(&transcript).unwrap();

    signal(rig.daemon(), Signal::STOP);
    window.ask("second");
    rig.wait_for_saved_report("unwatched");
    rig.crash();
    fs::write(&transcript, first_turn).unwrap();

    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_is_started_in_tmux_while_the_daemon_is_frozen_comes_back() {
    let rig = Rig::with_adopted_tmux();
    signal(rig.daemon(), Signal::STOP);
    rig.type_in_tmux("%0", "claude", ">");
    rig.type_in_tmux("%0", "first", "ok: first");
    wait_for_text("unheard.json", || rig.state_files_containing("occupied").join(" "));
    rig.crash();

    let verdicts = rig.verdicts(&["restore"]);

    assert!(verdicts.starts_with("claude-") && verdicts.ends_with(": UNPROVEN"), "{verdicts}");
    rig.type_in_tmux("%0", "#recall", "history: first");
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_in_tmux_whose_records_cannot_be_written_is_named_at_once_and_tracked_later() {
    let rig = Rig::with_adopted_tmux();
    let obstacle = rig.write(rig.state().join("panes"), "");
    rig.type_in_tmux("%0", "claude", ">");
    wait_for_text("claude in tmux pane %0 could not be tracked", || rig.ok(&["status"]));

    fs::remove_file(obstacle).unwrap();

    rig.settle("claude-1", json!({"running": true}));
}

#[test]
fn no_daemon_starts_if_the_panes_records_cannot_be_listed() {
    let rig = Rig::new();
    rig.ok(&["status"]);
    rig.crash();
    rig.write(rig.state().join("panes"), "");

    rig.run(&["restore"]).assert_err(1, "cannot list");
}

#[test]
fn a_pane_whose_agent_has_died_under_a_stopped_holder_is_down() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    signal(rig.holder("a"), Signal::STOP);
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");

    signal(rig.pid("a"), Signal::KILL);

    rig.settle("a", json!({"state": "down"}));
    assert_eq!(rig.verdicts(&["verify"]), "a: NOT RESPAWNED");
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}

#[test]
#[ignore = "needs root"]
fn a_pane_whose_holder_may_not_be_reached_is_running_only_while_its_agent_is() {
    for denied in [".", "holder.sock"] {
        check_pane_with_denied_entry(denied);
    }
}

fn check_pane_with_denied_entry(denied: &str) {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    fs::set_permissions(rig.only_pane_directory().join(denied), Permissions::from_mode(0o000)).unwrap();
    // Root ignores permissions, unless it gives up these capabilities.
    let verify = || {
        let arguments = ["--bounding-set", "-dac_override,-dac_read_search", BINARY, "verify"];
        output(rig.external("setpriv").args(arguments)).status.code()
    };

    rig.ok(&["stop"]);
    assert_eq!(verify(), Some(0));
    assert!(rig.ok(&["status"]).contains("a pane's records cannot be read"));

    rig.crash();
    assert_eq!(verify(), Some(1));
    assert_eq!(rig.pane("a")["state"], "down");
}
