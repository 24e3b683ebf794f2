//! `paneward wait`.

use std::io::{self, Write};

use paneward_engine::{Outcome, PaneName};
use paneward_live::StateDir;
use paneward_live::scripting::{Wait, WaitRequest, Waited};
use paneward_replay::text::describe;
use paneward_support::text::safe;
use serde::Serialize;

use super::failure::{report, start_timeout};
use crate::cli::{self, Format};
use crate::error::Result;
use crate::exit::Exit;
use crate::output;

/// This has the keys of a `turn.ended` that a script reads.
#[derive(Serialize)]
struct NoTurnJson<'a> {
    pane: &'a PaneName,
    seq: u64,
    outcome: Option<Outcome>,
}

pub fn wait(state: &StateDir, options: &cli::Wait) -> Result<Exit> {
    let format = options.format;
    let timeout = start_timeout(options.timeout, format)?;
    let request = WaitRequest {
        panes: options.names.iter().map(|name| name.as_str().into()).collect(),
        after: options.after,
        ends_at_first: options.any,
    };
    let mut wait = match Wait::start(state, &request, timeout) {
        Ok(wait) => wait,
        Err(error) => return Ok(report(&error, format)),
    };

    let mut all_completed = true;
    loop {
        let waited = match wait.next_result() {
            Ok(Some(waited)) => waited,
            Ok(None) => return Ok(Exit::ok_if(all_completed)),
            Err(error) => return Ok(report(&error, format)),
        };
        if let Waited::Ended { end, .. } = &waited {
            all_completed &= end.outcome == Outcome::Completed;
        }
        print(&waited, format)?;
    }
}

fn print(waited: &Waited, format: Format) -> io::Result<()> {
    match waited {
        Waited::Ended { end, .. } if format.json => output::json(&end.decision),
        Waited::Ended { pane, end } => {
            writeln!(output::stdout(), "{}: {}", safe(pane.as_str()), describe(&end.decision.kind))
        }
        Waited::NoTurnYet { pane } if format.json => output::sorted_json(&NoTurnJson { pane, seq: 0, outcome: None }),
        Waited::NoTurnYet { pane } => writeln!(output::stdout(), "{}: idle, with no turn yet", safe(pane.as_str())),
    }
}
