//! `paneward tmux`.

use std::io::{self, Write};

use camino::Utf8PathBuf;
use paneward_live::suggestions::Suggester;
use paneward_live::tmux::{self, Adopted, Server};
use paneward_live::{PaneStatus, StateDir};
use paneward_replay::text::{Suggestion, short};
use paneward_support::text::{count, quote, safe};
use serde::Serialize;

use crate::cli::Tmux;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::BOLD;

#[derive(Serialize)]
struct AdoptedJson {
    tmux_panes: usize,
    panes: Vec<PaneStatus>,
}

pub fn run(state: &StateDir, socket: Option<Utf8PathBuf>, action: Tmux) -> Result<Exit> {
    let server = match socket {
        Some(socket) => Server(socket),
        None => Server::current(),
    };
    match action {
        Tmux::Adopt { quiet, format } => {
            let adopted = tmux::adopt(state, &server)?;
            if format.json {
                let panes = PaneStatus::of_all(state, &adopted.agents);
                output::json(&AdoptedJson { tmux_panes: adopted.tmux_panes, panes })?;
            } else if !quiet {
                print_adopted(&adopted)?;
            }
        }
        Tmux::Sync => tmux::layout_changed(state, &server)?,
        Tmux::Watch { pane } => tmux::watch(state, &server, &pane)?,
    }
    Ok(Exit::Ok)
}

fn print_adopted(adopted: &Adopted) -> io::Result<()> {
    let mut out = output::stdout();
    let tmux_panes = count(adopted.tmux_panes as u64, "tmux pane");
    let agents = count(adopted.agents.len() as u64, "running agent");
    writeln!(out, "Watching {tmux_panes}, with {agents}.")?;

    let suggester = Suggester::for_panes(&adopted.agents);
    for pane in &adopted.agents {
        let name = quote(pane.name.as_str());
        let subject = format!("{BOLD}{name}{BOLD:#} in {}", safe(&output::directory(&pane.cwd)));
        if let Some(session) = &pane.session {
            writeln!(out, "  {subject} holds {}", short(session))?;
            continue;
        }
        writeln!(out, "  {subject} holds a conversation that is not known")?;
        for Suggestion { session, active } in suggester.suggest(pane.agent, pane.home.as_ref(), &pane.cwd) {
            writeln!(out, "      paneward bind {name} {session}    # last active {active}")?;
        }
    }
    writeln!(out, "To make this permanent, add to .tmux.conf: run-shell 'paneward tmux adopt --quiet'")
}
