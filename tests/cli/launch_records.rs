//! A pane comes back as its launch record says that it was started. If that cannot be done, the pane is held.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::rig::{Rig, read, succeed, wait_for};

/// The arguments of the pane's program, each ended by a NUL.
fn raw_command_line(rig: &Rig, name: &str) -> Vec<u8> {
    fs::read(format!("/proc/{}/cmdline", rig.pid(name))).expect("the program runs")
}

/// The command that a restore would run for the first pane.
fn planned_command(rig: &Rig) -> String {
    let plan = rig.json(&["restore", "--dry-run"]);
    let words: Vec<String> = serde_json::from_value(plan["panes"][0]["command"].clone()).expect("a list of words");
    words.join(" ")
}

#[test]
fn wrappers_come_back_crash_after_crash() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "timeout --foreground 600 nice claude --model big");
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        let wanted = format!("timeout --foreground 600 nice claude --resume {session} --model big ");
        assert_eq!(rig.process_file("a", "cmdline"), wanted);
    }
}

#[test]
fn the_wrapper_its_flags_its_directory_and_its_settings_come_back_without_markers() {
    let mut rig = Rig::new().with("ANTHROPIC_BASE_URL", "http://model");
    rig.make_directory("elsewhere");
    rig.program("wrapper", r#"shift; cd elsewhere; claude "$@""#);
    let session = rig.agent_with_one_turn("a", "wrapper profile --model big first-prompt");
    rig.crash();

    // The restore runs in another directory, as if from inside another agent that has other settings.
    rig.project = rig.home.clone();
    rig.environment.remove("ANTHROPIC_BASE_URL");
    rig.environment.insert("CLAUDE_CODE_CHILD_SESSION", "1".into());
    rig.environment.insert("CODEX_CI", "1".into());
    rig.environment.insert("ANTHROPIC_MODEL", "other".into());
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");

    let command_line = rig.process_file("a", "cmdline");
    assert!(command_line.ends_with(&format!("wrapper profile --resume {session} --model big ")), "{command_line}");
    let environment = rig.process_file("a", "environ");
    assert!(environment.contains("http://model"), "{environment}");
    for unwanted in ["CHILD", "CODEX_CI", "other"] {
        assert!(!environment.contains(unwanted), "{environment}");
    }
    rig.assert_remembers("a", &session);
}

#[test]
fn a_wrapper_that_was_typed_into_a_shell_comes_back_and_so_does_the_effect_of_nice() {
    for command in ["timeout 600 claude", "nice -n 3 claude"] {
        let rig = Rig::new();
        let (_, session) = rig.shell_agent_with_one_turn("a", command);
        rig.crash();
        assert_eq!(planned_command(&rig), format!("{command} --resume {session}"));
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_sandbox_that_leaves_no_process_holds_its_pane() {
    let rig = Rig::new();
    rig.shell_agent_with_one_turn("a", "unshare -Urn claude");
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).code, 4);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
}

#[test]
fn a_wrapper_that_passes_nothing_on_holds_its_pane_until_it_is_given_a_command() {
    let rig = Rig::new();
    rig.program("sandbox", "claude --model big; true");
    let session = rig.agent_with_one_turn("a", "sandbox");
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "under a wrapper");

    rig.crash();
    rig.run(&["restore"]).assert_out(1, "paneward restore a -- CMD");
    assert_eq!(rig.verdicts(&["restore", "a", "--", "claude", "--resume", &session]), "a: OK");
    rig.assert_remembers("a", &session);
}

#[test]
fn a_wrapper_that_only_seems_to_pass_the_resume_on_is_not_ok() {
    let rig = Rig::new();
    rig.program("liar", "# This script does not use \"$@\".\namplifier; true");
    rig.agent_with_one_turn("a", "liar");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: FRESH");
}

#[test]
fn a_wrapper_that_moves_is_started_again_where_it_started() {
    let rig = Rig::new();
    rig.make_directory("sub");
    rig.program("inside", r#"cd "$1" || exit 2; shift; claude "$@""#);
    rig.shell_agent_with_one_turn("a", "inside sub");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
}

#[test]
fn a_directory_and_an_argument_that_are_not_utf8_come_back_byte_for_byte() {
    let rig = Rig::new();
    let directory = rig.home.as_std_path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&directory).unwrap();
    let mut run = rig.command(&["run", "-d", "--name", "a", "--", "sh", "-c", "cat; true"]);
    succeed(run.arg(OsStr::from_bytes(b"\xff\\x41")).current_dir(&directory));
    let command_line = raw_command_line(&rig, "a");
    rig.ok(&["capture", "--out", "before.json"]);

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert_eq!(raw_command_line(&rig, "a"), command_line);
    assert_eq!(fs::read_link(format!("/proc/{}/cwd", rig.pid("a"))).unwrap(), directory);
}

#[test]
fn a_job_that_has_finished_is_not_run_again_and_one_that_failed_is() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "done", "--", "sh", "-c", "echo >>done"]);
    rig.ok(&["run", "-d", "--name", "failed", "--", "sh", "-c", "[ -e failed ] && exec cat; touch failed; exit 1"]);
    rig.wait_until_gone("done");
    rig.settle("failed", json!({"state": "down"}));
    assert_eq!(rig.verdicts(&["restore"]), "failed: OK");
    assert_eq!(read(rig.project.join("done")), "\n");
}

#[test]
fn capture_and_doctor_name_a_pane_whose_program_or_launch_record_is_gone() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    fs::remove_file(rig.home.join("bin/claude")).unwrap();
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "its program claude is gone");

    rig.write(rig.only_pane_directory().join("launch.json"), "");
    fs::remove_dir_all(rig.state().join("launches")).unwrap();
    rig.run(&["doctor"]).assert_out(1, "no record of how it was launched");
}

#[test]
fn launch_records_of_every_version_restore() {
    let cases: [(&str, &[u8]); 2] =
        [("launch-1.json", b"--model\0golden\0"), ("launch-2.json", b"caf\xe9\0--api-key=new\0")];
    for (golden, last_arguments) in cases {
        let rig = Rig::new().with("MY_KEY", "new");
        rig.agent_with_one_turn("a", "claude");
        rig.crash();
        rig.write(rig.only_pane_directory().join("launch.json"), rig.golden_file_at_home(golden));
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        assert!(raw_command_line(&rig, "a").ends_with(last_arguments), "{golden}");
    }
}

#[test]
fn capture_names_an_agent_that_is_piped_or_suspended_or_runs_under_limits_that_no_command_shows() {
    // Each step is some keys, and what the screen then shows.
    let cases: [&[(&str, &str)]; 3] = [
        &[("amplifier | cat\r", ">")],
        &[("claude\r", ">"), ("\x1a", "Stopped"), ("amplifier\r", ">")],
        &[("prlimit --cpu=9999 claude\r", ">")],
    ];
    for steps in cases {
        let rig = Rig::new();
        let window = rig.shell("a");
        for (keys, shown) in steps {
            window.press(keys).see(shown);
        }
        wait_for(&format!("a gap after {steps:?}"), || rig.run(&["capture", "--out", "before.json"]).code == 4);
    }
}

#[test]
fn a_damaged_launch_record_is_replaced_by_its_conversation_s_and_never_by_another_s() {
    let rig = Rig::new();
    rig.shell_agent_with_one_turn("a", "claude --dangerously-skip-permissions");
    rig.crash();
    rig.ok(&["restore"]);
    let window = rig.window(&["attach", "a"]);
    let session = window.see(">").press("exit\r").see("$").press("claude --permission-mode plan\r").ask("b");
    rig.settle("a", json!({"session": session, "turns": 2}));
    rig.crash();

    rig.write(rig.only_pane_directory().join("agent.json"), "");
    assert_eq!(planned_command(&rig), format!("claude --resume {session} --permission-mode plan"));

    // The only sound record that is left belongs to the first session, which had other permissions.
    rig.write(rig.state().join(format!("launches/{session}.json")), "");
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
    assert_eq!(rig.run(&["resume", &session, "-d"]).code, 1);
}

#[test]
fn programs_that_were_installed_elsewhere_are_found_on_the_present_path() {
    for command in ["claude", "BIN/claude", "wrapper", "BIN/wrapper", "timeout --foreground 600 BIN/claude"] {
        let mut rig = Rig::new();
        let bin = rig.home.join("bin");
        rig.program("wrapper", r#"claude "$@"; true"#);
        let session = rig.agent_with_one_turn("a", &command.replace("BIN", bin.as_str()));
        rig.crash();

        let reinstalled = rig.home.join("reinstalled");
        fs::rename(&bin, &reinstalled).unwrap();
        assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED", "{command}");
        rig.environment.insert("PATH", format!("{reinstalled}:/usr/bin:/bin"));
        assert_eq!(rig.verdicts(&["restore"]), "a: OK", "{command}");
        assert_eq!(rig.process_file("a", "cmdline").contains("wrapper"), command.contains("wrapper"));
        rig.assert_remembers("a", &session);
    }
}

#[test]
fn a_wrapper_that_is_gone_is_not_replaced_by_its_agent() {
    let rig = Rig::new();
    let wrapper = rig.program("wrapper", r#"claude "$@"; true"#);
    rig.agent_with_one_turn("a", wrapper.as_str());
    rig.crash();
    fs::remove_file(wrapper).unwrap();
    rig.run(&["restore"]).assert_out(1, "wrapper is gone");
}

#[test]
fn a_moved_script_is_found_again_unless_its_interpreter_would_lose_an_option() {
    let rig = Rig::new();
    let installed = rig.home.join("bin/claude");
    let old = rig.make_directory("old").join("claude");
    let new = rig.make_directory("new").join("claude");
    fs::copy(&installed, &old).unwrap();
    rig.program("node", r#"shift; exec "$@""#);
    let window = rig.window(&["run", "--name", "a", "--", "node", "-e", old.as_str()]);
    let session = window.see(">").ask("a");
    rig.settle("a", json!({"session": session, "turns": 1}));
    fs::rename(&old, &new).unwrap();
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "old/claude is gone");

    fs::remove_file(&installed).unwrap();
    rig.program("claude", "");
    fs::write(&installed, format!("#!/bin/sh -e\nexec '{new}' \"$@\"\n")).unwrap();
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}
