//! Writing a corpus's files, which appear only once they are whole.

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Engine, Event};
use paneward_support::files::AtomicFile;
use paneward_support::text::to_json;
use serde::Serialize;

use super::format::{DECISIONS, EVENTS, Header};
use crate::{Entry, Error};

/// One of a corpus's files, while it is being written.
pub(crate) struct JsonLinesFile {
    path: Utf8PathBuf,
    file: AtomicFile,
}

impl JsonLinesFile {
    pub(crate) fn create(path: Utf8PathBuf) -> Result<Self, Error> {
        let file = AtomicFile::new(&path).map_err(Error::io("write", &path))?;
        Ok(Self { path, file })
    }

    pub(crate) fn write(&mut self, value: &impl Serialize) -> Result<(), Error> {
        writeln!(self.file, "{}", to_json(value)).map_err(Error::io("write", &self.path))
    }

    pub(crate) fn commit(self) -> Result<(), Error> {
        self.file.commit().map_err(Error::io("write", &self.path))?;
        Ok(())
    }
}

/// Both files of a new corpus.
pub(super) struct CorpusFiles {
    pub events: JsonLinesFile,
    pub decisions: JsonLinesFile,
}

impl CorpusFiles {
    pub(super) fn create(directory: &Utf8Path) -> Result<Self, Error> {
        if directory.join(EVENTS).exists() {
            return Err(Error::Exists(directory.to_owned()));
        }
        std::fs::create_dir_all(directory).map_err(Error::io("create", directory))?;
        Ok(Self {
            events: JsonLinesFile::create(directory.join(EVENTS))?,
            decisions: JsonLinesFile::create(directory.join(DECISIONS))?,
        })
    }

    /// The events are committed last, because their file is what makes a directory a corpus.
    pub(super) fn commit(self) -> Result<(), Error> {
        self.decisions.commit()?;
        self.events.commit()
    }
}

/// Writes a corpus event by event, with what a fresh engine decides.
pub struct Recorder {
    engine: Engine,
    files: CorpusFiles,
}

impl Recorder {
    pub fn create(directory: &Utf8Path, state: Engine) -> Result<Self, Error> {
        let mut files = CorpusFiles::create(directory)?;
        files.events.write(&Header::new(&state))?;
        Ok(Self { engine: state, files })
    }

    pub fn step(&mut self, event: Event) -> Result<(), Error> {
        self.files.events.write(&event)?;
        for decision in self.engine.step(event).decisions {
            self.files.decisions.write(&decision)?;
        }
        Ok(())
    }

    /// Records that the engine starts again from this state.
    pub(crate) fn restart(&mut self, state: Engine) -> Result<(), Error> {
        self.engine = state;
        self.files.events.write(&Header::new(&self.engine))
    }

    /// Records any entry. A step's own decisions are ignored, and a fault becomes a note.
    pub(crate) fn take(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::State(state) => self.restart(*state),
            Entry::Step(event, _) => self.step(event),
            Entry::Note(note) | Entry::Fault(note) => self.files.events.write(&serde_json::json!({ "note": note })),
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.files.commit()
    }
}
