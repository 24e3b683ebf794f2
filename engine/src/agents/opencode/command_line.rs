//! Reads OpenCode's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Takes, join};
use crate::model::SessionId;

/// The subcommands that start no interactive session.
const SUBCOMMANDS: &[&str] = &[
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
const NOT_REPEATED: &[&str] = &["-s", "--session", "-c", "--continue", "--fork", "--prompt"];

/// How many values an option takes. An unknown option is taken to have none.
fn takes(option: &str) -> Takes {
    match option {
        "--agent" | "--hostname" | "--log-level" | "--mdns-domain" | "-m" | "--model" | "--port" | "--prompt"
        | "-s" | "--session" => Takes::One,
        "--cors" => Takes::Many,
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
    let named = args.value(&["-s", "--session"]);
    // A fork gets a new id, and OpenCode ignores `--prompt` when a session is named.
    let session = if args.has(&["--fork"]) { None } else { named };
    let prompt = if named.is_some() { None } else { args.value(&["--prompt"]) };
    Some(Launch {
        session: session.map(String::from),
        resumes: args.has(&["-s", "--session", "-c", "--continue"]),
        prompt: prompt.map(String::from),
        cwd: first_word.map(String::from),
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let options = Arguments::split(earlier, takes).options_except(NOT_REPEATED);
    match session {
        Some(session) => join(&["--session", session.as_str()], &options),
        None => join(&[], &options),
    }
}
