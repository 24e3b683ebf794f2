//! Chooses the delays to try, and tries each from the nearest saved state.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use camino::Utf8Path;
use paneward_engine::{Decision, Millis, Time};
use rayon::prelude::*;
use serde::Serialize;

use super::outcomes::{difference, key, outcomes};
use crate::invariants::{Invariants, kind_of};
use crate::what_if::{Changes, Progress, Recording, Run, Shift, can_be_late, is_barrier};
use crate::{Entry, Error};

/// States are saved at least this many events apart, and at most this many of them.
const MIN_EVENTS_APART: usize = 8;
const MAX_SAVED_STATES: usize = 512;
/// An event is delayed to just after each of this many later ones.
const MAX_OVERTAKING: usize = 6;

#[derive(Serialize)]
pub struct Report {
    pub tried: usize,
    /// The delays that were left out, because of the limit on tries.
    pub untried: usize,
    /// The tries that changed an outcome only after a request that the recording cannot answer.
    pub inconclusive: usize,
    /// The invariant that the recording breaks as it stands. No delay is blamed for breaking it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<String>,
    /// Why events are missing from the recording. A race among those cannot be found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// The smallest change first.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    /// The arguments of `paneward replay` that show it.
    pub change: [String; 2],
    pub removed: Vec<Decision>,
    pub added: Vec<Decision>,
    /// The invariant that it breaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<String>,
    #[serde(skip)]
    pub shift: Shift,
}

enum Trial {
    Same,
    Inconclusive,
    Differs(Finding),
}

/// A moment of the unchanged run.
struct Saved {
    progress: Progress,
    invariants: Invariants,
    /// How many decisions had been made.
    decided: usize,
}

pub struct Search {
    pub(super) recording: Recording,
    events_apart: usize,
    saved: Vec<Saved>,
    /// Of the unchanged run.
    decisions: Vec<Decision>,
    outcomes: Vec<Decision>,
    broken: Option<String>,
    /// Each time at which a timer of the unchanged run was due, in order.
    deadlines: Vec<Time>,
}

/// A run with the check of its invariants.
struct CheckedRun<'a> {
    recording: &'a Recording,
    run: Run<'a>,
    invariants: Invariants,
    decisions: Vec<Decision>,
    broken: Option<String>,
}

impl CheckedRun<'_> {
    /// Runs until the event with this index is next. Returns false if the run has ended instead.
    fn run_to(&mut self, index: usize) -> bool {
        while self.run.progress.next < index {
            let next = self.run.progress.next;
            if !self.run.advance() {
                return false;
            }
            if self.run.progress.next > next
                && let Some(state) = &self.recording.items[next].restart
            {
                self.invariants = Invariants::of(state);
            }
            let engine = &self.run.progress.engine;
            for taken in self.run.taken.drain(..) {
                for decision in taken.effects.decisions {
                    if let Err(broken) = self.invariants.check(&decision, engine) {
                        self.broken.get_or_insert(broken);
                    }
                    self.decisions.push(decision);
                }
            }
            if let Err(broken) = self.invariants.check_timer(engine) {
                self.broken.get_or_insert(broken);
            }
        }
        true
    }
}

impl Search {
    /// Loads the corpus, and runs it once without a change.
    pub fn prepare(directory: &Utf8Path) -> Result<Self, Error> {
        let recording = Recording::load(directory)?;
        let events_apart = recording.items.len().div_ceil(MAX_SAVED_STATES).max(MIN_EVENTS_APART);
        let no_changes = Changes::default();
        let run = Run::new(&recording, &no_changes, false);
        let invariants = Invariants::of(&run.progress.engine);
        let mut checked = CheckedRun { recording: &recording, run, invariants, decisions: Vec::new(), broken: None };

        let mut saved = Vec::new();
        let mut deadlines = Vec::new();
        for index in 0.. {
            if !checked.run_to(index) {
                break;
            }
            deadlines.extend(checked.run.progress.engine.deadline());
            if index % events_apart == 0 {
                let (progress, invariants) = (checked.run.progress.clone(), checked.invariants.clone());
                saved.push(Saved { progress, invariants, decided: checked.decisions.len() });
            }
        }
        deadlines.sort();
        deadlines.dedup();
        let CheckedRun { decisions, broken, .. } = checked;
        let outcomes = outcomes(decisions.iter());
        Ok(Self { recording, events_apart, saved, decisions, outcomes, broken, deadlines })
    }

    /// Whether the unchanged run decides exactly what a replay does. If not, findings are about a slightly other run.
    pub fn is_faithful(&self) -> bool {
        self.decisions == self.recording.decisions
    }

    /// Tries delays of up to `within`. Of more than `max_tries`, `seed` picks that many.
    pub fn run(&self, within: Millis, max_tries: usize, seed: u64) -> Report {
        let mut shifts = self.shifts(within);
        let untried = shifts.len().saturating_sub(max_tries);
        if untried > 0 {
            fastrand::Rng::with_seed(seed).shuffle(&mut shifts);
            shifts.truncate(max_tries);
        }
        let trials: Vec<Trial> = shifts.par_iter().map(|shift| self.try_shift(*shift)).collect();

        let mut inconclusive = 0;
        let mut by_effect: BTreeMap<_, Finding> = BTreeMap::new();
        for trial in trials {
            match trial {
                Trial::Same => {}
                Trial::Inconclusive => inconclusive += 1,
                Trial::Differs(finding) => {
                    let effect = effect_of(&finding);
                    if by_effect.get(&effect).is_none_or(|known| size(&finding) < size(known)) {
                        by_effect.insert(effect, finding);
                    }
                }
            }
        }
        let mut findings: Vec<Finding> = by_effect.into_par_iter().map(|(_, finding)| self.smallest(finding)).collect();
        findings.sort_by_key(size);
        Report { tried: shifts.len(), untried, inconclusive, broken: self.broken.clone(), gaps: self.gaps(), findings }
    }

    fn gaps(&self) -> Vec<String> {
        let describe = |(number, remark): &(u64, Entry)| match remark {
            Entry::Fault(fault) => Some(format!("at line {number}: {fault}")),
            _ => None,
        };
        self.recording.remarks.iter().filter_map(describe).collect()
    }

    /// For each event that can be late: the delays at which it passes a later event or a timer, and the longest.
    fn shifts(&self, within: Millis) -> Vec<Shift> {
        let items = &self.recording.items;
        let mut shifts = Vec::new();
        let mut barrier_at: Option<Time> = None;
        for (index, item) in items.iter().enumerate().rev() {
            let at = item.event.at;
            let longest = barrier_at.map_or(within, |barrier_at| within.min(barrier_at - at - 1));
            if can_be_late(&item.event.input) && !item.was_ignored && !item.is_backlog && longest > 0 {
                let later_events = items[index + 1..].iter().map(|later| later.event.at).take(MAX_OVERTAKING);
                let later_timers = self.deadlines[self.deadlines.partition_point(|due| *due < at)..].iter();
                let later_timers = later_timers.take(MAX_OVERTAKING).map(|due| *due + 1);
                let mut delays: Vec<Millis> = later_events.chain(later_timers).map(|time| (time - at).max(1)).collect();
                delays.retain(|delay| *delay < longest);
                delays.push(longest);
                delays.sort_unstable();
                delays.dedup();
                shifts.extend(delays.into_iter().map(|by| Shift { event: item.number, by }));
            }
            if is_barrier(&item.event.input) {
                barrier_at = Some(at);
            }
            // The daemon before a new one may have ended just after its last event.
            if index > 0 && (item.restart.is_some() || item.event.input == paneward_engine::Input::DriverStarted) {
                barrier_at = Some(items[index - 1].event.at);
            }
        }
        shifts
    }

    fn try_shift(&self, shift: Shift) -> Trial {
        let finding = |removed, added, broken| {
            Trial::Differs(Finding { change: ["--shift".into(), shift.to_string()], removed, added, broken, shift })
        };
        let changes = Changes { shifted: vec![shift], ..Changes::default() };
        let Some(index) = self.recording.index_of(shift.event) else { return Trial::Same };
        let first = index / self.events_apart;
        let start = &self.saved[first];
        let mut checked = CheckedRun {
            recording: &self.recording,
            run: Run::resume(&self.recording, &changes, start.progress.clone()),
            invariants: start.invariants.clone(),
            decisions: Vec::new(),
            broken: None,
        };
        let Ok(decided) = catch_unwind(AssertUnwindSafe(|| self.run_until_rejoined(&mut checked, first + 1))) else {
            return finding(Vec::new(), Vec::new(), Some("the engine panics".into()));
        };

        let broken = checked.broken.filter(|broken| Some(kind_of(broken)) != self.broken.as_deref().map(kind_of));
        let unchanged = &self.decisions[start.decided..decided];
        let is_same = |(old, new): (&Decision, &Decision)| old.pane == new.pane && old.kind == new.kind;
        if broken.is_none()
            && unchanged.len() == checked.decisions.len()
            && unchanged.iter().zip(&checked.decisions).all(is_same)
        {
            return Trial::Same;
        }
        let whole_run =
            self.decisions[..start.decided].iter().chain(&checked.decisions).chain(&self.decisions[decided..]);
        let (removed, added) = difference(&self.outcomes, outcomes(whole_run));
        if broken.is_none() && removed.is_empty() && added.is_empty() {
            Trial::Same
        } else if broken.is_none() && !checked.run.unknown.is_empty() {
            Trial::Inconclusive
        } else {
            finding(removed, added, broken)
        }
    }

    /// Runs until the state is that of the unchanged run, or to the end. Returns how many decisions that run had made.
    fn run_until_rejoined(&self, checked: &mut CheckedRun, first_saved: usize) -> usize {
        for saved in &self.saved[first_saved..] {
            if checked.run_to(saved.progress.next) && checked.run.progress == saved.progress {
                return saved.decided;
            }
        }
        checked.run_to(usize::MAX);
        self.decisions.len()
    }

    /// Bisects for the shortest delay of the same event that has the same effect.
    fn smallest(&self, mut finding: Finding) -> Finding {
        let effect = effect_of(&finding);
        let mut too_short = 0;
        while finding.shift.by - too_short > 1 {
            let by = too_short.midpoint(finding.shift.by);
            match self.try_shift(Shift { by, ..finding.shift }) {
                Trial::Differs(smaller) if effect_of(&smaller) == effect => finding = smaller,
                _ => too_short = by,
            }
        }
        finding
    }
}

fn size(finding: &Finding) -> (Millis, u64) {
    (finding.shift.by, finding.shift.event)
}

/// Equal for findings that change the same outcomes in the same way.
fn effect_of(finding: &Finding) -> impl Ord + Send + use<> {
    let removed: Vec<u64> = finding.removed.iter().map(|decision| decision.n).collect();
    let added: Vec<_> = finding.added.iter().map(key).collect();
    (removed, added, finding.broken.as_deref().map(|broken| kind_of(broken).to_owned()))
}
