//! `paneward turns`.

use std::io::Write;

use anyhow::Result;
use paneward_engine::{AgentKind, Outcome, SessionId, Turn};
use paneward_live::stores::{self, Conversation};
use paneward_support::text::{count, safe};
use serde::Serialize;

use crate::exit_code::OK;
use crate::output::{self, BAD, BUSY, GOOD, PLAIN, WARN};

#[derive(Serialize)]
struct TurnsJson {
    agent: AgentKind,
    session: Option<SessionId>,
    turns: Vec<Turn>,
    malformed: u64,
}

pub fn run(target: &str, agent: Option<AgentKind>, json: bool) -> Result<u8> {
    let (agent, source) = stores::resolve(target, agent)?;
    let Conversation { agent, session, turns, malformed } = stores::read_turns(agent, &source)?;
    if json {
        output::json(&TurnsJson { agent, session, turns, malformed })?;
        return Ok(OK);
    }
    let mut out = output::stdout();
    let session = safe(session.as_ref().map_or("without an id", SessionId::as_str));
    writeln!(out, "{agent} conversation {session}: {}", count(turns.len() as u64, "turn"))?;
    let rows = turns.iter().zip(1..).map(|(turn, number): (_, u64)| {
        let style = match turn.outcome {
            Some(Outcome::Completed) => GOOD,
            Some(Outcome::Interrupted) => WARN,
            Some(Outcome::Failed) => BAD,
            None => BUSY,
        };
        let took = turn.began_at.zip(turn.ended_at).map(|(began, ended)| output::span(ended - began));
        vec![
            (number.to_string(), PLAIN),
            (turn.outcome.map_or("open", Outcome::name).to_owned(), style),
            (turn.began_at.map_or("-".into(), |time| time.to_string()), PLAIN),
            (took.unwrap_or("-".into()), PLAIN),
        ]
    });
    if !turns.is_empty() {
        output::table(&mut out, &["TURN", "OUTCOME", "BEGAN", "TOOK"], rows.collect())?;
    }
    if malformed > 0 {
        output::warn(&format!("skipped {} in {}", count(malformed, "malformed line"), source.path()));
    }
    Ok(OK)
}
