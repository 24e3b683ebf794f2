//! Copilot's directories, whose logs have the same name as Amplifier's.

use crate::rig::{Rig, sample};

const SESSION: &str = "b5532fb0-6f21-4258-8042-3355e76d6f20";

#[test]
fn a_conversation_is_found_by_its_directory_or_its_log_and_one_without_a_prompt_is_not_listed() {
    let rig = Rig::new();
    let folder = rig.home.join(".copilot/session-state");
    let log = rig.write(folder.join(SESSION).join("events.jsonl"), sample("copilot/two-turns/events.jsonl"));
    rig.write(folder.join("01a2aca2-807a-7972-8e7f-d87442d6e0c3/workspace.yaml"), "cwd: /");

    for target in [log.as_str(), log.parent().unwrap().as_str(), &SESSION[..8]] {
        for command in ["turns", "diagnose"] {
            assert_eq!(rig.json(&[command, target])["agent"], "copilot", "{command} {target}");
        }
    }
    let listed = rig.json(&["find"]).to_string();
    assert!(listed.contains(SESSION) && !listed.contains("01a2aca2"), "{listed}");
}
