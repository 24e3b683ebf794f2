//! Opening a stored conversation in a new pane, as it was last launched.

use paneward_engine::restore::Obstacle;
use paneward_engine::{AgentKind, HolderId, Location, PaneName, PaneView, SessionId, agents};
use paneward_replay::text::describe_obstacle;
use paneward_support::text::quote;

use super::survey::{check_launch, check_variables};
use crate::holder::{self, Spec};
use crate::launch::{LaunchRecord, Sources, Variables, launch_of};
use crate::process::Invocation;
use crate::{Error, StateDir, closed_launches};

pub struct Resume {
    launch: LaunchRecord,
    variables: Variables,
}

impl Resume {
    /// With the flags, variables and directory on record, or else plainly in `cwd`.
    pub fn plan(
        state: &StateDir,
        panes: &[PaneView],
        agent: AgentKind,
        session: &SessionId,
        cwd: &Location,
    ) -> Result<Self, Error> {
        let down = panes.iter().find(|pane| pane.resumes.as_ref() == Some(session));
        let recorded = down.and_then(|pane| launch_of(&state.holder(&pane.holder), agent)).map(|(launch, _)| launch);
        let recorded =
            recorded.or_else(|| closed_launches::load(state, session)).filter(|launch| launch.agent == agent);
        if recorded.is_none() && closed_launches::is_damaged(state, session) {
            return Err(refusal(&Obstacle::NoLaunchRecord, agent, session));
        }
        let launch = recorded.map(|launch| launch.again(Some(session))).unwrap_or_else(|| {
            let command =
                agents::command(agent, Some(session)).unwrap_or_default().into_iter().map(Into::into).collect();
            LaunchRecord::by_hand(agent, &Invocation::new(command, cwd.path().into(), std::env::vars_os()), None)
        });

        let variables = Sources::load().resolve(&launch);
        match check_launch(&launch).and_then(|()| check_variables(&launch, &variables, true)) {
            Ok(()) => Ok(Self { launch, variables }),
            Err(obstacle) => Err(refusal(&obstacle, agent, session)),
        }
    }

    /// The variables that it had, and that are not set here.
    pub fn missing_variables(&self) -> &[String] {
        &self.variables.missing
    }

    pub fn start(
        &self,
        state: &StateDir,
        name: Option<PaneName>,
        attached: bool,
    ) -> Result<(PaneName, HolderId), Error> {
        let command = self.launch.argv(&self.variables.found);
        let command =
            command.ok_or_else(|| Error::failed("its launch record is damaged", "start it with `paneward run`"))?;
        let spec = Spec { agent: Some(self.launch.agent), attached, command };
        holder::start_again(state, name, &spec, &self.launch, &self.variables, None)
    }
}

fn refusal(obstacle: &Obstacle, agent: AgentKind, session: &SessionId) -> Error {
    let plain = agents::command(agent, Some(session)).unwrap_or_default();
    let plain = plain.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    let step = match obstacle {
        Obstacle::MissingDirectory(_) | Obstacle::MissingProgram(_) => "put it back and try again, or give",
        Obstacle::MissingSecrets(_) => "export it and try again, or give",
        _ => "give",
    };
    Error::failed(describe_obstacle(obstacle), format!("{step} the command yourself, as in `paneward run -- {plain}`"))
}
