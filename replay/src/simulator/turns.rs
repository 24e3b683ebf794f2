//! The course of a turn, and the records that an agent logs on the way.
//!
//! Each step schedules the next. A step does nothing if its turn was interrupted or its agent has ended meanwhile.

use paneward_engine::{Activity, Fact, Key, Outcome, Process, Prompt, Secret, Submit, SubmitKind};

use super::faults::Fault;
use super::generate::pick;
use super::plan::{Ask, Detour, Typing};
use super::reader::Change;
use super::schedule::Task;
use super::truth::{Line, LineIndex, SessionIndex, UserIndex};
use super::world::World;

fn logged_prompt(text: u32) -> Prompt {
    let digest = Secret::default().digest_text(text.to_string().as_bytes());
    Prompt { digest: Some(digest), exact: true, automatic: false }
}

impl World<'_> {
    /// Records that the user has pressed Enter on a line.
    pub(super) fn add_line(&mut self, user: UserIndex, process: Process, session: SessionIndex, ask: Ask) -> LineIndex {
        self.lines.push(Line {
            user,
            process,
            session,
            ask,
            entered: self.now,
            was_bound: self.users[user].bound == Some(session),
            may_be_read_late: !self.background_faults.is_empty(),
            began: None,
            has_progressed: false,
            outcome: None,
            has_lost_host: self.users[user].host.is_none(),
            was_announced: false,
            is_announced_in_journal: false,
        });
        self.lines.len() - 1
    }

    /// The line whose turn the user's agent has begun and has not ended.
    pub(super) fn open_turn(&self, user: UserIndex) -> Option<LineIndex> {
        self.users[user].current_line().filter(|line| self.lines[*line].has_begun())
    }

    fn is_being_worked_on(&self, line: LineIndex) -> bool {
        self.users[self.lines[line].user].current_line() == Some(line)
    }

    pub(super) fn begin_turn(&mut self, line: LineIndex) {
        if !self.is_being_worked_on(line) {
            return;
        }
        self.lines[line].began = Some(self.now);
        let Line { user, session, ask, .. } = self.lines[line];
        let model = self.users[user].actor.model;

        // A pane that is bound to this session while its agent is in another will see this turn too.
        for other in &self.users {
            let is_elsewhere = other.current_session().is_some_and(|current| current != session);
            if other.bound == Some(session) && is_elsewhere {
                self.sessions[session].is_shared = true;
            }
        }
        self.append_to_log(session, model.turn_start_records(logged_prompt(ask.text)));
        if let Some(run) = &mut self.users[user].run {
            run.first_of_turn = self.sessions[session].messages.len();
        }
        if !model.rewrites_history() {
            self.store_message(user, line);
        }
        // The user works in this session now, whichever one the pane had lost before.
        self.users[user].lost_work.take_if(|lost_work| lost_work.session != session);
        self.users[user].has_only_opened = false;
        self.show_activity(user, Activity::Working);
        self.draw(user);
        self.schedule(ask.length / 2, Task::ProgressTurn(line));
    }

    /// Halfway through the turn, the model produces output and takes the turn's detour.
    pub(super) fn progress_turn(&mut self, line: LineIndex) {
        if !self.is_being_worked_on(line) {
            return;
        }
        self.lines[line].has_progressed = true;
        let Line { user, session, ask, .. } = self.lines[line];
        self.append_to_log(session, vec![Fact::Progress]);

        match ask.detour {
            Some(Detour::Approval) => {
                self.show_activity(user, Activity::Blocked);
                self.schedule(ask.length, Task::ApproveTool(line));
                return;
            }
            Some(Detour::SubAgent) => self.run_sub_agent(user, ask.text),
            Some(Detour::Write(file)) => self.write_file(session, file),
            Some(Detour::Compaction) if !self.users[user].actor.model.rewrites_history() => self.compact(session),
            Some(Detour::Compaction) | None => {}
        }
        // For this long, the start of the last record is in the log without its newline.
        let partial_for = self.fault_delay(Fault::PartialRecord, &[5, 300, 2_500]);
        if partial_for > 0 {
            self.touch_log(session);
        }
        self.schedule(ask.length / 2 + partial_for, Task::EndTurn(line));
    }

    /// The sub-agent's session has the same prompt as the user's, so that it is easy to mistake for that.
    fn run_sub_agent(&mut self, user: UserIndex, text: u32) {
        let child = self.new_session(user);
        self.sessions[child].is_child = true;
        let model = self.users[user].actor.model;
        let mut records = model.turn_start_records(logged_prompt(text));
        records.extend(model.turn_end_records(Outcome::Completed));
        self.append_to_log(child, records);
    }

    /// The user answers the dialog that blocks the turn.
    pub(super) fn approve_tool(&mut self, line: LineIndex) {
        if !self.is_being_worked_on(line) {
            return;
        }
        let Line { user, process, session, ask, .. } = self.lines[line];
        let choice = Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None };
        self.press_key(user, Key::Submit(choice));
        // The engine cannot tell this Enter from one on a prompt that was recalled from history.
        self.add_line(user, process, session, Ask { typing: Typing::Edited, ..ask });
        self.show_activity(user, Activity::Working);
        self.schedule(ask.length / 2, Task::EndTurn(line));
    }

    pub(super) fn end_turn(&mut self, line: LineIndex, outcome: Outcome) {
        if !self.is_being_worked_on(line) {
            return;
        }
        self.lines[line].outcome = Some(outcome);
        let Line { user, process, session, has_progressed, .. } = self.lines[line];
        let model = self.users[user].actor.model;

        let is_early_interrupt = outcome == Outcome::Interrupted && !has_progressed;
        if !is_early_interrupt || model.logs_early_interrupts() {
            self.append_to_log(session, model.turn_end_records(outcome));
        }
        if model.rewrites_history() {
            self.save_history_from_memory(user);
            // Such an agent stores the prompt only now.
            self.store_message(user, line);
        }
        if outcome == Outcome::Completed {
            self.store_message(user, line);
        }

        let Some(run) = &mut self.users[user].run else { return };
        run.lines.pop_front();
        let first_message = run.first_of_turn;
        let next_task = match run.lines.front() {
            Some(queued) => Task::BeginTurn(*queued),
            None if outcome == Outcome::Interrupted => Task::ShowActivityIfIdle(user, process, Activity::Idle),
            None => Task::ShowActivityIfIdle(user, process, Activity::Finished),
        };
        let delay = pick(&mut self.rng, &[0, 5, 60]);
        self.schedule(delay, next_task);
        self.draw(user);
        self.expect_copy_of_turn(line, first_message);
    }

    fn append_to_log(&mut self, index: SessionIndex, records: Vec<Fact>) {
        let wall_clock = self.wall_clock();
        let session = &mut self.sessions[index];
        if session.records.is_empty() {
            let header = Fact::Header { cwd: Some(session.cwd.clone()), child: session.is_child, version: None };
            session.append_record(header, self.now, wall_clock);
        }
        for fact in records {
            session.append_record(fact, self.now, wall_clock);
        }
        self.touch_log(index);
    }

    /// Sets the log's times as any write does, and notifies the daemon.
    pub(super) fn touch_log(&mut self, index: SessionIndex) {
        let wall_clock = self.wall_clock();
        let session = &mut self.sessions[index];
        if session.born.is_none() {
            session.born = Some(wall_clock);
        }
        session.modified = wall_clock;
        session.changes += 1;
        self.notify(Change::Log(index));
        self.schedule_poll(index);
    }
}
