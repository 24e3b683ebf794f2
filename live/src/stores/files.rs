//! Finding sessions that are kept as files.
//!
//! An agent's [`Layout`] names the *folders* below its home. Each session is one or more *entries* in those folders,
//! and an entry is a file or a directory.

use std::io::Read;
use std::time::SystemTime;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Files, Layout, Store};
use paneward_engine::{Location, SessionFolder, SessionId};
use paneward_support::files::{open_regular, read_small};
use rayon::prelude::*;

use super::document::is_document;
use crate::wall_time;

/// A log that says whose it is does so within this many bytes.
const ID_WITHIN_BYTES: u64 = 4096;

/// Is told of each directory that exists and cannot be listed.
pub(crate) type OnUnlistable<'a> = &'a mut dyn FnMut(&Utf8Path, io::Error);

/// A session's times and size, from its files.
pub(crate) struct Stat {
    /// `None` on a file system that keeps no creation times.
    pub born: Option<SystemTime>,
    pub modified: SystemTime,
    /// The size of the log.
    pub size: u64,
    /// When the history was last saved. `None` if there is no history to resume.
    pub saved: Option<SystemTime>,
}

/// `None` if the session's entry is gone or cannot be reached. [`try_stat`] tells which.
pub(crate) fn stat(files: &Files) -> Option<Stat> {
    try_stat(files).ok()
}

pub(crate) fn try_stat(files: &Files) -> io::Result<Stat> {
    let Some(history) = &files.history else {
        let log = files.log.metadata()?;
        let modified = log.modified()?;
        let saved = if log.len() > 0 { Some(modified) } else { None };
        return Ok(Stat { born: log.created().ok(), modified, size: log.len(), saved });
    };

    // A session of several files is born with its directory. Either file may be missing for a while.
    let directory = files.log.parent().ok_or(io::ErrorKind::NotFound)?.metadata()?;
    let log = files.log.metadata().ok();
    let history = history.metadata().ok();
    let modified = log.as_ref().or(history.as_ref()).unwrap_or(&directory).modified()?;
    let saved = match history {
        Some(history) if history.len() > 0 => Some(history.modified()?),
        _ => None,
    };
    Ok(Stat { born: directory.created().ok(), modified, size: log.map_or(0, |log| log.len()), saved })
}

pub(crate) fn is_compressed(path: &Utf8Path) -> bool {
    path.extension() == Some("zst")
}

/// Whether an error only means that nothing is at the path.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Like [`is_absent`], but false behind a link that leads nowhere, such as to a disk that is not mounted.
pub(crate) fn is_surely_absent(path: &Utf8Path, error: &io::Error) -> bool {
    is_absent(error) && !is_behind_broken_link(path)
}

pub(super) fn is_behind_broken_link(path: &Utf8Path) -> bool {
    let deepest_entry = path.ancestors().find_map(|ancestor| Some((ancestor, ancestor.symlink_metadata().ok()?)));
    deepest_entry.is_some_and(|(entry, metadata)| metadata.is_symlink() && !entry.exists())
}

/// The path without symbolic links, so that it can be compared with a process's directory. A path that cannot be
/// resolved is returned as it is, except that a link to a missing file gives that file.
pub(crate) fn real(path: &Utf8Path) -> Location {
    let resolved =
        path.canonicalize_utf8().or_else(|_| path.read_link_utf8().map(|target| path.with_file_name("").join(target)));
    resolved.unwrap_or_else(|_| path.to_owned()).into()
}

/// The paths in a directory, which are none if it does not exist. A name that is not UTF-8 is no agent's, and is left
/// out.
pub(crate) fn list_directory(directory: &Utf8Path, on_unlistable: OnUnlistable) -> Vec<Utf8PathBuf> {
    let mut paths = Vec::new();
    let mut list = || -> io::Result<()> {
        for entry in fs::read_dir(directory)? {
            if let Ok(path) = Utf8PathBuf::from_path_buf(entry?.path()) {
                paths.push(path);
            }
        }
        Ok(())
    };
    if let Err(error) = list()
        && !is_surely_absent(directory, &error)
    {
        on_unlistable(directory, error);
    }
    paths
}

/// The paths below `root` that fit a pattern, in which `*` stands for any one name. They need not exist.
pub(crate) fn expand(root: &Utf8Path, pattern: &str, on_unlistable: OnUnlistable) -> Vec<Utf8PathBuf> {
    let mut paths = vec![root.to_owned()];
    for name in pattern.split('/') {
        let mut next_level = Vec::new();
        for path in paths {
            if name == "*" {
                next_level.extend(list_directory(&path, on_unlistable));
            } else {
                next_level.push(path.join(name));
            }
        }
        paths = next_level;
    }
    paths
}

/// An [`OnUnlistable`] for a search that only takes what it finds, and concludes nothing from what it does not find.
pub(crate) fn log_unlistable(directory: &Utf8Path, error: io::Error) {
    tracing::debug!(%directory, %error, "cannot list a folder of an agent's store");
}

/// Every folder of a home that may hold sessions.
pub(crate) fn folders(layout: &dyn Layout, home: &Utf8Path, on_unlistable: OnUnlistable) -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    for pattern in layout.folders() {
        folders.extend(expand(home, pattern, on_unlistable));
    }
    folders
}

/// The home that an entry is in, if the entry's folder fits one of the layout's patterns.
pub(crate) fn home_of<'a>(layout: &dyn Layout, entry: &'a Utf8Path) -> Option<&'a Utf8Path> {
    let folder = entry.parent()?;
    layout.folders().iter().find_map(|pattern| strip_pattern(folder, pattern))
}

/// What is left of a path once a pattern is taken off its end. `None` if the path does not end with that pattern.
fn strip_pattern<'a>(mut path: &'a Utf8Path, pattern: &str) -> Option<&'a Utf8Path> {
    for name in pattern.rsplit('/') {
        if name != "*" && path.file_name() != Some(name) {
            return None;
        }
        path = path.parent()?;
    }
    Some(path)
}

/// The session that an entry holds, or holds a part of. Where the name has only the start of the id, the log is read.
pub(crate) fn session_at(layout: &dyn Layout, entry: &Utf8Path) -> Option<SessionId> {
    find_session_at(layout, entry, "")
}

/// Like [`session_at`], for a session whose id starts with `prefix`.
fn find_session_at(layout: &dyn Layout, entry: &Utf8Path, prefix: &str) -> Option<SessionId> {
    let name = entry.file_name()?;
    let session = match layout.id_start_of(name) {
        None => layout.session_of(name)?,
        Some(start) if start.starts_with(prefix) || prefix.starts_with(start) => {
            complete_id(layout, entry, start, prefix)?
        }
        Some(_) => return None,
    };
    session.as_str().starts_with(prefix).then_some(session)
}

/// The id that a log gives. One that has lost its id must still be found, so it goes by as much as is known of that.
fn complete_id(layout: &dyn Layout, log: &Utf8Path, start: &str, prefix: &str) -> Option<SessionId> {
    let mut bytes = Vec::new();
    let is_read = open_regular(log).and_then(|file| file.take(ID_WITHIN_BYTES).read_to_end(&mut bytes)).is_ok();
    let logged = layout.read_id(&bytes).filter(|session| session.as_str().starts_with(start));
    // A log is empty for a moment as it is created, and must not be listed under part of its id then.
    let is_newborn = is_read && bytes.is_empty();
    logged.or_else(|| SessionId::parse_uuid(prefix)).or_else(|| SessionId::parse(start).filter(|_| !is_newborn))
}

/// Where a place's folder is on disk, or its database.
pub(crate) fn folder_of(place: &SessionFolder) -> Utf8PathBuf {
    match agents::profile(place.agent).map(|profile| profile.store()) {
        Some(Store::Files(layout)) => layout.resolve_folder(place.home.path(), place.folder.path(), &read_small),
        _ => place.folder.path().to_owned(),
    }
}

/// Where on disk the sessions go that are started in `cwd`.
pub(crate) fn folder_for(layout: &dyn Layout, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf {
    layout.resolve_folder(home, &layout.folder(home, cwd), &read_small)
}

/// The sessions in these folders whose id starts with `prefix`, each with its entries in order.
///
/// Copies of one session in several folders are listed apart. A folder that cannot be listed is passed over.
pub(crate) fn conversations(
    layout: &dyn Layout,
    folders: &[Utf8PathBuf],
    prefix: &str,
) -> Vec<(SessionId, Vec<Utf8PathBuf>)> {
    sessions_reporting(layout, folders, prefix, &mut log_unlistable)
}

/// Like [`conversations`], and reports each folder that cannot be listed.
pub(super) fn sessions_reporting(
    layout: &dyn Layout,
    folders: &[Utf8PathBuf],
    prefix: &str,
    on_unlistable: OnUnlistable,
) -> Vec<(SessionId, Vec<Utf8PathBuf>)> {
    let entries = folders.iter().flat_map(|folder| entries_in(layout, folder, prefix, on_unlistable));
    group_entries(layout, entries.collect())
}

/// Like [`sessions_reporting`], on all cores and in no set order. The daemon keeps no pool of threads for this.
pub(super) fn sessions_in_parallel(
    layout: &dyn Layout,
    folders: &[Utf8PathBuf],
    prefix: &str,
    on_unlistable: OnUnlistable,
) -> Vec<(SessionId, Vec<Utf8PathBuf>)> {
    let listings = folders.par_iter().map(|folder| {
        let mut failure = None;
        let entries = entries_in(layout, folder, prefix, &mut |_folder, error| failure = Some(error));
        // Only the entries that may have parts in other folders need to be sorted together.
        let (whole, parts): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.folder_of_copy.is_some());
        (folder, group_entries(layout, whole), parts, failure)
    });
    let (mut sessions, mut all_parts) = (Vec::new(), Vec::new());
    for (folder, whole, parts, failure) in listings.collect::<Vec<_>>() {
        sessions.extend(whole);
        all_parts.extend(parts);
        if let Some(error) = failure {
            on_unlistable(folder, error);
        }
    }
    sessions.extend(group_entries(layout, all_parts));
    sessions
}

struct Entry<'a> {
    session: SessionId,
    /// If the id alone names the entry, one in another folder is a copy. Otherwise it is a further part.
    folder_of_copy: Option<&'a Utf8Path>,
    path: Utf8PathBuf,
}

fn entries_in<'a>(
    layout: &dyn Layout,
    folder: &'a Utf8Path,
    prefix: &str,
    on_unlistable: OnUnlistable,
) -> Vec<Entry<'a>> {
    let entry_at = |path: Utf8PathBuf| {
        let session = find_session_at(layout, &path, prefix)?;
        Some(Entry { folder_of_copy: layout.entry_of(&session).map(|_name| folder), session, path })
    };
    list_directory(folder, on_unlistable).into_iter().filter_map(entry_at).collect()
}

/// Puts the parts of each session in order. The sessions are in the order of their ids.
fn group_entries(layout: &dyn Layout, mut entries: Vec<Entry>) -> Vec<(SessionId, Vec<Utf8PathBuf>)> {
    entries.sort_by(|one, other| (&one.session, one.folder_of_copy).cmp(&(&other.session, other.folder_of_copy)));
    let mut sessions = Vec::with_capacity(entries.len());
    let mut entries = entries.into_iter().peekable();
    while let Some(Entry { session, folder_of_copy, path }) = entries.next() {
        let mut parts = vec![path];
        while let Some(next) = entries.next_if(|next| next.session == session && next.folder_of_copy == folder_of_copy)
        {
            add_part(layout, &mut parts, next.path);
        }
        sessions.push((session, parts));
    }
    sessions
}

/// A plain file is preferred to its compressed twin.
fn add_part(layout: &dyn Layout, parts: &mut Vec<Utf8PathBuf>, entry: Utf8PathBuf) {
    let name = entry.file_name().unwrap_or_default();
    // A resume may make a blank log beside the session's own, with a later time or a number in its name.
    let order = |path: &Utf8Path| path.file_name().map(|name| (layout.is_document(name), name.len(), name.to_owned()));
    let is_original = |known: &Utf8Path| layout.has_blank_logs() && order(&entry) < order(known);
    match parts.binary_search_by(|known| layout.part(known.file_name().unwrap_or_default()).cmp(layout.part(name))) {
        Ok(same) if is_compressed(&parts[same]) || is_original(&parts[same]) => parts[same] = entry,
        Ok(_) => {}
        Err(position) => parts.insert(position, entry),
    }
}

/// The folders in which a session of this place is likely to be, or to go on. Some agents have a folder for each day.
pub(crate) fn likely_folders(
    layout: &dyn Layout,
    place: &SessionFolder,
    session: Option<&SessionId>,
) -> Vec<Utf8PathBuf> {
    let place = &SessionFolder { folder: folder_of(place).into(), ..place.clone() };
    let mut folders = layout.folders_at(place, wall_time());
    if let Some(began) = session.and_then(|session| layout.began(session)) {
        folders.extend(layout.folders_at(place, began));
    }
    folders.sort();
    folders.dedup();
    folders
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    /// Only in the [`likely_folders`].
    Nearby,
    /// In the whole home, since a session that is resumed from another directory stays in its own folder.
    Everywhere,
}

/// A session's entries in order. There are none if the agent has not created the session yet.
pub(crate) fn locate(
    layout: &dyn Layout,
    place: &SessionFolder,
    session: &SessionId,
    search: Search,
) -> Vec<Utf8PathBuf> {
    let mut likely = likely_folders(layout, place, Some(session));
    let other_folders = || match search {
        Search::Nearby => Vec::new(),
        Search::Everywhere => folders(layout, place.home.path(), &mut log_unlistable),
    };

    if let Some(name) = layout.entry_of(session) {
        let find_in =
            |folders: &[Utf8PathBuf]| folders.iter().map(|folder| folder.join(&name)).find(|entry| entry.exists());
        return match find_in(&likely).or_else(|| find_in(&other_folders())) {
            Some(entry) => vec![entry],
            None => Vec::new(),
        };
    }
    likely.extend(other_folders());
    match conversations(layout, &likely, session.as_str()).pop() {
        // Once the agent goes on with such a session, it has a log.
        Some((_session, entries)) => entries.into_iter().filter(|entry| !is_document(entry)).collect(),
        None => Vec::new(),
    }
}
