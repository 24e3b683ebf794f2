//! `paneward reply`, and how it, `send` and `wait` print a turn's reply.

use std::io::{self, Write};

use paneward_engine::{Decision, DecisionKind, Outcome, PaneName, PaneView};
use paneward_live::replies::{self, NoReply, TurnReply};
use paneward_live::scripting::{Patience, TurnEnd};
use paneward_live::{StateDir, client};
use paneward_replay::text::describe;
use paneward_support::text::{count, quote, safe};
use serde::Serialize;

use crate::cli::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
pub(super) struct EndedJson<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    reply: Option<&'a str>,
    error: Option<&'a str>,
}

impl<'a> EndedJson<'a> {
    pub(super) fn new(end: &'a TurnEnd, reply: &'a TurnReply) -> Self {
        Self { decision: &end.decision, reply: reply.text.as_deref().ok(), error: reply.error.as_deref() }
    }

    pub(super) fn without_text(end: &'a TurnEnd) -> Self {
        Self { decision: &end.decision, reply: None, error: None }
    }
}

#[derive(Serialize)]
struct ReplyJson<'a> {
    pane: &'a PaneName,
    seq: u64,
    /// Null if the turn is too old to be known.
    outcome: Option<Outcome>,
    reply: Option<&'a str>,
    error: Option<&'a str>,
}

pub fn reply(state: &StateDir, pane: &PaneName, seq: Option<u64>, format: Format) -> Result<Exit> {
    let seq = choose_turn(client::status(state)?.pane(pane)?, seq)?;
    let turn = replies::ended_turn(state, pane, seq)?;
    let outcome = turn.as_ref().map(|turn| turn.end.outcome);
    let reply = match turn {
        Some(turn) => TurnReply::read(state, turn.position.as_ref(), turn.end.outcome, None),
        None => TurnReply { text: Err(NoReply::UnknownPosition), error: None },
    };

    if format.json {
        output::json(&ReplyJson {
            pane,
            seq,
            outcome,
            reply: reply.text.as_deref().ok(),
            error: reply.error.as_deref(),
        })?;
    } else {
        print_text(&reply)?;
        if let Some(outcome) = outcome.filter(|&outcome| outcome != Outcome::Completed) {
            output::warn(&describe_end(seq, outcome, &reply));
        }
    }
    if let Err(no_reply @ NoReply::UnknownFormat) = &reply.text {
        return Err(Error::failed(no_reply, "`paneward read` prints its screen"));
    }
    warn_if_missing(&reply);
    Ok(Exit::ok_if(reply.text.is_ok() && outcome == Some(Outcome::Completed)))
}

/// While a turn is open, the one before it must not pass for the latest.
fn choose_turn(pane: &PaneView, wanted: Option<u64>) -> Result<u64> {
    let name = quote(pane.name.as_str());
    let latest = pane.turns.saturating_add(u64::from(pane.turn_since.is_some()));
    let seq = wanted.unwrap_or(latest);
    if seq == 0 || seq > latest {
        let problem = format!("pane {name} has had {}", count(latest, "turn"));
        return Err(Error::failed(problem, format!("`paneward send {name} TEXT --wait` starts one")));
    }
    if seq > pane.turns {
        let problem = format!("turn {seq} of pane {name} has not ended");
        return Err(Error::failed(
            problem,
            format!("`paneward wait {name}` waits for it, and --seq names an earlier one"),
        ));
    }
    Ok(seq)
}

/// Line ends and tabs are kept, and every other control character is escaped.
pub(super) fn print_text(reply: &TurnReply) -> io::Result<()> {
    let mut out = output::plain_stdout();
    for line in reply.text.as_deref().unwrap_or_default().lines() {
        let between_tabs: Vec<_> = line.split('\t').map(safe).collect();
        writeln!(out, "{}", between_tabs.join("\t"))?;
    }
    Ok(())
}

/// As in "turn 2 failed: API Error: 400". The caller makes it safe to print.
pub(super) fn describe_end(seq: u64, outcome: Outcome, reply: &TurnReply) -> String {
    let end = describe(&DecisionKind::TurnEnded { seq, outcome });
    match &reply.error {
        Some(error) => format!("{end}: {error}"),
        None => end,
    }
}

pub(super) fn warn_if_missing(reply: &TurnReply) {
    let reason = match &reply.text {
        Ok(_) => return,
        Err(NoReply::NoMessage) if reply.error.is_some() => return,
        Err(no_reply @ NoReply::NoMessage) => no_reply.to_string(),
        Err(no_reply @ NoReply::UnknownPosition) => format!("{no_reply}; read the reply in the pane"),
        // That holds for every turn of the agent's, so it is no news.
        Err(NoReply::UnknownFormat) => return,
        Err(NoReply::Unreadable(error)) => format!("{error}; {}", error.hint()),
    };
    output::warn(&format!("no reply: {reason}"));
}

pub(super) fn warn_if_unsettled(end: &TurnEnd, patience: Patience) {
    if patience.until_settled && end.may_have_background_work {
        output::warn("this agent does not say whether it has work in the background, so only its turn was waited for");
    }
}
