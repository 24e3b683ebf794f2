//! The journal recovers from each kind of damage as the table in `journal/recovery.rs` says.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Event, HostEvent, Input, Report, Time};
use paneward_replay::command::{self, Options};
use paneward_replay::journal::{self, DecisionLines, Journal, Limits, Opened};

const SMALL: Limits = Limits { segment_bytes: 1000, segments: 3, total_bytes: 1 << 20, steps_per_checkpoint: 4 };
const NOW: Time = Time(1000);
/// A segment's header and each of its frames end in a hash of this length, which chains them together.
const LINK_BYTES: usize = 16;
const HEADER_BYTES: usize = 44;

/// A journal in a temporary directory, with direct access to its files.
struct Disk {
    _directory: tempfile::TempDir,
    path: Utf8PathBuf,
    limits: Limits,
}

impl Disk {
    fn new(limits: Limits) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(directory.path()).unwrap().join("journal");
        Self { _directory: directory, path, limits }
    }

    /// A journal whose baselines are larger than a segment's limit. It holds two decisions.
    fn with_large_state(limits: Limits) -> Self {
        let disk = Self::new(limits);
        let mut opened = disk.open();
        start_pane(&mut opened, "a", &"/long".repeat(1000));
        write_steps(&mut opened, 1);
        disk
    }

    /// Opens the journal as a starting daemon does.
    fn open(&self) -> Opened {
        Journal::open(&self.path, "build", self.limits).expect("the journal opens")
    }

    fn segment(&self, number: u32) -> Utf8PathBuf {
        self.path.join(format!("{number:08}.journal"))
    }

    fn read_segment(&self, number: u32) -> Vec<u8> {
        fs::read(self.segment(number)).unwrap()
    }

    fn counters(&self) -> Utf8PathBuf {
        self.path.with_extension("counters")
    }

    fn segments(&self) -> Vec<Utf8PathBuf> {
        let paths = self.path.read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path());
        let mut segments: Vec<_> = paths.filter(|path| path.extension() == Some("journal")).collect();
        segments.sort();
        segments
    }

    /// Makes every write fail, by putting a file where the journal's directory belongs.
    fn block_writes(&self) {
        fs::write(&self.path, "in the way").unwrap();
    }

    fn unblock_writes(&self) {
        fs::remove_file(&self.path).unwrap();
    }

    /// Appends a frame in the documented format, since the journal itself writes none that it cannot read.
    fn append_frame(&self, segment: u32, payload: &[u8]) {
        let mut bytes = self.read_segment(segment);
        let previous_link = &bytes[bytes.len() - LINK_BYTES..];
        let link = blake3::hash(&[previous_link, payload].concat());
        let length = payload.len() as u32;
        bytes.extend(length.to_le_bytes());
        bytes.extend((!length).to_le_bytes());
        bytes.extend(payload);
        bytes.extend(&link.as_bytes()[..LINK_BYTES]);
        fs::write(self.segment(segment), bytes).unwrap();
    }

    /// Appends garbage to the last segment, and then starts again and writes one step.
    fn restart_after_damage(&self) {
        let last = self.segments().pop().unwrap();
        let mut bytes = fs::read(&last).unwrap();
        bytes.extend([7; 40]);
        fs::write(&last, bytes).unwrap();

        let mut opened = self.open();
        assert!(opened.is_incomplete);
        write_steps(&mut opened, 1);
    }

    fn decision_numbers(&self) -> Vec<u64> {
        let mut numbers = Vec::new();
        let mut keep_number = |decision: Decision| {
            numbers.push(decision.n);
            Ok(())
        };
        journal::decisions(&self.path, &mut keep_number).expect("the journal is read");
        numbers
    }

    /// Whether a replay finds no damage and makes the recorded decisions.
    fn replays(&self) -> bool {
        command::run(&Options::default(), &self.path, &mut Vec::new(), &mut Vec::new()).expect("the journal is read")
    }
}

fn write_step(opened: &mut Opened, input: Input) {
    opened.journal.step(&mut opened.engine, Event { at: NOW, input });
    opened.journal.commit(&opened.engine);
}

/// Writes steps that each make one decision.
fn write_steps(opened: &mut Opened, count: usize) {
    for _ in 0..count {
        write_step(opened, Input::Warning("a step".into()));
    }
}

fn start_pane(opened: &mut Opened, name: &str, cwd: &str) {
    let report = Report::Started { pid: 1, cwd: cwd.into(), shows_keys: true };
    write_step(opened, Input::Host(HostEvent { pane: name.into(), holder: name.into(), n: 1, at: NOW, report }));
}

#[test]
fn a_checkpoint_spares_the_replay_and_is_disposable() {
    let disk = Disk::new(Limits { steps_per_checkpoint: 4, ..Limits::default() });
    let mut first = disk.open();
    write_steps(&mut first, 10);
    let steps_replayed = |opened: Opened| {
        assert_eq!(opened.engine, first.engine);
        assert!(opened.faults.is_empty(), "{:?}", opened.faults);
        opened.replayed
    };

    assert_eq!(steps_replayed(disk.open()), 2);
    assert_eq!(steps_replayed(Journal::open(&disk.path, "another build", disk.limits).unwrap()), 10);
    fs::write(disk.path.join("checkpoint"), [7; 200]).unwrap();
    assert_eq!(steps_replayed(disk.open()), 10);
}

#[test]
fn old_segments_go_and_the_rest_replays_alone() {
    let disk = Disk::new(SMALL);
    write_steps(&mut disk.open(), 60);
    let numbers = disk.decision_numbers();
    assert!(numbers[0] > 1);
    assert_eq!(numbers, Vec::from_iter(numbers[0]..=60));
    assert_eq!(disk.segments().len(), SMALL.segments);
    assert!(disk.replays());
    assert_eq!(disk.open().engine.decided(), 60);
}

#[test]
fn a_missing_segment_is_noticed() {
    let disk = Disk::new(SMALL);
    write_steps(&mut disk.open(), 20);
    fs::remove_file(disk.segment(2)).unwrap();
    assert!(!disk.replays());
}

#[test]
fn steps_that_could_not_be_written_are_written_later() {
    let disk = Disk::new(SMALL);
    disk.block_writes();
    let mut opened = disk.open();
    write_steps(&mut opened, 2);
    assert!(opened.journal.error().unwrap().starts_with("cannot write"));

    disk.unblock_writes();
    write_steps(&mut opened, 1);
    assert_eq!(opened.journal.error(), None);
    assert_eq!(disk.decision_numbers(), [1, 2, 3]);
}

#[test]
fn a_long_failure_loses_steps_and_not_the_state() {
    let disk = Disk::new(SMALL);
    disk.block_writes();
    let mut opened = disk.open();
    write_steps(&mut opened, 100);

    disk.unblock_writes();
    write_steps(&mut opened, 1);
    assert!(disk.decision_numbers().len() < 12);
    assert!(disk.replays());
    assert_eq!(disk.open().engine, opened.engine);
}

#[test]
fn a_cut_at_any_byte_of_the_last_frames_costs_only_what_was_cut() {
    let disk = Disk::new(Limits::default());
    let mut first = disk.open();
    let mut frame_ends = Vec::new();
    for _ in 0..4 {
        write_steps(&mut first, 1);
        frame_ends.push(disk.read_segment(1).len());
    }
    let whole = disk.read_segment(1);

    for cut in frame_ends[1]..whole.len() {
        // A power cut may leave NULs where data never arrived.
        for nuls in [0, 4096] {
            let mut bytes = whole[..cut].to_vec();
            bytes.resize(cut + nuls, 0);
            let whole_frames = frame_ends.iter().filter(|end| bytes.starts_with(&whole[..**end])).count();
            fs::write(disk.segment(1), &bytes).unwrap();
            // A torn frame was never announced, so it was never counted either.
            fs::remove_file(disk.counters()).unwrap();

            let mut opened = disk.open();
            assert!(!opened.is_incomplete);
            if bytes.len() == frame_ends[whole_frames - 1] {
                assert!(opened.faults.is_empty(), "at {cut}");
            } else {
                assert_eq!(opened.faults.len(), 1, "at {cut}");
                assert!(opened.faults[0].contains("torn"), "at {cut}");
            }
            write_steps(&mut opened, 1);
            assert_eq!(disk.decision_numbers(), Vec::from_iter(1..=whole_frames as u64 + 1));
            assert!(disk.replays());
        }
    }
}

#[test]
fn a_bit_flipped_in_any_byte_is_reported_and_costs_at_most_the_frames_that_it_touches() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 4);
    let whole = disk.read_segment(1);

    for offset in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[offset] ^= 1 << (offset % 8);
        // The last round may have gone on in a second segment.
        if disk.segment(2).exists() {
            fs::remove_file(disk.segment(2)).unwrap();
        }
        fs::write(disk.segment(1), &damaged).unwrap();
        fs::remove_file(disk.counters()).unwrap();

        let mut opened = disk.open();
        assert_eq!(opened.faults.len(), 1, "at {offset}");
        let is_taken_for_torn = opened.faults[0].contains("torn");
        assert_eq!(opened.is_incomplete, !is_taken_for_torn, "at {offset}");

        write_steps(&mut opened, 1);
        let numbers = disk.decision_numbers();
        assert!(numbers.len() >= 3, "at {offset}: {numbers:?}");
        assert!(numbers.is_sorted_by(|earlier, later| earlier < later), "at {offset}: {numbers:?}");
        if !is_taken_for_torn {
            assert_eq!(disk.read_segment(1), damaged, "a damaged segment is left as it is");
            assert!(!disk.replays());
        }
    }
}

#[test]
fn a_restart_with_a_large_baseline_goes_on_in_the_same_segment() {
    let disk = Disk::with_large_state(SMALL);
    for _ in 0..4 {
        write_steps(&mut disk.open(), 1);
    }
    assert_eq!(disk.segments().len(), 2);
    assert_eq!(disk.decision_numbers(), Vec::from_iter(1..=6));
}

#[test]
fn restarts_that_each_begin_a_segment_push_no_decision_out() {
    let disk = Disk::with_large_state(Limits { segment_bytes: 2000, ..SMALL });
    for _ in 0..10 {
        disk.restart_after_damage();
    }
    assert_eq!(disk.segments().len(), 12);
    assert_eq!(disk.decision_numbers(), Vec::from_iter(1..=12));
}

#[test]
fn baselines_cannot_fill_the_disk() {
    let disk = Disk::with_large_state(Limits { total_bytes: 20_000, ..SMALL });
    for _ in 0..10 {
        disk.restart_after_damage();
    }
    let total: u64 = disk.segments().iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!((10_000..=20_000).contains(&total), "{total}");
}

#[test]
fn decision_numbers_go_on_after_the_journal_is_lost() {
    let losses: [fn(&Disk); 4] = [
        |disk| fs::write(disk.segment(1), vec![0; 2000]).unwrap(),
        |disk| fs::write(disk.segment(1), "").unwrap(),
        |disk| fs::remove_dir_all(&disk.path).unwrap(),
        |disk| {
            // Only the checkpoint is left to show the loss.
            fs::remove_file(disk.segment(1)).unwrap();
            fs::remove_file(disk.counters()).unwrap();
        },
    ];
    for lose_journal in losses {
        let disk = Disk::new(Limits { steps_per_checkpoint: 5, ..Limits::default() });
        write_steps(&mut disk.open(), 5);
        lose_journal(&disk);

        let mut opened = disk.open();
        assert!(opened.is_incomplete);
        assert!(opened.faults.iter().any(|fault| fault.contains("lost 5 announced")), "{:?}", opened.faults);
        write_steps(&mut opened, 1);
        assert_eq!(disk.decision_numbers(), [6]);
        assert!(!disk.open().is_incomplete);
    }
}

#[test]
fn decision_numbers_go_on_after_steps_that_were_never_written() {
    let disk = Disk::new(SMALL);
    disk.block_writes();
    for announced in [0, 7, 14] {
        let mut opened = disk.open();
        assert_eq!(opened.engine.decided(), announced);
        assert_eq!(opened.is_incomplete, announced > 0);
        write_steps(&mut opened, 7);
    }
}

#[test]
fn a_torn_slot_of_the_counters_leaves_the_other() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 6);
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
    // The pane's count of turns outlasts a daemon that never sees the pane.
    write_steps(&mut disk.open(), 1);
    let mut opened = disk.open();
    start_pane(&mut opened, "api", "/");
    start_pane(&mut opened, "other", "/");

    let turns: Vec<_> = disk.open().engine.views().iter().map(|pane| pane.turns).collect();
    assert_eq!(turns, [2, 0]);
    assert_eq!(disk.decision_numbers(), [10, 11, 12]);
    assert!(disk.replays());
}

#[test]
fn steps_in_a_reserve_of_version_1_are_taken_and_appended_once() {
    let disk = Disk::new(Limits::default());
    let mut first = disk.open();
    write_steps(&mut first, 2);
    let written = disk.read_segment(1).len();
    write_steps(&mut first, 3);
    let whole = disk.read_segment(1);

    // The reserve has its version, the link that its frames follow, those frames, and unused room.
    let mut reserve = 1u32.to_le_bytes().to_vec();
    reserve.extend(&whole[written - LINK_BYTES..]);
    reserve.extend([0; 99]);
    fs::write(disk.path.join("reserve"), reserve).unwrap();

    // A failed write may have stored some of its frames in the segment too.
    for cut in [written, written + 20, whole.len() - 20, whole.len()] {
        fs::write(disk.segment(1), &whole[..cut]).unwrap();
        let mut opened = disk.open();
        assert_eq!(opened.engine, first.engine, "at {cut}");
        assert!(!opened.is_incomplete, "at {cut}");
        opened.journal.commit(&opened.engine);
        assert_eq!(disk.read_segment(1), whole);
    }
}

#[test]
fn a_baseline_that_does_not_parse_is_damage() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 3);
    fs::write(disk.segment(2), &disk.read_segment(1)[..HEADER_BYTES]).unwrap();
    // A baseline whose state is the text `junk`.
    disk.append_frame(2, b"\0\x02\0\x04junk");

    let mut opened = disk.open();
    assert!(opened.is_incomplete);
    assert_eq!(opened.faults.len(), 1);
    assert!(opened.faults[0].contains("baseline"), "{:?}", opened.faults);
    write_steps(&mut opened, 1);
    assert_eq!(disk.decision_numbers(), [1, 2, 3, 4]);
    assert!(!disk.replays());
}

#[test]
fn a_later_version_is_refused() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 1);
    let mut header = b"PANEWARD".to_vec();
    header.extend((journal::VERSION + 1).to_le_bytes());
    header.extend([0; LINK_BYTES]);
    let link = blake3::hash(&header);
    header.extend(&link.as_bytes()[..LINK_BYTES]);
    fs::write(disk.segment(2), header).unwrap();
    assert!(matches!(Journal::open(&disk.path, "build", disk.limits), Err(paneward_replay::Error::TooNew { .. })));
}

#[test]
fn decisions_that_do_not_parse_are_a_fault_to_every_reader() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 1);
    // A tick at time 0, with the decisions `{}` and `?`.
    disk.append_frame(1, b"\x01\0\0\x02\x02{}\x01?");

    let exporting = paneward_replay::record::export(
        paneward_replay::Source::Journal(&disk.path),
        &disk.path.with_file_name("corpus"),
        None,
    )
    .unwrap();
    let listing = journal::decisions(&disk.path, &mut |_| Ok(())).unwrap();
    for faults in [listing, exporting.faults, disk.open().faults] {
        assert_eq!(faults.len(), 1, "{faults:?}");
        assert!(faults[0].starts_with("skipped 2 decisions"), "{faults:?}");
    }
    assert!(!disk.replays());
}

#[test]
fn a_stretch_under_older_rules_is_told_from_its_record_and_fails_no_replay() {
    let replays_under = |rules: u32| {
        let disk = Disk::new(Limits::default());
        write_steps(&mut disk.open(), 1);
        fs::write(disk.segment(1), &disk.read_segment(1)[..HEADER_BYTES]).unwrap();
        // A baseline with a blank state, and then a tick at time 0 that has led to a warning.
        disk.append_frame(1, &[0, rules as u8, 0, 2, b'{', b'}']);
        let decision = br#"{"n":1,"at":"1970-01-01T00:00:00Z","kind":"warning","reason":"of old"}"#;
        disk.append_frame(1, &[&[1, 0, 0, 1, decision.len() as u8], &decision[..]].concat());
        write_steps(&mut disk.open(), 1);

        let mut story = Vec::new();
        let ok = command::run(&Options::default(), &disk.path, &mut story, &mut Vec::new()).unwrap();
        let story = String::from_utf8(story).unwrap();
        assert!(story.contains("#1 warning: of old") && story.contains("→ #2 warning: a step"), "{story}");
        ok
    };
    assert!(replays_under(paneward_engine::RULES_VERSION - 1));
    assert!(!replays_under(paneward_engine::RULES_VERSION));
}

#[test]
fn the_corpus_of_a_damaged_journal_says_where_it_is_cut_short() {
    let disk = Disk::new(Limits::default());
    write_steps(&mut disk.open(), 2);
    disk.restart_after_damage();
    for anonymize in [false, true] {
        let out = disk.path.with_file_name(format!("corpus-{anonymize}"));
        let options = paneward_replay::record::Options { out: out.clone(), anonymize, ..Default::default() };
        paneward_replay::record::record(&options, &disk.path).unwrap();

        let (mut story, mut notes) = (Vec::new(), Vec::new());
        assert!(
            command::run(&Options { dir: Some(out), ..Options::default() }, &disk.path, &mut story, &mut notes)
                .unwrap()
        );
        let story = String::from_utf8(story).unwrap();
        assert!(story.contains("Events are missing here: the journal is damaged"), "{story}");
        assert_eq!(story.contains(disk.path.as_str()), !anonymize);
        assert!(String::from_utf8(notes).unwrap().contains("events are missing at line 4"));
    }
}

#[test]
fn lines_after_any_number_are_the_decisions_that_follow_it_whatever_is_damaged() {
    let disk = Disk::new(Limits { segments: 100, ..SMALL });
    write_steps(&mut disk.open(), 300);
    let numbers_after = |after| {
        let mut reader = DecisionLines::after(&disk.path, after).unwrap();
        let batches = std::iter::repeat_with(|| reader.next_batch().unwrap()).take_while(|batch| !batch.is_empty());
        batches.flatten().map(|line| serde_json::from_str::<Decision>(&line.json).unwrap().n).collect::<Vec<_>>()
    };
    for after in [0, 1, 17, 299, 300, 301] {
        assert_eq!(numbers_after(after), Vec::from_iter(after + 1..=300));
    }

    let whole = disk.read_segment(2);
    for offset in (0..whole.len()).step_by(37) {
        let mut flipped = whole.clone();
        flipped[offset] ^= 1;
        for damaged in [&flipped[..], &whole[..offset]] {
            fs::write(disk.segment(2), damaged).unwrap();
            assert_eq!(numbers_after(1), disk.decision_numbers()[1..], "at byte {offset}");
        }
    }
}
