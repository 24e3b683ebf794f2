//! The daemon's reader thread, which follows logs, lists folders and looks at processes, one job at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use paneward_engine::{
    Batch, Claim, Cursor, Fact, Input, Location, PaneName, Process, Request, SessionFolder, SessionId, SessionStat,
    Start, Time, next_poll_after,
};

use super::faults::Fault;
use super::schedule::DaemonTask;
use super::truth::{SessionIndex, UserIndex};
use super::world::World;

/// Every record of a log has this length.
const RECORD_BYTES: u64 = 100;

/// What a file-system notification says has changed.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Log(SessionIndex),
    /// The registry entry or the locks of the user's agent.
    Process(UserIndex),
}

enum Job {
    Request(Request),
    Change(Change),
    /// The copier has found the session's store changed.
    Reread(SessionIndex),
    Poll(PaneName),
}

#[derive(Default)]
pub(super) struct Reader {
    jobs: VecDeque<Job>,
    is_working: bool,
    /// A notification that is held back, so that the next one overtakes it.
    held_back: Option<Change>,
    logs: BTreeMap<SessionId, FollowedLog>,
    /// Each watched folder, with those of its sessions that have been reported.
    folders: BTreeMap<SessionFolder, BTreeSet<SessionIndex>>,
    processes: BTreeMap<PaneName, WatchedProcess>,
    polls: BTreeMap<PaneName, Poll>,
}

impl Reader {
    pub(super) fn is_idle(&self) -> bool {
        !self.is_working
    }

    pub(super) fn has_yet_to_reread(&self) -> bool {
        self.jobs.iter().any(|job| matches!(job, Job::Reread(_)))
    }
}

#[derive(Clone)]
struct FollowedLog {
    /// Identifies the engine's request to follow the log.
    attachment: Time,
    cursor: Option<Cursor>,
    has_read: bool,
    /// Reading began after the log's header, so the next batch must bring that along.
    needs_header: bool,
}

/// Times are those of `World::time_awake`.
struct Poll {
    session: Option<SessionId>,
    folder: Option<SessionFolder>,
    since: Time,
    until: Time,
}

struct WatchedProcess {
    process: Process,
    /// The engine knows all that the process said before this time.
    known_until: Time,
    last_reported: Option<Claim>,
    needs_outsiders: bool,
}

impl World<'_> {
    /// The system notifies the daemon of a change. The notification may be lost, late, out of order or repeated.
    pub(super) fn notify(&mut self, change: Change) {
        self.schedule_polls_of(change);
        if self.fault_occurs(Fault::LostNotification) {
            return;
        }
        let overtaken = self.daemon.reader.held_back.take();
        let mut delay = self.fault_delay(Fault::LateNotification, &[30, 300, 2_500, 40_000]);
        if self.fault_occurs(Fault::ReorderedNotification) {
            self.daemon.reader.held_back = Some(change);
            delay += 1_000;
        }
        self.schedule_in_daemon(delay, DaemonTask::NoticeChange(change));
        if let Some(overtaken) = overtaken {
            self.schedule_in_daemon(delay, DaemonTask::NoticeChange(overtaken));
        }
        if self.fault_occurs(Fault::RepeatedNotification) {
            self.schedule_in_daemon(delay + 700, DaemonTask::NoticeChange(change));
        }
    }

    /// A poll is scheduled only if it will find a change, so that a world can come to rest.
    fn schedule_polls_of(&mut self, change: Change) {
        let now = self.time_awake();
        let mut due = Vec::new();
        for (pane, poll) in &self.daemon.reader.polls {
            let is_covered = match change {
                Change::Process(user) => self.users[user].pane == *pane,
                Change::Log(index) => {
                    let session = &self.sessions[index];
                    poll.session.as_ref() == Some(&session.id) || poll.folder.as_ref() == Some(&session.folder)
                }
            };
            let delay = poll.since + next_poll_after(now - poll.since) - now;
            if is_covered && now + delay <= poll.until {
                due.push((pane.clone(), delay));
            }
        }
        for (pane, delay) in due {
            self.schedule_in_daemon(delay, DaemonTask::PollPane(pane));
        }
    }

    pub(super) fn ask_to_poll(&mut self, pane: PaneName) {
        self.add_reader_job(Job::Poll(pane));
    }

    fn poll_pane(&mut self, pane: &PaneName) {
        let Some(poll) = self.daemon.reader.polls.get(pane) else { return };
        let folder = poll.folder.clone();
        if let Some(session) = poll.session.as_ref().and_then(|session_id| self.find_session(session_id)) {
            self.read_log_if_behind(session);
        }
        self.look_for_new_sessions(pane, folder);
    }

    pub(super) fn ask_to_reread(&mut self, session: SessionIndex) {
        self.add_reader_job(Job::Reread(session));
    }

    pub(super) fn notice_change(&mut self, change: Change) {
        self.add_reader_job(Job::Change(change));
    }

    pub(super) fn pass_to_reader(&mut self, request: Request) {
        self.add_reader_job(Job::Request(request));
    }

    /// Has the reader treat every log and process as changed.
    pub(super) fn notice_everything(&mut self) {
        for session in 0..self.sessions.len() {
            self.notice_change(Change::Log(session));
        }
        for user in 0..self.users.len() {
            self.notice_change(Change::Process(user));
        }
    }

    /// Reads everything again and waits a moment for the results, as the daemon does before it answers a question.
    pub(super) fn reread_everything(&mut self) {
        self.notice_everything();
        self.pass_time(5);
    }

    fn add_reader_job(&mut self, job: Job) {
        self.daemon.reader.jobs.push_back(job);
        if self.daemon.reader.is_idle() {
            self.schedule_next_reader_job();
        }
    }

    fn schedule_next_reader_job(&mut self) {
        self.daemon.reader.is_working = !self.daemon.reader.jobs.is_empty();
        let duration = match self.daemon.reader.jobs.front() {
            None => return,
            Some(Job::Request(Request::WatchPlace(_))) => self.fault_delay(Fault::SlowListing, &[300, 2_500, 6_000]),
            Some(_) => 0,
        };
        self.schedule_in_daemon(duration, DaemonTask::RunReaderJob);
    }

    pub(super) fn run_reader_job(&mut self) {
        match self.daemon.reader.jobs.pop_front() {
            Some(Job::Request(request)) => self.serve_request(request),
            Some(Job::Change(Change::Process(user))) => self.look_at_process(user),
            Some(Job::Change(Change::Log(session))) => {
                let session_id = self.sessions[session].id.clone();
                self.read_log(&session_id);
                self.report_if_new_in_folder(session);
            }
            Some(Job::Reread(session)) => self.read_log_if_behind(session),
            Some(Job::Poll(pane)) => self.poll_pane(&pane),
            None => {}
        }
        self.schedule_next_reader_job();
    }

    fn tell_engine(&mut self, input: Input) {
        self.answer_after(1, input);
    }

    fn serve_request(&mut self, request: Request) {
        let reader = &mut self.daemon.reader;
        match request {
            Request::WatchPlace(folder) => {
                reader.folders.insert(folder.clone(), BTreeSet::new());
                let sessions = self.list_new_sessions(&folder);
                self.report_listing(folder, sessions);
            }
            Request::UnwatchPlace(folder) => {
                reader.folders.remove(&folder);
            }
            Request::Follow { session, attachment, start, .. } => {
                let cursor = match start {
                    Start::At(cursor) => Some(cursor),
                    _ => None,
                };
                // An offset without an inode comes from a listing.
                let needs_header = cursor.as_ref().is_some_and(|cursor| cursor.inode.is_none());
                reader.logs.insert(session.clone(), FollowedLog { attachment, cursor, has_read: false, needs_header });
                self.read_log(&session);
            }
            Request::Unfollow(session) => {
                reader.logs.remove(&session);
            }
            Request::WatchProcess { pane, process, last_claim, needs_outsiders, .. } => {
                let watched =
                    WatchedProcess { process, known_until: last_claim.at, last_reported: None, needs_outsiders };
                reader.processes.insert(pane.clone(), watched);
                if let Some(user) = self.find_user(&pane) {
                    self.maybe_report_stale_claim(user, process);
                    self.look_at_process(user);
                }
            }
            Request::UnwatchProcess(pane) => {
                reader.processes.remove(&pane);
                reader.polls.remove(&pane);
            }
            Request::Check { pane, asked, session, place } => {
                self.reread_for_pane(&pane, session, place);
                self.tell_engine(Input::Checked { pane, asked });
            }
            Request::Poll { pane, span: 0, .. } => {
                reader.polls.remove(&pane);
            }
            Request::Poll { pane, session, place, span } => {
                let since = self.time_awake();
                self.daemon
                    .reader
                    .polls
                    .insert(pane.clone(), Poll { session, folder: place, since, until: since + span });
                self.schedule_in_daemon(next_poll_after(0), DaemonTask::PollPane(pane));
            }
            Request::Search { pane, place, cwd, since } => {
                let has_failed = self.fault_occurs(Fault::FailedListing);
                let found = if has_failed { None } else { Some(self.search_folder(&place, &cwd, since)) };
                self.tell_engine(Input::Searched { pane, since, found });
            }
            _ => {}
        }
    }

    /// Reads all that concerns a pane, in case a notification was lost: its log, its process and its watched folder.
    fn reread_for_pane(&mut self, pane: &PaneName, own_session: Option<SessionId>, folder: Option<SessionFolder>) {
        let watched_folder = folder.filter(|folder| self.daemon.reader.folders.contains_key(folder));
        if let Some(session_id) = own_session {
            self.read_log(&session_id);
        }
        if let Some(folder) = &watched_folder {
            for session in self.sessions_in(folder) {
                let session_id = self.sessions[session].id.clone();
                self.read_log(&session_id);
            }
        }
        self.look_for_new_sessions(pane, watched_folder);
    }

    /// Looks at the pane's process, and lists its folder if that is watched.
    fn look_for_new_sessions(&mut self, pane: &PaneName, folder: Option<SessionFolder>) {
        if let Some(user) = self.find_user(pane) {
            self.look_at_process(user);
        }
        if let Some(folder) = folder {
            let sessions = self.list_new_sessions(&folder);
            if !sessions.is_empty() {
                self.report_listing(folder, sessions);
            }
        }
    }

    // Folders

    fn sessions_in(&self, folder: &SessionFolder) -> Vec<SessionIndex> {
        (0..self.sessions.len()).filter(|session| self.sessions[*session].folder == *folder).collect()
    }

    /// What a listing shows of a session. Returns `None` if its log does not exist.
    fn stat_session(&self, index: SessionIndex) -> Option<SessionStat> {
        let session = &self.sessions[index];
        let born = session.born?;
        Some(SessionStat {
            session: session.id.clone(),
            born: Some(self.to_event_time(born)),
            modified: self.to_event_time(session.modified),
            size: session.records.len() as u64 * RECORD_BYTES,
        })
    }

    /// Like `stat_session`, but only in a watched folder, and only once for each session.
    fn stat_if_new(&mut self, index: SessionIndex) -> Option<SessionStat> {
        let session = &self.sessions[index];
        if !session.exists() {
            return None;
        }
        let reported = self.daemon.reader.folders.get_mut(&session.folder)?;
        let is_new = reported.insert(index);
        if is_new { self.stat_session(index) } else { None }
    }

    fn list_new_sessions(&mut self, folder: &SessionFolder) -> Vec<SessionStat> {
        self.sessions_in(folder).into_iter().filter_map(|session| self.stat_if_new(session)).collect()
    }

    fn report_listing(&mut self, folder: SessionFolder, sessions: Vec<SessionStat>) {
        let outsiders = self.count_outsiders(&folder);
        self.tell_engine(Input::Listed { place: folder, sessions, outsiders });
    }

    fn report_if_new_in_folder(&mut self, session: SessionIndex) {
        let Some(sighting) = self.stat_if_new(session) else { return };
        let folder = self.sessions[session].folder.clone();
        if self.count_outsiders(&folder).is_some() {
            // Only a listing can carry the count.
            self.report_listing(folder, vec![sighting]);
        } else {
            self.tell_engine(Input::Sighted { place: folder, sighting });
        }
    }

    /// How many agents use the folder and have no host. They are counted only while a pane there needs that.
    fn count_outsiders(&self, folder: &SessionFolder) -> Option<u32> {
        let mut is_needed = false;
        let mut outsiders = 0;
        for user in self.users.iter().filter(|user| user.folder == *folder) {
            is_needed |= self.daemon.reader.processes.get(&user.pane).is_some_and(|watched| watched.needs_outsiders);
            if user.run.is_some() && user.host.is_none() {
                outsiders += 1;
            }
        }
        is_needed.then_some(outsiders)
    }

    /// Finds the main sessions of a working directory that were written at or after `since`.
    fn search_folder(&self, folder: &SessionFolder, cwd: &Location, since: Time) -> Vec<SessionStat> {
        let mut found = Vec::new();
        for (index, session) in self.sessions.iter().enumerate() {
            if session.is_main_session_in(folder, cwd)
                && let Some(sighting) = self.stat_session(index)
                && sighting.modified >= since
            {
                found.push(sighting);
            }
        }
        found
    }

    // Processes

    /// A killed process with the same pid may have left an entry in the registry.
    fn maybe_report_stale_claim(&mut self, user: UserIndex, process: Process) {
        if !self.users[user].actor.model.names_its_session() || !self.fault_occurs(Fault::ReusedPid) {
            return;
        }
        let stale_session = self.new_session(user);
        let claim = Claim {
            process: Process { start: 0, ..process },
            session: Some(self.sessions[stale_session].id.clone()),
            others: Vec::new(),
            cwd: None,
            activity: None,
            version: None,
        };
        self.tell_engine(Input::Claimed { pane: self.users[user].pane.clone(), claim });
    }

    /// Reports what the pane's watched process says of itself, if that has changed.
    fn look_at_process(&mut self, user: UserIndex) {
        let Some(claim) = self.claim_of_watched_process(user) else { return };
        let pane = self.users[user].pane.clone();
        let Some(watched) = self.daemon.reader.processes.get_mut(&pane) else { return };
        if watched.last_reported.as_ref() != Some(&claim) {
            watched.last_reported = Some(claim.clone());
            self.tell_engine(Input::Claimed { pane, claim });
        }
    }

    /// If the process has ended, its claim is that of the registry entry that it left behind.
    fn claim_of_watched_process(&self, user: UserIndex) -> Option<Claim> {
        let watched = self.daemon.reader.processes.get(&self.users[user].pane)?;
        if let Some(claim) = self.claim(user)
            && claim.process == watched.process
        {
            return Some(claim);
        }
        let entry = self.users[user].leftover_entry.as_ref()?;
        let may_be_news = watched.last_reported.is_some() || self.to_event_time(entry.written_at) > watched.known_until;
        if entry.claim.process == watched.process && may_be_news { Some(entry.claim.clone()) } else { None }
    }

    // Logs

    /// Of a file, `stat` shows whether it has changed since it was read.
    fn read_log_if_behind(&mut self, index: SessionIndex) {
        let session = &self.sessions[index];
        let cursor = self.daemon.reader.logs.get(&session.id).and_then(|followed| followed.cursor.as_ref());
        let end = session.records.len() as u64 * RECORD_BYTES;
        let is_up_to_date = cursor.is_some_and(|cursor| cursor.inode == Some(session.inode) && cursor.offset == end);
        if session.is_in_database() || !is_up_to_date {
            self.read_log(&session.id.clone());
        }
    }

    /// Reports what is new in the session's log, if that log is followed.
    fn read_log(&mut self, session_id: &SessionId) {
        let Some(followed) = self.daemon.reader.logs.get(session_id).cloned() else { return };
        let Some(index) = self.find_session(session_id) else { return };
        if self.sessions[index].exists() {
            // A log is read so often that one failure in three would leave nothing to follow.
            if self.fault_occurs_one_in(Fault::FailedRead, 16) {
                self.sessions[index].is_damaged = true;
                self.give_up_log(session_id, followed.attachment, "it cannot be read");
                return;
            }
            self.sessions[index].was_read = true;
        }

        let session = &self.sessions[index];
        let offset = followed.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        let known_inode = followed.cursor.as_ref().and_then(|cursor| cursor.inode);
        let first_new_record = (offset / RECORD_BYTES) as usize;
        let was_replaced = known_inode.is_some_and(|inode| inode != session.inode);
        if was_replaced || first_new_record > session.records.len() {
            self.give_up_log(session_id, followed.attachment, "it shrank or was replaced");
            return;
        }

        let new_records = &session.records[first_new_record..];
        let needs_header = offset > 0 && followed.needs_header;
        // A first read is reported even if it finds nothing, unless it starts where a listing ended.
        if new_records.is_empty() && (followed.has_read || needs_header) {
            // From its first look on, the reader knows which file it follows.
            let cursor = followed.cursor.map(|cursor| Cursor { inode: Some(session.inode), ..cursor });
            self.daemon.reader.logs.insert(session_id.clone(), FollowedLog { cursor, has_read: true, ..followed });
            return;
        }

        let mut facts = Vec::new();
        if needs_header && let Some(header) = session.records.first() {
            facts.push(header.fact.clone());
        }
        facts.extend(new_records.iter().map(|record| record.fact.clone()));
        // A database has no time of its last change for one session.
        if let Some(last) = new_records.last().filter(|_| followed.cursor.is_none() && !session.is_in_database()) {
            facts.extend(Fact::changed_after_records(session.modified - last.timestamp));
        }
        let mut batch = Batch {
            session: session_id.clone(),
            attachment: followed.attachment,
            from: offset,
            facts,
            live: followed.has_read,
            ..Batch::default()
        };
        if let Some(born) = session.born {
            let end = session.records.len() as u64 * RECORD_BYTES;
            batch.cursor = Some(Cursor { offset: end, inode: Some(session.inode), mark: None });
            batch.born = Some(self.to_event_time(born));
            batch.modified = self.to_event_time(session.modified);
            batch.saved = batch.born;
        }
        let followed = FollowedLog { cursor: batch.cursor.clone(), has_read: true, needs_header: false, ..followed };
        self.daemon.reader.logs.insert(session_id.clone(), followed);
        self.tell_engine(Input::Read(batch));
    }

    /// The batch has reached the engine.
    pub(super) fn note_records_read(&mut self, batch: &Batch) {
        let (Some(index), Some(cursor)) = (self.find_session(&batch.session), &batch.cursor) else { return };
        let session = &mut self.sessions[index];
        if cursor.offset > 0 {
            let last = session.records.get((cursor.offset / RECORD_BYTES) as usize - 1);
            session.records_read = last.map_or(session.records_written, |last| last.number + 1);
        }
    }

    fn give_up_log(&mut self, session_id: &SessionId, attachment: Time, reason: &str) {
        self.daemon.reader.logs.remove(session_id);
        self.tell_engine(Input::LogLost { session: session_id.clone(), attachment, reason: reason.into() });
    }
}
