//! What `paneward doctor` looks at.

mod check;
mod programs;
mod version;

use std::fs::File;

use paneward_engine::{AgentKind, PaneView};
use paneward_replay::journal;
use paneward_support::files::open_regular_with;
use paneward_support::text::{count, quote, size};
use rayon::prelude::*;

pub use self::check::{Check, CheckStatus, Versions};
use self::programs::{check_agent, check_custom_agent, check_tmux};
use crate::config::{Config, Copies};
use crate::copies::{self, Usage};
use crate::protocol::Status;
use crate::sys::{file_watches, login_service};
use crate::{StateDir, custom_agents, restore, service};

/// A pane takes a few watches, and other programs take the rest.
const MIN_WATCHES: u64 = 1024;

pub fn check_all(state: &StateDir) -> Vec<Check> {
    // An agent can take seconds to print its version, so all are asked at once.
    let mut checks: Vec<Check> = AgentKind::ALL.into_par_iter().filter_map(check_agent).collect();
    checks.extend(custom_agents::definitions().iter().map(check_custom_agent));
    checks.push(check_settings());

    let mut panes = Vec::new();
    match restore::recounted_status(state) {
        Ok(status) => {
            checks.push(check_daemon(&status));
            checks.push(check_copies(state, &status));
            panes = status.panes;
        }
        Err(error) => checks.push(Check::of_error("daemon", &error)),
    }
    checks.push(check_log(state));
    checks.push(check_watches());
    checks.push(check_journal(state));
    checks.push(check_tmux(state, &panes));

    if login_service::is_manager_running() {
        checks.push(check_login_service());
        checks.push(check_lingering());
    } else {
        checks.push(Check::ok(login_service::MANAGER, "not running, so there is no unit and no lingering to check"));
    }
    for pane in &panes {
        checks.extend(check_pane(state, pane));
    }
    checks
}

fn check_settings() -> Check {
    if let Err(error) = Config::load() {
        return Check::of_error("settings", &error);
    }
    match Config::path() {
        Some(path) if path.exists() => Check::ok("settings", path),
        _ => Check::ok("settings", "none, so no alerts"),
    }
}

fn check_daemon(status: &Status) -> Check {
    if let Some(error) = &status.journal_error {
        return Check::problem("daemon", error, "free some space, or mend the state directory's permissions");
    }
    if let Some(warning) = status.warnings.last() {
        return Check::note("daemon", warning, "mend that, and `paneward stop` for a fresh start; agents keep running");
    }
    Check::ok("daemon", format!("running, with {}", count(status.panes.len() as u64, "pane")))
}

fn check_copies(state: &StateDir, status: &Status) -> Check {
    if let Some(failure) = status.copy_failures.first() {
        return Check::problem("copies", failure, "mend that, and the copy catches up by itself");
    }
    let settings = match Copies::load() {
        Ok(settings) => settings,
        Err(error) => return Check::of_error("copies", &error),
    };
    let Usage { conversations, bytes } = copies::usage(state);
    let held = format!("the text of {} is stored, in {}", count(conversations, "conversation"), size(bytes));
    if !settings.enabled {
        return Check::ok("copies", format!("off; {held}; `paneward forget` erases it"));
    }
    let time = if settings.keep_days > 0.0 { format!("for {} days", settings.keep_days) } else { "for good".into() };
    let limits = format!("a closed pane's is kept {time}, within {} GiB", settings.max_gib);
    Check::ok("copies", format!("{held}; {limits}; `paneward forget` erases it, and [copies] enabled = false stops it"))
}

fn check_log(state: &StateDir) -> Check {
    let path = state.log();
    if path.exists() && !path.is_file() {
        return Check::note("log", format!("{path} is not a regular file, so nothing is logged"), "remove it");
    }
    // A link that leads nowhere does not exist, and cannot be opened either.
    if path.symlink_metadata().is_ok()
        && let Err(error) = open_regular_with(&path, File::options().append(true))
    {
        return Check::note("log", format!("{path} cannot be written, so nothing is logged: {error}"), "remove it");
    }
    Check::ok("log", path)
}

fn check_watches() -> Check {
    let Some(limit) = file_watches::limit() else {
        return Check::ok("watches", format!("the {} limit is unknown", file_watches::NAME));
    };
    let found = format!("{} allows {limit}", file_watches::NAME);
    if limit >= MIN_WATCHES {
        return Check::ok("watches", found);
    }
    Check::note("watches", found, format!("{}; until then paneward may poll", file_watches::RAISE_LIMIT_COMMAND))
}

fn check_journal(state: &StateDir) -> Check {
    let mut decisions = 0;
    let mut count_one = |_decision| {
        decisions += 1;
        Ok(())
    };
    let faults = match journal::decisions(&state.journal(), &mut count_one) {
        Ok(faults) => faults,
        Err(error) => return Check::problem("journal", error.to_string(), error.hint()),
    };
    if let Some(fault) = faults.first() {
        return Check::note("journal", fault, "check the disk; tracking goes on, and old segments are dropped in time");
    }
    Check::ok("journal", format!("whole, with {}, in {}", count(decisions, "decision"), state.journal()))
}

fn check_login_service() -> Check {
    if service::is_installed() {
        Check::ok("login", "panes are restored at login")
    } else {
        Check::note("login", "panes are not restored at login", "paneward service install")
    }
}

fn check_lingering() -> Check {
    if login_service::processes_outlive_logout() {
        Check::ok("lingering", "on")
    } else {
        Check::note("lingering", "off, so panes may end at your last logout", login_service::OUTLIVE_LOGOUT_COMMAND)
    }
}

/// `None` if nothing is wrong with the pane.
fn check_pane(state: &StateDir, pane: &PaneView) -> Option<Check> {
    let subject = format!("pane {}", pane.name);
    let name = quote(pane.name.as_str());
    if !pane.running && !pane.is_parked {
        return Some(Check::problem(&subject, "it is down", format!("paneward restore {name}")));
    }
    let found = match restore::forecast(state, pane) {
        Some(risk) if risk.fate == restore::Fate::Recovered => {
            return Some(Check::note(&subject, format!("it {}", risk.sentence()), format!("paneward explain {name}")));
        }
        Some(risk) => format!("it {}", risk.sentence()),
        None => pane.signal_lost.clone()?,
    };
    Some(Check::problem(&subject, found, format!("paneward explain {name}")))
}
