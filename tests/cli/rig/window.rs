//! A terminal window with a command in it: a PTY, and an emulator that keeps its screen.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use pty_process::Size;
use pty_process::blocking::Pty;
use rustix::termios::{LocalModes, tcgetattr};

use super::{until, wait_for, wait_for_text};

const ROWS: u16 = 24;
const COLUMNS: u16 = 120;

/// Dropping a window kills its command.
pub struct Window {
    pty: Arc<Pty>,
    child: Child,
    reader: JoinHandle<()>,
    display: Arc<Mutex<Display>>,
}

/// What the command has written so far.
struct Display {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

/// Copies the command's output to the display until the PTY closes.
fn read_output(mut pty: &Pty, display: &Mutex<Display>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = pty.read(&mut buffer) {
        let mut display = display.lock().expect("the display is not poisoned");
        display.emulator.process(&buffer[..length]);
        display.bytes.extend(&buffer[..length]);
    }
}

impl Window {
    /// Starts a command with only the variables that are set on it. `typed_ahead` is typed before it starts.
    pub fn open(command: &Command, typed_ahead: &str) -> Self {
        let (pty, pts) = pty_process::blocking::open().expect("a PTY");
        pty.resize(Size::new(ROWS, COLUMNS)).expect("the PTY is resized");
        (&pty).write_all(typed_ahead.as_bytes()).expect("the PTY takes the keys");

        let mut program = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().expect("the command has a directory"))
            .env_clear();
        for (name, value) in command.get_envs() {
            if let Some(value) = value {
                program = program.env(name, value);
            }
        }
        let child = program.spawn(pts).expect("the command starts");

        let pty = Arc::new(pty);
        let display = Display { emulator: vt100::Parser::new(ROWS, COLUMNS, 0), bytes: Vec::new() };
        let display = Arc::new(Mutex::new(display));
        let reader = std::thread::spawn({
            let pty = Arc::clone(&pty);
            let display = Arc::clone(&display);
            move || read_output(&pty, &display)
        });
        Self { pty, child, reader, display }
    }

    fn display(&self) -> MutexGuard<'_, Display> {
        self.display.lock().expect("the display is not poisoned")
    }

    /// Stops reading the command's output for as long as the returned guard lives.
    pub fn stall(&self) -> impl Drop {
        self.display()
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).expect("the PTY takes the keys");
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.display().emulator.screen().clone()
    }

    /// Every byte that the command has written, control sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display().bytes).into_owned()
    }

    /// Waits until the screen shows `text`.
    #[track_caller]
    pub fn see(&self, text: &str) -> &Self {
        wait_for_text(text, || self.screen().contents());
        self
    }

    /// Submits a prompt to a stand-in, waits for the reply, and returns the session id that the reply names.
    #[track_caller]
    pub fn ask(&self, prompt: &str) -> String {
        self.press(&format!("{prompt}\r")).answered(prompt)
    }

    /// Waits for a stand-in's reply, `ok: PROMPT [SESSION]`, and returns the session id.
    #[track_caller]
    pub fn answered(&self, prompt: &str) -> String {
        let reply = format!("ok: {prompt} [");
        let mut session = String::new();
        until(|| {
            let screen = self.screen().contents();
            if let Some((_, rest)) = screen.split_once(&reply)
                && let Some((id, _)) = rest.split_once(']')
            {
                session = id.to_owned();
                return None;
            }
            Some(format!("no {reply:?} in:\n{screen}"))
        });
        session
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.pty.resize(Size::new(rows, columns)).expect("the PTY is resized");
    }

    /// Whether the terminal is in raw mode.
    pub fn is_raw(&self) -> bool {
        let modes = tcgetattr(&*self.pty).expect("the terminal has modes");
        !modes.local_modes.contains(LocalModes::ICANON)
    }

    pub fn pid(&self) -> u64 {
        self.child.id().into()
    }

    /// Waits until the command has exited and the screen shows all that it wrote. `None` means that a signal ended it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("the command to exit", || self.child.try_wait().expect("the child can be waited for").is_some());
        wait_for("the terminal to close", || self.reader.is_finished());
        self.child.wait().expect("the child has exited").code()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // An error means that the command has been reaped already.
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}
