//! `paneward explain`.

use std::io::{self, Write};

use paneward_engine::{AgentKind, PaneName, PaneState, PaneView, Time};
use paneward_live::panes::{self, Styles};
use paneward_live::{StateDir, client, restore};
use paneward_replay::Source;
use paneward_replay::explain::{PaneAccount, PassedTurns, explain_pane};
use paneward_replay::text::{
    clock, describe, describe_evidence, describe_exit, describe_gap, describe_obstacle, relaunch_command,
};
use paneward_support::text::{count, quote};

use super::reasons::{self, write_section};
use super::{naming, recording};
use crate::cli;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM};
use crate::output::{self, Console, ago};

/// `paneward read` has the rest.
const SHOWN_OUTPUT_LINES: usize = 8;

pub fn run(options: &cli::Explain) -> Result<Exit> {
    let name = PaneName::from(options.name.as_deref().unwrap_or_default());
    let is_about_now = options.decision.is_none() && options.at.is_none() && options.corpus.is_none();
    if is_about_now && !options.format.json {
        let state = StateDir::from_environment()?;
        return Console::standard(|console| running_pane(&state, &name, console));
    }

    let journal = recording::journal_unless(options.corpus.as_deref())?;
    let source = options.corpus.as_deref().map_or(Source::Journal(&journal), Source::Corpus);
    if let Some(n) = options.decision {
        return reasons::run(source, n, options.format.json);
    }
    let account = explain_pane(source, &name, options.at)?;
    if options.format.json {
        output::json(&account)?;
    } else {
        Console::standard(|console| write_recorded_pane(console, &account))?;
    }
    Ok(Exit::Ok)
}

/// The pane as the daemon has it now, with what the journal adds. One that has closed is told from the journal alone.
pub fn running_pane(state: &StateDir, name: &PaneName, console: &mut Console) -> Result<Exit> {
    let status = client::status(state)?;
    if let Some(error) = client::flush_journal(state) {
        console.warn(&format!("the latest steps are not on record: {error}"));
    }
    let account = explain_pane(Source::Journal(&state.journal()), name, None);
    match (status.pane(name), account) {
        (Ok(pane), account) => {
            let account = account.inspect_err(|error| console.warn(&error.to_string())).ok();
            let risk = restore::forecast(state, pane).map(|risk| format!("It {}.", risk.sentence()));
            write_section(console.out, "Pane", &[format!("{name} runs {} in {}.", pane.agent, pane.cwd)])?;
            write_pane(console, pane, account.as_ref(), risk, status.now)?;
            write_last_output(state, pane, console)?;
        }
        (Err(_), Ok(account)) => write_recorded_pane(console, &account)?,
        (Err(unknown), Err(_)) => {
            // The whole name of a closed pane has had its chance, so this may be the start of an open one's.
            let completed = naming::pane(state, name.as_str())?;
            return if completed == *name { Err(unknown.into()) } else { running_pane(state, &completed, console) };
        }
    }
    Ok(Exit::Ok)
}

/// The end of a down pane's last screen, where a program that failed has left its error.
fn write_last_output(state: &StateDir, pane: &PaneView, console: &mut Console) -> io::Result<()> {
    if pane.state != PaneState::Down || pane.exit.is_none_or(|exit| exit.status() == 0) {
        return Ok(());
    }
    // No screen is saved while copies are off.
    let Ok(screen) = panes::read_screen(state, pane, 0, Styles::Drop) else { return Ok(()) };
    let lines: Vec<String> = screen.text.lines().filter(|line| !line.is_empty()).map(String::from).collect();
    if lines.is_empty() {
        return Ok(());
    }
    write_section(console.out, "Last output", &lines[lines.len().saturating_sub(SHOWN_OUTPUT_LINES)..])
}

fn write_recorded_pane(console: &mut Console, account: &PaneAccount) -> io::Result<()> {
    let PaneAccount { pane, agent, cwd, at, .. } = account;
    let moment = match account.closed_at {
        Some(closed_at) => format!("It was gone at {closed_at}. This is how it stood just before."),
        None => format!("This is how it stood at {at}."),
    };
    write_section(console.out, "Pane", &[format!("{pane} ran {agent} in {cwd}."), moment])?;
    // A count or a read that is under way leaves a gap for a moment.
    let is_settled = account.waits.iter().all(|wait| wait.until.is_some());
    let risk = account
        .view
        .gap
        .filter(|_| is_settled)
        .map(|gap| format!("It would not come back as OK: {}.", describe_gap(gap)));
    write_pane(console, &account.view, Some(account), risk, *at)
}

fn write_pane(
    console: &mut Console,
    pane: &PaneView,
    account: Option<&PaneAccount>,
    risk: Option<String>,
    now: Time,
) -> io::Result<()> {
    let mut session = session_section(pane, now);
    session.extend(risk);
    write_section(console.out, "Conversation", &session)?;
    if let Some(binding) = account.and_then(|account| account.binding.as_ref())
        && let (Some(rule), Some(statement)) = (binding.rule, binding.statement)
    {
        write_section(console.out, &format!("Bound by #{}", binding.decision.n), &[format!("{rule}: {statement}")])?;
        reasons::write_causes(console.out, binding)?;
    }
    write_section(console.out, "State", &state_section(pane, now))?;

    let Some(account) = account else { return Ok(()) };
    for warning in &account.warnings {
        console.warn(warning);
    }
    write_open_questions(console.out, account)?;
    writeln!(console.out, "{BOLD}Latest decisions{BOLD:#}")?;
    for decision in &account.decisions {
        let age = ago(now - decision.at);
        writeln!(console.out, "  {DIM}{age:>8}{DIM:#}  #{} {}", decision.n, describe(&decision.kind))?;
    }
    Ok(())
}

/// What has not been decided, and why not.
fn write_open_questions(out: &mut dyn Write, account: &PaneAccount) -> io::Result<()> {
    if !account.passed_over.is_empty() {
        let line = |passed: &PassedTurns| format!("{}  {}.", clock(passed.at), passed.text);
        write_section(out, "Turns that were passed over", &account.passed_over.iter().map(line).collect::<Vec<_>>())?;
    }
    reasons::write_search(out, &account.search)?;
    let mut waits = Vec::new();
    for wait in &account.waits {
        waits.push(match wait.until {
            Some(until) => format!("Until {}, when {}.", clock(until), wait.outcome),
            None => format!("Until {}.", wait.outcome),
        });
    }
    if waits.is_empty() { Ok(()) } else { write_section(out, "Waiting", &waits) }
}

fn session_section(pane: &PaneView, now: Time) -> Vec<String> {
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
        lines.push(format!("Unknown: no conversation fits what was submitted here. If you know it: {bind_command} ID"));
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
