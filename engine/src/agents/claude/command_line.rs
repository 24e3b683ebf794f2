//! Reads Claude Code's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Takes, join};
use crate::model::SessionId;

/// The subcommands that start no interactive session.
const SUBCOMMANDS: &[&str] = &[
    "accept-program",
    "agents",
    "auth",
    "auto-mode",
    "config",
    "doctor",
    "gateway",
    "import",
    "install",
    "kill",
    "logs",
    "mcp",
    "plugin",
    "plugins",
    "purge",
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "update",
    "upgrade",
];
/// Options that choose a session or apply to one run only, and so are not repeated in a relaunch.
const NOT_REPEATED: &[&str] = &[
    "-r",
    "--resume",
    "-c",
    "--continue",
    "--session-id",
    "--fork-session",
    "--from-pr",
    "--teleport",
    "-p",
    "--print",
    "--input-format",
    "--output-format",
];

/// How many values an option takes. An unknown option is taken to have none.
fn takes(option: &str) -> Takes {
    match option.trim_start_matches('-') {
        "add-dir" | "allowedTools" | "allowed-tools" | "betas" | "disallowedTools" | "disallowed-tools" | "file"
        | "mcp-config" | "tools" => Takes::Many,
        "cloud" | "d" | "debug" | "from-pr" | "prompt-suggestions" | "remote-control" | "r" | "resume" | "teleport"
        | "w" | "worktree" => Takes::Optional,
        "agent"
        | "agents"
        | "append-system-prompt"
        | "append-system-prompt-file"
        | "autocompact"
        | "debug-file"
        | "effort"
        | "environment"
        | "fallback-model"
        | "input-format"
        | "json-schema"
        | "max-budget-usd"
        | "max-turns"
        | "model"
        | "n"
        | "name"
        | "output-format"
        | "permission-mode"
        | "permission-prompts"
        | "plugin-dir"
        | "plugin-url"
        | "remote-control-session-name-prefix"
        | "session-id"
        | "setting-sources"
        | "settings"
        | "system-prompt"
        | "system-prompt-file"
        | "system-prompt-snapshot" => Takes::One,
        _ => Takes::Nothing,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, takes);
    let first_word = args.words.first().copied();
    let is_subcommand = first_word.is_some_and(|word| SUBCOMMANDS.contains(&word));
    if is_subcommand || args.has(&["-h", "--help", "-v", "--version"]) {
        return None;
    }
    // A fork gets a new id, so the one after `--resume` is not its own.
    let resumed = if args.has(&["--fork-session"]) { None } else { args.value(&["-r", "--resume"]) };
    // Anything but a whole id after `--resume` is a search in the picker.
    let session = args.value(&["--session-id"]).or(resumed).filter(|id| SessionId::parse_uuid(id).is_some());
    Some(Launch {
        session: session.map(String::from),
        resumes: args.has(&["-r", "--resume", "-c", "--continue", "--from-pr", "--teleport"]),
        prompt: first_word.map(String::from),
        cwd: None,
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let options = Arguments::split(earlier, takes).options_except(NOT_REPEATED);
    match session {
        Some(session) => join(&["--resume", session.as_str()], &options),
        None => join(&[], &options),
    }
}
