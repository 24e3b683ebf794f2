//! `paneward capture` and `paneward verify`.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use paneward_engine::verify::{self, PaneSnapshot, Snapshot, Verdict};
use paneward_engine::{Command, Decision, PaneName, SessionId, What};
use paneward_live::client::{self, Client};
use paneward_live::protocol::{Call, Reply};
use paneward_live::{Error, StateDir, stores};
use paneward_replay::snapshot;
use paneward_replay::words::{Suggestion, count, describe_gap, quote, safe, write_verdicts};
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
    let mut code = OK;
    for Decision { pane, what, .. } in decisions {
        if let (Some(pane), What::CaptureGap { gap }) = (pane, what) {
            let (style, label) = if allow_uncovered { (WARN, "Warning") } else { (BAD, "Coverage gap") };
            let (name, gap) = (quote(pane.as_str()), describe_gap(gap));
            writeln!(out, "{style}{label}:{style:#} {name} would not come back: {gap}; see `paneward explain {name}`")?;
            code = if allow_uncovered { OK } else { COVERAGE_GAP };
        }
    }
    Ok(code)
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
}

pub fn verify(before: &Utf8Path, after: Option<&Utf8Path>, json: bool) -> Result<u8> {
    let before = snapshot::read(before)?;
    let after = match after {
        Some(path) => snapshot::read(path)?,
        None => decide(&StateDir::from_environment()?, Command::Verify { before: before.clone() })?.1,
    };
    let judgements = verify::compare(&before, &after);
    let ok = judgements.iter().all(|judgement| judgement.verdict == Verdict::Ok);
    if json {
        let panes = judgements.iter();
        let panes =
            panes.map(|it| VerdictJson { name: &it.before.name, verdict: it.verdict, inferred: it.is_inferred() });
        output::json(&VerifyJson { ok, panes: panes.collect() })?;
    } else {
        let taken = before.panes.iter().chain(&after.panes).filter_map(|pane| pane.session.as_ref()).collect();
        write_verdicts(&mut output::stdout(), &judgements, &|pane| suggest(pane, &taken))?;
    }
    Ok(if ok { OK } else { FINDING })
}

/// The latest conversations of the pane's directory that no pane is known to hold.
fn suggest(pane: &PaneSnapshot, taken: &BTreeSet<&SessionId>) -> Vec<Suggestion> {
    let home = pane.home.clone().or_else(|| stores::own_home(pane.agent));
    let Some(home) = home else { return Vec::new() };
    let free = stores::resumable(pane.agent, &home, &pane.cwd).filter(|(session, _)| !taken.contains(session));
    free.take(MAX_SUGGESTIONS).map(|(session, active)| Suggestion { session, active }).collect()
}
