//! The loop of the engine's thread: take messages, publish what came of them, and answer calls.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use paneward_engine::{HolderId, HostEvent, Input, Report};

use super::calls::Calls;
use super::driver::Driver;
use super::message::{MAX_QUEUED, Message};
use super::parking_worker::ParkingJob;
use crate::pane_link::wire::ToHolder;
use crate::reader::ReadJob;

/// How long a start waits for holders' buffered reports before it goes on without them.
const LINK_TIMEOUT: Duration = Duration::from_secs(2);
const LAST_SYNC_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct EventLoop<'a> {
    driver: Driver,
    calls: Calls,
    messages: &'a Receiver<Message>,
}

impl<'a> EventLoop<'a> {
    pub(super) fn new(driver: Driver, messages: &'a Receiver<Message>) -> Self {
        Self { driver, calls: Calls::default(), messages }
    }

    /// Tells the engine what happened while no daemon ran, and what the journal has lost.
    pub(super) fn recover(&mut self, journal_faults: Vec<String>, is_journal_incomplete: bool) {
        self.driver.feed(Input::DriverStarted);
        for fault in journal_faults {
            self.driver.feed(Input::Warning(fault));
        }
        // This comes before any report, which could close a pane on the word of the damaged journal.
        if is_journal_incomplete {
            self.driver.feed(Input::RecordsDamaged);
        }
        // A holder that lives and has not answered will report its pane itself, so its record is not read.
        let accounted_for = self.take_buffered_reports();
        self.driver.feed_pane_records(&accounted_for);
        self.driver.workers.give_parking_job(ParkingJob::ReadSetting);
    }

    /// Links to every holder before any log is read, so that the engine learns of keys before the turns that they
    /// started. Returns the holders that have sent all their reports or are gone.
    fn take_buffered_reports(&mut self) -> BTreeSet<HolderId> {
        let known: BTreeSet<HolderId> = self.driver.engine().holders().map(|(_, holder)| holder.clone()).collect();
        let mut awaited = known.clone();
        awaited.extend(self.driver.state().holder_ids());
        for holder in &awaited {
            self.driver.link_to(holder);
        }

        let deadline = Instant::now() + LINK_TIMEOUT;
        let mut accounted_for = BTreeSet::new();
        let mut received = Vec::new();
        while !awaited.is_empty()
            && let Ok(message) = self.messages.recv_deadline(deadline)
        {
            if let Message::Linked(holder, _) | Message::Unlinked { holder, .. } = &message {
                awaited.remove(holder);
            }
            if let Message::Linked(holder, _) | Message::Unlinked { holder, may_be_alive: false } = &message {
                accounted_for.insert(holder.clone());
            }
            received.push(message);
        }

        // Known holders go first, since a pane's earlier holder must end before a later one starts under its name.
        received.sort_by_key(|message| !is_news_of_any(message, &known));
        for message in received {
            self.take(message);
        }
        accounted_for
    }

    fn expire_timers(&mut self) {
        if self.driver.engine().deadline().is_some_and(|deadline| deadline <= self.driver.now()) {
            self.driver.feed(Input::Tick);
        }
    }

    /// Returns once the daemon has been told to stop, and its state is saved.
    pub(super) fn run(&mut self) {
        loop {
            self.expire_timers();
            self.driver.publish();
            self.calls.answer_ready(&mut self.driver);
            self.driver.workers.flush_read_jobs();
            if self.driver.is_stopping() {
                break;
            }
            self.take_next_messages();
        }

        self.sync_one_last_time();
        self.expire_timers();
        // The next daemon learns from a tick that no timer called for that the panes were watched until now.
        self.driver.feed(Input::Tick);
        self.driver.publish();
        self.driver.save_checkpoint();
        self.driver.workers.copier.finish();
    }

    /// Waits for a message or a time-out. Then takes all that is queued, so that one write of the journal serves it
    /// all.
    fn take_next_messages(&mut self) {
        let messages = self.messages;
        // The driver holds a sender, so the only possible error is the time-out.
        let first = match [self.driver.timeout(), self.calls.timeout()].into_iter().flatten().min() {
            Some(timeout) => messages.recv_timeout(timeout).ok(),
            None => messages.recv().ok(),
        };
        if let Some(message) = first {
            self.take(message);
        }
        for message in messages.try_iter().take(MAX_QUEUED) {
            self.take(message);
        }
    }

    /// A shutdown may end the agents next, so whatever a late or lost notification has hidden must be read first.
    fn sync_one_last_time(&mut self) {
        let deadline = Instant::now() + LAST_SYNC_TIMEOUT;
        let mut unfinished_syncs = if self.driver.syncs.is_running() { 2 } else { 1 };
        self.driver.workers.give_read_job(ReadJob::Sync);
        while unfinished_syncs > 0 {
            self.driver.workers.flush_read_jobs();
            let Ok(message) = self.messages.recv_deadline(deadline) else {
                tracing::warn!("the daemon stops before its last read of the agents' logs has finished");
                return;
            };
            match message {
                Message::Synced => unfinished_syncs -= 1,
                Message::Input(_) | Message::Report(_) => self.take(message),
                // Callers and holders turn to the next daemon.
                _ => {}
            }
        }
    }

    fn take(&mut self, message: Message) {
        let driver = &mut self.driver;
        match message {
            Message::Input(input) => {
                driver.workers.note_answer(&input);
                driver.feed(input);
            }
            Message::Synced => driver.finish_sync(),
            Message::Report(event) => {
                driver.links.note_report(&event);
                let event = with_present_name(driver, event);
                // A holder sends all its reports again on each new link.
                if !driver.engine().has_taken(&event) {
                    driver.feed(Input::Host(event));
                }
            }
            Message::Linked(holder, stream) => {
                driver.repeat_requests_for(&holder);
                driver.links.set_linked(holder.clone(), stream);
                // A parked holder may have been forgotten while this link was being made.
                if !driver.state().holder(&holder).0.exists() {
                    driver.links.tell(&holder, &ToHolder::Forgotten);
                }
            }
            Message::Unlinked { holder, may_be_alive } => {
                driver.links.remove(&holder);
                // A holder that lives asks for a new link itself.
                if !may_be_alive {
                    self.report_lost(holder);
                }
            }
            Message::Call(caller, call) => self.calls.add(driver, caller, call),
            Message::Barrier(done) => {
                driver.publish();
                if driver.journal_error().is_none() {
                    // This fails only if nobody waits any more.
                    let _ = done.send(());
                }
            }
            Message::Ring(holder) => driver.links.tell(&holder, &ToHolder::Ring),
            Message::ClientLeft(client) => self.calls.remove_client(driver, client),
            Message::Stop(reason) => driver.stop(reason),
        }
    }

    /// Tells the engine that a holder is gone, unless it has stopped counting on that holder already.
    fn report_lost(&mut self, holder: HolderId) {
        let found = self.driver.engine().holders().find(|(_, known)| **known == holder);
        let Some((pane, _)) = found else { return };
        let pane = pane.clone();
        self.driver.feed(Input::HolderLost { pane, holder });
    }
}

/// A host reports under the name that its pane started with. If the journal is lost, the pane's record has any later one.
fn with_present_name(driver: &Driver, event: HostEvent) -> HostEvent {
    let name = match driver.engine().pane_reported_by(&event) {
        Some(name) => Some(name.clone()),
        None if matches!(event.report, Report::Started { .. }) => driver.state().holder(&event.holder).pane_name(),
        None => None,
    };
    match name {
        Some(pane) => HostEvent { pane, ..event },
        None => event,
    }
}

fn is_news_of_any(message: &Message, holders: &BTreeSet<HolderId>) -> bool {
    match message {
        Message::Report(HostEvent { holder, .. }) | Message::Unlinked { holder, .. } => holders.contains(holder),
        _ => false,
    }
}
