//! A host's subscription to decisions.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use super::messages::ToHost;
use super::outbox::Outbox;
use crate::client::{Client, DecisionSequence, Item};
use crate::{Error, StateDir};

/// A thread that passes decisions on. Dropping the subscription ends the thread, once that has sent the journal's part.
pub(super) struct Subscription {
    /// The thread's connection to the daemon, kept so that its blocking read can be ended.
    connection: UnixStream,
    has_ended: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Subscription {
    pub(super) fn start(state: &StateDir, since: u64, outbox: Outbox) -> Result<Self, Error> {
        let latest = Client::start(state)?.latest_decision();
        if let Some(latest) = latest
            && since > latest
        {
            let problem = format!("since is {since}, and the latest decision is {latest}; subscribe with since 0");
            return Err(Error::usage(problem, "the state directory may have been replaced"));
        }
        // Following before the journal is read leaves no gap between the two.
        let (daemon, _) = Client::ask(state, &crate::protocol::Call::Follow)?;
        let connection = daemon.socket().try_clone().map_err(Error::io("follow the daemon"))?;
        let has_ended = Arc::new(AtomicBool::new(false));

        let state = state.clone();
        let thread_has_ended = has_ended.clone();
        let work = move || {
            let error = pass_on_decisions(&state, daemon, since, latest, &outbox);
            // The flag is set first, so that the host may subscribe again as soon as it reads the error.
            let was_dropped = thread_has_ended.swap(true, Ordering::SeqCst);
            if !was_dropped {
                // A host that cannot be told has hung up, which its connection notices.
                let _ = outbox.send(ToHost::Error { error });
            }
        };
        let thread = std::thread::Builder::new().spawn(work).map_err(Error::io("start a thread"))?;
        Ok(Self { connection, has_ended, thread: Some(thread) })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.has_ended.store(true, Ordering::SeqCst);
        // This fails only if the connection has ended already.
        let _ = self.connection.shutdown(Shutdown::Both);
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("the thread of a host's subscription has panicked");
        }
    }
}

/// Sends the decisions after `since`, from the journal and then as they come. Returns why that has ended, in words for
/// the host.
fn pass_on_decisions(state: &StateDir, mut daemon: Client, since: u64, latest: Option<u64>, outbox: &Outbox) -> String {
    let mut sequence = DecisionSequence::new(since, |item| {
        outbox.send(match item {
            Item::Decision(decision) => ToHost::Decision { decision },
            Item::Gap { first, last } => ToHost::Gap { first, last },
            Item::Fault(warning) => ToHost::Warning { warning },
        })
    });
    let mut cause = String::new();
    match sequence.read_journal(state, latest) {
        Ok(()) => {
            while let Some(decision) = daemon.next_decision() {
                if sequence.push(decision).is_err() {
                    break;
                }
            }
        }
        Err(error) => cause = format!(" ({error})"),
    }
    format!("the subscription has ended{cause}; subscribe again with since {}", sequence.last())
}
