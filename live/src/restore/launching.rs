//! Carrying out a plan: repairing transcripts, and starting each agent in a holder or in tmux.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Mutex, PoisonError};

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Judgement;
use paneward_engine::{AgentKind, Command, PaneName, PaneView, SessionFolder, agents};

use super::calls::{await_restored, hold, review, review_panes, tell_engine};
use super::checks::as_obstacle;
use super::plan::Restore;
use super::relocation::{move_session, replace_lost_marker};
use super::survey::Surveyed;
use crate::Error;
use crate::copies::Recovery;
use crate::holder::{self, Spec};
use crate::launch::{GIVEN_COMMAND, LaunchRecord, ShellRelaunch, Variables};
use crate::pane_link::questions;
use crate::tmux::{self, TmuxLocation, TmuxTarget};
use crate::transcripts::TranscriptEditor;

/// This many agents start at a time, for each core.
const LAUNCHES_PER_CORE: usize = 2;

/// The result of a restore.
pub struct Restored {
    /// For each pane that was named, or for every pane if none was.
    pub judgements: Vec<Judgement>,
    /// How many messages came from each pane's copy.
    pub recovered: BTreeMap<PaneName, u64>,
    /// What could not be rebuilt in tmux, or put back for a parked pane.
    pub warnings: Vec<String>,
}

impl Restore<'_> {
    /// Returns once every planned pane is up or has failed.
    pub fn carry_out(&self) -> Result<Restored, Error> {
        let planned = self.planned_panes();
        let mut tmux_locations = Vec::new();
        for &pane in &planned {
            if let Some(location) = &self.surveyed[pane].tmux_location {
                tmux_locations.push((pane.clone(), location.clone()));
            } else if let Some(seat) = self.seat_to_return_to(pane) {
                tmux_locations.push((pane.clone(), seat));
            }
        }
        // A restore of everything also rebuilds the tmux panes that held no agent.
        let is_whole = self.options.names.is_empty();
        let rebuilt = tmux::rebuild(self.state, &tmux_locations, is_whole);

        // A starting agent may delete a damaged transcript of its folder, or pass for a writer of it.
        let damaged = planned.iter().copied().filter(|&pane| self.surveyed[pane].survey.needs_repair);
        for_each_in_parallel(damaged.collect(), |pane| {
            // The pane's launch tries again, and reports the obstacle.
            let _ = self.repair_if_needed(pane);
            Ok(())
        })?;
        // Such agents start one after another.
        let folders = planned.iter().filter_map(|pane| self.folder_that_gets_cleaned(pane));
        let folder_locks: BTreeMap<_, _> = folders.map(|folder| (folder, Mutex::new(()))).collect();
        let warnings = Mutex::new(rebuilt.warnings);
        for_each_in_parallel(planned, |pane| {
            let folder_lock = self.folder_that_gets_cleaned(pane).and_then(|folder| folder_locks.get(&folder));
            let _alone_in_folder = folder_lock.map(|lock| lock.lock().unwrap_or_else(PoisonError::into_inner));
            let launched = match rebuilt.targets.get(pane) {
                Some(seat) if self.surveyed[pane].tmux_location.is_none() => self.launch(pane, None).map(|()| {
                    warnings.lock().unwrap_or_else(PoisonError::into_inner).extend(self.attach_in_seat(pane, seat));
                }),
                Some(Ok(target)) => self.launch(pane, Some(target)),
                Some(Err(reason)) => Err(Obstacle::Failed(reason.clone())),
                None => self.launch(pane, None),
            };
            if let Err(obstacle) = launched {
                hold(self.state, pane, obstacle)?;
            }
            await_restored(self.state, pane)
        })?;

        let mut warnings = warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
        warnings.extend(self.put_back_for_parked_panes());

        let mut judgements = match review_panes(self.state, &self.options.names) {
            // One of those panes has been closed meanwhile.
            Err(Error::Refused(_)) => review(self.state)?,
            reviewed => reviewed?,
        };
        judgements.retain(|judgement| self.options.selects(&judgement.before.name));
        self.add_closed_agents(&mut judgements);
        let recovered = self.recovered.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Ok(Restored { judgements, recovered, warnings })
    }

    fn view_of(&self, pane: &PaneName) -> Option<&PaneView> {
        self.panes.iter().find(|view| view.name == *pane)
    }

    /// See [`agents::Agent::cleans_folder_at_start`].
    fn folder_that_gets_cleaned(&self, pane: &PaneName) -> Option<SessionFolder> {
        let view = self
            .view_of(pane)
            .filter(|view| agents::profile(view.agent).is_some_and(|agent| agent.cleans_folder_at_start()))?;
        agents::session_folder(view.agent, view.home.as_ref()?, &view.cwd)
    }

    /// A pane that is woken stays with the terminal that wakes it.
    fn seat_to_return_to(&self, pane: &PaneName) -> Option<TmuxLocation> {
        let is_down = self.view_of(pane).is_some_and(|view| !view.is_parked);
        self.surveyed[pane].seat.clone().filter(|_| is_down)
    }

    /// Returns a warning if the pane stays detached.
    fn attach_in_seat(&self, pane: &PaneName, seat: &Result<TmuxTarget, String>) -> Option<String> {
        let problem = match seat {
            Ok(target) => target.attach(self.state, pane, self.view_of(pane)?.cwd.path()).err()?.to_string(),
            Err(problem) => problem.clone(),
        };
        Some(format!("{pane} is not attached in tmux as it was: {problem}"))
    }

    /// A pane that stays parked is judged too, so it gets back what its transcript lacks. Returns a warning for each failure.
    fn put_back_for_parked_panes(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let stays_parked = |pane: &&PaneView| pane.is_parked && !self.surveyed.contains_key(&pane.name);
        for pane in self.panes.iter().filter(stays_parked).filter(|pane| self.options.selects(&pane.name)) {
            if let Err(error) = self.put_back(&pane.name) {
                warnings.push(format!("the copy of parked pane {} is not put back: {error}", pane.name));
            }
        }
        warnings
    }

    /// A pane that was closed during its restore is in no review, and must not pass for restored.
    fn add_closed_agents(&self, judgements: &mut Vec<Judgement>) {
        let planned = self.planned_panes();
        for pane in &self.panes {
            let is_judged = judgements.iter().any(|judgement| judgement.before.name == pane.name);
            // A pane without an agent closes by itself when its job has finished.
            if planned.contains(&&pane.name) && pane.agent != AgentKind::Shell && !is_judged {
                judgements.push(Judgement::of_missing(pane));
            }
        }
    }

    /// Puts back what the pane's transcript lacks and repairs it, if the survey found that it needs that.
    pub(super) fn repair_if_needed(&self, pane: &PaneName) -> Result<(), Obstacle> {
        if self.mended.lock().unwrap_or_else(PoisonError::into_inner).contains(pane) {
            return Ok(());
        }
        let Surveyed { survey, transcript, from_copy, .. } = &self.surveyed[pane];
        if let Some(messages) = *from_copy
            && let Err(error) = self.put_back(pane)
        {
            // An agent that was started without those messages would go on from less than the copy has.
            if messages > 0 {
                return Err(as_obstacle(error));
            }
            tracing::warn!(%pane, %error, "cannot put back files that hold no message");
        }
        if survey.needs_repair
            && let Some(transcript) = transcript
        {
            let editor = TranscriptEditor { state: self.state, panes: &self.panes, is_dry_run: false };
            let operation = editor.repair(transcript).map_err(as_obstacle)?;
            if operation.after.is_some_and(|after| !after.is_healthy()) {
                return Err(Obstacle::Unrepairable);
            }
        }
        self.mended.lock().unwrap_or_else(PoisonError::into_inner).insert(pane.clone());
        Ok(())
    }

    fn put_back(&self, pane: &PaneName) -> Result<(), Error> {
        let recovery =
            self.view_of(pane).and_then(|view| Recovery::of_pane(self.state, view, self.directory.as_deref()));
        let Some(recovery) = recovery else { return Ok(()) };
        let is_dry_run = false;
        let messages = recovery.put_back_missing(&self.panes, is_dry_run)?.map_or(0, |recovered| recovered.messages);
        *self.recovered.lock().unwrap_or_else(PoisonError::into_inner).entry(pane.clone()).or_default() += messages;
        Ok(())
    }

    /// Tells the agent's store, and then the engine, of the directory that the user has named.
    fn relocate_if_asked(&self, pane: &PaneName) -> Result<(), Error> {
        let transcript = &self.surveyed[pane].transcript;
        let Some(directory) = &self.directory else {
            let (Some(transcript), Some(view)) = (transcript, self.view_of(pane)) else { return Ok(()) };
            return replace_lost_marker(transcript, view.cwd.path());
        };
        if let Some(transcript) = transcript {
            move_session(self.state, transcript, directory)?;
        }
        tell_engine(self.state, Command::Relocate { pane: pane.clone(), cwd: directory.clone().into() })
    }

    /// Starts the pane's agent in `tmux_target`, or else in a new holder.
    fn launch(&self, pane: &PaneName, tmux_target: Option<&TmuxTarget>) -> Result<(), Obstacle> {
        let Surveyed { launch, shell, variables, .. } = &self.surveyed[pane];
        let launch = launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        self.repair_if_needed(pane)?;
        self.relocate_if_asked(pane).map_err(as_obstacle)?;
        tell_engine(self.state, Command::Relaunch { pane: pane.clone() }).map_err(as_obstacle)?;

        if let Some(target) = tmux_target {
            let variables = self.variables_for_shell_relaunch(variables);
            return target.launch(self.state, pane, launch, &variables).map_err(as_obstacle);
        }
        match shell {
            Some(shell) => self.launch_with_shell(pane, launch, shell, variables),
            None => self.launch_alone(pane, launch, variables),
        }
    }

    fn launch_alone(&self, pane: &PaneName, launch: &LaunchRecord, variables: &Variables) -> Result<(), Obstacle> {
        let command = match &self.options.command {
            Some(command) => command.clone(),
            None => launch.argv(&variables.found).ok_or(Obstacle::NoLaunchRecord)?,
        };
        let agent = if launch.agent == AgentKind::Shell { None } else { Some(launch.agent) };
        self.start_holder(pane, &Spec { agent, attached: false, command }, launch, variables).map_err(as_obstacle)
    }

    /// The holder runs a [`ShellRelaunch`], which runs the agent and then becomes the shell.
    fn launch_with_shell(
        &self,
        pane: &PaneName,
        launch: &LaunchRecord,
        shell: &LaunchRecord,
        variables: &Variables,
    ) -> Result<(), Obstacle> {
        let variables = self.variables_for_shell_relaunch(variables);
        let shell_command = shell.argv(&variables.found).ok_or(Obstacle::NoLaunchRecord)?;
        let is_in_tmux = false;
        let relaunch = ShellRelaunch::new(pane, launch, &shell_command, is_in_tmux);
        let command = relaunch.argv().map_err(as_obstacle)?.into_iter().map(OsString::from).collect();
        self.start_holder(pane, &Spec { agent: None, attached: false, command }, shell, &variables).map_err(as_obstacle)
    }

    /// A [`ShellRelaunch`] gets the agent's variables, and any command that the user gave, through its environment.
    fn variables_for_shell_relaunch(&self, of_agent: &Variables) -> Variables {
        let mut variables = of_agent.clone();
        // The missing variables were the agent's, whose own record still names them. The shell never had them.
        variables.missing.clear();
        let given_command = self.options.command.as_deref().unwrap_or_default();
        variables.found.extend(GIVEN_COMMAND.variables(given_command));
        variables
    }

    fn start_holder(
        &self,
        pane: &PaneName,
        spec: &Spec,
        launch: &LaunchRecord,
        variables: &Variables,
    ) -> Result<(), Error> {
        // The holder keeps the lock until it can be found, so that the pane is not started twice if this process dies.
        let lock = self.lock.try_clone().map_err(Error::io("share the lock"))?;
        let (_, holder) = holder::start_again(self.state, Some(pane.clone()), spec, launch, variables, Some(lock))?;
        if let Some(seat) = &self.surveyed[pane].seat {
            tmux::seats::inherit(self.state, seat, &holder);
        }
        if let Some(size) = self.surveyed[pane].parked_size
            && let Err(error) = questions::resize(&self.state.holder(&holder), size)
        {
            // The pane gets its size at the next attach.
            tracing::debug!(%error, "cannot give a woken pane its earlier size");
        }
        Ok(())
    }
}

/// Works through the panes in order, on a few threads. An error ends only the thread that has met it.
fn for_each_in_parallel(
    panes: Vec<&PaneName>,
    work: impl Fn(&PaneName) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let queue = Mutex::new(panes.into_iter());
    let take_next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work_through_queue = || -> Result<(), Error> {
        while let Some(pane) = take_next() {
            work(pane)?;
        }
        Ok(())
    };

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 0..cores * LAUNCHES_PER_CORE {
            workers.push(scope.spawn(work_through_queue));
        }
        for worker in workers {
            match worker.join() {
                Ok(result) => result?,
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        Ok(())
    })
}
