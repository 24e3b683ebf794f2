//! A corpus: a recording as two JSONL files that a person can read, edit and review in a diff.

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Engine, Event, Input, Time};
use paneward_support::files::Draft;
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use crate::lines::{self, Origin};
use crate::{Entry, Error, fast_event_parser, journal};

pub const VERSION: u32 = 1;
pub const EVENTS: &str = "events.jsonl";
pub const DECISIONS: &str = "decisions.jsonl";
const NO_HEADER: &str = r#"a corpus starts with a line such as {"corpus":1}"#;

/// A line of `events.jsonl`: a starting state, an event or a note.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    corpus: Option<u32>,
    state: Option<Box<Engine>>,
    at: Option<Time>,
    input: Option<Input>,
    note: Option<String>,
}

impl Line {
    fn into_entry(self, is_first: bool, origin: &Origin) -> Result<Entry, Error> {
        match self {
            Self { corpus: Some(version), .. } if version > VERSION => {
                Err(Error::TooNew { path: origin.path.to_owned(), version })
            }
            Self { corpus: Some(_), state, at: None, input: None, .. } => Ok(Entry::State(state.unwrap_or_default())),
            _ if is_first => Err(origin.malformed(NO_HEADER)),
            Self { at: Some(at), input: Some(input), corpus: None, state: None, note: None } => {
                Ok(Entry::Step(Event { at, input }, Vec::new()))
            }
            Self { note: Some(note), at: None, input: None, state: None, .. } => Ok(Entry::Note(note)),
            _ => Err(origin.malformed("a line has either `at` and `input`, or `note`, or `corpus`")),
        }
    }
}

/// Visits a corpus's inputs. Its decisions are a stream of their own, so each step comes with none.
pub fn entries(directory: &Utf8Path, visit: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    let path = directory.join(EVENTS);
    let mut is_first = true;
    let mut entries = lines::read(path.clone(), move |text, origin| match fast_event_parser::from_str(text) {
        Some(event) if !is_first => Ok(Entry::Step(event, Vec::new())),
        _ => origin.parse::<Line>(text)?.into_entry(std::mem::take(&mut is_first), origin),
    })?;
    visit(entries.next().unwrap_or_else(|| Err(Origin { path: &path, line: 1 }.malformed(NO_HEADER)))?)?;
    entries.try_for_each(|entry| visit(entry?))
}

pub type Decisions = Box<dyn Iterator<Item = Result<Decision, Error>>>;

pub fn decisions(directory: &Utf8Path) -> Result<Decisions, Error> {
    Ok(Box::new(lines::read(directory.join(DECISIONS), |text, origin| origin.parse(text))?))
}

/// One of a corpus's files, which appears only when it is whole.
pub(crate) struct Output(Utf8PathBuf, Draft);

impl Output {
    pub(crate) fn create(path: Utf8PathBuf) -> Result<Self, Error> {
        let draft = Draft::new(&path).map_err(Error::io("write", &path))?;
        Ok(Self(path, draft))
    }

    pub(crate) fn write(&mut self, value: &impl Serialize) -> Result<(), Error> {
        writeln!(self.1, "{}", to_json(value)).map_err(Error::io("write", &self.0))
    }

    pub(crate) fn commit(self) -> Result<(), Error> {
        self.1.commit().map(drop).map_err(Error::io("write", &self.0))
    }
}

/// Writes a corpus event by event, with what a fresh engine decides.
pub struct Recorder {
    engine: Engine,
    events: Output,
    decisions: Output,
}

impl Recorder {
    pub fn create(directory: &Utf8Path, state: Engine) -> Result<Self, Error> {
        let (mut events, decisions) = create(directory)?;
        events.write(&Header { corpus: VERSION, state: &state })?;
        Ok(Self { engine: state, events, decisions })
    }

    pub fn step(&mut self, event: Event) -> Result<(), Error> {
        self.events.write(&event)?;
        self.engine.step(event).decisions.iter().try_for_each(|decision| self.decisions.write(decision))
    }

    pub(crate) fn take(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::State(state) => {
                self.engine = *state;
                self.events.write(&Header { corpus: VERSION, state: &self.engine })
            }
            Entry::Step(event, _) => self.step(event),
            Entry::Note(note) | Entry::Fault(note) => self.events.write(&serde_json::json!({ "note": note })),
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.decisions.commit()?;
        self.events.commit()
    }
}

#[derive(Serialize)]
struct Header<'a> {
    corpus: u32,
    #[serde(skip_serializing_if = "is_blank")]
    state: &'a Engine,
}

fn is_blank(state: &&Engine) -> bool {
    **state == Engine::default()
}

fn create(directory: &Utf8Path) -> Result<(Output, Output), Error> {
    if directory.join(EVENTS).exists() {
        return Err(Error::Exists(directory.to_owned()));
    }
    std::fs::create_dir_all(directory).map_err(Error::io("create", directory))?;
    Ok((Output::create(directory.join(EVENTS))?, Output::create(directory.join(DECISIONS))?))
}

#[derive(Default)]
pub struct Exported {
    pub events: u64,
    pub decisions: u64,
    pub faults: Vec<String>,
}

/// Exports the journal from `since` on, starting with the engine's state at that time.
pub fn export(journal: &Utf8Path, directory: &Utf8Path, since: Option<Time>) -> Result<Exported, Error> {
    if !journal.exists() && !directory.join(EVENTS).exists() {
        return Err(Error::NothingRecorded);
    }
    let (mut events, mut decisions) = create(directory)?;
    let mut exported = Exported::default();
    // The state that the next exported event starts from, until it has been written.
    let mut unwritten = Some(Box::<Engine>::default());
    journal::entries(journal, &mut |entry| {
        match entry {
            Entry::State(state) => unwritten = Some(state),
            Entry::Step(event, decided) => {
                if let Some(engine) = unwritten.as_mut().filter(|_| since.is_some_and(|since| event.at < since)) {
                    engine.step(event);
                    return Ok(());
                }
                if let Some(state) = unwritten.take() {
                    events.write(&Header { corpus: VERSION, state: &state })?;
                }
                events.write(&event)?;
                decided.iter().try_for_each(|decision| decisions.write(decision))?;
                exported.events += 1;
                exported.decisions += decided.len() as u64;
            }
            Entry::Fault(fault) => exported.faults.push(fault),
            Entry::Note(_) => {}
        }
        Ok(())
    })?;
    if let Some(state) = unwritten {
        events.write(&Header { corpus: VERSION, state: &state })?;
    }
    decisions.commit()?;
    events.commit()?;
    Ok(exported)
}
