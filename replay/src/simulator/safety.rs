//! Each decision, held against the truth as it is made.

use paneward_engine::verify::Verdict;
use paneward_engine::{Decision, Evidence, Input, Millis, Outcome, SessionId, What};

use super::plan::{Seat, Typing};
use super::truth::{ConversationId, Line, UserId};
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

impl World<'_> {
    pub(super) fn note_what_is_told(&mut self, input: &Input) {
        if let Input::Counted { session, messages: Some(messages) } = input
            && let Some(id) = self.conversation_of(session)
        {
            let is_in_use = self.writers(id).next().is_some();
            let conversation = &mut self.conversations[id];
            conversation.counted = if is_in_use { messages.loaded } else { conversation.counted.max(messages.loaded) };
        }
    }

    pub(super) fn judge(&mut self, decision: &Decision) {
        self.tally.rule(&decision.what);
        self.trace(decision);
        if let Err(broken) = self.invariants.check(decision, self.engine) {
            return self.fail(broken);
        }
        match (&decision.what, decision.pane.as_ref().and_then(|pane| self.user_of(pane))) {
            (What::SessionBound { session, evidence }, Some(user)) => self.judge_binding(user, session, *evidence),
            (What::SessionWithdrawn { .. } | What::AgentLeft { .. } | What::PaneDown { .. }, Some(user)) => {
                self.users[user].bound = None;
            }
            (What::PaneClosed, Some(user)) => (self.users[user].bound, self.users[user].owed) = (None, None),
            (What::TurnEnded { outcome, .. }, Some(user)) => self.judge_turn_end(user, *outcome),
            (What::RestorePlanned { session, .. }, Some(user)) => self.judge_plan(user, session),
            (What::RestoreEnded { verdict: Verdict::Ok } | What::VerifyJudged { verdict: Verdict::Ok }, Some(user)) => {
                self.judge_ok(user);
            }
            (What::LinkFound { sessions, path, count }, _) => self.judge_link(sessions, path, *count),
            (What::LedgerRead { sessions, .. }, _) => self.judge_ledger(sessions),
            _ => {}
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
        if is_in_it || has_held && !(could_fool && evidence <= Evidence::Prompt) {
            return;
        }
        if !could_fool {
            let pane = &self.users[user].pane;
            return self.fail(format!("a wrong binding: {pane} to {session}, by {}", evidence.name()));
        }
        self.tally.fooled += 1;
        (self.users[user].was_fooled, self.conversations[id].was_taken) = (true, true);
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
            Evidence::Assigned => it.was_fooled,
            Evidence::Process | Evidence::Manual => false,
            // What is left of its log may not show a prompt to compare.
            Evidence::Enter | Evidence::Late if conversation.is_damaged => true,
            _ if it.actor.seat == Seat::Adopted => {
                turns().any(|turn| self.is_overlooked(turn)) || conversation.is_misdated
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
        let (from, view) = (&self.conversations[run.conversation], self.engine.view(&it.pane));
        is_open && it.bound != Some(run.conversation)
            || from.is_damaged
            || is_unnamed && from.is_shared
            || view.is_some_and(|view| view.is_restoring || view.obstacle.is_some())
    }

    /// Its author had left by the time that processes were counted, or seemed to be in another conversation.
    fn is_overlooked(&self, line: &Line) -> bool {
        let author = &self.users[line.user];
        let is_unseen = author.actor.seat == Seat::Adopted && !author.was_bound.is_empty();
        is_unseen || author.was_fooled || author.run.as_ref().is_none_or(|run| run.process != line.process)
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
        if it.was_fooled || self.has_doubtful_turns(id, it.actor.seat) {
            return;
        }
        let turns = || self.lines.iter().enumerate().filter(|(_, line)| line.conversation == id);
        let first = turns().rfind(|(_, line)| line.is_announced).map_or(0, |(index, _)| index + 1);
        let has_ended_so = |line: &Line| line.ended == Some(outcome) || line.ended.is_some() && conversation.is_damaged;
        match turns().find(|(index, line)| *index >= first && line.user == user && has_ended_so(line)) {
            Some((index, _)) => self.lines[index].is_announced = true,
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
        has_twins
            || it.was_taken
            || it.is_shared
            || it.is_misdated && (it.is_damaged || seat == Seat::Adopted || has_authors)
            || is_repeated && self.conversations.iter().any(|it| it.is_misdated)
    }

    fn judge_plan(&mut self, user: UserId, session: &Option<SessionId>) {
        let conversation = session.as_ref().and_then(|session| self.conversation_of(session));
        let is_planned = session.is_some() && self.daemon.planned.iter().any(|(_, other)| other == session);
        if is_planned || conversation.is_some_and(|id| self.writers(id).next().is_some()) {
            self.fail(format!("two writers: {} is restored into a conversation in use", self.users[user].pane));
        }
        self.daemon.planned.push((user, session.clone()));
    }

    fn judge_ok(&mut self, user: UserId) {
        let it = &self.users[user];
        let Some((id, run)) = it.owed.zip(it.run.as_ref()) else { return };
        let conversation = &self.conversations[id];
        let has_shrunk = conversation.messages() < conversation.counted && conversation.damaged_at < it.moved_at;
        if run.conversation != id && conversation.messages() > 0 || has_shrunk {
            let is_unseen = it.actor.seat == Seat::Adopted && (!it.was_bound.is_empty() || conversation.is_shared);
            if !(conversation.is_misdated || it.was_fooled || it.has_unrecorded_past || is_unseen) {
                return self.fail(format!("a false OK: {} has lost {}", it.pane, conversation.session));
            }
            self.tally.unknowable_losses += 1;
        }
        self.users[user].owed = None;
    }
}
