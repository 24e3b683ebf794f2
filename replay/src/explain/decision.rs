//! The rule that made a decision, and the events that it rests on.

use paneward_engine::{Decision, Engine, PaneName, Time, Why};
use serde::Serialize;

use crate::Error;
use crate::causes::{CauseIndex, Grounds, Mention};
use crate::narration::comparison;
use crate::playback::{Made, Mark, Observer, Playback, Step};
use crate::source::Source;
use crate::text::{Labels, describe, describe_input};
use crate::when::Moment;

#[derive(Serialize)]
pub struct Explanation {
    pub decision: Decision,
    /// `None` if the decision is on record, and today's rules do not make it.
    pub rule: Option<&'static str>,
    /// The rule in words.
    pub statement: Option<&'static str>,
    /// For a verdict: what was compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<String>,
    pub because: Vec<Because>,
    /// It also rests on something from before the recording starts.
    pub reaches_before_start: bool,
    /// It was recorded under other rules, so a rule that is given is today's for the same decision.
    pub is_of_other_rules: bool,
}

#[derive(Serialize)]
pub struct Because {
    pub event: u64,
    pub at: Time,
    pub pane: Option<PaneName>,
    pub text: String,
    /// The `n` of an earlier decision that came of this event, if that is what the rule used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<u64>,
}

/// A decision with all that is known of its making.
pub(crate) struct Trace {
    pub decision: Decision,
    pub why: Option<Why>,
    pub grounds: Grounds,
    mark: Mark,
}

impl Trace {
    pub(super) fn new(step: &Step, made: &Made, index: &CauseIndex) -> Self {
        let grounds = made.why.as_ref().map(|why| index.grounds(step, &made.decision, why)).unwrap_or_default();
        Self { decision: made.decision.clone(), why: made.why.clone(), grounds, mark: made.mark }
    }

    pub(super) fn into_explanation(self, labels: &Labels) -> Explanation {
        let rule = self.why.as_ref().map(|why| why.rule);
        let compared = self.why.as_ref().and_then(|why| comparison(&self.decision.kind, why));
        Explanation {
            rule: rule.map(|rule| rule.name()),
            statement: rule.map(|rule| rule.statement()),
            compared: compared.map(|(_verdict, detail)| detail),
            because: self.grounds.mentions.iter().map(|mention| because(mention, labels)).collect(),
            reaches_before_start: self.grounds.reaches_before_start,
            is_of_other_rules: self.mark == Mark::OfOtherRules,
            decision: self.decision,
        }
    }
}

fn because(mention: &Mention, labels: &Labels) -> Because {
    let event = &mention.event;
    let mut text = describe_input(&event.input, event.at, labels);
    if let Some(decision) = &mention.decision {
        let pane = decision.pane.as_ref().map_or("", PaneName::as_str);
        text += &format!(" → #{} {pane}: {}", decision.n, describe(&decision.kind));
    }
    let decision = mention.decision.as_ref().map(|decision| decision.n);
    Because { event: mention.number, at: event.at, pane: event.input.pane().cloned(), text, decision }
}

struct Tracer {
    n: u64,
    index: CauseIndex,
    labels: Labels,
    found: Option<Trace>,
}

impl Observer for Tracer {
    fn step(&mut self, step: &Step, _engine: &Engine) -> Result<(), Error> {
        self.labels.see(&step.event.input);
        self.index.take(step, |position, index| {
            let made = &step.made[position];
            if made.decision.n == self.n && made.mark != Mark::Added {
                self.found = Some(Trace::new(step, made, index));
            }
        });
        Ok(())
    }

    fn removed(&mut self, decision: &Decision) -> Result<(), Error> {
        if decision.n == self.n {
            let grounds = Grounds::default();
            self.found = Some(Trace { decision: decision.clone(), why: None, grounds, mark: Mark::AsRecorded });
        }
        Ok(())
    }
}

/// Replays up to the decision that is on record as `n`.
pub(crate) fn trace(source: Source, n: u64) -> Result<(Trace, Labels), Error> {
    let mut tracer = Tracer { n, index: CauseIndex::default(), labels: Labels::default(), found: None };
    Playback { until: Some(Moment::Decision(n)), observer: Some(&mut tracer), blessing: None }.run(source)?;
    Ok((tracer.found.ok_or(Error::UnknownDecision(n))?, tracer.labels))
}

pub fn explain_decision(source: Source, n: u64) -> Result<Explanation, Error> {
    let (trace, labels) = trace(source, n)?;
    Ok(trace.into_explanation(&labels))
}
