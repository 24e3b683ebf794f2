//! Making an agent that a watcher has found known to the daemon: its name, its records and its first reports.

use paneward_engine::{AgentKind, Attention, Millis, PaneName, Report};
use paneward_support::text::to_json;

use super::layout::{Layout, PaneLayout};
use super::location::TmuxLocation;
use super::pane_names::{telling_name, unique_name};
use super::status_options::{NAME_OPTION, StatusOptions};
use super::watched_agent::{Parts, WatchedAgent};
use crate::client::StoppedProcess;
use crate::launch::{LaunchRecord, ShellRelaunch};
use crate::pane_link::record_saver::RecordSaver;
use crate::pane_link::registration::Reservation;
use crate::pane_link::reports::Reports;
use crate::process::AgentProcess;
use crate::saved_screen::ScreenFile;
use crate::state_dir::new_holder_id;
use crate::sys::{ExitWatch, Waker, boot_time};
use crate::{Error, StateDir};

/// An agent that has run this long before it is found may have had turns unseen.
const STARTS_WITHIN: Millis = 2_000;

/// Where and when an agent was found.
pub(super) struct Admission<'a> {
    pub state: &'a StateDir,
    pub layout: &'a Layout,
    pub pane_layout: &'a PaneLayout,
    /// The waker of the watcher's loop.
    pub waker: Waker,
    /// The watcher has only just started, so it has seen none of the agent's output.
    pub is_first_look: bool,
}

impl Admission<'_> {
    /// Blocks on tmux, the daemon and the disk. Keys do not pass through a watcher, so typing does not wait.
    pub(super) fn admit(self, found: &AgentProcess) -> Result<WatchedAgent, Error> {
        let process = found.process.id;
        let exit = ExitWatch::new(process.pid).map_err(Error::io("watch the agent"))?;
        let record = LaunchRecord::of_agent(found, self.pane_layout.pid, None);
        let occupancy = found.occupancy();

        // After a restore that failed, the user's next agent must not pass for the one that is still down.
        let may_inherit_name = self.is_first_look || self.was_started_by_restore(found);
        let pane_layout = self.present_pane_layout();
        let stem = telling_name(&self.layout.socket, &pane_layout, occupancy.cwd.path());
        let holder = new_holder_id()?;
        let reservation = self.reserve_name(found.agent, stem.clone(), may_inherit_name)?;
        let name = match &reservation {
            Some(reservation) => reservation.name().clone(),
            None => unique_name(stem, found.agent, &holder),
        };
        let directory = self.state.holder(&holder);
        let listener = directory.listen()?;

        // What an agent did before there was a watcher is history.
        let was_running = self.is_first_look && boot_time() - found.process.started_at() > STARTS_WITHIN;
        let since = if was_running { boot_time() } else { found.process.started_at() };
        let mut reports = Reports::new(self.state, name.clone(), &holder, &self.waker)?;
        reports.add_at(since, Report::Started { pid: process.pid, cwd: occupancy.cwd.clone(), shows_keys: false });
        reports.add_at(since, Report::Occupied(occupancy));

        let location = TmuxLocation::new(self.layout, &pane_layout);
        let mut saver = RecordSaver::new(self.waker.clone());
        saver.save_now(directory.tmux_location(), to_json(&location).into_bytes(), &mut reports);
        saver.save_now(directory.agent(), record.to_bytes(), &mut reports);

        let screen_file = ScreenFile::of(self.state, &holder);

        // The daemon's answer comes only once the watcher's loop has taken the link.
        if let Some(reservation) = reservation
            && let Err(error) = std::thread::Builder::new().spawn(move || reservation.ask_for_link(holder))
        {
            // The agent's reports call for a daemon by themselves, a little later.
            tracing::warn!(%error, "cannot start a thread to call the daemon");
        }

        let mut agent = WatchedAgent::new(Parts {
            kind: found.agent,
            process,
            group: found.process.group,
            key_path: found.key_path.clone(),
            exit,
            listener,
            reports,
            saver,
            screen_file,
            status_options: StatusOptions::new(self.layout.socket.clone(), self.pane_layout.pane.clone(), name),
        });
        if self.is_first_look {
            agent.on_output_missed(found.process.started_at());
        }
        if pane_layout.is_in_view {
            agent.report_attention(Attention::Focused);
        }
        Ok(agent)
    }

    fn was_started_by_restore(&self, found: &AgentProcess) -> bool {
        let mut ancestors = found.process.ancestors_up_to(self.pane_layout.pid);
        ancestors.any(|ancestor| ShellRelaunch::of(&ancestor.argv()).is_some())
    }

    /// `None` if no daemon answers. The agent's records must not wait for one, since the machine may fail meanwhile.
    fn reserve_name(
        &self,
        agent: AgentKind,
        stem: Option<PaneName>,
        may_inherit: bool,
    ) -> Result<Option<Reservation>, Error> {
        if StoppedProcess::of_daemon(self.state).is_some() {
            return Ok(None);
        }
        // If that name is taken, or the daemon did not answer, the agent gets a new one.
        if may_inherit
            && let Some(inherited) = self.name_left_in_pane()
            && let Ok(reservation) = Reservation::new(self.state, Some(inherited), agent)
        {
            return Ok(Some(reservation));
        }
        match Reservation::of_free_name(self.state, stem, agent) {
            Ok(reservation) => Ok(Some(reservation)),
            Err(refusal @ Error::Refused(_)) => Err(refusal),
            Err(error) => {
                tracing::warn!(%error, "no daemon has named an agent in a tmux pane");
                Ok(None)
            }
        }
    }

    /// The name that a restore, or a watcher that was killed, has left for the pane's agent.
    fn name_left_in_pane(&self) -> Option<PaneName> {
        match self.layout.socket.run(&["show-options", "-pqv", "-t", &self.pane_layout.pane, NAME_OPTION]) {
            Ok(name) if !name.is_empty() => Some(name.as_str().into()),
            // A pane that tmux no longer has has no name either.
            Ok(_) | Err(_) => None,
        }
    }

    /// The pane may have moved since the watcher started. If tmux cannot say, the earlier place is the best there is.
    fn present_pane_layout(&self) -> PaneLayout {
        if let Ok(layout) = Layout::read(&self.layout.socket)
            && let Some(present) = layout.pane_layout(&self.pane_layout.pane)
        {
            return present.clone();
        }
        self.pane_layout.clone()
    }
}
