//! The report of `verify`: each verdict, and the command that mends the pane.

use std::io::{self, Write};

use paneward_engine::verify::{Judgement, PaneSnapshot, Verdict};
use paneward_engine::{AgentKind, Doubt, Location, PaneName, SessionId, Time, agents};
use paneward_support::text::{count, quote, safe, table};

use super::{describe_doubt, describe_obstacle, next_step, short};

/// A conversation that a pane without identity may have held.
pub struct Suggestion {
    pub session: SessionId,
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
    let doubt = judgement.doubt().map(|doubt| describe_doubt(doubt).to_owned());
    doubt.or_else(|| judgement.obstacle.as_ref().map(describe_obstacle))
}

pub fn write_verdicts(
    out: &mut dyn Write,
    judgements: &[Judgement],
    suggest: &dyn Fn(&PaneSnapshot) -> Vec<Suggestion>,
) -> io::Result<()> {
    let rows: Vec<_> = judgements.iter().map(row).collect();
    let lines = table(&rows).into_iter().map(|cells| cells.join("  ").trim_end().to_owned());
    let (lost, known): (Vec<_>, Vec<_>) =
        judgements.iter().zip(lines).partition(|(judgement, _)| judgement.verdict == Verdict::NoCapturedIdentity);

    for (judgement, line) in known {
        writeln!(out, "  {line}")?;
        mend(judgement).iter().try_for_each(|command| writeln!(out, "      {command}"))?;
        if matches!(judgement.doubt(), Some(Doubt::Guessed | Doubt::MayHaveLeft | Doubt::Rival)) {
            for Suggestion { session, active } in suggest(&judgement.before) {
                writeln!(out, "      paneward resume {}    # last active {active}", safe(session.as_str()))?;
            }
        }
    }
    if !lost.is_empty() {
        writeln!(out, "\nUNRECOVERABLE FROM SNAPSHOTS")?;
        writeln!(out, "These agents ran with no known conversation, so a restore would only rebuild a blank.")?;
    }
    for (Judgement { before, .. }, line) in lost {
        writeln!(out, "  {line}")?;
        for Suggestion { session, active } in suggest(before) {
            let (name, session) = (quote(before.name.as_str()), safe(session.as_str()));
            writeln!(out, "      paneward bind {name} {session}    # last active {active}")?;
        }
    }
    Ok(())
}

fn row(judgement @ Judgement { verdict, before, after, .. }: &Judgement) -> Vec<String> {
    let mut detail = before.session.as_ref().map_or_else(|| before.cwd.to_string(), short);
    if let Some(after) = after.as_ref().filter(|_| *verdict == Verdict::RePointed) {
        detail += &format!(", now {} {}", after.agent, after.session.as_ref().map(short).unwrap_or_default());
    }
    let counts =
        after.as_ref().and_then(|after| Some((before.expected().max(after.expected())?, after.accounted_for()?)));
    if let Some((had, has)) = counts.filter(|_| *verdict == Verdict::HistoryLost) {
        detail += &format!(", with {has} of its {had} messages");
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
    vec![before.name.to_string(), before.agent.to_string(), verdict.name().into(), detail]
}

fn mend(judgement @ Judgement { verdict, before, after, obstacle }: &Judgement) -> Option<String> {
    let relaunch = relaunch_command(&before.name, before.agent, &before.cwd, before.session.as_ref())?;
    let name = quote(before.name.as_str());
    if let Some(doubt) = judgement.doubt() {
        let step = match before.session.as_ref().map(|session| quote(session.as_str())) {
            Some(session) if doubt == Doubt::Uncounted => format!("see `paneward diagnose {session}`"),
            Some(session) => format!("look at the pane, and if all is there: `paneward bind {name} {session}`"),
            None => "look for your work among the conversations that `paneward find` lists".into(),
        };
        return Some(format!("{}; {step}", describe_doubt(doubt)));
    }
    Some(match (verdict, obstacle, after) {
        (Verdict::Ok, ..) => return None,
        (_, Some(obstacle), _) => {
            safe(&format!("{}; {}", describe_obstacle(obstacle), next_step(&before.name, obstacle))).into_owned()
        }
        (Verdict::NotRespawned, ..) => format!("paneward restore {name}"),
        (Verdict::HistoryLost, ..) => format!("paneward diagnose {}", quote(before.session.as_ref()?.as_str())),
        (.., Some(after)) if after.running => format!("paneward close {name} && {relaunch}"),
        _ => relaunch,
    })
}

/// The shell command that starts a pane again, in its conversation if it had one.
pub fn relaunch_command(
    name: &PaneName,
    agent: AgentKind,
    cwd: &Location,
    session: Option<&SessionId>,
) -> Option<String> {
    let program = agents::command(agent, session).unwrap_or_default();
    let separator = if program.is_empty() { "" } else { " --" };
    let program: String = program.iter().map(|word| format!(" {}", quote(word))).collect();
    Some(format!("cd {} && paneward run --name {}{separator}{program}", quote(cwd.as_str()), quote(name.as_str())))
}
