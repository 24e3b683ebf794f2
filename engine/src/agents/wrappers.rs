//! Reads the command line of a wrapper: a program, such as a shell, that stands between a terminal and its agent.

use super::lookup::profile;
use super::recognition::{program_length, program_name, recognize_file};
use crate::model::AgentKind;

const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish"];
/// Programs that find a package's program and run it, without restricting it.
const PACKAGE_RUNNERS: &[&str] = &["npm", "npx", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "pipx"];
/// Shell commands whose only lasting effect is on variables or the directory, both of which are recorded.
const HARMLESS_COMMANDS: &[&str] =
    &[".", ":", "cd", "clear", "echo", "exit", "export", "printf", "read", "sleep", "source", "true", "unset"];
/// How a script, in one language or another, hands its arguments on.
const PASSES_ARGUMENTS: &[&str] = &["$@", "$*", "${@", "${*", "argv", "ARGV"];
/// Editors and agents that run other programs in terminals within their own screen, and keep most keys for themselves.
const TERMINAL_EMBEDDERS: &[&str] =
    &["vi", "vim", "gvim", "nvim", "emacs", "emacsclient", "mc", "aider", "copilot", "gemini", "kilo", "pi", "qwen"];
/// Wrappers whose `-c` or `--command` takes a whole command as one word.
const TAKE_COMMAND_AS_TEXT: &[&str] = &["script", "asciinema", "flock", "runuser", "sg", "su"];

/// Whether a program that has a PTY below it does more than pass keys on to that.
pub fn embeds_terminals(argv: &[&str]) -> bool {
    program_length(argv).is_some_and(|length| TERMINAL_EMBEDDERS.contains(&program_name(argv[length - 1])))
}

/// Whether a wrapper is given its command as one word, as in `script -qc claude`, so that no word can be added to that.
pub fn takes_command_as_text(argv: &[&str]) -> bool {
    let is_command_option = |word: &&str| {
        word.starts_with("--command") || (word.starts_with('-') && !word.starts_with("--") && word.contains('c'))
    };
    // Words after the agent's name are the agent's own.
    let before_agent = argv.iter().take_while(|word| recognize_file(word).is_none());
    before_agent.skip_while(|word| !TAKE_COMMAND_AS_TEXT.contains(&program_name(word))).any(is_command_option)
}

/// Whether a program is a shell. A login shell has a `-` before its name.
pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program_name(program.trim_start_matches('-')))
}

/// Whether a script looks as if it hands its arguments on.
pub fn passes_arguments(script: &str) -> bool {
    PASSES_ARGUMENTS.iter().any(|mark| script.contains(mark))
}

/// The position of the script in `sh -c SCRIPT`, or in `bash -lc SCRIPT`.
pub fn inline_script(argv: &[&str]) -> Option<usize> {
    if !is_shell(argv.first()?) {
        return None;
    }
    let first_operand = (1..argv.len()).find(|&index| !argv[index].starts_with('-'))?;
    let has_c_option = argv[1..first_operand].iter().any(|option| !option.starts_with("--") && option.contains('c'));
    if has_c_option { Some(first_operand) } else { None }
}

/// Whether leaving this process out of a launch is safe, because all its effects show in its child's directory
/// and variables.
pub fn is_transparent(argv: &[&str]) -> bool {
    let Some(&first_word) = argv.first() else { return false };
    // npm rewrites its whole command line into one word, so the program ends at the first space.
    let program = first_word.split(' ').next().unwrap_or(first_word);
    if let Some(script) = inline_script(argv) {
        return runs_one_program(argv[script]);
    }
    let is_interactive_shell = is_shell(program) && argv[1..].iter().all(|word| word.starts_with('-'));
    is_interactive_shell || PACKAGE_RUNNERS.contains(&program_name(program)) || is_agent_that_starts_itself(argv)
}

fn is_agent_that_starts_itself(argv: &[&str]) -> bool {
    let Some(length) = program_length(argv) else { return false };
    recognize_file(argv[length - 1]).and_then(profile).is_some_and(|agent| agent.starts_itself(&argv[length..]))
}

/// Whether at most one command of a script has an effect. That command is the next process, which is judged by itself.
fn runs_one_program(script: &str) -> bool {
    script.split([';', '&', '|', '\n']).filter(|command| has_effect(command)).count() <= 1
}

/// Whether one command of a script runs a program that is neither harmless nor a shell.
fn has_effect(command: &str) -> bool {
    let Some(program) = command.split_whitespace().find(|word| *word != "exec" && !word.contains('=')) else {
        return false;
    };
    let program = program.trim_matches('"');
    !HARMLESS_COMMANDS.contains(&program) && !is_shell(program) && program != "$SHELL"
}

/// Where the agent's arguments start in a wrapper's command line that names the agent, as in `timeout 60 claude -c`.
/// `received` is what the agent's own process got, if that is known.
pub fn wrapped_arguments_start(argv: &[&str], agent: AgentKind, received: Option<&[&str]>) -> Option<usize> {
    let profile = profile(agent)?;
    // The agent's name may also be the value of an option, so each word after that name is a candidate.
    let follows_agents_name = |start: &usize| profile.is_program(program_name(argv[start - 1]));
    let mut starts = (1..=argv.len()).filter(follows_agents_name);
    match received {
        Some(received) => starts.find(|&start| received.ends_with(&argv[start..])),
        None => starts.rfind(|&start| profile.launch(&argv[start..]).is_some()),
    }
}
