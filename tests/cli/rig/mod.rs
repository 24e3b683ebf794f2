//! The test rig: a throwaway home directory, and ways to run paneward in it.
//!
//! Every wait has a time-out, so a fault fails its test and never hangs the suite.

mod commands;
mod files;
mod panes;
mod processes;
mod tmux;
mod waiting;
mod window;

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

pub use commands::{Ran, hide_times_and_pids, output, succeed, words};
pub use files::{BROKEN_TRANSCRIPT, append, golden_file, json_lines, make_fifo, mode, project_file, read, sample};
pub use processes::{only_child, signal};
pub use tmux::test_tool;
pub use waiting::{WAIT_TIMEOUT, until, wait_for, wait_for_output, wait_for_text, wait_for_value, with_timeout};
pub use window::Window;

pub const BINARY: &str = env!("CARGO_BIN_EXE_paneward");
/// A session id for tests that need to know it in advance. `STAND_IN_ID` gives it to a stand-in.
pub const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";
/// The agents that `tests/stand_in` can play.
pub const STAND_INS: [&str; 3] = ["amplifier", "claude", "codex"];

/// A home directory of its own for one test. Dropping the rig kills every process that was started in it.
pub struct Rig {
    _directory: tempfile::TempDir,
    pub home: Utf8PathBuf,
    /// The working directory of every command.
    pub project: Utf8PathBuf,
    /// The whole environment of every command.
    pub environment: BTreeMap<&'static str, String>,
}

impl Rig {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let home = Utf8Path::from_path(directory.path()).expect("a UTF-8 path");
        let home = home.canonicalize_utf8().expect("the directory exists");
        let project = home.join("my project");
        let bin = home.join("bin");
        fs::create_dir(&project).expect("the project directory is made");
        fs::create_dir(&bin).expect("the bin directory is made");

        let stand_in = Utf8Path::new(BINARY).with_file_name("examples/stand_in");
        assert!(stand_in.exists(), "run `cargo build --examples` first, or a plain `cargo test`");
        for agent in STAND_INS {
            std::os::unix::fs::symlink(&stand_in, bin.join(agent)).expect("the stand-in is linked");
        }

        let environment = BTreeMap::from([
            ("HOME", home.to_string()),
            ("PATH", format!("{bin}:/usr/bin:/bin")),
            ("PS1", "$ ".into()),
            ("TMUX_TMPDIR", home.to_string()),
            ("SHELL", "/bin/sh".into()),
        ]);
        Self { _directory: directory, home, project, environment }
    }

    /// Sets an environment variable for every later command.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.environment.insert(name, value.into());
        self
    }

    /// For a test of what happens when no copy can put a loss back.
    pub fn without_copies() -> Self {
        let rig = Self::new();
        rig.write_settings("[copies]\nenabled = false\n");
        rig
    }

    /// paneward's state directory.
    pub fn state(&self) -> Utf8PathBuf {
        self.home.join(".local/state/paneward")
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        // A race may not happen again, so a failing test prints what the daemon saw.
        if std::thread::panicking() {
            self.print_replay();
        }
        self.crash();
    }
}
