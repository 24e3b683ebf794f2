//! The reducer that answers other machines' requests, and decides which jobs run on this one.
//!
//! A job needs a *lease* from this gate, and uses it up. So a request that is sent again, or is delivered twice, finds
//! the job that it has started or finds nothing. Leases are not stored, so none outlives the bridge.
//!
//! The asker says how much of its time-out was left when the lease reached it. That much is counted from when the lease
//! was given, which was earlier. So the job expires here before the asker gives up, whatever the two clocks show.

use std::collections::BTreeMap;

use paneward_engine::{Millis, Time};
use serde::{Deserialize, Serialize};

use crate::names::{MachineName, Token};
use crate::requests::{Answer, Assignment, Job, Output, Refusal, Request};
use crate::view::OFFLINE_AFTER;
use crate::{subjects, wire};

/// Another machine may take the name once this one counts as offline.
pub const NAME_HELD_FOR: Millis = OFFLINE_AFTER - 1_000;
pub const LEASE_LASTS: Millis = 10_000;
/// A job whose asker has been silent for this long is ended, which withdraws its prompt.
pub const ABANDONED_AFTER: Millis = 15_000;
/// A poll is answered after this long, if its job has not ended.
pub const POLL_HELD_FOR: Millis = 2_000;
/// The request that starts a job is answered sooner, yet late enough for the pane's turns to be up to date.
const START_HELD_FOR: Millis = 500;
pub const MAX_JOBS: usize = 64;
const MAX_LEASES: usize = 1024;
/// JSON may take six bytes for one of output, and an answer must still fit in a message with the command's errors.
const PARTS_IN_MESSAGE: usize = 8;
const ERROR_TEXTS_IN_MESSAGE: usize = 48;
const MAX_USER_CHARS: usize = 32;
/// Two clocks may differ in speed by one part in this many.
const CLOCK_TOLERANCE: Millis = 1000;

/// Whether this machine can be driven.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// The machine has joined without `--allow-control`.
    Off,
    /// It is not known yet whether the present server authenticates.
    Checking,
    ServerIsOpen,
    On,
}

pub enum Input {
    Tick,
    /// This changes nothing for a machine that may only be watched.
    ServerChecked(Control),
    /// The bucket had this machine under its name, at some time after this one.
    NameConfirmed(Time),
    /// Each pane's number of turns.
    Turns(BTreeMap<String, u64>),
    /// `random` becomes the lease, if one is given.
    Request {
        subject: String,
        reply_to: String,
        text: Option<String>,
        random: Token,
    },
    JobEnded {
        lease: Token,
        output: Output,
    },
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Answer { reply_to: String, answer: Answer },
    Start { lease: Token, assignment: Assignment },
    Kill { lease: Token },
}

struct Lease {
    holder: MachineName,
    given_at: Time,
    has_control: bool,
}

struct StartedJob {
    asker: MachineName,
    pane: String,
    has_control: bool,
    heard_at: Time,
    /// Where the answer to a held poll goes, and when it is due.
    poll: Option<(String, Time)>,
    output: Option<Output>,
}

pub struct Gate {
    max_message_bytes: usize,
    now: Time,
    control: Control,
    name_held_until: Time,
    turns: BTreeMap<String, u64>,
    leases: BTreeMap<Token, Lease>,
    jobs: BTreeMap<Token, StartedJob>,
    effects: Vec<Effect>,
}

impl Gate {
    pub fn new(allows_control: bool, max_message_bytes: usize) -> Self {
        Self {
            max_message_bytes: max_message_bytes.min(wire::MAX_MESSAGE_BYTES),
            now: Time(0),
            control: if allows_control { Control::Checking } else { Control::Off },
            name_held_until: Time(0),
            turns: BTreeMap::new(),
            leases: BTreeMap::new(),
            jobs: BTreeMap::new(),
            effects: Vec::new(),
        }
    }

    /// `at` is on the boot clock.
    pub fn step(&mut self, at: Time, input: Input) -> Vec<Effect> {
        self.now = self.now.max(at);
        self.expire();
        match input {
            Input::Tick => {}
            Input::ServerChecked(control) => self.set_control(control),
            Input::NameConfirmed(at) => self.name_held_until = at + NAME_HELD_FOR,
            Input::Turns(turns) => self.turns = turns,
            Input::Request { subject, reply_to, text, random } => {
                // An answer goes only to its asker's inbox, so that no request can make this machine publish elsewhere.
                if let Some(asker) = subjects::asker(&subject, &reply_to)
                    && let Some(answer) = self.answer(asker, &reply_to, text.as_deref(), random)
                {
                    self.effects.push(Effect::Answer { reply_to, answer });
                }
            }
            Input::JobEnded { lease, output } => {
                if let Some(job) = self.jobs.get_mut(&lease) {
                    job.output = Some(output);
                }
            }
        }
        self.answer_held_polls();
        std::mem::take(&mut self.effects)
    }

    /// When the next `Tick` is needed.
    pub fn deadline(&self) -> Option<Time> {
        let due = |job: &StartedJob| job.poll.as_ref().map_or(job.heard_at + ABANDONED_AFTER, |(_reply_to, due)| *due);
        self.jobs.values().map(due).min()
    }

    pub fn control(&self) -> Control {
        self.control
    }

    fn expire(&mut self) {
        let now = self.now;
        self.leases.retain(|_, lease| now - lease.given_at < LEASE_LASTS);
        self.end_jobs(|_, job| now - job.heard_at >= ABANDONED_AFTER);
    }

    fn end_jobs(&mut self, is_to_end: impl Fn(&Token, &StartedJob) -> bool) {
        for (lease, job) in self.jobs.extract_if(.., |lease, job| is_to_end(lease, job)) {
            if job.output.is_none() {
                self.effects.push(Effect::Kill { lease });
            }
        }
    }

    fn set_control(&mut self, control: Control) {
        if self.control == Control::Off {
            return;
        }
        self.control = control;
        if matches!(control, Control::Off | Control::ServerIsOpen) {
            self.leases.retain(|_, lease| !lease.has_control);
            self.end_jobs(|_, job| job.has_control);
        }
    }

    /// `None` if the answer is to come later, or none is needed.
    fn answer(&mut self, asker: MachineName, reply_to: &str, text: Option<&str>, random: Token) -> Option<Answer> {
        let request = text.and_then(|text| wire::decode(text).ok());
        // The request may be meant for a machine that has since taken this one's name.
        let is_for_own_job =
            request.as_ref().and_then(Request::lease).is_some_and(|lease| self.jobs.contains_key(lease));
        if self.now >= self.name_held_until && !is_for_own_job {
            return None;
        }
        let Some(request) = request else { return Some(refused(Refusal::Unreadable)) };
        match request {
            Request::Ping => Some(Answer::Pong),
            Request::Lease { needs_control } => Some(self.give_lease(asker, needs_control, random)),
            Request::Run { lease, .. } if self.jobs.contains_key(&lease) => self.poll(&asker, &lease, 0, reply_to),
            Request::Run { lease, user, job, within } => self.start(asker, lease, &user, job, within, reply_to).err(),
            Request::Poll { lease, offset } => self.poll(&asker, &lease, offset, reply_to),
            Request::Release { lease } => {
                self.leases.retain(|token, given| *token != lease || given.holder != asker);
                self.end_jobs(|token, job| *token == lease && job.asker == asker);
                Some(Answer::UnknownLease)
            }
        }
    }

    fn give_lease(&mut self, holder: MachineName, needs_control: bool, lease: Token) -> Answer {
        match self.control {
            Control::Checking => Answer::Later,
            Control::Off | Control::ServerIsOpen if needs_control => self.refusal_of_control(),
            _ if self.leases.len() >= MAX_LEASES => refused(Refusal::TooManyJobs),
            control => {
                let has_control = control == Control::On;
                self.leases.insert(lease.clone(), Lease { holder, given_at: self.now, has_control });
                Answer::Leased { lease }
            }
        }
    }

    fn refusal_of_control(&self) -> Answer {
        refused(if self.control == Control::Off { Refusal::WatchOnly } else { Refusal::ServerIsOpen })
    }

    fn start(
        &mut self,
        asker: MachineName,
        lease: Token,
        user: &str,
        job: Job,
        within: Option<Millis>,
        reply_to: &str,
    ) -> Result<(), Answer> {
        let given = self.leases.get(&lease).filter(|given| given.holder == asker).ok_or(Answer::UnknownLease)?;
        let (given_at, has_control) = (given.given_at, given.has_control);
        if has_control && self.control == Control::Checking {
            return Err(Answer::Later);
        }
        self.leases.remove(&lease);

        let expires = within.map(|within| given_at + (within - within / CLOCK_TOLERANCE));
        if job.action.needs_control() && !has_control {
            return Err(self.refusal_of_control());
        }
        if job.action.types_keys() && expires.is_some_and(|expires| expires <= self.now) {
            return Err(refused(Refusal::Late));
        }
        if self.jobs.len() >= MAX_JOBS {
            return Err(refused(Refusal::TooManyJobs));
        }

        let controlled_by = has_control.then(|| format!("{}@{asker}", plain_user_name(user)));
        let poll = Some((reply_to.to_owned(), self.now + START_HELD_FOR));
        let pane = job.pane.to_string();
        self.jobs
            .insert(lease.clone(), StartedJob { asker, pane, has_control, heard_at: self.now, poll, output: None });
        self.effects.push(Effect::Start { lease, assignment: Assignment { job, controlled_by, expires } });
        Ok(())
    }

    fn poll(&mut self, asker: &MachineName, lease: &Token, offset: usize, reply_to: &str) -> Option<Answer> {
        let Some(job) = self.jobs.get_mut(lease).filter(|job| job.asker == *asker) else {
            return Some(Answer::UnknownLease);
        };
        job.heard_at = self.now;
        job.poll = None;
        if job.has_control && self.control == Control::Checking {
            return Some(Answer::Later);
        }
        if let Some(output) = &job.output {
            return Some(part_of(output, offset, self.max_message_bytes));
        }
        job.poll = Some((reply_to.to_owned(), self.now + POLL_HELD_FOR));
        None
    }

    fn answer_held_polls(&mut self) {
        for job in self.jobs.values_mut() {
            let has_ended = job.output.is_some();
            let Some((reply_to, _due)) = job.poll.take_if(|(_reply_to, due)| has_ended || *due <= self.now) else {
                continue;
            };
            let answer = match &job.output {
                // No text goes to a server that may let anyone listen.
                _ if job.has_control && self.control == Control::Checking => Answer::Later,
                Some(output) => part_of(output, 0, self.max_message_bytes),
                None => Answer::Running { turns: self.turns.get(&job.pane).copied() },
            };
            self.effects.push(Effect::Answer { reply_to, answer });
        }
    }
}

fn refused(reason: Refusal) -> Answer {
    Answer::Refused { reason }
}

fn part_of(output: &Output, offset: usize, max_message_bytes: usize) -> Answer {
    let rest = output.out.get(offset..).unwrap_or_default();
    let part = &rest[..rest.floor_char_boundary(max_message_bytes / PARTS_IN_MESSAGE)];
    let err = &output.err[..output.err.floor_char_boundary(max_message_bytes / ERROR_TEXTS_IN_MESSAGE)];
    let output = Output { code: output.code, out: part.to_owned(), err: err.to_owned() };
    Answer::Ended { output, has_more: part.len() < rest.len() }
}

/// The name is the asker's own word. It must not be able to pass for another machine in the journal.
fn plain_user_name(user: &str) -> String {
    let plain =
        |character: char| if character.is_alphanumeric() || "-_.".contains(character) { character } else { '?' };
    user.chars().take(MAX_USER_CHARS).map(plain).collect()
}
