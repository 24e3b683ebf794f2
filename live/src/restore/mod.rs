//! Carrying out a restore. What is on disk is surveyed here, and the engine plans and judges.

mod revival;
mod survey;

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Mutex, PoisonError};

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Judgement;
use paneward_engine::{AgentKind, Command, Decision, PaneName, PaneView, What};
use rayon::prelude::*;
pub use revival::Revival;
use survey::{Surveyed, Surveyor};

use crate::client::{self, Client, unexpected};
use crate::holder::{self, Spec};
use crate::launch::LaunchRecord;
use crate::protocol::{Call, Reply};
use crate::tmux::{self, Passenger, Seat};
use crate::transcripts::{Surgeon, Writers};
use crate::{Error, StateDir};

/// So many agents start at a time, for each core.
const LAUNCHES_PER_CORE: usize = 2;

pub struct Options {
    /// None means all that are down.
    pub names: Vec<PaneName>,
    pub is_dry_run: bool,
    pub needs_secrets: bool,
    pub only_latest_outage: bool,
}

/// The engine's decision on one pane, and how it would be launched.
pub struct Step {
    pub pane: PaneName,
    pub decision: What,
    pub launch: Option<LaunchRecord>,
    pub is_in_tmux: bool,
}

pub struct Restore<'a> {
    state: &'a StateDir,
    lock: File,
    panes: Vec<PaneView>,
    surveyed: BTreeMap<PaneName, Surveyed>,
    pub plan: Vec<Step>,
}

pub fn review(state: &StateDir, panes: Vec<PaneName>) -> Result<Vec<Judgement>, Error> {
    match Client::ask(state, &Call::Command(Command::Review { panes }))?.1 {
        Reply::Reviewed(judgements) => Ok(judgements),
        reply => Err(unexpected(&reply)),
    }
}

fn failed(error: Error) -> Obstacle {
    Obstacle::Failed(error.to_string())
}

fn await_restored(state: &StateDir, pane: &PaneName) -> Result<(), Error> {
    while matches!(Client::ask(state, &Call::AwaitRestored(pane.clone()))?.1, Reply::Pending) {}
    Ok(())
}

impl<'a> Restore<'a> {
    /// Waits for any other restore, and for the launches of one that was killed.
    pub fn plan(state: &'a StateDir, options: &Options) -> Result<Self, Error> {
        state.secure()?;
        let path = state.path().join("restore.lock");
        let lock = File::create(&path)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(Error::io(format!("lock {path}")))?;
        let status = client::status(state)?;
        options.names.iter().try_for_each(|name| status.pane(name).map(drop))?;
        for holder in state.holder_ids().into_iter().filter(|id| status.panes.iter().all(|pane| pane.holder != *id)) {
            Client::ask(state, &Call::Adopt(holder))?;
        }
        let may_be_starting =
            |pane: &&PaneView| pane.is_restoring && (pane.running || Seat::of(state, &pane.holder).is_some());
        status.panes.iter().filter(may_be_starting).try_for_each(|pane| await_restored(state, &pane.name))?;

        let panes = client::status(state)?.panes;
        let is_wanted = |pane: &&PaneView| {
            !pane.running
                && (options.names.is_empty() || options.names.contains(&pane.name))
                && (pane.fell_in_latest_outage || !options.only_latest_outage)
        };
        let surveyor = Surveyor {
            state,
            panes: &panes,
            writers: Writers::new(state, &panes),
            needs_secrets: options.needs_secrets,
        };
        let surveyed: BTreeMap<_, _> =
            panes.par_iter().filter(is_wanted).map(|pane| (pane.name.clone(), surveyor.survey(pane))).collect();
        let surveys = surveyed.values().map(|it| it.survey.clone()).collect();
        let decisions =
            match Client::ask(state, &Call::Command(Command::Restore { surveys, is_dry_run: options.is_dry_run }))?.1 {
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
                is_in_tmux: found.seat.is_some(),
            })
        };
        let plan = decisions.into_iter().filter_map(step).collect();
        Ok(Self { state, lock, panes, surveyed, plan })
    }

    /// Returns once every pane is up, or has failed. `is_whole` also rebuilds tmux panes that held no agent.
    pub fn carry_out(&self, is_whole: bool) -> Result<(), Error> {
        let planned = || self.planned();
        let seats: Vec<_> =
            planned().filter_map(|name| Some((name.clone(), self.surveyed[name].seat.clone()?))).collect();
        let passengers = tmux::rebuild(self.state, &seats, is_whole);
        let queue = Mutex::new(planned());
        let work = || {
            loop {
                let Some(pane) = queue.lock().unwrap_or_else(PoisonError::into_inner).next() else { return Ok(()) };
                if let Err(obstacle) = self.bring_back(pane, passengers.get(pane)) {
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
        })
    }

    /// Leaves each launch to another host.
    pub(crate) fn hand_over(
        &self,
        launch: &mut dyn FnMut(&PaneName, &LaunchRecord) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for pane in self.planned() {
            if let Err(obstacle) = self.prepare(pane).and_then(|record| launch(pane, record).map_err(failed)) {
                Client::ask(self.state, &Call::Command(Command::Hold { pane: pane.clone(), obstacle }))?;
            }
        }
        Ok(())
    }

    fn planned(&self) -> impl Iterator<Item = &PaneName> {
        self.plan.iter().filter(|step| matches!(step.decision, What::RestorePlanned { .. })).map(|step| &step.pane)
    }

    /// Repairs its conversation, and tells the engine that the launch is coming.
    fn prepare(&self, name: &PaneName) -> Result<&LaunchRecord, Obstacle> {
        let Surveyed { survey, transcript, launch, .. } = &self.surveyed[name];
        let launch = launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        if let Some(transcript) = transcript.as_ref().filter(|_| survey.needs_repair) {
            let operation = Surgeon { state: self.state, panes: &self.panes, is_dry_run: false }
                .repair(transcript)
                .map_err(failed)?;
            operation.after.is_none_or(|after| after.is_healthy()).then_some(()).ok_or(Obstacle::Unrepairable)?;
        }
        Client::ask(self.state, &Call::Command(Command::Relaunch { pane: name.clone() })).map_err(failed)?;
        Ok(launch)
    }

    fn bring_back(&self, name: &PaneName, passenger: Option<&Result<Passenger, String>>) -> Result<(), Obstacle> {
        let passenger =
            passenger.map(|it| it.as_ref().map_err(|reason| Obstacle::Failed(reason.clone()))).transpose()?;
        let (launch, shell) = (self.prepare(name)?, &self.surveyed[name].shell);
        let revival = |shell: Vec<String>| Revival {
            pane: name.clone(),
            launch: launch.clone(),
            shell,
            is_in_tmux: passenger.is_some(),
        };
        let (outer, agent, argv) = match (passenger, shell) {
            (Some(passenger), _) => return passenger.launch(self.state, &revival(Vec::new())).map_err(failed),
            (None, Some(shell)) => (shell, None, revival(shell.argv()).argv().map_err(failed)?),
            (None, None) => (launch, Some(launch.agent).filter(|&agent| agent != AgentKind::Shell), launch.argv()),
        };
        let spec = Spec { agent, attached: false, command: argv.into_iter().map(Into::into).collect() };
        let lock = self.lock.try_clone().map_err(Error::io("share the lock")).map_err(failed)?;
        holder::start_again(self.state, name.clone(), &spec, outer, lock).map_err(failed)
    }
}
