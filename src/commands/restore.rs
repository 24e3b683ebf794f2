//! `paneward restore`.

use std::io::Write;

use anyhow::{Result, bail};
use paneward_engine::{PaneName, What};
use paneward_live::restore::{self, Options, Restore, Step};
use paneward_live::{Error, StateDir, service};
use paneward_replay::text::{describe, describe_obstacle, next_step};
use paneward_support::text::{quote, safe};
use serde_json::{Value, json};

use super::verdicts::{self, Restored};
use crate::cli;
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BOLD, DIM};

pub fn run(state: &StateDir, options: &cli::Restore) -> Result<u8> {
    let names: Vec<PaneName> = options.names.iter().map(|name| name.as_str().into()).collect();
    let (is_dry_run, json) = (options.dry_run, options.format.json);
    if !options.command.is_empty() && names.len() != 1 {
        bail!(Error::usage("a command resumes one pane", "name just that one"));
    }
    let wanted = Options {
        names: names.clone(),
        is_dry_run,
        needs_secrets: !options.without_secrets,
        only_latest_outage: options.at_login,
        command: Some(options.command.clone()).filter(|command| !command.is_empty()),
        is_for_host: false,
    };
    let restore = Restore::plan(state, &wanted, &|reason| output::note(format_args!("{DIM}{}{DIM:#}", safe(reason))))?;
    restore.warnings.iter().for_each(|warning| output::warn(warning));
    if is_dry_run {
        return print_plan(&restore.plan, json);
    }
    for step in restore.plan.iter().filter(|step| !json && matches!(step.decision, What::RestorePlanned { .. })) {
        output::note(format_args!("{DIM}{}: {}{DIM:#}", safe(step.pane.as_str()), describe(&step.decision)));
    }
    let warnings = restore.carry_out(names.is_empty())?;

    let mut judgements = restore::review(state, Vec::new())?;
    judgements.retain(|judgement| names.is_empty() || names.contains(&judgement.before.name));
    let mut report = Vec::new();
    let done = Restored { steps: &restore.plan, warnings: &warnings };
    let code = verdicts::report(&mut report, &judgements, Some(done), json)?;
    output::stdout().write_all(&report)?;
    if options.at_login && (code != OK || !restore.plan.is_empty()) {
        service::leave_report(state, &String::from_utf8_lossy(&report))?;
    }
    Ok(code)
}

fn step_json(step: &Step) -> Value {
    let (argv, cwd) =
        step.launch.as_ref().map(|launch| (launch.command(), launch.cwd().to_string_lossy().into_owned())).unzip();
    let mut object = json!({"name": step.pane, "command": argv, "cwd": cwd, "tmux": step.is_in_tmux, "environment_missing": step.missing_variables});
    let details = match &step.decision {
        What::RestorePlanned { session, repair, cut_off, .. } => {
            json!({"action": if session.is_some() { "resume" } else { "start" }, "session": session, "repair": repair, "cut_off": cut_off})
        }
        What::RestoreHeld { obstacle, .. } => json!({"action": "hold", "reason": describe_obstacle(obstacle)}),
        _ => Value::Null,
    };
    details.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

fn print_plan(plan: &[Step], json: bool) -> Result<u8> {
    let ok = plan.iter().all(|step| matches!(step.decision, What::RestorePlanned { .. }));
    let mut out = output::stdout();
    if json {
        output::json(&json!({"ok": ok, "dry_run": true, "panes": plan.iter().map(step_json).collect::<Vec<_>>()}))?;
    } else if plan.is_empty() {
        writeln!(out, "No pane is down.")?;
    }
    for Step { pane, decision, launch, missing_variables, is_in_tmux } in plan.iter().filter(|_| !json) {
        let detail = match (decision, launch) {
            (What::RestoreHeld { obstacle, .. }, _) => next_step(pane, obstacle),
            (_, Some(launch)) => {
                let command = launch.command().iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
                format!(
                    "in {}{}: {command}",
                    quote(&launch.cwd().to_string_lossy()),
                    if *is_in_tmux { ", in tmux" } else { "" }
                )
            }
            _ => String::new(),
        };
        writeln!(out, "{BOLD}{}{BOLD:#}: {}\n    {detail}", safe(pane.as_str()), describe(decision))?;
        if !missing_variables.is_empty() && matches!(decision, What::RestorePlanned { .. }) {
            writeln!(out, "    without {}", verdicts::list_variables(missing_variables))?;
        }
    }
    Ok(if ok { OK } else { FINDING })
}
