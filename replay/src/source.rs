//! A recording to read: the journal or a corpus.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{Input, PaneName, Time};

use crate::{Entry, Error, corpus, journal};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Journal(&'a Utf8Path),
    Corpus(&'a Utf8Path),
}

/// What a recording covers.
#[derive(Default)]
pub(crate) struct Outline {
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub panes: BTreeSet<PaneName>,
}

impl Source<'_> {
    /// Fails if there is no such recording.
    pub(crate) fn require(self) -> Result<(), Error> {
        match self {
            Self::Journal(directory) if !directory.exists() => Err(Error::NothingRecorded),
            Self::Corpus(directory) if !directory.join(corpus::EVENTS).exists() => {
                Err(Error::NotACorpus(directory.join(corpus::EVENTS)))
            }
            _ => Ok(()),
        }
    }

    /// Visits each entry with its number, until the visitor breaks off.
    ///
    /// In a corpus the number is the entry's line. In the journal it is the line that `record` would give it.
    pub(crate) fn visit(
        self,
        mut visit: impl FnMut(u64, Entry) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        self.require()?;
        match self {
            Self::Corpus(directory) => corpus::numbered_entries(directory, visit),
            Self::Journal(directory) => {
                let mut lines = 0;
                journal::entries_until(directory, &mut |entry| {
                    let number = lines + 1;
                    // The rules are on the line of the state that follows them.
                    if !matches!(entry, Entry::Rules(_)) {
                        lines += 1;
                    }
                    visit(number, entry)
                })
            }
        }
    }

    /// Reads the whole recording, without replaying it.
    pub(crate) fn outline(self) -> Result<Outline, Error> {
        let mut outline = Outline::default();
        self.visit(|_number, entry| {
            match entry {
                Entry::State(state) => outline.panes.extend(state.views().into_iter().map(|view| view.name)),
                Entry::Step(event, _) => {
                    outline.first.get_or_insert(event.at);
                    outline.last = outline.last.max(Some(event.at));
                    outline.panes.extend(match event.input {
                        Input::Host(report) => Some(report.pane),
                        Input::RecordFound(record) => Some(record.pane),
                        _ => None,
                    });
                }
                _ => {}
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(outline)
    }
}

impl Outline {
    pub(crate) fn require_pane(&self, name: &PaneName) -> Result<(), Error> {
        if self.panes.contains(name) {
            return Ok(());
        }
        Err(Error::UnknownPane { name: name.to_string(), known: self.panes.iter().map(PaneName::to_string).collect() })
    }
}
