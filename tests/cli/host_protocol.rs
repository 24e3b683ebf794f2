//! The protocol for other PTY hosts.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::rig::Window;
use crate::rig::{BINARY, Rig, project_file, until};

struct Host(BufReader<UnixStream>);

impl Host {
    fn connect(rig: &Rig) -> Self {
        rig.ok(&["status"]);
        let stream = UnixStream::connect(rig.state().join("daemon.sock")).expect("a daemon");
        stream.set_read_timeout(Some(std::time::Duration::from_secs(25))).expect("a socket");
        Self(BufReader::new(stream))
    }

    fn say(&mut self, line: impl std::fmt::Display) -> &mut Self {
        self.0.get_mut().write_all(format!("{line}\n").as_bytes()).expect("it listens");
        self
    }

    /// The next message that has this key, with no error before it.
    fn hear(&mut self, key: &str) -> Value {
        let mut messages =
            (&mut self.0).lines().map(|line| serde_json::from_str::<Value>(&line.expect("a line")).expect("JSON"));
        let message = messages.find(|it| !it[key].is_null() || !it["error"].is_null()).expect("a message");
        assert!(!message[key].is_null(), "wanted {key}, got {message}");
        message
    }
}

#[test]
fn the_published_schema_is_the_programs_own() {
    assert_eq!(
        Rig::new().ok(&["serve", "--schema"]),
        std::fs::read_to_string(project_file("docs/protocol.schema.json")).unwrap()
    );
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
        assert!(host.say(line).hear("error")["error"].as_str().unwrap().contains(problem), "{problem}");
    }
    assert_eq!(
        host.say(json!({"v": 1, "id": 7, "type": "subscribe"})).hear("id"),
        json!({"v": 1, "id": 7, "type": "ok"})
    );
}

#[test]
fn a_host_s_pane_is_tracked_sent_to_and_resumed_and_a_subscriber_goes_on_from_its_last() {
    let rig = Rig::new();
    let mut agent = Command::new(rig.home.join("bin/claude"));
    let window = Window::open(agent.envs(&rig.environment).current_dir(&rig.project), "");
    window.see(">");
    let mut host = Host::connect(&rig);
    host.say(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": window.pid(), "shows_keys": true}))
        .hear("id");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(rig.ok(&["send", "a", "one", "--wait"]), "ok: one\n"));
        let request = host.hear("text");
        assert!(request["expires_at"].as_str().unwrap().parse::<paneward_engine::Time>().is_ok());
        window.press(request["text"].as_str().unwrap());
    });
    let session = window.answered("one");
    drop((window, host));
    rig.settle("a", json!({"state": "down"}));

    let mut host = Host::connect(&rig);
    assert_eq!(host.say(json!({"v": 1, "type": "subscribe", "since": 2})).hear("decision")["decision"]["n"], 3);
    let argv = host.say(json!({"v": 1, "type": "restore", "panes": ["a"]})).hear("argv")["argv"].clone();
    assert_eq!((&argv[1], &argv[2]), (&json!("--resume"), &json!(session)));
}

#[test]
fn a_resume_that_dies_before_its_agent_is_sighted_can_be_asked_for_again() {
    let rig = Rig::new();
    let wrapper = rig.program("wrapper", r#"[ $# = 0 ] || { echo broken; read line; exit 7; }; claude "$@""#);
    let mut host = Host::connect(&rig);
    let start = |host: &mut Host, args: &[&str], sign: &str| {
        let window =
            Window::open(Command::new(&wrapper).args(args).envs(&rig.environment).current_dir(&rig.project), "");
        host.say(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": window.see(sign).pid()})).hear("id");
        window
    };
    let first = start(&mut host, &[], ">");
    host.say(json!({"v": 1, "type": "output", "pane": "a", "text": "> "}));
    rig.settle("a", json!({"agent": "claude"}));
    let session = first.ask("one");
    rig.settle("a", json!({"session": session, "turns": 1}));
    let agent = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", first.pid())).unwrap();
    drop((first, host));
    // The agent may outlive its wrapper, for good if the tests were started with SIGHUP ignored, as by nohup.
    // No resume is offered beside it. It has gone already if this fails.
    let _ = kill_process(Pid::from_raw(agent.trim().parse().unwrap()).unwrap(), Signal::KILL);
    until(|| std::fs::read_to_string(format!("/proc/{}/stat", agent.trim())).ok().filter(|it| !it.contains(") Z ")));
    rig.settle("a", json!({"state": "down"}));

    for _ in 0..2 {
        let mut host = Host::connect(&rig);
        let argv = host.say(json!({"v": 1, "type": "restore", "panes": ["a"]})).hear("argv")["argv"].clone();
        assert_eq!(argv.as_array().and_then(|argv| argv.last()), Some(&json!(session)));
        drop((start(&mut host, &["--resume", &session], "broken"), host));
        rig.settle("a", json!({"state": "down"}));
    }
}

#[test]
#[ignore = "needs Python"]
fn the_example_host_runs() {
    let rig = Rig::new();
    let mut command = Command::new("python3");
    std::os::unix::fs::symlink(BINARY, rig.home.join("bin/paneward")).unwrap();
    let output = command
        .args([project_file("examples/host.py").as_str(), "hello", "amplifier"])
        .envs(&rig.environment)
        .current_dir(&rig.project)
        .output();
    let output = output.expect("Python is installed");
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().last(), Some("turn.ended"), "{output:?}");
}

#[test]
fn a_child_that_is_reported_before_its_exec_is_resumed_as_its_program_and_not_as_the_host() {
    let rig = Rig::new();
    // The subshell is a fork that execs only once the file appears, which is after the answer to `started`.
    let script = "(echo ready; until [ -e exec ]; do sleep 0.05; done; exec claude --model m); echo ended";
    let mut shell = Command::new("sh");
    let window = Window::open(shell.args(["-c", script]).envs(&rig.environment).current_dir(&rig.project), "");
    let children = format!("/proc/{0}/task/{0}/children", window.see("ready").pid());
    let child: u64 = std::fs::read_to_string(children).unwrap().trim().parse().unwrap();
    let mut host = Host::connect(&rig);
    host.say(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": child})).hear("id");
    let directory = rig.state().join("panes").read_dir_utf8().unwrap().next().unwrap().unwrap().into_path();
    assert!(!directory.join("launch.json").exists());

    rig.write("exec", "");
    rig.settle("a", json!({"agent": "claude"}));
    let session = window.see(">").ask("one");
    rig.settle("a", json!({"session": session, "turns": 1}));
    drop(host);
    rig.settle("a", json!({"state": "down"}));
    window.press("exit\r").see("ended");
    let mut host = Host::connect(&rig);
    let argv = host.say(json!({"v": 1, "type": "restore", "panes": ["a"]})).hear("argv")["argv"].clone();
    assert_eq!(argv, json!(["claude", "--resume", session, "--model", "m"]));
}

fn report_started(rig: &Rig, window: &Window) -> Host {
    let mut host = Host::connect(rig);
    host.say(json!({"v": 1, "id": 1, "type": "started", "pane": "a", "pid": window.pid(), "shows_keys": true}))
        .hear("id");
    host
}

fn hosted_turn(host: &mut Host, window: &Window, prompt: &str) -> String {
    host.say(json!({"v": 1, "type": "input", "pane": "a", "text": format!("{prompt}\r")}));
    window.ask(prompt)
}

fn outside_agent(rig: &Rig, agent: &str) -> Window {
    let mut command = Command::new(rig.home.join("bin").join(agent));
    let window = Window::open(command.envs(&rig.environment).current_dir(&rig.project), "");
    window.see(">");
    window
}

#[test]
fn a_host_that_reports_the_same_agent_again_keeps_its_conversation_and_repeats_no_turn() {
    for agent in ["amplifier", "claude"] {
        let rig = Rig::new();
        let window = outside_agent(&rig, agent);
        let session = hosted_turn(&mut report_started(&rig, &window), &window, "one");
        rig.settle("a", json!({"state": "down", "session": session, "turns": 1}));

        let mut host = report_started(&rig, &window);
        rig.settle("a", json!({"state": "idle", "session": session}));
        hosted_turn(&mut host, &window, "two");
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
    let window = outside_agent(&rig, "claude");
    let mut host = report_started(&rig, &window);
    hosted_turn(&mut host, &window, "one");
    rig.settle("a", json!({"turns": 1}));
    rig.crash();

    let restore = json!({"v": 1, "id": 1, "type": "restore", "panes": ["a"]});
    let mut first = Host::connect(&rig);
    first.say(&restore).hear("argv");
    assert_eq!(Host::connect(&rig).say(&restore).hear("type")["type"], "ok");
    assert_eq!(rig.decided("restore.held", "obstacle"), ["handed_over"]);
}
