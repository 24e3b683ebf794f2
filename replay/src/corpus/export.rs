//! Copying the journal, or another corpus, into a new corpus.

use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event, Time};

use super::format::{Gap, Header, Note};
use super::reading::decisions;
use super::writing::CorpusFiles;
use crate::{Entry, Error};

#[derive(Default)]
pub struct Exported {
    pub events: u64,
    pub decisions: u64,
    /// The parts of the journal that could not be read. The corpus says where they were.
    pub faults: Vec<String>,
}

/// Writes the entries from `since` on, starting with the engine's state at that time.
pub(crate) struct Exporter {
    files: CorpusFiles,
    since: Option<Time>,
    rules: Option<u32>,
    /// The state that the next exported event starts from. `None` once it has been written.
    starting_state: Option<Box<Engine>>,
    /// The gaps and notes that come after that state.
    waiting: Vec<Entry>,
    exported: Exported,
}

impl Exporter {
    pub(crate) fn new(directory: &Utf8Path, since: Option<Time>) -> Result<Self, Error> {
        let files = CorpusFiles::create(directory)?;
        let starting_state = Some(Box::default());
        Ok(Self { files, since, rules: None, starting_state, waiting: Vec::new(), exported: Exported::default() })
    }

    pub(crate) fn add(&mut self, entry: Entry) -> Result<ControlFlow<()>, Error> {
        match entry {
            Entry::Rules(rules) => self.rules = Some(rules),
            Entry::State(state) => self.starting_state = Some(state),
            Entry::Step(event, decisions) => self.add_step(event, &decisions)?,
            Entry::Warning(warning) => self.exported.faults.push(warning),
            Entry::Fault(_) | Entry::Note(_) => {
                if let Entry::Fault(fault) = &entry {
                    self.exported.faults.push(fault.clone());
                }
                self.waiting.push(entry);
                if self.starting_state.is_none() {
                    self.write_waiting()?;
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn add_step(&mut self, event: Event, decisions: &[Decision]) -> Result<(), Error> {
        // An event before `since` is folded into the starting state.
        let is_too_early = self.since.is_some_and(|since| event.at < since);
        if is_too_early && let Some(state) = &mut self.starting_state {
            state.step(event);
            decisions.iter().for_each(|decision| state.honour(decision));
            self.waiting.clear();
            return Ok(());
        }

        self.write_waiting()?;
        self.files.events.write(&event)?;
        self.exported.events += 1;
        decisions.iter().try_for_each(|decision| self.add_decision(decision))
    }

    pub(crate) fn add_decision(&mut self, decision: &Decision) -> Result<(), Error> {
        self.exported.decisions += 1;
        self.files.decisions.write(decision)
    }

    /// A corpus's steps come without their decisions.
    pub(crate) fn add_decisions_of(&mut self, corpus: &Utf8Path) -> Result<(), Error> {
        for decision in decisions(corpus)? {
            let decision = decision?;
            if self.since.is_none_or(|since| decision.at >= since) {
                self.add_decision(&decision)?;
            }
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> Result<(), Error> {
        if let Some(state) = self.starting_state.take() {
            self.files.events.write(&Header::new(&state, self.rules))?;
        }
        for entry in std::mem::take(&mut self.waiting) {
            match entry {
                Entry::Fault(gap) => self.files.events.write(&Gap { gap })?,
                Entry::Note(note) => self.files.events.write(&Note { note })?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Exported, Error> {
        self.write_waiting()?;
        self.files.commit()?;
        Ok(self.exported)
    }
}
