//! Finding out whether some process may still write to a session. In doubt, the answer is that one may.

use std::fs::TryLockError;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, RegistryEntry, Role, SelfReport, read_registry_entry};
use paneward_engine::{Claim, Fact, Millis, PaneView, Process, SessionId};
use paneward_support::files::{entries, open_regular, read_small};
use paneward_support::text::quote;

use super::transcript::Transcript;
use crate::clock::from_system;
use crate::process::AgentProcess;
use crate::stores::read_header;
use crate::stores::{files, real};
use crate::sys::{RunningProcess, boot_time};
use crate::{Error, StateDir, wall_time};

/// A process's start is known only to a clock tick, and so are a file's times.
const CLOCK_SLACK: Millis = 50;

/// The panes and the running agents, gathered once for any number of sessions.
pub(crate) struct Writers<'a> {
    state: &'a StateDir,
    panes: &'a [PaneView],
    agents: Vec<AgentProcess>,
    /// The processes that are about to be ended, and do not count.
    ending: &'a [Process],
}

impl<'a> Writers<'a> {
    pub(crate) fn new(state: &'a StateDir, panes: &'a [PaneView]) -> Self {
        Self { state, panes, agents: RunningProcess::all().filter_map(AgentProcess::of).collect(), ending: &[] }
    }

    /// The writers that would be left if these processes ended.
    pub(crate) fn apart_from(mut self, ending: &'a [Process]) -> Self {
        self.agents.retain(|agent| !ending.contains(&agent.process.id));
        Self { ending, ..self }
    }

    /// Fails if an agent may have the session open, so that a resumed one would be a second writer.
    ///
    /// `uses_server` says that the resumed agent will write through a shared server, which may have the session open.
    pub(crate) fn refuse_resume(&self, transcript: &Transcript, uses_server: bool) -> Result<(), Error> {
        if let Some(session) = &transcript.session
            && let Some(home) = transcript.home()
            && is_run_by_background_job(transcript, session, home)
        {
            // The resumed agent only shows that job, which stays the one writer.
            return refuse_panes(&self.running_panes_of(home), session);
        }
        self.refuse_writing_agents(transcript, uses_server)
    }

    fn refuse_writing_agents(&self, transcript: &Transcript, uses_server: bool) -> Result<(), Error> {
        // No agent can have opened a copy that lies outside its home.
        let Some(session) = &transcript.session else { return Ok(()) };
        let Some(home) = transcript.home() else { return Ok(()) };

        // A database is open in every agent, whichever session that has.
        if !transcript.is_in_database() {
            let path = real(transcript.path());
            if let Some(agent) = self.agents.iter().find(|agent| agent.process.writes_to(path.path())) {
                return Err(open_in_process(agent.process.id.pid));
            }
        }
        if uses_server {
            return Ok(());
        }
        self.refuse_agents(transcript, session, home)
    }

    /// Fails if an agent may have the session open, or any other process has its file open for writing.
    pub(crate) fn refuse(&self, transcript: &Transcript) -> Result<(), Error> {
        self.refuse_writing_agents(transcript, false)?;
        if transcript.is_in_database() {
            return Ok(());
        }
        refuse_open_for_writing(real(transcript.path()).path())
    }

    /// Looks for an agent that has the session without holding its file open. The best evidence is tried first: the
    /// panes, then what agents report of themselves, then a guess about each remaining process.
    fn refuse_agents(&self, transcript: &Transcript, session: &SessionId, home: &Utf8Path) -> Result<(), Error> {
        let panes = self.running_panes_of(home);
        refuse_panes(&panes, session)?;

        let mut claims = match transcript.profile.self_report() {
            SelfReport::Registry(name) => live_claims(&home.join(name)),
            SelfReport::Plugin(_) => live_claims(&self.state.plugin(transcript.agent)),
            SelfReport::Locks(name) => match probe_lock(&home.join(name).join(format!("{session}.lock"))) {
                Lock::Free => return Ok(()),
                // Only one process can hold the lock, and the agent that is about to be ended has the session.
                Lock::Held if !self.ending.is_empty() => return Ok(()),
                Lock::Held => {
                    return Err(Error::failed(
                        format!("the conversation is locked by a running {}", transcript.agent),
                        "quit that agent, and try again; a shared server lets go a minute later",
                    ));
                }
                Lock::Unknown => Vec::new(),
            },
            // A process that has only resumed the session has no such file yet, so the lack of one shows nothing.
            SelfReport::OpenFiles(open_files) => {
                let folder = real(transcript.entry.parent().unwrap_or(home));
                let is_mark = |file: Utf8PathBuf| open_files.session_of(&file, folder.path()).as_ref() == Some(session);
                if let Some(agent) = self.agents.iter().find(|agent| agent.process.open_files().any(is_mark)) {
                    return Err(open_in_process(agent.process.id.pid));
                }
                Vec::new()
            }
            SelfReport::None => Vec::new(),
        };
        claims.retain(|claim| !self.ending.contains(&claim.process));
        if let Some(claim) = claims.iter().find(|claim| claim.session.as_ref() == Some(session)) {
            return Err(open_in_process(claim.process.pid));
        }

        for candidate in &self.agents {
            let pid = candidate.process.id.pid;
            if candidate.agent == transcript.agent
                && may_hold(candidate, transcript, session, home)
                && !is_known_to_be_elsewhere(pid, &panes, &claims)
                // A pane's agent that has been parked since it was listed is in no pane's tree any more.
                && candidate.process.is_alive()
            {
                let agent = candidate.agent;
                return Err(open_in(&format!("process {pid}, or may be: that {agent} does not say which it has")));
            }
        }
        Ok(())
    }

    fn running_panes_of(&self, home: &Utf8Path) -> Vec<&'a PaneView> {
        let home = real(home);
        let has_home = |pane: &PaneView| pane.home.as_ref().is_some_and(|own| real(own.path()) == home);
        self.panes.iter().filter(|pane| pane.running && has_home(pane)).collect()
    }
}

pub(super) fn refuse_open_for_writing(path: &Utf8Path) -> Result<(), Error> {
    match RunningProcess::all().find(|process| process.writes_to(path)) {
        Some(process) => Err(open_in_process(process.id.pid)),
        None => Ok(()),
    }
}

fn refuse_panes(panes: &[&PaneView], session: &SessionId) -> Result<(), Error> {
    match panes.iter().find(|pane| pane.session.as_ref() == Some(session)) {
        Some(pane) => Err(open_in_pane(pane)),
        None => Ok(()),
    }
}

/// Whether a background job has the session, and no other process does.
fn is_run_by_background_job(transcript: &Transcript, session: &SessionId, home: &Utf8Path) -> bool {
    let SelfReport::Registry(name) = transcript.profile.self_report() else { return false };
    let mut holders = live_entries(&home.join(name));
    holders.retain(|entry| entry.claim.session.as_ref() == Some(session));
    matches!(holders[..], [RegistryEntry { role: Role::Job { .. }, .. }])
}

fn open_in(holder: &str) -> Error {
    Error::failed(
        format!("the conversation is open in {holder}"),
        "quit that agent, and try again; one in mid-turn only looks broken",
    )
}

fn open_in_process(pid: u32) -> Error {
    open_in(&format!("process {pid}"))
}

fn open_in_pane(pane: &PaneView) -> Error {
    let name = quote(pane.name.as_str());
    Error::failed(
        format!("the conversation is open in pane {}", pane.name),
        format!("quit its agent, or `paneward close {name}`; one in mid-turn only looks broken"),
    )
}

/// The state of the file that an agent locks while it has a session open.
#[derive(Debug, PartialEq)]
enum Lock {
    Free,
    Held,
    /// The file cannot be opened or locked, so it shows nothing.
    Unknown,
}

fn probe_lock(path: &Utf8Path) -> Lock {
    let file = match open_regular(path) {
        Ok(file) => file,
        Err(error) if files::is_absent(&error) => return Lock::Free,
        Err(_) => return Lock::Unknown,
    };
    match file.try_lock_shared() {
        Ok(()) => Lock::Free,
        Err(TryLockError::WouldBlock) => Lock::Held,
        Err(TryLockError::Error(_)) => Lock::Unknown,
    }
}

/// What the live processes in a registry say of themselves. An agent whose file cannot be read is left to [`may_hold`].
fn live_claims(registry: &Utf8Path) -> Vec<Claim> {
    live_entries(registry).into_iter().map(|entry| entry.claim).collect()
}

fn live_entries(registry: &Utf8Path) -> Vec<RegistryEntry> {
    let mut live = Vec::new();
    for path in entries(registry) {
        if let Some(bytes) = read_small(&path)
            && let Some(entry) = read_registry_entry(&bytes)
            && RunningProcess::find(entry.claim.process).is_some_and(|process| process.is_alive())
        {
            live.push(entry);
        }
    }
    live
}

/// Whether a pane or a claim accounts for the process. None of these panes and claims has the session in question.
fn is_known_to_be_elsewhere(pid: u32, panes: &[&PaneView], claims: &[Claim]) -> bool {
    for pane in panes {
        let is_identified = pane.session.is_some() || pane.untouched;
        if is_identified && pane.pid.is_some_and(|root| is_in_tree(pid, root)) {
            return true;
        }
    }
    // The process may be a launcher, whose child makes the claim.
    claims.iter().any(|claim| is_in_tree(claim.process.pid, pid))
}

fn is_in_tree(pid: u32, root: u32) -> bool {
    RunningProcess::new(root).is_some_and(|root| root.tree().any(|process| process.id.pid == pid))
}

/// Guesses from its command line and its start whether an agent that does not report its session may have this one.
fn may_hold(candidate: &AgentProcess, transcript: &Transcript, session: &SessionId, home: &Utf8Path) -> bool {
    let AgentProcess { process, agent, launch, command, .. } = candidate;
    let own_home = real(command.home(*agent).path());
    if own_home != real(home) {
        return false;
    }
    // A custom agent says nothing outside a pane, and all its sessions share one folder.
    if agent.is_custom() {
        return match read_header(*agent, &transcript.log_source()) {
            Some(Fact::Header { cwd: Some(cwd), .. }) => cwd.path() == command.cwd,
            _ => true,
        };
    }
    let can_switch = transcript.profile.can_switch();
    if let Some(id) = &launch.session {
        if session.as_str().starts_with(id) {
            return true;
        }
        if !can_switch {
            return false;
        }
    }

    // An agent only offers the sessions of its own directory.
    let stat = files::stat(&transcript.files);
    let born = if transcript.is_in_database() {
        // A database that cannot be read here cannot be changed or resumed either.
        let Ok(description) = transcript.clone().describe() else { return false };
        if description.about.directory().is_none_or(|directory| real(directory.path()).path() != command.cwd) {
            return false;
        }
        description.created
    } else {
        let Some(place) = agents::session_folder(*agent, &own_home, &command.cwd.clone().into()) else { return false };
        if !real(&transcript.entry).path().starts_with(files::folder_of(&place)) {
            return false;
        }
        stat.as_ref().and_then(|stat| stat.born).map(from_system)
    };

    let resumes_unnamed_session = launch.resumes && launch.session.is_none();
    let started = wall_time() - (boot_time() - process.started_at()) - CLOCK_SLACK;
    let is_born_since_start = born.is_some_and(|born| born >= started);
    let is_modified_since_start = stat.is_none_or(|stat| from_system(stat.modified) >= started);
    // An agent that cannot switch has only the session that it created, unless the creation time is not known.
    let may_have_switched_to_it = is_modified_since_start && (can_switch || born.is_none());
    resumes_unnamed_session || is_born_since_start || may_have_switched_to_it
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_cannot_be_opened_does_not_pass_for_a_free_one() {
        let directory = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(directory.path()).unwrap().join("session.lock");
        assert_eq!(probe_lock(&path), Lock::Free);

        let holder = std::fs::File::create(&path).unwrap();
        holder.lock().unwrap();
        assert_eq!(probe_lock(&path), Lock::Held);

        std::fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink(&path, &path).unwrap();
        assert_eq!(probe_lock(&path), Lock::Unknown);
    }
}
