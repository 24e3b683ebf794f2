//! Whether some process may still write to a conversation. In doubt, it may.

use std::fs::TryLockError;

use camino::Utf8Path;
use paneward_engine::agents::{self, SelfReport, read_registry};
use paneward_engine::{Claim, PaneView, SessionId, Time};
use paneward_support::files::{entries, read_small};
use paneward_support::text::quote;

use super::Transcript;
use crate::clock::from_system;
use crate::process::AgentProcess;
use crate::stores::{files, real};
use crate::sys::{RunningProcess, boot_time};
use crate::{Error, StateDir, wall_time};

/// A process's start is known to a clock tick, and a file's times to another.
const CLOCK_SLACK: i64 = 50;

/// What can be asked about writers, gathered once for any number of conversations.
pub(crate) struct Writers<'a> {
    state: &'a StateDir,
    panes: &'a [PaneView],
    agents: Vec<AgentProcess>,
}

fn busy(who: String) -> Error {
    Error::failed(
        format!("the conversation is open in {who}"),
        "quit that agent, and try again; one in mid-turn only looks broken",
    )
}

impl<'a> Writers<'a> {
    pub(crate) fn new(state: &'a StateDir, panes: &'a [PaneView]) -> Self {
        Self { state, panes, agents: RunningProcess::all().filter_map(AgentProcess::of).collect() }
    }

    /// A server that has the conversation open is no second writer for an agent that will use that server.
    pub(crate) fn refuse_resume(&self, transcript: &Transcript, uses_server: bool) -> Result<(), Error> {
        let Some((session, home)) = transcript.session.as_ref().zip(transcript.home()) else { return Ok(()) };
        let path = real(transcript.path());
        match self.agents.iter().find(|it| transcript.layout().is_some() && it.process.writes_to(path.path())) {
            Some(agent) => Err(busy(format!("process {}", agent.process.id.pid))),
            None if uses_server => Ok(()),
            None => self.refuse_agents(transcript, session, home),
        }
    }

    pub(crate) fn refuse(&self, transcript: &Transcript) -> Result<(), Error> {
        self.refuse_resume(transcript, false)?;
        let path = real(transcript.path());
        let mut others = transcript.layout().into_iter().flat_map(|_| RunningProcess::all());
        others.find(|it| it.writes_to(path.path())).map_or(Ok(()), |it| Err(busy(format!("process {}", it.id.pid))))
    }

    fn refuse_agents(&self, transcript: &Transcript, session: &SessionId, home: &Utf8Path) -> Result<(), Error> {
        let is_at_home =
            |pane: &&PaneView| pane.running && pane.home.as_ref().is_some_and(|own| real(own.path()) == real(home));
        let panes = self.panes.iter().filter(is_at_home);
        if let Some(pane) = panes.clone().find(|pane| pane.session.as_ref() == Some(session)) {
            let hint = format!(
                "quit its agent, or `paneward close {}`; one in mid-turn only looks broken",
                quote(pane.name.as_str())
            );
            return Err(Error::failed(format!("the conversation is open in pane {}", pane.name), hint));
        }
        let registry = match transcript.profile.self_report() {
            SelfReport::Registry(name) => Some(home.join(name)),
            SelfReport::Plugin(_) => Some(self.state.plugin(transcript.agent)),
            SelfReport::Locks(name) => {
                let path = home.join(name).join(format!("{session}.lock"));
                match paneward_support::files::open_regular(&path).map(|lock| lock.try_lock_shared()) {
                    Ok(Err(TryLockError::WouldBlock)) => {
                        let hint = "quit that agent, and try again; a shared server lets go a minute later";
                        return Err(Error::failed(
                            format!("the conversation is locked by a running {}", transcript.agent),
                            hint,
                        ));
                    }
                    _ => return Ok(()),
                }
            }
            SelfReport::None => None,
        };
        let entries = registry.iter().flat_map(|registry| entries(registry));
        let is_alive = |claim: &Claim| RunningProcess::find(claim.process).is_some_and(|it| it.is_alive());
        let claims: Vec<_> = entries.filter_map(|entry| read_registry(&read_small(&entry)?)).filter(is_alive).collect();
        if let Some(claim) = claims.iter().find(|claim| claim.session.as_ref() == Some(session)) {
            return Err(busy(format!("process {}", claim.process.pid)));
        }

        let known = panes.filter(|pane| pane.session.is_some() || pane.untouched).filter_map(|pane| pane.pid);
        let is_accounted_for = |process: &RunningProcess| {
            let tree =
                |pid: u32| RunningProcess::new(pid).into_iter().flat_map(RunningProcess::tree).map(|it| it.id.pid);
            known.clone().flat_map(tree).any(|pid| pid == process.id.pid)
                || tree(process.id.pid).any(|pid| claims.iter().any(|it| it.process.pid == pid))
        };
        let mut strangers = self.agents.iter().filter(|it| it.agent == transcript.agent);
        match strangers
            .find(|it| may_hold(it, transcript, session, home) == Some(true) && !is_accounted_for(&it.process))
        {
            Some(it) => Err(busy(format!(
                "process {}, or may be: that {} does not say which it has",
                it.process.id.pid, it.agent
            ))),
            None => Ok(()),
        }
    }
}

/// For a process that does not name its conversation.
fn may_hold(
    agent_process: &AgentProcess,
    transcript: &Transcript,
    session: &SessionId,
    home: &Utf8Path,
) -> Option<bool> {
    let AgentProcess { process, agent, launch, command } = agent_process;
    let (agent, cwd, own_home) = (*agent, command.cwd.clone(), real(command.home(*agent).path()));
    let is_named = launch.session.as_ref().map(|id| session.as_str().starts_with(id));
    let can_switch = transcript.profile.can_switch();
    if own_home != real(home) || is_named == Some(true) || is_named.is_some() && !can_switch {
        return Some(own_home == real(home) && is_named == Some(true));
    }

    let described = transcript.clone().describe().ok();
    let is_near = match transcript.layout() {
        Some(_) => real(&transcript.entry)
            .path()
            .starts_with(agents::session_folder(agent, &own_home, &cwd.into())?.folder.path()),
        None => real(described.as_ref()?.about.directory()?.path()).path() == cwd,
    };
    let started: Time = wall_time() - (boot_time() - process.started_at()) - CLOCK_SLACK;
    let stat = files::stat(&transcript.files);
    let born =
        transcript.layout().map_or(described.and_then(|it| it.created), |_| stat.as_ref()?.born.map(from_system));
    let is_stirred =
        |is_any_sign: bool| is_any_sign && stat.as_ref().is_none_or(|stat| from_system(stat.modified) >= started);
    Some(
        is_near
            && (launch.resumes && is_named.is_none()
                || born.is_some_and(|born| born >= started)
                || is_stirred(can_switch || born.is_none())),
    )
}
