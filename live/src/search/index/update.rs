//! Bringing the index up to date: deciding which segments go, and writing new ones for what is then missing.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use paneward_support::files::entries;
use rayon::prelude::*;

use super::building::build;
use super::directory::Directory;
use super::segment::{Entry, Segment};
use crate::search::catalog::{self, Conversation, Extent};
use crate::search::progress::Progress;
use crate::search::stamps::{CLOCK_TICK, Stamp, Stamped, Stamper};
use crate::stores::Scope;
use crate::{Error, own_program};

const SEGMENT_BYTES: u64 = 128 << 20;
/// Each update adds a segment, so small ones are written anew as one once there are more than this many.
const MAX_SMALL_SEGMENTS: usize = 8;
const SMALL_SEGMENT_BYTES: u64 = SEGMENT_BYTES / 8;
/// A search indexes up to this much by itself, and leaves more to a process in the background.
pub(super) const SMALL_UPDATE_BYTES: u64 = 2 << 20;
/// Each writer takes up to 50 MiB of memory.
const MAX_WRITERS: usize = 4;

pub struct IndexReport {
    /// How many conversations were missing, and have been read.
    pub added: usize,
    pub conversations: usize,
    pub bytes: u64,
}

/// Reads what the index lacks. If another update is under way, `waits` says whether to wait for it or return `None`.
pub fn update_index(waits: impl FnOnce() -> bool, progress: &dyn Progress) -> Result<Option<IndexReport>, Error> {
    let directory = Directory::configured()?;
    let lock = directory.create()?;
    if lock.try_lock().is_err() {
        if !waits() {
            return Ok(None);
        }
        lock.lock().map_err(directory.cannot("lock"))?;
    }
    let conversations = catalog::list(&Scope::default(), progress);
    let plan = Plan::new(&directory, &conversations);
    let added = plan.missing.len();
    plan.run(&directory, progress)?;
    let segments = directory.segments();
    let paths: HashSet<_> = segments.iter().flat_map(|segment| &segment.entries).map(|entry| &entry.path).collect();
    Ok(Some(IndexReport {
        added,
        conversations: paths.len(),
        bytes: entries(&directory.path).filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum(),
    }))
}

/// The update that a search has found to be due.
#[must_use]
pub struct Upkeep(Option<(Directory, u64)>);

impl Upkeep {
    pub(in crate::search) fn none() -> Self {
        Self(None)
    }

    pub(super) fn due(directory: Directory, missing_bytes: u64) -> Self {
        Self(Some((directory, missing_bytes)))
    }

    /// A failure is no failure of the search, and `paneward index` shows it.
    pub fn run(self) {
        if let Some((directory, missing_bytes)) = self.0
            && let Err(error) = update_or_delegate(&directory, missing_bytes)
        {
            tracing::debug!(%error, "cannot update the index");
        }
    }
}

fn update_or_delegate(directory: &Directory, missing_bytes: u64) -> Result<(), Error> {
    let lock = directory.create()?;
    if lock.try_lock().is_err() {
        return Ok(());
    }
    if missing_bytes <= SMALL_UPDATE_BYTES {
        let conversations = catalog::list(&Scope::default(), &Silent);
        let plan = Plan::new(directory, &conversations);
        if plan.missing.iter().map(|(_conversation, stamped)| stamped.bytes).sum::<u64>() <= SMALL_UPDATE_BYTES {
            return plan.run(directory, &Silent);
        }
    }
    drop(lock);
    let mut command = Command::new(own_program()?);
    // In a group of its own, it outlives a Ctrl-C that is meant for the search.
    command.args(["index", "--background"]).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).map_err(Error::io("start `paneward index`"))
}

/// The search has reported what cannot be read.
struct Silent;

impl Progress for Silent {
    fn expect(&self, _steps: usize) {}
    fn step(&self) {}
    fn skip(&self, _error: &Error) {}
}

struct Plan<'a> {
    kept: Vec<Segment>,
    /// The oldest come first. Agents delete old conversations, and those then share their segments.
    missing: Vec<(&'a Conversation, Stamped)>,
}

impl<'a> Plan<'a> {
    fn new(directory: &Directory, conversations: &'a [Conversation]) -> Self {
        let stamp = |stamper: &mut Stamper, conversation: &'a Conversation| {
            Some((conversation, conversation.stamp(Extent::Everything, stamper)?))
        };
        let mut missing: Vec<_> = conversations.par_iter().map_init(Stamper::default, stamp).flatten_iter().collect();
        let current: HashSet<Stamp> = missing.iter().map(|(_conversation, stamped)| stamped.stamp).collect();
        let listed: HashSet<_> = conversations.iter().map(Conversation::path).collect();
        // An entry that is not listed may be of a home that other variables lead to.
        let is_of_use = |entry: &&Entry| current.contains(&entry.everything) || !listed.contains(&entry.path);
        let bytes_of = |segment: &Segment| segment.entries.iter().map(|entry| entry.bytes).sum::<u64>();
        let is_small = |segment: &Segment| bytes_of(segment) < SMALL_SEGMENT_BYTES;

        let mut kept = directory.segments();
        kept.retain(|segment| {
            let useful_bytes: u64 = segment.entries.iter().filter(is_of_use).map(|entry| entry.bytes).sum();
            let has_gone = |entry: &Entry| !current.contains(&entry.everything) && entry.is_gone();
            useful_bytes > bytes_of(segment) / 2 && !segment.entries.iter().any(has_gone)
        });
        if kept.iter().filter(|segment| is_small(segment)).count() >= MAX_SMALL_SEGMENTS {
            kept.retain(|segment| !is_small(segment));
        }

        let indexed: HashSet<Stamp> = kept.iter().flat_map(|it| &it.entries).map(|entry| entry.everything).collect();
        missing.retain(|(_conversation, stamped)| !indexed.contains(&stamped.stamp));
        missing.sort_by_key(|(_conversation, stamped)| stamped.changed);
        Self { kept, missing }
    }

    fn run(self, directory: &Directory, progress: &dyn Progress) -> Result<(), Error> {
        directory.remove_all_but(&self.kept).map_err(directory.cannot("tidy"))?;
        progress.expect(self.missing.len());
        if self.missing.iter().any(|(_conversation, stamped)| !stamped.is_settled_at(SystemTime::now())) {
            std::thread::sleep(CLOCK_TICK);
        }
        let batches = self.batches();
        let writers = rayon::current_num_threads().min(MAX_WRITERS);
        // Each writer takes every nth batch.
        let write_share = |writer: usize| {
            batches.iter().skip(writer).step_by(writers).try_for_each(|batch| build(&directory.path, batch, progress))
        };
        (0..writers).into_par_iter().try_for_each(write_share).map_err(directory.cannot("write"))
    }

    /// The conversations of each new segment.
    fn batches(&self) -> Vec<Vec<&'a Conversation>> {
        let mut batches: Vec<Vec<_>> = Vec::new();
        let mut bytes = 0;
        for (conversation, stamped) in &self.missing {
            bytes += stamped.bytes;
            match batches.last_mut() {
                Some(batch) if bytes <= SEGMENT_BYTES => batch.push(*conversation),
                _ => {
                    batches.push(vec![*conversation]);
                    bytes = stamped.bytes;
                }
            }
        }
        batches
    }
}
