//! The reports that `verify` and `restore` end with.

use std::io::{self, Write};

use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Doubt, PaneName, SessionId};
use paneward_live::restore::{Restored, Step};
use paneward_live::suggestions::Suggester;
use paneward_replay::text::{describe_reason_for, headline, write_verdicts};
use paneward_support::text::{safe, to_json};
use serde::Serialize;

use crate::cli::Format;
use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
struct ReportJson<'a> {
    ok: bool,
    panes: Vec<PaneJson<'a>>,
    /// Only a restore has this key.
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
    /// Only a restore has this key and the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    was_down: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment_missing: Option<&'a [String]>,
}

impl<'a> PaneJson<'a> {
    fn verified(judgement: &'a Judgement) -> Self {
        Self {
            name: &judgement.before.name,
            verdict: judgement.verdict,
            inferred: judgement.is_inferred(),
            session: judgement.before.session.as_ref(),
            reason: describe_reason_for(judgement),
            unproven: judgement.doubt(),
            identity_only: judgement.is_identity_only(),
            may_have_left: judgement.before.may_have_left,
            cut_off: false,
            was_down: None,
            environment_missing: None,
        }
    }

    fn restored(judgement: &'a Judgement, steps: &'a [Step]) -> Self {
        let verified = Self::verified(judgement);
        match step_for(judgement, steps) {
            Some(step) => Self {
                cut_off: step.is_cut_off(),
                was_down: Some(true),
                environment_missing: Some(&step.missing_variables),
                ..verified
            },
            None => Self { was_down: Some(false), environment_missing: Some(&[]), ..verified },
        }
    }
}

pub(super) fn report_verification(out: &mut dyn Write, judgements: &[Judgement], format: Format) -> io::Result<Exit> {
    let ok = are_all_ok(judgements);
    if format.json {
        let panes = judgements.iter().map(PaneJson::verified).collect();
        writeln!(out, "{}", to_json(&ReportJson { ok, panes, warnings: None }))?;
    } else {
        writeln!(out, "{}", headline(judgements))?;
        write_panes(out, judgements, &Suggester::for_judgements(judgements))?;
    }
    Ok(Exit::ok_if(ok))
}

pub(super) fn report_restore(
    out: &mut dyn Write,
    steps: &[Step],
    restored: &Restored,
    format: Format,
) -> io::Result<Exit> {
    let Restored { judgements, warnings } = restored;
    let ok = are_all_ok(judgements);
    if format.json {
        let panes = judgements.iter().map(|judgement| PaneJson::restored(judgement, steps)).collect();
        writeln!(out, "{}", to_json(&ReportJson { ok, panes, warnings: Some(warnings) }))?;
    } else {
        write_restored_panes(out, steps, judgements)?;
        write_caveats(out, steps)?;
        for warning in warnings {
            writeln!(out, "Warning: {}", safe(warning))?;
        }
    }
    Ok(Exit::ok_if(ok))
}

fn are_all_ok(judgements: &[Judgement]) -> bool {
    judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok)
}

/// `None` if the restore did not act on the judged pane.
fn step_for<'a>(judgement: &Judgement, steps: &'a [Step]) -> Option<&'a Step> {
    steps.iter().find(|step| step.pane == judgement.before.name)
}

fn write_panes(out: &mut dyn Write, judgements: &[Judgement], suggester: &Suggester) -> io::Result<()> {
    write_verdicts(out, judgements, &|pane| suggester.suggest(pane.agent, pane.home.as_ref(), &pane.cwd))
}

/// The summary counts the panes that this restore acted on. Others are listed only if something is wrong with them.
fn write_restored_panes(out: &mut dyn Write, steps: &[Step], judgements: &[Judgement]) -> io::Result<()> {
    let mut acted_on = Vec::new();
    let mut unwell_others = Vec::new();
    for judgement in judgements {
        if step_for(judgement, steps).is_some() {
            acted_on.push(judgement.clone());
        } else if judgement.verdict != Verdict::Ok {
            unwell_others.push(judgement.clone());
        }
    }

    writeln!(out, "{}", restore_summary(&acted_on, unwell_others.len()))?;
    let suggester = Suggester::for_judgements(judgements);
    write_panes(out, &acted_on, &suggester)?;
    if !acted_on.is_empty() && !unwell_others.is_empty() {
        writeln!(out, "Left as they were:")?;
    }
    write_panes(out, &unwell_others, &suggester)
}

fn restore_summary(acted_on: &[Judgement], unwell_others: usize) -> String {
    match unwell_others {
        0 if acted_on.is_empty() => "There was nothing to restore.".into(),
        _ if acted_on.is_empty() => "No pane was restored, and not all are well.".into(),
        0 => headline(acted_on),
        1 => format!("{} 1 other is not well.", headline(acted_on)),
        _ => format!("{} {unwell_others} others are not well.", headline(acted_on)),
    }
}

/// What the user should know of a pane even if its verdict is `OK`.
fn write_caveats(out: &mut dyn Write, steps: &[Step]) -> io::Result<()> {
    let cut_off: Vec<_> = steps.iter().filter(|step| step.is_cut_off()).map(|step| safe(step.pane.as_str())).collect();
    if !cut_off.is_empty() {
        writeln!(out, "A turn was cut off, and is not submitted again, in: {}", cut_off.join(", "))?;
    }
    for step in steps {
        if step.is_planned() && !step.missing_variables.is_empty() {
            let names = output::variable_names(&step.missing_variables);
            writeln!(out, "{} had variables that are not set here: {names}", safe(step.pane.as_str()))?;
        }
    }
    Ok(())
}
