//! Saving a pane's record in its holder's directory, and clearing that directory away.

use std::fs;
use std::io::{self, ErrorKind};

use paneward_engine::{AgentKind, Amendment, Engine, HolderId, PaneName, PaneRecord, Secret};

use crate::launch::{LaunchRecord, Quality, amend_launch, launch_of, upgrade_launch_records};
use crate::saved_screen::ScreenFile;
use crate::state_dir::HolderDir;
use crate::{StateDir, closed_launches};

/// Saves the record. If the pane's session has changed, the launches that are kept for both sessions are updated.
pub(super) fn save(state: &StateDir, record: &PaneRecord) -> io::Result<()> {
    let directory = state.holder(&record.holder);
    // A holder that an earlier release started still writes version 1.
    upgrade_launch_records(&directory)?;

    let stored = directory.pane_record();
    let is_new_session = stored.as_ref().is_none_or(|stored| stored.session != record.session);
    if is_new_session && let Some(stored) = &stored {
        mark_session_closed(state, &directory, stored)?;
    }
    if stored.as_ref() != Some(record) {
        directory.save_pane_record(record)?;
    }
    if is_new_session
        && let Some(session) = &record.session
        && let Some((launch, _)) = launch_of(&directory, record.agent)
    {
        closed_launches::save(state, session, launch)?;
    }
    Ok(())
}

/// Amends the pane's launch, and the copy of it that is kept for the pane's session.
pub(super) fn amend(state: &StateDir, amendment: &Amendment, secret: &Secret) -> io::Result<()> {
    let directory = state.holder(&amendment.holder);
    if amend_launch(&directory, amendment, secret)?
        && let Some(session) = &amendment.session
        && let Some((launch, _)) = launch_of(&directory, amendment.agent)
    {
        closed_launches::save(state, session, launch)?;
    }
    Ok(())
}

fn mark_session_closed(state: &StateDir, directory: &HolderDir, record: &PaneRecord) -> io::Result<()> {
    let Some(session) = &record.session else { return Ok(()) };
    let launch = launch_of(directory, record.agent).map(|(launch, _)| launch);
    closed_launches::mark_closed(state, session, launch)
}

/// Hands a holder's records to the pane's next holder, if it has one, and deletes the rest.
pub(super) fn retire(state: &StateDir, engine: &Engine, holder: &HolderId, pane: Option<&PaneName>) -> io::Result<()> {
    let directory = state.holder(holder);
    let record = directory.pane_record();
    if let Some(record) = &record {
        // The session may have been opened again in this pane, with other flags.
        if let Some(session) = &record.session
            && let Some((launch, _)) = launch_of(&directory, record.agent)
            && launch.quality != Quality::Presumed
        {
            closed_launches::save(state, session, launch)?;
        }
        mark_session_closed(state, &directory, record)?;
    }

    if let Some(pane) = pane.or(record.as_ref().map(|record| &record.pane))
        && let Some(next_holder) = engine.holder_of(pane)
        && next_holder != holder
    {
        hand_over(&directory, record.as_ref(), &state.holder(next_holder))?;
    }
    remove(&directory)?;
    ScreenFile::of(state, holder).remove()
}

/// Makes whichever directory has the pane's best launch record the next holder's `earlier`, unless it has one.
fn hand_over(directory: &HolderDir, record: Option<&PaneRecord>, next: &HolderDir) -> io::Result<()> {
    if !next.0.is_dir() || next.earlier().0.exists() {
        return Ok(());
    }
    let agent = match record {
        Some(record) => record.agent,
        None => latest_launch(directory).map_or(AgentKind::Shell, |launch| launch.agent),
    };
    let Some((_, best_directory)) = launch_of(directory, agent) else { return Ok(()) };
    fs::rename(&best_directory.0, next.earlier().0)?;
    // Only one generation is kept.
    remove(&next.earlier().earlier())
}

/// The latest launch that a holder has recorded, or else the one that it was handed.
pub(super) fn latest_launch(directory: &HolderDir) -> Option<LaunchRecord> {
    let earlier = directory.earlier();
    let latest_first = [directory.agent(), directory.launch(), earlier.agent(), earlier.launch()];
    latest_first.iter().find_map(|path| LaunchRecord::load(path))
}

fn remove(directory: &HolderDir) -> io::Result<()> {
    match fs::remove_dir_all(&directory.0) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
