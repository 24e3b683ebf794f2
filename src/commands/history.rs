//! `paneward history`.

use std::io;

use paneward_engine::ledger::{Record, Status};
use paneward_engine::{AgentKind, Location, Millis, PaneName, Time};
use paneward_live::history::{self, History};
use paneward_live::ledger::losses::Subject;
use paneward_live::{StateDir, client, ledger};
use paneward_replay::text::short;
use paneward_support::text::count;
use serde::Serialize;

use super::completeness::catch_up;
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, BUSY, GOOD, WARN};
use crate::output::{self, Cell, Table};

/// A ledger's record, with the keys `session` and `cwd` that other commands use for the same things.
#[derive(Serialize)]
struct RecordJson<'a> {
    schema_version: u32,
    session_id: &'a str,
    /// `None` if the session was never known, and `session_id` is made up.
    session: Option<&'a str>,
    status: Status,
    agent: AgentKind,
    project: &'a Location,
    cwd: &'a str,
    pane: &'a PaneName,
    started_at: Time,
    completed_at: Option<Time>,
    duration_ms: Millis,
    turns: u64,
    restores: u64,
    #[serde(rename = "_synthetic_session_id", skip_serializing_if = "std::ops::Not::not")]
    is_synthetic: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    supersedes: Option<&'a str>,
}

impl<'a> RecordJson<'a> {
    fn new(record: &'a Record) -> Self {
        Self {
            schema_version: record.schema_version,
            session_id: &record.session_id,
            session: if record.is_synthetic { None } else { Some(&record.session_id) },
            status: record.status,
            agent: record.agent,
            project: &record.project,
            cwd: record.project.as_str(),
            pane: &record.pane,
            started_at: record.started_at,
            completed_at: record.completed_at,
            duration_ms: record.duration_ms,
            turns: record.turns,
            restores: record.restores,
            is_synthetic: record.is_synthetic,
            raw_session_id: record.raw_session_id.as_deref(),
            supersedes: record.supersedes.as_deref(),
        }
    }
}

pub fn run(state: &StateDir, format: Format) -> Result<Exit> {
    let status = client::status(state)?;
    let is_complete = catch_up(state, Subject::History)?;
    let History { records, unreadable_lines } = history::read(state, &status)?;
    if unreadable_lines > 0 {
        output::warn(&format!("skipped {} in {}", count(unreadable_lines, "line"), ledger::history::path(state)));
    }

    if format.json {
        let objects: Vec<_> = records.iter().map(RecordJson::new).collect();
        output::sorted_json(&objects)?;
    } else if records.is_empty() {
        output::note("No conversation has run in a pane yet.");
    } else {
        print_table(&records, status.now)?;
    }
    Ok(Exit::ok_if(is_complete && unreadable_lines == 0))
}

fn print_table(records: &[Record], now: Time) -> io::Result<()> {
    let mut table = Table::new(["SESSION", "AGENT", "STATUS", "BEGAN", "RAN", "TURNS", "RESTORES", "PROJECT"]);
    for record in records {
        let session = if record.is_synthetic { "unknown".into() } else { short(&record.session_id.as_str().into()) };
        let status = match record.status {
            Status::Running => Cell::styled("running", BUSY),
            Status::Abandoned => Cell::styled("abandoned", WARN),
            Status::Completed | Status::Merged => Cell::styled("completed", GOOD),
        };
        table.push([
            Cell::styled(session, BOLD),
            Cell::plain(record.agent),
            status,
            Cell::plain(output::ago(now - record.started_at)),
            Cell::plain(output::span(record.duration_ms)),
            Cell::plain(record.turns),
            Cell::plain(record.restores),
            Cell::plain(output::directory(&record.project)),
        ]);
    }
    table.write(&mut output::stdout())
}
