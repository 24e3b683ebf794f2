//! What each pane is owed, and each verdict held against that.
//!
//! Only the world decides what is owed. Nothing here reads the engine's state, or what the engine was told.

use paneward_engine::verify::Verdict;
use paneward_engine::{Millis, Time};

use super::plan::Seat;
use super::truth::{ConversationId, Owed, User, UserId};
use super::world::World;

/// An idle agent that ends in a live terminal is owed if that terminal dies within this time.
const SLOWEST_SHUTDOWN: Millis = 120_000;
/// A verdict rests on a read that is up to this old, so it is not held against a later change.
const READ_TO_VERDICT: Millis = 6;

/// How a pane falls short of what it had.
#[derive(Clone, Copy)]
pub(super) enum Loss {
    NoAgent(ConversationId),
    OtherConversation(ConversationId),
    Messages(ConversationId),
    ForeignConversation(ConversationId),
}

impl World<'_> {
    /// Ends the agent against its user's will, so that the pane is owed what it had.
    pub(super) fn cut_down(&mut self, user: UserId) {
        let Some(run) = self.end_run(user) else { return };
        let user = &mut self.users[user];
        if user.is_closing || user.actor.seat == Seat::Stranger {
            return;
        }
        match &mut user.owed {
            Some(owed) if owed.conversation == run.conversation => owed.messages.extend(run.had),
            Some(_) => {}
            // It has stored nothing, or has not got as far as loading a conversation.
            None if self.conversations[run.conversation].born.is_none() || run.activity.is_none() => {}
            None => {
                user.owed = Some(Owed {
                    conversation: run.conversation,
                    messages: run.had,
                    if_host_dies_before: None,
                    was_only_opened: user.has_only_opened,
                    was_opening_seen: user.was_opening_seen,
                });
            }
        }
    }

    /// An agent that ends in a live terminal may have been quit, unless it was in mid-turn.
    pub(super) fn cut_down_in_live_terminal(&mut self, user: UserId) {
        let current = self.users[user].run.as_ref().and_then(|run| run.lines.front());
        let is_in_turn = current.is_some_and(|line| self.lines[*line].began.is_some());
        self.cut_down(user);
        if let Some(owed) = self.users[user].owed.as_mut().filter(|_| !is_in_turn) {
            owed.if_host_dies_before = Some(self.now + SLOWEST_SHUTDOWN);
        }
    }

    pub(super) fn note_death_of_terminal(&mut self, user: UserId) {
        let Some(owed) = &mut self.users[user].owed else { return };
        if owed.if_host_dies_before.take().is_some_and(|time| time <= self.now) {
            self.users[user].owed = None;
        }
    }

    /// A user who has been told of a loss, and works on in the pane, accepts it.
    pub(super) fn accept_known_loss(&mut self, user: UserId) {
        let user = &mut self.users[user];
        if !std::mem::take(&mut user.knows_of_loss) {
            return;
        }
        user.owed = None;
        if let Some(run) = &mut user.run {
            run.is_in_foreign_conversation = false;
            if !user.actor.model.saves_history_whole() {
                run.had.retain(|message| self.conversations[run.conversation].accounts_for(*message));
            }
        }
    }

    fn loss(&self, user: UserId) -> Option<Loss> {
        let user = &self.users[user];
        if let Some(owed) = user.owed.as_ref().filter(|owed| owed.if_host_dies_before.is_none()) {
            let Some(run) = &user.run else { return Some(Loss::NoAgent(owed.conversation)) };
            if run.conversation != owed.conversation {
                return Some(Loss::OtherConversation(owed.conversation));
            }
            if !self.conversations[owed.conversation].accounts_for_all(&owed.messages) {
                return Some(Loss::Messages(owed.conversation));
            }
        }
        let run = user.run.as_ref()?;
        if run.is_in_foreign_conversation {
            return Some(Loss::ForeignConversation(run.conversation));
        }
        let is_whole = self.conversations[run.conversation].accounts_for_all(&run.had);
        (!is_whole).then_some(Loss::Messages(run.conversation))
    }

    fn has_just_changed(&self, id: ConversationId) -> bool {
        self.now - self.conversations[id].messages_changed_at <= READ_TO_VERDICT
    }

    pub(super) fn judge_verdict(&mut self, user: UserId, verdict: Verdict, ends_restore: bool) {
        let loss = self.loss(user);
        if verdict == Verdict::HistoryLost {
            self.judge_alarm(user);
        }
        if ends_restore {
            self.tally.verdicts += 1;
        }
        let has_news_in_flight = self.hosts.iter().any(|host| host.user == user && !host.has_sent_everything());
        match loss {
            // The agent has died since the look that this verdict rests on, and a later review will say so.
            Some(Loss::NoAgent(_)) if ends_restore && has_news_in_flight => {}
            Some(Loss::Messages(id)) if self.has_just_changed(id) => {}
            // The end of a restore says what came back, and a later review judges what has been done there since.
            Some(Loss::Messages(_)) if ends_restore && self.users[user].owed.is_none() => {}
            Some(loss) if verdict == Verdict::Ok => self.judge_false_ok(user, loss),
            Some(_) => self.users[user].knows_of_loss = true,
            None => self.judge_whole_pane(user, verdict, ends_restore),
        }
    }

    fn judge_whole_pane(&mut self, user: UserId, verdict: Verdict, ends_restore: bool) {
        let is_back = self.users[user].run.is_some() && self.users[user].owed.is_some();
        if is_back && ends_restore {
            self.tally.back_whole += 1;
            self.tally.back_whole_and_ok += u64::from(verdict == Verdict::Ok);
        }
        if verdict == Verdict::Ok {
            self.users[user].is_unconfirmed = false;
            if is_back {
                self.users[user].owed = None;
            }
        } else if self.must_be_ok(user) {
            let pane = &self.users[user].pane;
            self.fail(format!("a false alarm in a calm world: {pane} is {}", verdict.name()));
        }
    }

    /// Nothing has gone wrong but a clean outage, and its process has always named the one conversation that it is in.
    fn must_be_ok(&self, user: UserId) -> bool {
        let is_plain = |user: &User| {
            let has_several_open = user.actor.model.keeps_conversations_open() && user.has_held.len() > 1;
            user.actor.seat != Seat::Stranger
                && user.actor.model.names_itself()
                && !(has_several_open && (user.actor.seat == Seat::Adopted || user.has_gone_back))
                && !user.has_held.iter().any(|id| self.conversations[*id].is_shared)
        };
        let state = &self.users[user];
        // Without keys, or with several conversations open, what a neighbour has written may be a rival.
        let may_have_rivals = state.actor.seat == Seat::Adopted
            || state.actor.model.keeps_conversations_open() && state.has_held.len() > 1;
        let mut neighbours = self.users.iter().filter(|other| other.place == state.place && other.cwd == state.cwd);
        self.is_in_last_outage
            && state.run.is_some()
            && is_plain(state)
            && (!may_have_rivals || neighbours.all(is_plain))
    }

    fn judge_alarm(&mut self, user: UserId) {
        let user = &self.users[user];
        let mut conversations = user.has_held.union(&user.was_bound);
        // An agent may have put back from memory what was missing when the pane came back.
        let was_mended = |id: ConversationId| {
            user.actor.model.saves_history_whole() && self.conversations[id].messages_changed_at > Time::default()
        };
        if !conversations
            .any(|id| self.conversations[*id].lacks_messages() || self.has_just_changed(*id) || was_mended(*id))
        {
            self.fail(format!("a false alarm: {} is HISTORY LOST, and nothing is missing", user.pane));
        }
    }

    fn judge_false_ok(&mut self, user: UserId, loss: Loss) {
        let (id, what) = match loss {
            Loss::NoAgent(id) => (id, "of a pane without its agent"),
            Loss::OtherConversation(id) => (id, "in another conversation"),
            Loss::ForeignConversation(id) => (id, "in somebody else's conversation"),
            Loss::Messages(id) => (id, "with messages missing"),
        };
        let failure = format!("a false OK {what}: {}, {}", self.users[user].pane, self.conversations[id].session);
        let Some(excuse) = self.excuse(user, loss) else { return self.fail(failure) };

        self.note(|_| format!("Excused as {}: {failure}.", excuse.name()));
        *self.tally.false_oks.entry(excuse).or_default() += 1;
        // The same loss is counted once.
        self.users[user].knows_of_loss = true;
        self.accept_known_loss(user);
    }

    /// A review of all panes has ended. One that is owed its work must have had a verdict in it.
    pub(super) fn judge_review(&mut self) {
        let reviewed = std::mem::take(&mut self.reviewed);
        for user in self.panes().filter(|user| !reviewed.contains(user)) {
            if let Some(Loss::NoAgent(id)) = self.loss(user) {
                let (pane, session) = (&self.users[user].pane, &self.conversations[id].session);
                self.fail(format!("a false OK by omission: {pane}, which was in {session}, has vanished"));
            }
        }
    }
}
