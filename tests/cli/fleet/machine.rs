//! A rig as one machine of a fleet, and a follower of the fleet's decisions.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::servers::{TOKEN, until_elected};
use crate::rig::{Ran, Rig, json_lines, read};

pub const CONTROL: &[&str] = &["--allow-control"];

pub fn try_join(rig: &Rig, urls: &str, name: &str, options: &[&str]) -> Ran {
    let token = rig.write("token", TOKEN);
    rig.run(&[&["fleet", "join", urls, "--name", name, "--token-file", token.as_str()], options].concat())
}

/// A machine without panes, whose user is `ann`.
#[track_caller]
pub fn joined(urls: &str, name: &str, options: &[&str]) -> Rig {
    let rig = Rig::new().with("USER", "ann");
    try_join(&rig, urls, name, options).assert_err(0, "Joined");
    rig
}

/// A machine with a stand-in for Claude Code in the pane `api`, which has had one turn.
#[track_caller]
pub fn with_agent(urls: &str, name: &str, options: &[&str]) -> Rig {
    let rig = joined(urls, name, options);
    rig.detached("api", "claude");
    take_turn(&rig, "first");
    rig
}

/// The local pane must work as ever, whatever has befallen the fleet.
#[track_caller]
pub fn take_turn(rig: &Rig, prompt: &str) {
    assert_eq!(rig.json(&["send", "api", prompt, "--wait", "--timeout", "60"])["reply"], format!("ok: {prompt}"));
}

/// Every prompt that the agent in `api` has got, by its own account.
#[track_caller]
pub fn prompts(rig: &Rig) -> String {
    let reply = rig.json(&["send", "api", "#recall", "--wait", "--timeout", "60"])["reply"].take();
    reply.as_str().unwrap().strip_prefix("history: ").unwrap().to_owned()
}

/// Has the daemon make twice this many decisions, faster than commands could.
pub fn rename_back_and_forth(rig: &Rig, times: usize) {
    rig.daemon();
    let mut socket = UnixStream::connect(rig.state().join("daemon.sock")).unwrap();
    let mut replies = BufReader::new(socket.try_clone().unwrap()).lines();
    for (pane, to) in [("api", "other"), ("other", "api")].repeat(times) {
        let call = json!({"v": 1, "call": {"command": {"rename": {"pane": pane, "to": to}}}});
        socket.write_all(format!("{call}\n").as_bytes()).unwrap();
        let reply = replies.next().unwrap().unwrap();
        assert!(reply.contains("pane.renamed"), "{reply}");
    }
}

/// `fleet status --json`, whatever its exit code.
pub fn link(rig: &Rig) -> Value {
    serde_json::from_str(&rig.run(&["fleet", "status", "--json"]).out).unwrap()
}

/// Waits until the machine's link has each field of the object `wanted`.
#[track_caller]
pub fn await_link(rig: &Rig, wanted: Value) -> Value {
    let mut found = Value::Null;
    until_elected(|| {
        found = link(rig);
        (!has_fields(&found, &wanted)).then(|| format!("wanted {wanted}, got {found}"))
    });
    found
}

/// Waits until `status --fleet` has an entry under `list` with each field of the object `wanted`.
#[track_caller]
pub fn await_listed(viewer: &Rig, list: &str, wanted: Value) {
    until_elected(|| {
        let Ran { out, err, .. } = viewer.run(&["status", "--fleet", "--json"]);
        let status: Value = serde_json::from_str(&out).unwrap_or_default();
        let is_listed = status[list].as_array().into_iter().flatten().any(|entry| has_fields(entry, &wanted));
        (!is_listed).then(|| format!("wanted {wanted}, got {out}{err}"))
    });
}

fn has_fields(found: &Value, wanted: &Value) -> bool {
    wanted.as_object().unwrap().iter().all(|(key, value)| found[key] == *value)
}

/// The machine's decisions as its own journal has them.
pub fn own_decisions(rig: &Rig) -> Vec<Value> {
    json_lines(&rig.ok(&["events", "--json"]))
}

/// One machine's lines of `events --fleet --json`, without the keys that only the fleet has.
/// A gap that goes on where one of its kind has ended is joined to that.
pub fn rows_of(machine: &str, output: &str) -> Vec<Value> {
    let whole_lines = &output[..output.rfind('\n').map_or(0, |end| end + 1)];
    let mut rows = json_lines(whole_lines);
    rows.retain(|row| row["machine"] == machine);
    for row in &mut rows {
        row.as_object_mut().unwrap().retain(|key, _| key != "machine" && key != "epoch");
    }
    rows.dedup_by(|next, gap| {
        let goes_on = gap["reason"] == next["reason"]
            && gap["kind"] == "gap"
            && gap["last"].as_u64().is_some_and(|last| next["first"] == last + 1);
        if goes_on {
            gap["last"] = next["last"].take();
        }
        goes_on
    });
    rows
}

/// `events --fleet --follow --json`.
pub struct Follower {
    process: Child,
    out: Utf8PathBuf,
    err: Utf8PathBuf,
}

impl Follower {
    pub fn start(rig: &Rig) -> Self {
        Self::start_as(rig, rig.command(&[]))
    }

    /// `command` runs paneward, and is given the arguments.
    pub fn start_as(rig: &Rig, mut command: Command) -> Self {
        let (out, err) = (rig.home.join("followed"), rig.home.join("follower-notes"));
        command.args(["events", "--fleet", "--follow", "--json"]);
        command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap());
        Self { process: command.spawn().unwrap(), out, err }
    }

    pub fn rows(&self, machine: &str) -> Vec<Value> {
        rows_of(machine, &read(&self.out))
    }

    pub fn notes(&self) -> String {
        read(&self.err)
    }

    /// Waits until the follower has printed exactly this for the machine.
    #[track_caller]
    pub fn await_rows(&self, machine: &str, wanted: impl Fn() -> Vec<Value>) {
        until_elected(|| {
            let (wanted, got) = (wanted(), self.rows(machine));
            let agreed = wanted.iter().zip(&got).take_while(|(wanted, got)| wanted == got).count();
            let (wanted, got) = (wanted.get(agreed), got.get(agreed));
            (wanted != got).then(|| format!("row {agreed}: wanted {wanted:?}, got {got:?}\n{}", self.notes()))
        });
    }

    /// Waits until the follower has printed the machine's journal: each decision once, in order, and nothing else.
    #[track_caller]
    pub fn await_journal(&self, machine: &str, rig: &Rig) {
        self.await_rows(machine, || own_decisions(rig));
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
