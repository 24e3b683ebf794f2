//! The page's data, which `model.js` reads. Texts repeat, so each is stored once and is known by its index.

use std::collections::HashMap;

use paneward_engine::PaneName;
use paneward_support::text::safe;
use serde::Serialize;

use super::pane_state::Band;

type Text = usize;

#[derive(Default, Serialize)]
pub(super) struct Data {
    pub title: String,
    pub version: String,
    pub events: usize,
    pub warnings: Vec<String>,
    pub rows: Vec<Row>,
    pub reasons: Vec<Reason>,
    lanes: Vec<Lane>,
    texts: Vec<String>,
    #[serde(skip)]
    text_indices: HashMap<String, Text>,
    #[serde(skip)]
    lane_indices: HashMap<PaneName, usize>,
}

/// A line of the story: its time in milliseconds, its event's number, its lane, its kind and its text.
#[derive(Serialize)]
pub(super) struct Row(pub i64, pub Option<u64>, pub Option<usize>, pub RowKind, pub Text);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RowKind {
    Routine,
    Event,
    DaemonStart,
    Decision,
    Added,
    Removed,
    Standing,
    Note,
}

/// What is known of the decision in a row.
#[derive(Default, Serialize)]
pub(super) struct Reason {
    pub row: usize,
    pub n: Option<u64>,
    pub tone: Tone,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Text>,
    /// The rule's name and statement.
    pub rule: Option<[Text; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<Text>,
    pub because: Vec<Cause>,
}

/// The number of an event, and that of a decision which came of it, if that is what is meant.
#[derive(Serialize)]
pub(super) struct Cause(pub u64, pub Option<u64>);

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

#[derive(Serialize)]
struct Lane {
    name: String,
    /// From the first row of an event on: the band and the description. Both are null once the pane is gone.
    states: Vec<(usize, Option<Band>, Option<Text>)>,
}

impl Data {
    pub(super) fn text(&mut self, text: &str) -> Text {
        if let Some(index) = self.text_indices.get(text) {
            return *index;
        }
        self.text_indices.insert(text.into(), self.texts.len());
        self.texts.push(text.into());
        self.texts.len() - 1
    }

    pub(super) fn lane(&mut self, pane: &PaneName) -> usize {
        *self.lane_indices.entry(pane.clone()).or_insert_with(|| {
            self.lanes.push(Lane { name: safe(pane.as_str()).into_owned(), states: Vec::new() });
            self.lanes.len() - 1
        })
    }

    /// The state is that after the latest event.
    pub(super) fn add_state(&mut self, pane: &PaneName, state: Option<&(Band, String)>) {
        let is_event = |row: &Row| matches!(row.3, RowKind::Routine | RowKind::Event | RowKind::DaemonStart);
        let row = self.rows.iter().rposition(is_event).unwrap_or_default();
        let description = state.map(|(_band, description)| self.text(description));
        let lane = self.lane(pane);
        self.lanes[lane].states.push((row, state.map(|(band, _)| *band), description));
    }
}
