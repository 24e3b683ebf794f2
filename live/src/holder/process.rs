//! The life of the holder's process: it starts the pane's program, says how that went, and then relays.

use std::fs::File;
use std::io;
use std::process::Child;

use paneward_engine::{HolderId, PaneName, Process, Report};
use pty_process::blocking::{Command, Pts};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr, ttyname};

use super::relay::{self, Program, Relay, Signals};
use super::spec::{Spec, StartFailure};
use crate::config::Config;
use crate::custom_agents::TOKEN_VARIABLE;
use crate::launch::PANE_COMMAND;
use crate::pane_link::HOLDER_VARIABLE;
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::reports::Reports;
use crate::pane_link::resume_recorder::ResumeRecorder;
use crate::pane_link::wire::Size;
use crate::process::Invocation;
use crate::saved_screen::ScreenFile;
use crate::ssh_agent::{SOCKET_VARIABLE, SshAgentLink};
use crate::sys::{self, Poller, RunningProcess};
use crate::{Error, StateDir, plugins, protocol};

/// The holder's main function. It tells [`super::start`] on standard output how the launch went.
pub fn run(state: &StateDir, name: PaneName, id: &HolderId, spec: &Spec) -> Result<(), Error> {
    let relay = set_up(state, name, id, spec);
    let mut failure: StartFailure = None;
    if let Err(error) = &relay {
        failure = Some((error.to_string(), error.hint()));
        // The directory may not exist yet, and the launch's own error is the one to tell.
        let _ = std::fs::remove_dir_all(state.holder(id).0);
    }
    // If the process that started this holder has died, the pane lives on.
    let _ = protocol::write_line(&mut io::stdout(), &failure);

    let null = File::options().read(true).write(true).open("/dev/null").map_err(Error::io("open /dev/null"))?;
    rustix::stdio::dup2_stdin(&null).map_err(Error::io("leave the terminal"))?;
    rustix::stdio::dup2_stdout(&null).map_err(Error::io("leave the terminal"))?;
    // Staying in the directory would only keep its file system from being unmounted, so a failure does not matter.
    let _ = std::env::set_current_dir("/");

    relay?.run().map_err(Error::io("relay the pane"))
}

/// Starts the program, and saves its launch record.
fn set_up(state: &StateDir, name: PaneName, id: &HolderId, spec: &Spec) -> Result<Relay, Error> {
    let size = Size::of_terminal().unwrap_or(Size::DEFAULT);
    // Standard input need not be a terminal.
    let callers_modes = tcgetattr(io::stdin()).ok();
    rustix::process::setsid().map_err(Error::io("leave the terminal"))?;
    let signals = Signals::catch().map_err(Error::io("catch signals"))?;
    let poller = Poller::new().map_err(Error::io("set up the pane"))?;

    let secret = state.secret()?;
    let directory = state.holder(id);
    let cwd = std::env::current_dir().map_err(Error::io("find the current directory"))?;
    let variables = std::env::vars_os().filter(|(name, _)| !PANE_COMMAND.includes(name));
    let command = Invocation::new(spec.command.clone(), cwd, variables);
    let listener = directory.listen()?;

    let (pty, pts) = pty_process::blocking::open().map_err(io::Error::other).map_err(Error::io("open a PTY"))?;
    relay::set_size(&pty, size);
    // A detached pane gets a terminal's defaults: the caller's may be in any state.
    if spec.attached
        && let Some(modes) = callers_modes
    {
        tcsetattr(&pts, OptionalActions::Now, &modes).map_err(Error::io("set the PTY's modes"))?;
    }
    // Without the terminal's name, only an agent that the pane's command names is known.
    let terminal = ttyname(&pts, Vec::new()).ok().map(|name| name.to_string_lossy().into_owned().into());

    let started_at = sys::boot_time();
    let resume_recorder = ResumeRecorder::start_if_needed(state)?;
    let child = spawn_program(state, id, &command, resume_recorder.as_ref().map(ResumeRecorder::token), pts)?;
    let process = match RunningProcess::new(child.id()) {
        Some(running) => running.id,
        None => Process { pid: child.id(), start: 0 },
    };

    let mut reports = Reports::new(state, name, id, &poller.waker())?;
    let started = Report::Started { pid: process.pid, cwd: command.cwd.clone().into(), shows_keys: true };
    reports.add_at(started_at, started);
    let mut agent_detector = AgentDetector::new(process, terminal, secret.clone(), directory, poller.waker());
    agent_detector.on_launch(&command, spec.agent, started_at, &mut reports);

    let program = Program::new(pty, child).map_err(Error::io("set up the pane"))?;
    let screen_file = ScreenFile::of(state, id);
    let parts =
        relay::Parts { poller, program, listener, signals, reports, agent_detector, resume_recorder, screen_file };
    // `status` and `doctor` report settings that cannot be read.
    let scrollback_rows = Config::load().unwrap_or_default().panes.scrollback;
    Relay::new(parts, size, scrollback_rows, secret, spec.attached).map_err(Error::io("set up the pane"))
}

fn spawn_program(
    state: &StateDir,
    id: &HolderId,
    command: &Invocation,
    resume_token: Option<&str>,
    terminal: Pts,
) -> Result<Child, Error> {
    let prepared = plugins::Prepared::new(Some(state), &command.argv, &|name| command.variable(name));
    let mut program = Command::new(&prepared.argv[0]).args(&prepared.argv[1..]);
    for name in PANE_COMMAND.own_names().chain(prepared.stale_names) {
        program = program.env_remove(name);
    }
    let plugin_variables = plugins::variables(state, &|name| command.variable(name));
    program = program.envs(plugin_variables).envs(prepared.variables).env(HOLDER_VARIABLE, id.as_str());
    program = program.envs(resume_token.map(|token| (TOKEN_VARIABLE, token)));
    // Even a pane that starts without an SSH agent gets the link, since a later login may have one.
    if let Some(link) = SshAgentLink::of_holder(state, id) {
        link.point_to_own_agent();
        program = program.env(SOCKET_VARIABLE, link.path());
    }
    program.spawn(terminal).map_err(|cause| Error::Spawn {
        program: command.argv[0].to_string_lossy().into_owned(),
        cause: cause.to_string(),
    })
}
