//! `paneward status`.

use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use paneward_engine::links::Conflict;
use paneward_engine::{AgentKind, Evidence, Location, PaneName, PaneState, PaneView, SessionId, Time};
use paneward_live::config::Config;
use paneward_live::protocol::Status;
use paneward_live::{StateDir, client, restore, service};
use paneward_replay::text::{describe_obstacle, next_step, short};
use paneward_support::text::{quote, safe};
use serde::Serialize;

use crate::exit_code::OK;
use crate::output::{self, BAD, BOLD, BUSY, DIM, GOOD, PLAIN, WARN};

#[derive(Serialize)]
struct StatusJson<'a> {
    daemon: DaemonJson<'a>,
    panes: Vec<PaneJson<'a>>,
}

#[derive(Serialize)]
struct DaemonJson<'a> {
    pid: u32,
    journal_error: Option<&'a str>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct PaneJson<'a> {
    name: &'a PaneName,
    agent: AgentKind,
    cwd: &'a Location,
    running: bool,
    pid: Option<u32>,
    state: PaneState,
    session: Option<&'a SessionId>,
    evidence: Option<Evidence>,
    inferred: bool,
    unread: bool,
    turns: u64,
    signal_lost: Option<&'a str>,
    not_restored: Option<String>,
    conflicts: &'a [Conflict],
}

impl<'a> From<&'a PaneView> for PaneJson<'a> {
    fn from(pane: &'a PaneView) -> Self {
        Self {
            name: &pane.name,
            agent: pane.agent,
            cwd: &pane.cwd,
            running: pane.running,
            pid: pane.pid,
            state: pane.state,
            session: pane.session.as_ref(),
            evidence: pane.evidence,
            inferred: pane.evidence.is_some_and(Evidence::is_inferred),
            unread: pane.is_unread,
            turns: pane.turns,
            signal_lost: pane.signal_lost.as_deref(),
            conflicts: &pane.conflicts,
            not_restored: pane.obstacle.as_ref().map(describe_obstacle),
        }
    }
}

pub fn run(state: &StateDir, json: bool) -> Result<u8> {
    let Status { pid, now, journal_error, warnings, panes } = &client::status(state)?;
    if json {
        let daemon = DaemonJson { pid: *pid, journal_error: journal_error.as_deref(), warnings };
        output::json(&StatusJson { daemon, panes: panes.iter().map(Into::into).collect() })?;
        return Ok(OK);
    }
    let mut out = output::stdout();
    if panes.is_empty() {
        writeln!(out, "No panes. Start one with `paneward run -- claude`.")?;
    } else {
        let header = ["NAME", "AGENT", "STATE", "TURNS", "SESSION", "EVIDENCE", "DIRECTORY"];
        output::table(&mut out, &header, panes.iter().map(|pane| row(pane, *now)).collect())?;
    }
    let down = panes.iter().filter(|pane| !pane.running).count();
    if down > 0 {
        writeln!(
            out,
            "{} waiting to be restored: run `paneward restore`.",
            if down == 1 { "1 pane is".into() } else { format!("{down} panes are") }
        )?;
    }
    if let Some((headline, age)) = service::recent_report(state) {
        writeln!(
            out,
            "At login, {}: {} See {}",
            output::ago(age),
            safe(&headline),
            safe(state.login_report().as_str())
        )?;
    }
    let journal = journal_error.iter().map(|error| format!("the run is not being recorded: {error}"));
    let conflicts = panes.iter().flat_map(|pane| &pane.conflicts).filter(|it| it.pane < it.with);
    let conflicts = conflicts.map(|it| format!("write conflict: {} and {} both wrote {}", it.pane, it.with, it.path));
    for warning in panes
        .iter()
        .filter_map(|pane| trouble(state, pane))
        .chain(conflicts)
        .chain(journal)
        .chain(Config::load().err().map(|error| error.to_string()))
        .chain(warnings.iter().cloned())
    {
        writeln!(out, "{WARN}Warning:{WARN:#} {}", safe(&warning))?;
    }
    Ok(OK)
}

fn row(pane: &PaneView, now: Time) -> Vec<(String, Style)> {
    let style = match pane.state {
        PaneState::Idle => GOOD,
        PaneState::Busy => BUSY,
        PaneState::Blocked => WARN,
        PaneState::Down => BAD,
    };
    let elapsed = pane.turn_since.map(|since| format!(" {}", output::span(now - since))).unwrap_or_default();
    let session = match &pane.session {
        Some(session) => (short(session), PLAIN),
        None if pane.agent == AgentKind::Shell || pane.untouched => ("-".into(), DIM),
        None => ("unknown".into(), WARN),
    };
    let evidence = match pane.evidence {
        Some(evidence) if evidence.is_inferred() => (format!("{} (inferred)", evidence.name()), WARN),
        Some(evidence) => (evidence.name().into(), PLAIN),
        None => ("-".into(), DIM),
    };
    vec![
        (pane.name.to_string(), BOLD),
        (pane.agent.to_string(), PLAIN),
        (format!("{}{elapsed}", pane.state.name()), style),
        (pane.turns.to_string(), PLAIN),
        session,
        evidence,
        (output::directory(&pane.cwd), PLAIN),
    ]
}

fn trouble(state: &StateDir, pane: &PaneView) -> Option<String> {
    if let Some(obstacle) = &pane.obstacle {
        return Some(format!(
            "{} did not come back: {}; {}",
            pane.name,
            describe_obstacle(obstacle),
            next_step(&pane.name, obstacle)
        ));
    }
    let trouble = match (&pane.signal_lost, &pane.shares_with, restore::forecast(state, pane)) {
        (Some(reason), ..) => format!("has lost its signal: {reason}"),
        (_, Some(other), _) => format!("has the conversation of {other} open too"),
        // A first turn has no identity for 2 s, and nothing to resume until it ends.
        (.., Some(risk)) if pane.state == PaneState::Idle => risk.sentence(),
        _ => return None,
    };
    Some(format!("{} {trouble}; see `paneward explain {}`", pane.name, quote(pane.name.as_str())))
}
