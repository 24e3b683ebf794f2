//! A pane comes back as it was launched, or is held.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use serde_json::json;

use crate::restore::{of_process, remembers, working};
use crate::rig::{Rig, project_file, until};

pub fn only_holder(rig: &Rig) -> Utf8PathBuf {
    let holders: Vec<_> = rig.state().join("panes").read_dir_utf8().expect("a pane").flatten().collect();
    assert_eq!(holders.len(), 1);
    holders[0].path().to_owned()
}

pub fn golden(rig: &Rig, name: &str) -> String {
    let text = fs::read_to_string(project_file("replay/tests/golden").join(name)).expect("a golden file");
    text.replace("/home/user", rig.home.as_str())
}

fn command_line(rig: &Rig, name: &str) -> Vec<u8> {
    fs::read(format!("/proc/{}/cmdline", rig.pane(name)["pid"])).expect("it runs")
}

/// A shell pane in which a typed command has started an agent that has had a turn. Returns its conversation.
fn typed(rig: &Rig, command: &str) -> String {
    let window = rig.window(&["run", "--name", "a", "--", "sh"]);
    let session = window.see("$").press(&format!("{command}\r")).see(">").ask("a");
    rig.settle("a", json!({"session": session, "turns": 1}));
    session
}

fn planned_command(rig: &Rig) -> String {
    let words = rig.json(&["restore", "--dry-run"])["panes"][0]["command"].clone();
    words.as_array().expect("a list").iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn wrappers_come_back_crash_after_crash() {
    let rig = Rig::new();
    let session = working(&rig, "a", "timeout --foreground 600 nice claude --model big");
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        let wanted = format!("timeout --foreground 600 nice claude --resume {session} --model big ");
        assert_eq!(of_process(&rig, "a", "cmdline"), wanted);
    }
}

#[test]
fn a_wrapper_that_was_typed_into_a_shell_comes_back_and_so_does_the_effect_of_nice() {
    for (command, wanted) in [("timeout 600 claude", "timeout 600 claude"), ("nice -n 3 claude", "nice -n 3 claude")] {
        let rig = Rig::new();
        let session = typed(&rig, command);
        rig.crash();
        assert_eq!(planned_command(&rig), format!("{wanted} --resume {session}"));
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_sandbox_that_leaves_no_process_holds_its_pane() {
    let rig = Rig::new();
    typed(&rig, "unshare -Urn claude");
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).code, 4);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
}

#[test]
fn a_wrapper_that_passes_nothing_on_holds_its_pane_until_it_is_given_a_command() {
    let rig = Rig::new();
    rig.program("sandbox", "claude --model big; true");
    let session = working(&rig, "a", "sandbox");
    let capture = rig.run(&["capture", "--out", "before.json"]);
    assert!(capture.code == 4 && capture.out.contains("under a wrapper"), "{}", capture.out);

    rig.crash();
    let held = rig.run(&["restore"]);
    assert!(held.code == 1 && held.out.contains("paneward restore a -- CMD"), "{}", held.out);
    assert_eq!(rig.verdicts(&["restore", "a", "--", "claude", "--resume", &session]), "a: OK");
    remembers(&rig, "a", &session);
}

#[test]
fn a_wrapper_that_only_seems_to_pass_the_resume_on_is_not_ok() {
    let rig = Rig::new();
    rig.program("liar", "# It does not use \"$@\".\namplifier; true");
    working(&rig, "a", "liar");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: FRESH");
}

#[test]
fn a_directory_and_an_argument_that_are_not_utf8_come_back_byte_for_byte() {
    let rig = Rig::new();
    let directory = rig.home.as_std_path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&directory).unwrap();
    let mut run = rig.command(&["run", "-d", "--name", "a", "--", "sh", "-c", "cat; true"]);
    assert!(run.arg(OsStr::from_bytes(b"\xff\\x41")).current_dir(&directory).output().unwrap().status.success());
    let before = command_line(&rig, "a");
    rig.ok(&["capture", "--out", "before.json"]);

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert_eq!(command_line(&rig, "a"), before);
    assert_eq!(fs::read_link(format!("/proc/{}/cwd", rig.pane("a")["pid"])).unwrap(), directory);
}

#[test]
fn a_job_that_has_finished_is_not_run_again_and_one_that_failed_is() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "done", "--", "sh", "-c", "echo >>done"]);
    rig.ok(&["run", "-d", "--name", "failed", "--", "sh", "-c", "[ -e failed ] && exec cat; touch failed; exit 1"]);
    rig.settle("done", json!({"name": null}));
    rig.settle("failed", json!({"state": "down"}));
    assert_eq!(rig.verdicts(&["restore"]), "failed: OK");
    assert_eq!(fs::read_to_string(rig.project.join("done")).unwrap(), "\n");
}

#[test]
fn resume_has_a_closed_pane_s_flags_and_variables_for_two_weeks() {
    let mut rig = Rig::new().with("VIRTUAL_ENV", "/venv");
    let session = working(&rig, "a", "claude --permission-mode plan");
    rig.ok(&["close", "a"]);
    rig.environment.remove("VIRTUAL_ENV");
    rig.ok(&["resume", &session, "-d", "--name", "b"]);
    assert!(of_process(&rig, "b", "cmdline").ends_with(&format!("--resume {session} --permission-mode plan ")));
    assert!(of_process(&rig, "b", "environ").contains("VIRTUAL_ENV=/venv"));

    rig.ok(&["close", "b"]);
    rig.ok(&["stop"]);
    let record = rig.state().join(format!("launches/{session}.json"));
    fs::File::open(&record).unwrap().set_modified(SystemTime::now() - Duration::from_secs(15 * 24 * 3600)).unwrap();
    rig.ok(&["run", "-d"]);
    until(|| record.exists().then(|| "it is still kept".into()));
}

#[test]
fn capture_and_doctor_name_a_pane_whose_program_or_launch_record_is_gone() {
    let rig = Rig::new();
    working(&rig, "a", "claude");
    fs::remove_file(rig.home.join("bin/claude")).unwrap();
    let capture = rig.run(&["capture", "--out", "before.json"]);
    assert!(capture.code == 4 && capture.out.contains("its program claude is gone"), "{}", capture.out);

    fs::write(only_holder(&rig).join("launch.json"), "").unwrap();
    fs::remove_dir_all(rig.state().join("launches")).unwrap();
    let doctor = rig.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.out.contains("no record of how it was launched"), "{}", doctor.out);
}

#[test]
fn launch_records_of_every_version_restore() {
    for (file, ending) in [("launch-1.json", &b"--model\0golden\0"[..]), ("launch-2.json", b"caf\xe9\0--api-key=new\0")]
    {
        let rig = Rig::new().with("MY_KEY", "new");
        working(&rig, "a", "claude");
        rig.crash();
        fs::write(only_holder(&rig).join("launch.json"), golden(&rig, file)).unwrap();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        assert!(command_line(&rig, "a").ends_with(ending), "{file}");
    }
}

#[test]
fn a_wrapper_that_moves_is_started_again_where_it_started() {
    let rig = Rig::new();
    rig.write("sub/file", "");
    rig.program("inside", r#"cd "$1" || exit 2; shift; claude "$@""#);
    typed(&rig, "inside sub");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
}

#[test]
fn capture_names_an_agent_that_is_piped_or_suspended_or_runs_under_limits_that_no_command_shows() {
    for lines in [&["amplifier | cat\r"][..], &["claude\r", "\x1a", "amplifier\r"], &["prlimit --cpu=9999 claude\r"]] {
        let rig = Rig::new();
        let window = rig.window(&["run", "--name", "a", "--", "sh"]);
        window.see("$");
        for line in lines {
            window.press(line).see(if line.ends_with('\r') { ">" } else { "Stopped" });
        }
        until(|| (rig.run(&["capture", "--out", "before.json"]).code != 4).then(|| format!("{lines:?} passes")));
    }
}

#[test]
fn a_damaged_launch_record_is_replaced_by_its_conversation_s_and_never_by_another_s() {
    let rig = Rig::new();
    typed(&rig, "claude --dangerously-skip-permissions");
    rig.crash();
    rig.ok(&["restore"]);
    let window = rig.window(&["attach", "a"]);
    let session = window.see(">").press("exit\r").see("$").press("claude --permission-mode plan\r").ask("b");
    rig.settle("a", json!({"session": session, "turns": 2}));
    rig.crash();
    fs::write(only_holder(&rig).join("agent.json"), "").unwrap();
    assert_eq!(planned_command(&rig), format!("claude --resume {session} --permission-mode plan"));

    fs::write(rig.state().join(format!("launches/{session}.json")), "").unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
    assert_eq!(rig.run(&["resume", &session, "-d"]).code, 1);
}
