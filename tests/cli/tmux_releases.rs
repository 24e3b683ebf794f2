//! What differs between releases of tmux: pasting, floating panes, and layouts that are restored under another release.

use serde_json::Value;

use crate::rig::{Rig, read, until, wait_for_value};

const TMUX_3_6: &str = "tmux-3.6";
const TMUX_3_7: &str = "tmux-3.7";
const TMUX_NEWEST: &str = "tmux-newest";
const PLACES: &str = "#{window_index} #{window_name} #{pane_floating_flag} #{pane_active} \
    #{pane_width}x#{pane_height} #{pane_left},#{pane_top} #{pane_current_path}";

fn places(rig: &Rig) -> String {
    rig.tmux(&["list-panes", "-a", "-F", PLACES])
}

/// An adopted window with three tiles, and two floating panes. Claude is in a tile, and Amplifier floats.
fn window_with_floating_panes(tmux: &str) -> Rig {
    let rig = Rig::for_tmux();
    rig.use_tmux(tmux);
    rig.tmux(&["new-session", "-d", "-s", "work", "-n", "api", "-x", "160", "-y", "50"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux(&["split-window", "-h", "-l", "50"]);
    rig.tmux(&["new-pane", "-x", "70", "-y", "12", "-X", "5", "-Y", "6"]);
    rig.tmux(&["split-window", "-t", "%0", "-l", "10"]);
    rig.tmux(&["new-pane", "-x", "30", "-y", "8", "-X", "90", "-Y", "20", "-c", "/usr"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    rig.tmux_agent_with_one_turn("%2", "amplifier");
    rig
}

/// Waits until a saved layout has the layout string that tmux shows now.
fn wait_until_saved(rig: &Rig) {
    until(|| {
        let shown = rig.tmux(&["display-message", "-p", "#{window_layout}"]);
        let mut saved = String::new();
        for entry in rig.state().join("tmux").read_dir_utf8().unwrap() {
            let path = entry.unwrap().into_path();
            if path.extension() == Some("json") {
                let layout: Value = serde_json::from_str(&read(path)).unwrap();
                saved += layout["tiles"][0]["arrangement"].as_str().unwrap_or_default();
            }
        }
        if saved.contains(&shown) { None } else { Some(format!("tmux shows {shown}, and {saved} is saved")) }
    });
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn a_sent_prompt_is_not_escaped() {
    for tmux in [TMUX_3_7, TMUX_NEWEST] {
        let rig = Rig::for_tmux();
        rig.use_tmux(tmux);
        rig.tmux(&["new-session", "-d"]);
        rig.ok(&["tmux", "adopt"]);
        rig.tmux_agent_with_one_turn("%0", "claude");
        let prompt = "a\tb \\033 ^[ é→";
        assert_eq!(rig.json(&["send", "claude-1", prompt, "--wait"])["reply"], format!("ok: {prompt}"), "{tmux}");
    }
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn floating_panes_come_back_in_their_places_even_from_a_zoomed_window() {
    for tmux in [TMUX_3_7, TMUX_NEWEST] {
        let rig = window_with_floating_panes(tmux);
        let before = places(&rig);
        assert_eq!(before.matches("api 1 ").count(), 2, "{before}");
        wait_until_saved(&rig);
        rig.crash();
        assert_eq!(rig.json(&["restore"])["warnings"], Value::Array(Vec::new()), "{tmux}");
        assert_eq!(places(&rig), before, "{tmux}");

        rig.tmux(&["select-pane", "-t", "%0"]);
        let before = places(&rig);
        rig.tmux(&["resize-pane", "-Z", "-t", "%0"]);
        wait_until_saved(&rig);
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");
        assert_eq!(places(&rig), before, "{tmux}");
        rig.type_in_tmux("work:api.3", "#recall", "history: first");
    }
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn floating_panes_come_back_after_their_window_was_tiled_anew_or_has_shrunk() {
    let changes: [&[&str]; 2] = [&["select-layout", "tiled"], &["resize-window", "-x", "68", "-y", "50"]];
    for tmux in [TMUX_3_7, TMUX_NEWEST] {
        for change in changes {
            let rig = window_with_floating_panes(tmux);
            rig.tmux(change);
            let tiles = || rig.tmux_layout().lines().take(3).collect::<Vec<_>>().join("\n");
            wait_until_saved(&rig);
            let before = tiles();
            rig.crash();
            assert_eq!(rig.json(&["restore"])["warnings"], Value::Array(Vec::new()), "{tmux} {change:?}");
            assert_eq!(tiles(), before, "{tmux} {change:?}");
            assert_eq!(rig.tmux(&["list-panes", "-F", "#{pane_floating_flag}"]), "0\n0\n0\n1\n1", "{tmux} {change:?}");
        }
    }
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn floating_panes_come_back_after_an_upgrade() {
    let rig = window_with_floating_panes(TMUX_3_7);
    let before = places(&rig);
    wait_until_saved(&rig);
    rig.crash();
    rig.use_tmux(TMUX_NEWEST);
    assert_eq!(rig.verdicts(&["restore"]), "amplifier-1: OK, claude-1: OK");
    assert_eq!(places(&rig), before);
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn a_release_without_floating_panes_gives_their_agents_windows_and_warns() {
    let rig = window_with_floating_panes(TMUX_NEWEST);
    let tiles: Vec<String> = rig.tmux_layout().lines().take(3).map(String::from).collect();
    wait_until_saved(&rig);
    rig.crash();
    rig.use_tmux(TMUX_3_6);

    let report = rig.json(&["restore"]);
    assert!(report["warnings"][0].as_str().unwrap().contains("work:0 is not as it was"), "{report}");
    let layout = rig.tmux_layout();
    assert_eq!(layout.lines().take(3).collect::<Vec<_>>(), tiles);
    rig.type_in_tmux("work:1", "#recall", "history: first");
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn control_characters_in_names_come_back_until_an_upgrade_forbids_them() {
    let rig = Rig::for_tmux();
    rig.use_tmux(TMUX_3_6);
    rig.tmux(&["new-session", "-d", "-s", "my\twork", "-n", "new\nname"]);
    rig.tmux(&["new-window", ";", "rename-window", "re\tnamed"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    let layout = rig.tmux_layout();
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(rig.tmux_layout(), layout);

    rig.crash();
    rig.use_tmux(TMUX_NEWEST);
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    let names = || rig.tmux(&["list-windows", "-a", "-F", "#{session_name} #{window_name} #{@paneward_name}"]);
    wait_for_value("my_work new_name \nmy_work re_named claude-1", names);
}
