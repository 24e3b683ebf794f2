//! `paneward fleet job`: runs what another machine has asked for, once the bridge's gate has let it through.

use std::io;
use std::time::Duration;

use paneward_engine::PaneName;
use paneward_fleet_engine::requests::{Action, Assignment, Job};
use paneward_live::dialogs::Ask;
use paneward_live::panes::{self, Styles};
use paneward_live::{StateDir, client, fleet};
use serde::Serialize;

use crate::cli::{self, Format, YesOrNo};
use crate::commands::events::exit_when_stdout_closes;
use crate::commands::scripting::{self, Replies};
use crate::commands::{answer, screen};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

/// As for one machine, with what `status --json` would say of a dialog there.
#[derive(Serialize)]
struct ScreenJson<'a> {
    pane: &'a PaneName,
    text: String,
    saved: bool,
    asks: Option<String>,
    ask_id: Option<String>,
}

pub fn run(state: &StateDir) -> Result<Exit> {
    let Assignment { job: Job { pane, json, action }, controlled_by, expires } =
        serde_json::from_reader(io::stdin().lock()).map_err(|_| {
            Error::failed("the job cannot be read", "nothing was done; `paneward stop` there renews its bridge")
        })?;
    // A job must not outlive its bridge, which is all that can withdraw its prompt.
    exit_when_stdout_closes()?;
    client::respect_stop();
    if let Some(by) = &controlled_by {
        fleet::journal_control(state, &pane, action.for_journal(), by)?;
    }

    let (name, format, on) = (pane.to_string(), Format { json }, cli::On::default());
    let timeout =
        expires.map(|expires| Duration::from_millis(u64::try_from(expires - fleet::boot_time()).unwrap_or(0)));
    match action {
        Action::Wait { after, through_blocked, settled } => {
            let options =
                cli::Wait { names: vec![name], after, any: false, through_blocked, settled, timeout, on, format };
            scripting::wait(state, &options, if controlled_by.is_some() { Replies::Read } else { Replies::Withheld })
        }
        _ if controlled_by.is_none() => Err(Error::failed("that job needs control", "nothing was done")),
        Action::Send { text, raw, wait, through_blocked, settled } => {
            let options = cli::Send { name, text, wait, through_blocked, settled, raw, timeout, on, format };
            scripting::send_text(state, &options, expires)
        }
        Action::Read { lines, ansi } if json => print_screen_json(state, &pane, lines, ansi),
        Action::Read { lines, ansi } => screen::read(state, &pane, lines, ansi, format),
        Action::Reply { seq } => scripting::reply(state, &pane, seq, format),
        Action::Answer { yes, id } => {
            answer::run(state, &pane, if yes { YesOrNo::Yes } else { YesOrNo::No }, id.as_deref())
        }
    }
}

fn print_screen_json(state: &StateDir, name: &PaneName, lines: usize, ansi: bool) -> Result<Exit> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    let (asks, ask_id) = Ask::of_pane(state, pane)?.map(|ask| (ask.text, ask.id)).unzip();
    let screen = panes::read_screen(state, pane, lines, if ansi { Styles::Keep } else { Styles::Drop })?;
    output::json(&ScreenJson { pane: name, text: screen.text, saved: screen.age.is_some(), asks, ask_id })?;
    Ok(Exit::Ok)
}
