//! Reads Kilo's command line, which is OpenCode's with further options and subcommands.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::agents::opencode::command_line as opencode;
use crate::model::SessionId;

/// The further subcommands that start no interactive session.
const SUBCOMMANDS: &[&str] =
    &["cloud", "config", "console", "daemon", "help", "profile", "remote", "roll-call", "worktree"];

const SYNTAX: Syntax = Syntax { takes, is_operand };

fn takes(option: &str) -> Takes {
    match option {
        "--worktree" => Takes::One,
        "--cloud-fork" => Takes::Nothing,
        _ => opencode::takes(option),
    }
}

fn is_operand(earlier: &[&str], word: &str) -> bool {
    earlier.is_empty() && (SUBCOMMANDS.contains(&word) || opencode::SUBCOMMANDS.contains(&word))
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    if args.words.first().is_some_and(|word| SUBCOMMANDS.contains(word)) {
        return None;
    }
    let mut launch = opencode::read_launch(&args)?;
    // The minimal interface ignores this option.
    launch.makes_worktree = args.has(&["--worktree"]) && !args.has(&["--mini"]);
    // The id is that of a session in the cloud, which is imported under another.
    if args.has(&["--cloud-fork"]) {
        launch.session = None;
    }
    Some(launch)
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    let mut dropped = [opencode::NOT_REPEATED, &["--cloud-fork"]].concat();
    let Some(session) = session else { return join(&[], &earlier.options_except(&dropped)) };
    dropped.push("--worktree");
    join(&["--session", session.as_str()], &earlier.options_except(&dropped))
}

/// See [`crate::agents::Agent::without_new_worktree`].
pub(super) fn without_new_worktree(args: &[&str]) -> Vec<String> {
    Arguments::split(args, &SYNTAX).without(&["--worktree"])
}
