//! Exporting the journal as a corpus.

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event, Time};

use super::format::{EVENTS, Header};
use super::writing::CorpusFiles;
use crate::{Entry, Error, journal};

#[derive(Default)]
pub struct Exported {
    pub events: u64,
    pub decisions: u64,
    /// The parts of the journal that could not be read.
    pub faults: Vec<String>,
}

/// Exports the journal from `since` on, starting with the engine's state at that time.
pub fn export(journal: &Utf8Path, directory: &Utf8Path, since: Option<Time>) -> Result<Exported, Error> {
    if !journal.exists() && !directory.join(EVENTS).exists() {
        return Err(Error::NothingRecorded);
    }
    let mut exporter = Exporter {
        files: CorpusFiles::create(directory)?,
        since,
        starting_state: Some(Box::default()),
        exported: Exported::default(),
    };
    journal::entries(journal, &mut |entry| exporter.add(entry))?;
    exporter.write_starting_state()?;
    exporter.files.commit()?;
    Ok(exporter.exported)
}

struct Exporter {
    files: CorpusFiles,
    since: Option<Time>,
    /// The state that the next exported event starts from. `None` once it has been written.
    starting_state: Option<Box<Engine>>,
    exported: Exported,
}

impl Exporter {
    fn add(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::State(state) => self.starting_state = Some(state),
            Entry::Step(event, decisions) => self.add_step(event, &decisions)?,
            Entry::Fault(fault) => self.exported.faults.push(fault),
            Entry::Note(_) => {}
        }
        Ok(())
    }

    fn add_step(&mut self, event: Event, decisions: &[Decision]) -> Result<(), Error> {
        // An event before `since` is folded into the starting state.
        let is_too_early = self.since.is_some_and(|since| event.at < since);
        if is_too_early && let Some(state) = &mut self.starting_state {
            state.step(event);
            return Ok(());
        }

        self.write_starting_state()?;
        self.files.events.write(&event)?;
        for decision in decisions {
            self.files.decisions.write(decision)?;
        }
        self.exported.events += 1;
        self.exported.decisions += decisions.len() as u64;
        Ok(())
    }

    fn write_starting_state(&mut self) -> Result<(), Error> {
        match self.starting_state.take() {
            Some(state) => self.files.events.write(&Header::new(&state)),
            None => Ok(()),
        }
    }
}
