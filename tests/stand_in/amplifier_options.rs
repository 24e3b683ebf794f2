//! Amplifier's command line, which refuses an option that belongs to another subcommand.

use std::io;

/// The options of one subcommand.
struct Options {
    with_value: &'static [&'static str],
    flags: &'static [&'static str],
}

const NONE: Options = Options { with_value: &[], flags: &[] };
const RUN: Options = Options {
    with_value: &[
        "--bundle",
        "-B",
        "--provider",
        "-p",
        "--model",
        "-m",
        "--max-tokens",
        "--mode",
        "--resume",
        "--output-format",
    ],
    flags: &["--verbose", "-v"],
};
const RESUME: Options = Options { with_value: &["--limit", "-n", "--force-bundle", "-B"], flags: &[] };
const SESSION_RESUME: Options = Options {
    with_value: &["--force-bundle", "-B", "--replay-speed", "-s"],
    flags: &["--no-history", "--full-history", "--replay", "--show-thinking"],
};

/// The session that the arguments resume. An error is a command line that Amplifier refuses.
pub fn session_to_resume(args: &[&str]) -> io::Result<Option<String>> {
    let (options, rest, takes_id) = match args {
        ["run", rest @ ..] => (RUN, rest, false),
        ["resume", rest @ ..] => (RESUME, rest, true),
        ["session", "resume", rest @ ..] => (SESSION_RESUME, rest, true),
        [] => (NONE, args, false),
        [other, ..] => return Err(io::Error::other(format!("No such command or option: {other}"))),
    };
    let mut session = None;
    let mut operands = Vec::new();
    let mut words = rest.iter().copied();
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if options.with_value.contains(&name) {
            let value = attached.or_else(|| words.next());
            let value = value.ok_or_else(|| io::Error::other(format!("Option '{name}' requires an argument")))?;
            if name == "--resume" {
                session = Some(value);
            }
        } else if !word.starts_with('-') {
            operands.push(word);
        } else if !options.flags.contains(&word) {
            return Err(io::Error::other(format!("No such option: {name}")));
        }
    }
    if operands.len() > 1 {
        return Err(io::Error::other("Got unexpected extra argument"));
    }
    Ok(if takes_id { operands.pop() } else { session }.map(String::from))
}
