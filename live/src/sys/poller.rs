//! The one way in which a loop waits for descriptors, a process's exit, another thread and a deadline.
//!
//! Each round of a loop has three steps:
//!
//! 1. [`Poller::watch`] for each source that matters in this round,
//! 2. [`Poller::wait`],
//! 3. [`Poller::next_ready`], until that returns `None`.
//!
//! A source is reported for as long as it is ready, so a loop may read a little from each and starve none. `mio`
//! reports only changes, so the poller itself asks again about each source that it reported in the round before.
//!
//! A round that watches the same sources as the last one registers nothing and allocates nothing.

use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use mio::Token;
use mio::unix::SourceFd;

use super::os;
use super::readiness::{Interest, Readiness};

/// Further events stay with the system until the next round.
const MAX_EVENTS: usize = 64;
const WAKER_TOKEN: Token = Token(0);
static NEXT_TOKEN: AtomicUsize = AtomicUsize::new(1);

/// A descriptor that a [`Poller`] can watch.
///
/// The system reuses a closed descriptor's number at once, so each `Pollable` has a token that is never reused.
pub(crate) struct Pollable<T> {
    inner: T,
    token: Token,
}

impl<T: AsFd> Pollable<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self { inner, token: Token(NEXT_TOKEN.fetch_add(1, Ordering::Relaxed)) }
    }
}

impl<T> Deref for Pollable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Pollable<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

impl<T: AsFd> AsFd for Pollable<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inner.as_fd()
    }
}

impl<T: AsFd> AsRawFd for Pollable<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_fd().as_raw_fd()
    }
}

/// The exit of a process, which need not be a child. See [`Poller::watch_exit`].
pub(crate) struct ExitWatch(Pollable<OwnedFd>);

impl ExitWatch {
    pub(crate) fn new(pid: u32) -> io::Result<Self> {
        Ok(Self(Pollable::new(os::process::exit_descriptor(pid)?)))
    }
}

/// Ends a poller's current or next wait, from any thread.
#[derive(Clone)]
pub(crate) struct Waker(Arc<mio::Waker>);

impl Waker {
    pub(crate) fn wake(&self) {
        if let Err(error) = self.0.wake() {
            tracing::warn!(%error, "cannot wake a poll loop");
        }
    }
}

struct Watch<Source> {
    source: Source,
    token: Token,
    interest: Interest,
    readiness: Readiness,
}

/// `Source` is the caller's name for each thing that it watches, usually an enum.
pub(crate) struct Poller<Source> {
    poll: mio::Poll,
    events: mio::Events,
    waker: Waker,
    /// What the coming wait will watch.
    next_round: Vec<Watch<Source>>,
    /// What the latest wait watched, and what it found.
    last_round: Vec<Watch<Source>>,
    /// How much of `last_round` [`Self::next_ready`] has gone through.
    reported: usize,
}

impl<Source: Copy> Poller<Source> {
    pub(crate) fn new() -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        let waker = Waker(Arc::new(mio::Waker::new(poll.registry(), WAKER_TOKEN)?));
        let events = mio::Events::with_capacity(MAX_EVENTS);
        Ok(Self { poll, events, waker, next_round: Vec::new(), last_round: Vec::new(), reported: 0 })
    }

    pub(crate) fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Watches a descriptor during the next wait only.
    pub(crate) fn watch(
        &mut self,
        source: Source,
        descriptor: &Pollable<impl AsFd>,
        interest: Interest,
    ) -> io::Result<()> {
        let token = descriptor.token;
        debug_assert!(self.next_round.iter().all(|watch| watch.token != token), "a descriptor is watched once a round");

        let unchanged = self.last_round.iter().find(|watch| watch.token == token && watch.interest == interest);
        let readiness = match unchanged {
            Some(watch) if watch.readiness == Readiness::NotReady => Readiness::NotReady,
            Some(_) => os::wait::wait_until_ready(descriptor, interest, Some(Duration::ZERO))?,
            None => self.register(descriptor.as_raw_fd(), token, interest)?,
        };
        self.next_round.push(Watch { source, token, interest, readiness });
        Ok(())
    }

    /// Watches a process during the next wait only. The source is ready once the process has exited.
    pub(crate) fn watch_exit(&mut self, source: Source, exit: &ExitWatch) -> io::Result<()> {
        self.watch(source, &exit.0, Interest::READ)
    }

    /// The system then reports the descriptor's present state as a change.
    ///
    /// A descriptor stays registered until it is closed. While it is not watched, a change to it ends a wait early,
    /// with nothing to report.
    fn register(&self, descriptor: RawFd, token: Token, interest: Interest) -> io::Result<Readiness> {
        let interests = match (interest.read, interest.write) {
            (true, true) => mio::Interest::READABLE | mio::Interest::WRITABLE,
            (false, true) => mio::Interest::WRITABLE,
            // mio needs some interest in order to report a hang-up.
            (_, false) => mio::Interest::READABLE,
        };
        let registry = self.poll.registry();
        let registered = match registry.reregister(&mut SourceFd(&descriptor), token, interests) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                registry.register(&mut SourceFd(&descriptor), token, interests)
            }
            reregistered => reregistered,
        };
        match registered {
            Ok(()) => Ok(Readiness::NotReady),
            // The system refuses what never blocks, such as a regular file or /dev/null.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Readiness::Readable),
            Err(error) => Err(error),
        }
    }

    /// Waits until a watched source is ready, a [`Waker`] is used or `deadline` passes. The wait may also end early.
    pub(crate) fn wait(&mut self, deadline: Option<Instant>) -> io::Result<()> {
        std::mem::swap(&mut self.last_round, &mut self.next_round);
        self.next_round.clear();
        self.reported = 0;

        let timeout = if self.last_round.iter().any(|watch| watch.readiness != Readiness::NotReady) {
            Some(Duration::ZERO)
        } else {
            deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
        };
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }

        for event in &self.events {
            let Some(watch) = self.last_round.iter_mut().find(|watch| watch.token == event.token()) else { continue };
            let has_hung_up = event.is_write_closed() || event.is_error();
            if has_hung_up || (watch.interest.read && event.is_readable()) {
                watch.readiness = Readiness::Readable;
            } else if event.is_writable() && watch.readiness == Readiness::NotReady {
                watch.readiness = Readiness::OnlyWritable;
            }
        }
        Ok(())
    }

    /// The next source that the latest wait found ready, in the order in which the sources were watched.
    pub(crate) fn next_ready(&mut self) -> Option<(Source, Readiness)> {
        while let Some(watch) = self.last_round.get(self.reported) {
            self.reported += 1;
            if watch.readiness != Readiness::NotReady {
                return Some((watch.source, watch.readiness));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;
    use std::process::{Command, Stdio};

    use super::*;

    const NO_INTEREST: Interest = Interest { read: false, write: false };

    fn pair() -> (Pollable<UnixStream>, UnixStream) {
        let (ours, theirs) = UnixStream::pair().expect("a socket pair");
        (Pollable::new(ours), theirs)
    }

    /// Runs one round that does not wait.
    fn round(poller: &mut Poller<()>, descriptor: &Pollable<impl AsFd>, interest: Interest) -> Readiness {
        poller.watch((), descriptor, interest).expect("a watch");
        poller.wait(Some(Instant::now())).expect("a wait");
        poller.next_ready().map_or(Readiness::NotReady, |((), readiness)| readiness)
    }

    #[test]
    fn a_descriptor_is_reported_until_all_is_read() -> io::Result<()> {
        let mut poller = Poller::new()?;
        let (mut ours, mut theirs) = pair();
        assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::NotReady);
        theirs.write_all(b"ab")?;
        for _ in 0..2 {
            assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::Readable);
            ours.read_exact(&mut [0])?;
        }
        assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::NotReady);
        assert_eq!(round(&mut poller, &ours, Interest { read: true, write: true }), Readiness::OnlyWritable);
        Ok(())
    }

    #[test]
    fn bytes_that_came_while_they_were_not_wanted_are_reported_later() -> io::Result<()> {
        let mut poller = Poller::new()?;
        let (ours, mut theirs) = pair();
        assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::NotReady);
        theirs.write_all(b"a")?;
        poller.wait(Some(Instant::now()))?;
        assert_eq!(poller.next_ready(), None);
        assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::Readable);
        assert_eq!(round(&mut poller, &ours, NO_INTEREST), Readiness::NotReady);
        assert_eq!(round(&mut poller, &ours, Interest::READ), Readiness::Readable);
        Ok(())
    }

    #[test]
    fn a_hang_up_is_reported_without_any_interest() -> io::Result<()> {
        let mut poller = Poller::new()?;
        let (ours, theirs) = pair();
        assert_eq!(round(&mut poller, &ours, NO_INTEREST), Readiness::NotReady);
        theirs.shutdown(std::net::Shutdown::Both)?;
        assert_eq!(round(&mut poller, &ours, NO_INTEREST), Readiness::Readable);
        Ok(())
    }

    #[test]
    fn a_new_descriptor_with_a_closed_ones_number_is_watched() -> io::Result<()> {
        let mut poller = Poller::new()?;
        let (first, _first_peer) = pair();
        assert_eq!(round(&mut poller, &first, Interest::READ), Readiness::NotReady);

        let (second, mut second_peer) = pair();
        let mut number = OwnedFd::from(first.inner);
        rustix::io::dup2(&second, &mut number)?;
        second_peer.write_all(b"a")?;
        assert_eq!(round(&mut poller, &Pollable::new(number), Interest::READ), Readiness::Readable);
        Ok(())
    }

    #[test]
    fn dev_null_is_always_readable() -> io::Result<()> {
        let mut poller = Poller::new()?;
        let null = Pollable::new(File::open("/dev/null")?);
        for _ in 0..2 {
            assert_eq!(round(&mut poller, &null, Interest::READ), Readiness::Readable);
        }
        Ok(())
    }

    #[test]
    fn an_exit_and_a_waker_each_end_a_wait() -> io::Result<()> {
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut poller = Poller::new()?;
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn()?;
        let exit = ExitWatch::new(child.id())?;

        poller.waker().wake();
        poller.watch_exit("child", &exit)?;
        poller.wait(Some(deadline))?;
        assert_eq!(poller.next_ready(), None);

        drop(child.stdin.take());
        poller.watch_exit("child", &exit)?;
        poller.wait(Some(deadline))?;
        assert_eq!(poller.next_ready(), Some(("child", Readiness::Readable)));
        assert!(Instant::now() < deadline);
        assert!(child.wait()?.success());
        Ok(())
    }
}
