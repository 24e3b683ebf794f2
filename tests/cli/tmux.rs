//! Agents that are started by hand in the user's own tmux are tracked, and come back with the layout.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{BINARY, Rig, read, signal, wait_for_value};

/// The tmux pane that paneward has marked with this name, as `WINDOW.PANE STATE`.
fn position_and_state(rig: &Rig, name: &str) -> String {
    let filter = format!("#{{==:#{{@paneward_name}},{name}}}");
    rig.tmux(&["list-panes", "-a", "-f", &filter, "-F", "#{window_index}.#{pane_index} #{@paneward_state}"])
}

/// Keeps tmux from expanding a `#` as a format.
fn escape_formats(text: &str) -> String {
    text.replace('#', "##")
}

#[test]
#[ignore = "needs tmux"]
fn sessions_windows_splits_and_agents_come_back_with_their_names_as_text() {
    let rig = Rig::for_tmux();
    let odd_session = escape_formats("my 'work' #{pid}; \"$x\\");
    let odd_window = escape_formats("api #(x); y");
    let odd_directory = escape_formats(rig.make_directory("a #{pid}; 'b\" %d").as_str());
    rig.tmux(&["new-session", "-d", "-s", &odd_session, "-x", "150", "-y", "40"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux(&["new-window", "-t", "$0:4", "-n", &odd_window, "-c", &odd_directory]);
    rig.tmux(&["split-window", "-h", "-l", "40", "-t", "%1", ";", "split-window", "-v", "-t", "%1"]);
    rig.type_in_tmux("%3", "cd /usr; echo moved$?", "moved0");
    rig.tmux_agent_with_one_turn("%1", "claude");
    rig.tmux_agent_with_one_turn("%2", "amplifier");

    let layout = rig.tmux_layout();
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");
        assert_eq!(rig.tmux_layout(), layout);
    }
    wait_for_value("4.2 idle", || position_and_state(&rig, "amplifier-1"));
    rig.type_in_tmux("$0:4.2", "#recall", "history: first");

    // Quitting the restored agent leaves a shell that works.
    rig.type_in_tmux("$0:4.2", "exit", "$");
    rig.wait_until_gone("amplifier-1");
    rig.type_in_tmux("$0:4.2", "echo $((6 * 7))", "42");
}

#[test]
#[ignore = "needs tmux"]
fn idle_shells_are_reused_and_a_pane_in_use_is_left_alone() {
    let rig = Rig::for_tmux();
    let start_two_panes = || rig.tmux(&["new-session", "-d", "-s", "work", ";", "split-window", "-h"]);
    start_two_panes();
    rig.ok(&["tmux", "adopt"]);
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.tmux_agent_with_one_turn("%1", "amplifier");
    rig.crash();

    // The user has made the same layout again, and is working in its second pane.
    start_two_panes();
    rig.type_in_tmux("%1", "echo started$?; cat >typed", "started0");
    rig.ok(&["tmux", "adopt"]);
    assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");

    wait_for_value(["0.0 idle", "1.0 idle"], || ["claude-1", "amplifier-1"].map(|name| position_and_state(&rig, name)));
    assert_eq!(rig.tmux(&["display-message", "-p", "-t", "%1", "#{pane_current_command}"]), "cat");
    assert_eq!(read(rig.project.join("typed")), "");
    assert_eq!(rig.tmux_layout().lines().count(), 3);
}

#[test]
#[ignore = "needs tmux"]
fn running_agents_are_bound_or_listed_and_a_run_inside_tmux_counts_once() {
    let rig = Rig::for_tmux();
    rig.tmux(&["new-session", "-d", ";", "new-window", ";", "new-window", ";", "pipe-pane", "-t", "%0", "cat >log"]);
    let own_pane = format!("{BINARY} run --name own -- codex");
    for (pane, command) in [("%0", "claude"), ("%1", "amplifier"), ("%2", &own_pane)] {
        rig.type_in_tmux(pane, command, ">");
        rig.type_in_tmux(pane, "first", "ok: first");
    }
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).out.matches("out of view").count(), 2);

    // The sessions must be clearly older than the adoption, or paneward would take them for new ones.
    std::thread::sleep(Duration::from_millis(2100));
    rig.run(&["tmux", "adopt"]).assert_out(0, "paneward bind amplifier-1 ");
    let panes: Value = rig.panes().iter().map(|pane| json!([pane["name"], pane["evidence"], pane["turns"]])).collect();
    assert_eq!(panes, json!([["amplifier-1", null, 0], ["claude-1", "process", 0], ["own", "prompt", 1]]));
    assert_eq!(position_and_state(&rig, "own"), "2.0 idle");
}

#[test]
#[ignore = "needs tmux"]
fn a_birth_that_a_stranger_could_explain_binds_nothing() {
    let rig = Rig::with_adopted_tmux();
    rig.type_in_tmux("%0", "amplifier", ">");
    rig.settle("amplifier-1", json!({"running": true}));

    let stranger = rig.agent_outside_paneward("amplifier", &[]);
    stranger.ask("not yours");
    rig.wait_for_decision("session.ambiguous");
    assert_eq!(rig.pane("amplifier-1")["session"], Value::Null);
}

#[test]
#[ignore = "needs tmux"]
fn the_shell_functions_make_codex_name_its_conversation() {
    let rig = Rig::with_adopted_tmux();
    rig.put_paneward_on_path();
    rig.type_in_tmux("%0", "eval \"$(paneward shell-init)\"; codex", ">");
    rig.settle("codex-1", json!({"evidence": "process"}));
}

#[test]
#[ignore = "needs tmux"]
fn a_layout_of_version_1_is_rebuilt() {
    let rig = Rig::for_tmux();
    let socket_directory = format!("tmux-{}", rustix::process::getuid().as_raw());
    let saved = rig.golden_file_at_home("tmux-layout-1.json").replace("tmux-0", &socket_directory);
    rig.write(rig.state().join("tmux/4194000-1.json"), saved);

    rig.ok(&["restore"]);
    let home = &rig.home;
    wait_for_value(format!("work|3|golden|0 0 40|{home}\nwork|3|golden|41 0 39|{home}"), || rig.tmux_layout());
}

#[test]
#[ignore = "needs tmux"]
fn names_that_tmux_escapes_or_takes_for_styles_come_back_unchanged() {
    let rig = Rig::for_tmux();
    let directory = rig.make_directory("#[bold]");
    rig.tmux(&["new-session", "-d", "-s", "a#[x]\\b", "-n", "#[x]##[y] é", "-c", directory.as_str()]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux(&["new-window", ";", "rename-window", "renamed #[x]\\"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    let layout = rig.tmux_layout();
    assert!(layout.contains("a#[x]\\\\b|0|#[x]##[y] é"), "{layout}");
    assert!(layout.contains("/#[bold]"), "{layout}");

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(rig.tmux_layout(), layout);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_whose_layout_is_lost_comes_back_in_tmux_with_a_warning() {
    let rig = Rig::for_tmux();
    rig.tmux(&["new-session", "-d", "-s", "work", "-n", "api"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.crash();
    for saved_layout in rig.state().join("tmux").read_dir_utf8().unwrap() {
        rig.write(saved_layout.unwrap().path(), "");
    }

    let report = rig.json(&["restore"]);
    assert!(report["warnings"][0].as_str().unwrap().contains("no saved tmux layout has the place of claude-1"));
    rig.type_in_tmux("work:api", "#recall", "history: first");
}

/// An adopted session, `work`, with Claude beside a shell in the window `api`, and a window `logs` after that.
fn crashed_session_with_named_windows() -> Rig {
    let rig = Rig::for_tmux();
    rig.tmux(&["new-session", "-d", "-s", "work", "-n", "api", ";", "split-window", "-h"]);
    rig.tmux(&["new-window", "-n", "logs"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.crash();
    rig
}

/// Each window's index, its name if that is fixed, and its number of panes.
fn windows(rig: &Rig) -> String {
    rig.tmux(&["list-windows", "-F", "#{window_index}:#{?automatic-rename,,#{window_name}}:#{window_panes}"])
}

#[test]
#[ignore = "needs tmux"]
fn the_idle_window_of_a_session_that_was_opened_first_gets_the_saved_name() {
    let rig = crashed_session_with_named_windows();
    rig.tmux(&["new-session", "-d", "-s", "work"]);
    rig.type_in_tmux("%0", "echo ready$?", "ready0");
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(windows(&rig), "0:api:2\n1:logs:1");
    rig.type_in_tmux("%0", "#recall", "history: first");
}

#[test]
#[ignore = "needs tmux"]
fn a_window_whose_index_is_in_use_or_named_otherwise_is_built_once_at_the_end() {
    for (opened, kept) in [(&["cat >typed"][..], "0::1"), (&["-n", "notes"], "0:notes:1")] {
        let rig = crashed_session_with_named_windows();
        rig.tmux(&[&["new-session", "-d", "-s", "work", "-c", rig.project.as_str()], opened].concat());
        let pid = || rig.tmux(&["display-message", "-p", "-t", "%0", "#{pane_pid}"]);
        let pid_before = pid();
        assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
        assert_eq!(windows(&rig), format!("{kept}\n1:logs:1\n2:api:2"));
        assert_eq!(pid(), pid_before);
    }

    // A restore of one pane builds only its window, and the next restore finds that by its name.
    let rig = crashed_session_with_named_windows();
    rig.tmux(&["new-session", "-d", "-s", "work", "-n", "notes"]);
    assert_eq!(rig.verdicts(&["restore", "claude-1"]), "claude-1: OK");
    rig.ok(&["restore"]);
    assert_eq!(windows(&rig), "0:notes:1\n1:api:2\n2:logs:1");
}

#[test]
#[ignore = "needs tmux"]
fn nothing_reaches_a_program_that_has_taken_the_pane_of_an_agent_that_is_down() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.tmux(&["send-keys", "-t", "%0", "#hold", "Enter"]);
    rig.settle("claude-1", json!({"state": "busy"}));
    signal(rig.pid("claude-1"), Signal::KILL);
    rig.settle("claude-1", json!({"state": "down"}));
    rig.type_in_tmux("%0", "echo started$((6 * 7)); cat >typed", "started42");
    wait_for_value("cat", || rig.tmux(&["display-message", "-p", "-t", "%0", "#{pane_current_command}"]));

    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    wait_for_value("1.0 idle", || position_and_state(&rig, "claude-1"));
    rig.tmux(&["send-keys", "-t", "%0", "mine", "Enter"]);
    wait_for_value("mine\n", || read(rig.project.join("typed")));
}

#[test]
#[ignore = "needs tmux"]
fn a_restored_pane_is_called_by_its_agent_and_then_by_its_shell() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux_agent_with_one_turn("%0", "claude");
    let command = || rig.tmux(&["display-message", "-p", "#{pane_current_command}"]);
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
        assert_eq!(command(), "claude");
        assert!(rig.process_file("claude-1", "cmdline").contains("--resume"));
    }
    rig.tmux(&["send-keys", "exit", "Enter"]);
    wait_for_value("sh", command);
}

#[test]
#[ignore = "needs tmux"]
fn a_restored_server_gets_a_scope_of_its_own_if_systemd_grants_one() {
    let rig = crashed_session_with_named_windows();
    // Like `systemd-run --scope`, the stand-in becomes the command.
    let calls = rig.home.join("calls");
    let run_in_scope = r#"while [ "$1" != -- ]; do shift; done; shift; IN_SCOPE=yes exec "$@""#;
    rig.program("systemd-run", &format!("echo \"$*\" >>{calls}; {run_in_scope}"));
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(rig.tmux(&["show-environment", "-g", "IN_SCOPE"]), "IN_SCOPE=yes");
    let calls = read(calls);
    assert!(calls.starts_with("--user --scope ") && calls.lines().count() == 1, "{calls}");

    rig.crash();
    rig.program("systemd-run", "echo 'Failed to connect to bus' >&2; exit 1");
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(windows(&rig), "0:api:2\n1:logs:1");
}

#[test]
#[ignore = "needs tmux"]
fn a_restore_that_is_typed_into_a_new_session_builds_the_window_whose_index_it_occupies() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux(&["split-window", "-h", ";", "split-window"]);
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.tmux_agent_with_one_turn("%1", "amplifier");
    rig.crash();

    rig.tmux(&["new-session", "-d"]);
    for (name, done) in [("claude-1", "one"), ("amplifier-1", "two")] {
        rig.type_in_tmux("%0", &format!("{BINARY} restore {name}; echo {done}$?"), &format!("{done}0"));
        assert_eq!(windows(&rig), "0::1\n1::3");
    }
    wait_for_value(["1.0 idle", "1.1 idle"], || ["claude-1", "amplifier-1"].map(|name| position_and_state(&rig, name)));
}

#[test]
#[ignore = "needs tmux"]
fn adoption_gives_later_panes_the_plugin_unless_the_user_has_a_use_for_its_variable() {
    let variable_after_adoption = |setting: &[&str]| {
        let rig = Rig::for_tmux();
        rig.write(rig.home.join(".config/opencode/node_modules/installed"), "");
        rig.tmux(&["new-session", "-d"]);
        rig.tmux(&[&["set-environment", "-g"], setting].concat());
        rig.ok(&["tmux", "adopt"]);
        rig.tmux(&["show-environment", "-g", "OPENCODE_TUI_CONFIG"])
    };
    assert!(variable_after_adoption(&["OTHER", "1"]).ends_with("/tui.json"));
    assert_eq!(variable_after_adoption(&["OPENCODE_TUI_CONFIG", "mine"]), "OPENCODE_TUI_CONFIG=mine");
    assert_eq!(variable_after_adoption(&["PANEWARD_NO_PLUGINS", "1"]), "");
}
