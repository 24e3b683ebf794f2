//! Telling by `stat` alone whether a session's messages may have changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use paneward_engine::{SessionFolder, SessionId};

use crate::stores::database::side_files;
use crate::stores::real;
use crate::transcripts::Transcript;

/// A file's time is coarse, and a database's commit shows a moment after its write. So a file that was written this
/// recently may yet change without a new stamp.
const SETTLES_WITHIN: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
    is_settled: bool,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok();
        let age = modified.and_then(|modified| modified.elapsed().ok());
        let is_settled = age.is_none_or(|age| age > SETTLES_WITHIN);
        Self { inode: metadata.ino(), length: metadata.len(), modified, is_settled }
    }
}

/// The files that hold one session's messages and turns, as they were at the last look.
#[derive(Default)]
pub(super) struct Stamps {
    paths: Vec<Utf8PathBuf>,
    stamps: Vec<Option<Stamp>>,
}

impl Stamps {
    /// Returns whether anything may have changed since the last call. With `may_have_moved`, the files are sought anew.
    pub(super) fn renew(&mut self, place: &SessionFolder, session: &SessionId, may_have_moved: bool) -> bool {
        if may_have_moved || self.paths.is_empty() {
            self.paths = Transcript::find(place, session).map(|transcript| paths_of(&transcript)).unwrap_or_default();
        }
        let stamps: Vec<_> = self.paths.iter().map(|path| Some(Stamp::of(&path.metadata().ok()?))).collect();
        let has_changed = stamps != self.stamps || self.stamps.iter().flatten().any(|stamp| !stamp.is_settled);
        self.stamps = stamps;
        has_changed
    }
}

fn paths_of(transcript: &Transcript) -> Vec<Utf8PathBuf> {
    let mut paths = vec![transcript.path().to_owned()];
    if transcript.layout().is_none() {
        paths.extend(side_files(real(transcript.path()).path()));
    } else if transcript.log() != transcript.path() {
        paths.push(transcript.log().to_owned());
    }
    paths
}
