//! Drives the engine on virtual time, over a pretend file system whose notifications can be slow or lost.
//!
//! A test calls `steps` to make things happen, and `queries` to see what the engine has made of them. Panes are called
//! `a`, `b` and so on, and sessions `S`, `T` and so on. A method that takes neither means pane `a` and session `S`.

mod fixtures;
mod queries;
mod reader;
mod steps;

use std::collections::{BTreeMap, VecDeque};

pub use fixtures::{adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, proven_claude};
use paneward_engine::{
    Decision, Engine, Event, Fact, HostEvent, Input, Messages, Millis, Outcome, Process, Prompt, Report, Request,
    Secret, SessionId, Time, Why,
};
use reader::{Job, Reader};
pub use steps::Launch;

pub const START: Time = Time(1_784_970_000_000);
/// The working directory of every pane.
pub const CWD: &str = "/home/user/api";
/// The record that ends a completed turn.
pub const DONE: Fact = Fact::End(Outcome::Completed);
/// The first record of a main session's log.
pub const HEADER: Fact = Fact::Header { cwd: None, child: false, version: None };

/// Some steps, as a value for a table of cases.
pub type Steps = fn(&mut World) -> &mut World;

/// The record that starts a turn with this text.
pub fn prompt(text: &str) -> Fact {
    let digest = Some(Secret::default().digest_text(text.as_bytes()));
    Fact::Start(Prompt { digest, exact: true, automatic: false })
}

/// A count of messages of which none is set aside or hidden.
pub fn loaded(loaded: u64) -> Messages {
    Messages { loaded, set_aside: 0, hidden: 0 }
}

#[derive(Default)]
pub struct StoredSession {
    pub born: Time,
    pub modified: Time,
    /// One fact for each record. `None` if the agent keeps no log.
    pub log: Option<Vec<Fact>>,
    /// When the history that a resume would load was last saved.
    pub saved: Option<Time>,
}

/// The latest host of a pane.
#[derive(Default)]
struct Host {
    /// Also the pid of the pane's agent, and part of the host's id.
    pid: u32,
    reports: u64,
}

struct ScheduledJob {
    due: Time,
    job: Job,
}

#[derive(Default)]
pub struct World {
    pub engine: Engine,
    pub now: Time,
    pub disk: BTreeMap<SessionId, StoredSession>,

    // All that has gone into the engine and come out of it.
    pub events: Vec<Event>,
    pub decisions: Vec<Decision>,
    /// One for each decision.
    pub reasons: Vec<Why>,
    pub requests: Vec<Request>,
    /// How many `Request::Check`s have been answered.
    pub checks: usize,

    // Settings for how the daemon answers.
    /// How long each request and notification waits.
    pub lag: Millis,
    pub loses_notifications: bool,
    /// What a listing says of the number of agents that run outside any pane.
    pub outsiders: Option<u32>,
    /// The answer to a request for a count, where `None` is a failure. By default, each record is a message.
    pub counts: BTreeMap<SessionId, Option<Messages>>,
    /// Requests for a count go unanswered.
    pub ignores_counts: bool,
    /// A count comes with a proof, in which each record is a message.
    pub proves: bool,
    /// How many deletions the agent has on record.
    pub revisions: u64,
    pub cannot_search: bool,

    is_daemon_dead: bool,
    /// The reports that hosts have made since the daemon died.
    unsent_reports: Vec<HostEvent>,
    hosts: BTreeMap<String, Host>,
    reader: Reader,
    jobs: VecDeque<ScheduledJob>,
}

impl World {
    pub fn new() -> Self {
        Self { now: START, ..Self::default() }
    }

    /// Steps the engine. Its requests are answered only once time passes, even if that is `wait(0)`.
    pub fn feed(&mut self, input: Input) {
        let event = Event { at: self.now, input };
        let effects = self.engine.step_with_reasons(event.clone());
        self.events.push(event);
        self.decisions.extend(effects.decisions);
        self.reasons.extend(effects.reasons);
        for request in effects.requests {
            self.requests.push(request.clone());
            self.schedule(Job::Request(request));
        }
    }

    fn schedule(&mut self, job: Job) {
        self.jobs.push_back(ScheduledJob { due: self.now + self.lag, job });
    }

    /// Lets time pass. While the daemon lives, it does its jobs and gives the engine its ticks.
    pub fn wait(&mut self, span: Millis) -> &mut Self {
        let end = self.now + span;
        while !self.is_daemon_dead {
            let job_due = self.jobs.front().map(|scheduled| scheduled.due);
            let Some(next) = [job_due, self.engine.deadline()].into_iter().flatten().min() else { break };
            if next > end {
                break;
            }
            self.now = self.now.max(next);
            match self.jobs.pop_front_if(|scheduled| scheduled.due == next) {
                Some(scheduled) => self.do_job(scheduled.job),
                None => {
                    self.feed(Input::Tick);
                    assert!(
                        self.engine.deadline().is_none_or(|due| due > self.now),
                        "a daemon would spin on this timer"
                    );
                }
            }
        }
        self.now = end;
        self
    }

    /// The pane's host makes its next report.
    pub fn report(&mut self, pane: &str, report: Report) -> &mut Self {
        let host = self.hosts.entry(pane.into()).or_default();
        host.reports += 1;
        let holder = format!("{pane}-{}", host.pid).as_str().into();
        let event = HostEvent { pane: pane.into(), holder, n: host.reports, at: self.now, report };
        if self.is_daemon_dead {
            self.unsent_reports.push(event);
        } else {
            self.feed(Input::Host(event));
        }
        self.wait(0)
    }

    fn start_host(&mut self, pane: &str, shows_keys: bool) -> &mut Self {
        let pid = self.hosts.values().map(|host| host.pid + 1).max().unwrap_or(900);
        self.hosts.insert(pane.into(), Host { pid, reports: 0 });
        self.report(pane, Report::Started { pid, cwd: CWD.into(), shows_keys })
    }

    /// The process of the pane's agent.
    pub fn process(&self, pane: &str) -> Process {
        Process { pid: self.hosts[pane].pid, start: 1 }
    }

    pub fn kill_daemon(&mut self) -> &mut Self {
        self.is_daemon_dead = true;
        self
    }

    /// The daemon stops in good order, as at a shutdown or on `paneward stop`.
    pub fn stop_daemon(&mut self) -> &mut Self {
        self.feed(Input::Tick);
        self.kill_daemon()
    }

    pub fn start_daemon(&mut self) -> &mut Self {
        self.jobs.clear();
        self.reader = Reader::default();
        self.feed(Input::DriverStarted);
        self.continue_daemon()
    }

    /// After [`Self::kill_daemon`], the daemon turns out to have been only frozen.
    pub fn continue_daemon(&mut self) -> &mut Self {
        self.is_daemon_dead = false;
        for event in std::mem::take(&mut self.unsent_reports) {
            self.feed(Input::Host(event));
        }
        self.wait(10)
    }
}
