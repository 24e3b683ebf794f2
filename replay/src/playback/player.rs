//! One pass over a recording.

use std::ops::ControlFlow;
use std::rc::Rc;

use paneward_engine::{Decision, Effects, Event, RULES_VERSION};

use super::observer::{Made, Mark, Observer, Step};
use super::played::{Difference, Played};
use super::recorded::Recorded;
use crate::source::Source;
use crate::when::Moment;
use crate::{Entry, Error, corpus};

/// Takes each decision as it is made now.
pub(crate) type Blessing<'a> = &'a mut dyn FnMut(&Decision) -> Result<(), Error>;

#[derive(Default)]
pub(crate) struct Playback<'a> {
    pub until: Option<Moment>,
    /// Without one, no event is copied and no reason is gathered.
    pub observer: Option<&'a mut dyn Observer>,
    /// With one, the corpus's decisions may be missing or unreadable.
    pub blessing: Option<Blessing<'a>>,
}

impl Playback<'_> {
    pub(crate) fn run(self, source: Source) -> Result<Played, Error> {
        source.require()?;
        let recorded = match source {
            Source::Journal(_) => Recorded::default(),
            Source::Corpus(directory) if self.blessing.is_some() => {
                let lines = corpus::decisions(directory).into_iter().flatten();
                Recorded::of_corpus(Box::new(lines.filter(Result::is_ok)))?
            }
            Source::Corpus(directory) => Recorded::of_corpus(corpus::decisions(directory)?)?,
        };
        let mut player = Player {
            playback: self,
            is_journal: matches!(source, Source::Journal(_)),
            recorded,
            played: Played::default(),
            number: 0,
            is_under_other_rules: false,
            has_arrived: false,
        };
        source.visit(|number, entry| player.take(number, entry))?;
        player.finish()
    }
}

struct Player<'a> {
    playback: Playback<'a>,
    is_journal: bool,
    recorded: Recorded,
    played: Played,
    /// The number of the latest event.
    number: u64,
    /// The present stretch of the journal was written under other rules.
    is_under_other_rules: bool,
    /// The moment to stop at has come.
    has_arrived: bool,
}

impl Player<'_> {
    fn take(&mut self, number: u64, entry: Entry) -> Result<ControlFlow<()>, Error> {
        match entry {
            Entry::Step(event, recorded) => self.take_step(number, event, recorded)?,
            entry => self.take_other(number, entry)?,
        }
        Ok(if self.has_arrived { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn take_other(&mut self, number: u64, entry: Entry) -> Result<(), Error> {
        if let Some(observer) = &mut self.playback.observer {
            observer.entry(number, &entry)?;
        }
        match entry {
            Entry::State(state) => self.played.engine = *state,
            Entry::Rules(rules) => {
                self.is_under_other_rules = self.is_journal && rules != RULES_VERSION;
                if rules != RULES_VERSION {
                    self.played.other_rules.insert(rules);
                }
            }
            Entry::Fault(fault) if self.is_journal => {
                self.played.is_damaged = true;
                self.played.warnings.push(fault);
            }
            Entry::Fault(fault) => self.played.warnings.push(format!("events are missing at line {number}: {fault}")),
            Entry::Warning(warning) => self.played.warnings.push(warning),
            Entry::Note(_) | Entry::Step(..) => {}
        }
        Ok(())
    }

    fn take_step(&mut self, number: u64, event: Event, recorded: Vec<Decision>) -> Result<(), Error> {
        self.has_arrived = match self.playback.until {
            Some(Moment::Time(until)) => event.at > until,
            Some(Moment::Before(stop)) => number >= stop,
            Some(Moment::Decision(_)) | None => false,
        };
        if self.has_arrived {
            return Ok(());
        }
        while let Some(passed) = self.recorded.take_passed(self.played.engine.now(), event.at)? {
            self.note_removed(passed)?;
        }
        if self.has_arrived {
            return Ok(());
        }

        self.number = number;
        self.played.events += 1;
        if self.playback.observer.is_some() {
            self.step_observed(event, recorded)?;
        } else {
            let effects = self.played.engine.step(event);
            self.compare(effects, recorded, |_made| {})?;
        }
        while self.is_journal
            && let Some(missed) = self.recorded.take_due()
        {
            self.note_removed(missed)?;
        }
        Ok(())
    }

    fn step_observed(&mut self, event: Event, recorded: Vec<Decision>) -> Result<(), Error> {
        let copy = Rc::new(event.clone());
        let mut effects = self.played.engine.step_with_reasons(event);
        let unannounced = std::mem::take(&mut effects.unannounced);
        let mut step =
            Step { number: Some(self.number), event: copy, ignored: effects.ignored, made: Vec::new(), unannounced };
        self.compare(effects, recorded, |made| step.made.push(made))?;
        match &mut self.playback.observer {
            Some(observer) => observer.step(&step, &self.played.engine),
            None => Ok(()),
        }
    }

    /// Gives `take` each decision of the step.
    fn compare(&mut self, effects: Effects, recorded: Vec<Decision>, mut take: impl FnMut(Made)) -> Result<(), Error> {
        if self.is_under_other_rules {
            for decision in recorded {
                self.played.engine.honour(&decision);
                let same =
                    effects.decisions.iter().position(|now| now.pane == decision.pane && now.kind == decision.kind);
                let why = same.and_then(|index| effects.reasons.get(index)).cloned();
                self.count(&decision, Mark::OfOtherRules);
                take(Made { decision, mark: Mark::OfOtherRules, why });
            }
            return Ok(());
        }

        if effects.ignored.is_some() {
            self.played.ignored.push(self.number);
        }
        if !recorded.is_empty() {
            self.recorded.add_due(recorded);
        }
        let mut reasons = effects.reasons.into_iter();
        for mut decision in effects.decisions {
            if let Some(bless) = &mut self.playback.blessing {
                bless(&decision)?;
            }
            let mark =
                if self.recorded.take_exactly(&decision)? { Mark::AsRecorded } else { self.look_up(&mut decision)? };
            self.count(&decision, mark);
            take(Made { decision, mark, why: reasons.next() });
        }
        Ok(())
    }

    /// For a decision that is not the next on record.
    #[cold]
    fn look_up(&mut self, decision: &mut Decision) -> Result<Mark, Error> {
        let recorded = match self.recorded.take_like(decision)? {
            // Once a decision has come or gone, every later one has another `n`.
            Some(recorded) if recorded.n == decision.n || self.played.has_differed() => {
                decision.n = recorded.n;
                return Ok(Mark::AsRecorded);
            }
            // Decisions before it, at the same time, may be what is missing. They are removed when time moves on.
            Some(recorded) if self.recorded.first_due().is_some_and(|first| first.n < recorded.n) => {
                self.note_difference(self.recorded.first_due().cloned(), Some(decision.clone()));
                decision.n = recorded.n;
                return Ok(Mark::AsRecorded);
            }
            Some(renumbered) => Some(renumbered),
            None => None,
        };
        self.note_difference(recorded.clone().or(self.recorded.first_due().cloned()), Some(decision.clone()));
        if let Some(renumbered) = recorded {
            self.note_removed(renumbered)?;
        }
        self.played.added.push(decision.clone());
        Ok(Mark::Added)
    }

    fn count(&mut self, decision: &Decision, mark: Mark) {
        self.played.decisions += 1;
        if mark != Mark::Added && self.playback.until == Some(Moment::Decision(decision.n)) {
            self.has_arrived = true;
        }
    }

    fn note_difference(&mut self, recorded: Option<Decision>, replayed: Option<Decision>) {
        let difference = Difference { event: self.number, recorded, replayed, inputs: Vec::new() };
        self.played.first_difference.get_or_insert(difference);
    }

    #[cold]
    fn note_removed(&mut self, decision: Decision) -> Result<(), Error> {
        if let Some(observer) = &mut self.playback.observer {
            observer.removed(&decision)?;
        }
        if self.playback.until == Some(Moment::Decision(decision.n)) {
            self.has_arrived = true;
        }
        self.note_difference(Some(decision.clone()), None);
        self.played.removed.push(decision);
        Ok(())
    }

    fn finish(mut self) -> Result<Played, Error> {
        let until = self.playback.until;
        while let Some(left_over) = self.recorded.take_next()? {
            let is_past_stop = match until {
                Some(Moment::Time(until)) => left_over.at > until,
                Some(Moment::Decision(n)) => left_over.n > n,
                Some(Moment::Before(_)) => self.has_arrived,
                None => false,
            };
            if is_past_stop {
                break;
            }
            self.note_removed(left_over)?;
        }
        match until {
            Some(Moment::Decision(n)) if !self.has_arrived => Err(Error::UnknownDecision(n)),
            _ => Ok(self.played),
        }
    }
}
