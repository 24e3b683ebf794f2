//! The launch records in a holder's directory: choosing among them, and upgrading old ones.

use std::io;

use camino::Utf8Path;
use paneward_engine::{AgentKind, Amendment, Secret};
use paneward_support::files::{read_regular, write_atomically};

use super::amendments::Amendments;
use super::record::{LaunchRecord, Quality};
use crate::state_dir::HolderDir;

/// The best record of how this agent was launched, with its amendments, and the directory that has that record.
pub(crate) fn launch_of(directory: &HolderDir, agent: AgentKind) -> Option<(LaunchRecord, HolderDir)> {
    let (mut launch, its_directory) = best_record(directory, agent)?;
    // Without its amendments a launch could submit its prompt again, so it is as good as damaged.
    if its_directory.0 != directory.0 {
        Amendments::load(&its_directory, agent).ok()?.apply(&mut launch);
    }
    Amendments::load(directory, agent).ok()?.apply(&mut launch);
    Some((launch, its_directory))
}

/// Stores an amendment, and returns whether that has changed the launch.
pub(crate) fn amend_launch(directory: &HolderDir, amendment: &Amendment, secret: &Secret) -> io::Result<bool> {
    match best_record(directory, amendment.agent) {
        Some((launch, _)) => Amendments::save(directory, &launch, amendment, secret),
        None => Ok(false),
    }
}

/// A holder's directory has records of its own, and may have inherited those of the pane's earlier holder.
fn best_record(directory: &HolderDir, agent: AgentKind) -> Option<(LaunchRecord, HolderDir)> {
    let own = record_in(directory, agent);
    if let Some(record) = &own
        && record.quality != Quality::Presumed
    {
        return Some((record.clone(), directory.clone()));
    }
    // A damaged record may have had other flags than the earlier launch, so the earlier one cannot stand in for it.
    if LaunchRecord::is_damaged(&directory.agent()) || LaunchRecord::is_damaged(&directory.launch()) {
        return None;
    }

    let earlier = record_in(&directory.earlier(), agent);
    match (own, earlier) {
        // Of two records of one program, the earlier may have been made from the running agent, and be exact.
        (Some(own), Some(earlier)) if own.runs_program_of(&earlier) => Some((earlier, directory.earlier())),
        (Some(own), _) => Some((own, directory.clone())),
        (None, Some(earlier)) => Some((earlier, directory.earlier())),
        (None, None) => None,
    }
}

/// The record of the agent that was last seen running, or else that of the pane's own command.
fn record_in(directory: &HolderDir, agent: AgentKind) -> Option<LaunchRecord> {
    for path in [directory.agent(), directory.launch()] {
        if let Some(record) = LaunchRecord::load(&path)
            && record.agent == agent
        {
            return Some(record);
        }
    }
    None
}

/// Rewrites launch records of version 1, which may hold secrets.
pub(crate) fn upgrade_launch_records(directory: &HolderDir) -> io::Result<()> {
    for path in [directory.launch(), directory.agent(), directory.earlier().launch(), directory.earlier().agent()] {
        upgrade(&path)?;
    }
    Ok(())
}

fn upgrade(path: &Utf8Path) -> io::Result<()> {
    let Some(record) = LaunchRecord::load(path) else { return Ok(()) };
    let upgraded = record.to_bytes();
    match read_regular(path) {
        Ok(stored) if stored == upgraded => {}
        Ok(_) => {
            // The file's time says when the agent was launched.
            let launched_at = path.metadata()?.modified()?;
            write_atomically(path, &upgraded)?.set_modified(launched_at)?;
        }
        // The pane has just closed, and its record must not be brought back.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
