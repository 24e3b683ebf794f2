//! Gemini CLI's command line, folders, dialogs and records, where its samples do not show them.

use camino::Utf8Path;
use paneward_engine::AgentKind::Gemini;
use paneward_engine::agents::{self, Launch, Layout, Store, recognize_command};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::screen::{PermissionDialog, Screen};
use paneward_engine::formats::transcript::{About, LastMessage};
use paneward_engine::json::Tape;
use paneward_engine::{Outcome, Time, TurnList};
use serde_json::{Value, json};

const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";

fn launch(command: &str) -> Option<Launch> {
    let command = command.replace("ID", ID);
    Some(recognize_command(&command.split(' ').collect::<Vec<_>>())?.1)
}

#[test]
fn a_command_line_names_its_session_only_by_an_id() {
    for (command, is_named, resumes) in [
        ("npx @google/gemini-cli@0.72.0 --session-id ID", true, false),
        ("node --max-old-space-size=4096 /lib/bundle/gemini.js -r ID", true, true),
        ("gemini --resume latest", false, true),
        ("gemini -r 5", false, true),
        ("gemini --session-file old.json", false, true),
    ] {
        let launch = launch(command).unwrap();
        assert_eq!((launch.session.as_deref(), launch.resumes), (is_named.then_some(ID), resumes), "{command}");
    }
    for command in ["gemini -y hello", "gemini -i hello"] {
        assert_eq!(launch(command).unwrap().prompt.as_deref(), Some("hello"), "{command}");
    }
    for command in ["gemini -p hello", "gemini --new-flag mcp list", "gemini --acp", "gemini --list-sessions"] {
        assert_eq!(launch(command), None, "{command}");
    }
}

#[test]
fn a_relaunch_keeps_the_options_and_drops_the_prompt_and_the_earlier_session() {
    let earlier: Vec<_> = "--include-directories a,b -y --session-id old -w fix -m pro hello".split(' ').collect();
    let relaunch = agents::profile(Gemini).unwrap().relaunch(&earlier, Some(&"new".into()));
    assert_eq!(relaunch.join(" "), "--resume new --include-directories a,b -y -m pro");
}

fn layout() -> &'static dyn Layout {
    let Store::Files(layout) = agents::profile(Gemini).unwrap().store() else { panic!("it keeps files") };
    layout
}

/// The project's name for `/w/My.App`, in a home that has these files.
fn project_with(files: &[(&str, &str)]) -> String {
    let home = Utf8Path::new("/h");
    let read = |path: &Utf8Path| Some(files.iter().find(|(name, _)| home.join(name) == path)?.1.as_bytes().to_vec());
    let folder = layout().resolve_folder(home, &layout().folder(home, "/w/My.App".into()), &read);
    assert_eq!(layout().resolve_folder(home, &folder, &read), folder);
    folder.as_str().strip_prefix("/h/tmp/").unwrap().strip_suffix("/chats").unwrap().to_owned()
}

#[test]
fn a_folder_is_the_registered_one_or_the_first_that_no_other_directory_has() {
    let registered = ("projects.json", "\u{feff}{\"projects\":{\"/w/My.App\":\"my-app-7\"}}\r\n");
    let taken = ("tmp/my-app/.project_root", "/other/my-app");
    assert_eq!(project_with(&[]), "my-app");
    assert_eq!(project_with(&[registered]), "my-app-7");
    assert_eq!(project_with(&[registered, ("tmp/my-app-7/.project_root", "/other")]), "my-app");
    assert_eq!(project_with(&[("projects.json", r#"{"projects":{"/other/my_app":"my-app"}}"#)]), "my-app-1");
    assert_eq!(project_with(&[taken, ("projects.json", "{")]), "my-app-1");
    assert_eq!(project_with(&[taken, ("tmp/my-app-1/.project_root", "/w/My.App\n")]), "my-app-1");
    assert_eq!(project_with(&[("projects.json", r#"{"projects":{"/w/My.App":"../.."}}"#)]), "my-app");
}

#[test]
fn a_name_gives_the_start_of_an_id_and_the_log_the_rest() {
    for (name, start) in [
        ("session-2026-12-31T09-21-1326337c.jsonl", Some("1326337c")),
        ("session-2026-12-31T09-21-2-fix-bug.jsonl", Some("bug")),
        ("session-2026-12-31T09-21-fix-logi.jsonl", Some("fix-logi")),
        ("session-2026-12-31T09-21-1326337c.jsonl.bak-pre-repair-1", None),
    ] {
        assert_eq!(layout().id_start_of(name), start, "{name}");
    }
    assert_eq!(
        layout().read_id(format!("{{\"kind\":\"main\", \"sessionId\" : \"{ID}\",\"pro").as_bytes()),
        Some(ID.into())
    );
    assert_eq!(layout().read_id(br#"{"sessionId":"1326337c-f0"#), None);
}

fn dialog(drawn: &str) -> Option<PermissionDialog> {
    agents::profile(Gemini).unwrap().permission_dialog(&Screen::parse(drawn))
}

#[test]
fn a_dialog_gives_what_it_asks_while_it_is_open_and_whole() {
    let command = include_str!("screens/gemini-command.txt");
    for (drawn, asked) in [(command, "touch ask"), (include_str!("screens/gemini-write.txt"), "new.txt")] {
        let dialog = dialog(drawn).unwrap();
        assert!(dialog.text.contains(asked) && !dialog.text.contains(['#', '│']), "{dialog:?}");
        assert_eq!((dialog.yes, dialog.no), (Some("1"), "Escape"));
    }
    assert!(!dialog(command).unwrap().is_cut());
    assert!(dialog(&command.replace("Allow execution", "... last 3 lines hidden ...")).unwrap().is_cut());
    assert_eq!(dialog(include_str!("screens/gemini-refused.txt")), None);
    assert_eq!(dialog(&command[..command.rfind("(esc)").unwrap()]), None);
    assert_eq!(dialog(&command.replace("Allow once", "Allow always")), None);
    assert_eq!(dialog(&format!("{command}\n > ")), None, "the input box is back");
}

fn user(text: &str) -> Value {
    json!({"id": text, "type": "user", "content": [{"text": text}]})
}

fn reply(text: &str) -> Value {
    json!({"id": "reply", "type": "gemini", "content": text, "model": "pro"})
}

fn outcomes(records: &[Value]) -> Vec<&'static str> {
    let mut scanner = Scanner::new(agents::profile(Gemini).unwrap(), Context::default());
    let mut turns = TurnList::<Time>::default();
    for record in records {
        scanner.feed(format!("\u{feff}{record}\r\n\r\n").as_bytes(), &mut |fact, at| turns.push(fact, at));
    }
    turns.finish().iter().map(|turn| turn.outcome.map_or("open", Outcome::name)).collect()
}

#[test]
fn a_notice_ends_a_turn_only_before_its_answer() {
    for (kind, text, outcome) in [("info", "Request cancelled.", "interrupted"), ("error", "No quota.", "failed")] {
        let notice = json!({"id": "notice", "type": kind, "content": text});
        assert_eq!(outcomes(&[user("work"), notice.clone()]), [outcome]);
        assert_eq!(outcomes(&[user("work"), reply("done"), notice]), ["completed"]);
    }
}

#[test]
fn a_text_that_comes_again_with_calls_is_no_answer_and_is_not_repeated_in_the_reply() {
    let mut with_call = reply("Let me look.");
    with_call["toolCalls"] = json!([{"id": "call", "status": "success"}]);
    let records = [user("work"), reply("Let me look."), with_call];
    assert_eq!(outcomes(&records), ["open"]);

    let mut last = LastMessage::default();
    for record in records {
        last.take(agents::profile(Gemini).unwrap(), Tape::new(8).parse(record.to_string().as_bytes()).unwrap());
    }
    assert_eq!(last.finish().as_deref(), Some("Let me look."));
}

#[test]
fn a_history_that_is_logged_again_has_no_new_turns() {
    let copy = [
        user("<session_context>\n"),
        user("work"),
        json!({"id": "c", "type": "gemini", "content": [{"text": "done"}]}),
    ];
    let removal = json!({"$patch": {"removeIds": ["work", "reply"]}});
    let records = [&[user("work"), reply("done")][..], &copy, &[removal, user("next")]].concat();
    assert_eq!(outcomes(&records), ["completed", "open"]);
}

#[test]
fn an_earlier_versions_list_of_messages_names_the_directory_and_starts_no_turn() {
    let context =
        user("<session_context>\n- **Workspace Directories:**\n  - /w/my app\n  - /w/lib\n</session_context>");
    let list = json!({"$set": {"messages": [context, user("work"), reply("done")]}});
    let mut about = About::default();
    about.take(agents::profile(Gemini).unwrap(), Tape::new(8).parse(list.to_string().as_bytes()).unwrap());
    assert_eq!(about.directory(), Some("/w/my app".into()));
    assert_eq!(outcomes(&[user("work"), reply("done"), list, user("next")]), ["completed", "open"]);
}
