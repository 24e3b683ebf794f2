//! The launch records in a holder's directory: choosing among them, and upgrading old ones.

use std::{fs, io};

use paneward_engine::AgentKind;
use paneward_support::files::write_atomically;

use super::record::{LaunchRecord, Quality};
use crate::state_dir::HolderDir;

fn own_launch_of(directory: &HolderDir, agent: AgentKind) -> Option<LaunchRecord> {
    let paths = [directory.agent(), directory.launch()];
    paths.iter().filter_map(|path| LaunchRecord::load(path)).find(|record| record.agent == agent)
}

/// The best record of how this agent was launched, and the directory that has it.
pub(crate) fn launch_of(directory: &HolderDir, agent: AgentKind) -> Option<(LaunchRecord, HolderDir)> {
    let own = own_launch_of(directory, agent).map(|record| (record, directory.clone()));
    if own.as_ref().is_some_and(|(record, _)| record.quality != Quality::Presumed) {
        return own;
    }
    // What was recorded here and is now damaged may have had other flags than the earlier launch.
    if [directory.agent(), directory.launch()].iter().any(|path| path.exists() && LaunchRecord::load(path).is_none()) {
        return None;
    }
    let earlier = own_launch_of(&directory.earlier(), agent).map(|record| (record, directory.earlier()));
    match (own, earlier) {
        (Some(own), Some(earlier)) if !own.0.runs_program_of(&earlier.0) => Some(own),
        (own, earlier) => earlier.or(own),
    }
}

/// Rewrites launch records of version 1, which may hold secrets.
pub(crate) fn upgrade_launch_records(directory: &HolderDir) -> io::Result<()> {
    for path in [directory.launch(), directory.agent(), directory.earlier().launch(), directory.earlier().agent()] {
        let upgraded = LaunchRecord::load(&path).map(|record| record.to_bytes());
        if let Some(bytes) = upgraded.filter(|bytes| fs::read(&path).is_ok_and(|stored| stored != *bytes)) {
            // The file's time says when the agent was launched.
            let launched_at = path.metadata()?.modified()?;
            write_atomically(&path, &bytes)?.set_modified(launched_at)?;
        }
    }
    Ok(())
}
