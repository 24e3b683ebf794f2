//! One pane of a corpus, with the panes that bear on it: those that share a folder, a session or a file with it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{
    Command, Decision, DecisionKind, Engine, Event, Input, Location, PaneName, Report, Request, SessionFolder,
    SessionId, agents,
};

use crate::corpus::{self, Decisions, Exported, Exporter};
use crate::source::Source;
use crate::{Entry, Error};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Pane(PaneName),
    Folder(SessionFolder),
    Session(SessionId),
}

/// Which subjects bear on which.
#[derive(Default)]
struct Ties(BTreeMap<Subject, BTreeSet<Subject>>);

impl Ties {
    fn of(directory: &Utf8Path) -> Result<Self, Error> {
        let mut ties = Self::default();
        let mut engine = Engine::default();
        corpus::entries(directory, &mut |entry| {
            match entry {
                Entry::State(state) => {
                    ties.add_state(&state);
                    engine = *state;
                }
                Entry::Step(event, _) => ties.add_step(&mut engine, event),
                _ => {}
            }
            Ok(())
        })?;
        Ok(ties)
    }

    fn tie(&mut self, one: Subject, other: Option<Subject>) {
        let Some(other) = other else { return };
        self.0.entry(one.clone()).or_default().insert(other.clone());
        self.0.entry(other).or_default().insert(one);
    }

    fn add_state(&mut self, state: &Engine) {
        for view in state.views() {
            let folder = view.home.and_then(|home| agents::session_folder(view.agent, &home, &view.cwd));
            self.tie(Subject::Pane(view.name.clone()), folder.map(Subject::Folder));
            self.tie(Subject::Pane(view.name), view.resumes.map(Subject::Session));
        }
        // A new daemon would be asked again for every log that is followed.
        self.add_step(&mut state.clone(), Event { at: state.now(), input: Input::DriverStarted });
    }

    fn add_step(&mut self, engine: &mut Engine, event: Event) {
        if let Input::Host(host) = &event.input
            && let Report::Occupied(agent) = &host.report
        {
            let folder = agents::session_folder(agent.agent, &agent.home, &agent.cwd);
            self.tie(Subject::Pane(host.pane.clone()), folder.map(Subject::Folder));
        }
        let effects = engine.step(event);
        for request in effects.requests {
            if let Request::Follow { place, session, .. } | Request::Count { place, session, .. } = request {
                self.tie(Subject::Session(session), Some(Subject::Folder(place)));
            }
        }
        for decision in effects.decisions {
            let other = match decision.kind {
                DecisionKind::SessionBound { session, .. } => Subject::Session(session),
                DecisionKind::SessionShared { with, .. } | DecisionKind::WriteConflict { with, .. } => {
                    Subject::Pane(with)
                }
                _ => continue,
            };
            self.tie(other, decision.pane.map(Subject::Pane));
        }
    }

    fn reached_from(mut self, pane: &PaneName) -> BTreeSet<Subject> {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![Subject::Pane(pane.clone())];
        while let Some(subject) = waiting.pop() {
            waiting.extend(self.0.remove(&subject).unwrap_or_default());
            reached.insert(subject);
        }
        reached
    }
}

struct Excerpt {
    kept: BTreeSet<Subject>,
    /// The directories that the kept writes have led to a question about.
    located: BTreeSet<Location>,
    engine: Engine,
    exporter: Exporter,
    recorded: Peekable<Decisions>,
    /// The `n` of the latest decision of the excerpt.
    last_n: u64,
    /// The latest event, if it was left out.
    left_out: Option<Event>,
}

/// Writes the excerpt to `out`. The decisions about its panes are the recorded ones, numbered anew. Those about no pane,
/// such as a capture's totals, are made again.
pub(crate) fn excerpt(directory: &Utf8Path, pane: &PaneName, out: &Utf8Path) -> Result<Exported, Error> {
    let source = Source::Corpus(directory);
    source.outline()?.require_pane(pane)?;
    let mut excerpt = Excerpt {
        kept: Ties::of(directory)?.reached_from(pane),
        located: BTreeSet::new(),
        engine: Engine::default(),
        exporter: Exporter::new(out, None)?,
        recorded: corpus::decisions(directory).unwrap_or_else(|_| Box::new(std::iter::empty())).peekable(),
        last_n: 0,
        left_out: None,
    };
    source.visit(|_number, entry| excerpt.add(entry))?;
    while excerpt.copy_recorded(|_| true)? {}
    excerpt.exporter.finish()
}

impl Excerpt {
    fn keeps_pane(&self, pane: &PaneName) -> bool {
        self.kept.contains(&Subject::Pane(pane.clone()))
    }

    fn add(&mut self, entry: Entry) -> Result<ControlFlow<()>, Error> {
        match entry {
            Entry::State(mut state) => {
                state.retain_panes(|pane| self.keeps_pane(pane));
                self.engine = (*state).clone();
                self.last_n = state.decided();
                return self.exporter.add(Entry::State(state));
            }
            Entry::Step(event, _) => self.add_event(event)?,
            // A note may be about any pane.
            Entry::Note(_) => {}
            entry => return self.exporter.add(entry),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn add_event(&mut self, mut event: Event) -> Result<(), Error> {
        let left_out = self.left_out.take();
        // The time of a daemon's last event dates its outage. A tick there would say that it stopped cleanly.
        if let Some(last) = left_out.filter(|_| event.input == Input::DriverStarted) {
            self.step(Event { at: last.at, input: Input::Filed(0) })?;
        }
        if self.narrow(&mut event.input) {
            return self.step(event);
        }
        // Any event makes the timers expire that are due.
        if self.engine.deadline().is_some_and(|deadline| deadline <= event.at) {
            self.step(Event { at: event.at, input: Input::Tick })?;
        }
        self.left_out = Some(event);
        Ok(())
    }

    /// Takes the other panes out of the input. Returns false if nothing is left of it.
    fn narrow(&self, input: &mut Input) -> bool {
        match input {
            Input::Command(Command::Verify { before }) => before.panes.retain(|pane| self.keeps_pane(&pane.name)),
            Input::Command(Command::Restore { surveys, .. }) => surveys.retain(|survey| self.keeps_pane(&survey.pane)),
            Input::Command(Command::Review { panes } | Command::RecountPanes { panes }) if !panes.is_empty() => {
                panes.retain(|pane| self.keeps_pane(pane));
                return !panes.is_empty();
            }
            Input::Command(Command::Expect { proofs }) => {
                proofs.retain(|(session, _)| self.kept.contains(&Subject::Session(session.clone())));
            }
            Input::Wrote(writes) => {
                let is_kept = |id: &String| self.kept.contains(&Subject::Session(id.as_str().into()));
                writes.retain(|write| is_kept(&write.session) || write.parent.as_ref().is_some_and(is_kept));
                return !writes.is_empty();
            }
            Input::Located { directory, .. } => return self.located.contains(directory),
            Input::Listed { place, .. } | Input::Sighted { place, .. } => {
                return self.kept.contains(&Subject::Folder(place.clone()));
            }
            Input::LedgerLine(_) | Input::LedgerEnded => return false,
            _ => {}
        }
        match (input.pane(), input.session()) {
            (Some(pane), _) => self.keeps_pane(pane),
            (None, Some(session)) => self.kept.contains(&Subject::Session(session.clone())),
            (None, None) => true,
        }
    }

    fn step(&mut self, event: Event) -> Result<(), Error> {
        let _ = self.exporter.add(Entry::Step(event.clone(), Vec::new()))?;
        let effects = self.engine.step(event);
        for request in effects.requests {
            if let Request::Locate(directory) = request {
                self.located.insert(directory);
            }
        }
        for made in effects.decisions {
            if made.pane.is_none() {
                self.write(made)?;
                continue;
            }
            while self.copy_recorded(|recorded| recorded.at < made.at)? {}
            self.copy_recorded(|recorded| recorded.at == made.at)?;
        }
        Ok(())
    }

    /// Copies the next recorded decision about a kept pane, if it is due. Returns whether it was.
    fn copy_recorded(&mut self, is_due: impl Fn(&Decision) -> bool) -> Result<bool, Error> {
        let kept = &self.kept;
        let is_of_others =
            |decision: &Decision| decision.pane.clone().is_none_or(|pane| !kept.contains(&Subject::Pane(pane)));
        while self.recorded.next_if(|line| line.as_ref().is_ok_and(is_of_others)).is_some() {}
        match self.recorded.next_if(|line| line.as_ref().map_or(true, &is_due)) {
            Some(line) => self.write(line?).map(|()| true),
            None => Ok(false),
        }
    }

    fn write(&mut self, decision: Decision) -> Result<(), Error> {
        self.last_n = self.last_n.saturating_add(1);
        self.exporter.add_decision(&Decision { n: self.last_n, ..decision })
    }
}
