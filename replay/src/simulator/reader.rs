//! The daemon's one reading thread, and the notifications that wake it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use paneward_engine::{
    Batch, Claim, Cursor, Input, Location, PaneName, Process, Request, SessionFolder, SessionId, Sighting, Start, Time,
};

use super::plan::Seat;
use super::tally::Fault;
use super::truth::{ConversationId, User, UserId};
use super::world::{Happening, World};

const RECORD_BYTES: u64 = 100;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Log(ConversationId),
    Process(UserId),
}

enum Job {
    Request(Request),
    Notice(Target),
}

struct Follower {
    attachment: Time,
    cursor: Option<Cursor>,
    has_read: bool,
}

#[derive(Default)]
pub(super) struct Reader {
    jobs: VecDeque<Job>,
    is_working: bool,
    /// The next notification must wait for the one after it.
    overtaken: Option<Target>,
    logs: BTreeMap<SessionId, Follower>,
    /// With the conversations that have been reported there.
    places: BTreeMap<SessionFolder, BTreeSet<ConversationId>>,
    probes: BTreeMap<PaneName, Probe>,
}

struct Probe {
    process: Process,
    /// The engine knows all that the process said before this time.
    known_until: Time,
    last: Option<Claim>,
}

impl World<'_> {
    pub(super) fn conversation_of(&self, session: &SessionId) -> Option<ConversationId> {
        self.conversations.iter().position(|it| it.session == *session)
    }

    pub(super) fn notify(&mut self, target: Target) {
        if self.strikes(Fault::LostNotification) {
            return;
        }
        let overtaken = self.daemon.reader.overtaken.take();
        let mut late = self.delay(Fault::LateNotification, &[30, 300, 2_500, 40_000]);
        if self.strikes(Fault::ReorderedNotification) {
            (self.daemon.reader.overtaken, late) = (Some(target), late + 1_000);
        }
        let again = self.strikes(Fault::RepeatedNotification).then_some((late + 700, target));
        for (span, target) in [(late, target)].into_iter().chain(overtaken.map(|it| (late, it))).chain(again) {
            self.for_daemon(span, |number| Happening::Notice(number, target));
        }
    }

    pub(super) fn noticed(&mut self, target: Target) {
        self.queue(Job::Notice(target));
    }

    pub(super) fn queue_for_reader(&mut self, request: Request) {
        self.queue(Job::Request(request));
    }

    /// Nothing prompts the engine to look at a pane without keys, until the user asks for its status.
    pub(super) fn look_at_keyless_panes(&mut self) {
        if self.users.iter().any(|user| user.actor.seat == Seat::Adopted) {
            self.look_at_everything();
            self.pass(60_000);
        }
    }

    /// As the daemon does before it answers a question.
    pub(super) fn look_at_everything(&mut self) {
        self.notice_everything();
        self.pass(5);
    }

    pub(super) fn notice_everything(&mut self) {
        (0..self.conversations.len()).for_each(|id| self.noticed(Target::Log(id)));
        (0..self.users.len()).for_each(|user| self.noticed(Target::Process(user)));
    }

    pub(super) fn is_reader_idle(&self) -> bool {
        !self.daemon.reader.is_working
    }

    fn queue(&mut self, job: Job) {
        self.daemon.reader.jobs.push_back(job);
        if !self.daemon.reader.is_working {
            self.take_up_next_job();
        }
    }

    fn take_up_next_job(&mut self) {
        let next = self.daemon.reader.jobs.front();
        let lists = matches!(next, Some(Job::Request(Request::WatchPlace(_))));
        self.daemon.reader.is_working = next.is_some();
        if self.daemon.reader.is_working {
            let span = if lists { self.delay(Fault::SlowListing, &[300, 2_500, 6_000]) } else { 0 };
            self.for_daemon(span, Happening::ReaderWorks);
        }
    }

    fn send(&mut self, input: Input) {
        self.answer_in(1, input);
    }

    pub(super) fn take_answer(&mut self, input: Input) {
        if let Input::Claimed { pane, claim } = &input
            && let Some(user) = self.user_of(pane)
            && let Some(opened) = self.users[user].latest_conversation()
            && self.users[user].has_only_opened
            && claim.session.as_ref() == Some(&self.conversations[opened].session)
        {
            self.users[user].note_opening_seen();
        }
        self.feed(input);
    }

    pub(super) fn reader_works(&mut self) {
        match self.daemon.reader.jobs.pop_front() {
            Some(Job::Request(request)) => self.serve(request),
            Some(Job::Notice(Target::Process(user))) => self.probe(user),
            Some(Job::Notice(Target::Log(id))) => {
                self.read(&self.conversations[id].session.clone());
                let place = self.conversations[id].place.clone();
                if let Some(sighting) = self.sight(id) {
                    self.send(match self.outsiders(&place) {
                        None => Input::Sighted { place, sighting },
                        outsiders => Input::Listed { place, sessions: vec![sighting], outsiders },
                    });
                }
            }
            None => {}
        }
        self.take_up_next_job();
    }

    fn serve(&mut self, request: Request) {
        let reader = &mut self.daemon.reader;
        match request {
            Request::WatchPlace(place) => {
                reader.places.insert(place.clone(), BTreeSet::new());
                self.list(place, true);
            }
            Request::Follow { session, attachment, start, .. } => {
                let cursor = if let Start::At(cursor) = start { Some(cursor) } else { None };
                reader.logs.insert(session.clone(), Follower { attachment, cursor, has_read: false });
                self.read(&session);
            }
            Request::WatchProcess { pane, process, last_claim, .. } => {
                reader.probes.insert(pane.clone(), Probe { process, known_until: last_claim.at, last: None });
                self.offer_stale_claim(&pane, process);
                self.user_of(&pane).into_iter().for_each(|user| self.probe(user));
            }
            Request::UnwatchPlace(place) => drop(reader.places.remove(&place)),
            Request::Unfollow(session) => drop(reader.logs.remove(&session)),
            Request::UnwatchProcess(pane) => drop(reader.probes.remove(&pane)),
            Request::Check { pane, asked, session, place } => {
                let place = place.filter(|place| reader.places.contains_key(place));
                let neighbours = self.conversations.iter().filter(|it| Some(&it.place) == place.as_ref());
                let sessions: Vec<_> = session.into_iter().chain(neighbours.map(|it| it.session.clone())).collect();
                sessions.iter().for_each(|session| self.read(session));
                self.user_of(&pane).into_iter().for_each(|user| self.probe(user));
                place.into_iter().for_each(|place| self.list(place, false));
                self.send(Input::Checked { pane, asked });
            }
            Request::Search { pane, place, cwd, since } => {
                let found = (!self.strikes(Fault::FailedListing)).then(|| self.search(&place, &cwd, since));
                self.send(Input::Searched { pane, since, found });
            }
            _ => {}
        }
    }

    fn search(&self, place: &SessionFolder, cwd: &Location, since: Time) -> Vec<Sighting> {
        let is_there = |id: &ConversationId| {
            let conversation = &self.conversations[*id];
            conversation.place == *place && conversation.cwd == *cwd && !conversation.is_child
        };
        let sightings = (0..self.conversations.len()).filter(is_there).filter_map(|id| self.sighting(id));
        sightings.filter(|sighting| sighting.modified >= since).collect()
    }

    pub(super) fn user_of(&self, pane: &PaneName) -> Option<UserId> {
        self.users.iter().position(|user| user.pane == *pane)
    }

    /// A file's time keeps its age, as far as the wall clock tells that.
    pub(super) fn event_time(&self, wall: Time) -> Time {
        self.now + self.daemon.ahead - (self.now + self.wall_ahead - wall).max(0)
    }

    fn outsiders(&self, place: &SessionFolder) -> Option<u32> {
        let there = self.users.iter().filter(|user| user.place == *place && user.run.is_some());
        let count = there.filter(|user| user.host.is_none()).count() as u32;
        let is_keyless =
            |user: &User| user.actor.seat == Seat::Adopted && self.daemon.reader.probes.contains_key(&user.pane);
        self.users.iter().any(|user| user.place == *place && is_keyless(user)).then_some(count)
    }

    fn sighting(&self, id: ConversationId) -> Option<Sighting> {
        let conversation = &self.conversations[id];
        Some(Sighting {
            session: conversation.session.clone(),
            born: Some(self.event_time(conversation.born?)),
            modified: self.event_time(conversation.modified),
            size: conversation.records.len() as u64 * RECORD_BYTES,
        })
    }

    /// Each conversation of a watched place is reported once.
    fn sight(&mut self, id: ConversationId) -> Option<Sighting> {
        self.conversations[id].born?;
        let is_new = self.daemon.reader.places.get_mut(&self.conversations[id].place)?.insert(id);
        if is_new { self.sighting(id) } else { None }
    }

    fn list(&mut self, place: SessionFolder, must_answer: bool) {
        let there: Vec<_> = (0..self.conversations.len()).filter(|id| self.conversations[*id].place == place).collect();
        let sessions: Vec<_> = there.into_iter().filter_map(|id| self.sight(id)).collect();
        if must_answer || !sessions.is_empty() {
            self.send(Input::Listed { outsiders: self.outsiders(&place), place, sessions });
        }
    }

    /// What a killed process with the same pid has left in a registry.
    fn offer_stale_claim(&mut self, pane: &PaneName, process: Process) {
        let user = self.user_of(pane).filter(|user| self.users[*user].actor.model.names_itself());
        if let Some(user) = user.filter(|_| self.strikes(Fault::ReusedPid)) {
            let (stale, process) = (self.new_conversation(user, false), Process { start: 0, ..process });
            let session = Some(self.conversations[stale].session.clone());
            let claim = Claim { process, session, others: Vec::new(), cwd: None, activity: None, version: None };
            self.send(Input::Claimed { pane: pane.clone(), claim });
        }
    }

    fn probe(&mut self, user: UserId) {
        let pane = self.users[user].pane.clone();
        let Some(probe) = self.daemon.reader.probes.get(&pane) else { return };
        let running = self.claim(user).filter(|claim| claim.process == probe.process);
        let left = self.users[user].left_entry.clone().filter(|(claim, written_at)| {
            claim.process == probe.process && (probe.last.is_some() || self.event_time(*written_at) > probe.known_until)
        });
        let Some(claim) = running.or(left.map(|(claim, _)| claim)) else { return };
        let Some(probe) = self.daemon.reader.probes.get_mut(&pane) else { return };
        if probe.last.replace(claim.clone()).as_ref() != Some(&claim) {
            self.send(Input::Claimed { pane, claim });
        }
    }

    fn read(&mut self, session: &SessionId) {
        let (Some(id), Some(follower)) = (self.conversation_of(session), self.daemon.reader.logs.get(session)) else {
            return;
        };
        let attachment = follower.attachment;
        // A log is read so often that one failure in three would leave nothing to follow.
        if self.conversations[id].born.is_some() && self.strikes_one_in(Fault::FailedRead, 16) {
            self.conversations[id].is_damaged = true;
            self.daemon.reader.logs.remove(session);
            return self.send(Input::LogLost {
                session: session.clone(),
                attachment,
                reason: "it cannot be read".into(),
            });
        }
        self.conversations[id].was_read |= self.conversations[id].born.is_some();
        let follower = &self.daemon.reader.logs[session];
        let (it, session) = (&self.conversations[id], session.clone());
        let (from, inode) = follower.cursor.as_ref().map_or((0, None), |cursor| (cursor.offset, cursor.inode));
        let new = it.records.get((from / RECORD_BYTES) as usize..).filter(|_| inode.is_none_or(|at| at == it.inode));
        let Some(new) = new else {
            self.daemon.reader.logs.remove(&session);
            return self.send(Input::LogLost { session, attachment, reason: "it shrank or was replaced".into() });
        };
        let is_unread = from > 0 && inode.is_none();
        let (live, is_silent) = (follower.has_read, new.is_empty() && (follower.has_read || is_unread));
        let offset = it.records.len() as u64 * RECORD_BYTES;
        let cursor = it.born.map(|_| Cursor { offset, inode: Some(it.inode), mark: None });
        let batch = Batch {
            session: session.clone(),
            attachment,
            from,
            cursor: cursor.clone(),
            facts: it.records.first().filter(|_| is_unread).into_iter().chain(new).cloned().collect(),
            born: it.born.map(|time| self.event_time(time)),
            modified: it.born.map(|_| self.event_time(it.modified)).unwrap_or_default(),
            live,
            saved: it.born.map(|time| self.event_time(time)),
            malformed: 0,
        };
        let cursor = if is_silent { follower.cursor.clone() } else { cursor };
        self.daemon.reader.logs.insert(session, Follower { attachment, cursor, has_read: true });
        if !is_silent {
            self.send(Input::Read(batch));
        }
    }
}
