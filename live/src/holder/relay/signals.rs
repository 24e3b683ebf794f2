//! The signals that a holder catches.

use std::io;
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::sys::Pollable;

pub(in crate::holder) struct Signals(SignalDelivery<Pollable<UnixStream>, SignalOnly>);

impl Signals {
    /// Catching the signals also gives the program their default actions, whatever the holder's caller ignored.
    pub(in crate::holder) fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = [SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGXFSZ];
        Ok(Self(SignalDelivery::with_pipe(Pollable::new(read), write, SignalOnly, caught)?))
    }

    /// Readable when a signal has come.
    pub(super) fn descriptor(&self) -> &Pollable<UnixStream> {
        self.0.get_read()
    }

    /// Takes the signals that have come, and returns whether one of them asks the pane to end.
    pub(super) fn take_request_to_end(&mut self) -> bool {
        let mut is_asked_to_end = false;
        for signal in self.0.pending() {
            // SIGXFSZ is caught only so that a limit on file size fails a write, and does not kill the holder.
            if signal != SIGXFSZ {
                is_asked_to_end = true;
            }
        }
        is_asked_to_end
    }
}
