//! The record of where in tmux an agent runs, which is kept in the directory of the agent's holder id.

use paneward_engine::{HolderId, PaneName, Process};
use paneward_support::files::read_small;
use serde::{Deserialize, Serialize};

use super::layout::{Layout, PaneLayout};
use super::server::Server;
use crate::pane_link::wire::AttachMode;
use crate::screen_text::ScreenText;
use crate::state_dir::HolderDir;
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct TmuxLocation {
    version: u32,
    pub(super) socket: Server,
    pub(super) server: Process,
    pub(super) pane: String,
    /// The pane's place when the agent started, in case the server's layout is lost.
    #[serde(default, rename = "tile")]
    pane_layout: Option<PaneLayout>,
    /// For a pane with a holder of paneward's own: the process that attaches it there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) client: Option<Process>,
}

impl TmuxLocation {
    pub(super) fn new(layout: &Layout, pane_layout: &PaneLayout) -> Self {
        Self {
            version: VERSION,
            socket: layout.socket.clone(),
            server: layout.server,
            pane: pane_layout.pane.clone(),
            pane_layout: Some(pane_layout.clone()),
            client: None,
        }
    }

    /// `None` for a pane with a holder of paneward's own.
    pub fn of(state: &StateDir, holder: &HolderId) -> Option<Self> {
        Self::in_directory(&state.holder(holder))
    }

    pub(crate) fn in_directory(directory: &HolderDir) -> Option<Self> {
        let path = directory.tmux_location();
        if let Some(bytes) = read_small(&path)
            && let Ok(location) = serde_json::from_slice::<Self>(&bytes)
            && location.version == VERSION
        {
            return Some(location);
        }
        if !path.exists() {
            return None;
        }
        // A damaged record still shows that the agent ran in tmux, and stands for the current server.
        Some(Self {
            version: VERSION,
            socket: Server::current(),
            server: Process { pid: 0, start: 0 },
            pane: String::new(),
            pane_layout: None,
            client: None,
        })
    }

    /// The seat of a pane with a holder of paneward's own. One whose record is damaged has none.
    pub(crate) fn seat_of(state: &StateDir, holder: &HolderId) -> Option<Self> {
        Self::seat_in(&state.holder(holder))
    }

    pub(crate) fn seat_in(directory: &HolderDir) -> Option<Self> {
        let seat: Self = serde_json::from_slice(&read_small(&directory.tmux_seat())?).ok()?;
        (seat.version == VERSION && seat.is_seat()).then_some(seat)
    }

    /// Where the pane is in tmux now. A later run of a server gives the same ids to other panes.
    pub(super) fn present(state: &StateDir, holder: &HolderId) -> Option<Self> {
        let location = Self::of(state, holder).or_else(|| Self::seat_of(state, holder).filter(Self::is_occupied));
        location.filter(Self::is_server_alive)
    }

    pub(super) fn is_seat(&self) -> bool {
        self.client.is_some()
    }

    /// Whether this is a seat in which its pane is attached now.
    pub(super) fn is_occupied(&self) -> bool {
        self.client.and_then(RunningProcess::find).is_some_and(|client| client.is_alive())
    }

    /// Where the agent goes back to if no saved layout has its pane.
    pub(super) fn fallback_pane_layout(&self, name: &PaneName) -> PaneLayout {
        match &self.pane_layout {
            Some(pane_layout) => pane_layout.clone(),
            None => PaneLayout {
                pane: self.pane.clone(),
                session: "restored".into(),
                window_name: Some(name.to_string()),
                size: (80, 24),
                ..PaneLayout::default()
            },
        }
    }

    pub(crate) fn capture(&self, scrollback_rows: usize) -> Result<ScreenText, Error> {
        self.own_server()?.capture(&self.pane, scrollback_rows)
    }

    pub(crate) fn press(&self, names: &[String]) -> Result<(), Error> {
        self.own_server()?.press(&self.pane, names)
    }

    /// A later server at the same socket has other panes under the same ids.
    fn own_server(&self) -> Result<&Server, Error> {
        match self.socket.process() {
            Some(process) if process.id == self.server => Ok(&self.socket),
            _ => Err(Error::failed("the pane's tmux server cannot be reached", "see `paneward status`")),
        }
    }

    pub(super) fn is_server_alive(&self) -> bool {
        RunningProcess::find(self.server).is_some_and(|server| server.is_alive())
    }

    /// Shows the agent's pane on this terminal, and returns whether tmux could.
    pub fn visit(&self, mode: AttachMode) -> Result<bool, Error> {
        self.socket.visit(&self.pane, mode)
    }
}
