//! Reading a corpus's events and decisions.

use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::Decision;
use paneward_support::text::json_problem;

use super::format::{DECISIONS, EVENTS, Line, NO_HEADER};
use crate::lines::{self, Origin};
use crate::{Entry, Error, fast_event_parser};

/// Visits a corpus's inputs. Each step comes without decisions, since [`decisions`] reads those from their own file.
pub fn entries(directory: &Utf8Path, visit: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    numbered_entries(directory, |_line, entry| visit(entry).map(ControlFlow::Continue))
}

/// A line's number and its entry. A few lines also have an entry that comes before that.
type ParsedLine = (u64, Option<Box<Entry>>, Entry);

/// Like [`entries`], with the number of each entry's line, and until the visitor breaks off.
pub(crate) fn numbered_entries(
    directory: &Utf8Path,
    mut visit: impl FnMut(u64, Entry) -> Result<ControlFlow<()>, Error>,
) -> Result<(), Error> {
    let path = directory.join(EVENTS);
    let mut is_first = true;
    let mut parsed = lines::read(path.clone(), move |text, origin| {
        if !is_first && let Some(event) = fast_event_parser::from_str(text) {
            return Ok((origin.line, None, Entry::Step(event, Vec::new())));
        }
        parse_any_line(text, origin, std::mem::take(&mut is_first))
    })?;

    // An `Err` without an error means that the visitor has broken off.
    let mut visit_line = |line: Result<ParsedLine, Error>| -> Result<(), Option<Error>> {
        let (number, earlier, entry) = line?;
        if let Some(earlier) = earlier {
            visit(number, *earlier)?.continue_value().ok_or(None)?;
        }
        visit(number, entry)?.continue_value().ok_or(None)
    };
    let header = parsed.next().unwrap_or_else(|| Err(Origin { path: &path, line: 1 }.malformed(NO_HEADER)));
    // `try_for_each` runs through each batch in one inner loop, where `for` would step both levels for every entry.
    match visit_line(header).and_then(|()| parsed.try_for_each(visit_line)) {
        Err(Some(error)) => Err(error),
        Ok(()) | Err(None) => Ok(()),
    }
}

#[cold]
fn parse_any_line(text: &str, origin: &Origin, is_first: bool) -> Result<ParsedLine, Error> {
    let mut unknown_keys = Vec::new();
    let mut json = serde_json::Deserializer::from_str(text);
    let line: Line = serde_ignored::deserialize(&mut json, |key| unknown_keys.push(key.to_string()))
        .and_then(|line| json.end().map(|()| line))
        .map_err(|error| origin.malformed(json_problem(&error)))?;

    let rules = line.rules;
    let entry = line.into_entry(is_first, origin)?;
    let earlier = match entry {
        // The state of an earlier release may have keys that no rule needs any more.
        Entry::State(_) => rules.map(Entry::Rules),
        _ if unknown_keys.is_empty() => None,
        _ => {
            let names: Vec<&str> = unknown_keys.iter().filter_map(|path| path.rsplit('.').next()).collect();
            Some(Entry::Warning(format!(
                "{}:{}: unknown key `{}` is ignored",
                origin.path,
                origin.line,
                names.join("`, `")
            )))
        }
    };
    Ok((origin.line, earlier.map(Box::new), entry))
}

pub type Decisions = Box<dyn Iterator<Item = Result<Decision, Error>>>;

pub fn decisions(directory: &Utf8Path) -> Result<Decisions, Error> {
    let decisions = lines::read(directory.join(DECISIONS), |text, origin| origin.parse(text))?;
    Ok(Box::new(decisions))
}
