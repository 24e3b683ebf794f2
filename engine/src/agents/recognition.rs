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
    for (index, word) in argv.iter().enumerate() {
        let name = program_name(word);
        for (kind, agent) in profiles() {
            if agent.is_program(name) {
                return Some(FoundAgent { kind, arguments_start: index + 1 });
            }
        }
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
    matches!(name, "node" | "nodejs" | "bun") || name.starts_with("python")
}

/// The name of the program or package in a word, without its directory, version or extension.
///
/// `/usr/bin/claude` → `claude`, `@openai/codex@1.2` → `codex`, `…/claude-code/cli.js` → `claude-code`.
pub(super) fn program_name(word: &str) -> &str {
    let path = word.strip_suffix("/cli.js").unwrap_or(word);
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = file.split('@').next().unwrap_or(file);
    for extension in [".js", ".exe"] {
        if let Some(stem) = name.strip_suffix(extension) {
            return stem;
        }
    }
    name
}
