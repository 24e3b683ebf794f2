//! The names under which agents are installed, and the wrappers that they run under.

use paneward_engine::AgentKind;
use paneward_engine::agents::wrappers::{embeds_terminals, takes_command_as_text};
use paneward_engine::agents::{program_length, recognize_file};

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

#[test]
fn an_agent_is_known_by_the_names_that_packagers_give_it() {
    let cases = [
        ("/nix/store/abc-claude-code-2.1.0/bin/.claude-wrapped", Some(AgentKind::Claude)),
        (".codex-wrapped__", Some(AgentKind::Codex)),
        ("/home/user/.local/share/claude/versions/2.1.358", Some(AgentKind::Claude)),
        ("opencode-1.19.5", Some(AgentKind::OpenCode)),
        ("bin/claude.exe", Some(AgentKind::Claude)),
        ("/opt/tool/versions/2.1.358", None),
        ("claude-1", None),
        ("claude-wrapped", None),
        ("claude-monitor", None),
    ];
    for (path, agent) in cases {
        assert_eq!(recognize_file(path), agent, "{path}");
    }
}

#[test]
fn an_interpreter_s_script_is_part_of_the_program() {
    for (command, length) in [("x --resume", Some(1)), ("python3 -S x --resume", Some(3)), ("node -i", None)] {
        assert_eq!(program_length(&words(command)), length, "{command}");
    }
}

#[test]
fn a_command_in_one_word_is_told_from_the_agent_s_own_option() {
    for command in ["script -qc claude /dev/null", "nice script log --command=claude", "flock lock -c claude"] {
        assert!(takes_command_as_text(&words(command)), "{command}");
    }
    for command in ["flock lock claude -c", "nix develop -c claude", "claude script -c"] {
        assert!(!takes_command_as_text(&words(command)), "{command}");
    }
}

#[test]
fn an_editor_is_no_wrapper() {
    assert!(embeds_terminals(&words("/usr/bin/vim notes")));
    assert!(embeds_terminals(&words("node /usr/bin/gemini")));
    assert!(!embeds_terminals(&words("script -qc vim")));
}
