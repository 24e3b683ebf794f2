//! Reading the whole journal, which needs no daemon.

use std::cell::Cell;
use std::io::ErrorKind;
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::Decision;

use super::codec::{Frame, Link, Segment};
use super::segments::{
    DecisionParser, describe_bad_baseline, describe_fault, load_segment, parse_state, segment_numbers, segment_path,
};
use crate::{Entry, Error};

/// `None` if retention has removed the segment since it was listed.
pub(super) fn load_if_present(path: &Utf8Path) -> Result<Option<Segment>, Error> {
    match load_segment(path) {
        Ok(segment) => Ok(Some(segment)),
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Visits what can be replayed. An [`Entry::State`] comes at the start and after each break in the chain of links.
pub fn entries(directory: &Utf8Path, visit: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    entries_until(directory, &mut |entry| visit(entry).map(ControlFlow::Continue))
}

/// Like [`entries`], until the visitor breaks off.
pub(crate) fn entries_until(
    directory: &Utf8Path,
    visitor: &mut dyn FnMut(Entry) -> Result<ControlFlow<()>, Error>,
) -> Result<(), Error> {
    let has_broken_off = Cell::new(false);
    let mut visit = |entry| {
        if !has_broken_off.get() {
            has_broken_off.set(visitor(entry)?.is_break());
        }
        Ok::<(), Error>(())
    };
    // The link of the last frame that was visited, unless a fault came after it.
    let mut last_link: Option<Link> = None;
    for number in segment_numbers(directory)?.into_iter().take_while(|_| !has_broken_off.get()) {
        let path = segment_path(directory, number);
        let Some(segment) = load_if_present(&path)? else { continue };
        let fault = describe_fault(&path, &segment);
        let follows_previous_segment = last_link == Some(segment.previous);

        let mut parser = DecisionParser::default();
        for (frame, link) in segment.frames {
            match frame {
                // The steps so far lead to this baseline, so the replay just goes on.
                Frame::Baseline { continues: true, .. } if follows_previous_segment => {}
                Frame::Baseline { continues, state, rules } => {
                    if continues && last_link.is_some() {
                        visit(Entry::Fault(format!("part of the journal is missing before {path}")))?;
                    }
                    let Some(state) = parse_state(&state) else {
                        // The segment's steps cannot be replayed without the state that they start from.
                        visit(Entry::Fault(describe_bad_baseline(&path)))?;
                        last_link = None;
                        break;
                    };
                    visit(Entry::Rules(rules))?;
                    visit(Entry::State(Box::new(state)))?;
                }
                Frame::Step { event, decisions } => visit(Entry::Step(event, parser.parse(&decisions)))?,
            }
            last_link = Some(link);
        }

        if let Some(fault) = parser.into_fault(&path) {
            visit(Entry::Fault(fault))?;
        }
        if let Some(fault) = fault {
            visit(Entry::Fault(fault))?;
            last_link = None;
        }
    }
    Ok(())
}

/// Visits every decision on record, including those beyond damage, and returns the faults that were found.
pub fn decisions(
    directory: &Utf8Path,
    visit: &mut dyn FnMut(Decision) -> Result<(), Error>,
) -> Result<Vec<String>, Error> {
    let mut faults = Vec::new();
    for number in segment_numbers(directory)? {
        let path = segment_path(directory, number);
        let Some(segment) = load_if_present(&path)? else { continue };
        faults.extend(describe_fault(&path, &segment));

        let mut parser = DecisionParser::default();
        let intact = segment.frames.into_iter().map(|(frame, _link)| frame);
        for frame in intact.chain(segment.salvaged) {
            let Frame::Step { decisions, .. } = frame else { continue };
            for decision in parser.parse(&decisions) {
                visit(decision)?;
            }
        }
        faults.extend(parser.into_fault(&path));
    }
    Ok(faults)
}
