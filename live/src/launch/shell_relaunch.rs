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

/// It is passed on a command line, so it holds no secret and no prompt.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShellRelaunch {
    pub(crate) pane: PaneName,
    pub(crate) launch: LaunchRecord,
    /// In STFU-8.
    pub(crate) shell: Vec<String>,
    pub(crate) is_in_tmux: bool,
}

impl ShellRelaunch {
    pub(crate) fn new(pane: &PaneName, launch: &LaunchRecord, shell: &[impl AsRef<OsStr>], is_in_tmux: bool) -> Self {
        Self { pane: pane.clone(), launch: launch.clone(), shell: shell.iter().map(encode).collect(), is_in_tmux }
    }

    /// `None` if it is empty or damaged.
    pub(crate) fn shell(&self) -> Option<Vec<OsString>> {
        self.shell.iter().map(|word| decode(word)).collect::<Option<Vec<_>>>().filter(|shell| !shell.is_empty())
    }
    pub(crate) fn argv(&self) -> Result<Vec<String>, Error> {
        Ok(vec![own_program()?.to_string_lossy().into(), SUBCOMMAND.into(), to_json(self)])
    }

    pub(crate) fn of(argv: &[String]) -> Option<Self> {
        let [_, subcommand, json] = argv else { return None };
        (subcommand == SUBCOMMAND).then(|| Self::parse(json).ok())?
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        serde_json::from_str(json).map_err(|error| error.to_string())
    }
}
