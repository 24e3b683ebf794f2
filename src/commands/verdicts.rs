//! The reports that `verify` and `restore` end with.

use std::io::{self, Write};

use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Doubt, PaneName, SessionId};
use paneward_live::StateDir;
use paneward_live::copies::Recovery;
use paneward_live::restore::{Restored, Step};
use paneward_live::suggestions::Suggester;
use paneward_replay::text::{describe_reason_for, headline, write_verdicts};
use paneward_support::text::{count, quote, safe, to_json};
use serde::Serialize;

use crate::cli::Format;
use crate::exit::Exit;
use crate::output;

const COPY_HAS_MORE: &str = "paneward's copy has messages that the agent's file lacks; to prefer the copy";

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
    /// The commands that bring back lost messages from the copy.
    recover: Option<String>,
    /// Only a restore has this key and the next two.
    #[serde(skip_serializing_if = "Option::is_none")]
    recovered: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    was_down: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment_missing: Option<&'a [String]>,
}

impl<'a> PaneJson<'a> {
    fn verified(judgement: &'a Judgement) -> Self {
        let recover = recover_command(judgement);
        let reason_to_recover = recover.as_ref().map(|command| format!("{COPY_HAS_MORE}: {command}"));
        Self {
            name: &judgement.before.name,
            verdict: judgement.verdict,
            inferred: judgement.is_inferred(),
            session: judgement.before.session.as_ref(),
            reason: describe_reason_for(judgement).or(reason_to_recover),
            recover,
            recovered: None,
            unproven: judgement.doubt(),
            identity_only: judgement.is_identity_only(),
            may_have_left: judgement.before.may_have_left,
            cut_off: false,
            was_down: None,
            environment_missing: None,
        }
    }

    fn restored(judgement: &'a Judgement, steps: &'a [Step], restored: &Restored) -> Self {
        let recovered = restored.recovered.get(&judgement.before.name).copied().unwrap_or(0);
        let verified = Self { recovered: Some(recovered), ..Self::verified(judgement) };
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
    let Restored { judgements, recovered, warnings } = restored;
    let ok = are_all_ok(judgements);
    if format.json {
        let panes = judgements.iter().map(|judgement| PaneJson::restored(judgement, steps, restored)).collect();
        writeln!(out, "{}", to_json(&ReportJson { ok, panes, warnings: Some(warnings) }))?;
    } else {
        write_restored_panes(out, steps, judgements)?;
        for (pane, &messages) in recovered.iter().filter(|(_, messages)| **messages > 0) {
            writeln!(out, "{} got {} back from paneward's copy.", safe(pane.as_str()), count(messages, "message"))?;
        }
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
    write_verdicts(out, judgements, &|pane| suggester.suggest(pane.agent, pane.home.as_ref(), &pane.cwd))?;
    for judgement in judgements {
        if let Some(command) = recover_command(judgement) {
            writeln!(out, "{}: {COPY_HAS_MORE}:\n      {command}", safe(judgement.before.name.as_str()))?;
        }
    }
    Ok(())
}

/// For a pane whose history is lost, if a copy has what its store lacks.
fn recover_command(judgement: &Judgement) -> Option<String> {
    let session = judgement.before.session.as_ref().filter(|_| judgement.verdict == Verdict::HistoryLost)?;
    let state = StateDir::from_environment().ok()?;
    if !Recovery::find(&state, session.as_str()).ok()??.has_more() {
        return None;
    }
    let (name, session) = (quote(judgement.before.name.as_str()), quote(session.as_str()));
    Some(format!("paneward close {name} && paneward recover {session} && paneward resume {session} --name {name}"))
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
