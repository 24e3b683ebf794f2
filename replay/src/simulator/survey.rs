//! What a restore finds out about a pane before it plans, from `status`, the stores and the list of processes.

use paneward_engine::restore::{Obstacle, Survey};
use paneward_engine::{Messages, PaneView};

use super::faults::Fault;
use super::models::Model;
use super::truth::{Run, Session, SessionIndex, UserIndex};
use super::world::World;

impl World<'_> {
    /// `view` is what `status` shows of the user's pane, and `views` what it shows of all panes.
    pub(super) fn survey(&mut self, user: UserIndex, view: &PaneView, views: &[PaneView]) -> Survey {
        let mut survey = Survey {
            pane: view.name.clone(),
            session: view.resumes.clone(),
            obstacle: None,
            needs_repair: false,
            messages: None,
        };
        let has_launch_record = match self.find_host(&view.holder) {
            Some(host) => self.hosts[host].has_directory && self.hosts[host].is_launch_saved,
            None => false,
        };
        if !has_launch_record {
            survey.obstacle = Some(Obstacle::NoLaunchRecord);
            return survey;
        }
        let Some(session_id) = &view.resumes else { return survey };
        let Some(session) = self.find_session(session_id) else { return survey };

        let is_recoverable = self.sessions[session].recoverable().is_some();
        if !is_recoverable && self.sessions[session].count_messages().held() == 0 {
            self.check_turns_are_back(user, session);
        }
        if !is_recoverable && !self.sessions[session].exists() {
            survey.obstacle = Some(Obstacle::MissingConversation);
        } else if self.seems_to_have_writer(session, self.users[user].actor.model, views) {
            survey.obstacle = Some(Obstacle::Failed("the conversation is open in another process".into()));
        } else if is_recoverable {
            survey.needs_repair = true;
        } else if self.fault_occurs(Fault::FailedCount) {
            survey.obstacle = Some(Obstacle::Failed("the transcript cannot be read".into()));
        } else {
            // The survey counts the messages as they will be after the repair.
            let found = self.sessions[session].count_messages();
            survey.needs_repair = found.hidden > 0;
            survey.messages = Some(Messages { loaded: found.loaded + found.hidden, hidden: 0, ..found });
        }
        survey
    }

    /// The checks of the real survey: locks, `status`, registries, and then command lines and the times of files.
    fn seems_to_have_writer(&self, index: SessionIndex, resumed_as: Model, views: &[PaneView]) -> bool {
        let session = &self.sessions[index];
        // A server that has the session open is no second writer for an agent that will use that server.
        if resumed_as == Model::CodexOnServer {
            return self.users.iter().any(|user| {
                let has_opened = user.run.as_ref().is_some_and(|run| run.opened.contains(&index));
                user.actor.model == Model::Codex && user.folder.agent == session.folder.agent && has_opened
            });
        }
        if views.iter().any(|view| view.running && view.session.as_ref() == Some(&session.id)) {
            return true;
        }
        // Any Codex that has the session open holds a lock on it, by itself or through its server.
        if resumed_as == Model::Codex {
            return self.writers(index).next().is_some();
        }
        (0..self.users.len()).any(|user| self.may_process_hold(user, session, views))
    }

    fn may_process_hold(&self, user: UserIndex, session: &Session, views: &[PaneView]) -> bool {
        let state = &self.users[user];
        let Some(run) = &state.run else { return false };
        if state.folder.agent != session.folder.agent {
            return false;
        }
        if let Some(claim) = self.claim(user) {
            return claim.session.as_ref() == Some(&session.id);
        }
        // `status` may show which session the process has, or that it has none.
        let view = views.iter().find(|view| view.name == state.pane);
        let is_known = view.is_some_and(|view| view.running && (view.session.is_some() || view.untouched));
        !is_known && may_anonymous_process_hold(run, state.actor.model, session)
    }
}

/// Judges a process that does not name its session, by its command line and the time of its start.
fn may_anonymous_process_hold(run: &Run, model: Model, session: &Session) -> bool {
    let command_line = &run.command_line;
    if let Some(named) = &command_line.session {
        if *named == session.id {
            return true;
        }
        if !model.can_switch() {
            return false;
        }
    }
    let resumes_unnamed = !command_line.fresh && command_line.session.is_none();
    let is_born_since = session.born.is_some_and(|born| born >= run.started);
    let may_have_switched_there = model.can_switch() && session.modified >= run.started;
    session.cwd == command_line.cwd && (resumes_unnamed || is_born_since || may_have_switched_there)
}
