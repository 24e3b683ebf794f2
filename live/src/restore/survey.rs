//! Finding what is on disk for a pane that is down, and what would keep it from coming back.

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8Path;
use paneward_engine::agents::{self, Agent};
use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::{AgentKind, Messages, PaneView};

use super::checks::{
    RecordedLaunch, as_obstacle, check_directory_and_program, check_launch, check_variables, find_transcript,
    recorded_launch, relaunch,
};
use crate::copies::{Recovered, Recovery};
use crate::launch::{LaunchRecord, Sources, Variables};
use crate::pane_link::questions::parked_launch;
use crate::pane_link::wire::Size;
use crate::process::Invocation;
use crate::state_dir::HolderDir;
use crate::tmux::TmuxLocation;
use crate::transcripts::{Transcript, TranscriptEditor, Writers};
use crate::{Error, StateDir};

pub(super) struct Surveyor<'a> {
    pub state: &'a StateDir,
    pub panes: &'a [PaneView],
    pub writers: Writers<'a>,
    pub sources: Sources,
    pub needs_secrets: bool,
    /// What the user has given in place of the recorded command.
    pub command: Option<&'a [OsString]>,
    /// What the user has given in place of the recorded directory.
    pub directory: Option<&'a Utf8Path>,
}

/// All that was found for one pane.
pub(super) struct Surveyed {
    /// The part that the engine plans from.
    pub survey: Survey,
    /// The launch as it is to be made.
    pub launch: Option<LaunchRecord>,
    pub variables: Variables,
    /// The shell that the agent is to leave behind, outside tmux.
    pub shell: Option<LaunchRecord>,
    pub tmux_location: Option<TmuxLocation>,
    /// The tmux pane in which a pane with a holder was attached.
    pub seat: Option<TmuxLocation>,
    pub transcript: Option<Transcript>,
    /// The size of a parked pane whose holder is still there.
    pub parked_size: Option<Size>,
    /// How many messages are to come from the copy. `None` if nothing is.
    pub from_copy: Option<u64>,
    /// Why the copy is of no use.
    pub copy_fault: Option<String>,
}

/// What a look at a session's transcript has found.
struct Examined {
    transcript: Transcript,
    needs_repair: bool,
    /// The count after any repair. `None` if the transcript cannot be read.
    messages: Option<Messages>,
}

impl Surveyor<'_> {
    pub(super) fn survey(&self, pane: &PaneView) -> Surveyed {
        let mut recorded = None;
        let mut directory = self.state.holder(&pane.holder);
        if let Some(RecordedLaunch { launch, directory: its_directory }) = recorded_launch(self.state, pane) {
            recorded = Some(launch);
            directory = its_directory;
        }

        let mut surveyed = Surveyed {
            survey: Survey {
                pane: pane.name.clone(),
                session: pane.resumes.clone(),
                obstacle: None,
                needs_repair: false,
                messages: None,
            },
            launch: self.launch_to_make(pane, recorded),
            variables: Variables::default(),
            shell: None,
            tmux_location: TmuxLocation::in_directory(&directory),
            seat: TmuxLocation::seat_in(&directory),
            transcript: None,
            parked_size: None,
            from_copy: None,
            copy_fault: None,
        };
        if let Some(launch) = &surveyed.launch {
            surveyed.variables = self.sources.resolve(launch);
            if pane.is_parked
                && let Some(parked) = parked_launch(&self.state.holder(&pane.holder), launch.names())
            {
                surveyed.variables.missing.retain(|name| !parked.variables.contains_key(name));
                surveyed.variables.found.extend(parked.variables);
                surveyed.parked_size = Some(parked.size);
            }
            if launch.has_shell {
                surveyed.shell = usable_shell(&directory, self.directory);
            }
        }
        if let Err(obstacle) = self.inspect(pane, &mut surveyed) {
            surveyed.survey.obstacle = Some(obstacle);
        }
        surveyed
    }

    fn launch_to_make(&self, pane: &PaneView, recorded: Option<LaunchRecord>) -> Option<LaunchRecord> {
        match self.command {
            Some(command) => {
                let invocation = Invocation::new(command.to_vec(), pane.cwd.path().into(), std::env::vars_os());
                let mut launch = LaunchRecord::by_hand(pane.agent, &invocation, recorded);
                if let Some(directory) = self.directory {
                    launch.follow_project_to(directory);
                }
                Some(launch)
            }
            None => Some(relaunch(recorded?, pane.resumes.as_ref(), self.directory)),
        }
    }

    /// Runs the checks up to the first obstacle, and adds what they find of the transcript to `surveyed`.
    fn inspect(&self, pane: &PaneView, surveyed: &mut Surveyed) -> Result<(), Obstacle> {
        let launch = surveyed.launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        match self.command {
            Some(_) => check_directory_and_program(launch)?,
            None => check_launch(launch)?,
        }
        if let Some(session) = &pane.resumes {
            let recovered = self.rehearse_recovery(pane).unwrap_or_else(|error| {
                surveyed.copy_fault = Some(error.to_string());
                None
            });
            let examined = match recovered {
                Some(Recovered { transcript, messages, .. }) => {
                    self.refuse_second_writer(pane, &transcript, launch)?;
                    surveyed.from_copy = Some(messages);
                    Examined { transcript, needs_repair: true, messages: None }
                }
                None => {
                    let transcript = find_transcript(pane, self.directory, session)?;
                    self.refuse_second_writer(pane, &transcript, launch)?;
                    self.examine(transcript)?
                }
            };
            surveyed.survey.needs_repair = examined.needs_repair;
            surveyed.survey.messages = examined.messages;
            surveyed.transcript = Some(examined.transcript);
        }
        // A command that is given by hand may bring its own credentials.
        if self.command.is_some() {
            return Ok(());
        }
        // A parked holder has every variable that its agent had, so the agent ran without any that is still missing.
        let needs_secrets = self.needs_secrets && pane.agent != AgentKind::Shell && surveyed.parked_size.is_none();
        check_variables(launch, &surveyed.variables, needs_secrets)
    }

    /// The checks of [`Self::survey`], but for those of variables.
    pub(super) fn rehearse(&self, pane: &PaneView) -> Result<(), Obstacle> {
        let recorded = recorded_launch(self.state, pane).map(|recorded| recorded.launch);
        let launch = self.launch_to_make(pane, recorded).ok_or(Obstacle::NoLaunchRecord)?;
        check_launch(&launch)?;
        if let Some(session) = &pane.resumes {
            let transcript = find_transcript(pane, self.directory, session)?;
            self.refuse_second_writer(pane, &transcript, &launch)?;
            self.examine(transcript)?;
        }
        Ok(())
    }

    /// `None` if the store lacks nothing that can be put back from the copy.
    fn rehearse_recovery(&self, pane: &PaneView) -> Result<Option<Recovered>, Error> {
        let Some(recovery) = Recovery::of_pane(self.state, pane, self.directory) else { return Ok(None) };
        let is_dry_run = true;
        Ok(recovery.put_back_missing(self.panes, is_dry_run)?.filter(|recovered| !recovered.paths.is_empty()))
    }

    fn refuse_second_writer(
        &self,
        pane: &PaneView,
        transcript: &Transcript,
        launch: &LaunchRecord,
    ) -> Result<(), Obstacle> {
        // An agent that has an option to run alone uses a shared server without that option.
        let standalone_option = agents::profile(pane.agent).and_then(|agent| agent.standalone_option());
        let uses_server = standalone_option.is_some_and(|option| !launch.has_argument(option));
        self.writers.refuse_resume(transcript, uses_server).map_err(as_obstacle)
    }

    /// Diagnoses a transcript that nothing writes to, and rehearses its repair.
    fn examine(&self, transcript: Transcript) -> Result<Examined, Obstacle> {
        let mut diagnosis = match transcript.diagnose() {
            Ok(diagnosis) => diagnosis,
            // Such an agent would overwrite what it could not load.
            Err(error) if agents::profile(transcript.agent).is_some_and(Agent::saves_history_whole) => {
                return Err(as_obstacle(error));
            }
            // Any other agent only appends, and may well load it. Without a count, the pane comes back unproven.
            Err(_) => return Ok(Examined { transcript, needs_repair: false, messages: None }),
        };
        let needs_repair = !diagnosis.is_healthy();
        if needs_repair && diagnosis.messages.held() > 0 {
            let editor = TranscriptEditor { state: self.state, panes: self.panes, is_dry_run: true };
            let rehearsal = editor.repair(&transcript).map_err(as_obstacle)?;
            diagnosis = match rehearsal.after {
                Some(after) if after.is_healthy() => after,
                _ => return Err(Obstacle::Unrepairable),
            };
        }
        let messages = diagnosis.is_count_certain().then(|| transcript.dropped(self.state).add_to(diagnosis.messages));
        Ok(Examined { transcript, needs_repair, messages })
    }
}

/// The shell that the agent was started from. If that cannot be started again, the agent comes back without it.
fn usable_shell(directory: &HolderDir, moved_project: Option<&Utf8Path>) -> Option<LaunchRecord> {
    let mut shell = LaunchRecord::load(&directory.launch())?;
    if let Some(moved_project) = moved_project {
        shell.follow_project_to(moved_project);
    }
    let is_usable = check_launch(&shell).is_ok() && shell.argv(&BTreeMap::new()).is_some();
    if is_usable { Some(shell) } else { None }
}
