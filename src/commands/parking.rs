//! `paneward park` and `wake`.

use paneward_engine::PaneName;
use paneward_engine::parking::ParkRefusal;
use paneward_live::StateDir;
use paneward_live::parking::{self, NotParked, ParkResult};
use paneward_replay::text::describe_park_refusal;
use paneward_support::text::{quote, safe, to_json};
use serde::Serialize;

use super::restore;
use crate::cli::{self, Format};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::{self, Console};

#[derive(Serialize)]
struct ReportJson<'a> {
    ok: bool,
    panes: Vec<PaneJson<'a>>,
}

#[derive(Serialize)]
struct PaneJson<'a> {
    name: &'a PaneName,
    parked: bool,
    refusal: Option<&'a ParkRefusal>,
    reason: Option<String>,
}

impl<'a> PaneJson<'a> {
    fn new(pane: &'a ParkResult) -> Self {
        let not_parked = pane.result.as_ref().err();
        Self {
            name: &pane.pane,
            parked: not_parked.is_none(),
            refusal: not_parked.map(|not_parked| &not_parked.refusal),
            reason: not_parked.map(reason),
        }
    }
}

fn pane_names(names: &[String]) -> Vec<PaneName> {
    names.iter().map(|name| name.as_str().into()).collect()
}

pub fn park(state: &StateDir, arguments: &cli::Park, console: &mut Console) -> Result<Exit> {
    let results = parking::park(state, &pane_names(&arguments.names), arguments.idle)?;
    let ok = results.iter().all(|pane| pane.result.is_ok());
    if arguments.format.json {
        writeln!(console.out, "{}", to_json(&ReportJson { ok, panes: results.iter().map(PaneJson::new).collect() }))?;
        return Ok(Exit::ok_if(ok));
    }

    if results.is_empty() {
        writeln!(console.out, "No running agent has been idle for that long.")?;
    }
    for ParkResult { pane, result } in &results {
        match result {
            Ok(()) => writeln!(console.out, "{}: parked", safe(pane.as_str()))?,
            Err(not_parked) => {
                let problem = format!("pane {pane} is not parked: {}", reason(not_parked));
                console.note(&output::error_message(&problem, &hint(pane, &not_parked.refusal)));
            }
        }
    }
    Ok(Exit::ok_if(ok))
}

/// A restore of these panes, once any attempt to park them is over.
pub fn wake(state: &StateDir, names: Vec<String>, format: Format, console: &mut Console) -> Result<Exit> {
    parking::await_parking(state, &pane_names(&names))?;
    restore::run(state, &cli::Restore { names, format, ..cli::Restore::default() }, console)
}

fn reason(not_parked: &NotParked) -> String {
    let reason = describe_park_refusal(&not_parked.refusal);
    match &not_parked.program {
        Some(program) => format!("{reason} ({program})"),
        None => reason,
    }
}

fn hint(pane: &PaneName, refusal: &ParkRefusal) -> String {
    let name = quote(pane.as_str());
    match refusal {
        ParkRefusal::Down => format!("`paneward restore {name}` brings it back"),
        ParkRefusal::NoAgent => "only an agent is parked; a shell takes little memory".into(),
        ParkRefusal::NotInHolder => "only a pane that `paneward run` or `paneward resume` has started is parked".into(),
        ParkRefusal::OldHolder => format!("`paneward close {name}` and `paneward resume ID` give it a new one"),
        ParkRefusal::Busy | ParkRefusal::PromptWaiting => format!("`paneward wait {name}`, and park it then"),
        ParkRefusal::Blocked | ParkRefusal::Suspended | ParkRefusal::TurnCutOff => {
            format!("see `paneward attach {name}`")
        }
        ParkRefusal::RecentlyUsed => "leave --idle out to park it now".into(),
        ParkRefusal::BackgroundWork | ParkRefusal::UserProcess { .. } => {
            "let that finish or end it, and try again".into()
        }
        ParkRefusal::Draft => {
            format!("`paneward attach {name}`, and submit or erase it; if there is none, press Ctrl-U")
        }
        ParkRefusal::Starting | ParkRefusal::Disturbed | ParkRefusal::TimedOut => "try again".into(),
        ParkRefusal::NotCopied => "check the disk's free space; `paneward doctor` says more, and names the log".into(),
        ParkRefusal::SignalLost
        | ParkRefusal::Obstacle(_)
        | ParkRefusal::HistoryLost
        | ParkRefusal::Unproven(_)
        | ParkRefusal::NotRestored => format!("it keeps running; see `paneward explain {name}`"),
    }
}
