//! Shell completions and man pages.

use crate::rig::{Rig, output};

#[test]
fn completions_know_pane_names_and_there_is_a_man_page_for_each_command() {
    let rig = Rig::new();
    rig.detached("api", "cat");
    rig.run(&["completions", "bash"]).assert_out(0, "PANEWARD_COMPLETE");
    let offered = output(rig.command(&["--", "paneward", "send", "a"]).env("PANEWARD_COMPLETE", "fish"));
    assert!(offered.stdout.starts_with(b"api\t"), "{offered:?}");

    rig.ok(&["man", "--out", "man"]);
    assert!(rig.project.join("man/paneward-restore.1").exists());
    assert!(!rig.project.join("man/paneward-hold.1").exists(), "a hidden command has a page");
}
