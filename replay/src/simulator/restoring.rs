//! The user restores and verifies.

use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::transcript::Messages;
use paneward_engine::{Command, Exit, Input, Report, SessionId};

use super::plan::Seat;
use super::tally::Fault;
use super::truth::UserId;
use super::users::Opening;
use super::world::World;

impl World<'_> {
    /// The daemon answers once it has read all that is on disk.
    fn is_up_to_date(&mut self) -> bool {
        self.look_at_everything();
        let is_told = |user: &super::truth::User| user.holder.as_ref().is_none_or(|it| it.sent == it.reports.len());
        self.daemon.is_alive() && self.engine.is_settled() && self.is_reader_idle() && self.users.iter().all(is_told)
    }

    pub(super) fn verify(&mut self) {
        self.feed(Input::Command(Command::Recount));
        if self.is_up_to_date() && self.engine.is_counted() {
            self.feed(Input::Command(Command::Capture));
            self.feed(Input::Command(Command::Review { panes: Vec::new() }));
        }
    }

    pub(super) fn restore(&mut self, resume_fails: bool) {
        if !self.is_up_to_date() {
            return;
        }
        let surveys: Vec<_> = self.panes().filter_map(|user| self.survey(user)).collect();
        if surveys.is_empty() {
            return;
        }
        self.feed(Input::Command(Command::Restore { surveys, is_dry_run: false }));
        for (user, session) in std::mem::take(&mut self.daemon.planned) {
            self.feed(Input::Command(Command::Relaunch { pane: self.users[user].pane.clone() }));
            self.bring_back(user, session, resume_fails);
        }
    }

    pub(super) fn survey(&self, user: UserId) -> Option<Survey> {
        let view = self.engine.view(&self.users[user].pane).filter(|view| !view.running && self.has_no_holder(user))?;
        let session = view.session.filter(|_| !view.untouched);
        let conversation = session.as_ref().and_then(|session| self.conversation_of(session));
        // A look at the processes finds the writers that the engine does not know of.
        let has_unknown_writer = |id| self.writers(id).any(|writer| self.users[writer].bound != Some(id));
        let obstacle = match conversation {
            Some(id) if self.conversations[id].born.is_none() => Some(Obstacle::MissingConversation),
            Some(id) if has_unknown_writer(id) => Some(Obstacle::Failed("it has a live writer".into())),
            _ => None,
        };
        let messages =
            conversation.map(|id| Messages { loaded: self.conversations[id].messages(), ..Messages::default() });
        Some(Survey { pane: view.name, session, obstacle, needs_repair: false, messages })
    }

    fn bring_back(&mut self, user: UserId, session: Option<SessionId>, resume_fails: bool) {
        let was_shell = self.engine.view(&self.users[user].pane).is_some_and(|view| view.home.is_none());
        let conversation = session.and_then(|session| self.conversation_of(&session));
        if was_shell {
            return self.open_holder(user, 999);
        }
        self.launch(user, conversation.map_or(Opening::Fresh, Opening::Named));
        if !resume_fails || conversation.is_none() {
            return;
        }
        self.tally.fault(Fault::FailedResume);
        // Some agents then start a blank conversation, and others exit.
        if self.users[user].actor.model.names_itself() {
            let blank = self.new_conversation(user, false);
            self.enter(user, blank);
            self.users[user].run.iter_mut().for_each(|run| run.opened = vec![blank]);
        } else if self.users[user].actor.seat != Seat::Shell {
            self.end_run(user);
            self.report_agents_end(user, Report::Exited { exit: Some(Exit::Code(1)), key_age: None, hung_up: false });
        }
    }
}
