//! Which of a pane's processes get what is typed there.
//!
//! A *relay* is a wrapper that runs its program on a PTY of its own, and copies keys and output between the two
//! terminals, as `script` does.

use std::path::{Path, PathBuf};

use paneward_engine::Process;
use paneward_engine::agents::variables::is_marker;
use paneward_engine::agents::wrappers::embeds_terminals;

use super::invocation::words;
use crate::sys::{RunningProcess, is_pty, is_raw_terminal};

/// The subcommand with which paneward runs a holder.
const HOLDER_SUBCOMMAND: &str = "hold";

/// The way by which keys reach a process from the pane's terminal.
#[derive(Clone)]
pub(crate) struct KeyPath {
    /// The process group that must have the pane's terminal.
    group: i32,
    /// The process that reads the pane's terminal.
    outermost: Process,
    /// The processes that read the relays' terminals, innermost first.
    inner_readers: Vec<Process>,
    /// The relays, with any process that one has started to keep its PTY.
    relays: Vec<Process>,
}

impl KeyPath {
    /// For a process that is on the pane's own terminal.
    pub(crate) fn direct(process: Process, group: i32) -> Self {
        Self { group, outermost: process, inner_readers: Vec::new(), relays: Vec::new() }
    }

    /// `None` unless the relays between `process` and `terminal` all pass keys on to it at the moment.
    fn through_relays(process: &RunningProcess, root: u32, terminal: &Path) -> Option<Self> {
        let mut inner_terminal = process.stdout().filter(|path| is_pty(path))?;
        if process.stdin()? != inner_terminal || process.is_in_background() {
            return None;
        }
        let mut inner_readers = vec![process.id];
        let mut relays = Vec::new();
        for ancestor in process.ancestors_up_to(root) {
            if is_holder(&ancestor) || embeds_terminals(&words(&ancestor.argv())) {
                return None;
            }
            let input = ancestor.stdin()?;
            if input == inner_terminal {
                continue;
            }
            relays.push(ancestor.id);
            if !is_pty(&input) {
                continue;
            }
            // A program that leaves its terminal in line mode is not passing keys on, as a test runner is not.
            if ancestor.is_in_background() || !is_raw_terminal(&input) || is_tool_below(process, &ancestor) {
                return None;
            }
            if input == terminal {
                return Some(Self { group: ancestor.group, outermost: ancestor.id, inner_readers, relays });
            }
            inner_readers.push(ancestor.id);
            inner_terminal = input;
        }
        None
    }

    pub(crate) fn is_relayed(&self) -> bool {
        !self.relays.is_empty()
    }

    pub(crate) fn has_relay(&self, process: Process) -> bool {
        self.relays.contains(&process)
    }

    /// Whether keys reach the process, given the process group that has the pane's terminal.
    pub(crate) fn is_open_for(&self, foreground: i32) -> bool {
        let is_reading = |reader: &Process| {
            RunningProcess::find(*reader).is_some_and(|reader| reader.is_alive() && !reader.is_in_background())
        };
        self.group == foreground && self.inner_readers.iter().all(is_reading)
    }

    /// Like [`Self::is_open_for`], for a caller that does not hold the pane's terminal.
    pub(crate) fn is_open(&self) -> bool {
        let outermost = RunningProcess::find(self.outermost).filter(RunningProcess::is_alive);
        outermost.and_then(|process| process.foreground()).is_some_and(|foreground| self.is_open_for(foreground))
    }
}

/// A process that has a pane's terminal, directly or through relays.
pub(crate) struct FrontProcess {
    pub process: RunningProcess,
    pub key_path: KeyPath,
}

impl FrontProcess {
    /// Those at or below `root`, outermost first. A program's tools are left out, since their output goes to a pipe or
    /// to a terminal that gets no keys.
    pub(crate) fn all(root: u32, foreground: i32, terminal: Option<PathBuf>) -> impl Iterator<Item = Self> {
        let tree = RunningProcess::new(root).into_iter().flat_map(RunningProcess::tree);
        tree.filter_map(move |process| {
            let key_path = if process.stdout() == terminal {
                KeyPath::direct(process.id, process.group)
            } else {
                KeyPath::through_relays(&process, root, terminal.as_deref()?)?
            };
            (key_path.group == foreground).then_some(Self { process, key_path })
        })
    }
}

/// Whether the process is a holder, whose terminal is a pane of its own.
pub(crate) fn is_holder(process: &RunningProcess) -> bool {
    process.argv().get(1).is_some_and(|word| word == HOLDER_SUBCOMMAND)
}

/// Whether something between `ancestor` and `process` has set a variable by which agents mark their tools.
fn is_tool_below(process: &RunningProcess, ancestor: &RunningProcess) -> bool {
    let inherited = ancestor.environment().unwrap_or_default();
    process.environment().unwrap_or_default().iter().any(|(name, value)| {
        is_marker(&name.to_string_lossy(), &value.to_string_lossy()) && inherited.get(name) != Some(value)
    })
}
