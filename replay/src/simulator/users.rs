//! Carries out the acts of a plan, above all what a user does at the keyboard.

use paneward_engine::{
    Activity, Command, Exit, Input, Key, Millis, Outcome, Process, Report, Secret, Submit, SubmitKind, Switch,
};

use super::agents::Launch;
use super::faults::Fault;
use super::journal::JournalDamage;
use super::models::Model;
use super::outages::PendingKill;
use super::plan::{Action, Ask, Seat, Typing, Victim};
use super::restoring::Resume;
use super::schedule::Task;
use super::truth::{LineIndex, Run, SessionIndex, UserIndex};
use super::world::World;

/// Once the user types in an adopted pane, the watcher of its earlier agent is gone within this time.
const WATCHER_LEAVES_WITHIN: Millis = 300;

/// No agent is quicker than this in going from the Enter of a command to an earlier session.
const LOADS_SESSION_IN: Millis = 30;

/// Who types a line.
#[derive(Clone, Copy)]
pub(super) enum Typist {
    User,
    /// The pane's host types it for a script.
    Host,
}

impl World<'_> {
    /// Carries out the action, or skips it if it makes no sense at this moment.
    pub(super) fn act(&mut self, user: UserIndex, action: Action) {
        let state = &self.users[user];
        let is_ready = state.activity().is_some();
        let is_busy = state.run.as_ref().is_some_and(Run::is_busy);
        let is_idle = is_ready && !is_busy;
        let can_switch = is_idle && state.actor.model.can_switch();
        let has_old_watcher = state.host.is_some_and(|host| self.hosts[host].has_departed());

        match action {
            Action::Start | Action::Resume { .. } | Action::Switch(Some(_)) if self.is_disk_full() => {}
            Action::Start | Action::Resume { .. } if has_old_watcher => {
                self.go_on_working(user);
                self.schedule(WATCHER_LEAVES_WITHIN, Task::Act(user, action));
            }
            Action::Start => self.start_by_hand(user, Launch::Fresh),
            Action::Resume { pick, is_named } => {
                if let Some(session) = self.pick_earlier_session(user, pick) {
                    let launch = if is_named { Launch::ResumeById(session) } else { Launch::ResumeUnnamed(session) };
                    self.start_by_hand(user, launch);
                }
            }
            Action::Ask(ask) if self.can_submit(user) => {
                self.submit(user, ask, Typist::User);
            }
            Action::Interrupt if is_busy => self.interrupt(user),
            Action::Switch(pick) if can_switch => {
                let earlier = pick.and_then(|pick| self.pick_earlier_session(user, pick));
                self.switch_session(user, earlier);
            }
            Action::CancelSwitch { to_earlier } if can_switch => {
                self.cancel_switch(user, if to_earlier { Switch::ToEarlier } else { Switch::ToEmpty });
            }
            Action::Quit if is_idle => self.quit(user),
            Action::Ask(_) | Action::Interrupt | Action::Switch(_) | Action::CancelSwitch { .. } | Action::Quit => {}

            Action::GoOn => self.go_on_working(user),
            Action::Send(ask) => self.send_prompt(user, ask),
            Action::Close => self.close_pane(user),
            Action::Restore { resume_fails } => self.restore(if resume_fails { Resume::Fails } else { Resume::Works }),
            Action::Verify => self.verify(),
            Action::ReadLedger => self.read_ledger(),

            Action::Kill { victim, steps, away } => {
                self.pending_kill = Some(PendingKill { steps_left: steps, user, victim, away });
            }
            Action::Truncate => self.damage_log(user, Fault::TruncatedLog),
            Action::Replace => self.damage_log(user, Fault::ReplacedLog),
            Action::Corrupt => self.damage_log(user, Fault::CorruptRecord),
            Action::Damage(damage) => self.damage_log(user, damage.fault()),
            Action::DamageInOutage { damage, away } => {
                self.kill(user, Victim::Machine, away);
                self.damage_log(user, damage.fault());
            }
            Action::FillDisk(span) => self.fill_disk(span),
            Action::BreakJournal { is_lost, with_machine, away } => {
                self.kill(user, if with_machine { Victim::Machine } else { Victim::Daemon }, away);
                self.damage_journal(if is_lost { JournalDamage::AllSteps } else { JournalDamage::SomeSteps });
            }
            Action::ClockJump(jump) => self.jump_wall_clock(jump),
            Action::Suspend(span) => self.suspend(span),
        }
    }

    /// Picks one of the sessions that the user's agent would offer to resume.
    fn pick_earlier_session(&self, user: UserIndex, pick: usize) -> Option<SessionIndex> {
        let state = &self.users[user];
        let mut offered = Vec::new();
        for (index, session) in self.sessions.iter().enumerate() {
            if session.is_main_session_in(&state.folder, &state.cwd)
                && session.count_messages().loaded > 0
                && state.current_session() != Some(index)
                && !self.is_locked_against(state.actor.model, index)
            {
                offered.push(index);
            }
        }
        if offered.is_empty() { None } else { Some(offered[pick % offered.len()]) }
    }

    /// Codex refuses a session that another of its processes is writing. Agents on one server share that process.
    fn is_locked_against(&self, model: Model, session: SessionIndex) -> bool {
        self.users.iter().any(|other| {
            other.current_session() == Some(session) && (model == Model::Codex || other.actor.model == Model::Codex)
        })
    }

    fn start_by_hand(&mut self, user: UserIndex, launch: Launch) {
        let state = &self.users[user];
        if state.run.is_some() {
            return;
        }
        let has_terminal = state.host.is_some() || state.actor.seat == Seat::Stranger;
        // A new pane needs a daemon to name it, and a pane that `status` shows as down is left for a restore.
        let can_open_pane =
            self.daemon.is_alive() && self.engine.view(&state.pane).is_none() && self.are_hosts_finished(user);
        if has_terminal || can_open_pane {
            self.go_on_working(user);
            self.users[user].lost_work = None;
            self.users[user].has_unconfirmed_restore = false;
            self.launch_agent(user, launch);
        }
    }

    pub(super) fn press_key(&mut self, user: UserIndex, key: Key) {
        if self.users[user].actor.seat == Seat::Adopted {
            // A watcher learns only that somebody has typed in the tmux server.
            self.go_on_working(user);
            self.draw(user);
        } else {
            self.report_key(user, key);
        }
    }

    fn report_key(&mut self, user: UserIndex, key: Key) {
        self.record_key_time(user);
        self.report(user, Report::Key(key));
    }

    fn record_key_time(&mut self, user: UserIndex) {
        if let Some(host) = self.users[user].host {
            self.hosts[host].last_key_at = Some(self.now);
        }
    }

    /// Returns true if the agent takes input, shows no dialog, and has no other process at work in its session.
    pub(super) fn can_submit(&self, user: UserIndex) -> bool {
        let Some(run) = &self.users[user].run else { return false };
        if matches!(run.activity, None | Some(Activity::Blocked)) || run.loading.is_some() {
            return false;
        }
        let mut lines_of_others = self.lines.iter().filter(|line| line.session == run.session && line.user != user);
        let is_another_at_work = lines_of_others.any(|line| {
            let other_run = self.users[line.user].run_of(line.process);
            other_run.is_some_and(|other_run| !other_run.lines.is_empty())
        });
        !is_another_at_work
    }

    /// Types a prompt and Enter. Returns `None` if no agent runs.
    pub(super) fn submit(&mut self, user: UserIndex, ask: Ask, typist: Typist) -> Option<LineIndex> {
        let run = self.users[user].run.as_ref()?;
        let process = run.process;
        let session = run.session;
        let was_idle = run.lines.is_empty();

        let text_of_keys = match ask.typing {
            Typing::Edited => format!("garbled {}", self.lines.len()),
            Typing::Plain | Typing::Pasted => ask.text.to_string(),
        };
        let key = Key::Submit(Submit {
            kind: SubmitKind::Prompt,
            digest: Some(Secret::default().digest_text(text_of_keys.as_bytes())),
            plain: ask.typing == Typing::Plain,
            switch: None,
        });
        self.note(|world| format!("{} submits text {}, {:?}.", world.name_of(user), ask.text, ask.typing));
        match typist {
            Typist::User => self.press_key(user, key),
            // A host reports what it has typed itself, even if it sees no other keys.
            Typist::Host => self.report_key(user, key),
        }

        let line = self.add_line(user, process, session, ask);
        self.accept_known_loss(user);
        let gets_own_turn = was_idle || self.users[user].actor.model.queues_lines();
        if gets_own_turn && let Some(run) = &mut self.users[user].run {
            run.lines.push_back(line);
        }
        if was_idle {
            self.show_activity(user, Activity::Working);
            self.schedule(ask.delay, Task::BeginTurn(line));
        }
        Some(line)
    }

    fn interrupt(&mut self, user: UserIndex) {
        if let Some(line) = self.open_turn(user) {
            self.press_key(user, Key::Interrupt);
            self.end_turn(line, Outcome::Interrupted);
        }
    }

    /// Types a command such as `/new` or `/resume`.
    fn type_switch_command(&mut self, user: UserIndex, switch: Switch) {
        let command = Submit { kind: SubmitKind::Command, digest: None, plain: false, switch: Some(switch) };
        self.users[user].was_opening_seen = false;
        self.users[user].switch_asked_at = self.now;
        self.press_key(user, Key::Submit(command));
        self.accept_known_loss(user);
    }

    /// Switches to the earlier session, or else to a new one.
    fn switch_session(&mut self, user: UserIndex, earlier: Option<SessionIndex>) {
        let Some(session) = earlier else {
            self.type_switch_command(user, Switch::ToEmpty);
            let session = self.new_session(user);
            return self.move_to_session(user, session);
        };
        self.type_switch_command(user, Switch::ToEarlier);
        self.users[user].has_gone_back = true;
        let Some(run) = &mut self.users[user].run else { return };
        run.loading = Some(session);
        let process = run.process;
        self.schedule(LOADS_SESSION_IN, Task::FinishSwitch(user, process));
    }

    /// The agent has found the earlier session that it was asked for.
    pub(super) fn finish_switch(&mut self, user: UserIndex, process: Process) {
        let run = self.users[user].run.as_mut().filter(|run| run.process == process);
        if let Some(session) = run.and_then(|run| run.loading.take()) {
            self.move_to_session(user, session);
        }
    }

    fn move_to_session(&mut self, user: UserIndex, session: SessionIndex) {
        if self.would_switch_be_hidden(user, session) {
            self.tally.hidden_switches += 1;
            self.users[user].is_fooled = true;
        }
        if self.would_opening_pass_for_birth(user, session) {
            self.sessions[session].is_shared = true;
        }
        let state = &mut self.users[user];
        state.lost_work = None;
        state.has_only_opened = self.sessions[session].was_stored();
        self.enter_session(user, session);
        self.load_history(user);
    }

    fn cancel_switch(&mut self, user: UserIndex, switch: Switch) {
        self.note(|world| format!("{} asks for another conversation, and cancels.", world.name_of(user)));
        self.type_switch_command(user, switch);
        // For all that the keys show, the agent has left its session and may come back.
        self.users[user].moved_at = self.now;
        self.users[user].has_gone_back = true;
        if let Some(session) = self.users[user].current_session() {
            self.sessions[session].seemed_left = true;
        }
    }

    /// The user quits with Ctrl-D, so no line is submitted.
    fn quit(&mut self, user: UserIndex) {
        self.note(|world| format!("{} quits its agent.", world.name_of(user)));
        self.go_on_working(user);
        self.record_key_time(user);
        self.end_run(user);
        self.users[user].lost_work = None;
        self.report_agent_exit(user, Exit::Code(0));
    }

    fn close_pane(&mut self, user: UserIndex) {
        let command = Command::Close { pane: self.users[user].pane.clone() };
        if !self.daemon.is_alive() || self.engine.admit(&command).is_err() {
            return;
        }
        self.note(|world| format!("{} is closed by its user.", world.name_of(user)));
        self.users[user].lost_work = None;
        self.users[user].is_closing = true;
        // No hang-up reaches an agent whose host has lost its connection, so the user ends it.
        if self.users[user].host.is_none() {
            self.end_run(user);
        }
        self.feed(Input::Command(command));
    }
}
