//! The holder's reports, and its link to a daemon that may be away.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use paneward_engine::{HolderId, HostEvent, Key, PaneName, Report, Time};
use paneward_support::files::write_atomically;
use paneward_support::text::to_json;

use super::peer::Peer;
use super::unsent_reports::UnsentReportsFile;
use super::wire::{Frame, FromHolder, ToHolder, Typing};
use crate::StateDir;
use crate::client::Client;
use crate::protocol::Call;

/// Past this many, the oldest keys and statuses are dropped.
const MAX_REPORTS: usize = 1024;
/// A daemon this far behind is dropped, and gets every report again when it links anew.
const MAX_UNSENT_BYTES: usize = 1 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// A link that lasted this long shows a daemon that is not crashing as it starts.
const STEADY: Duration = Duration::from_secs(1);
/// A daemon that has died is replaced well within this.
const UNWATCHED_AFTER: Duration = Duration::from_secs(5);

pub(crate) struct Reports {
    state: StateDir,
    /// Found at the start, as an upgrade may replace the file.
    program: PathBuf,
    pane: PaneName,
    holder: HolderId,
    kept: VecDeque<HostEvent>,
    pub link: Option<Peer>,
    linked_at: Instant,
    /// When to call for a daemon.
    retry_at: Option<Instant>,
    /// When to report that there has been no daemon for a while.
    unwatched_at: Option<Instant>,
    /// There is no daemon, and this is not just the moment before the first link.
    is_daemon_missing: bool,
    unsent_file: Option<UnsentReportsFile>,
    backoff: Duration,
    calling: Option<JoinHandle<()>>,
}

impl Reports {
    pub(crate) fn new(state: StateDir, program: PathBuf, pane: PaneName, holder: HolderId) -> Self {
        let now = Instant::now();
        // `paneward run` asks for the first link, unless it dies.
        let retry_at = Some(now + STEADY);
        let (kept, backoff) = (VecDeque::new(), FIRST_RETRY);
        Self {
            state,
            program,
            pane,
            holder,
            kept,
            link: None,
            linked_at: now,
            retry_at,
            unwatched_at: Some(now + UNWATCHED_AFTER),
            is_daemon_missing: false,
            unsent_file: None,
            backoff,
            calling: None,
        }
    }

    /// `at` is on the boot clock.
    pub(crate) fn add(&mut self, at: Time, report: Report) {
        if self.kept.len() >= MAX_REPORTS {
            let is_minor = |event: &HostEvent| {
                matches!(event.report, Report::Key(_) | Report::Status(_) | Report::Typed { .. } | Report::Attention(_))
            };
            self.kept.remove(self.kept.iter().take(MAX_REPORTS / 2).position(is_minor).unwrap_or(1));
        }
        let n = self.kept.back().map_or(1, |last| last.n + 1);
        let event = HostEvent { pane: self.pane.clone(), holder: self.holder.clone(), n, at, report };
        self.link.iter_mut().for_each(|link| link.send(&FromHolder::Report(event.clone())));
        let is_needed_to_restore = !matches!(event.report, Report::Attention(_));
        self.kept.push_back(event);
        if self.is_daemon_missing && is_needed_to_restore {
            self.leave_on_disk();
        }
    }

    fn leave_on_disk(&mut self) {
        if self.unsent_file.is_none() {
            self.unsent_file = UnsentReportsFile::start(self.state.holder(&self.holder).unsent_reports());
        }
        if let Some(unsent_file) = &self.unsent_file {
            unsent_file.write(to_json(&self.kept).into_bytes());
        }
    }

    /// When [`Self::keep_linked`] has something to do.
    pub(crate) fn wake_at(&self) -> Option<Instant> {
        self.retry_at.into_iter().chain(self.unwatched_at).min()
    }

    pub(crate) fn linked(&mut self, mut link: Peer) {
        self.kept.iter().for_each(|event| link.send(&FromHolder::Report(event.clone())));
        link.send(&FromHolder::Linked);
        (self.link, self.linked_at, self.retry_at) = (Some(link), Instant::now(), None);
        self.unwatched_at = None;
        self.is_daemon_missing = false;
        self.unsent_file = None;
    }

    /// Answers a request to type, before the keys go out.
    pub(crate) fn add_typed(&mut self, typing: &Typing, is_typed: bool) {
        let at = crate::sys::boot_time();
        self.add(at, Report::Typed { ticket: typing.ticket, is_typed });
        if is_typed {
            self.add(at, Report::Key(Key::Submit(typing.submit.clone())));
        }
    }

    /// What the daemon has sent, less any request to type that was obeyed already or has expired.
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Vec<ToHolder> {
        let Some(link) = &mut self.link else { return Vec::new() };
        link.flush();
        link.fill(buffer);
        let frames: Vec<_> = std::iter::from_fn(|| link.next_frame()).collect();
        let mut messages = Vec::new();
        for frame in frames {
            match frame {
                Frame::Message(ToHolder::Type(typing)) if self.was_typed(typing.ticket) => {}
                Frame::Message(ToHolder::Type(typing)) if typing.has_expired() => self.add_typed(&typing, false),
                Frame::Message(message) => messages.push(message),
                Frame::Bytes(_) | Frame::Unknown => {}
            }
        }
        messages
    }

    fn was_typed(&self, ticket: u64) -> bool {
        self.kept.iter().any(|event| event.report == Report::Typed { ticket, is_typed: true })
    }

    /// Notices a lost link, and calls for a daemon when it is time.
    pub(crate) fn keep_linked(&mut self) {
        if self.link.take_if(|link| link.is_closed || link.unsent() > MAX_UNSENT_BYTES).is_some() {
            if self.linked_at.elapsed() > STEADY {
                self.backoff = FIRST_RETRY;
            }
            // Spread out, so that the first holder's daemon spares the others the trouble.
            self.retry_at = Some(Instant::now() + self.backoff + FIRST_RETRY * (std::process::id() % 8));
            self.unwatched_at = Some(Instant::now() + UNWATCHED_AFTER);
            self.is_daemon_missing = true;
        }
        if self.unwatched_at.take_if(|time| *time <= Instant::now()).is_some() {
            self.add(crate::sys::boot_time(), Report::Unwatched);
        }
        if self.retry_at.take_if(|time| *time <= Instant::now()).is_none() {
            return;
        }
        if !std::mem::replace(&mut self.is_daemon_missing, true) {
            self.leave_on_disk();
        }
        if self.state.stopped().exists() || !self.state.holder(&self.holder).0.exists() {
            return;
        }
        self.backoff = (self.backoff * 2).min(LAST_RETRY);
        self.retry_at = Some(Instant::now() + self.backoff);
        if self.calling.as_ref().is_none_or(JoinHandle::is_finished) {
            let (program, state, adopt) = (self.program.clone(), self.state.clone(), Call::Adopt(self.holder.clone()));
            let call = move || drop(Client::start_with(&program, &state).and_then(|mut client| client.call(&adopt)));
            self.calling = std::thread::Builder::new().spawn(call).ok();
        }
    }

    /// Leaves the reports on disk, since a daemon that took them may have died before it journaled them.
    pub(crate) fn finish(&mut self) {
        if let Ok(json) = serde_json::to_vec(&self.kept) {
            // Failing that, the pane is found down, with its exit unknown.
            let _ = write_atomically(&self.state.holder(&self.holder).exit_reports(), &json);
        }
        self.link.take().into_iter().for_each(|link| link.finish(Some(STEADY)));
    }
}
