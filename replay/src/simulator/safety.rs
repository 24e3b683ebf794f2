//! Each decision, held against the truth as it is made.

use paneward_engine::verify::Verdict;
use paneward_engine::{Decision, Evidence, Millis, Outcome, SessionId, Time, What};

use super::models::Model;
use super::plan::{Seat, Typing};
use super::truth::{ConversationId, Line, User, UserId};
use super::world::World;

/// The documented windows, restated so that a change to the engine's shows here.
pub(super) const EARLY: Millis = 250;
pub(super) const WINDOW: Millis = 2_000;
pub(super) const LATE: Millis = 30_000;

impl Line {
    pub(super) fn began_within(&self, span: Millis) -> bool {
        self.began.is_some_and(|began| began - self.entered <= span)
    }
}

impl User {
    pub(super) fn was_fooled_since(&self, time: Time) -> bool {
        self.is_fooled || self.fooled_until >= time
    }
}

impl World<'_> {
    pub(super) fn judge(&mut self, decision: &Decision) {
        self.tally.decision(decision);
        if let Err(broken) = self.invariants.check(decision, self.engine) {
            return self.fail(broken);
        }
        match (&decision.what, decision.pane.as_ref().and_then(|pane| self.user_of(pane))) {
            (What::SessionBound { session, evidence }, Some(user)) => self.judge_binding(user, session, *evidence),
            (
                What::SessionWithdrawn { .. } | What::AgentLeft { .. } | What::PaneDown { .. } | What::PaneClosed,
                Some(user),
            ) => self.users[user].bound = None,
            (What::TurnEnded { outcome, .. }, Some(user)) => self.judge_turn_end(user, *outcome),
            (What::RestorePlanned { session, .. }, Some(user)) => self.judge_plan(user, session),
            (What::RestoreEnded { verdict }, Some(user)) => self.judge_verdict(user, *verdict, true),
            (What::VerifyJudged { verdict }, Some(user)) => {
                self.reviewed.push(user);
                self.judge_verdict(user, *verdict, false);
            }
            (What::VerifyJudged { verdict }, None) if *verdict != Verdict::Ok => self.note_renamed_pane(decision),
            (What::VerifyDone { .. }, _) => self.judge_review(),
            (What::SendTaken { .. }, Some(user)) => self.judge_send_taken(user),
            (What::SendFailed { .. }, Some(user)) => drop(self.answer_sender(user)),
            (What::LinkFound { sessions, path, count }, _) => self.judge_link(sessions, path, *count),
            (What::LedgerRead { sessions, .. }, _) => self.judge_ledger(sessions),
            _ => {}
        }
    }

    /// A pane that was found only in its record may be reported under another name.
    fn note_renamed_pane(&mut self, decision: &Decision) {
        let holder = decision.pane.as_ref().and_then(|pane| self.engine.holder_of(pane));
        if let Some(host) = holder.and_then(|holder| self.host_with_id(holder)) {
            let user = self.hosts[host].user;
            self.reviewed.push(user);
            self.users[user].knows_of_loss = true;
        }
    }

    fn judge_binding(&mut self, user: UserId, session: &SessionId, evidence: Evidence) {
        let Some(id) = self.conversation_of(session) else { return self.fail(format!("no such session: {session}")) };
        self.tally.bindings += 1;
        let it = &mut self.users[user];
        if it.bound.replace(id) == Some(id) {
            return;
        }
        it.was_bound.insert(id);
        let (is_in_it, has_held) =
            (it.run.as_ref().is_some_and(|run| run.conversation == id), it.has_held.contains(&id));
        let could_fool = self.could_fool(user, id, evidence);
        if is_in_it && std::mem::take(&mut self.users[user].is_fooled) {
            self.users[user].fooled_until = self.now;
        }
        // It is there now, but what seemed to answer its line was somebody else's turn.
        let has_own_turn = self.lines.iter().any(|line| line.user == user && line.conversation == id);
        self.conversations[id].was_taken |= is_in_it && could_fool && evidence.is_inferred() && !has_own_turn;
        // A pane that has left a conversation seems to be there still while somebody else works in it.
        if has_held && !is_in_it && self.writers(id).any(|writer| writer != user) {
            self.users[user].is_fooled = true;
        }
        if is_in_it || has_held && !(could_fool && evidence <= Evidence::Prompt) {
            return;
        }
        if !could_fool {
            let pane = &self.users[user].pane;
            return self.fail(format!("a wrong binding: {pane} to {session}, by {}", evidence.name()));
        }
        self.tally.fooled += 1;
        (self.users[user].is_fooled, self.conversations[id].was_taken) = (true, true);
    }

    /// Whether all that could be seen fitted this pane's being in a conversation that it is not in.
    fn could_fool(&self, user: UserId, id: ConversationId, evidence: Evidence) -> bool {
        let (it, conversation) = (&self.users[user], &self.conversations[id]);
        if conversation.is_child || conversation.place != it.place || conversation.cwd != it.cwd {
            return false;
        }
        let turns = || self.lines.iter().filter(|turn| turn.conversation == id && turn.began.is_some());
        let passes_for = |line: &Line, turn: &Line| {
            let is_same_text = line.ask.typing != Typing::Edited && line.ask.text == turn.ask.text;
            // A turn that is read late has only the time of the log's last write.
            let is_undated =
                !self.is_first_turn(turn) && conversation.modified - self.wall_ahead >= line.entered - EARLY;
            let is_in_time = turn.began >= Some(line.entered - EARLY - 5) || is_undated || conversation.is_misdated;
            line.conversation != id
                && is_in_time
                && (is_same_text || evidence != Evidence::Prompt && line.ask.typing != Typing::Plain)
        };
        let mut lines = self.lines.iter().filter(|line| line.user == user && !self.shows_itself(line));
        match evidence {
            Evidence::Assigned => it.is_fooled,
            Evidence::Process | Evidence::Manual => false,
            // What is left of its log may not show a prompt to compare.
            Evidence::Enter | Evidence::Late if conversation.is_damaged => true,
            // The lines that would have ruled it out may be among the lost steps.
            Evidence::Enter | Evidence::Late if self.journal.has_lost_steps => true,
            _ if it.actor.seat == Seat::Adopted => {
                turns().any(|turn| self.is_overlooked(turn))
                    || conversation.is_misdated
                    || evidence == Evidence::Prompt && lines.any(|line| turns().any(|turn| passes_for(line, turn)))
            }
            _ => lines.any(|line| turns().any(|turn| passes_for(line, turn))),
        }
    }

    /// Its process will go on naming the conversation that it leaves, which has yet to be seen; or a damaged or shared log
    /// shows it in mid-turn, where such a command may be refused; or its restore is unproven, and may be taken back.
    pub(super) fn hides_switch(&self, user: UserId, to: ConversationId) -> bool {
        let (it, Some(run)) = (&self.users[user], &self.users[user].run) else { return false };
        let is_open = it.actor.model.keeps_conversations_open() && run.opened.contains(&to);
        let is_unnamed = is_open || !it.actor.model.names_itself();
        let from = &self.conversations[run.conversation];
        is_open && it.bound != Some(run.conversation)
            || from.is_damaged
            || is_unnamed && from.is_shared
            || it.is_unconfirmed
            || it.host.is_none()
    }

    /// Its author had left by the time that processes were counted, or seemed to be in another conversation.
    fn is_overlooked(&self, line: &Line) -> bool {
        let author = &self.users[line.user];
        let is_unseen = author.actor.seat == Seat::Adopted && !author.was_bound.is_empty();
        is_unseen
            || line.has_lost_host
            || author.was_fooled_since(line.entered)
            || author.host.is_none() && author.actor.seat != Seat::Stranger
            || author.run.as_ref().is_none_or(|run| run.process != line.process)
    }

    pub(super) fn is_first_turn(&self, line: &Line) -> bool {
        !self
            .lines
            .iter()
            .any(|other| other.conversation == line.conversation && other.began.is_some_and(|it| Some(it) < line.began))
    }

    /// Its own turn was there to be seen when its window closed.
    fn shows_itself(&self, line: &Line) -> bool {
        let own = &self.conversations[line.conversation];
        let is_known = line.ask.typing != Typing::Edited || self.is_first_turn(line);
        line.began_within(WINDOW - 5)
            && is_known
            && !(own.is_damaged || own.is_misdated || own.is_shared || own.was_taken)
    }

    /// It must be the end of a turn that has ended so, in the bound conversation, after the last that was announced.
    fn judge_turn_end(&mut self, user: UserId, outcome: Outcome) {
        let it = &self.users[user];
        let Some(id) = it.bound else { return self.fail(format!("an invented turn end: {} is not bound", it.pane)) };
        let conversation = &self.conversations[id];
        let turns = || self.lines.iter().enumerate().filter(|(_, line)| line.conversation == id);
        let has_lost_steps =
            self.journal.has_lost_steps && turns().any(|(_, line)| line.entered <= it.unrecorded_until);
        if it.is_fooled || has_lost_steps || self.has_doubtful_turns(id, it.actor.seat) {
            let fits = |line: &Line| line.user == user && line.ended == Some(outcome) && !line.was_announced;
            match turns().find(|(_, line)| fits(line)) {
                Some((index, _)) => self.lines[index].was_announced = true,
                None => self.tally.turns_misattributed += 1,
            }
            return;
        }
        let first = turns().rfind(|(_, line)| line.is_announced).map_or(0, |(index, _)| index + 1);
        let has_ended_so = |line: &Line| line.ended == Some(outcome) || line.ended.is_some() && conversation.is_damaged;
        match turns().find(|(index, line)| *index >= first && line.user == user && has_ended_so(line)) {
            Some((index, _)) => {
                self.lines[index].is_announced = true;
                self.lines[index].was_announced = true;
            }
            None if outcome == Outcome::Interrupted && turns().any(|(_, line)| line.has_lost_host) => {
                self.tally.turns_ended_with_host += 1;
            }
            None => self.fail(format!("an invented or repeated turn end: {}, {}", it.pane, outcome.name())),
        }
    }

    /// Nothing shows whose its turns are, or which of them are new.
    pub(super) fn has_doubtful_turns(&self, id: ConversationId, seat: Seat) -> bool {
        let (it, lines) = (&self.conversations[id], || self.lines.iter().filter(|line| line.conversation == id));
        let passes_for = |one: &Line, other: &Line| {
            (one.ask.text == other.ask.text
                || one.ask.typing != Typing::Plain && one.began.is_none() && one.user != other.user)
                && one.entered < other.entered
                && (it.is_damaged || one.user != other.user)
        };
        let has_authors = lines().any(|one| lines().any(|other| one.process != other.process));
        let is_repeated = lines()
            .any(|one| self.lines.iter().any(|other| other.ask.text == one.ask.text && other.entered != one.entered));
        let has_twins = lines().any(|one| lines().any(|other| passes_for(one, other)));
        // Without keys, nothing but its time ties a turn to the agent's report that it is working.
        let has_other_author = lines().any(|one| lines().any(|other| one.user != other.user));
        // A line that steered a turn may pass for that turn's own when the log is read anew.
        let has_line_without_turn = lines().any(|line| line.began.is_none() && line.ask.typing == Typing::Pasted);
        has_twins
            || it.is_damaged && has_line_without_turn
            || it.seemed_left && self.daemon.starts > 1
            || seat == Seat::Adopted && has_other_author
            || it.was_taken
            || it.is_shared
            || it.is_misdated && (it.is_damaged || seat == Seat::Adopted || has_authors)
            || is_repeated && self.conversations.iter().any(|it| it.is_misdated)
    }

    fn judge_plan(&mut self, user: UserId, session: &Option<SessionId>) {
        let is_planned = session.is_some() && self.daemon.planned.iter().any(|(_, other)| other == session);
        self.daemon.planned.push((user, session.clone()));
        let Some(id) = session.as_ref().and_then(|session| self.conversation_of(session)) else { return };

        // Agents on one server have one writer between them.
        let is_on_server = |user: UserId| self.users[user].actor.model == Model::CodexOnServer;
        let others: Vec<_> = self.writers(id).filter(|other| !(is_on_server(user) && is_on_server(*other))).collect();
        if is_planned || others.iter().any(|other| self.is_plainly_in(*other, id)) {
            self.fail(format!("two writers: {} is restored into a conversation in use", self.users[user].pane));
        } else if !others.is_empty() {
            self.tally.unseen_second_writers += 1;
        }
    }

    /// Its process or its command line names the conversation, or it runs in no pane and has written there.
    fn is_plainly_in(&self, user: UserId, id: ConversationId) -> bool {
        let Some(run) = &self.users[user].run else { return false };
        let conversation = &self.conversations[id];
        let is_own_turn = |line: &Line| line.process == run.process && line.conversation == id && line.began.is_some();
        let is_outside = self.users[user].actor.seat == Seat::Stranger;
        self.is_named(user) && run.conversation == id
            || is_outside && run.command_line.session.as_ref() == Some(&conversation.session)
            || is_outside && !conversation.is_misdated && self.lines.iter().any(is_own_turn)
    }
}
