//! What people do, and what befalls them.

use paneward_engine::{
    Activity, Command, Exit, Input, Key, Millis, Occupancy, Outcome, Process, Report, Secret, Submit, SubmitKind,
    Switch,
};

use super::models::Model;
use super::plan::{Act, Ask, Deed, Seat, Typing, Victim, pick};
use super::reader::Target;
use super::tally::Fault;
use super::truth::{ConversationId, Line, LineId, Run, User, UserId};
use super::world::{Happening, World};

/// The watcher of an adopted pane's earlier agent has gone by then.
const WATCHER_LEAVES_WITHIN: Millis = 300;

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
        let can_switch = is_ready && !is_busy && self.users[user].actor.model.can_switch();
        let has_old_watcher = self.users[user].host.is_some_and(|host| self.hosts[host].has_departed());
        match deed {
            Deed::Start | Deed::Resume { .. } | Deed::Switch(Some(_)) if self.is_disk_full() => {}
            Deed::Start | Deed::Resume { .. } if has_old_watcher => {
                self.go_on_working(user);
                self.after(WATCHER_LEAVES_WITHIN, Happening::Act(Act { at: 0, actor: user, deed }));
            }
            Deed::Start => self.start_by_hand(user, Opening::Fresh),
            Deed::Resume { pick, is_named } => {
                let opening = if is_named { Opening::Named } else { Opening::Unnamed };
                self.earlier(user, pick).into_iter().for_each(|it| self.start_by_hand(user, opening(it)));
            }
            Deed::Ask(ask) if is_ready && !self.must_wait_to_ask(user) => drop(self.submit(user, ask, false)),
            Deed::Send(ask) => self.send_prompt(user, ask),
            Deed::Interrupt if is_busy => self.interrupt(user),
            Deed::Switch(pick) if can_switch => {
                self.switch(user, pick.and_then(|pick| self.earlier(user, pick)));
            }
            Deed::CancelSwitch { to_earlier } if can_switch => {
                self.note(|world| format!("{} asks for another conversation, and cancels.", world.who(user)));
                self.ask_for_switch(user, to_earlier);
                // For all that shows, it has left its conversation and may come back.
                self.users[user].moved_at = self.now;
                self.users[user].has_gone_back = true;
                if let Some(run) = &self.users[user].run {
                    self.conversations[run.conversation].seemed_left = true;
                }
            }
            Deed::GoOn => self.go_on_working(user),
            Deed::Quit if is_ready && !is_busy => self.quit(user),
            Deed::Ask(_) | Deed::Interrupt | Deed::Switch(_) | Deed::CancelSwitch { .. } | Deed::Quit => {}
            Deed::Close => self.close(user),
            Deed::Restore { resume_fails } => self.restore(resume_fails),
            Deed::Verify => self.verify(),
            Deed::ReadLedger => self.read_ledger(),
            Deed::Kill { victim, steps, away } => self.doom = Some((steps, user, victim, away)),
            Deed::Truncate => self.damage(user, Fault::TruncatedLog),
            Deed::Replace => self.damage(user, Fault::ReplacedLog),
            Deed::Corrupt => self.damage(user, Fault::CorruptRecord),
            Deed::FillDisk(span) => self.fill_disk(span),
            Deed::BreakJournal { is_lost, with_machine, away } => {
                self.kill(user, if with_machine { Victim::Machine } else { Victim::Daemon }, away);
                self.break_journal(is_lost);
            }
            Deed::ClockJump(span) => {
                self.tally.fault(Fault::ClockJump);
                self.note(|_| format!("The wall clock jumps by {span} ms."));
                self.wall_ahead += span;
                // The system dates a process from the boot, so its start moves with the clock.
                for run in self.users.iter_mut().flat_map(|user| &mut user.run) {
                    run.started = run.started + span;
                }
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
            it.place == user.place
                && it.cwd == user.cwd
                && !it.is_child
                && it.count().loaded > 0
                && !is_own
                && !self.is_locked_against(user, *id)
        };
        let offered: Vec<_> = (0..self.conversations.len()).filter(is_offered).collect();
        offered.get(pick.checked_rem(offered.len())?).copied()
    }

    /// Codex refuses a conversation that another of its processes is writing. Agents on one server share that process.
    fn is_locked_against(&self, user: &User, id: ConversationId) -> bool {
        self.users.iter().any(|other| {
            let is_in_it = other.run.as_ref().is_some_and(|run| run.conversation == id);
            is_in_it && [user, other].iter().any(|either| either.actor.model == Model::Codex)
        })
    }

    fn close(&mut self, user: UserId) {
        let command = Command::Close { pane: self.users[user].pane.clone() };
        if self.daemon.is_alive() && self.engine.admit(&command).is_ok() {
            self.note(|world| format!("{} is closed by its user.", world.who(user)));
            self.users[user].owed = None;
            self.users[user].is_closing = true;
            // The user ends an agent whose host has lost its connection.
            if self.users[user].host.is_none() {
                self.end_run(user);
            }
            self.feed(Input::Command(command));
        }
    }

    fn start_by_hand(&mut self, user: UserId, opening: Opening) {
        let state = &self.users[user];
        let has_shell = state.host.is_some();
        // A new pane needs a daemon to name it, and one that `status` shows as down is left for a restore.
        let can_open = self.daemon.is_alive() && self.engine.view(&state.pane).is_none() && self.has_no_host(user);
        if state.run.is_none() && (has_shell || can_open || state.actor.seat == Seat::Stranger) {
            self.go_on_working(user);
            self.users[user].owed = None;
            self.users[user].is_unconfirmed = false;
            self.launch(user, opening);
        }
    }

    pub(super) fn launch(&mut self, user: UserId, opening: Opening) {
        self.users[user].launches += 1;
        let pid = 1_000 * (user as u32 + 1) + self.users[user].launches;
        let process = Process { pid, start: self.now.0.unsigned_abs() };
        self.open_host(user, process.pid);
        let conversation = match opening {
            Opening::Fresh => self.new_conversation(user, false),
            Opening::Named(earlier) | Opening::Unnamed(earlier) => earlier,
        };
        let state = &mut self.users[user];
        let command_line = Occupancy {
            agent: state.place.agent,
            process,
            cwd: state.cwd.clone(),
            home: state.place.home.clone(),
            session: matches!(opening, Opening::Named(_)).then(|| self.conversations[conversation].session.clone()),
            fresh: matches!(opening, Opening::Fresh),
        };
        state.knows_of_loss = false;
        state.has_only_opened = !matches!(opening, Opening::Fresh);
        state.was_opening_seen = false;
        state.run = Some(Run {
            process,
            command_line: command_line.clone(),
            started: self.now + self.wall_ahead,
            conversation,
            had: Vec::new(),
            opened: Vec::new(),
            activity: None,
            spoke_at: self.now + self.wall_ahead,
            lines: Default::default(),
            is_in_foreign_conversation: false,
        });
        self.enter(user, conversation);
        self.report(user, Report::Occupied(command_line));
        self.write_launch_record(user);
        let start = pick(&mut self.dice, &[1, 30, 300, 1_500]);
        self.after(start, Happening::Ready(user, process));
    }

    pub(super) fn enter(&mut self, user: UserId, conversation: ConversationId) {
        if let Some(run) = &mut self.users[user].run {
            self.conversations[run.conversation].was_left |= run.conversation != conversation;
            run.conversation = conversation;
            run.spoke_at = self.now + self.wall_ahead;
            run.had.clear();
            run.is_in_foreign_conversation = false;
            run.opened.extend((!run.opened.contains(&conversation)).then_some(conversation));
        }
        // A read for a pane that has left it, or that is down, says nothing of what this agent finds there.
        if self.writers(conversation).all(|writer| writer == user) && self.users[user].owed.is_none() {
            self.conversations[conversation].was_read = false;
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

    pub(super) fn who(&self, user: UserId) -> String {
        let it = &self.users[user];
        if it.actor.seat == Seat::Stranger { format!("Stranger {user}") } else { format!("Pane {}", it.pane) }
    }

    pub(super) fn press(&mut self, user: UserId, key: Key) {
        if self.users[user].actor.seat == Seat::Adopted {
            self.go_on_working(user);
        } else {
            self.note_key(user);
            self.report(user, Report::Key(key));
        }
    }

    fn note_key(&mut self, user: UserId) {
        if let Some(host) = self.users[user].host {
            self.hosts[host].last_key = Some(self.now);
        }
    }

    /// A dialog is open, or another process is at work in the same conversation.
    pub(super) fn must_wait_to_ask(&self, user: UserId) -> bool {
        let Some(run) = &self.users[user].run else { return true };
        let is_anothers_turn = |line: &Line| {
            line.conversation == run.conversation && line.user != user && self.is_waiting_or_running(line)
        };
        run.activity == Some(Activity::Blocked) || self.lines.iter().any(is_anothers_turn)
    }

    /// A host reports what it has typed for a script, even where it shows no other keys.
    pub(super) fn submit(&mut self, user: UserId, ask: Ask, is_sent: bool) -> Option<LineId> {
        let run = self.users[user].run.as_ref()?;
        let (process, conversation, is_idle) = (run.process, run.conversation, run.lines.is_empty());
        let seen =
            if ask.typing == Typing::Edited { format!("garbled {}", self.lines.len()) } else { ask.text.to_string() };
        let (digest, plain) = (Some(Secret::default().digest_text(seen.as_bytes())), ask.typing == Typing::Plain);
        self.note(|it| format!("{} submits text {}, {:?}.", it.who(user), ask.text, ask.typing));
        let key = Key::Submit(Submit { kind: SubmitKind::Prompt, digest, plain, switch: None });
        if is_sent {
            self.note_key(user);
            self.report(user, Report::Key(key));
        } else {
            self.press(user, key);
        }
        let line = self.note_line(user, process, conversation, ask);
        self.accept_known_loss(user);
        if is_idle || self.users[user].actor.model.queues() {
            self.users[user].run.iter_mut().for_each(|run| run.lines.push_back(line));
        }
        if is_idle {
            self.say(user, Activity::Working);
            self.after(ask.delay, Happening::Begin(line));
        }
        Some(line)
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
            has_lost_host: self.users[user].host.is_none(),
            is_announced: false,
            was_announced: false,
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

    fn ask_for_switch(&mut self, user: UserId, to_earlier: bool) {
        let switch = Some(if to_earlier { Switch::ToEarlier } else { Switch::ToEmpty });
        self.press(user, Key::Submit(Submit { kind: SubmitKind::Command, digest: None, plain: false, switch }));
        self.accept_known_loss(user);
    }

    fn switch(&mut self, user: UserId, earlier: Option<ConversationId>) {
        self.ask_for_switch(user, earlier.is_some());
        let conversation = earlier.unwrap_or_else(|| self.new_conversation(user, false));
        self.users[user].has_gone_back |= earlier.is_some();
        if self.hides_switch(user, conversation) {
            self.tally.hidden_switches += 1;
            self.users[user].is_fooled = true;
        }
        self.users[user].owed = None;
        self.users[user].has_only_opened = earlier.is_some();
        self.users[user].was_opening_seen = false;
        self.enter(user, conversation);
        self.load_history(user);
    }

    /// With Ctrl-D, which is no line.
    fn quit(&mut self, user: UserId) {
        self.note(|it| format!("{} quits its agent.", it.who(user)));
        self.go_on_working(user);
        self.note_key(user);
        self.end_run(user);
        self.users[user].owed = None;
        self.report_agents_end(user, Exit::Code(0));
    }

    pub(super) fn end_run(&mut self, user: UserId) -> Option<Run> {
        if self.users[user].actor.model.has_plugin() {
            self.leave_entry(user);
        }
        let run = self.users[user].run.take()?;
        if let Some(line) = run.lines.front().map(|line| &mut self.lines[*line]).filter(|line| line.began.is_some()) {
            line.ended = Some(Outcome::Interrupted);
        }
        Some(run)
    }
}
