//! What other processes ask or tell a holder, each over a connection of its own.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::wire::{self, Frame, FromHolder, ParkedLaunch, Size, ToHolder};
use crate::screen_text::ScreenText;
use crate::state_dir::HolderDir;
use crate::sys;

const ANSWERED_WITHIN: Duration = Duration::from_secs(5);

/// What a pane's host answers when it is asked whether it can park.
pub(crate) enum CanPark {
    Yes,
    /// It does not know the question.
    No {
        host: Option<u32>,
    },
}

/// Whether the host has closed the connection, as one does at a message that it does not know.
pub(crate) fn is_unknown_request(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
}

pub(crate) fn can_park(directory: &HolderDir) -> io::Result<CanPark> {
    let mut stream = send(directory, &ToHolder::CanPark)?;
    match wire::receive::<FromHolder>(&mut stream) {
        Ok(_) => Ok(CanPark::Yes),
        Err(error) if is_unknown_request(&error) => Ok(CanPark::No { host: sys::peer_pid(&stream) }),
        Err(error) => Err(error),
    }
}

/// Succeeds if the holder takes several clients, and keeps a scrollback.
pub(crate) fn check_sharing(directory: &HolderDir) -> io::Result<()> {
    wire::receive::<FromHolder>(&mut send(directory, &ToHolder::CanShare)?)?;
    Ok(())
}

/// What a parked holder has kept of these variables. `None` if it is gone, as after a reboot.
pub(crate) fn parked_launch(directory: &HolderDir, names: &[String]) -> Option<ParkedLaunch> {
    let mut stream = send(directory, &ToHolder::DescribeParkedLaunch { names: names.to_vec() }).ok()?;
    match wire::receive(&mut stream) {
        Ok(Frame::Message(FromHolder::ParkedLaunch(launch))) => Some(launch),
        _ => None,
    }
}

/// Gives a pane that has no client this size.
pub(crate) fn resize(directory: &HolderDir, size: Size) -> io::Result<()> {
    send(directory, &ToHolder::Resize(size))?;
    Ok(())
}

pub(crate) fn read_screen(directory: &HolderDir, scrollback_rows: usize) -> io::Result<ScreenText> {
    let mut stream = send(directory, &ToHolder::Read { scrollback_rows })?;
    let mut text = Vec::new();
    loop {
        match wire::receive(&mut stream)? {
            Frame::Bytes(bytes) => text.extend(bytes),
            Frame::Message(FromHolder::Read { scrollback_rows, last_key_at }) => {
                return Ok(ScreenText {
                    scrollback_rows,
                    text: String::from_utf8_lossy(&text).into_owned(),
                    last_key_at,
                });
            }
            Frame::Message(_) | Frame::Unknown => {}
        }
    }
}

/// Returns whether the holder has passed the keys on.
pub(crate) fn press(directory: &HolderDir, keys: &[String]) -> io::Result<bool> {
    let mut stream = send(directory, &ToHolder::Press(keys.to_vec()))?;
    Ok(matches!(wire::receive(&mut stream)?, Frame::Message(FromHolder::Pressed(true))))
}

fn send(directory: &HolderDir, message: &ToHolder) -> io::Result<UnixStream> {
    let mut stream = sys::connect(&directory.socket())?;
    stream.set_read_timeout(Some(ANSWERED_WITHIN))?;
    stream.set_write_timeout(Some(ANSWERED_WITHIN))?;
    wire::send(&mut stream, message)?;
    Ok(stream)
}
