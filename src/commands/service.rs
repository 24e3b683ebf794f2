//! `paneward service`.

use std::io::Write;

use paneward_live::{StateDir, config, service};
use paneward_support::text::safe;

use crate::cli::Service;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;

pub fn run(state: &StateDir, action: &Service) -> Result<Exit> {
    let mut out = output::stdout();
    match action {
        Service::Install => {
            let unit = service::install(state)?;
            let secrets = config::secrets_path()?;
            writeln!(out, "Wrote and enabled {}.", safe(unit.as_str()))?;
            writeln!(
                out,
                "Agents restored at login get their API keys from {} (NAME=value lines, mode 0600).",
                safe(secrets.as_str())
            )?;
        }
        Service::Uninstall => {
            let was_installed = service::uninstall()?;
            if was_installed {
                writeln!(out, "Removed the unit. Running panes are not affected.")?;
            } else {
                writeln!(out, "No unit was installed.")?;
            }
        }
    }
    Ok(Exit::Ok)
}
