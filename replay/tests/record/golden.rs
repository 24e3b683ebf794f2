//! Every version of every stored format still opens. Each golden file is as a release wrote it, and is never rewritten.

use std::process::{Command, Output};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::verify::{SNAPSHOT_VERSION, Snapshot};
use paneward_engine::{Engine, STATE_VERSION};
use paneward_replay::journal::{self, Journal, Limits};
use paneward_replay::{Entry, Error, corpus, snapshot};
use serde_json::Value;

fn golden(format: &str, version: u32) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{format}-{version}"))
}

fn golden_snapshot(version: u32) -> Snapshot {
    snapshot::read(&golden("snapshot", version).with_extension("json")).expect("the snapshot opens")
}

/// A visitor of entries that adds a line for each: a starting state's panes, an event, or a message.
fn describe_into(lines: &mut Vec<String>) -> impl FnMut(Entry) -> Result<(), Error> {
    |entry| {
        lines.push(match entry {
            Entry::State(state) => format!("{:?}", state.snapshot()),
            Entry::Step(event, _) => format!("{event:?}"),
            Entry::Note(text) | Entry::Fault(text) | Entry::Warning(text) => text,
            Entry::Rules(_) => return Ok(()),
        });
        Ok(())
    }
}

/// Each golden corpus is the export of the golden journal, so each format checks the other.
#[test]
fn every_journal_and_corpus_opens_whole() {
    let versions = [(1, 1), (1, 2)];
    assert_eq!(versions.last(), Some(&(journal::VERSION, corpus::VERSION)), "pair the new version with an export");
    for (journal_version, corpus_version) in versions {
        let journal_path = golden("journal", journal_version);
        let corpus_path = golden("corpus", corpus_version);

        let mut journal_entries = Vec::new();
        let mut corpus_entries = Vec::new();
        journal::entries(&journal_path, &mut describe_into(&mut journal_entries)).unwrap();
        corpus::entries(&corpus_path, &mut describe_into(&mut corpus_entries)).unwrap();
        assert!(journal_entries.len() > 50);
        assert_eq!(journal_entries, corpus_entries);

        let mut journal_decisions = Vec::new();
        let mut keep_decision = |decision| {
            journal_decisions.push(decision);
            Ok(())
        };
        let faults = journal::decisions(&journal_path, &mut keep_decision).unwrap();
        assert!(faults.is_empty(), "{faults:?}");
        let corpus_decisions: Vec<_> = corpus::decisions(&corpus_path).unwrap().map(Result::unwrap).collect();
        assert_eq!(journal_decisions, corpus_decisions);
    }
}

#[test]
fn a_daemon_takes_up_every_journal_where_it_ended() {
    let identities = |snapshot: Snapshot| -> Vec<_> {
        snapshot.panes.into_iter().map(|pane| (pane.name, pane.agent, pane.session, pane.running)).collect()
    };
    for version in 1..=journal::VERSION {
        // Opening a journal may write to it, so the test opens a copy.
        let copy = tempfile::tempdir().unwrap();
        for segment in golden("journal", version).read_dir().unwrap().flatten() {
            std::fs::copy(segment.path(), copy.path().join(segment.file_name())).unwrap();
        }
        let opened = Journal::open(copy.path().try_into().unwrap(), "build", Limits::default()).unwrap();
        assert!(opened.faults.is_empty(), "{:?}", opened.faults);
        assert_eq!(identities(opened.engine.snapshot()), identities(golden_snapshot(version)));
    }
}

/// Flags of version 1 whose rules are gone: a count may no longer fall after a command, and a full index is filed as a
/// loss when it happens.
const FIELDS_WITHOUT_A_RULE: [&str; 2] = [".history.follows_command", ".index.has_overflowed"];

/// Adds the path of each value in `stored` that is missing or different in `rewritten`.
fn find_lost_values(stored: &Value, rewritten: &Value, path: &str, lost: &mut Vec<String>) {
    match stored {
        Value::Object(members) => {
            for (key, value) in members {
                find_lost_values(value, &rewritten[key], &format!("{path}.{key}"), lost);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_lost_values(item, &rewritten[index], &format!("{path}[{index}]"), lost);
            }
        }
        _ if stored != rewritten => lost.push(path.to_owned()),
        _ => {}
    }
}

/// Each golden file has states from simulated worlds, chosen so that every field that those reach is set in some state.
#[test]
fn every_state_opens_with_all_its_values() {
    for version in 1..=STATE_VERSION {
        let states = std::fs::read_to_string(golden("state", version).with_extension("jsonl")).unwrap();
        assert!(states.lines().count() > 5);
        for state in states.lines() {
            let engine: Engine = serde_json::from_str(state).unwrap();
            let mut stored: Value = serde_json::from_str(state).unwrap();
            stored["version"] = STATE_VERSION.into();

            let mut lost = Vec::new();
            find_lost_values(&stored, &serde_json::to_value(&engine).unwrap(), "", &mut lost);
            lost.retain(|path| !FIELDS_WITHOUT_A_RULE.iter().any(|field| path.ends_with(field)));
            assert_eq!(lost, [""; 0], "version {version}");
        }
    }
}

#[test]
fn a_state_of_a_later_release_is_refused() {
    let state = format!(r#"{{"version":{}}}"#, STATE_VERSION + 1);
    let error = serde_json::from_str::<Engine>(&state).unwrap_err();
    assert!(error.to_string().contains("upgrade paneward"), "{error}");
}

#[test]
fn every_snapshot_opens() {
    for version in 1..=SNAPSHOT_VERSION {
        let panes = golden_snapshot(version).panes;
        assert!(panes.iter().any(|pane| pane.session.is_some() && pane.evidence.is_some()));
    }
}

fn run_replay(directory: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_replay")).arg(directory).output().unwrap()
}

#[test]
fn the_replay_binary_tells_a_corpus_and_refuses_anything_else() {
    let story = run_replay("../corpus/incident-2026-07-25");
    assert!(story.status.success(), "{story:?}");
    assert!(String::from_utf8_lossy(&story.stdout).contains("UNRECOVERABLE FROM SNAPSHOTS"));
    assert_eq!(run_replay("src").status.code(), Some(2));
}
