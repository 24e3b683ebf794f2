//! Tells from a command line which agent it runs, if any.

use super::agent::Launch;
use super::lookup::{profile, profiles};
use crate::model::AgentKind;

/// Programs that run the program, script or package named after their own options.
const RUNNERS: &[&str] = &["env", "npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "pipx", "nice"];
/// Words that may stand between a runner and what it runs.
const RUNNER_VERBS: &[&str] = &["exec", "dlx", "run", "tool", "x"];

/// The agent that a command will come to run, even through a runner such as `env` or `npx`.
pub fn recognize_command(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    recognize(argv, RUNNERS)
}

/// The agent that a running process is. A runner is not yet the agent, so it does not count.
pub fn recognize_process(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    recognize(argv, &[])
}

/// The position in a command at which the agent's own arguments start.
pub fn arguments_start(argv: &[&str]) -> Option<usize> {
    Some(find_agent(argv, RUNNERS)?.arguments_start)
}

/// The agent whose program or script is at this path.
pub fn recognize_file(path: &str) -> Option<AgentKind> {
    let name = program_name(path);
    profiles().find(|(_kind, agent)| agent.is_program(name)).map(|(kind, _agent)| kind)
}

/// How many words of a running process's command line are its program, or its interpreter and script.
/// `None` for an interpreter that runs no script.
pub fn program_length(argv: &[&str]) -> Option<usize> {
    if !is_interpreter(program_name(argv.first()?)) {
        return Some(1);
    }
    let script = (1..argv.len()).find(|&index| !argv[index].starts_with('-'))?;
    Some(script + 1)
}

fn recognize(argv: &[&str], runners: &[&str]) -> Option<(AgentKind, Launch)> {
    let found = find_agent(argv, runners)?;
    let launch = profile(found.kind)?.launch(&argv[found.arguments_start..])?;
    Some((found.kind, launch))
}

/// An agent that a command line names.
struct FoundAgent {
    kind: AgentKind,
    /// The position of the agent's first argument.
    arguments_start: usize,
}

/// The agent that `argv` names after any runners and interpreters.
fn find_agent(argv: &[&str], runners: &[&str]) -> Option<FoundAgent> {
    let arguments_start = find_program(argv, runners, |word| recognize_file(word).is_some())?;
    Some(FoundAgent { kind: recognize_file(argv[arguments_start - 1])?, arguments_start })
}

/// Where a program's arguments start, if the command names it after any interpreters and, if asked, runners.
pub(super) fn command_names(argv: &[&str], through_runners: bool, is_program: impl Fn(&str) -> bool) -> Option<usize> {
    find_program(argv, if through_runners { RUNNERS } else { &[] }, is_program)
}

/// Whether a program is there to run others, as `npx` and `python` are.
pub fn is_launcher(program: &str) -> bool {
    let name = program_name(program);
    RUNNERS.contains(&name) || is_interpreter(name)
}

fn find_program(argv: &[&str], runners: &[&str], is_program: impl Fn(&str) -> bool) -> Option<usize> {
    for (index, word) in argv.iter().enumerate() {
        if is_program(word) {
            return Some(index + 1);
        }
        let name = program_name(word);
        let is_runner = runners.contains(&name) || is_interpreter(name);
        let is_runner_argument =
            index > 0 && (word.starts_with('-') || word.contains('=') || RUNNER_VERBS.contains(word));
        if !is_runner && !is_runner_argument {
            return None;
        }
    }
    None
}

/// Whether a program runs scripts. Unlike a runner, an interpreter that runs the agent's script is the agent's process.
fn is_interpreter(name: &str) -> bool {
    matches!(name, "node" | "nodejs" | "bun" | "perl" | "ruby") || name.starts_with("python")
}

/// The name of the program or package in a word, without its directory, version or extension.
///
/// `/usr/bin/claude` → `claude`, `@openai/codex@1.2` → `codex`, `…/claude-code/cli.js` → `claude-code`,
/// `…/claude/versions/2.1.0` → `claude`, `codex-0.1.0` → `codex`, `.claude-wrapped` → `claude`.
pub(super) fn program_name(word: &str) -> &str {
    let path = match word.rsplit_once("/versions/") {
        Some((program, version)) if is_version(version) => program,
        _ => word.strip_suffix("/cli.js").unwrap_or(word),
    };
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = before_nix_wrapped_it(file.split('@').next().unwrap_or(file));
    let stem = name.strip_suffix(".js").or_else(|| name.strip_suffix(".exe")).unwrap_or(name);
    match stem.rsplit_once('-') {
        Some((program, version)) if is_version(version) => program,
        _ => stem,
    }
}

/// Nix moves a program `NAME` that it wraps to `.NAME-wrapped`, and adds `_` until that name is free.
fn before_nix_wrapped_it(file: &str) -> &str {
    match file.strip_prefix('.').and_then(|rest| rest.trim_end_matches('_').strip_suffix("-wrapped")) {
        Some(name) => name,
        None => file,
    }
}

fn is_version(text: &str) -> bool {
    text.contains('.') && text.split('.').all(|number| number.parse::<u32>().is_ok())
}
