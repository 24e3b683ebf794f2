//! `paneward doctor`, `demo`, `completions` and `man`.

use std::io::{self, Write};

use anyhow::Result;
use camino::Utf8Path;
use clap::CommandFactory;
use clap_complete::env::Shells;
use paneward_live::doctor::{self, CheckStatus};
use paneward_live::{Error, StateDir};
use paneward_replay::command::Options;
use paneward_replay::corpus::{DECISIONS, EVENTS};
use paneward_support::text::safe;

use crate::cli::Cli;
use crate::completion::COMPLETE_VARIABLE;
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BAD, DIM, GOOD, WARN};

pub fn doctor(state: &StateDir, json: bool) -> Result<u8> {
    let checks = doctor::check_all(state);
    let ok = checks.iter().all(|check| check.status != CheckStatus::Problem);
    if json {
        output::json(&serde_json::json!({"ok": ok, "checks": checks}))?;
    }
    let mut out = output::stdout();
    for check in checks.iter().filter(|_| !json) {
        let (style, grade) = match check.status {
            CheckStatus::Ok => (GOOD, "ok"),
            CheckStatus::Note => (WARN, "note"),
            CheckStatus::Problem => (BAD, "problem"),
        };
        writeln!(out, "{style}{grade:<7}{style:#}  {:<10} {}", safe(&check.subject), safe(&check.found))?;
        check.fix.iter().try_for_each(|fix| writeln!(out, "{:20}{DIM}Fix:{DIM:#} {}", "", safe(fix)))?;
    }
    Ok(if ok { OK } else { FINDING })
}

pub fn demo() -> Result<u8> {
    let files = [
        (EVENTS, include_str!("../../corpus/incident-2026-07-25/events.jsonl")),
        (DECISIONS, include_str!("../../corpus/incident-2026-07-25/decisions.jsonl")),
    ];
    let unpack = || {
        let directory = tempfile::tempdir()?;
        files.iter().try_for_each(|(name, text)| std::fs::write(directory.path().join(name), text)).map(|()| directory)
    };
    let directory = unpack().map_err(Error::io("write a temporary corpus"))?;
    super::recording::replay(&Options {
        dir: Some(directory.path().to_string_lossy().as_ref().into()),
        ..Options::default()
    })
}

pub fn completions(shell: &str) -> Result<u8> {
    let shells = Shells::builtins();
    let unknown = || {
        Error::usage(
            format!("there are no completions for {shell}"),
            format!("choose from {}", shells.names().collect::<Vec<_>>().join(", ")),
        )
    };
    shells.completer(shell).ok_or_else(unknown)?.write_registration(
        COMPLETE_VARIABLE,
        "paneward",
        "paneward",
        "paneward",
        &mut io::stdout(),
    )?;
    Ok(OK)
}

pub fn man(directory: Option<&Utf8Path>) -> Result<u8> {
    match directory {
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        Some(directory) => {
            let written =
                std::fs::create_dir_all(directory).and_then(|()| clap_mangen::generate_to(Cli::command(), directory));
            written.map_err(Error::io(format!("write to {directory}")))?;
        }
    }
    Ok(OK)
}
