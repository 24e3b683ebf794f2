//! `paneward explain`.

use std::collections::VecDeque;
use std::io::Write;

use anyhow::Result;
use paneward_engine::{AgentKind, PaneName, PaneState, PaneView, Time};
use paneward_live::{StateDir, client, restore};
use paneward_replay::journal;
use paneward_replay::text::{describe, describe_evidence, describe_exit, describe_obstacle, relaunch_command};
use paneward_support::text::{count, quote, safe};

use crate::exit_code::OK;
use crate::output::{self, BOLD, DIM, ago};

const RECENT_DECISIONS: usize = 10;

pub fn run(state: &StateDir, name: &PaneName) -> Result<u8> {
    let status = client::status(state)?;
    let (pane, now) = (status.pane(name)?, status.now);
    let mut out = output::stdout();
    let sections = [
        ("Pane", vec![format!("{name} runs {} in {}.", pane.agent, pane.cwd)]),
        ("Conversation", identity(state, pane, now)),
        ("State", activity(pane, now)),
    ];
    for (title, lines) in sections {
        writeln!(out, "{BOLD}{title}{BOLD:#}")?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", safe(line)))?;
    }

    let mut recent = VecDeque::new();
    let faults = journal::decisions(&state.journal(), &mut |decision| {
        recent.extend(Some(decision).filter(|decision| decision.pane.as_ref() == Some(name)));
        recent.drain(..recent.len().saturating_sub(RECENT_DECISIONS));
        Ok(())
    })?;
    faults.iter().for_each(|fault| output::warn(fault));
    writeln!(out, "{BOLD}Latest decisions{BOLD:#}")?;
    for decision in recent {
        writeln!(out, "  {DIM}{:>8}{DIM:#}  {}", ago(now - decision.at), describe(&decision.what))?;
    }
    Ok(OK)
}

fn identity(state: &StateDir, pane: &PaneView, now: Time) -> Vec<String> {
    let bind = |id: &str| format!("paneward bind {} {id}", quote(pane.name.as_str()));
    let mut lines = Vec::new();
    if let (Some(session), Some(evidence), Some(at)) = (&pane.session, pane.evidence, pane.bound_at) {
        lines.push(format!("{session}, bound {}.", ago(now - at)));
        lines.push(format!("Evidence `{}`: {}.", evidence.name(), describe_evidence(evidence)));
        if evidence.is_inferred() {
            lines.push("That is an inference, which a later turn will confirm or withdraw.".into());
        }
    } else if pane.agent == AgentKind::Shell {
        lines.push("None: no agent runs here. One that you start in this pane will be noticed.".into());
    } else if let Some(other) = &pane.shares_with {
        lines.push(format!("That of pane {other}, which has it open too. Two writers can lose history: quit one."));
    } else if !pane.ambiguous.is_empty() {
        lines.push(
            "Unknown: the evidence fits more than one pane or conversation. A later turn will tell, or you can:".into(),
        );
        lines.extend(pane.ambiguous.iter().map(|session| format!("  {}", bind(session.as_str()))));
    } else if let Some(session) = &pane.resumes {
        lines.push(format!("Unknown. It was {session}, which a restore brings back until another is shown."));
    } else if !pane.untouched {
        lines.push(format!("Unknown: no log has shown what was submitted here. If you know it: {}", bind("ID")));
    }
    if pane.untouched {
        lines.push("No prompt has been submitted yet, so there is nothing to lose.".into());
    }
    lines.extend(restore::forecast(state, pane).map(|risk| format!("It {}.", risk.sentence())));
    lines
}

fn activity(pane: &PaneView, now: Time) -> Vec<String> {
    let mut lines = vec![match (pane.state, pane.turn_since) {
        (PaneState::Down, _) => format!("Down: it {}.", describe_exit(pane.exit)),
        (PaneState::Blocked, _) => "Blocked: the agent reports that it is waiting for you in mid-turn.".into(),
        (PaneState::Busy, Some(since)) => {
            format!("Busy: its log shows a turn that began {}, and no end.", ago(now - since))
        }
        (PaneState::Busy, None) => "Busy for now: Enter was just pressed, and no log has shown a turn yet.".into(),
        (PaneState::Idle, _) => "Idle: no turn is known to be open.".into(),
    }];
    if pane.state == PaneState::Down {
        let session = pane.resumes.as_ref();
        let relaunch = relaunch_command(&pane.name, pane.agent, &pane.cwd, session);
        let has_identity = session.is_some() || pane.untouched || pane.agent == AgentKind::Shell;
        lines.extend(
            relaunch
                .filter(|_| has_identity)
                .map(|command| format!("`paneward restore` brings it back. By hand: {command}")),
        );
    }
    lines.extend(pane.obstacle.iter().map(|it| format!("The latest restore failed: {}.", describe_obstacle(it))));
    lines.push(format!("{} ended while it was tracked.", count(pane.turns, "turn")));
    lines.extend(pane.signal_lost.iter().map(|reason| format!("Turns cannot be followed: {reason}.")));
    let malformed = pane.log.as_ref().map(|log| log.malformed).filter(|&lines| lines > 0);
    lines.extend(malformed.map(|lines| format!("Skipped {} in its log.", count(lines, "malformed line"))));
    lines
}
