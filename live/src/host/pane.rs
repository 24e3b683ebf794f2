//! Starting the thread for one pane of another host, and passing the host's messages to it.

use std::fs::File;
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, bounded};
use paneward_engine::AgentKind;

use super::messages::FromHost;
use super::outbox::Outbox;
use super::pane_worker::{NewPane, PaneWorker};
use super::program;
use crate::pane_link::registration::Reservation;
use crate::state_dir::new_holder_id;
use crate::sys::{RunningProcess, Waker};
use crate::{Error, StateDir};

/// The host waits when this many of its messages are queued for one pane.
const MAX_QUEUED_MESSAGES: usize = 256;

/// Dropping this waits for the pane's thread. Unless the host has reported an exit, the pane is then down.
pub(super) struct HostedPane {
    /// `None` only during the drop, as is `thread`.
    messages: Option<Sender<FromHost>>,
    thread: Option<JoinHandle<()>>,
    waker: Waker,
}

impl HostedPane {
    /// Returns once the daemon knows of the pane. While the file is open, a plain `restore` leaves the pane to this host.
    pub(super) fn start(
        state: &StateDir,
        name: &str,
        pid: u32,
        shows_keys: bool,
        agent: Option<AgentKind>,
        outbox: Outbox,
    ) -> Result<(Self, File), Error> {
        let no_process =
            || Error::usage(format!("no process of yours has pid {pid}"), "report a pane once its program runs");
        let root = RunningProcess::new(pid).ok_or_else(no_process)?;
        let command = program::wait_for(&root);
        let cwd = match &command {
            Some(command) => command.cwd.clone(),
            None => root.cwd().ok_or_else(no_process)?,
        };

        let reservation = Reservation::new(state, Some(name.into()), AgentKind::Shell)?;
        let holder = new_holder_id()?;
        let pane = NewPane { name: reservation.name().clone(), holder: holder.clone(), root, cwd, shows_keys, agent };
        let (sender, receiver) = bounded(MAX_QUEUED_MESSAGES);
        let mut worker = PaneWorker::new(state, pane, receiver, outbox)?;
        if let Some(command) = &command {
            worker.record_launch(command);
        }

        let claim = state.holder(&holder).claim_for_host().map_err(Error::io("mark the pane as this host's"))?;
        let waker = worker.waker();
        let thread = std::thread::Builder::new().spawn(move || worker.run()).map_err(Error::io("start a thread"))?;
        reservation.ask_for_link(holder);
        Ok((Self { messages: Some(sender), thread: Some(thread), waker }, claim))
    }

    pub(super) fn pass_on(&self, message: FromHost) {
        if let Some(messages) = &self.messages {
            // This fails if the thread has ended, and it has then reported the pane as down.
            let _ = messages.send(message);
            self.waker.wake();
        }
    }
}

impl Drop for HostedPane {
    fn drop(&mut self) {
        // The thread ends when it finds the channel closed.
        self.messages = None;
        self.waker.wake();
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("the thread of a host's pane has panicked");
        }
    }
}
