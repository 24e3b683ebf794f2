//! `paneward run`, `resume`, `attach`, `rename` and `bind`.

use std::io::{self, IsTerminal, Write};

use camino::Utf8Path;
use paneward_engine::PaneName;
use paneward_engine::restore::Obstacle;
use paneward_live::StateDir;
use paneward_live::attach::{AttachEnd, AttachMode};
use paneward_live::holder::Spec;
use paneward_live::panes::{self, AttachError, Started, Visit};
use paneward_live::parking::wake_for_terminal;
use paneward_live::restore::{self, Reopened, ResumeError, ResumeNotice, ResumeRequest, Resumed, Shortfall};
use paneward_replay::text::{describe, describe_doubt, describe_obstacle};
use paneward_support::text::{count, quote, safe};

use crate::cli::{Format, Program, Sharing};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

pub fn run(
    state: &StateDir,
    name: Option<&str>,
    directory: Option<&Utf8Path>,
    program: Program,
    detach: bool,
) -> Result<Exit> {
    // Without the settings a custom agent would pass for a shell.
    if let Err(error) = paneward_live::config::Config::load() {
        output::warn(&format!("{error}; {}", error.hint()));
    }
    let spec = Spec { agent: program.agent, attached: !detach, command: program.command };
    let started = panes::start(state, name.map(PaneName::from), directory, spec)?;
    attach_or_print_name(state, &started, detach)
}

pub fn resume(
    state: &StateDir,
    id: &str,
    name: Option<&str>,
    directory: Option<&Utf8Path>,
    detach: bool,
) -> Result<Exit> {
    let request = ResumeRequest { id, name: name.map(PaneName::from), attached: !detach, directory };
    let Reopened { started, session, falls_short } =
        restore::resume(state, request, &mut print_resume_notice).map_err(with_resume_hint)?;
    // An attached user sees what becomes of the agent, and gets its exit code.
    if detach {
        report_resumed(&started.pane, restore::await_resumed(state, &started.pane, &session)?, id)?;
    }
    let exit = attach_or_print_name(state, &started, detach)?;
    Ok(if detach && falls_short { Exit::Finding } else { exit })
}

/// An agent that may yet come up is no failure, since its pane is open.
fn report_resumed(pane: &PaneName, resumed: Resumed, id: &str) -> Result<()> {
    let pane = quote(pane.as_str());
    let attach = format!("`paneward attach {pane}` shows it");
    match resumed {
        Resumed::Ready => {}
        Resumed::AtDialog => output::warn(&format!("it waits at a dialog; {attach}")),
        Resumed::NotReady => output::warn(&format!("{}; {attach}", describe_obstacle(&Obstacle::NotReady))),
        Resumed::Elsewhere => {
            return Err(Error::failed(format!("the agent in pane {pane} has not opened that conversation"), attach));
        }
        Resumed::Exited(exit) => {
            let hint = format!("`paneward close {pane}`, and then `paneward resume {}` shows its output", quote(id));
            return Err(Error::failed(describe_obstacle(&Obstacle::Exited(exit)), hint));
        }
    }
    Ok(())
}

fn attach_or_print_name(state: &StateDir, started: &Started, detach: bool) -> Result<Exit> {
    if detach {
        writeln!(output::stdout(), "{}", safe(started.pane.as_str()))?;
        return Ok(Exit::Ok);
    }
    let end = panes::visit(state, &started.pane, &started.holder, AttachMode::Shared, wake_for_terminal)?;
    Ok(report_attach_end(&started.pane, end))
}

fn print_resume_notice(notice: ResumeNotice) {
    let warning = match notice {
        ResumeNotice::Waiting(waiting_for) => {
            output::note(&safe(&super::restore::describe_wait(&waiting_for)));
            return;
        }
        ResumeNotice::Recovered { messages: 0 } => "some of its files were missing, and have come from the copy".into(),
        ResumeNotice::Recovered { messages } => format!("{} came from paneward's copy", count(messages, "message")),
        ResumeNotice::Diverged(session) => format!(
            "HISTORY LOST: its file lacks messages that paneward's copy has, and has others; once it is closed, \
             `paneward recover {}` prefers the copy",
            quote(session.as_str())
        ),
        ResumeNotice::Shortfall(Shortfall::Fewer { found, expected }) => {
            format!("HISTORY LOST: it is resumed with {found} of its {expected} messages")
        }
        ResumeNotice::Shortfall(Shortfall::Altered) => {
            "HISTORY LOST: it is resumed without some of the messages that it had in its last pane".into()
        }
        ResumeNotice::Shortfall(Shortfall::Unproven(doubt)) => format!("UNPROVEN: {}", describe_doubt(doubt)),
        ResumeNotice::DownPane(pane) => format!(
            "pane {pane} went down with this conversation, and stays down; `paneward close {}` forgets it",
            quote(pane.as_str())
        ),
        ResumeNotice::UnusableCopy(error) => error.to_string(),
        ResumeNotice::Repaired { backup } => format!("it was damaged, and has been repaired; the backup is {backup}"),
        ResumeNotice::MissingVariables(names) => {
            format!("it had variables that are not set here: {}", output::variable_names(&names))
        }
    };
    output::warn(&warning);
}

fn with_resume_hint(error: ResumeError) -> Error {
    match error {
        ResumeError::NotAtHome { .. } => Error::usage(&error, "`paneward find` lists those that are"),
        ResumeError::Unrepairable { ref id } => Error::failed(&error, format!("see `paneward diagnose {}`", quote(id))),
        ResumeError::Obstacle { ref obstacle, ref plain_command } => {
            let first_choice = match obstacle {
                Obstacle::MissingDirectory(_) => "put it back and try again, name its new place with --cwd DIR, or ",
                Obstacle::MissingProgram(_) => "put it on PATH and try again, or ",
                Obstacle::MissingSecrets(_) => "export it and try again, or ",
                _ => "",
            };
            let command = output::shell_command(plain_command);
            let hint = format!("{first_choice}give the command yourself, as in `paneward run -- {command}`");
            Error::failed(&error, hint)
        }
        ResumeError::DamagedLaunchRecord => Error::failed(&error, "start it with `paneward run`"),
        ResumeError::Other(error) => error.into(),
    }
}

pub fn attach(state: &StateDir, pane: &PaneName, sharing: Sharing) -> Result<Exit> {
    let mode = match sharing {
        Sharing { read_only: true, .. } => AttachMode::ReadOnly,
        Sharing { exclusive: true, .. } => AttachMode::Exclusive,
        _ => AttachMode::Shared,
    };
    let on_waking = || output::note(&format!("Waking {}.", safe(pane.as_str())));
    match panes::attach(state, pane, mode, wake_for_terminal, &on_waking) {
        Ok(Visit::Holder(end)) => Ok(report_attach_end(pane, end)),
        Ok(Visit::OutdatedHolder(end)) => {
            let exit = report_attach_end(pane, end);
            output::note("[an earlier release started this pane; restart it to get scrollback and several terminals]");
            Ok(exit)
        }
        Ok(Visit::Tmux { succeeded }) => Ok(Exit::ok_if(succeeded)),
        Err(error @ AttachError::Down { .. }) => {
            Err(Error::failed(error, format!("`paneward restore {}` brings it back", quote(pane.as_str()))))
        }
        Err(error @ AttachError::NoTerminal) => Err(Error::usage(error, "run it in one; over ssh, pass -t")),
        Err(AttachError::Other(error)) => Err(error.into()),
    }
}

fn report_attach_end(pane: &PaneName, end: AttachEnd) -> Exit {
    let pane = quote(pane.as_str());
    match end {
        AttachEnd::Exited(exit) => u8::try_from(exit.status()).map_or(Exit::Finding, Exit::Program),
        AttachEnd::Detached => {
            print_below_program(&format!("detached; `paneward attach {pane}` returns"));
            Exit::Ok
        }
        AttachEnd::TakenOver => {
            print_below_program(&format!("attached elsewhere; `paneward attach {pane}` returns"));
            Exit::Ok
        }
        AttachEnd::Closed => {
            print_below_program("the pane was closed");
            Exit::Ok
        }
        AttachEnd::HolderLost => {
            print_below_program(&format!("the pane's holder died; see `paneward explain {pane}`"));
            Exit::Finding
        }
    }
}

fn print_below_program(message: &str) {
    // The cursor may be anywhere in the program's output, so a new line is begun and the screen below it cleared.
    let clear = if io::stderr().is_terminal() { "\r\n\x1b[J" } else { "" };
    // The terminal may be gone, and the exit code then tells what there is to tell.
    let _ = writeln!(io::stderr(), "{clear}[{message}]");
}

pub fn rename(state: &StateDir, from: &PaneName, to: &PaneName) -> Result<Exit> {
    panes::rename(state, from, to)?;
    Ok(Exit::Ok)
}

pub fn bind(state: &StateDir, pane: &PaneName, id: &str, format: Format) -> Result<Exit> {
    for decision in panes::bind(state, pane, id)? {
        if format.json {
            output::json(&decision)?;
            continue;
        }
        // A decision may be about another pane, such as one that had the session until now.
        let affected = decision.pane.unwrap_or_default();
        writeln!(output::stdout(), "{}: {}", safe(affected.as_str()), describe(&decision.kind))?;
    }
    Ok(Exit::Ok)
}
