//! Noticing which agent, if any, has the pane's terminal: its own program, or one started from it.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use paneward_engine::agents::wrappers::wrapped_arguments_start;
use paneward_engine::agents::{self, Launch, recognize_command};
use paneward_engine::input::output_signals::OutputSignal;
use paneward_engine::{AgentKind, Key, Millis, Occupancy, Process, Report, Secret, Submit, SubmitKind, Time};

use super::reports::Reports;
use super::saving::Saver;
use crate::launch::LaunchRecord;
use crate::process::{AgentProcess, Invocation, words};
use crate::state_dir::HolderDir;
use crate::sys::{self, boot_time};

/// Output prompts a look at the processes, no more often than this.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Of lines typed ahead of an agent, and of agents that were suspended.
const MAX_REMEMBERED: usize = 16;
/// An agent that has run this long before its pane is reported may have been typed into.
const REPORTED_WITHIN: Millis = 2_000;

struct DetectedAgent {
    occupancy: Occupancy,
    group: i32,
    /// It is known only from the pane's command, which may be a wrapper or a package runner.
    is_presumed: bool,
    /// Unless it is the pane's own program.
    exit: Option<OwnedFd>,
    is_ready: bool,
}

pub(crate) struct AgentDetector {
    child: Process,
    terminal: Option<PathBuf>,
    secret: Secret,
    directory: HolderDir,
    /// The pane's own, unless that plainly is an agent's.
    command: Option<Invocation>,
    /// Set by `--agent`, or by the pane's command. No other kind is looked for.
    only: Option<AgentKind>,
    detected: Option<DetectedAgent>,
    seen: Vec<Process>,
    /// Lines submitted to the foreground job before it was known to be an agent.
    typed_ahead: Vec<(Time, Key)>,
    foreground: i32,
    /// An agent has ended, and the user has not been seen to go on.
    has_vacancy: bool,
    /// No key from before this is known.
    watched_since: Time,
    pub saver: Saver,
    pub look_at: Option<Instant>,
}

impl AgentDetector {
    pub(crate) fn new(child: Process, terminal: Option<PathBuf>, secret: Secret, directory: HolderDir) -> Self {
        let (seen, typed_ahead, foreground) = (Vec::new(), Vec::new(), child.pid.cast_signed());
        Self {
            child,
            terminal,
            secret,
            directory,
            command: None,
            only: None,
            detected: None,
            seen,
            typed_ahead,
            foreground,
            has_vacancy: false,
            watched_since: boot_time(),
            saver: Saver::default(),
            look_at: None,
        }
    }

    pub(crate) fn launched(
        &mut self,
        command: &Invocation,
        declared: Option<AgentKind>,
        at: Time,
        reports: &mut Reports,
    ) {
        let argv = command.words();
        let words = words(&argv);
        let recognized = recognize_command(&words).filter(|(agent, _)| declared.is_none_or(|it| it == *agent));
        // A wrapper is taken to pass its arguments on.
        let wrapped = |agent: AgentKind| {
            let start = wrapped_arguments_start(&words, agent, None).unwrap_or(1);
            (agent, agents::profile(agent).and_then(|it| it.launch(&words[start..])).unwrap_or_default())
        };
        self.command = Some(command.clone()).filter(|_| recognized.is_none());
        let (agent, launch) = recognized.or(declared.map(wrapped)).unwrap_or((AgentKind::Shell, Launch::default()));
        self.saver.save(self.directory.launch(), LaunchRecord::of_command(agent, command).to_bytes(), reports);
        self.only = declared.or(Some(agent).filter(|&agent| agent != AgentKind::Shell));
        if agent != AgentKind::Shell {
            let occupancy = command.occupancy(agent, &launch, self.child);
            self.report_arrival(&occupancy, &launch, at, reports);
            self.detected = Some(DetectedAgent {
                occupancy,
                group: self.foreground,
                is_presumed: true,
                exit: None,
                is_ready: false,
            });
        }
    }

    fn report_arrival(&self, occupancy: &Occupancy, launch: &Launch, at: Time, reports: &mut Reports) {
        if self.watched_since - at > REPORTED_WITHIN {
            // What it did before it was reported is history.
            reports.add(self.watched_since, Report::Occupied(occupancy.clone()));
            return reports.add(self.watched_since, Report::KeysMissed);
        }
        reports.add(at, Report::Occupied(occupancy.clone()));
        if let Some(prompt) = &launch.prompt {
            // Its turn starts only once the agent is up, and the word may have been an option's value.
            let digest = Some(self.secret.digest_text(prompt.as_bytes()));
            reports.add(
                at,
                Report::Key(Key::Submit(Submit { kind: SubmitKind::Choice, digest, plain: false, switch: None })),
            );
        }
    }

    /// Readable once the agent has exited, if the pane's program outlives it.
    pub(crate) fn exit_watch(&self) -> Option<&OwnedFd> {
        self.detected.as_ref()?.exit.as_ref()
    }

    /// `last_key` is `None` if the pane was hung up, so that no key can have ended the agent.
    pub(crate) fn agent_exited(&mut self, last_key: Option<Time>, reports: &mut Reports) {
        if let Some(key) = last_key {
            let now = boot_time();
            reports.add(now, Report::LastKey { age: now - key });
        }
        self.vacated(reports);
        self.has_vacancy = true;
    }

    fn vacated(&mut self, reports: &mut Reports) {
        if self.detected.take().is_some() {
            reports.add(boot_time(), Report::Vacated);
        }
    }

    /// The agent is the pane's own program, with no shell to suspend it to.
    pub(crate) fn has_no_job_control(&self, foreground: i32) -> bool {
        self.detected.is_some() && foreground == self.child.pid.cast_signed()
    }

    /// Keys would go to the agent, and not to a shell that has suspended it.
    pub(crate) fn has_agent_in_front(&self, foreground: i32) -> bool {
        self.detected.as_ref().is_some_and(|detected| detected.is_presumed || detected.group == foreground)
    }

    fn is_settled(&self, foreground: i32) -> bool {
        self.only == Some(AgentKind::Shell)
            || self.detected.as_ref().is_some_and(|detected| !detected.is_presumed && detected.group == foreground)
    }

    pub(crate) fn schedule_look(&mut self, foreground: i32) {
        if !self.is_settled(foreground) {
            self.look_at.get_or_insert_with(|| Instant::now() + LOOK_EVERY);
        }
    }

    /// Reports a key if it goes to the agent, and not to a shell that has suspended it.
    pub(crate) fn pressed(&mut self, key: Key, foreground: i32, reports: &mut Reports) {
        self.look(foreground, reports);
        if self.has_agent_in_front(foreground) {
            return reports.add(boot_time(), Report::Key(key));
        }
        if matches!(key, Key::Submit(_)) && self.detected.is_none() && std::mem::take(&mut self.has_vacancy) {
            reports.add(boot_time(), Report::WentOn);
        }
        if self.typed_ahead.len() < MAX_REMEMBERED {
            self.typed_ahead.push((boot_time(), key));
        }
    }

    pub(crate) fn saw(&mut self, sign: OutputSignal, foreground: i32, reports: &mut Reports) {
        self.look(foreground, reports);
        match (sign, &mut self.detected) {
            (OutputSignal::Status(status), _) => reports.add(boot_time(), Report::Status(status)),
            (OutputSignal::Ready(agent), Some(detected)) if detected.occupancy.agent == agent && !detected.is_ready => {
                detected.is_ready = true;
                reports.add(boot_time(), Report::Ready);
            }
            _ => {}
        }
    }

    pub(crate) fn look(&mut self, foreground: i32, reports: &mut Reports) {
        self.look_at = None;
        if std::mem::replace(&mut self.foreground, foreground) != foreground {
            self.typed_ahead.clear();
        }
        if self.is_settled(foreground) {
            return;
        }
        let mut in_front = AgentProcess::in_front(self.child.pid, foreground, self.terminal.clone());
        if let Some(found) = in_front.find(|found| self.only.is_none_or(|only| only == found.agent)) {
            self.found(found, reports);
        }
    }

    fn found(&mut self, found: AgentProcess, reports: &mut Reports) {
        let record = self.command.as_ref().map(|own| LaunchRecord::of_agent(&found, self.child.pid, Some(own)));
        let AgentProcess { process, agent, mut launch, command } = found;
        let is_own = process.id == self.child;
        let Ok(exit) = (!is_own).then(|| sys::watch_exit(process.id.pid)).transpose() else { return };
        // Before the report, so that no agent is known that could not be restored.
        if let Some(record) = record {
            self.saver.save(self.directory.agent(), record.to_bytes(), reports);
        }
        let mut since = process.started_at();
        if self.seen.contains(&process.id) {
            // Back from a suspension during which another agent ran. Its command line is stale.
            (launch, since) = (Launch { resumes: true, ..Launch::default() }, boot_time());
        }
        self.seen.insert(0, process.id);
        self.seen.truncate(MAX_REMEMBERED);

        let occupancy = command.occupancy(agent, &launch, process.id);
        let presumed = self.detected.take_if(|detected| detected.is_presumed);
        let is_ready = presumed.as_ref().is_some_and(|detected| detected.is_ready);
        match presumed {
            Some(presumed) if presumed.occupancy == occupancy => {}
            Some(presumed) => {
                // The wrapper was told to resume, and has not passed that on.
                if presumed.occupancy.session.is_some() && occupancy.fresh && occupancy.session.is_none() {
                    reports.add(since, Report::Vacated);
                }
                reports.add(since, Report::Occupied(occupancy.clone()));
            }
            None => {
                self.vacated(reports);
                self.report_arrival(&occupancy, &launch, since, reports);
            }
        }
        self.typed_ahead.drain(..).for_each(|(at, key)| reports.add(at, Report::Key(key)));
        self.detected = Some(DetectedAgent { occupancy, group: process.group, is_presumed: false, exit, is_ready });
    }
}
