//! All that `top` shows.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use paneward_engine::verify::Gap;
use paneward_engine::{HolderId, Millis, PaneName, PaneState, PaneView, Time};
use paneward_live::StateDir;
use paneward_live::dialogs::Ask;
use paneward_live::protocol::Status;
use paneward_live::restore::{Risk, forecast};
use ratatui::style::{Color, Style};

use super::captions::Captions;
use super::jobs::Jobs;
use super::preview::Previews;
use super::waker::Waker;
use crate::urgency::Urgency;

/// The copy of a pane that has lost messages is not read again for every change of another pane.
const READ_COPIES_EVERY: Duration = Duration::from_secs(5);

/// What the user's next key means.
#[derive(PartialEq)]
pub enum Mode {
    Browsing,
    /// Typing the filter.
    Filtering,
    /// Answering whether to close this pane.
    ConfirmingClose(PaneName),
    /// Typing a text for this pane.
    Typing {
        pane: PaneName,
        purpose: Purpose,
        text: String,
    },
    /// Reading the whole of an ask that has no room beside the list, before allowing it.
    Reviewing {
        pane: PaneName,
        ask: Ask,
        scroll: u16,
    },
    /// Reading a job's report, scrolled down by `scroll` lines.
    Reading {
        report: String,
        scroll: u16,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Prompt,
    Name,
}

pub struct Model {
    /// The most pressing come first.
    pub panes: Vec<PaneView>,
    /// The daemon's time in its latest answer, and when that answer came.
    daemon_time: Time,
    answered_at: Instant,
    pub captions: Captions,
    pub previews: Previews,
    /// For each running pane that a restart would put at risk.
    pub risks: BTreeMap<PaneName, Risk>,
    copies_read_at: Instant,
    /// The selection is kept by name, so that it stays on its pane when the order changes.
    selected: Option<PaneName>,
    /// Until the user has chosen a pane, the selection goes to the most pressing one.
    has_chosen: bool,
    /// When the selection last went to another pane by itself.
    pub selection_moved_at: Option<Instant>,
    pub filter: String,
    pub mode: Mode,
    pub jobs: Jobs,
    /// Why the latest key did nothing. It is shown until the next.
    pub notice: Option<&'static str>,
    has_colour: bool,
}

impl Model {
    pub fn new(state: &StateDir, daemon_time: Time, waker: Waker) -> Self {
        Self {
            panes: Vec::new(),
            daemon_time,
            answered_at: Instant::now(),
            captions: Captions::start(),
            previews: Previews::start(state, waker.clone()),
            risks: BTreeMap::new(),
            copies_read_at: Instant::now(),
            selected: None,
            has_chosen: false,
            selection_moved_at: None,
            filter: String::new(),
            mode: Mode::Browsing,
            jobs: Jobs::new(waker),
            notice: None,
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    pub fn update(&mut self, state: &StateDir, status: Status) {
        self.daemon_time = status.now;
        self.answered_at = Instant::now();
        let earlier = self.selected_pane().map(|pane| (pane.name.clone(), pane.holder.clone()));
        self.panes = status.panes;
        self.panes.sort_by_key(|pane| (Urgency::of(pane), blocked_since(pane)));
        if let Some((name, holder)) = earlier {
            self.keep_selection(&name, &holder);
        }
        self.update_risks(state);
    }

    /// A renamed pane keeps its holder, and a restored one its name. A dialog that is being read stays in view.
    fn keep_selection(&mut self, name: &PaneName, holder: &HolderId) {
        let by_name = || self.panes.iter().find(|pane| pane.name == *name);
        let same = self.panes.iter().find(|pane| pane.holder == *holder).or_else(by_name);
        let name = same.map(|pane| pane.name.clone());
        self.selected = name.clone().filter(|_| self.has_chosen || same.and_then(blocked_since).is_some());
        if self.selected_pane().map(|pane| &pane.name) != name.as_ref() {
            self.selection_moved_at = Some(Instant::now());
        }
    }

    pub fn choose(&mut self, pane: PaneName) {
        self.selected = Some(pane);
        self.has_chosen = true;
        self.selection_moved_at = None;
    }

    fn update_risks(&mut self, state: &StateDir) {
        let mut earlier = std::mem::take(&mut self.risks);
        let are_copies_due = self.copies_read_at.elapsed() > READ_COPIES_EVERY;
        earlier.retain(|_, risk| risk.has_read_copy && !are_copies_due);
        for pane in &self.panes {
            let kept = earlier.remove(&pane.name).filter(|_| pane.gap == Some(Gap::HistoryLost));
            if let Some(risk) = kept.or_else(|| forecast(state, pane)) {
                self.risks.insert(pane.name.clone(), risk);
            }
        }
        if are_copies_due {
            self.copies_read_at = Instant::now();
        }
    }

    /// Takes what the other threads have finished.
    pub fn collect(&mut self) {
        self.captions.request(&self.panes, self.now());
        self.captions.collect();
        let selected = self.selected_pane().cloned();
        self.previews.follow(selected.as_ref());
        // In any other mode, a report would change what the user's next key means.
        if self.mode == Mode::Browsing
            && let Some(report) = self.jobs.take_report()
        {
            self.mode = Mode::Reading { report, scroll: 0 };
        }
    }

    /// Whether another thread is about to give something to show.
    pub fn is_loading(&self) -> bool {
        self.captions.is_reading()
    }

    /// The time on the daemon's clock.
    pub fn now(&self) -> Time {
        self.daemon_time + Millis::try_from(self.answered_at.elapsed().as_millis()).unwrap_or(0)
    }

    /// How long the pane has been in its present state.
    pub fn time_in_state(&self, pane: &PaneView) -> Option<Millis> {
        let (since, _state) = pane.state_changes.last()?;
        Some(self.now() - *since)
    }

    /// The panes that pass the filter.
    pub fn shown_panes(&self) -> Vec<&PaneView> {
        let filter = self.filter.to_lowercase();
        self.panes.iter().filter(|pane| self.mentions(pane, &filter)).collect()
    }

    fn mentions(&self, pane: &PaneView, lowercase_text: &str) -> bool {
        let caption = self.captions.of(pane);
        let fields = [
            pane.name.as_str(),
            pane.agent.name(),
            pane.state.name(),
            pane.cwd.as_str(),
            &caption.title,
            &caption.branch,
        ];
        fields.iter().any(|field| field.to_lowercase().contains(lowercase_text))
    }

    /// The selected pane's index among `shown`. If that pane is not shown, the first one is selected.
    pub fn selected_index(&self, shown: &[&PaneView]) -> usize {
        shown.iter().position(|pane| self.selected.as_ref() == Some(&pane.name)).unwrap_or(0)
    }

    pub fn selected_pane(&self) -> Option<&PaneView> {
        let shown = self.shown_panes();
        shown.get(self.selected_index(&shown)).copied()
    }

    /// Colour only repeats what words and marks say, so the screen is as clear without it.
    pub fn style_of(&self, state: PaneState) -> Style {
        let colour = match state {
            PaneState::Idle => Color::Green,
            PaneState::Busy => Color::Cyan,
            PaneState::Blocked => Color::Yellow,
            PaneState::Down => Color::Red,
        };
        if self.has_colour { Style::new().fg(colour) } else { Style::new() }
    }
}

fn blocked_since(pane: &PaneView) -> Option<Time> {
    pane.state_changes.last().filter(|(_since, state)| *state == PaneState::Blocked).map(|(since, _state)| *since)
}
