//! The recovery table in `journal/recovery.rs`, row by row.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Event, HostEvent, Input, Report, Time};
use paneward_replay::command::{self, Options};
use paneward_replay::journal::{self, Journal, Limits, Opened};

const SMALL: Limits = Limits { segment_bytes: 1000, segments: 3, total_bytes: 1 << 20, steps_per_checkpoint: 4 };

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

    fn counters(&self) -> Utf8PathBuf {
        self.path.with_extension("counters")
    }

    fn segments(&self) -> Vec<Utf8PathBuf> {
        let paths = self.path.read_dir_utf8().expect("a journal").flatten().map(|entry| entry.into_path());
        let mut segments: Vec<_> = paths.filter(|path| path.extension() == Some("journal")).collect();
        segments.sort();
        segments
    }

    /// Appends a frame by the documented format, since the journal writes none that it cannot read.
    fn append_frame(&self, number: u32, payload: &[u8]) {
        let mut bytes = fs::read(self.segment(number)).expect("the segment");
        let link = blake3::hash(&[&bytes[bytes.len() - 16..], payload].concat());
        let length = payload.len() as u32;
        bytes.extend([&length.to_le_bytes(), &(!length).to_le_bytes(), payload, &link.as_bytes()[..16]].concat());
        fs::write(self.segment(number), bytes).expect("room");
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
    assert_eq!(disk.segments().len(), SMALL.segments);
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
        // A torn frame was never announced, so it was never counted either.
        fs::remove_file(disk.counters()).unwrap();
        let mut opened = disk.open();
        assert!(!opened.is_incomplete);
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
        fs::remove_file(disk.counters()).unwrap();
        let mut opened = disk.open();
        assert_eq!(opened.faults.len(), 1, "at {at}");
        assert_eq!(opened.is_incomplete, !opened.faults[0].contains("torn"), "at {at}");
        write(&mut opened, 1);
        let numbers = disk.numbers();
        assert!(numbers.len() >= 3 && numbers.is_sorted_by(|a, b| a < b), "at {at}: {numbers:?}");
        assert!(opened.faults[0].contains("torn") || fs::read(disk.segment(1)).unwrap() == damaged && !disk.replays());
    }
}

fn start_pane(Opened { journal, engine, .. }: &mut Opened, name: &str, cwd: &str) {
    let report = Report::Started { pid: 1, cwd: cwd.into(), shows_keys: true };
    let started = HostEvent { pane: name.into(), holder: name.into(), n: 1, at: Time(1000), report };
    journal.step(engine, Event { at: Time(1000), input: Input::Host(started) });
    journal.commit(engine);
}

/// A journal whose baselines are larger than a segment's limit.
fn with_large_state(limits: Limits) -> Disk {
    let disk = Disk::new(limits);
    let mut opened = disk.open();
    start_pane(&mut opened, "a", &"/long".repeat(1000));
    write(&mut opened, 1);
    disk
}

#[test]
fn a_restart_with_a_large_baseline_goes_on_in_the_same_segment() {
    let disk = with_large_state(SMALL);
    for _ in 0..4 {
        write(&mut disk.open(), 1);
    }
    assert_eq!((disk.segments().len(), disk.numbers()), (2, (1..=6).collect()));
}

fn restart_after_damage(disk: &Disk) {
    let last = disk.segments().pop().expect("a segment");
    fs::write(&last, [fs::read(&last).expect("the segment"), vec![7; 40]].concat()).expect("room");
    let mut opened = disk.open();
    assert!(opened.is_incomplete);
    write(&mut opened, 1);
}

#[test]
fn restarts_that_each_begin_a_segment_push_no_decision_out() {
    let disk = with_large_state(Limits { segment_bytes: 2000, ..SMALL });
    for _ in 0..10 {
        restart_after_damage(&disk);
    }
    assert_eq!((disk.segments().len(), disk.numbers()), (12, (1..=12).collect()));
}

#[test]
fn baselines_cannot_fill_the_disk() {
    let disk = with_large_state(Limits { total_bytes: 20_000, ..SMALL });
    for _ in 0..10 {
        restart_after_damage(&disk);
    }
    let total: u64 = disk.segments().iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!((10_000..=20_000).contains(&total), "{total}");
}

#[test]
fn n_goes_on_after_the_journal_is_lost() {
    let losses: [fn(&Disk); 4] = [
        |disk| fs::write(disk.segment(1), vec![0; 2000]).unwrap(),
        |disk| fs::write(disk.segment(1), "").unwrap(),
        |disk| fs::remove_dir_all(&disk.path).unwrap(),
        // Only the checkpoint can tell.
        |disk| fs::remove_file(disk.segment(1)).and_then(|()| fs::remove_file(disk.counters())).unwrap(),
    ];
    for lose in losses {
        let disk = Disk::new(Limits { steps_per_checkpoint: 5, ..Limits::default() });
        write(&mut disk.open(), 5);
        lose(&disk);
        let mut opened = disk.open();
        assert!(opened.is_incomplete && opened.faults.iter().any(|fault| fault.contains("lost 5 announced")));
        write(&mut opened, 1);
        assert_eq!(disk.numbers(), [6]);
        assert!(!disk.open().is_incomplete);
    }
}

#[test]
fn n_goes_on_after_steps_that_were_never_written() {
    let disk = Disk::new(SMALL);
    fs::write(&disk.path, "in the way").unwrap();
    for announced in [0, 7, 14] {
        let mut opened = disk.open();
        assert_eq!((opened.engine.decided(), opened.is_incomplete), (announced, announced > 0));
        write(&mut opened, 7);
    }
}

#[test]
fn a_torn_slot_of_the_counters_leaves_the_other() {
    let disk = Disk::new(Limits::default());
    write(&mut disk.open(), 6);
    let mut counters = fs::read(disk.counters()).unwrap();
    counters[20] ^= 1;
    fs::write(disk.counters(), counters).unwrap();
    fs::remove_dir_all(&disk.path).unwrap();
    assert_eq!(disk.open().engine.decided(), 5);
}

#[test]
fn counters_of_version_1_give_a_lost_pane_its_seq_back() {
    let disk = Disk::new(Limits::default());
    fs::write(disk.counters(), include_bytes!("../golden/counters-1")).unwrap();
    // The pane's number outlasts a daemon that never sees the pane.
    write(&mut disk.open(), 1);
    let mut opened = disk.open();
    start_pane(&mut opened, "api", "/");
    start_pane(&mut opened, "other", "/");
    let turns: Vec<_> = disk.open().engine.views().iter().map(|pane| pane.turns).collect();
    assert_eq!((turns, disk.numbers(), disk.replays()), (vec![2, 0], vec![10, 11, 12], true));
}

#[test]
fn steps_in_a_reserve_of_version_1_are_taken_and_appended_once() {
    let disk = Disk::new(Limits::default());
    let mut first = disk.open();
    write(&mut first, 2);
    let written = fs::read(disk.segment(1)).unwrap().len();
    write(&mut first, 3);
    let whole = fs::read(disk.segment(1)).unwrap();
    fs::write(disk.path.join("reserve"), [&[1, 0, 0, 0], &whole[written - 16..], &[0; 99]].concat()).unwrap();
    // A failed write may have stored some of its frames.
    for cut in [written, written + 20, whole.len() - 20, whole.len()] {
        fs::write(disk.segment(1), &whole[..cut]).unwrap();
        let mut opened = disk.open();
        assert!(opened.engine == first.engine && !opened.is_incomplete, "at {cut}");
        opened.journal.commit(&opened.engine);
        assert_eq!(fs::read(disk.segment(1)).unwrap(), whole);
    }
}

#[test]
fn a_baseline_that_does_not_parse_is_damage() {
    let disk = Disk::new(Limits::default());
    write(&mut disk.open(), 3);
    let header = fs::read(disk.segment(1)).unwrap()[..44].to_vec();
    fs::write(disk.segment(2), header).unwrap();
    disk.append_frame(2, b"\0\x02\0\x04junk");
    let mut opened = disk.open();
    assert!(opened.is_incomplete && opened.faults.len() == 1 && opened.faults[0].contains("baseline"));
    write(&mut opened, 1);
    assert_eq!((disk.numbers(), disk.replays()), (vec![1, 2, 3, 4], false));
}

#[test]
fn a_later_version_is_refused() {
    let disk = Disk::new(Limits::default());
    write(&mut disk.open(), 1);
    let header = [&b"PANEWARD"[..], &(journal::VERSION + 1).to_le_bytes(), &[0; 16]].concat();
    fs::write(disk.segment(2), [&header, &blake3::hash(&header).as_bytes()[..16]].concat()).unwrap();
    assert!(matches!(Journal::open(&disk.path, "build", disk.limits), Err(paneward_replay::Error::TooNew { .. })));
}

#[test]
fn decisions_that_do_not_parse_are_a_fault_to_every_reader() {
    let disk = Disk::new(Limits::default());
    write(&mut disk.open(), 1);
    // A tick at time 0, with the decisions `{}` and `?`.
    disk.append_frame(1, b"\x01\0\0\x02\x02{}\x01?");
    let exported = paneward_replay::corpus::export(&disk.path, &disk.path.with_file_name("corpus"), None).unwrap();
    for faults in [journal::decisions(&disk.path, &mut |_| Ok(())).unwrap(), exported.faults, disk.open().faults] {
        assert!(faults.len() == 1 && faults[0].starts_with("skipped 2 decisions"), "{faults:?}");
    }
    assert!(!disk.replays());
}
