//! Searching every agent's conversations, newest first, on all cores.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use paneward_engine::formats::search::Term;
use paneward_engine::{PaneName, PaneRecord, Time};
use rayon::prelude::*;

use super::catalog::{self, Conversation};
use super::filter::{Filter, has_history};
use super::index::{Index, Upkeep};
use super::progress::Progress;
use super::scanning::Scanner;
use crate::stores::Scope;
use crate::transcripts::Description;
use crate::{Error, StateDir};

/// Conversations are read this many at a time, until enough have matched.
const BATCH_SIZE: usize = 256;

#[derive(Clone, Default)]
pub struct Search {
    pub filter: Filter,
    pub terms: Vec<Term>,
    pub is_healthy: Option<bool>,
    pub limit: usize,
    /// The user is still typing, so the search does not wait for the index.
    pub is_interactive: bool,
}

pub struct Found {
    pub description: Description,
    /// `None` for a search without terms.
    pub snippet: Option<String>,
    pub last_active: Option<Time>,
    /// The open pane that holds the conversation.
    pub pane: Option<PaneName>,
}

/// The newest conversations that match. The caller runs the upkeep once it has shown them.
pub fn find(scope: &Scope, search: &Search, progress: &dyn Progress) -> Result<(Vec<Found>, Upkeep), Error> {
    let scanner = Scanner::new(&search.terms)?;
    let (conversations, index) = rayon::join(|| catalog::list(scope, progress), || Index::open(scope));
    let (mut candidates, upkeep) = if search.terms.is_empty() {
        index.remove_gone();
        (conversations.iter().collect(), Upkeep::none())
    } else {
        let view = index.compare(&conversations, scanner.extent(), !search.is_interactive);
        let may_match = view.may_match(&search.terms);
        let candidates = conversations.iter().zip(may_match).filter(|(_, may_match)| *may_match);
        let candidates = candidates.map(|(conversation, _)| conversation).collect();
        (without_unmatched_rows(candidates, &scanner, progress), view.upkeep())
    };

    if search.filter.is_empty() && !search.terms.is_empty() {
        candidates = without_unmatched_texts(candidates, search.limit, &scanner, progress);
    }
    let mut described = describe(candidates, search, progress);
    described.sort_by_key(|(conversation, description)| {
        (Reverse(description.created), conversation.agent(), conversation.session())
    });
    let mut found = read_until_enough(described, search, &scanner, progress);
    catalog::drop_later(conversations);
    name_panes(&mut found);
    Ok((found, upkeep))
}

/// Leaves out the sessions in databases that cannot match.
fn without_unmatched_rows<'a>(
    mut candidates: Vec<&'a Conversation>,
    scanner: &Scanner,
    progress: &dyn Progress,
) -> Vec<&'a Conversation> {
    let mut by_database = BTreeMap::new();
    candidates.retain(|conversation| {
        let Some(database) = conversation.database() else { return true };
        let sessions = by_database.entry(database).or_insert_with(|| {
            scanner.candidates_in(conversation.agent(), database).unwrap_or_else(|error| {
                progress.skip(&error);
                Vec::new()
            })
        });
        sessions.binary_search_by(|session| session.as_str().cmp(conversation.session().as_str())).is_ok()
    });
    candidates
}

/// Leaves out conversations that lack a term, until enough have them all.
///
/// A rare term must be sought in every candidate, and so their dates need not be read. For a common one, it is faster to
/// sort by date and stop early.
fn without_unmatched_texts<'a>(
    candidates: Vec<&'a Conversation>,
    enough: usize,
    scanner: &Scanner,
    progress: &dyn Progress,
) -> Vec<&'a Conversation> {
    let matches = AtomicUsize::new(0);
    let keep_unless_ruled_out = |scanner: &mut Scanner, conversation: &'a Conversation| {
        progress.step();
        if matches.load(Ordering::Relaxed) < enough && !progress.is_cancelled() {
            // One that cannot be read is kept, and reported later.
            if let Ok(Some(mut opened)) = conversation.open(scanner.extent())
                && let Ok(None) = scanner.scan(&mut opened)
            {
                return None;
            }
            matches.fetch_add(1, Ordering::Relaxed);
        }
        Some(conversation)
    };
    progress.expect(candidates.len());
    // A regular expression is fastest on a thread that has it alone.
    candidates.into_par_iter().map_with(scanner.clone(), keep_unless_ruled_out).flatten_iter().collect()
}

/// Keeps those that pass the filter.
fn describe<'a>(
    candidates: Vec<&'a Conversation>,
    search: &Search,
    progress: &dyn Progress,
) -> Vec<(&'a Conversation, Description)> {
    let keep_if_matching = |description: Description| {
        // A conversation that has a word is worth listing, even if there is nothing to resume.
        let is_match = search.filter.has_time(description.created)
            && search.filter.has_project_of(&description)
            && (!search.terms.is_empty() || has_history(&description)?);
        Ok(is_match.then_some(description))
    };
    progress.expect(candidates.len());
    let described = candidates.into_par_iter().filter(|_| !progress.is_cancelled()).filter_map(|conversation| {
        progress.step();
        let description = conversation.describe(keep_if_matching).inspect_err(|error| progress.skip(error));
        Some((conversation, description.ok()???))
    });
    described.collect()
}

/// Keeps the candidates' order, and stops reading once the limit is reached.
fn read_until_enough(
    candidates: Vec<(&Conversation, Description)>,
    search: &Search,
    scanner: &Scanner,
    progress: &dyn Progress,
) -> Vec<Found> {
    progress.expect(candidates.len());
    let mut unread = candidates.into_iter();
    let mut found = Vec::new();
    // If most conversations match, the first batch is all that is read.
    let mut batch_size = search.limit.min(BATCH_SIZE);
    while found.len() < search.limit && unread.len() > 0 && !progress.is_cancelled() {
        let batch: Vec<_> = unread.by_ref().take(batch_size).collect();
        let results = batch.into_par_iter().map(|(conversation, description)| {
            progress.step();
            read(conversation, description, search, scanner).inspect_err(|error| progress.skip(error)).ok()?
        });
        found.par_extend(results.flatten_iter());
        batch_size = BATCH_SIZE;
    }
    found.truncate(search.limit);
    found
}

/// Tries the conditions that need the whole conversation.
fn read(
    conversation: &Conversation,
    description: Description,
    search: &Search,
    scanner: &Scanner,
) -> Result<Option<Found>, Error> {
    let Some(mut opened) = conversation.open(scanner.extent())? else { return Ok(None) };
    let snippet = scanner.scan(&mut opened)?;
    if snippet.is_none() && !search.terms.is_empty() {
        return Ok(None);
    }
    if let Some(wanted) = search.is_healthy
        && opened.transcript.diagnose()?.is_healthy() != wanted
    {
        return Ok(None);
    }
    let mut description = Description { transcript: opened.transcript, ..description }.complete();
    if let Some(copy) = opened.copy {
        description = Description { transcript: copy.original, is_only_copy: true, ..description };
    }
    Ok(Some(Found { description, snippet, last_active: conversation.last_active(), pane: None }))
}

fn name_panes(found: &mut [Found]) {
    let Ok(state) = StateDir::from_environment() else { return };
    let mut records: Vec<_> =
        state.holder_ids().iter().filter_map(|holder| state.holder(holder).pane_record()).collect();
    records.sort_by_key(|record| Reverse(record.at));
    for found in found {
        let transcript = &found.description.transcript;
        let holds_it = |record: &&PaneRecord| record.agent == transcript.agent && record.session == transcript.session;
        found.pane = records.iter().find(holds_it).map(|record| record.pane.clone());
    }
}
