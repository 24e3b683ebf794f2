//! Carrying out a restore. What is on disk is surveyed here, and the engine plans and judges.

mod forecast;
mod lock;
mod resuming;
mod shell_relaunch;
mod survey;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::sync::{Mutex, PoisonError};

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Judgement;
use paneward_engine::{AgentKind, Command, Decision, PaneName, PaneView, What};
use rayon::prelude::*;
use survey::{Surveyed, Surveyor};

use crate::client::{self, Client, unexpected};
use crate::holder::{self, Spec};
use crate::launch::{GIVEN_COMMAND, LaunchRecord, ShellRelaunch, Sources};
use crate::protocol::{Call, Reply, Status};
use crate::tmux::{self, TmuxLocation, TmuxTarget};
use crate::transcripts::{TranscriptEditor, Writers};
use crate::{Error, StateDir};

pub use forecast::{Risk, forecast};
pub use resuming::Resume;
pub use shell_relaunch::run_shell_relaunch;

/// So many agents start at a time, for each core.
const LAUNCHES_PER_CORE: usize = 2;

#[derive(Default)]
pub struct Options {
    /// None means all that are down.
    pub names: Vec<PaneName>,
    pub is_dry_run: bool,
    pub needs_secrets: bool,
    pub only_latest_outage: bool,
    /// In place of the recorded one, for the one pane that is named.
    pub command: Option<Vec<OsString>>,
    /// Another host is to make the launches, and cannot report one while it waits for this plan.
    pub is_for_host: bool,
}

/// The engine's decision on one pane, and how it would be launched.
pub struct Step {
    pub pane: PaneName,
    pub decision: What,
    pub launch: Option<LaunchRecord>,
    /// The variables that it had, and that are not set here.
    pub missing_variables: Vec<String>,
    pub is_in_tmux: bool,
}

/// A launch as the host protocol can carry it.
pub(crate) struct HostLaunch {
    pub argv: Vec<String>,
    pub cwd: String,
    pub environment: BTreeMap<String, String>,
    /// The variables of which only the name is known.
    pub names: Vec<String>,
}

pub struct Restore<'a> {
    state: &'a StateDir,
    lock: File,
    panes: Vec<PaneView>,
    surveyed: BTreeMap<PaneName, Surveyed>,
    given_command: Option<Vec<OsString>>,
    pub plan: Vec<Step>,
    /// What could not be read of `secrets.env`.
    pub warnings: Vec<String>,
}

pub fn review(state: &StateDir, panes: Vec<PaneName>) -> Result<Vec<Judgement>, Error> {
    match Client::ask(state, &Call::Command(Command::Review { panes }))?.1 {
        Reply::Reviewed(judgements) => Ok(judgements),
        reply => Err(unexpected(&reply)),
    }
}

/// The status, once every conversation has been counted afresh.
pub fn recounted_status(state: &StateDir) -> Result<Status, Error> {
    Client::ask(state, &Call::Command(Command::Recount))?;
    client::status(state)
}

fn failed(error: Error) -> Obstacle {
    Obstacle::Failed(error.to_string())
}

fn await_restored(state: &StateDir, pane: &PaneName) -> Result<(), Error> {
    while matches!(Client::ask(state, &Call::AwaitRestored(pane.clone()))?.1, Reply::Pending) {}
    Ok(())
}

/// The panes, once the launches of an earlier restore have shown how they went.
fn settled_panes(state: &StateDir, options: &Options, on_wait: &dyn Fn(&str)) -> Result<Vec<PaneView>, Error> {
    let status = client::status(state)?;
    options.names.iter().try_for_each(|name| status.pane(name).map(drop))?;
    for holder in state.holder_ids().into_iter().filter(|id| status.panes.iter().all(|pane| pane.holder != *id)) {
        Client::ask(state, &Call::Adopt(holder))?;
    }
    for pane in status.panes.iter().filter(|pane| pane.is_restoring && !options.is_for_host) {
        if pane.is_handed_over {
            on_wait(&format!("Waiting for the host that was told to resume {}.", pane.name));
        }
        if pane.running || pane.is_handed_over || TmuxLocation::of(state, &pane.holder).is_some() {
            await_restored(state, &pane.name)?;
        }
    }

    Ok(client::status(state)?.panes)
}

impl<'a> Restore<'a> {
    /// Waits for any other restore, and for the launches of one that was killed. `on_wait` is told what it waits for.
    pub fn plan(state: &'a StateDir, options: &Options, on_wait: &dyn Fn(&str)) -> Result<Self, Error> {
        state.secure()?;
        let lock = lock::take(state, on_wait)?;
        let panes = settled_panes(state, options, on_wait)?;
        let is_wanted = |pane: &&PaneView| {
            !pane.running
                && (options.names.is_empty() || options.names.contains(&pane.name))
                && (pane.fell_in_latest_outage || !options.only_latest_outage)
        };
        let surveyor = Surveyor {
            state,
            panes: &panes,
            writers: Writers::new(state, &panes),
            sources: Sources::load(),
            needs_secrets: options.needs_secrets,
            command: options.command.as_deref(),
        };
        let surveyed: BTreeMap<_, _> =
            panes.par_iter().filter(is_wanted).map(|pane| (pane.name.clone(), surveyor.survey(pane))).collect();

        let surveys = surveyed.values().map(|it| it.survey.clone()).collect();
        let call = Call::Command(Command::Restore { surveys, is_dry_run: options.is_dry_run });
        let decisions = match Client::ask(state, &call)?.1 {
            Reply::Decided { decisions, .. } => decisions,
            reply => return Err(unexpected(&reply)),
        };
        let step = |Decision { pane, what, .. }| {
            let (pane, found) = surveyed
                .get_key_value(&pane?)
                .filter(|_| matches!(what, What::RestorePlanned { .. } | What::RestoreHeld { .. }))?;
            Some(Step {
                pane: pane.clone(),
                decision: what,
                launch: found.launch.clone(),
                missing_variables: found.variables.missing.clone(),
                is_in_tmux: found.tmux_location.is_some(),
            })
        };
        let plan = decisions.into_iter().filter_map(step).collect();
        let warnings = surveyor.sources.faults;
        Ok(Self { state, lock, panes, surveyed, given_command: options.command.clone(), plan, warnings })
    }

    /// Returns once every pane is up, or has failed, with what could not be rebuilt in tmux.
    /// `is_whole` also rebuilds tmux panes that held no agent.
    pub fn carry_out(&self, is_whole: bool) -> Result<Vec<String>, Error> {
        let tmux_locations: Vec<_> = self
            .planned()
            .filter_map(|name| Some((name.clone(), self.surveyed[name].tmux_location.clone()?)))
            .collect();
        let rebuilt = tmux::rebuild(self.state, &tmux_locations, is_whole);

        let queue = Mutex::new(self.planned());
        let work = || -> Result<(), Error> {
            loop {
                let Some(pane) = queue.lock().unwrap_or_else(PoisonError::into_inner).next() else { return Ok(()) };
                if let Err(obstacle) = self.bring_back(pane, rebuilt.targets.get(pane)) {
                    Client::ask(self.state, &Call::Command(Command::Hold { pane: pane.clone(), obstacle }))?;
                }
                await_restored(self.state, pane)?;
            }
        };
        let workers = std::thread::available_parallelism().map_or(1, usize::from) * LAUNCHES_PER_CORE;
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        Ok(rebuilt.warnings)
    }

    /// Leaves each launch to another host. No other restore makes it while that host may.
    pub(crate) fn hand_over(
        &self,
        launch: &mut dyn FnMut(&PaneName, HostLaunch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for pane in self.planned() {
            let handed = self.for_host(pane).and_then(|host_launch| {
                self.prepare(pane, Command::HandOver { pane: pane.clone() })?;
                launch(pane, host_launch).map_err(failed)
            });
            if let Err(obstacle) = handed {
                Client::ask(self.state, &Call::Command(Command::Hold { pane: pane.clone(), obstacle }))?;
            }
        }
        Ok(())
    }

    fn for_host(&self, name: &PaneName) -> Result<HostLaunch, Obstacle> {
        let Surveyed { launch, variables, .. } = &self.surveyed[name];
        let launch = launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        let text = |bytes: OsString| {
            let problem = "its launch is not UTF-8, which the host protocol cannot carry";
            bytes.into_string().map_err(|_| Obstacle::Failed(problem.into()))
        };
        let argv = launch.argv(&variables.found).ok_or(Obstacle::NoLaunchRecord)?;
        let environment = launch.stored_variables().map(|(name, value)| Ok((name.clone(), text(value)?)));
        Ok(HostLaunch {
            argv: argv.into_iter().map(text).collect::<Result<_, _>>()?,
            cwd: text(launch.cwd().into())?,
            environment: environment.collect::<Result<_, Obstacle>>()?,
            names: launch.names().to_vec(),
        })
    }

    fn planned(&self) -> impl Iterator<Item = &PaneName> + Send {
        self.plan.iter().filter(|step| matches!(step.decision, What::RestorePlanned { .. })).map(|step| &step.pane)
    }

    /// Repairs its conversation, and tells the engine with `announcement` that the launch is coming.
    fn prepare(&self, name: &PaneName, announcement: Command) -> Result<(), Obstacle> {
        let Surveyed { survey, transcript, .. } = &self.surveyed[name];
        if let Some(transcript) = transcript.as_ref().filter(|_| survey.needs_repair) {
            let editor = TranscriptEditor { state: self.state, panes: &self.panes, is_dry_run: false };
            let operation = editor.repair(transcript).map_err(failed)?;
            if operation.after.is_some_and(|after| !after.is_healthy()) {
                return Err(Obstacle::Unrepairable);
            }
        }
        Client::ask(self.state, &Call::Command(announcement)).map(drop).map_err(failed)
    }

    fn bring_back(&self, name: &PaneName, target: Option<&Result<TmuxTarget, String>>) -> Result<(), Obstacle> {
        let target = target.map(|it| it.as_ref().map_err(|reason| Obstacle::Failed(reason.clone()))).transpose()?;
        let Surveyed { launch, shell, variables, .. } = &self.surveyed[name];
        let launch = launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        self.prepare(name, Command::Relaunch { pane: name.clone() })?;

        let mut variables = variables.clone();
        if target.is_some() || shell.is_some() {
            // The agent keeps its record, and the shell had none of them.
            variables.missing.clear();
            variables.found.extend(GIVEN_COMMAND.variables(self.given_command.as_deref().unwrap_or_default()));
        }
        if let Some(target) = target {
            return target.launch(self.state, name, launch, &variables).map_err(failed);
        }
        let command_of = |record: &LaunchRecord| record.argv(&variables.found).ok_or(Obstacle::NoLaunchRecord);
        let (outer, agent, command) = match shell {
            Some(shell) => {
                let relaunch = ShellRelaunch::new(name, launch, &command_of(shell)?, false);
                (shell, None, relaunch.argv().map_err(failed)?.into_iter().map(Into::into).collect())
            }
            None => {
                let command = self.given_command.clone().map_or_else(|| command_of(launch), Ok)?;
                (launch, Some(launch.agent).filter(|&agent| agent != AgentKind::Shell), command)
            }
        };
        let spec = Spec { agent, attached: false, command };
        let lock = self.lock.try_clone().map_err(Error::io("share the lock")).map_err(failed)?;
        holder::start_again(self.state, Some(name.clone()), &spec, outer, &variables, Some(lock))
            .map(drop)
            .map_err(failed)
    }
}
