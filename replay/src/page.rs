//! A run as one web page. The page's script draws everything from the data that is gathered here.

mod data;
mod pane_state;

use std::collections::BTreeMap;

use camino::Utf8Path;
use paneward_engine::verify::Verdict;
use paneward_engine::{Decision, DecisionKind, Engine, Input, Outcome, PaneName, RULES_VERSION, Time};
use paneward_support::files::{refuse_special_file, write_atomically};
use paneward_support::text::{safe, to_json};

use self::data::{Cause, Data, Reason, Row, RowKind, Tone};
use crate::causes::{CauseIndex, Mention};
use crate::narration::{Narrator, comparison};
use crate::playback::{Made, Mark, Observer, Played, Step};
use crate::story::Selection;
use crate::text::{describe, pane_of_input};
use crate::when::Moment;
use crate::{Entry, Error};

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: [&str; 5] = [
    include_str!("page/model.js"),
    include_str!("page/lanes.js"),
    include_str!("page/story.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
];
/// That many make a page of about 40 MiB.
const MAX_EVENTS: usize = 250_000;

pub(crate) struct Page {
    selection: Selection,
    narrator: Narrator,
    index: CauseIndex,
    data: Data,
    /// What was last noted of each pane that exists.
    states: BTreeMap<PaneName, (pane_state::Band, String)>,
    /// Every pane may have changed, as at the start.
    is_stale: bool,
    event_count: usize,
    now: Time,
}

impl Observer for Page {
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error> {
        self.selection.note_step(step);
        let line = self.narrator.event_line(step, engine);
        let mut grounds = Vec::new();
        self.index.take(step, |position, index| {
            let made = &step.made[position];
            grounds.push(made.why.as_ref().map(|why| index.grounds(step, &made.decision, why)).unwrap_or_default());
        });
        if self.selection.since.is_some() {
            return Ok(());
        }
        self.event_count += 1;
        if self.event_count > MAX_EVENTS {
            return Err(Error::TooLong(MAX_EVENTS));
        }

        self.now = step.event.at;
        let kind = match step.event.input {
            Input::DriverStarted => RowKind::DaemonStart,
            _ if line.is_routine && step.ignored.is_none() => RowKind::Routine,
            _ => RowKind::Event,
        };
        self.add_row(step.number, line.pane, kind, &line.text);
        grounds.resize_with(step.made.len(), Default::default);
        for (made, grounds) in step.made.iter().zip(grounds) {
            self.add_decision(step, made, grounds.mentions.iter().map(cause_of).collect());
        }
        for (pane, text) in self.narrator.reasons_why_not(step, engine) {
            self.add_row(step.number, Some(&pane), RowKind::Standing, &text);
        }
        self.note_states(step, engine);
        Ok(())
    }

    fn removed(&mut self, decision: &Decision) -> Result<(), Error> {
        self.selection.since.take_if(|since| *since == Moment::Decision(decision.n));
        if let Some(row) = self.add_row(None, decision.pane.as_ref(), RowKind::Removed, &describe(&decision.kind)) {
            self.data.reasons.push(Reason { row, n: Some(decision.n), tone: Tone::Bad, ..Reason::default() });
        }
        Ok(())
    }

    fn entry(&mut self, _number: u64, entry: &Entry) -> Result<(), Error> {
        self.is_stale |= matches!(entry, Entry::State(_));
        if let Some(note) = crate::story::note_of(entry) {
            for line in note.split('\n') {
                self.add_row(None, None, RowKind::Note, line);
            }
        }
        Ok(())
    }
}

impl Page {
    pub(crate) fn new(selection: Selection) -> Self {
        Self {
            selection,
            narrator: Narrator::default(),
            index: CauseIndex::default(),
            data: Data::default(),
            states: BTreeMap::new(),
            is_stale: true,
            event_count: 0,
            now: Time::default(),
        }
    }

    /// Returns the row's index, unless the row is not selected.
    fn add_row(&mut self, event: Option<u64>, pane: Option<&PaneName>, kind: RowKind, text: &str) -> Option<usize> {
        if self.selection.since.is_some() || !self.selection.shows(pane) {
            return None;
        }
        let row = Row(self.now.0, event, pane.map(|pane| self.data.lane(pane)), kind, self.data.text(&safe(text)));
        self.data.rows.push(row);
        Some(self.data.rows.len() - 1)
    }

    fn add_decision(&mut self, step: &Step, made: &Made, because: Vec<Cause>) {
        let is_added = made.mark == Mark::Added;
        let kind = if is_added { RowKind::Added } else { RowKind::Decision };
        let Some(row) = self.add_row(step.number, made.decision.pane.as_ref(), kind, &describe(&made.decision.kind))
        else {
            return;
        };
        let compared = made.why.as_ref().and_then(|why| comparison(&made.decision.kind, why));
        let reason = Reason {
            row,
            n: (!is_added).then_some(made.decision.n),
            tone: if is_added { Tone::Bad } else { tone_of(&made.decision.kind) },
            label: label_of(&made.decision.kind).map(|label| self.data.text(label)),
            rule: made.why.as_ref().map(|why| [why.rule.name(), why.rule.statement()].map(|text| self.data.text(text))),
            compared: compared.map(|(_verdict, detail)| self.data.text(&safe(&detail))),
            because,
        };
        self.data.reasons.push(reason);
    }

    /// Notes each pane that the step may have changed.
    fn note_states(&mut self, step: &Step, engine: &Engine) {
        let mut names: Vec<PaneName> = step.made.iter().filter_map(|made| made.decision.pane.clone()).collect();
        names.extend(pane_of_input(&step.event.input, engine).into_iter().chain(engine.seekers()).cloned());
        if std::mem::take(&mut self.is_stale) || matches!(step.event.input, Input::Tick | Input::DriverStarted) {
            names.extend(self.states.keys().cloned().chain(engine.views().into_iter().map(|view| view.name)));
        }
        names.sort();
        names.dedup();
        names.retain(|name| self.selection.shows(Some(name)));

        for name in names {
            let state = pane_state::of(engine, &name, &self.narrator.labels);
            if self.states.get(&name) == state.as_ref() {
                continue;
            }
            self.data.add_state(&name, state.as_ref());
            match state {
                Some(state) => self.states.insert(name, state),
                None => self.states.remove(&name),
            };
        }
    }

    pub(crate) fn write(mut self, path: &Utf8Path, title: &str, played: &Played) -> Result<(), Error> {
        if let Some(Moment::Decision(n)) = self.selection.since {
            return Err(Error::UnknownDecision(n));
        }
        self.data.title = safe(title).into_owned();
        self.data.events = self.event_count;
        self.data.version = format!("paneward {}, rules {RULES_VERSION}", env!("CARGO_PKG_VERSION"));
        self.data.warnings = played.warnings.items.iter().map(|warning| safe(warning).into_owned()).collect();

        // With no `<` in it, no text can end the element that holds the data.
        let data = to_json(&self.data).replace('<', "\\u003c");
        let page =
            TEMPLATE.replace("/*STYLE*/", STYLE).replace("/*SCRIPT*/", &SCRIPT.concat()).replace("/*DATA*/", &data);
        if path.exists() {
            refuse_special_file(path).map_err(Error::io("write", path))?;
        }
        write_atomically(path, page.as_bytes()).map_err(Error::io("write", path))?;
        Ok(())
    }
}

fn cause_of(mention: &Mention) -> Cause {
    Cause(mention.number, mention.decision.as_ref().map(|decision| decision.n))
}

fn tone_of(kind: &DecisionKind) -> Tone {
    match kind {
        DecisionKind::VerifyJudged { verdict } | DecisionKind::RestoreEnded { verdict } => match verdict {
            Verdict::Ok => Tone::Good,
            Verdict::Unproven => Tone::Doubtful,
            _ => Tone::Bad,
        },
        DecisionKind::SignalLost { .. } | DecisionKind::RestoreHeld { .. } | DecisionKind::SendFailed { .. } => {
            Tone::Bad
        }
        DecisionKind::CaptureGap { .. }
        | DecisionKind::SessionAmbiguous { .. }
        | DecisionKind::SessionShared { .. }
        | DecisionKind::WriteConflict { .. }
        | DecisionKind::Warning { .. }
        | DecisionKind::TurnEnded { outcome: Outcome::Failed, .. } => Tone::Doubtful,
        _ => Tone::Plain,
    }
}

/// The words beside a decision's mark in its lane.
fn label_of(kind: &DecisionKind) -> Option<&'static str> {
    match kind {
        DecisionKind::VerifyJudged { verdict } | DecisionKind::RestoreEnded { verdict } => Some(verdict.name()),
        DecisionKind::SignalLost { .. } => Some("signal lost"),
        DecisionKind::SessionAmbiguous { .. } => Some("ambiguous"),
        DecisionKind::CaptureGap { .. } => Some("gap"),
        DecisionKind::RestoreHeld { .. } => Some("held"),
        _ => None,
    }
}
