//! A relaunch follows what has changed since the launch: the agent's directory, or the project's.
//! It also knows by then which word was the prompt.

use std::fs;

use camino::Utf8PathBuf;
use serde_json::json;

use crate::rig::{Rig, STAND_INS, wait_for};

impl Rig {
    /// Where the pane's program runs.
    fn directory_of(&self, name: &str) -> Utf8PathBuf {
        fs::read_link(format!("/proc/{}/cwd", self.pid(name))).unwrap().try_into().unwrap()
    }

    /// The arguments of the pane's program, with `ID` for the session's.
    fn arguments_of(&self, name: &str, session: &str) -> String {
        let command_line = self.process_file(name, "cmdline").replace(session, "ID");
        command_line.split_once(' ').unwrap().1.trim_end().to_owned()
    }

    /// Moves the project, and runs later commands from the home. Returns the project's new place.
    fn move_project(&mut self) -> Utf8PathBuf {
        let moved = self.home.join("moved");
        fs::rename(&self.project, &moved).unwrap();
        self.project = self.home.clone();
        moved
    }

    #[track_caller]
    fn crash_and_restore(&self) {
        self.crash();
        assert_eq!(self.verdicts(&["restore"]), "a: OK");
    }
}

#[test]
fn an_agent_comes_back_in_its_worktree_and_makes_no_other() {
    for (command, arguments, worktree) in [
        ("claude -w --model big", "--resume ID --model big", "my project/.claude/worktrees/1"),
        ("codex --worktree --no-daemon", "resume ID --no-daemon", ".codex/worktrees/1/my project"),
        ("codex --worktree", "resume ID", ".codex/worktrees/1/my project"),
    ] {
        let rig = Rig::new();
        let session = rig.agent_with_one_turn("a", command);
        for _ in 0..2 {
            rig.crash_and_restore();
            assert_eq!(rig.directory_of("a"), rig.home.join(worktree));
            assert_eq!(rig.arguments_of("a", &session), arguments);
        }
        rig.ok(&["close", "a"]);
        rig.ok(&["resume", &session, "-d", "--name", "a"]);
        assert_eq!(rig.directory_of("a"), rig.home.join(worktree));
        rig.assert_remembers("a", &session);
    }
}

#[test]
fn a_pane_whose_worktree_is_gone_is_held_until_it_is_given_a_directory() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude -w");
    fs::remove_dir(rig.project.join(".claude/worktrees/1")).unwrap();
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "worktrees/1 is gone");
    rig.crash();
    rig.run(&["restore"]).assert_out(1, "--cwd DIR");
    assert_eq!(rig.verdicts(&["restore", "a", "--cwd", "."]), "a: OK");
    rig.assert_remembers("a", &session);
}

#[test]
fn an_agents_own_cd_is_remembered_and_its_relative_paths_keep_their_meaning() {
    let rig = Rig::new();
    let elsewhere = rig.make_directory("elsewhere");
    let settings = rig.write("settings.json", "{}");
    rig.make_directory("big");
    let window = rig.agent("a", "claude --settings=settings.json --model big");
    let session = window.ask("a");
    window.press("/cd elsewhere\r");
    rig.settle("a", json!({"cwd": elsewhere, "turns": 1}));

    rig.crash();
    rig.delete_journal();
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
    assert_eq!(rig.directory_of("a"), elsewhere);
    assert_eq!(rig.arguments_of("a", &session), format!("--resume ID --settings={settings} --model big"));
}

#[test]
fn a_moved_project_is_restored_in_its_new_place_and_stays_there() {
    for agent in STAND_INS {
        let mut rig = Rig::new();
        let session = rig.agent_with_one_turn("a", agent);
        rig.crash();
        let moved = rig.move_project();
        assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
        rig.run(&["restore", "a", "--cwd", "nowhere"]).assert_err(1, "nowhere");
        assert_eq!(rig.verdicts(&["restore", "a", "--cwd", "moved"]), "a: OK", "{agent}");
        rig.crash_and_restore();
        assert_eq!(rig.directory_of("a"), moved);
        rig.assert_remembers("a", &session);
    }
}

#[test]
fn a_closed_conversation_of_a_moved_project_is_resumed_in_its_new_place_through_its_wrapper() {
    for agent in STAND_INS {
        let mut rig = Rig::new();
        let wrapper = rig.program(rig.project.join("wrapper").as_str(), &format!(r#"{agent} "$@"; true"#));
        let session = rig.window(&["run", "--name", "a", "--", wrapper.as_str()]).see(">").ask("a");
        rig.settle("a", json!({"session": session, "turns": 1}));
        rig.ok(&["close", "a"]);
        let moved = rig.move_project();
        rig.run(&["resume", &session, "-d"]).assert_err(1, "--cwd DIR");
        rig.ok(&["resume", &session, "-d", "--name", "a", "--cwd", "moved"]);
        assert!(rig.process_file("a", "cmdline").contains("moved/wrapper"));
        rig.assert_remembers("a", &session);
        rig.settle("a", json!({"cwd": moved, "session": session}));
    }
}

#[test]
fn an_unknown_option_keeps_its_value_even_if_that_is_then_typed_as_a_prompt() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude --new-option a --model big");
    for _ in 0..2 {
        rig.crash_and_restore();
        assert_eq!(rig.arguments_of("a", &session), "--resume ID --new-option a --model big");
    }
}

#[test]
fn a_prompt_after_an_unknown_flag_is_not_sent_again_or_copied_even_after_a_switch() {
    for (agent, wanted) in [("claude", "--resume ID"), ("codex --no-daemon", "resume ID --no-daemon")] {
        let rig = Rig::new();
        let window = rig.agent("a", &format!("{agent} --new-flag apples --new-option value"));
        rig.settle("a", json!({"turns": 1}));
        let session = window.press("/new\r").ask("a");
        rig.settle("a", json!({"session": session, "turns": 2}));

        rig.crash_and_restore();
        assert_eq!(rig.arguments_of("a", &session), format!("{wanted} --new-flag --new-option value"));
        rig.ok(&["close", "a"]);
        wait_for("the prompt to be gone", || rig.state_files_containing("apples").is_empty());
    }
}

#[test]
fn stored_amendments_restore_and_unreadable_ones_repeat_no_prompt() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude --new-option golden");
    rig.crash();
    // A new daemon writes the file anew for as long as it takes the agent to be running.
    rig.settle("a", json!({"running": false}));
    let worktree = rig.home.join("worktree");
    fs::create_dir(&worktree).unwrap();
    let path = rig.only_pane_directory().join("amendments.json");
    fs::remove_dir_all(rig.state().join("launches")).unwrap();

    rig.write(&path, "{");
    rig.run(&["restore", "--dry-run"]).assert_out(1, "no record of how it was launched");
    rig.write(&path, rig.golden_file_at_home("amendments-1.json"));
    rig.run(&["restore"]);
    assert_eq!(rig.directory_of("a"), worktree);
    assert_eq!(rig.arguments_of("a", &session), "--resume ID --new-option");
}

#[test]
fn an_agent_of_a_moved_project_comes_back_with_its_shell() {
    let mut rig = Rig::new();
    let (_, session) = rig.shell_agent_with_one_turn("a", "claude");
    rig.crash();
    let moved = rig.move_project();
    assert_eq!(rig.verdicts(&["restore", "a", "--cwd", "moved"]), "a: OK");
    rig.assert_remembers("a", &session);
    let window = rig.window(&["attach", "a"]);
    window.see(">").press("exit\r");
    rig.settle("a", json!({"agent": "shell", "running": true, "cwd": moved}));
}

#[test]
fn amplifiers_options_go_to_a_subcommand_that_has_them() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "amplifier");
    rig.ok(&["close", "a"]);
    rig.agent("a", &format!("amplifier session resume {session} --no-history --force-bundle dev"));
    rig.settle("a", json!({"session": session}));
    rig.crash_and_restore();
    assert_eq!(rig.arguments_of("a", &session), "session resume ID --no-history --force-bundle dev");
}
