//! Listing the files that an agent needs to resume a session, and those of the session's sub-agents.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Layout;
use paneward_engine::{SessionFolder, SessionId};
use paneward_support::files::entries;

use super::manifest::Kind;
use crate::stores::files;
use crate::transcripts::{Ancestor, Transcript};

/// A session with more files is copied without the rest, and that is reported.
const MAX_FILES: usize = 20_000;

pub(super) struct SourceFile {
    /// The name of its stream: its path from the folder that the session's entry is in, as if it were not compressed.
    pub name: String,
    /// That folder's path from the home.
    pub folder: Utf8PathBuf,
    pub path: Utf8PathBuf,
    pub kind: Kind,
    /// For a [`Kind::Base`], how much of it the session inherits.
    pub inherited_bytes: Option<u64>,
}

/// Lists the files of one session again and again.
#[derive(Default)]
pub(super) struct Sources {
    /// The parent of each entry that has been looked into.
    parents: BTreeMap<Utf8PathBuf, Option<SessionId>>,
}

impl Sources {
    /// The files with the session's messages come first.
    pub(super) fn list(&mut self, place: &SessionFolder, transcript: &Transcript) -> io::Result<Vec<SourceFile>> {
        let mut listed = own_files(place, transcript);
        for child in self.children(place, transcript) {
            for file in files_of_entry(place, &child) {
                let kind = if file.kind.is_appended_to() { Kind::ChildLog } else { Kind::ChildFile };
                listed.push(SourceFile { kind, ..file });
            }
        }
        if listed.len() > MAX_FILES {
            return Err(io::Error::other(format!("it has more than {MAX_FILES} files, which is the limit")));
        }
        Ok(listed)
    }

    /// The sessions of sub-agents, and of theirs, for an agent that gives each an entry of its own.
    fn children(&mut self, place: &SessionFolder, transcript: &Transcript) -> Vec<Transcript> {
        let (Some(layout), Some(session)) = (transcript.layout(), &transcript.session) else { return Vec::new() };
        let mut candidates = Vec::new();
        if layout.may_be_child_entry(None) {
            for (id, parts) in files::conversations(layout, &files::likely_folders(layout, place, Some(session)), "") {
                if id != *session && layout.may_be_child_entry(Some(&id)) {
                    candidates.extend(parts.iter().map(|entry| transcript.sibling(entry, &id)));
                }
            }
        }
        let mut family = vec![session.clone()];
        let mut children = Vec::new();
        while let Some(parent) = family.pop() {
            for child in candidates.extract_if(.., |candidate| self.parent_of(candidate).as_ref() == Some(&parent)) {
                family.extend(child.session.clone());
                children.push(child);
            }
        }
        children
    }

    fn parent_of(&mut self, transcript: &Transcript) -> Option<SessionId> {
        if let Some(parent) = self.parents.get(&transcript.entry) {
            return parent.clone();
        }
        // A session that is just being created is looked into again the next time.
        let about = transcript.clone().describe().ok().filter(|found| found.about.created.is_some())?.about;
        let parent = about.parent.as_deref().and_then(SessionId::parse);
        self.parents.insert(transcript.entry.clone(), parent.clone());
        parent
    }
}

/// The session's own files, and those that it continues.
pub(super) fn own_files(place: &SessionFolder, transcript: &Transcript) -> Vec<SourceFile> {
    let mut listed = files_of_entry(place, transcript);
    for Ancestor { file, inherited_bytes } in transcript.ancestors(transcript.base_in_header().as_ref()) {
        let kind = if inherited_bytes.is_some() { Kind::Base } else { Kind::History };
        let found = source_file(place, &file.entry, file.path(), kind);
        listed.extend(found.map(|found| SourceFile { inherited_bytes, ..found }));
    }
    listed.sort_by_key(|file| !file.kind.is_history());
    listed
}

fn files_of_entry(place: &SessionFolder, transcript: &Transcript) -> Vec<SourceFile> {
    let Some(layout) = transcript.layout() else { return Vec::new() };
    let history = transcript.path();
    let kind = if transcript.log() == history { Kind::History } else { Kind::SavedHistory };
    let mut listed = Vec::from_iter(source_file(place, &transcript.entry, history, kind));

    let mut directories = Vec::from_iter(layout.side_directory(&transcript.entry));
    while let Some(directory) = directories.pop()
        && listed.len() <= MAX_FILES
    {
        for path in entries(&directory) {
            // A link may lead to any of the user's files.
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                directories.push(path);
            } else if metadata.is_file() && path != history && !is_backup(layout, history, &path) {
                let kind = if path.extension() == Some("jsonl") { Kind::Log } else { Kind::File };
                listed.extend(source_file(place, &transcript.entry, &path, kind));
            }
        }
    }
    listed
}

/// Whether a file is the agent's or paneward's earlier or unfinished version of another.
fn is_backup(layout: &dyn Layout, history: &Utf8Path, path: &Utf8Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    layout.fallback(history).as_deref() == Some(path)
        || ["backup", "tmp", "lock"].contains(&extension)
        || extension.starts_with("bak-pre-")
        || extension.starts_with("paneward-")
}

/// `None` for a file that is not in the home.
fn source_file(place: &SessionFolder, entry: &Utf8Path, path: &Utf8Path, kind: Kind) -> Option<SourceFile> {
    let folder = entry.parent()?;
    let name = path.strip_prefix(folder).ok()?.as_str();
    Some(SourceFile {
        name: name.strip_suffix(".zst").filter(|_| kind != Kind::File).unwrap_or(name).to_owned(),
        folder: folder.strip_prefix(place.home.path()).ok()?.to_owned(),
        path: path.to_owned(),
        kind,
        inherited_bytes: None,
    })
}
