//! The sessions that have run in panes, as of now.

use std::cmp::Reverse;

use paneward_engine::PaneView;
use paneward_engine::ledger::{self, Record};

use crate::ledger::history;
use crate::protocol::Status;
use crate::{Error, StateDir};

pub struct History {
    /// One for each session, newest first.
    pub records: Vec<Record>,
    /// How many lines of the history file cannot be read.
    pub unreadable_lines: u64,
}

/// Reads the history file. The record of a session that runs in `status` gets its turns and time since it was written.
pub fn read(state: &StateDir, status: &Status) -> Result<History, Error> {
    let (mut records, unreadable_lines) = history::read(state)?;
    for record in &mut records {
        if record.status == ledger::Status::Running
            && let Some(pane) = status.panes.iter().find(|pane| runs_session(pane, record))
        {
            let (written_at, _) = record.filing;
            record.turns += pane.unfiled_turns;
            record.duration_ms += status.now - written_at;
        }
    }
    records.sort_by_key(|record| Reverse(record.started_at));
    Ok(History { records, unreadable_lines })
}

fn runs_session(pane: &PaneView, record: &Record) -> bool {
    let holds_session = pane.session.as_ref().is_some_and(|session| session.as_str() == record.session_id);
    (pane.running || pane.is_parked) && holds_session
}
