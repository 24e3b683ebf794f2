//! Writing a corpus's files, which appear only once they are whole.

use std::io::{self, BufRead, BufReader, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Engine, Event, RULES_VERSION};
use paneward_support::files::{AtomicFile, open_regular};
use paneward_support::text::to_json;
use serde::Serialize;

use super::format::{DECISIONS, EVENTS, Header, Note};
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
pub(crate) struct CorpusFiles {
    pub events: JsonLinesFile,
    pub decisions: JsonLinesFile,
}

impl CorpusFiles {
    pub(crate) fn create(directory: &Utf8Path) -> Result<Self, Error> {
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
    pub(crate) fn commit(self) -> Result<(), Error> {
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
        files.events.write(&Header::new(&state, Some(RULES_VERSION)))?;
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
        self.files.events.write(&Header::new(&self.engine, Some(RULES_VERSION)))
    }

    /// Records any entry. A step's own decisions are ignored, and a fault becomes a note.
    pub(crate) fn take(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::State(state) => self.restart(*state),
            Entry::Step(event, _) => self.step(event),
            Entry::Note(note) | Entry::Fault(note) => self.files.events.write(&Note { note }),
            Entry::Rules(_) | Entry::Warning(_) => Ok(()),
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.files.commit()
    }
}

/// Has each header that names its rules name today's. Every other line stays as it is.
pub(crate) fn name_present_rules(directory: &Utf8Path) -> Result<(), Error> {
    let path = directory.join(EVENTS);
    let rewrite = || -> io::Result<()> {
        let mut file = AtomicFile::new(&path)?;
        for line in BufReader::new(open_regular(&path)?).lines() {
            let mut line = line?;
            if line.contains("\"rules\"")
                && let Ok(mut header) = serde_json::from_str::<serde_json::Value>(line.trim_start_matches('\u{feff}'))
                && let Some(rules) = header.get_mut("rules")
            {
                *rules = RULES_VERSION.into();
                line = to_json(&header);
            }
            writeln!(file, "{line}")?;
        }
        file.commit().map(drop)
    };
    rewrite().map_err(Error::io("write", &path))
}
