//! Qwen Code's command line, registry, dialogs and records, where its samples do not show them.

use paneward_engine::AgentKind::Qwen;
use paneward_engine::agents::{self, Launch, read_registry, recognize_command};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::screen::{PermissionDialog, Screen};
use paneward_engine::formats::transcript::LastMessage;
use paneward_engine::json::Tape;
use paneward_engine::{Outcome, Time, TurnList};
use serde_json::{Value, json};

const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";

fn launch(command: &str) -> Option<Launch> {
    let command = command.replace("ID", ID);
    Some(recognize_command(&command.split(' ').collect::<Vec<_>>())?.1)
}

#[test]
fn a_command_line_names_its_session_unless_it_forks_or_searches() {
    for (command, is_named, resumes) in [
        ("npx @qwen-code/qwen-code@0.24.4 --session-id ID", true, false),
        ("node --expose-gc /lib/@qwen-code/qwen-code/cli.js -r ID", true, true),
        ("qwen -r ID --fork-session", false, true),
        ("qwen --resume title", false, true),
        ("qwen -yc", false, true),
    ] {
        let launch = launch(command).unwrap();
        assert_eq!((launch.session.as_deref(), launch.resumes), (is_named.then_some(ID), resumes), "{command}");
    }
    assert_eq!(launch("qwen -i hello").unwrap().prompt.as_deref(), Some("hello"));
    for command in ["qwen hello", "qwen -p hello", "qwen --new-flag mcp list", "qwen --acp", "qwen --no-chat-recording"]
    {
        assert_eq!(launch(command), None, "{command}");
    }
}

#[test]
fn a_relaunch_keeps_the_options_and_makes_no_second_worktree() {
    let earlier: Vec<_> = "--add-dir a b -yc --worktree fix -i hello --input-file in -m max".split(' ').collect();
    let relaunch = |session: Option<_>| agents::profile(Qwen).unwrap().relaunch(&earlier, session.as_ref()).join(" ");
    assert_eq!(relaunch(Some("new".into())), "--resume new --add-dir a b -y -m max");
    assert_eq!(relaunch(None), "--add-dir a b -y --worktree fix -m max");
}

#[test]
fn the_registry_gives_a_claim_without_its_token() {
    let entry = json!({"pid": 7, "procStart": format!("{ID}:1313879"), "sessionId": ID, "ipcToken": "b8efa689"});
    let claim = read_registry(entry.to_string().as_bytes()).unwrap();
    assert_eq!((claim.process.start, claim.session.clone()), (1_313_879, Some(ID.into())));
    assert!(!format!("{claim:?}").contains("b8efa689"));
}

fn dialog(drawn: &str) -> Option<PermissionDialog> {
    agents::profile(Qwen).unwrap().permission_dialog(&Screen::parse(drawn))
}

#[test]
fn a_dialog_gives_what_it_asks_while_it_is_open_and_whole() {
    let command = include_str!("screens/qwen-command.txt");
    for (drawn, asked) in [(command, "touch ask"), (include_str!("screens/qwen-write.txt"), "new.txt")] {
        let dialog = dialog(drawn).unwrap();
        assert!(dialog.text.contains(asked) && !dialog.text.contains('#'), "{dialog:?}");
        assert_eq!((dialog.yes, dialog.no), (Some("1"), "Escape"));
    }
    assert_eq!(dialog(&command.replace('\n', " █\n")), dialog(command), "a scroll bar is no part of it");
    assert_eq!(dialog(include_str!("screens/qwen-refused.txt")), None);
    assert_eq!(dialog(&command[..command.rfind("(esc)").unwrap()]), None);
    assert_eq!(dialog(&command.replace("allow once", "allow always")), None);
    assert_eq!(dialog(&format!("{command}\n────\n> ")), None, "a reply only quotes this one");
}

fn message(kind: &str, part: Value) -> Value {
    json!({"type": kind, "provenance": "any", "message": {"parts": [part]}})
}

fn event(name: &str, prompt_id: &str) -> Value {
    let event = json!({"event.name": format!("qwen-code.{name}"), "prompt_id": prompt_id});
    json!({"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}})
}

/// The outcome of a turn that has these records after its prompt.
fn outcome(records: &[&Value]) -> Option<Outcome> {
    let mut scanner = Scanner::new(agents::profile(Qwen).unwrap(), Context::default());
    let mut turns = TurnList::<Time>::default();
    for record in [&message("user", json!({"text": "work"}))].iter().chain(records) {
        scanner.feed(format!("\u{feff}{record}\r\n\r\n").as_bytes(), &mut |fact, at| turns.push(fact, at));
    }
    let [turn] = &turns.finish()[..] else { panic!("not one turn") };
    turn.outcome
}

#[test]
fn a_turn_fails_only_if_its_own_last_request_did() {
    let (error, response) = (&event("api_error", "s########0"), &event("api_response", "s########0"));
    let text = &message("assistant", json!({"text": "so far"}));
    let call = &message("assistant", json!({"functionCall": {"name": "edit"}}));
    assert_eq!(outcome(&[error]), Some(Outcome::Failed));
    assert_eq!(outcome(&[error, text]), Some(Outcome::Failed));
    assert_eq!(outcome(&[error, response, text]), Some(Outcome::Completed));
    assert_eq!(outcome(&[error, response, call]), None);
    for other in ["s#reviewer#0", "side-query:title"] {
        assert_eq!(outcome(&[response, text, &event("api_error", other)]), Some(Outcome::Completed));
        assert_eq!(outcome(&[&event("api_response", other), text]), Some(Outcome::Interrupted));
    }
}

#[test]
fn an_early_versions_reply_needs_no_event_and_its_thoughts_are_no_part_of_it() {
    let parts = json!([{"text": "Let me see.", "thought": true}, {"text": "Four."}]);
    let reply = json!({"type": "assistant", "version": "0.11.1", "message": {"parts": parts}});
    assert_eq!(outcome(&[&reply]), Some(Outcome::Completed));

    let mut last = LastMessage::default();
    last.take(agents::profile(Qwen).unwrap(), Tape::new(8).parse(reply.to_string().as_bytes()).unwrap());
    assert_eq!(last.finish().as_deref(), Some("Four."));
}
