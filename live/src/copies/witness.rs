//! Using a copy as evidence where a proof has none: an agent's deletion on record ends the chain that proves a history.

use std::io;

use paneward_engine::{Proof, ProofCheck, SessionFolder, SessionId};

use super::folder::{Folder, Version};
use super::row_deletions::has_lost_own_rows;
use super::rows::database_error;
use super::syncing::outdated;
use crate::stores::database;
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

/// Has `check` fail the `proofs` from before a deletion, if the copy shows that more is gone than was deleted.
pub(crate) fn check_deletions(
    state: &StateDir,
    place: &SessionFolder,
    session: &SessionId,
    proofs: &[Proof],
    check: &mut ProofCheck,
) {
    let is_excused = |proof: &&Proof| proof.revisions < check.proof.revisions && check.includes.contains(&proof.digest);
    let excused: Vec<_> = proofs.iter().filter(is_excused).map(|proof| proof.digest.clone()).collect();
    if excused.is_empty() {
        return;
    }
    match has_lost_copied_rows(state, place, session) {
        Ok(false) => {}
        Ok(true) => {
            check.includes.retain(|digest| !excused.contains(digest));
            check.lacks.extend(excused);
        }
        // The count still applies, as it does without a copy.
        Err(error) => tracing::warn!(%session, %error, "cannot compare a deletion with the copy"),
    }
}

/// This takes no lock, so that a count never waits for the copier. A copy is only appended to, or replaced whole.
fn has_lost_copied_rows(state: &StateDir, place: &SessionFolder, session: &SessionId) -> Result<bool, Error> {
    let folder = Folder::of(state, place.agent, session);
    let Some(copy) = folder.read(Version::Current)? else { return Ok(false) };
    let (Some(queries), Some(transcript)) = (copy.subject().queries(), Transcript::find(place, session)) else {
        return Ok(false);
    };
    if outdated(&copy, &transcript, &transcript.edits(state))?.is_some() {
        return Ok(false);
    }
    let compare = || {
        let Some(connection) = database::read_only(&transcript.entry).map_err(database_error)? else {
            return Ok(false);
        };
        connection.execute_batch("BEGIN").map_err(database_error)?;
        let stored = transcript.history_in(&connection).map_err(io::Error::other)?;
        has_lost_own_rows(&connection, &stored, &copy, queries)
    };
    compare().map_err(folder.cannot("compare the database with"))
}
