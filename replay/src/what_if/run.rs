//! A what-if in progress, and the choice of its next event.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use paneward_engine::{
    Effects, Engine, Event, Input, Millis, PaneName, Process, Request, SessionFolder, SessionId, Time,
};

use super::changes::Changes;
use super::logs::Followed;
use super::recording::Recording;
use super::topics::{Sender, Topic, is_settled};

/// A request that the recording does not answer is answered after this long.
pub(super) const ANSWER_WITHIN: Millis = 1;
/// What follows from a delay may come this much later still, since each answer on the way takes time.
const KNOCK_ON: Millis = 20;

#[derive(Clone, PartialEq)]
pub(super) enum Job {
    /// A recorded event, at another time than its own.
    Deliver(usize),
    /// Answers the request on this topic, unless that has been done.
    Answer(Topic),
}

/// All that changes as a what-if goes on. Two runs with equal progress have the same future.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Progress {
    /// The index of the next recorded event.
    pub next: usize,
    /// In order of time.
    pub(super) jobs: VecDeque<(Time, Job)>,
    /// The requests that wait for one answer.
    pub(super) open: Vec<Request>,
    pub(super) followed: BTreeMap<SessionId, Followed>,
    /// Whether each watched folder has been listed.
    pub(super) folders: BTreeMap<SessionFolder, bool>,
    pub(super) processes: BTreeMap<PaneName, Process>,
    /// The claims of processes that are not watched yet.
    pub(super) held: Vec<usize>,
    pub engine: Engine,
}

/// An event that the engine has been given.
pub(crate) struct Taken {
    /// The recorded event that it stands for, if there is one.
    pub index: Option<usize>,
    /// A copy, which is made only if the run is told.
    pub event: Option<Event>,
    pub effects: Effects,
}

pub(crate) struct Run<'a> {
    pub(super) recording: &'a Recording,
    pub(super) changes: &'a Changes,
    /// Events are copied, and reasons are gathered.
    is_told: bool,
    pub progress: Progress,
    /// The time of the event that is being delivered.
    pub(super) now: Time,
    /// What has been fed since the caller last emptied this.
    pub taken: Vec<Taken>,
    /// What the recording could not answer.
    pub unknown: BTreeSet<String>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(recording: &'a Recording, changes: &'a Changes, is_told: bool) -> Self {
        let mut run = Self { is_told, ..Self::resume(recording, changes, Progress::default()) };
        let earlier: BTreeSet<u64> = changes.events().filter(|number| changes.delay_of(*number) < 0).collect();
        for index in earlier.into_iter().filter_map(|number| recording.index_of(number)) {
            if !run.is_dropped(index) && run.delay_of(index) < 0 {
                run.schedule(run.earliest_time(index), Job::Deliver(index));
            }
        }
        run
    }

    /// Goes on from the progress of another run. No event before there may be changed, and none may be brought forward.
    pub(crate) fn resume(recording: &'a Recording, changes: &'a Changes, progress: Progress) -> Self {
        let now = progress.engine.now();
        Self { recording, changes, is_told: false, progress, now, taken: Vec::new(), unknown: BTreeSet::new() }
    }

    /// An event that is brought forward cannot overtake an earlier one from its sender.
    fn earliest_time(&self, index: usize) -> Time {
        let items = &self.recording.items;
        let sender = Sender::of(&items[index].event.input);
        let previous = items[..index].iter().rfind(|item| sender.is_some() && Sender::of(&item.event.input) == sender);
        let previous_at = previous.map_or(items[0].event.at, |item| item.event.at + self.changes.delay_of(item.number));
        (items[index].event.at + self.delay_of(index)).max(previous_at)
    }

    /// A tick is no event of the world's, so it can be neither dropped nor delayed.
    pub(super) fn is_dropped(&self, index: usize) -> bool {
        let item = &self.recording.items[index];
        self.changes.dropped.contains(&item.number) && item.event.input != Input::Tick
    }

    fn delay_of(&self, index: usize) -> Millis {
        let item = &self.recording.items[index];
        if matches!(item.event.input, Input::Tick) { 0 } else { self.changes.delay_of(item.number) }
    }

    pub(super) fn slack(&self) -> Millis {
        self.changes.total_delay() + KNOCK_ON
    }

    pub(super) fn schedule(&mut self, at: Time, job: Job) {
        let position = self.progress.jobs.partition_point(|(other, _)| *other <= at);
        self.progress.jobs.insert(position, (at, job));
    }

    /// Does the next thing, which may feed the engine any number of events. Returns false at the end.
    pub(crate) fn advance(&mut self) -> bool {
        let item = self.recording.items.get(self.progress.next);
        let job_at = self.progress.jobs.front().map(|(at, _)| *at);
        // A command that waited for the engine then waits now, for as long as the changes can explain.
        let is_waiting = item.is_some_and(|item| item.was_settled && !is_settled(&self.progress.engine));
        let item_at = item.map(|item| if is_waiting { item.event.at + self.slack() } else { item.event.at });
        let is_job_first = job_at.is_some_and(|job_at| item_at.is_none_or(|item_at| job_at < item_at));
        let next_at = if is_job_first { job_at } else { item_at };

        if let Some(deadline) = self.new_deadline().filter(|deadline| next_at.is_none_or(|next| *deadline < next)) {
            self.now = self.now.max(deadline);
            self.feed(None, Input::Tick);
        } else if is_job_first && let Some((at, job)) = self.progress.jobs.pop_front() {
            self.now = self.now.max(at);
            match job {
                Job::Deliver(index) => self.deliver(index),
                Job::Answer(topic) => self.answer(&topic),
            }
        } else if item.is_some() {
            self.take_recorded();
        } else {
            return false;
        }
        true
    }

    /// The engine's deadline, unless the recording has the tick for it or no daemon would be there to give one.
    fn new_deadline(&self) -> Option<Time> {
        let deadline = self.progress.engine.deadline()?;
        let (past, future) = self.recording.items.split_at(self.progress.next);
        let recorded_deadline = future.first().map_or(self.recording.last_deadline, |item| item.deadline);
        if recorded_deadline == Some(deadline) {
            return None;
        }
        let has_daemon_ended =
            future.first().is_none_or(|item| item.restart.is_some() || item.event.input == Input::DriverStarted);
        let is_too_late = has_daemon_ended && deadline > past.last()?.event.at + self.slack();
        // A deadline that stays after its tick would make this spin.
        if is_too_late || deadline <= self.progress.engine.now() { None } else { Some(deadline) }
    }

    fn take_recorded(&mut self) {
        let index = self.progress.next;
        let item = &self.recording.items[index];
        self.progress.next += 1;
        if let Some(state) = &item.restart {
            self.restart_from(state);
        }
        let delay = self.delay_of(index);
        if self.is_dropped(index) || delay < 0 {
            return;
        }
        match self.held_up_until(index).max((delay > 0).then_some(item.event.at + delay)) {
            Some(at) => self.schedule(at, Job::Deliver(index)),
            None => {
                self.now = self.now.max(item.event.at);
                self.deliver(index);
            }
        }
    }

    /// If an earlier event from the same sender has been delayed: until when.
    fn held_up_until(&self, index: usize) -> Option<Time> {
        if self.progress.jobs.is_empty() {
            return None;
        }
        let sender = Sender::of(self.recording.input(index))?;
        let is_ahead = |job: &Job| matches!(job, Job::Deliver(other) if *other < index && Sender::of(self.recording.input(*other)).as_ref() == Some(&sender));
        self.progress.jobs.iter().rfind(|(_, job)| is_ahead(job)).map(|(at, _)| *at)
    }

    /// The requests that are in force in a state are those that it would make again of a new daemon.
    fn restart_from(&mut self, state: &Engine) {
        self.forget_requests();
        self.progress.engine = state.clone();
        self.now = state.now();
        for request in state.clone().step(Event { at: state.now(), input: Input::DriverStarted }).requests {
            if matches!(request, Request::Follow { .. } | Request::WatchPlace(_) | Request::WatchProcess { .. }) {
                self.put_in_force(request);
            }
        }
        self.progress.folders.values_mut().for_each(|is_listed| *is_listed = true);
    }

    fn forget_requests(&mut self) {
        let progress = &mut self.progress;
        progress.jobs.retain(|(_, job)| matches!(job, Job::Deliver(_)));
        progress.open.clear();
        progress.followed.clear();
        progress.folders.clear();
        progress.processes.clear();
        progress.held.clear();
    }

    pub(super) fn feed(&mut self, index: Option<usize>, input: Input) {
        if matches!(input, Input::DriverStarted) {
            self.forget_requests();
        }
        let event = Event { at: self.now, input };
        let copy = self.is_told.then(|| event.clone());
        let engine = &mut self.progress.engine;
        let mut effects = if self.is_told { engine.step_with_reasons(event) } else { engine.step(event) };
        for request in std::mem::take(&mut effects.requests) {
            self.take_request(request, index);
        }
        self.taken.push(Taken { index, event: copy, effects });
    }
}
