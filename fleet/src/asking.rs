//! Running a command on another machine: the asker's side of `paneward_fleet_engine::gate`.
//!
//! Any request may be sent again under its lease. A job that types is never asked for under a second lease.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use paneward_engine::{Millis, Time};
use paneward_fleet_engine::gate::POLL_HELD_FOR;
use paneward_fleet_engine::requests::{Action, Answer, Job, Output, Refusal, Request};
use paneward_fleet_engine::{MachineName, Token, subjects, wire};
use paneward_live::fleet::boot_time;
use paneward_live::{Error, StateDir};
use tokio::signal::unix::{SignalKind, signal};

use crate::membership::Membership;
use crate::reading::machines_on;
use crate::runtime::block_on;
use crate::server::{NoAnswer, Server};

/// A machine that does not answer for this long is given up. By then it has ended the job itself.
const SILENCE_LIMIT: Millis = 20_000;
/// The other machine knows best what a time-out has led to, and gets this long to say so.
const TIMEOUT_GRACE: Millis = 4_000;
const ANSWERED_WITHIN: Millis = POLL_HELD_FOR + 2_000;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);
pub(crate) const MAX_OUTPUT_BYTES: usize = 8 << 20;

/// Why a job has no output.
pub enum Failure {
    UnknownMachine,
    Offline,
    Refused(Refusal),
    TimedOut,
    /// The server takes no message as large as the request.
    TooLarge,
    /// The job types keys, and may have run.
    Unconfirmed,
}

/// A signal has ended the asking.
pub struct Interrupted {
    pub signal_number: i32,
    /// The machine has said that the jobs are ended.
    pub are_jobs_ended: bool,
}

pub type JobResult = Result<Output, Failure>;

/// Runs the jobs at once, and tells of each as it ends, until `on_end` breaks. `deadline` is on the boot clock.
pub fn run_all(
    state: &StateDir,
    machine: &MachineName,
    jobs: &[Job],
    deadline: Option<Time>,
    on_end: &mut dyn FnMut(&Job, JobResult) -> ControlFlow<()>,
) -> Result<Option<Interrupted>, Error> {
    let membership = Membership::load(state)?;
    block_on(async {
        let time_to_connect = deadline.map_or(Duration::MAX, |deadline| until(deadline + TIMEOUT_GRACE));
        let Ok(server) = tokio::time::timeout(time_to_connect, Server::connect(&membership)).await else {
            if let Some(job) = jobs.first() {
                let _ = on_end(job, Err(Failure::TimedOut));
            }
            return Ok(None);
        };
        let asker = &Asker { server: server?, machine, deadline, leases: RefCell::default() };
        let all_jobs = async {
            let mut running: FuturesUnordered<_> =
                jobs.iter().map(|job| async move { (job, asker.run(job.clone()).await) }).collect();
            while let Some((job, result)) = running.next().await
                && on_end(job, result).is_continue()
            {}
        };
        let signal_number = tokio::select! {
            biased;
            signal_number = interruption() => Some(signal_number?),
            () = all_jobs => None,
        };
        let Some(signal_number) = signal_number else {
            asker.release_all().await;
            return Ok(None);
        };
        Ok(Some(Interrupted { signal_number, are_jobs_ended: asker.end_all().await }))
    })
}

/// Runs one job without a deadline, and leaves the process's signals alone.
pub fn run_one(state: &StateDir, machine: &MachineName, job: &Job) -> Result<JobResult, Error> {
    let membership = Membership::load(state)?;
    block_on(async {
        let asker =
            Asker { server: Server::connect(&membership).await?, machine, deadline: None, leases: RefCell::default() };
        let result = asker.run(job.clone()).await;
        asker.release_all().await;
        Ok(result)
    })
}

async fn interruption() -> Result<i32, Error> {
    let listen = |kind| signal(kind).map_err(Error::io("catch a signal"));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let kind = tokio::select! {
        _ = interrupt.recv() => SignalKind::interrupt(),
        _ = terminate.recv() => SignalKind::terminate(),
    };
    Ok(kind.as_raw_value())
}

fn until(time: Time) -> Duration {
    Duration::from_millis(u64::try_from(time - boot_time()).unwrap_or(0))
}

struct Asker<'a> {
    server: Server,
    machine: &'a MachineName,
    deadline: Option<Time>,
    leases: RefCell<BTreeSet<Token>>,
}

/// Requests that are sent until one is answered.
struct Exchange {
    gives_up_at: Time,
    /// How many of them may have arrived without an answer.
    unanswered: u32,
}

impl Asker<'_> {
    async fn run(&self, mut job: Job) -> JobResult {
        loop {
            let lease = self.get_lease(job.action.needs_control()).await?;
            self.leases.borrow_mut().insert(lease.clone());
            if let Some(output) = self.run_under(&lease, &mut job).await? {
                return Ok(output);
            }
            self.leases.borrow_mut().remove(&lease);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn get_lease(&self, needs_control: bool) -> Result<Token, Failure> {
        let request = Request::Lease { needs_control };
        let mut exchange = self.new_exchange();
        let mut answer = self.ask_once(&request, &mut exchange).await;
        if answer.is_none() {
            self.check_is_online(&exchange).await?;
            answer = self.ask(&request, &mut exchange).await;
        }
        match answer {
            Some(Answer::Leased { lease }) => Ok(lease),
            Some(Answer::Refused { reason }) => Err(Failure::Refused(reason)),
            Some(_) => Err(Failure::Refused(Refusal::Unreadable)),
            None => Err(self.silence()),
        }
    }

    /// A machine that the bucket shows as online may be between two bridges, and is waited for.
    async fn check_is_online(&self, exchange: &Exchange) -> Result<(), Failure> {
        let Ok(Ok(fleet)) = tokio::time::timeout(until(exchange.gives_up_at), machines_on(&self.server)).await else {
            return Ok(());
        };
        match fleet.machines().iter().find(|view| view.name == self.machine) {
            None => Err(Failure::UnknownMachine),
            Some(view) if !view.online => Err(Failure::Offline),
            Some(_) => Ok(()),
        }
    }

    /// `None` if the lease is gone, and it is safe to ask for the job under another.
    async fn run_under(&self, lease: &Token, job: &mut Job) -> Result<Option<Output>, Failure> {
        let within = self.deadline.map(|deadline| deadline - boot_time());
        let user = std::env::var("USER").unwrap_or_else(|_| format!("uid{}", rustix::process::getuid().as_raw()));
        let mut request = Request::Run { lease: lease.clone(), user, job: job.clone(), within };
        if wire::encode(&request).len() > self.server.client.max_payload() {
            return Err(Failure::TooLarge);
        }
        let mut may_have_started = false;
        let mut out = String::new();
        loop {
            let mut exchange = self.new_exchange();
            let answer = self.ask(&request, &mut exchange).await;
            may_have_started |= exchange.unanswered > 0;
            let is_in_doubt = may_have_started && job.action.types_keys();
            match answer {
                Some(Answer::Running { turns }) => {
                    if let Action::Wait { after: after @ None, settled: false, .. } = &mut job.action {
                        *after = turns;
                    }
                }
                Some(Answer::Ended { output, has_more }) => {
                    out.push_str(&output.out);
                    if !has_more {
                        return Ok(Some(Output { out, ..output }));
                    }
                    if out.len() > MAX_OUTPUT_BYTES || output.out.is_empty() {
                        return Ok(Some(Output::default()));
                    }
                }
                _ if is_in_doubt => return Err(Failure::Unconfirmed),
                Some(Answer::Refused { reason }) if reason != Refusal::Unreadable => {
                    return Err(Failure::Refused(reason));
                }
                // Such an answer may be from another bridge than the lease's, which has got the request too.
                Some(_) if job.action.types_keys() => return Err(Failure::Unconfirmed),
                // A wait that has not learnt its turn would now be for a later one.
                Some(Answer::UnknownLease)
                    if matches!(job.action, Action::Wait { after: None, settled: false, .. }) =>
                {
                    return Ok(Some(Output::default()));
                }
                Some(Answer::UnknownLease) => return Ok(None),
                Some(_) => return Err(Failure::Refused(Refusal::Unreadable)),
                None => return Err(self.silence()),
            }
            may_have_started = true;
            request = Request::Poll { lease: lease.clone(), offset: out.len() };
        }
    }

    fn new_exchange(&self) -> Exchange {
        let silence_limit = boot_time() + SILENCE_LIMIT;
        let gives_up_at = self.deadline.map_or(silence_limit, |deadline| silence_limit.min(deadline + TIMEOUT_GRACE));
        Exchange { gives_up_at, unanswered: 0 }
    }

    /// `None` if the exchange has run out of time.
    async fn ask(&self, request: &Request, exchange: &mut Exchange) -> Option<Answer> {
        while boot_time() < exchange.gives_up_at {
            if let Some(answer) = self.ask_once(request, exchange).await {
                return Some(answer);
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        None
    }

    async fn ask_once(&self, request: &Request, exchange: &mut Exchange) -> Option<Answer> {
        let timeout = until(exchange.gives_up_at.min(boot_time() + ANSWERED_WITHIN));
        let asking = async {
            // A prompt does not go to a server that has started again without authentication.
            let has_prompt = matches!(request, Request::Run { job, .. } if job.action.types_keys());
            if has_prompt && !self.server.client.server_info().auth_required {
                return Ok(Some(Answer::Refused { reason: Refusal::ServerIsOpen }));
            }
            exchange.unanswered += 1;
            let answer = match self.server.ask(self.machine, request, timeout).await {
                // `Later` may be said of a job that has started.
                Err(NoAnswer::Unknown) | Ok(Answer::Later) => return Ok(None),
                Err(NoAnswer::NobodyListens) => None,
                Ok(answer) => Some(answer),
            };
            exchange.unanswered -= 1;
            Ok(answer)
        };
        self.server.while_connected(asking).await.ok().flatten()
    }

    fn silence(&self) -> Failure {
        if self.deadline.is_some_and(|deadline| deadline <= boot_time()) { Failure::TimedOut } else { Failure::Offline }
    }

    fn take_releases(&self) -> Vec<Request> {
        self.leases.take().into_iter().map(|lease| Request::Release { lease }).collect()
    }

    /// Returns whether the machine has confirmed it.
    async fn end_all(&self) -> bool {
        let releases = self.take_releases();
        let answers = join_all(releases.iter().map(|release| self.server.ask(self.machine, release, RELEASE_TIMEOUT)));
        answers.await.iter().all(Result::is_ok)
    }

    /// If a release is lost, the machine ends the job once nobody asks about it.
    async fn release_all(&self) {
        let releases = self.take_releases();
        if self.server.connection().is_some() {
            let client = &self.server.client;
            let subject = subjects::requests(self.machine, &self.server.membership.name);
            for release in &releases {
                let _ =
                    client.publish_with_reply(subject.clone(), client.new_inbox(), wire::encode(release).into()).await;
            }
            let _ = tokio::time::timeout(RELEASE_TIMEOUT, client.flush()).await;
        }
    }
}
