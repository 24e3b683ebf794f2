//! Noticing which agent, if any, has the pane's terminal: the pane's own program, or one that was started from it.
//!
//! The detector looks at processes on the caller's thread. What a new agent needs from the disk is done by a task, and
//! the pane's reports are held back meanwhile, so the agent is still reported before any key that it got.
//!
//! An agent that runs under another name shows only on the disk, so a task searches for that too.
//!
//! Throughout, `foreground` is the process group that has the terminal, or 0 if that is unknown.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use paneward_engine::agents::{self, Launch};
use paneward_engine::input::output_signals::OutputSignal;
use paneward_engine::{AgentKind, Key, Occupancy, Process, Report, Secret, Time};

use super::arrival::{Announcer, Arrival, Predecessor, PreparedArrival, RecordToSave};
use super::record_saver::RecordSaver;
use super::reports::Reports;
use super::task::Task;
use super::timer::{Timer, earliest};
use super::title_status::TitleStatus;
use crate::custom_agents::{recognize_command, wrapped_arguments_start};
use crate::launch::LaunchRecord;
use crate::process::{AgentProcess, FrontProcess, Invocation, KeyPath, may_be_renamed_agent, words};
use crate::state_dir::HolderDir;
use crate::sys::{ExitWatch, Waker, boot_time};

/// Output prompts a look at the processes, no more often than this.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Later lines that are typed ahead of an agent are not reported.
const MAX_TYPED_AHEAD: usize = 16;
/// This many of the latest signals are kept for an agent that has yet to be recognized.
const MAX_EARLY_SIGNALS: usize = 8;
/// A search for a renamed agent covers this many processes, outermost first.
const MAX_SEARCHED: usize = 16;
/// This many earlier agents are recognised when they come back from a suspension.
const MAX_SEEN_AGENTS: usize = 16;

struct DetectedAgent {
    kind: AgentKind,
    key_path: KeyPath,
    /// What was reported, while the agent is known only from the pane's command. That may be a wrapper or a package
    /// runner.
    presumed: Option<Occupancy>,
    /// `None` if the agent is the pane's own program.
    exit: Option<ExitWatch>,
    is_ready: bool,
    has_interface: bool,
    title: TitleStatus,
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
    /// What the foreground job said about itself before it was known to be an agent.
    early_signals: Vec<(Time, OutputSignal)>,
    /// The task that searches for an agent under another name.
    search: Option<Task<Option<AgentProcess>>>,
    /// The foreground job has been given a line or has sent a signal. No other is searched, which spares most programs.
    is_job_interactive: bool,
    /// The process group of the foreground job, on the innermost terminal.
    last_job: i32,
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
            early_signals: Vec::new(),
            search: None,
            is_job_interactive: false,
            last_job: program.pid.cast_signed(),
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
        self.detected = Some(DetectedAgent {
            kind,
            key_path: KeyPath::direct(self.program, self.program.pid.cast_signed()),
            presumed: Some(occupancy),
            exit: None,
            is_ready: false,
            has_interface: false,
            title: TitleStatus::new(kind),
        });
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
        self.is_job_interactive = false;
    }

    /// Whether the agent is the pane's own program, with no shell to suspend it to.
    pub(crate) fn has_no_job_control(&self, foreground: i32) -> bool {
        self.detected.is_some() && foreground == self.program.pid.cast_signed()
    }

    /// Whether keys would go to the agent, and not to a shell that has suspended it.
    pub(crate) fn has_agent_in_front(&self, foreground: i32) -> bool {
        self.detected.as_ref().is_some_and(|agent| agent.presumed.is_some() || agent.key_path.is_open_for(foreground))
    }

    /// The custom agent that has the terminal, after a look for it.
    pub(crate) fn custom_agent(&mut self, foreground: i32, reports: &mut Reports) -> Option<(AgentKind, Process)> {
        self.look(foreground, reports);
        let kind = self.detected.as_ref()?.kind;
        (kind.is_custom() && self.has_agent_in_front(foreground))
            .then(|| (kind, self.seen_agents.first().copied().unwrap_or(self.program)))
    }

    pub(crate) fn agent(&self) -> Option<AgentKind> {
        Some(self.detected.as_ref()?.kind)
    }

    /// Whether a look at the processes could find nothing new.
    fn is_settled(&self, foreground: i32) -> bool {
        self.only_kind == Some(AgentKind::Shell)
            || self
                .detected
                .as_ref()
                .is_some_and(|agent| agent.presumed.is_none() && agent.key_path.is_open_for(foreground))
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
        if !self.is_settled(foreground) {
            self.note_interactive_job();
        }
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

    /// Returns whether the signal has shown the agent's status.
    pub(crate) fn on_output_signal(&mut self, signal: OutputSignal, foreground: i32, reports: &mut Reports) -> bool {
        // Shells and many other programs set titles all the time, so a title is no reason to look, and only the last is kept.
        if matches!(signal, OutputSignal::Title(_)) {
            self.early_signals.retain(|(_, earlier)| !matches!(earlier, OutputSignal::Title(_)));
        } else {
            self.look(foreground, reports);
            if !self.is_settled(foreground) {
                self.note_interactive_job();
            }
        }
        // An agent's last status may be read after it has given up the terminal.
        let is_agents_status = self.detected.is_some() && matches!(signal, OutputSignal::Status(_));
        if is_agents_status || self.has_agent_in_front(foreground) {
            return self.report_signal(signal, reports);
        }
        if self.early_signals.len() == MAX_EARLY_SIGNALS {
            self.early_signals.remove(0);
        }
        self.early_signals.push((boot_time(), signal));
        matches!(signal, OutputSignal::Status(_))
    }

    fn report_signal(&mut self, signal: OutputSignal, reports: &mut Reports) -> bool {
        let Some(agent) = &mut self.detected else { return false };
        let mut status = None;
        match signal {
            OutputSignal::Status(activity) => status = Some(activity),
            OutputSignal::Title(first) => agent.title.on_title(first),
            OutputSignal::Ready(kind)
                if kind == agent.kind && !agent.is_ready && agents::can_be_ready(kind, agent.has_interface) =>
            {
                agent.is_ready = true;
                reports.add(Report::Ready);
            }
            OutputSignal::InterfaceUp if !agent.has_interface => {
                agent.has_interface = true;
                reports.add(Report::InterfaceUp);
            }
            OutputSignal::Ready(_) | OutputSignal::InterfaceUp | OutputSignal::Work(_) => {}
        }
        let Some(status) = status.or_else(|| agent.title.take_change(agent.is_ready)) else { return false };
        reports.add(Report::Status(status));
        true
    }

    fn note_interactive_job(&mut self) {
        self.is_job_interactive = true;
        self.look_timer.start_unless_running(LOOK_EVERY);
    }

    /// Looks for a new agent among the processes that have the terminal.
    pub(crate) fn look(&mut self, foreground: i32, reports: &mut Reports) {
        self.look_timer.stop();
        if self.is_settled(foreground) {
            return;
        }
        let fronts: Vec<_> = FrontProcess::all(self.program.pid, foreground, self.terminal.clone()).collect();
        let innermost = fronts.iter().rfind(|front| front.key_path.is_relayed());
        self.note_job(innermost.map_or(foreground, |front| front.process.group));

        // One task at a time writes records, so that they reach the disk in order.
        self.is_look_postponed = self.is_using_disk();
        if self.is_look_postponed {
            return;
        }
        let only_kind = self.only_kind;
        let mut named = fronts.into_iter().filter_map(AgentProcess::by_name);
        if let Some(found) = named.find(|found| only_kind.is_none_or(|kind| kind == found.agent)) {
            self.try_to_adopt(found, reports);
        }
    }

    /// What an earlier foreground job was given, or has said, does not count for this one.
    fn note_job(&mut self, group: i32) {
        if group != self.last_job {
            self.last_job = group;
            self.typed_ahead.clear();
            self.early_signals.clear();
            self.is_job_interactive = false;
        }
    }

    /// Starts a search for an agent that a look has not found by its name.
    fn search(&mut self, foreground: i32) {
        if !self.is_job_interactive || self.is_settled(foreground) {
            return;
        }
        if self.search.is_some() {
            // The running search may have come too early, so another follows it.
            self.is_look_postponed = true;
            return;
        }
        let fronts = FrontProcess::all(self.program.pid, foreground, self.terminal.clone());
        let candidates: Vec<_> =
            fronts.filter(|front| may_be_renamed_agent(&front.process)).take(MAX_SEARCHED).collect();
        if candidates.is_empty() {
            return;
        }
        let only_kind = self.only_kind;
        let find = move || {
            let mut agents = candidates.into_iter().filter_map(AgentProcess::under_any_name);
            agents.find(|found| only_kind.is_none_or(|kind| kind == found.agent))
        };
        match Task::start(&self.waker, find) {
            Ok(task) => self.search = Some(task),
            // The next key or output brings another search.
            Err(error) => tracing::debug!(%error, "cannot search a pane for a renamed agent"),
        }
    }

    /// Adopts what a search has found, unless the pane has changed meanwhile.
    fn take_search_result(&mut self, found: AgentProcess, foreground: i32, reports: &mut Reports) {
        if self.is_using_disk() {
            self.is_look_postponed = true;
        } else if !self.is_settled(foreground) && found.key_path.is_open_for(foreground) && found.process.is_alive() {
            self.try_to_adopt(found, reports);
        }
    }

    fn is_using_disk(&self) -> bool {
        self.arrival.is_some() || self.saver.is_retrying()
    }

    fn try_to_adopt(&mut self, found: AgentProcess, reports: &mut Reports) {
        // A suspended agent can regain the terminal in the middle of a look. That is no arrival.
        if let Some(agent) = &mut self.detected
            && agent.presumed.is_none()
            && agent.kind == found.agent
            && self.seen_agents.first() == Some(&found.process.id)
        {
            agent.key_path = found.key_path;
            return;
        }
        if let Err(error) = self.adopt(found, reports) {
            // The next key or output brings another look.
            tracing::debug!(%error, "cannot follow an agent that was found in a pane");
        }
    }

    /// Makes `found` the pane's agent. On an error, nothing has changed.
    fn adopt(&mut self, found: AgentProcess, reports: &mut Reports) -> io::Result<()> {
        let process = found.process.id;
        let started_at = found.process.started_at();
        let exit = if process == self.program { None } else { Some(ExitWatch::new(process.pid)?) };
        let presumed = self.detected.as_ref().filter(|agent| agent.presumed.is_some());
        let detected = DetectedAgent {
            kind: found.agent,
            key_path: found.key_path.clone(),
            presumed: None,
            exit,
            is_ready: presumed.is_some_and(|agent| agent.is_ready),
            has_interface: presumed.is_some_and(|agent| agent.has_interface),
            title: presumed.map_or_else(|| TitleStatus::new(found.agent), |agent| agent.title.clone()),
        };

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
        for (sent_at, signal) in std::mem::take(&mut self.early_signals) {
            // An earlier signal was a wrapper's.
            if sent_at >= started_at {
                self.report_signal(signal, reports);
            }
        }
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
    pub(crate) fn advance(&mut self, foreground: impl Fn() -> i32, reports: &mut Reports) {
        if let Some(arrival) = Task::take_result(&mut self.arrival) {
            self.report_and_release(arrival, reports);
        }
        if self.arrival.is_none() {
            self.saver.advance(reports);
        }
        if let Some(found) = Task::take_result(&mut self.search).flatten() {
            self.take_search_result(found, foreground(), reports);
        }
        let can_catch_up = self.is_look_postponed && !self.is_using_disk() && self.search.is_none();
        if can_catch_up || self.look_timer.take_expiry() {
            self.is_look_postponed = false;
            let foreground = foreground();
            self.look(foreground, reports);
            self.search(foreground);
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

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use paneward_engine::PaneName;

    use super::*;
    use crate::state_dir::{StateDir, new_holder_id};
    use crate::sys::{Poller, RunningProcess};

    #[test]
    fn an_agent_that_regains_the_terminal_during_a_look_does_not_arrive_again() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateDir::at(folder.path().to_owned().try_into().unwrap());
        let (holder, waker) = (new_holder_id().unwrap(), Poller::<()>::new().unwrap().waker());
        let mut reports = Reports::new(&state, PaneName::from("a"), &holder, &waker).unwrap();
        let mut command = Command::new("cat");
        let mut child = command.arg0("amplifier").process_group(0).stdin(Stdio::piped()).spawn().unwrap();
        let agent = RunningProcess::new(child.id()).unwrap();
        while !agent.has_finished_exec() {
            std::thread::yield_now();
        }
        let mut detector =
            AgentDetector::new(agent.id, agent.stdout(), Secret::default(), state.holder(&holder), waker);
        detector.look(agent.group, &mut reports);
        assert!(reports.has_news_after(0) && !reports.has_news_after(1), "the arrival is one report");

        // The look begins while keys do not reach the agent, and then finds it in front.
        detector.detected.as_mut().unwrap().key_path = KeyPath::direct(agent.id, 0);
        detector.look(agent.group, &mut reports);
        assert!(!reports.has_news_after(1));
        assert!(detector.has_agent_in_front(agent.group));
        child.wait().unwrap();
    }
}
