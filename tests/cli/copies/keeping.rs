//! How long copies are kept, what is said when they fail, and `forget`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use paneward_support::files::entries;
use serde_json::json;

use crate::rig::{Rig, mode, read, wait_for, wait_for_text};

#[test]
fn a_finished_turn_is_copied_unasked_and_for_its_owner_alone() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    let copy = rig.copy_of("claude", &session);
    wait_for("the copy", || copy.exists());
    assert_eq!([mode(&copy), mode(copy.parent().unwrap())], [0o600, 0o700]);
}

#[test]
fn a_typed_turn_is_copied_before_its_pane_is_bound_and_a_stranger_s_is_not() {
    let rig = Rig::new();
    // Twins stay unbound, so no binding can come first however slow the machine is.
    let twins = ["a", "b"].map(|name| rig.agent(name, "amplifier"));
    let stranger = rig.agent_outside_paneward("amplifier", &[]).ask("other");
    for twin in &twins {
        twin.press("same\r");
    }
    wait_for("both copies", || rig.copies().iter().filter(|copy| copy["messages"] == 2).count() >= 2);
    assert!(!rig.copy_of("amplifier", &stranger).exists());
}

#[test]
fn nothing_is_copied_if_the_settings_say_so_or_may_say_so() {
    for settings in ["[copies]\nenabled = false\n", "[copies]\nenabled = no\n", "[copies]\nenable = false\n"] {
        let rig = Rig::new();
        rig.write_settings(settings);
        rig.with_three_turns("claude");
        assert!(!rig.state().join("copies").exists(), "{settings}");
    }
    let rig = Rig::new();
    rig.write_settings("[alerts]\nbel = true\n");
    rig.with_three_turns("claude");
    assert_eq!(rig.copies().len(), 1);
}

#[test]
fn a_failure_to_copy_is_reported_and_made_up_for() {
    let rig = Rig::new();
    rig.ok(&["status"]);
    let obstacle = rig.write(rig.state().join("copies"), "");
    rig.with_three_turns("claude");
    rig.run(&["status"]).assert_out(0, "is not being copied");
    rig.run(&["doctor"]).assert_out(1, "is not being copied");

    fs::remove_file(obstacle).unwrap();
    wait_for_text(r#""copy_failures":[]"#, || rig.ok(&["status", "--json"]));
    assert_eq!(rig.copies()[0]["messages"], 6);
}

#[test]
fn old_copies_go_and_those_of_open_panes_never() {
    let rig = Rig::new();
    let [old, recent, open] = ["old", "recent", "open"].map(|name| rig.agent_with_one_turn(name, "claude"));
    rig.ok(&["close", "old", "recent"]);
    rig.copies();
    rig.ok(&["stop"]);
    for (session, days) in [(&old, 61), (&recent, 59), (&open, 100)] {
        for file in entries(rig.copy_of("claude", session).parent().unwrap()) {
            File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
        }
    }
    let kept = || json!(rig.copies().iter().map(|copy| copy["session"].clone()).collect::<Vec<_>>());
    rig.ok(&["status"]);
    assert_eq!(kept(), json!([open, recent]));
    rig.write_settings("[copies]\nkeep_days = 0\nmax_gib = 0\n");
    assert_eq!(kept(), json!([open]));
}

#[test]
fn forget_erases_copies_backups_and_launch_records_of_closed_panes() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let other = rig.agent_with_one_turn("b", "claude");
    for target in ["a", &session, "--all"] {
        rig.run(&["forget", target]).assert_err(1, "is open");
    }
    rig.run(&["forget", "nothing"]).assert_err(2, "nothing was erased");
    rig.ok(&["close", "a"]);
    let backup = rig.json(&["rewind", &session, "--to", "1"])["backup_path"].as_str().unwrap().to_owned();

    assert_eq!(rig.json(&["forget", "a"]), json!({"sessions": [session], "copies": 1, "backups": 1}));
    assert!(!fs::exists(backup).unwrap() && !rig.state().join(format!("launches/{session}.json")).exists());
    assert!(read(rig.history_of(&session)).contains("one"));
    rig.run(&["recover", &session]).assert_err(2, "no copy");
    assert_eq!(json!(rig.copies().iter().map(|copy| &copy["session"]).collect::<Vec<_>>()), json!([other]));

    rig.ok(&["close", "b"]);
    rig.ok(&["forget", "--all"]);
    assert!(rig.copies().is_empty());
}

#[test]
fn the_switch_is_read_however_the_file_was_saved() {
    let files = [
        ("\u{feff}[copies]\r\n\r\n\tkeep_days=7\r\nenabled = false # no\r\n", "off; "),
        ("copies = { enabled = false }", "off; "),
        ("copies.enabled = false\n[alerts]\nbel = true\n", "off; "),
        ("\u{feff}[copies]\r\nmax_gib = 0.5\r\nkeep_days = 7\r\n", "kept for 7 days, within 0.5 GiB"),
        ("# a copy of my old settings\n[alerts]\ncomand = \"pbcopy\"\n", "kept for 60 days"),
    ];
    let rig = Rig::new();
    for (settings, expected) in files {
        rig.write_settings(settings);
        let report = rig.run(&["doctor"]).out;
        assert!(report.contains(expected), "{settings:?}: {report}");
    }
}

#[test]
fn with_copies_turned_off_a_rewind_copies_nothing_and_still_is_not_taken_back() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let (history, copy) = (rig.history_of(&session), rig.copy_of("claude", &session));
    rig.write_settings("[copies]\nenabled = false\n");
    rig.ok(&["close", "a"]);
    rig.copies();
    rig.ok(&["rewind", &session, "--to", "1"]);
    assert!(!copy.exists());
    assert_eq!(json!([rig.copies()[0]["versions"], rig.copies()[0]["messages"]]), json!([["other-1"], 6]));
    fs::remove_file(&history).unwrap();
    assert!(rig.run(&["resume", &session, "-d"]).code != 0 && !history.exists());
}
