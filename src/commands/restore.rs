//! `paneward restore`.

use std::io::Write;

use anyhow::Result;
use paneward_engine::{PaneName, What};
use paneward_live::restore::{self, Options, Restore, Step};
use paneward_live::{StateDir, service};
use paneward_replay::words::{describe, describe_obstacle, next_step, quote, safe};
use serde_json::{Value, json};

use super::{FINDING, OK, snapshots};
use crate::cli;
use crate::output::{self, BOLD, DIM};

pub fn run(state: &StateDir, options: &cli::Restore) -> Result<u8> {
    let names: Vec<PaneName> = options.names.iter().map(|name| name.as_str().into()).collect();
    let (is_dry_run, json) = (options.dry_run, options.format.json);
    let wanted = Options {
        names: names.clone(),
        is_dry_run,
        needs_secrets: !options.without_secrets,
        only_latest_outage: options.at_login,
    };
    let restore = Restore::plan(state, &wanted)?;
    if is_dry_run {
        return print_plan(&restore.plan, json);
    }
    if !json {
        let planned = restore.plan.iter().filter(|step| matches!(step.decision, What::RestorePlanned { .. }));
        planned.for_each(|step| {
            output::note(format_args!("{DIM}{}: {}{DIM:#}", safe(step.pane.as_str()), describe(&step.decision)))
        });
    }
    restore.carry_out(names.is_empty())?;

    let was_cut_off = |step: &&Step| matches!(step.decision, What::RestorePlanned { cut_off: true, .. });
    let cut_off: Vec<_> = restore.plan.iter().filter(was_cut_off).map(|step| &step.pane).collect();
    let mut judgements = restore::review(state, Vec::new())?;
    let is_asked_for = |name: &PaneName| {
        if options.at_login {
            restore.plan.iter().any(|step| step.pane == *name)
        } else {
            names.is_empty() || names.contains(name)
        }
    };
    judgements.retain(|judgement| is_asked_for(&judgement.before.name));
    let mut report = Vec::new();
    let code = snapshots::report(&mut report, &judgements, &cut_off, json)?;
    output::stdout().write_all(&report)?;
    if options.at_login && !judgements.is_empty() {
        service::leave_report(state, &String::from_utf8_lossy(&report))?;
    }
    Ok(code)
}

fn step_json(step: &Step) -> Value {
    let (argv, cwd) = step.launch.as_ref().map(|launch| (launch.argv(), &launch.cwd)).unzip();
    let mut object = json!({"name": step.pane, "command": argv, "cwd": cwd, "tmux": step.is_in_tmux});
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
    for Step { pane, decision, launch, is_in_tmux } in plan.iter().filter(|_| !json) {
        let detail = match (decision, launch) {
            (What::RestoreHeld { obstacle, .. }, _) => next_step(pane, obstacle),
            (_, Some(launch)) => {
                let command = launch.argv().iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
                format!("in {}{}: {command}", quote(launch.cwd.as_str()), if *is_in_tmux { ", in tmux" } else { "" })
            }
            _ => String::new(),
        };
        writeln!(out, "{BOLD}{}{BOLD:#}: {}\n    {detail}", safe(pane.as_str()), describe(decision))?;
    }
    Ok(if ok { OK } else { FINDING })
}
