//! The thread that answers the engine's requests about files and processes, in the order asked.

mod listing;
mod probe;
mod tail;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, at, bounded, never, select};
use paneward_engine::{Input, PaneName, Place, Request, Secret, SessionId};

use self::listing::Listing;
use self::probe::Probe;
use self::tail::Tail;
use self::watches::{Change, Watches};
use crate::clock::Clock;

const POLL_EVERY: Duration = Duration::from_millis(200);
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
}

/// Logs sort first: a turn's end in one conversation must precede the switch to another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Log(SessionId),
    Process(PaneName),
    Place(Place),
}

struct Reader<F> {
    clock: Clock,
    secret: Secret,
    answer: F,
    watches: Watches<Target>,
    logs: BTreeMap<SessionId, (Place, Tail)>,
    probes: BTreeMap<PaneName, Probe>,
    places: BTreeMap<Place, Listing>,
    has_warned: bool,
}

pub(crate) fn run(jobs: &Receiver<Job>, clock: Clock, secret: Secret, answer: impl FnMut(Answer)) {
    let (notifier, changes) = bounded(MAX_CHANGES);
    let mut reader = Reader {
        clock,
        secret,
        answer,
        // `notifier` stays here, so that the channel is open even without a watcher.
        watches: Watches::new(notifier.clone()),
        logs: BTreeMap::new(),
        probes: BTreeMap::new(),
        places: BTreeMap::new(),
        has_warned: false,
    };
    let mut next_poll = Instant::now();
    loop {
        let poll = if reader.watches.polled.is_empty() { never() } else { at(next_poll) };
        select! {
            recv(jobs) -> job => match job {
                Ok(job) => reader.work(job),
                Err(_) => return,
            },
            recv(changes) -> first => reader.notified(first.into_iter().chain(changes.try_iter().take(MAX_CHANGES))),
            recv(poll) -> _ => {
                reader.watches.polled.clone().iter().for_each(|target| reader.refresh(target));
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
                self.places.insert(place.clone(), Listing::default());
                self.refresh(&Target::Place(place));
            }
            Request::Follow { place, session, attachment, start } => {
                let tail = Tail::new(place.clone(), session.clone(), attachment, start, self.secret.clone());
                self.logs.extend(tail.map(|tail| (session.clone(), (place, tail))));
                self.refresh(&Target::Log(session));
            }
            Request::WatchProcess { pane, agent, home, process } => {
                self.probes.extend(Probe::new(agent, &home, process).map(|probe| (pane.clone(), probe)));
                self.refresh(&Target::Process(pane));
            }
            Request::UnwatchPlace(place) => self.drop_target(&Target::Place(place)),
            Request::Unfollow(session) => self.drop_target(&Target::Log(session)),
            Request::UnwatchProcess(pane) => self.drop_target(&Target::Process(pane)),
            Request::Check { pane, asked, session, place } => {
                self.check(&pane, session, place);
                self.send(Input::Checked { pane, asked });
            }
            Request::HangUp(_) | Request::Forget(_) => {}
        }
    }

    fn drop_target(&mut self, target: &Target) {
        self.watches.remove(target);
        match target {
            Target::Log(session) => drop(self.logs.remove(session)),
            Target::Process(pane) => drop(self.probes.remove(pane)),
            Target::Place(place) => drop(self.places.remove(place)),
        }
    }

    fn check(&mut self, pane: &PaneName, session: Option<SessionId>, place: Option<Place>) {
        if let Some((_, tail)) = session.as_ref().and_then(|session| self.logs.get_mut(session)) {
            tail.relocate();
        }
        let place = place.filter(|place| self.places.contains_key(place));
        let neighbours = self.logs.iter().filter(|(_, (its, _))| Some(its) == place.as_ref()).map(|(id, _)| id.clone());
        let mut targets: BTreeSet<_> = neighbours.chain(session).map(Target::Log).collect();
        targets.extend(place.map(Target::Place).into_iter().chain([Target::Process(pane.clone())]));
        targets.iter().for_each(|target| self.refresh(target));
    }

    fn notified(&mut self, changes: impl Iterator<Item = Change>) {
        let mut targets = BTreeSet::new();
        for (target, entry) in changes.flat_map(|change| self.watches.concerned(&change)) {
            targets.insert((target.clone(), entry.filter(|_| matches!(target, Target::Place(_)))));
        }
        for (target, entry) in targets {
            match (target, entry) {
                (Target::Place(place), Some(entry)) => {
                    let sighting = self.places.get_mut(&place).and_then(|it| it.look_at(&place, &entry, self.clock));
                    sighting
                        .into_iter()
                        .for_each(|sighting| self.send(Input::Sighted { place: place.clone(), sighting }));
                }
                (target, _) => self.refresh(&target),
            }
        }
        if self.watches.take_overflow() {
            self.refresh_all(true);
        }
    }

    fn refresh_all(&mut self, with_places: bool) {
        let logs = self.logs.keys().cloned().map(Target::Log);
        let places = self.places.keys().filter(|_| with_places).cloned().map(Target::Place);
        let targets: Vec<_> = logs.chain(self.probes.keys().cloned().map(Target::Process)).chain(places).collect();
        targets.iter().for_each(|target| self.refresh(target));
    }

    /// Watches before it reads, so that nothing falls between the two.
    fn refresh(&mut self, target: &Target) {
        let aimed = match target {
            Target::Log(session) => self.logs.get(session).map(|(_, tail)| {
                let (directory, entry) = tail.watched();
                self.watches.aim(target, directory, entry)
            }),
            Target::Process(pane) => {
                self.probes.get(pane).map(|probe| self.watches.aim(target, &probe.registry, probe.entry().as_deref()))
            }
            Target::Place(place) => {
                self.places.contains_key(place).then(|| self.watches.aim(target, place.folder.path(), None))
            }
        };
        if let Some(Err(why)) = aimed
            && !std::mem::replace(&mut self.has_warned, true)
        {
            self.send(Input::Warning(format!("polling every 200 ms, as files cannot be watched: {why}")));
        }
        match target {
            Target::Log(session) => self.read_log(session),
            Target::Process(pane) => {
                let claim = self.probes.get_mut(pane).and_then(Probe::read);
                claim.into_iter().for_each(|claim| self.send(Input::Claimed { pane: pane.clone(), claim }));
            }
            Target::Place(place) => {
                let Some(listing) = self.places.get_mut(place) else { return };
                let sessions = listing.list(place, self.clock);
                if !std::mem::replace(&mut listing.answered, true) || !sessions.is_empty() {
                    self.send(Input::Listed { place: place.clone(), sessions, outsiders: None });
                }
            }
        }
    }

    fn read_log(&mut self, session: &SessionId) {
        let Some((_, tail)) = self.logs.get_mut(session) else { return };
        if let Err(error) = tail.read(self.clock, &mut |batch| (self.answer)(Answer::Input(Input::Read(batch)))) {
            let (attachment, reason) = (tail.attachment, format!("cannot follow {}: {error}", tail.files.log));
            self.drop_target(&Target::Log(session.clone()));
            self.send(Input::LogLost { session: session.clone(), attachment, reason });
        }
    }
}
