//! How another thread has the screen drawn again.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::sync::Arc;

#[derive(Clone)]
pub struct Waker(Arc<UnixDatagram>);

/// The descriptor is readable from a wake-up until [`Self::clear`].
pub struct WakeUps(UnixDatagram);

pub fn pair() -> io::Result<(Waker, WakeUps)> {
    let (sender, receiver) = UnixDatagram::pair()?;
    sender.set_nonblocking(true)?;
    receiver.set_nonblocking(true)?;
    Ok((Waker(Arc::new(sender)), WakeUps(receiver)))
}

impl Waker {
    pub fn wake(&self) {
        // This fails if wake-ups are waiting already, or if `top` is ending.
        let _ = self.0.send(&[0]);
    }
}

impl WakeUps {
    pub fn clear(&self) {
        while self.0.recv(&mut [0]).is_ok() {}
    }
}

impl AsFd for WakeUps {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
