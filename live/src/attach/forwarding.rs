//! What an attached client sends to the holder: its size, its keys and its signals.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::termios::Termios;
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::Signals;

use super::terminal;
use crate::pane_link::wire::{self, Size, ToHolder};

/// Ctrl-D.
const END_OF_INPUT: u8 = 0x04;
/// After a signal, the holder gets this long to put the terminal back and let the client go.
const DETACH_WITHIN: Duration = Duration::from_secs(1);

/// The writing half of the holder's socket. Several threads share it, a whole frame at a time.
#[derive(Clone)]
pub(super) struct Outbox(Arc<Mutex<UnixStream>>);

impl Outbox {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(Arc::new(Mutex::new(stream)))
    }

    /// Sends to another holder from now on.
    pub(super) fn redirect(&self, stream: UnixStream) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = stream;
    }

    pub(super) fn send(&self, message: &ToHolder) {
        let mut frame = Vec::new();
        wire::push_message(&mut frame, message);
        self.write(&frame);
    }

    pub(super) fn send_size(&self) {
        if let Some(size) = Size::of_terminal() {
            self.send(&ToHolder::Resize(size));
        }
    }

    fn send_keys(&self, keys: &[u8]) {
        let mut frame = Vec::new();
        wire::push_bytes(&mut frame, keys);
        self.write(&frame);
    }

    fn write(&self, frame: &[u8]) {
        // A holder that has gone is noticed by the reading half.
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(frame);
    }
}

/// Passes standard input on until it ends or fails, for a holder that has not been lent the terminal.
pub(super) fn forward_keys(outbox: &Outbox, from_terminal: bool) {
    let mut buffer = [0; 16 * 1024];
    let mut is_at_line_start = true;
    while let Ok(length @ 1..) = terminal::read_input(&mut buffer) {
        outbox.send_keys(&buffer[..length]);
        is_at_line_start = buffer[length - 1] == b'\n';
    }

    if from_terminal {
        // The terminal has been closed, which must not end the program.
        outbox.send(&ToHolder::Detach);
    } else if is_at_line_start {
        outbox.send_keys(&[END_OF_INPUT]);
    } else {
        // In mid-line, the first only hands that line over.
        outbox.send_keys(&[END_OF_INPUT, END_OF_INPUT]);
    }
}

/// Passes on each change of size. Any other signal detaches the client, and ends this process.
pub(super) fn forward_signals(mut signals: Signals, outbox: &Outbox, original_modes: Option<&Termios>) {
    for signal in &mut signals {
        if signal == SIGWINCH {
            outbox.send_size();
            continue;
        }
        outbox.send(&ToHolder::Detach);
        // The main thread exits first, unless the holder or the terminal is stuck.
        std::thread::sleep(DETACH_WITHIN);
        if let Some(modes) = original_modes {
            terminal::restore_modes(modes);
        }
        std::process::exit(128 + signal);
    }
}
