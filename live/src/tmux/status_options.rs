//! A pane's name and state as options of its tmux pane, for status lines.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use paneward_engine::{PaneName, PaneState};

use super::server::{Server, line};

pub(super) const NAME_OPTION: &str = "@paneward_name";
const STATE_OPTION: &str = "@paneward_state";

/// Sets them on a thread of its own, since tmux may be slow, and clears them when it is dropped.
pub(crate) struct StatusOptions(Option<(Sender<PaneState>, JoinHandle<()>)>);

impl StatusOptions {
    pub(super) fn new(server: Server, pane: String, name: PaneName) -> Self {
        let (sender, states) = channel::<PaneState>();
        // A server that has gone shows nothing.
        let work = move || {
            let set = |option: &str, value: &str| line(&["set-option", "-p", "-t", &pane, option, value]);
            while let Some(latest) = states.recv().into_iter().chain(states.try_iter()).last() {
                let _ = server.script(&(set(NAME_OPTION, name.as_str()) + &set(STATE_OPTION, latest.name())));
            }
            let _ = server.script(
                &[NAME_OPTION, STATE_OPTION].map(|option| line(&["set-option", "-pu", "-t", &pane, option])).concat(),
            );
        };
        Self(std::thread::Builder::new().spawn(work).ok().map(|thread| (sender, thread)))
    }

    /// `None` outside tmux.
    pub(crate) fn of_own_pane(name: &PaneName) -> Option<Self> {
        let pane = std::env::var("TMUX_PANE").ok().filter(|_| std::env::var_os("TMUX").is_some())?;
        Some(Self::new(Server::current(), pane, name.clone()))
    }

    pub(crate) fn show(&self, state: PaneState) {
        let _ = self.0.as_ref().map(|(sender, _)| sender.send(state));
    }
}

impl Drop for StatusOptions {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
