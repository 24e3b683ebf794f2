//! Reads Qwen Code's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

const SUBCOMMANDS: &[&str] =
    &["auth", "board", "channel", "extensions", "hooks", "mcp", "review", "sandbox", "serve", "sessions", "update"];
/// With any of these options there is no interactive session, or none on disk.
const NOT_INTERACTIVE: &[&str] = &[
    "--acp",
    "--experimental-acp",
    "-h",
    "--help",
    "--json-schema",
    "-l",
    "--list-extensions",
    "--no-chat-recording",
    "-p",
    "--prompt",
    "-v",
    "--version",
];
const RESUME: &[&str] = &["-r", "--resume"];
const CONTINUE: &[&str] = &["-c", "--continue"];
const PROMPT: &[&str] = &["-i", "--prompt-interactive"];
/// Options that apply to one run only. The commands in an input file must not be carried out again.
const FOR_ONE_RUN: &[&str] = &["--session-id", "--fork-session", "--json-fd", "--input-file"];
const WORKTREE: &[&str] = &["--worktree"];
const PATH_OPTIONS: &[&str] = &["--add-dir", "--include-directories", "--mcp-config", "--openai-logging-dir"];

const SYNTAX: Syntax = Syntax { takes, is_operand };

fn takes(option: &str) -> Takes {
    match option {
        "-r" | "--resume" | "--worktree" | "-i" | "--prompt-interactive" | "-p" | "--prompt" => Takes::Optional,
        "--add-dir"
        | "--allowed-mcp-server-names"
        | "--allowed-tools"
        | "--core-tools"
        | "--disabled-slash-commands"
        | "-e"
        | "--exclude-tools"
        | "--extensions"
        | "--fallback-model"
        | "--include-directories" => Takes::Many,
        "--append-system-prompt"
        | "--approval-mode"
        | "--auth-type"
        | "--channel"
        | "--input-file"
        | "--input-format"
        | "--json-fd"
        | "--json-file"
        | "--json-schema"
        | "-m"
        | "--max-session-turns"
        | "--max-subagent-depth"
        | "--max-tool-calls"
        | "--max-wall-time"
        | "--mcp-config"
        | "--model"
        | "-o"
        | "--openai-api-key"
        | "--openai-base-url"
        | "--openai-logging-dir"
        | "--output-format"
        | "--output-style"
        | "--proxy"
        | "--sandbox-image"
        | "--session-id"
        | "--system-prompt"
        | "--telemetry-otlp-endpoint"
        | "--telemetry-otlp-protocol"
        | "--telemetry-outfile"
        | "--telemetry-target" => Takes::One,
        "--bare"
        | "-c"
        | "--chat-recording"
        | "--continue"
        | "-d"
        | "--debug"
        | "--experimental-lsp"
        | "--fork-session"
        | "--insecure"
        | "--openai-logging"
        | "-s"
        | "--safe-mode"
        | "--sandbox"
        | "--screen-reader"
        | "--telemetry"
        | "--telemetry-log-prompts"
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
    // Without `-i`, any other word is a subcommand, or a prompt for one run without an interface.
    let runs_once = !args.words.is_empty() && !args.has(PROMPT);
    if runs_once || args.has(NOT_INTERACTIVE) || args.value(&["--input-format"]) == Some("stream-json") {
        return None;
    }
    // `--resume` also takes a title, and a fork gets a new id.
    let resumed = args.value(RESUME).filter(|_| !args.has(&["--fork-session"]));
    let session = args.value(&["--session-id"]).or(resumed).filter(|id| SessionId::parse_uuid(id).is_some());
    let prompt = if args.words.is_empty() { args.value(PROMPT).map(String::from) } else { Some(args.words.join(" ")) };
    Some(Launch {
        session: session.map(String::from),
        resumes: args.has(RESUME) || args.has(CONTINUE),
        prompt,
        makes_worktree: args.has(WORKTREE),
        paths: args.paths(PATH_OPTIONS),
        ..Launch::default()
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    let not_repeated = [RESUME, CONTINUE, PROMPT, FOR_ONE_RUN].concat();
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
