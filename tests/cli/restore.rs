//! Crashes, and bringing panes back.

use std::fs;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, signal, steady, until};

/// A pane with one turn behind it. Returns its conversation.
pub fn working(rig: &Rig, name: &str, command: &str) -> String {
    let session = rig.agent(name, command).ask(name);
    rig.settle(name, json!({"session": session, "turns": 1}));
    session
}

#[track_caller]
pub fn remembers(rig: &Rig, name: &str, session: &str) {
    rig.window(&["attach", name]).see(">").press("#recall\r").see(&format!("history: {name} [{session}]"));
}

pub fn of_process(rig: &Rig, name: &str, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", rig.pane(name)["pid"])).expect("it runs").replace('\0', " ")
}

#[test]
fn every_kind_of_pane_comes_back_once_although_two_restores_race() {
    let rig = Rig::new();
    let agents = [("a", "amplifier"), ("b", "amplifier"), ("c", "claude"), ("x", "codex --no-daemon"), ("y", "codex")];
    let sessions = agents.map(|(name, command)| working(&rig, name, command));
    rig.agent("fresh", "claude");
    rig.ok(&["run", "-d", "--name", "sh"]);
    rig.crash();
    assert!(rig.ok(&["status"]).contains("7 panes are waiting"));
    let all_well = "a: OK, b: OK, c: OK, fresh: OK, sh: OK, x: OK, y: OK";
    std::thread::scope(|scope| {
        (0..2).for_each(|_| _ = scope.spawn(|| assert_eq!(rig.verdicts(&["restore"]), all_well)))
    });
    assert_eq!(rig.decided("pane.started", "pane").len(), 14);
    agents.iter().zip(&sessions).for_each(|((name, _), session)| remembers(&rig, name, session));
    assert_eq!((rig.verdicts(&["verify"]).as_str(), &rig.json(&["replay"])["ok"]), (all_well, &json!(true)));
}

#[test]
fn what_cannot_come_back_says_why_and_holds_nobody_up() {
    let (_steady, mut rig) = (steady(), Rig::new());
    let wrapper = rig.program("wrapper", r#"amplifier "$@""#);
    rig.program("flaky", r#"[ $# = 0 ] || exit 7; amplifier "$@""#);
    let project = rig.project.clone();
    for (n, name) in
        ["cut-off", "deleted", "emptied", "flaky", "keyed", "moved", "shortened", "wrapper"].into_iter().enumerate()
    {
        rig.environment.insert("STAND_IN_ID", format!("{n}{}", &ID[1..]));
        rig.environment.insert("ANTHROPIC_API_KEY", if name == "keyed" { "sk-never-stored" } else { "" }.into());
        rig.project = if name == "moved" { rig.write("moved/file", "").with_file_name("") } else { project.clone() };
        working(&rig, name, if ["flaky", "wrapper"].contains(&name) { name } else { "amplifier" });
    }
    let transcript = |n: usize| rig.amplifier_file(&format!("{n}{}", &ID[1..]), "transcript.jsonl");
    rig.window(&["attach", "cut-off"]).see(">").press("#hold\r").see("#hold");
    until(|| (!rig.ok(&["explain", "cut-off"]).contains("a turn that began")).then(|| "no open turn".into()));
    rig.crash();
    let text = fs::read_to_string(transcript(0)).unwrap();
    fs::write(transcript(0), format!("{text}{{\"role\":")).unwrap();
    fs::remove_dir_all(transcript(1).parent().unwrap()).unwrap();
    fs::write(transcript(2), "").unwrap();
    fs::write(transcript(6), text.lines().next().unwrap()).unwrap();
    fs::remove_dir_all(project.join("moved")).and_then(|()| fs::remove_file(wrapper)).unwrap();
    assert_snapshot!(rig.transcript(&["restore --dry-run", "restore", "restore nobody"]));
    let stored = std::process::Command::new("grep").args(["-rq", "sk-never", rig.state().as_str()]).status().unwrap();
    assert_eq!(stored.code(), Some(1));
    rig.environment.insert("ANTHROPIC_API_KEY", "sk-new".into());
    assert_eq!(rig.verdicts(&["restore", "keyed"]), "keyed: OK");
    assert!(of_process(&rig, "keyed", "environ").contains("ANTHROPIC_API_KEY=sk-new"));
}

#[test]
fn at_a_shutdown_the_panes_die_first_and_all_come_back_but_the_closed() {
    let rig = Rig::new();
    for (name, code) in [("zero", 0), ("one", 1)] {
        rig.program(name, &format!("trap 'exit {code}' TERM; amplifier \"$@\""));
        working(&rig, name, name);
    }
    working(&rig, "closed", "claude");
    rig.ok(&["close", "closed"]);
    rig.agent("quit", "claude").press("exit\r").see("exit");
    rig.settle("quit", json!({"name": null}));
    for name in ["zero", "one"] {
        let holder = rig.holder(name);
        signal(holder, Signal::TERM);
        rig.settle(name, json!({"state": "down"}));
    }
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "one: OK, zero: OK");
}

#[test]
fn the_wrapper_its_flags_its_directory_and_its_settings_come_back_without_markers() {
    let mut rig = Rig::new().with("ANTHROPIC_BASE_URL", "http://model");
    rig.write("elsewhere/file", "");
    rig.program("wrapper", r#"shift; cd elsewhere; claude "$@""#);
    let session = working(&rig, "a", "wrapper profile --model big first-prompt");
    rig.crash();
    rig.environment.remove("ANTHROPIC_BASE_URL");
    rig.environment.extend([
        ("CLAUDE_CODE_CHILD_SESSION", "1".into()),
        ("CODEX_CI", "1".into()),
        ("ANTHROPIC_MODEL", "other".into()),
    ]);
    rig.project = rig.home.clone();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert!(of_process(&rig, "a", "cmdline").ends_with(&format!("wrapper profile --resume {session} --model big ")));
    let environment = of_process(&rig, "a", "environ");
    assert!(
        environment.contains("http://model")
            && !["CHILD", "CODEX_CI", "other"].iter().any(|it| environment.contains(it)),
        "{environment}"
    );
    remembers(&rig, "a", &session);
}

#[test]
fn an_agent_that_was_started_by_hand_leaves_its_shell_again_crash_after_crash() {
    let rig = Rig::new();
    let window = rig.window(&["run", "--name", "a", "--", "sh"]);
    window.see("$").press("claude --model big\r").see(">").ask("earlier");
    let session = window.press("/clear\r").ask("a");
    rig.settle("a", json!({"session": session, "turns": 2}));
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    }
    remembers(&rig, "a", &session);
    let window = rig.window(&["attach", "a"]);
    window.see(">").press("exit\r").see("$").press("echo $((6 * 7))\r").see("42");
    rig.settle("a", json!({"agent": "shell"}));
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");
}

#[test]
fn an_agent_that_was_started_by_hand_can_be_tried_again_after_a_restore_that_failed() {
    let rig = Rig::new();
    let session = rig.window(&["run", "--name", "a", "--", "sh"]).see("$").press("claude\r").see(">").ask("a");
    rig.settle("a", json!({"session": session, "turns": 1}));
    rig.crash();
    let (installed, sound) = (rig.home.join("bin/claude"), rig.home.join("sound"));
    fs::rename(&installed, &sound).unwrap();
    std::os::unix::fs::symlink("/bin/false", &installed).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
    fs::rename(&sound, &installed).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    remembers(&rig, "a", &session);
}

#[test]
fn a_conversation_that_is_open_elsewhere_gets_no_second_writer() {
    let rig = Rig::new();
    let session = working(&rig, "a", "claude");
    let _twin = rig.agent("b", "claude --continue");
    rig.crash();
    let mut by_hand = std::process::Command::new(rig.home.join("bin/claude"));
    let outside = crate::rig::Window::open(
        by_hand.args(["--resume", &session]).envs(&rig.environment).current_dir(&rig.project),
        "",
    );
    outside.see(">");
    assert!(!rig.verdicts(&["restore"]).contains("OK"));
    drop(outside);
    assert_eq!(rig.verdicts(&["restore"]).matches("OK").count(), 1);
}

#[test]
fn a_snapshot_shows_lost_history_but_not_a_rewind() {
    let rig = Rig::new();
    let session = working(&rig, "a", "amplifier");
    rig.window(&["attach", "a"]).see(">").ask("two");
    rig.ok(&["capture", "--out", "before.json"]);
    rig.crash();
    rig.ok(&["status"]);
    rig.ok(&["rewind", &session, "--to", "1"]);
    assert_eq!([rig.verdicts(&["restore"]), rig.verdicts(&["verify", "--before", "before.json"])], ["a: OK"; 2]);
    fs::write(rig.amplifier_file(&session, "transcript.jsonl"), "").unwrap();
    assert_eq!(
        [rig.verdicts(&["verify"]), rig.verdicts(&["verify", "--before", "before.json"])],
        ["a: HISTORY LOST"; 2]
    );
}

#[test]
fn the_login_unit_restores_and_leaves_its_report() {
    let rig = Rig::new();
    rig.program("notify-send", r#"echo "$3" >"$HOME/notified""#);
    working(&rig, "a", "claude");
    rig.ok(&["service", "install"]);
    let unit = fs::read_to_string(rig.home.join(".config/systemd/user/default.target.wants/paneward-restore.service"))
        .unwrap();
    assert!(unit.contains("KillMode=process\n") && unit.contains("paneward\" restore --at-login\n"));
    rig.crash();
    rig.ok(&["restore", "--at-login"]);
    let headline = fs::read_to_string(rig.home.join("notified")).unwrap();
    assert!(headline.starts_with("1 of 1") && rig.ok(&["status"]).contains(headline.trim()));
    rig.ok(&["service", "uninstall"]);
    assert!(!rig.home.join(".config/systemd/user/paneward-restore.service").exists());
}
