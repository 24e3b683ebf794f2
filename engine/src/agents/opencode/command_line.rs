//! Reads OpenCode's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// The subcommands that start no interactive session.
pub(in crate::agents) const SUBCOMMANDS: &[&str] = &[
    "acp",
    "agent",
    "attach",
    "auth",
    "completion",
    "db",
    "debug",
    "export",
    "github",
    "import",
    "mcp",
    "models",
    "plug",
    "plugin",
    "pr",
    "providers",
    "run",
    "serve",
    "session",
    "stats",
    "uninstall",
    "upgrade",
    "web",
];
/// Options that choose a session or apply to one run only, and so are not repeated in a relaunch.
pub(in crate::agents) const NOT_REPEATED: &[&str] = &["-s", "--session", "-c", "--continue", "--fork", "--prompt"];

const SYNTAX: Syntax = Syntax { takes, is_operand };

pub(in crate::agents) fn takes(option: &str) -> Takes {
    match option {
        "--agent" | "--hostname" | "--log-level" | "--mdns-domain" | "-m" | "--model" | "--port" | "--prompt"
        | "--replay-limit" | "-s" | "--session" => Takes::One,
        "--cors" => Takes::Many,
        "--auto"
        | "-c"
        | "--continue"
        | "--dangerously-skip-permissions"
        | "--demo"
        | "--fork"
        | "-h"
        | "--help"
        | "--mdns"
        | "--mini"
        | "--no-replay"
        | "--print-logs"
        | "--pure"
        | "--replay"
        | "-v"
        | "--version"
        | "--yolo" => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    earlier.is_empty() && SUBCOMMANDS.contains(&word)
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    read_launch(&Arguments::split(args, &SYNTAX))
}

pub(in crate::agents) fn read_launch(args: &Arguments) -> Option<Launch> {
    let first_word = args.words.first().copied();
    let is_subcommand = first_word.is_some_and(|word| SUBCOMMANDS.contains(&word));
    if is_subcommand || args.has(&["-h", "--help", "-v", "--version"]) {
        return None;
    }
    let named = args.value(&["-s", "--session"]);
    // A fork gets a new id, and the full interface ignores `--prompt` when a session is named.
    let session = if args.has(&["--fork"]) { None } else { named };
    let prompt = if named.is_some() && !args.has(&["--mini"]) { None } else { args.value(&["--prompt"]) };
    Some(Launch {
        session: session.map(String::from),
        resumes: args.has(&["-s", "--session", "-c", "--continue"]),
        prompt: prompt.map(String::from),
        cwd: first_word.map(String::from),
        ..Launch::default()
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    let options = earlier.options_except(NOT_REPEATED);
    match session {
        Some(session) => join(&["--session", session.as_str()], &options),
        None => join(&[], &options),
    }
}
