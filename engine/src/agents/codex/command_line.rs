//! Reads Codex's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// The subcommands that start no interactive session.
const SUBCOMMANDS: &[&str] = &[
    "a",
    "agents",
    "app",
    "app-server",
    "apply",
    "archive",
    "cloud",
    "completion",
    "debug",
    "delete",
    "doctor",
    "e",
    "exec",
    "exec-server",
    "features",
    "help",
    "login",
    "logout",
    "mcp",
    "mcp-server",
    "plugin",
    "queue",
    "remote-control",
    "review",
    "sandbox",
    "unarchive",
    "update",
];
/// Options that choose a session or apply to one run only, and so are not repeated in a relaunch.
const NOT_REPEATED: &[&str] = &["--last", "--all", "--include-non-interactive", "-i", "--image", "-C", "--cd"];
/// `codex resume` refuses this option.
const WORKTREE: &str = "--worktree";

const SYNTAX: Syntax = Syntax { takes, is_operand };

fn takes(option: &str) -> Takes {
    match option {
        "-i" | "--image" => Takes::Many,
        "-a"
        | "--ask-for-approval"
        | "--add-dir"
        | "-c"
        | "--config"
        | "-C"
        | "--cd"
        | "--disable"
        | "--enable"
        | "--env"
        | "--local-provider"
        | "-m"
        | "--model"
        | "-p"
        | "--profile"
        | "--remote"
        | "--remote-auth-token-env"
        | "-s"
        | "--sandbox" => Takes::One,
        "--all"
        | "--approve-for-me"
        | "--cloud"
        | "--dangerously-bypass-approvals-and-sandbox"
        | "--dangerously-bypass-hook-trust"
        | "--full-auto"
        | "-h"
        | "--help"
        | "--include-non-interactive"
        | "--last"
        | "--no-alt-screen"
        | "--no-daemon"
        | "--not-so-yolo"
        | "--oss"
        | "--search"
        | "--strict-config"
        | "-V"
        | "--version"
        | "--worktree"
        | "--yolo" => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

fn is_subcommand(word: &str) -> bool {
    word.starts_with("migrate-") || SUBCOMMANDS.contains(&word)
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    match earlier {
        [] => matches!(word, "resume" | "fork") || is_subcommand(word),
        ["resume" | "fork"] => SessionId::parse_uuid(word).is_some(),
        _ => false,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    if args.has(&["-h", "--help", "-V", "--version"]) {
        return None;
    }
    let cwd = args.value(&["-C", "--cd"]).map(String::from);
    let mut launch = Launch { cwd, makes_worktree: args.has(&[WORKTREE]), ..Launch::default() };
    let prompt = match args.words.as_slice() {
        [word, ..] if is_subcommand(word) => return None,
        ["resume" | "fork", rest @ ..] if args.has(&["--last"]) => {
            launch.resumes = true;
            rest.first()
        }
        // Without `--last`, the next word is a session's id or name. A fork gets a new id, so that id is not its own.
        [command @ ("resume" | "fork"), rest @ ..] => {
            launch.resumes = true;
            if let Some(&id) = rest.first()
                && *command == "resume"
                && SessionId::parse_uuid(id).is_some()
            {
                launch.session = Some(id.into());
            }
            rest.get(1)
        }
        words => words.first(),
    };
    (launch.prompt, launch.possible_prompts) = args.prompt(prompt.copied());
    Some(launch)
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    match session {
        Some(session) => {
            join(&["resume", session.as_str()], &earlier.options_except(&[NOT_REPEATED, &[WORKTREE]].concat()))
        }
        // Until its first prompt, nothing says which worktree Codex has made. It must not start in the main checkout.
        None => join(&[], &earlier.options_except(NOT_REPEATED)),
    }
}

/// See [`crate::agents::Agent::without_new_worktree`].
pub(super) fn without_new_worktree(args: &[&str]) -> Vec<String> {
    Arguments::split(args, &SYNTAX).without(&[WORKTREE])
}
