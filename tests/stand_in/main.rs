//! Stands in for the agent whose name it is linked under, and writes the files that this agent would write.
//!
//! It answers each line with `ok: PROMPT [SESSION]`. These words in a prompt change the turn:
//!
//! | Word | Effect |
//! |---|---|
//! | `#hold` | The turn lasts until a file named `go` appears |
//! | `#fail` | The turn fails (Amplifier only) |
//! | `#ask` | A dialog opens, and the next line answers it |
//! | `#permit` | A dialog asks for permission to run what a file named `command` has |
//! | `#abort` | The turn ends with no record, as after Esc before the first token |
//! | `#sub` | A sub-agent runs |
//! | `#job` | A command runs on after the turn, in a session of its own. Its pid is put in a file named `job` |
//! | `#background` | The agent goes on saying that it works after the turn, as it does for a sub-agent |
//! | `#delegate` | Work goes on after the turn until a file named `go` appears. A turn of the agent's own follows |
//! | `#recall` | The reply lists the session's earlier prompts |
//!
//! `--new-flag` stands for a flag that paneward does not know: the word after it is the first prompt.
//!
//! | Variable | Effect |
//! |---|---|
//! | `STAND_IN_ID` | The id of the first session |
//! | `STAND_IN_FORMAT=next` | Records are in a later format, which paneward does not know |
//! | `STAND_IN_START_MS` | The start takes this long, and what is typed until then is discarded |
//! | `STAND_IN_HELPER` | The agent has a child that it talks to over pipes, like an MCP server |
//! | `STAND_IN_AS` | The agent to stand in for, whatever this program's name is |
//! | `STAND_IN_DIALOG` | While the file of this name exists, the start waits at a dialog, which reports nothing |

mod agent;
mod amplifier;
mod amplifier_options;
mod claude;
mod codex;
mod permission;

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use rustix::termios::{QueueSelector, tcflush};

use crate::agent::{Agent, State, make_worktree, new_session_id};

const ENABLE_BRACKETED_PASTE: &str = "\x1b[?2004h";
const HIDE_CURSOR: &str = "\x1b[?25l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

/// Runs one turn, and returns the text to show for it.
fn run_turn(agent: &mut dyn Agent, prompt: &str) -> io::Result<String> {
    let reply = match prompt {
        "#recall" => format!("history: {}", agent.earlier_prompts().join(" | ")),
        _ => format!("ok: {prompt}"),
    };
    agent.report(State::Working)?;
    agent.begin_turn(prompt)?;
    if prompt.contains("#sub") {
        agent.run_sub_agent()?;
    }
    if prompt.contains("#ask") {
        agent.report(State::Blocked)?;
        io::stdin().read_line(&mut String::new())?;
        agent.report(State::Working)?;
    }
    if prompt.contains("#permit") {
        agent.report(State::Blocked)?;
        permission::ask()?;
        agent.report(State::Working)?;
    }
    if prompt.contains("#hold") {
        await_go();
    }
    if prompt.contains("#job") {
        let job = Command::new("setsid").args(["sleep", "999"]).stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
        fs::write("job", job.id().to_string())?;
    }
    if prompt.contains("#abort") {
        agent.report(State::Idle)?;
        return Ok("aborted".into());
    }
    agent.end_turn(prompt, &reply)?;
    if prompt.contains("#background") {
        return Ok(reply);
    }
    if prompt.contains("#delegate") {
        await_go();
        // Claude Code's registry is ahead of its log.
        agent.report(State::Idle)?;
        std::thread::sleep(Duration::from_millis(100));
        return run_turn(agent, "the result");
    }
    agent.report(State::Done)?;
    agent.report(State::Idle)?;
    Ok(reply)
}

fn await_go() {
    while fs::remove_file("go").is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The first word after `resume` or `--resume` that is not an option.
fn session_to_resume(args: &[String]) -> Option<String> {
    let position = args.iter().position(|arg| arg.ends_with("resume"))?;
    args[position + 1..].iter().find(|arg| !arg.starts_with('-')).cloned()
}

fn open_agent(args: &[String]) -> io::Result<Box<dyn Agent>> {
    let has_flag = |flag: &str| args.iter().any(|arg| arg == flag);
    let name = env::var("STAND_IN_AS").unwrap_or_else(|_| args[0].clone());
    let program = name.rsplit('/').next();
    let resumed = match program {
        Some("amplifier") => {
            amplifier_options::session_to_resume(&args[1..].iter().map(String::as_str).collect::<Vec<_>>())?
        }
        _ => session_to_resume(args),
    };
    if has_flag("-w") {
        env::set_current_dir(make_worktree(&env::current_dir()?.join(".claude/worktrees"))?)?;
    }
    let is_resumed = resumed.is_some();
    let session = match resumed {
        Some(session) => session,
        None => env::var("STAND_IN_ID").unwrap_or_else(|_| new_session_id()),
    };
    match program {
        Some("amplifier") => Ok(Box::new(amplifier::Amplifier::open(session, is_resumed)?)),
        Some("claude") if has_flag("--continue") => Ok(Box::new(claude::Claude::open_latest()?)),
        Some("claude") => Ok(Box::new(claude::Claude::open(session))),
        Some("codex") => {
            let mut codex = codex::Codex::open(session, has_flag("--no-daemon"))?;
            codex.choose_directory(has_flag("--worktree"), has_flag("--cd"))?;
            Ok(Box::new(codex))
        }
        _ => Err(io::Error::other("link this program as amplifier, claude or codex")),
    }
}

/// Takes one line, and keeps it in a file named `answered`.
fn show_dialog() -> io::Result<()> {
    print!("{ENABLE_BRACKETED_PASTE}{HIDE_CURSOR}Trust this folder?\r\n");
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    print!("{SHOW_CURSOR}");
    fs::write("answered", answer)
}

fn main() -> io::Result<()> {
    let args: Vec<String> = env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    if env::var_os("STAND_IN_DIALOG").is_some_and(|file| fs::exists(file).unwrap_or(false)) {
        show_dialog()?;
    }
    let mut agent = open_agent(&args)?;
    let start_helper = |_| Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let _helper = env::var_os("STAND_IN_HELPER").map(start_helper).transpose()?;
    if args.iter().any(|arg| arg == "-p") {
        run_turn(&mut *agent, "nested")?;
        return Ok(());
    }
    if let Ok(milliseconds) = env::var("STAND_IN_START_MS") {
        std::thread::sleep(Duration::from_millis(milliseconds.parse().map_err(io::Error::other)?));
        tcflush(io::stdin(), QueueSelector::IFlush)?;
    }
    agent.report(State::Idle)?;
    if let Some([_, prompt]) = args.windows(2).find(|pair| pair[0] == "--new-flag" && !pair[1].starts_with('-')) {
        run_turn(&mut *agent, prompt)?;
    }
    loop {
        print!("{ENABLE_BRACKETED_PASTE}> ");
        io::stdout().flush()?;
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return Ok(());
        }
        match line.replace(PASTE_START, "").replace(PASTE_END, "").trim() {
            "" => {}
            "exit" => return Ok(()),
            "/clear" | "/new" => agent.start_new_session()?,
            command if command.starts_with("/cd ") => {
                env::set_current_dir(&command["/cd ".len()..])?;
                agent.report(State::Idle)?;
            }
            prompt => {
                let reply = run_turn(&mut *agent, prompt)?;
                println!("{reply} [{}]", agent.session());
            }
        }
    }
}
