//! Frames on a holder's socket: a tag, a length, and raw terminal bytes or a JSON message.
//! A holder outlives upgrades, so both sides pass over a message that they do not know.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use paneward_engine::parking::ParkOrder;
use paneward_engine::{Attention, Exit, HostEvent, PaneState, Submit, Time};
use rustix::termios::tcgetwinsize;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys;

const BYTES_TAG: u8 = b'B';
const MESSAGE_TAG: u8 = b'M';
/// The tag, and the payload's length as four bytes in little-endian order.
const HEADER_BYTES: usize = 5;
/// Room for the longest prompt, if each of its lines is one letter and is pasted apart.
const MAX_FRAME_BYTES: usize = 2 << 20;
/// How long [`accept`] waits for a connection's first message.
const FIRST_MESSAGE_TIMEOUT: Duration = Duration::from_secs(1);

/// The size of a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Size {
    pub rows: u16,
    pub columns: u16,
    pub pixel_width: u16,
    pub pixel_height: u16,
}

impl Size {
    pub(crate) const DEFAULT: Self = Self { rows: 24, columns: 80, pixel_width: 0, pixel_height: 0 };

    /// The size of the terminal on standard input or output, if there is one that knows its size.
    pub(crate) fn of_terminal() -> Option<Self> {
        // The call fails on whatever is not a terminal.
        let size = tcgetwinsize(io::stdin()).or_else(|_| tcgetwinsize(io::stdout())).ok()?;
        if size.ws_row == 0 || size.ws_col == 0 {
            return None;
        }
        Some(Self {
            rows: size.ws_row,
            columns: size.ws_col,
            pixel_width: size.ws_xpixel,
            pixel_height: size.ws_ypixel,
        })
    }
}

/// How a terminal joins those that already show a pane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachMode {
    #[default]
    Shared,
    /// Nothing that it sends reaches the program.
    ReadOnly,
    /// The others are detached.
    Exclusive,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToHolder {
    /// From the daemon: send every report, from the first.
    Link,
    /// From the daemon: it has taken every report up to the one with this number.
    Taken(u64),
    /// End the pane's program.
    HangUp,
    /// From a client. A descriptor of its terminal may come with this message.
    Attach {
        size: Option<Size>,
        detach_key: Option<u8>,
        /// The client's output goes to a terminal, and not to a file or a pipe.
        to_terminal: bool,
        /// A holder that does not answer `CanShare` takes every client as exclusive.
        #[serde(default)]
        mode: AttachMode,
    },
    Resize(Size),
    Detach,
    /// The client is back from a suspension.
    Resume,
    /// From the daemon: the pane's state, for a status line.
    Show(PaneState),
    /// From the daemon.
    Type(Typing),
    /// From the daemon: ring the terminal's bell.
    Ring,
    /// From tmux's hooks to a watcher, which cannot see for itself whether the user is looking at its pane.
    Attention(Attention),
    /// Answered with `CanPark` by a holder that obeys `Park`.
    CanPark,
    /// From the daemon. `expires` is on the boot clock.
    Park {
        order: ParkOrder,
        expires: Time,
    },
    /// From a restore to a parked holder, which answers with `ParkedLaunch`.
    DescribeParkedLaunch {
        names: Vec<String>,
    },
    /// From the daemon to a parked holder: its pane has been closed, or has another holder.
    Forgotten,
    /// From a client that was asked to wake the pane: show this, and ask again at the next key.
    NotWoken(String),
    /// From a client that was asked to wake the pane, and is done with this holder. Answered with `Left`.
    Leave,
    /// Answered with the rows as bytes, and then `Read`.
    Read {
        scrollback_rows: usize,
    },
    /// Keys by their names. Answered with `Pressed`.
    Press(Vec<String>),
    /// Answered with `CanShare` by a holder that obeys the mode of `Attach`.
    CanShare,
}

/// A request to type a prompt, for `paneward send`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Typing {
    pub ticket: u64,
    pub keys: String,
    pub submit: Submit,
    /// On the boot clock. After this time, the sender may have reported a failure. A daemon of release 0.1.0 gives
    /// none.
    #[serde(default)]
    pub expires: Option<Time>,
    /// The last of the keys, which is Enter, must wait until the agent has drawn the others.
    #[serde(default)]
    pub has_late_enter: bool,
}

impl Typing {
    pub(crate) fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= sys::boot_time())
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FromHolder {
    /// The event's time is on the boot clock.
    Report(HostEvent),
    /// Every report from before the link has been sent.
    Linked,
    Detached {
        taken_over: bool,
    },
    /// The program has suspended itself, so the client should too.
    Suspended,
    Exited(Exit),
    Show(PaneState),
    /// No terminal came with `Attach`, so the client must pass keys on.
    SendKeys,
    CanPark,
    ParkedLaunch(ParkedLaunch),
    /// To the client of a parked pane: wake it, and answer with `Leave` or `NotWoken`.
    Wake,
    /// The client has its terminal back.
    Left,
    /// The end of the rows, of which this many are above the screen.
    Read {
        scrollback_rows: usize,
        last_key_at: Option<Time>,
    },
    /// Whether the keys were passed on.
    Pressed(bool),
    CanShare,
}

/// What a parked holder keeps for the pane's next launch.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ParkedLaunch {
    pub size: Size,
    /// Those of the wanted variables that the agent had.
    pub variables: BTreeMap<String, OsString>,
}

pub(crate) enum Frame<T> {
    Bytes(Vec<u8>),
    Message(T),
    /// A frame or a message from a later release.
    Unknown,
}

fn push_frame(out: &mut Vec<u8>, tag: u8, payload: &[u8]) {
    out.push(tag);
    out.extend_from_slice(&(payload.len() as u32).to_le_bytes());
    out.extend_from_slice(payload);
}

pub(crate) fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    for chunk in bytes.chunks(MAX_FRAME_BYTES) {
        push_frame(out, BYTES_TAG, chunk);
    }
}

pub(crate) fn push_message(out: &mut Vec<u8>, message: &impl Serialize) {
    push_frame(out, MESSAGE_TAG, &serde_json::to_vec(message).expect("messages hold only plain data"));
}

pub(crate) fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut out = Vec::new();
    push_message(&mut out, message);
    stream.write_all(&out)
}

/// Fails with `UnexpectedEof` if the frame is not whole, and with `InvalidData` if it is too long.
pub(crate) fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<Frame<T>> {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_FRAME_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut payload = vec![0; length];
    stream.read_exact(&mut payload)?;
    Ok(match tag {
        BYTES_TAG => Frame::Bytes(payload),
        MESSAGE_TAG => serde_json::from_slice(&payload).map_or(Frame::Unknown, Frame::Message),
        _ => Frame::Unknown,
    })
}

/// Takes a connection and its first message. Blocks for a moment, so a holder does not use this.
///
/// `None` for another user's connection, and for one that sends no known message in time. The daemon makes such
/// connections to see whether the pane is still there.
pub(crate) fn accept(listener: &UnixListener) -> Option<(UnixStream, ToHolder)> {
    let (mut stream, _address) = listener.accept().ok()?;
    if !sys::is_own_user(&stream) {
        return None;
    }
    stream.set_read_timeout(Some(FIRST_MESSAGE_TIMEOUT)).ok()?;
    match receive(&mut stream) {
        Ok(Frame::Message(message)) => Some((stream, message)),
        Ok(Frame::Bytes(_) | Frame::Unknown) | Err(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use paneward_engine::sending::{MAX_TEXT_BYTES, keys};
    use paneward_engine::{AgentKind, SubmitKind};

    use super::*;

    #[test]
    fn the_longest_prompt_fits_in_a_frame() {
        let keys = keys(AgentKind::Claude, &"\"\n".repeat(MAX_TEXT_BYTES / 2));
        let submit = Submit { kind: SubmitKind::Prompt, digest: None, plain: false, switch: None };
        let mut sent = Vec::new();
        push_message(
            &mut sent,
            &ToHolder::Type(Typing { ticket: 1, keys: keys.clone(), submit, expires: None, has_late_enter: false }),
        );
        assert!(matches!(receive(&mut &sent[..]), Ok(Frame::Message(ToHolder::Type(typing))) if typing.keys == keys));
    }

    #[test]
    fn a_request_to_type_from_an_older_daemon_is_understood_and_does_not_expire() {
        let json = r#"{"ticket": 1, "keys": "a", "submit": {"kind": "prompt", "digest": null, "plain": false}}"#;
        assert!(serde_json::from_str::<Typing>(json).is_ok_and(|typing| !typing.has_expired()));
    }
}
