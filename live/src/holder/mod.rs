//! A holder: the process that owns one pane's PTY and program.
//!
//! It passes bytes through untouched, outlives the terminal and the daemon, and never lets typing
//! wait on either.

mod relay;
pub(crate) mod screen;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use paneward_engine::agents::recognize_command;
use paneward_engine::{AgentKind, HolderId, PaneName, Process, Report};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr, ttyname};

use self::relay::Relay;
use crate::client::{Client, unexpected};
use crate::launch::{LaunchRecord, PANE_COMMAND, Variables};
use crate::pane_link::HOLDER_VARIABLE;
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::reports::Reports;
use crate::pane_link::wire::Size;
use crate::process::Invocation;
use crate::protocol::{Call, Reply};
use crate::state_dir::{HOME_VARIABLE, new_holder_id};
use crate::sys::{self, RunningProcess, own_program};
use crate::{Error, StateDir, plugins};

pub struct Spec {
    pub agent: Option<AgentKind>,
    /// Output waits for a first client, so that its terminal gets every byte.
    pub attached: bool,
    /// Not empty.
    pub command: Vec<OsString>,
}

impl Spec {
    /// As [`start`] has passed it to this holder.
    pub fn of_holder(agent: Option<AgentKind>, attached: bool) -> Result<Self, Error> {
        let no_command = || Error::usage("a holder was started without a command", "start panes with `paneward run`");
        let command = PANE_COMMAND.receive().ok_or_else(no_command)?;
        Ok(Self { agent, attached, command })
    }
    fn argv(&self) -> Vec<String> {
        self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

/// Starts a pane, and returns once its program runs and the daemon knows of it.
pub fn start(state: &StateDir, name: Option<PaneName>, spec: &Spec) -> Result<(PaneName, HolderId), Error> {
    start_with(state, name, spec, |_| {})
}

/// Starts a pane as an earlier launch was. The holder keeps `lock` until it can be found.
pub(crate) fn start_again(
    state: &StateDir,
    name: Option<PaneName>,
    spec: &Spec,
    launch: &LaunchRecord,
    variables: &Variables,
    lock: Option<File>,
) -> Result<(PaneName, HolderId), Error> {
    start_with(state, name, spec, |command| {
        launch.apply(command, variables, spec.attached);
        command.env(HOME_VARIABLE, state.path());
        if !spec.attached {
            command.env_remove("TMUX").env_remove("TMUX_PANE");
        }
        if let Some(lock) = lock {
            command.stdin(lock);
        }
    })
}

fn start_with(
    state: &StateDir,
    name: Option<PaneName>,
    spec: &Spec,
    configure: impl FnOnce(&mut Command),
) -> Result<(PaneName, HolderId), Error> {
    let argv = spec.argv();
    let recognized = recognize_command(&argv.iter().map(String::as_str).collect::<Vec<_>>());
    let agent = spec.agent.or(recognized.map(|(agent, _)| agent)).unwrap_or(AgentKind::Shell);
    let (mut daemon, name) = match Client::ask(state, &Call::Reserve { name, agent })? {
        (daemon, Reply::Named(name)) => (daemon, name),
        (_, reply) => return Err(unexpected(&reply)),
    };
    let id = new_holder_id()?;

    let mut command = Command::new(own_program()?);
    command.args(["hold", name.as_str(), id.as_str()]).args(spec.attached.then_some("--attached"));
    command.args(spec.agent.map(|agent| format!("--agent={agent}")));
    configure(&mut command);
    command.envs(PANE_COMMAND.variables(&spec.command));
    let holder = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(Error::io("start a holder"))?;
    let mut report = String::new();
    holder.stdout.map(|stdout| BufReader::new(stdout).read_line(&mut report));
    match serde_json::from_str::<Option<(String, String)>>(&report) {
        Ok(None) => {}
        Ok(Some((problem, hint))) => return Err(Error::failed(problem, hint)),
        Err(_) => return Err(Error::failed("the pane's holder died as it started", "try again")),
    }
    // If the daemon has just died, the holder starts another and the pane is none the worse.
    let _ = daemon.call(&Call::Adopt(id.clone()));
    Ok((name, id))
}

/// The holder's main function. It tells [`start`] on stdout how the launch went.
pub fn run(state: &StateDir, name: PaneName, id: &HolderId, spec: &Spec) -> Result<(), Error> {
    let relay = set_up(state, name, id, spec);
    if relay.is_err() {
        let _ = std::fs::remove_dir_all(state.holder(id).0);
    }
    let complaint = relay.as_ref().err().map(|error| (error.to_string(), error.hint()));
    // If `start` has died, the pane lives on.
    let _ = crate::protocol::write_line(&mut io::stdout(), &complaint);
    let null = File::options().read(true).write(true).open("/dev/null").map_err(Error::io("open /dev/null"))?;
    rustix::stdio::dup2_stdin(&null).and(rustix::stdio::dup2_stdout(&null)).map_err(Error::io("leave the terminal"))?;
    // Holding the directory would keep its file system from being unmounted.
    let _ = std::env::set_current_dir("/");
    relay?.run().map_err(Error::io("relay the pane"))
}

fn set_up(state: &StateDir, name: PaneName, id: &HolderId, spec: &Spec) -> Result<Relay, Error> {
    let (size, modes) = (Size::of_terminal().unwrap_or(Size::DEFAULT), tcgetattr(io::stdin()).ok());
    rustix::process::setsid().map_err(Error::io("leave the terminal"))?;
    let signals = relay::catch_signals().map_err(Error::io("catch signals"))?;
    let (secret, directory) = (state.secret()?, state.holder(id));
    let cwd = std::env::current_dir().map_err(Error::io("find the current directory"))?;
    let variables = std::env::vars_os().filter(|(name, _)| !PANE_COMMAND.includes(name));
    let command = Invocation::new(spec.command.clone(), cwd, variables);
    let listener = directory.listen()?;
    let (pty, pts) = pty_process::blocking::open().map_err(io::Error::other).map_err(Error::io("open a PTY"))?;
    relay::set_size(&pty, size);
    // A detached pane gets a terminal's defaults: the caller's may be in any state.
    if let Some(modes) = modes.filter(|_| spec.attached) {
        tcsetattr(&pts, OptionalActions::Now, &modes).map_err(Error::io("set the PTY's modes"))?;
    }
    let terminal = ttyname(&pts, Vec::new()).ok().map(|name| name.to_string_lossy().into_owned().into());
    let started = sys::boot_time();
    let mut program = pty_process::blocking::Command::new(&spec.command[0]).args(&spec.command[1..]);
    for name in PANE_COMMAND.own_names() {
        program = program.env_remove(name);
    }
    let plugins = plugins::variables(state, &|name| command.variable(name));
    let child = program.envs(plugins).env(HOLDER_VARIABLE, id.as_str()).spawn(pts);
    let child =
        child.map_err(|cause| Error::Spawn { program: command.words().swap_remove(0), cause: cause.to_string() })?;
    let process = RunningProcess::new(child.id()).map_or(Process { pid: child.id(), start: 0 }, |running| running.id);

    let mut reports = Reports::new(state.clone(), own_program()?, name, id.clone());
    reports.add(started, Report::Started { pid: process.pid, cwd: command.cwd.clone().into(), shows_keys: true });
    let mut agent_detector = AgentDetector::new(process, terminal, secret.clone(), directory);
    agent_detector.launched(&command, spec.agent, started, &mut reports);

    let parts = relay::Parts { pty, child, listener, signals, reports, agent_detector };
    Relay::new(parts, size, secret, spec.attached).map_err(Error::io("set up the pane"))
}
