//! Cutting a corpus down to the events that matter.

use std::panic::{AssertUnwindSafe, catch_unwind};

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event};
use paneward_support::text::to_json;

use crate::corpus::{self, Recorder};
use crate::invariants::{Invariants, kind_of};
use crate::text::describe;
use crate::{Entry, Error};

/// Delta debugging. `holds` is true of the result, and of nothing that lacks one of its items.
pub(crate) fn minimize<T: Clone>(mut items: Vec<T>, mut holds: impl FnMut(&[T]) -> bool) -> Vec<T> {
    let mut size = items.len().div_ceil(2).max(1);
    loop {
        let (mut end, before) = (items.len(), items.len());
        while end > 0 {
            let start = end.saturating_sub(size);
            let rest = [&items[..start], &items[end..]].concat();
            if holds(&rest) {
                items = rest;
            }
            end = start;
        }
        if size == 1 && items.len() == before {
            return items;
        }
        size = size.div_ceil(2);
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Restart(&'a Engine),
    Event(&'a Event),
}

pub struct Shrunk {
    pub before: usize,
    pub after: usize,
    /// The broken invariant, or the decision with the text.
    pub finding: String,
}

/// The first finding, and how many steps it took.
fn find(steps: &[Step], keep: Option<&str>) -> Option<(usize, String)> {
    let mut engine = Engine::default();
    let mut invariants = Invariants::of(&engine);
    let has_text = |decision: &&Decision| {
        keep.is_some_and(|text| to_json(decision).contains(text) || describe(&decision.what).contains(text))
    };
    for (index, step) in steps.iter().enumerate() {
        let event = match step {
            Step::Restart(state) => {
                (engine, invariants) = ((*state).clone(), Invariants::of(state));
                continue;
            }
            Step::Event(event) => (*event).clone(),
        };
        let Ok(effects) = catch_unwind(AssertUnwindSafe(|| engine.step(event))) else {
            return keep.is_none().then(|| (index + 1, "the engine panics".into()));
        };
        let finding = match keep {
            Some(_) => effects.decisions.iter().find(has_text).map(to_json),
            None => effects
                .decisions
                .iter()
                .try_for_each(|it| invariants.check(it, &engine))
                .and(invariants.check_timer(&engine))
                .err(),
        };
        if let Some(finding) = finding {
            return Some((index + 1, finding));
        }
    }
    None
}

/// Keeps a decision that contains `keep`, or else a broken invariant.
pub fn shrink(directory: &Utf8Path, out: &Utf8Path, keep: Option<&str>) -> Result<Shrunk, Error> {
    let mut entries = Vec::new();
    corpus::entries(directory, &mut |entry| {
        entries.push(entry);
        Ok(())
    })?;
    let steps = entries.iter().filter_map(|entry| match entry {
        Entry::State(state) => Some(Step::Restart(state)),
        Entry::Step(event, _) => Some(Step::Event(event)),
        Entry::Note(_) | Entry::Fault(_) => None,
    });
    let mut steps: Vec<_> = steps.collect();
    let events = |steps: &[Step]| steps.iter().filter(|step| matches!(step, Step::Event(_))).count();
    let before = events(&steps);
    let (needed, first) = find(&steps, keep).ok_or_else(|| Error::NothingToKeep(keep.map(str::to_owned)))?;
    steps.truncate(needed);
    let is_alike = |(_, finding): (usize, String)| keep.is_some() || kind_of(&finding) == kind_of(&first);
    let steps = minimize(steps, |steps| find(steps, keep).is_some_and(is_alike));

    let (start, rest) = match steps.split_first() {
        Some((Step::Restart(state), rest)) => ((*state).clone(), rest),
        _ => (Engine::default(), &steps[..]),
    };
    let mut recorder = Recorder::create(out, start)?;
    for step in rest {
        recorder.take(match *step {
            Step::Restart(state) => Entry::State(Box::new(state.clone())),
            Step::Event(event) => Entry::Step(event.clone(), Vec::new()),
        })?;
    }
    recorder.finish()?;
    Ok(Shrunk { before, after: events(&steps), finding: find(&steps, keep).map_or(first, |(_, finding)| finding) })
}
