//! A replay as a person follows it: what happened, and under it, marked `→`, what was decided.

use std::io::{self, Write};

use paneward_engine::verify::compare;
use paneward_engine::{
    Activity, Batch, Command, Decision, Engine, Event, Fact, Input, Key, PaneName, Report, SubmitKind, Time, What,
};
use paneward_support::text::{count, safe, table};

use super::{describe, headline, short, write_verdicts};

pub struct Timeline<'a> {
    out: &'a mut dyn Write,
    only: Option<PaneName>,
    date: String,
}

impl<'a> Timeline<'a> {
    pub fn new(out: &'a mut dyn Write, only: Option<PaneName>) -> Self {
        Self { out, only, date: String::new() }
    }

    pub fn note(&mut self, note: &str) -> io::Result<()> {
        writeln!(self.out, "\n# {}", safe(note))
    }

    pub fn step(&mut self, event: &Event, decisions: &[Decision], engine: &Engine) -> io::Result<()> {
        let verified = match &event.input {
            Input::Command(Command::Verify { before }) => {
                Some((compare(before, &engine.snapshot()), format!("the snapshot of {}", before.captured_at)))
            }
            Input::Command(Command::Review { panes }) => Some((engine.review(panes), "the journal".into())),
            _ => None,
        };
        if let Some((mut judgements, against)) = verified {
            judgements.retain(|judgement| self.concerns(Some(&judgement.before.name)));
            self.line(event.at, None, &format!("verify, against {against}\n"))?;
            writeln!(self.out, "{}", headline(&judgements))?;
            write_verdicts(self.out, &judgements, &|_| Vec::new())?;
        } else if let Some((pane, happening)) = happening(&event.input, engine) {
            self.line(event.at, pane, &safe(&happening))?;
        }
        let is_told =
            |decision: &&Decision| !matches!(decision.what, What::VerifyJudged { .. } | What::VerifyDone { .. });
        for decision in decisions.iter().filter(is_told) {
            self.line(decision.at, decision.pane.as_ref(), &format!("→ {}", describe(&decision.what)))?;
        }
        Ok(())
    }

    pub fn state(&mut self, engine: &Engine) -> io::Result<()> {
        writeln!(self.out, "\nAt {}:", engine.now())?;
        let mut rows = Vec::new();
        for view in engine.views().iter().filter(|view| self.concerns(Some(&view.name))) {
            let session = view.session.as_ref().map_or("-".into(), short);
            let turns = count(view.turns, "turn");
            rows.push(vec![view.name.to_string(), view.agent.to_string(), view.state.name().into(), session, turns]);
        }
        table(&rows).iter().try_for_each(|cells| writeln!(self.out, "  {}", cells.join("  ").trim_end()))
    }

    fn concerns(&self, pane: Option<&PaneName>) -> bool {
        self.only.as_ref().zip(pane).is_none_or(|(only, pane)| only == pane)
    }

    fn line(&mut self, at: Time, pane: Option<&PaneName>, text: &str) -> io::Result<()> {
        if !self.concerns(pane) {
            return Ok(());
        }
        let stamp = at.to_string();
        let (date, time) = stamp.trim_end_matches('Z').split_once('T').unwrap_or_default();
        if self.date != date {
            date.clone_into(&mut self.date);
            writeln!(self.out, "{date} (UTC)")?;
        }
        writeln!(self.out, "{time}  {:<10}  {text}", safe(pane.map_or("", PaneName::as_str)))
    }
}

/// `None` for an input that is routine, or that its decision tells well enough.
fn happening<'a>(input: &'a Input, engine: &'a Engine) -> Option<(Option<&'a PaneName>, String)> {
    Some(match input {
        Input::DriverStarted => (None, "the daemon starts".into()),
        Input::RecordFound(record) => (Some(&record.pane), "a record of it is found outside the journal".into()),
        Input::Host(event) => (Some(&event.pane), reported(&event.report)?),
        Input::Listed { sessions, .. } if !sessions.is_empty() => {
            (None, format!("a listing shows {}", count(sessions.len() as u64, "conversation")))
        }
        Input::Sighted { sighting, .. } => (None, format!("conversation {} appears", short(&sighting.session))),
        Input::Read(batch) => (engine.pane_of(&batch.session), logged(batch)?),
        Input::Claimed { pane, claim } => {
            let doing = claim.activity.map(|activity| format!(", {}", activity_name(activity))).unwrap_or_default();
            (
                Some(pane),
                format!(
                    "its process reports {}{doing}",
                    claim.session.as_ref().map_or("no conversation".into(), short)
                ),
            )
        }
        Input::Wrote(writes) => match &writes[..] {
            [write] => (None, format!("{} {} writes {}", write.agent, write.session, write.path)),
            _ => (None, format!("logs show {}", count(writes.len() as u64, "file write"))),
        },
        Input::LedgerLine(line) => {
            let marker = line.supersedes.as_ref().map(|target| format!(", superseding {target}")).unwrap_or_default();
            (None, format!("a ledger line for {}{marker}", line.session_id.as_deref().unwrap_or("no id")))
        }
        Input::Command(Command::Close { pane }) => (Some(pane), "asked to close".into()),
        _ => return None,
    })
}

fn reported(report: &Report) -> Option<String> {
    Some(match report {
        Report::Key(Key::Submit(submit)) => match submit.kind {
            SubmitKind::Prompt => "Enter, on a prompt".into(),
            SubmitKind::Command => "Enter, on a command".into(),
            SubmitKind::Choice => "Enter, on a choice".into(),
        },
        Report::Typed { is_typed: true, .. } => "a sent prompt is typed".into(),
        Report::Ready => "the agent takes input".into(),
        Report::Departed { .. } => "the agent ends".into(),
        Report::WentOn => "the user goes on working".into(),
        Report::Key(Key::Interrupt) => "Ctrl-C".into(),
        Report::Status(activity) => format!("the agent reports {}", activity_name(*activity)),
        _ => return None,
    })
}

fn activity_name(activity: Activity) -> &'static str {
    match activity {
        Activity::Idle => "idle",
        Activity::Finished => "done",
        Activity::Working => "working",
        Activity::Blocked => "waiting",
    }
}

fn logged(batch: &Batch) -> Option<String> {
    let starts = batch.facts.iter().filter(|fact| matches!(fact, Fact::Start(_) | Fact::Unmarked(_))).count();
    let ended = batch.facts.iter().rev().find_map(|fact| match fact {
        Fact::End(outcome) => Some(Some(outcome.name())),
        fact if fact.is_start() => Some(None),
        _ => None,
    })?;
    let shown = match (starts, ended) {
        (0, Some(outcome)) => format!("an end ({outcome})"),
        (_, Some(outcome)) => format!("{}, then an end ({outcome})", count(starts as u64, "prompt")),
        (0, None) => "a turn's start".into(),
        (_, None) => count(starts as u64, "prompt"),
    };
    Some(format!("the log of {} shows {shown}", short(&batch.session)))
}
