//! Waiting for a single descriptor. [`crate::sys::Poller`] waits for several.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::sys::readiness::{Interest, Readiness};

/// Returns `NotReady` if `timeout` passes first. Without a timeout, the wait has no limit.
pub(crate) fn wait_until_ready(
    descriptor: impl AsFd,
    interest: Interest,
    timeout: Option<Duration>,
) -> io::Result<Readiness> {
    let mut flags = PollFlags::empty();
    flags.set(PollFlags::IN, interest.read);
    flags.set(PollFlags::OUT, interest.write);
    let timeout = match timeout {
        Some(duration) => Some(Timespec::try_from(duration).map_err(io::Error::other)?),
        None => None,
    };

    let mut polled = [PollFd::new(&descriptor, flags)];
    rustix::io::retry_on_intr(|| poll(&mut polled, timeout.as_ref()))?;

    let events = polled[0].revents();
    if events.is_empty() {
        Ok(Readiness::NotReady)
    } else if events == PollFlags::OUT {
        Ok(Readiness::OnlyWritable)
    } else {
        Ok(Readiness::Readable)
    }
}
