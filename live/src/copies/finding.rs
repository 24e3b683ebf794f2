//! Searching the conversations that exist only as copies, along with those in the agents' stores.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::folder::{Folder, Version};
use super::unpacking::Unpacked;
use crate::stores::{MAX_HEADER_BYTES, Scope};
use crate::transcripts::{self, Description, Filter, Progress, Transcript};
use crate::{Error, StateDir};

/// The newest sessions that match the filter.
pub fn search(scope: &Scope, filter: &Filter, progress: &dyn Progress) -> Vec<Description> {
    let sessions = transcripts::list(scope, progress);
    let mut found = transcripts::search(&sessions, filter, progress);
    // A directory that stands in for a home has no copies, and neither has a user without a state directory.
    let Some(state) = StateDir::from_environment().ok().filter(|_| scope.root.is_none()) else { return found };

    let resumable: std::collections::BTreeSet<_> = sessions
        .iter()
        .filter(|stored| stored.active().is_some())
        .map(|stored| (stored.agent, &stored.session))
        .collect();
    let mut folders = Folder::all(&state);
    folders.retain(|folder| {
        scope.agent.is_none_or(|agent| agent == folder.agent) && !resumable.contains(&(folder.agent, &folder.session))
    });
    progress.expect(folders.len());
    let copied: Vec<Description> = folders
        .par_iter()
        .filter_map(|folder| {
            progress.step();
            describe_if_matching(folder, filter).unwrap_or_else(|error| {
                progress.skip(&error);
                None
            })
        })
        .collect();

    found.retain(|stored| !copied.iter().any(|copy| copy.transcript.session == stored.transcript.session));
    found.extend(copied);
    found.sort_by_key(|description| Reverse(description.created));
    found.truncate(filter.limit);
    found
}

fn describe_if_matching(folder: &Folder, filter: &Filter) -> Result<Option<Description>, Error> {
    let _lock = folder.lock()?;
    let Some(copy) = folder.read(Version::Current)? else { return Ok(None) };
    let place = &copy.subject().place;
    // It may be whole in a home that this search does not cover.
    let is_whole = |found: Transcript| found.is_stored() && found.path().metadata().is_ok_and(|file| file.len() > 0);
    if Transcript::in_place(place, &folder.session).is_some_and(is_whole) {
        return Ok(None);
    }
    let max_bytes = if filter.needs_contents() { u64::MAX } else { MAX_HEADER_BYTES };
    let unpacked = Unpacked::of(&copy, max_bytes).map_err(folder.cannot("unpack"))?;
    if !unpacked.transcript.path().exists() {
        return Ok(None);
    }
    let Some(description) = filter.describe_if_matching(unpacked.transcript.clone())? else { return Ok(None) };
    let transcript = copy.subject().transcript_in(place.home.path()).map_err(folder.cannot("read"))?;
    Ok(Some(Description { transcript, is_only_copy: true, ..description }))
}
