//! The recovery table in `journal/recovery.rs`, row by row.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Event, Input, Time};
use paneward_replay::command::{self, Options};
use paneward_replay::journal::{self, Journal, Limits, Opened};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

const SMALL: Limits = Limits { segment_bytes: 1000, segments: 3, steps_per_checkpoint: 4 };

struct Disk {
    _directory: tempfile::TempDir,
    path: Utf8PathBuf,
    limits: Limits,
}

impl Disk {
    fn new(limits: Limits) -> Self {
        let directory = tempfile::tempdir().expect("a directory");
        let path = Utf8Path::from_path(directory.path()).expect("UTF-8").join("journal");
        Self { _directory: directory, path, limits }
    }

    fn open(&self) -> Opened {
        Journal::open(&self.path, "build", self.limits).expect("the journal opens")
    }

    fn segment(&self, number: u32) -> Utf8PathBuf {
        self.path.join(format!("{number:08}.journal"))
    }

    fn edit(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.segment(1)).expect("a segment");
        change(&mut bytes);
        fs::write(self.segment(1), bytes).expect("room");
    }

    fn numbers(&self) -> Vec<u64> {
        let mut numbers = Vec::new();
        let mut note = |decision: paneward_engine::Decision| {
            numbers.push(decision.n);
            Ok(())
        };
        journal::decisions(&self.path, &mut note).expect("it reads");
        numbers
    }

    fn replays(&self) -> bool {
        command::run(&Options::default(), &self.path, &mut Vec::new(), &mut Vec::new()).expect("it reads")
    }
}

/// Each step makes one decision.
fn write(Opened { journal, engine, .. }: &mut Opened, steps: usize) {
    for _ in 0..steps {
        journal.step(engine, Event { at: Time(1000), input: Input::Warning("a step".into()) });
        journal.commit(engine);
    }
}

#[test]
fn a_checkpoint_spares_the_replay_and_is_disposable() {
    let disk = Disk::new(Limits { steps_per_checkpoint: 4, ..Limits::default() });
    let mut first = disk.open();
    write(&mut first, 10);
    let replayed =
        |opened: Opened| (opened.engine == first.engine && opened.faults.is_empty()).then_some(opened.replayed);
    assert_eq!(replayed(disk.open()), Some(2));
    assert_eq!(replayed(Journal::open(&disk.path, "another build", disk.limits).unwrap()), Some(10));
    fs::write(disk.path.join("checkpoint"), [7; 200]).unwrap();
    assert_eq!(replayed(disk.open()), Some(10));
}

#[test]
fn old_segments_go_and_the_rest_replays_alone() {
    let disk = Disk::new(SMALL);
    write(&mut disk.open(), 60);
    let numbers = disk.numbers();
    assert!(numbers[0] > 1 && numbers.iter().copied().eq(numbers[0]..=60));
    assert_eq!(disk.path.read_dir().unwrap().count(), SMALL.segments + 1);
    assert!(disk.replays());
    assert_eq!(disk.open().engine.decided(), 60);
}

#[test]
fn a_missing_segment_is_noticed() {
    let disk = Disk::new(SMALL);
    write(&mut disk.open(), 20);
    fs::remove_file(disk.segment(2)).unwrap();
    assert!(!disk.replays());
}

#[test]
fn steps_that_could_not_be_written_are_written_later() {
    let disk = Disk::new(SMALL);
    fs::write(&disk.path, "in the way").unwrap();
    let mut opened = disk.open();
    write(&mut opened, 2);
    assert!(opened.journal.error().is_some_and(|error| error.starts_with("cannot write")));
    fs::remove_file(&disk.path).unwrap();
    write(&mut opened, 1);
    assert_eq!((opened.journal.error(), disk.numbers()), (None, vec![1, 2, 3]));
}

#[test]
fn a_long_failure_loses_steps_and_not_the_state() {
    let disk = Disk::new(SMALL);
    fs::write(&disk.path, "in the way").unwrap();
    let mut opened = disk.open();
    write(&mut opened, 100);
    fs::remove_file(&disk.path).unwrap();
    write(&mut opened, 1);
    assert!(disk.numbers().len() < 12 && disk.replays());
    assert_eq!(disk.open().engine, opened.engine);
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_torn_tail_costs_only_the_last_step(cut in 1..100_usize, nuls in prop_oneof![Just(0), 1..5000_usize]) {
        let disk = Disk::new(Limits::default());
        write(&mut disk.open(), 3);
        disk.edit(|bytes| {
            bytes.truncate(bytes.len() - cut);
            bytes.resize(bytes.len() + nuls, 0);
        });
        let mut opened = disk.open();
        prop_assert!(matches!(&opened.faults[..], [fault] if fault.contains("torn")), "{:?}", opened.faults);
        write(&mut opened, 1);
        prop_assert_eq!((disk.numbers(), disk.replays()), (vec![1, 2, 3], true));
    }

    #[test]
    fn a_changed_byte_is_reported_kept_and_repeats_no_number(at in any::<Index>(), bit in 0..8_u8) {
        let disk = Disk::new(Limits::default());
        let mut first = disk.open();
        write(&mut first, 4);
        let early = fs::read(disk.segment(1)).unwrap().len();
        write(&mut first, 2);
        disk.edit(|bytes| bytes[at.index(early)] ^= 1_u8 << bit);
        let damaged = fs::read(disk.segment(1)).unwrap();

        let mut opened = disk.open();
        prop_assert!(opened.faults[0].contains("damaged"));
        write(&mut opened, 1);
        let numbers = disk.numbers();
        prop_assert!(numbers.len() >= 5 && numbers.is_sorted() && numbers.ends_with(&[6, 7]), "{numbers:?}");
        prop_assert_eq!((fs::read(disk.segment(1)).unwrap(), disk.replays()), (damaged, false));
    }
}
