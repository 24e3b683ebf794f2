//! Writing the reading of a ledger as a corpus that replays.

use camino::Utf8Path;
use paneward_engine::ledger::{Entry, MAX_REPLAYED_ENTRIES};
use paneward_engine::{Engine, Event, Input, Time};
use paneward_replay::corpus::Recorder;

use crate::Error;
use crate::ledger::LedgerFile;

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
