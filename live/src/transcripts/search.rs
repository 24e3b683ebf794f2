//! Searching every agent's conversations, newest first, on all cores.

use std::cmp::Reverse;

use camino::Utf8Path;
use paneward_engine::Time;
use paneward_engine::formats::transcript::Keyword;
use rayon::prelude::*;

use super::{Description, Transcript};
use crate::Error;
use crate::stores::{Scope, real};

/// Transcripts are read this many at a time, until enough have matched.
const BATCH: usize = 256;

#[derive(Default)]
pub struct Filter {
    /// A project's folder name, or a directory that conversations were started in or below.
    pub project: Option<String>,
    pub after: Option<Time>,
    pub before: Option<Time>,
    pub keyword: Option<Keyword>,
    pub is_healthy: Option<bool>,
    pub limit: usize,
}

/// Hears how a search goes.
pub trait Progress: Sync {
    /// This many more steps are to come.
    fn expect(&self, steps: usize);
    fn step(&self);
    /// One conversation or store is left out.
    fn skip(&self, error: &Error);
}

impl Filter {
    fn admits(&self, it: &Description, directory: Option<&Utf8Path>) -> bool {
        let is_below = |directory: &Utf8Path| match (&it.about.cwd, it.transcript.layout()) {
            (Some(cwd), _) => Utf8Path::new(cwd).starts_with(directory),
            (None, layout) => layout
                .zip(it.transcript.home())
                .is_some_and(|(layout, home)| it.transcript.entry.starts_with(layout.folder(home, directory))),
        };
        self.after.is_none_or(|after| it.created.is_some_and(|created| created > after))
            && self.before.is_none_or(|before| it.created.is_some_and(|created| created < before))
            && (self.project.is_none() || it.project() == self.project || directory.is_some_and(is_below))
    }

    fn holds_for(&self, transcript: &Transcript) -> Result<bool, Error> {
        let has_status = |wanted| transcript.diagnose().map(|diagnosis| diagnosis.is_healthy() == wanted);
        Ok(self.keyword.as_ref().map_or(Ok(true), |it| transcript.contains(it))?
            && self.is_healthy.map_or(Ok(true), has_status)?)
    }
}

/// Whether there is anything to resume, or to mend.
fn has_history(it: &Description) -> bool {
    let Transcript { files, .. } = &it.transcript;
    it.about.created.is_some()
        || match &files.metadata {
            Some(metadata) => metadata.exists() || it.transcript.path().exists(),
            None => it.transcript.diagnose().is_ok_and(|found| found.entries == 0 || found.messages.held() > 0),
        }
}

pub fn search(scope: &Scope, filter: &Filter, progress: &dyn Progress) -> Vec<Description> {
    let stores = scope.list("").filter_map(|listing| listing.inspect_err(|error| progress.skip(error)).ok());
    let stored: Vec<_> = stores.flatten().collect();
    let directory = filter.project.as_deref().map(Utf8Path::new).filter(|it| it.is_absolute() || it.is_dir()).map(real);
    progress.expect(stored.len());
    let describe = |stored| {
        progress.step();
        let found = Transcript::of(stored)?.describe().inspect_err(|error| progress.skip(error)).ok()?;
        (has_history(&found) && filter.admits(&found, directory.as_ref().map(|it| it.path()))).then_some(found)
    };
    let mut rest: Vec<_> = stored.par_iter().filter_map(describe).collect();
    rest.sort_by_key(|it| Reverse(it.created));

    progress.expect(rest.len());
    let (mut found, mut rest) = (Vec::new(), rest.into_iter());
    while found.len() < filter.limit && rest.len() > 0 {
        let batch: Vec<_> = rest.by_ref().take(BATCH).collect();
        found.par_extend(batch.into_par_iter().filter(|it| {
            progress.step();
            filter.holds_for(&it.transcript).inspect_err(|error| progress.skip(error)).unwrap_or(false)
        }));
    }
    found.truncate(filter.limit);
    found.into_par_iter().map(Description::complete).collect()
}
