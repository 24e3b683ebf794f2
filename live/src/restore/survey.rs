//! What is on disk for a pane, and what would keep it from coming back.

use std::ffi::OsString;

use paneward_engine::agents::{self, Agent};
use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::{AgentKind, PaneView, SessionId};

use super::failed;
use crate::launch::{LaunchRecord, Sources, Variables, launch_of};
use crate::process::Invocation;
use crate::state_dir::HolderDir;
use crate::tmux::TmuxLocation;
use crate::transcripts::{Transcript, TranscriptEditor, Writers};
use crate::{StateDir, closed_launches};

pub(super) struct Surveyor<'a> {
    pub state: &'a StateDir,
    pub panes: &'a [PaneView],
    pub writers: Writers<'a>,
    pub sources: Sources,
    pub needs_secrets: bool,
    /// What the user has given in place of the recorded command.
    pub command: Option<&'a [OsString]>,
}

pub(super) struct Surveyed {
    pub survey: Survey,
    /// As it is to be made.
    pub launch: Option<LaunchRecord>,
    pub variables: Variables,
    /// The shell that the agent is to leave behind, outside tmux.
    pub shell: Option<LaunchRecord>,
    pub tmux_location: Option<TmuxLocation>,
    pub transcript: Option<Transcript>,
}

/// What a look at a conversation's transcript has found.
pub(super) struct Examined {
    pub transcript: Transcript,
    pub needs_repair: bool,
    /// Once repaired. `None` if it cannot be read.
    pub messages: Option<paneward_engine::Messages>,
}

/// How the pane's agent was launched, and the directory that has the rest of its records.
pub(super) fn recorded_launch(state: &StateDir, pane: &PaneView) -> Option<(LaunchRecord, HolderDir)> {
    let directory = state.holder(&pane.holder);
    let of_conversation = || closed_launches::load(state, pane.resumes.as_ref()?).filter(|it| it.agent == pane.agent);
    launch_of(&directory, pane.agent).or_else(|| Some((of_conversation()?, directory)))
}

/// Everything about a launch that does not depend on where the restore runs.
pub(super) fn check_launch(launch: &LaunchRecord) -> Result<(), Obstacle> {
    if let Some(fault) = launch.fault() {
        return Err(Obstacle::NeedsCommand(fault));
    }
    check_directory_and_program(launch)
}

fn check_directory_and_program(launch: &LaunchRecord) -> Result<(), Obstacle> {
    if !launch.cwd().is_dir() {
        return Err(Obstacle::MissingDirectory(launch.cwd().to_string_lossy().as_ref().into()));
    }
    launch.missing_program().map_or(Ok(()), |program| Err(Obstacle::MissingProgram(program)))
}

pub(super) fn check_variables(
    launch: &LaunchRecord,
    variables: &Variables,
    needs_secrets: bool,
) -> Result<(), Obstacle> {
    let mut missing = launch.missing_in_command(variables);
    if needs_secrets {
        missing.extend(launch.missing_credentials(variables));
    }
    missing.sort();
    missing.dedup();
    if missing.is_empty() { Ok(()) } else { Err(Obstacle::MissingSecrets(missing)) }
}

pub(super) fn find_transcript(pane: &PaneView, session: &SessionId) -> Result<Transcript, Obstacle> {
    let place = pane.home.as_ref().and_then(|home| agents::session_folder(pane.agent, home, &pane.cwd));
    place.and_then(|place| Transcript::in_place(&place, session)).ok_or(Obstacle::MissingConversation)
}

/// Diagnoses a transcript that nothing writes to, and rehearses its repair.
fn examine(state: &StateDir, panes: &[PaneView], transcript: Transcript) -> Result<Examined, Obstacle> {
    let mut diagnosis = match transcript.diagnose() {
        Ok(diagnosis) => diagnosis,
        // Such an agent would overwrite what it could not load. Any other only appends, and may well load it.
        Err(error) if agents::profile(transcript.agent).is_some_and(Agent::saves_history_whole) => {
            return Err(failed(error));
        }
        Err(_) => return Ok(Examined { transcript, needs_repair: false, messages: None }),
    };
    let needs_repair = !diagnosis.is_healthy();
    if needs_repair && diagnosis.messages.held() > 0 {
        let rehearsal = TranscriptEditor { state, panes, is_dry_run: true }.repair(&transcript).map_err(failed)?;
        diagnosis = rehearsal.after.filter(|after| after.is_healthy()).ok_or(Obstacle::Unrepairable)?;
    }
    let messages = Some(transcript.with_rewound(state, diagnosis.messages));
    Ok(Examined { transcript, needs_repair, messages })
}

impl Surveyor<'_> {
    pub(super) fn survey(&self, pane: &PaneView) -> Surveyed {
        let own_directory = self.state.holder(&pane.holder);
        let (recorded, directory) = recorded_launch(self.state, pane).unzip();
        let directory = directory.unwrap_or(own_directory);
        let launch = self.launch_to_make(pane, recorded);

        // Without its shell, the agent still comes back.
        let has_shell = launch.as_ref().is_some_and(|launch| launch.has_shell);
        let is_usable = |shell: &LaunchRecord| check_launch(shell).is_ok() && shell.argv(&Default::default()).is_some();
        let mut surveyed = Surveyed {
            survey: Survey {
                pane: pane.name.clone(),
                session: pane.resumes.clone(),
                obstacle: None,
                needs_repair: false,
                messages: None,
            },
            variables: launch.as_ref().map(|launch| self.sources.resolve(launch)).unwrap_or_default(),
            launch,
            shell: LaunchRecord::load(&directory.launch()).filter(|shell| has_shell && is_usable(shell)),
            tmux_location: TmuxLocation::in_directory(&directory),
            transcript: None,
        };
        surveyed.survey.obstacle = self.inspect(pane, &mut surveyed).err();
        surveyed
    }

    fn launch_to_make(&self, pane: &PaneView, recorded: Option<LaunchRecord>) -> Option<LaunchRecord> {
        let Some(command) = self.command else { return Some(recorded?.again(pane.resumes.as_ref())) };
        let invocation = Invocation::new(command.to_vec(), pane.cwd.path().into(), std::env::vars_os());
        Some(LaunchRecord::by_hand(pane.agent, &invocation, recorded))
    }

    fn inspect(&self, pane: &PaneView, surveyed: &mut Surveyed) -> Result<(), Obstacle> {
        let launch = surveyed.launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
        match self.command {
            Some(_) => check_directory_and_program(launch)?,
            None => check_launch(launch)?,
        }
        if let Some(session) = &pane.resumes {
            let transcript = find_transcript(pane, session)?;
            let standalone = agents::profile(pane.agent).and_then(|agent| agent.standalone_option());
            let uses_server = standalone.is_some_and(|option| !launch.has_argument(option));
            self.writers.refuse_resume(&transcript, uses_server).map_err(failed)?;

            let examined = examine(self.state, self.panes, transcript)?;
            surveyed.survey.needs_repair = examined.needs_repair;
            surveyed.survey.messages = examined.messages;
            surveyed.transcript = Some(examined.transcript);
        }
        // A command that is given by hand may bring its own credentials.
        if self.command.is_some() {
            return Ok(());
        }
        check_variables(launch, &surveyed.variables, self.needs_secrets && pane.agent != AgentKind::Shell)
    }
}
