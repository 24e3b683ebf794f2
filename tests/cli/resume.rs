//! `paneward resume`: opening the session of a closed pane in a new pane.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::rig::{Rig, wait_for, wait_for_output};

#[test]
fn a_closed_conversation_is_resumed_in_its_directory_and_only_once() {
    let mut rig = Rig::new();
    let session = rig.agent("a", "amplifier").ask("one");
    rig.ok(&["close", "a"]);

    rig.project = rig.home.clone();
    assert_eq!(rig.ok(&["resume", &session[..8], "-d"]), "amplifier-1\n");
    assert_eq!(rig.ok(&["send", "amplifier-1", "#recall", "--wait"]), "history: one\n");
    assert!(rig.run(&["resume", &session, "-d"]).err.contains("open in pane amplifier-1"));
}

#[test]
fn resume_has_a_closed_pane_s_flags_and_variables_for_two_weeks() {
    let mut rig = Rig::without_copies().with("VIRTUAL_ENV", "/venv");
    let session = rig.agent_with_one_turn("a", "claude --permission-mode plan");
    rig.ok(&["close", "a"]);
    rig.environment.remove("VIRTUAL_ENV");
    rig.ok(&["resume", &session, "-d", "--name", "b"]);
    assert!(rig.process_file("b", "cmdline").ends_with(&format!("--resume {session} --permission-mode plan ")));
    assert!(rig.process_file("b", "environ").contains("VIRTUAL_ENV=/venv"));

    rig.ok(&["close", "b"]);
    rig.ok(&["stop"]);
    let record = rig.state().join(format!("launches/{session}.json"));
    let fifteen_days_ago = SystemTime::now() - Duration::from_secs(15 * 24 * 3600);
    File::open(&record).unwrap().set_modified(fifteen_days_ago).unwrap();
    rig.ok(&["run", "-d"]);
    wait_for("the old launch record to be deleted", || !record.exists());
}

#[test]
fn a_resume_fails_if_its_agent_ends_at_once() {
    for (later_script, message) in
        [("sleep 0.3; exit 7", "it exited with code 7 before it was ready"), ("exit 0", "before it was ready")]
    {
        let rig = Rig::new();
        rig.program("wrapper", r#"claude "$@"; true"#);
        let session = rig.agent_with_one_turn("c", "wrapper");
        rig.ok(&["close", "c"]);
        rig.program("wrapper", later_script);
        rig.run(&["resume", &session, "-d", "--name", "b"]).assert_err(1, message);

        // The failure has cost the conversation neither its wrapper nor its messages.
        rig.program("wrapper", r#"claude "$@"; true"#);
        rig.ok(&["close", "b"]);
        rig.ok(&["resume", &session, "-d", "--name", "c"]);
        assert!(rig.process_file("c", "cmdline").contains("wrapper"));
        rig.assert_remembers("c", &session);
    }
}

#[test]
fn a_resume_fails_if_its_agent_opens_another_conversation() {
    let rig = Rig::new();
    rig.program("wrapper", r#"claude "$@"; true"#);
    let session = rig.agent_with_one_turn("a", "wrapper");
    rig.ok(&["close", "a"]);
    rig.program("wrapper", "claude; true");
    rig.run(&["resume", &session, "-d"]).assert_err(1, "has not opened that conversation");
}

#[test]
fn a_resume_that_stops_at_a_dialog_says_so() {
    let rig = Rig::new().with("STAND_IN_DIALOG", "untrusted");
    let session = rig.agent_with_one_turn("a", "claude");
    rig.ok(&["close", "a"]);
    rig.write("untrusted", "");
    rig.run(&["resume", &session, "-d", "--name", "b"]).assert_err(0, "it waits at a dialog; `paneward attach b`");
}

#[test]
fn of_several_resumes_at_once_only_one_starts_the_agent() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    rig.ok(&["close", "a"]);

    let mut resumes = Vec::new();
    for _ in 0..4 {
        let mut resume = rig.command(&["resume", &session, "-d"]);
        resumes.push(resume.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    }
    let outputs = resumes.into_iter().map(wait_for_output);
    assert_eq!(outputs.filter(|output| output.status.success()).count(), 1);
    assert_eq!(rig.panes().len(), 1);
}
