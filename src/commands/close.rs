//! `paneward close`.

use paneward_engine::PaneName;
use paneward_live::StateDir;
use paneward_live::panes::{self, StuckPane};

use crate::error::Result;
use crate::exit::Exit;
use crate::output::{self, Console};

pub fn run(state: &StateDir, names: &[String], console: &mut Console) -> Result<Exit> {
    let names: Vec<PaneName> = names.iter().map(|name| name.as_str().into()).collect();
    let mut all_ended = true;
    panes::close(state, &names, &mut |stuck| {
        all_ended = false;
        console.note(&output::error_message(&stuck.to_string(), &hint(&stuck)));
    })?;
    Ok(Exit::ok_if(all_ended))
}

fn hint(stuck: &StuckPane) -> String {
    match stuck {
        StuckPane::HolderStopped { holder, .. } => format!("{}, and the pane then closes", holder.hint()),
        StuckPane::StillRunning { .. } => {
            "it is closed as soon as it ends; `paneward status --json` gives the pid of its program".into()
        }
    }
}
