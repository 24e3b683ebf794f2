//! What each call waits for, and for how long. A call that runs out of time is answered from what is known.

use std::time::{Duration, Instant};

use paneward_engine::Command;
use paneward_engine::sending::Stage;

use super::answers::find_send;
use crate::daemon::caller::Caller;
use crate::daemon::driver::Driver;
use crate::daemon::progress::Recount;
use crate::protocol::Call;

const SYNC_TIMEOUT: Duration = Duration::from_secs(2);
const LONG_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a call waits for holders before it says which have not acted.
const HOLDER_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a call that gives no verdict waits for counts of messages.
const COUNT_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readiness {
    Ready,
    /// The call asks about the present, and what is on disk has not all been read since it was made.
    NeedsSync,
    NotYet,
}

pub(super) struct WaitingCall {
    pub caller: Caller,
    pub call: Call,
    deadline: Instant,
    /// Until then, the call also waits for counts of messages.
    count_deadline: Option<Instant>,
    /// The number of the first sync that starts after the call.
    first_sync: u64,
    /// For a call that gives verdicts.
    recount: Option<Recount>,
}

impl WaitingCall {
    pub(super) fn new(caller: Caller, call: Call, first_sync: u64) -> Self {
        let now = Instant::now();
        Self {
            caller,
            deadline: now + timeout_of(&call),
            count_deadline: Some(now + count_timeout_of(&call)),
            first_sync,
            recount: call.needs_recount().then(Recount::start),
            call,
        }
    }

    pub(super) fn next_deadline(&self) -> Instant {
        self.count_deadline.unwrap_or(self.deadline)
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.deadline <= Instant::now()
    }

    pub(super) fn extend_deadline_if_passed(&mut self) {
        if self.is_out_of_time() {
            self.deadline = Instant::now() + SYNC_TIMEOUT;
        }
    }

    pub(super) fn is_recounting(&mut self, driver: &Driver) -> bool {
        match &mut self.recount {
            Some(recount) => !recount.is_done(driver.workers.counts()),
            None => false,
        }
    }

    pub(super) fn is_recount_overdue(&self) -> bool {
        self.recount.as_ref().is_some_and(Recount::is_overdue)
    }

    pub(super) fn readiness(&mut self, driver: &Driver) -> Readiness {
        if self.count_deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            self.count_deadline = None;
        }
        let engine = driver.engine();
        let is_ready = match &mut self.call {
            Call::Reserve { .. }
            | Call::Follow
            | Call::FlushCopies(_)
            | Call::LatestDecision
            | Call::RestartBridge
            | Call::EndedTurn { .. }
            | Call::Warn(_)
            | Call::Peek(_)
            | Call::PeekVerdicts(_)
            | Call::Command(
                Command::Relaunch { .. }
                | Command::HandOver { .. }
                | Command::Hold { .. }
                | Command::Relocate { .. }
                | Command::SetFocus { .. }
                | Command::NoteRemote { .. }
                | Command::NoteShortfall { .. }
                | Command::MarkRead { .. },
            ) => true,
            Call::Sweep(_) | Call::AwaitFiled => engine.is_filed(),
            Call::AwaitRestored(pane) => !engine.is_restoring(pane),
            Call::Adopt(holder) => !driver.links.is_connecting(holder),
            Call::AwaitClosed(panes) => {
                // Stopping at the first open pane keeps the whole wait linear in their number.
                while panes.last().is_some_and(|pane| engine.view(pane).is_none()) {
                    panes.pop();
                }
                panes.is_empty()
            }
            Call::Withdraw { pane, ticket } => {
                find_send(engine, pane, *ticket).is_none_or(|send| send.stage != Stage::Typing)
            }
            Call::Status | Call::Command(_) | Call::Close(_) | Call::Send { .. } | Call::Stop => {
                if !driver.syncs.has_been_quiet_since(self.first_sync) {
                    return Readiness::NeedsSync;
                }
                self.count_deadline.is_none() || engine.is_counted()
            }
        };
        if is_ready { Readiness::Ready } else { Readiness::NotYet }
    }
}

fn timeout_of(call: &Call) -> Duration {
    match call {
        Call::AwaitClosed(_) | Call::Withdraw { .. } => HOLDER_TIMEOUT,
        Call::AwaitRestored(_) | Call::AwaitFiled => LONG_TIMEOUT,
        _ if call.needs_recount() => LONG_TIMEOUT,
        _ => SYNC_TIMEOUT,
    }
}

fn count_timeout_of(call: &Call) -> Duration {
    match call {
        Call::Status | Call::Stop => COUNT_TIMEOUT,
        _ if call.needs_recount() => LONG_TIMEOUT,
        _ => Duration::ZERO,
    }
}
