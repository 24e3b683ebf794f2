//! The pane's program: its process, its PTY, and the input that it has yet to take.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use paneward_engine::Exit;
use pty_process::blocking::Pty;
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcgetpgrp, tcsetwinsize};

use crate::pane_link::peer::{is_not_ready, write_some};
use crate::pane_link::wire::Size;
use crate::sys::{ExitWatch, Interest, Pollable, Poller};

/// With this much waiting for the program, the client waits.
const MAX_INPUT_BYTES: usize = 1 << 20;

pub(in crate::holder) fn set_size(pty: &Pty, size: Size) {
    let size =
        Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: size.pixel_width, ws_ypixel: size.pixel_height };
    // This fails only once the program has closed the terminal, when its size no longer matters.
    let _ = tcsetwinsize(pty, size);
}

pub(in crate::holder) struct Program {
    pty: Pollable<Pty>,
    is_pty_open: bool,
    child: Child,
    exit: ExitWatch,
    input: Vec<u8>,
    /// The child has been waited for, so its pid may be another process's.
    is_reaped: bool,
}

impl Program {
    pub(in crate::holder) fn new(pty: Pty, child: Child) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pty, true)?;
        let exit = ExitWatch::new(child.id())?;
        Ok(Self { pty: Pollable::new(pty), is_pty_open: true, child, exit, input: Vec::new(), is_reaped: false })
    }

    /// Watches the PTY for output if that is wanted, and for room if input is waiting.
    pub(super) fn watch_pty<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        source: Source,
        wants_output: bool,
    ) -> io::Result<()> {
        let interest = Interest { read: wants_output, write: !self.input.is_empty() };
        if self.is_pty_open && (interest.read || interest.write) {
            poller.watch(source, &self.pty, interest)?;
        }
        Ok(())
    }

    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn exit(&self) -> &ExitWatch {
        &self.exit
    }

    /// Returns how many bytes were read, which is 0 if there are none at the moment.
    pub(super) fn read_output(&mut self, buffer: &mut [u8]) -> usize {
        match self.pty.read(buffer) {
            Err(error) if is_not_ready(&error) => 0,
            Ok(0) | Err(_) => {
                self.is_pty_open = false;
                0
            }
            Ok(length) => length,
        }
    }

    pub(super) fn has_room_for_input(&self) -> bool {
        self.input.len() < MAX_INPUT_BYTES
    }

    pub(super) fn has_input(&self) -> bool {
        !self.input.is_empty()
    }

    pub(super) fn queue_input(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
    }

    pub(super) fn discard_input(&mut self) {
        self.input.clear();
    }

    /// Writes as much of the queued input as the PTY takes.
    pub(super) fn flush_input(&mut self) {
        if write_some(&mut *self.pty, &mut self.input).is_err() {
            // The program has closed its terminal, so nobody is left to read the input.
            self.input.clear();
        }
    }

    pub(super) fn resize(&self, size: Size) {
        set_size(&self.pty, size);
    }

    /// The process group that has the terminal, or 0 if none has.
    pub(super) fn foreground(&self) -> i32 {
        tcgetpgrp(&self.pty).map_or(0, |group| group.as_raw_nonzero().get())
    }

    /// Whether the terminal is in line mode, and not in the raw mode that an agent's interface uses.
    pub(super) fn is_in_line_mode(&self) -> bool {
        tcgetattr(&self.pty).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Signals the program's own process group, and the one that has the terminal.
    pub(super) fn signal(&self, signal: Signal) {
        if self.is_reaped {
            return;
        }
        let own_group = self.child.id().cast_signed();
        let foreground = self.foreground();
        signal_group(own_group, signal);
        if foreground != own_group {
            signal_group(foreground, signal);
        }
    }

    /// Blocks until the program has exited.
    pub(super) fn wait(&mut self) -> io::Result<Exit> {
        let status = self.child.wait()?;
        self.is_reaped = true;
        Ok(match status.signal() {
            Some(signal) => Exit::Signal(signal),
            None => Exit::Code(status.code().unwrap_or(0)),
        })
    }
}

fn signal_group(group: i32, signal: Signal) {
    if let Some(group) = Pid::from_raw(group) {
        // A group that has already gone needs no signal.
        let _ = kill_process_group(group, signal);
    }
}
