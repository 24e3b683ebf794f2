//! Agents that are started by hand in the user's own tmux.

use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{Rig, project_file, until};

const SESSION: &str = "my 'work' #{pid};\t\"$x\\";
const LAYOUT: &str = "#{session_name}|#{window_index}|#{?automatic-rename,,#{window_name}}|#{pane_left} #{pane_top} #{pane_width}|#{pane_current_path}";

pub fn tmux(rig: &Rig, args: &[&str]) -> String {
    let mut command = Command::new("tmux");
    let output = command.arg("-u").args(args).env_clear().envs(&rig.environment).current_dir(&rig.project).output();
    String::from_utf8_lossy(&output.expect("tmux is installed").stdout).trim().to_owned()
}

pub fn rig() -> Rig {
    let rig = Rig::new();
    rig.write(rig.home.join(".tmux.conf").as_str(), "set -g default-command sh\n");
    rig
}

#[track_caller]
pub fn types(rig: &Rig, pane: &str, line: &str, shown: &str) {
    tmux(rig, &["send-keys", "-t", pane, line, "Enter"]);
    until(|| Some(tmux(rig, &["capture-pane", "-p", "-J", "-t", pane])).filter(|screen| !screen.contains(shown)));
}

pub fn layout(rig: &Rig) -> String {
    tmux(rig, &["list-panes", "-a", "-F", LAYOUT])
}

pub fn start(rig: &Rig, pane: &str, agent: &str) {
    types(rig, pane, agent, ">");
    rig.settle(&format!("{agent}-1"), json!({"running": true}));
    types(rig, pane, "first", "ok: first");
    rig.settle(&format!("{agent}-1"), json!({"turns": 1}));
}

fn seat_of(rig: &Rig, name: &str) -> String {
    let filter = format!("#{{==:#{{@paneward_name}},{name}}}");
    tmux(rig, &["list-panes", "-a", "-f", &filter, "-F", "#{window_index}.#{pane_index} #{@paneward_state}"])
}

#[test]
#[ignore = "needs tmux"]
fn sessions_windows_splits_and_agents_come_back_with_their_names_as_text() {
    let rig = rig();
    let odd = rig.write("a #{pid}; 'b\" %d/file", "").with_file_name("");
    tmux(&rig, &["new-session", "-d", "-s", &SESSION.replace('#', "##"), "-x", "150", "-y", "40"]);
    rig.ok(&["tmux", "adopt"]);
    tmux(&rig, &["new-window", "-t", "$0:4", "-n", "api ##(x); y", "-c", &odd.as_str().replace('#', "##")]);
    tmux(&rig, &["split-window", "-h", "-l", "40", "-t", "%1", ";", "split-window", "-v", "-t", "%1"]);
    types(&rig, "%3", "cd /usr; echo moved$?", "moved0");
    start(&rig, "%1", "claude");
    start(&rig, "%2", "amplifier");
    let before = layout(&rig);
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");
        assert_eq!(layout(&rig), before);
    }
    until(|| Some(seat_of(&rig, "amplifier-1")).filter(|seat| seat != "4.2 idle"));
    types(&rig, "$0:4.2", "#recall", "history: first");
    types(&rig, "$0:4.2", "exit", "$");
    rig.settle("amplifier-1", json!({"name": null}));
    types(&rig, "$0:4.2", "echo $((6 * 7))", "42");
}

#[test]
#[ignore = "needs tmux"]
fn idle_shells_are_reused_and_a_pane_in_use_is_left_alone() {
    let rig = rig();
    let two_panes = || tmux(&rig, &["new-session", "-d", "-s", "work", ";", "split-window", "-h"]);
    two_panes();
    rig.ok(&["tmux", "adopt"]);
    start(&rig, "%0", "claude");
    start(&rig, "%1", "amplifier");
    rig.crash();
    two_panes();
    types(&rig, "%1", "echo started$?; cat >typed", "started0");
    rig.ok(&["tmux", "adopt"]);
    assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");
    until(|| {
        Some([seat_of(&rig, "claude-1"), seat_of(&rig, "amplifier-1")].join(", "))
            .filter(|it| it != "0.0 idle, 1.0 idle")
    });
    assert_eq!(tmux(&rig, &["display-message", "-p", "-t", "%1", "#{pane_current_command}"]), "cat");
    assert_eq!((std::fs::read(rig.project.join("typed")).unwrap(), layout(&rig).lines().count()), (vec![], 3));
}

#[test]
#[ignore = "needs tmux"]
fn running_agents_are_bound_or_listed_and_a_run_inside_tmux_counts_once() {
    let rig = rig();
    tmux(&rig, &["new-session", "-d", ";", "new-window", ";", "new-window", ";", "pipe-pane", "-t", "%0", "cat >log"]);
    for (pane, command) in
        [("%0", "claude"), ("%1", "amplifier"), ("%2", &format!("{} run --name own -- codex", crate::rig::BINARY))]
    {
        types(&rig, pane, command, ">");
        types(&rig, pane, "first", "ok: first");
    }
    assert_eq!(rig.run(&["capture", "--out", "f"]).out.matches("out of view").count(), 2);
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert!(rig.ok(&["tmux", "adopt"]).contains("paneward bind amplifier-1 "));
    let panes = rig.json(&["status"])["panes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["evidence"], it["turns"]]))
        .collect::<Value>();
    assert_eq!(panes, json!([["amplifier-1", null, 0], ["claude-1", "process", 0], ["own", "prompt", 1]]));
    assert_eq!(seat_of(&rig, "own"), "2.0 idle");
}

#[test]
#[ignore = "needs tmux"]
fn a_birth_that_a_stranger_could_explain_binds_nothing() {
    let rig = rig();
    tmux(&rig, &["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    types(&rig, "%0", "amplifier", ">");
    rig.settle("amplifier-1", json!({"running": true}));
    let mut command = Command::new(rig.home.join("bin/amplifier"));
    let stranger = crate::rig::Window::open(command.envs(&rig.environment).current_dir(&rig.project), "");
    stranger.see(">").ask("not yours");
    until(|| rig.decided("session.ambiguous", "pane").is_empty().then(|| "no report".into()));
    assert_eq!(rig.pane("amplifier-1")["session"], Value::Null);
}

#[test]
#[ignore = "needs tmux"]
fn the_shell_functions_make_codex_name_its_conversation() {
    let rig = rig();
    std::os::unix::fs::symlink(crate::rig::BINARY, rig.home.join("bin/paneward")).unwrap();
    tmux(&rig, &["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    types(&rig, "%0", "eval \"$(paneward shell-init)\"; codex", ">");
    rig.settle("codex-1", json!({"evidence": "process"}));
}

#[test]
#[ignore = "needs tmux"]
fn a_layout_of_version_1_is_rebuilt() {
    let rig = rig();
    let golden = std::fs::read_to_string(project_file("replay/tests/golden/tmux-layout-1.json")).unwrap();
    let own = golden
        .replace("tmux-0", &format!("tmux-{}", rustix::process::getuid().as_raw()))
        .replace("/home/user", rig.home.as_str());
    rig.write(rig.state().join("tmux/4194000-1.json").as_str(), own);
    rig.ok(&["restore"]);
    until(|| {
        Some(layout(&rig)).filter(|it| *it != format!("work|3|golden|0 0 40|{0}\nwork|3|golden|41 0 39|{0}", rig.home))
    });
}

#[test]
#[ignore = "needs tmux"]
fn names_that_tmux_escapes_or_takes_for_styles_come_back_unchanged() {
    let rig = rig();
    let directory = rig.write("#[bold]/file", "").with_file_name("");
    tmux(&rig, &["new-session", "-d", "-s", "a#[x]\tb", "-n", "new\t#[x]##[y]\nline", "-c", directory.as_str()]);
    rig.ok(&["tmux", "adopt"]);
    tmux(&rig, &["new-window", ";", "rename-window", "renamed\t#[x]\\"]);
    start(&rig, "%1", "claude");
    let before = layout(&rig);
    assert!(before.contains("a#[x]\\tb|0|new\t#[x]##[y]\nline") && before.contains("/#[bold]"), "{before}");

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(layout(&rig), before);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_whose_layout_is_lost_comes_back_in_tmux_with_a_warning() {
    let rig = rig();
    tmux(&rig, &["new-session", "-d", "-s", "work", "-n", "api"]);
    rig.ok(&["tmux", "adopt"]);
    start(&rig, "%0", "claude");
    rig.crash();
    for saved in rig.state().join("tmux").read_dir().unwrap() {
        std::fs::write(saved.unwrap().path(), "").unwrap();
    }

    let report = rig.json(&["restore"]);
    assert!(report["warnings"][0].as_str().unwrap().contains("no saved tmux layout has the place of claude-1"));
    types(&rig, "work:api", "#recall", "history: first");
}
