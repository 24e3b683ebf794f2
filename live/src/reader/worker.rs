//! The reader's loop: it takes jobs and notifications, and reads the targets that they concern.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, at, bounded, never, select};
use paneward_engine::agents::custom::State;
use paneward_engine::{Input, PaneName, Secret, SessionFolder, SessionId, agents};

use super::assignment::Assignment;
use super::databases::Databases;
use super::follower::Follower;
use super::job::{Answer, ReadJob};
use super::listing::Listing;
use super::outsiders::{self, PaneAgent};
use super::pane_polls::{Look, PanePolls};
use super::probe::Probe;
use super::watches::{Change, Notice, Watches};
use crate::StateDir;
use crate::clock::Clock;
use crate::custom_agents::{self, Report};
use crate::stores::files::Search;

/// How often a target that cannot be watched is read.
const POLL_EVERY: Duration = Duration::from_millis(200);
/// A change that lags behind its notification is read twice: soon, which also merges a burst, and late.
const SOON_AFTER: Duration = Duration::from_millis(30);
const LATE_AFTER: Duration = Duration::from_millis(400);
/// Past this many waiting notifications, everything is read again instead.
const MAX_CHANGES: usize = 4096;

/// Logs sort first: a turn's end in one session must be reported before the switch to another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Log(SessionId),
    Process(PaneName),
    Folder(SessionFolder),
}

/// When to read a target whose changes lag behind their notifications.
struct DelayedReads {
    next: Instant,
    last: Instant,
}

struct Reader<SendAnswer> {
    state: StateDir,
    clock: Clock,
    secret: Secret,
    send_answer: SendAnswer,
    watches: Watches<Target>,
    followers: BTreeMap<SessionId, Follower>,
    probes: BTreeMap<PaneName, Probe>,
    pane_agents: BTreeMap<PaneName, PaneAgent>,
    listings: BTreeMap<SessionFolder, Listing>,
    databases: Databases,
    delayed_reads: BTreeMap<Target, DelayedReads>,
    pane_polls: PanePolls,
    has_warned_of_polling: bool,
}

/// Works until the channel of jobs is closed.
pub(crate) fn run(
    jobs: &Receiver<ReadJob>,
    state: StateDir,
    clock: Clock,
    secret: Secret,
    send_answer: impl FnMut(Answer),
) {
    // `change_sender` stays alive here, so that the channel is open even if no watcher could be made.
    let (change_sender, changes) = bounded(MAX_CHANGES);
    let mut reader = Reader {
        state,
        clock,
        secret,
        send_answer,
        watches: Watches::new(change_sender.clone()),
        followers: BTreeMap::new(),
        probes: BTreeMap::new(),
        pane_agents: BTreeMap::new(),
        listings: BTreeMap::new(),
        databases: Databases::default(),
        delayed_reads: BTreeMap::new(),
        pane_polls: PanePolls::default(),
        has_warned_of_polling: false,
    };
    let mut next_poll = Instant::now();
    loop {
        reader.databases.close_all();
        let poll_timer = if reader.watches.polled().is_empty() { never() } else { at(next_poll) };
        let delay_timer = match reader.delayed_reads.values().map(|reads| reads.next).min() {
            Some(time) => at(time),
            None => never(),
        };
        let pane_timer = reader.pane_polls.next_due().map_or_else(never, at);
        select! {
            recv(jobs) -> job => match job {
                Ok(job) => reader.do_job(job),
                Err(_) => return,
            },
            recv(changes) -> first => {
                let queued = changes.try_iter().take(MAX_CHANGES);
                reader.on_changes(first.into_iter().chain(queued));
            }
            recv(delay_timer) -> _ => reader.do_delayed_reads(),
            recv(pane_timer) -> _ => reader.poll_panes(),
            recv(poll_timer) -> _ => {
                reader.poll();
                next_poll = Instant::now() + POLL_EVERY;
            }
        }
    }
}

impl<SendAnswer: FnMut(Answer)> Reader<SendAnswer> {
    fn send(&mut self, input: Input) {
        (self.send_answer)(Answer::Input(input));
    }

    fn do_job(&mut self, job: ReadJob) {
        match job {
            ReadJob::WatchFolder(folder) => {
                if let Some(listing) = Listing::new(folder.clone()) {
                    self.listings.insert(folder.clone(), listing);
                }
                self.read(&Target::Folder(folder));
            }
            ReadJob::Follow { folder, session, attachment, start } => {
                let Some(agent) = agents::profile(folder.agent) else { return };
                let secret = self.secret.clone();
                let assignment = Assignment { agent, folder, session: session.clone(), attachment, secret };
                self.followers.insert(session.clone(), Follower::new(assignment, start));
                self.read(&Target::Log(session));
            }
            ReadJob::WatchProcess { pane, agent, home, process, last_claim, needs_outsiders } => {
                self.pane_agents.insert(pane.clone(), PaneAgent { agent, process, needs_outsiders });
                if let Some(probe) = Probe::new(agent, &home, process, last_claim, &self.state, self.clock) {
                    self.probes.insert(pane.clone(), probe);
                }
                self.read(&Target::Process(pane));
            }
            ReadJob::UnwatchFolder(folder) => self.remove(&Target::Folder(folder)),
            ReadJob::Unfollow(session) => self.remove(&Target::Log(session)),
            ReadJob::UnwatchProcess(pane) => self.remove(&Target::Process(pane)),
            ReadJob::Check { pane, asked, session, folder } => {
                self.check(&pane, session, folder);
                self.send(Input::Checked { pane, asked });
            }
            ReadJob::Poll { pane, session, folder, span } => {
                self.pane_polls.set(Look { pane, session, folder }, span, Instant::now());
            }
            // This is done here, so that a later forced read finds it.
            ReadJob::LogStatus { agent, process, activity } => {
                let report = Report::Status(State::of(activity));
                let definition = custom_agents::earlier_definition(&self.state, process);
                if let Some(definition) = definition.or_else(|| custom_agents::present_definition(agent))
                    && let Err(error) = custom_agents::record(&self.state, &definition, process, report)
                {
                    self.send(Input::Warning(format!("cannot log the status of a custom agent: {}", error.kind())));
                }
            }
            ReadJob::Reread(session) => self.read_if_behind(session),
            ReadJob::Sync => {
                self.read_logs_and_processes();
                (self.send_answer)(Answer::Synced);
            }
        }
    }

    /// A notification has usually come first.
    fn read_if_behind(&mut self, session: SessionId) {
        let Some(follower) = self.followers.get_mut(&session) else { return };
        follower.relocate(Search::Nearby);
        if !follower.is_up_to_date() {
            self.read(&Target::Log(session));
        }
    }

    fn remove(&mut self, target: &Target) {
        self.watches.remove(target);
        self.delayed_reads.remove(target);
        match target {
            Target::Log(session) => {
                self.followers.remove(session);
            }
            Target::Process(pane) => {
                self.probes.remove(pane);
                self.pane_agents.remove(pane);
                self.pane_polls.remove(pane);
            }
            Target::Folder(folder) => {
                self.listings.remove(folder);
            }
        }
    }

    /// Reads all that concerns one pane, trusting no notification. If its folder is watched, that includes the other
    /// logs that are followed there.
    fn check(&mut self, pane: &PaneName, session: Option<SessionId>, folder: Option<SessionFolder>) {
        let watched_folder = folder.filter(|folder| self.listings.contains_key(folder));
        let mut other_targets = Vec::new();
        if let Some(folder) = &watched_folder {
            for (other, follower) in &self.followers {
                if follower.assignment().folder == *folder && Some(other) != session.as_ref() {
                    other_targets.push(Target::Log(other.clone()));
                }
            }
        }
        other_targets.push(Target::Process(pane.clone()));
        other_targets.extend(watched_folder.map(Target::Folder));

        if let Some(session) = session {
            self.relocate_and_read(&Target::Log(session), Search::Everywhere);
        }
        for target in &other_targets {
            self.read(target);
        }
    }

    fn on_changes(&mut self, changes: impl Iterator<Item = Change>) {
        // The set merges repeats, and puts the targets in order.
        let mut due = BTreeSet::new();
        for change in changes {
            for Notice { target, entry, lags } in self.watches.notices_of(&change) {
                if lags {
                    self.delay_read(target);
                } else if matches!(target, Target::Process(_)) {
                    // A process is read in the same way whichever entry has changed.
                    due.insert((target, None));
                } else {
                    due.insert((target, entry));
                }
            }
        }
        for (target, entry) in due {
            self.on_change(&target, entry.as_deref());
        }

        if self.watches.take_overflow() {
            tracing::debug!("notifications were lost, so everything is read again");
            self.read_logs_and_processes();
            let folders: Vec<SessionFolder> = self.listings.keys().cloned().collect();
            for folder in folders {
                self.read(&Target::Folder(folder));
            }
        }
    }

    fn on_change(&mut self, target: &Target, entry: Option<&str>) {
        if let Target::Folder(folder) = target
            && let Some(entry) = entry
        {
            self.read_folder_entry(folder, entry);
        } else if let Target::Log(session) = target
            && self.followers.get(session).is_some_and(|follower| follower.may_have_moved(entry))
        {
            self.relocate_and_read(target, Search::Nearby);
        } else {
            self.read(target);
        }
    }

    fn delay_read(&mut self, target: Target) {
        let soon = Instant::now() + SOON_AFTER;
        let late = Instant::now() + LATE_AFTER;
        let reads = self.delayed_reads.entry(target).or_insert(DelayedReads { next: soon, last: late });
        reads.next = reads.next.min(soon);
        reads.last = late;
    }

    fn do_delayed_reads(&mut self) {
        let now = Instant::now();
        let due: Vec<_> = self.delayed_reads.extract_if(.., |_, reads| reads.next <= now).collect();
        for (target, DelayedReads { last, .. }) in due {
            if last > now {
                self.delayed_reads.insert(target.clone(), DelayedReads { next: last, last });
            }
            self.read(&target);
        }
    }

    fn poll(&mut self) {
        for target in self.watches.polled().clone() {
            self.relocate_and_read(&target, Search::Nearby);
        }
    }

    fn poll_panes(&mut self) {
        // Panes that share a folder have it listed once.
        let mut folders = BTreeSet::new();
        for due in self.pane_polls.take_due(Instant::now()) {
            if let Some(session) = due.session {
                self.read_if_behind(session);
            }
            self.read(&Target::Process(due.pane));
            folders.extend(due.folder);
        }
        for folder in folders {
            self.read(&Target::Folder(folder));
        }
    }

    fn read_logs_and_processes(&mut self) {
        let mut targets: Vec<Target> = self.followers.keys().cloned().map(Target::Log).collect();
        targets.extend(self.probes.keys().cloned().map(Target::Process));
        for target in &targets {
            self.read(target);
        }
    }

    /// Like [`Self::read`], for when a log may have moved or gained a part.
    fn relocate_and_read(&mut self, target: &Target, search: Search) {
        self.watch(target);
        if let Target::Log(session) = target
            && let Some(follower) = self.followers.get_mut(session)
        {
            follower.relocate(search);
        }
        self.read(target);
    }

    /// Sends what is new of a target. The watch is renewed first, so that no change falls between it and the read.
    fn read(&mut self, target: &Target) {
        self.watch(target);
        match target {
            Target::Log(session) => self.read_log(session),
            Target::Process(pane) => self.read_process(pane),
            Target::Folder(folder) => self.read_folder(folder),
        }
    }

    fn watch(&mut self, target: &Target) {
        let specs = match target {
            Target::Log(session) => self.followers.get(session).map(Follower::watch_specs),
            Target::Process(pane) => self.probes.get(pane).map(Probe::watch_specs),
            Target::Folder(folder) => self.listings.get(folder).map(Listing::watch_specs),
        };
        let Some(specs) = specs else { return };
        if let Err(reason) = self.watches.set(target, &specs)
            && !self.has_warned_of_polling
        {
            self.has_warned_of_polling = true;
            self.send(Input::Warning(format!("polling every 200 ms, as files cannot be watched: {reason}")));
        }
    }

    fn read_log(&mut self, session: &SessionId) {
        let Some(follower) = self.followers.get_mut(session) else { return };
        (self.send_answer)(Answer::LogChanged(follower.assignment().folder.clone(), session.clone()));
        let mut send_batch = |batch| (self.send_answer)(Answer::Input(Input::Read(batch)));
        if let Err(reason) = follower.read(self.clock, &mut self.databases, &mut send_batch) {
            let attachment = follower.assignment().attachment;
            self.remove(&Target::Log(session.clone()));
            self.send(Input::LogLost { session: session.clone(), attachment, reason });
        }
    }

    fn read_process(&mut self, pane: &PaneName) {
        let Some(probe) = self.probes.get_mut(pane) else { return };
        let inputs = probe.read(pane);
        if inputs.is_empty() {
            return;
        }
        for input in inputs {
            self.send(input);
        }
        // What was read may call for other watches. A second read covers the time until they are in place.
        self.watch(&Target::Process(pane.clone()));
        let later_inputs = self.probes.get_mut(pane).map(|probe| probe.read(pane)).unwrap_or_default();
        for input in later_inputs {
            self.send(input);
        }
    }

    fn read_folder(&mut self, folder: &SessionFolder) {
        if let Some(listing) = self.listings.get_mut(folder)
            && let Some(sessions) = listing.list(self.clock, &mut self.databases)
        {
            let outsiders = outsiders::count(folder, &self.pane_agents);
            self.send(Input::Listed { place: folder.clone(), sessions, outsiders });
        }
    }

    fn read_folder_entry(&mut self, folder: &SessionFolder, entry: &str) {
        let Some(listing) = self.listings.get_mut(folder) else { return };
        let Some(sighting) = listing.look_at(entry, self.clock) else { return };
        // Only `Listed` can carry a count of outsiders.
        let input = match outsiders::count(folder, &self.pane_agents) {
            None => Input::Sighted { place: folder.clone(), sighting },
            Some(count) => Input::Listed { place: folder.clone(), sessions: vec![sighting], outsiders: Some(count) },
        };
        self.send(input);
    }
}
