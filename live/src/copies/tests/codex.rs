//! Codex: rollouts that continue others, are moved or compressed, or belong to sub-agents.

use std::fs;

use camino::Utf8PathBuf;
use paneward_engine::AgentKind;

use super::setup::{Setup, first_lines, read, sample, write, zeroed_after};

const FORK: &str = "01a2aca6-05cd-7002-b341-e43be50d3314";
const PARENT: &str = "01a2aca5-d383-7182-b1c4-f551a6bd82d6";

fn store(setup: &Setup, id: &str, recording: &str) -> Utf8PathBuf {
    let path = setup.store.join(format!("sessions/2026/12/25/rollout-2026-12-25T10-00-00-{id}.jsonl"));
    write(&path, sample(&format!("codex/{recording}.jsonl")));
    path
}

/// A fork that is copied, and the rollouts of its parent and of itself.
fn fork() -> (Setup, Utf8PathBuf, Utf8PathBuf) {
    let setup = Setup::new(AgentKind::Codex, FORK);
    let (parent, fork) = (store(&setup, PARENT, "fork-parent"), store(&setup, FORK, "fork"));
    setup.sync();
    (setup, parent, fork)
}

#[test]
fn a_fork_comes_back_with_its_parent() {
    let (setup, parent, _fork) = fork();
    let (files, text) = (setup.files(), read(&parent));
    setup.assert_copy_has(&files);
    for damaged in [Vec::new(), text[..5000].into(), zeroed_after(&text, 5000)] {
        write(&parent, damaged);
        setup.sync();
        assert_eq!(setup.put_back().paths, [parent.as_path()]);
        assert!(setup.files() == files);
    }
}

#[test]
fn the_later_turns_of_a_parent_stay_and_come_back_from_its_own_copy() {
    let (setup, parent, _fork) = fork();
    let inherited = read(&parent);
    let later = inherited.lines().find(|line| line.contains("user.text")).unwrap().to_owned() + "\n";
    write(&parent, inherited.clone() + &later);
    setup.sibling(PARENT).sync();
    write(&parent, [zeroed_after(&inherited, 5000), later.clone().into()].concat());
    setup.put_back();
    assert!(read(&parent) == inherited.clone() + &later);

    setup.delete_store();
    setup.put_back();
    setup.sibling(PARENT).put_back();
    assert!(read(&parent) == inherited + &later);
}

#[test]
fn a_parent_that_has_gone_another_way_is_not_overwritten() {
    let (setup, parent, fork) = fork();
    fs::remove_file(&fork).unwrap();
    let other_way = read(&parent).replace("ok: ", "no: ");
    write(&parent, &other_way);
    assert_eq!(setup.put_back().paths, [fork]);
    assert!(read(&parent) == other_way);
}

#[test]
fn either_file_of_a_rewound_session_comes_back() {
    const ID: &str = "01a2aca7-869c-7620-b96e-d38ccadf3320";
    let setup = Setup::new(AgentKind::Codex, ID);
    let first = store(&setup, ID, "rewind-base");
    setup.sync();
    let second = store(&setup, &format!("{ID}_01a2aca7-9000-7000-8000-000000000000"), "rewind");
    setup.sync();
    let files = setup.files();
    for path in [first, second.clone()] {
        fs::remove_file(&path).unwrap();
        setup.sync();
        let recovered = setup.put_back();
        assert_eq!((recovered.paths, recovered.transcript.entry), (vec![path], second.clone()));
        assert!(setup.files() == files);
    }
    setup.assert_copy_has(&files);
}

#[test]
fn an_archived_rollout_is_put_back_where_it_is_now() {
    let setup = Setup::new(AgentKind::Codex, PARENT);
    let path = store(&setup, PARENT, "fork-parent");
    setup.sync();
    let (text, archived) = (read(&path), setup.store.join("archived_sessions").join(path.file_name().unwrap()));
    fs::remove_file(&path).unwrap();
    write(&archived, &text);
    assert!(setup.put_back().paths.is_empty());
    let files = setup.files();

    write(&archived, first_lines(&text, 9));
    assert_eq!(setup.put_back().paths, [archived]);
    assert!(setup.files() == files);
    setup.sync();
    setup.assert_copy_has(&files);
}

#[test]
fn a_compressed_rollout_is_copied_and_put_back_like_a_plain_one() {
    let setup = Setup::new(AgentKind::Codex, PARENT);
    let plain = store(&setup, PARENT, "fork-parent");
    let (files, text, path) = (setup.files(), read(&plain), Utf8PathBuf::from(format!("{plain}.zst")));
    let compressed = zstd::encode_all(text.as_bytes(), 0).unwrap();
    fs::remove_file(plain).unwrap();
    write(&path, &compressed);
    setup.sync();
    assert!(setup.put_back().paths.is_empty());

    for damaged in [Vec::new(), compressed[..compressed.len() / 2].to_vec(), vec![0; compressed.len()]] {
        write(&path, damaged);
        setup.sync();
        assert_eq!(setup.put_back().paths, [path.as_path()]);
        assert!(zstd::decode_all(&fs::read(&path).unwrap()[..]).unwrap() == text.as_bytes());
    }
    setup.assert_copy_has(&files);
}

#[test]
fn a_sub_agents_rollout_comes_back_unless_it_may_have_been_shortened_on_purpose() {
    const ID: &str = "01a2aca6-9394-7db0-a3c0-5b632aad7760";
    let setup = Setup::new(AgentKind::Codex, ID);
    store(&setup, ID, "sub-agent");
    let child = store(&setup, "01a2aca6-99c6-7660-ab31-9776eca1bc59", "sub-agent-child");
    let (files, text) = (setup.files(), read(&child));
    store(&setup, PARENT, "fork-parent");
    setup.sync();
    setup.assert_copy_has(&files);

    write(&child, zeroed_after(&text, 3000));
    setup.sync();
    setup.put_back();
    assert!(setup.files() == files);
    write(&child, first_lines(&text, 5));
    assert!(setup.put_back().paths.is_empty());
}

#[test]
fn a_last_record_that_is_no_message_is_neither_cut_from_the_copy_nor_left_out() {
    let setup = Setup::new(AgentKind::Codex, PARENT);
    let path = store(&setup, PARENT, "fork-parent");
    setup.sync();
    let text = read(&path);
    write(&path, first_lines(&text, text.lines().count() - 1));
    setup.sync();
    assert_eq!(setup.put_back().messages, 0);
    assert!(read(&path) == text);
}
