//! Amplifier reads only the folder of its own directory, whatever other projects' folders have of the session.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use super::before_prompt;
use crate::rig::{Rig, read, succeed};

const ALL: &str = "one | two | three";

/// The session's directory in the folder of this project.
fn entry_in(rig: &Rig, project: &Utf8Path, session: &str) -> Utf8PathBuf {
    rig.home.join(format!(".amplifier/projects/{}/sessions/{session}", project.as_str().replace('/', "-")))
}

/// Moves the session into the folder of another project, and returns that project.
fn move_to_other_project(rig: &Rig, session: &str) -> Utf8PathBuf {
    let project = rig.make_directory("other");
    let entry = entry_in(rig, &project, session);
    fs::create_dir_all(entry.parent().unwrap()).unwrap();
    fs::rename(entry_in(rig, &rig.project, session), entry).unwrap();
    project
}

#[test]
fn the_copy_goes_to_the_folder_that_the_agent_reads() {
    for command in ["restore", "resume", "recover"] {
        let rig = Rig::new();
        let session = rig.with_three_turns("amplifier");
        if command == "restore" {
            rig.crash();
        } else {
            rig.ok(&["close", "a"]);
        }
        let stale = entry_in(&rig, &move_to_other_project(&rig, &session), &session).join("transcript.jsonl");
        let stale_text = before_prompt(&read(&stale), "two").to_owned();
        rig.write(&stale, &stale_text);

        if command == "recover" {
            assert_eq!(rig.json(&["recover", &session])["recovered"], 6);
        }
        if command == "restore" {
            assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        } else {
            rig.ok(&["resume", &session, "-d", "--name", "a"]);
        }
        assert_eq!(rig.recalled("a"), ALL, "{command}");
        assert_eq!(read(&stale), stale_text, "{command}");
    }
}

#[test]
fn a_twin_in_another_folder_hides_no_loss() {
    let rig = Rig::without_copies();
    let session = rig.with_three_turns("amplifier");
    let (own, twin) = (entry_in(&rig, &rig.project, &session), entry_in(&rig, "/other".into(), &session));
    fs::create_dir_all(twin.parent().unwrap()).unwrap();
    succeed(rig.external("cp").args(["-a", own.as_str(), twin.as_str()]));
    fs::remove_dir_all(own).unwrap();
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");
    rig.ok(&["close", "a"]);
    rig.run(&["resume", &session, "-d"]).assert_err(1, "would not read");
}

#[test]
fn a_session_that_was_moved_with_its_project_is_mended_where_it_is() {
    for command in ["restore", "resume"] {
        let rig = Rig::new();
        let session = rig.with_three_turns("amplifier");
        rig.crash();
        let project = move_to_other_project(&rig, &session);
        let history = entry_in(&rig, &project, &session).join("transcript.jsonl");
        rig.write(&history, before_prompt(&read(&history), "two"));
        if command == "restore" {
            assert_eq!(rig.verdicts(&["restore", "a", "--cwd", project.as_str()]), "a: OK");
        } else {
            rig.ok(&["close", "a"]);
            rig.ok(&["resume", &session, "-d", "--name", "a", "--cwd", project.as_str()]);
        }
        assert_eq!(rig.recalled("a"), ALL, "{command}");
        assert!(!entry_in(&rig, &rig.project, &session).exists(), "{command}");
    }
}
