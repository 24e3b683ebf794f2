//! `paneward restore`.

use std::io::{self, Write};

use paneward_engine::{DecisionKind, PaneName, SessionId};
use paneward_live::restore::{Options, Restore, Step, WaitingFor};
use paneward_live::{StateDir, service};
use paneward_replay::text::{describe, describe_obstacle, next_step};
use paneward_support::text::{count, quote, safe};
use serde::Serialize;

use super::verdicts;
use crate::cli::{self, Format};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM};
use crate::output::{self, Console};

#[derive(Serialize)]
struct PlanJson<'a> {
    ok: bool,
    dry_run: bool,
    panes: Vec<StepJson<'a>>,
}

#[derive(Serialize)]
struct StepJson<'a> {
    name: &'a PaneName,
    command: Option<Vec<String>>,
    cwd: Option<String>,
    tmux: bool,
    recovered: u64,
    environment_missing: &'a [String],
    #[serde(flatten)]
    action: Option<ActionJson<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ActionJson<'a> {
    Launch { action: &'static str, session: Option<&'a SessionId>, repair: bool, cut_off: bool },
    Hold { action: &'static str, reason: String },
}

impl<'a> StepJson<'a> {
    fn new(step: &'a Step) -> Self {
        let action = match &step.decision {
            DecisionKind::RestorePlanned { session, repair, cut_off, .. } => Some(ActionJson::Launch {
                action: if session.is_some() { "resume" } else { "start" },
                session: session.as_ref(),
                repair: *repair,
                cut_off: *cut_off,
            }),
            DecisionKind::RestoreHeld { obstacle, .. } => {
                Some(ActionJson::Hold { action: "hold", reason: describe_obstacle(obstacle) })
            }
            _ => None,
        };
        Self {
            name: &step.pane,
            command: step.launch.as_ref().map(|launch| launch.command()),
            cwd: step.launch.as_ref().map(|launch| launch.cwd().to_string_lossy().into_owned()),
            tmux: step.is_in_tmux,
            recovered: step.from_copy,
            environment_missing: &step.missing_variables,
            action,
        }
    }
}

pub fn run(state: &StateDir, arguments: &cli::Restore, console: &mut Console) -> Result<Exit> {
    let options = Options {
        names: arguments.names.iter().map(|name| name.as_str().into()).collect(),
        is_dry_run: arguments.dry_run,
        needs_secrets: !arguments.without_secrets,
        only_latest_outage: arguments.at_login,
        command: if arguments.command.is_empty() { None } else { Some(arguments.command.clone()) },
        directory: arguments.cwd.clone(),
        is_for_host: false,
    };
    let restore = Restore::plan(state, &options, &mut |waiting_for| {
        console.note(&format!("{DIM}{}{DIM:#}", safe(&describe_wait(&waiting_for))));
    })?;
    for warning in &restore.warnings {
        console.warn(warning);
    }
    if arguments.dry_run {
        return print_plan(console.out, &restore.steps, arguments.format);
    }

    for step in &restore.steps {
        if step.is_planned() && !arguments.format.json {
            console.note(&format!("{DIM}{}: {}{DIM:#}", safe(step.pane.as_str()), describe(&step.decision)));
        }
    }
    let restored = restore.carry_out()?;
    let mut report = Vec::new();
    let exit = verdicts::report_restore(&mut report, &restore.steps, &restored, arguments.format)?;
    console.out.write_all(&report)?;

    let has_news = exit != Exit::Ok || !restore.steps.is_empty();
    if arguments.at_login && has_news {
        service::leave_report(state, &String::from_utf8_lossy(&report))?;
    }
    Ok(exit)
}

pub(super) fn describe_wait(waiting_for: &WaitingFor) -> String {
    match waiting_for {
        WaitingFor::OtherRestore { lock } => format!("Waiting for another restore, whose pid is in {lock}."),
        WaitingFor::Host { pane } => format!("Waiting for the host that was told to resume {pane}."),
    }
}

fn print_plan(out: &mut dyn Write, steps: &[Step], format: Format) -> Result<Exit> {
    let ok = steps.iter().all(Step::is_planned);
    if format.json {
        output::sorted_json(&PlanJson { ok, dry_run: true, panes: steps.iter().map(StepJson::new).collect() })?;
    } else if steps.is_empty() {
        writeln!(out, "No pane is down.")?;
    } else {
        for step in steps {
            write_step(out, step)?;
        }
    }
    Ok(Exit::ok_if(ok))
}

fn write_step(out: &mut dyn Write, step: &Step) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}: {}", safe(step.pane.as_str()), describe(&step.decision))?;
    writeln!(out, "    {}", step_detail(step))?;
    if step.is_planned() && step.from_copy > 0 {
        writeln!(out, "    with {} from paneward's copy", count(step.from_copy, "message"))?;
    }
    if step.is_planned() && !step.missing_variables.is_empty() {
        writeln!(out, "    without {}", output::variable_names(&step.missing_variables))?;
    }
    Ok(())
}

/// What to do about a pane that is held, or how a pane would be launched.
fn step_detail(step: &Step) -> String {
    if let DecisionKind::RestoreHeld { obstacle, .. } = &step.decision {
        return next_step(&step.pane, obstacle);
    }
    let Some(launch) = &step.launch else { return String::new() };
    let directory = quote(&launch.cwd().to_string_lossy());
    let in_tmux = if step.is_in_tmux { ", in tmux" } else { "" };
    format!("in {directory}{in_tmux}: {}", output::shell_command(&launch.command()))
}
