//! Conversations that are kept as files.

use std::collections::BTreeMap;
use std::io;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{Files, Layout};
use paneward_engine::{SessionFolder, SessionId};
use paneward_support::files::entries;

use crate::{Error, wall_time};

/// A conversation as its store dates it.
pub(crate) struct Stat {
    pub born: Option<SystemTime>,
    pub modified: SystemTime,
    pub size: u64,
    /// When its history was saved, if it has any.
    pub saved: Option<SystemTime>,
}

pub(crate) fn stat(files: &Files) -> Option<Stat> {
    let log = files.log.metadata().ok();
    let history = files.history.as_ref().map_or_else(|| log.clone(), |path| path.metadata().ok());
    // A conversation of several files is born with its directory.
    let entry = if files.history.is_some() { files.log.parent()?.metadata().ok()? } else { log.clone()? };
    Some(Stat {
        born: entry.created().ok(),
        modified: log.as_ref().or(history.as_ref()).unwrap_or(&entry).modified().ok()?,
        size: log.map_or(0, |log| log.len()),
        saved: history.filter(|history| history.len() > 0).and_then(|history| history.modified().ok()),
    })
}

pub(crate) fn is_compressed(path: &Utf8Path) -> bool {
    path.extension() == Some("zst")
}

/// The paths below `root` that fit a pattern, in which `*` stands for any one name.
pub(crate) fn expand(root: &Utf8Path, pattern: &str) -> Vec<Utf8PathBuf> {
    expand_reporting(root, pattern, &mut |_| {})
}

/// Like [`expand`], and reports each directory that is there and cannot be listed.
pub(crate) fn expand_reporting(root: &Utf8Path, pattern: &str, report: &mut dyn FnMut(Error)) -> Vec<Utf8PathBuf> {
    let mut paths = vec![root.to_owned()];
    for name in pattern.split('/') {
        let mut below = Vec::new();
        for path in paths {
            if name != "*" {
                below.push(path.join(name));
                continue;
            }
            match path.read_dir_utf8() {
                Ok(entries) => below.extend(entries.flatten().map(|entry| entry.into_path())),
                Err(error) if is_absent(&error) => {}
                Err(error) => report(Error::io(format!("list {path}"))(error)),
            }
        }
        paths = below;
    }
    paths
}

/// Whether an error only means that nothing is at the path.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Every folder of a home that may hold conversations.
pub(crate) fn folders(layout: &dyn Layout, home: &Utf8Path) -> Vec<Utf8PathBuf> {
    layout.folders().iter().flat_map(|pattern| expand(home, pattern)).collect()
}

/// The home that an entry is in, if its path has the shape of one.
pub(crate) fn home_of<'a>(layout: &dyn Layout, entry: &'a Utf8Path) -> Option<&'a Utf8Path> {
    let ascend =
        |path: &'a Utf8Path, name: &str| path.parent().filter(|_| name == "*" || path.file_name() == Some(name));
    layout.folders().iter().find_map(|pattern| pattern.rsplit('/').try_fold(entry.parent()?, ascend))
}

/// The conversations in these folders whose id starts with `prefix`, each with its entries in order.
/// Copies of one conversation in several folders are listed apart.
pub(crate) fn conversations(
    layout: &dyn Layout,
    folders: &[Utf8PathBuf],
    prefix: &str,
) -> Vec<(SessionId, Vec<Utf8PathBuf>)> {
    let mut found: BTreeMap<_, BTreeMap<String, Utf8PathBuf>> = BTreeMap::new();
    for (folder, entry) in folders.iter().flat_map(|folder| entries(folder).map(move |entry| (folder, entry))) {
        let name = entry.file_name().unwrap_or_default();
        let Some(session) = layout.session_of(name).filter(|id| id.as_str().starts_with(prefix)) else { continue };
        let copy = layout.entry_of(&session).map(|_| folder);
        let part = found.entry((session, copy)).or_default().entry(layout.part(name).to_owned()).or_default();
        if part.as_str().is_empty() || is_compressed(part) {
            *part = entry;
        }
    }
    found.into_iter().map(|((session, _), parts)| (session, parts.into_values().collect())).collect()
}

/// The folders in which a conversation of this place is likely to be, or to go on.
pub(crate) fn likely_folders(
    layout: &dyn Layout,
    place: &SessionFolder,
    session: Option<&SessionId>,
) -> Vec<Utf8PathBuf> {
    let times = session.and_then(|session| layout.began(session)).into_iter().chain([wall_time()]);
    let mut folders: Vec<_> = times.flat_map(|time| layout.folders_at(place, time)).collect();
    folders.sort();
    folders.dedup();
    folders
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    Nearby,
    /// A conversation that is resumed from another directory stays in its own folder.
    Everywhere,
}

/// A conversation's entries in order, or none if it has yet to be born.
pub(crate) fn locate(
    layout: &dyn Layout,
    place: &SessionFolder,
    session: &SessionId,
    search: Search,
) -> Vec<Utf8PathBuf> {
    let everywhere = || if search == Search::Everywhere { folders(layout, place.home.path()) } else { Vec::new() };
    let mut likely = likely_folders(layout, place, Some(session));
    if let Some(name) = layout.entry_of(session) {
        let all = likely.into_iter().chain(std::iter::once_with(everywhere).flatten());
        return all.map(|folder| folder.join(&name)).find(|entry| entry.exists()).into_iter().collect();
    }
    likely.extend(everywhere());
    conversations(layout, &likely, session.as_str()).pop().map(|(_, parts)| parts).unwrap_or_default()
}
