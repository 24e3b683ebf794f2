//! Reading the command line of a program that stands between a terminal and its agent.

use super::command_line::program_name;
use crate::model::AgentKind;

const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish"];
/// They find a package's program and run it, and confine nothing.
const PACKAGE_RUNNERS: &[&str] = &["npm", "npx", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "pipx"];
/// Shell commands whose only lasting effect is on variables or the directory, both of which are recorded.
const HARMLESS_COMMANDS: &[&str] =
    &[".", ":", "cd", "clear", "echo", "exit", "export", "printf", "read", "sleep", "source", "true", "unset"];
/// How a script, in one language or another, hands its arguments on.
const PASSES_ARGUMENTS: &[&str] = &["$@", "$*", "${@", "${*", "argv", "ARGV"];

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program_name(program.trim_start_matches('-')))
}

pub fn passes_arguments(script: &str) -> bool {
    PASSES_ARGUMENTS.iter().any(|mark| script.contains(mark))
}

/// The position of the script in `sh -c SCRIPT`, or in `bash -lc SCRIPT`.
pub fn inline_script(argv: &[&str]) -> Option<usize> {
    if !is_shell(argv.first()?) {
        return None;
    }
    let mut options = argv.iter().skip(1).take_while(|word| word.starts_with('-'));
    let option = options.position(|word| !word.starts_with("--") && word.contains('c'))? + 1;
    (option + 1..argv.len()).find(|&index| !argv[index].starts_with('-'))
}

/// Whether leaving this process out of a launch loses nothing but what its child's directory and variables show.
pub fn is_transparent(argv: &[&str]) -> bool {
    // npm rewrites its command line into one word.
    let Some(program) = argv.first().and_then(|first| first.split(' ').next()) else { return false };
    if let Some(script) = inline_script(argv) {
        return runs_one_program(argv[script]);
    }
    let is_interactive_shell = is_shell(program) && argv[1..].iter().all(|word| word.starts_with('-'));
    is_interactive_shell || PACKAGE_RUNNERS.contains(&program_name(program))
}

/// That program is then the next process, which is judged by itself.
fn runs_one_program(script: &str) -> bool {
    let has_effect = |command: &&str| {
        let mut words = command.split_whitespace().filter(|word| *word != "exec" && !word.contains('='));
        let Some(program) = words.next().map(|word| word.trim_matches('"')) else { return false };
        !HARMLESS_COMMANDS.contains(&program) && !is_shell(program) && program != "$SHELL"
    };
    script.split([';', '&', '|', '\n']).filter(has_effect).count() <= 1
}

/// Where the agent's arguments start in a wrapper's command line that names the agent, as in `timeout 60 claude -c`.
/// `received` is what the agent's own process got, if that is known.
pub fn wrapped_arguments_start(argv: &[&str], agent: AgentKind, received: Option<&[&str]>) -> Option<usize> {
    let profile = super::profile(agent)?;
    let mut starts = (1..=argv.len()).filter(|&start| profile.is_program(program_name(argv[start - 1])));
    match received {
        Some(received) => starts.find(|&start| received.ends_with(&argv[start..])),
        None => starts.rfind(|&start| profile.launch(&argv[start..]).is_some()),
    }
}
