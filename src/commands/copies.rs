//! `paneward copies`, `recover` and `forget`.

use std::io::Write;

use camino::Utf8PathBuf;
use paneward_engine::{AgentKind, SessionId};
use paneward_live::copies::{self, CopySummary, Original, Recovered, Recovery, Version};
use paneward_live::{StateDir, client};
use paneward_replay::text::short;
use paneward_support::text::{count, safe, size};
use serde::Serialize;

use super::stored::{argument, name};
use crate::cli::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output::style::{BAD, BOLD, GOOD, WARN};
use crate::output::{self, Cell, Table};

#[derive(Serialize)]
struct CopyJson<'a> {
    agent: AgentKind,
    session: &'a SessionId,
    messages: u64,
    bytes: u64,
    original: Original,
    versions: Vec<String>,
    /// Why the copy cannot be used.
    error: Option<String>,
}

#[derive(Serialize)]
struct RecoveryJson<'a> {
    status: &'static str,
    session: &'a SessionId,
    version: String,
    recovered: u64,
    diverged: bool,
    paths: &'a [Utf8PathBuf],
    backup_path: Option<&'a Utf8PathBuf>,
    backups: &'a [Utf8PathBuf],
}

#[derive(Serialize)]
struct ForgottenJson<'a> {
    sessions: Vec<&'a SessionId>,
    copies: u64,
    backups: u64,
}

impl<'a> CopyJson<'a> {
    fn new(copy: &'a CopySummary) -> Self {
        Self {
            agent: copy.agent,
            session: &copy.session,
            messages: copy.messages,
            bytes: copy.bytes,
            original: copy.original,
            versions: copy.versions.iter().map(Version::to_string).collect(),
            error: copy.fault.as_ref().map(ToString::to_string),
        }
    }
}

pub fn list(state: &StateDir, format: Format) -> Result<Exit> {
    client::flush_copies(state, Vec::new())?;
    let copies = copies::list(state);
    if format.json {
        output::json(&copies.iter().map(CopyJson::new).collect::<Vec<_>>())?;
    } else if copies.is_empty() {
        output::note("There are no copies.");
    } else {
        print_table(&copies)?;
    }
    for fault in copies.iter().filter_map(|copy| copy.fault.as_ref()) {
        output::warn(&format!("{fault}; {}", fault.hint()));
    }
    Ok(Exit::Ok)
}

fn print_table(copies: &[CopySummary]) -> Result<()> {
    let mut table = Table::new(["SESSION", "AGENT", "MESSAGES", "SIZE", "ORIGINAL", "VERSIONS"]);
    for copy in copies {
        let versions: Vec<_> = copy.versions.iter().map(Version::to_string).collect();
        table.push([
            Cell::styled(short(&copy.session), BOLD),
            Cell::plain(copy.agent),
            if copy.fault.is_some() { Cell::styled("unusable", BAD) } else { Cell::plain(copy.messages) },
            Cell::plain(size(copy.bytes)),
            match copy.original {
                Original::Whole => Cell::styled("whole", GOOD),
                Original::Damaged => Cell::styled("damaged", BAD),
                Original::Gone => Cell::styled("gone", WARN),
            },
            Cell::plain(versions.join(", ")),
        ]);
    }
    Ok(table.write(&mut output::stdout())?)
}

pub fn recover(state: &StateDir, target: &str, from: Option<Version>, dry_run: bool, format: Format) -> Result<Exit> {
    client::flush_copies(state, Vec::new())?;
    let Some(recovery) = Recovery::find(state, target)? else {
        return Err(Error::usage(
            format!("paneward has no copy of {target:?}"),
            "`paneward copies` lists those that it has",
        ));
    };
    let recovered = recovery.recover(&client::known_panes(state), from, dry_run)?;
    if !format.json {
        return print_recovery(&recovered, &recovery.versions(), dry_run);
    }
    let status = match (recovered.paths.is_empty(), dry_run) {
        (true, _) => "no-recovery-needed",
        (false, true) => "would-recover",
        (false, false) => "recovered",
    };
    output::json(&RecoveryJson {
        status,
        session: recovery.session(),
        version: recovered.version.to_string(),
        recovered: recovered.messages,
        diverged: recovered.has_diverged,
        paths: &recovered.paths,
        backup_path: recovered.backups.first(),
        backups: &recovered.backups,
    })?;
    Ok(Exit::Ok)
}

fn print_recovery(recovered: &Recovered, versions: &[Version], dry_run: bool) -> Result<Exit> {
    let mut out = output::stdout();
    let transcript = &recovered.transcript;
    if recovered.paths.is_empty() {
        writeln!(out, "{} has all that its copy has; nothing was changed.", name(transcript))?;
        for other in
            versions.iter().filter(|&&version| matches!(version, Version::Other(_)) && version != recovered.version)
        {
            writeln!(
                out,
                "Another version was not compared: `--from {other} --dry-run` shows what it would bring back."
            )?;
        }
        return Ok(Exit::Ok);
    }
    let verb = if dry_run { "Would put back" } else { "Put back" };
    writeln!(out, "{verb} {} of {}.", count(recovered.messages, "message"), name(transcript))?;
    if recovered.has_diverged {
        writeln!(out, "The agent's own messages that the copy lacks go to the backup.")?;
    }
    for path in &recovered.paths {
        writeln!(out, "To:     {}", safe(path.as_str()))?;
    }
    for backup in &recovered.backups {
        writeln!(out, "Backup: {}", safe(backup.as_str()))?;
    }
    if !dry_run {
        writeln!(out, "`paneward undo {}` takes it back.", argument(transcript))?;
    }
    Ok(Exit::Ok)
}

/// Without targets, everything is forgotten.
pub fn forget(state: &StateDir, targets: &[String], format: Format) -> Result<Exit> {
    let forgotten = if targets.is_empty() { copies::forget_all(state)? } else { copies::forget(state, targets)? };
    paneward_live::search::forget(state, (!targets.is_empty()).then_some(&forgotten.sessions))?;
    let (copies, backups) = (forgotten.copies, forgotten.backups);
    if format.json {
        output::json(&ForgottenJson { sessions: forgotten.sessions.iter().collect(), copies, backups })?;
    } else {
        let conversations = count(forgotten.sessions.len() as u64, "conversation");
        let copies = if copies == 1 { "1 copy".to_owned() } else { format!("{copies} copies") };
        let erased = format!("{copies} and {}", count(backups, "backup"));
        writeln!(output::stdout(), "Forgot {conversations}, with {erased}. The agents' own files are as they were.")?;
    }
    Ok(Exit::Ok)
}
