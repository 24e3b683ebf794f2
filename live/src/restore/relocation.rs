//! Resuming a session in another directory, because its project has moved.

use std::fs;
use std::io::{self, ErrorKind};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionId;
use paneward_engine::agents::{self, Agent, Relocation, Store};
use rusqlite::{Connection, OpenFlags};

use crate::stores::files::{folder_for, home_of};
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

/// The directory that the user has named, as an agent that starts there will name it.
pub(super) fn resolve(directory: &Utf8Path) -> Result<Utf8PathBuf, Error> {
    let action = format!("use {directory} as the directory");
    let resolved = directory.canonicalize_utf8().map_err(Error::io(&action))?;
    if !resolved.is_dir() {
        return Err(Error::io(action)(io::Error::from(ErrorKind::NotADirectory)));
    }
    Ok(resolved)
}

/// Changes the agent's store, if the agent would otherwise miss the session in `directory`, or go on in the old one.
///
/// Nothing may be writing the session.
pub(super) fn move_session(state: &StateDir, transcript: &Transcript, directory: &Utf8Path) -> Result<(), Error> {
    match (agents::profile(transcript.agent).map(Agent::relocation), &transcript.session) {
        (Some(Relocation::Entry), _) => move_entry(state, transcript, directory),
        (Some(Relocation::Statement(statement)), Some(session)) => {
            let database = &transcript.entry;
            let action = format!("change the conversation's directory in {database}");
            update_row(database, statement, session, directory).map_err(io::Error::other).map_err(Error::io(action))
        }
        _ => Ok(()),
    }
}

fn move_entry(state: &StateDir, transcript: &Transcript, directory: &Utf8Path) -> Result<(), Error> {
    let Some(Store::Files(layout)) = agents::profile(transcript.agent).map(Agent::store) else { return Ok(()) };
    let Some(home) = home_of(layout, &transcript.entry) else { return Ok(()) };
    let folder = folder_for(layout, home, directory);
    let target = folder.join(transcript.entry.file_name().unwrap_or_default());
    fs::create_dir_all(&folder).map_err(Error::io(format!("make {folder}")))?;
    if let Some((marker, contents)) = layout.directory_marker(&target, directory) {
        fs::write(&marker, contents).map_err(Error::io(format!("write {marker}")))?;
    }
    if target == transcript.entry { Ok(()) } else { transcript.move_to(state, &target) }
}

/// Writes the marker of a session that is in the folder of `directory`, if that has been lost. A copy has none.
pub(super) fn replace_lost_marker(transcript: &Transcript, directory: &Utf8Path) -> Result<(), Error> {
    match transcript.layout().and_then(|layout| layout.directory_marker(&transcript.entry, directory)) {
        Some((marker, contents)) if !marker.exists() => {
            fs::write(&marker, contents).map_err(Error::io(format!("write {marker}")))
        }
        _ => Ok(()),
    }
}

fn update_row(database: &Utf8Path, statement: &str, session: &SessionId, directory: &Utf8Path) -> rusqlite::Result<()> {
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute(statement, [session.as_str(), directory.as_str()])?;
    Ok(())
}
