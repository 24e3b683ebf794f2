//! Every corpus replays as recorded, and tells the story on file.

use serde_json::json;

use crate::rig::{Rig, project_file};

#[test]
fn every_corpus_tells_its_story() {
    let rig = Rig::new();
    let corpora: Vec<_> =
        project_file("corpus").read_dir_utf8().unwrap().flatten().filter(|it| it.path().is_dir()).collect();
    assert!(corpora.len() >= 5);
    for corpus in corpora {
        assert!(corpus.path().join("README.md").exists(), "{}", corpus.path());
        let parts = match corpus.file_name() {
            "findings" => Some(&["."][..]),
            "excuses" => Some(&["right", "wrong"][..]),
            _ => None,
        };
        if let Some(parts) = parts {
            for world in corpus.path().read_dir_utf8().unwrap().flatten().filter(|entry| entry.path().is_dir()) {
                for part in parts {
                    rig.ok(&["replay", "--quiet", world.path().join(part).as_str()]);
                }
            }
            continue;
        }
        insta::assert_snapshot!(corpus.file_name(), rig.ok(&["replay", corpus.path().as_str()]), corpus.file_name());
    }
}

#[test]
fn the_incident_ends_on_seven_unrecoverable_panes() {
    let story = Rig::new().ok(&["replay", project_file("corpus/incident-2026-07-25").as_str()]);
    let (before, after) = story.split_once("UNRECOVERABLE FROM SNAPSHOTS").unwrap();
    assert_eq!([before, after].map(|text| text.matches("NO CAPTURED IDENTITY").count()), [0, 7]);
}

#[test]
fn a_recording_replays_until_an_input_is_changed() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    let since = (paneward_live::wall_time() + 1).to_string();
    window.ask("two");
    rig.ok(&["record", "--out", "whole"]);
    rig.ok(&["record", "--out", "late", "--since", &since]);
    let [whole, late] = ["whole", "late"].map(|corpus| rig.json(&["replay", corpus]));
    assert_eq!((&whole["ok"], &late["ok"], &whole["digest"]), (&json!(true), &json!(true), &late["digest"]));
    assert!(late["events"].as_u64() < whole["events"].as_u64());

    let events = std::fs::read_to_string(rig.project.join("whole/events.jsonl")).unwrap();
    rig.write("whole/events.jsonl", events.replacen("completed", "failed", 1));
    let differs = rig.run(&["replay", "whole", "--quiet"]);
    assert!(differs.code == 1 && differs.out.contains(r#""outcome":"failed"}"#), "{}", differs.out);
    rig.ok(&["replay", "whole", "--bless"]);
    assert_eq!(rig.ok(&["replay", "whole", "--quiet"]), "");
}

#[test]
fn part_of_a_story_can_be_asked_for() {
    let rig = Rig::new();
    let corpus = project_file("corpus/incident-2026-07-25-with-evidence");
    let story = rig.ok(&["replay", corpus.as_str(), "--pane", "api", "--until", "2026-07-25T09:01:00Z"]);
    insta::assert_snapshot!(story);
}
