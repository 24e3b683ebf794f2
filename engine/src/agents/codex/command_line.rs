//! Reads Codex's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Takes, join};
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
const NOT_REPEATED: &[&str] = &["--last", "--all", "-i", "--image", "-C", "--cd"];

/// How many values an option takes. An unknown option is taken to have none.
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
        _ => Takes::Nothing,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, takes);
    if args.has(&["-h", "--help", "-V", "--version"]) {
        return None;
    }
    let mut launch = Launch { cwd: args.value(&["-C", "--cd"]).map(String::from), ..Launch::default() };
    let prompt = match args.words.as_slice() {
        [word, ..] if word.starts_with("migrate-") || SUBCOMMANDS.contains(word) => return None,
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
    launch.prompt = prompt.copied().map(String::from);
    Some(launch)
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let options = Arguments::split(earlier, takes).options_except(NOT_REPEATED);
    match session {
        Some(session) => join(&["resume", session.as_str()], &options),
        None => join(&[], &options),
    }
}
