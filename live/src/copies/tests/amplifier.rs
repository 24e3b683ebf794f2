//! Amplifier: a directory for each session, whose transcript is rewritten whole.

use std::fs;

use camino::Utf8PathBuf;
use paneward_engine::AgentKind;
use serde_json::json;

use super::setup::{Setup, first_lines, read, sample, write, zeroed_after};
use crate::copies::Version;

pub(super) const SESSION: &str = "d6ec9df3-99cb-44f7-8c27-1f284ba5276c";
pub(super) const FILES: [&str; 3] = ["transcript.jsonl", "events.jsonl", "metadata.json"];

pub(super) fn file(setup: &Setup, name: &str) -> Utf8PathBuf {
    setup.place.folder.path().join(setup.session.as_str()).join(name)
}

pub(super) fn with_two_turns() -> Setup {
    let setup = Setup::new(AgentKind::Amplifier, SESSION);
    for name in FILES {
        write(&file(&setup, name), sample(&format!("amplifier/two-turns/{name}")));
    }
    setup
}

/// As Amplifier saves: the old file becomes its backup, and a new one takes its place.
fn save(setup: &Setup, text: &str) {
    fs::rename(file(setup, FILES[0]), file(setup, "transcript.jsonl.backup")).unwrap();
    write(&file(setup, FILES[0]), text);
}

fn turn(prompt: &str) -> String {
    format!("{}\n{}\n", json!({"role": "user", "content": prompt}), json!({"role": "assistant", "content": "ok"}))
}

#[test]
fn each_file_comes_back_from_each_loss() {
    let setup = with_two_turns();
    setup.sync();
    let files = setup.files();
    for name in FILES {
        let path = file(&setup, name);
        let text = read(&path);
        let half = text.len() / 2;
        for damaged in [None, Some(Vec::new()), Some(text[..half].into()), Some(zeroed_after(&text, half))] {
            match &damaged {
                Some(bytes) => write(&path, bytes),
                None => fs::remove_file(&path).unwrap(),
            }
            setup.sync();
            let recovered = setup.put_back();
            assert_eq!(recovered.paths, [path.as_path()]);
            assert_eq!(recovered.backups.first().map(|backup| fs::read(backup).unwrap()), damaged);
            assert!(setup.files() == files, "{name}");
        }
    }
}

#[test]
fn newer_metadata_stays_and_the_agents_backup_is_not_copied() {
    let setup = with_two_turns();
    setup.sync();
    let metadata = file(&setup, "metadata.json");
    write(&metadata, read(&metadata).replace("gpt-5.5", "other"));
    assert!(setup.put_back().paths.is_empty());

    let files = setup.files();
    save(&setup, &read(&file(&setup, FILES[0])));
    setup.sync();
    setup.assert_copy_has(&files);
}

#[test]
fn the_agents_backup_is_left_to_a_repair_only_if_it_has_more_than_the_copy() {
    let setup = with_two_turns();
    setup.sync();
    let (path, copied) = (file(&setup, FILES[0]), read(&file(&setup, FILES[0])));
    for (backup, expected) in
        [(first_lines(&copied, 2), copied.clone()), (copied.clone() + &turn("3"), copied.clone() + &turn("3"))]
    {
        write(&file(&setup, "transcript.jsonl.backup"), backup);
        write(&path, "\0".repeat(900));
        setup.put_back();
        setup.editor().repair(&setup.transcript()).unwrap();
        assert_eq!(read(&path).trim(), expected.trim());
    }
}

#[test]
fn a_transcript_that_is_rewritten_whole_costs_only_what_is_new() {
    let setup = with_two_turns();
    let mut rng = fastrand::Rng::with_seed(0);
    let mut noise = |length| std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect::<String>();
    let mut text = turn(&noise(200_000));
    save(&setup, &text);
    setup.sync();
    let path = setup.folder().path_of(Version::Current);
    for _ in 0..20 {
        let before = fs::read(&path).unwrap();
        text += &turn(&noise(500));
        save(&setup, &text);
        setup.sync();
        let after = fs::read(&path).unwrap();
        assert!(after.starts_with(&before) && after.len() < before.len() + 1200, "{} to {}", before.len(), after.len());
    }
    setup.delete_store();
    assert_eq!(setup.put_back().messages, 42);
    assert!(read(&file(&setup, FILES[0])) == text);
}

#[test]
fn both_sides_of_a_clear_are_kept_and_nothing_is_put_over_the_later() {
    let setup = with_two_turns();
    setup.sync();
    let (path, before) = (file(&setup, FILES[0]), read(&file(&setup, FILES[0])));
    let mut after = String::new();
    for prompt in ["anew", "and on"] {
        after += &turn(prompt);
        save(&setup, &after);
        setup.sync();
    }
    assert!(setup.put_back().paths.is_empty());
    assert_eq!(setup.folder().versions(), [Version::Current, Version::Other(1)]);

    setup.delete_store();
    assert!(setup.recover().messages == 4 && read(&path) == before);
    setup.recovery().recover(&[], Some(Version::Other(1)), false).unwrap();
    assert_eq!(read(&path), after);
}

#[test]
fn a_sub_agents_directory_comes_back_and_a_strangers_does_not() {
    let setup = with_two_turns();
    let add_child = |session: &str, parent: &str| {
        let child = setup.sibling(session);
        write(&file(&child, FILES[0]), turn("look around"));
        write(
            &file(&child, "metadata.json"),
            json!({"session_id": session, "parent_id": parent, "created": "2026-12-25T10:13:41+00:00"}).to_string(),
        );
    };
    add_child("0000-1111_explorer", SESSION);
    let files = setup.files();
    add_child("0000-2222_explorer", "another");
    setup.sync();
    setup.assert_copy_has(&files);
}
