//! A corpus in memory, with what it shows of the world and of the requests that were made then.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{
    Batch, Decision, Engine, Event, Input, PaneName, Process, Request, SessionFolder, SessionId, Start, Time,
};

use super::topics::{Sender, Topic, is_settled, waits_for_answers};
use crate::source::Source;
use crate::{Entry, Error};

/// About 150 MiB.
const MAX_EVENTS: usize = 250_000;

/// An event, and how the engine stood as it came. Events are known here by their index.
pub(crate) struct Item {
    pub number: u64,
    pub event: Event,
    pub was_ignored: bool,
    /// It tells of the time before the daemon started. The daemon takes all such reports before it reads any log.
    pub is_backlog: bool,
    /// The state that the engine started again from just before it, if it did.
    pub restart: Option<Box<Engine>>,
    pub(super) deadline: Option<Time>,
    /// It is a command that came only once the engine had all its answers.
    pub(super) was_settled: bool,
    /// It answered a request that is in the recording.
    pub(super) is_answer: bool,
    /// For a claim: the process that was watched.
    pub(super) watched: Option<Process>,
}

/// A request that was made when the recording was.
pub(super) struct Asked {
    pub index: usize,
    pub answer: Option<usize>,
    /// The event at which it was called off or made again.
    pub end: Option<usize>,
    /// It was for a log's tail, and not for what follows a cursor.
    is_for_tail: bool,
}

/// A read or a loss of a log.
pub(super) struct LogEvent {
    pub index: usize,
    /// It is a first read, which shows the log without the reads before it.
    pub starts_over: bool,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub items: Vec<Item>,
    /// What today's engine decides of the events as they are.
    pub decisions: Vec<Decision>,
    /// The entries that are neither events nor states, each with its number.
    pub remarks: Vec<(u64, Entry)>,
    pub(super) last_deadline: Option<Time>,
    pub(super) asked: BTreeMap<Topic, Vec<Asked>>,
    /// Every answer on each topic.
    pub(super) answers: BTreeMap<Topic, Vec<usize>>,
    pub(super) logs: BTreeMap<SessionId, Vec<LogEvent>>,
    /// The events that show each session in a folder.
    pub(super) sightings: BTreeMap<SessionFolder, BTreeMap<SessionId, Vec<usize>>>,
}

#[derive(Default)]
struct Loader {
    recording: Recording,
    engine: Engine,
    restart: Option<Box<Engine>>,
    processes: BTreeMap<PaneName, Process>,
    /// The index of the event with which the present daemon started.
    daemon_start: usize,
}

impl Recording {
    pub(crate) fn load(directory: &Utf8Path) -> Result<Self, Error> {
        let mut loader = Loader::default();
        Source::Corpus(directory).visit(|number, entry| {
            match entry {
                Entry::Step(..) if loader.recording.items.len() == MAX_EVENTS => {
                    return Err(Error::TooLong(MAX_EVENTS));
                }
                Entry::Step(event, _) => loader.add(number, event),
                Entry::State(state) => {
                    loader.engine = (*state).clone();
                    loader.processes.clear();
                    loader.restart = Some(state);
                }
                remark => loader.recording.remarks.push((number, remark)),
            }
            Ok(ControlFlow::Continue(()))
        })?;
        loader.recording.last_deadline = loader.engine.deadline();
        Ok(loader.recording)
    }

    pub(crate) fn index_of(&self, number: u64) -> Option<usize> {
        self.items.binary_search_by_key(&number, |item| item.number).ok()
    }

    pub(super) fn input(&self, index: usize) -> &Input {
        &self.items[index].event.input
    }

    pub(super) fn batch(&self, index: usize) -> Option<&Batch> {
        match self.input(index) {
            Input::Read(batch) => Some(batch),
            _ => None,
        }
    }

    /// The requests on this topic that were made before the event with this index, and those made from then on.
    pub(super) fn asked_around(&self, topic: &Topic, index: usize) -> (&[Asked], &[Asked]) {
        let all = self.asked.get(topic).map_or(&[][..], Vec::as_slice);
        all.split_at(all.partition_point(|asked| asked.index < index))
    }

    pub(super) fn answers_on(&self, topic: &Topic) -> &[usize] {
        self.answers.get(topic).map_or(&[], Vec::as_slice)
    }

    pub(super) fn log(&self, session: &SessionId) -> &[LogEvent] {
        self.logs.get(session).map_or(&[], Vec::as_slice)
    }
}

impl Loader {
    fn add(&mut self, number: u64, event: Event) {
        let index = self.recording.items.len();
        let restart = self.restart.take();
        if restart.is_some() || event.input == Input::DriverStarted {
            self.daemon_start = index;
        }
        let deadline = self.engine.deadline();
        let was_settled = waits_for_answers(&event.input) && is_settled(&self.engine);
        let watched = match Sender::of(&event.input) {
            Some(Sender::Process(pane)) => self.processes.get(pane).copied(),
            _ => None,
        };

        let is_backlog = self.is_backlog(&event.input);

        let effects = self.engine.step(event.clone());
        let was_ignored = effects.ignored.is_some();
        let is_answer = self.note_answer(index, &event.input, was_ignored);
        self.recording.items.push(Item {
            number,
            event,
            was_ignored,
            is_backlog,
            restart,
            deadline,
            was_settled,
            is_answer,
            watched,
        });
        self.recording.decisions.extend(effects.decisions);
        for request in &effects.requests {
            self.note_request(index, request);
        }
    }

    fn is_backlog(&self, input: &Input) -> bool {
        let Some((start, since_start)) = self.recording.items[self.daemon_start..].split_first() else { return false };
        match input {
            Input::Host(report) => report.at < start.event.at,
            Input::HolderLost { .. } => !since_start.iter().any(|item| item.is_answer),
            _ => false,
        }
    }

    /// Returns whether the input answers a request.
    fn note_answer(&mut self, index: usize, input: &Input, was_ignored: bool) -> bool {
        match input {
            Input::Listed { place, sessions, .. } => {
                sessions.iter().for_each(|stat| self.note_sighting(index, place, &stat.session));
            }
            Input::Sighted { place, sighting } => self.note_sighting(index, place, &sighting.session),
            _ => {}
        }
        let Some(topic) = Topic::of_answer(input) else { return false };
        let is_in_turn = topic.is_answered_in_turn();
        if was_ignored && !is_in_turn {
            return false;
        }

        let requests = self.recording.asked.get_mut(&topic).map_or(&mut [][..], Vec::as_mut_slice);
        let is_open =
            |asked: &&mut Asked| asked.answer.is_none() && asked.end.is_none() && asked.index >= self.daemon_start;
        let request = requests.iter_mut().rev().take_while(is_open).last();
        let starts_over = request.as_ref().is_some_and(|asked| asked.is_for_tail);
        let is_answer = request.map(|asked| asked.answer = Some(index)).is_some();

        if let Topic::Log(session) = &topic {
            self.recording.logs.entry(session.clone()).or_default().push(LogEvent { index, starts_over });
        }
        self.recording.answers.entry(topic).or_default().push(index);
        is_answer
    }

    fn note_sighting(&mut self, index: usize, folder: &SessionFolder, session: &SessionId) {
        self.recording.sightings.entry(folder.clone()).or_default().entry(session.clone()).or_default().push(index);
    }

    fn note_request(&mut self, index: usize, request: &Request) {
        if let Request::WatchProcess { pane, process, .. } = request {
            self.processes.insert(pane.clone(), *process);
        }
        let made = Topic::of_request(request);
        let ended = Topic::ended_by(request).or(made.clone().filter(|topic| !topic.is_answered_in_turn()));
        if let Some(latest) = ended.and_then(|topic| self.recording.asked.get_mut(&topic)?.last_mut()) {
            latest.end.get_or_insert(index);
        }
        if let Some(topic) = made {
            let is_for_tail = matches!(request, Request::Follow { start: Start::Tail, .. });
            self.recording.asked.entry(topic).or_default().push(Asked { index, answer: None, end: None, is_for_tail });
        }
    }
}
