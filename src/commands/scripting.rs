//! `paneward send` and `paneward wait`.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use paneward_engine::sending::{MAX_TEXT_BYTES, Stage, Stop, check_text};
use paneward_engine::{AgentKind, Decision, Outcome, PaneName, PaneState, PaneView, Refusal, What};
use paneward_live::lookon::Onlooker;
use paneward_live::protocol::Call;
use paneward_live::transcripts::Transcript;
use paneward_live::{Error, StateDir, client, new_ticket};
use paneward_replay::journal;
use paneward_replay::words::{describe, describe_stop, quote, safe};
use serde_json::json;

use super::{FINDING, OK, TIMED_OUT};
use crate::cli;
use crate::output::{self, DIM};

/// After this long, a person is told what a send is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(3);

enum Ending {
    Turn(Decision),
    /// The pane is idle, and has had no turn.
    Nothing,
    Stopped(Stop),
}

struct Patience(Option<Instant>);

impl Patience {
    fn new(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    /// False once the time is up.
    fn wait(&self, onlooker: &mut Onlooker, at_most: Duration) -> Result<bool> {
        let left = self.0.map_or(at_most, |deadline| deadline.saturating_duration_since(Instant::now()));
        Ok(!left.is_zero() && onlooker.wait(left.min(at_most)).map(|_| true)?)
    }
}

/// The end of a pane's turn, or why there will be none. `None` while it is to come.
fn ending(state: &StateDir, name: &PaneName, pane: Option<&PaneView>, seq: u64) -> Result<Option<Ending>> {
    if let Some((pane, end)) = pane.filter(|pane| pane.turns == seq).and_then(|pane| Some((pane, pane.last_end?))) {
        let what = What::TurnEnded { seq, outcome: end.outcome };
        return Ok(Some(Ending::Turn(Decision { n: end.n, at: end.at, pane: Some(pane.name.clone()), what })));
    }
    if let Some(pane) = pane.filter(|pane| pane.turns < seq) {
        return Ok(pane.stop().or((pane.agent == AgentKind::Shell).then_some(Stop::Gone)).map(Ending::Stopped));
    }
    let mut found = None;
    journal::decisions(&state.journal(), &mut |decision| {
        match decision.what {
            _ if decision.pane.as_ref() != Some(name) => {}
            // An earlier pane may have had that name.
            What::TurnEnded { seq: ended, .. } if ended < seq => found = None,
            What::TurnEnded { seq: ended, .. } if ended == seq => found = Some(decision),
            _ => {}
        }
        Ok(())
    })?;
    match (found, pane) {
        (Some(decision), _) => Ok(Some(Ending::Turn(decision))),
        (None, None) => Ok(Some(Ending::Stopped(Stop::Gone))),
        (None, Some(_)) => {
            bail!(Error::failed(format!("turn {seq} of pane {name} is no longer on record"), "give a later --after"))
        }
    }
}

fn stopped(name: &PaneName, pane: Option<&PaneView>, stop: Stop, json: bool) -> Result<u8> {
    let detail =
        pane.and_then(|pane| pane.signal_lost.as_ref()).map(|reason| format!(": {reason}")).unwrap_or_default();
    let problem = format!("pane {name}: {}{detail}", describe_stop(stop));
    if json {
        output::json(&json!({"pane": name, "stopped": stop, "reason": problem}))?;
    }
    let command = if matches!(stop, Stop::Blocked | Stop::Unconfirmed) { "attach" } else { "explain" };
    bail!(Error::failed(problem, format!("see `paneward {command} {}`", quote(name.as_str()))))
}

fn timed_out(what: &str, hint: &str) -> Result<u8> {
    output::error(&format!("timed out {what}"), hint);
    Ok(TIMED_OUT)
}

fn code(decision: &Decision) -> u8 {
    if matches!(decision.what, What::TurnEnded { outcome: Outcome::Completed, .. }) { OK } else { FINDING }
}

fn read_text(options: &cli::Send) -> Result<String> {
    let mut text = options.text.clone();
    if text == "-" {
        let read = io::read_to_string(io::stdin().take(2 * MAX_TEXT_BYTES as u64));
        text = read
            .map_err(|error| Error::usage(format!("cannot read the text: {error}"), "give at most 128 KiB of UTF-8"))?;
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned();
    let hint = "nothing was sent; --raw lets a command through, and a long text can go in a file that the prompt names";
    check_text(&text, options.raw).map_err(|problem| Error::usage(format!("the text {problem}"), hint))?;
    Ok(text)
}

fn holdup(pane: &PaneView, stage: Stage) -> &'static str {
    match stage {
        Stage::Waiting { has_draft: true } | Stage::Typing => {
            "something is half-written in it, or its agent is suspended"
        }
        Stage::Waiting { .. } if !pane.is_ready => "its agent is not ready, and may be showing a dialog",
        Stage::Waiting { .. } => "it is busy",
        _ => "the prompt was typed, and the agent's record does not show it yet",
    }
}

pub fn send(state: &StateDir, options: &cli::Send) -> Result<u8> {
    let (text, ticket, json) = (read_text(options)?, new_ticket()?, options.format.json);
    let (names, patience, started) =
        ([PaneName::from(options.name.as_str())], Patience::new(options.timeout), Instant::now());
    let [name] = &names;
    let mut onlooker = Onlooker::new(state, Call::Send { pane: name.clone(), ticket, text: text.clone() })?;
    let mut must_explain = io::stderr().is_terminal();
    let seq = loop {
        let pane = onlooker.peek(&names)?.panes.pop();
        let stage = pane.iter().flat_map(|pane| &pane.sends).find(|send| send.ticket == ticket).map(|send| send.stage);
        let why = match (&pane, stage) {
            (_, Some(Stage::Taken { seq })) => break seq,
            (_, Some(Stage::Failed(stop))) => return stopped(name, pane.as_ref(), stop, json),
            (Some(pane), Some(stage)) => holdup(pane, stage),
            (Some(_), None) => "the daemon is starting again",
            // A command may have been the one that quits.
            (None, _) if options.raw && !options.wait => break None,
            (None, _) => return stopped(name, None, Stop::Gone, json),
        };
        if started.elapsed() > EXPLAIN_AFTER && std::mem::take(&mut must_explain) {
            output::note(format_args!("{DIM}Waiting for {}: {why}.{DIM:#}", safe(name.as_str())));
        }
        if !patience.wait(&mut onlooker, EXPLAIN_AFTER)? {
            return timed_out(&format!("on pane {name}: {why}"), "a prompt that was not typed is withdrawn");
        }
    };
    let Some(seq) = seq.filter(|_| options.wait) else {
        if json {
            output::json(&json!({"kind": "send.taken", "pane": name, "seq": seq}))?;
        }
        return Ok(OK);
    };
    loop {
        let pane = onlooker.peek(&names)?.panes.pop();
        match ending(state, name, pane.as_ref(), seq)? {
            Some(Ending::Turn(decision)) => return print_reply(&decision, pane.as_ref(), &text, json),
            Some(Ending::Stopped(stop)) => return stopped(name, pane.as_ref(), stop, json),
            _ if patience.wait(&mut onlooker, Duration::MAX)? => {}
            _ => {
                return timed_out(
                    &format!("in turn {seq} of pane {name}"),
                    &format!("`paneward wait {} --after {}` goes on waiting", quote(name.as_str()), seq - 1),
                );
            }
        }
    }
}

fn print_reply(decision: &Decision, pane: Option<&PaneView>, prompt: &str, json: bool) -> Result<u8> {
    let reply =
        pane.and_then(Transcript::of_pane).and_then(|transcript| transcript.reply_to(prompt, code(decision) == OK));
    if json {
        let mut object = json!(decision);
        object["reply"] = json!(reply);
        output::json(&object)?;
        return Ok(code(decision));
    }
    for line in reply.iter().flat_map(|reply| reply.lines()) {
        writeln!(io::stdout(), "{}", line.split('\t').map(safe).collect::<Vec<_>>().join("\t"))?;
    }
    if code(decision) != OK {
        output::warn(&describe(&decision.what));
    }
    Ok(code(decision))
}

pub fn wait(state: &StateDir, options: &cli::Wait) -> Result<u8> {
    let (patience, json) = (Patience::new(options.timeout), options.format.json);
    let mut onlooker = Onlooker::new(state, Call::Follow)?;
    let mut panes = client::status(state)?.panes;
    let mut awaited: Vec<(PaneName, u64)> = Vec::new();
    for name in options.names.iter().map(|name| PaneName::from(name.as_str())) {
        let pane = panes
            .iter()
            .find(|pane| pane.name == name)
            .ok_or_else(|| Error::from(Refusal::UnknownPane(name.clone())))?;
        awaited.extend(
            awaited
                .iter()
                .all(|(known, _)| *known != name)
                .then(|| (name, options.after.unwrap_or(pane.turns).saturating_add(1))),
        );
    }
    let mut worst = OK;
    loop {
        for (name, seq) in std::mem::take(&mut awaited) {
            let pane = panes.iter().find(|pane| pane.name == name);
            let is_at_rest = |pane: &&PaneView| {
                options.after.is_none() && pane.turns < seq && pane.state == PaneState::Idle && pane.stop().is_none()
            };
            let ending = match pane.filter(is_at_rest) {
                Some(pane) if pane.turns == 0 => Some(Ending::Nothing),
                Some(pane) => ending(state, &name, Some(pane), pane.turns)?,
                None => ending(state, &name, pane, seq)?,
            };
            match ending {
                None => {
                    awaited.push((name, seq));
                    continue;
                }
                Some(Ending::Stopped(stop)) => return stopped(&name, pane, stop, json),
                Some(Ending::Nothing) if json => output::json(&json!({"pane": name, "seq": 0, "outcome": null}))?,
                Some(Ending::Nothing) => writeln!(output::stdout(), "{}: idle, with no turn yet", safe(name.as_str()))?,
                Some(Ending::Turn(decision)) => {
                    worst = worst.max(code(&decision));
                    if json {
                        output::json(&decision)?
                    } else {
                        writeln!(output::stdout(), "{}: {}", safe(name.as_str()), describe(&decision.what))?
                    }
                }
            }
            if options.any {
                return Ok(worst);
            }
        }
        let names: Vec<_> = awaited.iter().map(|(name, _)| name.clone()).collect();
        if names.is_empty() {
            return Ok(worst);
        }
        if !patience.wait(&mut onlooker, Duration::MAX)? {
            return timed_out(
                &format!("on {}", names.iter().map(PaneName::as_str).collect::<Vec<_>>().join(", ")),
                "`paneward status` shows what they are doing",
            );
        }
        panes = onlooker.peek(&names)?.panes;
    }
}
