//! Reading the journal, which needs no daemon.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Engine};
use paneward_support::files::read_regular;
use paneward_support::text::count;

use super::codec::{self, Fault, Frame, Link, Segment};
use crate::{Entry, Error};

pub(super) fn segment_path(directory: &Utf8Path, number: u64) -> Utf8PathBuf {
    directory.join(format!("{number:08}.journal"))
}

/// The numbers of the segments, oldest first.
pub(super) fn segment_numbers(directory: &Utf8Path) -> Result<Vec<u64>, Error> {
    let entries = match directory.read_dir_utf8() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        entries => entries.map_err(Error::io("list", directory))?,
    };
    let mut numbers: Vec<u64> =
        entries.filter_map(|entry| entry.ok()?.file_name().strip_suffix(".journal")?.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

pub(super) fn load_segment(path: &Utf8Path) -> Result<Segment, Error> {
    let bytes = read_regular(path).map_err(Error::io("read", path))?;
    codec::read_segment(&bytes).map_err(|version| Error::TooNew { path: path.to_owned(), version })
}

pub(super) fn describe_fault(path: &Utf8Path, segment: &Segment) -> Option<String> {
    let (at, kept) = (segment.trusted, segment.frames.len());
    Some(match segment.fault? {
        Fault::Torn => format!("the journal's last write was torn, and is cut off at byte {at} of {path}"),
        Fault::Damaged => format!("the journal is damaged at byte {at} of {path}; its {kept} earlier frames are kept"),
    })
}

pub(super) fn parse_state(state: &str) -> Option<Engine> {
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
        let decisions: Vec<Decision> = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        self.unreadable += (lines.len() - decisions.len()) as u64;
        decisions
    }

    pub(super) fn into_fault(self, path: &Utf8Path) -> Option<String> {
        if self.unreadable == 0 {
            return None;
        }
        let decisions = count(self.unreadable, "decision");
        Some(format!("skipped {decisions} in {path} that this paneward cannot read; a later one may"))
    }
}

/// Loads one segment at a time, and passes over one that retention has just removed.
fn segments(directory: &Utf8Path) -> Result<impl Iterator<Item = Result<(Utf8PathBuf, Segment), Error>>, Error> {
    let paths = segment_numbers(directory)?.into_iter().map(|number| segment_path(directory, number));
    Ok(paths.filter_map(|path| match load_segment(&path) {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => None,
        loaded => Some(loaded.map(|segment| (path, segment))),
    }))
}

/// Visits what can be replayed. The state is set at the start and after each break in the chain.
pub fn entries(directory: &Utf8Path, visit: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    let mut last: Option<Link> = None;
    for loaded in segments(directory)? {
        let (path, segment) = loaded?;
        let fault = describe_fault(&path, &segment);
        let is_linked = last == Some(segment.previous);
        let mut parser = DecisionParser::default();
        for (frame, link) in segment.frames {
            match frame {
                Frame::Baseline { continues: true, .. } if is_linked => {}
                Frame::Baseline { continues, state, .. } => {
                    if continues && last.is_some() {
                        visit(Entry::Fault(format!("part of the journal is missing before {path}")))?;
                    }
                    let Some(state) = parse_state(&state) else {
                        // Its steps cannot be replayed without the state that they start from.
                        visit(Entry::Fault(describe_bad_baseline(&path)))?;
                        last = None;
                        break;
                    };
                    visit(Entry::State(Box::new(state)))?;
                }
                Frame::Step { event, decisions } => visit(Entry::Step(event, parser.parse(&decisions)))?,
            }
            last = Some(link);
        }
        if let Some(fault) = parser.into_fault(&path) {
            visit(Entry::Fault(fault))?;
        }
        if let Some(fault) = fault {
            visit(Entry::Fault(fault))?;
            last = None;
        }
    }
    Ok(())
}

/// Visits every decision on record, those beyond damage too, and returns what faults were found.
pub fn decisions(
    directory: &Utf8Path,
    visit: &mut dyn FnMut(Decision) -> Result<(), Error>,
) -> Result<Vec<String>, Error> {
    let mut faults = Vec::new();
    for loaded in segments(directory)? {
        let (path, segment) = loaded?;
        faults.extend(describe_fault(&path, &segment));
        let mut parser = DecisionParser::default();
        for frame in segment.frames.into_iter().map(|(frame, _)| frame).chain(segment.salvaged) {
            if let Frame::Step { decisions, .. } = frame {
                parser.parse(&decisions).into_iter().try_for_each(&mut *visit)?;
            }
        }
        faults.extend(parser.into_fault(&path));
    }
    Ok(faults)
}
