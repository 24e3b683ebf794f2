//! The user's end of a pane: it joins this process's terminal to a holder.

use std::io::{self, BufReader, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use paneward_engine::{Exit, HolderId, PaneName};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use crate::client::StoppedProcess;
use crate::pane_link::wire::{self, Frame, FromHolder, Size, ToHolder};
use crate::pane_link::{HOLDER_VARIABLE, RESET_ALL_MODES};
use crate::{Error, StateDir, sys, tmux};

const DETACH_VARIABLE: &str = "PANEWARD_DETACH_KEY";
const END_OF_INPUT: u8 = 0x04;
/// Nothing signals that another process was stopped, so a silent holder is looked at this often.
const LOOK_EVERY: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };
const LOOK_WHILE_STOPPED_EVERY: Duration = Duration::from_millis(100);

pub enum AttachEnd {
    Exited(Exit),
    Detached,
    /// Another terminal has attached.
    TakenOver,
    /// The holder died, and took its program with it.
    HolderLost,
}

/// The detach key's control character: Ctrl-\ unless the user has chosen another, or none.
pub fn detach_key() -> Result<Option<u8>, Error> {
    let chosen = std::env::var(DETACH_VARIABLE).unwrap_or_default().to_ascii_lowercase();
    match (chosen.as_str(), chosen.strip_prefix("ctrl-").map(str::as_bytes)) {
        ("", _) => Ok(Some(b'\\' & 0x1f)),
        ("none", _) => Ok(None),
        // Ctrl-H, I, J and M are Backspace, Tab and Enter.
        (_, Some(&[key @ (b'a'..=b'z' | b'\\'..=b'_')])) if !b"hijm".contains(&key) => Ok(Some(key & 0x1f)),
        _ => {
            Err(Error::usage(format!("{DETACH_VARIABLE} is {chosen:?}"), "set it to a key such as ctrl-], or to none"))
        }
    }
}

/// The terminal's modes as they were found, put back on drop.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> Option<Self> {
        let found = tcgetattr(io::stdin()).ok()?;
        let mut raw = found.clone();
        raw.make_raw();
        // Not flushing keeps what was typed ahead.
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok().map(|()| Self(found))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // This fails only if the terminal is gone.
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// The writing half of the socket, shared by keys and signals.
#[derive(Clone)]
struct Outbox(Arc<Mutex<UnixStream>>);

impl Outbox {
    /// A holder that has gone is noticed by the reading half.
    fn write(&self, push: impl FnOnce(&mut Vec<u8>)) {
        let mut frame = Vec::new();
        push(&mut frame);
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&frame);
    }

    fn send(&self, message: &ToHolder) {
        self.write(|out| wire::push_message(out, message));
    }

    fn send_size(&self) {
        Size::of_terminal().into_iter().for_each(|size| self.send(&ToHolder::Resize(size)));
    }
}

pub fn attach(state: &StateDir, name: &PaneName, holder: &HolderId) -> Result<AttachEnd, Error> {
    if std::env::var(HOLDER_VARIABLE).is_ok_and(|own| own == holder.as_str()) {
        return Err(Error::usage("this is that pane", "attach from another terminal"));
    }
    let (from_terminal, to_terminal) = (io::stdin().is_terminal(), io::stdout().is_terminal());
    let detach_key = detach_key()?.filter(|_| from_terminal);
    let signals = Signals::new([SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM]).map_err(Error::io("catch signals"))?;
    let stream = sys::connect(&state.holder(holder).socket()).map_err(Error::io("reach the pane's holder"))?;
    if let Some(holder) = StoppedProcess::of_peer(&stream) {
        return Err(Error::failed(format!("the holder of pane {name} is stopped"), holder.hint()));
    }
    let outbox = Outbox(Arc::new(Mutex::new(stream.try_clone().map_err(Error::io("reach the pane's holder"))?)));

    let mut raw_mode = RawMode::enter();
    let mut greeting = Vec::new();
    wire::push_message(&mut greeting, &ToHolder::Attach { size: Size::of_terminal(), detach_key, to_terminal });
    // A holder that has gone is noticed below.
    let _ = sys::send_with_descriptor(&stream, &greeting, sys::reopen_terminal());
    let (restore, for_signals) = (raw_mode.as_ref().map(|mode| mode.0.clone()), outbox.clone());
    let watcher = std::thread::Builder::new();
    watcher.spawn(move || forward_signals(signals, &for_signals, restore)).map_err(Error::io("start a thread"))?;

    let status_options = tmux::StatusOptions::of_own_pane(name);
    let mut frames = BufReader::with_capacity(1 << 16, stream);
    loop {
        if frames.buffer().is_empty()
            && let Some(holder) = wait_for_frame(frames.get_ref())
        {
            // Only the holder reads the detach key. With its own modes back, the terminal lets Ctrl-C leave.
            drop(raw_mode.take());
            let hint = holder.hint();
            let _ =
                writeln!(io::stderr(), "\n[waiting for the pane's holder, which is stopped; {hint}; Ctrl-C leaves]");
            while holder.is_still_stopped() {
                std::thread::sleep(LOOK_WHILE_STOPPED_EVERY);
            }
            raw_mode = RawMode::enter();
            outbox.send(&ToHolder::Resume);
            continue;
        }
        match wire::receive(&mut frames) {
            Ok(Frame::Bytes(bytes)) if show(&bytes).is_err() => return Ok(AttachEnd::Detached),
            Ok(Frame::Message(FromHolder::Exited(exit))) => return Ok(AttachEnd::Exited(exit)),
            Ok(Frame::Message(FromHolder::Detached { taken_over: true })) => return Ok(AttachEnd::TakenOver),
            Ok(Frame::Message(FromHolder::Detached { .. })) => return Ok(AttachEnd::Detached),
            Ok(Frame::Message(FromHolder::Suspended)) => {
                drop(raw_mode.take());
                // With no shell to suspend to, this returns at once.
                let _ = signal_hook::low_level::raise(SIGTSTP);
                raw_mode = RawMode::enter();
                outbox.send_size();
                outbox.send(&ToHolder::Resume);
            }
            Ok(Frame::Message(FromHolder::Show(state))) => {
                status_options.iter().for_each(|status_options| status_options.show(state))
            }
            Ok(Frame::Message(FromHolder::SendKeys)) => {
                let (for_keys, reader) = (outbox.clone(), std::thread::Builder::new());
                reader.spawn(move || forward_keys(&for_keys, from_terminal)).map_err(Error::io("start a thread"))?;
            }
            Ok(_) => {}
            Err(_) => {
                let _ = show(if to_terminal { RESET_ALL_MODES.as_bytes() } else { &[] });
                return Ok(AttachEnd::HolderLost);
            }
        }
    }
}

/// Returns `None` once there is something to read, or the holder if it is found stopped before that.
fn wait_for_frame(stream: &UnixStream) -> Option<StoppedProcess> {
    while let Ok(0) | Err(Errno::INTR) = poll(&mut [PollFd::new(stream, PollFlags::IN)], Some(&LOOK_EVERY)) {
        if let Some(holder) = StoppedProcess::of_peer(stream) {
            return Some(holder);
        }
    }
    None
}

/// Another program may have left the terminal non-blocking.
fn when_ready<T>(fd: impl AsFd, flags: PollFlags, mut attempt: impl FnMut() -> Result<T, Errno>) -> Result<T, Errno> {
    loop {
        match attempt() {
            Err(Errno::AGAIN | Errno::INTR) => drop(poll(&mut [PollFd::new(&fd, flags)], None)),
            result => return result,
        }
    }
}

fn show(mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        bytes = &bytes[when_ready(io::stdout(), PollFlags::OUT, || rustix::io::write(io::stdout(), bytes))?..];
    }
    Ok(())
}

fn forward_keys(outbox: &Outbox, from_terminal: bool) {
    let (mut buffer, mut last) = ([0; 16 * 1024], b'\n');
    while let Ok(length @ 1..) =
        when_ready(io::stdin(), PollFlags::IN, || rustix::io::read(io::stdin(), &mut buffer[..]))
    {
        outbox.write(|out| wire::push_bytes(out, &buffer[..length]));
        last = buffer[length - 1];
    }
    if from_terminal {
        outbox.send(&ToHolder::Detach);
    } else {
        // In mid-line, the first only hands that line over.
        outbox.write(|out| wire::push_bytes(out, &[END_OF_INPUT; 2][usize::from(last == b'\n')..]));
    }
}

fn forward_signals(mut signals: Signals, outbox: &Outbox, modes: Option<Termios>) {
    for signal in &mut signals {
        if signal == SIGWINCH {
            outbox.send_size();
            continue;
        }
        outbox.send(&ToHolder::Detach);
        // The main thread exits first, unless the holder or the terminal is stuck.
        std::thread::sleep(Duration::from_secs(1));
        drop(modes.map(RawMode));
        std::process::exit(128 + signal);
    }
}
