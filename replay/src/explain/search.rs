//! The lines and the candidates that the engine weighs while it looks for a pane's session.
//!
//! The engine forgets the candidates when the agent ends, so for a later verdict a replay keeps them as they last stood.

use paneward_engine::{Cause, Engine, Inspection, PaneFact, PaneName, SessionFact, SessionId, Standing, Time};
use serde::Serialize;

use crate::Error;
use crate::causes::{CauseIndex, Grounds, Mention};
use crate::narration::is_worth_telling;
use crate::playback::{Observer, Playback, Step};
use crate::source::Source;
use crate::text::{Labels, describe_exclusion, describe_standing, describe_submit};
use crate::when::Moment;

#[derive(Serialize)]
pub struct Search {
    pub lines: Vec<OpenLine>,
    /// Those that came close are first.
    pub candidates: Vec<Candidate>,
}

/// A submitted line that no turn has been matched to.
#[derive(Serialize)]
pub struct OpenLine {
    pub at: Time,
    pub text: String,
}

#[derive(Serialize)]
pub struct Candidate {
    pub session: SessionId,
    /// `None` while it may still be the pane's.
    pub ruled_out: Option<String>,
    /// The rest of a sentence whose subject is the session.
    pub standing: String,
}

impl Search {
    pub(super) fn new(inspection: &Inspection, labels: &Labels) -> Self {
        let lines = inspection.lines.iter().map(|(at, line)| OpenLine { at: *at, text: describe_submit(line, labels) });
        let mut candidates: Vec<_> = inspection.candidates.iter().collect();
        candidates.sort_by_key(|(_session, standing)| !has_come_close(standing));
        let candidates = candidates.into_iter().map(|(session, standing)| candidate(session, standing, labels));
        Self { lines: lines.collect(), candidates: candidates.collect() }
    }
}

fn has_come_close(standing: &Standing) -> bool {
    !matches!(standing, Standing::RuledOut(_) | Standing::Unread) || is_worth_telling(standing)
}

fn candidate(session: &SessionId, standing: &Standing, labels: &Labels) -> Candidate {
    let ruled_out = match standing {
        Standing::RuledOut(exclusion) => Some(describe_exclusion(exclusion, labels)),
        _ => None,
    };
    Candidate { session: session.clone(), ruled_out, standing: describe_standing(standing, labels) }
}

/// Which of a pane's agents is meant.
#[derive(Clone, Copy)]
pub(super) enum Agent {
    Running,
    /// The one that the pane must come back as.
    Judged,
}

/// What was last weighed for one agent, and the events that brought it.
struct Weighed {
    inspection: Inspection,
    mentions: Vec<Mention>,
}

struct SearchWatcher<'a> {
    name: &'a PaneName,
    index: CauseIndex,
    labels: Labels,
    /// For the running agent and for the judged one.
    weighed: Vec<Weighed>,
}

impl Observer for SearchWatcher<'_> {
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error> {
        self.labels.see(&step.event.input);
        self.index.take(step, |_position, _index| {});
        let inspection = engine.inspect(self.name);
        if inspection.agent_started.is_none() || self.weighed.iter().any(|known| known.inspection == inspection) {
            return Ok(());
        }
        self.weighed.retain(|known| {
            let started = known.inspection.agent_started;
            started == inspection.judged_agent_started && started != inspection.agent_started
        });
        self.weighed.push(Weighed { mentions: self.mentions_of(&inspection, engine.now()), inspection });
        Ok(())
    }
}

impl SearchWatcher<'_> {
    fn mentions_of(&self, inspection: &Inspection, now: Time) -> Vec<Mention> {
        let mut mentions = Vec::new();
        // The pane's start says whether its host shows keys, and its last key may be a line that was given up.
        for fact in [PaneFact::Start, PaneFact::Key] {
            self.index.find(&Cause::Pane(self.name.clone(), fact), &mut mentions);
        }
        for (at, _submit) in &inspection.lines {
            self.index.find(&Cause::Pane(self.name.clone(), PaneFact::Line(*at)), &mut mentions);
        }
        for (session, _) in inspection.candidates.iter().filter(|(_, standing)| has_come_close(standing)) {
            for fact in [SessionFact::Birth, SessionFact::TurnStart(now)] {
                self.index.find(&Cause::Session(session.clone(), fact), &mut mentions);
            }
        }
        mentions
    }
}

/// What was last weighed for that agent up to `until`, if the recording has it. Its events are added to `grounds`.
pub(super) fn find_search(
    source: Source,
    name: &PaneName,
    agent: Agent,
    until: Option<Moment>,
    grounds: &mut Grounds,
) -> Result<Option<Search>, Error> {
    let mut watcher =
        SearchWatcher { name, index: CauseIndex::default(), labels: Labels::default(), weighed: Vec::new() };
    let played = Playback { until, observer: Some(&mut watcher), blessing: None }.run(source)?;
    let inspection = played.engine.inspect(name);
    let started = match agent {
        Agent::Running => inspection.agent_started,
        Agent::Judged => inspection.judged_agent_started,
    };
    let Some(weighed) = watcher.weighed.into_iter().find(|known| known.inspection.agent_started == started) else {
        return Ok(None);
    };
    grounds.add(weighed.mentions);
    Ok(Some(Search::new(&weighed.inspection, &watcher.labels)))
}
