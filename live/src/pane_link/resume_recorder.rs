//! Storing the resume commands that a pane's custom agent reports in its output.

use std::io;

use crossbeam_channel::{Sender, bounded};
use paneward_engine::{AgentKind, Process};

use crate::custom_agents::{self, Report, ResumeReport, ResumeReports};
use crate::launch::LaunchRecord;
use crate::process::Invocation;
use crate::state_dir::new_token;
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

/// Past this many reports that wait for the disk, a further one is logged and dropped.
const MAX_WAITING: usize = 64;

type Job = (AgentKind, Process, ResumeReport);

pub(crate) struct ResumeRecorder {
    token: String,
    reports: ResumeReports,
    jobs: Sender<Job>,
}

impl ResumeRecorder {
    /// `None` unless some custom agent has no `resume` in the settings.
    pub(crate) fn start_if_needed(state: &StateDir) -> Result<Option<Self>, Error> {
        if custom_agents::definitions().iter().all(|definition| definition.resume.is_some()) {
            return Ok(None);
        }
        let (jobs, incoming) = bounded::<Job>(MAX_WAITING);
        let state = state.clone();
        let work = move || {
            for (agent, process, report) in incoming {
                if let Err(error) = store(&state, agent, process, report) {
                    tracing::warn!(%error, "cannot store a resume command");
                }
            }
        };
        std::thread::Builder::new().spawn(work).map_err(Error::io("start a thread"))?;
        let token = new_token()?;
        Ok(Some(Self { reports: ResumeReports::new(token.clone()), token, jobs }))
    }

    /// The pane's program gets this in its environment.
    pub(crate) fn token(&self) -> &str {
        &self.token
    }

    /// `find_agent` gives the agent that has the pane's terminal.
    pub(crate) fn on_output(&mut self, output: &[u8], mut find_agent: impl FnMut() -> Option<(AgentKind, Process)>) {
        for report in self.reports.feed(output) {
            if let Some((agent, process)) = find_agent()
                && self.jobs.try_send((agent, process, report)).is_err()
            {
                tracing::warn!("too many resume commands are waiting to be stored");
            }
        }
    }
}

fn store(state: &StateDir, agent: AgentKind, process: Process, report: ResumeReport) -> io::Result<()> {
    let mut definitions = custom_agents::definitions().iter();
    let Some(definition) = definitions.find(|it| it.kind == agent && it.resume.is_none()) else { return Ok(()) };
    let ResumeReport::Command { argv, cwd } = report else {
        return custom_agents::record(state, definition, process, Report::Command(None));
    };
    let Some(running) = RunningProcess::find(process).as_ref().and_then(Invocation::of) else { return Ok(()) };
    let directory = cwd.map_or(running.directory, Into::into);
    let variables = running.environment.into_iter().map(|(name, value)| (name.into(), value));
    let command = Invocation::new(argv.into_iter().map(Into::into).collect(), directory, variables);
    // A command that cannot be used must not leave an earlier one in force.
    let launch = LaunchRecord::of_reported(definition, &command).map(|launch| launch.to_bytes());
    custom_agents::record(state, definition, process, Report::Command(launch.as_deref()))
}
