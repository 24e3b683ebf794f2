//! Clients' calls. `waiting` says when each is answered, and `answers` says with what.

mod answers;
mod waiting;

use std::time::{Duration, Instant};

use paneward_engine::{Command, Input};

use self::answers::{Reservations, answer};
use self::waiting::{Readiness, WaitingCall};
use super::caller::{Caller, ClientId};
use super::driver::Driver;
use super::parking_worker::ParkingJob;
use super::store_worker::StoreJob;
use crate::protocol::{Call, Reply};

#[derive(Default)]
pub(super) struct Calls {
    waiting: Vec<WaitingCall>,
    reservations: Reservations,
}

impl Calls {
    /// Starts the work that a call needs. [`Self::answer_ready`] answers it.
    pub(super) fn add(&mut self, driver: &mut Driver, caller: Caller, call: Call) {
        if let Call::Sweep(homes) = call {
            // The store worker answers this call itself.
            driver.workers.give_store_job(StoreJob::Sweep(homes, caller));
            return;
        }
        if let Call::FlushCopies(forgotten) = &call {
            driver.publish();
            driver.workers.copier.flush(forgotten, move || {
                caller.reply(Reply::Done);
            });
            return;
        }
        if let Call::Adopt(holder) = &call {
            driver.link_to(holder);
        }
        if let Call::Status = call {
            driver.workers.give_parking_job(ParkingJob::ReadSetting);
        }
        if let Call::Command(Command::Verify { before }) = &call {
            driver.feed(Input::Command(Command::Expect { proofs: before.proofs() }));
        }
        if call.needs_recount() {
            let recount = match &call {
                Call::Command(Command::Review { panes }) if !panes.is_empty() => {
                    Command::RecountPanes { panes: panes.clone() }
                }
                _ => Command::Recount,
            };
            driver.feed(Input::Command(recount));
        }
        self.waiting.push(WaitingCall::new(caller, call, driver.syncs.next_number()));
    }

    /// Forgets a client that has hung up, and withdraws its prompt.
    pub(super) fn remove_client(&mut self, driver: &mut Driver, client: ClientId) {
        self.reservations.remove(&client);
        self.waiting.retain(|waiting| waiting.caller.id != client);
        if let Some(prompt) = driver.subscribers.remove_client(client) {
            driver.feed(Input::Command(Command::Unsend { pane: prompt.pane, ticket: prompt.ticket }));
        }
    }

    /// How long until [`Self::answer_ready`] must run again, if no message comes first.
    pub(super) fn timeout(&self) -> Option<Duration> {
        let earliest = self.waiting.iter().map(WaitingCall::next_deadline).min()?;
        Some(earliest.saturating_duration_since(Instant::now()))
    }

    /// Answers each call that is ready or out of time, and starts a sync if any has needed one.
    pub(super) fn answer_ready(&mut self, driver: &mut Driver) {
        let mut needs_sync = false;
        for mut waiting in std::mem::take(&mut self.waiting) {
            let readiness = waiting.readiness(driver);
            if readiness == Readiness::NeedsSync {
                needs_sync = true;
            }

            if waiting.is_recounting(driver) {
                // No verdict may rest on an old count, so the usual deadline does not apply.
                if waiting.is_recount_overdue() {
                    waiting.caller.reply(Reply::Error("the conversations could not be counted in 10 minutes".into()));
                } else {
                    waiting.extend_deadline_if_passed();
                    self.waiting.push(waiting);
                }
            } else if readiness == Readiness::Ready || waiting.is_out_of_time() {
                let reply = answer(driver, &mut self.reservations, &waiting.caller, waiting.call);
                waiting.caller.reply(reply);
            } else {
                self.waiting.push(waiting);
            }
        }
        if needs_sync {
            driver.start_sync_unless_running();
        }
    }
}
