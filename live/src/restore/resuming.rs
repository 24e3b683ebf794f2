//! Opening a stored session in a new pane, as it was last launched.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::restore::Obstacle;
use paneward_engine::{AgentKind, Command, Location, PaneName, PaneView, SessionId, agents};
use paneward_replay::text::describe_obstacle;
use paneward_support::text::quote;

use super::checks::{check_launch, check_variables, relaunch};
use super::shortfall::Shortfall;
use super::waiting::WaitingFor;
use super::{lock, relocation};
use crate::attach::detach_key;
use crate::copies::Recovery;
use crate::custom_agents::program_of;
use crate::holder::{self, Spec};
use crate::launch::{LaunchRecord, Sources, Variables, launch_of};
use crate::panes::Started;
use crate::process::Invocation;
use crate::stores::{self, Scope};
use crate::transcripts::{self, Transcript, TranscriptEditor, reads_only_own_folder};
use crate::{Error, StateDir, client, closed_launches};

/// The daemon has heard of a new pane's agent long before this, unless it is stuck.
const TRACKED_WITHIN: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct ResumeRequest<'a> {
    /// Any unique start of the session's id.
    pub id: &'a str,
    /// The new pane's name. Without one, the pane is named after its agent.
    pub name: Option<PaneName>,
    /// The caller is about to attach, and the pane's output is to wait for that.
    pub attached: bool,
    /// In place of the session's own directory, for a project that has moved.
    pub directory: Option<&'a Utf8Path>,
}

/// What the caller is told before the agent starts.
pub enum ResumeNotice {
    Waiting(WaitingFor),
    Recovered {
        messages: u64,
    },
    /// The agent's file and the copy each have messages that the other lacks. The file is resumed.
    Diverged(SessionId),
    UnusableCopy(Error),
    /// What the agent will load is not proven to be all that the session has held. It is resumed all the same.
    Shortfall(Shortfall),
    /// This pane went down with the session, and stays down.
    DownPane(PaneName),
    Repaired {
        backup: Utf8PathBuf,
    },
    /// The agent had these variables, which are not set here.
    MissingVariables(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub enum ResumeError {
    /// The agent would not find the session by its id.
    #[error("{id} is not in its agent's home")]
    NotAtHome { id: String },
    #[error("it is damaged beyond repair")]
    Unrepairable { id: String },
    /// `plain_command` resumes the session without the flags on record.
    #[error("{}", describe_obstacle(.obstacle))]
    Obstacle { obstacle: Obstacle, plain_command: Vec<String> },
    #[error("its launch record is damaged")]
    DamagedLaunchRecord,
    #[error(transparent)]
    Other(#[from] Error),
}

/// The pane in which a session has been opened again.
pub struct Reopened {
    pub started: Started,
    /// The session's whole id.
    pub session: SessionId,
    /// Its history has diverged from the copy, or is not proven to be whole.
    pub falls_short: bool,
}

/// Repairs the session if need be, and starts its agent.
pub fn resume(
    state: &StateDir,
    request: ResumeRequest,
    on_notice: &mut dyn FnMut(ResumeNotice),
) -> Result<Reopened, ResumeError> {
    let ResumeRequest { id, name, attached, directory } = request;
    let directory = directory.map(relocation::resolve).transpose()?;
    // A bad setting must stop this before the agent starts, and not at the attach.
    detach_key()?;
    let recovery = Recovery::find_for_resume(state, id, directory.as_deref())?;
    if recovery.is_none() {
        transcripts::locate(id, &Scope::default())?;
    }
    state.secure()?;
    // Without the lock, another resume or a restore could pass the same check, and start a second writer.
    let _lock = lock::take(state, &mut |waiting_for| on_notice(ResumeNotice::Waiting(waiting_for)))?;
    let panes = client::status(state)?.panes;
    // The copy and the proof of a pane that has just closed may still be due.
    client::flush_copies(state, Vec::new())?;
    let editor = TranscriptEditor { state, panes: &panes, is_dry_run: false };
    let has_diverged = match &recovery {
        Some(recovery) => put_back(recovery, &panes, on_notice)?,
        None => false,
    };
    let transcript = match recovery.filter(|_| !id.contains('/')).and_then(|recovery| recovery.stored()) {
        Some(stored) => stored,
        None => transcripts::locate(id, &Scope::default())?,
    };
    editor.refuse_second_writer(&transcript)?;
    if let Some(pane) =
        panes.iter().find(|pane| pane.is_parked && pane.resumes.is_some() && pane.resumes == transcript.session)
    {
        let problem = format!("the conversation is parked in pane {}", pane.name);
        return Err(Error::failed(problem, format!("`paneward attach {}` wakes it", quote(pane.name.as_str()))).into());
    }

    let description = transcript.clone().describe()?;
    let session = match description.session() {
        Some(session) if transcript.is_at_home() => session,
        _ => return Err(ResumeError::NotAtHome { id: id.to_owned() }),
    };
    let cwd = description.about.directory().unwrap_or(".".into());
    let stored = StoredSession { agent: transcript.agent, session, cwd, moved_to: transcript.moved_to()? };
    let launch = stored.launch_to_make(state, &panes, directory.as_deref())?;
    let variables = stored.check(&launch)?;
    if directory.is_none() {
        refuse_other_folder(&transcript, &launch)?;
    }

    // The repair comes after the checks, so that a resume which is refused changes nothing.
    if !transcript.diagnose()?.is_healthy() {
        let operation = editor.repair(&transcript)?;
        // A repair that would not mend the session is not made, and so leaves no backup.
        let Some(backup) = operation.backups.first() else {
            return Err(ResumeError::Unrepairable { id: id.to_owned() });
        };
        on_notice(ResumeNotice::Repaired { backup: backup.clone() });
    }
    let shortfall = Shortfall::of_stored(state, &transcript, &stored.session)?;
    let falls_short = has_diverged || shortfall.is_some();
    if let Some(shortfall) = shortfall {
        on_notice(ResumeNotice::Shortfall(shortfall));
    }
    if let Some(directory) = &directory {
        relocation::move_session(state, &transcript, directory)?;
    } else if let Ok(cwd) = Utf8PathBuf::try_from(launch.cwd()) {
        relocation::replace_lost_marker(&transcript, stores::real(&cwd).path())?;
    }
    if let Some(pane) = panes.iter().find(|pane| pane.resumes.as_ref() == Some(&stored.session)) {
        on_notice(ResumeNotice::DownPane(pane.name.clone()));
    }
    if !variables.missing.is_empty() {
        on_notice(ResumeNotice::MissingVariables(variables.missing.clone()));
    }

    let command = launch.argv(&variables.found).ok_or(ResumeError::DamagedLaunchRecord)?;
    let spec = Spec { agent: Some(launch.agent), attached, command };
    let (pane, holder) = holder::start_again(state, name, &spec, &launch, &variables, None)?;
    await_tracked(state, &pane)?;
    if falls_short {
        // The new pane knows only the history that it has loaded, and would call that whole.
        client::decide(state, Command::NoteShortfall { pane: pane.clone(), session: stored.session.clone() })?;
    }
    Ok(Reopened { started: Started { pane, holder }, session: stored.session, falls_short })
}

/// Puts back what the session's store lacks. This comes before the checks, which need the transcript.
///
/// Returns whether the store and the copy have diverged.
fn put_back(
    recovery: &Recovery,
    panes: &[PaneView],
    on_notice: &mut dyn FnMut(ResumeNotice),
) -> Result<bool, ResumeError> {
    let rehearsal = match recovery.put_back_missing(panes, true) {
        Ok(Some(rehearsal)) => rehearsal,
        Ok(None) => return Ok(false),
        Err(error) => {
            on_notice(ResumeNotice::UnusableCopy(error));
            return Ok(false);
        }
    };
    if rehearsal.has_diverged {
        on_notice(ResumeNotice::Diverged(recovery.session().clone()));
    }
    if rehearsal.paths.is_empty() {
        return Ok(rehearsal.has_diverged);
    }
    if !recovery.is_at_home()? {
        return Err(ResumeError::NotAtHome { id: recovery.session().to_string() });
    }
    if let Some(recovered) = recovery.put_back_missing(panes, false)? {
        on_notice(ResumeNotice::Recovered { messages: recovered.messages });
    }
    Ok(rehearsal.has_diverged)
}

/// The agent would otherwise load another transcript than the one that was checked, or none.
fn refuse_other_folder(transcript: &Transcript, launch: &LaunchRecord) -> Result<(), Error> {
    let Some(place) = transcript.place().filter(|place| reads_only_own_folder(place.agent)) else { return Ok(()) };
    let Ok(cwd) = Utf8PathBuf::try_from(launch.cwd()) else { return Ok(()) };
    let read = agents::session_folder(place.agent, &place.home, &stores::real(&cwd));
    if read.is_some_and(|read| stores::real(&stores::files::folder_of(&read)) == stores::real(place.folder.path())) {
        return Ok(());
    }
    let problem = format!("{} started in {cwd} would not read {}", place.agent, transcript.entry);
    Err(Error::failed(problem, "name the directory to resume it in with --cwd DIR, which moves it there"))
}

/// Waits until the daemon knows of the pane's agent, so that the next holder of the lock finds its session taken.
fn await_tracked(state: &StateDir, pane: &PaneName) -> Result<(), Error> {
    let started = Instant::now();
    while started.elapsed() < TRACKED_WITHIN {
        let panes = client::status(state)?.panes;
        let view = panes.iter().find(|view| view.name == *pane);
        if view.is_none_or(|view| view.agent != AgentKind::Shell || !view.running) {
            break;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

struct StoredSession {
    agent: AgentKind,
    session: SessionId,
    /// The directory in which the session began.
    cwd: Location,
    /// Where its transcript says that it has gone since.
    moved_to: Option<Location>,
}

impl StoredSession {
    /// A launch with the flags, variables and directory on record, or a plain one if there is no record.
    fn launch_to_make(
        &self,
        state: &StateDir,
        panes: &[PaneView],
        directory: Option<&Utf8Path>,
    ) -> Result<LaunchRecord, ResumeError> {
        if let Some(mut recorded) = self.recorded_launch(state, panes)
            && recorded.agent == self.agent
        {
            if let Some(moved_to) = self.directory_in_place_of(&recorded) {
                recorded.follow_agent_to(moved_to);
            }
            return Ok(relaunch(recorded, Some(&self.session), directory));
        }
        // A plain launch would drop the flags of a damaged record without a word.
        if closed_launches::is_damaged(state, &self.session) {
            return Err(self.refusal(Obstacle::NoLaunchRecord));
        }
        let command = self.plain_command().into_iter().map(OsString::from).collect();
        let cwd = self.moved_to.as_ref().unwrap_or(&self.cwd);
        let invocation = Invocation::new(command, cwd.path().into(), std::env::vars_os());
        Ok(relaunch(LaunchRecord::by_hand(self.agent, &invocation, None), Some(&self.session), directory))
    }

    /// Where the session has gone since its launch was recorded. An agent may remove its worktree as it exits.
    fn directory_in_place_of(&self, recorded: &LaunchRecord) -> Option<&Location> {
        let moved_to = self.moved_to.as_ref()?;
        let is_decided_by_session = agents::profile(self.agent)?.keeps_directory_in_session();
        (is_decided_by_session || !recorded.cwd().is_dir()).then_some(moved_to)
    }

    /// The record of a pane that went down with this session, or else the one that was kept when its pane closed.
    fn recorded_launch(&self, state: &StateDir, panes: &[PaneView]) -> Option<LaunchRecord> {
        if let Some(pane) = panes.iter().find(|pane| pane.resumes.as_ref() == Some(&self.session))
            && let Some((launch, _directory)) = launch_of(&state.holder(&pane.holder), self.agent)
        {
            return Some(launch);
        }
        closed_launches::load(state, &self.session)
    }

    /// Runs a restore's checks, and returns the variables for the launch.
    fn check(&self, launch: &LaunchRecord) -> Result<Variables, ResumeError> {
        let variables = Sources::load().resolve(launch);
        check_launch(launch).map_err(|obstacle| self.refusal(obstacle))?;
        let needs_secrets = true;
        check_variables(launch, &variables, needs_secrets).map_err(|obstacle| self.refusal(obstacle))?;
        Ok(variables)
    }

    fn plain_command(&self) -> Vec<String> {
        agents::command(self.agent, Some(&self.session)).unwrap_or_else(|| vec![program_of(self.agent)])
    }

    fn refusal(&self, obstacle: Obstacle) -> ResumeError {
        ResumeError::Obstacle { obstacle, plain_command: self.plain_command() }
    }
}
