//! Change notifications for single directories, which may not exist yet. Nothing is recursive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use crossbeam_channel::Sender;
use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// Set to poll, as for a home on a network file system.
const POLL_VARIABLE: &str = "PANEWARD_POLL";

pub(super) struct Change {
    path: Utf8PathBuf,
    removed: bool,
}

/// Where a target is watched from: its directory, or the nearest one above it that exists.
#[derive(PartialEq)]
struct Anchor {
    directory: Utf8PathBuf,
    /// The one entry there that matters, if not all do.
    entry: Option<String>,
    arrived: bool,
}

pub(super) struct Watches<T> {
    watcher: Result<RecommendedWatcher, String>,
    overflowed: Arc<AtomicBool>,
    anchors: BTreeMap<T, Anchor>,
    directories: BTreeMap<Utf8PathBuf, BTreeSet<T>>,
    /// Targets that could not be watched.
    pub polled: BTreeSet<T>,
}

impl<T: Ord + Clone> Watches<T> {
    pub(super) fn new(changes: Sender<Change>) -> Self {
        let overflowed = Arc::new(AtomicBool::new(false));
        let flag = overflowed.clone();
        let forward = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.kind.is_access() => {}
            Ok(event) if !event.need_rescan() => {
                let removed = matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
                for path in event.paths.into_iter().filter_map(|path| path.try_into().ok()) {
                    flag.fetch_or(changes.try_send(Change { path, removed }).is_err(), Ordering::Relaxed);
                }
            }
            _ => {
                flag.store(true, Ordering::Relaxed);
                // Only wakes the reader; if the queue is full, it is awake.
                let _ = changes.try_send(Change { path: Utf8PathBuf::new(), removed: false });
            }
        };
        let watcher = match std::env::var_os(POLL_VARIABLE) {
            Some(_) => Err(format!("{POLL_VARIABLE} is set")),
            None => notify::recommended_watcher(forward).map_err(|error| error.to_string()),
        };
        Self { watcher, overflowed, anchors: BTreeMap::new(), directories: BTreeMap::new(), polled: BTreeSet::new() }
    }

    /// Whether notifications were dropped since the last call.
    pub(super) fn take_overflow(&self) -> bool {
        self.overflowed.swap(false, Ordering::Relaxed)
    }

    /// Watches `entry` in `directory`, or all of it. On failure the target is polled instead.
    pub(super) fn aim(&mut self, target: &T, directory: &Utf8Path, entry: Option<&str>) -> Result<(), String> {
        // A deeper directory may be born between looking and watching, so look again.
        while let Some(anchor) = nearest(directory, entry).filter(|anchor| self.anchors.get(target) != Some(anchor)) {
            if !self.directories.contains_key(&anchor.directory) {
                let watched = self.watcher.as_mut().map_err(|why| why.clone()).and_then(|watcher| {
                    watcher
                        .watch(anchor.directory.as_std_path(), RecursiveMode::NonRecursive)
                        .map_err(|e| e.to_string())
                });
                if watched.is_err() {
                    self.remove(target);
                    self.polled.insert(target.clone());
                    return watched;
                }
            }
            self.directories.entry(anchor.directory.clone()).or_default().insert(target.clone());
            let directory = anchor.directory.clone();
            if let Some(earlier) = self.anchors.insert(target.clone(), anchor).filter(|it| it.directory != directory) {
                self.leave(target, &earlier.directory);
            }
            self.polled.remove(target);
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, target: &T) {
        self.polled.remove(target);
        if let Some(anchor) = self.anchors.remove(target) {
            self.leave(target, &anchor.directory);
        }
    }

    fn leave(&mut self, target: &T, directory: &Utf8Path) {
        let Some(targets) = self.directories.get_mut(directory) else { return };
        targets.remove(target);
        if let (true, Ok(watcher)) = (targets.is_empty(), &mut self.watcher) {
            self.directories.remove(directory);
            // The watch of a deleted directory is gone already.
            let _ = watcher.unwatch(directory.as_std_path());
        }
    }

    /// The targets that a change concerns, each with the entry that changed if that is in its own directory.
    pub(super) fn concerned(&mut self, change: &Change) -> Vec<(T, Option<String>)> {
        let mut concerned = Vec::new();
        if change.removed {
            // notify drops every watch below a directory that goes.
            let below =
                self.directories.range(change.path.clone()..).take_while(|(it, _)| it.starts_with(&change.path));
            for target in below.flat_map(|(_, targets)| targets.clone()).collect::<Vec<_>>() {
                self.remove(&target);
                concerned.push((target, None));
            }
        }
        let name = change.path.file_name();
        for target in change.path.parent().and_then(|parent| self.directories.get(parent)).into_iter().flatten() {
            if let Some(anchor) =
                self.anchors.get(target).filter(|it| it.entry.is_none() || it.entry.as_deref() == name)
            {
                concerned.push((target.clone(), name.filter(|_| anchor.arrived).map(str::to_owned)));
            }
        }
        concerned
    }
}

fn nearest(directory: &Utf8Path, entry: Option<&str>) -> Option<Anchor> {
    let existing = directory.ancestors().find(|ancestor| ancestor.is_dir())?;
    let missing = directory.strip_prefix(existing).ok()?.iter().next();
    Some(Anchor {
        // Two names for one directory would share a watch.
        directory: existing.canonicalize_utf8().ok()?,
        entry: missing.or(entry).map(str::to_owned),
        arrived: missing.is_none(),
    })
}
