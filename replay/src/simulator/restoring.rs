//! The `restore` and `verify` commands.

use paneward_engine::{Command, Exit, Input, Millis, PaneView, SessionId};

use super::agents::Launch;
use super::faults::Fault;
use super::hosts::Host;
use super::plan::{Action, Seat};
use super::schedule::Task;
use super::truth::UserIndex;
use super::world::World;

/// The user verifies this long after a restore.
const VERIFIES_AFTER: Millis = 3_000;
/// The pid of a shell that a restore starts without an agent.
const SHELL_PID: u32 = 999;

/// Whether the agents that a restore launches manage to open their sessions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resume {
    Works,
    Fails,
}

/// A pane that the engine has planned to bring back.
pub(super) struct PlannedLaunch {
    pub user: UserIndex,
    pub session_id: Option<SessionId>,
}

impl World<'_> {
    /// The daemon answers a command once it has read all that is on disk. Returns false if it has not got that far.
    fn catch_up(&mut self) -> bool {
        self.reread_everything();
        self.daemon.is_alive()
            && self.shutdown_length.is_none()
            && self.engine.is_settled()
            && self.daemon.reader.is_idle()
            && self.hosts.iter().all(Host::has_sent_everything)
    }

    pub(super) fn verify(&mut self) {
        if !self.daemon.is_alive() {
            return;
        }
        let asked_daemon = self.daemon.number;
        self.feed(Input::Command(Command::Recount));
        let has_caught_up = self.catch_up();
        if has_caught_up && self.engine.is_counted() && self.daemon.is_still(asked_daemon) {
            self.feed(Input::Command(Command::Capture));
            self.feed(Input::Command(Command::Review { panes: Vec::new() }));
        }
    }

    pub(super) fn restore(&mut self, resume: Resume) {
        let has_caught_up = self.catch_up();
        if !has_caught_up || self.is_disk_full() {
            return;
        }
        let views = self.engine.views();
        let mut surveys = Vec::new();
        for view in views.iter().filter(|view| !view.running) {
            let Some(user) = self.find_user(&view.name) else { continue };
            // A host that has only lost its connection reports its pane again by itself.
            if self.are_hosts_finished(user) && self.users[user].run.is_none() {
                surveys.push(self.survey(user, view, &views));
            }
        }
        let is_any_work_lost = self.users.iter().any(|user| user.lost_work.is_some());
        if is_any_work_lost || !surveys.is_empty() {
            self.schedule(VERIFIES_AFTER, Task::Act(0, Action::Verify));
        }
        if surveys.is_empty() {
            return;
        }

        self.feed(Input::Command(Command::Restore { surveys, is_dry_run: false }));
        for planned in std::mem::take(&mut self.daemon.planned_launches) {
            self.relaunch(planned, &views, resume);
        }
    }

    /// `views` is what `status` showed before the restore.
    fn relaunch(&mut self, planned: PlannedLaunch, views: &[PaneView], resume: Resume) {
        let user = planned.user;
        let session = planned.session_id.and_then(|session_id| self.find_session(&session_id));
        if let Some(session) = session {
            self.recover_transcript(session);
            if self.sessions[session].count_messages().hidden > 0 {
                self.repair_transcript(session);
            }
            self.check_turns_are_back(user, session);
        }
        self.feed(Input::Command(Command::Relaunch { pane: self.users[user].pane.clone() }));

        let had_no_agent = views.iter().any(|view| view.name == self.users[user].pane && view.home.is_none());
        if had_no_agent {
            self.start_host(user, SHELL_PID);
            return;
        }
        let is_foreign = session.is_some_and(|session| !self.users[user].ever_held.contains(&session));
        self.launch_agent(user, session.map_or(Launch::Fresh, Launch::ResumeById));
        self.users[user].has_unconfirmed_restore = true;
        if let Some(run) = &mut self.users[user].run {
            run.is_in_foreign_session = is_foreign;
        }
        if resume == Resume::Fails && session.is_some() {
            self.fail_to_resume(user);
        }
    }

    /// Some agents start a blank session when they cannot resume, and others exit.
    fn fail_to_resume(&mut self, user: UserIndex) {
        self.tally.count_fault(Fault::FailedResume);
        if self.users[user].actor.model.names_its_session() {
            let blank = self.new_session(user);
            self.enter_session(user, blank);
            if let Some(run) = &mut self.users[user].run {
                run.opened = vec![blank];
            }
        } else if self.users[user].actor.seat != Seat::Shell {
            self.end_run(user);
            self.report_agent_exit(user, Exit::Code(1));
        }
    }
}
