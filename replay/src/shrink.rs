//! Cutting a corpus down to the events that matter.
//!
//! Trying to remove each event takes time in the square of their number. So a long corpus first loses the panes that do
//! not bear on the finding, and then has all but its last events folded into its starting state.

mod finding;

use std::cell::Cell;
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event, Why};
use paneward_support::text::to_json;

use self::finding::{Finding, Found, Probe, Wanted, find};
use crate::corpus::{self, EVENTS, Recorder};
use crate::minimize::minimize;
use crate::record::{Scratch, excerpt};
use crate::source::Source;
use crate::text::describe;
use crate::{Entry, Error};

/// At most this many events are tried one by one.
const MAX_TRIED: usize = 1_000;

/// What the shrunk corpus must still show.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    BrokenInvariant,
    /// The first decision that has this text in its JSON or its words.
    Text(&'a str),
    /// The decision that is on record with this `n`.
    Decision(u64),
}

pub struct Shrunk {
    /// How many events the corpus had.
    pub before: usize,
    /// How many events are left.
    pub after: usize,
    /// The broken invariant, or the decision and its rule.
    pub finding: String,
    /// Earlier events have been folded into the starting state.
    pub is_folded: bool,
}

enum Item {
    Restart(Box<Engine>),
    /// The flag says that the finding rests on the event, which must then stay and have its effect.
    Event(Event, bool),
}

/// Writes to `out` the fewest events that still lead to the finding. A decision keeps its rule and its causes.
pub fn shrink(directory: &Utf8Path, out: &Utf8Path, keep: Keep) -> Result<Shrunk, Error> {
    if out.join(EVENTS).exists() {
        return Err(Error::Exists(out.to_owned()));
    }
    let before = count_events(directory)?;
    let mut found = find_wanted(directory, keep)?;
    let original = found.finding.clone();
    let is_made_again = |decision: &Decision, why: &Why| original.is_made_again(decision, why);
    let wanted: Wanted = if matches!(original, Finding::Decision(..)) { Some(&is_made_again) } else { None };

    let scratch = Scratch::new()?;
    let mut corpus = directory.to_owned();
    if let Finding::Decision(Decision { pane: Some(pane), at, .. }, _) = &original
        && found.event_count > MAX_TRIED
    {
        let part = scratch.path("part");
        excerpt(directory, pane, &part)?;
        if let Some(again) = find(&part, Some(&|decision, why| decision.at == *at && is_made_again(decision, why)))? {
            (corpus, found) = (part, again);
        }
    }

    let (items, is_folded) = load(&corpus, &found)?;
    let cause_count = found.events.iter().filter(|number| is_tried(**number, &found)).count();
    let shows =
        |items: &[&Item]| first_finding(items, wanted, cause_count).filter(|finding| original.is_same_kind(finding));
    let items = minimize(items.iter().collect(), |items| shows(items).is_some());

    write_corpus(out, &items)?;
    let finding = match shows(&items).unwrap_or_else(|| original.clone()) {
        Finding::Decision(decision, why) => format!("{}, by {}", to_json(&decision), why.rule.name()),
        Finding::Broken(broken) => broken,
    };
    let after = items.iter().filter(|item| matches!(item, Item::Event(..))).count();
    Ok(Shrunk { before, after, finding, is_folded: is_folded && matches!(items.first(), Some(Item::Restart(_))) })
}

fn count_events(directory: &Utf8Path) -> Result<usize, Error> {
    let mut count = 0;
    corpus::entries(directory, &mut |entry| {
        count += usize::from(matches!(entry, Entry::Step(..)));
        Ok(())
    })?;
    Ok(count)
}

fn find_wanted(directory: &Utf8Path, keep: Keep) -> Result<Found, Error> {
    let found = match keep {
        Keep::BrokenInvariant => find(directory, None)?.ok_or(Error::NothingToKeep(None))?,
        Keep::Text(text) => {
            let mentions = |decision: &Decision, _: &Why| {
                to_json(decision).contains(text) || describe(&decision.kind).contains(text)
            };
            find(directory, Some(&mentions))?.ok_or_else(|| Error::NothingToKeep(Some(text.into())))?
        }
        Keep::Decision(n) => {
            let (recorded, alike_before) = find_recorded(directory, n)?;
            let alike_seen = Cell::new(0);
            let is_it = |made: &Decision, _: &Why| {
                alike_seen.set(alike_seen.get() + usize::from(is_alike(made, &recorded)));
                alike_seen.get() > alike_before
            };
            find(directory, Some(&is_it))?.ok_or(Error::NotDecidedNow(n))?
        }
    };
    Ok(found)
}

/// The decision with this `n`, and how many before it are alike. One step may begin several turns of a pane.
fn find_recorded(directory: &Utf8Path, n: u64) -> Result<(Decision, usize), Error> {
    let mut of_same_time: Vec<Decision> = Vec::new();
    for line in corpus::decisions(directory)? {
        let decision = line?;
        if of_same_time.last().is_some_and(|earlier| earlier.at != decision.at) {
            of_same_time.clear();
        }
        if decision.n == n {
            let alike_before = of_same_time.iter().filter(|earlier| is_alike(earlier, &decision)).count();
            return Ok((decision, alike_before));
        }
        of_same_time.push(decision);
    }
    Err(Error::UnknownDecision(n))
}

/// Whether two decisions differ at most in their `n`.
fn is_alike(one: &Decision, other: &Decision) -> bool {
    one.at == other.at && one.pane == other.pane && one.kind == other.kind
}

/// Whether the event with this number is late enough not to be folded into the starting state.
fn is_tried(number: u64, found: &Found) -> bool {
    found.event_count <= MAX_TRIED || found.events.last().is_some_and(|last| number + MAX_TRIED as u64 > *last)
}

/// The items up to the finding, and whether the first is a state that events were folded into.
fn load(directory: &Utf8Path, found: &Found) -> Result<(Vec<Item>, bool), Error> {
    let last = found.events.last().copied().unwrap_or_default();
    let first = match found.finding {
        _ if found.event_count <= MAX_TRIED => 0,
        Finding::Decision(..) => found.events.iter().copied().find(|number| is_tried(*number, found)).unwrap_or(last),
        Finding::Broken(_) => last.saturating_sub(MAX_TRIED as u64),
    };
    let mut folded = Engine::default();
    let mut items = Vec::new();
    Source::Corpus(directory).visit(|number, entry| {
        match entry {
            Entry::State(state) if number < first => folded = *state,
            Entry::Step(event, _) if number < first => drop(folded.step(event)),
            Entry::State(state) => items.push(Item::Restart(state)),
            Entry::Step(event, _) => items.push(Item::Event(event, found.events.contains(&number))),
            _ => {}
        }
        Ok(if number >= last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    if first > 0 {
        items.insert(0, Item::Restart(Box::new(folded)));
    }
    Ok((items, first > 0))
}

/// Runs the items until they show a finding. A decision counts only after all of its `cause_count` causes.
fn first_finding(items: &[&Item], wanted: Wanted, cause_count: usize) -> Option<Finding> {
    let mut probe = Probe::new(Engine::default());
    let mut causes_seen = 0;
    for item in items {
        match item {
            Item::Restart(state) => probe = Probe::new((**state).clone()),
            Item::Event(event, is_cause) => {
                let (effects, finding) = probe.step(event.clone(), wanted);
                causes_seen += usize::from(*is_cause && (effects.ignored.is_none() || finding.is_some()));
                match finding {
                    Some(Finding::Decision(..)) if causes_seen < cause_count => {}
                    Some(finding) => return Some(finding),
                    None => {}
                }
            }
        }
    }
    None
}

fn write_corpus(directory: &Utf8Path, items: &[&Item]) -> Result<(), Error> {
    let (starting_state, rest) = match items {
        [Item::Restart(state), rest @ ..] => ((**state).clone(), rest),
        _ => (Engine::default(), items),
    };
    let mut recorder = Recorder::create(directory, starting_state)?;
    for item in rest {
        match item {
            Item::Restart(state) => recorder.restart((**state).clone())?,
            Item::Event(event, _) => recorder.step(event.clone())?,
        }
    }
    recorder.finish()
}
