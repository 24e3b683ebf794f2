//! Noticing which agent, if any, has the pane's terminal: the pane's own program, or one that was started from it.
//!
//! The detector looks at processes on the caller's thread. What a new agent needs from the disk is done by a task, and
//! the pane's reports are held back meanwhile, so the agent is still reported before any key that it got.
//!
//! Throughout, `foreground` is the process group that has the terminal, or 0 if that is unknown.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use paneward_engine::agents::wrappers::wrapped_arguments_start;
use paneward_engine::agents::{self, Launch, recognize_command};
use paneward_engine::input::output_signals::OutputSignal;
use paneward_engine::{AgentKind, Key, Occupancy, Process, Report, Secret, Time};

use super::arrival::{Announcer, Arrival, Predecessor, PreparedArrival, RecordToSave};
use super::record_saver::RecordSaver;
use super::reports::Reports;
use super::task::Task;
use super::timer::{Timer, earliest};
use crate::launch::LaunchRecord;
use crate::process::{AgentProcess, Invocation, words};
use crate::state_dir::HolderDir;
use crate::sys::{ExitWatch, Waker, boot_time};

/// Output prompts a look at the processes, no more often than this.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Later lines that are typed ahead of an agent are not reported.
const MAX_TYPED_AHEAD: usize = 16;
/// This many earlier agents are recognised when they come back from a suspension.
const MAX_SEEN_AGENTS: usize = 16;

struct DetectedAgent {
    kind: AgentKind,
    group: i32,
    /// What was reported, while the agent is known only from the pane's command. That may be a wrapper or a package
    /// runner.
    presumed: Option<Occupancy>,
    /// `None` if the agent is the pane's own program.
    exit: Option<ExitWatch>,
    is_ready: bool,
}

pub(crate) struct AgentDetector {
    /// The pane's own program.
    program: Process,
    terminal: Option<PathBuf>,
    directory: HolderDir,
    waker: Waker,
    announcer: Announcer,
    saver: RecordSaver,
    /// The pane's command, unless that plainly is an agent's.
    command: Option<Invocation>,
    /// Set by `--agent`, or by the pane's command. No other kind of agent is looked for.
    only_kind: Option<AgentKind>,
    detected: Option<DetectedAgent>,
    /// The task that prepares the detected agent's reports.
    arrival: Option<Task<PreparedArrival>>,
    /// The latest first.
    seen_agents: Vec<Process>,
    /// Lines submitted to the foreground job before it was known to be an agent.
    typed_ahead: Vec<(Time, Key)>,
    last_foreground: i32,
    /// An agent has ended, and the user has submitted no line since.
    is_awaiting_user: bool,
    look_timer: Timer,
    /// A look was put off because a task was using the disk.
    is_look_postponed: bool,
}

impl AgentDetector {
    /// `waker` belongs to the loop that calls [`Self::advance`].
    pub(crate) fn new(
        program: Process,
        terminal: Option<PathBuf>,
        secret: Secret,
        directory: HolderDir,
        waker: Waker,
    ) -> Self {
        Self {
            program,
            terminal,
            directory,
            announcer: Announcer { secret, watched_since: boot_time() },
            saver: RecordSaver::new(waker.clone()),
            waker,
            command: None,
            only_kind: None,
            detected: None,
            arrival: None,
            seen_agents: Vec::new(),
            typed_ahead: Vec::new(),
            last_foreground: program.pid.cast_signed(),
            is_awaiting_user: false,
            look_timer: Timer::default(),
            is_look_postponed: false,
        }
    }

    /// Saves the pane's launch record, and reports the agent that the pane's command runs, if any. `declared` is the
    /// value of `--agent`. Blocks, so a holder calls this before it begins to relay.
    pub(crate) fn on_launch(
        &mut self,
        command: &Invocation,
        declared: Option<AgentKind>,
        started_at: Time,
        reports: &mut Reports,
    ) {
        let argv = command.words();
        let words = words(&argv);
        let recognized = recognize_command(&words).filter(|(kind, _)| declared.is_none() || declared == Some(*kind));
        if recognized.is_none() {
            self.command = Some(command.clone());
        }
        let (kind, launch) = match (recognized, declared) {
            (Some(recognized), _) => recognized,
            (None, Some(kind)) => (kind, launch_through_wrapper(kind, &words)),
            (None, None) => (AgentKind::Shell, Launch::default()),
        };
        self.saver.save_now(self.directory.launch(), LaunchRecord::of_command(kind, command).to_bytes(), reports);

        if kind == AgentKind::Shell {
            self.only_kind = declared;
            return;
        }
        self.only_kind = Some(kind);
        let occupancy = command.occupancy(kind, &launch, self.program);
        self.announcer.announce(occupancy.clone(), &launch, started_at, reports);
        let group = self.last_foreground;
        self.detected = Some(DetectedAgent { kind, group, presumed: Some(occupancy), exit: None, is_ready: false });
    }

    /// The exit of an agent that the pane's program outlives. Call [`Self::on_agent_exit`] when it comes.
    pub(crate) fn agent_exit(&self) -> Option<&ExitWatch> {
        self.detected.as_ref()?.exit.as_ref()
    }

    /// `last_key` is `None` if the pane was hung up, so that no key can have ended the agent.
    pub(crate) fn on_agent_exit(&mut self, last_key: Option<Time>, reports: &mut Reports) {
        if let Some(pressed_at) = last_key {
            let now = boot_time();
            reports.add_at(now, Report::LastKey { age: now - pressed_at });
        }
        if self.detected.take().is_some() {
            reports.add(Report::Vacated);
        }
        self.is_awaiting_user = true;
    }

    /// Whether the agent is the pane's own program, with no shell to suspend it to.
    pub(crate) fn has_no_job_control(&self, foreground: i32) -> bool {
        self.detected.is_some() && foreground == self.program.pid.cast_signed()
    }

    /// Whether keys would go to the agent, and not to a shell that has suspended it.
    pub(crate) fn has_agent_in_front(&self, foreground: i32) -> bool {
        self.detected.as_ref().is_some_and(|agent| agent.presumed.is_some() || agent.group == foreground)
    }

    /// Whether a look at the processes could find nothing new.
    fn is_settled(&self, foreground: i32) -> bool {
        self.only_kind == Some(AgentKind::Shell)
            || self.detected.as_ref().is_some_and(|agent| agent.presumed.is_none() && agent.group == foreground)
    }

    /// Output may come from a new agent, so a look follows shortly.
    pub(crate) fn on_output(&mut self, foreground: i32) {
        if !self.is_settled(foreground) {
            self.look_timer.start_unless_running(LOOK_EVERY);
        }
    }

    /// Reports a key if it goes to an agent. Otherwise keeps it, in case the foreground job turns out to be one.
    pub(crate) fn on_key(&mut self, key: Key, foreground: i32, reports: &mut Reports) {
        self.look(foreground, reports);
        if self.has_agent_in_front(foreground) {
            reports.add(Report::Key(key));
            return;
        }
        if self.is_awaiting_user && self.detected.is_none() && matches!(key, Key::Submit(_)) {
            self.is_awaiting_user = false;
            reports.add(Report::WentOn);
        }
        if self.typed_ahead.len() < MAX_TYPED_AHEAD {
            self.typed_ahead.push((boot_time(), key));
        }
    }

    pub(crate) fn on_output_signal(&mut self, signal: OutputSignal, foreground: i32, reports: &mut Reports) {
        self.look(foreground, reports);
        match signal {
            OutputSignal::Status(status) => reports.add(Report::Status(status)),
            OutputSignal::Ready(kind) => {
                if let Some(agent) = &mut self.detected
                    && agent.kind == kind
                    && !agent.is_ready
                {
                    agent.is_ready = true;
                    reports.add(Report::Ready);
                }
            }
        }
    }

    /// Looks for a new agent among the processes that have the terminal.
    pub(crate) fn look(&mut self, foreground: i32, reports: &mut Reports) {
        self.look_timer.stop();
        if foreground != self.last_foreground {
            self.last_foreground = foreground;
            self.typed_ahead.clear();
        }
        if self.is_settled(foreground) {
            return;
        }
        // One task at a time writes records, so that they reach the disk in order.
        self.is_look_postponed = self.is_using_disk();
        if self.is_look_postponed {
            return;
        }
        for found in AgentProcess::in_front(self.program.pid, foreground, self.terminal.clone()) {
            if self.only_kind.is_some_and(|kind| kind != found.agent) {
                continue;
            }
            if let Err(error) = self.adopt(found, reports) {
                // The next key or output brings another look.
                tracing::debug!(%error, "cannot follow an agent that was found in a pane");
            }
            return;
        }
    }

    fn is_using_disk(&self) -> bool {
        self.arrival.is_some() || self.saver.is_retrying()
    }

    /// Makes `found` the pane's agent. On an error, nothing has changed.
    fn adopt(&mut self, found: AgentProcess, reports: &mut Reports) -> io::Result<()> {
        let process = found.process.id;
        let exit = if process == self.program { None } else { Some(ExitWatch::new(process.pid)?) };
        let is_ready = self.detected.as_ref().is_some_and(|agent| agent.presumed.is_some() && agent.is_ready);
        let detected = DetectedAgent { kind: found.agent, group: found.process.group, presumed: None, exit, is_ready };

        let arrival = self.describe_arrival(found);
        if arrival.needs_disk() {
            self.arrival = Some(Task::start(&self.waker, move || arrival.prepare())?);
            reports.hold();
        } else {
            arrival.prepare().report(&self.announcer, &mut self.saver, reports);
        }

        for (pressed_at, key) in self.typed_ahead.drain(..) {
            reports.add_at(pressed_at, Report::Key(key));
        }
        self.detected = Some(detected);
        self.seen_agents.insert(0, process);
        self.seen_agents.truncate(MAX_SEEN_AGENTS);
        Ok(())
    }

    fn describe_arrival(&self, mut found: AgentProcess) -> Arrival {
        let found_at = boot_time();
        let mut since = found.process.started_at();
        if self.seen_agents.contains(&found.process.id) {
            // The agent is back from a suspension during which another one ran, so its command line is stale.
            found.launch = Launch { resumes: true, ..Launch::default() };
            since = found_at;
        }
        let predecessor = match &self.detected {
            Some(DetectedAgent { presumed: Some(occupancy), .. }) => Predecessor::Presumed(occupancy.clone()),
            Some(_) => Predecessor::OtherAgent,
            None => Predecessor::None,
        };
        let record = self.command.as_ref().map(|command| RecordToSave {
            path: self.directory.agent(),
            pane_pid: self.program.pid,
            pane_command: command.clone(),
            unsaved: self.saver.records_to_write(),
        });
        Arrival { found, since, found_at, predecessor, record }
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        // An arrival's task wakes the loop itself, and the saver waits for it.
        let retry = if self.arrival.is_some() { None } else { self.saver.deadline() };
        earliest([self.look_timer.deadline(), retry])
    }

    /// Takes the results of finished tasks, and runs the timers. Call this at the end of each round of the loop.
    /// `foreground` is called only if a look is due.
    pub(crate) fn advance(&mut self, foreground: impl FnOnce() -> i32, reports: &mut Reports) {
        if let Some(arrival) = Task::take_result(&mut self.arrival) {
            self.report_and_release(arrival, reports);
        }
        if self.arrival.is_none() {
            self.saver.advance(reports);
        }
        let can_catch_up = self.is_look_postponed && !self.is_using_disk();
        if can_catch_up || self.look_timer.take_expiry() {
            self.is_look_postponed = false;
            self.look(foreground(), reports);
        }
    }

    /// Blocks until no task is using the disk, and no report is held back.
    pub(crate) fn wait_for_disk(&mut self, reports: &mut Reports) {
        if let Some(arrival) = self.arrival.take() {
            self.report_and_release(arrival.wait(), reports);
        }
        self.saver.finish(reports);
    }

    fn report_and_release(&mut self, arrival: PreparedArrival, reports: &mut Reports) {
        reports.release(|reports| arrival.report(&self.announcer, &mut self.saver, reports));
    }
}

/// What a wrapper's command means to its agent, taking the wrapper to pass its arguments on.
fn launch_through_wrapper(kind: AgentKind, words: &[&str]) -> Launch {
    let start = wrapped_arguments_start(words, kind, None).unwrap_or(1);
    agents::profile(kind).and_then(|agent| agent.launch(&words[start..])).unwrap_or_default()
}
