//! Reads Amplifier's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// Options that choose a session or apply to one run only, and so are not repeated in a relaunch.
const NOT_REPEATED: &[&str] =
    &["--resume", "--mode", "--output-format", "--limit", "-n", "--replay", "--replay-speed", "-s"];
/// The resuming subcommands' name for the option that `run` calls `--bundle`. In all of them, `-B` is short for it.
const FORCE_BUNDLE: &str = "--force-bundle";

const SYNTAX: Syntax = Syntax { takes, is_operand };

fn takes(option: &str) -> Takes {
    match option {
        "--resume" | "--bundle" | "--force-bundle" | "-B" | "--profile" | "-P" | "--provider" | "-p" | "--model"
        | "-m" | "--mode" | "--max-tokens" | "--output-format" | "--limit" | "-n" | "--replay-speed" | "-s" => {
            Takes::One
        }
        "--full-history" | "--help" | "--no-history" | "--replay" | "--show-thinking" | "--verbose" | "-v"
        | "--version" => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    match earlier {
        [] => matches!(word, "run" | "resume" | "session" | "continue"),
        ["session"] => word == "resume",
        ["resume"] | ["session", "resume"] => looks_like_id(word),
        _ => false,
    }
}

/// Amplifier shows the first eight digits of an id, and takes those for the whole.
fn looks_like_id(word: &str) -> bool {
    word.get(..8).is_some_and(|start| start.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    if args.has(&["--help", "--version"]) {
        return None;
    }
    let named = args.value(&["--resume"]).map(String::from);
    let mut launch = Launch { resumes: named.is_some(), session: named, ..Launch::default() };
    match args.words.as_slice() {
        [] => {}
        [command @ ("run" | "continue"), rest @ ..] => {
            launch.resumes |= *command == "continue";
            (launch.prompt, launch.possible_prompts) = args.prompt(rest.first().copied());
        }
        ["resume", rest @ ..] | ["session", "resume", rest @ ..] => {
            launch.resumes = true;
            launch.session = rest.first().copied().map(String::from);
        }
        // Any other subcommand starts no interactive session.
        _ => return None,
    }
    Some(launch)
}

/// See [`crate::agents::Agent::relaunch`].
///
/// Each subcommand refuses the options of the others, so the earlier one decides which is used.
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    let options = earlier.options_except(NOT_REPEATED);
    let was_run = matches!(earlier.words.first(), None | Some(&"run"));
    match session {
        None if options.is_empty() => Vec::new(),
        None if was_run => join(&["run", "--mode", "chat"], &options),
        None => start_with_options_of_resume(&earlier),
        Some(session) if options.is_empty() => join(&["resume", session.as_str()], &[]),
        Some(session) if was_run => join(&["run", "--resume", session.as_str(), "--mode", "chat"], &options),
        Some(session) if earlier.words.first() == Some(&"resume") => join(&["resume", session.as_str()], &options),
        Some(session) => join(&["session", "resume", session.as_str()], &options),
    }
}

/// Of the options of a resume, only the bundle means anything to a new session.
fn start_with_options_of_resume(earlier: &Arguments) -> Vec<String> {
    match earlier.value(&[FORCE_BUNDLE, "-B"]) {
        Some(bundle) => join(&["run", "--mode", "chat"], &["--bundle", bundle]),
        None => Vec::new(),
    }
}
