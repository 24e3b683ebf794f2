//! A throwaway home, and paneward in it.

mod window;

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub use window::Window;

pub const BINARY: &str = env!("CARGO_BIN_EXE_paneward");
pub const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(25);

/// Waits until there is no complaint.
#[track_caller]
pub fn until(mut complaint: impl FnMut() -> Option<String>) {
    let deadline = Instant::now() + PATIENCE;
    while let Some(complaint) = complaint() {
        assert!(Instant::now() < deadline, "{complaint}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn project_file(path: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).expect("a pid"), signal).expect("the process lives");
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub struct Rig {
    _directory: tempfile::TempDir,
    pub home: Utf8PathBuf,
    pub project: Utf8PathBuf,
    pub environment: BTreeMap<&'static str, String>,
}

impl Rig {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().expect("a directory");
        let home = Utf8Path::from_path(directory.path()).and_then(|it| it.canonicalize_utf8().ok()).expect("UTF-8");
        let (project, bin) = (home.join("my project"), home.join("bin"));
        [&project, &bin].iter().for_each(|path| fs::create_dir(path).expect("a directory"));
        let stand_in = Utf8Path::new(BINARY).with_file_name("examples/stand_in");
        assert!(stand_in.exists(), "run `cargo build --examples` first, or a plain `cargo test`");
        for name in ["amplifier", "claude", "codex"] {
            std::os::unix::fs::symlink(&stand_in, bin.join(name)).expect("a link");
        }
        let environment = [
            ("HOME", home.to_string()),
            ("PATH", format!("{bin}:/usr/bin:/bin")),
            ("PS1", "$ ".into()),
            ("TMUX_TMPDIR", home.to_string()),
            ("SHELL", "/bin/sh".into()),
        ];
        Self { _directory: directory, home, project, environment: environment.into() }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.environment.insert(name, value.into());
        self
    }

    pub fn state(&self) -> Utf8PathBuf {
        self.home.join(".local/state/paneward")
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().expect("a parent")).and_then(|()| fs::write(&path, contents)).expect("room");
        path
    }

    pub fn amplifier_file(&self, session: &str, name: &str) -> Utf8PathBuf {
        let slug = self.project.as_str().replace('/', "-");
        self.home.join(format!(".amplifier/projects/{slug}/sessions/{session}/{name}"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).env_clear().envs(&self.environment).current_dir(&self.project);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        let output = self.command(args).stdin(Stdio::null()).output().expect("paneward starts");
        let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
        Ran { code: output.status.code().expect("no signal"), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let Ran { code, out, err } = self.run(args);
        assert_eq!(code, 0, "{args:?}: {out}{err}");
        out
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.json_exiting(0, args)
    }

    #[track_caller]
    pub fn json_exiting(&self, wanted: i32, args: &[&str]) -> Value {
        let (code, value) = self.code_and_json(args);
        assert_eq!(code, wanted, "{args:?}: {value}");
        value
    }

    #[track_caller]
    fn code_and_json(&self, args: &[&str]) -> (i32, Value) {
        let (options, command) = args.split_at(args.iter().position(|word| *word == "--").unwrap_or(args.len()));
        let Ran { code, out, err } = self.run(&[options, &["--json"], command].concat());
        (code, serde_json::from_str(&out).unwrap_or_else(|_| panic!("{args:?}: {out}{err}")))
    }

    /// Commands and all that they print, for a snapshot. Each line is split at its spaces.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let show = |line: &&str| {
            let Ran { code, out, err } = self.run(&line.split(' ').collect::<Vec<_>>());
            format!(
                "$ paneward {line}\n{out}{err}{}",
                if code == 0 { String::new() } else { format!("[exit {code}]\n") }
            )
        };
        let text = lines.iter().map(show).collect::<Vec<_>>().join("\n").replace(self.home.as_str(), "/home/user");
        text.replace(&self.home.as_str().replace('/', "-"), "-home-user").replace(env!("CARGO_MANIFEST_DIR"), ".")
    }

    pub fn window(&self, args: &[&str]) -> Window {
        Window::open(&self.command(args), "")
    }

    /// A pane with a stand-in, at its prompt.
    #[track_caller]
    pub fn agent(&self, name: &str, command: &str) -> Window {
        let window =
            self.window(&[&["run", "--name", name, "--"], &command.split(' ').collect::<Vec<_>>()[..]].concat());
        window.see(">");
        window
    }

    pub fn script(&self, name: &str, script: &str) -> Window {
        self.window(&["run", "--name", name, "--", "sh", "-c", script])
    }

    pub fn pane(&self, name: &str) -> Value {
        let status = self.json(&["status"]);
        status["panes"]
            .as_array()
            .and_then(|panes| panes.iter().find(|it| it["name"] == name))
            .cloned()
            .unwrap_or_default()
    }

    /// Waits until the pane's status has these values.
    #[track_caller]
    pub fn settle(&self, name: &str, wanted: Value) {
        until(|| {
            let pane = self.pane(name);
            let holds = wanted.as_object().expect("an object").iter().all(|(key, value)| pane[key] == *value);
            (!holds).then(|| format!("wanted {wanted}, got {pane}"))
        });
    }

    /// One value of each decision of a kind.
    pub fn decided(&self, kind: &str, key: &str) -> Vec<Value> {
        let events = self.ok(&["events", "--json"]);
        let decisions = events.lines().map(|line| serde_json::from_str::<Value>(line).expect("JSON"));
        decisions.filter(|decision| decision["kind"] == kind).map(|decision| decision[key].clone()).collect()
    }

    /// A power cut: every process that was started with this home freezes, and then dies.
    pub fn crash(&self) {
        let is_ours = |pid: &i32| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            String::from_utf8_lossy(&environment)
                .split('\0')
                .any(|it| it == format!("HOME={}", self.home) || it == format!("PANEWARD_HOME={}", self.state()))
        };
        until(|| {
            let entries = fs::read_dir("/proc").expect("procfs").flatten();
            let pids: Vec<_> = entries
                .filter_map(|it| it.file_name().to_str()?.parse().ok())
                .filter(is_ours)
                .filter_map(Pid::from_raw)
                .collect();
            for signal in [Signal::STOP, Signal::KILL] {
                pids.iter().for_each(|&pid| _ = kill_process(pid, signal));
            }
            (!pids.is_empty()).then(|| format!("{pids:?} live on"))
        });
    }

    /// An executable file on the PATH.
    pub fn program(&self, name: &str, script: &str) -> Utf8PathBuf {
        let path = self.home.join("bin").join(name);
        // Written by another process, so that no child of this one inherits it open.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$2" && chmod +x "$2""#;
        assert!(
            Command::new("sh").args(["-c", write, "sh", script, path.as_str()]).status().expect("a shell").success()
        );
        path
    }

    /// Each pane's verdict, as `name: VERDICT`. The exit code must agree with them.
    #[track_caller]
    pub fn verdicts(&self, args: &[&str]) -> String {
        let (code, report) = self.code_and_json(args);
        let is_ok = report["panes"].as_array().expect("a list").iter().all(|pane| pane["verdict"] == "OK");
        assert_eq!((code, &report["ok"]), (i32::from(!is_ok), &Value::from(is_ok)), "{args:?}: {report}");
        let show = |pane: &Value| format!("{}: {}", pane["name"], pane["verdict"]).replace('"', "");
        report["panes"].as_array().expect("a list").iter().map(show).collect::<Vec<_>>().join(", ")
    }

    /// The parent of the pane's program.
    pub fn holder(&self, name: &str) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.pane(name)["pid"])).expect("it runs");
        stat.split(' ').nth(3).and_then(|parent| parent.parse().ok()).expect("a pid")
    }

    pub fn daemon(&self) -> u64 {
        self.json(&["status"])["daemon"]["pid"].as_u64().expect("a pid")
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        // A race may not come again, so a failure brings its own story.
        if let Some(Ok(story)) = std::thread::panicking().then(|| self.command(&["replay"]).output()) {
            eprintln!("{}", String::from_utf8_lossy(&story.stdout));
        }
        self.crash();
    }
}

/// Snapshots hide times and pids while this lives.
pub fn steady() -> impl Drop {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r" +\d+(\.\d)?[smhd] ago +", " [a while] ago  ");
    settings.add_filter(r"\d+(\.\d)?[smhd] ago", "[a while] ago");
    settings.add_filter(r"-\d{14}", "-[stamp]");
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]");
    settings.add_filter(r#"(pid |"pid":)\d+"#, "$1[pid]");
    // That depends on whether a pane was bound before or after its window closed.
    settings.add_filter(r#""unread":\w+"#, r#""unread":[either]"#);
    settings.bind_to_scope()
}
