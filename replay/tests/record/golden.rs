//! A file of each stored format and version, as a release wrote it. None of them is ever rewritten.

use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::verify::SNAPSHOT_VERSION;
use paneward_replay::journal::{self, Journal, Limits};
use paneward_replay::{Entry, Error, corpus, snapshot};

fn golden(format: &str, version: u32) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{format}-{version}"))
}

/// Each starting state's panes, and each event.
fn contents(read: impl FnOnce(&mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut note = |entry| {
        lines.push(match entry {
            Entry::State(state) => format!("{:?}", state.snapshot()),
            Entry::Step(event, _) => format!("{event:?}"),
            Entry::Note(text) | Entry::Fault(text) => text,
        });
        Ok(())
    };
    read(&mut note).expect("it opens");
    lines
}

/// Each golden corpus is the export of the golden journal, so each format checks the other.
#[test]
fn every_journal_and_corpus_opens_whole() {
    assert_eq!(journal::VERSION, corpus::VERSION, "pair the new version with an export");
    for version in 1..=journal::VERSION {
        let (from_journal, from_corpus) = (golden("journal", version), golden("corpus", version));
        let events = contents(|visit| journal::entries(&from_journal, visit));
        assert!(events.len() > 50);
        assert_eq!(events, contents(|visit| corpus::entries(&from_corpus, visit)));

        let mut exported = corpus::decisions(&from_corpus).unwrap();
        let mut compare = |decision| exported.next().transpose().map(|exported| assert_eq!(Some(decision), exported));
        assert_eq!(journal::decisions(&from_journal, &mut compare).unwrap(), [""; 0]);
        assert!(exported.next().is_none());
    }
}

#[test]
fn a_daemon_takes_up_every_journal_where_it_ended() {
    for version in 1..=journal::VERSION {
        let copy = tempfile::tempdir().unwrap();
        for segment in golden("journal", version).read_dir().unwrap().flatten() {
            std::fs::copy(segment.path(), copy.path().join(segment.file_name())).unwrap();
        }
        let opened = Journal::open(copy.path().try_into().unwrap(), "build", Limits::default()).unwrap();
        let captured = snapshot::read(&golden("snapshot", version).with_extension("json")).unwrap();
        let identities = |snapshot: paneward_engine::verify::Snapshot| -> Vec<_> {
            snapshot.panes.into_iter().map(|pane| (pane.name, pane.agent, pane.session, pane.running)).collect()
        };
        assert_eq!((identities(opened.engine.snapshot()), opened.faults), (identities(captured), vec![]));
    }
}

#[test]
fn every_snapshot_opens() {
    for version in 1..=SNAPSHOT_VERSION {
        let panes = snapshot::read(&golden("snapshot", version).with_extension("json")).unwrap().panes;
        assert!(panes.iter().any(|pane| pane.session.is_some() && pane.evidence.is_some()));
    }
}

#[test]
fn the_replay_binary_tells_a_corpus_and_refuses_anything_else() {
    let replay = |dir: &str| Command::new(env!("CARGO_BIN_EXE_replay")).arg(dir).output().unwrap();
    let told = replay("../corpus/incident-2026-07-25");
    assert!(told.status.success() && String::from_utf8_lossy(&told.stdout).contains("UNRECOVERABLE FROM SNAPSHOTS"));
    assert_eq!(replay("src").status.code(), Some(2));
}
