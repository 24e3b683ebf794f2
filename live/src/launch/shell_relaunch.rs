//! The command line by which paneward resumes an agent that was started from a shell.

use std::ffi::{OsStr, OsString};

use paneward_engine::PaneName;
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use super::record::LaunchRecord;
use super::text::{decode, encode};
use crate::Error;
use crate::sys::own_program;

const SUBCOMMAND: &str = "revive";

/// What `paneward revive` needs to run an agent, and to become the pane's shell when the agent ends.
///
/// This is passed on a command line, so it must hold no secret and no prompt.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShellRelaunch {
    pub(crate) pane: PaneName,
    pub(crate) launch: LaunchRecord,
    /// The shell's command, in STFU-8.
    pub(crate) shell: Vec<String>,
    pub(crate) is_in_tmux: bool,
}

impl ShellRelaunch {
    pub(crate) fn new(pane: &PaneName, launch: &LaunchRecord, shell: &[impl AsRef<OsStr>], is_in_tmux: bool) -> Self {
        let mut launch = launch.clone();
        keep_in_foreground(&mut launch.program);
        Self { pane: pane.clone(), launch, shell: shell.iter().map(encode).collect(), is_in_tmux }
    }

    /// The shell's command. `None` if that is empty or damaged.
    pub(crate) fn shell(&self) -> Option<Vec<OsString>> {
        if self.shell.is_empty() {
            return None;
        }
        self.shell.iter().map(|word| decode(word)).collect()
    }

    /// The command line that carries out this relaunch.
    pub(crate) fn argv(&self) -> Result<Vec<String>, Error> {
        Ok(vec![own_program()?.to_string_lossy().into(), SUBCOMMAND.into(), to_json(self)])
    }

    /// Recognizes a command line that [`Self::argv`] made.
    pub(crate) fn of(argv: &[String]) -> Option<Self> {
        match argv {
            // If the last word does not parse, the command is some other program's.
            [_program, subcommand, json] if subcommand == SUBCOMMAND => Self::parse(json).ok(),
            _ => None,
        }
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        serde_json::from_str(json).map_err(|error| error.to_string())
    }
}

/// `timeout` moves to a process group of its own. A shell gives that group the terminal, and a relaunch does not, so the
/// agent would be stopped at its first read.
fn keep_in_foreground(program: &mut Vec<String>) {
    let is_timeout = |word: &String| word.rsplit('/').next() == Some("timeout");
    if let Some(index) = program.iter().position(is_timeout)
        && !program.iter().any(|word| word == "--foreground")
    {
        program.insert(index + 1, "--foreground".into());
    }
}
