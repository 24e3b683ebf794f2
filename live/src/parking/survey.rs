//! Looking for what speaks against parking a pane, among its processes and its files, and syncing its copy.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, BackgroundWork, Store};
use paneward_engine::parking::ParkRefusal;
use paneward_engine::{PaneView, Process};
use paneward_support::files::entries;

use super::processes::PaneAgent;
use crate::clock::{from_system, wall_time};
use crate::pane_link::questions::{CanPark, can_park};
use crate::process::is_holder;
use crate::stores::{Source, read_turns, real};
use crate::sys::{RunningProcess, boot_time};
use crate::transcripts::Transcript;
use crate::{StateDir, copies, restore};

/// A pane that the engine has found idle.
pub(crate) struct Subject {
    pub pane: PaneView,
    pub agent: Process,
    /// The process that says which session the pane shows.
    pub claimant: Option<Process>,
    /// Every other pane.
    pub others: Vec<PaneView>,
}

/// Blocks for as long as it takes to read the pane's transcript.
pub(crate) fn survey(state: &StateDir, subject: &Subject) -> Result<(), ParkRefusal> {
    let pane = &subject.pane;
    check_host(state, pane)?;

    let root = pane.pid.ok_or(ParkRefusal::Down)?;
    let agent = RunningProcess::find(subject.agent).ok_or(ParkRefusal::NoAgent)?;
    let census = PaneAgent { root, kind: pane.agent, process: &agent, session: pane.resumes.as_ref() }.census();
    // The pane only shows a session that a background job runs.
    let is_viewer = subject.claimant.is_some_and(|claimant| !census.agent.iter().any(|own| own.id == claimant));
    let works_elsewhere = census.agent.iter().any(|process| works_in_other_session(pane, process));
    if is_viewer || works_elsewhere || has_sub_agent_in_turn(pane, &agent) {
        return Err(ParkRefusal::BackgroundWork);
    }
    if let Some(process) = census.users {
        return Err(ParkRefusal::UserProcess { pid: process.pid });
    }
    restore::rehearse(state, pane, &subject.others, &census.all).map_err(ParkRefusal::Obstacle)?;
    copies::sync_pane(state, pane).map_err(|error| {
        tracing::warn!(pane = %pane.name, %error, "cannot sync a copy before parking");
        ParkRefusal::NotCopied
    })
}

fn check_host(state: &StateDir, pane: &PaneView) -> Result<(), ParkRefusal> {
    match can_park(&state.holder(&pane.holder)) {
        Ok(CanPark::Yes) => Ok(()),
        Ok(CanPark::No { host }) => match host.and_then(RunningProcess::new) {
            Some(host) if is_holder(&host) => Err(ParkRefusal::OldHolder),
            _ => Err(ParkRefusal::NotInHolder),
        },
        Err(_) => Err(ParkRefusal::TimedOut),
    }
}

/// Whether the process is writing a turn to another log than the pane's, as to a sub-agent's.
fn works_in_other_session(pane: &PaneView, process: &RunningProcess) -> bool {
    let Some(Store::Files(layout)) = agents::profile(pane.agent).map(|profile| profile.store()) else { return false };
    let is_other_log = |path: &Utf8Path| {
        let session = path.file_name().and_then(|name| layout.session_of(name));
        let is_in_home = pane.home.as_ref().is_some_and(|home| path.starts_with(real(home.path()).path()));
        session.is_some()
            && session != pane.session
            && (is_in_home || !pane.agent.is_custom())
            && path.is_file()
            && process.writes_to(path)
    };
    process.open_files().filter(|path| is_other_log(path)).any(|log| may_have_open_turn(pane, log))
}

/// For an agent that neither reports its sub-agents nor holds their logs open. An earlier process's do not go on.
fn has_sub_agent_in_turn(pane: &PaneView, process: &RunningProcess) -> bool {
    let Some(profile) = agents::profile(pane.agent) else { return false };
    let (BackgroundWork::Unreported, Some(parser)) = (profile.background_work(), profile.write_parser()) else {
        return false;
    };
    let Some(folder) = Transcript::of_pane(pane).and_then(|own| parser.sub_agent_folder(own.log())) else {
        return false;
    };
    let started = wall_time() - (boot_time() - process.started_at());
    let is_recent =
        |log: &Utf8Path| log.metadata().and_then(|file| file.modified()).is_ok_and(|at| from_system(at) >= started);
    entries(&folder)
        .any(|log| parser.session_of_log(&log).is_some() && is_recent(&log) && may_have_open_turn(pane, log))
}

/// True also for a log that cannot be read.
fn may_have_open_turn(pane: &PaneView, log: Utf8PathBuf) -> bool {
    let Ok(conversation) = read_turns(Some(pane.agent), &Source::Logs(vec![log])) else { return true };
    conversation.turns.last().is_some_and(|turn| turn.outcome.is_none())
}
