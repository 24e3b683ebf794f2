//! Checks what the engine must have concluded once the faults have stopped.

use paneward_engine::{Outcome, PaneState};

use super::plan::Seat;
use super::truth::{Custody, Line, Run, SessionIndex, UserIndex};
use super::world::World;

impl World<'_> {
    pub(super) fn check_after_faults(&mut self) {
        self.check_running_panes();
        for user in self.pane_users() {
            let Some(session) = self.users[user].current_session() else { continue };
            if self.sessions[session].exists() {
                self.tally.panes += 1;
                if self.users[user].bound == Some(session) {
                    self.tally.panes_bound += 1;
                }
            }
        }
    }

    /// Each pane that could be restored must be back. A review then gives every pane a verdict.
    pub(super) fn check_after_restore(&mut self) {
        for user in self.pane_users() {
            let state = &self.users[user];
            let is_down = state.run.is_none() && state.host.is_none();
            if is_down
                && let Some(lost_work) = &state.lost_work
                && self.is_surely_restorable(user, lost_work.session)
            {
                let session_id = &self.sessions[lost_work.session].id;
                self.fail(format!("not restored: {}, which was in {session_id}", state.pane));
            }
        }
        self.verify();
    }

    pub(super) fn check_after_final_prompts(&mut self) {
        self.check_running_panes();
        self.check_all_links_were_found();
        self.check_all_turns_were_announced();
    }

    pub(super) fn check_engine_is_empty(&mut self) {
        if !self.engine.is_empty() {
            self.fail("state is left over: every pane is closed, and the engine still follows something".into());
        }
    }

    /// Each pane with an agent must be idle and bound to the agent's session, as far as the evidence shows that.
    fn check_running_panes(&mut self) {
        for user in self.pane_users() {
            let state = &self.users[user];
            let Some(run) = &state.run else { continue };
            // The journal may have lost the report of this very agent.
            if run.process.start <= self.journal.lost_steps_at {
                continue;
            }
            let pane = &state.pane;
            let session_id = &self.sessions[run.session].id;
            let is_bound_elsewhere = state.bound.is_some_and(|bound| bound != run.session);
            let shown_state = self.engine.view(pane).map(|view| view.state);

            if state.bound != Some(run.session) && self.is_session_evident(user) {
                self.fail(format!("not bound: {pane}, which is plainly in {session_id}"));
            } else if is_bound_elsewhere && !state.is_fooled && !self.may_move_be_unseen(user, run) {
                self.fail(format!("a stale binding: {pane} has moved to {session_id}"));
            } else if shown_state != Some(PaneState::Idle) && !self.may_seem_busy(user) {
                self.fail(format!("not idle: {pane} is {shown_state:?}"));
            }
        }
    }

    /// Returns true if nothing has shown yet that the agent is no longer in the session to which its pane is bound.
    fn may_move_be_unseen(&self, user: UserIndex, run: &Run) -> bool {
        let state = &self.users[user];
        // A process that names no session may still be loading the one that the pane had.
        let names_no_session = self.claim(user).is_some_and(|claim| claim.session.is_none());
        if names_no_session && state.bound.is_some_and(|bound| state.ever_held.contains(&bound)) {
            return true;
        }
        // Only keys show a return to a session that the process has open.
        let is_adopted = state.actor.seat == Seat::Adopted;
        let may_lack_keys = is_adopted || state.unrecorded_until >= state.moved_at;
        let has_several_open = state.actor.model.keeps_sessions_open() && run.opened.len() > 1;
        if may_lack_keys && has_several_open {
            return true;
        }
        is_adopted && !self.process_names_current_session(user)
    }

    /// Returns true if the pane's log may show a turn that has ended as open, with no report to say otherwise.
    fn may_seem_busy(&self, user: UserIndex) -> bool {
        let state = &self.users[user];
        if state.is_fooled {
            return true;
        }
        if let Some(bound) = state.bound
            && (self.sessions[bound].is_shared || self.sessions[bound].is_damaged)
        {
            return true;
        }
        // A turn that ends before any output may leave no end in the log, and a watcher does not see the Escape key.
        state.actor.seat == Seat::Adopted
            && self.lines.iter().any(|line| line.user == user && line.has_ended() && !line.has_progressed)
    }

    /// Returns true if the engine knew that the pane was in this session, and nothing stands in the way of a resume.
    fn is_surely_restorable(&self, user: UserIndex, session: SessionIndex) -> bool {
        let state = &self.users[user];
        let Some(last_line) = self.lines.iter().rfind(|line| line.user == user) else { return false };
        let was_known = last_line.session == session
            && self.is_since_last_move(last_line)
            && self.is_unambiguous(last_line)
            && state.ever_bound.contains(&session);

        let last_host = self.hosts.iter().rfind(|host| host.user == user);
        let has_launch_record = last_host.is_some_and(|host| host.is_launch_saved);
        let has_messages = self.sessions[session].count_messages().loaded > 0
            || self.sessions[session].messages.iter().any(|message| message.custody == Custody::Promised);

        let may_seem_in_use = self.users.iter().any(|other| {
            let is_anonymous_neighbour =
                other.run.is_some() && other.folder == state.folder && !other.actor.model.names_its_session();
            is_anonymous_neighbour || other.has_open(session) || other.bound == Some(session)
        });
        was_known && has_launch_record && has_messages && !may_seem_in_use
    }

    fn check_all_turns_were_announced(&mut self) {
        let mut failure = None;
        for line in &self.lines {
            let user = &self.users[line.user];
            if !line.has_ended() || user.actor.seat == Seat::Stranger {
                continue;
            }
            self.tally.turns += 1;
            if line.was_announced {
                self.tally.turns_announced += 1;
            }
            if self.lacks_announcements(line.user, line.session) {
                failure =
                    Some(format!("a turn was not announced: {}, in {}", user.pane, self.sessions[line.session].id));
            }
        }
        if let Some(failure) = failure {
            self.fail(failure);
        }
    }

    /// Returns true if fewer of the user's turns in this session were announced than the evidence showed. Announcements
    /// are matched to the earliest turn that fits, so only their number is sure.
    fn lacks_announcements(&self, user: UserIndex, session: SessionIndex) -> bool {
        let has_other_user = self.lines_in(session).any(|line| line.user != user);
        if has_other_user || self.has_doubtful_turns(session, self.users[user].actor.seat) {
            return false;
        }
        let mut announced = 0;
        let mut expected = 0;
        for line in self.lines_in(session) {
            if line.was_announced {
                announced += 1;
            }
            // Among the turns of several runs, one from before the binding may pass for history.
            let is_only_run = self.lines_in(session).all(|other| other.process == line.process);
            if line.has_ended()
                && (line.was_bound || is_only_run)
                && self.is_unambiguous(line)
                && !self.may_seem_to_run_on(line)
            {
                expected += 1;
            }
        }
        announced < expected
    }

    /// Returns true if the turn may have no end in its log and its session was left, so that it may seem to go on.
    fn may_seem_to_run_on(&self, line: &Line) -> bool {
        line.outcome == Some(Outcome::Interrupted) && !line.has_progressed && self.sessions[line.session].was_left
    }
}
