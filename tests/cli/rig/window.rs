//! A terminal window with a command in it.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use pty_process::Size;
use pty_process::blocking::Pty;

use crate::rig::until;

pub struct Window {
    pty: Arc<Pty>,
    child: Child,
    reader: JoinHandle<()>,
    shown: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Window {
    /// `ahead` is typed before the command starts.
    pub fn open(command: &Command, ahead: &str) -> Self {
        let (pty, pts) = pty_process::blocking::open().expect("a PTY");
        pty.resize(Size::new(24, 120)).expect("a size");
        (&pty).write_all(ahead.as_bytes()).expect("room for keys");
        let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let program = pty_process::blocking::Command::new(command.get_program()).args(command.get_args());
        let program = program.env_clear().envs(variables).current_dir(command.get_current_dir().expect("a directory"));
        let child = program.spawn(pts).expect("the command starts");
        let (pty, shown) = (Arc::new(pty), Arc::new(Mutex::new((vt100::Parser::new(24, 120, 0), Vec::new()))));
        let (source, sink) = (pty.clone(), shown.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = (&*source).read(&mut buffer) {
                let (parser, raw) = &mut *sink.lock().expect("no panic");
                parser.process(&buffer[..length]);
                raw.extend(&buffer[..length]);
            }
        });
        Self { pty, child, reader, shown }
    }

    /// The terminal takes no output while this lives.
    pub fn stall(&self) -> impl Drop {
        self.shown.lock().expect("no panic")
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).expect("room for keys");
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.shown.lock().expect("no panic").0.screen().clone()
    }

    /// Every byte that the terminal has got.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().expect("no panic").1).into_owned()
    }

    #[track_caller]
    pub fn see(&self, text: &str) -> &Self {
        until(|| {
            Some(self.screen().contents()).filter(|it| !it.contains(text)).map(|it| format!("no {text:?} in:\n{it}"))
        });
        self
    }

    /// Has a stand-in answer a prompt, and returns the conversation that it says it is in.
    #[track_caller]
    pub fn ask(&self, prompt: &str) -> String {
        self.press(&format!("{prompt}\r")).answered(prompt)
    }

    #[track_caller]
    pub fn answered(&self, prompt: &str) -> String {
        let reply = format!("ok: {prompt} [");
        let session = || Some(self.screen().contents().split_once(&reply)?.1.split_once(']')?.0.to_owned());
        until(|| session().is_none().then(|| format!("no {reply:?} in:\n{}", self.screen().contents())));
        session().expect("it was just there")
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.pty.resize(Size::new(rows, columns)).expect("a size");
    }

    pub fn is_raw(&self) -> bool {
        let modes = rustix::termios::tcgetattr(&*self.pty).expect("modes");
        !modes.local_modes.contains(rustix::termios::LocalModes::ICANON)
    }

    pub fn pid(&self) -> u64 {
        self.child.id().into()
    }

    /// Once the terminal shows all that it wrote.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        until(|| self.child.try_wait().expect("a child").is_none().then(|| "it has not exited".into()));
        until(|| (!self.reader.is_finished()).then(|| "its terminal is still open".into()));
        self.child.wait().expect("a child").code()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
