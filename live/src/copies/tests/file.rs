//! The file of one copy: against a model, and under every kind of damage.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use paneward_engine::AgentKind;

use super::setup::{Setup, project_file};
use crate::copies::file::CopyFile;
use crate::copies::frames::CopyError;
use crate::copies::fuzzing::read_copy;
use crate::copies::manifest::{Kind, StreamInfo, Subject};

const NAMES: [&str; 3] = ["a", "b", "c/d"];

/// The bytes of each stream.
type Model = BTreeMap<&'static str, Vec<u8>>;

fn create() -> (Setup, Utf8PathBuf, CopyFile) {
    let setup = Setup::new(AgentKind::Claude, "a");
    let path = setup.root.join("current.copy");
    let (place, session) = (setup.place.clone(), setup.session.clone());
    let subject =
        Subject { place, session, entry: "a".into(), changes: Default::default(), rows: None, outdated_by: None };
    let mut copy = CopyFile::create(&path, subject).unwrap();
    copy.commit().unwrap();
    (setup, path, copy)
}

fn empty_model() -> Model {
    NAMES.map(|name| (name, Vec::new())).into()
}

fn contents(copy: &CopyFile) -> Model {
    let mut model = empty_model();
    for (name, bytes) in &mut model {
        copy.read(name).read_to_end(bytes).unwrap();
        assert_eq!(copy.len_of(name), bytes.len() as u64);
    }
    model
}

fn reopen(path: &Utf8Path) -> CopyFile {
    CopyFile::open(path, None).unwrap().unwrap()
}

/// Appends to a stream, cuts it, or both.
fn change(rng: &mut Rng, copy: &mut CopyFile, model: &mut Model, max_length: usize) {
    let name = NAMES[rng.usize(..NAMES.len())];
    let stream = model.get_mut(name).unwrap();
    let offset = if rng.u8(..3) == 0 { rng.usize(..=stream.len()) } else { stream.len() };
    let mut bytes = vec![0; if rng.u8(..5) == 0 { 0 } else { rng.usize(..max_length) }];
    rng.fill(&mut bytes);
    copy.write(name, offset as u64, &bytes[..]).unwrap();
    copy.set_info(name, StreamInfo { kind: Kind::File, folder: "folder".into(), stamp: None, cursor: None });
    stream.truncate(offset);
    stream.extend(bytes);
}

#[test]
fn a_copy_holds_what_was_last_committed() {
    let mut compactions = 0;
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (_setup, path, mut copy) = create();
        let (mut model, mut committed) = (empty_model(), empty_model());
        for _ in 0..60 {
            match rng.u8(..10) {
                0..6 => change(&mut rng, &mut copy, &mut model, 2000),
                6 => (copy, model) = (reopen(&path), committed.clone()),
                7 => {
                    copy.commit().unwrap();
                    committed = model.clone();
                    copy = CopyFile::open(&path, Some(copy.into_index())).unwrap().unwrap();
                }
                _ => {
                    copy.commit().unwrap();
                    committed = model.clone();
                    let length = path.metadata().unwrap().len();
                    copy = copy.compact_if_due().unwrap();
                    compactions += u32::from(path.metadata().unwrap().len() < length);
                }
            }
            assert!(contents(&copy) == model, "seed {seed}");
            assert!(contents(&reopen(&path)) == committed, "seed {seed}");
        }
    }
    assert!(compactions > 20, "{compactions}");
}

#[test]
fn full_frames_survive_a_cut_and_a_compaction() {
    let (_setup, path, mut copy) = create();
    let mut bytes = b"0123456789a".repeat(1_200_000);
    copy.write("a", 0, &bytes[..]).unwrap();
    copy.commit().unwrap();
    bytes.truncate(9 << 20);
    let noise: Vec<u8> = std::iter::repeat_with({
        let mut rng = Rng::with_seed(0);
        move || rng.u8(..)
    })
    .take(20_000)
    .collect();
    copy.write("a", bytes.len() as u64, &noise[..]).unwrap();
    bytes.extend(noise);
    copy.commit().unwrap();

    let before = fs::read(&path).unwrap();
    copy.compact_if_due().unwrap();
    assert!(path.metadata().unwrap().len() < before.len() as u64);
    assert!(contents(&reopen(&path))["a"] == bytes);
}

/// A copy's bytes, and the length and contents that it had after each commit.
fn with_five_commits() -> (Setup, Utf8PathBuf, Vec<u8>, Vec<(usize, Model)>) {
    let (setup, path, mut copy) = create();
    let (mut rng, mut model) = (Rng::with_seed(1), empty_model());
    let mut commits = vec![(fs::read(&path).unwrap().len(), model.clone())];
    for _ in 0..4 {
        change(&mut rng, &mut copy, &mut model, 30);
        change(&mut rng, &mut copy, &mut model, 30);
        copy.commit().unwrap();
        commits.push((fs::read(&path).unwrap().len(), model.clone()));
    }
    (setup, path.clone(), fs::read(path).unwrap(), commits)
}

#[test]
fn a_copy_that_is_cut_or_zeroed_from_any_byte_on_has_its_last_whole_commit() {
    let (_setup, path, bytes, commits) = with_five_commits();
    for kept in 0..=bytes.len() {
        for length in [kept, bytes.len(), bytes.len() + 5000] {
            let mut damaged = bytes[..kept].to_vec();
            damaged.resize(length, 0);
            fs::write(&path, &damaged).unwrap();
            let expected = commits.iter().rfind(|(end, _)| damaged.starts_with(&bytes[..*end]));
            let found = CopyFile::open(&path, None).unwrap().as_ref().map(contents);
            assert_eq!(found.as_ref(), expected.map(|(_, model)| model), "{kept} of {length}");
        }
    }
}

#[test]
fn writing_goes_on_after_a_torn_write() {
    let (_setup, path, bytes, commits) = with_five_commits();
    let (end, model) = &commits[3];
    for kept in (*end..bytes.len()).step_by(23) {
        fs::write(&path, [&bytes[..kept], &[0; 5000]].concat()).unwrap();
        let (mut copy, mut model) = (reopen(&path), model.clone());
        change(&mut Rng::with_seed(kept as u64), &mut copy, &mut model, 30);
        copy.commit().unwrap();
        assert_eq!(contents(&reopen(&path)), model);
    }
}

#[test]
fn a_flipped_bit_is_never_read_as_other_bytes() {
    let (_setup, path, bytes, commits) = with_five_commits();
    let (start_of_last, before_last) = &commits[3];
    for offset in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[offset] ^= 1 << (offset % 8);
        fs::write(&path, &damaged).unwrap();
        match CopyFile::open(&path, None) {
            Err(error) => assert!(matches!(error, CopyError::Damaged(_)), "{offset}: {error}"),
            // A last frame that ends in a zero cannot be told from a torn one.
            Ok(copy) => {
                assert!(offset >= *start_of_last && damaged.ends_with(&[0]), "{offset}");
                assert_eq!(contents(&copy.unwrap()), *before_last);
            }
        }
    }
}

#[test]
fn damage_after_the_opening_fails_the_read() {
    let (_setup, path, bytes, commits) = with_five_commits();
    let copy = reopen(&path);
    fs::write(&path, bytes.iter().map(|byte| byte ^ 1).collect::<Vec<_>>()).unwrap();
    let (name, _) = commits[4].1.iter().find(|(_, bytes)| !bytes.is_empty()).unwrap();
    assert!(copy.read(name).read_to_end(&mut Vec::new()).is_err());
}

#[test]
fn the_fuzz_target_gets_past_the_checksums_and_no_mutant_of_its_seed_panics() {
    let setup = Setup::new(AgentKind::Claude, "a");
    let seed = fs::read(project_file("fuzz/seeds/copy")).unwrap();
    assert!(read_copy(&setup.root, &seed).unwrap());
    let mut rng = Rng::with_seed(0);
    let mut opened = 0;
    for _ in 0..1000 {
        let mut bytes = seed.clone();
        let (at, from) = (rng.usize(..seed.len()), rng.usize(..seed.len() - 20));
        match rng.u8(..4) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] = rng.choice(*b"0123456789./").unwrap(),
            2 => drop(bytes.splice(at..at, seed[from..from + rng.usize(..20)].to_vec())),
            _ => drop(bytes.drain(from..from + rng.usize(..20))),
        }
        opened += u32::from(read_copy(&setup.root, &bytes).unwrap());
    }
    assert!(opened > 100, "{opened}");
}

#[test]
fn a_copy_that_names_a_path_outside_its_home_is_refused() {
    for (folder, name) in [("..", "a"), ("a", "../../b"), ("a", "/b"), ("/", "a")] {
        let (_setup, path, mut copy) = create();
        copy.set_info(name, StreamInfo { kind: Kind::File, folder: folder.into(), stamp: None, cursor: None });
        copy.commit().unwrap();
        assert!(matches!(CopyFile::open(&path, None), Err(CopyError::Damaged(_))), "{folder} {name}");
    }
}
