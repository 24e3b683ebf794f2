//! The daemon: one for each state directory, with the engine on one thread.
//!
//! Holders, clients and the reader feed that thread over one bounded channel. It stamps each input,
//! journals it with its decisions, and only then tells anyone.

mod caller;
mod calls;
mod connections;
mod count_worker;
mod driver;
mod holder_links;
mod message;
mod records;
mod recount;
mod store_worker;
mod threads;
mod workers;

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};
use paneward_replay::journal::{Journal, Limits};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGURG, SIGXFSZ};
use signal_hook::iterator::Signals;

use self::driver::Driver;
use self::message::{Message, QUEUE};
use self::threads::start_thread;
use self::workers::Workers;
use crate::clock::Clock;
use crate::ledger::losses::{self, Loss, Subject};
use crate::sys::{self, own_program};
use crate::{Error, StateDir};

/// How often a deleted socket or state directory is noticed, unless a client knocks first.
const SELF_CHECK: Duration = Duration::from_secs(30);

/// Starts a daemon that is nobody's child and holds nobody's descriptors, and relays its complaint, if any.
pub fn spawn() -> Result<String, Error> {
    close_fds::set_fds_cloexec(3, &[]);
    let mut command = Command::new(own_program()?);
    command.args(["daemon", "--detached"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let stderr = command.spawn().map_err(Error::io("start the daemon"))?.stderr;
    let lines = stderr.into_iter().flat_map(|stderr| BufReader::new(stderr).lines().map_while(Result::ok));
    Ok(lines.map(|line| line + "\n").collect())
}

/// Serves until stopped. A detached daemon leaves its terminal, and yields quietly to another.
pub fn run(state: &StateDir, detached: bool) -> Result<(), Error> {
    state.secure()?;
    let Some(_lock) = lock(state)? else {
        let pid = fs::read_to_string(state.lock()).unwrap_or_default();
        let running = Error::failed(format!("a daemon is already running, with pid {pid}"), "`paneward stop` ends it");
        return if detached { Ok(()) } else { Err(running) };
    };
    if detached {
        rustix::process::setsid().map_err(Error::io("leave the terminal"))?;
    }
    sys::raise_descriptor_limit();
    let (sender, messages) = bounded(QUEUE);
    let (knock, knocks) = bounded(1);
    forward_signals(sender.clone(), knock)?;
    let (secret, was_secret_lost) = state.secret_or_new()?;
    let mut opened = Journal::open(&state.journal(), &build()?, Limits::default())?;
    if opened.is_incomplete {
        record_lost_steps(state);
    }
    if was_secret_lost {
        opened.is_incomplete = true;
        opened.faults.push(
            "the key of prompt digests was damaged, and is replaced; restart panes that are still running".into(),
        );
    }
    let _ = fs::remove_file(state.stopped());
    let _ = fs::remove_file(state.socket());
    let listener = sys::listen(&state.socket()).map_err(Error::io(format!("listen at {}", state.socket())))?;
    if detached {
        // Whoever started this daemon reads its stderr to the end, to learn that it is up.
        let null = File::options().write(true).open("/dev/null").map_err(Error::io("open /dev/null"))?;
        rustix::stdio::dup2_stderr(null).map_err(Error::io("close stderr"))?;
    }

    let clock = Clock::resume(opened.engine.now(), &state.path().join("clock"));
    let workers = Workers::start(state, clock, secret.clone(), &sender)?;
    let mut driver = Driver::start(state.clone(), opened, clock, secret, workers, sender.clone(), &messages);
    let own_state = state.clone();
    let own_socket = state.socket().metadata().map(|socket| socket.ino()).ok();
    let (socket, watchdog) = (state.socket(), sender.clone());
    start_thread(move || connections::accept(&listener, &own_state, &sender))?;
    start_thread(move || {
        // Nobody can reach a daemon without its socket. Holders start another.
        while socket.metadata().map(|socket| socket.ino()).ok() == own_socket {
            let _ = knocks.recv_timeout(SELF_CHECK);
        }
        let _ = watchdog.send(Message::Stop { for_good: false });
    })?;
    driver.serve(&messages);
    let _ = fs::remove_file(state.socket());
    Ok(())
}

/// The lost steps may have held turns that history was yet to count, and writes that later ones would have matched.
fn record_lost_steps(state: &StateDir) {
    const REASON: &str = "part of the journal was lost";
    let mut lost = vec![Loss::new(Subject::History, REASON)];
    if crate::links::Store::exists(state) {
        lost.push(Loss::new(Subject::Links, REASON));
    }
    // If this fails, `status` still shows the journal's fault.
    let _ = losses::record(state, &lost);
}

/// `None` if another daemon holds it.
fn lock(state: &StateDir) -> Result<Option<File>, Error> {
    let failed = || Error::io(format!("lock {}", state.lock()));
    let mut file = File::options().create(true).append(true).open(state.lock()).map_err(failed())?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked.map_err(std::io::Error::from).map_err(failed())?,
    }
    // The pid only improves a message, so a full disk need not stop the daemon.
    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(Some(file))
}

fn forward_signals(sender: Sender<Message>, knock: Sender<()>) -> Result<(), Error> {
    // Caught, SIGXFSZ becomes a failed write.
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGURG, SIGXFSZ]).map_err(Error::io("catch signals"))?;
    start_thread(move || {
        for signal in signals.forever() {
            match signal {
                SIGXFSZ => {}
                SIGURG => drop(knock.try_send(())),
                _ => drop(sender.send(Message::Stop { for_good: signal == SIGINT })),
            }
        }
    })
}

fn build() -> Result<String, Error> {
    let program = own_program()?.metadata().map_err(Error::io("find paneward's own program"))?;
    Ok(format!("{} {} {}", program.len(), program.mtime(), program.mtime_nsec()))
}
