//! What a copy says about itself and its streams. This is stored as JSON, so the names are fixed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use paneward_engine::formats::transcript::Link;
use paneward_engine::{Messages, SessionFolder, SessionId};
use serde::{Deserialize, Serialize};

/// The label of a frame.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Label {
    /// The stream is cut to `offset`, and then gains the payload, which is `length` bytes once decompressed.
    Data { stream: String, offset: u64, length: u64 },
    /// The frames up to here count. It has only what has changed.
    Commit {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subject: Option<Box<Subject>>,
        streams: BTreeMap<String, StreamInfo>,
        /// All frames before this one were written in one go, and so waste no space.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_compact: bool,
    },
}

/// What is copied.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Subject {
    pub place: SessionFolder,
    pub session: SessionId,
    /// The path of the session's entry, from the home. It is empty for a database.
    pub entry: Utf8PathBuf,
    /// paneward's own changes that the copy has followed already.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub changes: BTreeSet<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<RowHistory>,
    /// The change of paneward's for which this stopped being the current copy. An undo of that makes it so again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated_by: Option<u64>,
}

/// What a copy of rows holds, which could otherwise be told only by making a database of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct RowHistory {
    pub head: Link,
    pub revisions: u64,
    pub messages: Messages,
    pub is_healthy: bool,
}

/// A stream's name is its file's path from `folder`, or the name of its table.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StreamInfo {
    pub kind: Kind,
    /// The path from the agent's home.
    pub folder: Utf8PathBuf,
    /// The file as it was when it was last compared with the stream.
    pub stamp: Option<Stamp>,
    /// What the file has after this point belongs at the end of the stream.
    pub cursor: Option<Cursor>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    /// Messages that the agent appends to.
    History,
    /// Messages that the agent rewrites whole.
    SavedHistory,
    /// Other lines that it appends to.
    Log,
    /// Any other file.
    File,
    /// The start of another session's file, which this session continues.
    Base,
    /// Files of a sub-agent's session.
    ChildLog,
    ChildFile,
    Rows,
}

impl Kind {
    pub(super) fn is_history(self) -> bool {
        matches!(self, Self::History | Self::SavedHistory)
    }

    pub(super) fn is_appended_to(self) -> bool {
        matches!(self, Self::History | Self::Log | Self::ChildLog)
    }
}

/// A file's inode, its length, and the seconds and nanoseconds of its last write.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self(metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
    }
}

/// A place in a file, with what shows that the file is still the same up to there.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub inode: u64,
    pub offset: u64,
    /// A hash of the last bytes before the offset.
    pub mark: u64,
}

/// Whether a path from a copy stays below the directory that it is joined to.
pub(super) fn stays_below(path: &Utf8Path) -> bool {
    path.components().all(|component| matches!(component, Utf8Component::Normal(_)))
}

pub(super) fn short_hash(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut word);
    u64::from_le_bytes(word)
}
