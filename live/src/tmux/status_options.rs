//! A pane's name and state as options of its tmux pane, for status lines.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use paneward_engine::{PaneName, PaneState};

use super::server::{Server, script_line};

pub(super) const NAME_OPTION: &str = "@paneward_name";
const STATE_OPTION: &str = "@paneward_state";

/// Sets the options on a thread of its own, since tmux may be slow. Dropping this waits until they are cleared.
pub(crate) struct StatusOptions {
    /// `None` if the thread could not be started. The options then stay unset.
    worker: Option<Worker>,
}

struct Worker {
    states: Sender<PaneState>,
    thread: JoinHandle<()>,
}

impl StatusOptions {
    pub(super) fn new(server: Server, pane: String, name: PaneName) -> Self {
        let (states, receiver) = channel();
        match std::thread::Builder::new().spawn(move || keep_options_set(&server, &pane, &name, &receiver)) {
            Ok(thread) => Self { worker: Some(Worker { states, thread }) },
            Err(error) => {
                tracing::warn!(%error, "cannot start a thread to set a tmux pane's options");
                Self { worker: None }
            }
        }
    }

    /// For the tmux pane that this process runs in. `None` outside tmux.
    pub(crate) fn of_own_pane(name: &PaneName) -> Option<Self> {
        match (std::env::var_os("TMUX"), std::env::var("TMUX_PANE")) {
            (Some(_), Ok(pane)) => Some(Self::new(Server::current(), pane, name.clone())),
            _ => None,
        }
    }

    pub(crate) fn show(&self, state: PaneState) {
        if let Some(worker) = &self.worker {
            // The thread receives for as long as this sender lives.
            let _ = worker.states.send(state);
        }
    }
}

impl Drop for StatusOptions {
    fn drop(&mut self) {
        let Some(Worker { states, thread }) = self.worker.take() else { return };
        // The thread ends when it finds the channel closed.
        drop(states);
        if thread.join().is_err() {
            tracing::error!("the thread that sets a tmux pane's options has panicked");
        }
    }
}

fn keep_options_set(server: &Server, pane: &str, name: &PaneName, states: &Receiver<PaneState>) {
    let mut name_flags = "-p";
    while let Ok(next) = states.recv() {
        let latest = states.try_iter().last().unwrap_or(next);
        let mut script = script_line(&["set-option", name_flags, "-t", pane, NAME_OPTION, name.as_str()]);
        // From now on the name is set only if it is missing, since `rename` may have put a new one there.
        name_flags = "-poq";
        script += &script_line(&["set-option", "-p", "-t", pane, STATE_OPTION, latest.name()]);
        // A server or a pane that has gone has no status line.
        let _ = server.run_script(&script);
    }
    let mut script = script_line(&["set-option", "-pu", "-t", pane, NAME_OPTION]);
    script += &script_line(&["set-option", "-pu", "-t", pane, STATE_OPTION]);
    // A server or a pane that has gone has nothing to clear.
    let _ = server.run_script(&script);
}
