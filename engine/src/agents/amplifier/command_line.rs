//! Reads Amplifier's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Takes, join};
use crate::model::SessionId;

/// Options that choose a session or apply to one run only, and so are not repeated in a relaunch.
const NOT_REPEATED: &[&str] = &["--resume", "--mode", "--output-format"];

/// How many values an option takes. An unknown option is taken to have none.
fn takes(option: &str) -> Takes {
    match option {
        "--resume" | "--bundle" | "-B" | "--provider" | "-p" | "--model" | "-m" | "--mode" | "--max-tokens"
        | "--output-format" => Takes::One,
        _ => Takes::Nothing,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, takes);
    if args.has(&["--help", "--version"]) {
        return None;
    }
    let named = args.value(&["--resume"]).map(String::from);
    match args.words.as_slice() {
        [] => Some(Launch { resumes: named.is_some(), session: named, ..Launch::default() }),
        ["run", rest @ ..] => {
            Some(Launch { resumes: named.is_some(), session: named, prompt: first_word(rest), ..Launch::default() })
        }
        ["resume", rest @ ..] | ["session", "resume", rest @ ..] => {
            Some(Launch { resumes: true, session: first_word(rest), ..Launch::default() })
        }
        ["continue", rest @ ..] => Some(Launch { resumes: true, prompt: first_word(rest), ..Launch::default() }),
        // Any other subcommand starts no interactive session.
        _ => None,
    }
}

fn first_word(words: &[&str]) -> Option<String> {
    words.first().copied().map(String::from)
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let options = Arguments::split(earlier, takes).options_except(NOT_REPEATED);
    // Only the subcommand `run` takes options, so it is used whenever there are any.
    match session {
        None if options.is_empty() => Vec::new(),
        None => join(&["run", "--mode", "chat"], &options),
        Some(session) if options.is_empty() => join(&["resume", session.as_str()], &[]),
        Some(session) => join(&["run", "--resume", session.as_str(), "--mode", "chat"], &options),
    }
}
