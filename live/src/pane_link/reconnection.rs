//! Getting a daemon to link to a pane that has no link: when to call one, and starting one if none is running.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use paneward_engine::HolderId;

use super::task::Task;
use super::timer::Timer;
use crate::StateDir;
use crate::client::Client;
use crate::protocol::Call;
use crate::sys::Waker;

const SHORTEST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Whoever starts a pane asks for its first link. The pane calls by itself only if that has not come by then.
const FIRST_LINK_WITHIN: Duration = Duration::from_secs(1);
/// A link that lasted this long shows a daemon that is not crashing as it starts.
const STEADY_LINK: Duration = Duration::from_secs(1);

enum AfterCall {
    /// Call again, unless a link comes first.
    Retry,
    /// The user has stopped the daemon.
    GiveUp,
    /// The holder's directory is gone, so no daemon has a use for it.
    Forgotten,
}

pub(super) struct Reconnection {
    state: StateDir,
    /// paneward's own program. It is found at the start, as an upgrade may replace the file.
    program: PathBuf,
    holder: HolderId,
    waker: Waker,
    linked_at: Instant,
    backoff: Duration,
    next_call: Timer,
    call: Option<Task<AfterCall>>,
    is_forgotten: bool,
}

impl Reconnection {
    pub(super) fn new(state: StateDir, program: PathBuf, holder: HolderId, waker: Waker) -> Self {
        Self {
            state,
            program,
            holder,
            waker,
            linked_at: Instant::now(),
            backoff: SHORTEST_BACKOFF,
            next_call: Timer::started(FIRST_LINK_WITHIN),
            call: None,
            is_forgotten: false,
        }
    }

    pub(super) fn on_link(&mut self) {
        self.linked_at = Instant::now();
        self.next_call.stop();
        // What a running call finds says nothing about the next lost link.
        self.call = None;
    }

    pub(super) fn on_link_lost(&mut self) {
        if self.linked_at.elapsed() > STEADY_LINK {
            self.backoff = SHORTEST_BACKOFF;
        }
        // Holders call at different times, so that the first one starts a daemon for all.
        let jitter = SHORTEST_BACKOFF * (std::process::id() % 8);
        self.next_call.start(self.backoff + jitter);
    }

    pub(super) fn is_forgotten(&self) -> bool {
        self.is_forgotten
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.next_call.deadline()
    }

    /// Starts a call if one is due, and returns whether one was.
    pub(super) fn call_if_due(&mut self) -> bool {
        match Task::take_result(&mut self.call) {
            Some(AfterCall::GiveUp) => self.next_call.stop(),
            Some(AfterCall::Forgotten) => {
                self.next_call.stop();
                self.is_forgotten = true;
            }
            Some(AfterCall::Retry) | None => {}
        }
        if !self.next_call.take_expiry() {
            return false;
        }
        self.backoff = (self.backoff * 2).min(LONGEST_BACKOFF);
        self.next_call.start(self.backoff);

        if self.call.is_none() {
            let state = self.state.clone();
            let program = self.program.clone();
            let holder = self.holder.clone();
            match Task::start(&self.waker, move || call_daemon(&state, &program, holder)) {
                Ok(task) => self.call = Some(task),
                Err(error) => tracing::warn!(%error, "cannot start a thread to call the daemon"),
            }
        }
        true
    }
}

/// Asks the daemon to link to this holder. Blocks.
fn call_daemon(state: &StateDir, program: &Path, holder: HolderId) -> AfterCall {
    if !state.holder(&holder).0.exists() {
        return AfterCall::Forgotten;
    }
    if state.stopped().exists() {
        return AfterCall::GiveUp;
    }
    let answer = Client::start_with(program, state).and_then(|mut daemon| daemon.call(&Call::Adopt(holder)));
    if let Err(error) = answer {
        tracing::debug!(%error, "cannot ask the daemon for a link");
    }
    AfterCall::Retry
}
