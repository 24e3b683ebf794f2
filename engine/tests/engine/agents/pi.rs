//! pi's command line, its dialog, and the records that no recording has.

use paneward_engine::agents::{self, Agent, recognize_command};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::screen::Screen;
use paneward_engine::{AgentKind, Fact, Outcome, Prompt};
use serde_json::{Value, json};

fn pi() -> &'static dyn Agent {
    agents::profile(AgentKind::Pi).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn facts(messages: &[Value]) -> Vec<Fact> {
    let mut scanner = Scanner::new(pi(), Context::default());
    let mut facts = Vec::new();
    for message in messages {
        let line = format!("{}\n", json!({"type": "message", "message": message}));
        scanner.feed(line.as_bytes(), &mut |fact, _| facts.push(fact));
    }
    facts
}

#[test]
fn only_its_interface_with_the_usual_store_is_a_session() {
    for line in ["pi", "pi --mode text", "npx @earendil-works/pi-coding-agent@1.10.0", "pi --model m list"] {
        assert_eq!(recognize_command(&words(line)).unwrap().0, AgentKind::Pi, "{line}");
    }
    for line in ["pi -p hello", "pi --mode rpc", "pi install x", "pi --no-session", "pi --session-dir d"] {
        assert_eq!(recognize_command(&words(line)), None, "{line}");
    }
}

#[test]
fn a_session_is_named_by_its_id_or_its_file() {
    let session = |line| pi().launch(&words(line)).unwrap().session;
    assert_eq!(session("--session /s/2026-07-25T09-00-00-000Z_my_id.jsonl").as_deref(), Some("my_id"));
    assert_eq!(session("--fork a --session-id b").as_deref(), Some("b"));
    assert_eq!([session("--session copy.jsonl"), session("--fork a")], [None, None]);
}

#[test]
fn options_of_several_letters_and_of_extensions_are_repeated_and_the_prompt_is_not() {
    let earlier = words("-nt -n title -xt bash --plan deep -ne -c @notes.md hello");
    assert_eq!(pi().launch(&earlier).unwrap().prompt.as_deref(), Some("hello"));
    assert_eq!(pi().relaunch(&earlier, Some(&"id".into())), words("--session id -nt -xt bash --plan deep -ne"));
}

#[test]
fn a_prompt_after_a_tool_result_joins_the_turn_unless_it_came_much_later() {
    let result = json!({"role": "toolResult", "timestamp": 10_000});
    let prompt_at = |time: i64| json!({"role": "user", "content": "text", "timestamp": time});
    assert_eq!(facts(&[result.clone(), prompt_at(9_000)]), [Fact::Joining(Prompt::default())]);
    assert_eq!(facts(&[result, prompt_at(20_000)]), [Fact::Start(Prompt::default())]);
}

#[test]
fn a_reply_that_calls_a_tool_ends_no_turn_whatever_its_stop_reason() {
    let reply =
        |block: Value| json!({"role": "assistant", "content": [{"type": "thinking"}, block], "stopReason": "stop"});
    assert_eq!(facts(&[reply(json!({"type": "toolCall", "arguments": {}}))]), [Fact::Progress]);
    assert_eq!(facts(&[reply(json!({"type": "text", "text": "done"}))]), [Fact::End(Outcome::Completed)]);
}

#[test]
fn only_a_choice_between_yes_and_no_is_a_permission() {
    let drawn = Screen::parse(include_str!("screens/pi-command.txt")).rows().join("\n");
    let read = |drawn: &str| pi().permission_dialog(&Screen::parse(drawn));
    let dialog = read(&drawn).unwrap();
    assert_eq!((dialog.text.as_str(), dialog.yes, dialog.no), ("Run it?\ntouch ask", Some("Enter"), "Escape"));
    assert_eq!(read(&drawn.replace("→ Yes", "  Yes").replace("  No", "→ No")).unwrap().yes, None);
    assert_eq!(read(&drawn.replace("→ Yes", "→ Always")), None);
    let without_bottom = &drawn[..drawn.rfind("cancel").unwrap() + "cancel".len()];
    assert_eq!(read(without_bottom), None);
}

#[test]
fn the_input_box_is_a_prompt_and_a_dialog_is_none() {
    let shows_prompt = |drawn| pi().prompt_test().unwrap()(&Screen::parse(drawn));
    assert!(shows_prompt(" ok: apples\n────\n\n────\n/project\n0.0%/128k (auto)"));
    assert!(!shows_prompt(include_str!("screens/pi-command.txt")));
}
