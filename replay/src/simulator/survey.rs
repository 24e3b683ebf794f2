//! What a restore finds out about a pane before it plans, from `status`, the stores and the list of processes.

use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::{Messages, PaneView};

use super::models::Model;
use super::tally::Fault;
use super::truth::{ConversationId, Run, UserId};
use super::world::World;

impl World<'_> {
    pub(super) fn survey(&mut self, user: UserId, view: &PaneView, panes: &[PaneView]) -> Survey {
        let session = view.resumes.clone();
        let conversation = session.as_ref().and_then(|session| self.conversation_of(session));
        let mut survey =
            Survey { pane: view.name.clone(), session, obstacle: None, needs_repair: false, messages: None };

        let host = self.host_with_id(&view.holder).map(|host| &self.hosts[host]);
        if !host.is_some_and(|host| host.has_directory && host.has_launch_record) {
            survey.obstacle = Some(Obstacle::NoLaunchRecord);
            return survey;
        }
        let Some(id) = conversation else { return survey };
        if self.conversations[id].born.is_none() {
            survey.obstacle = Some(Obstacle::MissingConversation);
        } else if self.seems_to_have_writer(id, self.users[user].actor.model, panes) {
            survey.obstacle = Some(Obstacle::Failed("the conversation is open in another process".into()));
        } else if self.strikes(Fault::FailedCount) {
            survey.obstacle = Some(Obstacle::Failed("the transcript cannot be read".into()));
        } else {
            let found = self.conversations[id].count();
            survey.needs_repair = found.hidden > 0;
            survey.messages = Some(Messages { loaded: found.loaded + found.hidden, hidden: 0, ..found });
        }
        survey
    }

    /// The checks of the real survey: open files and locks, `status`, registries, and then command lines and file times.
    fn seems_to_have_writer(&self, id: ConversationId, resumed_as: Model, panes: &[PaneView]) -> bool {
        let conversation = &self.conversations[id];
        let mut agents = self.users.iter().enumerate().filter_map(|(user, state)| {
            let run = state.run.as_ref().filter(|_| state.place.agent == conversation.place.agent)?;
            Some((user, state.actor.model, run))
        });
        match resumed_as {
            // A server that has the conversation open is no second writer for an agent that will use that server.
            Model::CodexOnServer => agents.any(|(_, model, run)| model == Model::Codex && run.opened.contains(&id)),
            _ if panes.iter().any(|pane| pane.running && pane.session.as_ref() == Some(&conversation.session)) => true,
            // The agent or its server holds a lock.
            Model::Codex => self.writers(id).next().is_some(),
            _ => agents.any(|(user, _, run)| match self.claim(user) {
                Some(claim) => claim.session.as_ref() == Some(&conversation.session),
                None => !self.is_accounted_for(user, panes) && self.may_hold(user, run, id),
            }),
        }
    }

    /// Its process runs in a pane of which `status` shows the conversation, or that there is none.
    fn is_accounted_for(&self, user: UserId, panes: &[PaneView]) -> bool {
        let view = panes.iter().find(|view| view.name == self.users[user].pane);
        view.is_some_and(|view| view.running && (view.session.is_some() || view.untouched))
    }

    /// For a process that does not name its conversation.
    fn may_hold(&self, user: UserId, run: &Run, id: ConversationId) -> bool {
        let conversation = &self.conversations[id];
        let can_switch = self.users[user].actor.model.can_switch();
        match &run.command_line.session {
            Some(named) if *named == conversation.session => return true,
            Some(_) if !can_switch => return false,
            _ => {}
        }
        let resumes_unnamed = !run.command_line.fresh && run.command_line.session.is_none();
        let is_born_since = conversation.born >= Some(run.started);
        let is_written_since = can_switch && conversation.modified >= run.started;
        conversation.cwd == run.command_line.cwd && (resumes_unnamed || is_born_since || is_written_since)
    }
}
