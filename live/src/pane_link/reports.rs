//! A pane's reports, and its link to a daemon that may be away.

use std::io;
use std::time::{Duration, Instant};

use paneward_engine::{HolderId, Key, PaneName, Report, Time};

use super::peer::Peer;
use super::reconnection::Reconnection;
use super::report_queues::{HeldReports, NumberedReports};
use super::timer::{Timer, earliest};
use super::unsent_reports::{UnsentReportsFile, write_reports};
use super::wire::{Frame, FromHolder, ToHolder, Typing};
use crate::state_dir::HolderDir;
use crate::sys::{Interest, Poller, Waker, boot_time, own_program};
use crate::{Error, StateDir};

/// How a pane ends whose host has gone without reporting an exit.
pub(crate) const HOST_LOST: Report = Report::Exited { exit: None, key_age: None, hung_up: true };
/// A daemon this far behind is dropped, and gets every report again when it links anew.
const MAX_UNSENT_BYTES: usize = 1 << 20;
/// A daemon that takes longer over a report is treated as missing, since it may be frozen.
const ACKNOWLEDGED_WITHIN: Duration = Duration::from_millis(250);
/// A daemon that has died is replaced well within this.
const UNWATCHED_AFTER: Duration = Duration::from_secs(5);
/// At the pane's end, a daemon that takes nothing for this long is left to read the reports from the disk.
const LAST_SEND_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Reports {
    numbered: NumberedReports,
    /// `Some` between [`Self::hold`] and [`Self::release`].
    held: Option<HeldReports>,
    link: Option<Peer>,
    /// On the boot clock.
    link_lost_at: Option<Time>,
    reconnection: Reconnection,
    /// Runs while a report that was sent has not been acknowledged.
    acknowledgement_timer: Timer,
    /// Runs while no daemon takes reports. On expiry, the pane reports that nobody has been watching it.
    unwatched_timer: Timer,
    /// No daemon takes reports, and this is not just the moment before the first link.
    is_daemon_missing: bool,
    unsent_file: UnsentReportsFile,
    directory: HolderDir,
    /// The last report has been made.
    has_ended: bool,
}

impl Reports {
    /// `waker` belongs to the loop that calls [`Self::advance`].
    pub(crate) fn new(state: &StateDir, pane: PaneName, holder: &HolderId, waker: &Waker) -> Result<Self, Error> {
        let directory = state.holder(holder);
        Ok(Self {
            numbered: NumberedReports::new(pane, holder.clone()),
            held: None,
            link: None,
            link_lost_at: None,
            reconnection: Reconnection::new(state.clone(), own_program()?, holder.clone(), waker.clone()),
            acknowledgement_timer: Timer::default(),
            unwatched_timer: Timer::started(UNWATCHED_AFTER),
            is_daemon_missing: false,
            unsent_file: UnsentReportsFile::new(directory.clone(), waker.clone()),
            directory,
            has_ended: false,
        })
    }

    /// Reports what is happening at this moment.
    pub(crate) fn add(&mut self, report: Report) {
        self.add_at(boot_time(), report);
    }

    /// `at` is on the boot clock.
    pub(crate) fn add_at(&mut self, at: Time, report: Report) {
        if self.has_ended {
            return;
        }
        if let Some(held) = &mut self.held {
            held.push(at, report);
            return;
        }
        let is_needed_to_restore = !matches!(report, Report::Attention(_));
        if self.is_daemon_missing && is_needed_to_restore {
            self.unsent_file.mark_stale();
        }
        let event = self.numbered.push(at, report);
        if let Some(link) = &mut self.link {
            link.send(&FromHolder::Report(event));
            self.acknowledgement_timer.start_unless_running(ACKNOWLEDGED_WITHIN);
        }
    }

    /// Answers the daemon's request to type. Call this before the keys go out.
    pub(crate) fn add_typed(&mut self, typing: &Typing, is_typed: bool) {
        let now = boot_time();
        self.add_at(now, Report::Typed { ticket: typing.ticket, is_typed });
        if is_typed {
            self.add_at(now, Report::Key(Key::Submit(typing.submit.clone())));
        }
    }

    /// Holds back every further report until [`Self::release`].
    pub(super) fn hold(&mut self) {
        debug_assert!(self.held.is_none(), "reports are held for one agent at a time");
        self.held = Some(HeldReports::default());
    }

    /// Sends the reports that `add_first` adds, and then those that were held back.
    pub(super) fn release(&mut self, add_first: impl FnOnce(&mut Self)) {
        let held = self.held.take().unwrap_or_default();
        add_first(self);
        for (at, report) in held.into_reports() {
            self.add_at(at, report);
        }
    }

    /// Takes a daemon's connection as the link, and sends it every report so far.
    pub(crate) fn set_link(&mut self, mut link: Peer) {
        for event in self.numbered.events() {
            link.send(&FromHolder::Report(event.clone()));
        }
        link.send(&FromHolder::Linked);
        self.link = Some(link);
        self.reconnection.on_link();
        self.on_sign_of_daemon(0);
    }

    /// The daemon is at work, and has taken the reports up to this number.
    fn on_sign_of_daemon(&mut self, taken: u64) {
        self.unwatched_timer.stop();
        self.is_daemon_missing = false;
        if self.numbered.events().back().is_some_and(|last| last.n > taken) {
            self.acknowledgement_timer.start(ACKNOWLEDGED_WITHIN);
        } else {
            self.acknowledgement_timer.stop();
        }
    }

    /// Watches the link. Call [`Self::receive`] when `source` is ready.
    pub(crate) fn watch_link<Source: Copy>(&self, poller: &mut Poller<Source>, source: Source) -> io::Result<()> {
        match &self.link {
            Some(link) if self.held.is_none() => {
                poller.watch(source, link.stream(), Interest { read: true, write: link.unsent_bytes() > 0 })
            }
            _ => Ok(()),
        }
    }

    /// What the daemon has sent, less any request to type that was obeyed already or has expired.
    ///
    /// While reports are held, the daemon's messages wait in the socket. Otherwise a prompt could be typed whose answer
    /// reaches the daemon only after the sender has given up.
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Vec<ToHolder> {
        let mut messages = Vec::new();
        if self.held.is_some() {
            return messages;
        }
        if let Some(link) = &mut self.link {
            link.flush();
            link.read(buffer);
        }
        while let Some(frame) = self.link.as_mut().and_then(Peer::next_frame) {
            match frame {
                Frame::Message(ToHolder::Taken(number)) => self.on_sign_of_daemon(number),
                Frame::Message(ToHolder::Type(typing)) if self.was_typed(typing.ticket) => {}
                Frame::Message(ToHolder::Type(typing)) if typing.has_expired() => self.add_typed(&typing, false),
                Frame::Message(message) => messages.push(message),
                Frame::Bytes(_) | Frame::Unknown => {}
            }
        }
        messages
    }

    fn was_typed(&self, ticket: u64) -> bool {
        self.numbered.events().iter().any(|event| event.report == Report::Typed { ticket, is_typed: true })
    }

    /// Whether anything but the user's attention has been reported since the report with this number.
    pub(crate) fn has_news_after(&self, number: u64) -> bool {
        let mut later = self.numbered.events().iter().rev().take_while(|event| event.n > number);
        self.held.is_some() || later.any(|event| !matches!(event.report, Report::Attention(_)))
    }

    /// `time` is on the boot clock.
    pub(crate) fn has_lost_link_since(&self, time: Time) -> bool {
        self.link_lost_at > Some(time)
    }

    /// Whether a call for a daemon has found the holder's directory gone.
    pub(crate) fn is_forgotten(&self) -> bool {
        self.reconnection.is_forgotten()
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        earliest([self.reconnection.deadline(), self.acknowledgement_timer.deadline(), self.unwatched_timer.deadline()])
    }

    /// Notices a lost link, calls for a daemon, and keeps the reports on disk while there is none.
    /// Call this at the end of each round of the loop.
    pub(crate) fn advance(&mut self) {
        if self.link.as_ref().is_some_and(|link| link.is_closed || link.unsent_bytes() > MAX_UNSENT_BYTES) {
            self.link = None;
            self.link_lost_at = Some(boot_time());
            self.reconnection.on_link_lost();
            self.unwatched_timer.start(UNWATCHED_AFTER);
            self.is_daemon_missing = true;
        }
        if self.acknowledgement_timer.take_expiry() {
            self.on_acknowledgement_overdue();
        }
        if self.unwatched_timer.take_expiry() {
            self.add(Report::Unwatched);
        }
        let has_called = self.reconnection.call_if_due();
        if has_called && !self.is_daemon_missing {
            // The first link has not come.
            self.is_daemon_missing = true;
            self.unsent_file.mark_stale();
        }
        self.unsent_file.refresh(&self.numbered);
    }

    fn on_acknowledgement_overdue(&mut self) {
        self.unsent_file.mark_stale();
        // While reports are held, an acknowledgement may be waiting unread.
        if !self.is_daemon_missing && self.held.is_none() {
            self.is_daemon_missing = true;
            self.unwatched_timer.start(UNWATCHED_AFTER);
        }
    }

    /// Ends the pane's reports. Blocks until they are on disk, since a daemon that took them may die before it has
    /// journaled them.
    pub(crate) fn save_as_last(&mut self) {
        debug_assert!(self.held.is_none(), "held reports are released before the pane ends");
        self.has_ended = true;
        let path = self.directory.exit_reports();
        if let Err(error) = write_reports(&path, &self.directory.report_reserve(), self.numbered.as_slice()) {
            // A daemon that lacks the reports then finds the pane down, with its exit unknown.
            tracing::warn!(%error, %path, "cannot write a pane's last reports");
        }
    }

    /// Like [`Self::save_as_last`], for a host that is about to exit.
    pub(crate) fn finish(&mut self) {
        self.save_as_last();
        if let Some(link) = self.link.take()
            && let Err(error) = link.finish(LAST_SEND_TIMEOUT)
        {
            tracing::debug!(%error, "the daemon has not taken a pane's last reports");
        }
    }
}
