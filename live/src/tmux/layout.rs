//! What a tmux server's sessions, windows and panes are, and the files that remember them.

use std::fs::File;

use camino::Utf8PathBuf;
use paneward_engine::{HolderId, PaneName, Process};
use paneward_support::files::{entries, read_small, write_atomically};
use serde::{Deserialize, Serialize};

use super::Server;
use super::names::unescape;
use crate::process::AgentProcess;
use crate::state_dir::HolderDir;
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const VERSION: u32 = 1;
/// Of servers that have ended, the latest are remembered.
const MAX_LAYOUTS: usize = 64;
const SEPARATOR: &str = "|:pw:|";
/// A name may hold a line break.
const ROW_END: &str = "|:pw-end:|";
const FIELDS: [&str; 14] = [
    "pane_id",
    "pane_pid",
    "pane_pipe",
    "pane_active",
    "window_id",
    "window_index",
    "window_active",
    "window_layout",
    "window_width",
    "window_height",
    "automatic-rename",
    "session_attached",
    "session_name",
    "window_name",
];

/// One pane, with its window and its session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PaneLayout {
    pub pane: String,
    pub pid: u32,
    pub is_piped: bool,
    pub is_active: bool,
    /// Some client shows it as its active pane.
    #[serde(skip)]
    pub is_in_view: bool,
    pub cwd: Option<Utf8PathBuf>,
    pub window: String,
    pub window_index: u32,
    /// `None` if tmux names it after what runs there.
    pub window_name: Option<String>,
    pub is_window_active: bool,
    pub arrangement: String,
    pub size: (u32, u32),
    pub session: String,
}

/// One run of one server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    version: u32,
    pub socket: Server,
    pub server: Process,
    /// A restore has built it again.
    pub is_rebuilt: bool,
    #[serde(rename = "tiles")]
    pub pane_layouts: Vec<PaneLayout>,
}

/// Where in tmux an agent runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct TmuxLocation {
    pub(super) version: u32,
    pub(super) socket: Server,
    pub(super) server: Process,
    pub(super) pane: String,
    /// As it was when the agent started, in case the layout is lost.
    #[serde(default, rename = "tile")]
    pub(super) pane_layout: Option<PaneLayout>,
}

impl TmuxLocation {
    pub(super) fn new(layout: &Layout, pane_layout: &PaneLayout) -> Self {
        let (socket, pane) = (layout.socket.clone(), pane_layout.pane.clone());
        Self { version: VERSION, socket, server: layout.server, pane, pane_layout: Some(pane_layout.clone()) }
    }

    /// `None` for a pane with a holder of paneward's own.
    pub fn of(state: &StateDir, holder: &HolderId) -> Option<Self> {
        Self::in_directory(&state.holder(holder))
    }

    /// A damaged record still shows that the agent ran in tmux, and stands for the current server.
    pub(crate) fn in_directory(directory: &HolderDir) -> Option<Self> {
        let path = directory.tmux_location();
        let stored = read_small(&path).and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let unknown = || Self {
            version: VERSION,
            socket: Server::current(),
            server: Process { pid: 0, start: 0 },
            pane: String::new(),
            pane_layout: None,
        };
        stored.filter(|tmux_location| tmux_location.version == VERSION).or_else(|| path.exists().then(unknown))
    }

    /// Where it goes back to if its server's layout does not have it.
    pub(super) fn last_pane_layout(&self, name: &PaneName) -> PaneLayout {
        self.pane_layout.clone().unwrap_or_else(|| PaneLayout {
            pane: self.pane.clone(),
            session: "restored".into(),
            window_name: Some(name.to_string()),
            size: (80, 24),
            ..PaneLayout::default()
        })
    }

    pub fn visit(&self) -> Result<bool, Error> {
        self.socket.visit(&self.pane)
    }
}

impl PaneLayout {
    fn parse(row: &str) -> Option<Self> {
        let [
            pane,
            pid,
            piped,
            active,
            window,
            index,
            window_active,
            arrangement,
            width,
            height,
            automatic,
            attached,
            session,
            name,
        ] = row.splitn(FIELDS.len(), SEPARATOR).collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            pane: pane.into(),
            pid: pid.parse().ok()?,
            is_piped: piped == "1",
            is_active: active == "1",
            is_in_view: active == "1" && window_active == "1" && attached != "0",
            cwd: RunningProcess::new(pid.parse().ok()?).and_then(RunningProcess::shell_cwd),
            window: window.into(),
            window_index: index.parse().ok()?,
            window_name: (automatic != "1").then(|| name.into()),
            is_window_active: window_active == "1",
            arrangement: arrangement.into(),
            size: (width.parse().ok()?, height.parse().ok()?),
            // tmux stores a session's name escaped, and would escape it again.
            session: unescape(session),
        })
    }

    pub(super) fn agent(&self) -> Option<AgentProcess> {
        let root = RunningProcess::new(self.pid)?;
        AgentProcess::in_front(self.pid, root.foreground()?, root.stdout()).next()
    }
}

impl Layout {
    /// The running server, without a look at its panes.
    pub(super) fn empty(socket: &Server) -> Result<Self, Error> {
        let no_server = || {
            Error::failed(format!("no tmux server is running at {}", socket.0), "start tmux, and run this inside it")
        };
        let server = socket.process().ok_or_else(no_server)?.id;
        Ok(Self { version: VERSION, socket: socket.clone(), server, is_rebuilt: false, pane_layouts: Vec::new() })
    }

    pub(super) fn read(socket: &Server) -> Result<Self, Error> {
        let format = FIELDS.map(|field| format!("#{{{field}}}")).join(SEPARATOR) + ROW_END;
        // Listing fails while the server has no session yet, as when it reads its configuration.
        let rows = socket.run(&["list-panes", "-a", "-F", &format]).unwrap_or_default();
        let pane_layouts = rows.split(ROW_END).filter_map(|row| PaneLayout::parse(row.trim_start())).collect();
        Ok(Self { pane_layouts, ..Self::empty(socket)? })
    }

    pub(super) fn has_pane_missing_from(&self, other: &Self) -> bool {
        self.pane_layouts.iter().any(|pane_layout| other.pane_layout(&pane_layout.pane).is_none())
    }

    pub(super) fn pane_layout(&self, pane: &str) -> Option<&PaneLayout> {
        self.pane_layouts.iter().find(|pane_layout| pane_layout.pane == pane)
    }

    pub(super) fn windows(&self) -> impl Iterator<Item = &[PaneLayout]> {
        self.pane_layouts.chunk_by(|a, b| (&a.session, a.window_index) == (&b.session, b.window_index))
    }

    pub(super) fn is_alive(&self) -> bool {
        RunningProcess::find(self.server).is_some_and(|server| server.is_alive())
    }

    /// A file of this run of the server.
    pub(super) fn file(&self, state: &StateDir, suffix: &str) -> Utf8PathBuf {
        state.tmux().join(format!("{}-{}{suffix}", self.server.pid, self.server.start))
    }

    pub(super) fn lock_file(&self, state: &StateDir, suffix: &str) -> Result<File, Error> {
        let path = self.file(state, &format!("{suffix}.lock"));
        std::fs::create_dir_all(state.tmux())
            .and_then(|()| File::create(&path))
            .map_err(Error::io(format!("create {path}")))
    }

    fn load(path: &Utf8PathBuf) -> Option<Self> {
        let bytes = path.is_file().then(|| std::fs::read(path))?.ok()?;
        serde_json::from_slice::<Self>(&bytes).ok().filter(|layout| layout.version == VERSION)
    }

    pub(super) fn saved(&self, state: &StateDir) -> Option<Self> {
        Self::load(&self.file(state, ".json"))
    }

    pub(super) fn save(&self, state: &StateDir) -> Result<(), Error> {
        let path = self.file(state, ".json");
        let json = paneward_support::text::to_json(self);
        write_atomically(&path, json.as_bytes()).map(drop).map_err(Error::io(format!("write {path}")))
    }

    /// The latest first. Those past the limit are removed, with the locks of servers that have ended.
    pub(super) fn all_saved(state: &StateDir) -> Vec<Self> {
        let mut paths: Vec<_> = entries(&state.tmux()).collect();
        paths.sort_by_cached_key(|path| std::cmp::Reverse(path.metadata().and_then(|it| it.modified()).ok()));
        let mut layouts: Vec<_> = paths.iter().filter_map(Self::load).collect();
        for (rank, layout) in layouts.iter().enumerate().filter(|(_, layout)| !layout.is_alive()) {
            let is_its_own = |path: &&Utf8PathBuf| path.as_str().starts_with(layout.file(state, ".").as_str());
            let spent =
                paths.iter().filter(is_its_own).filter(|path| rank >= MAX_LAYOUTS || path.extension() == Some("lock"));
            spent.for_each(|path| drop(std::fs::remove_file(path)));
        }
        layouts.truncate(MAX_LAYOUTS);
        layouts
    }
}
