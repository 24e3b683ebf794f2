//! Searching every agent's sessions, newest first, on all cores.

use std::cmp::Reverse;

use camino::Utf8Path;
use paneward_engine::formats::transcript::Keyword;
use paneward_engine::{Location, Time};
use rayon::prelude::*;

use super::description::Description;
use super::transcript::Transcript;
use crate::Error;
use crate::stores::{Scope, Stored, files, real};

/// Transcripts are read this many at a time, until enough have matched.
const BATCH_SIZE: usize = 256;

#[derive(Default)]
pub struct Filter {
    /// A project's folder name, or a directory that sessions were started in or below.
    pub project: Option<String>,
    pub after: Option<Time>,
    pub before: Option<Time>,
    pub keyword: Option<Keyword>,
    pub is_healthy: Option<bool>,
    pub limit: usize,
}

/// Is told how a search is going.
pub trait Progress: Sync {
    /// This many more steps are to come.
    fn expect(&self, steps: usize);
    fn step(&self);
    /// A session or a store is left out because it cannot be read.
    fn skip(&self, error: &Error);
}

impl Filter {
    pub(crate) fn needs_contents(&self) -> bool {
        self.keyword.is_some() || self.is_healthy.is_some()
    }

    /// Tries every condition on one session.
    pub(crate) fn describe_if_matching(&self, transcript: Transcript) -> Result<Option<Description>, Error> {
        let description = transcript.describe()?;
        let is_match = self.matches_description(&description, self.project_directory().as_ref())
            && has_history(&description)?
            && self.matches_contents(&description.transcript)?;
        Ok(is_match.then(|| description.complete()))
    }

    /// The directory that `project` names, if it is a directory and not just a folder's name.
    fn project_directory(&self) -> Option<Location> {
        let path = Utf8Path::new(self.project.as_ref()?);
        if path.is_absolute() || path.is_dir() { Some(real(path)) } else { None }
    }

    /// The cheap conditions, which need only the start of a transcript.
    fn matches_description(&self, description: &Description, project_directory: Option<&Location>) -> bool {
        let created = description.created;
        let is_late_enough = self.after.is_none_or(|after| created.is_some_and(|created| created > after));
        let is_early_enough = self.before.is_none_or(|before| created.is_some_and(|created| created < before));
        let is_in_project = self.project.is_none()
            || description.project() == self.project
            || project_directory.is_some_and(|directory| was_started_below(description, directory.path()));
        is_late_enough && is_early_enough && is_in_project
    }

    /// The conditions that need the whole transcript.
    fn matches_contents(&self, transcript: &Transcript) -> Result<bool, Error> {
        if let Some(keyword) = &self.keyword
            && !transcript.contains(keyword)?
        {
            return Ok(false);
        }
        match self.is_healthy {
            Some(wanted) => Ok(transcript.diagnose()?.is_healthy() == wanted),
            None => Ok(true),
        }
    }
}

fn was_started_below(description: &Description, directory: &Utf8Path) -> bool {
    if let Some(cwd) = &description.about.cwd {
        return Utf8Path::new(cwd).starts_with(directory);
    }
    // A transcript that does not name its directory is judged by the folder that it is in.
    let transcript = &description.transcript;
    match (transcript.layout(), transcript.home()) {
        (Some(layout), Some(home)) => transcript.entry.starts_with(files::folder_for(layout, home, directory)),
        _ => false,
    }
}

/// Whether there is anything to resume or to mend. Agents also leave files that hold only bookkeeping.
fn has_history(description: &Description) -> Result<bool, Error> {
    let transcript = &description.transcript;
    if description.about.created.is_some() {
        return Ok(true);
    }
    if let Some(metadata) = &transcript.files.metadata {
        return Ok(metadata.exists() || transcript.path().exists());
    }
    if transcript.is_unwritten() {
        return Ok(false);
    }
    let diagnosis = transcript.diagnose()?;
    Ok(diagnosis.entries == 0 || diagnosis.messages.held() > 0)
}

pub(crate) fn list(scope: &Scope, progress: &dyn Progress) -> Vec<Stored> {
    let mut sessions = Vec::new();
    for listing in scope.list("") {
        match listing {
            Ok(listed) => sessions.extend(listed),
            Err(error) => progress.skip(&error),
        }
    }
    sessions
}

/// The newest of these sessions that match the filter.
pub(crate) fn search(sessions: &[Stored], filter: &Filter, progress: &dyn Progress) -> Vec<Description> {
    let mut candidates = filter_by_description(sessions, filter, progress);
    candidates.sort_by_key(|description| Reverse(description.created));
    let found = filter_by_contents(candidates, filter, progress);
    found.into_par_iter().map(Description::complete).collect()
}

fn filter_by_description(sessions: &[Stored], filter: &Filter, progress: &dyn Progress) -> Vec<Description> {
    let project_directory = filter.project_directory();
    let describe_if_matching = |stored: &Stored| -> Result<Option<Description>, Error> {
        let Some(transcript) = Transcript::of(stored) else { return Ok(None) };
        let description = transcript.describe()?;
        if filter.matches_description(&description, project_directory.as_ref()) && has_history(&description)? {
            return Ok(Some(description));
        }
        Ok(None)
    };

    progress.expect(sessions.len());
    let matching = sessions.par_iter().filter_map(|stored| {
        progress.step();
        describe_if_matching(stored).unwrap_or_else(|error| {
            progress.skip(&error);
            None
        })
    });
    matching.collect()
}

/// Keeps the candidates' order, and stops reading once the limit is reached.
fn filter_by_contents(candidates: Vec<Description>, filter: &Filter, progress: &dyn Progress) -> Vec<Description> {
    let is_match = |description: &Description| {
        progress.step();
        filter.matches_contents(&description.transcript).unwrap_or_else(|error| {
            progress.skip(&error);
            false
        })
    };

    progress.expect(candidates.len());
    let mut unread = candidates.into_iter();
    let mut found = Vec::new();
    while found.len() < filter.limit && unread.len() > 0 {
        let batch: Vec<_> = unread.by_ref().take(BATCH_SIZE).collect();
        found.par_extend(batch.into_par_iter().filter(is_match));
    }
    found.truncate(filter.limit);
    found
}
