//! How agents' command lines are read and rebuilt, and where a launch keeps its sessions.

use paneward_engine::AgentKind;
use paneward_engine::agents::wrappers::is_transparent;
use paneward_engine::agents::{self, recognize_command, recognize_process};

const ID: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";

fn folder(agent: AgentKind, cwd: &str) -> String {
    agents::session_folder(agent, &"/h".into(), &cwd.into()).expect("an agent").folder.to_string()
}

/// What a command line asks for, as in `claude, resumes, ID`. Empty if it starts no session.
fn describe_launch(command: &str) -> String {
    let command = command.replace("ID", ID);
    let words: Vec<&str> = command.split(' ').collect();
    let Some((agent, launch)) = recognize_command(&words) else { return String::new() };
    let mut parts = vec![agent.to_string()];
    if launch.resumes {
        parts.push("resumes".into());
    }
    if let Some(session) = launch.session {
        parts.push(session.replace(ID, "ID"));
    }
    if let Some(prompt) = launch.prompt {
        parts.push(format!("prompt {prompt}"));
    }
    parts.join(", ")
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
        assert_eq!(describe_launch(command), wanted, "{command}");
    }
}

#[test]
fn a_package_runner_is_not_yet_the_agents_process() {
    assert_eq!(recognize_process(&["npx", "claude"]), None);
}

#[test]
fn a_relaunch_keeps_the_options_and_drops_the_prompt_and_the_earlier_session() {
    for (agent, earlier, wanted) in [
        (AgentKind::Claude, "--add-dir a b --model=opus -r old -- hello", "--resume new --add-dir a b --model=opus"),
        (AgentKind::Codex, "-C /elsewhere -m gpt resume --last hello", "resume new -m gpt"),
        (AgentKind::OpenCode, "-s old --prompt hello --agent plan", "--session new --agent plan"),
        (AgentKind::Amplifier, "run hello", "resume new"),
        (AgentKind::Amplifier, "run --mode single -B dev hello", "run --resume new --mode chat -B dev"),
    ] {
        let earlier: Vec<&str> = earlier.split(' ').collect();
        let arguments = agents::profile(agent).unwrap().relaunch(&earlier, Some(&"new".into()));
        assert_eq!(arguments.join(" "), wanted);
    }
}

#[test]
fn only_a_process_that_confines_nothing_may_be_left_out_of_a_launch() {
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
