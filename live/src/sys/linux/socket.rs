//! Unix sockets: long paths, the peer's identity, and passing a descriptor.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use camino::Utf8Path;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

/// Reaches a socket through its open directory, as a socket's address holds only 108 bytes.
fn with_short_path<T>(path: &Utf8Path, action: impl FnOnce(String) -> io::Result<T>) -> io::Result<T> {
    let directory = File::open(path.parent().unwrap_or(path))?;
    action(format!("/proc/self/fd/{}/{}", directory.as_raw_fd(), path.file_name().unwrap_or_default()))
}

pub(crate) fn listen(path: &Utf8Path) -> io::Result<UnixListener> {
    with_short_path(path, UnixListener::bind)
}

pub(crate) fn connect(path: &Utf8Path) -> io::Result<UnixStream> {
    with_short_path(path, UnixStream::connect)
}

/// Whether the other end is known to belong to this process's user.
pub(crate) fn is_own_user(peer: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(peer).is_ok_and(|credentials| credentials.uid == rustix::process::geteuid())
}

/// The pid of the process at the other end, if the system tells it.
pub(crate) fn peer_pid(peer: &UnixStream) -> Option<u32> {
    let credentials = rustix::net::sockopt::socket_peercred(peer).ok()?;
    Some(credentials.pid.as_raw_nonzero().get().cast_unsigned())
}

/// Whether the other end has stopped sending, even if what it sent is still unread.
pub(crate) fn has_hung_up(peer: &UnixStream) -> bool {
    let mut fds = [PollFd::new(peer, PollFlags::RDHUP)];
    poll(&mut fds, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// Sends a message that is short enough to go out whole, along with a descriptor if there is one.
pub(crate) fn send_with_descriptor(stream: &UnixStream, bytes: &[u8], descriptor: Option<OwnedFd>) -> io::Result<()> {
    let descriptors: Vec<_> = descriptor.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(stream, &[io::IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Like `read`. A descriptor that comes with the bytes is put in `descriptor`.
pub(crate) fn receive_with_descriptor(
    stream: &UnixStream,
    buffer: &mut [u8],
    descriptor: &mut Option<OwnedFd>,
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = recvmsg(stream, &mut [io::IoSliceMut::new(buffer)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    if let Some(RecvAncillaryMessage::ScmRights(mut sent)) = control.drain().next() {
        *descriptor = sent.next();
    }
    Ok(received.bytes)
}
