//! Virtual time: the queue of things that are going to happen, and the loop that carries them out.

use std::collections::BTreeMap;

use paneward_engine::{Activity, Input, Millis, PaneName, Process, Proof, SessionId, Time};

use super::faults::Fault;
use super::kept_turns::CopyWindow;
use super::outages::ShutdownStep;
use super::plan::Action;
use super::reader::Change;
use super::truth::{HostIndex, LineIndex, SessionIndex, UserIndex};
use super::world::World;

pub(super) type TaskQueue = BTreeMap<Due, Task>;

/// A task's position in the queue.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Due {
    /// Time awake, so that a suspend puts every task off.
    at: Time,
    /// Tasks that are due at the same time run in the order in which they were scheduled.
    serial: u32,
}

pub(super) enum Task {
    Act(UserIndex, Action),

    BecomeReady(UserIndex, Process),
    FinishSwitch(UserIndex, Process),
    BeginTurn(LineIndex),
    ProgressTurn(LineIndex),
    ApproveTool(LineIndex),
    EndTurn(LineIndex),
    ShowActivityIfIdle(UserIndex, Process, Activity),

    /// The first `count` reports of a host reach the daemon.
    DeliverReports {
        host: HostIndex,
        count: usize,
    },
    SaveReports(HostIndex),
    /// The hosts report that they have no daemon, unless one has started since the one with this number.
    ReportUnwatched {
        last_daemon: u32,
    },
    EndWatcher(HostIndex),
    RetryLaunchRecord(HostIndex),
    Reconnect(UserIndex),

    TypeForSender {
        host: HostIndex,
        ticket: u64,
    },
    RemoveSender {
        ticket: u64,
    },

    CheckCopy(CopyWindow),

    Shutdown(ShutdownStep),
    FreeDisk,
    StartDaemon,
    /// Work inside the daemon with this number, which is dropped if that daemon has died.
    InDaemon {
        number: u32,
        task: DaemonTask,
    },
}

pub(super) enum DaemonTask {
    NoticeChange(Change),
    PollPane(PaneName),
    RunReaderJob,
    CountMessages(SessionId, Vec<Proof>),
    Copy(SessionIndex),
    /// A worker's answer reaches the engine.
    Answer(Input),
    /// The daemon was told to stop, and has had its last look at the panes.
    Exit,
}

impl World<'_> {
    /// The boot clock, less the time that the machine was suspended.
    pub(super) fn time_awake(&self) -> Time {
        self.now - self.suspended_for
    }

    pub(super) fn schedule(&mut self, delay: Millis, task: Task) {
        let due = Due { at: self.time_awake() + delay, serial: self.next_serial() };
        self.tasks.insert(due, task);
    }

    /// Schedules work for the present daemon, if there is one.
    pub(super) fn schedule_in_daemon(&mut self, delay: Millis, task: DaemonTask) {
        if self.daemon.is_alive() {
            self.schedule(delay, Task::InDaemon { number: self.daemon.number, task });
        }
    }

    /// Runs every task and timer of the engine that is due within `span`. At equal times, tasks go first.
    pub(super) fn pass_time(&mut self, span: Millis) {
        let end = self.time_awake() + span;
        while self.failure.is_none() {
            let task_at = self.tasks.first_key_value().map(|(due, _)| due.at);
            let tick_at = self.engine_deadline().map(|deadline| deadline - self.suspended_for);
            let Some(next_at) = [task_at, tick_at].into_iter().flatten().min() else { break };
            if next_at > end {
                break;
            }

            self.advance_clock_to(next_at);
            if task_at == Some(next_at)
                && let Some((_, task)) = self.tasks.pop_first()
            {
                self.run_task(task);
            } else {
                self.feed(Input::Tick);
            }
            if let Some(kill) = self.pending_kill.take_if(|kill| kill.steps_left == 0) {
                self.kill(kill.user, kill.victim, kill.away);
            }
        }
        self.advance_clock_to(end);
    }

    /// The clock never goes back, although a task that lets time pass may leave others overdue.
    fn advance_clock_to(&mut self, time_awake: Time) {
        self.now = self.now.max(time_awake + self.suspended_for);
    }

    pub(super) fn suspend(&mut self, span: Millis) {
        self.tally.count_fault(Fault::Suspend);
        self.suspended_for += span;
        self.now = self.now + span;
    }

    pub(super) fn jump_wall_clock(&mut self, jump: Millis) {
        self.tally.count_fault(Fault::ClockJump);
        self.note(|_| format!("The wall clock jumps by {jump} ms."));
        self.wall_offset += jump;
        // The system dates a process from the boot, so its start moves with the clock. The times of files do not.
        for user in &mut self.users {
            if let Some(run) = &mut user.run {
                run.started = run.started + jump;
            }
        }
        for session in &mut self.sessions {
            if session.exists() {
                session.is_misdated = true;
            }
        }
    }

    fn run_task(&mut self, task: Task) {
        match task {
            Task::Act(user, action) => match self.shutdown_length {
                Some(length) => self.schedule(length, Task::Act(user, action)),
                None => self.act(user, action),
            },
            Task::BecomeReady(user, process) => self.become_ready(user, process),
            Task::FinishSwitch(user, process) => self.finish_switch(user, process),
            Task::BeginTurn(line) => self.begin_turn(line),
            Task::ProgressTurn(line) => self.progress_turn(line),
            Task::ApproveTool(line) => self.approve_tool(line),
            Task::EndTurn(line) => self.end_turn(line, self.lines[line].ask.outcome),
            Task::ShowActivityIfIdle(user, process, activity) => self.show_activity_if_idle(user, process, activity),
            Task::DeliverReports { host, count } => self.deliver_reports(host, count),
            Task::SaveReports(host) => self.save_reports(host),
            Task::ReportUnwatched { last_daemon } => self.report_unwatched(last_daemon),
            Task::EndWatcher(host) => self.end_watcher(host),
            Task::RetryLaunchRecord(host) => self.retry_launch_record(host),
            Task::Reconnect(user) => self.reconnect(user),
            Task::TypeForSender { host, ticket } => self.type_for_sender(host, ticket),
            Task::RemoveSender { ticket } => self.remove_sender(ticket),
            Task::Shutdown(step) => self.take_shutdown_step(step),
            Task::CheckCopy(window) => self.check_copy(window),
            Task::FreeDisk => self.free_disk(),
            Task::StartDaemon => self.start_daemon(),
            Task::InDaemon { number, task } => {
                if self.daemon.is_still(number) {
                    self.run_daemon_task(task);
                }
            }
        }
    }

    fn run_daemon_task(&mut self, task: DaemonTask) {
        match task {
            DaemonTask::NoticeChange(change) => self.notice_change(change),
            DaemonTask::PollPane(pane) => self.ask_to_poll(pane),
            DaemonTask::RunReaderJob => self.run_reader_job(),
            DaemonTask::CountMessages(session_id, proofs) => self.count_messages(session_id, &proofs),
            DaemonTask::Copy(session) => self.copy_if_due(session),
            DaemonTask::Answer(input) => self.take_answer(input),
            DaemonTask::Exit => {
                if self.engine_deadline().is_some_and(|deadline| deadline <= self.now) {
                    self.feed(Input::Tick);
                }
                self.feed(Input::Tick);
                self.flush_copies();
                self.end_daemon();
            }
        }
    }
}
