//! A recording of what a reader got from the server and made of it, and replaying that. It has one JSON object a line.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::view::{Event, Fleet, Notice};

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// The first line, with the version.
    FleetRecording(u32),
    Step {
        event: Event,
        notices: Vec<Notice>,
    },
    /// The machines, as they were seen at this point.
    Machines(Value),
}

impl Line {
    pub fn machines(fleet: &Fleet) -> Self {
        Self::Machines(machines_as_json(fleet))
    }
}

fn machines_as_json(fleet: &Fleet) -> Value {
    serde_json::to_value(fleet.machines()).expect("a view has only text keys")
}

#[derive(Default)]
pub struct Replay {
    pub fleet: Fleet,
    pub events: u64,
    pub decisions: u64,
    pub gaps: u64,
}

impl Replay {
    /// Returns whether the reducer comes to what the line has on record.
    pub fn agrees_with(&mut self, line: &Line) -> bool {
        match line {
            Line::FleetRecording(version) => *version == VERSION,
            Line::Machines(recorded) => *recorded == machines_as_json(&self.fleet),
            Line::Step { event, notices: recorded } => {
                let notices = self.fleet.step(event);
                self.events += 1;
                for notice in &notices {
                    self.decisions += u64::from(matches!(notice, Notice::Decision { .. }));
                    self.gaps += u64::from(matches!(notice, Notice::Gap { .. }));
                }
                notices == *recorded
            }
        }
    }
}
