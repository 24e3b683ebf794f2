//! Starting, joining, binding and ending panes, and the daemon that watches them.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use paneward_engine::{AgentKind, Command, HolderId, PaneName, Refusal};
use paneward_live::attach::{self, AttachEnd};
use paneward_live::client::{self, Client, StoppedProcess};
use paneward_live::holder::{self, Spec};
use paneward_live::protocol::{Call, Reply};
use paneward_live::restore::Resume;
use paneward_live::stores::{self, Scope};
use paneward_live::tmux::TmuxLocation;
use paneward_live::transcripts::{self, TranscriptEditor};
use paneward_live::{Error, StateDir, daemon};
use paneward_replay::text::{describe, describe_exit};
use paneward_support::text::{quote, safe};

use super::verdicts::list_variables;
use crate::cli::Program;
use crate::exit_code::{FINDING, OK};
use crate::output;

/// `close` gives up when no pane has ended for this long. A holder kills what a hang-up does not end well within it.
const ENDS_WITHIN: Duration = Duration::from_secs(10);

pub fn spec(Program { agent, mut command }: Program, attached: bool) -> Spec {
    if command.is_empty() {
        command.push(std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into()));
    }
    Spec { agent, attached, command }
}

pub fn run(state: &StateDir, name: Option<&str>, spec: Spec) -> Result<u8> {
    // A bad setting must stop this before the program starts.
    attach::detach_key()?;
    let (name, holder) = holder::start(state, name.map(Into::into), &spec)?;
    enter(state, &name, &holder, spec.attached)
}

fn enter(state: &StateDir, name: &PaneName, holder: &HolderId, attached: bool) -> Result<u8> {
    if attached {
        return join(state, name, holder);
    }
    writeln!(output::stdout(), "{}", safe(name.as_str()))?;
    Ok(OK)
}

pub fn resume(state: &StateDir, id: &str, name: Option<&str>, attached: bool) -> Result<u8> {
    attach::detach_key()?;
    let transcript = transcripts::locate(id, &Scope::default())?;
    let panes = client::status(state)?.panes;
    let editor = TranscriptEditor { state, panes: &panes, is_dry_run: false };
    editor.refuse_second_writer(&transcript)?;
    let described = transcript.clone().describe()?;
    let session = described.session().filter(|_| transcript.is_at_home()).ok_or_else(|| {
        Error::usage(format!("{id} is not in its agent's home"), "`paneward find` lists those that are")
    })?;
    let cwd = described.about.directory().unwrap_or(".".into());
    let resume = Resume::plan(state, &panes, transcript.agent, &session, &cwd)?;
    if !transcript.diagnose()?.is_healthy() {
        let operation = editor.repair(&transcript)?;
        let backup = operation.backups.first().ok_or_else(|| {
            Error::failed("it is damaged beyond repair", format!("see `paneward diagnose {}`", quote(id)))
        })?;
        output::warn(&format!("it was damaged, and has been repaired; the backup is {backup}"));
    }
    if !resume.missing_variables().is_empty() {
        output::warn(&format!(
            "it had variables that are not set here: {}",
            list_variables(resume.missing_variables())
        ));
    }
    let (name, holder) = resume.start(state, name.map(Into::into), attached)?;
    enter(state, &name, &holder, attached)
}

pub fn attach(state: &StateDir, name: &PaneName) -> Result<u8> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    if !pane.running {
        let hint = format!("`paneward restore {}` brings it back", quote(name.as_str()));
        bail!(Error::failed(format!("pane {name} is down: it {}", describe_exit(pane.exit)), hint));
    }
    if !io::stdin().is_terminal() {
        bail!(Error::usage("attach needs a terminal", "run it in one; over ssh, pass -t"));
    }
    match TmuxLocation::of(state, &pane.holder) {
        Some(tmux_location) => Ok(if tmux_location.visit()? { OK } else { FINDING }),
        None => join(state, name, &pane.holder),
    }
}

fn join(state: &StateDir, name: &PaneName, holder: &HolderId) -> Result<u8> {
    let (why, code) = match attach::attach(state, name, holder)? {
        AttachEnd::Exited(exit) => return Ok(u8::try_from(exit.status()).unwrap_or(FINDING)),
        AttachEnd::Detached => ("detached; `paneward attach {}` returns", OK),
        AttachEnd::TakenOver => ("attached elsewhere; `paneward attach {}` takes it back", OK),
        AttachEnd::HolderLost => ("the pane's holder died; see `paneward explain {}`", FINDING),
    };
    // The cursor may be anywhere among the program's output.
    let clear = if io::stderr().is_terminal() { "\r\n\x1b[J" } else { "" };
    let _ = writeln!(io::stderr(), "{clear}[{}]", why.replace("{}", &quote(name.as_str())));
    Ok(code)
}

pub fn close(state: &StateDir, names: &[String]) -> Result<u8> {
    let panes = client::status(state)?.panes;
    let holders: BTreeMap<PaneName, HolderId> = panes.into_iter().map(|pane| (pane.name, pane.holder)).collect();
    let mut open: Vec<PaneName> = names.iter().map(|name| name.as_str().into()).collect();
    open.sort();
    open.dedup();
    // A mistyped name closes nothing.
    if let Some(unknown) = open.iter().find(|name| !holders.contains_key(name)) {
        bail!(Error::from(Refusal::UnknownPane(unknown.clone())));
    }
    Client::ask(state, &Call::Close(open.clone()))?;

    let (mut code, mut last_progress) = (OK, Instant::now());
    while !open.is_empty() {
        let (_, reply) = Client::ask(state, &Call::AwaitClosed(open.clone()))?;
        let Reply::StillOpen(still_open) = reply else { bail!(client::unexpected(&reply)) };
        if still_open.len() < open.len() {
            (open, last_progress) = (still_open, Instant::now());
            continue;
        }
        open.clear();
        for name in still_open {
            if let Some(holder) = holders.get(&name).and_then(|holder| StoppedProcess::of_holder(state, holder)) {
                let hint = format!("{}, and the pane then closes", holder.hint());
                output::error(&format!("pane {name} has not ended: its holder is stopped"), &hint);
                code = FINDING;
            } else if last_progress.elapsed() > ENDS_WITHIN {
                let hint = "it is closed as soon as it ends; `paneward status --json` gives the pid of its program";
                output::error(&format!("pane {name} has not ended after 10 s"), hint);
                code = FINDING;
            } else {
                open.push(name);
            }
        }
    }
    Ok(code)
}

pub fn bind(state: &StateDir, name: &PaneName, id: &str) -> Result<u8> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    let home = pane.home.clone().filter(|_| pane.agent != AgentKind::Shell);
    let home = home.ok_or_else(|| Error::from(Refusal::NoAgent(name.clone())))?;
    let session = stores::find(&[(pane.agent, home)], id)?.session;
    let (_, reply) = Client::ask(state, &Call::Command(Command::Bind { pane: name.clone(), session }))?;
    let Reply::Decided { decisions, .. } = reply else { bail!(client::unexpected(&reply)) };
    for decision in decisions {
        let pane = decision.pane.unwrap_or_default();
        writeln!(output::stdout(), "{}: {}", safe(pane.as_str()), describe(&decision.what))?;
    }
    Ok(OK)
}

pub fn daemon(spawn: bool, detached: bool) -> Result<u8> {
    let result = if spawn {
        daemon::spawn().map(|report| output::note(format_args!("{report}")))
    } else {
        StateDir::from_environment().and_then(|state| daemon::run(&state, detached))
    };
    match result {
        Ok(()) => Ok(OK),
        Err(error) if spawn || detached => {
            client::StartFailure::new(&error).send_to_starter();
            Ok(FINDING)
        }
        Err(error) => Err(error.into()),
    }
}

pub fn stop(state: &StateDir) -> Result<u8> {
    let message =
        if client::stop(state)? { "The daemon has stopped. Agents keep running." } else { "No daemon is running." };
    output::note(format_args!("{message}"));
    Ok(OK)
}
