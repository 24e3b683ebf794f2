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
    let (_, start) = find_agent(argv, RUNNERS)?;
    Some(start)
}

fn recognize(argv: &[&str], runners: &[&str]) -> Option<(AgentKind, Launch)> {
    let (kind, start) = find_agent(argv, runners)?;
    let launch = profile(kind)?.launch(&argv[start..])?;
    Some((kind, launch))
}

/// The agent that `argv` names after any runners and interpreters, and the position of its first argument.
fn find_agent(argv: &[&str], runners: &[&str]) -> Option<(AgentKind, usize)> {
    for (index, word) in argv.iter().enumerate() {
        let name = program_name(word);
        if let Some((kind, _)) = profiles().find(|(_, agent)| agent.is_program(name)) {
            return Some((kind, index + 1));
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

/// An interpreter is the agent's own process when it runs the agent's script.
fn is_interpreter(name: &str) -> bool {
    matches!(name, "node" | "nodejs" | "bun") || name.starts_with("python")
}

/// `/usr/bin/claude` → `claude`, `@openai/codex@1.2` → `codex`, `…/claude-code/cli.js` → `claude-code`.
pub(super) fn program_name(word: &str) -> &str {
    let path = word.strip_suffix("/cli.js").unwrap_or(word);
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = file.split('@').next().unwrap_or(file);
    [".js", ".exe"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}
