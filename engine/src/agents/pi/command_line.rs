//! Reads pi's command line, and builds the one that resumes a session.

use super::store::session_of_file;
use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// pi takes these for subcommands only as its first argument.
const SUBCOMMANDS: &[&str] = &["auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"];
const NOT_INTERACTIVE: &[&str] = &["-h", "--help", "-v", "--version", "-p", "--print", "--export", "--list-models"];
/// With these, the session is not in the home that the environment gives.
const STORED_ELSEWHERE: &[&str] = &["--no-session", "--session-dir", "--agent-dir"];
/// `--session-id` creates its session only if there is none yet.
const RESUMING: &[&str] = &["--session", "--session-id", "-c", "--continue", "-r", "--resume", "--fork"];
const PATH_OPTIONS: &[&str] =
    &["-e", "--extension", "--skill", "--prompt-template", "--theme", "--system-prompt", "--append-system-prompt"];

const SYNTAX: Syntax = Syntax { takes, is_operand: |_earlier, word| word.starts_with('@') };

fn takes(option: &str) -> Takes {
    match option {
        _ if PATH_OPTIONS.contains(&option) => Takes::One,
        "--agent-dir" | "--api-key" | "--exclude-tools" | "-xt" | "--export" | "--fork" | "--mode" | "--model"
        | "--models" | "-n" | "--name" | "--provider" | "--session" | "--session-dir" | "--session-id"
        | "--thinking" | "-t" | "--tools" | "--tui-mode" | "--use-theme" => Takes::One,
        "-a"
        | "--approve"
        | "-c"
        | "--continue"
        | "-h"
        | "--help"
        | "-na"
        | "--no-approve"
        | "-nbt"
        | "--no-builtin-tools"
        | "-nc"
        | "--no-context-files"
        | "-ne"
        | "--no-extensions"
        | "--no-mcp"
        | "-np"
        | "--no-prompt-templates"
        | "--no-session"
        | "-ns"
        | "--no-skills"
        | "--no-themes"
        | "-nt"
        | "--no-tools"
        | "--offline"
        | "-p"
        | "--print"
        | "-r"
        | "--resume"
        | "--verbose"
        | "-v"
        | "--version" => Takes::Nothing,
        // An extension's option takes one word, which is never the prompt.
        _ if option.starts_with("--") && !option.contains('=') && option != "--" => Takes::Optional,
        _ => Takes::Unknown,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let is_subcommand = args.first().is_some_and(|word| SUBCOMMANDS.contains(word));
    let args = Arguments::split(args, &SYNTAX);
    let has_other_mode = args.value(&["--mode"]).is_some_and(|mode| mode != "text");
    if is_subcommand || has_other_mode || args.has(NOT_INTERACTIVE) || args.has(STORED_ELSEWHERE) {
        return None;
    }
    let session = match args.value(&["--session", "--session-id"]) {
        Some(path) if path.contains('/') || path.ends_with(".jsonl") => {
            path.rsplit('/').next().and_then(session_of_file).map(|session| session.to_string())
        }
        id => id.map(String::from),
    };
    Some(Launch {
        session,
        resumes: args.has(RESUMING),
        prompt: args.words.iter().find(|word| !word.starts_with('@')).map(|&word| word.to_owned()),
        paths: args.paths(PATH_OPTIONS),
        ..Launch::default()
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    match session {
        // The session has its name on record, and may have been given another since.
        Some(session) => {
            join(&["--session", session.as_str()], &earlier.options_except(&[RESUMING, &["-n", "--name"]].concat()))
        }
        None => join(&[], &earlier.options_except(RESUMING)),
    }
}
