//! Reading the decisions after a given one as the JSON text that the journal holds, for a reader that only passes them on.
//!
//! That reader runs all day, so a whole segment is held in memory only if it is damaged.

use std::fs::File;
use std::io::BufReader;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_support::files::open_regular;

use super::codec::{Broken, Frame, FrameReader};
use super::reader::load_if_present;
use super::segments::{segment_numbers, segment_path};
use crate::Error;

const BATCH_LINES: usize = 256;

/// One decision, as `events --json` prints it.
#[derive(Clone, Debug)]
pub struct DecisionLine {
    pub n: u64,
    pub json: String,
}

/// Gives decisions in order. Those that are damaged are left out.
pub struct DecisionLines {
    /// The `n` of the latest that was given.
    after: u64,
    /// The segments that are still to be read, newest first.
    unread: Vec<Utf8PathBuf>,
    /// The reader of the last of those, once it is begun.
    frames: Option<FrameReader<BufReader<File>>>,
}

impl DecisionLines {
    /// Starts with the first decision whose `n` is greater than `after`.
    pub fn after(directory: &Utf8Path, after: u64) -> Result<Self, Error> {
        let mut unread = Vec::new();
        for number in segment_numbers(directory)?.into_iter().rev() {
            let path = segment_path(directory, number);
            let first_batch = Self { after: 0, unread: vec![path.clone()], frames: None }.next_batch()?;
            unread.push(path);
            if first_batch.first().is_some_and(|first| first.n - 1 <= after) {
                break;
            }
        }
        Ok(Self { after, unread, frames: None })
    }

    /// Empty at the end of the journal.
    pub fn next_batch(&mut self) -> Result<Vec<DecisionLine>, Error> {
        let mut lines = Vec::new();
        while lines.len() < BATCH_LINES && !self.unread.is_empty() {
            for frame in self.next_frames()? {
                let Frame::Step { decisions, .. } = frame else { continue };
                for json in decisions {
                    if let Some(n) = number_of(&json).filter(|n| *n > self.after) {
                        self.after = n;
                        lines.push(DecisionLine { n, json });
                    }
                }
            }
        }
        Ok(lines)
    }

    /// The next frame, or none at a segment's end. At damage, all that can be saved of the segment.
    fn next_frames(&mut self) -> Result<Vec<Frame>, Error> {
        if self.frames.is_none() {
            // Loading the segment finds out below why it cannot be opened.
            let file = self.unread.last().and_then(|path| open_regular(path).ok());
            self.frames = file.and_then(|file| FrameReader::new(BufReader::new(file)));
        }
        let next = self.frames.as_mut().map_or(Err(Broken), FrameReader::next_frame);
        if let Ok(Some(frame)) = next {
            return Ok(vec![frame]);
        }
        self.frames = None;
        let broken_path = self.unread.pop().filter(|_| next.is_err());
        let Some(segment) = broken_path.map(|path| load_if_present(&path)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        Ok(segment.frames.into_iter().map(|(frame, _link)| frame).chain(segment.salvaged).collect())
    }
}

/// `n` is the first key of a decision.
fn number_of(json: &str) -> Option<u64> {
    let (number, _rest) = json.strip_prefix(r#"{"n":"#)?.split_once(',')?;
    number.parse().ok()
}
