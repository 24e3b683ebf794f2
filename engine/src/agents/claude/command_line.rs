//! Reads Claude Code's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// The subcommands that start no interactive session.
const SUBCOMMANDS: &[&str] = &[
    "accept-program",
    "agents",
    "auth",
    "auto-mode",
    "bg-pty-host",
    "bg-spare",
    "config",
    "daemon",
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
    "ultrareview",
    "update",
    "upgrade",
];
/// Options that choose a session, create something or apply to one run only, and so are not repeated in a relaunch.
const NOT_REPEATED: &[&str] = &[
    "-r",
    "--resume",
    "-c",
    "--continue",
    "--session-id",
    "--fork-session",
    "--session-began-as-copy",
    "--resume-session-at",
    "--resume-drops-turn",
    "--rewind-files",
    "--from-pr",
    "--teleport",
    "--cloud",
    "--remote",
    "--environment",
    "--ref",
    "--on-branch",
    "--file",
    "--init",
    "--maintenance",
    "--prefill",
    "--prefill-b64",
    "--deep-link-origin",
    "--deep-link-repo",
    "--deep-link-last-fetch",
    "--deep-link-cwd-b64",
    "-p",
    "--print",
    "--input-format",
    "--output-format",
    "--allow-account-switch",
    "--forward-subagent-text",
    "--include-hook-events",
    "--include-partial-messages",
    "--no-session-persistence",
    "--replay-user-messages",
];
/// The options that make a worktree, and a tmux session for it.
const WORKTREE: &[&str] = &["-w", "--worktree", "--tmux"];
/// With these options the process only prints something, or hands the session to another program.
const NO_SESSION: &[&str] =
    &["-h", "--help", "-v", "--version", "--bg", "--background", "--desktop", "--bg-pty-host", "--bg-spare"];
/// With these options the session does not start empty on this machine.
const RESUMING: &[&str] =
    &["-r", "--resume", "-c", "--continue", "--from-pr", "--teleport", "--cloud", "--remote", "--environment"];
/// Options whose values may be paths, which are relative to the directory of the launch.
const PATH_OPTIONS: &[&str] = &[
    "--add-dir",
    "--append-subagent-system-prompt-file",
    "--append-system-prompt-file",
    "--debug-file",
    "--mcp-config",
    "--plugin-dir",
    "--plugin-dir-no-mcp",
    "--project-config-root",
    "--settings",
    "--system-prompt-file",
];

const SYNTAX: Syntax = Syntax { takes, is_operand };

/// How many values an option takes. Many of these options are not in `--help`.
fn takes(option: &str) -> Takes {
    match option {
        "--add-dir"
        | "--allowedTools"
        | "--allowed-tools"
        | "--betas"
        | "--channels"
        | "--dangerously-load-development-channels"
        | "--disallowedTools"
        | "--disallowed-tools"
        | "--file"
        | "--mcp-config"
        | "--tools" => Takes::Many,
        "--cloud"
        | "-d"
        | "--debug"
        | "--from-pr"
        | "--prompt-suggestions"
        | "--rc"
        | "--remote"
        | "--remote-control"
        | "-r"
        | "--resume"
        | "--teleport"
        | "-w"
        | "--worktree" => Takes::Optional,
        "--advisor"
        | "--agent"
        | "--agent-color"
        | "--agent-id"
        | "--agent-name"
        | "--agent-type"
        | "--agents"
        | "--append-subagent-system-prompt"
        | "--append-subagent-system-prompt-file"
        | "--append-system-prompt"
        | "--append-system-prompt-file"
        | "--autocompact"
        | "--correlation-id"
        | "--debug-file"
        | "--deep-link-cwd-b64"
        | "--deep-link-last-fetch"
        | "--deep-link-repo"
        | "--effort"
        | "--environment"
        | "--fallback-model"
        | "--fast-mode"
        | "--inherit-permission-mode"
        | "--input-format"
        | "--json-schema"
        | "--managed-settings"
        | "--max-budget-usd"
        | "--max-thinking-tokens"
        | "--max-turns"
        | "--messaging-socket-path"
        | "--model"
        | "-n"
        | "--name"
        | "--on-branch"
        | "--output-format"
        | "--parent-session-id"
        | "--permission-mode"
        | "--permission-prompt-tool"
        | "--permission-prompts"
        | "--plan-mode-instructions"
        | "--plugin-dir"
        | "--plugin-dir-no-mcp"
        | "--plugin-url"
        | "--prefill"
        | "--prefill-b64"
        | "--proactivity"
        | "--project-config-root"
        | "--ref"
        | "--remote-control-session-name-prefix"
        | "--resume-drops-turn"
        | "--resume-session-at"
        | "--rewind-files"
        | "--sdk-url"
        | "--session-began-as-copy"
        | "--session-id"
        | "--setting-sources"
        | "--settings"
        | "--system-prompt"
        | "--system-prompt-file"
        | "--system-prompt-snapshot"
        | "--task-budget"
        | "--team-name"
        | "--teammate-mode"
        | "--thinking"
        | "--thinking-display"
        | "--watch-artifact"
        | "--workload" => Takes::One,
        "--allow-account-switch"
        | "--allow-dangerously-skip-permissions"
        | "--ax-screen-reader"
        | "--background"
        | "--bare"
        | "--bg"
        | "--brief"
        | "-c"
        | "--chrome"
        | "--continue"
        | "--dangerously-skip-permissions"
        | "--deep-link-origin"
        | "--desktop"
        | "--disable-slash-commands"
        | "--exclude-dynamic-system-prompt-sections"
        | "--fork-session"
        | "--forward-subagent-text"
        | "-h"
        | "--help"
        | "--ide"
        | "--include-hook-events"
        | "--include-partial-messages"
        | "--init"
        | "--maintenance"
        | "--no-chrome"
        | "--no-session-persistence"
        | "-p"
        | "--print"
        | "--replay-user-messages"
        | "--restricted"
        | "--safe-mode"
        | "--strict-mcp-config"
        | "--tmux"
        | "-v"
        | "--verbose"
        | "--version" => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    earlier.is_empty() && SUBCOMMANDS.contains(&word)
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    let first_word = args.words.first().copied();
    let is_subcommand = first_word.is_some_and(|word| SUBCOMMANDS.contains(&word));
    if is_subcommand || args.has(NO_SESSION) {
        return None;
    }
    // This shows a session that runs in the background, by the start of its id or by its name.
    if first_word == Some("attach") {
        return Some(Launch { resumes: true, ..Launch::default() });
    }
    // A fork gets a new id, so the one after `--resume` is not its own.
    let resumed = if args.has(&["--fork-session"]) { None } else { args.value(&["-r", "--resume"]) };
    // Anything but a whole id after `--resume` is a search in the picker.
    let session = args.value(&["--session-id"]).or(resumed).filter(|id| SessionId::parse_uuid(id).is_some());
    let (prompt, possible_prompts) = args.prompt(first_word);
    Some(Launch {
        session: session.map(String::from),
        resumes: args.has(RESUMING),
        prompt,
        possible_prompts,
        cwd: None,
        makes_worktree: args.has(&["-w", "--worktree"]),
        paths: args.paths(PATH_OPTIONS),
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    match session {
        Some(session) => {
            join(&["--resume", session.as_str()], &earlier.options_except(&[NOT_REPEATED, WORKTREE].concat()))
        }
        // An agent that had yet to enter its worktree must not start in the main checkout.
        None => join(&[], &earlier.options_except(NOT_REPEATED)),
    }
}

/// See [`crate::agents::Agent::without_new_worktree`].
pub(super) fn without_new_worktree(args: &[&str]) -> Vec<String> {
    Arguments::split(args, &SYNTAX).without(WORKTREE)
}
