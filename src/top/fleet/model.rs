//! All that `top --fleet` shows.

use paneward_fleet::reading::News;
use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::view::Fleet;

use crate::urgency::Urgency;

/// A row of the table: a pane, or a machine that has none.
#[derive(Clone, PartialEq)]
pub struct RowName {
    pub machine: MachineName,
    pub pane: Option<String>,
}

/// A pane of the fleet.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub machine: MachineName,
    pub pane: String,
}

/// A pane's screen, or what it asks.
#[derive(PartialEq)]
pub struct Page {
    pub target: Target,
    pub text: String,
    /// Of the dialog that `text` is.
    pub ask_id: Option<String>,
    pub scroll: u16,
}

/// What the user's next key means.
#[derive(Default, PartialEq)]
pub enum Mode {
    #[default]
    Browsing,
    Filtering,
    Typing {
        target: Target,
        prompt: String,
    },
    /// Waiting for this pane's page. Any key gives that up, so that a page never comes as a surprise.
    Fetching(Target),
    Reading(Page),
}

#[derive(Default)]
pub struct Model {
    pub fleet: Fleet,
    pub has_listed: bool,
    /// Why the server cannot be read.
    pub outage: Option<String>,
    /// What the latest key or job has led to.
    pub notice: Option<String>,
    /// Kept by name, so that the selection stays on its pane when the order changes.
    selected: Option<RowName>,
    /// The rows of the latest frame, so that a key means what the user saw.
    pub drawn: Vec<RowName>,
    pub filter: String,
    pub mode: Mode,
}

impl Model {
    pub fn take(&mut self, news: News) {
        match news {
            News::Event(event) => {
                // A summary that cannot be read shows in its machine's view.
                self.fleet.step(&event);
            }
            News::Complete => {
                self.has_listed = true;
                self.outage = None;
            }
            News::Interrupted(error) => self.outage = Some(error.to_string()),
        }
    }

    /// How many agents on machines that are online wait for an answer or a prompt.
    pub fn count_awaiting_user(&self) -> usize {
        let machines = self.fleet.machines();
        let panes = machines.iter().filter(|machine| machine.online).flat_map(|machine| machine.panes);
        panes.filter(|pane| Urgency::of_summary(pane).awaits_user()).count()
    }

    /// Until the user has chosen a row, the selection is on the most pressing one.
    pub fn selected_index(&self) -> usize {
        self.drawn.iter().position(|name| Some(name) == self.selected.as_ref()).unwrap_or(0)
    }

    pub fn selected_pane(&self) -> Option<Target> {
        let RowName { machine, pane } = self.drawn.get(self.selected_index())?.clone();
        Some(Target { machine, pane: pane? })
    }

    pub fn move_selection(&mut self, rows: isize) {
        let index = self.selected_index().saturating_add_signed(rows);
        self.selected = self.drawn.get(index).or(self.drawn.last()).cloned();
    }
}
