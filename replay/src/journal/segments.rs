//! Listing and loading segment files, parsing the JSON in their frames, and wording their faults.

use std::fs;
use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Engine};
use paneward_support::files::read_regular;
use paneward_support::text::count;

use super::codec::{self, Fault, NewerVersion, Segment};
use crate::Error;

pub(super) fn segment_path(directory: &Utf8Path, number: u64) -> Utf8PathBuf {
    directory.join(format!("{number:08}.journal"))
}

/// The numbers of the segments, oldest first. A listing that fails partway is an error, since it could hide the
/// newest segment.
pub(super) fn segment_numbers(directory: &Utf8Path) -> Result<Vec<u64>, Error> {
    let entries = match fs::read_dir(directory) {
        Ok(entries) => entries,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        Err(error) => return Err(Error::io("list", directory)(error)),
    };
    let mut numbers = Vec::new();
    for entry in entries {
        let name = entry.map_err(Error::io("list", directory))?.file_name();
        if let Some(stem) = name.to_string_lossy().strip_suffix(".journal")
            && let Ok(number) = stem.parse()
        {
            numbers.push(number);
        }
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub(super) fn load_segment(path: &Utf8Path) -> Result<Segment, Error> {
    let bytes = read_regular(path).map_err(Error::io("read", path))?;
    codec::read_segment(&bytes).map_err(|NewerVersion(version)| Error::TooNew { path: path.to_owned(), version })
}

/// `None` if the segment is whole.
pub(super) fn describe_fault(path: &Utf8Path, segment: &Segment) -> Option<String> {
    let at = segment.intact_bytes;
    let kept = segment.frames.len();
    Some(match segment.fault? {
        Fault::Torn => format!("the journal's last write was torn, and is cut off at byte {at} of {path}"),
        Fault::Damaged => format!("the journal is damaged at byte {at} of {path}; its {kept} earlier frames are kept"),
    })
}

/// Parses a baseline's state. Callers report `None` with [`describe_bad_baseline`].
pub(super) fn parse_state(state: &str) -> Option<Engine> {
    // serde's message is dropped because it may quote the state.
    serde_json::from_str(state).ok()
}

pub(super) fn describe_bad_baseline(path: &Utf8Path) -> String {
    format!("the journal is damaged: the baseline of {path} is not a state that this paneward can read")
}

/// Parses a segment's decisions, and counts those that do not parse.
#[derive(Default)]
pub(super) struct DecisionParser {
    unreadable: u64,
}

impl DecisionParser {
    pub(super) fn parse(&mut self, lines: &[String]) -> Vec<Decision> {
        let mut decisions = Vec::new();
        for line in lines {
            match serde_json::from_str(line) {
                Ok(decision) => decisions.push(decision),
                Err(_) => self.unreadable += 1,
            }
        }
        decisions
    }

    /// `None` if every decision parsed.
    pub(super) fn into_fault(self, path: &Utf8Path) -> Option<String> {
        if self.unreadable == 0 {
            return None;
        }
        let decisions = count(self.unreadable, "decision");
        Some(format!("skipped {decisions} in {path} that this paneward cannot read; a later one may"))
    }
}
