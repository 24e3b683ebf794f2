//! The column that shows each pane's recent states, as a row of marks.

use paneward_engine::{Millis, PaneState, PaneView, Time};
use ratatui::text::{Line, Span};

use super::model::Model;

const MINUTE: Millis = 60_000;
const LONGEST_SPAN: Millis = 60 * MINUTE;
/// The timeline takes the shortest of these that covers every pane's life.
const SPANS: [Millis; 4] = [MINUTE, 5 * MINUTE, 30 * MINUTE, LONGEST_SPAN];
/// A cell shows the first of these states that the pane was in during the cell's stretch of time.
const STATES_BY_PRIORITY: [PaneState; 4] = [PaneState::Blocked, PaneState::Busy, PaneState::Down, PaneState::Idle];

pub struct Timeline {
    /// How far back the first cell starts.
    span: Millis,
    pub cells: u16,
}

impl Timeline {
    pub fn new(model: &Model, cells: u16) -> Self {
        let mut longest_life = 0;
        for pane in &model.panes {
            if let Some((since, _state)) = pane.state_changes.first() {
                longest_life = longest_life.max(model.now() - *since);
            }
        }
        let span = SPANS.into_iter().find(|&span| span >= longest_life).unwrap_or(LONGEST_SPAN);
        Self { span, cells }
    }

    pub fn title(&self) -> String {
        format!("LAST {}m", self.span / MINUTE)
    }

    pub fn line(&self, model: &Model, pane: &PaneView) -> Line<'static> {
        let now = model.now();
        let cell_span = self.span / i64::from(self.cells);
        let mut line = Line::default();
        for cells_back in (0..i64::from(self.cells)).rev() {
            let end = now - cells_back * cell_span;
            let states = states_between(pane, end - cell_span, end);
            match STATES_BY_PRIORITY.into_iter().find(|state| states.contains(state)) {
                Some(state) => line.push_span(Span::styled(mark(state), model.style_of(state))),
                None => line.push_span(" "),
            }
        }
        line
    }
}

fn states_between(pane: &PaneView, start: Time, end: Time) -> Vec<PaneState> {
    let mut states = Vec::new();
    for (index, &(entered_at, state)) in pane.state_changes.iter().enumerate() {
        let was_left_before = pane.state_changes.get(index + 1).is_some_and(|&(left_at, _)| left_at <= start);
        if entered_at <= end && !was_left_before {
            states.push(state);
        }
    }
    states
}

fn mark(state: PaneState) -> &'static str {
    match state {
        PaneState::Blocked => "!",
        PaneState::Busy => "█",
        PaneState::Down => "x",
        PaneState::Idle => "·",
    }
}
