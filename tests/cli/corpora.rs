//! Every corpus in `corpus/` replays as recorded, and tells the story in its snapshot.

use camino::{Utf8Path, Utf8PathBuf};

use crate::rig::{Rig, project_file};

fn subdirectories(directory: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = directory.read_dir_utf8().expect("the directory exists").flatten();
    entries.map(|entry| entry.into_path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn every_corpus_tells_its_story() {
    let rig = Rig::new();
    let corpora = subdirectories(&project_file("corpus"));
    assert!(corpora.len() >= 5);
    for corpus in corpora {
        assert!(corpus.join("README.md").exists(), "{corpus}");
        // `findings` and `excuses` are collections of simulated worlds, which must replay but have no snapshot.
        // `stories` has no recordings.
        match corpus.file_name().unwrap() {
            "stories" => {}
            "findings" => {
                for world in subdirectories(&corpus) {
                    rig.ok(&["replay", "--quiet", world.as_str()]);
                }
            }
            "excuses" => {
                for pair in subdirectories(&corpus) {
                    rig.ok(&["replay", "--quiet", pair.join("right").as_str()]);
                    rig.ok(&["replay", "--quiet", pair.join("wrong").as_str()]);
                }
            }
            name => insta::assert_snapshot!(name, rig.ok(&["replay", corpus.as_str()]), name),
        }
    }
}

#[test]
fn the_incident_ends_on_seven_unrecoverable_panes() {
    let story = Rig::new().ok(&["replay", project_file("corpus/incident-2026-07-25").as_str()]);
    let (before, after) = story.split_once("UNRECOVERABLE FROM SNAPSHOTS").unwrap();
    assert_eq!(before.matches("NO CAPTURED IDENTITY").count(), 0);
    assert_eq!(after.matches("NO CAPTURED IDENTITY").count(), 7);
}

#[test]
fn part_of_a_story_can_be_asked_for() {
    let rig = Rig::new();
    let corpus = project_file("corpus/incident-2026-07-25-with-evidence");
    let story = rig.ok(&["replay", corpus.as_str(), "--pane", "api", "--until", "2026-07-25T09:01:00Z"]);
    insta::assert_snapshot!(story);
}
