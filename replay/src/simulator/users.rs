//! What people do, and what befalls them.

use paneward_engine::{
    Activity, Command, Exit, Input, Key, Millis, Occupancy, Outcome, Process, Report, Secret, Submit, SubmitKind,
    Switch,
};

use super::plan::{Ask, Deed, Seat, Typing, Victim, pick};
use super::reader::Target;
use super::tally::Fault;
use super::truth::{ConversationId, Line, LineId, Run, UserId};
use super::world::{Happening, World};

/// How an agent's command line picks its conversation.
#[derive(Clone, Copy)]
pub(super) enum Opening {
    Fresh,
    Named(ConversationId),
    /// By `--continue`, or in a picker.
    Unnamed(ConversationId),
}

impl World<'_> {
    pub(super) fn act(&mut self, user: UserId, deed: Deed) {
        let run = self.users[user].run.as_ref();
        let (is_ready, is_busy) = run.map_or((false, false), |run| {
            (
                run.activity.is_some(),
                !run.lines.is_empty() || matches!(run.activity, Some(Activity::Working | Activity::Blocked)),
            )
        });
        match deed {
            Deed::Start => self.start_by_hand(user, Opening::Fresh),
            Deed::Resume { pick, is_named } => {
                let opening = if is_named { Opening::Named } else { Opening::Unnamed };
                self.earlier(user, pick).into_iter().for_each(|it| self.start_by_hand(user, opening(it)));
            }
            Deed::Ask(ask) if is_ready => self.ask(user, ask),
            Deed::Interrupt if is_busy => self.interrupt(user),
            Deed::Switch(pick) if is_ready && !is_busy && self.users[user].actor.model.can_switch() => {
                self.switch(user, pick.and_then(|pick| self.earlier(user, pick)));
            }
            Deed::Quit if is_ready && !is_busy => self.quit(user),
            Deed::Ask(_) | Deed::Interrupt | Deed::Switch(_) | Deed::Quit => {}
            Deed::Close => self.feed(Input::Command(Command::Close { pane: self.users[user].pane.clone() })),
            Deed::Restore { resume_fails } => self.restore(resume_fails),
            Deed::Verify => self.verify(),
            Deed::ReadLedger => self.read_ledger(),
            Deed::Kill { victim, steps, away } => self.doom = Some((steps, user, victim, away)),
            Deed::Truncate => self.damage(user, Fault::TruncatedLog),
            Deed::Replace => self.damage(user, Fault::ReplacedLog),
            Deed::ClockJump(span) => {
                self.tally.fault(Fault::ClockJump);
                self.note(|_| format!("The wall clock jumps by {span} ms."));
                self.wall_ahead += span;
                self.conversations.iter_mut().for_each(|it| it.is_misdated |= it.born.is_some());
            }
            Deed::Suspend(span) => self.suspend(span),
        }
    }

    fn earlier(&self, user: UserId, pick: usize) -> Option<ConversationId> {
        let user = &self.users[user];
        let is_offered = |id: &ConversationId| {
            let it = &self.conversations[*id];
            let is_own = user.run.as_ref().is_some_and(|run| run.conversation == *id);
            it.place == user.place && it.cwd == user.cwd && !it.is_child && it.messages() > 0 && !is_own
        };
        let offered: Vec<_> = (0..self.conversations.len()).filter(is_offered).collect();
        offered.get(pick.checked_rem(offered.len())?).copied()
    }

    fn start_by_hand(&mut self, user: UserId, opening: Opening) {
        let it = &self.users[user];
        let has_shell = it.holder.as_ref().is_some_and(|holder| !holder.has_ended);
        // A new pane needs a daemon to name it, and one that is down is left for a restore.
        let can_open = self.daemon.is_alive() && self.engine.view(&it.pane).is_none() && self.has_no_holder(user);
        if it.run.is_none() && (has_shell || can_open || it.actor.seat == Seat::Stranger) {
            self.users[user].owed = None;
            self.launch(user, opening);
        }
    }

    pub(super) fn launch(&mut self, user: UserId, opening: Opening) {
        let process = Process { pid: 1_000 + self.next_serial(), start: self.serial.into() };
        self.open_holder(user, process.pid);
        let conversation = match opening {
            Opening::Fresh => self.new_conversation(user, false),
            Opening::Named(it) | Opening::Unnamed(it) => it,
        };
        let it = &self.users[user];
        let session = matches!(opening, Opening::Named(_)).then(|| self.conversations[conversation].session.clone());
        let (agent, cwd, home) = (it.place.agent, it.cwd.clone(), it.place.home.clone());
        let fresh = matches!(opening, Opening::Fresh);
        self.users[user].run =
            Some(Run { process, conversation, opened: Vec::new(), activity: None, lines: Default::default() });
        self.enter(user, conversation);
        self.report(user, Report::Occupied(Occupancy { agent, process, cwd, home, session, fresh }));
        let start = pick(&mut self.dice, &[1, 30, 300, 1_500]);
        self.after(start, Happening::Ready(user, process));
    }

    pub(super) fn enter(&mut self, user: UserId, conversation: ConversationId) {
        if let Some(run) = &mut self.users[user].run {
            self.conversations[run.conversation].was_left |= run.conversation != conversation;
            run.conversation = conversation;
            run.opened.extend((!run.opened.contains(&conversation)).then_some(conversation));
        }
        self.users[user].moved_at = self.now;
        self.users[user].has_held.insert(conversation);
        self.conversations[conversation].is_shared |= self.writers(conversation).count() > 1;
        self.note(|it| format!("{} is in {}.", it.who(user), it.conversations[conversation].session));
        self.notify(Target::Process(user));
    }

    pub(super) fn writers(&self, conversation: ConversationId) -> impl Iterator<Item = UserId> {
        (0..self.users.len()).filter(move |user| {
            let (run, model) = (self.users[*user].run.as_ref(), self.users[*user].actor.model);
            let has_open = |run: &Run| model.keeps_conversations_open() && run.opened.contains(&conversation);
            run.is_some_and(|run| run.conversation == conversation || has_open(run))
        })
    }

    fn who(&self, user: UserId) -> String {
        let it = &self.users[user];
        if it.actor.seat == Seat::Stranger { format!("Stranger {user}") } else { format!("Pane {}", it.pane) }
    }

    pub(super) fn press(&mut self, user: UserId, key: Key) {
        if self.users[user].actor.seat != Seat::Adopted {
            self.report(user, Report::Key(key));
        }
    }

    fn ask(&mut self, user: UserId, ask: Ask) {
        let Some(run) = &self.users[user].run else { return };
        let (process, conversation, is_idle) = (run.process, run.conversation, run.lines.is_empty());
        let is_anothers_turn = self
            .lines
            .iter()
            .any(|line| line.conversation == conversation && line.user != user && self.is_waiting_or_running(line));
        if run.activity == Some(Activity::Blocked) || is_anothers_turn {
            return;
        }
        let seen = if ask.typing == Typing::Edited { format!("garbled {}", self.serial) } else { ask.text.to_string() };
        let (digest, plain) = (Some(Secret::default().digest_text(seen.as_bytes())), ask.typing == Typing::Plain);
        self.note(|it| format!("{} submits text {}, {:?}.", it.who(user), ask.text, ask.typing));
        self.press(user, Key::Submit(Submit { kind: SubmitKind::Prompt, digest, plain, switch: None }));
        let line = self.note_line(user, process, conversation, ask);
        self.users[user].owed.take_if(|owed| *owed != conversation);
        if is_idle || self.users[user].actor.model.queues() {
            self.users[user].run.iter_mut().for_each(|run| run.lines.push_back(line));
        }
        if is_idle {
            self.say(user, Activity::Working);
            self.after(ask.delay, Happening::Begin(line));
        }
    }

    pub(super) fn note_line(
        &mut self,
        user: UserId,
        process: Process,
        conversation: ConversationId,
        ask: Ask,
    ) -> LineId {
        self.lines.push(Line {
            user,
            process,
            conversation,
            ask,
            entered: self.now,
            was_bound: self.users[user].bound == Some(conversation),
            may_be_read_late: !self.weather.is_empty(),
            began: None,
            has_progressed: false,
            ended: None,
            is_announced: false,
        });
        self.lines.len() - 1
    }

    fn is_waiting_or_running(&self, line: &Line) -> bool {
        self.users[line.user].run.as_ref().is_some_and(|run| run.process == line.process && !run.lines.is_empty())
    }

    fn interrupt(&mut self, user: UserId) {
        let line = self.users[user].run.as_ref().and_then(|run| run.lines.front().copied());
        if let Some(line) = line.filter(|line| self.lines[*line].began.is_some()) {
            self.press(user, Key::Interrupt);
            self.end_turn(line, Outcome::Interrupted);
        }
    }

    fn switch(&mut self, user: UserId, earlier: Option<ConversationId>) {
        let switch = Some(if earlier.is_some() { Switch::ToEarlier } else { Switch::ToEmpty });
        self.press(user, Key::Submit(Submit { kind: SubmitKind::Command, digest: None, plain: false, switch }));
        let conversation = earlier.unwrap_or_else(|| self.new_conversation(user, false));
        self.users[user].has_gone_back |= earlier.is_some();
        if self.hides_switch(user, conversation) {
            self.tally.hidden_switches += 1;
            self.users[user].was_fooled = true;
        }
        self.users[user].owed = None;
        self.enter(user, conversation);
    }

    fn quit(&mut self, user: UserId) {
        self.note(|it| format!("{} quits its agent.", it.who(user)));
        self.end_run(user);
        self.users[user].owed = None;
        let exited = Report::Exited { exit: Some(Exit::Code(0)), key_age: Some(20), hung_up: false };
        self.report_agents_end(user, exited);
    }

    pub(super) fn report_agents_end(&mut self, user: UserId, exited: Report) {
        match self.users[user].actor.seat {
            Seat::Shell => self.report(user, Report::Vacated),
            Seat::Adopted => self.report(user, Report::Left { outlived_by: paneward_engine::SHELL_OUTLIVES }),
            Seat::Pane | Seat::Stranger => self.report(user, exited),
        }
    }

    /// Returns the conversation that it was in.
    pub(super) fn end_run(&mut self, user: UserId) -> Option<ConversationId> {
        let run = self.users[user].run.take()?;
        if let Some(line) = run.lines.front().map(|line| &mut self.lines[*line]).filter(|line| line.began.is_some()) {
            line.ended = Some(Outcome::Interrupted);
        }
        Some(run.conversation)
    }

    pub(super) fn cut_down(&mut self, user: UserId) {
        let conversation = self.end_run(user).filter(|it| self.conversations[*it].born.is_some());
        self.users[user].owed = self.users[user].owed.or(conversation);
    }

    pub(super) fn hang_up(&mut self, user: UserId) {
        self.cut_down(user);
        self.report(user, Report::Exited { exit: Some(Exit::Code(0)), key_age: Some(100), hung_up: true });
    }

    pub(super) fn kill(&mut self, user: UserId, victim: Victim, away: Millis) {
        self.note(|it| format!("{}: {victim:?} dies.", it.who(user)));
        let everyone = 0..self.users.len();
        match victim {
            Victim::Agent if self.users[user].run.is_some() => {
                self.tally.fault(Fault::AgentDeath);
                self.cut_down(user);
                // With its shell alive, the pane is a shell again.
                if self.users[user].actor.seat != Seat::Pane {
                    self.users[user].owed = None;
                }
                let exited = Report::Exited { exit: Some(Exit::Signal(9)), key_age: None, hung_up: false };
                self.report_agents_end(user, exited);
            }
            Victim::Agent => {}
            Victim::Holder => {
                self.tally.fault(Fault::HolderDeath);
                self.lose_holder(user);
            }
            Victim::Daemon => self.kill_daemon(Fault::DaemonDeath, away),
            Victim::Machine => {
                self.kill_daemon(Fault::MachineDeath, away);
                everyone.for_each(|user| self.lose_holder(user));
            }
            Victim::Shutdown => {
                self.kill_daemon(Fault::Shutdown, away);
                everyone.for_each(|user| self.hang_up(user));
            }
        }
    }

    fn damage(&mut self, user: UserId, fault: Fault) {
        let it = &self.users[user];
        let conversation = it.run.as_ref().map(|run| run.conversation).or(it.owed);
        let Some(id) = conversation.filter(|id| self.conversations[*id].messages() > 0) else { return };
        self.tally.fault(fault);
        self.note(|it| format!("{}: {fault:?}.", it.conversations[id].session));
        let conversation = &mut self.conversations[id];
        if fault == Fault::TruncatedLog {
            conversation.records.truncate(conversation.records.len() / 2);
        }
        // A reader notices either by the bytes before its offset.
        (conversation.inode, conversation.is_damaged, conversation.damaged_at) =
            (conversation.inode + 1, true, self.now);
        self.append(id, Vec::new());
    }
}
