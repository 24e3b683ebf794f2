//! What must have been concluded once the faults have stopped.

use paneward_engine::{Outcome, PaneState};

use super::plan::{Ask, Seat, Typing};
use super::safety::{LATE, WINDOW};
use super::truth::{Line, User, UserId};
use super::world::World;

impl World<'_> {
    /// Nothing else in the world could pass for this line's turn, and nothing has hidden it.
    fn is_unambiguous(&self, line: &Line) -> bool {
        let (user, own) = (&self.users[line.user], &self.conversations[line.conversation]);
        if own.is_damaged
            || own.is_misdated
            || own.is_shared
            || own.was_taken
            || user.was_fooled_since(line.entered)
            || user.unrecorded_until >= line.entered
            || line.has_lost_host
            || line.process.start <= self.journal.lost_at
        {
            return false;
        }
        // A process names only its present conversation, and may have been in and out of this one between two looks.
        let may_have_left = own.was_left || own.seemed_left;
        if (user.actor.model.names_itself() || user.has_gone_back) && may_have_left && !line.was_bound {
            return false;
        }
        // Or it may have ended before anybody looked.
        if user.actor.model.names_itself() && line.may_be_read_late && !user.was_bound.contains(&line.conversation) {
            return false;
        }
        // A later turn is dated by its log's last write, which may be too late for the window.
        if self.is_muddled(line) || line.may_be_read_late && !line.was_bound && !self.is_first_turn(line) {
            return false;
        }
        let nearby = |other: &&Line| self.conversations[other.conversation].place == own.place;
        let mut others =
            self.lines.iter().filter(nearby).filter(|it| it.conversation != line.conversation || it.user != line.user);
        let is_in_time = line.began_within(if self.is_first_turn(line) { LATE - 5 } else { WINDOW - 5 });
        match line.ask.typing {
            _ if user.actor.seat == Seat::Adopted || !is_in_time => false,
            Typing::Edited => self.is_first_turn(line) && others.next().is_none(),
            Typing::Plain | Typing::Pasted => {
                let since = || self.lines.iter().filter(|it| it.user == line.user && it.entered >= line.entered);
                others.all(|other| {
                    since().all(|it| it.ask.text != other.ask.text || it.conversation != line.conversation)
                })
            }
        }
    }

    /// Its run has an unrecognisable line that was followed by another before its turn began, or that was queued; or
    /// one that was given up before its turn came.
    fn is_muddled(&self, line: &Line) -> bool {
        let run = || self.lines.iter().filter(|it| it.process == line.process);
        let is_unplaced = |edited: &Line| {
            !edited.began_within(WINDOW)
                || run().filter(|other| (other.entered - edited.entered).abs() <= WINDOW + 1).count() > 1
        };
        let is_last_word = line.ask.text == Ask::telling(line.user).text;
        !is_last_word
            && run().count() > 1
            && run().any(|it| {
                it.began.is_some() && (it.ask.typing == Typing::Edited && is_unplaced(it) || it.ask.delay > LATE)
            })
    }

    /// Its log may show a turn that has ended as open, and no report says otherwise.
    fn may_seem_busy(&self, user: UserId) -> bool {
        let it = &self.users[user];
        let left_no_end = |line: &Line| line.user == user && line.ended.is_some() && !line.has_progressed;
        it.is_fooled
            || it.bound.is_some_and(|id| self.conversations[id].is_shared || self.conversations[id].is_damaged)
            || it.actor.seat == Seat::Adopted && self.lines.iter().any(left_no_end)
    }

    /// It was left with no end on record, so for all that shows it went on unseen.
    fn may_run_on(&self, line: &Line) -> bool {
        line.ended == Some(Outcome::Interrupted)
            && !line.has_progressed
            && self.conversations[line.conversation].was_left
    }

    fn is_since_last_move(&self, line: &Line) -> bool {
        line.entered > self.users[line.user].moved_at
    }

    /// Its process names the conversation that it is in.
    pub(super) fn is_named(&self, user: UserId) -> bool {
        let session = self.users[user].run.as_ref().map(|run| &self.conversations[run.conversation].session);
        self.claim(user).is_some_and(|claim| claim.session.as_ref() == session)
    }

    /// Its evidence leaves no doubt of the conversation that it is in.
    fn is_evident(&self, user: UserId) -> bool {
        let Some(run) = &self.users[user].run else { return false };
        let latest = self.lines.iter().rfind(|line| line.process == run.process && line.began.is_some());
        latest.filter(|line| self.is_since_last_move(line)).is_some_and(|line| {
            // Among several open conversations, a process does not show which one a `/resume` has led to.
            let may_have_gone_back = self.users[user].has_gone_back && run.opened.len() > 1;
            self.is_named(user) && !self.conversations[run.conversation].is_shared && !may_have_gone_back
                || self.is_unambiguous(line)
        })
    }

    fn judge_bindings(&mut self) {
        for user in self.panes() {
            let it = &self.users[user];
            let Some(run) = &it.run else { continue };
            // The journal may have lost the report of this very agent.
            if run.process.start <= self.journal.lost_at {
                continue;
            }
            let (pane, session) = (&it.pane, &self.conversations[run.conversation].session);
            let view = self.engine.view(pane);
            let state = view.as_ref().map(|view| view.state);
            let is_loading = self.claim(user).is_some_and(|claim| claim.session.is_none())
                && it.bound.is_some_and(|id| it.has_held.contains(&id));
            // Only keys show a return to a conversation that the process has open.
            let may_lack_keys = it.actor.seat == Seat::Adopted || it.unrecorded_until >= it.moved_at;
            let has_several_open = it.actor.model.keeps_conversations_open() && run.opened.len() > 1;
            let is_blind = is_loading
                || may_lack_keys && has_several_open
                || it.actor.seat == Seat::Adopted && !self.is_named(user);
            if it.bound != Some(run.conversation) && self.is_evident(user) {
                self.fail(format!("not bound: {pane}, which is plainly in {session}"));
            } else if it.bound.is_some_and(|id| id != run.conversation) && !it.is_fooled && !is_blind {
                self.fail(format!("a stale binding: {pane} has moved to {session}"));
            } else if state != Some(PaneState::Idle) && !self.may_seem_busy(user) {
                self.fail(format!("not idle: {pane} is {state:?}"));
            }
        }
    }

    pub(super) fn judge_at_rest(&mut self) {
        self.judge_bindings();
        for user in self.panes().map(|user| &self.users[user]) {
            if let Some(run) = user.run.as_ref().filter(|run| self.conversations[run.conversation].born.is_some()) {
                self.tally.panes += 1;
                self.tally.panes_bound += u64::from(user.bound == Some(run.conversation));
            }
        }
    }

    pub(super) fn judge_restored(&mut self) {
        for user in self.panes() {
            let it = &self.users[user];
            let Some(owed) = it.owed.as_ref().filter(|_| it.run.is_none() && it.host.is_none()) else { continue };
            let id = owed.conversation;
            let latest = self.lines.iter().rfind(|line| line.user == user);
            let is_known = latest.is_some_and(|line| {
                line.conversation == id && self.is_since_last_move(line) && self.is_unambiguous(line)
            });
            let last_host = self.hosts.iter().rfind(|host| host.user == user);
            let may_seem_to_write =
                |other: &User| other.run.is_some() && other.place == it.place && !other.actor.model.names_itself();
            if is_known
                && !self.users.iter().any(may_seem_to_write)
                && self.conversations[id].count().loaded > 0
                && last_host.is_some_and(|host| host.has_launch_record)
                && it.was_bound.contains(&id)
                && self.writers(id).next().is_none()
                && self.users.iter().all(|other| other.bound != Some(id))
            {
                self.fail(format!("not restored: {}, which was in {}", it.pane, self.conversations[id].session));
            }
        }
        self.verify();
    }

    pub(super) fn judge_at_the_end(&mut self) {
        self.judge_bindings();
        self.judge_links();
        let is_in_a_pane = |line: &&Line| line.ended.is_some() && self.users[line.user].actor.seat != Seat::Stranger;
        let mut missed = None;
        for line in self.lines.iter().filter(is_in_a_pane) {
            self.tally.turns += 1;
            self.tally.turns_announced += u64::from(line.was_announced);
            // Announcements are matched to the earliest turn that fits, so only their number is sure.
            let alike = || self.lines.iter().filter(|it| (it.conversation, it.user) == (line.conversation, line.user));
            let has_one_run = alike().all(|it| it.process == line.process);
            let due = alike()
                .filter(|it| {
                    it.ended.is_some()
                        && self.is_unambiguous(it)
                        && !self.may_run_on(it)
                        && (it.was_bound || has_one_run)
                })
                .count();
            let has_one_author =
                self.lines.iter().all(|it| it.conversation != line.conversation || it.user == line.user);
            if has_one_author
                && !self.has_doubtful_turns(line.conversation, self.users[line.user].actor.seat)
                && alike().filter(|it| it.was_announced).count() < due
            {
                missed = Some((self.users[line.user].pane.clone(), &self.conversations[line.conversation].session));
            }
        }
        if let Some((pane, session)) = missed {
            self.fail(format!("a turn was not announced: {pane}, in {session}"));
        }
    }

    pub(super) fn judge_what_is_left(&mut self) {
        if !self.engine.is_empty() {
            self.fail("state is left over: every pane is closed, and the engine still follows something".into());
        }
    }
}
