//! `OK` is said only of what was shown, whatever befalls the agent's files or paneward's own.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use camino::Utf8PathBuf;
use rustix::process::Signal;
use serde_json::json;

use crate::launch_records::{golden, only_holder};
use crate::resource_limits::in_namespace;
use crate::restore::{remembers, working};
use crate::rig::{ID, Rig, signal, until};

fn claude_transcript(rig: &Rig, session: &str) -> Utf8PathBuf {
    let folder = rig.project.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    rig.home.join(format!(".claude/projects/{folder}/{session}.jsonl"))
}

#[test]
fn a_transcript_that_is_cut_under_its_agent_stays_a_loss_whatever_is_added_and_however_often_it_crashes() {
    let rig = Rig::new();
    let path = claude_transcript(&rig, &working(&rig, "a", "claude"));
    rig.ok(&["send", "a", "two", "--wait"]);
    rig.ok(&["verify"]);
    let first_turn: String = fs::read_to_string(&path).unwrap().split_inclusive('\n').take(3).collect();
    fs::write(&path, first_turn).unwrap();
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");

    until(|| rig.decided("signal.restored", "pane").is_empty().then(|| "its log is not followed".into()));
    rig.ok(&["send", "a", "three", "--wait"]);
    rig.ok(&["send", "a", "four", "--wait"]);
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).code, 4);
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
    }
    assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), "a: HISTORY LOST");
}

#[test]
fn a_transcript_past_a_limit_is_a_gap_and_comes_back_unproven() {
    let rig = Rig::new();
    let path = claude_transcript(&rig, &working(&rig, "a", "claude"));
    let line = format!("{{\"type\":\"padding\",\"text\":\"{}\"}}\n", "x".repeat(65 << 20));
    fs::File::options().append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
    let capture = rig.run(&["capture", "--out", "before.json"]);
    assert!(capture.code == 4 && capture.out.contains("could not be counted"), "{}", capture.out);

    rig.crash();
    assert_eq!(rig.json_exiting(1, &["restore"])["panes"][0]["unproven"], "uncounted");
    rig.settle("a", json!({"running": true}));
}

#[test]
fn panes_come_back_unproven_from_a_journal_that_is_zeroed_emptied_or_deleted_or_a_torn_key() {
    let damages: [fn(&Utf8PathBuf); 4] = [
        |journal| fs::write(journal, vec![0; fs::read(journal).unwrap().len()]).unwrap(),
        |journal| fs::write(journal, "").unwrap(),
        |journal| fs::remove_dir_all(journal.parent().unwrap()).unwrap(),
        |journal| fs::write(journal.parent().unwrap().with_file_name("secret"), "torn").unwrap(),
    ];
    for damage in damages {
        let rig = Rig::new();
        let sessions = [working(&rig, "a", "claude"), working(&rig, "b", "amplifier")];
        working(&rig, "closed", "claude");
        rig.ok(&["close", "closed"]);
        rig.crash();
        damage(&rig.state().join("journal/00000001.journal"));

        assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN, b: UNPROVEN");
        remembers(&rig, "b", &sessions[1]);
        rig.ok(&["bind", "a", &sessions[0]]);
        assert_eq!(rig.verdicts(&["verify"]), "a: OK, b: UNPROVEN");
    }
}

#[test]
fn a_pane_record_of_version_1_opens_and_a_launch_record_alone_still_shows_its_pane() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    working(&rig, "a", "claude");
    rig.crash();
    let directory = only_holder(&rig);
    fs::remove_dir_all(rig.state().join("journal")).unwrap();
    fs::write(directory.join("pane.json"), golden(&rig, "pane-1.json")).unwrap();
    assert_eq!(rig.json_exiting(1, &["verify"])["panes"][0]["session"], ID);
    assert_eq!(rig.verdicts(&["verify"]), "golden: NOT RESPAWNED");

    rig.crash();
    fs::remove_dir_all(rig.state().join("journal")).unwrap();
    fs::remove_file(directory.join("pane.json")).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: NO CAPTURED IDENTITY");

    rig.crash();
    fs::remove_dir_all(rig.state().join("journal")).unwrap();
    for file in ["pane.json", "launch.json"] {
        fs::write(directory.join(file), [0; 64]).unwrap();
    }
    assert_eq!(rig.verdicts(&["restore"]), "shell-1: NOT RESPAWNED");
}

#[test]
fn a_key_that_is_torn_under_a_running_daemon_is_written_again() {
    let rig = Rig::new();
    rig.ok(&["status"]);
    fs::write(rig.state().join("secret"), "").unwrap();
    working(&rig, "a", "amplifier");
    assert_eq!(rig.pane("a")["evidence"], "prompt");
}

#[test]
fn an_agent_that_was_started_and_killed_while_there_was_no_daemon_comes_back() {
    let rig = Rig::new();
    let window = rig.window(&["run", "--name", "a", "--", "sh"]);
    window.see("$");
    rig.ok(&["stop"]);
    let session = window.press("amplifier\r").see(">").ask("a");
    let unheard = only_holder(&rig).join("unheard.json");
    until(|| {
        (!fs::read_to_string(&unheard).is_ok_and(|text| text.contains("submit"))).then(|| "no key is kept".into())
    });
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    remembers(&rig, "a", &session);
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_restore_on_a_full_disk_keeps_the_launch_record() {
    let rig = Rig::new().with("PANEWARD_HOME", "/mnt/state");
    let script = r#"
        mount -t tmpfs -o size=2m none /mnt
        kill_holder() {
            agent=$("$0" status --json | sed 's/.*"running":true,"pid":\([0-9]*\).*/\1/')
            kill -9 $(cut -d' ' -f4 /proc/$agent/stat) $agent
            until "$0" status | grep -q 'waiting to be restored'; do sleep 0.1; done
        }
        "$0" run -d --name a -- claude --model big
        "$0" send a one --wait
        kill_holder
        cat /dev/zero >/mnt/filler 2>/dev/null || true
        "$0" restore
        "$0" capture --out before.json || echo "exit $?"
        kill_holder
        rm /mnt/filler
        "$0" restore --dry-run"#;
    let out = in_namespace(&rig, script);
    assert!(out.contains("launch record could not be written") && out.contains("exit 4"), "{out}");
    assert!(out.ends_with(" --model big\n"), "{out}");
}

#[test]
fn the_summary_counts_only_the_panes_that_were_down() {
    let rig = Rig::new();
    working(&rig, "a", "claude");
    working(&rig, "b", "claude");
    assert_eq!(rig.ok(&["restore"]), "There was nothing to restore.\n");
    signal(rig.pane("a")["pid"].as_u64().unwrap(), Signal::KILL);
    rig.settle("a", json!({"state": "down"}));
    assert!(rig.ok(&["restore"]).starts_with("1 of 1 pane came back"));
}

#[test]
fn a_restore_that_is_stopped_is_named_by_the_next() {
    let rig = Rig::new().with("STAND_IN_START_MS", "1500");
    working(&rig, "a", "claude");
    rig.crash();
    let mut first = rig.command(&["restore"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let lock = rig.state().join("restore.lock");
    until(|| (fs::read_to_string(&lock).ok() != Some(first.id().to_string())).then(|| "it has no lock".into()));
    signal(first.id().into(), Signal::STOP);

    let second = rig.run(&["restore"]);
    assert!(second.code == 1 && second.err.contains(&format!("kill -CONT {}", first.id())), "{}", second.err);
    signal(first.id().into(), Signal::CONT);
    assert!(first.wait().unwrap().success());
}

#[test]
fn turns_are_not_announced_again_when_the_journal_is_lost_under_running_agents() {
    for agent in ["claude", "amplifier"] {
        let rig = Rig::new();
        let window = rig.agent("a", agent);
        let session = window.ask("one");
        rig.settle("a", json!({"session": session, "turns": 1}));
        signal(rig.daemon(), Signal::KILL);
        fs::remove_dir_all(rig.state().join("journal")).unwrap();

        rig.settle("a", json!({"session": session}));
        // A capture waits until every log has been read.
        rig.run(&["capture", "--out", "before.json"]);
        assert_eq!(rig.pane("a")["turns"], 1, "{agent}");

        window.ask("two");
        rig.settle("a", json!({"turns": 2}));
        assert_eq!(rig.decided("turn.ended", "seq"), [2], "{agent}");
    }
}
