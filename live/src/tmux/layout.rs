//! A tmux server's sessions, windows and panes: as tmux lists them, and as they are stored.
//!
//! In this module a "session" is tmux's own, a group of windows.

use camino::Utf8PathBuf;
use paneward_engine::Process;
use paneward_engine::agents::wrappers::is_shell;
use serde::{Deserialize, Serialize};

use super::names::unescape;
use super::server::Server;
use crate::Error;
use crate::process::{AgentProcess, FrontProcess};
use crate::sys::RunningProcess;

const VERSION: u32 = 1;
/// The window option in which a restore notes which saved window it has built there.
pub(super) const ORIGIN_OPTION: &str = "@paneward_origin";
const FIELD_SEPARATOR: &str = "|:pw:|";
/// A line break cannot end a row, since a name may hold one.
const ROW_END: &str = "|:pw-end:|";
/// tmux's format variables, in the order in which [`PaneLayout::parse`] takes them.
const FIELDS: [&str; 15] = [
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
    ORIGIN_OPTION,
    "session_name",
    "window_name",
];
/// A shell with only these arguments is interactive, and runs no script.
const INTERACTIVE_SHELL_OPTIONS: [&str; 6] = ["-l", "-i", "--login", "--norc", "--noprofile", "-f"];

/// One pane, with its window and its session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PaneLayout {
    /// tmux's id of the pane, such as `%3`.
    pub pane: String,
    /// The pane's own process.
    pub pid: u32,
    /// The pane's output goes to a pipe, which is a watcher's or the user's own.
    pub is_piped: bool,
    pub is_active: bool,
    /// Some client shows this as its active pane.
    #[serde(skip)]
    pub is_in_view: bool,
    pub cwd: Option<Utf8PathBuf>,
    /// tmux's id of the window, such as `@1`.
    pub window: String,
    pub window_index: u32,
    /// `None` if tmux names the window after what runs there.
    pub window_name: Option<String>,
    pub is_window_active: bool,
    /// The window's [`ORIGIN_OPTION`].
    #[serde(skip)]
    pub window_origin: String,
    /// How the window is split, in the form that `select-layout` takes.
    pub arrangement: String,
    /// The window's width and height.
    pub size: (u32, u32),
    /// The session's name.
    pub session: String,
}

/// The panes of one run of one server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    version: u32,
    pub socket: Server,
    pub server: Process,
    /// A restore has built this layout again.
    pub is_rebuilt: bool,
    /// By session and then by window, as tmux lists them.
    #[serde(rename = "tiles")]
    pub pane_layouts: Vec<PaneLayout>,
}

impl PaneLayout {
    /// `None` for a row that is not whole.
    fn parse(row: &str) -> Option<Self> {
        let fields: Vec<&str> = row.splitn(FIELDS.len(), FIELD_SEPARATOR).collect();
        let [
            pane,
            pid,
            piped,
            active,
            window,
            window_index,
            window_active,
            arrangement,
            width,
            height,
            automatic_rename,
            attached_clients,
            origin,
            session,
            window_name,
        ] = fields[..]
        else {
            return None;
        };
        let pid = pid.parse().ok()?;
        Some(Self {
            pane: pane.into(),
            pid,
            is_piped: piped == "1",
            is_active: active == "1",
            is_in_view: active == "1" && window_active == "1" && attached_clients != "0",
            cwd: RunningProcess::new(pid).and_then(RunningProcess::shell_cwd),
            window: window.into(),
            window_index: window_index.parse().ok()?,
            window_name: if automatic_rename == "1" { None } else { Some(window_name.into()) },
            is_window_active: window_active == "1",
            window_origin: origin.into(),
            arrangement: arrangement.into(),
            size: (width.parse().ok()?, height.parse().ok()?),
            // tmux stores a session's name escaped, and would escape it again.
            session: unescape(session),
        })
    }

    /// Whether both panes' windows have the same index in the same session.
    pub(super) fn has_same_window_place(&self, other: &Self) -> bool {
        self.session == other.session && self.window_index == other.window_index
    }

    /// The agent that has the pane's terminal.
    pub(super) fn agent_in_front(&self) -> Option<AgentProcess> {
        let root = RunningProcess::new(self.pid)?;
        FrontProcess::all(self.pid, root.foreground()?, root.stdout()).find_map(AgentProcess::under_any_name)
    }

    /// Whether nothing would be lost by replacing what runs in the pane: a shell at its prompt, or nothing at all.
    pub(super) fn is_idle_shell(&self) -> bool {
        let Some(root) = RunningProcess::new(self.pid) else { return true };
        let commands: Vec<Vec<String>> = root.tree().map(|process| process.argv()).collect();
        let Some((innermost, outer)) = commands.split_last() else { return false };
        let Some((program, arguments)) = innermost.split_first() else { return false };
        if !is_shell(program) || !arguments.iter().all(|word| INTERACTIVE_SHELL_OPTIONS.contains(&word.as_str())) {
            return false;
        }
        // tmux runs its default command with `sh -c`, which may stay as the shell's parent.
        outer.iter().all(|argv| match &argv[..] {
            [shell, option, script] => is_shell(shell) && option == "-c" && *script == innermost.join(" "),
            _ => false,
        })
    }
}

impl Layout {
    /// The running server, without a look at its panes.
    pub(super) fn without_panes(socket: &Server) -> Result<Self, Error> {
        let Some(process) = socket.process() else {
            let problem = format!("no tmux server is running at {}", socket.0);
            return Err(Error::failed(problem, "start tmux, and run this inside it"));
        };
        Ok(Self {
            version: VERSION,
            socket: socket.clone(),
            server: process.id,
            is_rebuilt: false,
            pane_layouts: Vec::new(),
        })
    }

    /// Asks the running server.
    pub(super) fn read(socket: &Server) -> Result<Self, Error> {
        let format = FIELDS.map(|field| format!("#{{{field}}}")).join(FIELD_SEPARATOR) + ROW_END;
        // Listing fails while the server has no session yet, as when it reads its configuration.
        let rows = socket.run(&["list-panes", "-a", "-F", &format]).unwrap_or_default();
        let pane_layouts = rows.split(ROW_END).filter_map(|row| PaneLayout::parse(row.trim_start())).collect();
        Ok(Self { pane_layouts, ..Self::without_panes(socket)? })
    }

    /// `None` if the layout is damaged, or of another version.
    pub(super) fn from_json(bytes: &[u8]) -> Option<Self> {
        match serde_json::from_slice::<Self>(bytes) {
            Ok(layout) if layout.version == VERSION => Some(layout),
            Ok(_) | Err(_) => None,
        }
    }

    pub(super) fn has_pane_missing_from(&self, other: &Self) -> bool {
        self.pane_layouts.iter().any(|pane_layout| other.pane_layout(&pane_layout.pane).is_none())
    }

    pub(super) fn pane_layout(&self, pane: &str) -> Option<&PaneLayout> {
        self.pane_layouts.iter().find(|pane_layout| pane_layout.pane == pane)
    }

    /// The panes of each window. No window is empty.
    pub(super) fn windows(&self) -> impl Iterator<Item = &[PaneLayout]> {
        self.pane_layouts.chunk_by(PaneLayout::has_same_window_place)
    }

    /// Whether this run of the server is still going.
    pub(super) fn is_alive(&self) -> bool {
        RunningProcess::find(self.server).is_some_and(|server| server.is_alive())
    }
}
