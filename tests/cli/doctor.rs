//! `paneward doctor`.

use insta::assert_snapshot;
use paneward_engine::agents::capabilities::Capability;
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
fn the_tested_versions_are_those_that_the_real_agents_are_pinned_to() {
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

    assert!(read(project_file("docs/tmux.md")).contains(&tested("tmux")));
}

/// The manual's table of agents, from what `doctor` says.
fn table_of_agents(checks: &[serde_json::Value]) -> String {
    let titles = Capability::ALL.map(Capability::title);
    let mut table = format!("| Agent | Version tested | {} | Why not |\n", titles.join(" | "));
    table += &format!("{}|\n", "|---".repeat(titles.len() + 3));
    for check in checks {
        let Some(capabilities) = check["capabilities"].as_array() else { continue };
        let words: Vec<_> = capabilities.iter().map(|it| it["support"].as_str().unwrap()).collect();
        let reasons = titles
            .iter()
            .zip(capabilities)
            .filter_map(|(title, it)| Some(format!("{title}: {}.", it["why"].as_str()?)));
        let (agent, version) = (check["subject"].as_str().unwrap(), check["tested"][0].as_str().unwrap());
        table +=
            &format!("| `{agent}` | {version} | {} | {} |\n", words.join(" | "), Vec::from_iter(reasons).join(" "));
    }
    table
}

/// `INSTA_UPDATE=always` rewrites the table.
#[test]
fn the_manuals_table_of_agents_is_what_doctor_says() {
    let table = table_of_agents(Rig::new().json(&["doctor"])["checks"].as_array().unwrap());
    let path = project_file("docs/agents.md");
    let manual = read(&path);
    let start = manual.find("| Agent | Version tested |").unwrap();
    let written = &manual[start..=start + manual[start..].find("\n\n").unwrap()];
    if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
        std::fs::write(path, manual.replace(written, &table)).unwrap();
    } else {
        assert_eq!(written, table);
    }
}
