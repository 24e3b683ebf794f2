//! The engine with its journal, and the routing of what it decides and requests.
//!
//! [`Driver::feed`] takes a step and holds its effects back. [`Driver::publish`] makes the steps durable, and only then
//! lets their effects out.

use std::collections::BTreeSet;
use std::time::Duration;

use crossbeam_channel::Sender;
use paneward_engine::parking::OBEYED_WITHIN;
use paneward_engine::{
    Decision, DecisionKind, Engine, Event, HolderId, Input, PaneName, Process, Request, Secret, Time,
};
use paneward_replay::journal::Journal;

use super::bridge_keeper::BridgeKeeper;
use super::count_worker::CountJob;
use super::holder_links::HolderLinks;
use super::message::{Message, StopReason};
use super::parking_worker::ParkingJob;
use super::progress::Syncs;
use super::records::{self, Records};
use super::store_worker::StoreJob;
use super::subscribers::Subscribers;
use super::workers::Workers;
use crate::alerts::Alert;
use crate::client::StoppedProcess;
use crate::clock::Clock;
use crate::pane_link::wire::ToHolder;
use crate::parking::Subject;
use crate::protocol::Reply;
use crate::reader::ReadJob;
use crate::sys::{RunningProcess, boot_time};
use crate::{Error, StateDir};

const RETRY_JOURNAL: Duration = Duration::from_secs(1);
/// `status` shows no more warnings than this. Later ones are only in the journal and the log.
const MAX_WARNINGS: usize = 16;

pub(super) struct Driver {
    pub bridge: BridgeKeeper,
    pub links: HolderLinks,
    pub subscribers: Subscribers,
    pub syncs: Syncs,
    pub workers: Workers,
    records: Records,

    state: StateDir,
    engine: Engine,
    journal: Journal,
    clock: Clock,
    secret: Secret,
    /// The effects of steps that are not durable yet.
    decisions: Vec<Decision>,
    requests: Vec<Request>,
    warnings: Vec<String>,
    /// The copier has not been told which sessions the panes hold.
    may_hold_other_sessions: bool,
    is_stopping: bool,
}

impl Driver {
    /// Starts the workers, which answer to `daemon`.
    pub(super) fn start(
        state: StateDir,
        journal: Journal,
        engine: Engine,
        clock: Clock,
        secret: Secret,
        daemon: &Sender<Message>,
    ) -> Result<Self, Error> {
        Ok(Self {
            bridge: BridgeKeeper::default(),
            links: HolderLinks::new(state.clone(), clock, daemon.clone()),
            subscribers: Subscribers::default(),
            syncs: Syncs::default(),
            workers: Workers::start(&state, clock, &secret, engine.park_after(), daemon)?,
            records: Records::default(),
            state,
            engine,
            journal,
            clock,
            secret,
            decisions: Vec::new(),
            requests: Vec::new(),
            warnings: Vec::new(),
            may_hold_other_sessions: true,
            is_stopping: false,
        })
    }

    pub(super) fn state(&self) -> &StateDir {
        &self.state
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now()
    }

    /// Why the latest steps are not on disk.
    pub(super) fn journal_error(&self) -> Option<&str> {
        self.journal.error()
    }

    pub(super) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn unpublished_decisions(&self) -> &[Decision] {
        &self.decisions
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    /// How long until a timer of the engine's expires or a retry is due.
    pub(super) fn timeout(&self) -> Option<Duration> {
        let engine = self.engine.deadline().map(|deadline| self.clock.until(deadline));
        let journal = self.journal.error().is_some().then_some(RETRY_JOURNAL);
        [engine, journal, self.records.timeout(), self.workers.timeout()].into_iter().flatten().min()
    }

    pub(super) fn feed(&mut self, input: Input) {
        let read_session = if let Input::Read(batch) = &input { Some(batch.session.clone()) } else { None };
        let effects = self.journal.step(&mut self.engine, Event { at: self.clock.now(), input });
        if effects.requests.iter().any(starts_reading) {
            self.syncs.note_new_read();
        }
        self.decisions.extend(effects.decisions);
        self.requests.extend(effects.requests);
        if let Some(request) = read_session.and_then(|session| self.engine.copy_before_binding(&session)) {
            self.requests.push(Request::Copy(Box::new(request)));
        }
    }

    /// Tells the engine what these holders' records on disk know and it does not.
    pub(super) fn feed_pane_records(&mut self, holders: &BTreeSet<HolderId>) {
        for record in records::find_news(&self.state, &self.engine, holders, self.clock) {
            self.feed(Input::RecordFound(record));
        }
    }

    pub(super) fn link_to(&mut self, holder: &HolderId) {
        let agent = self.engine.running_agents().find(|(_, known, _)| *known == holder).map(|(_, _, agent)| agent);
        self.links.connect(holder, agent);
    }

    /// A stopped holder cannot report that its agent has died, so it counts as lost with it.
    fn lose_stopped_holders_of_dead_agents(&mut self) {
        let mut losses = Vec::new();
        for (pane, holder, agent) in self.engine.running_agents() {
            let is_alive = RunningProcess::find(agent).is_some_and(|agent| agent.is_alive());
            if !is_alive && StoppedProcess::of_holder(&self.state, holder).is_some() {
                losses.push(Input::HolderLost { pane: pane.clone(), holder: holder.clone() });
            }
        }
        for loss in losses {
            self.feed(loss);
        }
    }

    /// Repeats the requests that a holder has missed while it had no link.
    pub(super) fn repeat_requests_for(&mut self, holder: &HolderId) {
        let missed = self.engine.requests_missed_by(holder);
        // A request that is queued already must not go out twice.
        self.requests.retain(|request| !missed.contains(request));
        self.requests.extend(missed);
    }

    /// Makes the steps so far durable, and then tells subscribers and passes the requests on.
    pub(super) fn publish(&mut self) {
        self.commit();
        self.links.acknowledge_reports();
        if std::mem::take(&mut self.may_hold_other_sessions) || self.requests.iter().any(changes_held_sessions) {
            self.workers.copier.set_open(self.engine.held_sessions().cloned().collect());
        }
        for decision in std::mem::take(&mut self.decisions) {
            if let DecisionKind::Warning { reason } = &decision.kind {
                self.keep_warning(reason);
            }
            if let DecisionKind::PaneStarted { .. } | DecisionKind::TurnEnded { .. } = decision.kind {
                self.workers.give_parking_job(ParkingJob::ReadSetting);
            }
            self.subscribers.broadcast(|| Reply::Decision(decision.clone()));
        }
        if self.requests.iter().any(|request| matches!(request, Request::Show { .. })) {
            self.subscribers.broadcast(|| Reply::Changed);
        }
        for request in std::mem::take(&mut self.requests) {
            self.route(request);
        }
        let is_journal_written = self.journal.error().is_none();
        self.records.carry_out(&self.state, &self.engine, &self.secret, is_journal_written);
    }

    fn commit(&mut self) {
        let was_failing = self.journal.error().is_some();
        self.journal.commit(&self.engine);
        match self.journal.error() {
            Some(error) if !was_failing => tracing::error!(%error, "cannot write the journal"),
            None if was_failing => tracing::info!("the journal is written again"),
            Some(_) | None => {}
        }
    }

    fn keep_warning(&mut self, reason: &str) {
        tracing::warn!("{reason}");
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(reason.to_owned());
        }
    }

    /// Each worker has its own type of job, so a new kind of request does not compile until some worker carries it out.
    fn route(&mut self, request: Request) {
        let workers = &mut self.workers;
        match request {
            Request::WatchPlace(folder) => workers.give_read_job(ReadJob::WatchFolder(folder)),
            Request::UnwatchPlace(folder) => workers.give_read_job(ReadJob::UnwatchFolder(folder)),
            Request::Follow { place, session, attachment, start } => {
                workers.give_read_job(ReadJob::Follow { folder: place, session, attachment, start });
            }
            Request::Unfollow(session) => {
                workers.give_count_job(CountJob::Forget(session.clone()));
                workers.give_read_job(ReadJob::Unfollow(session));
            }
            Request::WatchProcess { pane, agent, home, process, last_claim, needs_outsiders } => {
                workers.give_read_job(ReadJob::WatchProcess {
                    pane,
                    agent,
                    home,
                    process,
                    last_claim,
                    needs_outsiders,
                });
            }
            Request::UnwatchProcess(pane) => workers.give_read_job(ReadJob::UnwatchProcess(pane)),
            Request::Check { pane, asked, session, place } => {
                workers.give_read_job(ReadJob::Check { pane, asked, session, folder: place });
            }
            Request::Poll { pane, session, place, span } => {
                workers.give_read_job(ReadJob::Poll { pane, session, folder: place, span });
            }

            Request::Count { place, session, afresh, proofs } => {
                workers.give_count_job(CountJob::Count { folder: place, session, afresh, proofs });
            }
            Request::Copy(request) => workers.copier.request(*request),
            Request::Search { pane, place, cwd, since } => {
                workers.give_count_job(CountJob::Search { pane, folder: place, cwd, since });
            }

            Request::File(stamp, filing) => workers.give_store_job(StoreJob::File(stamp, filing)),
            Request::Locate(directory) => workers.give_store_job(StoreJob::Locate(directory)),

            Request::Alert { decision, holder, is_focused, needs_user } => {
                workers.give_alert(Alert { decision: *decision, holder, is_focused, needs_user });
            }

            Request::Remember(record) => self.records.remember(*record),
            Request::Amend(amendment) => self.records.amend(*amendment),
            Request::Forget(holder) => {
                self.links.tell(&holder, &ToHolder::Forgotten);
                self.records.forget(holder);
            }

            Request::Show { holder, state } => self.links.tell(&holder, &ToHolder::Show(state)),
            Request::Type { holder, agent, ticket, takes_paste } => {
                if let Some(typing) = self.subscribers.typing(ticket, agent, takes_paste, &self.secret) {
                    self.links.tell(&holder, &ToHolder::Type(typing));
                }
            }
            Request::HangUp(holder) => self.links.hang_up(&holder),

            Request::SurveyForParking { pane, asked, agent, claimant } => {
                self.survey_for_parking(&pane, asked, agent, claimant);
            }
            Request::Park { holder, order } => {
                self.links.tell(&holder, &ToHolder::Park { order, expires: boot_time() + OBEYED_WITHIN });
            }
            Request::LogStatus { agent, process, activity } => {
                workers.give_read_job(ReadJob::LogStatus { agent, process, activity });
            }
            Request::Wake(pane) => workers.give_parking_job(ParkingJob::Wake(pane)),
        }
    }

    fn survey_for_parking(&self, name: &PaneName, asked: Time, agent: Process, claimant: Option<Process>) {
        let (mut own, others): (Vec<_>, _) = self.engine.views().into_iter().partition(|pane| pane.name == *name);
        let Some(pane) = own.pop() else { return };
        let subject = Box::new(Subject { pane, agent, claimant, others });
        self.workers.give_parking_job(ParkingJob::Survey { subject, asked });
    }

    pub(super) fn start_sync_unless_running(&mut self) {
        if !self.syncs.is_running() {
            self.lose_stopped_holders_of_dead_agents();
            self.syncs.note_start();
            self.workers.give_read_job(ReadJob::Sync);
        }
    }

    pub(super) fn finish_sync(&mut self) {
        self.syncs.note_end(self.engine.is_settled());
    }

    /// Writes the key of prompt digests again, if its file no longer has it.
    pub(super) fn repair_secret_file(&self) -> Result<(), Error> {
        self.state.keep_secret(&self.secret)
    }

    /// Makes the event loop end after its present round.
    pub(super) fn stop(&mut self, reason: StopReason) {
        tracing::info!(?reason, "the daemon is stopping");
        // Without the file, holders start a new daemon, which harms nothing.
        if reason.is_users_wish()
            && let Err(error) = std::fs::write(self.state.stopped(), "")
        {
            tracing::warn!(%error, "cannot mark the daemon as stopped");
        }
        self.is_stopping = true;
    }

    pub(super) fn save_checkpoint(&mut self) {
        self.journal.checkpoint(&self.engine);
    }
}

/// A pane's record is stored whenever its session changes, and is deleted when the pane closes.
fn changes_held_sessions(request: &Request) -> bool {
    matches!(request, Request::Remember(_) | Request::Forget(_) | Request::Follow { .. })
}

/// Whether the reader's answer to this request may bring news that a running sync will miss.
fn starts_reading(request: &Request) -> bool {
    match request {
        Request::WatchPlace(_)
        | Request::Follow { .. }
        | Request::WatchProcess { .. }
        | Request::Check { .. }
        | Request::LogStatus { .. } => true,
        Request::UnwatchPlace(_)
        | Request::Unfollow(_)
        | Request::UnwatchProcess(_)
        | Request::Poll { .. }
        | Request::Count { .. }
        | Request::Copy(_)
        | Request::Search { .. }
        | Request::File(..)
        | Request::Locate(_)
        | Request::Alert { .. }
        | Request::Remember(_)
        | Request::Amend(_)
        | Request::Forget(_)
        | Request::Show { .. }
        | Request::Type { .. }
        | Request::SurveyForParking { .. }
        | Request::Park { .. }
        | Request::Wake(_)
        | Request::HangUp(_) => false,
    }
}
