//! The threads that stop the daemon at a signal, or when its socket is gone.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use crossbeam_channel::{Receiver, Sender, bounded};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGURG, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::message::{Message, StopReason, post};
use super::threads::start_thread;
use crate::Error;

/// How soon a deleted socket or state directory is noticed, unless a client asks for a check with SIGURG.
const CHECK_SOCKET_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Watchdog {
    daemon: Sender<Message>,
    check_requests: Receiver<()>,
}

impl Watchdog {
    pub(super) fn catch_signals(daemon: &Sender<Message>) -> Result<Self, Error> {
        let signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGURG, SIGXFSZ]).map_err(Error::io("catch signals"))?;
        let (request_check, check_requests) = bounded(1);
        let sender = daemon.clone();
        start_thread(move || forward_signals(signals, &sender, &request_check))?;
        Ok(Self { daemon: daemon.clone(), check_requests })
    }

    /// Nobody can reach a daemon whose socket was deleted or replaced, so it stops. Holders then start another.
    pub(super) fn watch_socket(self, socket: Utf8PathBuf) -> Result<(), Error> {
        let own_inode = inode_of(&socket);
        start_thread(move || {
            while inode_of(&socket) == own_inode {
                // A request and a time-out both lead to a check.
                let _ = self.check_requests.recv_timeout(CHECK_SOCKET_EVERY);
            }
            post(&self.daemon, Message::Stop(StopReason::SocketGone));
        })
    }
}

fn forward_signals(mut signals: Signals, daemon: &Sender<Message>, request_check: &Sender<()>) {
    for signal in signals.forever() {
        match signal {
            // This is caught only so that a limit on file size fails a write, and does not kill the daemon.
            SIGXFSZ => {}
            SIGURG => {
                // If the channel is full, a check is due already.
                let _ = request_check.try_send(());
            }
            SIGINT => post(daemon, Message::Stop(StopReason::Interrupted)),
            _ => post(daemon, Message::Stop(StopReason::Terminated)),
        }
    }
}

/// `None` if the path leads nowhere.
fn inode_of(path: &Utf8Path) -> Option<u64> {
    Some(path.metadata().ok()?.ino())
}
