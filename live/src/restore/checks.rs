//! The checks that a launch must pass. A restore, its forecast and `resume` share them, so that they agree.

use camino::Utf8Path;
use paneward_engine::restore::Obstacle;
use paneward_engine::{PaneView, SessionId, agents};

use crate::launch::{LaunchRecord, Variables, launch_of};
use crate::state_dir::HolderDir;
use crate::transcripts::{Transcript, place_to_resume_from};
use crate::{Error, StateDir, closed_launches};

/// How a pane's agent was launched.
pub(super) struct RecordedLaunch {
    pub launch: LaunchRecord,
    /// The directory that has the rest of the pane's records.
    pub directory: HolderDir,
}

/// The pane's own record, or else the one that was kept for its session.
pub(super) fn recorded_launch(state: &StateDir, pane: &PaneView) -> Option<RecordedLaunch> {
    let own_directory = state.holder(&pane.holder);
    if let Some((launch, directory)) = launch_of(&own_directory, pane.agent) {
        return Some(RecordedLaunch { launch, directory });
    }
    let launch = closed_launches::load(state, pane.resumes.as_ref()?)?;
    if launch.agent != pane.agent {
        return None;
    }
    Some(RecordedLaunch { launch, directory: own_directory })
}

/// The launch that resumes `session`, with the programs where they are now. `directory` is a moved project's new one.
pub(super) fn relaunch(
    recorded: LaunchRecord,
    session: Option<&SessionId>,
    directory: Option<&Utf8Path>,
) -> LaunchRecord {
    let mut launch = recorded.again(session);
    if let Some(directory) = directory {
        launch.follow_project_to(directory);
        launch.insist_on_directory();
    }
    launch.find_moved_programs();
    launch
}

/// Checks all of a launch that does not depend on the environment in which the restore runs.
pub(super) fn check_launch(launch: &LaunchRecord) -> Result<(), Obstacle> {
    if let Some(fault) = launch.fault() {
        return Err(Obstacle::NeedsCommand(fault));
    }
    check_directory_and_program(launch)
}

pub(super) fn check_directory_and_program(launch: &LaunchRecord) -> Result<(), Obstacle> {
    let cwd = launch.cwd();
    if !cwd.is_dir() {
        return Err(Obstacle::MissingDirectory(cwd.to_string_lossy().as_ref().into()));
    }
    match launch.missing_program() {
        Some(program) => Err(Obstacle::MissingProgram(program)),
        None => Ok(()),
    }
}

/// The variables in the command line are always needed, and the agent's credentials only with `needs_secrets`.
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

/// `directory` is a moved project's new one.
pub(super) fn find_transcript(
    pane: &PaneView,
    directory: Option<&Utf8Path>,
    session: &SessionId,
) -> Result<Transcript, Obstacle> {
    if let Some(home) = &pane.home
        && let Some(own) = agents::session_folder(pane.agent, home, &pane.cwd)
        && let Some(folder) = place_to_resume_from(own, session, directory)
        && let Some(transcript) = Transcript::in_place(&folder, session)
    {
        return Ok(transcript);
    }
    Err(Obstacle::MissingConversation)
}

/// For `map_err`, where an error holds up one pane and not the whole restore.
pub(super) fn as_obstacle(error: Error) -> Obstacle {
    Obstacle::Failed(error.to_string())
}
