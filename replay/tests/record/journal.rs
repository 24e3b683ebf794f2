//! The recovery table in `journal/recovery.rs`, row by row.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Event, Input, Time};
use paneward_replay::command::{self, Options};
use paneward_replay::journal::{self, Journal, Limits, Opened};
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

#[test]
fn a_cut_at_any_byte_of_the_last_frames_costs_only_what_was_cut() {
    let disk = Disk::new(Limits::default());
    let (mut first, mut ends) = (disk.open(), Vec::new());
    for _ in 0..4 {
        write(&mut first, 1);
        ends.push(fs::read(disk.segment(1)).unwrap().len());
    }
    let whole = fs::read(disk.segment(1)).unwrap();
    // A power cut may leave NULs where data never arrived.
    for (cut, nuls) in (ends[1]..whole.len()).flat_map(|cut| [(cut, 0), (cut, 4096)]) {
        let bytes = [&whole[..cut], &vec![0; nuls]].concat();
        let kept = ends.iter().filter(|end| bytes.starts_with(&whole[..**end])).count();
        fs::write(disk.segment(1), &bytes).unwrap();
        let mut opened = disk.open();
        let torn = opened.faults.iter().map(|fault| fault.contains("torn")).collect::<Vec<_>>();
        assert_eq!(torn, vec![true; usize::from(bytes.len() != ends[kept - 1])], "at {cut}");
        write(&mut opened, 1);
        assert_eq!((disk.numbers(), disk.replays()), ((1..=kept as u64 + 1).collect(), true));
    }
}

#[test]
fn a_bit_flipped_in_any_byte_is_reported_and_costs_at_most_the_frames_that_it_touches() {
    let disk = Disk::new(Limits::default());
    write(&mut disk.open(), 4);
    let whole = fs::read(disk.segment(1)).unwrap();
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        let _ = fs::remove_file(disk.segment(2));
        fs::write(disk.segment(1), &damaged).unwrap();
        let mut opened = disk.open();
        assert_eq!(opened.faults.len(), 1, "at {at}");
        write(&mut opened, 1);
        let numbers = disk.numbers();
        assert!(numbers.len() >= 3 && numbers.is_sorted_by(|a, b| a < b), "at {at}: {numbers:?}");
        assert!(opened.faults[0].contains("torn") || fs::read(disk.segment(1)).unwrap() == damaged && !disk.replays());
    }
}
