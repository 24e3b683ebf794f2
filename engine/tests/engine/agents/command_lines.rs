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
        ("claude -crID", "claude, resumes, ID"),
        ("claude --thinking adaptive", "claude"),
        ("claude --new-flag hello", "claude, prompt hello"),
        ("claude --new-flag mcp list", ""),
        ("amplifier resume -n 5", "amplifier, resumes"),
        ("amplifier session resume -s 3 --replay ID", "amplifier, resumes, ID"),
        ("amplifier continue --force-bundle dev", "amplifier, resumes"),
        ("codex --new-option value resume --new-flag ID", "codex, resumes, ID, prompt value"),
        ("claude attach 1326337c", "claude, resumes"),
        ("claude daemon run", ""),
        ("claude --bg hello", ""),
        ("claude --desktop -c", ""),
        ("claude --cloud hello", "claude, resumes"),
        ("claude.exe --bg-spare /run/spare.sock", ""),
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
        ("opencode --mini --replay-limit 5 -s ses_1 --prompt hello", "opencode, resumes, ses_1, prompt hello"),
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
        (AgentKind::Claude, "-w name --tmux=classic --teammate-mode tmux hello", "--resume new --teammate-mode tmux"),
        (AgentKind::Claude, "-cwname --prefill draft --resume-session-at 7 -ntitle", "--resume new -ntitle"),
        (AgentKind::Claude, "--new-option a b --verbose hello", "--resume new --new-option a b --verbose"),
        (AgentKind::Codex, "--worktree -C/elsewhere -ca=b --yolo hello", "resume new -ca=b --yolo"),
        (AgentKind::Codex, "--new-option value fork old", "resume new --new-option value"),
        (
            AgentKind::OpenCode,
            "--mini --replay-limit 5 --new-option value",
            "--session new --mini --replay-limit 5 --new-option value",
        ),
        (AgentKind::Amplifier, "resume -n 5", "resume new"),
        (AgentKind::Amplifier, "resume old --force-bundle dev", "resume new --force-bundle dev"),
        (AgentKind::Amplifier, "continue --replay -s 3 --full-history", "session resume new --full-history"),
        (AgentKind::Amplifier, "run hello", "resume new"),
        (AgentKind::Amplifier, "run --mode single -B dev hello", "run --resume new --mode chat -B dev"),
    ] {
        let earlier: Vec<&str> = earlier.split(' ').collect();
        let arguments = agents::profile(agent).unwrap().relaunch(&earlier, Some(&"new".into()));
        assert_eq!(arguments.join(" "), wanted);
    }
}

#[test]
fn a_fresh_start_has_only_the_options_that_a_new_session_takes() {
    for (agent, earlier, wanted) in [
        (AgentKind::Claude, "-w name --model big hello", "-w name --model big"),
        (AgentKind::Codex, "--worktree -m gpt", "--worktree -m gpt"),
        (AgentKind::Codex, "resume --all --include-non-interactive", ""),
        (AgentKind::Amplifier, "session resume old --no-history -B dev", "run --mode chat --bundle dev"),
    ] {
        let earlier: Vec<&str> = earlier.split(' ').collect();
        assert_eq!(agents::profile(agent).unwrap().relaunch(&earlier, None).join(" "), wanted);
    }
}

#[test]
fn a_worktree_option_is_taken_out_without_making_the_prompt_a_value() {
    for (agent, earlier, wanted) in [
        (AgentKind::Claude, "--new-flag -w name --tmux hello", "--new-flag -- hello"),
        (AgentKind::Claude, "hello --model big", "hello --model big"),
        (AgentKind::Codex, "--new-flag --worktree hello", "--new-flag -- hello"),
    ] {
        let earlier: Vec<&str> = earlier.split(' ').collect();
        assert_eq!(agents::profile(agent).unwrap().without_new_worktree(&earlier).join(" "), wanted);
    }
}

#[test]
fn a_word_after_an_unknown_option_may_be_the_prompt_only_if_no_other_is() {
    for (command, wanted) in [("claude --new a b --model c --newer d", &[1, 2, 6][..]), ("claude hello --new a", &[])] {
        let words: Vec<&str> = command.split(' ').collect();
        assert_eq!(recognize_command(&words).unwrap().1.possible_prompts, wanted);
    }
}

#[test]
fn only_a_process_that_confines_nothing_may_be_left_out_of_a_launch() {
    for (argv, wanted) in [
        (&["-bash"][..], true),
        (&["npm exec claude", ""], true),
        (&["bash", "-lc", "cd api && . ./env; A=1 claude; exec bash"], true),
        (&["sh", "-c", "ulimit -v 1000; claude"], false),
        (&["node", "/bin/opencode", "pr", "7"], true),
        (&["sh", "script"], false),
        (&["timeout", "9", "claude"], false),
    ] {
        assert_eq!(is_transparent(argv), wanted, "{argv:?}");
    }
}
