//! `paneward capture` and `paneward verify`.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use paneward_engine::verify::{self, Judgement, Snapshot, Verdict};
use paneward_engine::{AgentKind, Command, Decision, Location, PaneName, SessionId, What};
use paneward_live::client::{self, Client};
use paneward_live::protocol::{Call, Reply};
use paneward_live::{Error, StateDir, restore, stores, tmux};
use paneward_replay::snapshot;
use paneward_replay::words::{
    Suggestion, count, describe_gap, describe_obstacle, quote, safe, to_json, write_verdicts,
};
use serde::Serialize;

use super::{COVERAGE_GAP, FINDING, OK};
use crate::output::{self, BAD, WARN};

const MAX_SUGGESTIONS: usize = 3;

fn decide(state: &StateDir, command: Command) -> Result<(Vec<Decision>, Snapshot)> {
    match Client::ask(state, &Call::Command(command))?.1 {
        Reply::Decided { decisions, snapshot } => Ok((decisions, snapshot)),
        reply => bail!(client::unexpected(&reply)),
    }
}

pub fn capture(state: &StateDir, path: &Utf8Path, allow_uncovered: bool) -> Result<u8> {
    let (decisions, snapshot) = decide(state, Command::Capture)?;
    snapshot::write(path, &snapshot).map_err(Error::Record)?;
    let mut out = output::stdout();
    writeln!(out, "Captured {} in {}.", count(snapshot.panes.len() as u64, "pane"), safe(path.as_str()))?;
    let mut gaps = Vec::new();
    for Decision { pane, what, .. } in decisions {
        if let (Some(pane), What::CaptureGap { gap }) = (pane, what) {
            let (name, gap) = (quote(pane.as_str()), describe_gap(gap));
            gaps.push(format!("{name} would not come back: {gap}; see `paneward explain {name}`"));
        }
    }
    let unseen = tmux::unseen_agents(&client::known_panes(state)).into_iter();
    gaps.extend(unseen.map(|(agent, place)| {
        format!("{agent} runs in tmux at {}, out of view; run `paneward tmux adopt`", safe(&place))
    }));
    let (style, label) = if allow_uncovered { (WARN, "Warning") } else { (BAD, "Coverage gap") };
    gaps.iter().try_for_each(|gap| writeln!(out, "{style}{label}:{style:#} {gap}"))?;
    Ok(if gaps.is_empty() || allow_uncovered { OK } else { COVERAGE_GAP })
}

#[derive(Serialize)]
struct VerifyJson<'a> {
    ok: bool,
    panes: Vec<VerdictJson<'a>>,
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    name: &'a PaneName,
    verdict: Verdict,
    inferred: bool,
    session: Option<&'a SessionId>,
    reason: Option<String>,
    cut_off: bool,
}

pub fn verify(before: Option<&Utf8Path>, after: Option<&Utf8Path>, json: bool) -> Result<u8> {
    let judgements = match (before.map(snapshot::read).transpose()?, after) {
        (None, _) => restore::review(&StateDir::from_environment()?, Vec::new())?,
        (Some(before), Some(after)) => verify::compare(&before, &snapshot::read(after)?),
        (Some(before), None) => verify::compare(
            &before,
            &decide(&StateDir::from_environment()?, Command::Verify { before: before.clone() })?.1,
        ),
    };
    report(&mut output::stdout(), &judgements, &[], json)
}

/// `cut_off` names the panes whose last turn never ended.
pub fn report(out: &mut dyn Write, judgements: &[Judgement], cut_off: &[&PaneName], json: bool) -> Result<u8> {
    let ok = judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok);
    if json {
        let panes = judgements.iter().map(|it| VerdictJson {
            name: &it.before.name,
            verdict: it.verdict,
            inferred: it.is_inferred(),
            session: it.before.session.as_ref(),
            reason: it.obstacle.as_ref().filter(|_| it.verdict != Verdict::Ok).map(describe_obstacle),
            cut_off: cut_off.contains(&&it.before.name),
        });
        writeln!(out, "{}", to_json(&VerifyJson { ok, panes: panes.collect() }))?;
    } else {
        let panes = judgements.iter().flat_map(|it| it.after.iter().chain([&it.before]));
        let taken = panes.filter_map(|pane| pane.session.as_ref()).collect();
        writeln!(out, "{}", paneward_replay::words::headline(judgements))?;
        write_verdicts(out, judgements, &|pane| suggest(pane.agent, pane.home.as_ref(), &pane.cwd, &taken))?;
        if !cut_off.is_empty() {
            let names: Vec<_> = cut_off.iter().map(|name| safe(name.as_str())).collect();
            writeln!(out, "A turn was cut off, and is not submitted again, in: {}", names.join(", "))?;
        }
    }
    Ok(if ok { OK } else { FINDING })
}

/// The latest conversations of the pane's directory that no pane is known to hold.
pub fn suggest(
    agent: AgentKind,
    home: Option<&Location>,
    cwd: &Location,
    taken: &BTreeSet<&SessionId>,
) -> Vec<Suggestion> {
    let home = home.cloned().or_else(|| stores::own_home(agent));
    let Some(home) = home else { return Vec::new() };
    let free = stores::resumable(agent, &home, cwd).filter(|(session, _)| !taken.contains(session));
    free.take(MAX_SUGGESTIONS).map(|(session, active)| Suggestion { session, active }).collect()
}
