//! Parking ends an idle agent and keeps its pane, and waking brings it back in its conversation.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{
    ID, Rig, STAND_INS, WAIT_TIMEOUT, Window, append, json_lines, only_child, read, signal, wait_for, wait_for_output,
};

const PARKED: &str = "Parked. Press any key";
const DETACH: &str = "\x1c";

/// An exited process counts as gone even if nothing has collected it yet.
fn is_gone(pid: u64) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

impl Rig {
    /// Starts a pane with no window, whose one prompt is `one`.
    #[track_caller]
    fn idle_agent(&self, name: &str, agent: &str) -> String {
        self.detached(name, agent);
        self.ok(&["send", name, "one", "--wait"]);
        self.pane(name)["session"].as_str().expect("a session").to_owned()
    }

    #[track_caller]
    fn recall(&self, name: &str) -> String {
        self.ok(&["send", name, "#recall", "--wait"]).trim().to_owned()
    }

    #[track_caller]
    fn assert_not_parked(&self, name: &str, reason: &str) {
        let pid = self.pid(name);
        self.run(&["park", name]).assert_err(1, reason);
        assert_eq!((self.pid(name), is_gone(pid)), (pid, false));
    }

    /// Starts Claude Code's stand-in in a window, and has it answer `one`.
    #[track_caller]
    fn window_with_one_turn(&self, name: &str) -> Window {
        let window = self.agent(name, "claude");
        window.ask("one");
        self.settle(name, json!({"turns": 1, "state": "idle"}));
        window
    }
}

#[test]
fn each_agent_is_ended_and_a_prompt_wakes_it_and_is_typed_once() {
    let rig = Rig::new().with("STAND_IN_HELPER", "1");
    for agent in STAND_INS {
        let session = rig.idle_agent(agent, agent);
        let (pid, holder) = (rig.pid(agent), rig.holder(agent));
        let helper = only_child(pid);
        rig.run(&["park", agent]).assert_out(0, "parked");
        assert!(is_gone(pid) && is_gone(helper));
        rig.settle(agent, json!({"parked": true, "running": false, "state": "idle", "session": session}));

        assert_eq!(rig.ok(&["send", agent, "two", "--wait"]).trim(), "ok: two");
        assert_eq!(rig.recall(agent), "history: one | two");
        rig.settle(agent, json!({"parked": false, "running": true, "session": session, "turns": 3}));
        wait_for("the parked holder to exit", || is_gone(holder));
    }
    assert_eq!(rig.decided("pane.woken", "verdict"), ["OK"; 3]);
    assert!(rig.decided("pane.down", "n").is_empty());
    // Waking one pane reads and judges no other.
    assert_eq!(rig.decided("verify.judged", "pane"), STAND_INS);
    rig.assert_journal_replays();
}

#[test]
fn the_screen_stays_and_keys_wake_the_pane_in_the_same_window_without_reaching_the_agent() {
    let rig = Rig::new();
    let window = rig.window_with_one_turn("a");
    rig.ok(&["park", "a"]);
    window.see(PARKED).see("ok: one");

    // A change of focus and a mouse report are no keys.
    window.press("\x1b[O\x1b[I\x1b[<35;5;5M");
    assert_eq!(rig.pane("a")["parked"], true);
    assert!(rig.decided("restore.planned", "n").is_empty());

    window.press("stray\r");
    wait_for("the woken agent's screen", || window.screen().contents().trim() == ">");
    window.press("#recall\r").see("history: one [");
    let terminal = fs::read_link(format!("/proc/{}/fd/0", rig.pid("a"))).expect("the agent has a terminal");
    let size = rustix::termios::tcgetwinsize(fs::File::open(terminal).expect("it opens")).expect("it has a size");
    assert_eq!(size.ws_col, 120);
}

#[test]
fn a_window_follows_a_pane_that_is_woken_or_closed_from_elsewhere() {
    let rig = Rig::new();
    let mut window = rig.window_with_one_turn("a");
    rig.ok(&["park", "a"]);
    assert_eq!(rig.verdicts(&["wake", "a"]), "a: OK");
    wait_for("the woken agent's screen", || window.screen().contents().trim() == ">");
    window.ask("two");

    let holder = rig.holder("a");
    rig.settle("a", json!({"turns": 2, "state": "idle"}));
    rig.ok(&["park", "a"]);
    rig.ok(&["close", "a"]);
    assert_eq!(window.exit_code(), Some(0));
    window.see("the pane was closed");
    wait_for("the parked holder to exit", || is_gone(holder));
    assert!(rig.panes().is_empty());
}

#[test]
fn detaching_does_not_wake_and_attaching_does() {
    let rig = Rig::new();
    let mut window = rig.window_with_one_turn("a");
    rig.ok(&["park", "a"]);
    window.see(PARKED).press(DETACH);
    assert_eq!((window.exit_code(), &rig.pane("a")["parked"]), (Some(0), &json!(true)));
    rig.run(&["run", "-d", "--name", "a", "--", "claude"]).assert_err(2, "pane");
    let session = rig.pane("a")["session"].clone();
    rig.run(&["resume", "-d", session.as_str().expect("a session")]).assert_err(1, "is parked in pane a");

    let window = rig.window(&["attach", "a"]);
    window.see("ok: one");
    wait_for("the woken agent's screen", || window.screen().contents().trim() == ">");
    window.press("#recall\r").see("history: one [");
}

#[test]
fn two_prompts_at_once_wake_one_agent() {
    let rig = Rig::new();
    rig.idle_agent("a", "claude");
    rig.ok(&["park", "a"]);
    let senders = ["two", "three"].map(|prompt| rig.command(&["send", "a", prompt]).spawn().expect("it starts"));
    for sender in senders {
        assert!(wait_for_output(sender).status.success());
    }
    let history = rig.recall("a");
    assert!(["history: one | two | three", "history: one | three | two"].contains(&history.as_str()), "{history}");
    assert_eq!(rig.decided("pane.started", "n").len(), 2);
}

#[test]
fn work_of_any_kind_keeps_a_pane_from_being_parked() {
    let rig = Rig::new().with("STAND_IN_HELPER", "1");
    rig.idle_agent("a", "claude");
    rig.ok(&["send", "a", "#hold"]);
    rig.assert_not_parked("a", "it is busy");
    rig.end_held_turn();

    rig.ok(&["send", "a", "#job", "--wait"]);
    let job: u64 = read(rig.project.join("job")).parse().expect("a pid");
    rig.assert_not_parked("a", &format!("process {job} is at work in it (sleep)"));
    signal(job, Signal::KILL);

    rig.ok(&["send", "a", "#background", "--wait"]);
    rig.assert_not_parked("a", "work running in the background");

    rig.idle_agent("b", "claude");
    rig.ok(&["send", "b", "#ask"]);
    rig.settle("b", json!({"state": "blocked"}));
    assert_eq!(rig.json_exiting(1, &["park", "b"])["panes"][0]["refusal"], "blocked");
    rig.detached("c", "sh");
    rig.assert_not_parked("c", "no agent runs in it");
    rig.run(&["park", "a", "nobody"]).assert_err(2, "nobody");
    rig.assert_journal_replays();
}

#[test]
fn a_half_written_prompt_keeps_a_pane_from_being_parked_until_it_is_erased() {
    let rig = Rig::new();
    let window = rig.window_with_one_turn("a");
    window.press("half a thought").see("half a thought");
    rig.assert_not_parked("a", "half-written");
    window.press("\x15");
    wait_for("the line to be erased", || !window.screen().contents().contains("half"));
    rig.ok(&["park", "a"]);
}

/// The test's own link to a holder, in the place of a stopped daemon's. It can give an order that is out of date.
struct Link(UnixStream);

impl Link {
    /// Returns the link, and an order to park that rests on every report so far.
    fn take_over(rig: &Rig) -> (Self, Value) {
        rig.ok(&["stop"]);
        let stream = UnixStream::connect(rig.only_pane_directory().join("holder.sock")).expect("the holder listens");
        stream.set_read_timeout(Some(WAIT_TIMEOUT)).expect("the time-out is set");
        let mut link = Self(stream);
        link.send(&json!("link"));
        let mut order = json!({"idle_for": 0});
        while let Some(event) = link.receive().get("report") {
            order["last_report"] = event["n"].clone();
            if let Some(occupancy) = event["report"].get("occupied") {
                order["agent"] = occupancy["process"].clone();
            }
        }
        (link, order)
    }

    fn send(&mut self, message: &Value) {
        let text = message.to_string();
        let frame = [b"M", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
        self.0.write_all(&frame).expect("the holder reads");
    }

    fn receive(&mut self) -> Value {
        let mut header = [0; 5];
        self.0.read_exact(&mut header).expect("a frame");
        let [_tag, length @ ..] = header;
        let mut payload = vec![0; u32::from_le_bytes(length) as usize];
        self.0.read_exact(&mut payload).expect("a whole frame");
        serde_json::from_slice(&payload).expect("a message")
    }

    /// Gives the order, and returns why the holder does not obey it.
    fn refusal_of(&mut self, order: &Value, expires: &str) -> Value {
        self.send(&json!({"park": {"order": order, "expires": expires}}));
        loop {
            let report = &self.receive()["report"]["report"];
            assert_ne!(report, "parking");
            if let Some(refusal) = report.get("not_parked") {
                return refusal.clone();
            }
        }
    }
}

#[test]
fn a_holder_obeys_no_order_that_a_key_has_overtaken_or_that_has_expired() {
    const NEVER: &str = "2100-01-01T00:00:00Z";
    let rig = Rig::new();
    let window = rig.window_with_one_turn("a");
    let (mut link, order) = Link::take_over(&rig);
    window.press("tw").see("tw");
    assert_eq!(link.refusal_of(&order, NEVER), "draft");

    let (mut link, order) = Link::take_over(&rig);
    window.press("o\r").answered("two");
    assert_eq!(link.refusal_of(&order, NEVER), "disturbed");

    let (mut link, order) = Link::take_over(&rig);
    assert_eq!(link.refusal_of(&order, "1970-01-01T00:00:00Z"), "timed_out");
    assert_eq!(rig.recall("a"), "history: one | two");
}

#[test]
fn a_turn_that_begins_as_the_agent_is_ended_is_told_of_and_its_prompt_is_kept() {
    let rig = Rig::new();
    // The agent outlives its hang-up by 3 s, in which the test starts a turn in its name.
    let (window, session) = rig.shell_agent_with_one_turn("a", "(trap '' HUP; exec claude)");
    let registry = rig.home.join(format!(".claude/sessions/{}.json", only_child(rig.pid("a"))));
    let transcript = rig.claude_transcript(&session);
    let parent = json_lines(&read(&transcript)).pop().expect("a record")["uuid"].clone();
    let prompt = json!({
        "type": "user", "turnOrigin": "task_notification", "message": {"role": "user", "content": "unasked"},
        "uuid": ID, "parentUuid": parent, "sessionId": session,
    });
    let park = rig.command(&["park", "a", "--json"]).stdout(Stdio::piped()).spawn().expect("it starts");
    window.see(PARKED);
    fs::write(&registry, read(&registry).replace("idle", "busy")).expect("the status is written");
    append(&transcript, format!("{prompt}\n"));

    let output = wait_for_output(park);
    assert!(String::from_utf8_lossy(&output.stdout).contains("turn_cut_off") && !output.status.success(), "{output:?}");
    rig.wait_for_decision("pane.woken");
    assert_eq!(rig.recall("a"), "history: a | unasked");
}

#[test]
fn a_pane_that_would_not_come_back_is_not_parked() {
    let rig = Rig::new();
    let session = rig.idle_agent("a", "claude");
    let (program, moved) = (rig.home.join("bin/claude"), rig.home.join("moved"));
    fs::rename(&program, &moved).expect("the program is moved");
    rig.assert_not_parked("a", "it would not come back: its program");
    fs::rename(&moved, &program).expect("the program is put back");

    let second_writer = rig.agent_outside_paneward("claude", &["--resume", &session]);
    rig.assert_not_parked("a", &format!("the conversation is open in process {}", second_writer.pid()));
    drop(second_writer);
    rig.ok(&["park", "a"]);
}

#[test]
fn an_agent_in_a_shell_wakes_with_the_secrets_that_it_had_and_leaves_a_shell() {
    let rig = Rig::new();
    let (window, _) = rig.shell_agent_with_one_turn("a", "export ANTHROPIC_API_KEY=hunter$((1+1)); sleep 999 & claude");
    let refusal = &rig.json_exiting(1, &["park", "a"])["panes"][0]["refusal"];
    signal(refusal["user_process"]["pid"].as_u64().expect("the shell's job"), Signal::KILL);
    rig.ok(&["park", "a"]);
    assert!(rig.state_files_containing("hunter2").is_empty());

    assert_eq!(rig.recall("a"), "history: a");
    window.see("history: a [").press("exit\r");
    rig.settle("a", json!({"agent": "shell"}));
    window.press("echo key=$ANTHROPIC_API_KEY\r").see("key=hunter2");
}

#[test]
fn an_agent_that_ignores_the_hang_up_is_killed() {
    let rig = Rig::new();
    rig.shell_agent_with_one_turn("a", "(trap '' HUP; STAND_IN_HELPER=1 exec claude)");
    let agent = only_child(rig.pid("a"));
    signal(only_child(agent), Signal::STOP);
    let helper = only_child(agent);
    rig.ok(&["park", "a"]);
    assert!(is_gone(agent) && is_gone(helper));
}

#[test]
fn a_pane_stays_parked_through_a_reboot_and_is_ok_while_its_history_is_there() {
    let rig = Rig::new();
    let session = rig.idle_agent("a", "claude");
    rig.idle_agent("b", "claude");
    rig.ok(&["capture", "--out", "running.json"]);
    rig.ok(&["park", "a"]);
    rig.ok(&["capture", "--out", "parked.json"]);
    rig.crash();

    assert_eq!(rig.verdicts(&["restore"]), "a: OK, b: OK");
    for snapshot in ["running.json", "parked.json"] {
        assert_eq!(rig.verdicts(&["verify", "--before", snapshot]), "a: OK, b: OK");
    }
    rig.settle("a", json!({"parked": true, "running": false, "state": "idle"}));
    let status = rig.ok(&["status"]);
    assert!(status.contains("parked") && !status.contains("restore"), "{status}");

    let transcript = rig.claude_transcript(&session);
    let whole = read(&transcript);
    fs::write(&transcript, format!("{}\n", whole.lines().next().expect("a first record"))).expect("it is cut");
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST, b: OK");
    rig.run(&["capture", "--out", "cut.json"]).assert_out(0, "a would come back whole from paneward's copy");
    fs::write(&transcript, whole).expect("it is put back");
    assert_eq!(rig.verdicts(&["verify"]), "a: OK, b: OK");

    let window = rig.window(&["attach", "a"]);
    window.see(">").press("#recall\r").see("history: one [");
    rig.assert_journal_replays();
}

#[test]
fn what_is_deleted_while_a_pane_is_parked_comes_from_its_copy() {
    let rig = Rig::new();
    let session = rig.idle_agent("a", "claude");
    let transcript = rig.claude_transcript(&session);
    rig.ok(&["park", "a"]);
    rig.crash();
    fs::remove_file(&transcript).expect("it is deleted");
    let report = &rig.json(&["restore"])["panes"][0];
    assert_eq!((&report["verdict"], &report["recovered"]), (&json!("OK"), &json!(2)));
    assert_eq!(rig.pane("a")["parked"], true);
    assert_ne!(rig.run(&["forget", &session]).code, 0);

    fs::remove_file(&transcript).expect("it is deleted again");
    assert_eq!(rig.run(&["verify"]).code, 1);
    assert_eq!(rig.recall("a"), "history: one");
}

#[test]
fn other_words_in_a_parked_history_are_a_loss_and_stop_a_prompt() {
    let rig = Rig::new();
    rig.write_settings("[copies]\nenabled = false\n");
    let transcript = rig.claude_transcript(&rig.idle_agent("a", "claude"));
    rig.ok(&["park", "a"]);
    fs::write(&transcript, read(&transcript).replace("one\"", "ten\"")).expect("it is changed");
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");
    rig.run(&["send", "a", "two"]).assert_err(1, "was woken, with the verdict HISTORY LOST");
    assert_eq!(rig.recall("a"), "history: ten");
}

#[test]
fn a_pane_whose_copy_cannot_be_written_is_not_parked() {
    let rig = Rig::new();
    rig.ok(&["status"]);
    let in_the_way = rig.write(rig.state().join("copies"), "");
    rig.idle_agent("a", "claude");
    rig.assert_not_parked("a", "copy could not be brought up to date");
    fs::remove_file(in_the_way).expect("it is removed");
    rig.ok(&["park", "a"]);
    assert_eq!(rig.json(&["copies"])[0]["messages"], 2);
}

#[test]
fn a_wake_that_fails_says_why_sends_nothing_and_can_be_tried_again() {
    let rig = Rig::new();
    let window = rig.window_with_one_turn("a");
    rig.ok(&["park", "a"]);
    let (program, moved) = (rig.home.join("bin/claude"), rig.home.join("moved"));
    fs::rename(&program, &moved).expect("the program is moved");

    assert_eq!(rig.json_exiting(1, &["send", "a", "lost"])["stopped"], "not_woken");
    assert_eq!(rig.verdicts(&["wake", "a"]), "a: NOT RESPAWNED");
    window.press("x").see("was not woken: its program");
    assert_eq!(rig.pane("a")["parked"], true);

    rig.program("claude", "exit 3");
    window.press("x").see("exited with code 3");
    rig.settle("a", json!({"parked": false, "state": "down"}));
    fs::rename(&moved, &program).expect("the program is put back");
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    window.press("x");
    wait_for("the restored agent's screen", || window.screen().contents().trim() == ">");
    assert_eq!(rig.recall("a"), "history: one");
}

#[test]
fn a_dialog_of_a_waking_agent_is_shown_at_once() {
    let rig = Rig::new().with("STAND_IN_DIALOG", "dialog");
    let window = rig.window_with_one_turn("a");
    rig.ok(&["park", "a"]);
    rig.write("dialog", "");
    window.press("x").see("Trust this folder?").press("yes\r");
    wait_for("the answer", || rig.project.join("answered").exists());
    rig.wait_for_decision("pane.woken");
    assert_eq!(read(rig.project.join("answered")), "yes\n");
}

#[test]
fn only_panes_that_have_been_idle_for_long_enough_are_parked_unnamed() {
    let rig = Rig::new();
    rig.idle_agent("a", "claude");
    rig.detached("shell", "sh");
    rig.detached("busy", "claude");
    rig.ok(&["send", "busy", "#hold"]);
    rig.run(&["park", "--idle", "1h"]).assert_out(0, "No running agent has been idle for that long");
    rig.run(&["park", "a", "--idle", "1h"]).assert_err(1, "has not been idle for that long");
    rig.run(&["park", "--idle", "30"]).assert_err(2, "with its unit");
    rig.run(&["park"]).assert_err(2, "--idle");
    assert_eq!(rig.ok(&["park", "--idle", "1ms"]), "a: parked\n");
}

#[test]
fn the_setting_parks_by_itself_and_a_parked_holder_outlives_the_daemon() {
    let rig = Rig::new();
    rig.idle_agent("a", "claude");
    let holder = rig.holder("a");
    rig.write_settings("[park]\nafter = 5\n");
    rig.run(&["status"]).assert_out(0, "config.toml:2");
    rig.write_settings("[park]\r\nafter = \"1s\"\r\n");
    rig.settle("a", json!({"parked": true}));
    rig.write_settings("");

    signal(rig.daemon(), Signal::KILL);
    assert_eq!(rig.recall("a"), "history: one");
    wait_for("the parked holder to exit", || is_gone(holder));
    rig.assert_journal_replays();
}

#[test]
#[ignore = "needs tmux"]
fn an_adopted_pane_is_not_parked() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux_agent_with_one_turn("%0", "claude");
    rig.assert_not_parked("claude-1", "it is not in a holder");
}
