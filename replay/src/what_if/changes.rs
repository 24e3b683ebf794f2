//! The changes that a what-if makes to a recording.

use std::fmt;
use std::str::FromStr;

use paneward_engine::Millis;

use crate::text::parse_span;

#[derive(clap::Args, Clone, Default)]
pub struct Changes {
    /// What if this event had not happened?
    #[arg(long = "drop", value_name = "E")]
    pub dropped: Vec<u64>,
    /// What if the daemon had heard of this event later or sooner? Such as 6:+200ms
    #[arg(long = "shift", value_name = "E:SPAN")]
    pub shifted: Vec<Shift>,
    /// Like --shift, and the key or exit that the event reports moves too
    #[arg(long = "move", value_name = "E:SPAN")]
    pub moved: Vec<Shift>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub event: u64,
    pub by: Millis,
}

impl FromStr for Shift {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "give an event's number and a length of time, such as 6:+200ms".to_owned();
        let (event, by) = text.split_once(':').ok_or_else(malformed)?;
        Ok(Self { event: event.parse().map_err(|_| malformed())?, by: parse_span(by)? })
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:+}ms", self.event, self.by)
    }
}

fn total(shifts: &[Shift], event: u64) -> Millis {
    shifts.iter().filter(|shift| shift.event == event).map(|shift| shift.by).sum()
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.events().next().is_none()
    }

    /// The number of each event that is changed.
    pub(super) fn events(&self) -> impl Iterator<Item = u64> {
        self.dropped.iter().copied().chain(self.shifted.iter().chain(&self.moved).map(|shift| shift.event))
    }

    /// How much later the daemon hears of the event.
    pub(super) fn delay_of(&self, event: u64) -> Millis {
        total(&self.shifted, event) + self.move_of(event)
    }

    /// How much later the thing happens that the event reports.
    pub(super) fn move_of(&self, event: u64) -> Millis {
        total(&self.moved, event)
    }

    /// How much later than on record anything can come to happen.
    pub(super) fn total_delay(&self) -> Millis {
        self.shifted.iter().chain(&self.moved).map(|shift| shift.by.max(0)).sum()
    }
}
