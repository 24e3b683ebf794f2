//! Change notifications for single directories, which may not exist yet. No watch is recursive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use crossbeam_channel::Sender;
use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::stores::database::side_files;
use crate::stores::real;

/// If this is set, every target is polled, as a home on a network file system needs.
const POLL_VARIABLE: &str = "PANEWARD_POLL";

pub(super) struct Change {
    path: Utf8PathBuf,
    /// The path may have been deleted or renamed.
    may_be_gone: bool,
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

    /// These lag, because a commit becomes visible through shared memory, which causes no notification.
    pub(super) fn of_database(path: &Utf8Path) -> Vec<Self> {
        let mut specs = Vec::new();
        for file in side_files(real(path).path()) {
            let directory = file.parent().unwrap_or(&file).to_owned();
            specs.push(Self { directory, name: file.file_name().map(str::to_owned), lags: true });
        }
        specs
    }
}

/// A change, as it concerns one target.
pub(super) struct Notice<Target> {
    pub target: Target,
    /// The entry that changed, if that is in the spec's own directory.
    pub entry: Option<String>,
    pub lags: bool,
}

/// How a spec is being watched: in its own directory, or else in the nearest one above it that exists.
#[derive(PartialEq)]
struct ActiveWatch {
    directory: Utf8PathBuf,
    name: Option<String>,
    is_specs_own_directory: bool,
    lags: bool,
}

impl ActiveWatch {
    /// `None` if the nearest directory cannot be resolved, as when it has just been deleted.
    fn nearest_to(spec: &WatchSpec) -> Option<Self> {
        let existing = spec.directory.ancestors().find(|ancestor| ancestor.is_dir())?;
        let first_missing = spec.directory.strip_prefix(existing).ok()?.iter().next();
        let name = match first_missing {
            Some(missing) => Some(missing.to_owned()),
            None => spec.name.clone(),
        };
        // The system gives two names for one directory the same watch, so only its real name is used.
        let directory = existing.canonicalize_utf8().ok()?;
        Some(Self { directory, name, is_specs_own_directory: first_missing.is_none(), lags: spec.lags })
    }

    fn covers(&self, directory: &Utf8Path, entry: &str) -> bool {
        self.directory == directory && self.name.as_ref().is_none_or(|name| entry.contains(name))
    }
}

pub(super) struct Watches<Target> {
    /// The error says why nothing can be watched.
    watcher: Result<RecommendedWatcher, String>,
    has_overflowed: Arc<AtomicBool>,
    by_target: BTreeMap<Target, Vec<ActiveWatch>>,
    targets_by_directory: BTreeMap<Utf8PathBuf, BTreeSet<Target>>,
    polled: BTreeSet<Target>,
}

impl<Target: Ord + Clone> Watches<Target> {
    pub(super) fn new(changes: Sender<Change>) -> Self {
        let has_overflowed = Arc::new(AtomicBool::new(false));
        let watcher = if std::env::var_os(POLL_VARIABLE).is_some() {
            Err(format!("{POLL_VARIABLE} is set"))
        } else {
            let has_overflowed = has_overflowed.clone();
            notify::recommended_watcher(move |event| forward(event, &changes, &has_overflowed))
                .map_err(|error| error.to_string())
        };
        Self {
            watcher,
            has_overflowed,
            by_target: BTreeMap::new(),
            targets_by_directory: BTreeMap::new(),
            polled: BTreeSet::new(),
        }
    }

    /// The targets that could not be watched.
    pub(super) fn polled(&self) -> &BTreeSet<Target> {
        &self.polled
    }

    /// Whether notifications were lost since the last call.
    pub(super) fn take_overflow(&self) -> bool {
        self.has_overflowed.swap(false, Ordering::Relaxed)
    }

    /// Watches these specs for the target, and no others. On failure the target is to be polled instead.
    pub(super) fn set(&mut self, target: &Target, specs: &[WatchSpec]) -> Result<(), String> {
        // A deeper directory may be created between looking and watching, so this goes on until nothing changes.
        loop {
            let wanted: Vec<ActiveWatch> = specs.iter().filter_map(ActiveWatch::nearest_to).collect();
            if self.by_target.get(target) == Some(&wanted) {
                return Ok(());
            }
            if let Err(reason) = self.replace(target, wanted) {
                self.remove(target);
                self.polled.insert(target.clone());
                return Err(reason);
            }
            self.polled.remove(target);
        }
    }

    fn replace(&mut self, target: &Target, wanted: Vec<ActiveWatch>) -> Result<(), String> {
        let directories: BTreeSet<Utf8PathBuf> = wanted.iter().map(|watch| watch.directory.clone()).collect();
        let earlier = self.by_target.insert(target.clone(), wanted).unwrap_or_default();
        let added = directories.iter().try_for_each(|directory| self.add_to_directory(target, directory));
        for watch in earlier {
            if !directories.contains(&watch.directory) {
                self.remove_from_directory(target, &watch.directory);
            }
        }
        added
    }

    pub(super) fn remove(&mut self, target: &Target) {
        self.polled.remove(target);
        for watch in self.by_target.remove(target).unwrap_or_default() {
            self.remove_from_directory(target, &watch.directory);
        }
    }

    fn add_to_directory(&mut self, target: &Target, directory: &Utf8Path) -> Result<(), String> {
        if !self.targets_by_directory.contains_key(directory) {
            let watcher = self.watcher.as_mut().map_err(|reason| reason.clone())?;
            watcher.watch(directory.as_std_path(), RecursiveMode::NonRecursive).map_err(|error| error.to_string())?;
        }
        self.targets_by_directory.entry(directory.to_owned()).or_default().insert(target.clone());
        Ok(())
    }

    fn remove_from_directory(&mut self, target: &Target, directory: &Utf8Path) {
        let Some(targets) = self.targets_by_directory.get_mut(directory) else { return };
        targets.remove(target);
        if targets.is_empty()
            && let Ok(watcher) = &mut self.watcher
        {
            self.targets_by_directory.remove(directory);
            // The watch of a deleted directory is gone already.
            let _ = watcher.unwatch(directory.as_std_path());
        }
    }

    /// A notice for each target that a change concerns. A target whose directory is gone loses its watches, and must
    /// have them set again.
    pub(super) fn notices_of(&mut self, change: &Change) -> Vec<Notice<Target>> {
        let mut notices = Vec::new();
        if change.may_be_gone {
            // `notify` drops every watch below a directory that goes.
            for target in self.targets_at_or_below(&change.path) {
                self.remove(&target);
                notices.push(Notice { target, entry: None, lags: false });
            }
        }

        let Some(directory) = change.path.parent() else { return notices };
        let Some(name) = change.path.file_name() else { return notices };
        let Some(targets) = self.targets_by_directory.get(directory) else { return notices };
        for target in targets {
            let Some(watches) = self.by_target.get(target) else { continue };
            for watch in watches {
                if watch.covers(directory, name) {
                    let entry = if watch.is_specs_own_directory { Some(name.to_owned()) } else { None };
                    notices.push(Notice { target: target.clone(), entry, lags: watch.lags });
                }
            }
        }
        notices
    }

    fn targets_at_or_below(&self, path: &Utf8Path) -> Vec<Target> {
        let mut found = Vec::new();
        for (directory, targets) in self.targets_by_directory.range(path.to_owned()..) {
            if !directory.starts_with(path) {
                break;
            }
            found.extend(targets.iter().cloned());
        }
        found
    }
}

/// Runs on `notify`'s thread, and never blocks it.
fn forward(event: notify::Result<notify::Event>, changes: &Sender<Change>, has_overflowed: &AtomicBool) {
    match event {
        // Reading a database as root touches the owner of its files, which must not cause another read.
        Ok(event) if matches!(event.kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))) => {}
        Ok(event) if !event.need_rescan() => {
            let may_be_gone = matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            for path in event.paths {
                // No session has a name that is not UTF-8.
                let Ok(path) = Utf8PathBuf::try_from(path) else { continue };
                if changes.try_send(Change { path, may_be_gone }).is_err() {
                    has_overflowed.store(true, Ordering::Relaxed);
                }
            }
        }
        // Either way, some changes may have gone unreported.
        Ok(_) | Err(_) => {
            has_overflowed.store(true, Ordering::Relaxed);
            // This change only wakes the reader. If the queue is full, the reader is awake.
            let _ = changes.try_send(Change { path: Utf8PathBuf::new(), may_be_gone: false });
        }
    }
}
