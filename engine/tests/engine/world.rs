//! A driver over a pretend file system, with notifications that can be slow or lost.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use paneward_engine::{
    Activity, AgentKind, Batch, Claim, Command, Cursor, Decision, Engine, Event, Exit, Fact, HostEvent, Input, Key,
    Messages, Millis, Occupancy, Outcome, PaneView, Process, Prompt, Report, Request, Secret, SessionFolder, SessionId,
    Sighting, Start, Submit, SubmitKind, Switch, Time, What,
};

pub const START: Time = Time(1_784_970_000_000);
pub const CWD: &str = "/home/user/api";
pub const DONE: Fact = Fact::End(Outcome::Completed);
const RECORD_BYTES: u64 = 100;

pub fn prompt(text: &str) -> Fact {
    let digest = Some(Secret::default().digest_text(text.as_bytes()));
    Fact::Start(Prompt { digest, exact: true, automatic: false })
}

#[derive(Default)]
pub struct Conversation {
    pub born: Time,
    pub modified: Time,
    /// `None` if the agent keeps no log.
    pub facts: Option<Vec<Fact>>,
    pub saved: Option<Time>,
}

struct Follower {
    attachment: Time,
    offset: Option<u64>,
    saved: Option<Time>,
    has_read: bool,
}

enum Job {
    Request(Request),
    Notice(SessionId),
}

#[derive(Default)]
pub struct World {
    pub engine: Engine,
    pub now: Time,
    pub events: Vec<Event>,
    pub decisions: Vec<Decision>,
    pub disk: BTreeMap<SessionId, Conversation>,
    /// How long each request and notification waits.
    pub lag: Millis,
    pub loses_notifications: bool,
    pub outsiders: Option<u32>,
    /// The answer to a count, where it is not the number of records in the log.
    pub counts: BTreeMap<SessionId, Option<Messages>>,
    /// Requests for a count go unanswered.
    pub ignores_counts: bool,
    pub cannot_search: bool,
    pub checks: usize,
    pub requests: Vec<Request>,
    is_away: bool,
    buffered: Vec<HostEvent>,
    /// For each pane, its holder's number and how many reports that has made.
    holders: BTreeMap<String, (u32, u64)>,
    followers: BTreeMap<SessionId, Follower>,
    watched: BTreeSet<SessionFolder>,
    jobs: VecDeque<(Time, Job)>,
}

impl World {
    pub fn new() -> Self {
        Self { now: START, ..Self::default() }
    }

    pub fn feed(&mut self, input: Input) {
        let event = Event { at: self.now, input };
        let effects = self.engine.step(event.clone());
        self.events.push(event);
        self.decisions.extend(effects.decisions);
        self.requests.extend(effects.requests.iter().cloned());
        self.jobs.extend(effects.requests.into_iter().map(|request| (self.now + self.lag, Job::Request(request))));
    }

    pub fn wait(&mut self, span: Millis) -> &mut Self {
        let end = self.now + span;
        loop {
            let job = self.jobs.front().map(|(due, _)| *due);
            let next = job.into_iter().chain(self.engine.deadline()).min();
            let Some(next) = next.filter(|&next| next <= end && !self.is_away) else { break };
            self.now = self.now.max(next);
            match self.jobs.pop_front_if(|_| job == Some(next)) {
                Some((_, job)) => self.work(job),
                None => self.feed(Input::Tick),
            }
        }
        self.now = end;
        self
    }

    pub fn report(&mut self, pane: &str, report: Report) -> &mut Self {
        let (run, n) = self.holders.entry(pane.into()).or_default();
        *n += 1;
        let holder = format!("{pane}-{run}").as_str().into();
        let event = HostEvent { pane: pane.into(), holder, n: *n, at: self.now, report };
        if self.is_away {
            self.buffered.push(event)
        } else {
            self.feed(Input::Host(event))
        }
        self.wait(0)
    }

    pub fn process(&self, pane: &str) -> Process {
        Process { pid: self.holders[pane].0, start: 1 }
    }

    pub fn shell(&mut self, pane: &str, shows_keys: bool) -> &mut Self {
        let pid = self.holders.values().map(|(pid, _)| pid + 1).max().unwrap_or(900);
        self.holders.insert(pane.into(), (pid, 0));
        self.report(pane, Report::Started { pid, cwd: CWD.into(), shows_keys })
    }

    pub fn occupy(&mut self, pane: &str, agent: AgentKind, session: Option<&str>, fresh: bool) -> &mut Self {
        let (process, home) = (self.process(pane), format!("/home/user/.{agent}").as_str().into());
        let session = session.map(Into::into);
        self.report(pane, Report::Occupied(Occupancy { agent, process, cwd: CWD.into(), home, session, fresh }))
    }

    pub fn amplifier(&mut self, pane: &str) -> &mut Self {
        self.shell(pane, true).occupy(pane, AgentKind::Amplifier, None, true)
    }

    pub fn resume(&mut self, pane: &str, session: &str) -> &mut Self {
        self.shell(pane, true).occupy(pane, AgentKind::Amplifier, Some(session), false)
    }

    pub fn claude(&mut self, pane: &str, session: &str) -> &mut Self {
        self.shell(pane, true).occupy(pane, AgentKind::Claude, None, true).claims(pane, session, Activity::Idle)
    }

    /// `open` has the latest first.
    pub fn claim(&self, pane: &str, open: &[&str]) -> Claim {
        let mut open = open.iter().map(|&session| session.into());
        let (session, version) = (open.next(), Some("9.9".into()));
        Claim { process: self.process(pane), session, others: open.collect(), cwd: None, activity: None, version }
    }

    pub fn claims(&mut self, pane: &str, session: &str, activity: Activity) -> &mut Self {
        self.feed(Input::Claimed {
            pane: pane.into(),
            claim: Claim { activity: Some(activity), ..self.claim(pane, &[session]) },
        });
        self.wait(0)
    }

    pub fn opens(&mut self, pane: &str, open: &[&str]) -> &mut Self {
        let claim = self.claim(pane, open);
        self.feed(Input::Claimed { pane: pane.into(), claim });
        self.wait(0)
    }

    pub fn submits(&mut self, pane: &str, text: &str, plain: bool) -> &mut Self {
        let kind = if text.starts_with('/') { SubmitKind::Command } else { SubmitKind::Prompt };
        let digest = Some(Secret::default().digest_text(text.as_bytes()));
        self.report(
            pane,
            Report::Key(Key::Submit(Submit { kind, digest, plain: plain && kind == SubmitKind::Prompt, switch: None })),
        )
    }

    pub fn switches(&mut self, pane: &str, switch: Switch) -> &mut Self {
        let submit = Submit { kind: SubmitKind::Command, digest: None, plain: false, switch: Some(switch) };
        self.report(pane, Report::Key(Key::Submit(submit)))
    }

    pub fn types(&mut self, pane: &str, text: &str) -> &mut Self {
        self.submits(pane, text, true)
    }

    /// Submits a line that editing keys have made unrecognisable.
    pub fn edits(&mut self, pane: &str) -> &mut Self {
        self.submits(pane, &format!("garbled in {pane} at {}", self.now), false)
    }

    pub fn exits(&mut self, pane: &str, exit: Exit, key_age: Option<Millis>) -> &mut Self {
        self.report(pane, Report::Exited { exit: Some(exit), key_age, hung_up: false }).wait(10)
    }

    pub fn command(&mut self, command: Command) -> &mut Self {
        self.feed(Input::Command(command));
        self.wait(0)
    }

    fn change(&mut self, session: &str, change: impl FnOnce(&mut Conversation)) -> &mut Self {
        let born = self.now;
        let conversation = self.disk.entry(session.into()).or_insert(Conversation { born, ..Conversation::default() });
        conversation.modified = self.now;
        change(conversation);
        if !self.loses_notifications {
            self.jobs.push_back((self.now + self.lag, Job::Notice(session.into())));
        }
        self.wait(0)
    }

    pub fn logs(&mut self, session: &str, facts: &[Fact]) -> &mut Self {
        self.change(session, |it| it.facts.get_or_insert_default().extend_from_slice(facts))
    }

    /// A whole turn, and the save that follows it.
    pub fn turn(&mut self, session: &str, text: &str) -> &mut Self {
        self.logs(session, &[prompt(text)]).wait(5).logs(session, &[DONE]).saves(session)
    }

    pub fn saves(&mut self, session: &str) -> &mut Self {
        let now = self.now;
        self.change(session, |it| it.saved = Some(now))
    }

    pub fn truncates(&mut self, session: &str) -> &mut Self {
        self.change(session, |it| it.facts = Some(Vec::new()))
    }

    /// Only the first `kept` records are left.
    pub fn cuts(&mut self, session: &str, kept: usize) -> &mut Self {
        self.change(session, |conversation| conversation.facts.get_or_insert_default().truncate(kept))
    }

    /// The reader cannot go on from its offset, as after a failed read.
    pub fn loses_log(&mut self, session: &str) -> &mut Self {
        let attachment = self.followers.remove(&session.into()).expect("the log is followed").attachment;
        self.feed(Input::LogLost { session: session.into(), attachment, reason: "it cannot be read".into() });
        self.wait(0)
    }

    pub fn kill_daemon(&mut self) -> &mut Self {
        self.is_away = true;
        self
    }

    pub fn start_daemon(&mut self) -> &mut Self {
        self.is_away = false;
        self.jobs.clear();
        self.followers.clear();
        self.watched.clear();
        self.feed(Input::DriverStarted);
        std::mem::take(&mut self.buffered).into_iter().for_each(|event| self.feed(Input::Host(event)));
        self.wait(10)
    }

    fn work(&mut self, job: Job) {
        match job {
            Job::Notice(session) if self.followers.contains_key(&session) => self.read(&session),
            Job::Notice(session) => {
                for place in self.watched.clone() {
                    self.feed(Input::Sighted { place, sighting: self.sighting(&session) });
                }
            }
            Job::Request(Request::WatchPlace(place)) => {
                self.watched.insert(place.clone());
                self.list(place);
            }
            Job::Request(Request::UnwatchPlace(place)) => drop(self.watched.remove(&place)),
            Job::Request(Request::Follow { session, attachment, start, .. }) => {
                let offset = if let Start::At(cursor) = start { Some(cursor.offset) } else { None };
                self.followers.insert(session.clone(), Follower { attachment, offset, saved: None, has_read: false });
                self.read(&session);
            }
            Job::Request(Request::Unfollow(session)) => drop(self.followers.remove(&session)),
            Job::Request(Request::Check { pane, asked, place, .. }) => {
                self.checks += 1;
                self.followers.keys().cloned().collect::<Vec<_>>().iter().for_each(|session| self.read(session));
                place.filter(|place| self.watched.contains(place)).into_iter().for_each(|place| self.list(place));
                self.feed(Input::Checked { pane, asked });
            }
            Job::Request(Request::Count { .. }) if self.ignores_counts => {}
            Job::Request(Request::Count { session, .. }) => {
                let facts = self.disk.get(&session).and_then(|it| it.facts.as_ref());
                let messages = Messages { loaded: facts.map_or(0, Vec::len) as u64, ..Messages::default() };
                let messages = self.counts.get(&session).copied().unwrap_or(Some(messages));
                self.feed(Input::Counted { session, messages });
            }
            Job::Request(Request::Search { pane, since, .. }) => {
                let all = self.disk.keys().map(|session| self.sighting(session));
                let found = (!self.cannot_search).then(|| all.filter(|sighting| sighting.modified >= since).collect());
                self.feed(Input::Searched { pane, since, found });
            }
            Job::Request(_) => {}
        }
    }

    fn sighting(&self, session: &SessionId) -> Sighting {
        let Conversation { born, modified, facts, .. } = &self.disk[session];
        let size = facts.as_ref().map_or(0, Vec::len) as u64 * RECORD_BYTES;
        Sighting { session: session.clone(), born: Some(*born), modified: *modified, size }
    }

    fn list(&mut self, place: SessionFolder) {
        let sessions = self.disk.keys().filter(|id| !self.followers.contains_key(id)).map(|id| self.sighting(id));
        self.feed(Input::Listed { place, sessions: sessions.collect(), outsiders: self.outsiders });
    }

    fn read(&mut self, session: &SessionId) {
        let Some(follower) = self.followers.get_mut(session) else { return };
        let (attachment, from) = (follower.attachment, follower.offset.unwrap_or(0));
        let conversation = self.disk.get(session);
        let (log, saved) = (conversation.and_then(|it| it.facts.as_deref()), conversation.and_then(|it| it.saved));
        let Some(facts) = log.unwrap_or_default().get((from / RECORD_BYTES) as usize..) else {
            self.followers.remove(session);
            return self.feed(Input::LogLost { session: session.clone(), attachment, reason: "it shrank".into() });
        };
        let live = std::mem::replace(&mut follower.has_read, true);
        if std::mem::replace(&mut follower.saved, saved) == saved && live && facts.is_empty() {
            return;
        }
        follower.offset = log.map(|log| log.len() as u64 * RECORD_BYTES);
        let batch = Batch {
            session: session.clone(),
            attachment,
            from,
            cursor: follower.offset.map(|offset| Cursor { offset, ..Cursor::default() }),
            facts: facts.to_vec(),
            born: conversation.map(|it| it.born),
            modified: conversation.map(|it| it.modified).unwrap_or_default(),
            live,
            saved,
            malformed: 0,
        };
        self.feed(Input::Read(batch));
    }

    pub fn view(&self, pane: &str) -> PaneView {
        self.engine.view(&pane.into()).expect("the pane is open")
    }

    pub fn decided(&self, pane: &str) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(move |decision| decision.pane.as_ref().is_some_and(|name| name.as_str() == pane))
    }

    /// The pane's decisions in brief, without its starts.
    pub fn told(&self, pane: &str) -> String {
        let brief = |decision: &Decision| {
            Some(match &decision.what {
                What::PaneStarted { .. } | What::AgentStarted { .. } => return None,
                What::SessionBound { session, evidence } => format!("{session} by {}", evidence.name()),
                What::TurnEnded { seq, outcome } => format!("{seq} {}", outcome.name()),
                what => {
                    let json = serde_json::to_value(what).ok()?;
                    json["kind"].as_str()?.split_once('.')?.1.to_owned()
                }
            })
        };
        self.decided(pane).filter_map(brief).collect::<Vec<_>>().join(", ")
    }
}
