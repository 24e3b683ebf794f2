//! The protocol by which another PTY host has paneward track its panes. The test plays the host.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::rig::{Rig, WAIT_TIMEOUT, Window, only_child, output, project_file, read, wait_for};

/// A host's connection to the daemon. The host's one pane is named `a`, and is down once the connection is dropped.
struct Host(BufReader<UnixStream>);

impl Host {
    fn connect(rig: &Rig) -> Self {
        rig.ok(&["status"]);
        let stream = UnixStream::connect(rig.state().join("daemon.sock")).expect("the daemon listens");
        stream.set_read_timeout(Some(WAIT_TIMEOUT)).expect("the time-out is set");
        stream.set_write_timeout(Some(WAIT_TIMEOUT)).expect("the time-out is set");
        Self(BufReader::new(stream))
    }

    /// Connects, and reports the window's command as a pane whose keys the host will report too.
    fn connect_with_pane(rig: &Rig, window: &Window) -> Self {
        let mut host = Self::connect(rig);
        host.send(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": window.pid(), "shows_keys": true}));
        host.receive("id");
        host
    }

    fn send(&mut self, line: impl Display) {
        self.0.get_mut().write_all(format!("{line}\n").as_bytes()).expect("the daemon reads");
    }

    /// Returns the next message that has `key`. No error may come before it.
    #[track_caller]
    fn receive(&mut self, key: &str) -> Value {
        loop {
            let mut line = String::new();
            self.0.read_line(&mut line).expect("the daemon answers");
            let message: Value = serde_json::from_str(&line).expect("a message");
            if !message[key].is_null() {
                return message;
            }
            assert!(message["error"].is_null(), "wanted {key}, got {message}");
        }
    }

    /// Reports a process as a pane whose keys the host will not report.
    fn report_started(&mut self, pid: u64) {
        self.send(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": pid}));
        self.receive("id");
    }

    /// Asks for the command line that resumes the pane.
    fn ask_for_resume(&mut self) -> Vec<Value> {
        self.send(json!({"v": 1, "type": "restore", "panes": ["a"]}));
        self.receive("argv")["argv"].as_array().expect("a list").clone()
    }

    /// Reports a prompt's keys, types them, and returns the session id in the agent's reply.
    fn ask(&mut self, window: &Window, prompt: &str) -> String {
        self.send(json!({"v": 1, "type": "input", "pane": "a", "text": format!("{prompt}\r")}));
        window.ask(prompt)
    }
}

fn has_exited(pid: u64) -> bool {
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => stat.contains(") Z "),
        Err(_) => true,
    }
}

#[test]
fn the_published_schema_is_the_programs_own() {
    assert_eq!(Rig::new().ok(&["serve", "--schema"]), read(project_file("docs/protocol.schema.json")));
}

#[test]
fn a_bad_message_gets_an_error_and_the_session_goes_on() {
    let rig = Rig::new();
    let mut host = Host::connect(&rig);
    for (line, problem) in [
        ("not json".to_owned(), "not a message"),
        (json!({"v": 2, "type": "subscribe"}).to_string(), "version 1, not 2"),
        (json!({"v": 1, "type": "dance"}).to_string(), "unknown variant"),
        (json!({"v": 1, "type": "input", "pane": "x", "text": ""}).to_string(), "no pane named x"),
        (json!({"v": 1, "type": "started", "pane": "x", "pid": 0}).to_string(), "no process"),
        (json!({"v": 1, "type": "subscribe", "since": 99}).to_string(), "the latest decision is 0"),
        ("x".repeat(3 << 20), "longer than 1 MiB"),
    ] {
        host.send(line);
        let answer = host.receive("error");
        assert!(answer["error"].as_str().unwrap().contains(problem), "wanted {problem}, got {answer}");
    }
    host.send(json!({"v": 1, "id": 7, "type": "subscribe"}));
    assert_eq!(host.receive("id"), json!({"v": 1, "id": 7, "type": "ok"}));
}

#[test]
fn a_host_s_pane_is_tracked_sent_to_and_resumed_and_a_subscriber_goes_on_from_its_last() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("claude", &[]);
    let mut host = Host::connect_with_pane(&rig, &window);
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(rig.ok(&["send", "a", "one", "--wait"]), "ok: one\n"));
        let request = host.receive("text");
        assert!(request["expires_at"].as_str().unwrap().parse::<paneward_engine::Time>().is_ok());
        window.press(request["text"].as_str().unwrap());
    });
    let session = window.answered("one");
    drop(window);
    drop(host);
    rig.settle("a", json!({"state": "down"}));

    let mut host = Host::connect(&rig);
    host.send(json!({"v": 1, "type": "subscribe", "since": 2}));
    assert_eq!(host.receive("decision")["decision"]["n"], 3);
    assert_eq!(host.ask_for_resume()[1..3], ["--resume", session.as_str()]);
}

#[test]
fn a_resume_that_dies_before_its_agent_is_sighted_can_be_asked_for_again() {
    let rig = Rig::new();
    // With any argument, as in a resume, the wrapper fails before it starts the agent.
    let wrapper = rig.program("wrapper", r#"[ $# = 0 ] || { echo broken; read line; exit 7; }; claude "$@""#);
    let mut host = Host::connect(&rig);
    let window = Window::open(&rig.external(&wrapper), "");
    host.report_started(window.see(">").pid());
    host.send(json!({"v": 1, "type": "output", "pane": "a", "text": "> "}));
    rig.settle("a", json!({"agent": "claude"}));
    let session = window.ask("one");
    rig.settle("a", json!({"session": session, "turns": 1}));

    let agent = only_child(window.pid());
    drop(window);
    drop(host);
    // No resume is offered while the agent lives, and it outlives its wrapper if SIGHUP is ignored, as under nohup.
    // The kill fails if the agent has gone already.
    let _ = kill_process(Pid::from_raw(agent as i32).unwrap(), Signal::KILL);
    wait_for("the agent to exit", || has_exited(agent));
    rig.settle("a", json!({"state": "down"}));

    for _ in 0..2 {
        let mut host = Host::connect(&rig);
        assert_eq!(host.ask_for_resume().last(), Some(&json!(session)));
        let window = Window::open(rig.external(&wrapper).args(["--resume", &session]), "");
        host.report_started(window.see("broken").pid());
        drop(window);
        drop(host);
        rig.settle("a", json!({"state": "down"}));
    }
}

#[test]
#[ignore = "needs Python"]
fn the_example_host_runs() {
    let rig = Rig::new();
    rig.put_paneward_on_path();
    let output =
        output(rig.external("python3").args([project_file("examples/host.py").as_str(), "hello", "amplifier"]));
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().last(), Some("turn.ended"), "{output:?}");
}

#[test]
fn a_child_that_is_reported_before_its_exec_is_resumed_as_its_program_and_not_as_the_host() {
    let rig = Rig::new();
    // The subshell is a fork that execs only once the file appears, which is after the answer to `started`.
    let script = "(echo ready; until [ -e exec ]; do sleep 0.05; done; exec claude --model m); echo ended";
    let window = Window::open(rig.external("sh").args(["-c", script]), "");
    let subshell = only_child(window.see("ready").pid());
    let mut host = Host::connect(&rig);
    host.report_started(subshell);
    assert!(!rig.only_pane_directory().join("launch.json").exists());

    rig.write("exec", "");
    rig.settle("a", json!({"agent": "claude"}));
    let session = window.see(">").ask("one");
    rig.settle("a", json!({"session": session, "turns": 1}));
    drop(host);
    rig.settle("a", json!({"state": "down"}));
    window.press("exit\r").see("ended");
    assert_eq!(Host::connect(&rig).ask_for_resume(), ["claude", "--resume", session.as_str(), "--model", "m"]);
}

#[test]
fn a_host_that_reports_the_same_agent_again_keeps_its_conversation_and_repeats_no_turn() {
    for agent in ["amplifier", "claude"] {
        let rig = Rig::new();
        let window = rig.agent_outside_paneward(agent, &[]);
        let mut host = Host::connect_with_pane(&rig, &window);
        let session = host.ask(&window, "one");
        drop(host);
        rig.settle("a", json!({"state": "down", "session": session, "turns": 1}));

        let mut host = Host::connect_with_pane(&rig, &window);
        rig.settle("a", json!({"state": "idle", "session": session}));
        host.ask(&window, "two");
        rig.settle("a", json!({"state": "idle", "turns": 2}));
        assert_eq!(rig.decided("turn.ended", "seq"), [1, 2]);

        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK", "{agent}");
        assert_eq!(rig.pane("a")["session"], session);
    }
}

#[test]
fn a_resume_that_a_host_has_been_given_is_given_to_no_other() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("claude", &[]);
    let mut host = Host::connect_with_pane(&rig, &window);
    host.ask(&window, "one");
    rig.settle("a", json!({"turns": 1}));
    rig.crash();

    let restore = json!({"v": 1, "id": 1, "type": "restore", "panes": ["a"]});
    let mut first = Host::connect(&rig);
    first.send(&restore);
    first.receive("argv");

    let mut second = Host::connect(&rig);
    second.send(&restore);
    assert_eq!(second.receive("type")["type"], "ok");
    assert_eq!(rig.decided("restore.held", "obstacle"), ["handed_over"]);
}

#[test]
fn a_pane_of_another_host_is_not_parked() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("claude", &[]);
    let _host = Host::connect_with_pane(&rig, &window);
    rig.settle("a", json!({"agent": "claude", "evidence": "process"}));
    rig.run(&["park", "a"]).assert_err(1, "it is not in a holder");
}

#[test]
fn a_host_sees_the_status_and_binds_by_hand() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("amplifier", &[]);
    let mut host = Host::connect_with_pane(&rig, &window);
    let session = host.ask(&window, "one");
    rig.settle("a", json!({"turns": 1}));

    host.send(json!({"v": 1, "id": 2, "type": "bind", "pane": "a", "session": session[..8]}));
    assert_eq!(host.receive("id")["type"], "ok");
    host.send(json!({"v": 1, "type": "status"}));
    let panes = host.receive("panes")["panes"].clone();
    assert_eq!((&panes[0]["evidence"], &panes), (&json!("manual"), &json!(rig.panes())));
    host.send(json!({"v": 1, "type": "bind", "pane": "nobody", "session": session}));
    assert!(host.receive("error")["error"].as_str().unwrap().contains("nobody"));
}

#[test]
fn a_plain_restore_leaves_a_pane_to_its_host_while_that_is_connected() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("claude", &[]);
    let mut host = Host::connect_with_pane(&rig, &window);
    host.ask(&window, "one");
    rig.settle("a", json!({"turns": 1}));
    drop(window);
    host.send(json!({"v": 1, "id": 2, "type": "exited", "pane": "a", "signal": 9}));
    host.receive("id");
    rig.settle("a", json!({"state": "down"}));

    rig.run(&["restore"]).assert_err(1, "pane a is left to its host");
    assert_eq!(rig.pane("a")["running"], false);
    let planned = |names: &[&str]| rig.json(&[&["restore", "--dry-run"], names].concat())["panes"] != json!([]);
    assert!(planned(&["a"]));
    drop(host);
    wait_for("the host's claim to end", || planned(&[]));
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
}

#[test]
fn an_agent_that_outlives_a_killed_serve_process_may_have_gone_on_unseen() {
    let rig = Rig::new();
    let window = rig.agent_outside_paneward("claude", &[]);
    let mut command = rig.command(&["serve", "--stdio"]);
    let mut serve = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let started = json!({"v": 1, "type": "started", "pane": "a", "pid": window.pid(), "shows_keys": true});
    writeln!(serve.stdin.as_mut().unwrap(), "{started}").unwrap();
    rig.settle("a", json!({"agent": "claude"}));
    serve.kill().unwrap();
    serve.wait().unwrap();
    rig.settle("a", json!({"state": "down"}));

    let session = window.ask("one");
    drop(window);
    rig.crash();
    std::fs::remove_file(rig.claude_transcript(&session)).unwrap();
    rig.run(&["restore"]).assert_out(1, "UNPROVEN");
}
