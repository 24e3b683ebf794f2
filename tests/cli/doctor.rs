//! `paneward doctor`.

use insta::assert_snapshot;

use crate::rig::{Rig, STAND_INS, hide_times_and_pids};

/// A line with one of these words depends on the machine that runs the test.
const MACHINE_SPECIFIC: [&str; 5] = ["watches", "systemd", "login", "linger", "service install"];

#[test]
fn doctor_gives_each_finding_its_fix() {
    let _filters = hide_times_and_pids();
    let mut rig = Rig::new();
    let _window = rig.prompted_agent_without_log("mute");
    let bin = rig.home.join("bin");
    for agent in STAND_INS {
        std::fs::remove_file(bin.join(agent)).unwrap();
    }
    for (name, version) in [("claude", "2.1.358 (Claude Code)"), ("codex", "codex-cli 9.0.1"), ("tmux", "tmux 3.2a")] {
        rig.program(name, &format!("echo '{version}'"));
    }
    rig.environment.insert("PATH", bin.into());

    let printed = rig.transcript(&["doctor"]);
    let mut lines: Vec<&str> = printed.lines().collect();
    lines.retain(|line| !MACHINE_SPECIFIC.iter().any(|word| line.contains(word)));
    assert_snapshot!(lines.join("\n"));
}
