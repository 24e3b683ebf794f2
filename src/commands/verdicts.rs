//! The report that `verify` and `restore` end with.

use std::io::Write;

use anyhow::Result;
use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Doubt, PaneName, SessionId, What};
use paneward_live::restore::Step;
use paneward_replay::text::{describe_reason_for, headline, write_verdicts};
use paneward_support::text::{safe, to_json};
use serde::Serialize;

use super::snapshots::suggest;
use crate::exit_code::{FINDING, OK};

/// A line for a person names no more variables than this.
const MAX_NAMED_VARIABLES: usize = 8;

/// What a restore has done.
#[derive(Clone, Copy, Default)]
pub struct Restored<'a> {
    pub steps: &'a [Step],
    pub warnings: &'a [String],
}

impl Restored<'_> {
    fn step(&self, pane: &PaneName) -> Option<&Step> {
        self.steps.iter().find(|step| step.pane == *pane)
    }
}

#[derive(Serialize)]
struct ReportJson<'a> {
    ok: bool,
    panes: Vec<PaneJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<&'a [String]>,
}

#[derive(Serialize)]
struct PaneJson<'a> {
    name: &'a PaneName,
    verdict: Verdict,
    inferred: bool,
    session: Option<&'a SessionId>,
    reason: Option<String>,
    unproven: Option<Doubt>,
    identity_only: bool,
    may_have_left: bool,
    cut_off: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    was_down: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment_missing: Option<&'a [String]>,
}

fn is_cut_off(step: &Step) -> bool {
    matches!(step.decision, What::RestorePlanned { cut_off: true, .. })
}

pub fn list_variables(names: &[String]) -> String {
    let shown = safe(&names[..names.len().min(MAX_NAMED_VARIABLES)].join(", ")).into_owned();
    match names.len().saturating_sub(MAX_NAMED_VARIABLES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn report(out: &mut dyn Write, judgements: &[Judgement], restored: Option<Restored>, json: bool) -> Result<u8> {
    let ok = judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok);
    if json {
        let panes = judgements.iter().map(|judgement| pane_json(judgement, restored.as_ref())).collect();
        writeln!(out, "{}", to_json(&ReportJson { ok, panes, warnings: restored.map(|it| it.warnings) }))?;
    } else if let Some(restored) = restored {
        write_restore(out, judgements, restored)?;
    } else {
        writeln!(out, "{}", headline(judgements))?;
        write_panes(out, judgements, judgements)?;
    }
    Ok(if ok { OK } else { FINDING })
}

fn pane_json<'a>(judgement: &'a Judgement, restored: Option<&'a Restored>) -> PaneJson<'a> {
    let before = &judgement.before;
    let step = restored.and_then(|restored| restored.step(&before.name));
    PaneJson {
        name: &before.name,
        verdict: judgement.verdict,
        inferred: judgement.is_inferred(),
        session: before.session.as_ref(),
        reason: describe_reason_for(judgement),
        unproven: judgement.doubt(),
        identity_only: judgement.is_identity_only(),
        may_have_left: before.may_have_left,
        cut_off: step.is_some_and(is_cut_off),
        was_down: restored.map(|_| step.is_some()),
        environment_missing: restored.map(|_| step.map_or(&[][..], |step| &step.missing_variables)),
    }
}

fn write_panes(out: &mut dyn Write, shown: &[Judgement], all: &[Judgement]) -> Result<()> {
    let snapshots = all.iter().flat_map(|judgement| judgement.after.iter().chain([&judgement.before]));
    let taken = snapshots.filter_map(|pane| pane.session.as_ref()).collect();
    Ok(write_verdicts(out, shown, &|pane| suggest(pane.agent, pane.home.as_ref(), &pane.cwd, &taken))?)
}

/// The summary counts the panes that this restore acted on. Others are listed only if something is wrong with them.
fn write_restore(out: &mut dyn Write, judgements: &[Judgement], restored: Restored) -> Result<()> {
    let (acted_on, mut others): (Vec<_>, Vec<_>) =
        judgements.iter().cloned().partition(|judgement| restored.step(&judgement.before.name).is_some());
    others.retain(|judgement| judgement.verdict != Verdict::Ok);

    let summary = if acted_on.is_empty() { "There was nothing to restore.".into() } else { headline(&acted_on) };
    match others.len() {
        0 => writeln!(out, "{summary}")?,
        _ if acted_on.is_empty() => writeln!(out, "No pane was restored, and not all are well.")?,
        1 => writeln!(out, "{summary} 1 other is not well.")?,
        count => writeln!(out, "{summary} {count} others are not well.")?,
    }
    write_panes(out, &acted_on, judgements)?;
    if !others.is_empty() && !acted_on.is_empty() {
        writeln!(out, "Left as they were:")?;
    }
    write_panes(out, &others, judgements)?;

    let cut_off: Vec<_> =
        restored.steps.iter().filter(|step| is_cut_off(step)).map(|step| safe(step.pane.as_str())).collect();
    if !cut_off.is_empty() {
        writeln!(out, "A turn was cut off, and is not submitted again, in: {}", cut_off.join(", "))?;
    }
    for step in restored.steps.iter().filter(|step| matches!(step.decision, What::RestorePlanned { .. })) {
        if !step.missing_variables.is_empty() {
            let names = list_variables(&step.missing_variables);
            writeln!(out, "{} had variables that are not set here: {names}", safe(step.pane.as_str()))?;
        }
    }
    for warning in restored.warnings {
        writeln!(out, "Warning: {}", safe(warning))?;
    }
    Ok(())
}
