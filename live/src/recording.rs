//! Writing a corpus that replays, from the journal or from the reading of a ledger.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::ledger::{Entry, MAX_REPLAYED_ENTRIES};
use paneward_engine::{Engine, Event, Input, Time};
use paneward_replay::anonymize::anonymize;
use paneward_replay::corpus::{self, Exported, Recorder};

use crate::ledger::LedgerFile;
use crate::{Error, StateDir};

/// Exports the journal from `since` on, or all of it.
pub fn export(state: &StateDir, directory: &Utf8Path, since: Option<Time>) -> Result<Exported, Error> {
    Ok(corpus::export(&state.journal(), directory, since)?)
}

/// Like [`export`], with paths, pane names and branches replaced.
pub fn export_anonymized(state: &StateDir, directory: &Utf8Path, since: Option<Time>) -> Result<Exported, Error> {
    let temporary = tempfile::tempdir().map_err(Error::io("write a temporary corpus"))?;
    let original = Utf8PathBuf::from(temporary.path().to_string_lossy().as_ref());
    let exported = export(state, &original, since)?;
    anonymize(&original, directory)?;
    Ok(exported)
}

/// Reads the ledger at `path`, and writes that reading as a corpus in `directory`.
pub fn read_and_record_ledger(path: &Utf8Path, directory: &Utf8Path) -> Result<LedgerFile, Error> {
    let mut recorder = Recorder::create(directory, Engine::default())?;
    let mut entries = 0;
    let mut record_entry = |entry: &Entry| {
        entries += 1;
        if entries > MAX_REPLAYED_ENTRIES {
            let problem =
                format!("{path} has more than {MAX_REPLAYED_ENTRIES} records, which is the limit of a corpus");
            return Err(Error::failed(problem, "read it without --record, or record a part of it"));
        }
        recorder.step(untimed(Input::LedgerLine(entry.into())))?;
        Ok(())
    };
    let file = LedgerFile::read(path, Some(&mut record_entry))?;
    recorder.step(untimed(Input::LedgerEnded))?;
    recorder.finish()?;
    Ok(file)
}

/// The reading of a ledger does not depend on the time, so its corpus is the same on every run.
fn untimed(input: Input) -> Event {
    Event { at: Time::default(), input }
}
