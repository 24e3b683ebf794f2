//! The life of the daemon's process: it takes the lock, recovers its state, starts its threads, and serves.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use camino::Utf8Path;
use crossbeam_channel::{Receiver, Sender, bounded};
use paneward_replay::journal::{Journal, Limits, Opened};

use super::driver::Driver;
use super::event_loop::EventLoop;
use super::message::{MAX_QUEUED, Message};
use super::threads::start_thread;
use super::watchdog::Watchdog;
use super::{connections, log};
use crate::clock::Clock;
use crate::ledger::losses::{self, Loss, Subject};
use crate::sys::{self, own_program};
use crate::{Error, StateDir, links};

/// Starts a daemon that inherits no descriptor, and that has no parent once this process exits. Returns what the daemon
/// wrote to stderr as it started.
pub fn spawn() -> Result<String, Error> {
    close_fds::set_fds_cloexec(3, &[]);
    let mut command = Command::new(own_program()?);
    command.args(["daemon", "--detached"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let stderr = command.spawn().map_err(Error::io("start the daemon"))?.stderr;

    let mut report = String::new();
    if let Some(stderr) = stderr {
        // The daemon writes only text, so an error is as good as the end.
        for line in BufReader::new(stderr).lines().map_while(Result::ok) {
            report += &line;
            report.push('\n');
        }
    }
    Ok(report)
}

/// Serves until stopped. A detached daemon leaves its terminal, and exits without an error if another is running.
pub fn run(state: &StateDir, detached: bool) -> Result<(), Error> {
    state.secure()?;
    let Some(_lock) = take_lock(state)? else {
        return if detached { Ok(()) } else { Err(already_running(state)) };
    };
    if detached {
        rustix::process::setsid().map_err(Error::io("leave the terminal"))?;
    }
    sys::raise_descriptor_limit();
    let (sender, messages) = bounded(MAX_QUEUED);
    let watchdog = Watchdog::catch_signals(&sender)?;

    log::start(state);
    let pid = std::process::id();
    tracing::info!(pid, version = %env!("CARGO_PKG_VERSION"), "the daemon starts");
    let served = serve(state, detached, watchdog, sender, &messages);
    match &served {
        Ok(()) => tracing::info!(pid, "the daemon has stopped"),
        Err(error) => tracing::error!(%error, "the daemon cannot start"),
    }
    served
}

fn serve(
    state: &StateDir,
    detached: bool,
    watchdog: Watchdog,
    sender: Sender<Message>,
    messages: &Receiver<Message>,
) -> Result<(), Error> {
    state.check_holders_are_listable()?;
    let key = state.secret_or_new()?;
    let opened = open_journal(state, key.replaces_lost_one)?;

    remove_if_present(&state.stopped());
    remove_if_present(&state.socket());
    let listener = sys::listen(&state.socket()).map_err(Error::io(format!("listen at {}", state.socket())))?;
    if detached {
        // Whoever started this daemon reads its stderr to the end, to learn that it is up.
        let null = File::options().write(true).open("/dev/null").map_err(Error::io("open /dev/null"))?;
        rustix::stdio::dup2_stderr(null).map_err(Error::io("close stderr"))?;
    }

    let clock = Clock::resume(opened.engine.now(), &state.clock());
    let driver = Driver::start(state.clone(), opened.journal, opened.engine, clock, key.secret, &sender)?;
    driver.bridge.restart(state);
    let mut event_loop = EventLoop::new(driver, messages);
    event_loop.recover(opened.faults, opened.is_incomplete);

    watchdog.watch_socket(state.socket())?;
    let own_state = state.clone();
    start_thread(move || connections::accept(&listener, &own_state, &sender))?;
    event_loop.run();
    remove_if_present(&state.socket());
    Ok(())
}

/// `None` if another daemon holds the lock.
fn take_lock(state: &StateDir) -> Result<Option<File>, Error> {
    let action = format!("lock {}", state.lock());
    let mut file = File::options().create(true).append(true).open(state.lock()).map_err(Error::io(&action))?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(cause)) => return Err(Error::io(action)(cause)),
    }
    // The pid only improves a message, so a full disk need not stop the daemon.
    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(Some(file))
}

fn already_running(state: &StateDir) -> Error {
    let pid = fs::read_to_string(state.lock()).unwrap_or_default();
    Error::failed(format!("a daemon is already running, with pid {pid}"), "`paneward stop` ends it")
}

fn open_journal(state: &StateDir, was_secret_lost: bool) -> Result<Opened, Error> {
    let mut opened = Journal::open(&state.journal(), &build_id()?, Limits::default())?;
    if opened.is_incomplete {
        record_lost_steps(state);
    }
    if was_secret_lost {
        let fault = "the key of prompt digests was damaged, and is replaced; restart panes that are still running";
        opened.faults.push(fault.into());
        opened.is_incomplete = true;
    }
    Ok(opened)
}

/// Tells this build of paneward from others, by the size and the time of its file.
fn build_id() -> Result<String, Error> {
    let program = own_program()?.metadata().map_err(Error::io("find paneward's own program"))?;
    Ok(format!("{} {} {}", program.len(), program.mtime(), program.mtime_nsec()))
}

/// The lost steps may have held turns that history was yet to count, and writes that later ones would have matched.
fn record_lost_steps(state: &StateDir) {
    const REASON: &str = "part of the journal was lost";
    let mut lost = vec![Loss::new(Subject::History, REASON)];
    if links::Store::exists(state) {
        lost.push(Loss::new(Subject::Links, REASON));
    }
    // If this fails, `status` still shows the journal's fault.
    if let Err(error) = losses::record(state, &lost) {
        tracing::warn!(%error, "cannot record that part of the journal was lost");
    }
}

fn remove_if_present(path: &Utf8Path) {
    if let Err(error) = fs::remove_file(path)
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!(%path, %error, "cannot remove a file");
    }
}
