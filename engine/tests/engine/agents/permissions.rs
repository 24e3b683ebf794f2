//! Reading dialogs for a permission from screens that the real agents drew at 80 by 24.

#![allow(clippy::disallowed_methods, reason = "the screens are files")]

use paneward_engine::AgentKind::{self, Claude, Codex, OpenCode};
use paneward_engine::agents;
use paneward_engine::formats::screen::{PermissionDialog, Screen};

fn recorded(agent: AgentKind, name: &str) -> String {
    let path = format!("{}/tests/engine/agents/screens/{agent}-{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn read(agent: AgentKind, drawn: &str) -> Option<PermissionDialog> {
    agents::profile(agent).unwrap().permission_dialog(&Screen::parse(drawn))
}

#[test]
fn a_dialog_gives_what_it_asks_and_the_key_that_allows_it_once() {
    for (agent, yes) in [(Claude, "1"), (Codex, "y"), (OpenCode, "Enter")] {
        for (name, asked) in [("command", "touch ask"), ("write", "new.txt")] {
            let dialog = read(agent, &recorded(agent, name)).unwrap();
            assert!(dialog.text.contains(asked) && !dialog.text.contains("#bash"), "{dialog:?}");
            assert_eq!((dialog.yes, dialog.no), (Some(yes), "Escape"), "{agent} {name}");
        }
        assert_eq!(read(agent, &recorded(agent, "refused")), None, "{agent}");
    }
}

#[test]
fn a_dialog_that_lacks_a_part_says_so() {
    for agent in [Claude, Codex, OpenCode] {
        for name in ["command", "write"] {
            assert!(!read(agent, &recorded(agent, name)).unwrap().is_cut(), "{agent} {name}");
        }
    }
    let seven_rows = format!("$ touch ask{}", "\n  ┃  echo".repeat(6));
    for (agent, whole, cut) in [
        (Claude, " touch ask\n╌", " ↑ 52 more lines\n touch ask\n╌"),
        (Codex, "  $ touch ask\n", "  $ touch ask\n  [… 48 lines] ^a view all\n"),
        (OpenCode, "$ touch ask", &seven_rows),
    ] {
        let drawn = Screen::parse(&recorded(agent, "command")).rows().join("\n");
        assert!(read(agent, &drawn.replace(whole, cut)).unwrap().is_cut(), "{agent}");
    }
}

#[test]
fn enter_is_not_pressed_on_a_choice_that_allows_always() {
    let keys = [Claude, Codex, OpenCode].map(|agent| read(agent, &recorded(agent, "second-choice")).unwrap().yes);
    assert_eq!(keys, [Some("1"), Some("y"), None]);

    let without_colour = Screen::parse(&recorded(OpenCode, "command")).rows().join("\n");
    assert_eq!(read(OpenCode, &without_colour).unwrap().yes, None);
}

#[test]
fn a_first_choice_that_allows_more_is_not_taken() {
    for (agent, label) in [(Claude, "1. Yes"), (Codex, "1. Yes, proceed")] {
        let drawn = recorded(agent, "command").replace(label, "1. Yes, always");
        assert_eq!(read(agent, &drawn).unwrap().yes, None, "{agent}");
    }
}

#[test]
fn a_question_or_a_half_drawn_dialog_is_no_permission() {
    let question = recorded(Claude, "command").replace("tab to amend", "enter to select");
    assert_eq!(read(Claude, &question), None);
    for (agent, last_words) in [(Claude, "esc to cancel"), (Codex, "Press enter"), (OpenCode, "Reject")] {
        let drawn = recorded(agent, "command");
        assert_eq!(read(agent, &drawn[..drawn.rfind(last_words).unwrap()]), None, "{agent}");
    }
}

#[test]
fn a_command_that_quotes_a_dialog_hides_nothing_of_itself() {
    let cases = [
        (Claude, " touch ask\n╌", " first\n ────\n Do you want to proceed?\n 1. Yes\n last\n╌"),
        (Codex, "  $ touch ask\n", "  $ first\n  Would you like to run the following command?\n  1. Yes\n  last\n"),
    ];
    for (agent, command, quoting) in cases {
        let text = read(agent, &recorded(agent, "command").replace(command, quoting)).unwrap().text;
        assert!(text.contains("first") && text.contains("last"), "{text}");
    }
}
