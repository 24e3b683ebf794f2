//! Cutting a corpus down to the events that matter.

use std::panic::{AssertUnwindSafe, catch_unwind};

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event};
use paneward_support::text::to_json;

use crate::corpus::{self, Recorder};
use crate::invariants::{Invariants, kind_of};
use crate::text::describe;
use crate::{Entry, Error};

/// Removes as many items as possible while `holds` stays true (delta debugging). Removing any single item from the
/// result makes `holds` false.
pub(crate) fn minimize<T: Clone>(mut items: Vec<T>, mut holds: impl FnMut(&[T]) -> bool) -> Vec<T> {
    let mut run_length = items.len().div_ceil(2).max(1);
    loop {
        // One pass tries to remove each run of `run_length` items, from the end backwards.
        let length_before_pass = items.len();
        let mut end = items.len();
        while end > 0 {
            let start = end.saturating_sub(run_length);
            let without_run = [&items[..start], &items[end..]].concat();
            if holds(&without_run) {
                items = without_run;
            }
            end = start;
        }
        if run_length == 1 && items.len() == length_before_pass {
            return items;
        }
        run_length = run_length.div_ceil(2);
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Restart(&'a Engine),
    Event(&'a Event),
}

pub struct Shrunk {
    /// How many events the corpus had.
    pub before: usize,
    /// How many events are left.
    pub after: usize,
    /// The broken invariant, or the decision with the text.
    pub finding: String,
}

/// What the shrunk corpus must still show.
struct Finding {
    text: String,
    steps_needed: usize,
}

/// Writes to `out` the fewest events that still lead to a decision that contains `keep`. Without `keep`, they lead to
/// a broken invariant.
pub fn shrink(directory: &Utf8Path, out: &Utf8Path, keep: Option<&str>) -> Result<Shrunk, Error> {
    let mut entries = Vec::new();
    corpus::entries(directory, &mut |entry| {
        entries.push(entry);
        Ok(())
    })?;
    let mut steps = Vec::new();
    for entry in &entries {
        match entry {
            Entry::State(state) => steps.push(Step::Restart(state)),
            Entry::Step(event, _) => steps.push(Step::Event(event)),
            Entry::Note(_) | Entry::Fault(_) => {}
        }
    }
    let before = count_events(&steps);

    let Some(original) = first_finding(&steps, keep) else {
        return Err(Error::NothingToKeep(keep.map(str::to_owned)));
    };
    steps.truncate(original.steps_needed);
    let steps = minimize(steps, |candidate| match first_finding(candidate, keep) {
        // Removing events can break another invariant, which is not the one to keep.
        Some(finding) => keep.is_some() || kind_of(&finding.text) == kind_of(&original.text),
        None => false,
    });

    write_corpus(out, &steps)?;
    let finding = first_finding(&steps, keep).unwrap_or(original);
    Ok(Shrunk { before, after: count_events(&steps), finding: finding.text })
}

fn count_events(steps: &[Step]) -> usize {
    steps.iter().filter(|step| matches!(step, Step::Event(_))).count()
}

/// Runs the steps until a decision contains `keep` or, without `keep`, until an invariant breaks.
fn first_finding(steps: &[Step], keep: Option<&str>) -> Option<Finding> {
    let mut engine = Engine::default();
    let mut invariants = Invariants::of(&engine);
    for (index, step) in steps.iter().enumerate() {
        let steps_needed = index + 1;
        let event = match *step {
            Step::Restart(state) => {
                engine = state.clone();
                invariants = Invariants::of(state);
                continue;
            }
            Step::Event(event) => event.clone(),
        };
        let Ok(effects) = catch_unwind(AssertUnwindSafe(|| engine.step(event))) else {
            return match keep {
                Some(_) => None,
                None => Some(Finding { text: "the engine panics".into(), steps_needed }),
            };
        };
        let found = match keep {
            Some(text) => effects.decisions.iter().find(|decision| mentions(decision, text)).map(to_json),
            None => check_step(&mut invariants, &effects.decisions, &engine).err(),
        };
        if let Some(text) = found {
            return Some(Finding { text, steps_needed });
        }
    }
    None
}

fn mentions(decision: &Decision, text: &str) -> bool {
    to_json(decision).contains(text) || describe(&decision.kind).contains(text)
}

fn check_step(invariants: &mut Invariants, decisions: &[Decision], engine: &Engine) -> Result<(), String> {
    for decision in decisions {
        invariants.check(decision, engine)?;
    }
    invariants.check_timer(engine)
}

fn write_corpus(directory: &Utf8Path, steps: &[Step]) -> Result<(), Error> {
    let (starting_state, rest) = match steps {
        [Step::Restart(state), rest @ ..] => ((*state).clone(), rest),
        _ => (Engine::default(), steps),
    };
    let mut recorder = Recorder::create(directory, starting_state)?;
    for step in rest {
        match *step {
            Step::Restart(state) => recorder.restart(state.clone())?,
            Step::Event(event) => recorder.step(event.clone())?,
        }
    }
    recorder.finish()
}
