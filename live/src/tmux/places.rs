//! Where panes are in tmux now, and going there.

use std::collections::BTreeMap;
use std::sync::mpsc::channel;
use std::time::Duration;

use paneward_engine::{PaneName, PaneState, PaneView};

use super::location::TmuxLocation;
use super::names::{literal, unescape};
use super::server::Server;
use super::status_options::NAME_OPTION;
use crate::pane_link::wire::AttachMode;
use crate::state_dir::HOME_VARIABLE;
use crate::sys::own_program;
use crate::{Error, StateDir};

/// A server that is stopped must not hold up `status`.
const LISTED_WITHIN: Duration = Duration::from_secs(2);

/// The place of each pane that has one, such as `work:2.1`.
pub(crate) fn places(state: &StateDir, panes: &[PaneView]) -> BTreeMap<PaneName, String> {
    let mut listings = BTreeMap::new();
    let mut places = BTreeMap::new();
    for pane in panes {
        let Some(location) = TmuxLocation::present(state, &pane.holder) else { continue };
        let listing = listings.entry(location.server.pid).or_insert_with(|| list_places(location.socket.clone()));
        if let Some(place) = listing.get(&location.pane) {
            places.insert(pane.name.clone(), place.clone());
        }
    }
    places
}

/// The place of each of tmux's panes, by its id. It is empty if the server does not say.
fn list_places(server: Server) -> BTreeMap<String, String> {
    let (sender, receiver) = channel();
    let format = "#{pane_id} #{session_name}:#{window_index}.#{pane_index}";
    // Without the thread the sender is dropped, which ends the wait.
    let _ = std::thread::Builder::new().spawn(move || sender.send(server.run(&["list-panes", "-a", "-F", format])));
    let Ok(Ok(listing)) = receiver.recv_timeout(LISTED_WITHIN) else { return BTreeMap::new() };
    listing.lines().filter_map(|line| line.split_once(' ')).map(|(id, place)| (id.into(), unescape(place))).collect()
}

/// Has the tmux client that this process runs under show the pane. Returns false if the pane is not in that server.
pub fn switch_to(state: &StateDir, pane: &PaneView) -> Result<bool, Error> {
    match TmuxLocation::present(state, &pane.holder) {
        Some(location) if Server::own().as_ref() == Some(&location.socket) => location.visit(AttachMode::Shared),
        _ => Ok(false),
    }
}

/// Returns false if this process does not run under tmux.
pub fn attach_in_new_window(state: &StateDir, name: &PaneName) -> Result<bool, Error> {
    let Some(server) = Server::own() else { return Ok(false) };
    let home = format!("{HOME_VARIABLE}={}", state.path());
    let (title, program) = (literal(name.as_str()), own_program()?);
    server.run(&["new-window", "-n", &title, "-e", &home, &program.to_string_lossy(), "attach", name.as_str()])?;
    Ok(true)
}

/// Puts a pane's new name where tmux's status lines read it.
pub(crate) fn show_name(state: &StateDir, pane: &PaneView, name: &PaneName) {
    if pane.state != PaneState::Down
        && let Some(location) = TmuxLocation::present(state, &pane.holder)
        && let Err(error) = location.socket.run(&["set-option", "-p", "-t", &location.pane, NAME_OPTION, name.as_str()])
    {
        tracing::debug!(%error, "cannot show a pane's new name in tmux");
    }
}
