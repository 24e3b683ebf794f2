//! `paneward explain`.

use std::io::{self, Write};

use paneward_engine::{AgentKind, PaneName, PaneState, PaneView, Time};
use paneward_live::{StateDir, client, panes, restore};
use paneward_replay::text::{describe, describe_evidence, describe_exit, describe_obstacle, relaunch_command};
use paneward_support::text::{count, quote, safe};

use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM};
use crate::output::{Console, ago};

const SHOWN_DECISIONS: usize = 10;

pub fn run(state: &StateDir, name: &PaneName, console: &mut Console) -> Result<Exit> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    let now = status.now;
    write_section(console.out, "Pane", &[format!("{name} runs {} in {}.", pane.agent, pane.cwd)])?;
    write_section(console.out, "Conversation", &session_section(state, pane, now))?;
    write_section(console.out, "State", &state_section(pane, now))?;

    let recent = panes::recent_decisions(state, name, SHOWN_DECISIONS)?;
    for fault in &recent.faults {
        console.warn(fault);
    }
    writeln!(console.out, "{BOLD}Latest decisions{BOLD:#}")?;
    for decision in &recent.decisions {
        writeln!(console.out, "  {DIM}{:>8}{DIM:#}  {}", ago(now - decision.at), describe(&decision.kind))?;
    }
    Ok(Exit::Ok)
}

fn write_section(out: &mut dyn Write, title: &str, lines: &[String]) -> io::Result<()> {
    writeln!(out, "{BOLD}{title}{BOLD:#}")?;
    for line in lines {
        writeln!(out, "  {}", safe(line))?;
    }
    Ok(())
}

fn session_section(state: &StateDir, pane: &PaneView, now: Time) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(session) = &pane.session
        && let Some(evidence) = pane.evidence
        && let Some(bound_at) = pane.bound_at
    {
        lines.push(format!("{session}, bound {}.", ago(now - bound_at)));
        lines.push(format!("Evidence `{}`: {}.", evidence.name(), describe_evidence(evidence)));
        if evidence.is_inferred() {
            lines.push("That is an inference, which a later turn will confirm or withdraw.".into());
        }
    } else {
        lines.extend(why_no_session(pane));
    }
    if pane.untouched {
        lines.push("No prompt has been submitted yet, so there is nothing to lose.".into());
    }
    if let Some(risk) = restore::forecast(state, pane) {
        lines.push(format!("It {}.", risk.sentence()));
    }
    lines
}

fn why_no_session(pane: &PaneView) -> Vec<String> {
    let bind_command = format!("paneward bind {}", quote(pane.name.as_str()));
    let mut lines = Vec::new();
    if pane.agent == AgentKind::Shell {
        lines.push("None: no agent runs here. One that you start in this pane will be noticed.".into());
    } else if let Some(other) = &pane.shares_with {
        lines.push(format!("That of pane {other}, which has it open too. Two writers can lose history: quit one."));
    } else if !pane.ambiguous.is_empty() {
        lines.push(
            "Unknown: the evidence fits more than one pane or conversation. A later turn will tell, or you can:".into(),
        );
        for session in &pane.ambiguous {
            lines.push(format!("  {bind_command} {}", session.as_str()));
        }
    } else if let Some(session) = &pane.resumes {
        lines.push(format!("Unknown. It was {session}, which a restore brings back until another is shown."));
    } else if !pane.untouched {
        lines.push(format!("Unknown: no log has shown what was submitted here. If you know it: {bind_command} ID"));
    }
    lines
}

fn state_section(pane: &PaneView, now: Time) -> Vec<String> {
    let mut lines = vec![describe_state(pane, now)];
    if pane.state == PaneState::Down
        && let Some(command) = command_to_relaunch(pane)
    {
        lines.push(format!("`paneward restore` brings it back. By hand: {command}"));
    }
    if let Some(obstacle) = &pane.obstacle {
        lines.push(format!("The latest restore failed: {}.", describe_obstacle(obstacle)));
    }
    lines.push(format!("{} ended while it was tracked.", count(pane.turns, "turn")));
    if let Some(reason) = &pane.signal_lost {
        lines.push(format!("Turns cannot be followed: {reason}."));
    }
    if let Some(log) = &pane.log
        && log.malformed > 0
    {
        lines.push(format!("Skipped {} in its log.", count(log.malformed, "malformed line")));
    }
    lines
}

fn describe_state(pane: &PaneView, now: Time) -> String {
    match pane.state {
        PaneState::Down => format!("Down: it {}.", describe_exit(pane.exit)),
        PaneState::Blocked if pane.turn_since.is_some() => {
            "Blocked: the agent reports that it is waiting for you in mid-turn.".into()
        }
        PaneState::Blocked if pane.activity.is_some() => "Blocked: the agent reports that a dialog is open.".into(),
        PaneState::Blocked => {
            "Blocked: the agent has put up its interface and is not ready, as at a trust or login dialog.".into()
        }
        PaneState::Busy => match pane.turn_since {
            Some(since) => format!("Busy: its log shows a turn that began {}, and no end.", ago(now - since)),
            None => "Busy for now: Enter was just pressed, and no log has shown a turn yet.".into(),
        },
        PaneState::Idle if pane.is_parked => "Parked: `wake`, `attach`, `send` or a key in the pane resumes it.".into(),
        PaneState::Idle => "Idle: no turn is known to be open.".into(),
    }
}

/// `None` if the pane had a session that is unknown, since any command would then start without its history.
fn command_to_relaunch(pane: &PaneView) -> Option<String> {
    let needs_no_session = pane.untouched || pane.agent == AgentKind::Shell;
    if pane.resumes.is_none() && !needs_no_session {
        return None;
    }
    relaunch_command(&pane.name, pane.agent, &pane.cwd, pane.resumes.as_ref())
}
