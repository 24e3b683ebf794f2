//! Copilot's command line, its dialogs, and the records that no recording has.

use paneward_engine::agents::{self, Agent, recognize_command};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::screen::Screen;
use paneward_engine::{AgentKind, Fact, Outcome, Prompt};
use serde_json::{Value, json};

fn copilot() -> &'static dyn Agent {
    agents::profile(AgentKind::Copilot).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn facts(events: &[(&str, Value)]) -> Vec<Fact> {
    let mut scanner = Scanner::new(copilot(), Context::default());
    let mut facts = Vec::new();
    for (kind, data) in events {
        let line = format!("{}\n", json!({"type": kind, "data": data}));
        scanner.feed(line.as_bytes(), &mut |fact, _| facts.push(fact));
    }
    facts
}

#[test]
fn only_its_interface_is_a_session() {
    for line in ["copilot", "npx @github/copilot -i hello", "copilot --allow-tool write shell", "copilot --resume"] {
        assert_eq!(recognize_command(&words(line)).unwrap().0, AgentKind::Copilot, "{line}");
    }
    for line in ["copilot -p hello", "copilot --acp", "copilot login", "copilot svc deploy"] {
        assert_eq!(recognize_command(&words(line)), None, "{line}");
    }
    let session = |line| copilot().launch(&words(line)).unwrap().session;
    assert_eq!([session("-r 0cb916d"), session("--resume=cleanup")], [Some("0cb916d".into()), None]);
}

#[test]
fn permissions_are_repeated_and_the_prompt_is_not() {
    let earlier = words("--deny-tool shell write -i hello -n title --continue --model m");
    assert_eq!(
        copilot().relaunch(&earlier, Some(&"id".into())),
        words("--resume=id --deny-tool shell write --model m")
    );
}

#[test]
fn it_asks_until_every_request_is_answered() {
    let requested = ("permission.requested", json!({}));
    let approved = ("permission.completed", json!({"result": {"kind": "approved"}}));
    let events = [requested.clone(), requested, approved.clone(), approved];
    assert_eq!(facts(&events[..3]).last(), Some(&Fact::Asking(true)));
    assert_eq!(facts(&events).last(), Some(&Fact::Asking(false)));
    assert_eq!(facts(&[("permission.requested", json!({"resolvedByHook": true}))]), []);
}

#[test]
fn in_earlier_versions_a_prompt_between_tools_steers_the_turn() {
    let call = ("assistant.message", json!({"toolRequests": [{"toolCallId": "c"}]}));
    let end = ("assistant.turn_end", json!({}));
    let prompt = ("user.message", json!({"content": "text"}));
    assert_eq!(facts(&[call.clone(), end, prompt.clone()]).last(), Some(&Fact::Joining(Prompt::default())));
    assert_eq!(facts(&[call, ("session.resume", json!({})), prompt]).last(), Some(&Fact::Start(Prompt::default())));
}

#[test]
fn an_error_within_a_call_to_the_model_ends_no_turn() {
    let [start, error, end] =
        ["assistant.turn_start", "session.error", "assistant.turn_end"].map(|kind| (kind, json!({})));
    assert_eq!(facts(&[start.clone(), error.clone()]), [Fact::Progress]);
    assert_eq!(facts(&[start, end, error]), [Fact::Progress, Fact::End(Outcome::Failed)]);
}

#[test]
fn a_permission_is_allowed_once_and_a_folder_is_never_trusted() {
    let drawn = include_str!("screens/copilot-command.txt");
    let read = |drawn: &str| copilot().permission_dialog(&Screen::parse(drawn));
    let dialog = read(drawn).unwrap();
    assert_eq!(dialog.text, "mock command\ntouch ask\nDo you want to run this command?");
    assert_eq!((dialog.yes, dialog.no), (Some("1"), "Escape"));
    assert_eq!(read(&drawn.replace("1. Yes", "1. Yes, always")).unwrap().yes, None);
    assert_eq!(read(&drawn.replace("No, and tell Copilot what to do differently", "No")), None);
    assert_eq!(read(&drawn[..drawn.rfind('╰').unwrap()]), None);
}
