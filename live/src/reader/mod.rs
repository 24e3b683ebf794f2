//! The thread that answers the engine's requests about files and processes, in the order asked.

mod assignment;
mod follow;
mod listing;
mod outsiders;
mod probe;
mod rows;
mod tail;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, at, bounded, never, select};
use paneward_engine::{Input, PaneName, Request, Secret, SessionFolder, SessionId, agents};

use self::assignment::Assignment;
use self::follow::Follower;
use self::listing::Listing;
use self::outsiders::PaneAgent;
use self::probe::Probe;
use self::rows::Databases;
use self::watches::{Change, Notice, Watches};
use crate::StateDir;
use crate::clock::Clock;
use crate::stores::files::Search;

const POLL_EVERY: Duration = Duration::from_millis(200);
/// A change that lags its notification is read this soon, which also merges a burst, and this late.
const LAGS: [Duration; 2] = [Duration::from_millis(30), Duration::from_millis(400)];
/// Past this many waiting notifications, everything is read again instead.
const MAX_CHANGES: usize = 4096;

pub(crate) enum Job {
    Request(Request),
    /// Read every log and process, and then say so.
    Sync,
}

pub(crate) enum Answer {
    Input(Input),
    Synced,
    /// A followed log may have changed, also in ways that are no news to the engine.
    LogChanged(SessionFolder, SessionId),
}

/// Logs sort first: a turn's end in one conversation must precede the switch to another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Log(SessionId),
    Process(PaneName),
    Place(SessionFolder),
}

struct Reader<F> {
    state: StateDir,
    clock: Clock,
    secret: Secret,
    answer: F,
    watches: Watches<Target>,
    logs: BTreeMap<SessionId, Follower>,
    probes: BTreeMap<PaneName, Probe>,
    pane_agents: BTreeMap<PaneName, PaneAgent>,
    places: BTreeMap<SessionFolder, Listing>,
    databases: Databases,
    /// The next and the last time at which to read a target whose changes lag.
    lagging: BTreeMap<Target, [Instant; 2]>,
    has_warned: bool,
}

pub(crate) fn run(jobs: &Receiver<Job>, state: StateDir, clock: Clock, secret: Secret, answer: impl FnMut(Answer)) {
    let (notifier, changes) = bounded(MAX_CHANGES);
    let mut reader = Reader {
        state,
        clock,
        secret,
        answer,
        // `notifier` stays here, so that the channel is open even without a watcher.
        watches: Watches::new(notifier.clone()),
        logs: BTreeMap::new(),
        probes: BTreeMap::new(),
        pane_agents: BTreeMap::new(),
        places: BTreeMap::new(),
        databases: Databases::default(),
        lagging: BTreeMap::new(),
        has_warned: false,
    };
    let mut next_poll = Instant::now();
    loop {
        reader.databases = Databases::default();
        let poll = if reader.watches.polled.is_empty() { never() } else { at(next_poll) };
        let lag = reader.lagging.values().map(|[next, _]| *next).min().map_or_else(never, at);
        select! {
            recv(jobs) -> job => match job {
                Ok(job) => reader.work(job),
                Err(_) => return,
            },
            recv(changes) -> first => reader.notified(first.into_iter().chain(changes.try_iter().take(MAX_CHANGES))),
            recv(lag) -> _ => reader.read_lagging(),
            recv(poll) -> _ => {
                reader.watches.polled.clone().iter().for_each(|target| reader.look_again(target, Search::Nearby));
                next_poll = Instant::now() + POLL_EVERY;
            }
        }
    }
}

impl<F: FnMut(Answer)> Reader<F> {
    fn send(&mut self, input: Input) {
        (self.answer)(Answer::Input(input));
    }

    fn work(&mut self, job: Job) {
        let Job::Request(request) = job else {
            self.refresh_all(false);
            return (self.answer)(Answer::Synced);
        };
        match request {
            Request::WatchPlace(place) => {
                self.places.extend(Listing::new(place.clone()).map(|listing| (place.clone(), listing)));
                self.refresh(&Target::Place(place));
            }
            Request::Follow { place, session, attachment, start } => {
                let Some(agent) = agents::profile(place.agent) else { return };
                let assignment =
                    Assignment { agent, place, session: session.clone(), attachment, secret: self.secret.clone() };
                self.logs.insert(session.clone(), Follower::new(assignment, start));
                self.refresh(&Target::Log(session));
            }
            Request::WatchProcess { pane, agent, home, process, last_claim, needs_outsiders } => {
                self.pane_agents.insert(pane.clone(), PaneAgent { agent, process, needs_outsiders });
                if let Some(probe) = Probe::new(agent, &home, process, last_claim, &self.state, self.clock) {
                    self.probes.insert(pane.clone(), probe);
                }
                self.refresh(&Target::Process(pane));
            }
            Request::UnwatchPlace(place) => self.drop_target(&Target::Place(place)),
            Request::Unfollow(session) => self.drop_target(&Target::Log(session)),
            Request::UnwatchProcess(pane) => self.drop_target(&Target::Process(pane)),
            Request::Check { pane, asked, session, place } => {
                self.check(&pane, session, place);
                self.send(Input::Checked { pane, asked });
            }
            // The rest are for other threads.
            _ => {}
        }
    }

    fn drop_target(&mut self, target: &Target) {
        self.watches.remove(target);
        self.lagging.remove(target);
        match target {
            Target::Log(session) => drop(self.logs.remove(session)),
            Target::Process(pane) => drop((self.probes.remove(pane), self.pane_agents.remove(pane))),
            Target::Place(place) => drop(self.places.remove(place)),
        }
    }

    fn check(&mut self, pane: &PaneName, session: Option<SessionId>, place: Option<SessionFolder>) {
        let place = place.filter(|place| self.places.contains_key(place));
        let is_neighbour = |id: &SessionId, log: &Follower| {
            Some(&log.assignment().place) == place.as_ref() && Some(id) != session.as_ref()
        };
        let neighbours = self.logs.iter().filter(|(id, log)| is_neighbour(id, log)).map(|(id, _)| id.clone());
        let others: Vec<_> = neighbours.map(Target::Log).chain([Target::Process(pane.clone())]).collect();
        session.into_iter().for_each(|session| self.look_again(&Target::Log(session), Search::Everywhere));
        others.into_iter().chain(place.map(Target::Place)).for_each(|target| self.refresh(&target));
    }

    fn notified(&mut self, changes: impl Iterator<Item = Change>) {
        let mut due = BTreeSet::new();
        for Notice { target, entry, lags } in changes.flat_map(|change| self.watches.concerned(&change)) {
            if lags {
                let [soon, late] = LAGS.map(|lag| Instant::now() + lag);
                let times = self.lagging.entry(target).or_insert([soon, late]);
                *times = [times[0].min(soon), late];
            } else {
                due.insert((target.clone(), entry.filter(|_| !matches!(target, Target::Process(_)))));
            }
        }
        for (target, entry) in due {
            match (target, entry) {
                (Target::Place(place), Some(entry)) => {
                    let sighting = self.places.get_mut(&place).and_then(|it| it.look_at(&entry, self.clock));
                    let sighted = sighting.map(|sighting| match outsiders::count(&place, &self.pane_agents) {
                        None => Input::Sighted { place, sighting },
                        outsiders => Input::Listed { place, sessions: vec![sighting], outsiders },
                    });
                    sighted.into_iter().for_each(|input| self.send(input));
                }
                (Target::Log(session), entry) if self.is_elsewhere(&session, entry.as_deref()) => {
                    self.look_again(&Target::Log(session), Search::Nearby);
                }
                (target, _) => self.refresh(&target),
            }
        }
        if self.watches.take_overflow() {
            self.refresh_all(true);
        }
    }

    /// Whether a change was to something other than the log that is being read.
    fn is_elsewhere(&self, session: &SessionId, entry: Option<&str>) -> bool {
        matches!(self.logs.get(session), Some(Follower::Tail(tail)) if tail.files.log.file_name() != entry)
    }

    fn read_lagging(&mut self) {
        let now = Instant::now();
        let due: Vec<_> = self.lagging.extract_if(.., |_, [next, _]| *next <= now).collect();
        for (target, [_, last]) in due {
            self.lagging.extend((last > now).then(|| (target.clone(), [last, last])));
            self.refresh(&target);
        }
    }

    /// Like [`Self::refresh`], where a log may have moved or gained a part.
    fn look_again(&mut self, target: &Target, search: Search) {
        self.watch(target);
        if let Target::Log(session) = target
            && let Some(Follower::Tail(tail)) = self.logs.get_mut(session)
        {
            tail.relocate(search);
        }
        self.refresh(target);
    }

    fn refresh_all(&mut self, with_places: bool) {
        let logs = self.logs.keys().cloned().map(Target::Log);
        let places = self.places.keys().filter(|_| with_places).cloned().map(Target::Place);
        let targets: Vec<_> = logs.chain(self.probes.keys().cloned().map(Target::Process)).chain(places).collect();
        targets.iter().for_each(|target| self.refresh(target));
    }

    fn watch(&mut self, target: &Target) {
        let watch_specs = match target {
            Target::Log(session) => self.logs.get(session).map(Follower::watch_specs),
            Target::Process(pane) => self.probes.get(pane).map(Probe::watch_specs),
            Target::Place(place) => self.places.get(place).map(Listing::watch_specs),
        };
        if let Some(Err(why)) = watch_specs.map(|watch_specs| self.watches.aim(target, &watch_specs))
            && !std::mem::replace(&mut self.has_warned, true)
        {
            self.send(Input::Warning(format!("polling every 200 ms, as files cannot be watched: {why}")));
        }
    }

    /// Watches before it reads, so that nothing falls between the two.
    fn refresh(&mut self, target: &Target) {
        self.watch(target);
        match target {
            Target::Log(session) => self.read_log(session),
            Target::Process(pane) => {
                let claim = self.probes.get_mut(pane).and_then(Probe::read);
                claim.into_iter().for_each(|claim| self.send(Input::Claimed { pane: pane.clone(), claim }));
            }
            Target::Place(place) => {
                let Some(listing) = self.places.get_mut(place) else { return };
                let sessions = listing.list(self.clock, &mut self.databases);
                if !std::mem::replace(&mut listing.answered, true) || !sessions.is_empty() {
                    self.send(Input::Listed {
                        place: place.clone(),
                        sessions,
                        outsiders: outsiders::count(place, &self.pane_agents),
                    });
                }
            }
        }
    }

    fn read_log(&mut self, session: &SessionId) {
        let Some(log) = self.logs.get_mut(session) else { return };
        (self.answer)(Answer::LogChanged(log.assignment().place.clone(), session.clone()));
        let send = &mut |batch| (self.answer)(Answer::Input(Input::Read(batch)));
        if let Err(reason) = log.read(self.clock, &mut self.databases, send) {
            let attachment = log.assignment().attachment;
            self.drop_target(&Target::Log(session.clone()));
            self.send(Input::LogLost { session: session.clone(), attachment, reason });
        }
    }
}
