//! Reading a corpus's events and decisions.

use camino::Utf8Path;
use paneward_engine::Decision;

use super::format::{DECISIONS, EVENTS, Line, NO_HEADER};
use crate::lines::{self, Origin};
use crate::{Entry, Error, fast_event_parser};

/// Visits a corpus's inputs. Each step comes without decisions, since [`decisions`] reads those from their own file.
pub fn entries(directory: &Utf8Path, visit: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    let path = directory.join(EVENTS);
    let mut is_first = true;
    let mut entries = lines::read(path.clone(), move |text, origin| {
        if !is_first && let Some(event) = fast_event_parser::from_str(text) {
            return Ok(Entry::Step(event, Vec::new()));
        }
        let line: Line = origin.parse(text)?;
        let entry = line.into_entry(is_first, origin);
        is_first = false;
        entry
    })?;

    let Some(header) = entries.next() else {
        return Err(Origin { path: &path, line: 1 }.malformed(NO_HEADER));
    };
    visit(header?)?;
    // `try_for_each` runs through each batch in one inner loop, where `for` would step both levels for every entry.
    entries.try_for_each(|entry| visit(entry?))
}

pub type Decisions = Box<dyn Iterator<Item = Result<Decision, Error>>>;

pub fn decisions(directory: &Utf8Path) -> Result<Decisions, Error> {
    let decisions = lines::read(directory.join(DECISIONS), |text, origin| origin.parse(text))?;
    Ok(Box::new(decisions))
}
