//! `paneward wait`.

use std::io::{self, Write};

use paneward_engine::{Outcome, PaneName};
use paneward_live::StateDir;
use paneward_live::scripting::{Patience, TurnEnd, Wait, WaitRequest, Waited};
use paneward_replay::text::describe;
use paneward_support::text::safe;
use serde::Serialize;

use super::failure::{report, start_timeout};
use super::reply::{EndedJson, describe_end, warn_if_missing, warn_if_unsettled};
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
    reply: Option<&'a str>,
}

/// Whether a wait gives a turn's reply and error, which a machine that may only be watched does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Replies {
    Read,
    Withheld,
}

pub fn wait(state: &StateDir, options: &cli::Wait, replies: Replies) -> Result<Exit> {
    let format = options.format;
    let timeout = start_timeout(options.timeout, format)?;
    let request = WaitRequest {
        panes: options.names.iter().map(|name| name.as_str().into()).collect(),
        after: options.after,
        ends_at_first: options.any,
        patience: Patience { through_blocked: options.through_blocked, until_settled: options.settled },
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
        match &waited {
            Waited::Ended { pane, end } => {
                all_completed &= end.outcome == Outcome::Completed;
                match replies {
                    Replies::Read => print_end(&wait, pane, end, format)?,
                    Replies::Withheld => print_end_without_text(pane, end, format)?,
                }
                warn_if_unsettled(end, request.patience);
            }
            Waited::NoTurnYet { pane } if format.json => {
                output::sorted_json(&NoTurnJson { pane, seq: 0, outcome: None, reply: None })?
            }
            Waited::NoTurnYet { pane } => {
                writeln!(output::stdout(), "{}: idle, with no turn yet", safe(pane.as_str()))?
            }
        }
    }
}

fn print_end_without_text(pane: &PaneName, end: &TurnEnd, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(&EndedJson::without_text(end));
    }
    writeln!(output::stdout(), "{}: {}", safe(pane.as_str()), describe(&end.decision.kind))
}

fn print_end(wait: &Wait, pane: &PaneName, end: &TurnEnd, format: Format) -> io::Result<()> {
    if format.json {
        let reply = wait.read_reply(pane, end);
        warn_if_missing(&reply);
        return output::json(&EndedJson::new(end, &reply));
    }
    let text = match end.outcome {
        Outcome::Failed => describe_end(end.seq, end.outcome, &wait.read_reply(pane, end)),
        Outcome::Completed | Outcome::Interrupted => describe(&end.decision.kind),
    };
    writeln!(output::stdout(), "{}: {}", safe(pane.as_str()), safe(&text))
}
