//! `paneward turns`.

use std::io::{self, Write};

use paneward_engine::{AgentKind, Outcome, SessionId, Turn};
use paneward_live::search::Readable;
use paneward_live::stores::{self, Conversation, Scope};
use paneward_support::text::{count, safe};
use serde::Serialize;

use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BAD, BUSY, GOOD, WARN};
use crate::output::{self, Cell, Table};

const MAX_PROMPT_CHARS: usize = 50;

#[derive(Serialize)]
struct TurnsJson {
    agent: AgentKind,
    session: Option<SessionId>,
    turns: Vec<Turn>,
    malformed: u64,
}

pub fn run(target: &str, agent: Option<AgentKind>, format: Format) -> Result<Exit> {
    let copy = Readable::open_copy(target, &Scope { agent, ..Scope::default() })?;
    let (agent, source) = match &copy {
        Some(copy) => (Some(copy.transcript.agent), copy.source()),
        None => stores::resolve(target, agent)?,
    };
    let Conversation { agent, session, turns, malformed } = stores::read_turns(agent, &source)?;
    if format.json {
        output::json(&TurnsJson { agent, session, turns, malformed })?;
        return Ok(Exit::Ok);
    }

    let mut out = output::stdout();
    let session = safe(session.as_ref().map_or("without an id", SessionId::as_str));
    writeln!(out, "{agent} conversation {session}: {}", count(turns.len() as u64, "turn"))?;
    if !turns.is_empty() {
        write_table(&mut out, &turns)?;
    }
    if malformed > 0 {
        output::warn(&format!("skipped {} in {}", count(malformed, "malformed line"), source.path()));
    }
    Ok(Exit::Ok)
}

fn write_table(out: &mut impl Write, turns: &[Turn]) -> io::Result<()> {
    let mut table = Table::new(["TURN", "OUTCOME", "BEGAN", "TOOK", "PROMPT"]);
    for (index, turn) in turns.iter().enumerate() {
        table.push([
            Cell::plain(index + 1),
            outcome_cell(turn.outcome),
            Cell::or_dash(turn.began_at),
            Cell::or_dash(duration(turn)),
            Cell::or_dash(turn.prompt.as_deref().map(|prompt| output::abridge(prompt, MAX_PROMPT_CHARS))),
        ]);
    }
    table.write(out)
}

fn outcome_cell(outcome: Option<Outcome>) -> Cell {
    let Some(outcome) = outcome else { return Cell::styled("open", BUSY) };
    let style = match outcome {
        Outcome::Completed => GOOD,
        Outcome::Interrupted => WARN,
        Outcome::Failed => BAD,
    };
    Cell::styled(outcome.name(), style)
}

fn duration(turn: &Turn) -> Option<String> {
    Some(output::span(turn.ended_at? - turn.began_at?))
}
