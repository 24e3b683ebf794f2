//! Reads Gemini CLI's command line, and builds the one that resumes a session.

use super::store::ID_CHARS_IN_NAME;
use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

const SUBCOMMANDS: &[&str] =
    &["extension", "extensions", "gemma", "hook", "hooks", "mcp", "model", "models", "skill", "skills"];
const NOT_INTERACTIVE: &[&str] = &[
    "--acp",
    "--delete-session",
    "--experimental-acp",
    "-h",
    "--help",
    "-l",
    "--list-extensions",
    "--list-models",
    "--list-sessions",
    "-p",
    "--prompt",
    "-v",
    "--version",
];
const RESUME: &[&str] = &["-r", "--resume"];
/// This copies a file into a new session.
const IMPORT: &[&str] = &["--session-file"];
const SESSION_ID: &[&str] = &["--session-id"];
const PROMPT: &[&str] = &["-i", "--prompt-interactive"];
const WORKTREE: &[&str] = &["-w", "--worktree"];
const PATH_OPTIONS: &[&str] = &["--admin-policy", "--include-directories", "--policy"];

const SYNTAX: Syntax = Syntax { takes, is_operand };

fn takes(option: &str) -> Takes {
    match option {
        "-r" | "--resume" | "-w" | "--worktree" => Takes::Optional,
        "--admin-policy"
        | "--allowed-mcp-server-names"
        | "--allowed-tools"
        | "--approval-mode"
        | "--delete-session"
        | "-e"
        | "--extensions"
        | "-i"
        | "--include-directories"
        | "-m"
        | "--model"
        | "-o"
        | "--output-format"
        | "-p"
        | "--policy"
        | "--prompt"
        | "--prompt-interactive"
        | "--session-file"
        | "--session-id" => Takes::One,
        "--accept-raw-output-risk"
        | "-d"
        | "--debug"
        | "--raw-output"
        | "-s"
        | "--sandbox"
        | "--screen-reader"
        | "--skip-trust"
        | "-y"
        | "--yolo" => Takes::Nothing,
        _ if NOT_INTERACTIVE.contains(&option) || option.starts_with("--no-") => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    earlier.is_empty() && SUBCOMMANDS.contains(&word)
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    if args.has(NOT_INTERACTIVE) || args.words.first().is_some_and(|word| SUBCOMMANDS.contains(word)) {
        return None;
    }
    // `--resume` also takes `latest`, or a position in the list of sessions. A repaired session's id may be short.
    let resumed = args.value(RESUME).filter(|id| id.len() >= ID_CHARS_IN_NAME);
    let words = args.words.join(" ");
    let (prompt, possible_prompts) = args.prompt(if words.is_empty() { args.value(PROMPT) } else { Some(&words) });
    Some(Launch {
        session: args.value(SESSION_ID).or(resumed).map(String::from),
        resumes: args.has(RESUME) || args.has(IMPORT),
        prompt,
        possible_prompts,
        makes_worktree: args.has(WORKTREE),
        paths: args.paths(PATH_OPTIONS),
        ..Launch::default()
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    let not_repeated = [RESUME, IMPORT, SESSION_ID, PROMPT].concat();
    match session {
        Some(session) => {
            join(&["--resume", session.as_str()], &earlier.options_except(&[&not_repeated, WORKTREE].concat()))
        }
        None => join(&[], &earlier.options_except(&not_repeated)),
    }
}

/// See [`crate::agents::Agent::without_new_worktree`].
pub(super) fn without_new_worktree(args: &[&str]) -> Vec<String> {
    Arguments::split(args, &SYNTAX).without(WORKTREE)
}
