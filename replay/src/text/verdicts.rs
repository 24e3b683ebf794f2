//! The report of `verify`: each verdict, and the command that mends the pane.

use std::io::{self, Write};

use paneward_engine::verify::{Judgement, PaneSnapshot, Verdict};
use paneward_engine::{AgentKind, Doubt, Location, PaneName, SessionId, Time, agents};
use paneward_support::text::{count, quote, safe, table};

use super::decisions::describe_doubt;
use super::ids::short;
use super::obstacles::{describe_obstacle, next_step};

/// A session that a pane may have held, when its own is unknown or in doubt.
pub struct Suggestion {
    pub session: SessionId,
    /// When the session was last active.
    pub active: Time,
}

/// The first line of a report on these panes.
pub fn headline<'a>(judgements: impl IntoIterator<Item = &'a Judgement>) -> String {
    let verdicts: Vec<_> = judgements.into_iter().map(|judgement| judgement.verdict).collect();
    let good = verdicts.iter().filter(|verdict| **verdict == Verdict::Ok).count();
    let mut line = format!("{good} of {} came back as captured", count(verdicts.len() as u64, "pane"));
    let unproven = verdicts.iter().filter(|verdict| **verdict == Verdict::Unproven).count();
    if unproven > 0 {
        line += &format!(", and {unproven} cannot be proven");
    }
    line + "."
}

/// Why the verdict is not `OK`, where the verdict alone does not say.
pub fn describe_reason_for(judgement: &Judgement) -> Option<String> {
    if judgement.verdict == Verdict::Ok {
        return None;
    }
    if let Some(doubt) = judgement.doubt() {
        return Some(describe_doubt(doubt).to_owned());
    }
    judgement.obstacle.as_ref().map(describe_obstacle)
}

/// Writes a line for each pane, with advice under it. Panes whose session was never known come last, under a heading.
pub fn write_verdicts(
    out: &mut dyn Write,
    judgements: &[Judgement],
    suggest: &dyn Fn(&PaneSnapshot) -> Vec<Suggestion>,
) -> io::Result<()> {
    let rows: Vec<_> = judgements.iter().map(row).collect();
    let mut unidentified = Vec::new();
    for (judgement, cells) in judgements.iter().zip(table(&rows)) {
        let line = cells.join("  ").trim_end().to_owned();
        if judgement.verdict == Verdict::NoCapturedIdentity {
            unidentified.push((&judgement.before, line));
            continue;
        }
        writeln!(out, "  {line}")?;
        if let Some(advice) = advice(judgement) {
            writeln!(out, "      {advice}")?;
        }
        if matches!(judgement.doubt(), Some(Doubt::Guessed | Doubt::MayHaveLeft | Doubt::Rival)) {
            for Suggestion { session, active } in suggest(&judgement.before) {
                writeln!(out, "      paneward resume {}    # last active {active}", safe(session.as_str()))?;
            }
        }
    }

    if !unidentified.is_empty() {
        writeln!(out, "\nUNRECOVERABLE FROM SNAPSHOTS")?;
        writeln!(out, "These agents ran with no known conversation, so a restore would only rebuild a blank.")?;
    }
    for (pane, line) in unidentified {
        writeln!(out, "  {line}")?;
        let name = quote(pane.name.as_str());
        for Suggestion { session, active } in suggest(pane) {
            writeln!(out, "      paneward bind {name} {}    # last active {active}", safe(session.as_str()))?;
        }
    }
    Ok(())
}

/// The cells of a pane's line: name, agent, verdict and detail.
fn row(judgement: &Judgement) -> Vec<String> {
    let pane = &judgement.before;
    vec![pane.name.to_string(), pane.agent.to_string(), judgement.verdict.name().into(), detail(judgement)]
}

fn detail(judgement: &Judgement) -> String {
    let Judgement { verdict, before, after, .. } = judgement;
    let mut detail = match &before.session {
        Some(session) => short(session),
        None => before.cwd.to_string(),
    };
    if *verdict == Verdict::RePointed
        && let Some(after) = after
    {
        let session = after.session.as_ref().map(short).unwrap_or_default();
        detail += &format!(", now {} {session}", after.agent);
    }
    if *verdict == Verdict::HistoryLost
        && let Some(after) = after
        && let Some(expected) = before.expected().max(after.expected())
        && let Some(found) = after.accounted_for()
    {
        detail += &if found < expected {
            format!(", with {found} of its {expected} messages")
        } else {
            ", with other messages than it had".to_owned()
        };
    }
    if after.as_ref().is_some_and(|after| after.parked) {
        detail += " (parked)";
    }
    if judgement.is_inferred() {
        detail += " (inferred)";
    }
    if before.may_have_left {
        detail += " (the one before /new, /clear or /resume was typed)";
    }
    if judgement.is_identity_only() && *verdict == Verdict::Ok {
        detail += " (identity only)";
    }
    detail
}

/// What a verdict has compared, and the doubt that is left.
pub(crate) fn describe_comparison(judgement: &Judgement) -> String {
    let (before, after) = (&judgement.before, judgement.after.as_ref());
    let describe = |pane: &PaneSnapshot, messages: Option<u64>| {
        let session = pane.session.as_ref().map_or("no known conversation".into(), short);
        let messages = messages.map_or(String::new(), |messages| format!(" with {}", count(messages, "message")));
        format!("{} in {session}{messages}{}", pane.agent, if pane.running { "" } else { ", not running" })
    };
    let expected = before.expected().max(after.filter(|after| after.missing > 0).and_then(PaneSnapshot::expected));
    let now = after.map_or("gone".into(), |after| describe(after, after.accounted_for()));
    let text = format!("it was {}, and is {now}", describe(before, expected));
    let has_as_many = after.is_some_and(|after| after.accounted_for() >= expected);
    match judgement.doubt() {
        Some(doubt) => format!("{text}; {}", describe_doubt(doubt)),
        None if judgement.verdict == Verdict::HistoryLost && has_as_many => {
            format!("{text}; they are not the same messages")
        }
        None => text,
    }
}

/// What the user should do about the pane. `None` if there is nothing to do.
fn advice(judgement: &Judgement) -> Option<String> {
    let Judgement { verdict, before, after, obstacle } = judgement;
    let name = quote(before.name.as_str());
    let session = before.session.as_ref().map(|session| quote(session.as_str()));

    if let Some(doubt) = judgement.doubt() {
        let step = match session {
            _ if doubt == Doubt::Uncounted && before.agent.is_custom() => {
                "a proof needs `transcript` in the settings, naming a file of whole lines".into()
            }
            Some(session) if doubt == Doubt::Uncounted => format!("see `paneward diagnose {session}`"),
            Some(session) => format!("look at the pane, and if all is there: `paneward bind {name} {session}`"),
            None => "look for your work among the conversations that `paneward find` lists".into(),
        };
        return Some(format!("{}; {step}", describe_doubt(doubt)));
    }
    if *verdict == Verdict::Ok {
        return None;
    }
    if let Some(obstacle) = obstacle {
        let text = format!("{}; {}", describe_obstacle(obstacle), next_step(&before.name, obstacle));
        return Some(safe(&text).into_owned());
    }
    match verdict {
        Verdict::NotRespawned => Some(format!("paneward restore {name}")),
        Verdict::HistoryLost => Some(format!("paneward diagnose {}", session?)),
        _ if before.agent.is_custom() => Some(format!(
            "check `resume` in the settings, then `paneward close {name} && paneward resume {}`",
            session?
        )),
        _ => {
            // Unlike the agent's own command, `resume` keeps the wrapper and the flags, and checks the history.
            let relaunch = match session {
                Some(session) => format!("paneward resume {session} --name {name}"),
                None => relaunch_command(&before.name, before.agent, &before.cwd, None)?,
            };
            let is_running = after.as_ref().is_some_and(|after| after.running);
            if is_running { Some(format!("paneward close {name} && {relaunch}")) } else { Some(relaunch) }
        }
    }
}

/// The shell command that starts a pane again, in its session if it had one.
pub fn relaunch_command(
    name: &PaneName,
    agent: AgentKind,
    cwd: &Location,
    session: Option<&SessionId>,
) -> Option<String> {
    let mut command = format!("cd {} && paneward run --name {}", quote(cwd.as_str()), quote(name.as_str()));
    // A shell pane has no agent's command, and `run` then starts the user's shell.
    let program = agents::command(agent, session).unwrap_or_default();
    if !program.is_empty() {
        command += " --";
    }
    for word in &program {
        command += " ";
        command += &quote(word);
    }
    Some(command)
}
