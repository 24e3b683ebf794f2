//! Agents that are known only from the settings, and say what they do by `report` or in their output.

use serde_json::json;

use crate::rig::{BINARY, Rig, golden_file, read, wait_for_value};

const SETTINGS: &str = "[agents.parrot]\nprogram = \"parrot\"\nresume = [\"--again\", \"{session}\"]\n";
const TRANSCRIPT: &str = "transcript = \"~/talks/{session}.txt\"\n";

/// Appends each prompt to a file, and shows all so far. A prompt that starts with `!` is run as a command.
const PARROT: &str = r#"
echo "$@" > "$HOME/arguments"
id=${ID:-talk-$$}
while [ $# -gt 0 ]; do [ "$1" = --again ] && id=$2; shift; done
[ -e "$HOME/forgetful" ] && id=other
[ -e "$HOME/silent" ] || paneward report --session "$id"
paneward report --state idle
exec 9>> "$HOME/debug.log"
mkdir -p "$HOME/talks"
while printf '> '; read -r line; do
  paneward report --state busy
  echo "$line" >> "$HOME/talks/$id.txt"
  case $line in do*) eval "${line#do}";; esac
  echo "so far: $(paste -sd, "$HOME/talks/$id.txt")."
  paneward report --state done
done
"#;

/// Says all in its output: its state by OSC 7501, and its command by OSC 7577.
const QUIET: &str = r#"
status() { printf '\033]7501;state=%s\007' "$1"; }
encode() { printf %s "$1" | base64 -w0; }
announce() {
  body="pid=$$:time=$(date +%s%3N):argv=$(encode "$1"),$(encode --open),$(encode "$2")"
  printf '\033]7577;%s:mac=%s\007' "$body" "$(printf %s "$body:$3" | sha256sum | cut -d' ' -f1)"
}
echo "$@" > "$HOME/arguments"
[ "$1" = --open ] && announce quiet "$2" "$OSC7577_TOKEN"
status idle
while printf '> '; read -r line; do
  status working
  case $line in
    fail) status error; continue;;
    forged) announce quiet forged guess;;
    foreign) announce rm foreign "$OSC7577_TOKEN";;
    *) announce quiet "$line" "$OSC7577_TOKEN";;
  esac
  status done
done
"#;

fn with_parrot(rig: Rig, more_settings: &str) -> Rig {
    rig.put_paneward_on_path();
    rig.program("parrot", PARROT);
    rig.program("quiet", QUIET);
    rig.write_settings(&format!("[agents.quiet]\nprogram = \"quiet\"\n{SETTINGS}{more_settings}"));
    rig
}

/// Starts pane `a`, and gives it two turns.
fn talk(rig: &Rig, command: &str) {
    rig.agent("a", command);
    for (seq, prompt) in [(1, "one"), (2, "two\nlines")] {
        assert_eq!(rig.json(&["send", "a", prompt, "--wait"])["seq"], seq);
    }
    rig.settle("a", json!({"agent": "parrot", "state": "idle", "turns": 2}));
}

fn wait_for_copy(rig: &Rig) {
    wait_for_value(json!(2), || rig.json(&["copies"])[0]["messages"].clone());
}

fn transcript(rig: &Rig) -> camino::Utf8PathBuf {
    rig.home.join("talks").read_dir_utf8().unwrap().next().unwrap().unwrap().into_path()
}

fn arguments(rig: &Rig) -> String {
    read(rig.home.join("arguments")).trim().to_owned()
}

#[test]
fn each_report_has_its_effect_on_turns() {
    let rig = with_parrot(Rig::new(), "");
    let window = rig.agent("a", "parrot");
    window.press("do paneward report --state blocked; read -r answer; paneward report --state busy\r");
    rig.settle("a", json!({"state": "blocked", "turns": 0}));
    window.press("yes\r");
    rig.settle("a", json!({"state": "idle", "turns": 1}));
    for (turns, state) in [(2, "failed"), (3, "idle")] {
        window.press(&format!("do paneward report --state {state}\r"));
        rig.settle("a", json!({"state": "idle", "turns": turns}));
    }
    assert_eq!(rig.decided("turn.ended", "outcome"), ["completed", "failed", "interrupted"]);
    window.press("do paneward report --session next\r");
    rig.settle("a", json!({"session": "next"}));
    rig.assert_journal_replays();
}

#[test]
fn a_deleted_transcript_comes_back_and_the_flags_stay_through_two_restores() {
    let rig = with_parrot(Rig::new().with("ID", "an id; $(touch made)"), TRANSCRIPT);
    talk(&rig, "parrot --loud");
    wait_for_copy(&rig);
    for _ in 0..2 {
        rig.crash();
        std::fs::remove_dir_all(rig.home.join("talks")).unwrap();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
        assert_eq!(arguments(&rig), "--loud --again an id; $(touch made)");
        assert_eq!(read(transcript(&rig)), "one\ntwo lines\n");
    }
    let session = rig.pane("a")["session"].as_str().unwrap().to_owned();
    rig.ok(&["close", "a"]);
    rig.ok(&["resume", &session, "-d", "--name", "a"]);
    assert_eq!(arguments(&rig), "--loud --again an id; $(touch made)");
    rig.ok(&["close", "a"]);
    rig.ok(&["forget", "--all"]);
    assert_eq!(rig.json(&["copies"]), json!([]));
}

#[test]
fn a_changed_transcript_or_another_conversation_is_not_ok() {
    for (changed_to, is_forgetful, verdict) in [
        ("one\n", false, "a: HISTORY LOST"),
        ("one\ntwo LINES\n", false, "a: HISTORY LOST"),
        ("one\ntwo lines\nhalf a li", false, "a: UNPROVEN"),
        ("one\ntwo lines\n", true, "a: RE-POINTED"),
    ] {
        let rig = with_parrot(Rig::new(), &format!("{TRANSCRIPT}[copies]\nenabled = false\n"));
        talk(&rig, "parrot");
        rig.ok(&["capture", "--out", "snapshot.json"]);
        rig.crash();
        std::fs::write(transcript(&rig), changed_to).unwrap();
        if is_forgetful {
            rig.write(rig.home.join("forgetful"), "");
        }
        assert_eq!(rig.verdicts(&["restore"]), verdict, "{changed_to:?}");
    }
}

#[test]
fn a_turn_that_is_lost_while_no_daemon_runs_is_not_ok() {
    let rig = with_parrot(Rig::new(), TRANSCRIPT);
    talk(&rig, "parrot");
    wait_for_copy(&rig);
    let window = rig.window(&["attach", "a"]);
    window.see("so far");
    rig.ok(&["stop"]);
    window.press("three\r").see("three.\n>");
    rig.crash();
    std::fs::write(transcript(&rig), "one\ntwo lines\n").unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
}

#[test]
fn an_agent_that_no_longer_names_its_conversation_is_not_ok() {
    let rig = with_parrot(Rig::new(), TRANSCRIPT);
    talk(&rig, "parrot");
    rig.crash();
    rig.write(rig.home.join("silent"), "");
    assert_ne!(rig.verdicts(&["restore"]), "a: OK");
}

#[test]
fn it_is_parked_and_woken_and_outlasts_a_mistake_in_the_settings() {
    let rig = with_parrot(Rig::new(), TRANSCRIPT);
    talk(&rig, "bash -o pipefail ../bin/parrot".replace("..", rig.home.as_str()).as_str());
    rig.ok(&["park", "a"]);
    assert_eq!(rig.json(&["send", "a", "three", "--wait"])["seq"], 3);
    rig.run(&["send", "a", &"x".repeat(4096)]).assert_err(2, "cuts a typed line");
    rig.write_settings("[agents.parrot");
    assert_eq!(rig.json(&["send", "a", "four", "--wait"])["seq"], 4);
    assert_eq!(read(transcript(&rig)), "one\ntwo lines\nthree\nfour\n");
}

#[test]
fn a_second_pane_in_the_conversation_adds_no_turn_to_the_first() {
    let rig = with_parrot(Rig::new().with("ID", "same"), TRANSCRIPT);
    talk(&rig, "parrot");
    let second = rig.agent("b", "parrot");
    rig.wait_for_decision("session.shared");
    // An agent's own records may come a moment after it has come to rest.
    std::thread::sleep(std::time::Duration::from_secs(1));
    second.press("elsewhere\r").see("elsewhere.");
    crate::rig::wait_for_text("another program", || rig.run(&["explain", "a"]).out);
    assert_eq!(rig.json(&["send", "a", "three", "--wait"])["seq"], 3);
}

#[test]
fn without_a_transcript_it_comes_back_unproven_and_without_its_settings_it_is_held() {
    let rig = with_parrot(Rig::new(), "");
    talk(&rig, "parrot");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
    rig.window(&["attach", "a"]).see(">").press("three\r").see("so far: one,two lines,three.");
    rig.crash();
    rig.write_settings("");
    rig.run(&["restore"]).assert_out(1, "the settings lack its agent");
}

#[test]
fn a_report_speaks_only_for_the_agent_that_runs_it() {
    let rig = with_parrot(Rig::new(), "");
    let window = rig.agent("a", "parrot");
    rig.settle("a", json!({"evidence": "process"}));
    let outside = rig.external("sh").args(["-c", "echo outside | parrot"]).output().unwrap();
    assert_eq!((outside.status.code(), outside.stderr), (Some(0), Vec::new()));
    assert_eq!(rig.state().join("reports/parrot/sessions").read_dir().unwrap().count(), 1);
    window.press("do echo inner | ID=inner parrot\r").see("so far: inner.");
    rig.settle("a", json!({"turns": 1}));
    assert_eq!(rig.decided("session.bound", "session").len(), 1);
    assert_eq!(rig.decided("turn.ended", "outcome"), ["completed"]);

    rig.shell("b").press(&format!("{BINARY} report --state busy\r")).see("no agent of the settings runs this command");
}

#[test]
fn output_gives_turns_and_the_command_but_only_with_the_panes_token() {
    let rig = with_parrot(Rig::new(), "");
    rig.agent("a", "quiet");
    for prompt in ["first", "forged"] {
        rig.ok(&["send", "a", prompt, "--wait"]);
    }
    assert_eq!(rig.json_exiting(1, &["send", "a", "fail", "--wait"])["outcome"], "failed");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
    assert_eq!(arguments(&rig), "--open first");

    let session = rig.pane("a")["session"].clone();
    let window = rig.window(&["attach", "a"]);
    window.see(">").press("foreign\r");
    crate::rig::wait_for("the command to be withdrawn", || rig.pane("a")["session"] != session);
    rig.crash();
    rig.run(&["restore"]);
    assert!(!arguments(&rig).contains("foreign"));
}

#[test]
#[ignore = "needs tmux"]
fn one_that_is_typed_into_an_adopted_tmux_pane_is_tracked_and_restored() {
    let rig = with_parrot(Rig::for_tmux(), TRANSCRIPT);
    rig.tmux(&["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    rig.type_in_tmux("%0", "parrot", ">");
    rig.settle("parrot-1", json!({"agent": "parrot", "state": "idle"}));
    rig.type_in_tmux("%0", "one", "so far: one.");
    rig.settle("parrot-1", json!({"turns": 1}));
    rig.ok(&["send", "parrot-1", "two", "--wait"]);
    wait_for_copy(&rig);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "parrot-1: OK");
}

#[test]
fn reports_of_version_1_are_read() {
    let rig = with_parrot(Rig::new(), "");
    rig.ok(&["status"]);
    for name in ["session.json", "events.jsonl"] {
        let path = rig.state().join("reports/parrot/sessions/id-golden").join(name);
        rig.write(path, golden_file(&format!("reports-1/{name}")));
    }
    let turns = rig.json(&["turns", "id-golden"])["turns"].clone();
    let outcomes: Vec<_> = turns.as_array().unwrap().iter().map(|turn| &turn["outcome"]).collect();
    assert_eq!(outcomes, ["completed", "failed", "interrupted"]);

    rig.write(rig.state().join("reports/parrot/sessions/id-golden/transcript"), "one\n");
    rig.run(&["resume", "id-golden", "-d", "--cwd", "."]);
    assert_eq!(arguments(&rig), "--again talk one");
}

#[test]
fn a_mistake_in_the_settings_is_named_with_its_line() {
    let rig = Rig::new();
    for (table, line, problem) in [
        ("[agents.x]\nprogram = \"x\"\nresum = []", 3, "unknown field `resum`"),
        ("\n[agents.x]\nresume = []", 2, "missing field `program`"),
        ("[agents.x]\nprogram = \"x\"\nresume = \"--again\"", 3, "expected a sequence"),
        ("[agents.x]\nprogram = \"x\"\nresume = [\"{sesion}\"]", 3, "no placeholder but one {session}"),
        ("[agents.x]\nprogram = \"x --fast\"", 2, "without arguments"),
        ("[agents.x]\nprogram = \"python3\"", 2, "not what runs that"),
        ("[agents.x]\nprogram = \"claude\"", 2, "no built-in agent"),
        ("[agents.x]\nprogram = \"x\"\ntranscript = \"~me/x\"", 3, "starts with ~/"),
        ("\n[agents.codex]\nprogram = \"x\"", 2, "that no built-in agent has"),
        ("\n[agents.\"../x\"]\nprogram = \"x\"", 2, "at most 15"),
    ] {
        rig.write_settings(table);
        let said = rig.run(&["doctor"]).out;
        assert!(said.contains(&format!("config.toml:{line}: ")) && said.contains(problem), "{table}\n{said}");
    }
}
