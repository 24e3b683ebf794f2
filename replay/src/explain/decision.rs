//! The rule that made a decision, and the events that it rests on.

use paneward_engine::verify::Verdict;
use paneward_engine::{Command, Decision, Doubt, Engine, Input, PaneName, Time, Why};
use serde::Serialize;

use super::loss::{Loss, find_loss};
use super::search::{Agent, Search, find_search};
use crate::causes::{CauseIndex, Grounds, Mention};
use crate::narration::{comparison, judgement_of};
use crate::playback::{Made, Mark, Observer, Playback, Step};
use crate::source::Source;
use crate::text::{Labels, describe, describe_input};
use crate::when::Moment;
use crate::{Error, corpus};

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
    /// For `NO CAPTURED IDENTITY`: what the engine last weighed for the agent whose session it never found.
    #[serde(flatten)]
    pub search: Option<Search>,
    /// For `HISTORY LOST`, and for a transcript that may have been cut: when a loss was seen, if the recording has that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
    pub because: Vec<Because>,
    /// It also rests on something from before the recording starts.
    pub reaches_before_start: bool,
    /// It was recorded under other rules, so a rule that is given is today's for the same decision.
    pub is_of_other_rules: bool,
    /// The times of later decisions with the same `n`. A corpus may have some if its journal had lost steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub number_recurs_at: Vec<Time>,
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

    /// For a verdict against a snapshot: when that was taken.
    fn captured_at(&self) -> Option<Time> {
        match &self.grounds.mentions.last()?.event.input {
            Input::Command(Command::Verify { before }) => Some(before.captured_at),
            _ => None,
        }
    }

    pub(super) fn into_explanation(self, labels: &Labels) -> Explanation {
        let rule = self.why.as_ref().map(|why| why.rule);
        let compared = self.why.as_ref().and_then(|why| comparison(&self.decision.kind, why));
        Explanation {
            rule: rule.map(|rule| rule.name()),
            statement: rule.map(|rule| rule.statement()),
            compared: compared.map(|(_verdict, detail)| detail),
            search: None,
            loss: None,
            because: self.grounds.mentions.iter().map(|mention| because(mention, labels)).collect(),
            reaches_before_start: self.grounds.reaches_before_start,
            is_of_other_rules: self.mark == Mark::OfOtherRules,
            number_recurs_at: Vec::new(),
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
    let (mut trace, labels) = trace(source, n)?;
    let (mut search, mut loss) = (None, None);
    // A verdict may come long after what led to it. A second replay follows its pane through that time.
    if let Some(judgement) = trace.why.as_ref().and_then(|why| judgement_of(&trace.decision.kind, why)) {
        let captured_at = trace.captured_at();
        if judgement.verdict == Verdict::NoCapturedIdentity {
            let (agent, until) = match captured_at {
                Some(captured_at) => (Agent::Running, Moment::Time(captured_at)),
                None => (Agent::Judged, Moment::Decision(n)),
            };
            search = find_search(source, &judgement.before.name, agent, Some(until), &mut trace.grounds)?;
        } else if judgement.verdict == Verdict::HistoryLost || judgement.doubt() == Some(Doubt::Rewritten) {
            loss = find_loss(source, &judgement, captured_at, n, &mut trace.grounds)?;
        }
    }
    Ok(Explanation { search, loss, number_recurs_at: recurrences(source, n)?, ..trace.into_explanation(&labels) })
}

fn recurrences(source: Source, n: u64) -> Result<Vec<Time>, Error> {
    let Source::Corpus(directory) = source else { return Ok(Vec::new()) };
    let with_number = corpus::decisions(directory)?.map_while(Result::ok).filter(|decision| decision.n == n);
    Ok(with_number.skip(1).map(|decision| decision.at).collect())
}
