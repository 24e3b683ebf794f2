//! What other threads send to the thread that runs the engine.

use std::os::unix::net::UnixStream;

use crossbeam_channel::Sender;
use paneward_engine::{HolderId, HostEvent, Input};

use super::caller::{Caller, ClientId};
use crate::protocol::Call;

/// The capacity of each bounded channel between the daemon's threads.
pub(super) const MAX_QUEUED: usize = 1024;

pub(super) enum Message {
    /// A worker's answer or warning, for the engine.
    Input(Input),
    /// The reader has finished a sync.
    Synced,
    Report(HostEvent),
    /// A holder has sent all the reports that it had buffered. The stream is for writing to it.
    Linked(HolderId, UnixStream),
    /// The link to a holder has ended, or could not be made.
    Unlinked {
        holder: HolderId,
        /// False once the holder is known to be gone.
        may_be_alive: bool,
    },
    Call(Caller, Call),
    /// Answered once all earlier messages are in the journal. If that cannot be written, the sender is dropped.
    Barrier(Sender<()>),
    /// Ring the bell of this holder's terminal.
    Ring(HolderId),
    ClientLeft(ClientId),
    Stop(StopReason),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum StopReason {
    /// `paneward stop`.
    Requested,
    /// SIGINT, as from Ctrl-C.
    Interrupted,
    /// SIGTERM or SIGHUP, as at a shutdown.
    Terminated,
    /// Another build of paneward has been installed in this one's place.
    Upgraded,
    SocketGone,
}

impl StopReason {
    /// Whether the user wants no daemon, so that holders must not start another.
    pub(super) fn is_users_wish(self) -> bool {
        match self {
            Self::Requested | Self::Interrupted => true,
            Self::Terminated | Self::Upgraded | Self::SocketGone => false,
        }
    }
}

/// Sends a message to the engine's thread, and waits if its queue is full.
pub(super) fn post(daemon: &Sender<Message>, message: Message) {
    // This fails only once the event loop has ended, when the process is about to exit.
    let _ = daemon.send(message);
}
