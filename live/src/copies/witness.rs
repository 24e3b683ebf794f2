//! Using a copy as evidence where a proof has none: an agent's deletion on record ends the chain that proves a history.

use std::io;

use paneward_engine::{Proof, ProofCheck, SessionFolder, SessionId};

use super::folder::{Folder, Version};
use super::row_deletions::has_lost_own_rows;
use super::rows::database_error;
use super::syncing::outdated;
use crate::config::Copies;
use crate::stores::database;
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

/// Has `check` say of each proof that [awaits a witness](ProofCheck::awaits_witness) whether more is gone than was
/// deleted. Without a copy that is kept up to date, that stays open.
pub(crate) fn check_deletions(
    state: &StateDir,
    place: &SessionFolder,
    session: &SessionId,
    proofs: &[Proof],
    check: &mut ProofCheck,
) {
    let open: Vec<_> = proofs.iter().filter(|proof| check.awaits_witness(proof)).collect();
    if open.is_empty() {
        return;
    }
    match has_lost_copied_rows(state, place, session) {
        Ok(Some(has_lost_rows)) => open.into_iter().for_each(|proof| check.add(proof, !has_lost_rows)),
        Ok(None) => {}
        Err(error) => tracing::warn!(%session, %error, "cannot compare a deletion with the copy"),
    }
}

/// This takes no lock, so that a count never waits for the copier. A copy is only appended to, or replaced whole.
fn has_lost_copied_rows(state: &StateDir, place: &SessionFolder, session: &SessionId) -> Result<Option<bool>, Error> {
    let folder = Folder::of(state, place.agent, session);
    let Some(copy) = folder.read(Version::Current)? else { return Ok(None) };
    let (Some(queries), Some(transcript)) = (copy.subject().queries(), Transcript::find(place, session)) else {
        return Ok(None);
    };
    if !Copies::load()?.enabled || outdated(&copy, &transcript, &transcript.edits(state))?.is_some() {
        return Ok(None);
    }
    let compare = || {
        let Some(connection) = database::read_only(&transcript.entry).map_err(database_error)? else {
            return Ok(None);
        };
        connection.execute_batch("BEGIN").map_err(database_error)?;
        let stored = transcript.history_in(&connection).map_err(io::Error::other)?;
        has_lost_own_rows(&connection, &stored, &copy, queries).map(Some)
    };
    compare().map_err(folder.cannot("compare the database with"))
}
