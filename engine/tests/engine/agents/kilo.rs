//! Where Kilo's command line and dialogs differ from OpenCode's.

use paneward_engine::AgentKind;
use paneward_engine::agents::wrappers::is_transparent;
use paneward_engine::agents::{self, Agent, recognize_command};
use paneward_engine::formats::screen::Screen;

fn kilo() -> &'static dyn Agent {
    agents::profile(AgentKind::Kilo).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn only_its_interface_is_a_session() {
    for line in ["kilo", "kilocode -c", "node /lib/@kilocode/cli/bin/kilo --worktree run", "/lib/cli/bin/.kilo ."] {
        assert_eq!(recognize_command(&words(line)).unwrap().0, AgentKind::Kilo, "{line}");
    }
    for line in ["kilo run hello", "kilo daemon start", "kilo --new-flag worktree list", "kilo pr checkout 1"] {
        assert_eq!(recognize_command(&words(line)), None, "{line}");
    }
    assert!(is_transparent(&words("kilo pr checkout 1")) && !is_transparent(&words("kilo pr link URL")));
    assert_eq!(kilo().launch(&words("-s ses_1 --cloud-fork")).unwrap().session, None);
}

#[test]
fn a_worktree_is_made_again_only_for_a_new_session() {
    let earlier = words("--worktree side --auto --prompt hello");
    assert!(kilo().launch(&earlier).unwrap().makes_worktree);
    assert_eq!(kilo().relaunch(&earlier, None), words("--worktree side --auto"));
    assert_eq!(kilo().relaunch(&earlier, Some(&"ses_1".into())), words("--session ses_1 --auto"));

    let is_worktree_of =
        |cwd: &str| kilo().is_worktree_of("/repo/.kilo/worktrees/side".into(), cwd.into(), "/h".into());
    assert_eq!(["/repo", "/repo/src", "/repository"].map(is_worktree_of), [true, true, false]);
}

#[test]
fn a_dialog_is_refused_with_ctrl_c_and_may_lack_its_middle_button() {
    let drawn = include_str!("screens/kilo-command.txt");
    for drawn in [drawn, &drawn.replace("Allow always", "")] {
        let dialog = kilo().permission_dialog(&Screen::parse(drawn)).unwrap();
        assert!(dialog.text.contains("touch ask"), "{dialog:?}");
        assert_eq!((dialog.yes, dialog.no), (Some("Enter"), "C-c"));
    }
}
