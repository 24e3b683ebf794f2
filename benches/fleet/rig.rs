//! A real nats-server on loopback, and machines that are homes of their own.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use async_nats::{ConnectOptions, jetstream};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

const TOKEN: &str = "a-dummy-token";

#[track_caller]
pub fn wait_for(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Server {
    process: Child,
    pub url: String,
    _store: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Self {
        let store = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new("nats-server");
        command.args(["-js", "-a", "127.0.0.1", "-p", &port.to_string(), "--auth", TOKEN, "-sd"]).arg(store.path());
        let process = command.stderr(Stdio::null()).spawn().expect("nats-server is in PATH");
        wait_for("the server", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { process, url: format!("nats://127.0.0.1:{port}"), _store: store }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

pub async fn connect(url: &str) -> jetstream::Context {
    jetstream::new(ConnectOptions::with_token(TOKEN.into()).connect(url).await.unwrap())
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub struct Machine {
    pub home: Utf8PathBuf,
    _directory: tempfile::TempDir,
}

impl Machine {
    pub fn join(server: &Server, name: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = Utf8Path::from_path(directory.path()).unwrap().to_owned();
        std::fs::write(home.join("token"), TOKEN).unwrap();
        let machine = Self { home, _directory: directory };
        machine.run(&format!("fleet join {} --name {name} --token-file token --allow-control", server.url));
        machine
    }

    pub fn state(&self) -> Utf8PathBuf {
        self.home.join("state")
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paneward"));
        command.env_clear().env("HOME", &self.home).env("PANEWARD_HOME", self.state());
        command.env("PATH", "/usr/bin:/bin").current_dir(&self.home).args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Vec<u8> {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_slice(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Starts a pane with the stand-in for Amplifier, which has one turn.
    pub fn start_agent(&self, name: &str) {
        let program = self.home.join("amplifier");
        if !program.exists() {
            std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/amplifier.py"), program).unwrap();
        }
        self.run(&format!("run -d --name {name} -- ./amplifier"));
        self.run(&format!("send {name} hello-{name} --wait --timeout 60"));
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        for pane in self.json("status")["panes"].as_array().unwrap() {
            self.run(&format!("close {}", pane["name"].as_str().unwrap()));
        }
        self.run("stop");
    }
}
