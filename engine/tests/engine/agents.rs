//! Each agent's paths and command lines. `tests/cli` reads their recorded logs.

use paneward_engine::agents::{self, recognize_command, recognize_process};
use paneward_engine::{AgentKind, Fact, Outcome, Prompt, Turn, TurnList};
use serde_json::{Value, json};

use crate::scan::scan;

const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";

fn folder(agent: AgentKind, cwd: &str) -> String {
    agents::session_folder(agent, &"/h".into(), &cwd.into()).expect("an agent").folder.to_string()
}

#[test]
fn folders_are_named_as_each_agent_names_them() {
    assert_eq!(folder(AgentKind::Amplifier, r"/w/a.b:c\d e"), "/h/projects/-w-a.bc-d e/sessions");
    assert_eq!(folder(AgentKind::Claude, "/w/a.b_c d-E"), "/h/projects/-w-a-b-c-d-E");
    assert_eq!(folder(AgentKind::Claude, "/w/é日本😀x"), "/h/projects/-w------x");
    let long = "a".repeat(250);
    assert_eq!(folder(AgentKind::Claude, &format!("/{long}")), format!("/h/projects/-{}-feo44x", &long[..199]));
}

#[test]
fn what_each_command_line_asks_for() {
    let cases = [
        ("claude", "claude"),
        ("/opt/bin/claude --model opus --add-dir a b --verbose hello", "claude, prompt hello"),
        ("claude --resume ID", "claude, resumes, ID"),
        ("claude --resume=ID", "claude, resumes, ID"),
        ("claude -r search", "claude, resumes"),
        ("claude -c", "claude, resumes"),
        ("claude --resume ID --fork-session", "claude, resumes"),
        ("claude --session-id ID", "claude, ID"),
        ("env A=b npx -y @anthropic-ai/claude-code@2.1.358", "claude"),
        ("node /lib/@anthropic-ai/claude-code/cli.js", "claude"),
        ("claude mcp list", ""),
        ("claude --version", ""),
        ("python3 /bin/amplifier run --resume ID --mode chat", "amplifier, resumes, ID"),
        ("uv tool run amplifier session resume ID", "amplifier, resumes, ID"),
        ("amplifier continue", "amplifier, resumes"),
        ("amplifier run -m gpt hello", "amplifier, prompt hello"),
        ("amplifier session list", ""),
        ("node /lib/@openai/codex/bin/codex.js -m gpt -c a=b --no-daemon hello", "codex, prompt hello"),
        ("codex --no-daemon resume ID again", "codex, resumes, ID, prompt again"),
        ("codex resume --last again", "codex, resumes, prompt again"),
        ("codex resume my-thread", "codex, resumes"),
        ("codex fork ID", "codex, resumes"),
        ("codex app-server --listen unix://", ""),
        ("codex exec hello", ""),
        ("bunx opencode-ai@latest --prompt hello", "opencode, prompt hello"),
        ("opencode -s ses_1 --prompt dropped", "opencode, resumes, ses_1"),
        ("opencode --session ses_1 --fork", "opencode, resumes"),
        ("opencode serve", ""),
        ("vim claude", ""),
        ("node server.js claude", ""),
    ];
    for (command, wanted) in cases {
        let line = command.replace("ID", ID);
        let brief = recognize_command(&line.split(' ').collect::<Vec<_>>()).map(|(agent, launch)| {
            let (resumes, prompt) =
                (launch.resumes.then(|| "resumes".into()), launch.prompt.map(|it| format!("prompt {it}")));
            [Some(agent.to_string()), resumes, launch.session, prompt]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", ")
        });
        assert_eq!(brief.unwrap_or_default().replace(ID, "ID"), wanted, "{command}");
    }
    assert_eq!(recognize_process(&["npx", "claude"]), None);
}

fn facts(agent: AgentKind, records: &[Value]) -> Vec<Fact> {
    scan(agent, records.iter().map(|record| format!("{record}\n")).collect::<String>().as_bytes(), 64).0
}

pub fn outcomes(agent: AgentKind, records: &[Value]) -> String {
    let mut turns = TurnList::<paneward_engine::Time>::default();
    facts(agent, records).into_iter().for_each(|fact| turns.push(fact, None));
    turns.finish().iter().map(|turn| turn.outcome.map_or("open", |it| it.name())).collect::<Vec<_>>().join(", ")
}

#[test]
fn claude_logs_without_turn_markers() {
    let user = |text: &str| json!({"type": "user", "message": {"content": text}});
    let reply = |stop: &str| json!({"type": "assistant", "message": {"stop_reason": stop}});
    let aside = |mut record: Value| {
        record["isSidechain"] = true.into();
        record
    };
    let command = user("<command-name>/x</command-name>");
    let cases = [
        (vec![user("a"), reply("end_turn"), user("b"), reply("tool_use")], "completed, open"),
        (vec![user("a"), reply("end_turn"), reply("tool_use"), user("b"), reply("end_turn")], "interrupted, completed"),
        (vec![command.clone(), user("<local-command-stdout>"), user("a"), reply("end_turn")], "completed"),
        (vec![user("a"), reply("end_turn"), command, reply("end_turn")], "completed, completed"),
        (vec![user("a"), reply("tool_use"), aside(user("task")), aside(reply("end_turn"))], "open"),
    ];
    for (records, wanted) in cases {
        assert_eq!(outcomes(AgentKind::Claude, &records), wanted, "{records:?}");
    }
}

#[test]
fn codex_logs_of_older_versions() {
    let log = |events: &str| -> Vec<Value> {
        let event = |word: &str| {
            let (kind, turn) = word.split_once('=').map_or((word, None), |(kind, turn)| (kind, Some(turn)));
            let outer = if kind.ends_with("_call") { "response_item" } else { "event_msg" };
            json!({"type": outer, "payload": {"type": kind, "turn_id": turn}})
        };
        events.split(' ').map(event).collect()
    };
    for (events, wanted) in [
        ("user_message agent_message user_message agent_message function_call", "completed, open"),
        ("user_message function_call turn_aborted user_message agent_message", "interrupted, completed"),
        ("user_message task_started task_complete user_message task_started", "completed, open"),
        ("task_started user_message function_call user_message agent_message task_complete", "completed"),
        ("task_started user_message error task_complete task_started task_complete", "failed, completed"),
        ("turn_started=1 turn_started=2 turn_aborted=1 turn_complete=2", "interrupted, completed"),
    ] {
        assert_eq!(outcomes(AgentKind::Codex, &log(events)), wanted, "{events}");
    }
}

#[test]
fn an_unknown_amplifier_version_is_named_whatever_its_events_are_called() {
    let record = json!({"schema": {"ver": "2.0.0\u{1b}[2J"}, "event": "turn/began"});
    let version = "Amplifier log schema 2.0.0".into();
    assert_eq!(facts(AgentKind::Amplifier, &[record]), [Fact::Unsupported { version }]);
}

#[test]
fn only_the_number_of_a_version_is_kept() {
    for (version, kept) in [("2.10-secret", "log 2.10"), ("secret", "log")] {
        assert_eq!(Fact::unsupported("log", version), Fact::Unsupported { version: kept.into() });
    }
}

#[test]
fn a_listed_turn_runs_from_its_prompt_to_its_end_or_last_output() {
    use Fact::{Answered, End, Opening, Progress, Start, Tentative, Unmarked};
    let (said, done) = (Prompt::default, || End(Outcome::Completed));
    for (facts, wanted) in [
        (vec![Progress, done()], ""),
        (vec![Start(said()), Progress, done()], "0 completed 2"),
        (vec![Start(said()), Progress, Opening], "0 interrupted 1, 2 open -"),
        (vec![Opening, Start(said()), Answered], "0 interrupted -, 1 completed 2"),
        (vec![Unmarked(said()), Opening, Answered, Progress], "0 open -"),
        (vec![Tentative(said()), done(), Tentative(said()), Progress, done()], "2 completed 4"),
        (vec![Tentative(said()), End(Outcome::Failed)], "0 failed 1"),
    ] {
        let mut list = TurnList::default();
        facts.into_iter().zip(0..).for_each(|(fact, at)| list.push(fact, Some(at)));
        assert_eq!(list.is_empty(), wanted.is_empty());
        let time = |at: Option<u8>| at.map_or("-".into(), |at| at.to_string());
        let brief = |it: Turn<u8>| {
            format!("{} {} {}", time(it.began_at), it.outcome.map_or("open", Outcome::name), time(it.ended_at))
        };
        assert_eq!(list.finish().into_iter().map(brief).collect::<Vec<_>>().join(", "), wanted);
    }
}

#[test]
fn a_variable_keeps_its_value_only_under_an_exact_harmless_name_and_with_no_credential_in_it() {
    use paneward_engine::agents::variables::Keep::{Name, Nothing, Value};
    for (name, value, wanted) in [
        ("HOME", "/home/user", Value),
        ("HOMEBREW_GITHUB_PAT", "x", Name),
        ("LANG", "de_DE@euro", Value),
        ("LANGFUSE_SK", "x", Name),
        ("PATH", "/opt/auth:/opt/node@18/bin:/usr/bin", Value),
        ("https_proxy", "http://proxy:3128/", Value),
        ("HTTPS_PROXY", "me:pw@proxy:3128", Name),
        ("HTTPS_PROXY", "token@proxy", Name),
        ("ANTHROPIC_BASE_URL", "https://gateway/api/anthropic", Value),
        ("ANTHROPIC_BASE_URL", "https://gateway/abcdef/v1", Name),
        ("ANTHROPIC_BASE_URL", "https://gateway/v1?key=1", Name),
        ("ANTHROPIC_MODEL", "sk-ant-pasted-by-mistake", Name),
        ("ANTHROPIC_NEW_SETTING", "1", Name),
        ("CODEX_HOME", "/codex", Name),
        ("VOUCHED_FOR", "plain", Value),
        ("VOUCHED_FOR", "postgres://me:pw@db", Name),
        ("SSH_AUTH_SOCK", "/run/agent", Nothing),
        ("CLAUDECODE", "1", Nothing),
        ("UNSET", "", Nothing),
    ] {
        let kept =
            paneward_engine::agents::variables::what_to_keep(AgentKind::Claude, name, value, &["VOUCHED_FOR".into()]);
        assert_eq!(kept, wanted, "{name}={value}");
    }
}

#[test]
fn credentials_in_a_command_line_are_told_from_ordinary_words() {
    use paneward_engine::agents::credentials::{option_takes_credential, word_holds_credential};
    for word in [
        "--api-key=x",
        "GITHUB_TOKEN=x ./deploy",
        r#"{"apiKey": "x"}"#,
        r#"{"env":{"ANYTHING":"value"}}"#,
        r#"{"mcpServers":{"a":{"args":["--token","x"]}}}"#,
        r#"{"url":"https://mcp.example/s/Zm9vYmFy/mcp"}"#,
        r#"model_providers.x.experimental_bearer_token="x""#,
        "Authorization: Basic eA==",
        "X-Api-Key: x",
        "postgres://me:pw@db/app",
        "ghp_0123456789",
        "claude --api-key word",
        "MYSQL_PWD=word claude",
        "env DEPLOY=word claude",
        "X-API-Key:word",
        "OPENAIKEY=word",
        r#"{"apiKeyHelper":"echo word"}"#,
        r#"{"env":{"DB_PASSWORD":"$word!9"}}"#,
        "postgres://app:wo(r,d@db",
    ] {
        assert!(word_holds_credential(word), "{word}");
    }
    for word in [
        "--model=opus",
        "--max-tokens=100",
        "model_auto_compact_token_limit=9000",
        r#"model_providers.x.env_key="MY_KEY""#,
        r#"{"apiKeyHelper":"/bin/key","env":{"ANTHROPIC_MODEL":"opus","DEBUG":"1"}}"#,
        "TOKEN=$TOKEN ./deploy",
        "The key: keep it short. See https://example.org/docs/style-guide",
        "git@example.org:me/repo",
        "@openai/codex@1.2",
        "task-runner",
        "Follow https://example.org/docs/STYLE.md",
        r#"tool --token "$TOKEN" && cd $PWD"#,
    ] {
        assert!(!word_holds_credential(word), "{word}");
    }
    let takes = [
        ("--api-key", "x"),
        ("-u", "me:pw"),
        ("--max-tokens", "9"),
        ("--remote-auth-token-env", "NAME"),
        ("token", "x"),
    ];
    assert_eq!(takes.map(|(option, value)| option_takes_credential(option, value)), [true, true, false, false, false]);
}

#[test]
fn only_a_process_that_confines_nothing_may_be_left_out_of_a_launch() {
    use paneward_engine::agents::wrappers::is_transparent;
    for (argv, wanted) in [
        (&["-bash"][..], true),
        (&["npm exec claude", ""], true),
        (&["bash", "-lc", "cd api && . ./env; A=1 claude; exec bash"], true),
        (&["sh", "-c", "ulimit -v 1000; claude"], false),
        (&["sh", "script"], false),
        (&["timeout", "9", "claude"], false),
    ] {
        assert_eq!(is_transparent(argv), wanted, "{argv:?}");
    }
}

#[test]
fn a_one_letter_option_takes_a_password_only_for_the_programs_that_say_so() {
    use paneward_engine::agents::credentials::{short_option_passwords, word_holds_credential};
    for (command, wanted) in [
        ("/usr/bin/mysql -u me -pword app", &[3][..]),
        ("mysql -p app", &[]),
        ("sshpass -p word ssh -p 22 box", &[2]),
        ("nice redis-cli -p 6379 -a word", &[5]),
        ("redis-cli -a", &[]),
        ("claude -p word", &[]),
    ] {
        assert_eq!(short_option_passwords(&command.split(' ').collect::<Vec<_>>()), wanted, "{command}");
        assert_eq!(word_holds_credential(command), !wanted.is_empty(), "{command}");
    }
    assert!(!word_holds_credential("mysql -p$PASSWORD"));
}
