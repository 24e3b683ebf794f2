//! The service that restores panes at login, and the report that it leaves.

use std::fs;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use paneward_support::files::write_atomically;

use crate::state_dir::HOME_VARIABLE;
use crate::sys::login_service::{self, Definition};
use crate::sys::{desktop, own_program};
use crate::{Error, StateDir, config};

/// Installs the service, and returns the path of its definition.
pub fn install(state: &StateDir) -> Result<Utf8PathBuf, Error> {
    let config_home = config::home()?;
    let mut variables = Vec::new();
    for name in ["PATH", "TMUX_TMPDIR"] {
        if let Ok(value) = std::env::var(name) {
            variables.push(format!("{name}={value}"));
        }
    }
    variables.push(format!("{HOME_VARIABLE}={}", state.path()));
    let definition = Definition { program: own_program()?, variables, secrets_file: config::secrets_path()? };
    login_service::install(&config_home, &definition)
}

/// Removes the service, and says whether there was one.
pub fn uninstall() -> Result<bool, Error> {
    login_service::uninstall(&config::home()?)
}

pub(crate) fn is_installed() -> bool {
    config::home().is_ok_and(|config_home| login_service::is_installed(&config_home))
}

/// Keeps the report for `paneward status`, and shows its first line on the desktop, if there is one.
pub fn leave_report(state: &StateDir, report: &str) -> Result<(), Error> {
    let path = state.login_report();
    write_atomically(&path, report.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    let headline = report.lines().next().unwrap_or_default();
    let argv = desktop::notification_command(headline);
    let _ = Command::new(&argv[0]).args(&argv[1..]).stderr(Stdio::null()).status();
    Ok(())
}

/// The first line of a report from the last day, and its age.
pub fn recent_report(state: &StateDir) -> Option<(String, paneward_engine::Millis)> {
    let path = state.login_report();
    let age = crate::wall_time() - crate::clock::from_system(path.metadata().ok()?.modified().ok()?);
    Some((fs::read_to_string(path).ok()?.lines().next()?.to_owned(), age)).filter(|_| age < 86_400_000)
}
