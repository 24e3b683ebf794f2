//! A pane at one moment: its evidence, its candidates, and what the engine waits for.

use std::collections::VecDeque;

use paneward_engine::{
    AgentKind, Decision, DecisionKind, Engine, Evidence, Location, PaneName, PaneState, PaneView, SessionId, Time,
};
use serde::Serialize;

use super::decision::{Explanation, Trace};
use super::search::{Agent, Search, find_search};
use crate::Error;
use crate::causes::{CauseIndex, Grounds};
use crate::playback::{Mark, Observer, Playback, Played, Step};
use crate::source::Source;
use crate::text::{Labels, describe_outcome, describe_unannounced};
use crate::when::{Moment, When};

/// An account has this many of a pane's latest decisions, and as many of the times that its turns were passed over.
const MAX_SHOWN: usize = 10;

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
    /// For a pane that went down with no known session, this is what was last weighed for it.
    #[serde(flatten)]
    pub search: Search,
    /// The latest times that turns were passed over, oldest first.
    pub passed_over: Vec<PassedTurns>,
    pub waits: Vec<Waiting>,
    /// Its latest decisions, oldest first.
    pub decisions: Vec<Decision>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub view: PaneView,
}

/// Turns of the pane's log that were not announced.
#[derive(Serialize)]
pub struct PassedTurns {
    /// When they were passed over.
    pub at: Time,
    pub session: SessionId,
    pub turns: usize,
    /// Which they are, and why they were passed over.
    pub text: String,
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
    passed_over: VecDeque<PassedTurns>,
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
                push_latest(&mut self.decisions, made.decision.clone());
            }
        });
        for unannounced in step.unannounced.iter().filter(|unannounced| unannounced.pane == self.name) {
            let passed = PassedTurns {
                at: step.event.at,
                session: unannounced.session.clone(),
                turns: unannounced.turns,
                text: describe_unannounced(unannounced, &self.labels),
            };
            push_latest(&mut self.passed_over, passed);
        }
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

fn push_latest<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == MAX_SHOWN {
        latest.pop_front();
    }
    latest.push_back(item);
}

fn watch(source: Source, name: &PaneName, until: Option<Moment>) -> Result<(PaneWatcher, Played), Error> {
    let mut watcher = PaneWatcher { name: name.clone(), ..PaneWatcher::default() };
    let played = Playback { until, observer: Some(&mut watcher), blessing: None }.run(source)?;
    Ok((watcher, played))
}

/// Describes the pane at that moment, or at the end of the recording.
pub fn explain_pane(source: Source, name: &PaneName, at: Option<When>) -> Result<PaneAccount, Error> {
    let mut until = at.map(|at| at.in_recording(source)).transpose()?;
    let (mut watcher, mut played) = watch(source, name, until)?;
    let decisions = std::mem::take(&mut watcher.decisions).into();
    let passed_over = std::mem::take(&mut watcher.passed_over).into();
    let mut at = played.engine.now();
    let mut warnings = Vec::new();
    if let Some(Moment::Time(time)) = until {
        if source.outline()?.last < Some(time) {
            warnings.push(format!("the recording ends at {at}, and does not show {time}"));
        } else {
            at = time;
        }
    }

    let mut closed_at = None;
    if played.engine.view(name).is_none()
        && let Some((number, time)) = watcher.gone
    {
        until = Some(Moment::Before(number));
        (watcher, played) = watch(source, name, until)?;
        closed_at = Some(time);
        at = time;
    }
    let Some(view) = played.engine.view(name) else {
        source.outline()?.require_pane(name)?;
        return Err(Error::PaneNotThere { name: name.to_string(), at });
    };

    let inspection = played.engine.inspect(name);
    let labels = &watcher.labels;
    let mut search = Search::new(&inspection, labels);
    let has_ended_unbound = view.state == PaneState::Down && view.resumes.is_none() && !view.untouched;
    if has_ended_unbound && let Some(last) = find_search(source, name, Agent::Judged, until, &mut Grounds::default())? {
        search = last;
    }
    warnings.extend(played.warnings.items);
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
        search,
        passed_over,
        waits: inspection
            .waits
            .iter()
            .map(|wait| Waiting { outcome: describe_outcome(wait), until: wait.until })
            .collect(),
        decisions,
        warnings,
        view,
    })
}
