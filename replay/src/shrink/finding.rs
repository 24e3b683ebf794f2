//! What a shrunk corpus must still show, and where a corpus shows it.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use camino::Utf8Path;
use paneward_engine::{Decision, Effects, Engine, Event, Why};

use crate::causes::CauseIndex;
use crate::invariants::{Invariants, kind_of};
use crate::playback::{Made, Mark, Step};
use crate::source::Source;
use crate::{Entry, Error};

#[derive(Clone)]
pub(super) enum Finding {
    Decision(Decision, Why),
    /// A broken invariant, as "kind: details".
    Broken(String),
}

/// What to look for: the first decision that passes the test or, without one, the first broken invariant.
pub(super) type Wanted<'a> = Option<&'a dyn Fn(&Decision, &Why) -> bool>;

pub(super) struct Found {
    pub finding: Finding,
    /// The numbers of the events that it rests on. The last is that of the event which shows it.
    pub events: Vec<u64>,
    /// How many events there are up to that one.
    pub event_count: usize,
}

impl Finding {
    /// Whether this is the same decision, made by the same rule from the same facts.
    pub(super) fn is_made_again(&self, other: &Decision, other_why: &Why) -> bool {
        matches!(self, Self::Decision(decision, why) if decision.pane == other.pane && decision.kind == other.kind && why == other_why)
    }

    /// Removing events can break another invariant, which is not the one to keep.
    pub(super) fn is_same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Broken(one), Self::Broken(other)) => kind_of(one) == kind_of(other),
            (Self::Decision(..), Self::Decision(..)) => true,
            _ => false,
        }
    }
}

/// An engine that is watched for a finding.
pub(super) struct Probe {
    engine: Engine,
    invariants: Invariants,
}

impl Probe {
    pub(super) fn new(state: Engine) -> Self {
        Self { invariants: Invariants::of(&state), engine: state }
    }

    pub(super) fn step(&mut self, event: Event, wanted: Wanted) -> (Effects, Option<Finding>) {
        let Ok(effects) = catch_unwind(AssertUnwindSafe(|| self.engine.step_with_reasons(event))) else {
            return (Effects::default(), Some(Finding::Broken("the engine panics".into())));
        };
        let finding = match wanted {
            Some(is_wanted) => {
                let found =
                    effects.decisions.iter().zip(&effects.reasons).find(|(decision, why)| is_wanted(decision, why));
                found.map(|(decision, why)| Finding::Decision(decision.clone(), why.clone()))
            }
            None => self.check(&effects.decisions).err().map(Finding::Broken),
        };
        (effects, finding)
    }

    fn check(&mut self, decisions: &[Decision]) -> Result<(), String> {
        for decision in decisions {
            self.invariants.check(decision, &self.engine)?;
        }
        self.invariants.check_timer(&self.engine)
    }
}

/// Reads the corpus up to its first finding, in constant memory.
pub(super) fn find(directory: &Utf8Path, wanted: Wanted) -> Result<Option<Found>, Error> {
    let mut probe = Probe::new(Engine::default());
    let mut index = CauseIndex::default();
    let mut event_count = 0;
    let mut found = None;
    Source::Corpus(directory).visit(|number, entry| {
        match entry {
            Entry::State(state) => probe = Probe::new(*state),
            Entry::Step(event, _) => {
                event_count += 1;
                let (effects, finding) = probe.step(event.clone(), wanted);
                let as_made = |decision| Made { decision, mark: Mark::AsRecorded, why: None };
                let made = effects.decisions.into_iter().map(as_made).collect();
                let step = Step {
                    number: Some(number),
                    event: Rc::new(event),
                    ignored: effects.ignored,
                    made,
                    unannounced: Vec::new(),
                };
                let mut events = vec![number];
                index.take(&step, |position, index| {
                    if let Some(Finding::Decision(decision, why)) = &finding
                        && step.made[position].decision == *decision
                    {
                        events =
                            index.grounds(&step, decision, why).mentions.iter().map(|mention| mention.number).collect();
                    }
                });
                found = finding.map(|finding| Found { finding, events, event_count });
            }
            _ => {}
        }
        Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(found)
}
