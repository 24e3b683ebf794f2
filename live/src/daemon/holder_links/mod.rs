//! The daemon's end of its link to each holder. The engine's thread writes to a link, and a thread for each reads it.

mod receiving;

use std::collections::BTreeMap;
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crossbeam_channel::Sender;
use paneward_engine::{HolderId, HostEvent, Process};

use super::message::Message;
use super::threads::start_thread;
use crate::clock::Clock;
use crate::pane_link::wire::{self, ToHolder};
use crate::state_dir::HolderDir;
use crate::{StateDir, sys};

enum Link {
    /// The holder's buffered reports are not all in yet.
    Connecting,
    Linked(UnixStream),
}

pub(super) struct HolderLinks {
    state: StateDir,
    clock: Clock,
    daemon: Sender<Message>,
    links: BTreeMap<HolderId, Link>,
    /// The number of each holder's latest report, until the holder has been told that it was taken.
    unacknowledged: BTreeMap<HolderId, u64>,
}

impl HolderLinks {
    pub(super) fn new(state: StateDir, clock: Clock, daemon: Sender<Message>) -> Self {
        Self { state, clock, daemon, links: BTreeMap::new(), unacknowledged: BTreeMap::new() }
    }

    /// Starts to link to a holder, unless there is a link. [`Message::Linked`] or [`Message::Unlinked`] follows.
    pub(super) fn connect(&mut self, holder: &HolderId, agent: Option<Process>) {
        if self.links.contains_key(holder) {
            return;
        }
        let receiver = receiving::ReportReceiver {
            holder: holder.clone(),
            agent,
            directory: self.state.holder(holder),
            clock: self.clock,
            daemon: self.daemon.clone(),
        };
        match start_thread(move || receiver.run()) {
            Ok(()) => {
                self.links.insert(holder.clone(), Link::Connecting);
            }
            // A holder without a link keeps asking for one.
            Err(error) => tracing::warn!(holder = holder.as_str(), %error, "cannot link to a holder"),
        }
    }

    pub(super) fn is_connecting(&self, holder: &HolderId) -> bool {
        matches!(self.links.get(holder), Some(Link::Connecting))
    }

    pub(super) fn set_linked(&mut self, holder: HolderId, stream: UnixStream) {
        self.links.insert(holder, Link::Linked(stream));
    }

    pub(super) fn remove(&mut self, holder: &HolderId) {
        self.links.remove(holder);
        self.unacknowledged.remove(holder);
    }

    pub(super) fn note_report(&mut self, event: &HostEvent) {
        self.unacknowledged.insert(event.holder.clone(), event.n);
    }

    /// Call this after each write of the journal. A holder saves the reports that go unacknowledged.
    pub(super) fn acknowledge_reports(&mut self) {
        for (holder, n) in std::mem::take(&mut self.unacknowledged) {
            if self.is_connecting(&holder) {
                self.unacknowledged.insert(holder, n);
            } else {
                self.tell(&holder, &ToHolder::Taken(n));
            }
        }
    }

    /// Does nothing if the holder has no link. A holder that takes no more loses its link, and asks for a new one.
    pub(super) fn tell(&self, holder: &HolderId, message: &ToHolder) {
        let Some(Link::Linked(stream)) = self.links.get(holder) else { return };
        let mut writer = stream;
        if let Err(error) = wire::send(&mut writer, message) {
            tracing::debug!(holder = holder.as_str(), kind = %error.kind(), "cannot write to a holder");
            // This fails only if the holder has closed its end already.
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    /// Has a holder end its pane's processes. This uses a connection of its own, so it works without a link.
    pub(super) fn hang_up(&self, holder: &HolderId) {
        let directory = self.state.holder(holder);
        let started = start_thread(move || {
            // A holder that cannot be reached has as a rule exited, which its link reports.
            if let Err(error) = send_hang_up(&directory) {
                tracing::debug!(socket = %directory.socket(), %error, "cannot tell a holder to hang up");
            }
        });
        if let Err(error) = started {
            tracing::warn!(holder = holder.as_str(), %error, "cannot tell a holder to hang up");
        }
    }
}

fn send_hang_up(directory: &HolderDir) -> io::Result<()> {
    let mut stream = sys::connect(&directory.socket())?;
    wire::send(&mut stream, &ToHolder::HangUp)
}
