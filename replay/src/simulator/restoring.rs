//! The user restores and verifies.

use paneward_engine::{Command, Exit, Input, Millis, SessionId};

use super::hosts::Host;
use super::plan::{Act, Deed, Seat};
use super::tally::Fault;
use super::truth::UserId;
use super::users::Opening;
use super::world::{Happening, World};

/// The user verifies this long after a restore.
const VERIFIES_AFTER: Millis = 3_000;

impl World<'_> {
    /// The daemon answers once it has read all that is on disk.
    fn is_up_to_date(&mut self) -> bool {
        self.look_at_everything();
        self.daemon.is_alive()
            && self.shutdown_lasts.is_none()
            && self.engine.is_settled()
            && self.is_reader_idle()
            && self.hosts.iter().all(Host::has_sent_everything)
    }

    pub(super) fn verify(&mut self) {
        let asked_of = self.daemon.starts;
        if !self.daemon.is_alive() {
            return;
        }
        self.feed(Input::Command(Command::Recount));
        if self.is_up_to_date() && self.engine.is_counted() && self.daemon.is(asked_of) {
            self.feed(Input::Command(Command::Capture));
            self.feed(Input::Command(Command::Review { panes: Vec::new() }));
        }
    }

    pub(super) fn restore(&mut self, resume_fails: bool) {
        if !self.is_up_to_date() || self.is_disk_full() {
            return;
        }
        let panes = self.engine.views();
        let mut surveys = Vec::new();
        for view in panes.iter().filter(|view| !view.running) {
            let Some(user) = self.user_of(&view.name) else { continue };
            // A host that has only lost its connection reports its pane again by itself.
            if self.has_no_host(user) && self.users[user].run.is_none() {
                surveys.push(self.survey(user, view, &panes));
            }
        }
        let is_owed = self.users.iter().any(|user| user.owed.is_some());
        if is_owed || !surveys.is_empty() {
            self.after(VERIFIES_AFTER, Happening::Act(Act { at: 0, actor: 0, deed: Deed::Verify }));
        }
        if surveys.is_empty() {
            return;
        }
        self.feed(Input::Command(Command::Restore { surveys, is_dry_run: false }));
        for (user, session) in std::mem::take(&mut self.daemon.planned) {
            let is_shell = panes.iter().any(|view| view.name == self.users[user].pane && view.home.is_none());
            self.bring_back(user, session, is_shell, resume_fails);
        }
    }

    fn bring_back(&mut self, user: UserId, session: Option<SessionId>, is_shell: bool, resume_fails: bool) {
        let conversation = session.and_then(|session| self.conversation_of(&session));
        if let Some(id) = conversation.filter(|id| self.conversations[*id].count().hidden > 0) {
            self.repair(id);
        }
        self.feed(Input::Command(Command::Relaunch { pane: self.users[user].pane.clone() }));
        if is_shell {
            return self.open_host(user, 999);
        }
        let is_foreign = conversation.is_some_and(|id| !self.users[user].has_held.contains(&id));
        self.launch(user, conversation.map_or(Opening::Fresh, Opening::Named));
        self.users[user].is_unconfirmed = true;
        if let Some(run) = &mut self.users[user].run {
            run.is_in_foreign_conversation = is_foreign;
        }
        if resume_fails && conversation.is_some() {
            self.fail_to_resume(user);
        }
    }

    /// Some agents then start a blank conversation, and others exit.
    fn fail_to_resume(&mut self, user: UserId) {
        self.tally.fault(Fault::FailedResume);
        if self.users[user].actor.model.names_itself() {
            let blank = self.new_conversation(user, false);
            self.enter(user, blank);
            if let Some(run) = &mut self.users[user].run {
                run.opened = vec![blank];
            }
        } else if self.users[user].actor.seat != Seat::Shell {
            self.end_run(user);
            self.report_agents_end(user, Exit::Code(1));
        }
    }
}
