//! A client that has made a call, and the way to answer it.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use crossbeam_channel::{Sender, bounded};

use crate::protocol::Reply;
use crate::sys;

/// The number of a client's connection.
pub(super) type ClientId = u64;

#[derive(Clone)]
pub(super) struct Caller {
    pub id: ClientId,
    pub replies: Sender<Reply>,
    /// Kept for a call that lasts as long as its connection.
    pub connection: Option<Arc<UnixStream>>,
}

impl Caller {
    /// For a call that the daemon makes to itself, and whose reply nobody reads.
    pub(super) fn nobody() -> Self {
        let (replies, _unread) = bounded(0);
        Self { id: ClientId::MAX, replies, connection: None }
    }

    /// Asks the socket itself. After a stall of the daemon, the news of a hang-up may still be queued.
    pub(super) fn has_hung_up(&self) -> bool {
        let Some(connection) = &self.connection else { return false };
        sys::has_hung_up(connection)
    }

    /// Never blocks. Returns false if the client is gone or too slow.
    pub(super) fn reply(&self, reply: Reply) -> bool {
        self.replies.try_send(reply).is_ok()
    }
}
