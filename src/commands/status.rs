//! `paneward status`.

use std::io::{self, Write};

use paneward_engine::{AgentKind, Evidence, Outcome, PaneState, PaneView, Time};
use paneward_live::config::Config;
use paneward_live::protocol::Status;
use paneward_live::transcripts::context_of;
use paneward_live::{PaneStatus, StateDir, client, replies, restore, service};
use paneward_replay::text::{describe_obstacle, next_step, short};
use paneward_support::text::{quote, safe};
use serde::Serialize;

use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BAD, BOLD, BUSY, DIM, GOOD, WARN};
use crate::output::{self, Cell, Table};
use crate::urgency::{Urgency, state_word};

#[derive(Serialize)]
struct StatusJson<'a> {
    daemon: DaemonJson<'a>,
    panes: Vec<PaneStatus>,
}

#[derive(Serialize)]
struct DaemonJson<'a> {
    pid: u32,
    journal_error: Option<&'a str>,
    warnings: &'a [String],
    copy_failures: &'a [String],
}

impl<'a> StatusJson<'a> {
    fn new(state: &StateDir, status: &'a Status) -> Self {
        let daemon = DaemonJson {
            pid: status.pid,
            journal_error: status.journal_error.as_deref(),
            warnings: &status.warnings,
            copy_failures: &status.copy_failures,
        };
        Self { daemon, panes: PaneStatus::of_all(state, &status.panes) }
    }
}

pub fn run(state: &StateDir, format: Format) -> Result<Exit> {
    let status = client::status(state)?;
    if format.json {
        output::json(&StatusJson::new(state, &status))?;
        return Ok(Exit::Ok);
    }

    let mut out = output::stdout();
    write_panes(&mut out, &status)?;
    for pane in status.panes.iter().filter(|pane| pane.state == PaneState::Idle) {
        if let Some(error) = replies::latest_error(state, pane) {
            writeln!(out, "{} failed: {}", safe(pane.name.as_str()), safe(&error))?;
        }
    }
    if let Some((headline, age)) = service::recent_report(state) {
        let report = state.login_report();
        writeln!(out, "At login, {}: {} See {}", output::ago(age), safe(&headline), safe(report.as_str()))?;
    }
    for warning in warnings(state, &status) {
        writeln!(out, "{WARN}Warning:{WARN:#} {}", safe(&warning))?;
    }
    Ok(Exit::Ok)
}

/// Prints a line such as "2 busy · 1 needs you".
pub fn line(state: &StateDir) -> Result<Exit> {
    let panes = client::status(state)?.panes;
    let count = |is_counted: fn(Urgency) -> bool| panes.iter().map(Urgency::of).filter(|&it| is_counted(it)).count();
    let waiting = count(Urgency::awaits_user);
    let mut counts = vec![
        (count(|urgency| matches!(urgency, Urgency::Busy | Urgency::Background)), "busy"),
        (waiting, if waiting == 1 { "needs you" } else { "need you" }),
        (count(|urgency| urgency == Urgency::InTrouble), "in trouble"),
        (count(|urgency| urgency == Urgency::Down), "down"),
    ];
    counts.retain(|&(count, _words)| count > 0);
    if counts.is_empty() && !panes.is_empty() {
        counts.push((panes.len(), "idle"));
    }
    let parts: Vec<String> = counts.iter().map(|(count, words)| format!("{count} {words}")).collect();
    writeln!(output::plain_stdout(), "{}", parts.join(" · "))?;
    Ok(Exit::Ok)
}

fn write_panes(out: &mut impl Write, status: &Status) -> io::Result<()> {
    if status.panes.is_empty() {
        return writeln!(out, "No panes. Start one with `paneward run -- claude`.");
    }
    let mut table = Table::new(["NAME", "AGENT", "STATE", "TURNS", "CONTEXT", "SESSION", "EVIDENCE", "DIRECTORY"]);
    for pane in &status.panes {
        table.push([
            Cell::styled(&pane.name, BOLD),
            Cell::plain(pane.agent),
            state_cell(pane, status.now),
            Cell::plain(pane.turns),
            Cell::or_dash(context_of(pane).map(output::context)),
            session_cell(pane),
            evidence_cell(pane.evidence),
            Cell::plain(output::directory(&pane.cwd)),
        ]);
    }
    table.write(out)?;

    let down = status.panes.iter().filter(|pane| pane.state == PaneState::Down).count();
    match down {
        0 => Ok(()),
        1 => writeln!(out, "1 pane is waiting to be restored: run `paneward restore`."),
        _ => writeln!(out, "{down} panes are waiting to be restored: run `paneward restore`."),
    }
}

fn state_cell(pane: &PaneView, now: Time) -> Cell {
    if pane.is_parked {
        return Cell::styled("parked", DIM);
    }
    let style = match pane.state {
        PaneState::Idle if pane.background == Some(true) => BUSY,
        PaneState::Idle if pane.last_outcome() == Some(Outcome::Failed) => BAD,
        PaneState::Idle => GOOD,
        PaneState::Busy => BUSY,
        PaneState::Blocked => WARN,
        PaneState::Down => BAD,
    };
    match pane.turn_since {
        Some(since) => Cell::styled(format!("{} {}", pane.state.name(), output::span(now - since)), style),
        None => Cell::styled(state_word(pane), style),
    }
}

fn session_cell(pane: &PaneView) -> Cell {
    match &pane.session {
        Some(session) => Cell::plain(short(session)),
        None if pane.agent == AgentKind::Shell || pane.untouched => Cell::styled("-", DIM),
        None => Cell::styled("unknown", WARN),
    }
}

fn evidence_cell(evidence: Option<Evidence>) -> Cell {
    match evidence {
        Some(evidence) if evidence.is_inferred() => Cell::styled(format!("{} (inferred)", evidence.name()), WARN),
        Some(evidence) => Cell::plain(evidence.name()),
        None => Cell::styled("-", DIM),
    }
}

fn warnings(state: &StateDir, status: &Status) -> Vec<String> {
    let mut warnings = Vec::new();
    for pane in &status.panes {
        warnings.extend(pane_warning(state, pane));
    }
    for pane in &status.panes {
        for conflict in &pane.conflicts {
            // Both panes have the conflict, and it is told once.
            if conflict.pane < conflict.with {
                warnings.push(format!(
                    "write conflict: {} and {} both wrote {}",
                    conflict.pane, conflict.with, conflict.path
                ));
            }
        }
    }
    if let Some(error) = &status.journal_error {
        warnings.push(format!("the run is not being recorded: {error}"));
    }
    if let Err(error) = Config::load() {
        warnings.push(error.to_string());
    }
    warnings.extend_from_slice(&status.copy_failures);
    warnings.extend_from_slice(&status.warnings);
    warnings
}

/// The most pressing thing that is wrong with the pane.
fn pane_warning(state: &StateDir, pane: &PaneView) -> Option<String> {
    let name = &pane.name;
    if let Some(obstacle) = &pane.obstacle {
        return Some(format!(
            "{name} did not come back: {}; {}",
            describe_obstacle(obstacle),
            next_step(name, obstacle)
        ));
    }
    let trouble = if let Some(reason) = &pane.signal_lost {
        format!("has lost its signal: {reason}")
    } else if let Some(other) = &pane.shares_with {
        format!("has the conversation of {other} open too")
    } else if pane.state == PaneState::Idle {
        restore::forecast(state, pane)?.sentence()
    } else {
        // A pane in its first turn has no known session for 2 s, and nothing to resume until that turn ends.
        return None;
    };
    Some(format!("{name} {trouble}; see `paneward explain {}`", quote(name.as_str())))
}
