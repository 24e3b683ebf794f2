//! Reading the decisions after a given one as the JSON text that the journal holds, for a reader that only passes them on.

use camino::{Utf8Path, Utf8PathBuf};

use super::codec::Frame;
use super::reader::load_if_present;
use super::segments::{segment_numbers, segment_path};
use crate::Error;

/// One decision, as `events --json` prints it.
#[derive(Clone, Debug)]
pub struct DecisionLine {
    pub n: u64,
    pub json: String,
}

/// Gives the decisions of one segment at a time, oldest first. Those that are damaged are left out.
pub struct DecisionLines {
    after: u64,
    /// The segments that are still to be read, newest first.
    unread: Vec<Utf8PathBuf>,
}

impl DecisionLines {
    /// Starts with the first decision whose `n` is greater than `after`.
    pub fn after(directory: &Utf8Path, after: u64) -> Result<Self, Error> {
        let mut unread = Vec::new();
        for number in segment_numbers(directory)?.into_iter().rev() {
            let path = segment_path(directory, number);
            let is_far_enough = after > 0 && lines_of(&path)?.first().is_some_and(|first| first.n - 1 <= after);
            unread.push(path);
            if is_far_enough {
                break;
            }
        }
        Ok(Self { after, unread })
    }

    /// `None` at the end of the journal.
    pub fn next_segment(&mut self) -> Result<Option<Vec<DecisionLine>>, Error> {
        let Some(path) = self.unread.pop() else { return Ok(None) };
        let mut lines = lines_of(&path)?;
        lines.retain(|line| line.n > self.after);
        Ok(Some(lines))
    }
}

fn lines_of(path: &Utf8Path) -> Result<Vec<DecisionLine>, Error> {
    let Some(segment) = load_if_present(path)? else { return Ok(Vec::new()) };
    let mut lines = Vec::new();
    let intact = segment.frames.into_iter().map(|(frame, _link)| frame);
    for frame in intact.chain(segment.salvaged) {
        let Frame::Step { decisions, .. } = frame else { continue };
        lines.extend(decisions.into_iter().filter_map(|json| Some(DecisionLine { n: number_of(&json)?, json })));
    }
    Ok(lines)
}

/// `n` is the first key of a decision, and counts from 1.
fn number_of(json: &str) -> Option<u64> {
    let (number, _rest) = json.strip_prefix(r#"{"n":"#)?.split_once(',')?;
    number.parse().ok().filter(|n| *n > 0)
}
