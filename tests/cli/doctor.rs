//! `paneward doctor`.

use insta::assert_snapshot;
use serde_json::Value;

use crate::rig::{Rig, STAND_INS, hide_times_and_pids, project_file, read};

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

#[test]
fn the_tested_versions_are_those_that_the_real_agents_are_pinned_to_and_the_manual_names() {
    let mut rig = Rig::new();
    rig.environment.insert("PATH", rig.project.to_string());
    let report = rig.json(&["doctor"]);
    let tested = |subject: &str| {
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["subject"] == subject).unwrap();
        assert_eq!(check.get("installed"), Some(&Value::Null), "{check}");
        serde_json::from_value::<Vec<String>>(check["tested"].clone()).unwrap().join(", ")
    };

    let pins = read(project_file("tests/real/agents.py"));
    let pins: Vec<&str> = pins.split("\": Agent(").collect();
    assert!(pins.len() > 3);
    for pair in pins.windows(2) {
        let agent = pair[0].rsplit('"').next().unwrap();
        let version = pair[1].split("version=\"").nth(1).unwrap().split('"').next().unwrap();
        assert_eq!(tested(agent), version, "{agent}");
    }

    let manual = read(project_file("docs/agents.md"));
    for (agent, _profile) in paneward_engine::agents::profiles() {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{agent}` |"))).unwrap();
        assert!(row.contains(&format!(" {} |", tested(agent.name()))), "{row}");
    }
    assert!(read(project_file("docs/tmux.md")).contains(&tested("tmux")));
}
