//! Typing never waits on the disk. A preloaded library stalls each sync of a pane's records for as long as a test
//! wants.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::rig::{Rig, Window, read, wait_for, wait_for_text};

/// Blocks `fdatasync` below the `panes` directory while `$HOME/stall` exists, and creates `$HOME/stalled` to show that.
const STALLING_LIBRARY: &str = r#"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fdatasync(int descriptor) {
    char link[64], file[4096] = {0}, stall[4096], stalled[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    snprintf(stall, sizeof stall, "%s/stall", getenv("HOME"));
    snprintf(stalled, sizeof stalled, "%s/stalled", getenv("HOME"));
    if (readlink(link, file, sizeof file - 1) > 0 && strstr(file, "/panes/")) {
        while (access(stall, F_OK) == 0) {
            close(open(stalled, O_CREAT | O_WRONLY, 0600));
            usleep(10000);
        }
    }
    return fsync(descriptor);
}
"#;

fn rig_with_stalling_disk() -> Rig {
    let rig = Rig::new();
    let source = rig.write("stall.c", STALLING_LIBRARY);
    let library = rig.home.join("stall.so");
    // The bundled SQLite needs a C compiler too, so whoever can build paneward has one.
    let compiled = Command::new("cc").args(["-shared", "-fPIC", "-o", library.as_str(), source.as_str()]).status();
    assert!(compiled.expect("a C compiler").success());
    rig.with("LD_PRELOAD", library.as_str())
}

/// Starts an agent in the window's shell. Its launch record gets stuck on its way to the disk.
fn start_agent_with_stalled_record(rig: &Rig, window: &Window, agent: &str) {
    fs::write(rig.home.join("stall"), "").expect("room for a file");
    window.press(&format!("{agent}\r"));
    let stalled = rig.home.join("stalled");
    wait_for("a stalled write of a record", || stalled.exists());
    window.see(">");
}

fn end_stall(rig: &Rig) {
    fs::remove_file(rig.home.join("stall")).expect("the disk is stalled");
}

/// Checks that the journal has a report of each kind, in this order.
#[track_caller]
fn assert_reported_in_order(rig: &Rig, kinds: &[&str]) {
    rig.ok(&["record", "--out", "corpus"]);
    let events = read(rig.project.join("corpus/events.jsonl"));
    let mut positions = Vec::new();
    for kind in kinds {
        positions.push(events.find(&format!("\"{kind}\"")).unwrap_or_else(|| panic!("no {kind} in:\n{events}")));
    }
    assert!(positions.is_sorted(), "{events}");
}

#[test]
fn keys_echo_while_a_record_is_being_written_and_are_reported_after_their_agent() {
    let rig = rig_with_stalling_disk();
    let window = rig.shell("a");
    start_agent_with_stalled_record(&rig, &window, "claude");
    let session = window.ask("one");
    assert_eq!(rig.pane("a")["agent"], "shell", "an agent is reported only once it could be restored");

    end_stall(&rig);
    rig.settle("a", json!({"agent": "claude", "session": session}));
    assert_reported_in_order(&rig, &["occupied", "submit"]);
}

#[test]
fn a_pane_that_ends_while_a_record_is_being_written_loses_no_report() {
    let rig = rig_with_stalling_disk();
    let mut window = rig.shell("a");
    start_agent_with_stalled_record(&rig, &window, "claude");
    window.ask("one");
    window.press("exit\r");
    wait_for("the shell's prompt", || window.screen().contents().trim_end().ends_with('$'));
    window.press("echo still$((1 + 1)); exit 7\r").see("still2");

    end_stall(&rig);
    assert_eq!(window.exit_code(), Some(7));
    rig.wait_for_decision("pane.down");
    assert_reported_in_order(&rig, &["occupied", "submit", "vacated", "went_on", "exited"]);
    assert_eq!(rig.decided("turn.ended", "seq"), [1]);
}

#[test]
fn reports_that_reach_the_disk_late_keep_their_times() {
    let rig = rig_with_stalling_disk();
    let window = rig.shell("a");
    rig.ok(&["stop"]);
    start_agent_with_stalled_record(&rig, &window, "amplifier");
    let session = window.ask("a");
    // If the reports were dated this much later, the session would seem older than its agent.
    std::thread::sleep(Duration::from_secs(1));
    end_stall(&rig);
    let saved_reports = rig.only_pane_directory().join("unheard.json");
    wait_for_text("submit", || fs::read_to_string(&saved_reports).unwrap_or_default());

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}
