//! What other threads send to the thread that runs the engine.

use std::os::unix::net::UnixStream;

use crossbeam_channel::Sender;
use paneward_engine::{HolderId, HostEvent};

use super::caller::Caller;
use crate::protocol::Call;
use crate::reader::Answer;

/// A source waits when this many messages are queued.
pub(super) const QUEUE: usize = 1024;

pub(super) enum Message {
    Reader(Answer),
    Report(HostEvent),
    /// A holder has sent all that it had buffered.
    Linked(HolderId, UnixStream),
    /// `alive` is false unless the holder is known to be there still.
    Unlinked {
        holder: HolderId,
        alive: bool,
    },
    Call(Caller, Call),
    /// Answered once all that came before it is on record.
    Barrier(Sender<()>),
    Ring(HolderId),
    /// A client has hung up.
    Left(u64),
    Stop {
        for_good: bool,
    },
}
