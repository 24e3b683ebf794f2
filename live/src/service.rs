//! The service that restores panes at login, and the report that it leaves.

use std::fs;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use paneward_engine::Millis;
use paneward_support::files::write_atomically;

use crate::state_dir::HOME_VARIABLE;
use crate::sys::login_service::{self, Definition};
use crate::sys::{desktop, own_program};
use crate::{Error, StateDir, config};

/// `status` mentions a report for this long, which is a day.
const REPORT_SHOWN_FOR: Millis = 24 * 60 * 60 * 1000;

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

/// Keeps the report for `paneward status`, and shows its first line on the desktop, if there is a desktop.
pub fn leave_report(state: &StateDir, report: &str) -> Result<(), Error> {
    let path = state.login_report();
    write_atomically(&path, report.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    // A machine without a desktop has no notifier, and `status` shows the report all the same.
    let _ = notification_of(report).status();
    Ok(())
}

fn notification_of(report: &str) -> Command {
    let headline = report.lines().next().unwrap_or_default();
    let argv = desktop::notification_command(headline);
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).stderr(Stdio::null());
    command
}

/// The first line of a report from the last day, and its age. A report that cannot be read counts as none.
pub fn recent_report(state: &StateDir) -> Option<(String, Millis)> {
    let path = state.login_report();
    let written_at = crate::clock::from_system(path.metadata().ok()?.modified().ok()?);
    let age = crate::wall_time() - written_at;
    if age >= REPORT_SHOWN_FOR {
        return None;
    }
    let report = fs::read_to_string(path).ok()?;
    Some((report.lines().next()?.to_owned(), age))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reports_headline_reaches_the_desktop_as_text_and_not_as_markup() {
        let command = notification_of("<a href=x>R&D\\n</a> did not come back\nits details");
        let body = command.get_args().last().and_then(|body| body.to_str());
        assert_eq!(body, Some(r"&lt;a href=x>R&amp;D\\n&lt;/a> did not come back"));
    }
}
