//! `paneward tmux`, `shell-init` and `service`.

use std::io::Write;

use anyhow::Result;
use camino::Utf8PathBuf;
use paneward_engine::agents::{self, SelfReport};
use paneward_live::tmux::{self, Adopted, Server};
use paneward_live::{StateDir, service};
use paneward_replay::text::{Suggestion, short};
use paneward_support::text::{count, quote, safe};

use super::snapshots::suggest;
use crate::cli::{Service, Tmux};
use crate::exit_code::OK;
use crate::output::{self, BOLD};

pub fn tmux(state: &StateDir, socket: Option<Utf8PathBuf>, action: Tmux) -> Result<u8> {
    let server = socket.map_or_else(Server::current, Server);
    match action {
        Tmux::Sync => tmux::layout_changed(state, &server)?,
        Tmux::Watch { pane } => tmux::watch(state, &server, &pane)?,
        Tmux::Adopt { quiet: true } => drop(tmux::adopt(state, &server)?),
        Tmux::Adopt { quiet: false } => print_adopted(&tmux::adopt(state, &server)?)?,
    }
    Ok(OK)
}

fn print_adopted(Adopted { tmux_panes, agents }: &Adopted) -> Result<()> {
    let mut out = output::stdout();
    writeln!(
        out,
        "Watching {}, with {}.",
        count(*tmux_panes as u64, "tmux pane"),
        count(agents.len() as u64, "running agent")
    )?;
    let taken = agents.iter().filter_map(|pane| pane.session.as_ref()).collect();
    for pane in agents {
        let (name, cwd) = (quote(pane.name.as_str()), output::directory(&pane.cwd));
        let holds = pane.session.as_ref().map_or("a conversation that is not known".into(), short);
        writeln!(out, "  {BOLD}{name}{BOLD:#} in {} holds {holds}", safe(&cwd))?;
        let suggestions = if pane.session.is_none() {
            suggest(pane.agent, pane.home.as_ref(), &pane.cwd, &taken)
        } else {
            Vec::new()
        };
        for Suggestion { session, active } in suggestions {
            writeln!(out, "      paneward bind {name} {session}    # last active {active}")?;
        }
    }
    writeln!(out, "To make this permanent, add to .tmux.conf: run-shell 'paneward tmux adopt --quiet'")?;
    Ok(())
}

pub fn shell_init(shell: Option<String>) -> Result<u8> {
    let is_fish = shell.or(std::env::var("SHELL").ok()).is_some_and(|shell| shell.ends_with("fish"));
    let mut out = output::stdout();
    writeln!(
        out,
        "# With these, an agent that is started by hand names its conversation, so that paneward need not infer it."
    )?;
    let gains = agents::profiles()
        .filter(|(_, it)| it.standalone_option().is_some() || matches!(it.self_report(), SelfReport::Plugin(_)));
    for (agent, _) in gains {
        if is_fish {
            writeln!(out, "function {agent}; command paneward exec -- {agent} $argv; end")?;
        } else {
            writeln!(out, "{agent}() {{ command paneward exec -- {agent} \"$@\"; }}")?;
        }
    }
    Ok(OK)
}

pub fn service(state: &StateDir, action: &Service) -> Result<u8> {
    let message = match action {
        Service::Install => format!(
            "Wrote and enabled {}.\nAgents restored at login get their API keys from {} (NAME=value lines, mode 0600).",
            safe(service::install(state)?.as_str()),
            safe(paneward_live::config::secrets_path()?.as_str()),
        ),
        Service::Uninstall if service::uninstall()? => "Removed the unit. Running panes are not affected.".into(),
        Service::Uninstall => "No unit was installed.".into(),
    };
    writeln!(output::stdout(), "{message}")?;
    Ok(OK)
}
