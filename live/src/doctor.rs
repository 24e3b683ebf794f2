//! What `paneward doctor` looks at.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, PaneView, agents};
use paneward_replay::journal;
use paneward_support::text::{count, quote};
use rayon::prelude::*;
use serde::Serialize;

use crate::config::Config;
use crate::launch::which;
use crate::sys::{file_watches, login_service};
use crate::{StateDir, restore, service, stores, tmux};

const VERSION_WITHIN: Duration = Duration::from_secs(10);
const MIN_TMUX: (u32, u32) = (3, 3);
/// A pane takes a few watches, and other programs take the rest.
const MIN_WATCHES: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
pub struct Check {
    pub subject: String,
    pub status: CheckStatus,
    pub found: String,
    pub fix: Option<String>,
}

fn fine(subject: &str, found: impl Into<String>) -> Check {
    Check { subject: subject.into(), status: CheckStatus::Ok, found: found.into(), fix: None }
}

impl Check {
    fn note(self, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Note, fix: Some(fix.into()), ..self }
    }

    fn problem(self, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Problem, ..self.note(fix) }
    }
}

/// The outer `None` if it is not on PATH.
fn version_of(program: &str, option: &str) -> Option<Option<String>> {
    let path = which(program.as_ref(), &std::env::var_os("PATH")?, ".".as_ref())?;
    let ask = || {
        let mut output = tempfile::NamedTempFile::new().ok()?;
        let mut child = Command::new(path)
            .arg(option)
            .stdin(Stdio::null())
            .stdout(output.reopen().ok()?)
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let (deadline, mut text) = (Instant::now() + VERSION_WITHIN, String::new());
        while child.try_wait().ok()?.is_none() {
            let _ = (Instant::now() > deadline).then(|| child.kill());
            std::thread::sleep(Duration::from_millis(10));
        }
        (&mut output).take(4096).read_to_string(&mut text).ok()?;
        text.split(|c: char| !c.is_ascii_digit() && c != '.')
            .find(|word| word.contains('.') && word.len() > 2)
            .map(str::to_owned)
    };
    Some(ask())
}

fn agent(kind: AgentKind) -> Option<Check> {
    let tested = agents::profile(kind)?.tested_version();
    let home = stores::own_home(kind).map_or("no home".into(), |home| {
        format!("{home}{}", if home.path().exists() { "" } else { ", not there yet" })
    });
    Some(match version_of(kind.name(), "--version") {
        None => fine(kind.name(), "not on PATH"),
        Some(Some(version)) if version == tested => fine(kind.name(), format!("{version}, as tested; {home}")),
        Some(version) => {
            let found =
                format!("{}, while {tested} was tested; {home}", version.unwrap_or("an unknown version".into()));
            fine(kind.name(), found).note("nothing, unless a pane loses its signal; then upgrade paneward")
        }
    })
}

fn watches() -> Check {
    let limit = file_watches::limit();
    let found = match limit {
        Some(limit) => format!("{} allows {limit}", file_watches::NAME),
        None => format!("the {} limit is unknown", file_watches::NAME),
    };
    let check = fine("watches", found);
    if limit.is_none_or(|limit| limit >= MIN_WATCHES) {
        check
    } else {
        check.note(format!("{}; until then paneward may poll", file_watches::RAISE_LIMIT_COMMAND))
    }
}

fn journal(state: &StateDir) -> Check {
    let mut decisions = 0;
    let mut count_one = |_| {
        decisions += 1;
        Ok(())
    };
    match journal::decisions(&state.journal(), &mut count_one).map(|faults| faults.into_iter().next()) {
        Ok(None) => fine("journal", format!("whole, with {}, in {}", count(decisions, "decision"), state.journal())),
        Ok(Some(fault)) => {
            fine("journal", fault).note("check the disk; tracking goes on, and old segments are dropped in time")
        }
        Err(error) => fine("journal", error.to_string()).problem(error.hint()),
    }
}

fn tmux(state: &StateDir, panes: &[PaneView]) -> Check {
    let Some(version) = version_of("tmux", "-V") else { return fine("tmux", "not on PATH") };
    let number = version
        .as_ref()
        .and_then(|it| it.split_once('.'))
        .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    let (version, unseen) = (version.unwrap_or("an unknown version".into()), tmux::unseen_agents(state, panes));
    match tmux::adopted_servers(state).len() {
        _ if number.is_some_and(|number| number < MIN_TMUX) => {
            fine("tmux", version).note("upgrade to 3.3 or later before you adopt it")
        }
        _ if !unseen.is_empty() => {
            fine("tmux", format!("{} there would not survive a crash", count(unseen.len() as u64, "agent")))
                .problem("paneward tmux adopt")
        }
        0 => fine("tmux", format!("{version}, not adopted"))
            .note("`paneward tmux adopt`, if you start agents there by hand"),
        adopted => fine("tmux", format!("{version}, with {} adopted", count(adopted as u64, "server"))),
    }
}

fn login() -> Vec<Check> {
    if !login_service::is_manager_running() {
        return vec![fine(login_service::MANAGER, "not running, so there is no unit and no lingering to check")];
    }
    let is_installed = service::is_installed();
    vec![
        if is_installed {
            fine("login", "panes are restored at login")
        } else {
            fine("login", "panes are not restored at login").note("paneward service install")
        },
        if login_service::processes_outlive_logout() {
            fine("lingering", "on")
        } else {
            fine("lingering", "off, so panes may end at your last logout").note(login_service::OUTLIVE_LOGOUT_COMMAND)
        },
    ]
}

fn pane(state: &StateDir, pane: &PaneView) -> Option<Check> {
    let (name, subject) = (quote(pane.name.as_str()), format!("pane {}", pane.name));
    match (restore::forecast(state, pane), &pane.signal_lost) {
        _ if !pane.running => Some(fine(&subject, "it is down").problem(format!("paneward restore {name}"))),
        (Some(risk), _) => {
            Some(fine(&subject, format!("it {}", risk.sentence())).problem(format!("paneward explain {name}")))
        }
        (_, Some(reason)) => Some(fine(&subject, reason).problem(format!("paneward explain {name}"))),
        _ => None,
    }
}

pub fn check_all(state: &StateDir) -> Vec<Check> {
    let mut checks: Vec<_> = AgentKind::ALL.into_par_iter().filter_map(agent).collect();
    checks.push(match (Config::load(), Config::path().filter(|path| path.exists())) {
        (Err(error), _) => fine("settings", error.to_string()).problem(error.hint()),
        (_, path) => fine("settings", path.map_or("none, so no alerts".into(), String::from)),
    });
    let status = restore::recounted_status(state);
    let panes = status.as_ref().map_or(&[][..], |status| &status.panes);
    checks.push(match status.as_ref().map(|status| (&status.journal_error, status.warnings.last())) {
        Err(error) => fine("daemon", error.to_string()).problem(error.hint()),
        Ok((Some(error), _)) => {
            fine("daemon", error).problem("free some space, or mend the state directory's permissions")
        }
        Ok((_, Some(warning))) => {
            fine("daemon", warning).note("mend that, and `paneward stop` for a fresh start; agents keep running")
        }
        Ok(_) => fine("daemon", format!("running, with {}", count(panes.len() as u64, "pane"))),
    });
    checks.extend(
        [watches(), journal(state), tmux(state, panes)]
            .into_iter()
            .chain(login())
            .chain(panes.iter().filter_map(|view| pane(state, view))),
    );
    checks
}
