//! `paneward capture` and `paneward verify`.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use paneward_engine::verify::{self, Snapshot};
use paneward_engine::{AgentKind, Command, Decision, Location, SessionId};
use paneward_live::client::{self, Client};
use paneward_live::protocol::{Call, Reply};
use paneward_live::{Error, StateDir, restore, stores, tmux};
use paneward_replay::snapshot;
use paneward_replay::text::Suggestion;
use paneward_support::text::{count, quote, safe};

use super::verdicts;
use crate::exit_code::{COVERAGE_GAP, OK};
use crate::output::{self, BAD, WARN};

const MAX_SUGGESTIONS: usize = 3;

fn decide(state: &StateDir, command: Command) -> Result<(Vec<Decision>, Snapshot)> {
    match Client::ask(state, &Call::Command(command))?.1 {
        Reply::Decided { decisions, snapshot } => Ok((decisions, snapshot)),
        reply => bail!(client::unexpected(&reply)),
    }
}

pub fn capture(state: &StateDir, path: &Utf8Path, allow_uncovered: bool) -> Result<u8> {
    let (_, snapshot) = decide(state, Command::Capture)?;
    let panes = client::status(state)?.panes;
    snapshot::write(path, &snapshot).map_err(Error::Record)?;
    let mut out = output::stdout();
    writeln!(out, "Captured {} in {}.", count(snapshot.panes.len() as u64, "pane"), safe(path.as_str()))?;

    let mut gaps = Vec::new();
    for pane in &panes {
        if let Some(risk) = restore::forecast(state, pane) {
            let name = quote(pane.name.as_str());
            gaps.push(format!("{name} {}; see `paneward explain {name}`", safe(&risk.sentence())));
        }
    }
    for (agent, place) in tmux::unseen_agents(state, &panes) {
        gaps.push(format!(
            "{agent} runs in tmux at {}, out of view; run `paneward tmux adopt`, and do not pipe its output",
            safe(&place)
        ));
    }
    let (style, label) = if allow_uncovered { (WARN, "Warning") } else { (BAD, "Coverage gap") };
    gaps.iter().try_for_each(|gap| writeln!(out, "{style}{label}:{style:#} {gap}"))?;
    Ok(if gaps.is_empty() || allow_uncovered { OK } else { COVERAGE_GAP })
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
    verdicts::report(&mut output::stdout(), &judgements, None, json)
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
