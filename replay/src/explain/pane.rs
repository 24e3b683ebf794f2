//! A pane at one moment: its evidence, its candidates, and what the engine waits for.

use std::collections::VecDeque;

use paneward_engine::{
    AgentKind, Decision, DecisionKind, Engine, Evidence, Inspection, Location, PaneName, PaneState, PaneView,
    SessionId, Standing, Time,
};
use serde::Serialize;

use super::decision::{Explanation, Trace};
use crate::Error;
use crate::causes::CauseIndex;
use crate::narration::is_worth_telling;
use crate::playback::{Mark, Observer, Playback, Played, Step};
use crate::source::Source;
use crate::text::{Labels, describe_exclusion, describe_outcome, describe_standing, describe_submit};
use crate::when::{Moment, When};

const SHOWN_DECISIONS: usize = 10;

#[derive(Serialize)]
pub struct PaneAccount {
    pub pane: PaneName,
    /// The moment that is described.
    pub at: Time,
    /// If the pane had closed by the moment that was asked for: when. It is then described as it last was.
    pub closed_at: Option<Time>,
    pub agent: AgentKind,
    pub cwd: Location,
    pub state: PaneState,
    pub turns: u64,
    pub session: Option<SessionId>,
    pub evidence: Option<Evidence>,
    /// The decision that bound it, if the recording has that.
    pub binding: Option<Explanation>,
    pub lines: Vec<OpenLine>,
    pub candidates: Vec<Candidate>,
    pub waits: Vec<Waiting>,
    /// Its latest decisions, oldest first.
    pub decisions: Vec<Decision>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub view: PaneView,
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

#[derive(Serialize)]
pub struct Waiting {
    /// What will be true when the wait is over.
    #[serde(rename = "for")]
    pub outcome: String,
    /// `None` for an answer of the daemon's, which has no deadline.
    pub until: Option<Time>,
}

#[derive(Default)]
struct PaneWatcher {
    name: PaneName,
    index: CauseIndex,
    labels: Labels,
    binding: Option<Trace>,
    decisions: VecDeque<Decision>,
    /// The event at which the pane was last seen to go, and its time.
    gone: Option<(u64, Time)>,
    is_shown: bool,
}

impl Observer for PaneWatcher {
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error> {
        self.labels.see(&step.event.input);
        let mut has_decided = false;
        self.index.take(step, |position, index| {
            let made = &step.made[position];
            if made.decision.pane.as_ref() != Some(&self.name) {
                return;
            }
            has_decided = true;
            if matches!(made.decision.kind, DecisionKind::SessionBound { .. }) {
                self.binding = Some(Trace::new(step, made, index));
            }
            if made.mark != Mark::Added {
                if self.decisions.len() == SHOWN_DECISIONS {
                    self.decisions.pop_front();
                }
                self.decisions.push_back(made.decision.clone());
            }
        });
        // An adopted pane is no longer shown once its agent has left, which is before it is closed.
        if has_decided || step.event.input.pane() == Some(&self.name) {
            let is_shown = engine.view(&self.name).is_some();
            if !is_shown && (self.is_shown || self.gone.is_none()) {
                self.gone = step.number.map(|number| (number, step.event.at));
            }
            self.is_shown = is_shown;
        }
        Ok(())
    }
}

fn watch(source: Source, name: &PaneName, until: Option<Moment>) -> Result<(PaneWatcher, Played), Error> {
    let mut watcher = PaneWatcher { name: name.clone(), ..PaneWatcher::default() };
    let played = Playback { until, observer: Some(&mut watcher), blessing: None }.run(source)?;
    Ok((watcher, played))
}

/// Describes the pane at that moment, or at the end of the recording.
pub fn explain_pane(source: Source, name: &PaneName, at: Option<When>) -> Result<PaneAccount, Error> {
    let until = at.map(|at| at.in_recording(source)).transpose()?;
    let (mut watcher, mut played) = watch(source, name, until)?;
    let decisions = std::mem::take(&mut watcher.decisions).into();
    let mut at = match until {
        Some(Moment::Time(time)) => time,
        _ => played.engine.now(),
    };

    let mut closed_at = None;
    if played.engine.view(name).is_none()
        && let Some((number, time)) = watcher.gone
    {
        (watcher, played) = watch(source, name, Some(Moment::Before(number)))?;
        closed_at = Some(time);
        at = time;
    }
    let Some(view) = played.engine.view(name) else {
        source.outline()?.require_pane(name)?;
        return Err(Error::PaneNotThere { name: name.to_string(), at });
    };

    let Inspection { lines, mut candidates, waits } = played.engine.inspect(name);
    candidates.sort_by_key(|(_session, standing)| !is_worth_telling(standing));
    let labels = &watcher.labels;
    let is_of_present_binding = |trace: &Trace| matches!(&trace.decision.kind, DecisionKind::SessionBound { session, .. } if Some(session) == view.session.as_ref());
    Ok(PaneAccount {
        pane: name.clone(),
        at,
        closed_at,
        agent: view.agent,
        cwd: view.cwd.clone(),
        state: view.state,
        turns: view.turns,
        session: view.session.clone(),
        evidence: view.evidence,
        binding: watcher.binding.filter(is_of_present_binding).map(|trace| trace.into_explanation(labels)),
        lines: lines.iter().map(|(at, submit)| OpenLine { at: *at, text: describe_submit(submit, labels) }).collect(),
        candidates: candidates.into_iter().map(|(session, standing)| candidate(session, &standing, labels)).collect(),
        waits: waits.iter().map(|wait| Waiting { outcome: describe_outcome(wait), until: wait.until }).collect(),
        decisions,
        warnings: played.warnings.items,
        view,
    })
}

fn candidate(session: SessionId, standing: &Standing, labels: &Labels) -> Candidate {
    let ruled_out = match standing {
        Standing::RuledOut(exclusion) => Some(describe_exclusion(exclusion, labels)),
        _ => None,
    };
    Candidate { session, ruled_out, standing: describe_standing(standing, labels) }
}
