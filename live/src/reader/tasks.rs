//! Seeing whether an agent that reports no status has tasks running: sub-agents in a turn, or commands.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Agent;
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{Fact, Time};

use crate::clock::wall_time;
use crate::process::is_command_of;
use crate::stores::CHUNK_BYTES;
use crate::sys::{RunningProcess, boot_time};

/// A sub-agent's log is first read from this far before its end.
const TAIL_BYTES: u64 = 8 << 20;

/// Follows the logs of one process's sub-agents.
#[derive(Default)]
pub(super) struct Tasks {
    sub_agents: BTreeMap<Utf8PathBuf, SubAgent>,
}

impl Tasks {
    /// `sub_agent_logs` are those that `process` has open.
    pub(super) fn are_running(
        &mut self,
        agent: &'static dyn Agent,
        process: &RunningProcess,
        sub_agent_logs: &[Utf8PathBuf],
    ) -> bool {
        let started = wall_time() - (boot_time() - process.started_at());
        self.sub_agents.retain(|log, _| sub_agent_logs.contains(log));
        for log in sub_agent_logs {
            self.sub_agents.entry(log.clone()).or_insert_with(|| SubAgent::new(agent, log)).read(log, started);
        }
        self.sub_agents.values().any(|sub_agent| sub_agent.is_in_turn)
            || process.children().any(|child| is_command_of(&child, process) && child.is_alive())
    }
}

struct SubAgent {
    scanner: Scanner,
    /// The offset in the log at which the scanner started.
    start: u64,
    is_in_turn: bool,
}

impl SubAgent {
    fn new(agent: &'static dyn Agent, log: &Utf8Path) -> Self {
        let mut scanner = Scanner::new(agent, Context::default());
        let start = log.metadata().map_or(0, |metadata| metadata.len().saturating_sub(TAIL_BYTES));
        if start > 0 {
            scanner.skip_line();
        }
        Self { scanner, start, is_in_turn: false }
    }

    /// A turn from before `process_started` was cut off, and does not go on.
    fn read(&mut self, log: &Utf8Path, process_started: Time) {
        let Ok(file) = File::open(log) else { return };
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = file.read_at(&mut chunk, self.start + self.scanner.fed()) {
            self.scanner.feed(&chunk[..length], &mut |fact, at| {
                if matches!(fact, Fact::End(_)) {
                    self.is_in_turn = false;
                } else if fact.is_start() || fact == Fact::Progress {
                    self.is_in_turn = at.is_none_or(|at| at >= process_started);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use paneward_engine::{AgentKind, agents};

    use super::*;

    const BEGINS: &str = r#"{"timestamp":"2026-07-25T09:00:00Z","type":"event_msg","payload":{"type":"task_started"}}"#;
    const ENDS: &str = r#"{"timestamp":"2026-07-25T09:00:05Z","type":"event_msg","payload":{"type":"task_complete"}}"#;

    /// Whether the sub-agent is in a turn after each of these records.
    fn follow(records: &[&str], process_started: &str) -> Vec<bool> {
        let folder = tempfile::tempdir().unwrap();
        let log = Utf8Path::from_path(folder.path()).unwrap().join("log");
        let mut sub_agent = SubAgent::new(agents::profile(AgentKind::Codex).unwrap(), &log);
        let mut answers = Vec::new();
        for count in 1..=records.len() {
            std::fs::write(&log, records[..count].join("\n") + "\n").unwrap();
            sub_agent.read(&log, process_started.parse().unwrap());
            answers.push(sub_agent.is_in_turn);
        }
        answers
    }

    #[test]
    fn a_sub_agent_is_in_a_turn_from_each_start_to_its_end() {
        assert_eq!(follow(&[BEGINS, ENDS, BEGINS], "2026-07-25T08:00:00Z"), [true, false, true]);
    }

    #[test]
    fn a_turn_that_an_earlier_process_began_does_not_go_on() {
        assert_eq!(follow(&[BEGINS], "2026-07-25T10:00:00Z"), [false]);
    }
}
