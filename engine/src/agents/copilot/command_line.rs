//! Reads Copilot's command line, and builds the one that resumes a session.

use crate::agents::agent::Launch;
use crate::agents::arguments::{Arguments, Syntax, Takes, join};
use crate::model::SessionId;

/// With these, there is no interface, or its session is not in the home that the environment gives.
const NO_SESSION: &[&str] = &[
    "-h",
    "--help",
    "-v",
    "--version",
    "-p",
    "--prompt",
    "--acp",
    "--headless",
    "--server",
    "--connect",
    "--config-dir",
];
/// `--session-id` creates its session only if there is none yet.
const RESUMING: &[&str] = &["-r", "--resume", "--continue", "--session-id"];
const FOR_ONE_RUN: &[&str] = &["-i", "--interactive", "--attachment", "--fleet", "-C"];
/// Copilot refuses these, or repeats their work, with a session that exists.
const FOR_NEW_SESSION: &[&str] = &["-n", "--name", "-w", "--worktree"];
const PATH_OPTIONS: &[&str] = &["--add-dir", "--extension-sdk-path", "--log-dir", "--plugin-dir"];

/// The first argument that is no option is a subcommand, since a prompt is the value of `-i`.
const SYNTAX: Syntax = Syntax { takes, is_operand: |_earlier, _word| false };

fn takes(option: &str) -> Takes {
    match option {
        "--add-dir"
        | "--add-github-mcp-tool"
        | "--add-github-mcp-toolset"
        | "--additional-mcp-config"
        | "--agent"
        | "--attachment"
        | "--auto-tier"
        | "-C"
        | "--config-dir"
        | "--context"
        | "--disable-mcp-server"
        | "--dynamic-retrieval"
        | "--enable-mcp-server"
        | "--extension-sdk-path"
        | "-i"
        | "--interactive"
        | "--log-dir"
        | "--log-level"
        | "--max-ai-credits"
        | "--max-autopilot-continues"
        | "--mcp-github-auth"
        | "--mode"
        | "--model"
        | "-n"
        | "--name"
        | "--output-format"
        | "-p"
        | "--prompt"
        | "--plugin-dir"
        | "--reasoning-effort"
        | "--session-id"
        | "--stream"
        | "--usage-output-file" => Takes::One,
        "--bash-env" | "--connect" | "--mouse" | "-r" | "--resume" | "--share" | "-w" | "--worktree" => Takes::Optional,
        "--allow-tool" | "--allow-url" | "--available-tools" | "--deny-tool" | "--deny-url" | "--excluded-tools"
        | "--secret-env-vars" => Takes::Many,
        "--acp" | "--allow-all" | "--allow-all-paths" | "--allow-all-tools" | "--allow-all-urls" | "--autopilot"
        | "--banner" | "--continue" | "--experimental" | "--fleet" | "-h" | "--help" | "--no-color" | "--plan"
        | "--remote" | "-s" | "--silent" | "--trust-folder" | "-v" | "--version" | "--yolo" => Takes::Nothing,
        _ => Takes::Unknown,
    }
}

/// See [`crate::agents::Agent::launch`].
pub(super) fn launch(args: &[&str]) -> Option<Launch> {
    let args = Arguments::split(args, &SYNTAX);
    if !args.words.is_empty() || args.has(NO_SESSION) {
        return None;
    }
    // `--resume` also takes a session's name.
    let is_id = |text: &&str| text.len() >= 7 && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    Some(Launch {
        session: args.value(&["-r", "--resume", "--session-id"]).filter(is_id).map(String::from),
        resumes: args.has(RESUMING),
        prompt: args.value(&["-i", "--interactive"]).map(String::from),
        cwd: args.value(&["-C"]).map(String::from),
        paths: args.paths(PATH_OPTIONS),
        ..Launch::default()
    })
}

/// See [`crate::agents::Agent::relaunch`].
pub(super) fn relaunch(earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
    let earlier = Arguments::split(earlier, &SYNTAX);
    match session {
        Some(session) => {
            let options = earlier.options_except(&[RESUMING, FOR_ONE_RUN, FOR_NEW_SESSION].concat());
            join(&[&format!("--resume={session}")], &options)
        }
        None => join(&[], &earlier.options_except(&[RESUMING, FOR_ONE_RUN].concat())),
    }
}
