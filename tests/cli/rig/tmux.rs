//! A tmux server that is private to one rig, and plays the user's own.

use camino::Utf8PathBuf;
use serde_json::json;

use super::{Rig, Window, output, project_file, wait_for_text};

const LAYOUT_FORMAT: &str = "#{session_name}|#{window_index}|#{?automatic-rename,,#{window_name}}|\
    #{pane_left} #{pane_top} #{pane_width}|#{pane_current_path}";

/// A file that `scripts/install-test-tools` has installed.
#[track_caller]
pub fn test_tool(name: &str) -> Utf8PathBuf {
    let path = project_file("target/test-tools").join(name);
    assert!(path.exists(), "{path} is missing: run scripts/install-test-tools");
    path
}

impl Rig {
    /// A rig whose tmux panes run a plain `sh`, and whose adopted agents are named as in `claude-1`. No server runs yet.
    ///
    /// It has the system's tmux, unless `PANEWARD_TEST_TMUX` names another for [`Self::use_tmux`].
    pub fn for_tmux() -> Self {
        let rig = Self::new();
        rig.write(rig.home.join(".tmux.conf"), "set -g default-command sh\nset -g @paneward_names numbered\n");
        if let Ok(name) = std::env::var("PANEWARD_TEST_TMUX") {
            rig.use_tmux(&name);
        }
        rig
    }

    /// Puts the tmux from the folder of this name in `target/test-tools` first on the rig's `PATH`.
    #[track_caller]
    pub fn use_tmux(&self, name: &str) {
        let link = self.home.join("bin/tmux");
        // There is a link only if a tmux was chosen before.
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(test_tool(&format!("{name}/bin/tmux")), link).expect("tmux is linked");
    }

    /// A rig with a tmux server that paneward has adopted. The server has one pane, `%0`.
    pub fn with_adopted_tmux() -> Self {
        let rig = Self::for_tmux();
        rig.tmux(&["new-session", "-d"]);
        rig.ok(&["tmux", "adopt"]);
        rig
    }

    /// Runs a tmux command, and returns its output.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        let output = output(self.external("tmux").arg("-u").args(args));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Runs a tmux client in a terminal window.
    pub fn tmux_client(&self, args: &[&str]) -> Window {
        Window::open(self.external("tmux").args(args).env("TERM", "xterm"), "")
    }

    /// Types a line into a tmux pane, and waits until the pane shows `wanted`.
    #[track_caller]
    pub fn type_in_tmux(&self, pane: &str, line: &str, wanted: &str) {
        self.tmux(&["send-keys", "-t", pane, line, "Enter"]);
        wait_for_text(wanted, || self.tmux(&["capture-pane", "-p", "-J", "-t", pane]));
    }

    /// A line for each tmux pane, with all that a restore must bring back.
    pub fn tmux_layout(&self) -> String {
        self.tmux(&["list-panes", "-a", "-F", LAYOUT_FORMAT])
    }

    /// Starts an agent in a tmux pane, and has it answer the prompt `first`. paneward names the pane `AGENT-1`.
    #[track_caller]
    pub fn tmux_agent_with_one_turn(&self, pane: &str, agent: &str) {
        let name = format!("{agent}-1");
        self.type_in_tmux(pane, agent, ">");
        self.settle(&name, json!({"running": true}));
        self.type_in_tmux(pane, "first", "ok: first");
        self.settle(&name, json!({"turns": 1}));
    }
}
