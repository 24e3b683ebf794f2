//! What is on disk for a pane that is down.

use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::{AgentKind, PaneView, Place, SessionId};

use super::failed;
use crate::StateDir;
use crate::launch::LaunchRecord;
use crate::tmux::Seat;
use crate::transcripts::{Surgeon, Transcript, Writers};

pub(super) struct Surveyor<'a> {
    pub state: &'a StateDir,
    pub panes: &'a [PaneView],
    pub writers: Writers<'a>,
    pub needs_secrets: bool,
}

pub(super) struct Surveyed {
    pub survey: Survey,
    /// As it is to be made.
    pub launch: Option<LaunchRecord>,
    /// The shell that the agent is to leave behind, outside tmux.
    pub shell: Option<LaunchRecord>,
    pub seat: Option<Seat>,
    pub transcript: Option<Transcript>,
}

impl Surveyor<'_> {
    pub(super) fn survey(&self, pane: &PaneView) -> Surveyed {
        let (directory, session) = (self.state.holder(&pane.holder), pane.session.clone().filter(|_| !pane.untouched));
        let own = LaunchRecord::load(&directory.launch());
        let launch = [LaunchRecord::load(&directory.agent()), own.clone()]
            .into_iter()
            .flatten()
            .find(|it| it.agent == pane.agent);
        let shell = own.filter(|own| {
            launch.as_ref().is_some_and(|it| it.has_shell) && own.cwd.is_dir() && own.missing_program().is_none()
        });
        let mut surveyed = Surveyed {
            launch: launch.map(|launch| launch.again(session.as_ref())),
            survey: Survey { pane: pane.name.clone(), session, obstacle: None, needs_repair: false, messages: None },
            shell,
            seat: Seat::of(self.state, &pane.holder),
            transcript: None,
        };
        surveyed.survey.obstacle = self.inspect(pane, &mut surveyed).err();
        surveyed
    }

    fn inspect(&self, pane: &PaneView, surveyed: &mut Surveyed) -> Result<(), Obstacle> {
        let launch = surveyed.launch.clone().ok_or(Obstacle::NoLaunchRecord)?;
        if !launch.cwd.is_dir() {
            return Err(Obstacle::MissingDirectory(launch.cwd.into()));
        }
        launch.missing_program().map(Obstacle::MissingProgram).map_or(Ok(()), Err)?;
        if let Some(session) = surveyed.survey.session.clone() {
            self.inspect_conversation(pane, &session, &launch, surveyed)?;
        }
        let missing: Vec<_> =
            launch.secrets.into_iter().filter(|name| std::env::var_os(name).is_none_or(|it| it.is_empty())).collect();
        let is_needed = self.needs_secrets && pane.agent != AgentKind::Shell;
        if is_needed && !missing.is_empty() { Err(Obstacle::MissingSecrets(missing)) } else { Ok(()) }
    }

    fn inspect_conversation(
        &self,
        pane: &PaneView,
        session: &SessionId,
        launch: &LaunchRecord,
        surveyed: &mut Surveyed,
    ) -> Result<(), Obstacle> {
        let place = pane.home.as_ref().and_then(|home| Place::of(pane.agent, home, &pane.cwd));
        let transcript =
            place.and_then(|place| Transcript::in_place(&place, session)).ok_or(Obstacle::MissingConversation)?;
        let standalone = pane.agent.profile().and_then(|agent| agent.standalone_option());
        let uses_server = standalone.is_some_and(|option| launch.arguments.iter().all(|word| word != option));
        self.writers.refuse_resume(&transcript, uses_server).map_err(failed)?;

        let mut diagnosis = transcript.diagnose().map_err(failed)?;
        surveyed.survey.needs_repair = !diagnosis.is_healthy();
        if surveyed.survey.needs_repair && diagnosis.messages.held() > 0 {
            let rehearsal = Surgeon { state: self.state, panes: self.panes, is_dry_run: true }
                .repair(&transcript)
                .map_err(failed)?;
            diagnosis = rehearsal.after.filter(|after| after.is_healthy()).ok_or(Obstacle::Unrepairable)?;
        }
        surveyed.survey.messages = Some(transcript.with_rewound(self.state, diagnosis.messages));
        surveyed.transcript = Some(transcript);
        Ok(())
    }
}
