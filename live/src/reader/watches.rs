//! Change notifications for single directories, which may not exist yet. Nothing is recursive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use crossbeam_channel::Sender;
use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::stores::database::side_files;
use crate::stores::real;

/// Set to poll, as for a home on a network file system.
const POLL_VARIABLE: &str = "PANEWARD_POLL";

pub(super) struct Change {
    path: Utf8PathBuf,
    removed: bool,
}

/// What to watch for a target.
pub(super) struct WatchSpec {
    pub directory: Utf8PathBuf,
    /// Only entries whose name contains this matter.
    pub name: Option<String>,
    /// The notification comes before the change can be read.
    pub lags: bool,
}

impl WatchSpec {
    pub(super) fn all(directory: Utf8PathBuf) -> Self {
        Self { directory, name: None, lags: false }
    }

    /// A commit becomes visible through shared memory, which causes no notification.
    pub(super) fn of_database(path: &Utf8Path) -> Vec<Self> {
        let spec = |file: Utf8PathBuf| Self {
            directory: file.parent().unwrap_or(&file).to_owned(),
            name: file.file_name().map(str::to_owned),
            lags: true,
        };
        side_files(real(path).path()).map(spec).into()
    }
}

/// A change, as it concerns one target.
pub(super) struct Notice<T> {
    pub target: T,
    /// The entry that changed, if that is in the spec's own directory.
    pub entry: Option<String>,
    pub lags: bool,
}

/// Where a spec is watched from: its directory, or the nearest one above it that exists.
#[derive(PartialEq)]
struct ActiveWatch {
    directory: Utf8PathBuf,
    name: Option<String>,
    arrived: bool,
    lags: bool,
}

pub(super) struct Watches<T> {
    watcher: Result<RecommendedWatcher, String>,
    overflowed: Arc<AtomicBool>,
    active_watches: BTreeMap<T, Vec<ActiveWatch>>,
    directories: BTreeMap<Utf8PathBuf, BTreeSet<T>>,
    /// Targets that could not be watched.
    pub polled: BTreeSet<T>,
}

impl<T: Ord + Clone> Watches<T> {
    pub(super) fn new(changes: Sender<Change>) -> Self {
        let overflowed = Arc::new(AtomicBool::new(false));
        let flag = overflowed.clone();
        let forward = move |event: notify::Result<notify::Event>| match event {
            // Reading a database as root touches the owner of its files.
            Ok(event) if matches!(event.kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))) => {}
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
        Self {
            watcher,
            overflowed,
            active_watches: BTreeMap::new(),
            directories: BTreeMap::new(),
            polled: BTreeSet::new(),
        }
    }

    /// Whether notifications were dropped since the last call.
    pub(super) fn take_overflow(&self) -> bool {
        self.overflowed.swap(false, Ordering::Relaxed)
    }

    /// Watches these spots for the target, and no others. On failure the target is polled instead.
    pub(super) fn aim(&mut self, target: &T, watch_specs: &[WatchSpec]) -> Result<(), String> {
        // A deeper directory may be born between looking and watching, so look again.
        loop {
            let active_watches: Vec<_> = watch_specs.iter().filter_map(nearest).collect();
            if self.active_watches.get(target) == Some(&active_watches) {
                return Ok(());
            }
            let directories: BTreeSet<_> =
                active_watches.iter().map(|active_watch| active_watch.directory.clone()).collect();
            let earlier = self.active_watches.insert(target.clone(), active_watches).unwrap_or_default();
            let watched = directories.iter().try_for_each(|directory| self.join(target, directory));
            for left in earlier.iter().filter(|active_watch| !directories.contains(&active_watch.directory)) {
                self.leave(target, &left.directory);
            }
            if watched.is_err() {
                self.remove(target);
                self.polled.insert(target.clone());
                return watched;
            }
            self.polled.remove(target);
        }
    }

    pub(super) fn remove(&mut self, target: &T) {
        self.polled.remove(target);
        self.active_watches
            .remove(target)
            .iter()
            .flatten()
            .for_each(|active_watch| self.leave(target, &active_watch.directory));
    }

    fn join(&mut self, target: &T, directory: &Utf8Path) -> Result<(), String> {
        if !self.directories.contains_key(directory) {
            let watcher = self.watcher.as_mut().map_err(|why| why.clone())?;
            watcher.watch(directory.as_std_path(), RecursiveMode::NonRecursive).map_err(|error| error.to_string())?;
        }
        self.directories.entry(directory.to_owned()).or_default().insert(target.clone());
        Ok(())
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

    pub(super) fn concerned(&mut self, change: &Change) -> Vec<Notice<T>> {
        let mut notices = Vec::new();
        if change.removed {
            // notify drops every watch below a directory that goes.
            let below =
                self.directories.range(change.path.clone()..).take_while(|(it, _)| it.starts_with(&change.path));
            for target in below.flat_map(|(_, targets)| targets.clone()).collect::<Vec<_>>() {
                self.remove(&target);
                notices.push(Notice { target, entry: None, lags: false });
            }
        }
        let (Some(directory), Some(name)) = (change.path.parent(), change.path.file_name()) else { return notices };
        let matters =
            |it: &&ActiveWatch| it.directory == directory && it.name.as_ref().is_none_or(|it| name.contains(it));
        for target in self.directories.get(directory).into_iter().flatten() {
            notices.extend(self.active_watches.get(target).into_iter().flatten().filter(matters).map(|active_watch| {
                Notice {
                    target: target.clone(),
                    entry: active_watch.arrived.then(|| name.to_owned()),
                    lags: active_watch.lags,
                }
            }));
        }
        notices
    }
}

fn nearest(WatchSpec { directory, name, lags }: &WatchSpec) -> Option<ActiveWatch> {
    let existing = directory.ancestors().find(|ancestor| ancestor.is_dir())?;
    let missing = directory.strip_prefix(existing).ok()?.iter().next();
    Some(ActiveWatch {
        // Two names for one directory would share a watch.
        directory: existing.canonicalize_utf8().ok()?,
        name: missing.map(str::to_owned).or_else(|| name.clone()),
        arrived: missing.is_none(),
        lags: *lags,
    })
}
